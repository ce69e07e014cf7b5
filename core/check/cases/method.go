package cases

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/stats"
)

// A Method says how scores become a sample.
type Method struct {
	// Range holds every score. Its top may be infinite, and for a quantile its bottom too.
	Range   stats.Range
	Reducer stats.Reducer
	// Cap, if set, replaces any score above it.
	Cap       *float64
	Weighting Weighting
	// MaxClusterSize is the declared size of the largest cluster, for PerCase.
	// At 0 the largest one seen stands in, which is too weak to decide on.
	MaxClusterSize int

	// ByShare, for PerCluster in [Pairs.Rate], weights a cluster by the share of its cases that have a value.
	// A random pick of cases reaches large clusters more often, and this undoes that.
	ByShare bool

	// ByAttempt takes each attempt as a unit, for a claim about one case.
	ByAttempt bool

	// Sequential asks for bounds that hold however often cases are added.
	Sequential bool

	// countOnly takes every score as 0, for scores too large to subtract.
	countOnly bool
}

// RangeOf returns a metric's declared range, or [0, ∞) for an amount such as
// seconds. With neither, it returns [0, 1] and false.
func RangeOf(metric model.Metric) (r stats.Range, known bool) {
	switch {
	case metric.Range != nil:
		return stats.Range{Lo: metric.Range[0], Hi: metric.Range[1]}, true
	case metric.Unit != "":
		return stats.Range{Hi: math.Inf(1)}, true
	}
	return stats.Range{Hi: 1}, false
}

// weighsCases reports whether even a case that names no cluster has a weight: the next cluster could be a large one.
func (how Method) weighsCases() bool { return how.Weighting == PerCase && how.MaxClusterSize > 1 }

// CaseRange returns the range of a case's value, once capped and reduced.
func (how Method) CaseRange() stats.Range { return how.Reducer.Range(how.capped()) }

func (how Method) capped() stats.Range {
	if how.Cap != nil {
		return stats.Range{Lo: how.Range.Lo, Hi: min(how.Range.Hi, *how.Cap)}
	}
	return how.Range
}

// closed gives a range that is open at the top an end that holds all the
// scores. A lower bound does not depend on which; all else must be discarded.
func (how Method) closed(highest float64) (_ Method, wasOpen bool) {
	if !math.IsInf(how.capped().Hi, 1) {
		return how, false
	}
	if how.Range.Hi = highest; highest <= how.Range.Lo {
		how.Range.Hi = how.Range.Lo + 1
	}
	return how, true
}

// ErrSameAttempt reports one attempt that is scored twice, where attempts are counted.
var ErrSameAttempt = errors.New("is scored more than once")

// check returns a [CaseError] unless the method suits every case.
func (how Method) check(m *Metric) error {
	if !how.countOnly && (m.Min < how.Range.Lo || m.Max > how.Range.Hi) {
		// The furthest score says most about the scale.
		outlier := m.Max
		if m.Min < how.Range.Lo {
			outlier = m.Min
		}
		return m.FirstFault(func(c Case) error {
			if slices.Contains(c.Values(), outlier) {
				return fmt.Errorf("score %v is %w %v", outlier, stats.ErrOutOfRange, how.Range)
			}
			return nil
		})
	}
	if how.Reducer == stats.Mean() && !how.ByAttempt {
		return nil
	}
	return m.FirstFault(func(c Case) error {
		if err := c.checkAttempts(); err != nil {
			return err
		}
		_, err := how.reduce(slices.Sorted(slices.Values(c.Values())))
		return err
	})
}

// checkAttempts returns an error if two of a case's scores name one attempt.
func (c Case) checkAttempts() error {
	var buffer [16]string
	names := buffer[:0]
	for i := range c.Values() {
		names = append(names, c.Attempt(i))
	}
	slices.Sort(names)
	for i := 1; i < len(names); i++ {
		if names[i] != "" && names[i] == names[i-1] {
			return fmt.Errorf("attempt %s %w", names[i], ErrSameAttempt)
		}
	}
	return nil
}

// ValueOf returns what a case's attempts come to, or a missing score. The method must have given a sample.
func (how Method) ValueOf(c Case) float64 {
	if c.Exists() {
		if value := how.value(c); value.Scored {
			return value.Value
		}
	}
	return model.Missing()
}

// value reduces a case of a metric that passed check.
func (how *Method) value(c Case) stats.Case {
	if how.countOnly && c.Scored() {
		return stats.Known(0)
	}
	if c.m != nil && c.m.reduced != nil {
		return c.m.reduced[c.i]
	}
	values := c.Values()
	if len(values) == 1 && !model.IsMissing(values[0]) && how.Cap == nil && how.Reducer == stats.Mean() {
		return stats.Known(values[0])
	}
	reduced, _ := how.reduce(values) // check has seen any error
	return reduced
}

func (how *Method) reduce(values []float64) (stats.Case, error) {
	r := how.capped()
	var buffer [16]float64
	scores := buffer[:0]
	for _, value := range values {
		if !model.IsMissing(value) {
			scores = append(scores, min(value, r.Hi))
		}
	}
	return how.Reducer.Reduce(r, scores, len(values)-len(scores))
}

// Mean returns the sample for the mean over cases.
func (m *Metric) Mean(how Method) (*Sample, error) {
	if err := how.check(m); err != nil {
		return nil, err
	}
	how, open := how.closed(m.Max)
	sample, err := m.sample(how, how.CaseRange(), how.value)
	if err != nil {
		return nil, err
	}
	sample.openAbove = open
	return sample, nil
}

// Rate returns the sample of a value on [0, 1] that each case has. Absent cases are missing.
func (m *Metric) Rate(how Method, value func(Case) stats.Case) (*Sample, error) {
	return m.sample(how, stats.Range{Hi: 1}, value)
}

// sample gathers one value in the range r from each case.
func (m *Metric) sample(how Method, r stats.Range, value func(Case) stats.Case) (*Sample, error) {
	if how.ByAttempt && m.Len() == 1 {
		sample, err := m.attemptSample(r, value)
		if err == nil {
			sample.Units.Sequential = how.Sequential
		}
		return sample, err
	}
	from := source{count: m.Len(), absent: m.Absent, r: r, value: func(i int) stats.Case { return value(Case{m, i}) }}
	if m.Clustered() && how.Weighting != Unclustered {
		var err error
		if from.clusters, err = m.clusterOfEach(); err != nil {
			return nil, err
		}
	}
	return from.gather(how)
}

// Above counts the scores above a limit.
func (m *Metric) Above(limit float64) (n int) {
	for _, value := range m.values {
		if value > limit {
			n++
		}
	}
	return n
}

// Beyond returns the cases whose value is on the wrong side of a threshold,
// keeping the furthest. The method must have given a sample.
func (m *Metric) Beyond(how Method, side stats.Side, threshold float64, keep int) Examples {
	how, _ = how.closed(m.Max)
	return m.beyond(side, threshold, keep, how.ValueOf)
}

// AttemptsBeyond is like Beyond, but takes each case at its worst attempt.
func (m *Metric) AttemptsBeyond(side stats.Side, threshold float64, keep int) Examples {
	return m.beyond(side, threshold, keep, func(c Case) float64 {
		worst := model.Missing()
		for _, value := range c.Values() {
			if model.IsMissing(worst) || side == stats.Floor && value < worst || side == stats.Ceiling && value > worst {
				worst = value
			}
		}
		return worst
	})
}

func (m *Metric) beyond(side stats.Side, threshold float64, keep int, valueOf func(Case) float64) (beyond Examples) {
	for c := range m.All() {
		value := valueOf(c)
		lead := value - threshold
		if side == stats.Ceiling {
			lead = -lead
		}
		if lead < 0 {
			beyond.add(c, Example{Value: value, rank: lead}, keep)
		}
	}
	return beyond
}

// Gaps returns the cases that have an attempt with no score.
func (m *Metric) Gaps(keep int) (gaps Examples) {
	for c := range m.All() {
		if slices.ContainsFunc(c.Values(), model.IsMissing) {
			gaps.Add(c, keep)
		}
	}
	return gaps
}

// PassFail reports whether every score is at one end of a range.
func (m *Metric) PassFail(r stats.Range) bool {
	return !slices.ContainsFunc(m.values, func(x float64) bool { return x != r.Lo && x != r.Hi && !model.IsMissing(x) })
}
