package page

import (
	"cmp"
	"slices"

	"github.com/evpipe/evpipe/core/check/cases"
	"github.com/evpipe/evpipe/core/internal/scoreview"
	"github.com/evpipe/evpipe/core/model"
)

const (
	mostCited   = 5 // cases or slices of one kind, in a cause
	worstKnown  = 200
	mostFlagged = 20 // flaky cases
)

// A comparison sets a view's candidate against its baseline. Both sides' figures are over the cases that both scored.
type comparison struct {
	*view
	Before, Now   string
	Difference    figures
	Worse, Better int
}

func comparisonOf(v *view, read *scoreview.Scores) (*comparison, error) {
	difference, err := read.Difference()
	if err != nil {
		return nil, err
	}
	// Over reruns the interval is for these same cases, which only the rule works out.
	if v.OverReruns() {
		difference.Lower, difference.Upper = nil, nil
		for _, d := range v.Decisions {
			if e := d.Estimate; e != nil && d.Slice == "" && e.Statistic == "difference" && e.Confidence == 0.95 {
				difference.Lower, difference.Upper = e.Lower, e.Upper
			}
		}
	}
	changes := read.Pairs.Changes(read.Held(), v.LowerWins, 0)
	c := &comparison{view: v, Difference: figuresOf(difference, 0), Worse: changes.Worse.Count, Better: changes.Better.Count}
	now, before := read.Figures(read.Pairs)
	c.Before, c.Now = v.change(before, now)
	if difference.Lower != nil || difference.Upper != nil { // a lone point has no scale
		a := axisOver(difference.Lower, difference.Mean, difference.Upper, new(0.0))
		reach := max(-a.low, a.high)
		if c.Difference.Plot = plotSummary(axis{-reach, reach}, difference); c.Difference.Plot != nil {
			c.Difference.Plot.Marks = []mark{{At: percent(0.5)}}
		}
	}
	return c, nil
}

// change writes two figures so that they look equal only if they are.
func (v *view) change(before, now *float64) (from, to string) {
	apart := v.Apart
	if before != nil && now != nil && *before != *now {
		apart = append(slices.Clip(apart), *before/2+*now/2)
	}
	return figureOr(before, "none", apart...), figureOr(now, "none", apart...)
}

// A cause says what got worse, where a decision did not pass or a case broke.
type cause struct {
	*comparison
	Anchor string
	// Decision is the worst that took the view, or nil.
	Decision *model.Decision
	Cases    []lostCase
	// Slices failed a rule, or lost more often than the rest. AlsoWorse may only have had their share of the loss.
	Slices, AlsoWorse []lostSlice
	// Shown says that the whole loss is more than chance explains, and Fixed that a rule takes the scores to never vary.
	Shown, Fixed bool
	// Dropped and Unscored count the baseline's cases that the candidate lacks, or has no score for.
	Dropped, Unscored int
	FlakyCases        limited[string]
}

type lostCase struct {
	ID, Before, Now string
	Broke           bool
}

type lostSlice struct {
	cases.WorseSlice
	Search string
}

// causeOf returns nil if there is nothing to explain.
func (s *scores) causeOf(v *view, read *scoreview.Scores, shift cases.Shift) *cause {
	changes := read.Pairs.Changes(read.Held(), v.LowerWins, worstKnown)
	c := &cause{comparison: v.comparison, Dropped: read.Pairs.Dropped.Count, Unscored: changes.Unscored.Count, FlakyCases: limit(v.Flaky, mostFlagged)}
	// A judge's decisions read the metric too, but are about the labels and not the baseline.
	decisions := slices.DeleteFunc(slices.Clone(v.Decisions), isOfJudge)
	if len(decisions) == 0 || c.Worse+c.Dropped+c.Unscored == 0 {
		return nil
	}
	// A threshold may well have been missed before, so it points at the baseline only if a loss is shown.
	c.Decision = decisions[0]
	blames := slices.ContainsFunc(decisions, func(d *model.Decision) bool {
		return !d.IsPlainPass() && (shift.Worse || len(d.Also) >= len(v.Candidates))
	})
	if !blames && len(v.Broke) == 0 {
		return nil
	}
	c.Slices, c.AlsoWorse = s.lostSlices(v, read, shift)
	rule := s.index.Rule(c.Decision)
	c.Shown, c.Fixed = shift.Worse, rule.Compares && !rule.Sampled && !rule.OverReruns()
	// The cases of a slice that fails come before those of slices that pass.
	if pairs := read.PairsOf(c.Decision); pairs != nil && pairs != read.Pairs {
		if own := pairs.Changes(read.Held(), v.LowerWins, worstKnown); own.Worse.Count > 0 {
			changes = own
		}
	}
	var broke, others []lostCase
	for _, e := range changes.Worse.First {
		lost := lostCase{ID: e.ID}
		lost.Before, lost.Now = v.change(model.Rounded(e.Baseline), model.Rounded(e.Value))
		if _, lost.Broke = slices.BinarySearchFunc(v.Broke, e.ID, cases.CompareNames); lost.Broke {
			broke = append(broke, lost)
		} else {
			others = append(others, lost)
		}
	}
	c.Cases = limit(append(broke, others...), mostCited).Shown
	return c
}

// lostSlices returns the slices that fail a rule or hold the loss, and the others that a test shows to be worse.
func (s *scores) lostSlices(v *view, read *scoreview.Scores, shift cases.Shift) (blamed, others []lostSlice) {
	var found []cases.WorseSlice
	for _, d := range limit(v.Decisions, mostCited).Shown {
		if tag, value := s.index.SliceOf(d); tag != "" && d.State == model.Fail {
			if pairs := read.PairsOf(d); pairs != nil {
				lost := pairs.Changes(read.Held(), v.LowerWins, 0).Worse.Count
				found = append(found, cases.WorseSlice{Tag: tag, Value: value, Cases: pairs.Shared, Lost: lost})
			}
		}
	}
	for i, slice := range append(found, shift.Slices...) {
		search := searchFor(slice.Tag, slice.Value)
		switch at := slices.IndexFunc(blamed, func(other lostSlice) bool { return other.Search == search }); {
		case at >= 0:
			blamed[at].Concentrated = cmp.Or(blamed[at].Concentrated, slice.Concentrated)
		case slice.Lost == 0:
		case i < len(found) || slice.Concentrated:
			blamed = append(blamed, lostSlice{slice, search})
		default:
			others = append(others, lostSlice{slice, search})
		}
	}
	return limit(blamed, mostCited).Shown, limit(others, mostCited).Shown
}

// repeats reports whether another cause shows the same cases of the same runs.
func (c *cause) repeats(other *cause) bool {
	return c.Metric == other.Metric && slices.Equal(c.Candidates, other.Candidates) && slices.Equal(c.Baselines, other.Baselines) &&
		c.Worse == other.Worse && slices.EqualFunc(c.Cases, other.Cases, func(a, b lostCase) bool { return a.ID == b.ID })
}
