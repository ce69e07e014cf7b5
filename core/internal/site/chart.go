package site

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/evpipe/evpipe/core/engine/api"
	"github.com/evpipe/evpipe/core/model"
)

// mostDots is the most runs that are each marked on a chart. Past it, only named baselines are.
const mostDots = 60

// A chart draws a level with the runs evenly spaced. Its places are percentages, so that it fits any width.
type chart struct {
	Top, Middle, Bottom string // the figures on its axis
	Line, Band          string // paths
	Dots                []dot
}

type dot struct {
	X, Y, Lower, Upper string // the last two are "" with no interval
	Title, Label       string
	// Align keeps a label inside the chart, and LabelY apart from its neighbour.
	Align, LabelY string
	Hollow        bool
}

// chartOf returns nil if no run has a mean.
func chartOf(points []api.LevelPoint) *chart {
	low, high := math.Inf(1), math.Inf(-1)
	for _, p := range points {
		if p.Mean != nil {
			low, high = min(low, *cmp.Or(p.Lower, p.Mean), *p.Mean), max(high, *cmp.Or(p.Upper, p.Mean), *p.Mean)
		}
	}
	if low > high {
		return nil
	} else if low == high {
		pad := max(math.Abs(low)/10, 0.5)
		low, high = low-pad, high+pad
	}
	x := func(i int) float64 { return (float64(i) + 0.5) / float64(len(points)) * 100 }
	y := func(value float64) float64 { return (high/2 - value/2) / (high/2 - low/2) * 100 } // halves cannot overflow
	percent := func(place float64) string { return fmt.Sprintf("%.2f%%", place) }

	c := &chart{Top: model.FormatFigure(high), Middle: model.FormatFigure(low/2 + high/2), Bottom: model.FormatFigure(low)}
	var line, band strings.Builder
	var tops, bottoms []string
	endBand := func() {
		if slices.Reverse(bottoms); len(tops) > 0 {
			band.WriteString("M" + strings.Join(append(tops, bottoms...), "L") + "Z")
		}
		tops, bottoms = nil, nil
	}
	move, labels := "M", 0
	for i, p := range points {
		at := func(value *float64) string { return fmt.Sprintf("%.2f %.2f", x(i), y(*value)) }
		bounded := p.Mean != nil && p.Lower != nil && p.Upper != nil
		if bounded {
			tops, bottoms = append(tops, at(p.Upper)), append(bottoms, at(p.Lower))
		} else {
			endBand()
		}
		if p.Mean == nil {
			move = "M"
			continue
		}
		line.WriteString(move + at(p.Mean))
		if move = "L"; len(points) > mostDots && len(p.Names) == 0 {
			continue
		}
		mean, interval := p.Figures()
		d := dot{
			X: percent(x(i)), Y: percent(y(*p.Mean)), Title: fmt.Sprintf("%s: %s, interval %s", shortID(p.BundleDigest), mean, interval),
			Label: strings.Join(p.Names, ", "), Align: "start", Hollow: !p.Complete || p.Verdict != model.Holds,
		}
		if bounded {
			d.Lower, d.Upper = percent(y(*p.Lower)), percent(y(*p.Upper))
		}
		if x(i) > 50 {
			d.Align = "end"
		}
		if d.Label != "" {
			d.LabelY, labels = []string{"-6", "-20"}[labels%2], labels+1
		}
		c.Dots = append(c.Dots, d)
	}
	endBand()
	c.Line, c.Band = line.String(), band.String()
	return c
}
