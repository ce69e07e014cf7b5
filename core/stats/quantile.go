package stats

import (
	"fmt"
	"math"
	"math/bits"
	"slices"
	"sort"

	"gonum.org/v1/gonum/mathext"
)

// QuantileSample gathers cases for an interval on a quantile. It keeps every
// value, at 8 bytes each. It is not safe for concurrent use.
type QuantileSample struct {
	r      Range
	known  []float64
	absent int // cases given to AddMissing
}

// NewQuantileSample returns an empty sample of scores that lie in r. Either end
// may be infinite: latency and cost lie in Range{0, math.Inf(1)}.
func NewQuantileSample(r Range) (*QuantileSample, error) {
	if !(r.Lo < r.Hi) {
		return nil, fmt.Errorf("range %v must be two numbers, the lower one first", r)
	}
	return &QuantileSample{r: r}, nil
}

// Grow makes room for n more cases.
func (s *QuantileSample) Grow(n int) { s.known = slices.Grow(s.known, n) }

// Add adds a case that scored x.
func (s *QuantileSample) Add(x float64) error {
	if err := s.r.checkCase(Known(x)); err != nil {
		return err
	}
	s.known = append(s.known, x)
	return nil
}

// AddMissing adds n cases that have no score. It ignores an n below 1.
func (s *QuantileSample) AddMissing(n int) { s.absent += max(n, 0) }

// Estimate returns quantile q, the smallest value with that share of the cases
// at or below it, and an interval between two order statistics. A side that the
// cases cannot bound is the end of the range, and so may be infinite.
func (s *QuantileSample) Estimate(q, alpha float64) (Estimate, error) {
	if err := checkAlpha(alpha); err != nil {
		return Estimate{}, err
	}
	if !(q > 0 && q < 1) {
		return Estimate{}, fmt.Errorf("a quantile must be between 0 and 1, such as 0.95, not %v", q)
	}
	n := len(s.known) + s.absent
	if n == 0 {
		return Estimate{}, ErrEmpty
	}
	var e Estimate
	e.Cases, e.Missing = len(s.known), s.absent
	if e.Cases > 0 {
		e.Value = s.ranked(nearestRank(q, e.Cases))
	}
	lower, upper := quantileRanks(n, q, alpha)
	// Absent cases come before all others for a lower figure, and after for an upper.
	e.Least = s.ranked(nearestRank(q, n) - s.absent)
	e.Lower = s.ranked(lower - s.absent)
	e.Most = s.ranked(nearestRank(q, n))
	e.Upper = s.ranked(upper)
	return e, nil
}

// ranked returns the value with a rank, from 1, among the known values. A rank
// beyond them gives that end of the range.
func (s *QuantileSample) ranked(rank int) float64 {
	switch {
	case rank < 1:
		return s.r.Lo
	case rank > len(s.known):
		return s.r.Hi
	}
	// Adding 0 turns -0 into 0, which would otherwise show the order of the cases.
	return selectNth(s.known, rank-1) + 0
}

// nearestRank returns ceil(q*n) for the decimal q that was meant: in floating
// point 0.07*100 is just above 7.
func nearestRank(q float64, n int) int {
	return max(1, int(math.Ceil(q*float64(n)*(1-1e-15))))
}

// quantileRanks returns the ranks that bound quantile q. They are 0 and n+1
// for a side with no bound.
func quantileRanks(n int, q, alpha float64) (lower, upper int) {
	// lowRank counts the k for which P(Binomial(n, p) <= k) is at most alpha.
	lowRank := func(p float64) int {
		return sort.Search(n, func(k int) bool {
			return mathext.RegIncBeta(float64(n-k), float64(k+1), 1-p) > alpha
		})
	}
	return lowRank(q), n + 1 - lowRank(1-q)
}

// selectNth returns what values[n] would be if they were sorted. It reorders
// them in linear time, or sorts what is left if the pivots keep being poor.
func selectNth(values []float64, n int) float64 {
	for tries := 2 * bits.Len(uint(len(values))); tries > 0 && len(values) > 16; tries-- {
		pivot := values[n]
		i, j := 0, len(values)-1
		for i <= j {
			for values[i] < pivot {
				i++
			}
			for values[j] > pivot {
				j--
			}
			if i <= j {
				values[i], values[j] = values[j], values[i]
				i, j = i+1, j-1
			}
		}
		switch {
		case n <= j:
			values = values[:j+1]
		case n >= i:
			values, n = values[i:], n-i
		default:
			return pivot
		}
	}
	slices.Sort(values)
	return values[n]
}
