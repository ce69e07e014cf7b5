package compare

import (
	"fmt"
	"slices"

	"github.com/evpipe/evpipe/core/check"
	"github.com/evpipe/evpipe/core/check/cases"
	"github.com/evpipe/evpipe/core/check/scorerule"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/stats"
)

// citedChanges is how many worse cases are listed. Better ones matter less, and get scorerule.Cited.
const citedChanges = 10

var (
	noOverlap = check.Define("compare.no_overlap", `the runs have no case id in common: the candidate has ids such as "{ours}", and the baseline "{theirs}"`, "ours", "theirs")
	sameFile  = check.Define("compare.same_file", "the candidate and the baseline are the same scores from the same file, {path}: point the baseline at another", "path")
	allCapped = check.Define("compare.all_capped", "every score is at or above the cap, so no change could show: raise cap")

	droppedCount   = check.Define("compare.dropped", "the candidate dropped {cases} of the baseline: run both on the same cases, or if its files are parts of one run, set shards to their number on its importer", "cases")
	droppedCase    = check.Define("compare.dropped_case", "only the baseline has it")
	addedCount     = check.Define("compare.added", "the baseline lacks {cases} of the candidate: run both on the same cases, or set new_cases = \"list\"", "cases")
	addedCase      = check.Define("compare.added_case", "only the candidate has it")
	differingCount = check.Define("compare.differing", "the input is not the same in {cases} with the same id on both sides: run both on the same cases", "cases")
	differingCase  = check.Define("compare.differing_case", "its input differs")

	tally         = check.Define("compare.changes", "{worse} worse, {better} better, {same} the same", "worse", "better", "same")
	gotWorse      = check.Define("compare.worse", "worse, from {before} to {after}", "before", "after")
	gotBetter     = check.Define("compare.better_case", "better, from {before} to {after}", "before", "after")
	baselineGaps  = check.Define("compare.baseline_gaps", "the baseline's scores are missing in {cases}, and count against the candidate", "cases")
	baselineGap   = check.Define("compare.baseline_gap", "a score is missing in the baseline")
	unchecked     = check.Define("compare.unchecked", "that cases with the same id are the same case in {run} and {baseline}: there is no digest of the input for {cases}", "run", "baseline", "cases")
	otherVersions = check.Define("compare.other_versions", "that {run} and {baseline} measure the same thing: their suite or evaluators differ in name or version", "run", "baseline")
	identical     = check.Define("compare.identical_files", "that {run} is a new run: its files are the same as those of {baseline}, byte for byte", "run", "baseline")
	noBite        = check.Define("compare.cannot_fail", "anything about a change in {metric}: the margin spans its whole range", "metric")
)

// decideToward decides in one direction.
func (c *comparison) decideToward(lowerIsBetter bool, sides ...*cases.Metric) check.Decision {
	decide := func(sampling scorerule.Sampling, sides []*cases.Metric) check.Decision {
		once := *c
		once.Sampling, once.lowerIsBetter = sampling, lowerIsBetter
		return once.decideOnce(sides[0], sides[1])
	}
	if c.OverReruns() {
		return decide(c.Sampling, sides)
	}
	return c.DecideSoundly(c.block.Revision, c.Scale, sides, decide)
}

func (c *comparison) decideOnce(candidate, baseline *cases.Metric) check.Decision {
	pairs := cases.Pair(candidate, baseline, scorerule.Cited)
	if pairs.Shared == 0 {
		return model.Errored(noOverlap.With(pairs.Added.First[0].ID, pairs.Dropped.First[0].ID))
	}
	how := c.method()
	test, err := c.measure(pairs, how)
	if err != nil {
		return scorerule.Refusal(err)
	}
	changes := pairs.Changes(how, c.lowerIsBetter, citedChanges)
	if changes.Worse.Count+changes.Better.Count == 0 && !c.isSlice && c.readTwice() {
		return model.Errored(sameFile.With(c.candidate.Sources[0].Path))
	}
	d, bound, err := test.Decide()
	if err != nil {
		return scorerule.Refusal(err)
	}
	unlike := c.unlike(pairs)
	if len(unlike) > 0 && d.State == check.Fail && !c.Sampled && bound.CouldBeMet(test.Estimate) {
		// Only cases that were never compared stand against the candidate.
		d.State = check.Insufficient
	}
	c.explainQuantile(&d, test)
	if c.MaxBroken != nil {
		if err := c.limitBroken(&d, pairs, how); err != nil {
			return scorerule.Refusal(err)
		}
	}
	regraded, grading := c.checkGrading(pairs, d.State == check.Pass && len(unlike) == 0)
	scorerule.Withhold(&d, append(unlike, regraded...)...)
	d.Findings = append(d.Findings, describe(changes, d.Findings)...)
	if d.State != check.Pass {
		d.Findings = slices.Concat(d.Findings, scorerule.Gaps(candidate), scorerule.Listed(baseline.Gaps(scorerule.Cited), baselineGaps, baselineGap))
	}
	d.Limits = slices.Concat(c.limits(pairs, how), grading, c.LimitsOfGrowth())
	return d
}

func (c *comparison) measure(pairs *cases.Pairs, how cases.Method) (test scorerule.Test, err error) {
	test = scorerule.Test{
		Sampling: c.Sampling, Alpha: c.alpha, Metric: c.Metric, Statistic: "difference",
		Bounds: []scorerule.Bound{c.bound(c.lowerIsBetter)}, HasMargin: c.NoWorseBy != nil,
	}
	if c.Quantile != nil {
		test.Statistic += " in " + c.StatisticFor(c.Quantile)
	}
	if c.Percent != nil {
		var from string
		if pairs, how, from, err = c.scale(pairs, how); err != nil {
			return test, err
		}
		test.Statistic += from
	}
	if !c.hasMargin() {
		// Broken cases are counted, so the observed difference is only for show.
		test.Sampled, test.Alpha, test.Bounds, how.Weighting = false, 0, nil, cases.Unclustered
		if c.OverReruns() {
			how.Reducer = stats.Mean() // there may be too few rounds as yet
		}
	}
	if c.block.Revision > 1 {
		test.Suite = &scorerule.Suite{Noise: pairs.Noise, Range: how.CaseRange(), Step: c.Attempts()}
	}
	if c.Quantile != nil {
		test.Estimate, err = pairs.Quantile(how, *c.Quantile, test.Alpha)
	} else if c.OverReruns() && c.hasMargin() {
		err = c.measureReruns(&test, pairs, how)
	} else if test.Sample, err = pairs.Difference(how); err == nil {
		test.Estimate, err = test.Sample.Estimate(test.Alpha)
	}
	if err != nil {
		return test, err
	}
	if name, margin := c.margin(); c.Percent == nil && margin > how.CaseRange().Differences().Hi {
		return test, fmt.Errorf("%s = %v is more than %s can change within %v: give it on the scale of the scores, or set range", name, margin, c.Metric, how.CaseRange())
	}
	return test, nil
}

// unlike returns each reason why the two sides are not a comparison of like with like.
func (c *comparison) unlike(pairs *cases.Pairs) []check.Finding {
	added := addedCount
	if c.isOutgrown {
		added = outgrown
	}
	reasons := slices.Concat(
		scorerule.Listed(pairs.Dropped, droppedCount, droppedCase),
		scorerule.Listed(pairs.Differing, differingCount, differingCase),
		scorerule.Listed(pairs.Added, added, addedCase),
	)
	if len(c.dropped) > 0 {
		reasons = append(reasons, scorerule.Findings(droppedRuns.With(model.List(cases.IDs(c.dropped))))...)
	}
	if m := pairs.Candidate; c.Cap != nil && m.Min <= m.Max && min(m.Min, pairs.Baseline.Min) >= *c.Cap {
		reasons = append(reasons, scorerule.Findings(allCapped.With())...)
	}
	return reasons
}

// describe counts the changes, and cites those cases that are not yet cited as broken.
func describe(changes cases.Changes, earlier []check.Finding) []check.Finding {
	changes.Worse.First = slices.DeleteFunc(changes.Worse.First, func(e cases.Example) bool {
		return slices.ContainsFunc(earlier, func(f check.Finding) bool {
			return f.Case == e.ID && (f.Code == brokeCase.Code || f.Code == doubtfulCase.Code)
		})
	})
	changes.Better.First = changes.Better.First[:min(len(changes.Better.First), scorerule.Cited)]
	return slices.Concat(
		scorerule.Findings(tally.With(changes.Worse.Count, changes.Better.Count, changes.Same)),
		citeChange(changes.Worse, gotWorse),
		citeChange(changes.Better, gotBetter),
	)
}

func (c *comparison) limits(pairs *cases.Pairs, how cases.Method) (limits []model.Note) {
	ours, theirs := c.candidate, c.baseline
	if pairs.Unchecked > 0 {
		limits = append(limits, unchecked.With(ours.ID, theirs.ID, model.Count(pairs.Unchecked, "case")))
	}
	if ours.Suite.Version != theirs.Suite.Version || !slices.Equal(ours.Evaluators, theirs.Evaluators) {
		limits = append(limits, otherVersions.With(ours.ID, theirs.ID))
	}
	copied := func(a, b model.Source) bool { return a.SHA256 == b.SHA256 && a.Path != b.Path }
	if len(ours.Sources) > 0 && slices.EqualFunc(ours.Sources, theirs.Sources, copied) {
		limits = append(limits, identical.With(ours.ID, theirs.ID))
	}
	if c.NoWorseBy != nil && *c.NoWorseBy == how.CaseRange().Differences().Hi {
		limits = append(limits, noBite.With(c.Metric))
	}
	if c.Quantile == nil {
		limits = append(limits, c.Scale.Limits(c.metric, pairs.Candidate, pairs.Baseline)...)
	}
	if _, most := pairs.Candidate.Attempts(); c.MaxBroken != nil && most > 1 {
		limits = append(limits, smallerFalls.With(c.Metric))
	}
	sampling := c.Sampling
	sampling.Sampled = c.Sampled && c.hasMargin()
	limits = append(limits, c.LimitsOn(sampling, pairs.Candidate)...)
	for _, limit := range c.LimitsOn(sampling, pairs.Baseline) {
		if !slices.ContainsFunc(limits, func(other model.Note) bool { return other.Code == limit.Code }) {
			limits = append(limits, limit)
		}
	}
	return limits
}
