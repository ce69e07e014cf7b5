package importing

import (
	"cmp"
	"encoding/json"
	"slices"

	"github.com/evpipe/evpipe/core/bundle"
	"github.com/evpipe/evpipe/core/canon"
	"github.com/evpipe/evpipe/core/check/derive"
	"github.com/evpipe/evpipe/core/internal/host"
	"github.com/evpipe/evpipe/core/model"
)

// ForRules tells each importer the metrics that the checkers on it name.
func ForRules(policy *model.Policy) func(address string) host.Purpose {
	named := map[string][]model.NamedMetric{}
	for _, block := range policy.Checkers {
		var s struct {
			Metric      string
			Metrics     []string
			LabelMetric string `json:"label_metric"`
			Labels      []string
			Raters      []string
			Drawn       int
			Range       [2]float64
			AtMost      float64 `json:"at_most"`
		}
		// An outside checker may give these names other types, which only leaves them unset.
		_ = json.Unmarshal(block.Settings, &s)
		labels := s.Raters
		if s.LabelMetric != "" || len(labels) == 0 && s.Drawn == 0 {
			labels = append(labels, cmp.Or(s.LabelMetric, s.Metric))
		}
		for _, address := range slices.Concat(block.Input, block.Also) {
			for _, name := range append(s.Metrics, s.Metric) {
				if name != "" {
					named[address] = append(named[address], model.NamedMetric{Name: name, Answers: s.Drawn > 0, Highest: max(s.Range[1], s.AtMost)})
				}
			}
			if slices.Contains(s.Labels, address) || len(s.Labels) == 0 && (s.LabelMetric != "" || len(s.Raters) > 0) {
				for _, name := range labels {
					named[address] = append(named[address], model.NamedMetric{Name: name, Labels: true})
				}
			}
		}
	}
	steps, _ := policy.DerivingSteps()
	for _, block := range slices.Backward(slices.Concat(steps...)) {
		for _, address := range block.Input {
			named[address] = append(named[address], namedBy(block, named[block.Address()])...)
		}
	}
	return func(address string) host.Purpose {
		return host.Purpose{Named: named[address], Candidates: candidatesOf(policy, address)}
	}
}

// candidatesOf returns the importers that the rules measure against a named baseline. Where they read scores that
// are derived from the baseline, it returns the importers that the candidates' scores are derived from.
func candidatesOf(policy *model.Policy, baseline string) (addresses []string) {
	if !slices.ContainsFunc(policy.Importers, func(b model.ImporterBlock) bool { return b.BaselineName() != "" && b.Address() == baseline }) {
		return nil
	}
	var direct, sources []string
	for _, c := range policy.Checkers {
		if slices.Contains(c.Also, baseline) {
			direct = append(direct, c.Input...)
		} else if slices.Contains(policy.WithInputs(c.Also...), baseline) {
			sources = append(sources, policy.WithInputs(c.Input...)...)
		}
	}
	for _, b := range policy.Importers {
		if b.BaselineName() == "" && (slices.Contains(direct, b.Address()) || !b.IsDerived() && slices.Contains(sources, b.Address())) {
			addresses = append(addresses, b.Address())
		}
	}
	return addresses
}

// withCandidates makes a named baseline give the runs that the candidates' importers made, unless it has a `from`.
func withCandidates(block model.ImporterBlock, settings []byte, candidates []string) ([]byte, error) {
	if len(candidates) == 0 || canon.Member(block.Settings, "from") != nil {
		return settings, nil
	}
	var values map[string]any
	if err := json.Unmarshal(settings, &values); err != nil {
		return nil, err
	}
	values["from"] = candidates
	return json.Marshal(values)
}

// namedBy returns the metrics that a derived block may read of its inputs, given those that are asked of it.
func namedBy(block model.ImporterBlock, asked []model.NamedMetric) (named []model.NamedMetric) {
	var s struct {
		Metric  string
		Metrics []string
	}
	_ = json.Unmarshal(block.Settings, &s) // as for a checker
	if block.Type == model.DeriveImporter {
		s.Metric, s.Metrics = "", append(s.Metrics, derive.MetricsRead(block.Settings)...)
	} else {
		named = slices.Clone(asked) // it may pass them on
	}
	for _, name := range append(s.Metrics, s.Metric) {
		if name != "" {
			named = append(named, model.NamedMetric{Name: name})
		}
	}
	return named
}

// ForStored also names the metrics that a bundle has, as an older release read every column of numbers.
func ForStored(stored *bundle.Bundle) func(address string) host.Purpose {
	rules := ForRules(stored.Policy)
	return func(address string) host.Purpose {
		named := slices.Clone(rules(address).Named)
		seen := map[string]bool{}
		for _, run := range stored.Runs {
			for _, m := range run.Metrics {
				if run.Importer == address && !seen[m.Name] {
					seen[m.Name], named = true, append(named, model.NamedMetric{Name: m.Name})
				}
			}
		}
		return host.Purpose{Named: named, Candidates: rules(address).Candidates}
	}
}
