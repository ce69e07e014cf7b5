package compare

import (
	"slices"

	"github.com/evpipe/evpipe/core/check"
	"github.com/evpipe/evpipe/core/check/cases"
	"github.com/evpipe/evpipe/core/check/scorerule"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/stats"
)

var (
	shownWorse   = check.Define("compare.shown_worse", "on these cases the candidate lost more than run-to-run noise explains (p {p})", "p")
	brokeCount   = check.Define("compare.broke", "{cases} broke, by more than chance explains", "cases")
	brokeCase    = check.Define("compare.broke_case", "broke, from {before} to {after}", "before", "after")
	changedCount = check.Define("compare.changed", "{cases} changed for the worse, each of which could be chance: more attempts would tell", "cases")
	flakyCount   = check.Define("compare.flaky", "flaky: the candidate both passed and failed {cases}", "cases")
	flakyCase    = check.Define("compare.flaky_case", "flaky")
	lossIn       = check.Define("compare.loss_concentrated", "the loss is concentrated in {slice}, where {lost} of {cases} got worse", "slice", "lost", "cases")
	worseIn      = check.Define("compare.worse_in", "worse in {slice}, where {lost} of {cases} got worse", "slice", "lost", "cases")
)

// explain says of each decision what got worse, and keeps --allow-pending from forgiving a drop that is shown.
func (c *comparison) explain(decisions []check.Decision, parts []*cases.Pairs, whole *cases.Pairs) {
	q := cases.Question{Method: c.method(), LowerIsBetter: c.lowerIsBetter, Keep: citedChanges}
	q.Alpha, _ = stats.Alpha(c.Confidence, 1) // Validate has seen any error
	if ours, theirs := whole.Candidate.Scores, whole.Baseline.Scores; c.By == "" && max(ours, theirs) <= cases.BlamedScores {
		q.Tags = whole.TagNames()
	}
	shiftOf := func(pairs *cases.Pairs) cases.Shift {
		if shift, err := pairs.Shift(q); err == nil {
			return shift
		}
		return cases.Shift{PWorse: 1, PWorseAtWorst: 1} // the decision reports the fault
	}
	shifts := make([]cases.Shift, len(parts))
	var atBest, atWorst []float64
	for i, part := range parts {
		shifts[i] = shiftOf(part)
		atBest, atWorst = append(atBest, shifts[i].PWorse), append(atWorst, shifts[i].PWorseAtWorst)
	}
	atBest, atWorst = stats.Holm(atBest), stats.Holm(atWorst)
	// A drop across the board may be too thin to show in any one slice.
	overall := shifts[0]
	if len(parts) > 1 {
		overall = shiftOf(whole)
	}
	for i := range decisions {
		d, shift := &decisions[i], shifts[i]
		shift.PWorse, shift.Worse = atBest[i], stats.Rejects(atBest[i], q.Alpha)
		if at := indexOf(*d, model.Undecided); at >= 0 && stats.Rejects(min(atWorst[i], overall.PWorseAtWorst), q.Alpha) && c.dropsTooFar(parts[i]) {
			if c.OverReruns() { // more rounds can still settle it, so the finding that says so stays
				d.Findings = slices.Insert(d.Findings, at, d.Findings[at])
			}
			if d.Findings[at].Note = model.HiddenFail.With(); shift.Worse || overall.Worse {
				d.Findings[at].Note = model.ShownDrop.With()
			}
		}
		if at := indexOf(*d, tally); at >= 0 {
			rest := slices.DeleteFunc(slices.Clone(d.Findings[at:]), func(f check.Finding) bool {
				return f.Code == gotWorse.Code && slices.ContainsFunc(shift.Broke.First, func(e cases.Example) bool { return e.ID == f.Case })
			})
			d.Findings = slices.Concat(d.Findings[:at], whatToFix(shift, has(*d, brokeCase)), rest)
			if shift.Changed.Count > 0 && c.Sampled && d.State != check.Pass && c.MaxBroken == nil {
				d.Findings = append(d.Findings, check.Finding{Note: changedCount.With(model.Count(shift.Changed.Count, "case"))})
			}
			if d.State != check.Pass && d.Breaches == nil && shift.Broke.Count > len(shift.Broke.First) {
				q.Keep = cases.KeepAll
				d.Breaches, q.Keep = breachesOf(shiftOf(parts[i]).Broke), citedChanges
			}
			shift.Flaky.First = shift.Flaky.First[:min(len(shift.Flaky.First), scorerule.Cited)]
			d.Findings = append(d.Findings, scorerule.Listed(shift.Flaky, flakyCount, flakyCase)...)
		}
	}
}

// dropsTooFar reports whether the observed figure, with missing scores at their worst, is worse by more than the
// margin.
func (c *comparison) dropsTooFar(pairs *cases.Pairs) bool {
	fixed := *c
	fixed.Sampled, fixed.Over, fixed.alpha = false, "", 0
	if c.BetterBy != nil {
		fixed.BetterBy, fixed.NoWorseBy = nil, new(0.0)
	}
	test, err := fixed.measure(pairs, fixed.method())
	return err != nil || slices.ContainsFunc(test.Bounds, func(b scorerule.Bound) bool {
		return !b.MetBy(test.Estimate.Least) || !b.MetBy(test.Estimate.Most)
	})
}

func whatToFix(shift cases.Shift, brokeIsCited bool) (findings []check.Finding) {
	if shift.Worse {
		findings = scorerule.Findings(shownWorse.With(scorerule.PValue(shift.PWorse)))
	}
	for _, slice := range shift.Slices[:min(len(shift.Slices), scorerule.Cited)] {
		say := worseIn
		if slice.Concentrated {
			say = lossIn
		}
		findings = append(findings, check.Finding{Note: say.With(slice.Name(), slice.Lost, model.Count(slice.Cases, "case"))})
	}
	if shift.Broke.Count > 0 && !brokeIsCited {
		findings = append(findings, check.Finding{Note: brokeCount.With(model.Count(shift.Broke.Count, "case"))})
		findings = append(findings, citeChange(shift.Broke, brokeCase)...)
	}
	return findings
}

func citeChange(examples cases.Examples, say model.Message) []check.Finding {
	return scorerule.Cite(examples, func(e cases.Example) model.Note { return say.With(e.Baseline, e.Value) })
}
