package model

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

// DeriveImporter is the type of the built-in importer that makes scores from other runs.
const DeriveImporter = "derive"

// A Derivation says how a run was made from other runs of its bundle. Verification makes it again.
type Derivation struct {
	// From lists the runs that it was made from. An importer gives their ids, and evpipe their digests.
	From []RunDigest `json:"from"`
	// Settings is the digest of the block's settings, which the policy holds. Set by evpipe, as Revision is.
	Settings string `json:"settings"`
	Revision int    `json:"revision,omitempty"`
	// Metrics are those of the inputs that it was computed from, and EveryCase says that it left out none of their cases.
	Metrics   []string `json:"metrics,omitempty"`
	EveryCase bool     `json:"every_case,omitempty"`
}

// A RunDigest names a run and its content.
type RunDigest struct {
	ID     string `json:"id"`
	Digest string `json:"digest"`
}

// TraceField is the kept field in which a derived score has the id of the trace that it was made from.
const TraceField = "trace"

// InputIDs returns the ids of the runs that the run was derived from, if any.
func (r *Run) InputIDs() (ids []string) {
	if r.Derived != nil {
		for _, from := range r.Derived.From {
			ids = append(ids, from.ID)
		}
	}
	return ids
}

// IsDerived reports whether the block makes its runs from those of other importers.
func (b *ImporterBlock) IsDerived() bool { return len(b.Input) > 0 }

// WithInputs returns some importers' addresses, and after them those of all that they are derived from.
func (p *Policy) WithInputs(addresses ...string) []string {
	all, seen := slices.Clone(addresses), map[string]bool{}
	for i := 0; i < len(all); i++ {
		if block := p.Importer(all[i]); block != nil && !seen[all[i]] {
			seen[all[i]], all = true, append(all, block.Input...)
		}
	}
	clear(seen)
	return slices.DeleteFunc(all, func(address string) bool {
		repeated := seen[address]
		seen[address] = true
		return repeated
	})
}

// Importer returns the importer block at an address, or nil.
func (p *Policy) Importer(address string) *ImporterBlock {
	i, found := slices.BinarySearchFunc(p.Importers, address, func(b ImporterBlock, address string) int {
		return cmp.Compare(b.Address(), address)
	})
	if !found {
		return nil
	}
	return &p.Importers[i]
}

// MaxDerivingSteps is the longest chain of derived importers. It is part of the bundle format.
const MaxDerivingSteps = 32

// DerivingSteps groups the derived importers so that each group needs only those before it. It also returns those
// that no step reaches: they are in a cycle, behind one, or past [MaxDerivingSteps].
func (p *Policy) DerivingSteps() (steps [][]ImporterBlock, stuck []ImporterBlock) {
	waiting := map[string]bool{}
	for _, block := range p.Importers {
		if block.IsDerived() {
			stuck, waiting[block.Address()] = append(stuck, block), true
		}
	}
	waits := func(b ImporterBlock) bool {
		return slices.ContainsFunc(b.Input, func(address string) bool { return waiting[address] })
	}
	for len(steps) < MaxDerivingSteps {
		ready := slices.DeleteFunc(slices.Clone(stuck), waits)
		if len(ready) == 0 {
			break
		}
		for _, block := range ready {
			delete(waiting, block.Address())
		}
		steps, stuck = append(steps, ready), slices.DeleteFunc(stuck, func(b ImporterBlock) bool { return !waiting[b.Address()] })
	}
	return steps, stuck
}

var ungradedInput = Define("derived.ungraded", `it is computed from {metric}, which has its lowest value in {count} that could not be graded; `+
	`grade them, or set ungraded = "missing" or "lowest" on importer.{importer}`, "metric", "count", "importer")

// Inherit gives a derived run all that its inputs say against themselves, and their system and suite if it has none.
func (r *Run) Inherit(inputs []*Run) {
	var incomplete, failures, notes []Note
	r.Basis = Computed
	for _, input := range inputs {
		incomplete, failures = append(incomplete, input.Incomplete...), append(failures, input.Failures...)
		for _, note := range input.Notes {
			metric := note.Args["metric"]
			if note.Code == Ungraded.Code && slices.Contains(r.Derived.Metrics, metric) {
				// An expression can turn the lowest value into the best.
				incomplete = append(incomplete, ungradedInput.With(metric, note.Args["count"], input.Importer))
			} else if metric == "" && !note.NeedsRule() {
				notes = append(notes, note)
			}
		}
		r.Withheld, r.Sources = append(r.Withheld, input.Withheld...), append(r.Sources, input.Sources...)
		if r.Traces > 0 && len(r.EventTypes) == 0 {
			r.EventTypes = input.EventTypes
		}
		if input.Basis != Computed {
			r.Basis = Imported
		}
	}
	r.System, r.Suite = cmp.Or(r.System, inputs[0].System), cmp.Or(r.Suite, inputs[0].Suite)
	r.Incomplete, r.Failures, r.Notes = distinct(incomplete, r.Incomplete), distinct(failures, r.Failures), distinct(notes, r.Notes)
	r.Withheld = slices.Compact(slices.Sorted(slices.Values(r.Withheld)))
	slices.SortStableFunc(r.Sources, func(a, b Source) int { return cmp.Compare(a.Path, b.Path) })
	r.Sources = slices.Compact(r.Sources)
}

// WithMetricsOf describes the run as if it had the scores of a run that was derived from it, and that one's gaps.
func (r *Run) WithMetricsOf(derived *Run) Run {
	both := *r
	both.Metrics = slices.SortedFunc(slices.Values(slices.Concat(r.Metrics, derived.Metrics)), func(a, b Metric) int { return cmp.Compare(a.Name, b.Name) })
	both.Incomplete, both.Failures = distinct(r.Incomplete, derived.Incomplete), distinct(r.Failures, derived.Failures)
	both.Notes, both.Evaluators = distinct(r.Notes, derived.Notes), slices.Clone(r.Evaluators)
	for _, evaluator := range derived.Evaluators {
		if !slices.Contains(both.Evaluators, evaluator) {
			both.Evaluators = append(both.Evaluators, evaluator)
		}
	}
	return both
}

func distinct(lists ...[]Note) (notes []Note) {
	seen := map[string]bool{}
	for _, note := range slices.Concat(lists...) {
		if key := note.Key(); !seen[key] {
			seen[key], notes = true, append(notes, note)
		}
	}
	return notes
}

// NameRuns gives the runs of a derived block ids that follow those of their inputs.
func (b *ImporterBlock) NameRuns(runs []*Run) {
	taken, repeats := map[string]bool{}, map[string]int{}
	for _, run := range runs {
		base := b.Address()
		if first := run.Derived.From[0].ID; len(runs) > 1 && len(b.Input) == 1 {
			base += strings.TrimPrefix(first, b.Input[0])
		} else if len(runs) > 1 {
			base += ":" + first
		}
		for run.ID = base; taken[run.ID]; run.ID = base + "#" + strconv.Itoa(repeats[base]+1) {
			repeats[base]++
		}
		taken[run.ID], run.Importer = true, b.Address()
	}
}

// ownNotes returns those of a list of a run's notes that it did not inherit, so that each is told once.
func ownNotes(run *Run, byID map[string]*Run, list func(*Run) []Note) []Note {
	if run.Derived == nil || len(list(run)) == 0 {
		return list(run)
	}
	inherited := map[string]bool{}
	for _, id := range run.InputIDs() {
		if input := byID[id]; input != nil {
			for _, note := range list(input) {
				inherited[note.Key()] = true
			}
		}
	}
	return slices.DeleteFunc(slices.Clone(list(run)), func(note Note) bool { return inherited[note.Key()] })
}

// markInputs adds to a set of runs' ids all that those are derived from.
func markInputs(marked map[string]bool, byID map[string]*Run) {
	var mark func(run *Run)
	mark = func(run *Run) {
		for _, id := range run.InputIDs() {
			if !marked[id] && byID[id] != nil {
				marked[id] = true
				mark(byID[id])
			}
		}
	}
	for id, run := range byID {
		if marked[id] {
			mark(run)
		}
	}
}
