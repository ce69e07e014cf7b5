package page

import (
	"cmp"
	"slices"

	"github.com/evpipe/evpipe/core/bundle"
	"github.com/evpipe/evpipe/core/check/cases"
	"github.com/evpipe/evpipe/core/internal/scoreview"
	"github.com/evpipe/evpipe/core/model"
)

// How much is summed up. The table of cases reads every run and metric.
const (
	mostViews  = 400
	mostCauses = 3
	mostRounds = 40
)

// scores is what the page says of the runs' metrics.
type scores struct {
	Causes      limited[*cause]
	Comparisons []*comparison
	Suites      []*suite
	// More counts the views that are not summed up, and Unsliced the levels whose tags are not laid out.
	More, Unsliced int

	index      *scoreview.Index
	views      []*view
	byDecision map[string]*view
	budget     sliceBudget
}

// A suite has the metrics of the runs on one set of cases.
type suite struct {
	Name    string
	Metrics []*metric
	// RankClaim says what the ranks mean, if there are any.
	RankClaim string
	runs      []*bundle.Run
}

// A metric sets the systems that have it side by side, on one axis from Low to High.
type metric struct {
	*view
	Levels    []*level
	Low, High string
}

// A level is how one system did on a metric.
type level struct {
	*view
	Label string
	figures
	Histogram *histogram
	Rounds    limited[string]
	Slices    *slicing
	// Rank says which places the system could have, or why it alone has none. It may be "".
	Rank string
}

// figures are a row of a table.
type figures struct {
	cases.Summary
	Figure, Span string
	Plot         *plot
}

// figuresOf keeps each figure apart from the thresholds, so that one which misses a bound never reads as the bound.
func figuresOf(s cases.Summary, thresholds ...float64) figures {
	f := figures{Summary: s, Figure: figureOr(s.Mean, "none", thresholds...), Span: "–"}
	if e := (&model.Estimate{Lower: s.Lower, Upper: s.Upper}); s.Lower != nil || s.Upper != nil {
		f.Span = e.Span()
	}
	return f
}

func describeScores(index *scoreview.Index, places map[string]int) (*scores, error) {
	s := &scores{index: index, views: viewsOf(index, places), byDecision: map[string]*view{}, budget: fullBudget}
	summed := limit(s.views, mostViews)
	s.More = summed.More
	var toRead []*scoreview.View
	byView, levels := map[*scoreview.View]*view{}, map[string]bool{}
	for _, v := range s.views {
		for _, d := range v.Decisions {
			s.byDecision[d.ID] = v
		}
	}
	for _, v := range summed.Shown {
		toRead, byView[v.View] = append(toRead, v.View), v
		v.leads, levels[v.LevelKey()] = !levels[v.LevelKey()], true
	}
	if err := scoreview.Each(toRead, func(read *scoreview.Scores) error { return s.sum(byView[read.View], read) }); err != nil {
		return nil, err
	}
	var causes []*cause
	for _, v := range summed.Shown {
		if v.level != nil {
			s.place(v.level)
		}
		if v.comparison != nil {
			s.Comparisons = append(s.Comparisons, v.comparison)
		}
		if v.cause != nil && !slices.ContainsFunc(causes, v.cause.repeats) {
			causes = append(causes, v.cause)
		}
	}
	s.Causes = limit(causes, mostCauses)
	for i, c := range s.Causes.Shown {
		c.Anchor = "cause-" + grouped(i+1)
	}
	for _, suite := range s.Suites {
		for _, m := range suite.Metrics {
			m.align(suite.runs)
		}
		suite.rank()
	}
	return s, nil
}

// Any reports whether any run has scores.
func (s *scores) Any() bool { return len(s.views) > 0 }

// sum fills in all that is shown of a view, while its scores are at hand.
func (s *scores) sum(v *view, read *scoreview.Scores) (err error) {
	shift := read.Shift()
	v.tell(read, shift)
	if read.Pairs != nil {
		if v.comparison, err = comparisonOf(v, read); err != nil {
			return err
		}
		v.cause = s.causeOf(v, read, shift)
	}
	if !v.leads {
		return nil
	}
	summary, err := read.Summarise(read.Cases)
	if err != nil {
		return err
	}
	v.level = &level{view: v, figures: figuresOf(summary, v.Apart...), Histogram: histogramOf(read.Cases, read.Method.Range)}
	if v.OverReruns() {
		v.level.Rounds = limit(roundMeans(read.Cases), mostRounds)
	}
	switch tags := read.Cases.TagNames(); {
	case len(tags) == 0:
	case (summary.Unit == "" || len(v.Decisions) > 0) && s.budget.spend(read.Cases.Scores*min(len(tags), mostTags)):
		v.level.Slices = slicingOf(v.level, read, tags)
	default:
		s.Unsliced++
	}
	return nil
}

// roundMeans returns the mean of each round of a pool.
func roundMeans(m *cases.Metric) (means []string) {
	var sums, counts []float64
	for c := range m.All() {
		for round, value := range c.Values() {
			if round == len(sums) {
				sums, counts = append(sums, 0), append(counts, 0)
			}
			if !model.IsMissing(value) {
				sums[round], counts[round] = sums[round]+value, counts[round]+1
			}
		}
	}
	for round, sum := range sums {
		means = append(means, figureOr(model.Rounded(sum/counts[round]), "none"))
	}
	return means
}

// place puts a level beside the others of its suite and metric.
func (s *scores) place(l *level) {
	run := l.Candidates[0]
	at := slices.IndexFunc(s.Suites, func(other *suite) bool { return other.Name == run.Suite.Name })
	if at < 0 {
		at, s.Suites = len(s.Suites), append(s.Suites, &suite{Name: run.Suite.Name})
	}
	own := s.Suites[at]
	if !slices.Contains(own.runs, run) {
		own.runs = append(own.runs, run)
	}
	if at = slices.IndexFunc(own.Metrics, func(m *metric) bool { return m.ScaleKey() == l.ScaleKey() }); at < 0 {
		at, own.Metrics = len(own.Metrics), append(own.Metrics, &metric{view: l.view})
	}
	own.Metrics[at].Levels = append(own.Metrics[at].Levels, l)
}

// Lone returns the suite's run if it has only one.
func (s *suite) Lone() *bundle.Run {
	if len(s.runs) == 1 {
		return s.runs[0]
	}
	return nil
}

// Uneven reports whether the systems have different numbers of cases, so that their order may say little.
func (m *metric) Uneven() bool {
	return slices.ContainsFunc(m.Levels, func(l *level) bool { return l.Cases+l.Missing != m.Levels[0].Cases+m.Levels[0].Missing })
}

// align names the systems, puts the best first, and draws them on one axis.
func (m *metric) align(peers []*bundle.Run) {
	var points []*float64
	for _, l := range m.Levels {
		l.Label, points = nameAmong(l.Candidates[0], peers), append(points, l.Lower, l.Mean, l.Upper)
	}
	// With no interval to give the scale, points that barely differ would stand at the two ends.
	if !slices.ContainsFunc(m.Levels, func(l *level) bool { return l.Lower != nil }) {
		points = append(points, new(0.0))
	}
	slices.SortStableFunc(m.Levels, func(a, b *level) int { return cmp.Compare(m.merit(b.Mean), m.merit(a.Mean)) })
	a := axisOver(points...).within(m.scale)
	m.Low, m.High = figure(a.low, 3), figure(a.high, 3)
	for _, l := range m.Levels {
		l.Plot = plotSummary(a, l.Summary)
	}
}

// nameAmong returns a run's system, or its id if that would not tell it from the others.
func nameAmong(run *bundle.Run, peers []*bundle.Run) string {
	if slices.ContainsFunc(peers, func(other *bundle.Run) bool { return other != run && other.System.Name == run.System.Name }) {
		return run.ID
	}
	return cmp.Or(run.System.Name, run.ID)
}
