package terminal

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/evpipe/evpipe/core/engine"
	"github.com/evpipe/evpipe/core/model"
)

// How much of an overview is shown before --json is the better tool.
const (
	mostRuns    = 100
	mostMetrics = 40
	mostTraces  = 5
	inJSON      = "--json lists them"
)

// Overview prints what some files hold. With onlyTimelines it leaves out all but the traces that were asked for.
func (s *Screen) Overview(o *engine.Overview, onlyTimelines bool) {
	runs := slices.DeleteFunc(slices.Clone(o.Runs), func(run *engine.RunOverview) bool { return onlyTimelines && run.Timeline == nil })
	for i, run := range first(runs, mostRuns) {
		if i > 0 {
			s.Line("")
		}
		s.runHeader(run)
		if !onlyTimelines {
			s.metrics(run)
			s.traces(run)
		}
		if t := run.Timeline; t != nil {
			s.timeline(t, run.Traces[slices.IndexFunc(run.Traces, func(trace engine.TraceOverview) bool { return trace.ID == t.Trace })])
		}
		if len(run.Remarks) > 0 {
			s.Line("")
			List(s, "  ", run.Remarks, mostFindings)
		}
	}
	s.more("", len(runs)-mostRuns, inJSON)
	for _, b := range o.Bundles {
		s.Line("\n%s is whole, and states the verdict %s (%s).", s.Paint(Bold, b.Path), string(b.Verdict), model.ForReaders(b.Tally))
		s.Line("%s; `evpipe verify %s` does that.", s.Paint(Yellow, "That verdict was not replayed"), b.Path)
	}
	if !onlyTimelines {
		s.fields(o.Fields)
	}
	s.unread(o.Unread)
	List(s, "", o.Notes, mostFindings)
	if incomplete := len(slices.DeleteFunc(slices.Clone(o.Runs), func(run *engine.RunOverview) bool { return run.Complete })); incomplete > 0 && len(runs) > 1 {
		s.Line("\n%s  %d of %d runs; no rule can pass on those", s.Paint(Yellow, "INCOMPLETE"), incomplete, len(o.Runs))
	}
}

func (s *Screen) unread(files []string) {
	if len(files) > 0 {
		s.Line("\n%s", s.Paint(Dim, "Not read, as no importer takes them for results: "+model.List(files)))
	}
}

func (s *Screen) runHeader(run *engine.RunOverview) {
	s.Line("%s", s.Paint(Bold, run.ID))
	var rows [][]Styled
	for _, field := range [][2]string{{"system", run.System}, {"suite", run.Suite}, {"from", fileWords(run.Sources)}, {"in", run.Bundle}} {
		if field[1] != "" {
			rows = append(rows, []Styled{s.Paint(Dim, field[0]), plain(field[1])})
		}
	}
	s.table("  ", rows)
	s.flaws("this run", run.RunLabel)
}

func (s *Screen) flaws(name string, run engine.RunLabel) {
	if !run.Complete {
		s.Line("\n  %s  no rule can pass on %s", s.Paint(Yellow, "INCOMPLETE"), name)
		List(s, "  ", run.Incomplete, mostFindings)
	}
	if len(run.Failures) > 0 {
		s.Line("\n  %s  they fail any verdict on %s", s.Paint(Red, "FAILURES"), name)
		List(s, "  ", run.Failures, mostFindings)
	}
}

func fileWords(files []string) string {
	const most = 3
	if len(files) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(files[:most], ", "), len(files)-most)
	}
	return strings.Join(files, ", ")
}

func (s *Screen) metrics(run *engine.RunOverview) {
	// Quality comes before usage.
	metrics := slices.SortedStableFunc(slices.Values(run.Metrics), func(a, b engine.MetricOverview) int { return min(len(a.Unit), 1) - min(len(b.Unit), 1) })
	if len(metrics) > 0 {
		rows := [][]Styled{s.heading("metric", "mean", "95% interval", "", "cases")}
		for _, m := range first(metrics, mostMetrics) {
			rows = append(rows, []Styled{plain(m.Name), s.Paint(Bold, figure(m.Mean)), s.intervalCell(m), s.scale(m), s.casesCell(m)})
		}
		s.Line("")
		s.table("  ", rows)
		s.more("  ", len(metrics)-mostMetrics, inJSON)
	}
	if len(run.Figures) > 0 {
		s.Line("\n  %s", s.Paint(Dim, "Figures that the producer states of the whole run. They are not means of cases, and have no interval."))
		var rows [][]Styled
		for _, f := range first(run.Figures, mostMetrics) {
			rows = append(rows, []Styled{plain(f.Name), plain(figure(&f.Value))})
		}
		s.table("  ", rows)
		s.more("  ", len(run.Figures)-mostMetrics, inJSON)
	}
	for _, m := range first(metrics, mostMetrics) {
		s.worstCases(m)
	}
	if p := run.Proofs; p != (engine.ProofCounts{}) {
		s.Line("\n  Formal results: %d proved, %d refuted, %d unknown", p.Proved, p.Refuted, p.Unknown)
	} else if len(metrics)+len(run.Figures)+len(run.Traces) == 0 {
		s.Line("\n  %s", s.Paint(Yellow, "It has no scores and no traces."))
	}
}

func (s *Screen) intervalCell(m engine.MetricOverview) Styled {
	switch {
	case m.Lower != nil && m.Upper != nil:
		return plain(span(m.Lower, m.Upper))
	case m.Unit != "":
		return s.Paint(Dim, "("+m.Unit+")")
	}
	return s.Paint(Dim, "none: no known range; see --range")
}

func (s *Screen) casesCell(m engine.MetricOverview) Styled {
	cell := plain(strconv.Itoa(m.Cases))
	if m.Scores > m.Cases+m.Missing {
		cell += s.Paint(Dim, fmt.Sprintf(" in %d attempts", m.Scores))
		if m.Unscored > 0 {
			cell += " " + s.Paint(Yellow, fmt.Sprintf("(%d with no score)", m.Unscored))
		}
	}
	if m.LowerIsBetter && m.Unit == "" {
		cell += s.Paint(Dim, ", lower is better")
	}
	if m.Missing > 0 {
		cell += ", " + s.Paint(Yellow, fmt.Sprintf("%d missing", m.Missing))
	}
	if m.Clusters > 0 {
		cell += s.Paint(Dim, ", "+model.Count(m.Clusters, "cluster"))
	}
	return cell
}

// scale draws an interval within its metric's whole range.
func (s *Screen) scale(m engine.MetricOverview) Styled {
	const width = 21
	if m.Range == nil || m.Lower == nil || m.Upper == nil || m.Mean == nil {
		return ""
	}
	low, high := m.Range[0], m.Range[1]
	column := func(x float64) int { return min(max(int((x/2-low/2)/(high/2-low/2)*(width-1)+0.5), 0), width-1) }
	glyphs := []rune("-=o")
	if s.Fancy {
		glyphs = []rune("─━●")
	}
	cells, from, to := slices.Repeat(glyphs[:1], width), column(*m.Lower), column(*m.Upper)+1
	for i := from; i < to; i++ {
		cells[i] = glyphs[1]
	}
	cells[column(*m.Mean)] = glyphs[2]
	return s.Paint(Dim, figure(&low)+" "+string(cells[:from])) + Styled(cells[from:to]) + s.Paint(Dim, string(cells[to:])+" "+figure(&high))
}

func (s *Screen) worstCases(m engine.MetricOverview) {
	if len(m.Worst) == 0 {
		return
	}
	s.Line("\n  Worst cases of %s", s.Paint(Bold, m.Name))
	for _, c := range m.Worst {
		s.Line("    %-8s %s", score(c.Value), c.Case)
		s.keptFields("             ", c.Fields)
	}
}

func (s *Screen) keptFields(indent string, fields map[string]string) {
	const longest = 300
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		s.Line("%s%s %s", indent, s.Paint(Dim, name+":"), clip(fields[name], longest))
	}
}

func (s *Screen) traces(run *engine.RunOverview) {
	if len(run.Traces) == 0 {
		return
	}
	traces, events, statuses := 0, 0, map[string]int{}
	for status, count := range run.Statuses {
		traces += count
		statuses[statusWords(status)] += count
	}
	for _, count := range run.EventTypes {
		events += count
	}
	var parts []string
	for _, status := range commonestFirst(statuses) {
		parts = append(parts, fmt.Sprintf("%d %s", statuses[status], status))
	}
	s.Line("\n  %s (%s), %s", s.Paint(Bold, model.Count(traces, "trace")), strings.Join(parts, ", "), model.Count(events, "event"))
	s.vocabulary(run)
	if run.Timeline != nil {
		return
	}
	// A trace that did not end well is the one that a reader wants next.
	ending := []model.Status{model.Blocked, model.Unmarked, model.Completed}
	var ids []string
	for wanted := -1; wanted < len(ending); wanted++ {
		for i := 0; i < len(run.Traces) && len(ids) < mostTraces; i++ {
			if slices.Index(ending, run.Traces[i].Status) == wanted {
				ids = append(ids, run.Traces[i].ID)
			}
		}
	}
	s.Line("  %s", s.Paint(Dim, "--trace ID prints one, such as "+model.List(ids)))
}

func commonestFirst(counts map[string]int) []string {
	return slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b)) })
}

// figure writes a number with four significant digits, or all of its whole part.
func figure(f *float64) string {
	switch {
	case f == nil:
		return "none"
	case math.Abs(*f) >= 1e15 || math.Abs(*f) < 1e-4:
		return strconv.FormatFloat(*f, 'g', 4, 64)
	case math.Abs(*f) >= 1000:
		return strconv.FormatFloat(*f, 'f', 0, 64)
	}
	return model.FormatFigure(*f)
}

func span(lower, upper *float64) string { return (&model.Estimate{Lower: lower, Upper: upper}).Span() }

func score(value *float64) string {
	if value == nil {
		return "missing"
	}
	return figure(value)
}
