package judge

import (
	"math"
	"slices"

	"github.com/evpipe/evpipe/core/check"
	"github.com/evpipe/evpipe/core/check/cases"
	"github.com/evpipe/evpipe/core/check/scorerule"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/stats"
)

var (
	overallRule = check.Define("judge.agrees", `the judge "{metric}" agrees with people's labels`, "metric")
	floorRule   = check.Define("judge.at_least", `{statistic} of the judge "{metric}" is at least {floor}`, "statistic", "metric", "floor")

	counted      = check.Define("judge.counts", "the judge passed {true_passes} of {passes} that people passed, and failed {true_fails} of {fails} that they failed", "true_passes", "passes", "true_fails", "fails")
	oneSided     = check.Define("judge.one_sided", "no case is labelled a {verdict}, so nothing shows that the judge can tell passes from fails: label more cases", "verdict")
	byChance     = check.Define("judge.by_chance", "the judge passes people's fails at least as often as their passes, so its verdicts say nothing")
	differing    = check.Define("judge.differing", "the labels are on another input in {cases}", "cases")
	differs      = check.Define("judge.differing_case", "its input differs")
	wrongPass    = check.Define("judge.wrong_pass", "the judge passed it, and people failed it")
	wrongFail    = check.Define("judge.wrong_fail", "the judge failed it, and people passed it")
	unjudged     = check.Define("judge.unjudged", "the judge has no verdict on {cases} with a label, which count against it", "cases")
	undetermined = check.Define("judge.unlabelled", "the label is blank, tied or on a case that the judge lacks in {cases}, which count against it; if blanks were never picked for labelling, set blank_labels", "cases")

	trueLabels   = check.Define("judge.assumes_labels", "that the labels for {metric} are right, and were given without sight of its verdicts", "metric")
	randomLabels = check.Define("judge.assumes_random", "that the cases with labels for {metric} were picked at random: {count} have none", "metric", "count")
	carriesOver  = check.Define("judge.assumes_carry_over", `that the judge "{metric}" errs on this run as it did on the data that it was validated on`, "metric")
	noFloor      = check.Define("judge.no_floor", `any floor on {statistic} of the judge "{metric}" in {run}, which is {value} ({lower} to {upper})`, "statistic", "metric", "run", "value", "lower", "upper")
)

// A measure is one figure of the judge, with its floor if it has one.
type measure struct {
	scorerule.Test
	floor *float64
	// about lists the people's verdicts on which the judge's mistakes lower the figure.
	about []verdict
	notes []model.Note
	// bestIfUnjudgedFail, if set, is the most that the corrected rate can be if people fail each case with no verdict.
	bestIfUnjudgedFail *float64
	// ofRaters says that the figure is of the raters alone.
	ofRaters bool
	// hasGaps says that something is missing, and that no Sample can tell whether it hides a fail.
	hasGaps bool
}

// decide gives a decision for each floor, as the trial's revision does.
func (t *trial) decide(run string) ([]check.Decision, error) {
	now, err := t.decideFloors(run)
	if t.revision > 1 {
		if err == nil {
			t.recheckByInput(run, now)
		}
		return now, err
	}
	first := *t
	first.unrevised, first.Sampling = true, t.Unweighted(t.pairs.Candidate, t.pairs.Baseline)
	then, firstErr := first.decideFloors(run)
	for i, d := range then {
		if err != nil && d.State == check.Pass {
			return nil, err
		}
		then[i] = scorerule.Revised(d, func() check.Decision { return now[i] })
	}
	return then, firstErr
}

// recheckByInput withholds each result that rests on counting one input many times.
func (t *trial) recheckByInput(run string, decisions []check.Decision) {
	sampling, why := t.ByInput(t.pairs.Candidate, t.pairs.Baseline)
	once, isOfTarget := *t, false
	if why != nil {
		once.Sampling, once.pairs = sampling, cases.Pair(t.pairs.Candidate.ByInput(), t.pairs.Baseline, scorerule.Cited)
	} else if t.otherData() && t.Rate != nil {
		_, why = t.ByInput(t.target)
		isOfTarget = true
	}
	if why == nil {
		return
	}
	if t.otherData() {
		once.Rate = nil // it cannot be corrected from other data in clusters, so nothing bears it out
	}
	again := decisions[:len(decisions)-1]
	if !isOfTarget {
		again, _ = once.decideFloors(run) // after an error, nothing is borne out
	}
	for i := range decisions {
		d := &decisions[i]
		stands := i < len(again) && (again[i].State == check.Pass || again[i].State == d.State)
		if !stands && (d.State == check.Pass || d.State == check.Insufficient) {
			scorerule.Withhold(d, scorerule.Findings(*why)...)
		}
	}
}

// decideFloors gives the decisions. The first has the other figures in its limits.
func (t *trial) decideFloors(run string) ([]check.Decision, error) {
	counts := t.count()
	unsound, unfit := t.unsound(&counts), t.unfit(&counts)
	t.byShare = !t.unrevised && t.Clusters == "per_cluster" && t.favoursLargeClusters()
	measures := []measure{
		{Test: t.test("agreement"), floor: t.Agreement, about: []verdict{failed, passed}},
		{Test: t.test("sensitivity"), floor: t.Sensitivity, about: []verdict{passed}},
		{Test: t.test("specificity"), floor: t.Specificity, about: []verdict{failed}},
	}
	for i := range measures {
		if err := t.measureAgreement(&measures[i]); err != nil && measures[i].floor != nil {
			return nil, err
		}
	}
	if t.isDrawnForRate() {
		measures = nil // the draw favours the judge's passes, which would flatter it
	} else if t.revision > 1 {
		raters, err := t.measureRaters()
		if err != nil && t.ratesRaters() {
			return nil, err
		}
		measures = append(measures, raters...)
	}
	corrected := measure{Test: t.test("corrected rate"), floor: t.Rate}
	if err := t.correct(&corrected, &counts); err != nil && (t.Rate != nil || isDrift(err)) {
		return nil, err
	}

	var decisions []check.Decision
	var unbound []model.Note
	for _, m := range append(measures, corrected) {
		if e := m.Estimate; m.floor != nil {
			reasons := unsound
			// Labels on this run correct even a useless judge, so a block that does not vouch for it need not test it.
			if !m.ofRaters && (t.validates() || t.otherData()) {
				reasons = slices.Concat(unsound, unfit)
			}
			d, err := t.decideFloor(m, &counts, reasons)
			if err != nil {
				return nil, err
			}
			decisions = append(decisions, d)
		} else if e.Cases > 0 {
			note := noFloor
			if m.ofRaters {
				note = noRaterFloor
			}
			unbound = append(unbound, note.With(m.Statistic, t.Metric, run,
				thousandths(e.Value, math.Round), thousandths(e.Lower, math.Floor), thousandths(e.Upper, math.Ceil)))
		}
	}
	if len(decisions) > 0 {
		decisions[0].Limits = append(unbound, decisions[0].Limits...)
	}
	return decisions, nil
}

func thousandths(x float64, round func(float64) float64) float64 {
	return round(model.Round(1000*x)) / 1000
}

// test returns a test with no cases yet.
func (t *trial) test(statistic string) scorerule.Test {
	return scorerule.Test{
		Sampling: t.Sampling, Alpha: t.Alpha(), Metric: t.Metric, Statistic: statistic,
		Estimate: stats.Estimate{Upper: 1},
	}
}

// measureAgreement estimates how often the judge agrees with the labels that m is about.
func (t *trial) measureAgreement(m *measure) (err error) {
	m.Sample, err = t.rate(t.Sampling, func(judge, people verdict) (stats.Case, bool) {
		if people == unknown {
			return unknown.asCase(passed), true
		}
		return judge.asCase(people), slices.Contains(m.about, people)
	})
	// Revision 1 went on after a fault in the clusters, and so reported that there were no cases.
	if m.Sample != nil && (err == nil || t.unrevised) {
		m.Estimate, err = m.Sample.Estimate(m.Alpha)
	}
	return err
}

func (t *trial) decideFloor(m measure, counts *table, unfit []check.Finding) (check.Decision, error) {
	m.Bounds = []scorerule.Bound{{Side: stats.Floor, Threshold: *m.floor}}
	d, _, err := m.Decide()
	if m.ofRaters && m.Estimate.Cases == 0 && len(m.notes) > 0 { // the notes say what is lacking, which is not scores
		d.Findings = nil
	}
	d.Slice, d.Rule = m.Statistic, floorRule.With(m.Statistic, t.Metric, scorerule.Number(*m.floor))
	if best := m.bestIfUnjudgedFail; d.State == check.Insufficient && (m.hasGaps || best != nil && *best < *m.floor) {
		scorerule.Withhold(&d, scorerule.Findings(model.HiddenFail.With())...)
	}
	// Labels that are still to be given are no matter of chance, so --allow-pending must not forgive them.
	if unlabelled := scorerule.Findings(t.drawing.gaps()...); d.State == check.Pass {
		d.Findings = append(d.Findings, unlabelled...)
	} else {
		unfit = slices.Concat(unlabelled, unfit)
	}
	scorerule.Withhold(&d, slices.Clone(unfit)...)
	d.Limits = t.limits(counts)
	if m.ofRaters {
		d.Rule, d.Limits = raterFloor.With(m.Statistic, t.Metric, scorerule.Number(*m.floor)), append(d.Limits, ratersAlike.With(t.Metric))
	} else {
		tally := counted.With(counts[passed][passed], counts.total(passed), counts[failed][failed], counts.total(failed))
		if d.Findings = append(d.Findings, check.Finding{Note: tally}); d.State != check.Pass {
			d.Findings = slices.Concat(d.Findings, t.gaps(counts), t.mistakes(m.about))
		}
	}
	d.Findings = append(d.Findings, scorerule.Findings(m.notes...)...)
	if t.drawing != nil {
		findings, limits := t.describeDraw()
		d.Findings, d.Limits = append(d.Findings, scorerule.Findings(findings...)...), append(d.Limits, limits...)
	}
	return d, err
}

// unsound returns the reasons why the labels do not stand for the run.
func (t *trial) unsound(counts *table) []check.Finding {
	reasons := scorerule.Listed(t.pairs.Differing, differing, differs)
	if !t.unrevised && t.drawing == nil && counts.total(unasked) > 0 {
		if note := t.unrandom(); note != nil {
			reasons = append(reasons, scorerule.Findings(*note)...)
		}
	}
	return reasons
}

// unfit returns the reason why no floor can vouch for the judge. One that
// passes everything, say, agrees with people on any run that is mostly good.
func (t *trial) unfit(counts *table) []check.Finding {
	onGood, onBad := counts.passRate(passed), counts.passRate(failed)
	switch {
	case counts.total(failed) == 0:
		return scorerule.Findings(oneSided.With("fail"))
	case counts.total(passed) == 0:
		return scorerule.Findings(oneSided.With("pass"))
	case onGood.Passes*onBad.Scored <= onBad.Passes*onGood.Scored:
		return scorerule.Findings(byChance.With())
	}
	return nil
}

// mistakes cites the first cases on which the judge contradicts some labels.
func (t *trial) mistakes(about []verdict) (findings []check.Finding) {
	wrong := map[verdict]*cases.Examples{passed: {}, failed: {}}
	for judged, labelled := range t.pairs.All() {
		if judge, people := t.verdicts(judged, labelled); judge != unknown && judge != people && slices.Contains(about, people) {
			wrong[judge].Add(judged, scorerule.Cited)
		}
	}
	return slices.Concat(
		scorerule.Cite(*wrong[passed], func(cases.Example) model.Note { return wrongPass.With() }),
		scorerule.Cite(*wrong[failed], func(cases.Example) model.Note { return wrongFail.With() }),
	)
}

func (t *trial) gaps(counts *table) []check.Finding {
	var notes []model.Note
	if n := counts[passed][unknown] + counts[failed][unknown]; n > 0 {
		notes = append(notes, unjudged.With(model.Count(n, "case")))
	}
	if n := counts.total(unknown); n > 0 && t.drawing == nil {
		notes = append(notes, undetermined.With(model.Count(n, "case")))
	} else if n > 0 && n > t.drawing.unlabelled {
		notes = append(notes, splitLabels.With(model.Count(n-t.drawing.unlabelled, "case")))
	}
	if counts.total(unknown) > 0 && t.revision > 1 {
		notes = append(notes, t.ties()...)
	}
	return scorerule.Findings(notes...)
}

func (t *trial) limits(counts *table) []model.Note {
	limits := []model.Note{trueLabels.With(t.Metric)}
	if n := counts.total(unasked); n > 0 && (t.drawing == nil || t.drawing.unlabelled > 0) {
		limits = append(limits, randomLabels.With(t.Metric, n))
	}
	if t.otherData() {
		limits = append(limits, carriesOver.With(t.Metric))
	}
	return append(limits, t.Limits(t.pairs.Candidate)...)
}
