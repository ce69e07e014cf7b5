package compare

import (
	"github.com/evpipe/evpipe/core/check"
	"github.com/evpipe/evpipe/core/check/cases"
	"github.com/evpipe/evpipe/core/check/scorerule"
	"github.com/evpipe/evpipe/core/model"
)

const acceptGrading = "grade both sides alike, or accept the change with mixed_grading = true (for diff, --mixed-grading)"

var (
	regradedCount  = check.Define("compare.regraded", "the two sides were graded differently in {cases}: "+acceptGrading, "cases")
	regradedCase   = check.Define("compare.regraded_case", "its checks, their settings or its judge differ")
	otherEvaluator = check.Define("compare.other_evaluator", `the two sides were graded differently, as the evaluator "{evaluator}" changed: `+acceptGrading, "evaluator")
	otherPassMark  = check.Define("compare.other_pass_mark", "the two sides were graded differently, as they have different marks for a pass in {metric}: "+acceptGrading, "metric")
	otherScale     = check.Define("compare.other_scale", "the two sides seem to have different scales, as {metric} is at most 1 on one side and a percentage on the other: "+acceptGrading, "metric")

	mixedGrading   = check.Define("compare.mixed_grading", "that {metric} means the same in {run} and {baseline}: they were graded differently, which mixed_grading accepts", "metric", "run", "baseline")
	moreChecks     = check.Define("compare.more_checks", "that a loss in {metric} is the system's: the candidate had more checks to pass in {cases}", "metric", "cases")
	otherPatterns  = check.Define("compare.other_patterns", "the two sides' importers had different patterns for {names}: import the baseline's files again with the candidate's patterns", "names")
	gradingUnknown = check.Define("compare.grading_unknown", "that {run} and {baseline} were graded alike: only one of them records how", "run", "baseline")
)

// checkGrading returns the reasons why the sides' grading keeps a comparison from passing, or else what it leaves open.
func (c *comparison) checkGrading(pairs *cases.Pairs, passes bool) (reasons []check.Finding, limits []model.Note) {
	reasons = scorerule.Listed(pairs.Unfair(c.lowerIsBetter), regradedCount, regradedCase)
	// The first revision did not look at evaluators. Only its passes are taken back.
	if name := pairs.ChangedEvaluator(c.candidate.Run, c.baseline.Run, c.Metric); name != "" && (c.block.Revision > 1 || passes) {
		reasons = append(reasons, scorerule.Findings(otherEvaluator.With(name))...)
		if patterns := model.ChangedPatterns(c.candidate.Run, c.baseline.Run); len(patterns) > 0 {
			reasons = append(reasons, scorerule.Findings(otherPatterns.With(model.List(patterns)))...)
		}
	}
	if model.PassMarksDiffer(c.candidate.Run, c.baseline.Run, c.Metric) {
		reasons = append(reasons, scorerule.Findings(otherPassMark.With(c.Metric))...)
	}
	if c.block.Revision > 1 && pairs.MixesScales(c.method()) {
		reasons = append(reasons, scorerule.Findings(otherScale.With(c.Metric))...)
	}
	switch {
	case len(reasons) > 0 && c.MixedGrading:
		return nil, []model.Note{mixedGrading.With(c.Metric, c.candidate.ID, c.baseline.ID)}
	case len(reasons) > 0:
		return reasons, nil
	case pairs.Stricter.Count > 0:
		return nil, []model.Note{moreChecks.With(c.Metric, model.Count(pairs.Stricter.Count, "case"))}
	case pairs.OneSided > 0:
		return nil, []model.Note{gradingUnknown.With(c.candidate.ID, c.baseline.ID)}
	}
	return nil, nil
}
