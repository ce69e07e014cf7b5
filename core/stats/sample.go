package stats

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
)

// Sample gathers cases on a declared range, for an interval on their mean. Its
// memory is bounded for each distinct weight, however many cases it takes.
// Reading a Sample does not change it; adding is not safe for concurrent use.
type Sample struct {
	// Sequential replaces Gaffke's bounds by wider ones that hold however often cases are added and tested.
	Sequential bool

	r        Range
	plain    group              // the cases of weight 1
	weighted map[float64]*group // the others, by weight
	absent   int                // cases given to AddMissing
}

// group holds the cases of one weight.
type group struct {
	known       column // cases of which nothing is missing
	least, most column // the two ends of every other case
	partial     Sum    // the values of those others that have one
}

type column struct {
	sum   Sum
	tally tally
}

func (c *column) add(r Range, x float64) {
	c.sum.Add(x)
	c.tally.add(r.position(x), 1)
}

// NewSample returns an empty sample of scores that lie in r.
func NewSample(r Range) (*Sample, error) {
	if err := r.Check(); err != nil {
		return nil, err
	}
	return &Sample{r: r}, nil
}

// Add adds a case that scored x.
func (s *Sample) Add(x float64) error {
	if !s.r.holds(x) {
		return s.r.outside(x)
	}
	s.plain.known.add(s.r, x)
	return nil
}

// AddMissing adds n cases that have no score. It ignores an n below 1.
func (s *Sample) AddMissing(n int) { s.absent += max(n, 0) }

// AddCase adds a case that may be wholly or partly missing.
func (s *Sample) AddCase(c Case) error { return s.AddWeighted(c, 1) }

// AddWeighted adds a case with a weight in (0, 1]. For a mean over the members
// of unequal clusters, the weight is a cluster's size over the declared maximum.
func (s *Sample) AddWeighted(c Case, weight float64) error {
	if !(weight > 0 && weight <= 1) {
		return fmt.Errorf("a weight must be above 0 and at most 1, not %v", weight)
	}
	if err := s.r.checkCase(c); err != nil {
		return err
	}
	g := s.group(weight)
	if c.known() {
		g.known.add(s.r, c.Value)
		return nil
	}
	g.least.add(s.r, c.Least)
	g.most.add(s.r, c.Most)
	if c.Scored {
		g.partial.Add(c.Value)
	}
	return nil
}

func (s *Sample) group(weight float64) *group {
	if weight == 1 {
		return &s.plain
	}
	g := s.weighted[weight]
	if g == nil {
		if s.weighted == nil {
			s.weighted = map[float64]*group{}
		}
		g = new(group)
		s.weighted[weight] = g
	}
	return g
}

// weights lists the weights of the groups in rising order.
func (s *Sample) weights() []float64 {
	return append(slices.Sorted(maps.Keys(s.weighted)), 1)
}

// Summary returns the observed mean and counts, which are never put on a grid.
func (s *Sample) Summary() (Summary, error) {
	out := Summary{Missing: s.absent}
	var value, least, most weightedMean
	least.addCopies(s.r.Lo, s.absent)
	most.addCopies(s.r.Hi, s.absent)
	for _, w := range s.weights() {
		g := s.group(w)
		out.Cases += g.known.sum.n + g.partial.n
		out.Partial += g.partial.n
		out.Missing += g.least.sum.n - g.partial.n
		value.addSum(&g.known.sum, w)
		value.addSum(&g.partial, w)
		least.addSum(&g.known.sum, w)
		least.addSum(&g.least.sum, w)
		most.addSum(&g.known.sum, w)
		most.addSum(&g.most.sum, w)
	}
	if out.Cases+out.Missing == 0 {
		return Summary{}, ErrEmpty
	}
	out.Value, out.Least, out.Most = value.value(), least.value(), most.value()
	return out, nil
}

// Estimate returns the mean with its interval.
func (s *Sample) Estimate(alpha float64) (Estimate, error) {
	if err := checkAlpha(alpha); err != nil {
		return Estimate{}, err
	}
	summary, err := s.Summary()
	if err != nil {
		return Estimate{}, err
	}
	width := s.r.Hi - s.r.Lo
	return Estimate{
		Summary: summary,
		Lower:   s.r.clip(s.r.Lo + width*s.lowerBound(s.points(Floor), alpha)),
		Upper:   s.r.clip(s.r.Hi - width*s.lowerBound(s.points(Ceiling), alpha)),
	}, nil
}

// points lists the cases at their worst for a side, in a fixed order. For a
// ceiling the range is mirrored, so that every bound is a lower bound.
func (s *Sample) points(side Side) []point {
	var all []point
	for _, w := range s.weights() {
		g := s.group(w)
		worst := &g.least.tally
		if side == Ceiling {
			worst = &g.most.tally
		}
		var points []point
		if w == 1 && s.absent > 0 {
			points = append(points, point{0, float64(s.absent), w})
		}
		for _, t := range []*tally{&g.known.tally, worst} {
			for x, count := range t.all() {
				if side == Ceiling {
					x = 1 - x
				}
				points = append(points, point{x, float64(count), w})
			}
		}
		slices.SortFunc(points, func(a, b point) int { return cmp.Compare(a.x, b.x) })
		points = mergeEqual(points)
		if len(points) > maxDistinct || g.known.tally.grid != nil || worst.grid != nil {
			for i := range points {
				points[i].x = math.Floor(points[i].x*gridSteps) / gridSteps
			}
			points = mergeEqual(points)
		}
		all = append(all, points...)
	}
	return all
}

// mergeEqual joins neighbours at one position, in place.
func mergeEqual(points []point) []point {
	merged := points[:0]
	for _, p := range points {
		if last := len(merged) - 1; last >= 0 && merged[last].x == p.x {
			merged[last].count += p.count
		} else {
			merged = append(merged, p)
		}
	}
	return merged
}
