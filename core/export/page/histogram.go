package page

import (
	"fmt"
	"slices"
	"strings"

	"github.com/evpipe/evpipe/core/check/cases"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/stats"
)

const bins = 24

// A histogram is the scores of single attempts, in equal bins from Low to High.
type histogram struct {
	Low, High string
	// Bars is an SVG path, in a box that is 10 units a bin wide and 100 high.
	Bars string
	// Words says the same for a screen reader.
	Words string
}

func histogramOf(m *cases.Metric, r stats.Range) *histogram {
	if m.Min > m.Max {
		return nil
	}
	a := axis{m.Min, m.Max}
	if r.Lo <= m.Min && m.Max <= r.Hi && r.Differences().Check() == nil {
		a = axis{r.Lo, r.Hi}
	}
	var counts [bins]int
	for c := range m.All() {
		for _, value := range c.Values() {
			if !model.IsMissing(value) {
				counts[min(int(a.share(value)*bins), bins-1)]++
			}
		}
	}
	var bars strings.Builder
	var words []string
	tallest := slices.Max(counts[:])
	for i, n := range counts {
		if n > 0 {
			// One score among millions must still show.
			fmt.Fprintf(&bars, "M%d 100v-%dh8V100z", 10*i+1, max(100*n/tallest, 5))
			words = append(words, fmt.Sprintf("%d in bin %d", n, i+1))
		}
	}
	h := &histogram{Low: figure(a.low, 4), High: figure(a.high, 4), Bars: bars.String()}
	h.Words = fmt.Sprintf("Scores in %d bins from %s to %s: %s", bins, h.Low, h.High, strings.Join(words, ", "))
	return h
}
