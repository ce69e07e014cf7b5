package inspect

import (
	"cmp"
	"slices"
	"time"

	"github.com/evpipe/evpipe/core/canon"
	"github.com/evpipe/evpipe/core/ingest/events"
	"github.com/evpipe/evpipe/core/ingest/jsonio"
	"github.com/evpipe/evpipe/core/x/fileio"
)

// maxNesting limits events inside events, which older logs use for subtasks.
const maxNesting = 64

// maxParts limits one sample's events and messages, and its attachments, which are held in memory.
const maxParts = 500_000

var errParts = fileio.LimitErrorf("a sample has more than the limit of %d events, messages or attachments; leave it out of the log", maxParts)

// A transcript holds the calls that were made in one sample. Without full it
// has only what tells the system's tokens from the graders'.
type transcript struct {
	full     bool
	hasPanel bool // so the grades in replies are needed
	keep     keepList
	detector *events.Detector

	parts   int // events and messages so far
	events  []*event
	retries int    // earlier tries of the sample, which raised errors
	limit   string // the kind of limit that ended it

	// From the conversation, for calls that have no event of their own.
	replies []*event
	answers map[string]outcome // by call id

	scorerSpans map[string]string // the scorer's name, by span
	stepScorer  string
	scorerSteps int // open ones; older logs have steps in place of spans
}

// reads reports whether a field of events is needed, to keep or to search.
func (t *transcript) reads(field string) bool { return t.keep.hasPart(field) || t.detector != nil }

// An event is a model call, a tool call, an approval or a subtask. Other
// kinds use the same fields while they are read.
type event struct {
	kind       string
	start, end time.Time // zero if not recorded
	pending    bool
	grading    bool // made by a scorer
	overseeing bool // made by an approver or another monitor of the agent
	children   []*event

	call       // of a tool or an approval
	outcome    // of a tool or a model
	decision   string
	hostedCall bool

	model      string
	usage      usage
	cached     bool
	reply      string // the id of the answer, which a cache keeps
	fallback   string // the model that answered in its place
	scorer     string // that made the call
	grade      byte   // in its reply, if that is needed
	stopReason string
	said       []string // the parts of its text, if that is kept
	recorded   bool     // its answer is in the log
	requested  []call   // by the model
	hosted     []*event // the tool calls that the model's provider ran itself

	span, parentSpan, spanType, action, name string
}

// A call names a tool call. args is c1 text, and nil unless some of it is kept.
type call struct {
	id, tool string
	args     []byte
}

// An outcome is how a call ended. Its texts are empty unless they are kept.
type outcome struct {
	failed               bool
	errorType, errorText string
	result               []byte // c1 text
}

func (t *transcript) readEvents(s *jsonio.Stream, into *[]*event, depth int) error {
	if depth > maxNesting {
		return s.Errorf("%w", fileio.LimitErrorf("events are nested deeper than the limit of %d; leave that sample out of the log", maxNesting))
	}
	e := new(event)
	return t.eachPart(s, func() error {
		*e = event{}
		if err := s.Object(func(key string) error { return t.readEventMember(s, e, key, depth) }); err != nil {
			return err
		}
		if t.place(e) {
			*into, e = append(*into, e), new(event)
		}
		return nil
	})
}

// eachPart is Stream.Array for a list of events or messages.
func (t *transcript) eachPart(s *jsonio.Stream, read func() error) error {
	return s.Array(func() error {
		if t.parts++; t.parts > maxParts {
			return s.Errorf("%w", errParts)
		}
		return read()
	})
}

// place works out whose event it is, and reports whether it is one to hold on to.
func (t *transcript) place(e *event) bool {
	isScorer := e.spanType == "scorer" || e.spanType == "scorers"
	switch e.kind {
	case "span_begin":
		scorer, within := t.scorerSpans[e.parentSpan]
		if scorer == "" && e.spanType == "scorer" {
			scorer = e.name
		}
		if isScorer || within {
			if t.scorerSpans == nil {
				t.scorerSpans = map[string]string{}
			}
			t.scorerSpans[e.id] = scorer
		}
	case "step":
		if isScorer && e.action == "begin" {
			t.scorerSteps, t.stepScorer = t.scorerSteps+1, e.name
		} else if isScorer {
			t.scorerSteps = max(t.scorerSteps-1, 0)
		}
	case "model", "tool", "approval", "subtask":
		scorer, within := t.scorerSpans[e.span]
		e.grading = e.grading || t.scorerSteps > 0 || e.span != "" && within
		e.scorer = cmp.Or(scorer, t.stepScorer)
		return true
	}
	return false
}

func (t *transcript) readEventMember(s *jsonio.Stream, e *event, key string, depth int) error {
	switch key {
	case "event":
		return readText(s, &e.kind)
	case "id":
		return readText(s, &e.id)
	case "span_id":
		return readText(s, &e.span)
	case "parent_id":
		return readText(s, &e.parentSpan)
	case "type":
		return readText(s, &e.spanType)
	case "name":
		return readText(s, &e.name)
	case "model":
		return readText(s, &e.model)
	case "action":
		return readText(s, &e.action)
	case "origin":
		return s.Visit(func(v *jsonio.Value) {
			origin := string(v.GetStringBytes())
			e.grading, e.overseeing = origin == "scorer", origin == "approval" || origin == "review" || origin == "sentinel"
		})
	case "cache":
		return s.Visit(func(v *jsonio.Value) { e.cached = string(v.GetStringBytes()) == "read" })
	case "output":
		if e.is("model") {
			return s.Visit(func(v *jsonio.Value) { t.readOutput(e, v) })
		}
	case "events":
		if s.Peek() == '[' {
			return t.readEvents(s, &e.children, depth+1)
		}
	default:
		if t.full && e.is("model", "tool", "approval") {
			return t.readCallMember(s, e, key)
		}
	}
	return nil
}

// is reports whether the event is of one of the kinds, or has yet to say its kind.
func (e *event) is(kinds ...string) bool { return e.kind == "" || slices.Contains(kinds, e.kind) }

// readCallMember reads what only a trace needs.
func (t *transcript) readCallMember(s *jsonio.Stream, e *event, key string) error {
	var read func(*jsonio.Value)
	switch {
	case key == "timestamp":
		read = func(v *jsonio.Value) { e.start = timeOf(v) }
	case key == "completed":
		read = func(v *jsonio.Value) { e.end = timeOf(v) }
	case key == "pending":
		read = func(v *jsonio.Value) { e.pending = v.GetBool() }
	case key == "failed":
		read = func(v *jsonio.Value) { e.failed = e.failed || v.GetBool() }
	case key == "error":
		read = func(v *jsonio.Value) { t.readError(&e.outcome, v) }
	case key == "function":
		return readText(s, &e.tool)
	case key == "decision":
		return readText(s, &e.decision)
	case key == "arguments" && t.reads("args"):
		read = func(v *jsonio.Value) { e.args = c1Of(v) }
	case key == "result" && t.reads("result"):
		read = func(v *jsonio.Value) { e.result = c1Of(v) }
	case (key == "call" || key == "modified") && e.is("approval"):
		// An approver that changes a call has approved the changed one, which comes later.
		read = func(v *jsonio.Value) {
			if v.Exists("function") {
				e.call = t.callOf(v)
			}
		}
	default:
		return nil
	}
	return s.Visit(read)
}

func (t *transcript) readOutput(e *event, output *jsonio.Value) {
	e.usage.add(output.Get("usage"))
	e.reply = jsonio.Text(output.Get("choices", "0", "message", "id"))
	e.fallback = jsonio.Text(output.Get("fallback", "fallback_model"))
	if t.hasPanel {
		e.grade = gradeIn(output)
	}
	if t.full {
		e.stopReason = jsonio.Text(output.Get("choices", "0", "stop_reason"))
		t.readError(&e.outcome, output.Get("error"))
		t.readRequests(e, output.Get("choices", "0", "message"))
		if t.reads("text") {
			e.said, e.recorded = outputParts(output), output.Exists("choices", "0", "message", "content")
		}
	}
}

// readRequests reads the tool calls that an assistant message asks for.
func (t *transcript) readRequests(e *event, message *jsonio.Value) {
	for _, requested := range message.GetArray("tool_calls") {
		e.requested = append(e.requested, t.callOf(requested))
	}
	for _, part := range message.GetArray("content") {
		if string(part.GetStringBytes("type")) == "tool_use" {
			e.hosted = append(e.hosted, t.hostedCall(part))
		}
	}
}

// hostedCall reads a call that the provider ran. Inspect has its arguments as a string, which often holds JSON.
func (t *transcript) hostedCall(part *jsonio.Value) *event {
	e := &event{call: t.callOf(part), hostedCall: true}
	// A provider has its own names for the steps of a search, such as open_page.
	if e.tool = jsonio.Text(part.Get("name")); e.tool == "" || jsonio.Text(part.Get("tool_type")) == "web_search" {
		e.tool = jsonio.Text(part.Get("tool_type"))
	}
	t.readError(&e.outcome, part.Get("error"))
	if t.reads("result") {
		e.result = c1Of(part.Get("result"))
	}
	return e
}

func (t *transcript) callOf(v *jsonio.Value) call {
	c := call{id: jsonio.Text(v.Get("id")), tool: jsonio.Text(v.Get("function"))}
	if t.reads("args") {
		c.args = c1Of(v.Get("arguments"))
	}
	return c
}

// readError reads a tool's error, which is an object, or a model's, which is a string.
func (t *transcript) readError(o *outcome, v *jsonio.Value) {
	if jsonio.Text(v) == "" {
		return
	}
	o.failed, o.errorType = true, jsonio.Text(v.Get("type"))
	if t.keep.has("error") {
		o.errorText = jsonio.Text(cmp.Or(v.Get("message"), v))
	}
}

func (t *transcript) readMessage(message *jsonio.Value) {
	if string(message.GetStringBytes("source")) == "input" {
		return // an example in the prompt, and nothing that happened
	}
	switch string(message.GetStringBytes("role")) {
	case "assistant":
		reply := &event{kind: "model", model: jsonio.Text(message.Get("model"))}
		t.readRequests(reply, message)
		if t.reads("text") {
			reply.said, reply.recorded = textParts(message), true
		}
		t.replies = append(t.replies, reply)
	case "tool":
		var answer outcome
		t.readError(&answer, message.Get("error"))
		if t.reads("result") {
			answer.result = c1Of(message.Get("content"))
		}
		if t.answers == nil {
			t.answers = map[string]outcome{}
		}
		t.answers[jsonio.Text(message.Get("tool_call_id"))] = answer
	}
}

// splitUsage sums the model calls of the system and of the graders. Like
// Inspect, it counts nothing for a reply that came from the cache.
func (t *transcript) splitUsage() (own, graders usage) {
	var sum func(events []*event, grading bool)
	sum = func(events []*event, grading bool) {
		for _, e := range events {
			sum(e.children, grading || e.grading)
			switch {
			case e.cached:
			case grading || e.grading:
				graders.merge(e.usage)
			default:
				own.merge(e.usage)
			}
		}
	}
	sum(t.events, false)
	return own, graders
}

func readText(s *jsonio.Stream, into *string) error {
	return s.Visit(func(v *jsonio.Value) { *into = jsonio.Text(v) })
}

// timeOf reads a time. Older logs give no zone, which does not affect their order.
func timeOf(v *jsonio.Value) time.Time {
	text := string(v.GetStringBytes())
	when, err := time.Parse(time.RFC3339, text)
	if err != nil {
		when, _ = time.Parse("2006-01-02T15:04:05", text)
	}
	return when
}

// c1Of returns a value's c1 text, or nil for nil.
func c1Of(v *jsonio.Value) []byte {
	if v == nil {
		return nil
	}
	text, err := canon.Append(nil, jsonio.Append(nil, v))
	if err != nil { // nested past c1's limit, so it is kept as text
		return canon.AppendString(nil, jsonio.Text(v))
	}
	return text
}
