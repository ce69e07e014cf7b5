package stats

import (
	"fmt"
	"math"
	"slices"
	"sort"

	"gonum.org/v1/gonum/mathext"
)

// maxCasesNeeded is the largest sample that [Sample.CasesNeeded] considers.
const maxCasesNeeded = 1_000_000_000

// oriented returns the points for a side, and the threshold on their scale.
func (s *Sample) oriented(side Side, threshold float64) ([]point, float64, error) {
	if !finite(threshold) {
		return nil, 0, fmt.Errorf("a threshold must be a finite number, not %v", threshold)
	}
	points := s.points(side)
	if len(points) == 0 {
		return nil, 0, ErrEmpty
	}
	// Every threshold beyond an end of the range has the same answer.
	position := Range{-1, 2}.clip(s.r.position(threshold))
	if side == Ceiling {
		position = 1 - position
	}
	return points, position, nil
}

// CasesNeeded estimates how many cases in all, counting those at hand, would
// bring the bound past the threshold if further cases look like these, missing
// ones included. Power is the wanted chance of that, from 0.5 up to but not 1.
//
// If no number up to maxCasesNeeded would, as when the mean is not on the right
// side of the threshold, ok is false. The opposite side then tells how many
// cases would show that the threshold is missed.
func (s *Sample) CasesNeeded(side Side, threshold, alpha, power float64) (total int, ok bool, err error) {
	if err := checkAlpha(alpha); err != nil {
		return 0, false, err
	}
	if !(power >= 0.5 && power < 1) {
		return 0, false, fmt.Errorf("power must be at least 0.5 and below 1, not %v", power)
	}
	points, target, err := s.oriented(side, threshold)
	if err != nil {
		return 0, false, err
	}
	total, ok = s.casesNeeded(points, target, alpha, power)
	return total, ok, nil
}

func (s *Sample) casesNeeded(points []point, target, alpha, power float64) (total int, ok bool) {
	mean, stderr := moments(points)
	if mean <= target {
		return 0, false
	}
	var n float64
	for _, p := range points {
		n += p.count
	}
	margin := mathext.NormalQuantile(power) * stderr
	scaled := slices.Clone(points)
	var g tail
	enough := func(total int) bool {
		growth := float64(total) / n
		for i, p := range points {
			scaled[i].count = p.count * growth
		}
		// The bound reaches m just when G(m) <= alpha, so it need not be found.
		return s.pValue(&g, scaled, target+margin/math.Sqrt(growth)) <= alpha
	}
	low, high := max(int(n), 1), max(int(n), 1)
	for !enough(high) {
		if high >= maxCasesNeeded {
			return 0, false
		}
		low, high = high+1, min(2*high, maxCasesNeeded)
	}
	return low + sort.Search(high-low, func(i int) bool { return enough(low + i) }), true
}

// WorstPValue returns the p-value for missing a threshold, if all that is
// missing were known to be at its worst for that side. A small value says that
// the missing cases may be all that stands between the sample and a fail. It is
// never under 1e-7, since smaller ones are not resolved.
func (s *Sample) WorstPValue(side Side, threshold float64) (float64, error) {
	points, target, err := s.oriented(side, threshold)
	if err != nil {
		return 0, err
	}
	for i := range points {
		points[i].x = 1 - points[i].x
	}
	return max(s.pValue(new(tail), points, 1-target), tailFloor), nil
}
