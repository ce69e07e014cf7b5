package compare

import (
	"slices"

	"github.com/evpipe/evpipe/core/check"
	"github.com/evpipe/evpipe/core/check/cases"
	"github.com/evpipe/evpipe/core/check/scorerule"
	"github.com/evpipe/evpipe/core/model"
)

var (
	newCount   = check.Define("compare.new_cases", "not compared: {cases} that the baseline lacks", "cases")
	newCase    = check.Define("compare.new_case", "new")
	newLeftOut = check.Define("compare.new_cases_left_out", `anything about {cases} that only {run} has (new_cases = "list")`, "cases", "run")
	outgrown   = check.Define("compare.outgrown", "the baseline lacks {cases} of the candidate, more than max_new_share allows, and a loss in them would not show: take a newer baseline, as with `evpipe promote latest --as anchor --force`", "cases")
	takenAsOld = check.Define("compare.edited_prompt", "that the prompt of {run} is an edit of that of {baseline}: neither has a label, so they were paired by provider and place", "run", "baseline")
)

// decideAll decides the two sides whole, or slice by slice.
func (c *comparison) decideAll(candidate, baseline *cases.Metric) []check.Decision {
	c.alpha = c.Alpha()
	if c.block.Revision == 1 {
		return []check.Decision{c.decide(candidate, baseline)}
	}
	whole, added := cases.Pair(candidate, baseline, citedChanges), cases.Examples{}
	newShare := float64(whole.Added.Count) / float64(whole.Added.Count+whole.Shared)
	c.isOutgrown = c.MaxNewShare != nil && newShare > *c.MaxNewShare
	if c.NewCases == "list" && whole.Added.Count > 0 && whole.Shared > 0 && !c.isOutgrown {
		added, candidate = whole.Added, whole.WithoutAdded()
		whole = cases.Pair(candidate, baseline, 0)
	}
	var decisions []check.Decision
	parts := []*cases.Pairs{whole}
	if c.By == "" || whole.Shared == 0 {
		decisions = []check.Decision{c.decide(candidate, baseline)}
	} else if decisions, parts = c.decideSlices(whole); parts == nil {
		return decisions
	}
	c.explain(decisions, parts, whole)
	decisions[0].Findings = append(decisions[0].Findings, scorerule.Listed(added, newCount, newCase)...)
	for i := range decisions {
		d := &decisions[i]
		if added.Count > 0 {
			d.Limits = append(d.Limits, newLeftOut.With(model.Count(added.Count, "case"), c.candidate.ID))
		}
		if c.BaselineSystem == "" && c.candidate.System.Name != c.baseline.System.Name && cases.Provider(c.candidate) == cases.Provider(c.baseline) {
			d.Limits = append(d.Limits, takenAsOld.With(c.candidate.ID, c.baseline.ID))
		}
	}
	return decisions
}

// decideSlices returns a decision for each slice and its pairs, or one error and no pairs.
func (c *comparison) decideSlices(whole *cases.Pairs) ([]check.Decision, []*cases.Pairs) {
	if refusal := scorerule.LacksTag(c.Metric, c.By, whole.TagNames()); refusal != nil {
		return refusal, nil
	}
	// What is wrong with the whole, such as one file on both sides, may not show in any slice.
	d := c.decide(whole.Candidate, whole.Baseline)
	if has(d, sameFile) || has(d, nothingToBreak) {
		return []check.Decision{d}, nil
	}
	split, err := whole.Split(c.By)
	if err != nil {
		return []check.Decision{scorerule.Refusal(err)}, nil
	}
	var values []string
	var parts []*cases.Pairs
	for _, part := range split {
		values, parts = append(values, part.Value), append(parts, cases.Pair(part.Candidate, part.Baseline, scorerule.Cited))
	}
	return c.DecideSlices(c.By, values, func(i int, alpha float64) check.Decision {
		if parts[i].Shared == 0 {
			none := &model.Estimate{Metric: c.Metric, Statistic: "difference", Missing: parts[i].Added.Count + parts[i].Dropped.Count}
			return check.Decision{State: check.Insufficient, Estimate: none, Findings: c.unlike(parts[i])}
		}
		slice := *c
		slice.alpha, slice.isSlice = alpha, true
		return slice.decide(parts[i].Candidate, parts[i].Baseline)
	}), parts
}

func has(d check.Decision, m model.Message) bool { return indexOf(d, m) >= 0 }

func indexOf(d check.Decision, m model.Message) int {
	return slices.IndexFunc(d.Findings, func(f check.Finding) bool { return f.Code == m.Code })
}
