package bundle

import (
	"slices"

	"github.com/evpipe/evpipe/core/model"
)

// RunsOf returns the runs of some importers, by their addresses.
func (e *Evidence) RunsOf(importers ...string) []*Run {
	return slices.DeleteFunc(slices.Clone(e.Runs), func(run *Run) bool { return !slices.Contains(importers, run.Importer) })
}

// Inputs returns the runs that the run was derived from, if any.
func (r *Run) Inputs() (inputs []*Run) {
	for _, id := range r.InputIDs() {
		if input := r.evidence.byID()[id]; input != nil {
			inputs = append(inputs, input)
		}
	}
	return inputs
}

// Origin returns the imported run that a derived one goes back to, by each step's first input. An imported run is its own.
func (r *Run) Origin() *Run {
	for range model.MaxDerivingSteps {
		inputs := r.Inputs()
		if len(inputs) == 0 {
			break
		}
		r = inputs[0]
	}
	return r
}

// DeriveFrom records that the run is made from some others, whose gaps evpipe then gives it.
func (r *RunWriter) DeriveFrom(inputs ...*Run) {
	if r.Derived == nil {
		r.Derived = new(model.Derivation)
	}
	for _, input := range inputs {
		r.Derived.From = append(r.Derived.From, model.RunDigest{ID: input.ID})
	}
}

// SameEvidence reports whether two runs have the same scores, kept fields and traces, byte for byte.
func (r *Run) SameEvidence(other *Run) bool {
	return digestOf(r.folder, r.segments()) == digestOf(other.folder, other.segments())
}

// checkDerivations ties each derived run to its block and to the very runs that it names. Only deriving it again
// shows that it follows from them.
func (b *Bundle) checkDerivations() error {
	if _, stuck := b.Policy.DerivingSteps(); len(stuck) > 0 {
		return invalid(policyName, "importer %s is derived from itself, or in more than %d steps", stuck[0].Address(), model.MaxDerivingSteps)
	}
	digests := map[string]string{}
	for _, run := range b.Runs {
		block := b.Policy.Importer(run.Importer)
		if (len(run.InputIDs()) > 0) != (block.IsDerived() && run.Error == nil) || run.Derived != nil && len(run.Derived.From) == 0 {
			return invalid(run.folder+runName, "does not name the runs that it was derived from as importer %s calls for", run.Importer)
		}
		for i, id := range run.InputIDs() {
			input := b.byID()[id]
			if input == nil || !slices.Contains(block.Input, input.Importer) {
				return invalid(run.folder+runName, "is derived from %.200s, which is no run of its importer's input", id)
			}
			if digests[id] == "" {
				digests[id] = input.Digest()
			}
			if digests[id] != run.Derived.From[i].Digest {
				return invalid(run.folder+runName, "was derived from another run %s than the bundle holds", id)
			}
		}
	}
	return nil
}
