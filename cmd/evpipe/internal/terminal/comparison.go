package terminal

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/evpipe/evpipe/core/check/cases"
	"github.com/evpipe/evpipe/core/engine"
	"github.com/evpipe/evpipe/core/model"
)

var answerStyles = map[engine.Answer]Style{engine.Better: Green, engine.Worse: Red, engine.CannotTell: Yellow}

const moreCases = "--cases=N lists more"

// Comparison prints what became of each metric and trace, and last the gate's verdict if there is one.
func (s *Screen) Comparison(c *engine.Comparison) {
	for i, pair := range first(c.Pairs, mostRuns) {
		if i > 0 {
			s.Line("")
		}
		s.runDiff(pair)
	}
	s.more("", len(c.Pairs)-mostRuns, inJSON)
	if len(c.Unpaired) > 0 {
		s.Line("\n%s", s.Paint(Yellow, "Not compared"))
		List(s, "  ", c.Unpaired, mostCaveats)
	}
	s.unread(c.Unread)
	if s.Line(""); c.Gate == nil {
		s.Line("%s", s.Paint(Dim, "Nothing was decided. --no-worse-by MARGIN makes this a gate; `evpipe init` writes a pipeline that seals the proof."))
		return
	}
	s.Judgment(c.Gate.Judgment)
	if len(c.Notes) > 0 {
		s.Line("\n%s", s.Paint(Bold, "About this gate"))
		List(s, "  ", c.Notes, mostCaveats)
	}
	s.Verdict(c.Gate.Judgment)
}

func (s *Screen) runDiff(d *engine.RunDiff) {
	sides := map[string]engine.RunLabel{"baseline": d.Baseline, "candidate": d.Candidate}
	order := []string{"baseline", "candidate"}
	var rows [][]Styled
	for _, name := range order {
		run := sides[name]
		rows = append(rows, []Styled{s.Paint(Dim, name), s.Paint(Bold, run.System), plain(run.Suite), s.Paint(Dim, fileWords(run.Sources))})
	}
	s.table("", rows)
	for _, name := range order {
		s.flaws("the "+name, sides[name])
	}
	var amounts []*engine.MetricDiff
	shown := 0
	for _, m := range d.Metrics {
		if e := m.Difference; e != nil && e.Unit != "" && e.Lower == nil {
			amounts = append(amounts, m)
		} else if shown++; shown <= mostMetrics {
			s.metricDiff(m)
		}
	}
	s.more("  ", shown-mostMetrics, "--metric NAME picks one")
	s.amounts(amounts)
	s.untested(d.Figures)
	if d.Traces != nil {
		s.traceDiff(d.Traces)
	}
	if len(d.Notes) > 0 {
		s.Line("")
		List(s, "  ", d.Notes, mostCaveats)
	}
}

func (s *Screen) metricDiff(m *engine.MetricDiff) {
	const indent = "    "
	style := answerStyles[m.Answer]
	s.Line("\n  %s  %s: %s", s.Paint(Bold, m.Name), s.answer(m), m.Why)
	if m.Difference == nil {
		return
	}
	e, direction := m.Difference, "higher"
	if e.LowerIsBetter {
		direction = "lower"
	}
	s.Line("%smean %s %s %s  %s", indent, figure(m.Baseline.Mean), s.arrow(), figure(m.Candidate.Mean), s.Paint(Dim, "("+direction+" is taken to be better)"))
	difference := &model.Estimate{Statistic: "difference", Value: e.Mean, Lower: e.Lower, Upper: e.Upper, Cases: e.Cases, Missing: e.Missing}
	if e.Mean != nil && e.Lower != nil {
		difference.Confidence, difference.AtLeast = 0.95, new(0.0)
		s.Line("%s%s", indent, s.Plot(difference, style))
		s.Line("%s%s", indent, difference)
	} else if e.Mean != nil {
		s.Line("%sdifference %s, %s, %d missing", indent, figure(e.Mean), model.Count(e.Cases, "case"), e.Missing)
		s.Line("%s%s", indent, s.Paint(Dim, "an interval needs a range that holds every score: --range "+m.Name+"=LOW,HIGH"))
	}
	if m.Worse.Count+m.Better.Count+m.Same > 0 {
		s.Line("%s%d worse, %d better, %d the same", indent, m.Worse.Count, m.Better.Count, m.Same)
	}
	for _, slice := range first(m.Slices, mostFindings) {
		where := "worse in"
		if slice.Concentrated {
			where = "the loss is concentrated in"
		}
		s.Line("%s%s %s, where %d of %s got worse", indent, where, s.Paint(Bold, slice.Name()), slice.Lost, model.Count(slice.Cases, "case"))
	}
	s.more(indent, len(m.Slices)-mostFindings, inJSON)
	if m.Broke.Count > 0 {
		s.Line("%s%s broke, by more than chance explains; any other that scored worse may be chance", indent, model.Count(m.Broke.Count, "case"))
	}
	s.changes(s.Paint(Red, "broke")+" ", m.Broke)
	others := engine.CaseChanges{Count: m.Worse.Count - m.Broke.Count}
	others.First = slices.DeleteFunc(slices.Clone(m.Worse.First), func(c engine.CaseChange) bool {
		return slices.ContainsFunc(m.Broke.First, func(broke engine.CaseChange) bool { return broke.Case == c.Case })
	})
	s.changes(s.Paint(Red, "worse")+" ", others)
	s.changes(s.Paint(Green, "better"), m.Better)
	s.ids("flaky, with passes and fails", m.Flaky)
	s.ids("no longer scored", m.Unscored)
	s.ids("dropped by the candidate", m.Dropped)
	s.ids("new in the candidate", m.New)
	s.ids("with one id and another input", m.NotTheSame)
}

func (s *Screen) answer(m *engine.MetricDiff) Styled {
	if m.Answer == engine.CannotTell {
		return s.Paint(answerStyles[m.Answer], model.UndecidedWord)
	}
	return s.Paint(answerStyles[m.Answer], string(m.Answer))
}

func (s *Screen) arrow() string {
	if s.Fancy {
		return "→"
	}
	return "->"
}

func (s *Screen) changes(label Styled, changes engine.CaseChanges) {
	width := 0
	for _, c := range changes.First {
		width = max(width, min(cellsOf(plain(c.Case)), 40))
	}
	for _, c := range changes.First {
		s.Line("      %s  %s  %s %s %s", label, padded(plain(c.Case), width), figure(&c.Baseline), s.arrow(), figure(&c.Candidate))
		s.keptFields("              ", c.Fields)
	}
	if len(changes.First) > 0 {
		s.more("              ", changes.Count-len(changes.First), moreCases)
	}
}

func (s *Screen) ids(what string, list engine.IDList) {
	if list.Count == 0 {
		return
	}
	names := strings.Join(list.First, ", ")
	if rest := list.Count - len(list.First); rest > 0 && names != "" {
		names += " and " + strconv.Itoa(rest) + " more"
	}
	s.Line("    %s  %s", s.Paint(Yellow, strconv.Itoa(list.Count)+" "+what), names)
}

// amounts prints a line for each metric such as latency, which has an answer and no interval.
func (s *Screen) amounts(amounts []*engine.MetricDiff) {
	mean := func(of *cases.Summary) Styled {
		if of.Missing > 0 {
			return plain(fmt.Sprintf("%s (%d missing)", figure(of.Mean), of.Missing))
		}
		return plain(figure(of.Mean))
	}
	var rows [][]Styled
	for _, m := range first(amounts, mostMetrics) {
		change := ""
		if before, by := m.Baseline.Mean, m.Difference.Mean; before != nil && by != nil && *before > 0 && *by != 0 {
			change = fmt.Sprintf("%+.1f%%", 100**by / *before)
		} else if m.Same > 0 && m.Worse.Count+m.Better.Count == 0 {
			change = "no case changed"
		}
		rows = append(rows, []Styled{
			plain(m.Name), mean(m.Baseline), plain(s.arrow()), mean(m.Candidate), s.Paint(Dim, m.Difference.Unit+" a case"), plain(change), s.answer(m),
		})
	}
	if len(rows) > 0 {
		s.Line("\n  %s", s.Paint(Dim, "Amounts: worse or better if the change is more than chance explains"))
		s.table("    ", rows)
	}
}

// untested prints the numbers that carry no interval, and so no answer.
func (s *Screen) untested(figures []engine.FigureDiff) {
	var rows [][]Styled
	for _, f := range first(figures, mostMetrics) {
		rows = append(rows, []Styled{plain(f.Name), plain(figure(&f.Baseline)), plain(s.arrow()), plain(figure(&f.Candidate)), s.Paint(Dim, "for the whole run; not a mean of cases")})
	}
	if len(rows) > 0 {
		s.Line("\n  %s", s.Paint(Dim, "With no interval, so a change may be chance"))
		s.table("    ", rows)
	}
}

func (s *Screen) traceDiff(d *engine.TraceDiff) {
	s.Line("\n  %s  %d different, %d the same", s.Paint(Bold, "traces"), d.Different, d.Same)
	s.ids("dropped by the candidate", d.Dropped)
	s.ids("new in the candidate", d.New)
	if d.Same+d.Different == 0 && d.Dropped.Count > 0 && d.New.Count > 0 {
		s.Line("    %s", s.Paint(Dim, "No id is on both sides. To pair traces by a field that names their case, give --set case=NAME. --baseline-trace ID --trace ID compares any two."))
	}
	for _, p := range d.Partings {
		fork, remark := p.Course, ""
		if fork == nil {
			fork, remark = &p.Fork, "; only payloads differ, not the steps taken"
		} else if fork.Event != p.Event {
			remark = fmt.Sprintf(", and takes another step at event %d", fork.Event)
		}
		s.Line("    %s parts at event %d%s", s.Paint(Bold, p.Trace), p.Event, remark)
		rows := s.forkRows(&p.Fork)
		if fork.Event != p.Event {
			rows = append(rows, s.forkRows(fork)...)
		}
		s.table("      ", rows)
	}
	s.more("    ", d.Different-len(d.Partings), moreCases)
}

// forkRows shows two events.
func (s *Screen) forkRows(f *engine.Fork) (rows [][]Styled) {
	events := [][]byte{f.Baseline, f.Candidate}
	for i, name := range []string{"baseline", "candidate"} {
		row := []Styled{"", s.Paint(Dim, "(ended)")}
		if events[i] != nil {
			row = s.eventRow(f.Event, events[i], events[1-i])
		}
		rows = append(rows, slices.Insert(row, 0, s.Paint(Dim, name)))
	}
	return rows
}
