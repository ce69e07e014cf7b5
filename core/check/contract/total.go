package contract

import (
	"math/big"
	"strconv"
	"strings"

	"github.com/evpipe/evpipe/core/expr"
	"github.com/evpipe/evpipe/core/model"
)

// total is the form that adds up an amount. No amount is negative, so an event that a trace lacks could only raise it.
type total struct {
	*monitor
	atMost, atLeast *big.Rat
	amount          big.Rat
	groups          table[subtotal]
}

// A subtotal is that of the matching events that agree on same.
type subtotal struct {
	sum           *big.Rat
	isOver        bool
	first, excess place // excess is the event that took it past at_most
}

func newTotal(m *monitor) *total {
	f := &total{monitor: m}
	if m.Sum.AtMost != nil {
		f.atMost = expr.Decimal(new(big.Rat), *m.Sum.AtMost)
	}
	if m.Sum.AtLeast != nil {
		f.atLeast = expr.Decimal(new(big.Rat), *m.Sum.AtLeast)
	}
	return f
}

func (f *total) event(possible) {
	if !f.matches(&f.subject) {
		return
	}
	f.applied = true
	if f.readKey(f.atLeast != nil); f.atMost != nil { // two spellings would each get the whole budget
		f.checkSpelling()
		f.noteSpelling()
	}
	if err := f.sum.Amount(&f.amount); err != nil {
		f.failed("sum", err)
		return
	}
	g := f.groups.open(f.key)
	if g.sum == nil {
		g.sum, g.first = new(big.Rat), f.here()
	}
	if g.sum.Add(g.sum, &f.amount); f.atMost != nil && !g.isOver && g.sum.Cmp(f.atMost) > 0 {
		g.isOver, g.excess = true, f.here()
	}
}

func (f *total) end() {
	if f.same == nil {
		g := f.groups.open(nil)
		if g.first = wholeTrace; g.sum == nil {
			g.sum = new(big.Rat)
		}
	}
	for _, row := range f.groups.rows {
		switch g := row.value; {
		case g.isOver:
			f.breach(func() (place, model.Note) {
				return g.excess, f.forValue(overBudget, overBudgetFor, row.key, inFull(*f.Sum.AtMost), asDecimal(g.sum))
			})
		case f.atLeast != nil && g.sum.Cmp(f.atLeast) < 0 && f.at.trace.Whole():
			f.breach(func() (place, model.Note) {
				return g.first, f.forValue(underSum, underSumFor, row.key, asDecimal(g.sum), inFull(*f.Sum.AtLeast))
			})
		}
	}
	f.groups.reset()
	f.spellings.reset()
}

func inFull(bound float64) string { return strconv.FormatFloat(bound, 'f', -1, 64) }

// asDecimal has enough places that a sum just past its bound does not read as equal to it.
func asDecimal(x *big.Rat) string {
	return strings.TrimSuffix(strings.TrimRight(x.FloatString(24), "0"), ".")
}
