package spec

import (
	"context"
	"maps"
	"slices"

	"github.com/evpipe/evpipe/core/check"
	"github.com/evpipe/evpipe/core/check/selftest"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/plugins/internal/witness"
)

var (
	more          = check.Define("spec.more", "and {count} more of {code}", "count", "code")
	nothingProved = check.Define("spec.nothing_proved", "no record proves an invariant that the block demands, so there is nothing to pass on")
	partialTrace  = check.Define("spec.partial_trace", "decisions may be missing from this trace")
	weak          = check.Define("spec.weak_required", "the checker of {inv} is weak: {finding}", "inv", "finding")

	reqWithoutInv = check.Define("spec.req_without_inv", "coverage gap: the requirement {req} has no invariant", "req")
	neverFired    = check.Define("spec.inv_never_fired", "coverage gap: {inv} has no clean record", "inv")
	uncovered     = check.Define("spec.uncovered_partition", `coverage gap: {inv} has no clean record in the partition "{partition}"`, "inv", "partition")

	aboutInv      = check.Define("spec.about", "{note} ({inv})", "note", "inv")
	outOfScope    = check.Define("spec.out_of_scope", "that {invariants} were exercised, or their checkers tested: they are outside the block's scope", "invariants")
	notSelfTested = check.Define("spec.not_self_tested", "that the spec's checkers read their witnesses: self_test is off")
	excused       = check.Define("spec.excused", "that the checker of {inv} depends on {paths}, which not_in_verdict excuses", "inv", "paths")
	unspelt       = check.Define("spec.unread_key", "that anything reads the key {key} of {inv}: the project's checks do not spell it out", "key", "inv")
)

func (a *audit) inScope(id string) bool { return a.Scope == nil || slices.Contains(a.Scope, id) }

func (a *audit) decide(ctx context.Context, run *check.Run) (check.Decision, error) {
	var faults, limits []model.Note
	var miss model.Miss
	var breaches model.Breaches
	for _, kind := range slices.Sorted(maps.Keys(a.counts)) {
		miss.Breaches += a.counts[kind]
		if unlisted := a.counts[kind] - mostFindings; unlisted > 0 {
			faults, breaches = append(faults, more.With(unlisted, kind)), a.breaches
		}
	}
	for _, w := range a.waivers {
		limits = append(limits, w.note())
	}
	found, open, err := a.review(ctx)
	if err != nil {
		return check.Decision{}, err
	}
	miss.MayBeLarger = len(found) > 0 || a.partial != "" || a.mislabelled != nil
	faults, limits = append(faults, bounded(found)...), append(limits, bounded(open)...)
	if gaps := bounded(a.gaps()); a.AllowUncovered {
		limits = append(limits, gaps...)
	} else {
		faults, miss.MayBeLarger = append(faults, gaps...), miss.MayBeLarger || len(gaps) > 0
	}
	if a.baseline != nil {
		limits = append(limits, bounded(a.baseline.changes(a.inScope))...)
	}

	d := check.Decision{State: check.Fail, Breaches: breaches, Limits: limits, Miss: miss}
	for _, note := range run.Incomplete {
		if note.Code == witness.MalformedLine.Code || note.Code == witness.LogGap.Code {
			d.Findings = append(d.Findings, check.Finding{Note: note})
		}
	}
	d.Findings = append(d.Findings, a.findings...)
	for _, note := range faults {
		d.Findings = append(d.Findings, check.Finding{Note: note})
	}
	switch {
	case a.counts[checkerError] > 0:
		d.State = check.Error
	case len(d.Findings) > 0:
	case a.partial != "":
		d.State, d.Findings = check.Insufficient, []check.Finding{{Note: partialTrace.With(), Trace: a.partial}}
	case a.mislabelled != nil:
		d.State, d.Findings = check.Insufficient, []check.Finding{*a.mislabelled}
	default:
		d.State = check.Pass
	}
	return d, nil
}

// review looks at each invariant as a whole, and tests its checker.
func (a *audit) review(ctx context.Context) (faults, limits []model.Note, _ error) {
	var others []string
	clean := 0
	for _, inv := range a.spec.invariants {
		if inv.records == 0 && inv.builtin == nil && !inv.inPython && (a.revision > 1 || a.inScope(inv.id)) {
			faults = append(faults, codes[noChecker].With(inv.id, "", a.whyNoChecker(inv)+a.checkerHint(inv)))
		}
		if !a.inScope(inv.id) {
			others = append(others, inv.id)
			continue
		}
		clean += inv.clean
		for _, key := range inv.parameters {
			if inv.inPython && !spells(a.python.source, key) {
				limits = append(limits, unspelt.With(key, inv.id))
			}
		}
		if !a.SelfTest {
			continue
		}
		result, err := a.selfTest(ctx, inv)
		if err != nil {
			return nil, nil, err
		}
		for _, finding := range result.Findings() {
			faults = append(faults, weak.With(inv.id, finding))
		}
		for _, limit := range result.Limits() {
			limits = append(limits, aboutInv.With(limit, inv.id))
		}
		if len(inv.notInVerdict) > 0 {
			limits = append(limits, excused.With(inv.id, model.List(inv.notInVerdict)))
		}
	}
	if clean == 0 {
		faults = append(faults, nothingProved.With())
	}
	if len(others) > 0 {
		limits = append(limits, outOfScope.With(model.List(others)))
	}
	if !a.SelfTest {
		limits = append(limits, notSelfTested.With())
	}
	return faults, limits, nil
}

var asTested = map[outcome]selftest.Outcome{holds: selftest.Accepted, broken: selftest.Refused, malformed: selftest.Refused, crashed: selftest.Crashed}

func (a *audit) selfTest(ctx context.Context, inv *invariant) (selftest.Result, error) {
	test := selftest.Test{Required: inv.witness, Excused: inv.notInVerdict, AnyField: len(inv.witness) == 0}
	if inv.inPython {
		test.Source = a.python.source + a.specText // a rule's constants may be parameters
	}
	test.Judge = func(witnesses [][]byte) (outcomes []selftest.Outcome, err error) {
		check.Alive(ctx)
		if !inv.inPython {
			for _, data := range witnesses {
				outcomes = append(outcomes, asTested[inv.builtin.evaluate(inv, data).outcome])
			}
			return outcomes, ctx.Err()
		}
		if len(witnesses) == 0 {
			return nil, nil
		}
		err = a.python.ask(ctx, func(put func(*invariant, []byte) error) (err error) {
			for i := 0; i < len(witnesses) && err == nil; i++ {
				err = put(inv, witnesses[i])
			}
			return err
		}, func(next func() (answer, error)) error {
			for range witnesses {
				found, err := next()
				if err != nil {
					return err
				}
				outcomes = append(outcomes, asTested[found.outcome])
			}
			return nil
		})
		return outcomes, err
	}
	return test.Run(&inv.sample)
}

// gaps lists what the spec or the baseline demands, and the run did not show.
func (a *audit) gaps() (gaps []model.Note) {
	for _, req := range a.spec.requirements {
		if !slices.ContainsFunc(a.spec.invariants, func(inv *invariant) bool { return inv.req == req }) {
			gaps = append(gaps, reqWithoutInv.With(req))
		}
	}
	for _, inv := range a.spec.invariants {
		switch {
		case !a.inScope(inv.id):
		case inv.clean == 0:
			gaps = append(gaps, neverFired.With(inv.id))
		default:
			for _, name := range inv.partitions {
				if !inv.covered[name] {
					gaps = append(gaps, uncovered.With(inv.id, name))
				}
			}
		}
	}
	if a.baseline != nil {
		gaps = append(gaps, a.baseline.vanished(a.inScope)...)
	}
	return gaps
}

// bounded keeps the first notes of each kind, and counts the rest.
func bounded(notes []model.Note) []model.Note {
	counts := map[string]int{}
	notes = slices.DeleteFunc(notes, func(note model.Note) bool {
		counts[note.Code]++
		return counts[note.Code] > mostFindings
	})
	for _, code := range slices.Sorted(maps.Keys(counts)) {
		if unlisted := counts[code] - mostFindings; unlisted > 0 {
			notes = append(notes, more.With(unlisted, code))
		}
	}
	return notes
}
