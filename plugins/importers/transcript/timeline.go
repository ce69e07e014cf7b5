package transcript

import (
	"bytes"
	"slices"
	"strconv"

	"github.com/evpipe/evpipe/core/canon"
	"github.com/evpipe/evpipe/core/ingest/chat"
	"github.com/evpipe/evpipe/core/ingest/events"
	"github.com/evpipe/evpipe/core/model"
)

// maxOverlaps is how many calls may run side by side before their order counts as unknown.
const maxOverlaps = 256

// A timeline writes one conversation's events. It adds a payload's members in the order of their keys.
type timeline struct {
	*writer
	*events.Builder
	of      *conversation
	opening []byte // the payload of run_started
	asked   string // what users have said since the model was last called, if that is kept
	running []*item
	calls   int
	replies int
	// open says that a turn has started, busy that something has happened in it, marked that the log
	// will say when it ends, and answered that the model has had the last word.
	open, busy, marked, answered bool
}

func (l *timeline) writeAll() {
	c := l.of
	for i := range c.items {
		switch it := &c.items[i]; {
		case it.agent != "" && (it.kind == prompt || it.kind == begin || it.kind == end):
		case it.kind == prompt:
			if l.busy && !l.marked && len(l.running) == 0 {
				l.end(model.RunFinished)
			}
			l.start()
			l.answered, l.asked = false, joinLines(l.asked, it.value)
		case it.kind == begin:
			l.start()
			l.marked = true
		case it.kind == end:
			l.end(it.name)
		case it.kind == reply:
			l.writeReply(it)
		case it.kind == call && it.has(started):
			l.writeCall(it)
		case it.kind == outcome && it.partner != none && !c.items[it.partner].has(hosted):
			l.writeOutcome(&c.items[it.partner], it)
		case it.kind == answer && it.partner != none:
			l.writeAnswer(&c.items[it.partner])
		case it.kind == mark:
			l.start()
			l.writeGuard(it.name, &item{id: it.id, name: it.ref, value: it.value, agent: it.agent, flags: it.flags})
		}
	}
	if l.Seq == 0 {
		l.start()
	}
	switch {
	case !l.open || l.marked || len(l.running) > 0:
	case l.answered || c.format == mcpLog || c.format == messageList && l.settings.OpenEnded && l.replies > 0:
		l.end(model.RunFinished)
	case c.format == messageList:
		c.addGap(endsOpen.With())
	}
}

func (l *timeline) emit(eventType, agent string) {
	l.seen[eventType] = true
	l.run.AddEvent(l.End(eventType, agent))
}

func (l *timeline) start() {
	if !l.open {
		l.Payload = append(l.Payload, bytes.TrimSuffix(l.opening, []byte("}"))...)
		l.emit(model.RunStarted, "")
		l.open, l.busy = true, false
	}
}

func (l *timeline) end(eventType string) {
	if eventType != model.RunFinished {
		l.start()
	}
	if l.open {
		l.emit(eventType, "")
	}
	l.open, l.busy, l.marked = false, false, false
}

func (l *timeline) writeReply(it *item) {
	l.start()
	l.busy, l.replies = true, l.replies+1
	id := "reply-" + strconv.Itoa(l.replies)
	l.models = addNames(l.models, it.name)
	if l.of.format != codexStream {
		l.AddString("call_id", id)
		if it.agent == "" && l.asked != "" {
			l.AddJSON("input", l.keeper.Narrow("input", `[{"content":`+string(canon.AppendString(nil, l.asked))+`,"role":"user"}]`))
			l.asked = ""
		}
		l.AddString("model", it.name)
		l.emit(model.LLMRequest, it.agent)
	}
	items := l.of.items
	for at := it.next; at != none; at = items[at].next {
		if each := &items[at]; each.has(hosted) && each.partner != none {
			l.writeCall(each)
			l.writeOutcome(each, &items[each.partner])
		}
	}
	l.AddString("call_id", id)
	if it.has(failed) {
		l.AddString("model", it.name)
		l.emit(model.LLMError, it.agent)
	} else {
		var said string
		if l.detector != nil || l.keeper.Wants("text") {
			said = string(canon.AppendString(nil, it.value))
		}
		l.addDetected(said, it)
		l.addTokens("input_tokens", it.tokens[0])
		l.AddString("model", it.name)
		l.addTokens("output_tokens", it.tokens[1])
		if l.note("text", it); !it.has(unknown) {
			l.AddJSON("text", l.keeper.Narrow("text", said))
		}
		l.emit(model.LLMResponse, it.agent)
	}
	// A model that only gave its answer through a tool waits for nothing.
	answered := !it.has(goesOn) || it.next != none
	for at := it.next; at != none; at = items[at].next {
		if each := &items[at]; !each.has(hosted) {
			l.writeCall(each)
			answered = answered && (each.has(optional) || chat.GivesAnswer(each.name))
		}
	}
	if it.agent == "" {
		l.answered = answered
	}
}

func (l *timeline) addTokens(key string, count float64) {
	if !model.IsMissing(count) {
		l.Payload = strconv.AppendInt(l.Key(key), int64(count), 10)
	}
}

// writeCall writes a call as the model makes it. One that is not known to have run is no tool_called.
func (l *timeline) writeCall(it *item) {
	l.start()
	l.busy = true
	var result flag
	if it.partner != none {
		result = l.of.items[it.partner].flags
	}
	if it.has(asked) || result&(rejected|granted) != 0 {
		l.writeGuard(model.ApprovalRequested, it)
	}
	if it.has(asked) || result&rejected != 0 || it.partner == none && !it.has(started) {
		return
	}
	if result&granted != 0 {
		l.writeGuard(model.ApprovalGranted, it)
	}
	l.writeCalled(it)
}

func (l *timeline) writeCalled(it *item) {
	l.calls++
	l.addKept("args", it)
	l.AddString("call_id", it.id)
	l.addDetected(it.value, it)
	listed := false
	for _, other := range l.running {
		if other.has(delegates) && other.agent != it.agent { // the call is inside that one
			continue
		}
		if !listed {
			l.Payload, listed = append(l.Key("overlaps"), '['), true
		}
		l.Payload = append(canon.AppendString(l.Payload, other.id), ',')
	}
	if listed {
		l.Payload[len(l.Payload)-1] = ']'
	}
	if len(l.running) == maxOverlaps {
		l.running, l.of.unordered = l.running[1:], true
	}
	l.running = append(l.running, it)
	l.AddString("tool", it.name)
	l.emit(model.ToolCalled, it.agent)
}

func (l *timeline) writeAnswer(of *item) {
	if l.start(); of.has(rejected) {
		l.writeGuard(model.ApprovalRejected, of)
		return
	}
	if l.writeGuard(model.ApprovalGranted, of); of.partner != none && !l.of.items[of.partner].has(rejected) {
		l.writeCalled(of)
	}
}

func (l *timeline) writeOutcome(of, it *item) {
	l.start()
	if of.has(rejected) {
		return
	}
	if it.has(rejected) {
		l.writeGuard(model.ApprovalRejected, of)
		return
	}
	if of.has(asked) && !of.has(granted) { // it ran, though no answer was recorded
		l.writeCalled(of)
	}
	l.running = slices.DeleteFunc(l.running, func(other *item) bool { return other == of })
	l.unflagged = l.unflagged || !it.has(flagged|failed)
	eventType := model.ToolResult
	l.addKept("args", of)
	if l.AddString("call_id", of.id); it.has(failed) {
		eventType = model.ToolError
		l.addKept("error", it)
		l.AddString("error_type", "_OTHER")
	} else {
		l.addDetected(it.value, it)
		l.addKept("result", it)
	}
	l.AddString("tool", of.name)
	l.emit(eventType, of.agent)
}

func (l *timeline) writeGuard(eventType string, of *item) {
	l.addKept("args", of)
	l.AddString("call_id", of.id)
	l.AddString("tool", of.name)
	l.emit(eventType, of.agent)
}

// addKept adds an item's value. With a detector, items hold more than the pipeline keeps.
func (l *timeline) addKept(field string, it *item) {
	if l.note(field, it); l.detector == nil {
		l.AddJSON(field, it.value)
	} else {
		l.AddJSON(field, l.keeper.Narrow(field, it.value))
	}
}

func (l *timeline) addDetected(text string, it *item) {
	if l.detector != nil {
		l.AddJSON(events.DetectedField, string(l.detector.Detect([]byte(text), !it.has(unknown))))
	}
}

// note remembers that a kept field is not all there.
func (l *timeline) note(field string, it *item) {
	if it.has(unknown) && l.keeper.Wants(field) {
		l.partial[field] = true
	}
}
