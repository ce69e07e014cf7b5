package bundle

import (
	"archive/zip"
	"cmp"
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

// Origin returns the imported run that a derived one goes back to, by each step's first input.
// An imported run is its own.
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

// JoinDerived returns the runs with each derived run's scores as further metrics of its origin, so that one system
// on one suite is one run again. A derived run stays apart if it has traces, or a metric's name is taken.
func (e *Evidence) JoinDerived() (runs []*Run) {
	joined := map[*Run]*Run{}
	for _, run := range e.Runs {
		origin := run.Origin()
		into := cmp.Or(joined[origin], origin)
		isTaken := func(m model.Metric) bool { _, has := into.Metric(m.Name); return has }
		if origin == run || run.Traces > 0 || run.System != origin.System || run.Suite != origin.Suite || slices.ContainsFunc(run.Metrics, isTaken) {
			runs = append(runs, run)
		} else {
			joined[origin] = into.with(run)
		}
	}
	for i, run := range runs {
		runs[i] = cmp.Or(joined[run], run)
	}
	return runs
}

// with returns a view of the run that also has another's scores, and its kept fields if the run has none.
func (r *Run) with(other *Run) *Run {
	description := r.WithMetricsOf(other.Run)
	view := &archive{members: map[string]*zip.File{}}
	add := func(from *Run, name, as string) {
		e, _ := from.archive.find(name)
		e.Name, view.members[as] = as, from.archive.members[name]
		view.entries = append(view.entries, e)
	}
	for _, e := range r.segments() {
		add(r, e.Name, e.Name)
	}
	for _, prefix := range []string{scoresPrefix, detailsPrefix} {
		if own := len(r.numbered(r.folder + prefix)); own == 0 || prefix == scoresPrefix {
			for i, name := range other.numbered(other.folder + prefix) {
				add(other, name, segmentName(r.folder+prefix, own+i))
			}
		}
	}
	slices.SortFunc(view.entries, func(a, b entry) int { return cmp.Compare(a.Name, b.Name) })
	return &Run{&description, r.evidence, view, r.folder}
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
