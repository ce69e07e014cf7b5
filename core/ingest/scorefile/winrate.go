package scorefile

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/evpipe/evpipe/core/check/cases"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/x/suggest"
)

var (
	noteOneOrder = model.Define("preference.one_order", "{system} was shown {position} in {count} of {cases}: this does not establish that "+
		"the judge has no bias for a position, which would be part of win_rate. Judge each case in both orders", "system", "position", "count", "cases")
	noteNoOrder = model.Define("preference.no_order", "the table does not say which answer was shown first: this does not establish that the judge has no bias for a position. "+
		"Judge each case in both orders, and name the systems in model_a and model_b")
	noteRandomOrder = model.Define("preference.random_order", "not every case was judged in both orders, so win_rate and position_bias assume that the order was drawn at random")
	noteLacksOrder  = model.Define("preference.lacks_order", "{cases} had only one of the two orders, and the other counts as a missing vote", "cases")
	noteUnreadVotes = model.Define("preference.unreadable", "missing, and not taken for ties: {votes} that could not be read", "votes")
)

// A duel is the votes between two systems on one suite.
type duel struct {
	sides [2]string
	suite string
	bouts []*bout
	byKey map[[2]string]*bout
}

// A bout is the votes on one attempt at a case.
type bout struct {
	*voteRow
	// shares has the first side's share of each vote, by the side that was shown first.
	shares [2][]float64
}

// count gathers the votes by pair of systems and case, and writes a run for each system and opponent.
func (p *poll) count(system string) error {
	var duels []*duel
	byKey, systems := map[[3]string]*duel{}, map[string]bool{}
	// A column that would name a run or a metric in a table of scores keeps its votes apart here too.
	parting := p.unrepeated
	for _, v := range p.votes {
		share, first, err := p.resolve(v)
		if err != nil {
			return err
		}
		sides := v.sides
		if sides[0] == sides[1] {
			return fmt.Errorf("%s: both answers are of one system; give the two different names, or remove the row", p.table.Place(v.number))
		} else if sides[1] < sides[0] {
			sides, share, first = [2]string{sides[1], sides[0]}, 1-share, 1-first
		}
		key := [3]string{sides[0], sides[1], strings.Join(v.labels[:parting], "\x00")}
		d := byKey[key]
		if d == nil {
			d = &duel{sides: sides, suite: p.suiteOf(v.labels[:parting]), byKey: map[[2]string]*bout{}}
			duels, byKey[key], systems[sides[0]], systems[sides[1]] = append(duels, d), d, true, true
		}
		if v.id == "" {
			v.id = "row-" + strconv.Itoa(v.number)
		}
		id := [2]string{v.id, strings.Join(v.labels[parting:len(p.keyed)], "")}
		b := d.byKey[id]
		if b == nil {
			b = &bout{voteRow: v.voteRow}
			d.bouts, d.byKey[id] = append(d.bouts, b), b
		}
		b.shares[first] = append(b.shares[first], share)
	}
	names := slices.Sorted(maps.Keys(systems))
	// Votes under another spelling would escape a rule on the system.
	if err := checkSpelledAlike("system", names); err != nil {
		return err
	}
	if err := checkMisspelt(names, duels); err != nil {
		return err
	}
	if system != "" && !systems[system] {
		return fmt.Errorf("system is %q, but the votes are between %s.%s", system, model.List(names), suggest.Hint(system, names))
	}
	for _, d := range duels {
		for side, name := range d.sides {
			other := d.sides[1-side]
			if system != "" && name != system || system == "" && (isBaseline(name) && !isBaseline(other) || Fold(other) == "candidate") {
				continue
			}
			if len(p.runs) == MaxRuns {
				return fmt.Errorf("the pairs of systems make more than the limit of %d runs; set system to read the votes on one", MaxRuns)
			}
			p.writeDuel(d, side, len(names) > 2)
		}
	}
	return p.checkSpellings()
}

// checkMisspelt refuses two systems whose names are a slip apart, and that have no case in common.
func checkMisspelt(names []string, duels []*duel) error {
	const shortestWord = 5 // shorter ones, and numbers, tell real variants apart
	isSlip := func(a, b string) bool {
		return a == b || min(len(a), len(b)) >= shortestWord && !strings.ContainsAny(a+b, "0123456789") && suggest.SameWord(a, b)
	}
	words := make([][]string, len(names))
	for i, name := range names {
		words[i] = wordsOf(name)
		for j, other := range names[:i] {
			if slices.EqualFunc(words[i], words[j], isSlip) && !slices.Equal(words[i], words[j]) && !shareCase(duels, name, other) {
				return fmt.Errorf("%+q and %+q look like one system, and have no case in common; spell it the same way in every row, or rename one", other, name)
			}
		}
	}
	return nil
}

func shareCase(duels []*duel, a, b string) bool {
	seen := map[string]string{}
	for _, d := range duels {
		for _, name := range d.sides {
			if name != a && name != b {
				continue
			}
			for _, one := range d.bouts {
				if first, again := seen[one.id]; again && first != name {
					return true
				}
				seen[one.id] = name
			}
		}
	}
	return false
}

func (p *poll) suiteOf(cells []string) string {
	var words []string
	if p.mapping.Suite != "" && p.suite == none {
		words = append(words, p.mapping.Suite)
	}
	for _, cell := range cells {
		if cell != "" {
			words = append(words, systemName(cell))
		}
	}
	return strings.Join(words, " ")
}

// writeDuel writes the run of one side.
func (p *poll) writeDuel(d *duel, side int, manyOpponents bool) {
	r := &run{RunWriter: p.source.NewRun()}
	p.runs = append(p.runs, r)
	opponent := systemName(d.sides[1-side])
	if r.System.Name, r.Suite.Name = systemName(d.sides[side]), d.suite; manyOpponents {
		r.Suite.Name = cases.SuiteAgainst(d.suite, opponent)
	}
	cases.DeclareOpponent(r, opponent)
	inBoth, measuresBias := p.noteOrders(r, d, side)
	r.DescribeMetric(model.Metric{Name: cases.WinRate, Range: &[2]float64{0, 1}})
	if measuresBias {
		r.DescribeMetric(model.Metric{Name: cases.PositionBias, Range: &[2]float64{-1, 1}})
	}
	score := p.newScore()
	for _, b := range d.bouts {
		score.Case, score.Content = b.id, b.content
		if kept := p.label(&score, b.labels[p.runLabels():]); len(p.keep) > 0 {
			p.addDetail(r, &score, kept)
		}
		add := func(metric string, value func(share float64, first int) float64) {
			score.Metric = metric
			for _, score.Value = range b.scores(value, inBoth, p.attempt != none) {
				r.AddScore(score)
			}
		}
		add(cases.WinRate, func(share float64, _ int) float64 { return math.Abs(float64(side) - share) })
		if measuresBias {
			add(cases.PositionBias, func(share float64, first int) float64 { return 2*math.Abs(float64(first)-share) - 1 })
		}
	}
	if p.totals > 0 {
		r.AddNote(noteTotals.With(model.Count(p.totals, "row")))
	}
	if p.naming == none {
		r.AddNote(noteNumbered.With())
	}
	r.Incomplete = p.whyPartial()
}

// noteOrders says on a run how the answers were shown. It reports whether each case should have both orders, and
// whether the orders can tell a bias for a position from a liking for a system.
func (p *poll) noteOrders(r *run, d *duel, side int) (inBoth, measuresBias bool) {
	var both, unread, votesInBoth, votesInOne int
	var only [2]int
	for _, b := range d.bouts {
		for first, shares := range b.shares {
			if len(b.shares[1-first]) == 0 {
				only[first]++
			}
			unread += len(shares) - len(slices.DeleteFunc(slices.Clone(shares), model.IsMissing))
		}
		if votes := len(b.shares[0]) + len(b.shares[1]); len(b.shares[0]) > 0 && len(b.shares[1]) > 0 {
			both, votesInBoth = both+1, votesInBoth+votes
		} else {
			votesInOne += votes
		}
	}
	if unread > 0 {
		r.AddNote(noteUnreadVotes.With(model.Count(unread, "vote")))
	}
	single, lean := only[0]+only[1], only[side]-only[1-side]
	const standardErrors = 3
	isEven := min(only[0], only[1]) > 0 && lean*lean <= standardErrors*standardErrors*single
	// Where each vote draws its own order, some cases get one order by chance. Those have as many votes as the rest.
	lackVotes := float64(votesInOne)*float64(both) < 0.9*float64(votesInBoth)*float64(single)
	switch {
	case p.byVotedName && p.order == none && p.swapped == nil:
		r.AddNote(noteNoOrder.With())
	case both >= single && (lackVotes || !isEven):
		if single > 0 {
			r.AddNote(noteLacksOrder.With(model.Count(single, "case")))
		}
		return true, true
	case isEven:
		r.AddNote(noteRandomOrder.With())
		return false, true
	case lean > 0:
		r.AddNote(noteOneOrder.With(r.System.Name, "first", only[side], model.Count(len(d.bouts), "case")))
	default:
		r.AddNote(noteOneOrder.With(r.System.Name, "second", only[1-side], model.Count(len(d.bouts), "case")))
	}
	return false, false
}

// scores returns the mean of a value over the votes of each order, and then over the orders. If a vote is missing it
// returns the votes instead, in numbers that keep those weights, so that the others still count. An attempt that has a
// name can have only one score, and is then missing as a whole.
func (b *bout) scores(value func(share float64, first int) float64, inBoth, isNamed bool) []float64 {
	var orders [][]float64
	var mean float64
	for first, shares := range b.shares {
		var values []float64
		for _, share := range shares {
			values = append(values, value(share, first))
		}
		if values == nil && inBoth {
			values = []float64{model.Missing()}
		} else if values == nil {
			continue
		}
		slices.Sort(values) // so that the order of the rows cannot change the rounding
		var sum float64
		for _, x := range values {
			sum += x
		}
		orders, mean = append(orders, values), mean+sum/float64(len(values))
	}
	const mostScores = 1000
	switch last := orders[len(orders)-1]; {
	case !model.IsMissing(mean) || isNamed:
	case len(orders[0]) == len(last):
		return slices.Concat(orders...)
	case len(orders[0])*len(last) <= mostScores:
		return append(slices.Repeat(orders[0], len(last)), slices.Repeat(last, len(orders[0]))...)
	}
	return []float64{mean / float64(len(orders))}
}
