package stats

import (
	"math"
	"slices"
)

// logWealth returns the logarithm of the bettors' total wealth, from the logarithm of each one's growth.
func logWealth(logs [len(bets)]float64) float64 {
	most, sum := slices.Max(logs[:]), 0.0
	for k, bet := range bets {
		sum += bet.wealth * math.Exp(logs[k]-most)
	}
	return most + math.Log(sum)
}

// evidenceOf returns the logarithm of the e-value against "the mean is at most m", for independent cases. Each
// multiplies a bettor's wealth by a factor whose expectation is then at most 1, so Ville's inequality holds.
func evidenceOf(points []point, m float64) float64 {
	var logs [len(bets)]float64
	price := max(m, 1e-300)
	for _, p := range points {
		for k, bet := range bets {
			logs[k] += p.count * math.Log1p(bet.stake*p.weight*(p.x/price-1))
		}
	}
	return logWealth(logs)
}

// reach returns the largest position in [0, 1] that some evidence, which falls as the position rises, rules out.
func reach(evidence func(position float64) float64, alpha float64) float64 {
	shown, open := 0.0, 1.0
	for range bisections {
		if middle := (shown + open) / 2; evidence(middle) >= -math.Log(alpha) {
			shown = middle
		} else {
			open = middle
		}
	}
	return shown
}

// lowerBound returns the lower bound on the mean of some points, by the sample's method.
func (s *Sample) lowerBound(points []point, alpha float64) float64 {
	if !s.Sequential {
		return lowerBound(points, alpha)
	}
	mean, _ := moments(points)
	return min(reach(func(m float64) float64 { return evidenceOf(points, m) }, alpha), mean)
}

// pValue returns the p-value of "the mean of the points is at most m", by the sample's method.
func (s *Sample) pValue(g *tail, points []point, m float64) float64 {
	if !s.Sequential {
		return g.at(points, m)
	}
	return min(math.Exp(-evidenceOf(points, m)), 1)
}

// PValue returns the p-value for a mean above a floor, or below a ceiling, with all that is missing at its worst.
func (s *Sample) PValue(side Side, threshold float64) (float64, error) {
	points, target, err := s.oriented(side, threshold)
	if err != nil {
		return 0, err
	}
	p := s.pValue(new(tail), points, target)
	if p < tailFloor {
		// Gaffke's is not resolved this far out, where thousands of tests together may need it. An e-value is.
		p = min(tailFloor, math.Exp(-evidenceOf(points, target)))
	}
	return p, nil
}

// PValue is like [Sample.PValue]. It is 1 before there are [MinRounds].
func (s *Reruns) PValue(side Side, threshold float64) (float64, error) {
	if s.rounds < MinRounds {
		return 1, nil
	}
	seen, err := s.all.Summary()
	if err != nil || side == Floor && seen.Least <= threshold || side == Ceiling && seen.Most >= threshold {
		return 1, err
	}
	return min(1/s.eValue(side, threshold), 1), nil
}
