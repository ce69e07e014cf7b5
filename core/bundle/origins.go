package bundle

import (
	"crypto/ed25519"
	"maps"
	"slices"
	"strings"

	"github.com/evpipe/evpipe/core/canon"
	"github.com/evpipe/evpipe/core/keys"
	"github.com/evpipe/evpipe/core/model"
)

const originsName = "origins.json"

// An Origin proves that some of a bundle's runs are copies from a bundle that a runner signed.
type Origin struct {
	// Signatures are the other bundle's, over its manifest.
	Signatures keys.Envelope `json:"signatures"`
	// Runs has the description that each copy had there, by its id here.
	Runs map[string]model.Run `json:"runs"`
}

func runnerAmong(policy *model.Policy, signers []ed25519.PublicKey) string {
	for _, key := range signers {
		if name := model.HolderOf(policy.Runners, keys.Fingerprint(key)); name != "" {
			return name
		}
	}
	return ""
}

// runner names the signer who vouches for the runs. One who only judged untrusted evidence does not.
func (b *Bundle) runner(policy *model.Policy) string {
	if b.Context.Untrusted != "" {
		return ""
	}
	return runnerAmong(policy, b.Signers)
}

// OriginOf returns the proof for those of some runs that are copies of the
// bundle's own. It is nil if there are none, or if no runner of the policy signed.
func (b *Bundle) OriginOf(copies []*Run, policy *model.Policy) *Origin {
	if b.runner(policy) == "" {
		return nil
	}
	bySegments := map[string][]*Run{}
	for _, run := range b.Runs {
		digest := digestOf(run.folder, run.segments())
		bySegments[digest] = append(bySegments[digest], run)
	}
	origin := &Origin{*b.envelope, map[string]model.Run{}}
	for _, run := range copies {
		for _, original := range bySegments[digestOf(run.folder, run.segments())] {
			if describesCopy(*run.Run, *original.Run) {
				origin.Runs[run.ID] = *original.Run
			}
		}
	}
	if len(origin.Runs) == 0 {
		return nil
	}
	return origin
}

// describesCopy lets a copy differ in its name, place and basis, and in having more against it.
func describesCopy(run, original model.Run) bool {
	if !includes(run.Notes, original.Notes) || !includes(run.Incomplete, original.Incomplete) {
		return false
	}
	if original.ExpectedCases == 0 {
		run.ExpectedCases = 0
	}
	run.ID, run.Importer, run.Sources, run.Basis = original.ID, original.Importer, original.Sources, original.Basis
	run.Notes, run.Incomplete, run.Derived = original.Notes, original.Incomplete, original.Derived
	return sameJSON(run, original)
}

func includes(all, some []model.Note) bool {
	found := make(map[string]bool, len(all))
	for _, note := range all {
		found[note.Key()] = true
	}
	return !slices.ContainsFunc(some, func(wanted model.Note) bool { return !found[wanted.Key()] })
}

// findRunners sets each run's Runner, from signatures alone.
func (b *Bundle) findRunners() error {
	runner, byID := b.runner(b.Policy), map[string]*Run{}
	for _, run := range b.Runs {
		if run.Basis != model.Imported && run.Basis != model.Computed {
			return invalid(run.folder+runName, "claims the basis %q, which no run can give itself", run.Basis)
		}
		run.Runner, byID[run.ID] = runner, run
	}
	origins, err := readList[Origin](b.archive, originsName)
	for _, origin := range origins {
		if err := b.checkOrigin(origin, byID); err != nil {
			return err
		}
	}
	return err
}

func (b *Bundle) checkOrigin(origin Origin, byID map[string]*Run) error {
	text, signers, err := origin.Signatures.Open(PayloadType)
	if err != nil {
		return invalid(originsName, "%v", err)
	}
	runner := runnerAmong(b.Policy, signers)
	if runner == "" {
		return invalid(originsName, "is signed by none of the policy's runners")
	}
	var signed manifest
	if err := decode(originsName, text, &signed); err != nil {
		return err
	}
	theirs, folders := &archive{entries: signed.Entries}, map[string]string{} // by the SHA-256 of the description
	for _, e := range theirs.under(evidenceFolder) {
		if folder, isRun := strings.CutSuffix(e.Name, runName); isRun {
			folders[e.SHA256] = folder
		}
	}
	for _, id := range slices.Sorted(maps.Keys(origin.Runs)) {
		description, err := canon.Marshal(origin.Runs[id])
		run, original := byID[id], &Run{archive: theirs, folder: folders[canon.HexSum(description)]}
		if err != nil || run == nil || original.folder == "" || !describesCopy(*run.Run, origin.Runs[id]) ||
			!run.SameEvidence(original) {
			return invalid(originsName, "run %s is not what runner %s signed", id, runner)
		}
		run.Runner = runner
	}
	return nil
}
