package cases

import (
	"errors"
	"fmt"

	"github.com/evpipe/evpipe/core/bundle"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/stats"
)

// scoresInOnePass bounds memory: metrics that hold more between them are read in turns.
const scoresInOnePass = 4 << 20

// A Summary describes one metric of a run, with no rule in view.
type Summary struct {
	Name string `json:"name"`
	// Cases were scored. Missing ones were not, and count against the interval.
	Cases   int `json:"cases"`
	Missing int `json:"missing"`
	// UnscoredAttempts counts the attempts that have no score, whether or not their case has one.
	UnscoredAttempts int `json:"-"`
	// Lowest and Highest are the extreme scores.
	Lowest  float64 `json:"-"`
	Highest float64 `json:"-"`
	// Mean is over the scored cases' means; nil if there are none, or they near the largest float.
	Mean *float64 `json:"mean"`
	// Lower and Upper are the 95% interval; nil where no range is known.
	Lower *float64 `json:"lower"`
	Upper *float64 `json:"upper"`
	// Clusters is how many the interval rests on, or 0 if it rests on cases.
	Clusters      int    `json:"clusters,omitempty"`
	Unit          string `json:"unit,omitempty"`
	LowerIsBetter bool   `json:"lower_is_better,omitempty"`
}

// Summarise describes every metric of a run, in the run's order.
func Summarise(run *bundle.Run) ([]Summary, error) {
	summaries := make([]Summary, 0, len(run.Metrics))
	for _, names := range Batches(run.Metrics) {
		batch, err := summariseBatch(run, names)
		if err != nil {
			return nil, err
		}
		summaries = append(summaries, batch...)
	}
	return summaries, nil
}

func summariseBatch(run *bundle.Run, names []string) (summaries []Summary, err error) {
	var reader Reader
	defer reader.Close(&err)
	metrics, err := reader.Read(run, Request{Metrics: names, Last: true})
	if err != nil {
		return nil, err
	}
	summaries = make([]Summary, len(names))
	for i, name := range names {
		if summaries[i], err = metrics[name].Summarise(); err != nil {
			return nil, err
		}
	}
	return summaries, nil
}

// Batches divides metrics into those that one pass can hold.
func Batches(metrics []model.Metric) (all [][]string) {
	scores := 0
	for i, m := range metrics {
		if scores += m.Scores; i == 0 || scores > scoresInOnePass {
			all, scores = append(all, nil), m.Scores
		}
		all[len(all)-1] = append(all[len(all)-1], m.Name)
	}
	return all
}

// Summarise describes the metric. The interval is on its declared range, or on
// [0, 1] if it has no unit, provided that all the scores fit.
func (m *Metric) Summarise() (Summary, error) {
	r, _ := RangeOf(m.Metric)
	return m.SummariseBy(Method{Range: r})
}

// SummariseBy is like Summarise, but takes the range, the cap and the reducer from a method.
func (m *Metric) SummariseBy(how Method) (Summary, error) {
	summary, err := describe(m.Metric, how, m.Min, m.Max, m.Mean)
	summary.Lowest, summary.Highest = m.Min, m.Max
	for _, value := range m.values {
		if model.IsMissing(value) {
			summary.UnscoredAttempts++
		}
	}
	return summary, err
}

// SummariseBy describes candidate minus baseline, with the range, the cap and the reducer of a method.
func (p *Pairs) SummariseBy(how Method) (Summary, error) {
	both, _ := Merge(p.Candidate.Metric, p.Baseline.Metric)
	return describe(both, how, min(p.Candidate.Min, p.Baseline.Min), max(p.Candidate.Max, p.Baseline.Max), p.Difference)
}

// describe estimates a mean of scores that run from lowest to highest.
func describe(metric model.Metric, how Method, lowest, highest float64, mean func(Method) (*Sample, error)) (Summary, error) {
	var sample *Sample
	var err error
	fits := lowest >= how.Range.Lo && highest <= how.Range.Hi
	bounded := fits && how.capped().Differences().Check() == nil
	if how.Weighting = PerCase; bounded {
		sample, err = mean(how)
		bounded = !errors.Is(err, ErrTwoClusters)
	}
	alpha := stats.DefaultAlpha
	if how.Weighting = Unclustered; how.Reducer == stats.Mean() {
		how.Range = holding(lowest, highest)
	}
	if how.Range.Differences().Check() != nil {
		how.Range, how.countOnly = stats.Range{Hi: 1}, true
	}
	if !bounded {
		alpha = 0
		sample, err = mean(how)
	}
	if err != nil {
		return Summary{}, fmt.Errorf("metric %q: %w", metric.Name, err)
	}
	e, err := sample.Estimate(alpha)
	summary := Summary{
		Name: metric.Name, Cases: e.Cases, Missing: e.Missing, Clusters: sample.Clusters,
		Unit: metric.Unit, LowerIsBetter: metric.LowerIsBetter,
	}
	if e.Cases > 0 && !how.countOnly {
		summary.Mean = model.Rounded(e.Value)
	}
	if bounded {
		summary.Lower, summary.Upper = model.Rounded(e.Lower), model.Rounded(e.Upper)
	}
	return summary, err
}

// holding returns a range that holds some scores. It serves for their mean, but for no interval.
func holding(lowest, highest float64) stats.Range {
	return stats.Range{Lo: min(lowest, 0), Hi: max(highest, 1)}
}
