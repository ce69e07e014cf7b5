package otlp

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/hex"
	"math"
	"slices"
	"strconv"

	"github.com/evpipe/evpipe/core/canon"
	"github.com/evpipe/evpipe/core/ingest/chat"
	"github.com/evpipe/evpipe/core/ingest/events"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/sdk"
)

func isRefusal(eventType string) bool {
	return eventType == model.PolicyViolation || eventType == model.ApprovalRejected
}

const millisecond = 1_000_000

// A moment is one event to be.
type moment struct {
	events.Instant
	node *node
	mark int32 // index in the node's marks, or in the conversation's asks
}

func momentAt(nanos uint64, n *node, mark int32, phase events.Phase) moment {
	return moment{events.Instant{Nanos: nanos, Phase: phase}, n, mark}
}

// A timeline turns conversations into events. It is reused from trace to trace.
type timeline struct {
	// kept is what the pipeline keeps. With a detector, spans hold more than that.
	kept     chat.Keeper
	detector *events.Detector

	moments []moment
	of      *conversation
	tick    uint64
	running []*node // the tool calls that have begun and not ended
	crowded bool    // more ran at once than running holds, so some overlaps are not listed
	run     *sdk.RunWriter
	scratch []byte
	events.Builder
}

// arrange puts a conversation's moments in order. It reports whether the order of some
// is a matter of the rules above, and not of the clock.
func (l *timeline) arrange(c *conversation) (tied bool) {
	// The JavaScript SDK rounds each span's start down to a millisecond.
	tick := uint64(millisecond)
	if slices.ContainsFunc(c.calls, func(n *node) bool { return n.start%millisecond != 0 }) {
		tick = 1
	}
	l.of, l.tick, l.moments, l.running = c, tick, l.moments[:0], l.running[:0]
	for _, t := range c.turns {
		for n := range t.all() {
			l.addMoments(n, tick)
		}
	}
	for i := range c.asks {
		if a := &c.asks[i]; a.pause != nil {
			l.addApproval(a, int32(i))
		}
	}
	l.addTurns()
	slices.SortFunc(l.moments, compareMoments)
	for i := 1; i < len(l.moments); i++ {
		a, b := l.moments[i-1], l.moments[i]
		if a.node != b.node && events.RefusedCallStarts <= a.Phase && a.Phase <= events.CallStarts && b.Phase != events.TurnEnds && b.Nanos-a.Nanos < tick {
			return true
		}
	}
	return false
}

func (l *timeline) addMoments(n *node, tick uint64) {
	starts := events.CallStarts
	for i, m := range n.marks {
		at := momentAt(m.time, n, int32(i), events.OtherMark)
		if n.isCall() {
			at.Nanos = max(at.Nanos, n.start)
		}
		if isRefusal(m.eventType) {
			at.Nanos, at.Phase = at.Nanos-at.Nanos%tick, events.Refusal
			if at.Nanos == n.start {
				starts = events.RefusedCallStarts
			}
		}
		l.moments = append(l.moments, at)
	}
	if n.isCall() {
		l.moments = append(l.moments, momentAt(n.start, n, 0, starts))
	}
	if n.isCall() && n.end != 0 {
		l.moments = append(l.moments, momentAt(max(n.end, n.start), n, 0, events.CallEnds))
	}
}

// addApproval leaves out the types of event that the program records itself, as each would count twice.
func (l *timeline) addApproval(a *ask, index int32) {
	asked, own := a.pausedAt, l.of.ownMarks
	if a.decision != "" {
		asked = min(asked, a.decidedAt)
		if !slices.Contains(own, a.decision) && !slices.Contains(own, model.ApprovalRejected) {
			l.moments = append(l.moments, momentAt(a.decidedAt, a.decider, index, events.ApprovalAnswered))
		}
	}
	if !slices.Contains(own, model.ApprovalRequested) {
		l.moments = append(l.moments, momentAt(asked, a.pause, index, events.ApprovalAsked))
	}
}

// addTurns puts a start and an ending around the moments of each turn. A turn without its root
// gets no ending: the root is exported last, so it is what a cut takes first.
func (l *timeline) addTurns() {
	for _, t := range l.of.turns {
		t.first, t.last = math.MaxUint64, 0
	}
	for _, at := range l.moments {
		t := at.node.turn
		t.first, t.last = min(t.first, at.Nanos), max(t.last, at.Nanos)
	}
	for _, t := range l.of.turns {
		lead, root := t.lead(), t.root()
		if t.first > t.last {
			t.first, t.last = lead.start, lead.start
		}
		l.moments = append(l.moments, momentAt(t.first, lead, 0, events.TurnStarts))
		if root != nil && root.end != 0 {
			l.moments = append(l.moments, momentAt(t.last, root, 0, events.TurnEnds))
		}
	}
}

func compareMoments(a, b moment) int {
	if order := a.Compare(b.Instant); order != 0 {
		return order
	}
	nesting := cmp.Compare(a.node.depth, b.node.depth)
	if a.Phase == events.CallEnds {
		nesting = -nesting
	}
	if order := cmp.Or(nesting, cmp.Compare(a.node.end, b.node.end), cmp.Compare(a.node.id, b.node.id)); order != 0 {
		return order
	}
	return cmp.Or(cmp.Compare(a.node.sum(), b.node.sum()), cmp.Compare(a.mark, b.mark))
}

// write adds the arranged events to a run. Turns that overlap share one start and one ending.
func (l *timeline) write(run *sdk.RunWriter, startPayload []byte) {
	l.run, l.Seq, l.crowded = run, 0, false
	var failure *node
	open := 0
	for _, at := range l.moments {
		switch n := at.node; at.Phase {
		case events.TurnStarts:
			if open++; open == 1 {
				l.Payload = append(l.Payload, bytes.TrimSuffix(startPayload, []byte("}"))...)
				l.emit(model.RunStarted, nil)
			}
		case events.TurnEnds:
			if n.has(errorStatus) {
				failure = n
			}
			if open--; open == 0 {
				l.writeEnding(failure)
				failure = nil
			}
		case events.ApprovalAsked:
			l.writeMark(l.of.asks[at.mark].mark(model.ApprovalRequested), n)
		case events.ApprovalAnswered:
			a := &l.of.asks[at.mark]
			l.writeMark(a.mark(a.decision), n)
		case events.Refusal, events.OtherMark:
			l.writeMark(n.marks[at.mark], n)
		default:
			if n.kind == toolCall {
				l.writeTool(n, at.Phase == events.CallEnds)
			} else {
				l.writeModel(n, at.Phase == events.CallEnds)
			}
		}
	}
}

func (l *timeline) writeEnding(failure *node) {
	if failure == nil {
		l.emit(model.RunFinished, nil)
		return
	}
	l.addError(failure)
	l.emit(model.RunFailed, nil)
}

// writeHosted writes the calls that the provider ran within a model call, and that have no span.
func (l *timeline) writeHosted(n *node) {
	for _, a := range l.of.asks[n.firstAsk:][:len(n.requests)] {
		if a.flags&hosted != 0 && a.ran == nil {
			call := node{span: span{id: n.id, flags: a.flags, name: a.name, callID: a.id, input: a.args, output: a.result}, agent: n.agent}
			l.writeTool(&call, false)
			l.writeTool(&call, true)
		}
	}
}

// The functions below add a payload's members in c1's order, that of their keys.

func (l *timeline) writeMark(m mark, n *node) {
	l.addKept(argsField, m.args)
	l.AddString("call_id", m.callID)
	l.AddString("tool", m.tool)
	l.emit(m.eventType, n)
}

func (l *timeline) writeTool(n *node, ends bool) {
	l.addKept(argsField, n.input)
	l.Payload = l.appendCallID(l.Key("call_id"), n)
	if !ends {
		l.addDetected(n.input, !n.has(unknownArgs))
	}
	if ends {
		l.running = slices.DeleteFunc(l.running, func(other *node) bool { return other == n })
	} else if n.turn != nil { // a call that the provider ran has no times of its own
		l.addOverlaps(n)
	}
	eventType := model.ToolCalled
	switch {
	case ends && n.has(failed):
		eventType = model.ToolError
		l.addError(n)
	case ends:
		eventType = model.ToolResult
		l.addDetected(n.output, !n.has(unknownResult))
		l.addKept(resultField, n.output)
	}
	l.AddString("tool", n.name)
	l.emit(eventType, n)
}

func (l *timeline) writeModel(n *node, ends bool) {
	if ends {
		l.writeHosted(n)
	}
	l.Payload = l.appendCallID(l.Key("call_id"), n)
	switch {
	case !ends:
		l.AddJSON(inputField, n.input)
		l.AddString("model", n.name)
		l.emit(model.LLMRequest, n)
	case n.has(failed):
		l.addError(n)
		l.AddString("model", n.name)
		l.emit(model.LLMError, n)
	default:
		l.addDetected(n.text, !n.has(unknownText))
		l.addTokens("input_tokens", n.inputTokens)
		l.AddString("model", n.name)
		l.AddJSON(outputField, n.output)
		l.addTokens("output_tokens", n.outputTokens)
		l.addKept(textField, n.text)
		l.emit(model.LLMResponse, n)
	}
}

func (l *timeline) addError(n *node) {
	l.AddJSON(errorField, n.errorText)
	l.AddString("error_type", n.errorType)
}

// appendCallID appends a tool call's id, or else the span's.
func (l *timeline) appendCallID(dst []byte, n *node) []byte {
	if n.kind != modelCall && n.callID != "" {
		return canon.AppendString(dst, n.callID)
	}
	l.scratch = binary.BigEndian.AppendUint64(l.scratch[:0], n.id)
	return append(hex.AppendEncode(append(dst, '"'), l.scratch), '"')
}

// maxOverlaps is how many calls may run side by side before their order counts as unknown.
const maxOverlaps = 256

var crowded = model.Define("otlp.crowded", "more than {limit} tool calls run at once in trace {trace}", "limit", "trace")

// addOverlaps lists the tool calls that run beside one as it begins. A start that was rounded down does not make an
// overlap.
func (l *timeline) addOverlaps(n *node) {
	listed := false
	for _, other := range l.running {
		if other.end < n.start+l.tick && other.start != n.start || n.isUnder(other) {
			continue
		}
		if !listed {
			l.Payload, listed = append(l.Key("overlaps"), '['), true
		}
		l.Payload = append(l.appendCallID(l.Payload, other), ',')
	}
	if listed {
		l.Payload[len(l.Payload)-1] = ']'
	}
	if len(l.running) == maxOverlaps {
		l.running, l.crowded = l.running[1:], true
	}
	l.running = append(l.running, n)
}

func (l *timeline) addTokens(key string, plusOne uint64) {
	if plusOne > 0 {
		l.Payload = strconv.AppendUint(l.Key(key), plusOne-1, 10)
	}
}

func (l *timeline) addKept(field, text string) {
	if l.detector != nil {
		text = l.kept.Narrow(field, text)
	}
	l.AddJSON(field, text)
}

func (l *timeline) addDetected(text string, whole bool) {
	if l.detector != nil {
		l.AddJSON(events.DetectedField, string(l.detector.Detect([]byte(text), whole)))
	}
}

// emit adds the event. Its node is the agent that it happened in.
func (l *timeline) emit(eventType string, n *node) {
	agent := ""
	if n != nil && n.agent != nil {
		agent = n.agent.name
	}
	l.run.AddEvent(l.End(eventType, agent))
}
