package otlp

import (
	"bytes"
	"slices"
	"unicode"

	"github.com/evpipe/evpipe/core/ingest/chat"
	"github.com/evpipe/evpipe/core/model"
)

// This file finds, in one span, each framework's signs that the agent stopped to wait for approval.

func decisionType(approved bool) string {
	if approved {
		return model.ApprovalGranted
	}
	return model.ApprovalRejected
}

func (r *reducer) describeAgent(s *span, d *description) {
	s.flags |= fromGraph.when(d.has(graphNode))
	// Vercel AI lists the questions in the run's output, and the answers in the input of the next.
	output, input := d.text(modelOutput), d.text(modelInput)
	if bytes.Contains(output, []byte("approval")) {
		for _, call := range r.chat.Reply(output).Calls {
			if call.NeedsApproval {
				r.addQuestion(s, call)
			}
		}
	}
	if bytes.Contains(input, []byte("approval")) {
		var h chat.History
		r.chat.AddHistory(&h, input, false)
		r.describeHistory(s, h)
	}
	// Pydantic AI ends the run with the calls that it holds.
	if result := d.text(finalResult); bytes.Contains(result, []byte(`"approvals"`)) {
		v, _ := r.embedded.ParseInPlace(result)
		for _, call := range v.GetArray("approvals") {
			if name := string(call.GetStringBytes("tool_name")); name != "" && call.Exists("tool_call_id") {
				r.addQuestion(s, chat.Call{ID: string(call.GetStringBytes("tool_call_id")), Name: name})
			}
		}
	}
	// Strands ends it with the interrupts that were raised.
	if string(d.text(finishReason)) == "interrupt" || bytes.Contains(output, []byte(`"finish_reason": "interrupt"`)) {
		reason := slices.Concat(output, d.text(toolResult))
		s.interrupt(reason, bytes.Contains(reason, []byte(":before_tool_call:")))
	}
}

func (r *reducer) addQuestion(s *span, call chat.Call) {
	s.signals = append(s.signals, mark{eventType: model.ApprovalRequested, tool: call.Name, callID: call.ID})
}

// describeInterrupt reads the exceptions by which LangGraph pauses or hands over. It reports whether
// the span's exception is one of them, and so no failure.
func (r *reducer) describeInterrupt(s *span, class, message []byte) bool {
	if len(class)+len(message) == 0 {
		return false
	}
	is := func(name string) bool {
		return bytes.HasSuffix(class, []byte(name)) || bytes.HasPrefix(message, []byte(name+"("))
	}
	if is("GraphInterrupt") || is("NodeInterrupt") {
		s.interrupt(message, bytes.Contains(message, []byte("action_requests")) || bytes.Contains(message, []byte("actionRequests")))
		s.flags |= needsApproval.when(s.kind == toolCall)
		return true
	}
	return is("ParentCommand")
}

// interrupt keeps the words of the reason, which tell the calls that it is about from others made with them.
func (s *span) interrupt(reason []byte, isGate bool) {
	const mostWords = 1000
	s.flags |= interrupted | gated.when(isGate)
	for word := range bytes.FieldsFuncSeq(reason, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '_' && r != '-' }) {
		if len(s.mentions) < mostWords {
			s.mentions = append(s.mentions, hash(word))
		}
	}
}
