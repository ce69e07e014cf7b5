package cases

import (
	"cmp"
	"math"
	"slices"

	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/stats"
)

// A Question says how [Pairs.Shift] reads the scores. The zero value takes the ranges that the metrics declare.
type Question struct {
	// Of the Method, the range, the cap and whether clusters count play a part.
	Method
	LowerIsBetter bool
	// Alpha is the chance allowed for each kind of false alarm; stats.DefaultAlpha if it is 0.
	Alpha float64
	// Tags are those to look for the loss in. They must have been requested.
	Tags []string
	// Keep is how many examples of each kind to keep.
	Keep int
}

// A Shift says whether a candidate did worse or better on these cases than run-to-run noise explains, and where. It
// shows neither the size of a change nor anything about other inputs, so it never supports a pass.
type Shift struct {
	// Worse and Better are shown by PWorse and PBetter, whatever the missing scores were.
	Worse, Better   bool
	PWorse, PBetter float64
	// PWorseAtWorst is PWorse with the missing scores against the candidate.
	PWorseAtWorst float64
	// Broke got worse by more than chance explains. Changed only scored worse, which may be chance.
	Broke, Changed Examples
	// Flaky both passed and failed in the candidate.
	Flaky Examples
	// Slices are those that are shown to be worse, the most telling first.
	Slices []WorseSlice
}

// Shift tests the cases that are the same on both sides. It needs no range, so it serves amounts too. Attempts must
// have been requested, or continuous repeats lose power. The error is a fault in the clusters.
func (p *Pairs) Shift(q Question) (Shift, error) {
	s, err := p.newShifter(q)
	if err != nil {
		return Shift{}, err
	}
	best, worst := s.newTest(), s.newTest()
	for i := range s.compared() {
		s.add(best, i, true)
		s.add(worst, i, false)
	}
	shift := Shift{PWorse: best.lower(), PBetter: worst.higher(), PWorseAtWorst: worst.lower()}
	shift.Worse, shift.Better = stats.Rejects(shift.PWorse, s.Alpha), stats.Rejects(shift.PBetter, s.Alpha)
	s.nameCases(&shift)
	if shift.Broke.Count+shift.Changed.Count > 0 {
		shift.Slices = s.worseSlices()
	}
	return shift, nil
}

// A shifter reads pairs with their scores turned so that higher is better.
type shifter struct {
	*Pairs
	Question
	// bottom and top stand in for missing scores. Where the range is open, the furthest score does.
	bottom, top float64
	sign        float64
	passFail    bool
	// byTables is set where pass/fail attempts cannot be paired one to one.
	byTables bool
	clusters []uint32

	ours, theirs []float64
	order        []int
}

func (p *Pairs) newShifter(q Question) (s *shifter, err error) {
	// Attempts that were made because of a result are no fair draw.
	if ours, theirs := p.Candidate.FirstAttempts(1), p.Baseline.FirstAttempts(1); ours != nil || theirs != nil {
		p = &Pairs{Candidate: cmp.Or(ours, p.Candidate), Baseline: cmp.Or(theirs, p.Baseline), pairs: p.pairs}
	}
	if q.Range == (stats.Range{}) {
		both, _ := Merge(p.Candidate.Metric, p.Baseline.Metric)
		q.Range, _ = RangeOf(both)
	}
	q.Alpha, q.Reducer = cmp.Or(q.Alpha, stats.DefaultAlpha), stats.Mean()
	lowest, highest := min(p.Candidate.Min, p.Baseline.Min), max(p.Candidate.Max, p.Baseline.Max)
	if math.IsInf(q.Range.Lo, -1) || lowest < q.Range.Lo {
		q.Range.Lo = min(lowest, 0)
	}
	if math.IsInf(q.capped().Hi, 1) || highest > q.Range.Hi {
		q.Range.Hi = max(highest, q.Range.Lo)
	}
	r := q.capped()
	s = &shifter{Pairs: p, Question: q, bottom: r.Lo, top: r.Hi, sign: 1}
	if q.LowerIsBetter {
		s.bottom, s.top, s.sign = -r.Hi, -r.Lo, -1
	}
	if s.clusters, err = p.clustersOf(p.pairs, q.Method); err != nil {
		return nil, err
	}
	s.passFail = p.Candidate.PassFail(r) && p.Baseline.PassFail(r)
	if s.passFail && s.clusters == nil && s.repeated() {
		for i := range s.compared() {
			c, b := p.sides(p.pairs[i])
			if s.byTables = len(c.Values()) != len(b.Values()) || !s.orderAttempts(c) || !s.orderAttempts(b); s.byTables {
				break
			}
		}
	}
	return s, nil
}

func (p *Pairs) repeated() bool { return p.Candidate.starts != nil || p.Baseline.starts != nil }

// compared yields the place of each pair that has the same case on both sides.
func (p *Pairs) compared() func(yield func(int) bool) {
	return func(yield func(int) bool) {
		for i, each := range p.pairs {
			if !each.differs && each.candidate >= 0 && each.baseline >= 0 && !yield(i) {
				return
			}
		}
	}
}

// score turns a score, or fills a missing one with the top or the bottom.
func (s *shifter) score(value float64, high bool) float64 {
	switch {
	case !model.IsMissing(value) && s.Cap != nil:
		return s.sign * min(value, *s.Cap)
	case !model.IsMissing(value):
		return s.sign * value
	case high:
		return s.top
	}
	return s.bottom
}

// orderAttempts puts the places of a case's attempts in s.order, by their names. It reports whether that tells them
// apart.
func (s *shifter) orderAttempts(c Case) bool {
	s.order = s.order[:0]
	for i := range c.Values() {
		s.order = append(s.order, i)
	}
	byName := func(i, j int) int {
		a, b := c.Attempt(i), c.Attempt(j)
		return CompareNames(a, b)
	}
	slices.SortFunc(s.order, byName)
	for i := 1; i < len(s.order); i++ {
		if byName(s.order[i-1], s.order[i]) == 0 {
			return false
		}
	}
	return true
}

// firstScores returns the scores of a case's first n attempts. If those cannot be told, it takes the highest or the
// lowest.
func (s *shifter) firstScores(buffer []float64, c Case, n int, high bool) (scores []float64, inOrder bool) {
	values := c.Values()
	if len(values) == 1 {
		return append(buffer[:0], s.score(values[0], high)), true
	}
	scores, inOrder = buffer[:0], s.orderAttempts(c)
	for _, i := range s.order {
		scores = append(scores, s.score(values[i], high))
	}
	if !inOrder {
		if slices.Sort(scores); high {
			slices.Reverse(scores)
		}
	}
	return scores[:n], inOrder
}

// differences returns candidate minus baseline for each round that both sides have, with what is not known in the
// candidate's favour or against it. Attempts in no known order give one difference, of their sums.
func (s *shifter) differences(i int, favour bool) []float64 {
	c, b := s.sides(s.pairs[i])
	n := min(len(c.Values()), len(b.Values()))
	var oursInOrder, theirsInOrder bool
	s.ours, oursInOrder = s.firstScores(s.ours, c, n, favour)
	s.theirs, theirsInOrder = s.firstScores(s.theirs, b, n, !favour)
	var sum float64
	for round := range n {
		s.ours[round] -= s.theirs[round]
		sum += s.ours[round]
	}
	if !oursInOrder || !theirsInOrder {
		return append(s.ours[:0], sum)
	}
	return s.ours
}

// table counts the passes of a pair of pass/fail cases.
func (s *shifter) table(i int, favour bool) stats.Table {
	passes := func(c Case, high bool) (n int) {
		for _, value := range c.Values() {
			if s.score(value, high) == s.top {
				n++
			}
		}
		return n
	}
	c, b := s.sides(s.pairs[i])
	return stats.Table{
		Passes: passes(c, favour), Attempts: len(c.Values()),
		BaselinePasses: passes(b, !favour), BaselineAttempts: len(b.Values()),
	}
}

// A test gathers some pairs, as tables or else as differences.
type test struct {
	tables   stats.Tables
	flips    *stats.SignFlips
	clusters map[uint32]float64 // the sums that are not yet among the flips
}

func (s *shifter) newTest() *test {
	if s.byTables {
		return &test{tables: stats.Tables{}}
	}
	return &test{flips: s.newFlips(), clusters: map[uint32]float64{}}
}

func (s *shifter) newFlips() *stats.SignFlips { return stats.NewSignFlips(max(s.top, -s.bottom)) }

func (s *shifter) add(t *test, i int, favour bool) {
	if s.byTables {
		t.tables[s.table(i, favour)]++
		return
	}
	for _, d := range s.differences(i, favour) {
		switch {
		case d == 0:
		case s.clusters != nil && s.clusters[i] != 0:
			t.clusters[s.clusters[i]] += d
		default:
			t.flips.Add(d)
		}
	}
}

type leaning interface {
	Lower() float64
	Higher() float64
}

func (t *test) finish() leaning {
	if t.tables != nil {
		return t.tables
	}
	for _, sum := range t.clusters {
		t.flips.Add(sum)
	}
	clear(t.clusters)
	return t.flips
}

func (t *test) lower() float64  { return t.finish().Lower() }
func (t *test) higher() float64 { return t.finish().Higher() }
