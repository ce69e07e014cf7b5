package stats

import (
	"cmp"
	"fmt"
	"math"
	"slices"
)

const (
	// MinRounds is the fewest rounds that a claim about reruns may rest on. One round shows nothing of the noise.
	MinRounds = 2
	// maxRoundsNeeded is the most rounds that [RoundsNeeded] considers.
	maxRoundsNeeded = 1_000_000
	bisections      = 50
)

// bets are the shares of its wealth that each bettor stakes on an attempt, and the wealth that it starts with.
var bets = [...]struct{ stake, wealth float64 }{
	{0.95, 0.3}, {0.6, 0.2}, {0.35, 0.18}, {0.2, 0.14}, {0.1, 0.1}, {0.04, 0.05}, {0.01, 0.03},
}

// Reruns gathers rounds of attempts at a fixed set of units, for a claim about the mean that those same units would
// have if they were run again. Its bounds hold however many rounds are added, and whenever one stops.
//
// The evidence against "the mean is at most m" is the wealth of bettors who multiply theirs, at each attempt x, by
// 1 - stake + stake*(x + offset)/(m + the round's mean offset). If the mean is at most m, the expected factors of a
// round average at most 1, so their product is at most 1. By Ville's inequality the wealth then ever reaches
// 1/alpha with chance at most alpha. This takes whole rounds, in an order that their scores did not choose.
type Reruns struct {
	r       Range
	paired  bool
	weights []float64
	// meanWeight turns a weighted mean of the units into a plain mean of weight times score.
	meanWeight float64
	rounds     int
	sides      [2]wager // by Side
	all        Sample
	spreads    []spread // of each unit
}

// A wager holds the attempts at their worst for one side, as positions in which more is better for that side.
type wager struct {
	// totals has the sum of each unit's attempts so far.
	totals []float64
	// batches has one for each round, or one for all where the offsets never change.
	batches []batch
}

// A batch is the attempts that share a mean offset. It holds halves, since a score plus its offset can reach 2.
type batch struct {
	offset float64
	tally  tally
}

// spread sums one unit's scored attempts.
type spread struct{ n, sum, squares float64 }

// NewReruns returns an empty record of scores in r, for as many units as there are weights. A weight is in (0, 1].
// Each unit is offset by its earlier scores, so the spread between units does not count as noise.
func NewReruns(r Range, weights []float64) (*Reruns, error) {
	if err := r.Check(); err != nil {
		return nil, err
	}
	if len(weights) == 0 {
		return nil, ErrEmpty
	}
	s := &Reruns{r: r, weights: weights, meanWeight: exactMean(weights), all: Sample{r: r}, spreads: make([]spread, len(weights))}
	for side := range s.sides {
		s.sides[side].totals = make([]float64, len(weights))
	}
	return s, nil
}

// NewPairedReruns is like [NewReruns], for the [Difference] of two sides whose scores lie in r.
func NewPairedReruns(r Range, weights []float64) (*Reruns, error) {
	s, err := NewReruns(r.Differences(), weights)
	if err == nil {
		s.paired = true
	}
	return s, err
}

// Rounds counts the rounds that were added.
func (s *Reruns) Rounds() int { return s.rounds }

// AddRound adds the next round: one attempt at each unit, in the order of the weights. After an error, discard s.
func (s *Reruns) AddRound(attempts []Case) error {
	if len(attempts) != len(s.weights) {
		return fmt.Errorf("a round has %d attempts for %d units", len(attempts), len(s.weights))
	}
	for i, c := range attempts {
		if err := s.all.AddWeighted(c, s.weights[i]); err != nil {
			return err
		}
		if c.Scored {
			x, to := s.weights[i]*c.Value/s.width(), &s.spreads[i]
			to.n, to.sum, to.squares = to.n+1, to.sum+x, to.squares+x*x
		}
	}
	s.rounds++
	s.place(&s.sides[Floor], func(i int) float64 { return s.r.position(attempts[i].Least) })
	s.place(&s.sides[Ceiling], func(i int) float64 { return 1 - s.r.position(attempts[i].Most) })
	return nil
}

// width is that of one side's scores.
func (s *Reruns) width() float64 {
	if s.paired {
		return s.r.Hi
	}
	return s.r.Hi - s.r.Lo
}

// place adds the latest round to a wager.
func (s *Reruns) place(w *wager, position func(unit int) float64) {
	if !s.paired || w.batches == nil {
		w.batches = append(w.batches, batch{})
	}
	b, top := &w.batches[len(w.batches)-1], slices.Max(w.totals)
	var offsets Sum
	for i, weight := range s.weights {
		// A light unit's difference of 0 is moved to where a heavy one's is.
		x, offset := weight*position(i), (1-weight)/2
		if !s.paired {
			offset = (top - w.totals[i]) / float64(s.rounds)
			w.totals[i] += x
		}
		offsets.Add(offset)
		b.tally.add((x+offset)/2, 1)
	}
	b.offset = offsets.Mean() / 2
}

// evidence returns the logarithm of the e-value for a side, as a function of the threshold's position.
func (s *Reruns) evidence(side Side) func(position float64) float64 {
	batches := s.sides[side].batches
	points := make([][]point, len(batches))
	for i, b := range batches {
		for x, count := range b.tally.all() {
			if b.tally.grid != nil {
				x = math.Floor(x*gridSteps) / gridSteps
			}
			points[i] = append(points[i], point{x: x, count: float64(count)})
		}
		slices.SortFunc(points[i], func(a, b point) int { return cmp.Compare(a.x, b.x) })
		points[i] = mergeEqual(points[i])
	}
	return func(position float64) float64 {
		var logs [len(bets)]float64
		for i, b := range batches {
			// A fair price of 0 pays without limit for any score above it, and nothing for a score of 0.
			price := max(s.meanWeight*position/2+b.offset, 1e-300)
			for _, p := range points[i] {
				for k, bet := range bets {
					logs[k] += p.count * math.Log1p(bet.stake*(p.x/price-1))
				}
			}
		}
		return logWealth(logs)
	}
}

// eValue returns the e-value for a mean above a floor, or below a ceiling. At 1/alpha or more, that is shown;
// its inverse is a p-value. It may be infinite.
func (s *Reruns) eValue(side Side, threshold float64) float64 {
	position := s.r.position(s.r.clip(threshold))
	if side == Ceiling {
		position = 1 - position
	}
	return math.Exp(s.evidence(side)(position))
}

// Estimate returns the mean with its interval, which always holds the observed mean. It counts attempts as cases.
func (s *Reruns) Estimate(alpha float64) (Estimate, error) {
	if err := checkAlpha(alpha); err != nil {
		return Estimate{}, err
	}
	summary, err := s.all.Summary()
	if err != nil {
		return Estimate{}, err
	}
	shown := func(side Side) float64 { return reach(s.evidence(side), alpha) * (s.r.Hi - s.r.Lo) }
	return Estimate{Summary: summary, Lower: min(s.r.Lo+shown(Floor), summary.Least), Upper: max(s.r.Hi-shown(Ceiling), summary.Most)}, nil
}

// noise returns the variance that [RoundsNeeded] takes, for scores on [0, 1]: the mean square of the differences,
// or the variance of scores within a unit. One round cannot show the latter, so that between units stands in.
func (s *Reruns) noise() float64 {
	var n, freedom, sums, squares, within Sum
	for _, u := range s.spreads {
		if u.n > 0 {
			n.Add(u.n)
			freedom.Add(u.n - 1)
			sums.Add(u.sum)
			squares.Add(u.squares)
			within.Add(u.squares - u.sum*u.sum/u.n)
		}
	}
	switch {
	case n.Len() == 0:
		return 0
	case s.paired:
		return squares.Mean() / n.Mean()
	case freedom.Mean() == 0:
		return max(squares.Mean()-sums.Mean()*sums.Mean(), 0)
	}
	return max(within.Mean()/freedom.Mean(), 0)
}

// RoundsNeeded estimates how many rounds in all would settle a rule, if the mean lies a gap away from what must be
// ruled out. The gap is on the scale of the scores. The answer is at least one more round than there are.
func (s *Reruns) RoundsNeeded(gap float64) (total int, ok bool) {
	total, ok = RoundsNeeded(len(s.weights), s.noise(), gap*s.meanWeight/s.width())
	return max(total, s.rounds+1), ok
}

// RoundsNeeded estimates how many rounds over some cases would settle a rule at 95% confidence. For a comparison,
// gap is the margin and noise the mean square of the differences; for a threshold, they are the distance to it and
// the variance within a case. Both are for scores on [0, 1]. If no practical number would do, ok is false.
func RoundsNeeded(cases int, noise, gap float64) (total int, ok bool) {
	// The slack keeps rounding from adding a round to a whole number.
	rounds := math.Ceil(16 * max(noise, gap/2) / (float64(cases) * gap * gap) * (1 - 1e-9))
	if !(gap > 0 && rounds <= maxRoundsNeeded) {
		return 0, false
	}
	return max(int(rounds), MinRounds), true
}

func exactMean(values []float64) float64 {
	var sum Sum
	for _, x := range values {
		sum.Add(x)
	}
	return sum.Mean()
}
