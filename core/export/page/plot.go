package page

import (
	"math"
	"slices"
	"strconv"

	"github.com/evpipe/evpipe/core/check/cases"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/stats"
)

// A plot is an interval on an axis. Positions are SVG percentages, so that it
// fits any width and its text keeps its size.
type plot struct {
	From, To, Value string
	// OpenLow and OpenHigh are set where the interval is unbounded.
	OpenLow, OpenHigh bool
	Marks             []mark
	// ZoneAt and ZoneWidth give the values that meet the rule.
	ZoneAt, ZoneWidth string
	Ticks             []mark
}

// A mark is a labelled position.
type mark struct{ At, Label, Anchor string }

// An axis maps values to percentages.
type axis struct{ low, high float64 }

// axisOver returns an axis that holds the points that are there, with a margin.
func axisOver(points ...*float64) axis {
	var values []float64
	for _, point := range points {
		if point != nil {
			values = append(values, *point)
		}
	}
	if len(values) == 0 {
		return axis{0, 1}
	}
	low, high := slices.Min(values), slices.Max(values)
	margin := high/6 - low/6
	if margin == 0 {
		margin = max(math.Abs(high)/10, 0.01)
	}
	return axis{max(low-margin, -math.MaxFloat64), min(high+margin, math.MaxFloat64)}
}

// within trims an axis's margins to a range.
func (a axis) within(r stats.Range) axis { return axis{max(a.low, r.Lo), min(a.high, r.Hi)} }

// share returns how far along a value is, from 0 to 1. Halving keeps the largest floats finite.
func (a axis) share(value float64) float64 {
	span := a.high/2 - a.low/2
	if !(span > 0) {
		return 0.5
	}
	return min(max((value/2-a.low/2)/span, 0), 1)
}

func (a axis) shareOr(value *float64, unbounded float64) float64 {
	if value == nil {
		return unbounded
	}
	return a.share(*value)
}

func percent(share float64) string { return strconv.FormatFloat(share*100, 'f', 2, 64) + "%" }

// interval places a value and its bounds.
func (a axis) interval(value float64, lower, upper *float64) *plot {
	return &plot{
		From: percent(a.shareOr(lower, 0)), To: percent(a.shareOr(upper, 1)), Value: percent(a.share(value)),
		OpenLow: lower == nil, OpenHigh: upper == nil,
	}
}

// ticks returns a few round values.
func (a axis) ticks() (ticks []mark) {
	rough := a.high/5 - a.low/5
	if rough < 1e-9*max(math.Abs(a.low), math.Abs(a.high), 1e-200) {
		return nil
	}
	step := math.Pow10(int(math.Floor(math.Log10(rough))))
	for _, factor := range []float64{1, 2, 5, 10} {
		if step*factor >= rough {
			step *= factor
			break
		}
	}
	for n := math.Ceil(a.low / step); len(ticks) < 6 && n*step <= a.high; n++ {
		if share := a.share(n * step); share > 0.04 && share < 0.96 {
			ticks = append(ticks, mark{At: percent(share), Label: figure(model.Round(n*step), 9)})
		}
	}
	return ticks
}

// plotSummary draws a mean that has no interval as a point.
func plotSummary(a axis, s cases.Summary) *plot {
	switch {
	case s.Mean == nil:
		return nil
	case s.Lower == nil && s.Upper == nil:
		return a.interval(*s.Mean, s.Mean, s.Mean)
	}
	return a.interval(*s.Mean, s.Lower, s.Upper)
}

// plotEstimate sets an estimate against its thresholds, or returns nil if it has no value.
func plotEstimate(e *model.Estimate) *plot {
	if e == nil || e.Value == nil {
		return nil
	}
	a := axisOver(e.Lower, e.Value, e.Upper, e.AtLeast, e.AtMost)
	p := a.interval(*e.Value, e.Lower, e.Upper)
	p.Ticks = a.ticks()
	floor, ceiling := "middle", "middle"
	if e.AtLeast != nil && e.AtMost != nil {
		floor, ceiling = "end", "start" // apart, however narrow the band
	}
	if e.AtLeast != nil {
		p.Marks = append(p.Marks, mark{percent(a.share(*e.AtLeast)), "≥ " + figure(*e.AtLeast, 9), floor})
	}
	if e.AtMost != nil {
		p.Marks = append(p.Marks, mark{percent(a.share(*e.AtMost)), "≤ " + figure(*e.AtMost, 9), ceiling})
	}
	if from, to := a.shareOr(e.AtLeast, 0), a.shareOr(e.AtMost, 1); len(p.Marks) > 0 && to > from {
		p.ZoneAt, p.ZoneWidth = percent(from), percent(to-from)
	}
	return p
}
