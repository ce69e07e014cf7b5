package bundle

import (
	"io"

	"github.com/evpipe/evpipe/core/keys"
	"github.com/evpipe/evpipe/core/model"
)

// Seal writes the whole bundle: evidence that has its policy, and the judgment.
func Seal(out io.Writer, evidence *Evidence, judgment *model.Judgment, context *model.Context, signoffs []keys.Envelope, origins []Origin) error {
	w := NewWriter(out)
	w.copy(evidence.archive, evidence.archive.entries, "", "")
	return w.seal(evidence, judgment, context, signoffs, origins)
}

// SealInPlace is [Seal] that makes a bundle of the evidence's own file, and so copies no evidence.
// A [Writer] must have written that file. If there is an error, the file is of no further use.
func SealInPlace(evidence *Evidence, judgment *model.Judgment, context *model.Context, signoffs []keys.Envelope, origins []Origin) error {
	return resume(evidence.Path(), evidence.archive, evidence.archive.inOrder, "", "").seal(evidence, judgment, context, signoffs, origins)
}

func (w *Writer) seal(evidence *Evidence, judgment *model.Judgment, context *model.Context, signoffs []keys.Envelope, origins []Origin) error {
	w.version, w.deflatesAll = evidence.Format(), true
	w.addJSON(contextName, context)
	w.addJudgment(judgment)
	if len(origins) > 0 {
		w.addJSON(originsName, origins)
	}
	if len(signoffs) > 0 {
		w.addJSON(signoffsName, signoffs)
	}
	return w.Close()
}
