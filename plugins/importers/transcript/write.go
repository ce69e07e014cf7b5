package transcript

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/evpipe/evpipe/core/ingest"
	"github.com/evpipe/evpipe/core/ingest/chat"
	"github.com/evpipe/evpipe/core/ingest/events"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/sdk"
)

var toolCalls = model.Metric{Name: "tool_calls", Unit: "calls", LowerIsBetter: true}

// A writer adds conversations to the run, and gathers what they show.
type writer struct {
	run      *sdk.RunWriter
	settings *settings
	keeper   chat.Keeper
	detector *events.Detector
	builder  events.Builder

	namer    ingest.CaseNamer
	sessions map[ingest.Key]session // those written so far
	// unmetered has the attempts so far, until one states its tokens.
	unmetered []sdk.Score
	metered   bool

	seen, partial  map[string]bool // types of event, and kept fields that some event lacks
	explained      map[string]bool // the codes of the notes that are given once
	models, passed []string
	formats        [mcpLog + 1]bool
	compacted      int
	// unflagged says that some result could not show a failure, and uncounted that some model calls are not shown.
	unflagged, uncounted bool
}

type session struct {
	id     string
	format format
}

func newWriter(run *sdk.RunWriter, s *settings) *writer {
	return &writer{
		run: run, settings: s, keeper: chat.NewKeeper(s.Keep, s.Redact), detector: s.Detector(),
		namer: ingest.CaseNamer{CaseKeys: s.caseKeys()}, sessions: map[ingest.Key]session{},
		seen: map[string]bool{}, partial: map[string]bool{}, explained: map[string]bool{},
	}
}

func (w *writer) write(c *conversation) error {
	named := w.name(c)
	id := named.ID
	c.link(w.settings.UntracedTools)
	w.builder.Seq = 0
	l := timeline{writer: w, Builder: &w.builder, of: c, opening: named.AddTo(nil)}
	l.writeAll()
	trace := w.run.EndTrace(sdk.Trace{ID: id, Gaps: c.gaps})
	for _, gap := range c.gaps {
		w.noteOnce(gap.Code, firstGap.With(id, gap))
	}
	if c.unordered {
		w.noteOnce(tiedSteps.Code, model.Unordered.With(tiedSteps.With(id)))
	}
	w.passed = addNames(w.passed, c.passed...)
	if w.formats[c.format], w.uncounted = true, w.uncounted || c.uncounted; c.compacted {
		w.compacted++
	}
	calls := float64(l.calls)
	if len(c.gaps) > 0 || !trace.Status.Ended() {
		calls, c.total = model.Missing(), noTokens
	}
	w.writeScores(c, named, calls)
	return w.run.Err()
}

func (w *writer) noteOnce(code string, note model.Note) {
	if !w.explained[code] {
		w.explained[code] = true
		w.run.AddNote(note)
	}
}

// name gives a conversation its case. With no key for one, its place in the files stands in.
func (w *writer) name(c *conversation) ingest.TraceCase {
	if c.id != "" {
		c.content = ""
	}
	key := ingest.KeyOf(c.session)
	earlier, repeated := w.sessions[key]
	if c.id = cmp.Or(c.id, earlier.id); w.settings.Case == "" {
		c.id = cmp.Or(c.id, c.place)
	}
	if c.session != "" {
		w.sessions[key] = session{c.id, c.format}
	}
	named := w.namer.Name(c.place, append([]string{c.id, c.attempt}, c.tags...))
	if repeated && earlier.format == c.format {
		c.addGap(lostStart.With())
	} else if repeated {
		w.noteOnce(sameSession.Code, sameSession.With(named.ID))
	}
	return named
}

// addNames adds to a short list of models, or of types of line.
func addNames(list []string, names ...string) []string {
	const most = 8
	for _, name := range names {
		if name != "" && len(list) < most && !slices.Contains(list, name) {
			list = append(list, name)
		}
	}
	return list
}

func (w *writer) writeScores(c *conversation, named ingest.TraceCase, calls float64) {
	score := sdk.Score{Case: named.Case, Attempt: named.Attempt, Content: c.content, Tags: named.Tags, Metric: toolCalls.Name, Value: calls}
	w.run.AddScore(score)
	if w.metered = w.metered || c.total.stated(); !w.metered {
		w.unmetered = append(w.unmetered, score)
		return
	}
	add := func(score sdk.Score, total tokens) {
		for i, metric := range [...]string{model.InputTokens.Name, model.OutputTokens.Name} {
			score.Metric, score.Value = metric, total[i]
			w.run.AddScore(score)
		}
	}
	for _, earlier := range w.unmetered {
		add(earlier, noTokens)
	}
	w.unmetered = nil
	add(score, c.total)
}

// finish fills in what is known of the run only at the end.
func (w *writer) finish() error {
	run, s := w.run, w.settings
	if run.Traces == 0 {
		return fmt.Errorf("%s: there is no conversation in it or in the other files", s.Path[0].Name)
	}
	if err := w.namer.RefuseUnseen("key", &w.namer); err != nil {
		return fmt.Errorf("%s: %w", s.Path[0].Name, err)
	}
	w.namer.Report(run)
	slices.Sort(w.models)
	run.System, run.Suite.Name = model.Versioned{Name: s.System, Version: strings.Join(w.models, ", ")}, s.Suite
	for _, metric := range [...]model.Metric{toolCalls, model.InputTokens, model.OutputTokens} {
		run.DescribeMetric(metric)
	}
	run.EventTypes = w.eventTypes()
	// No transcript has a model's whole input, and text has what it said.
	for _, field := range chat.PrivateFields {
		partial := w.partial[field] || (field == "input" || field == "output") && w.keeper.Wants(field)
		if partial {
			run.AddNote(notRecorded.With(field))
		}
		if partial || !s.Keep.Has(field) {
			run.Withheld = append(run.Withheld, field)
		}
	}
	w.detector.Describe(&run.Run)
	for _, tool := range s.UntracedTools {
		run.AddNote(model.UntracedTool.With(tool))
	}
	if len(w.passed) > 0 {
		run.AddNote(passedOver.With(model.List(w.passed)))
	}
	if w.compacted > 0 {
		run.AddNote(compacted.With(model.Count(w.compacted, "trace")))
	}
	return run.Err()
}

// eventTypes lists what every transcript of the run would show, so that no rule passes for want of the rest.
func (w *writer) eventTypes() []string {
	shown := maps.Clone(w.seen)
	for _, eventType := range slices.Concat(chat.CallEvents, w.settings.EventTypes) {
		shown[eventType] = true
	}
	onlyAgents := !w.formats[messageList] && !w.formats[trajectory] && !w.formats[mcpLog]
	// A program that shows one answer would have shown a rejection.
	if shown[model.ApprovalGranted] || onlyAgents {
		shown[model.ApprovalRejected] = true
	}
	shown[model.ToolError] = !w.unflagged
	shown[model.LLMRequest] = !w.uncounted
	shown[model.LLMResponse] = !w.formats[mcpLog]
	shown[model.LLMError] = onlyAgents && !w.formats[codexLog] && !w.formats[codexStream]
	maps.DeleteFunc(shown, func(_ string, can bool) bool { return !can })
	return slices.Sorted(maps.Keys(shown))
}
