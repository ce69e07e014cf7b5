package trajectory

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/evpipe/evpipe/core/canon"
	"github.com/evpipe/evpipe/core/check/contract"
	"github.com/evpipe/evpipe/core/model"
)

// A reading is what one trace shows of its case and its calls.
type reading struct {
	*Rule
	caseName string
	calls    []call
	replies  int
	// asked says that a reply lists tool calls, and answered that the trace shows what came of some call.
	asked, answered bool
	// isCalled has the tools that were called so far.
	isCalled map[string]bool
	// doubt is the first sign of a call that has no event, and twoCases that of another case.
	doubt, twoCases model.Note
	isHarmless      map[string]bool // types of event that are known not to be calls
}

func (r *reading) begin(*model.Trace) error {
	clear(r.isCalled)
	*r = reading{Rule: r.Rule, calls: r.calls[:0], isCalled: r.isCalled, isHarmless: r.isHarmless}
	return nil
}

func (r *reading) event(_ *model.Trace, position int, event model.Event) error {
	switch string(event.Type) {
	case model.RunStarted:
		name := nameOf(objectOf(event.Payload()).first("case", "case_id", "test_case"))
		if r.caseName = cmp.Or(r.caseName, name); name != "" && name != r.caseName {
			r.twoCases = severalCases.With(shorten(r.caseName), shorten(name))
		}
	case model.LLMResponse:
		r.replies++
		r.asked = r.asked || !r.answered && bytes.HasPrefix(canon.Member(event.Payload(), "tool_calls"), []byte("[{"))
	case model.PolicyViolation, model.ApprovalRejected:
		r.answered = true
	case model.ToolCalled:
		r.answered = true
		r.addCall(position, event)
	case model.ToolResult, model.ToolError:
		r.endCall(event)
	default:
		r.noteOtherType(event)
	}
	return nil
}

func (r *reading) noteOtherType(event model.Event) {
	const mostTypes = 4096
	if r.doubt.Code != "" || r.isHarmless[string(event.Type)] {
		return
	}
	name := event.TypeName()
	if contract.ReadsAsCall(name) && !slices.Contains(slices.Concat(model.Vocabulary, r.run.EventTypes, r.unrelated), name) {
		r.doubt = otherType.With(shorten(name))
	} else if len(r.isHarmless) < mostTypes {
		r.isHarmless[string(event.Type)] = true
	}
}

func (r *reading) addCall(position int, event model.Event) {
	c := call{id: `""`, node: string(event.NodeID()), seq: bytes.Clone(event.Seq()), position: position, reply: r.replies, lastBeside: len(r.calls)}
	var overlaps []byte
	hasOtherFields := false
	for key, value := range canon.Members(event.Payload()) {
		switch string(key) {
		case `"tool"`:
			c.tool = nameOf(value)
		case `"call_id"`:
			c.id = string(value)
		case `"args"`:
			c.args = argumentsIn(value)
		case `"overlaps"`:
			overlaps = value
		case `"detected"`:
		default:
			hasOtherFields = true
		}
	}
	if slices.Contains(r.IgnoreTools, c.tool) {
		return
	}
	// Beside other fields, no args may mean that the arguments were recorded under another name.
	if c.args == nil && !hasOtherFields {
		c.args = []byte("{}")
	}
	r.isCalled[c.tool] = true
	for id := range canon.Elements(overlaps) {
		for i := len(r.calls) - 1; i >= max(0, len(r.calls)-farthest); i-- {
			if earlier := &r.calls[i]; earlier.id == string(id) && earlier.lastBeside != len(r.calls) {
				earlier.lastBeside = len(r.calls)
				break
			}
		}
	}
	r.calls = append(r.calls, c)
}

// farthest is how many calls back one that is still running is looked for.
const farthest = 1024

// endCall finds the calls that ran beside the one that ends, for a source that lists no overlaps. A sub-agent's calls
// are inside it, and not beside it.
func (r *reading) endCall(event model.Event) {
	payload := objectOf(event.Payload())
	tool, id := nameOf(payload.first("tool")), cmp.Or(string(payload.first("call_id")), `""`)
	if slices.Contains(r.IgnoreTools, tool) {
		return
	}
	if tool != "" && !r.isCalled[tool] && string(event.Type) == model.ToolResult && r.doubt.Code == "" {
		r.doubt = resultOnly.With(shorten(tool))
	}
	for i := len(r.calls) - 1; i >= max(0, len(r.calls)-farthest); i-- {
		if c := &r.calls[i]; c.id == id && (tool == "" || tool == c.tool) && !c.hasEnded {
			c.hasEnded = true
			for later := i + 1; later < len(r.calls) && r.calls[later].reply == c.reply; later++ {
				if r.calls[later].node == c.node {
					c.lastBeside = max(c.lastBeside, later)
				}
			}
			return
		}
	}
}

// argumentsIn copies a call's args. A text that holds a JSON object counts as that object.
func argumentsIn(value []byte) []byte {
	if string(value) == "null" {
		return nil
	} else if bytes.HasPrefix(value, []byte(`"{`)) {
		if parsed, err := canon.Append(nil, []byte(canon.Unquote(value))); err == nil {
			return parsed
		}
	}
	return bytes.Clone(value)
}

// caseOf returns the case that the trace states, or else its id, less a "#ATTEMPT" that the file does not have.
func (r *reading) caseOf(trace *model.Trace) string {
	if r.caseName != "" {
		return r.caseName
	}
	if at := strings.LastIndexByte(trace.ID, '#'); at > 0 && r.cases[trace.ID] == nil && r.cases[trace.ID[:at]] != nil {
		return trace.ID[:at]
	}
	return trace.ID
}

// lostCalls returns why the trace may lack a call, if it may.
func (r *reading) lostCalls(trace *model.Trace) (why model.Note) {
	switch {
	case !trace.Status.Ended():
		return unfinished.With(trace.Status)
	case !trace.Whole():
		return partialTrace.With()
	case !r.run.CanShow(model.ToolCalled):
		return cannotShow.With()
	case r.asked && !r.answered:
		return onlyAsked.With()
	}
	return r.doubt
}
