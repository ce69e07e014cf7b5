package scorerule

import (
	"slices"

	"github.com/evpipe/evpipe/core/check/cases"
	"github.com/evpipe/evpipe/core/model"
)

var (
	retried  = model.Define("gate.retried", "the number of attempts at a case depends on its {metric}, as when failures are retried, and first attempts alone do not meet the rule: try every case equally often, or keep only first attempts", "metric")
	repeated = model.Define("gate.repeated_inputs", `{cases} repeat another case's input, and the rule is not met when each input counts once: give repeats one id, or set clusters = "ignore" if each case was drawn by itself`, "cases")
)

// Revised returns what to replay of a decision that an earlier revision made: itself, unless its pass was wrong.
func Revised(then model.Decision, now func() model.Decision) model.Decision {
	if then.State == model.Pass {
		if d := now(); d.State != model.Pass {
			return d
		}
	}
	return then
}

// Unweighted returns the settings as revision 1 applied them: it dropped per_case where no case named a cluster.
func (s Sampling) Unweighted(sides ...*cases.Metric) Sampling {
	if s.Clusters == "per_case" && !slices.ContainsFunc(sides, (*cases.Metric).NamesCluster) {
		s.Clusters, s.MaxClusterSize = "auto", 0
	}
	return s
}

// DecideSoundly decides a rule on a metric, or on a candidate and its baseline. Where the scores show retries or
// repeated inputs, it decides again without their help, and withholds a result that rests on them.
func (s Sampling) DecideSoundly(revision int, scale Scale, sides []*cases.Metric, decide func(Sampling, []*cases.Metric) model.Decision) model.Decision {
	then := s
	if revision == 1 {
		then = s.Unweighted(sides...)
	}
	d := decide(then, sides)
	if then != s {
		d = Revised(d, func() model.Decision { return decide(s, sides) })
	}
	// An open decision matters too, since --allow-pending forgives it.
	atStake := func() bool { return d.State == model.Pass || d.State == model.Insufficient && revision > 1 }
	recheck := func(s Sampling, sides []*cases.Metric, why model.Note) {
		if state := decide(s, sides).State; state != model.Pass && state != d.State {
			Withhold(&d, Findings(why)...)
		}
	}
	if atStake() {
		firsts := slices.Clone(sides)
		for i, m := range sides {
			if first := m.FirstAttempts(max(scale.K, 1)); first != nil {
				firsts[i] = first
			}
		}
		if !slices.Equal(firsts, sides) {
			recheck(s, firsts, retried.With(sides[0].Name))
		}
	}
	if atStake() && revision > 1 {
		if byInput, why := s.ByInput(sides...); why != nil {
			recheck(byInput, slices.Concat([]*cases.Metric{sides[0].ByInput()}, sides[1:]), *why)
		}
	}
	return d
}

// ByInput says why a pass must also hold with each input of the first side counted once, and gives the settings
// for that. The note is nil if it need not.
func (s Sampling) ByInput(sides ...*cases.Metric) (Sampling, *model.Note) {
	// A random draw repeats an input now and then, and a few repeats hardly narrow the interval.
	const oneIn = 10
	if !s.Sampled || s.Clusters != "auto" || slices.ContainsFunc(sides, (*cases.Metric).NamesCluster) || sides[0].Copies()*oneIn <= sides[0].Len() {
		return s, nil
	}
	s.Clusters = "per_cluster"
	return s, new(repeated.With(model.Count(sides[0].Copies(), "case")))
}
