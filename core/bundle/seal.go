package bundle

import (
	"errors"
	"io"
	"os"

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
	file, err := os.OpenFile(evidence.Path(), os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	// Package zip cannot append. So it is led through the entries again, and what it writes of them is dropped.
	out := &appender{file: file}
	w, a := NewWriter(out), evidence.archive
	for _, member := range a.inOrder {
		if e, isListed := a.find(member.Name); isListed {
			w.fail(w.put(e, member.FileHeader, io.LimitReader(anyBytes{}, int64(member.CompressedSize64))))
		}
	}
	w.fail(w.zip.Flush())
	out.isPastEntries = true
	err = w.seal(evidence, judgment, context, signoffs, origins)
	return errors.Join(err, file.Truncate(out.offset), file.Close())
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

// An appender counts the bytes that a file already has, and writes the rest.
type appender struct {
	file          *os.File
	offset        int64
	isPastEntries bool
}

func (a *appender) Write(data []byte) (n int, err error) {
	if n = len(data); a.isPastEntries {
		n, err = a.file.WriteAt(data, a.offset)
	}
	a.offset += int64(n)
	return n, err
}

// anyBytes is an endless reader for bytes that nothing will look at.
type anyBytes struct{}

func (anyBytes) Read(data []byte) (int, error) { return len(data), nil }
