package cases

import (
	"maps"
	"math"
	"slices"

	"github.com/evpipe/evpipe/core/bundle"
	"github.com/evpipe/evpipe/core/model"
)

// A MetricDiff sets one metric of a candidate against a baseline, with no rule in view.
type MetricDiff struct {
	Name string
	// Either is nil if its run lacks the metric, and all that follows is then zero.
	Candidate, Baseline *Summary
	// Difference is candidate minus baseline, over the cases that both scored.
	// A case that one side lacks, or that differs, counts as missing.
	Difference Summary
	Overlap
	Changes
}

// Turn sets which way is better, and sorts the changes by that.
func (d *MetricDiff) Turn(lowerIsBetter bool) {
	if lowerIsBetter != d.Difference.LowerIsBetter {
		d.Worse, d.Better, d.Difference.LowerIsBetter = d.Better, d.Worse, lowerIsBetter
	}
}

// Diff compares every metric that either run has, in order of name. It keeps
// some examples of each kind of change.
func Diff(candidate, baseline *bundle.Run, keep int) (diffs []MetricDiff, err error) {
	err = EachMetric(candidate, baseline, Request{Content: true}, func(name string, ours, theirs *Metric) error {
		diff, _, err := NewDiff(name, ours, theirs, keep)
		diffs = append(diffs, diff)
		return err
	})
	return diffs, err
}

// EachMetric reads the requested metrics of two runs, or else all that either has, and visits them in order of name.
// A side that lacks one is nil. The metrics last only as long as the visit.
func EachMetric(candidate, baseline *bundle.Run, request Request, visit func(name string, candidate, baseline *Metric) error) error {
	scores := map[string]int{}
	for _, m := range slices.Concat(candidate.Metrics, baseline.Metrics) {
		if len(request.Metrics) == 0 || slices.Contains(request.Metrics, m.Name) {
			scores[m.Name] += m.Scores
		}
	}
	var all []model.Metric
	for _, name := range slices.Sorted(maps.Keys(scores)) {
		all = append(all, model.Metric{Name: name, Scores: scores[name]})
	}
	for _, request.Metrics = range Batches(all) {
		if err := visitBatch(candidate, baseline, request, visit); err != nil {
			return err
		}
	}
	return nil
}

func visitBatch(candidate, baseline *bundle.Run, request Request, visit func(string, *Metric, *Metric) error) (err error) {
	var reader Reader
	defer reader.Close(&err)
	ours, err := reader.Read(candidate, request)
	if err != nil {
		return err
	}
	request.Last = true
	theirs, err := reader.Read(baseline, request)
	if err != nil {
		return err
	}
	for _, name := range request.Metrics {
		if err := visit(name, ours[name], theirs[name]); err != nil {
			return err
		}
	}
	return nil
}

// NewDiff compares two metrics of one [Reader], and returns their pairs. If either is nil, so are those.
func NewDiff(name string, candidate, baseline *Metric, keep int) (d MetricDiff, pairs *Pairs, err error) {
	d.Name = name
	summarise := func(m *Metric) *Summary {
		if m == nil || err != nil {
			return nil
		}
		var summary Summary
		summary, err = m.Summarise()
		return &summary
	}
	if d.Candidate, d.Baseline = summarise(candidate), summarise(baseline); err != nil || candidate == nil || baseline == nil {
		return d, nil, err
	}
	both, agreed := Merge(candidate.Metric, baseline.Metric)
	if !agreed {
		both.Range = &[2]float64{math.Inf(-1), math.Inf(1)}
	}
	pairs = Pair(candidate, baseline, keep)
	lowest, highest := min(candidate.Min, baseline.Min), max(candidate.Max, baseline.Max)
	r, _ := RangeOf(both)
	if d.Difference, err = pairs.SummariseBy(Method{Range: r}); err != nil {
		return d, nil, err
	}
	d.Overlap, d.Changes = pairs.Overlap, pairs.Changes(Method{Range: holding(lowest, highest)}, both.LowerIsBetter, keep)
	return d, pairs, nil
}

// Merge returns what two runs say of one metric: what one declares goes for
// both. It reports whether they agree, which two ranges or units may not.
func Merge(a, b model.Metric) (both model.Metric, agreed bool) {
	both = a
	if a.Range == nil {
		both.Range = b.Range
	}
	if a.Unit == "" {
		both.Unit = b.Unit
	}
	both.LowerIsBetter = a.LowerIsBetter || b.LowerIsBetter
	return both, (b.Range == nil || *b.Range == *both.Range) && (b.Unit == "" || b.Unit == both.Unit)
}
