package stats

import "math"

// A LabelDraw is a way to draw cases for people to label, with replacement, that favours a judge's passes.
// A lenient judge's mistakes are among those, and they are what can bring a rate below a floor.
type LabelDraw struct {
	// PassRate is the share of the run's cases that the judge passed.
	PassRate float64
}

// Chance returns how often a draw takes one of the judge's passes.
func (d LabelDraw) Chance() float64 {
	if d.PassRate == 0 {
		return 0
	}
	return max(d.PassRate, 0.7)
}

// value returns what a label of 0 or 1 stands for. Its mean over draws is the rate at which people pass the run.
func (d LabelDraw) value(judgePassed bool, label float64) float64 {
	switch p, q := d.PassRate, d.Chance(); {
	case p == 0 || p == 1:
		return label
	case judgePassed:
		return p - (1-label)*(p/q)
	default:
		return p + label*((1-p)/(1-q))
	}
}

func (d LabelDraw) span() Range { return Range{d.value(true, 0), d.value(false, 1)} }

// Estimate returns the rate at which people would pass the run's cases, and the sample behind it.
// A case is listed as often as it was drawn.
func (d LabelDraw) Estimate(draws []Labelled, alpha float64) (Estimate, *Sample, error) {
	s := &Sample{r: d.span()}
	for _, l := range draws {
		c := l.Human
		c.Value, c.Least, c.Most = d.value(l.Pass, c.Value), d.value(l.Pass, c.Least), d.value(l.Pass, c.Most)
		if err := s.AddCase(c); err != nil {
			return Estimate{}, nil, err
		}
	}
	e, err := s.Estimate(alpha)
	for _, x := range []*float64{&e.Value, &e.Least, &e.Most, &e.Lower, &e.Upper} {
		*x = Range{0, 1}.clip(*x)
	}
	return e, s, err
}

// DrawsNeeded estimates how many draws would show the rate to be above a floor, with the given power, if the judge
// is wrong on some share of the run, as often one way as the other. It is 0 if no number would.
func (d LabelDraw) DrawsNeeded(floor, wrong, alpha, power float64) int {
	p, q := d.PassRate, d.Chance()
	if p == 0 || p == 1 {
		return LabelsNeeded(floor, math.Abs(p-wrong), alpha, power)
	}
	eachWay := min(wrong, p, 1-p) / 2
	down, up := q*eachWay/p, (1-q)*eachWay/(1-p)
	r := d.span()
	total, _ := new(Sample).casesNeeded([]point{{0, down, 1}, {r.position(p), 1 - down - up, 1}, {1, up, 1}}, r.position(floor), alpha, power)
	return total
}

// LabelsNeeded estimates how many pass/fail labels would show a true rate to be above a floor, with the given power.
// It is 0 if no number would.
func LabelsNeeded(floor, rate, alpha, power float64) int {
	total, _ := new(Sample).casesNeeded([]point{{0, 1 - rate, 1}, {1, rate, 1}}, floor, alpha, power)
	return total
}

// ToPopulation widens the interval on the pass rate of some independent cases to one on the population behind them.
// Its error rate adds to the interval's own.
func (e Estimate) ToPopulation(cases int, alpha float64) Estimate {
	n := float64(cases)
	e.Lower = clopperPearson(math.Floor(e.Lower*n), n, alpha)
	e.Upper = 1 - clopperPearson(math.Floor((1-e.Upper)*n), n, alpha)
	return e
}
