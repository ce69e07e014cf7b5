package model

import (
	"cmp"
	"slices"
)

// Bounds limit a waiver to the miss that it was written for. With none set, it lifts a miss of any size.
type Bounds struct {
	// AtLeast and AtMost bound a decision's estimate.
	AtLeast *float64 `json:"at_least,omitempty" format:"2"`
	AtMost  *float64 `json:"at_most,omitempty" format:"2"`
	// MaxBreaches bounds a decision that has no estimate.
	MaxBreaches int `json:"max_breaches,omitempty" format:"2"`
}

// A Miss is what a checker knows of how far a decision is from a pass, beyond its estimate and findings.
type Miss struct {
	// Breaches counts them all, whether or not a finding lists them. At 0, each finding counts as one.
	Breaches int `json:"breaches,omitempty"`
	// Gaps says that scores are missing, if only of some attempts, which Estimate.Missing does not count.
	Gaps bool `json:"gaps,omitempty"`
	// MayBeLarger says that something else stands in the way of a pass, which no figure or count shows.
	MayBeLarger bool `json:"may_be_larger,omitempty"`
}

// HiddenFail is the reason for an open decision that --allow-pending must not forgive.
var HiddenFail = Define("gate.missing_may_hide_fail", "the missing scores could be hiding a fail: score those cases and run again")

// ShownDrop is another such reason: a comparison is open, but its drop is real and beyond the margin.
var ShownDrop = Define("compare.drop_shown", "the drop is larger than the rule allows, and more than run-to-run noise explains, so --allow-pending does not forgive it")

// FromCache is another: a rule over reruns is open because the candidate's answers were not fresh.
var FromCache = Define("reruns.from_cache", "the candidate's answers seem to come from a cache, so --allow-pending does not forgive this: turn the cache off and run it again")

const notLifted = "waiver {waiver} does not apply: "

var (
	pastBound = Define("waiver.past_bound", notLifted+"the {statistic} is {figure}, which is {side} {bound}",
		"waiver", "statistic", "figure", "side", "bound")
	gapsPastBound = Define("waiver.gaps_past_bound", notLifted+"scores are missing, so the {statistic} could be {side} {bound}; score those cases and run again",
		"waiver", "statistic", "side", "bound")
	tooManyBreaches = Define("waiver.too_many", notLifted+"it allows {most}, and the rule has {found}", "waiver", "most", "found")
	sizeUnknown     = Define("waiver.size_unknown", notLifted+"it has a bound, and the evidence does not show how large the miss is", "waiver")
	wrongBound      = Define("waiver.wrong_bound", notLifted+"its bound is not for this kind of rule; give it {setting}", "waiver", "setting")
)

func isPastBound(f Finding) bool {
	return slices.Contains([]string{pastBound.Code, gapsPastBound.Code, tooManyBreaches.Code, sizeUnknown.Code, wrongBound.Code}, f.Code)
}

// boundedBlocks returns the blocks that a waiver with a bound names.
func (p *Policy) boundedBlocks() map[string]bool {
	blocks := map[string]bool{}
	for _, w := range p.Waivers {
		for _, block := range w.Blocks {
			blocks[block] = blocks[block] || w.Bounds != (Bounds{})
		}
	}
	return blocks
}

// refusal says why a decision is not shown to be within the waiver's bounds, or returns nil.
func (w *Waiver) refusal(d *Decision) *Note {
	switch {
	case w.Bounds == (Bounds{}):
		return nil
	case d.Miss.MayBeLarger || len(d.Overruled) > 0:
		return new(sizeUnknown.With(w.Name))
	case d.Estimate != nil:
		return w.refusalOfEstimate(d, d.Estimate)
	case w.MaxBreaches == 0:
		return new(wrongBound.With(w.Name, "max_breaches"))
	}
	breaches := cmp.Or(d.Miss.Breaches, len(d.Findings))
	if d.State != Fail || breaches <= 0 {
		return new(sizeUnknown.With(w.Name))
	}
	if breaches > w.MaxBreaches {
		return new(tooManyBreaches.With(w.Name, w.MaxBreaches, breaches))
	}
	return nil
}

func (w *Waiver) refusalOfEstimate(d *Decision, e *Estimate) *Note {
	hasFloor, hasCeiling := e.AtLeast != nil || e.AtMost == nil, e.AtMost != nil || e.AtLeast == nil
	switch {
	case hasFloor && w.AtLeast != nil, hasCeiling && w.AtMost != nil:
	case hasFloor:
		return new(wrongBound.With(w.Name, "at_least"))
	default:
		return new(wrongBound.With(w.Name, "at_most"))
	}
	byFigure := d.State == Fail && !e.clearsThresholds() || d.State == Insufficient && (d.has(Undecided) || d.has(HiddenFail) || d.has(ShownDrop))
	if e.Value == nil || !byFigure {
		return new(sizeUnknown.With(w.Name))
	}
	// A side that the waiver does not bound keeps the rule's own threshold.
	for _, side := range []struct {
		name       string
		sign       float64
		bound, end *float64
	}{{"below", -1, cmp.Or(w.AtLeast, e.AtLeast), e.Lower}, {"above", 1, cmp.Or(w.AtMost, e.AtMost), e.Upper}} {
		isPast := func(figure *float64) bool { return figure == nil || side.sign*(*figure-Round(*side.bound)) > 0 }
		switch {
		case side.bound == nil:
		case isPast(e.Value):
			return new(pastBound.With(w.Name, e.Statistic, *e.Value, side.name, *side.bound))
		case (e.Missing > 0 || d.Miss.Gaps) && isPast(side.end):
			// The value leaves missing scores out, and the interval's end counts them at their worst.
			return new(gapsPastBound.With(w.Name, e.Statistic, side.name, *side.bound))
		}
	}
	return nil
}

// clearsThresholds reports whether the whole interval is on the right side, so that a fail has another cause.
func (e *Estimate) clearsThresholds() bool {
	return (e.AtLeast != nil || e.AtMost != nil) &&
		(e.AtLeast == nil || e.Lower != nil && *e.Lower > *e.AtLeast) && (e.AtMost == nil || e.Upper != nil && *e.Upper < *e.AtMost)
}
