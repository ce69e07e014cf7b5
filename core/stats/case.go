package stats

import (
	"fmt"
	"math"
)

// Range holds every value that a score can take. It is declared before the
// scores are seen: one taken from the data voids the interval.
type Range struct{ Lo, Hi float64 }

// Check reports whether the range can carry an interval for a mean.
func (r Range) Check() error {
	if !(r.Lo < r.Hi) || !finite(r.Hi-r.Lo) {
		return fmt.Errorf("range %v must be two finite numbers, the lower one first", r)
	}
	return nil
}

// String writes the range as a pipeline does.
func (r Range) String() string { return fmt.Sprintf("[%v, %v]", r.Lo, r.Hi) }

// Missing returns a case with no score, which could lie anywhere in the range.
func (r Range) Missing() Case { return Case{Least: r.Lo, Most: r.Hi} }

// Differences returns the range of one score minus another.
func (r Range) Differences() Range { return Range{r.Lo - r.Hi, r.Hi - r.Lo} }

func (r Range) holds(x float64) bool { return x >= r.Lo && x <= r.Hi }

// position maps the range onto [0, 1].
func (r Range) position(x float64) float64 { return (x - r.Lo) / (r.Hi - r.Lo) }

func (r Range) clip(x float64) float64 { return min(max(x, r.Lo), r.Hi) }

func (r Range) outside(x float64) error {
	return fmt.Errorf("score %v is %w %v", x, ErrOutOfRange, r)
}

func (r Range) checkCase(c Case) error {
	switch {
	case c.Scored && (!r.holds(c.Value) || !finite(c.Value)):
		return r.outside(c.Value)
	case !r.holds(c.Least):
		return r.outside(c.Least)
	case !r.holds(c.Most):
		return r.outside(c.Most)
	case c.Least > c.Most, c.Scored && (c.Value < c.Least || c.Value > c.Most):
		return fmt.Errorf("the least, scored and most values of a case are out of order: %+v", c)
	case !c.Scored && c.Least == c.Most:
		// Above all the zero Case, which would count as a certain 0.
		return fmt.Errorf("a case with no score cannot be known to equal %v", c.Least)
	}
	return nil
}

// Case is one independent unit of a sample: a test case, a pair or a cluster.
// Make one with [Known], [Range.Missing], [Difference], [Reducer.Reduce] or
// [Cluster].
type Case struct {
	// Scored says whether there is a Value.
	Scored bool
	// Value is the score, going by the parts that were scored.
	Value float64
	// Least and Most bound the score whatever the missing parts were.
	Least, Most float64
}

// Known returns a case of which nothing is missing.
func Known(x float64) Case { return Case{Scored: true, Value: x, Least: x, Most: x} }

func (c Case) known() bool { return c.Scored && c.Least == c.Most }

// Difference returns candidate minus baseline for one case whose scores lie in
// r. It belongs in a sample on r.Differences(), and is scored if both sides are.
func Difference(r Range, candidate, baseline Case) (Case, error) {
	if err := r.checkCase(candidate); err != nil {
		return Case{}, fmt.Errorf("candidate: %w", err)
	}
	if err := r.checkCase(baseline); err != nil {
		return Case{}, fmt.Errorf("baseline: %w", err)
	}
	d := Case{Least: candidate.Least - baseline.Most, Most: candidate.Most - baseline.Least}
	if candidate.Scored && baseline.Scored {
		d.Scored, d.Value = true, candidate.Value-baseline.Value
	}
	return d, nil
}

func finite(x float64) bool { return math.Abs(x) <= math.MaxFloat64 }
