package bundle

import (
	"archive/zip"
	"bytes"
	"crypto/ed25519"
	"io"
	"os"
	"reflect"
	"slices"
	"strings"

	"github.com/evpipe/evpipe/core/canon"
	"github.com/evpipe/evpipe/core/keys"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/x/fileio"
)

// A Bundle is an open proof file.
type Bundle struct {
	*Evidence
	Policy   *model.Policy
	Judgment *model.Judgment
	Context  *model.Context
	// Signers are the keys whose signatures hold. Anyone can sign, so they
	// show origin only when one is a key that the reader already trusts.
	Signers []ed25519.PublicKey
	// Signoffs are those that the bundle carries. Judgment.Signoffs says which count.
	Signoffs []model.Signoff

	envelope *keys.Envelope
}

// Open opens a bundle and checks all that takes no pass over the evidence: the
// entries are the manifest's and have their places, any signatures hold, and
// the verdict and caveats follow from the decisions. The error is an
// InvalidError when the file is there but is no sound bundle.
func Open(path string) (*Bundle, error) {
	evidence, err := OpenEvidence(path)
	if err != nil {
		return nil, err
	}
	return bundleOf(evidence)
}

// Read is [Open] for the bytes of a file.
func Read(r io.ReaderAt, size int64) (*Bundle, error) {
	evidence, err := ReadEvidence(r, size)
	if err != nil {
		return nil, err
	}
	return bundleOf(evidence)
}

func bundleOf(evidence *Evidence) (*Bundle, error) {
	b := &Bundle{Evidence: evidence, Policy: new(model.Policy), Judgment: new(model.Judgment), Context: new(model.Context)}
	for _, step := range []func() error{b.readParts, b.checkLayout, b.checkRuns, b.checkDerivations, b.readSignoffs, b.checkJudgment, b.readSignatures, b.findRunners, b.checkVersion} {
		if err := step(); err != nil {
			b.Close()
			return nil, err
		}
	}
	return b, nil
}

// Is reports whether a file claims to be a bundle, sound or not.
func Is(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	size, _ := file.Seek(0, io.SeekEnd) // what has no size is no zip
	z, err := fileio.OpenZip(file, size, maxEntries)
	if err != nil {
		return false
	}
	return slices.ContainsFunc(z.File, func(f *zip.File) bool { return f.Name == judgmentName || f.Name == policyName })
}

func (b *Bundle) readParts() error {
	if err := b.archive.decode(policyName, b.Policy); err != nil {
		return err
	}
	if err := b.archive.decode(judgmentName, b.Judgment); err != nil {
		return err
	}
	if err := b.archive.decode(contextName, b.Context); err != nil {
		return err
	}
	if c := b.Context; max(len(c.Changed), len(c.Differing), len(c.Drifted), len(c.Unclean), len(c.Uncommitted)) > model.MaxGatePaths {
		return invalid(contextName, "lists more than the limit of %d paths", model.MaxGatePaths)
	}
	return nil
}

// checkVersion refuses a version that nothing calls for, so that one content has one digest.
func (b *Bundle) checkVersion() error {
	if a := b.archive; a.version != a.needed {
		return invalid(manifestName, "has format version %d, and the bundle has no key of that version", a.version)
	}
	return nil
}

// checkLayout refuses an entry that the manifest lists and nothing accounts for.
func (b *Bundle) checkLayout() error {
	accounted := map[string]bool{policyName: true, judgmentName: true, contextName: true, signoffsName: true, originsName: true}
	for _, sum := range dataFiles(b.Policy) {
		if e, _ := b.archive.find(dataFolder + sum); e.SHA256 != sum {
			return invalid(dataFolder+sum, "is missing, or is not the file that the policy pins")
		}
		if err := b.archive.view(dataFolder+sum, func([]byte) error { return nil }); err != nil {
			return err
		}
		accounted[dataFolder+sum] = true
	}
	for i, run := range b.Runs {
		if run.folder != runFolder(i) {
			return invalid(run.folder+runName, "is not in the next numbered folder")
		}
		for _, e := range b.archive.under(run.folder) {
			accounted[e.Name] = true
		}
	}
	for _, e := range b.archive.entries {
		if !accounted[e.Name] {
			return invalid(e.Name, "has no place in a bundle")
		}
	}
	return nil
}

// checkRuns ties the runs to the policy's importers, both ways.
func (b *Bundle) checkRuns() error {
	importers := map[string]model.ImporterBlock{}
	for i, block := range b.Policy.Importers {
		if i > 0 && b.Policy.Importers[i-1].Address() >= block.Address() {
			return invalid(policyName, "lists importer %s twice or out of order", block.Address())
		}
		importers[block.Address()] = block
	}
	ids, used := map[string]bool{}, map[string]bool{}
	for _, run := range b.Runs {
		switch block, known := importers[run.Importer]; {
		case !known:
			return invalid(run.folder+runName, "comes from %s, which is not in the policy", run.Importer)
		case run.ID == "" || ids[run.ID] || strings.Contains(run.ID, "/"):
			return invalid(run.folder+runName, "its id is empty, taken or has a slash")
		case run.ExpectedCases != block.ExpectCases:
			return invalid(run.folder+runName, "expects another number of cases than the policy does")
		}
		ids[run.ID], used[run.Importer] = true, true
	}
	for _, block := range b.Policy.Importers {
		if !used[block.Address()] {
			return invalid(policyName, "importer %s has no run in the evidence", block.Address())
		}
	}
	for i := 1; i < len(b.Policy.Checkers); i++ {
		if address := b.Policy.Checkers[i].Address(); b.Policy.Checkers[i-1].Address() >= address {
			return invalid(policyName, "lists checker %s twice or out of order", address)
		}
	}
	return nil
}

// checkJudgment takes the checkers' states as given, and works out the rest again.
func (b *Bundle) checkJudgment() error {
	stored, checked := b.Judgment, b.Judgment.Checked()
	if err := model.CheckSize(b.Policy, b.Descriptions(), checked, len(b.Signoffs)); err != nil {
		return invalid("", "%v", err)
	}
	want := model.JudgeIn(b.JudgeInputs(b.Context.Date, b.Signoffs), b.Policy, b.Descriptions(), checked)
	b.Context.Amend(b.Policy, want)
	for i, d := range want.Decisions {
		if i == len(stored.Decisions) || !sameJSON(d, stored.Decisions[i]) {
			return invalid(judgmentName, "decision %s is missing, doubled, or not what the policy calls for", d.ID)
		}
	}
	switch {
	case len(stored.Decisions) > len(want.Decisions):
		return invalid(judgmentName, "decision %s is surplus to the policy", stored.Decisions[len(want.Decisions)].ID)
	case stored.Verdict != want.Verdict:
		return invalid(judgmentName, "gives the verdict %s, and its decisions give %s", stored.Verdict, want.Verdict)
	case !slices.EqualFunc(stored.Hazards, want.Hazards, sameJSON) || !slices.EqualFunc(stored.Claims, want.Claims, sameJSON):
		return invalid(judgmentName, "the status of a hazard or a claim is not what the decisions call for")
	case !slices.EqualFunc(stored.Signoffs, want.Signoffs, sameJSON):
		return invalid(judgmentName, "its account of the sign-offs is not what %s calls for", signoffsName)
	case !slices.EqualFunc(stored.NotEstablished, want.NotEstablished, sameJSON):
		return invalid(judgmentName, "not_established is not what the evidence and decisions call for")
	}
	return nil
}

// sameJSON compares as stored, where an empty list and none are alike.
func sameJSON[T any](a, b T) bool {
	if reflect.DeepEqual(a, b) {
		return true
	}
	x, errX := canon.Marshal(a)
	y, errY := canon.Marshal(b)
	return errX == nil && errY == nil && bytes.Equal(x, y)
}
