package cases

import (
	"slices"
	"sort"

	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/stats"
)

// Share returns the sample for the chance that an attempt's score meets a condition.
func (m *Metric) Share(how Method, meets func(score float64) bool) (*Sample, error) {
	unit := stats.Range{Hi: 1}
	return m.Rate(how, func(c Case) stats.Case {
		var met, scored float64
		for _, value := range c.Values() {
			if !model.IsMissing(value) {
				if scored++; meets(value) {
					met++
				}
			}
		}
		if scored == 0 {
			return unit.Missing()
		}
		all := float64(len(c.Values()))
		return stats.Case{Scored: true, Value: met / scored, Least: met / all, Most: (met + all - scored) / all}
	})
}

// Quantile returns quantile q of the scores of single attempts: averaging a
// case's repeats first would hide the tail. Alpha is as for [Sample.Estimate].
func (m *Metric) Quantile(how Method, q, alpha float64) (e stats.Estimate, err error) {
	if err := how.check(m); err != nil {
		return e, err
	}
	if m.starts != nil || how.Sequential || how.weighsCases() || m.Clustered() && how.Weighting != Unclustered {
		e, err = m.quantileByShares(how, q, alpha)
	} else {
		e, err = m.quantileByRanks(how, q, max(alpha, stats.MinAlpha))
	}
	if alpha == 0 {
		e.Lower, e.Upper = e.Least, e.Most
	}
	return e, err
}

func (m *Metric) quantileByRanks(how Method, q, alpha float64) (stats.Estimate, error) {
	sample, err := stats.NewQuantileSample(how.Range)
	if err != nil {
		return stats.Estimate{}, err
	}
	sample.Grow(len(m.values))
	sample.AddMissing(m.Absent)
	for _, value := range m.values {
		if model.IsMissing(value) {
			sample.AddMissing(1)
		} else if err := sample.Add(value); err != nil {
			return stats.Estimate{}, err
		}
	}
	return sample.Estimate(q, alpha)
}

// quantileByShares serves scores that are not independent. The quantile is at
// most v just when the share of scores up to v is at least q, and a share is a
// mean. On independent scores this gives the order statistics.
func (m *Metric) quantileByShares(how Method, q, alpha float64) (e stats.Estimate, err error) {
	steps := slices.DeleteFunc(append(slices.Clone(m.values), how.Range.Lo), model.IsMissing)
	slices.Sort(steps)
	steps = slices.Compact(steps)
	shares := map[int]stats.Estimate{}
	// first returns the lowest score at which one figure of the share reaches q.
	first := func(figure func(stats.Estimate) float64) float64 {
		at := sort.Search(len(steps), func(i int) bool {
			if _, known := shares[i]; !known && err == nil {
				var sample *Sample
				if sample, err = m.Share(how, func(score float64) bool { return score <= steps[i] }); err == nil {
					shares[i], err = sample.Estimate(alpha)
				}
				e.Cases, e.Missing, e.Partial = shares[i].Cases, shares[i].Missing, shares[i].Partial
			}
			return model.Round(figure(shares[i])) >= model.Round(q)
		})
		if at == len(steps) {
			return how.Range.Hi
		}
		return steps[at] + 0 // not -0, which would show the order of the rows
	}
	e.Lower = first(func(share stats.Estimate) float64 { return share.Upper })
	e.Least = first(func(share stats.Estimate) float64 { return share.Most })
	e.Most = first(func(share stats.Estimate) float64 { return share.Least })
	e.Upper = first(func(share stats.Estimate) float64 { return share.Lower })
	if e.Cases > 0 {
		e.Value = first(func(share stats.Estimate) float64 { return share.Value })
	}
	return e, err
}
