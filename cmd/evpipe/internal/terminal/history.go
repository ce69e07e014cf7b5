package terminal

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/evpipe/evpipe/cmd/internal/screen"
	"github.com/evpipe/evpipe/core/engine"
	"github.com/evpipe/evpipe/core/export/graph"
	"github.com/evpipe/evpipe/core/model"
)

const (
	mostPoints  = 10
	chartPoints = 60
	mostLevels  = 8
)

// History prints the newest stored runs, the end of each metric's level, and its drift from the anchor.
func (s *Screen) History(h *engine.History) {
	for _, damaged := range h.Damaged {
		s.Line("%s", s.Paint(Red, damaged.String()))
	}
	if len(h.Runs) == 0 {
		if s.Line("No run is stored here; `evpipe run` stores one."); len(h.Baselines) == 0 {
			return
		}
	} else {
		s.storedRuns(h.Runs)
	}
	var names []string
	for _, b := range h.Baselines {
		names = append(names, b.Name+" "+graph.Short(b.BundleDigest))
	}
	if len(names) > 0 {
		s.Line("\n%s %s", s.Paint(Dim, "baselines:"), strings.Join(names, ", "))
	}
	for _, level := range first(h.Levels, mostLevels) {
		s.level(level)
	}
	s.more("", len(h.Levels)-mostLevels, "--json lists them, and `evpipe site --out DIR` draws them")
	s.trends(h.Trends)
	s.drift(h.Drift)
	s.Line("")
	List(s, "", h.Notes, mostDecisions)
	s.Line("%s", s.Paint(Dim, "The log does not verify these bundles; `evpipe verify BUNDLE` checks one."))
}

func (s *Screen) storedRuns(runs []engine.LoggedRun) {
	runs = slices.DeleteFunc(slices.Clone(runs), func(run engine.LoggedRun) bool { return run.Reference })
	rows := [][]Styled{s.heading("stored (UTC)", "bundle", "verdict", "run", "system", "suite", "commit", "names")}
	for _, run := range first(runs, mostDecisions) {
		rows = append(rows, []Styled{
			storedAt(run.Time), plain(graph.Short(run.BundleDigest)), s.Paint(screen.VerdictStyles[run.Verdict], string(run.Verdict)),
			plain(run.ID), versioned(run.System), versioned(run.Suite), shortCommit(run.Commit), joined(run.Names...), s.incomplete(run.Complete),
		})
	}
	s.table("", withoutEmptyColumns(rows))
	s.more("", len(runs)-mostDecisions, "--json lists them")
}

func (s *Screen) level(l *engine.Level) {
	newest := l.Points[len(l.Points)-1]
	s.Line("\n%s  %s  %s", s.Paint(Bold, l.Metric), joined(l.Importer, l.System, l.Suite), s.Paint(Dim, newest.Better()+" is better"))
	if chart := s.chart(last(l.Points, chartPoints)); chart != "" {
		s.Line("  %s", chart)
	}
	rows := [][]Styled{s.heading("stored (UTC)", "bundle", "mean", "95% interval", "cases", "commit", "names")}
	for _, p := range slices.Backward(last(l.Points, mostPoints)) {
		mean, interval := p.Figures()
		count := strconv.Itoa(p.Cases)
		if p.Missing > 0 {
			count += fmt.Sprintf(" (%d missing)", p.Missing)
		}
		rows = append(rows, []Styled{
			storedAt(p.Time), plain(graph.Short(p.BundleDigest)), plain(mean), plain(interval), plain(count), shortCommit(p.Commit),
			joined(p.Names...), s.incomplete(p.Complete),
		})
	}
	s.table("  ", withoutEmptyColumns(rows))
	s.more("  ", len(l.Points)-mostPoints, "--json lists them")
}

// chart draws the means from oldest to newest, each as one character, and says what its heights stand for.
func (s *Screen) chart(points []engine.LevelPoint) string {
	heights := []rune("_.-=*#")
	if s.Fancy {
		heights = []rune("▁▂▃▄▅▆▇█")
	}
	var means []float64
	for _, p := range points {
		if p.Mean != nil {
			means = append(means, *p.Mean)
		}
	}
	if len(means) < 2 {
		return ""
	}
	low, high := slices.Min(means), slices.Max(means)
	var chart []rune
	for _, p := range points {
		switch {
		case p.Mean == nil:
			chart = append(chart, '?')
		case high/2-low/2 == 0:
			chart = append(chart, heights[len(heights)/2])
		default:
			share := (*p.Mean/2 - low/2) / (high/2 - low/2) // halves cannot overflow
			chart = append(chart, heights[int(share*float64(len(heights)-1)+0.5)])
		}
	}
	return fmt.Sprintf("%s  oldest to newest, between %s and %s", string(chart), model.FormatFigure(low), model.FormatFigure(high))
}

// trends prints what rules estimated and no level shows, such as a quantile or a slice.
func (s *Screen) trends(all []*engine.Trend) {
	trends := slices.DeleteFunc(slices.Clone(all), func(t *engine.Trend) bool {
		return t.Slice == "" && (t.Statistic == "mean" || t.Statistic == "difference")
	})
	if len(trends) == 0 {
		return
	}
	rows := [][]Styled{s.heading("importer", "of", "estimate", "oldest to newest", "newest interval")}
	for _, t := range first(trends, mostDecisions) {
		var values []string
		for _, p := range last(t.Points, mostPoints) {
			value := "none"
			if p.Value != nil {
				value = model.FormatFigure(*p.Value)
			}
			if !p.Complete {
				value += " (incomplete)"
			}
			values = append(values, value)
		}
		rows = append(rows, []Styled{
			plain(t.Importer), joined(t.System, t.Suite), joined(t.Metric, t.Statistic, t.Slice, t.Rule),
			plain(strings.Join(values, " -> ")), plain(t.Points[len(t.Points)-1].Span()),
		})
	}
	s.Line("")
	s.table("", rows)
	s.more("", len(trends)-mostDecisions, "--json lists them")
}

// drift prints the metrics that are worse than at the anchor before the others.
func (s *Screen) drift(all []engine.Drift) {
	if len(all) == 0 {
		return
	}
	s.Line("\n%s", s.Paint(Bold, "The newest run, "+graph.Short(all[0].BundleDigest)+", against the baseline "+all[0].Anchor))
	for _, d := range first(all, mostDecisions) {
		style := Dim
		if d.Answer == engine.Worse {
			style = Red
		}
		s.Line("  %s  %s  %s", s.Paint(style, d.Word()), d.Name, s.Paint(Dim, strings.TrimSpace(d.Importer+" "+d.System+" "+d.Suite)))
		s.Wrap("      ", d.String())
	}
	s.more("  ", len(all)-mostDecisions, "--json lists them")
}

// Pruned says what prune removed, and which old bundles it spared.
func (s *Screen) Pruned(p *engine.Pruned, keep, days int) {
	did := "Removed"
	if p.DryRun {
		did = "Would remove"
		for _, b := range p.Removed {
			s.Line("%s would be removed: it was stored at %s.", b.Bundle, storedAt(b.Time))
		}
	}
	for _, b := range first(p.Spared, mostDecisions) {
		s.Line("%s stays: %s.", b.Bundle, b.Why)
	}
	s.more("", len(p.Spared)-mostDecisions, "--json lists them")
	s.Line("%s %s (%s), leaving %s.", did, model.Count(len(p.Removed), "bundle"), fmt.Sprintf("%.1f MB", float64(p.Bytes)/1e6), strconv.Itoa(p.Kept))
	if len(p.Removed) == 0 && p.Kept > 0 {
		s.Line("%s", s.Paint(Dim, fmt.Sprintf("The newest %d stay, and all of the last %d days; --keep and --days change that.", keep, days)))
	}
}

func (s *Screen) incomplete(complete bool) Styled {
	if complete {
		return ""
	}
	return s.Paint(Yellow, "incomplete")
}

// withoutEmptyColumns drops the heading of each column that has nothing under it.
func withoutEmptyColumns(rows [][]Styled) [][]Styled {
	for i := range rows[0] {
		if !slices.ContainsFunc(rows[1:], func(row []Styled) bool { return row[i] != "" }) {
			rows[0][i] = ""
		}
	}
	return rows
}

func storedAt(t time.Time) Styled {
	if t.IsZero() {
		return "not in the store"
	}
	return plain(t.Format(time.DateTime))
}

func shortCommit(id string) Styled { return plain(id[:min(len(id), 8)]) }

func last[T any](items []T, most int) []T { return items[max(0, len(items)-most):] }

func versioned(v model.Versioned) Styled { return joined(v.Name, graph.Short(v.Version)) }

func joined(words ...string) Styled {
	return plain(clip(strings.Join(strings.Fields(strings.Join(words, " ")), " "), 60))
}
