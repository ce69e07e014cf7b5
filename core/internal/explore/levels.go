package explore

import (
	"encoding/json"
	"slices"

	"github.com/evpipe/evpipe/core/bundle"
	"github.com/evpipe/evpipe/core/check/cases"
	"github.com/evpipe/evpipe/core/engine/api"
	"github.com/evpipe/evpipe/core/model"
)

// A Level is one metric of a run, or of a run and its further rounds, as show describes it.
type Level struct {
	cases.Summary
	Run      *model.Run
	Complete bool
}

// optionsOfRules returns the flags that would tell diff what a policy's rules say of one importer's metrics.
func optionsOfRules(policy *model.Policy, importer string) api.DiffOptions {
	o := api.DiffOptions{Ranges: map[string][2]float64{}, ListNewCases: true, Cases: 10}
	declared, implied := map[string]bool{}, map[string]bool{}
	for _, block := range policy.Checkers {
		var s struct {
			Metric, Over  string
			Range         *[2]float64
			LowerIsBetter *bool    `json:"lower_is_better"`
			AtLeast       *float64 `json:"at_least"`
			AtMost        *float64 `json:"at_most"`
			Deterministic bool
		}
		if block.Type != "compare" && block.Type != "threshold" || !slices.Contains(block.Input, importer) || json.Unmarshal(block.Settings, &s) != nil {
			continue
		}
		o.OverReruns, o.Deterministic = o.OverReruns || s.Over == "reruns", o.Deterministic || s.Deterministic
		if s.Range != nil {
			o.Ranges[s.Metric] = *s.Range
		}
		if s.LowerIsBetter != nil {
			declared[s.Metric] = *s.LowerIsBetter
		} else if (s.AtLeast == nil) != (s.AtMost == nil) {
			implied[s.Metric] = s.AtMost != nil
		}
	}
	for metric, lower := range implied {
		if _, outranked := declared[metric]; !outranked {
			declared[metric] = lower
		}
	}
	for metric, lower := range declared {
		if lower {
			o.LowerIsBetter = append(o.LowerIsBetter, metric)
		} else {
			o.HigherIsBetter = append(o.HigherIsBetter, metric)
		}
	}
	return o
}

// Levels describes each metric of one importer's runs, with the ranges and directions that a policy gives.
// It writes those ranges into the runs.
func Levels(runs []*bundle.Run, policy *model.Policy) (levels []Level, err error) {
	options := optionsOfRules(policy, runs[0].Importer)
	diffScales(options).apply(runs)
	for _, p := range poolsOf(cases.Where(runs, notOnlyTraces), options.OverReruns) {
		summaries, err := p.summarise()
		if err != nil {
			return nil, err
		}
		for _, summary := range summaries {
			direction, _ := diffDirections(options).of(summary.Name, p[0].Run)
			summary.LowerIsBetter = direction.IsLower()
			levels = append(levels, Level{summary, p[0].Run, p.label().Complete})
		}
	}
	return levels, nil
}

func (p pool) summarise() (summaries []cases.Summary, err error) {
	if len(p) == 1 {
		return cases.Summarise(p[0])
	}
	var reader cases.Reader
	defer reader.Close(&err)
	for _, name := range distinct(MetricNames(p)) {
		rounds, err := p.having(name).read(&reader, name)
		if err != nil {
			return nil, err
		}
		summary, err := rounds.WithCopies.Summarise()
		if err != nil {
			return nil, err
		}
		summaries = append(summaries, summary)
	}
	return summaries, nil
}

// Drift compares one importer's runs with an anchor's as diff does, on the cases that both have.
func Drift(anchor, runs []*bundle.Run, policy *model.Policy) (*api.Comparison, error) {
	options := optionsOfRules(policy, runs[0].Importer)
	diffScales(options).apply(slices.Concat(anchor, runs))
	c := new(api.Comparison)
	return c, pairAll(c, cases.Where(anchor, notOnlyTraces), cases.Where(runs, notOnlyTraces), options, facts{})
}
