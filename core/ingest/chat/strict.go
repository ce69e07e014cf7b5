package chat

import (
	"bytes"
	"cmp"
	"iter"
	"slices"
	"strings"

	"github.com/evpipe/evpipe/core/ingest/jsonio"
)

// A Kind is what a Part is.
type Kind = partKind

// The kinds of Part. A Question asks for the approval of a call, and an Answer grants or rejects it.
// A Step starts another response of the model within one message.
const (
	Said     = textPart
	Called   = callPart
	Returned = resultPart
	Question = questionPart
	Answer   = answerPart
	Unknown  = unknownPart
	Step     = stepPart
)

// A Part is one piece of a message in a transcript.
type Part struct {
	Kind      Kind
	FromModel bool
	// ID is the call's, and Approval that of the question about it. Name is the tool's, or the type of an unknown part.
	ID, Approval, Name []byte
	// Value is the text, the arguments, the result, or the unknown part itself. It is nil if that was left out.
	Value            *jsonio.Value
	Hosted, Approved bool
	// Flagged says that a result would be marked as Failed if it had.
	Failed, Flagged bool
}

// Parts yields the parts of a message, an item of OpenAI's Responses, or a whole response. A transcript is
// the only record of what ran, so whatever has no known shape is yielded too.
func (r *Reader) Parts(v *jsonio.Value) iter.Seq[Part] {
	return func(yield func(Part) bool) {
		r.walker = walker{parts: r.walker.parts[:0], strict: true}
		r.walker.walk(v, place{})
		for _, p := range r.walker.parts {
			if !yield(Part{p.kind, p.fromModel, p.id, p.approval, p.name, p.value, p.hosted, p.approved, p.failed, p.flagged}) {
				return
			}
		}
	}
}

// Role gives a message's role, with "assistant" for any model's, or "" for what is no message.
func Role(v *jsonio.Value) string { return roleOf(v) }

func (w *walker) unknown(v *jsonio.Value, name string) {
	name = cmp.Or(name, string(v.First("type", "role").GetStringBytes()))
	w.parts, w.known = append(w.parts, part{kind: unknownPart, name: []byte(name), value: v}), true
}

// strictPart reads what a span's content need not show, since spans of their own do.
func (w *walker) strictPart(v *jsonio.Value, at place) bool {
	switch kind, role := string(v.GetStringBytes("type")), roleOf(v); {
	case (role == "tool" || role == "function") && !v.Exists("data") && !holdsResults(v):
		w.result(v, at)
		w.strayCalls(v)
	case role == "assistant":
		for _, member := range v.Members() {
			if hidesCalls(member) && !repeatsParts(member, v) {
				w.unknown(member, string(member.Key()))
			}
		}
		return false
	case role != "" || kind == "constructor" || kind == "" && !v.Exists("role"):
		return false
	case kind == "output_audio":
		w.add(at, part{value: v.Get("transcript")})
	case kind == "step-start":
		w.add(at, part{kind: stepPart})
	case kind == "tool-invocation" && v.GetObject("toolInvocation") != nil:
		w.callWithResult(v.Get("toolInvocation"), at, "")
	case (kind == "dynamic-tool" || strings.HasPrefix(kind, "tool-")) && v.Exists("toolCallId") && v.Exists("state"):
		w.callWithResult(v, at, strings.TrimPrefix(kind, "tool-"))
	case kind == "tool_search_output":
		w.result(v, at)
	case strings.HasSuffix(kind, "_call"):
		w.builtInCall(v, at, strings.TrimSuffix(kind, "_call"))
	case slices.Contains(attachments, kind):
	default:
		w.unknown(v, cmp.Or(string(v.GetStringBytes("role")), kind))
	}
	return true
}

// strayCalls tells of calls on a result's message, other than the one that it answers, which some programs repeat.
func (w *walker) strayCalls(result *jsonio.Value) {
	calls := result.Get("tool_calls")
	if w.strict && slices.ContainsFunc(calls.GetArray(), func(call *jsonio.Value) bool {
		id, name := callID(call), cmp.Or(call.GetObject("function"), call).First("name", "tool_name")
		if len(id) > 0 && len(callID(result)) > 0 {
			return isCall(call) && !bytes.Equal(id, callID(result))
		}
		return isCall(call) && !bytes.Equal(name.GetStringBytes(), result.First("name", "tool_name").GetStringBytes())
	}) {
		w.unknown(calls, "tool_calls")
	}
}

// attachments are the types of part that hold no call and nothing that a model wrote.
var attachments = []string{
	"document", "input_file", "input_audio", "search_result", "container_upload", "source-url", "source-document",
}

// callWithResult reads a part of Vercel AI's UI messages, whose state says what came of the call.
func (w *walker) callWithResult(v *jsonio.Value, at place, name string) {
	id, state := callID(v), string(v.GetStringBytes("state"))
	w.add(at, part{
		kind: callPart, id: id, name: []byte(cmp.Or(string(v.GetStringBytes("toolName")), name)),
		value: v.First("input", "args", "rawInput"), hosted: v.GetBool("providerExecuted"),
	})
	if state == "result" || state == "output-available" || state == "output-error" {
		w.add(at, part{
			kind: resultPart, id: id, value: v.First("errorText", "output", "result"),
			failed: state == "output-error", flagged: state != "result",
		})
	}
}

// repeatsParts reports whether a member is the list in which Vercel AI 4 gives the calls of a message's parts again.
func repeatsParts(member, message *jsonio.Value) bool {
	return string(member.Key()) == "toolInvocations" && !slices.ContainsFunc(member.GetArray(), func(call *jsonio.Value) bool {
		return !slices.ContainsFunc(message.GetArray("parts"), func(p *jsonio.Value) bool {
			return p.Exists("toolInvocation") && bytes.Equal(callID(p.Get("toolInvocation")), callID(call))
		})
	})
}

var (
	// answerKeys are where programs put what a model said, if they do not use its provider's key.
	answerKeys = []string{"content", "text", "message", "value", "answer", "response", "output", "body"}
	// labelKeys say something about a message, and hold no answer.
	labelKeys = []string{
		"role", "type", "id", "name", "model", "status", "timestamp", "created_at", "createdAt", "usage", "metadata",
		"finish_reason", "stop_reason", "reasoning", "reasoning_content", "thinking",
	}
)

// otherMembers reads what a model's message has outside its content. Its parts so far start at before.
func (w *walker) otherMembers(v, content *jsonio.Value, at place, before int) {
	if extra := v.GetObject("additional_kwargs"); extra != nil { // LangChain
		w.walk(extra.Get("refusal"), at)
		w.walk(extra.Get("audio", "transcript"), at)
		w.walk(extra.Get("tool_outputs"), at)
	}
	if slices.ContainsFunc(w.parts[before:], func(p part) bool { return p.kind == textPart && !isEmpty(p.value) }) {
		return
	}
	isBare := len(w.parts) == before && content == nil && !v.Exists("content")
	for _, member := range v.Members() {
		switch key := string(member.Key()); {
		case member == content || isEmpty(member):
		case slices.Contains(answerKeys, key):
			w.walk(member, at)
		case isBare && member.Type() != jsonio.TypeNumber && !slices.Contains(labelKeys, key):
			w.unknown(member, key)
		}
	}
}

func isEmpty(v *jsonio.Value) bool { return v.Type() == jsonio.TypeNull || len(v.Raw()) <= len("[]") }

// callMarks are how chat templates and prompts have a model write a call.
var callMarks = []string{
	"<tool_call>", "<tool_use>", "<function_calls>", "<function=", "<invoke name=", "<|tool_call", "<|python_tag|>", "[TOOL_CALLS]",
	"\nAction Input:", "ToolUseBlock(",
}

// WritesCall reports whether what a model said has a call in it, in markup or as JSON, which the program may have run.
func WritesCall(said *jsonio.Value) bool {
	text := said.GetStringBytes()
	if slices.ContainsFunc(callMarks, func(mark string) bool { return bytes.Contains(text, []byte(mark)) }) {
		return true
	}
	if text = bytes.TrimSpace(text); !bytes.HasPrefix(text, []byte("{")) && !bytes.HasPrefix(text, []byte("[")) {
		return false
	}
	v, _ := parse(new(jsonio.Parser), text)
	return isCall(v) || slices.ContainsFunc(v.GetArray(), isCall)
}

func isCall(v *jsonio.Value) bool {
	return len(v.GetArray("tool_calls")) > 0 || v.Exists("function", "arguments") || v.Exists("action") && v.Exists("action_input") ||
		v.First("name", "tool", "tool_name") != nil && v.First("arguments", "args", "parameters", "input", "tool_input") != nil
}

// holdsResults reports whether a tool's message has parts that each name their call, as Vercel AI's do.
func holdsResults(v *jsonio.Value) bool {
	part := v.First("content", "parts").Get("0")
	return part.First("toolCallId", "approvalId", "tool_use_id", "functionResponse") != nil ||
		string(part.GetStringBytes("type")) == "tool_call_response"
}

// hidesCalls reports whether a member of a model's message may hold calls in a form that is not read.
func hidesCalls(member *jsonio.Value) bool {
	switch key := string(member.Key()); {
	case member.Type() == jsonio.TypeNull, len(member.Raw()) <= len("[]"), key == "content", key == "role", key == "invalid_tool_calls":
		return false
	case key == "tool_calls":
		return member.Type() != jsonio.TypeArray
	case key == "function_call":
		return member.Type() != jsonio.TypeObject
	}
	key := strings.ToLower(string(member.Key()))
	return member.Len()+len(member.GetArray()) > 0 && key != "tools" &&
		(strings.Contains(key, "tool") || strings.Contains(key, "call") || strings.Contains(key, "action"))
}

// ArgsOf is Args for a value in a transcript. It gives nil if they were left out, hidden or cut short.
func (r *Reader) ArgsOf(tool string, v *jsonio.Value) []byte {
	if v.Type() == jsonio.TypeString && len(v.Raw()) == len(`""`) {
		return []byte("{}")
	}
	return r.Args(tool, textOf(v), nil).JSON
}

// ResultOf is Result for a value in a transcript.
func (r *Reader) ResultOf(v *jsonio.Value) Result {
	if v.Type() == jsonio.TypeString {
		return r.Result(v.GetStringBytes(), false)
	}
	return openResult(v, false)
}

// AnswerOf gives the text in the arguments of a tool that GivesAnswer.
func AnswerOf(args *jsonio.Value) []byte { return textOf(answerIn(unquote(args))) }

// Refuses reports whether a result stands for a call that was not approved. Nothing else shows whether the
// call ran, so a result that only quotes a framework's words is not enough.
func Refuses(result *jsonio.Value) bool {
	if string(result.GetStringBytes("type")) == "execution-denied" {
		return true
	}
	if result.Len() == 1 {
		result = result.Get("error")
	}
	if result.Type() != jsonio.TypeString || len(result.Raw()) > 200 {
		return false
	}
	text := result.GetStringBytes()
	return slices.ContainsFunc(refusals, func(sentence string) bool {
		return string(text) == sentence || !strings.HasSuffix(sentence, ".") && bytes.HasPrefix(text, []byte(sentence))
	})
}
