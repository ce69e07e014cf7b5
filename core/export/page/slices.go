package page

import (
	"cmp"
	"slices"

	"github.com/evpipe/evpipe/core/check/cases"
	"github.com/evpipe/evpipe/core/internal/scoreview"
	"github.com/evpipe/evpipe/core/model"
)

const (
	mostTags   = 6
	mostSlices = 24 // of one tag
	openSlices = 8  // rows that show unfolded
)

// A sliceBudget is how many more levels may be sliced, and how many scores that may take.
type sliceBudget struct{ levels, scores int }

var fullBudget = sliceBudget{levels: 40, scores: 8 << 20}

func (b *sliceBudget) spend(scores int) bool {
	if b.levels == 0 || scores > b.scores {
		return false
	}
	b.levels, b.scores = b.levels-1, b.scores-scores
	return true
}

// A slicing is a level by the values of its tags, on one axis from Low to High.
type slicing struct {
	Tags []taggedSlices
	// Others names the tags that are not laid out.
	Others    string
	Low, High string
	Open      bool
}

type taggedSlices struct {
	Tag    string
	Slices limited[*sliceRow]
}

type sliceRow struct {
	Value, Link string
	figures
}

// slicingOf returns nil if no tag divides the cases.
func slicingOf(l *level, read *scoreview.Scores, tags []string) *slicing {
	s, rows := new(slicing), []*sliceRow{}
	var others []string
	for _, tag := range tags {
		if len(s.Tags) == mostTags {
			others = append(others, tag)
			continue
		}
		parts, err := read.Cases.Split(tag)
		if err != nil { // it has too many values
			others = append(others, tag)
		}
		if len(parts) < 2 {
			continue
		}
		group, worst := taggedSlices{Tag: tag}, worstSlices(l.view, read.Held(), parts)
		group.Slices.More = len(parts) - len(worst)
		for _, part := range worst {
			summary, err := read.Summarise(part.Cases)
			if err != nil {
				continue // a slice may have too few of a case's attempts for the reducer
			}
			row := &sliceRow{cmp.Or(part.Value, noValue), l.Link("q", searchFor(tag, part.Value)), figuresOf(summary, l.Apart...)}
			group.Slices.Shown, rows = append(group.Slices.Shown, row), append(rows, row)
		}
		s.Tags = append(s.Tags, group)
	}
	if len(others) > 0 {
		s.Others = model.List(others)
	} else if len(rows) == 0 {
		return nil
	}
	points := []*float64{l.Mean}
	for _, row := range rows {
		points = append(points, row.Lower, row.Mean, row.Upper)
	}
	a := axisOver(points...).within(l.scale)
	s.Low, s.High, s.Open = figure(a.low, 3), figure(a.high, 3), len(l.Decisions) > 0 && len(rows) <= openSlices
	for _, row := range rows {
		if row.Plot = plotSummary(a, row.Summary); row.Plot != nil && l.Mean != nil {
			row.Plot.Marks = []mark{{At: percent(a.share(*l.Mean))}}
		}
	}
	return s
}

// worstSlices returns the slices with the worst means, in order of their values.
func worstSlices(v *view, how cases.Method, parts []cases.Slice) []cases.Slice {
	if len(parts) > mostSlices {
		merits := map[string]float64{}
		for _, part := range parts {
			var sum, count float64
			for c := range part.Cases.All() {
				if value := how.ValueOf(c); !model.IsMissing(value) {
					sum, count = sum+value, count+1
				}
			}
			merits[part.Value] = v.merit(model.Rounded(sum / count))
		}
		slices.SortStableFunc(parts, func(a, b cases.Slice) int { return cmp.Compare(merits[a.Value], merits[b.Value]) })
		parts = parts[:mostSlices]
	}
	slices.SortFunc(parts, func(a, b cases.Slice) int { return cases.CompareNames(a.Value, b.Value) })
	return parts
}
