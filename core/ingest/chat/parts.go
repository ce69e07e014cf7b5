package chat

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/evpipe/evpipe/core/ingest/jsonio"
)

type partKind uint8

const (
	textPart partKind = iota
	callPart
	resultPart
	questionPart // asks for the approval of a call
	answerPart   // grants or rejects it
	unknownPart  // has no known shape; only a strict walker gives one
	stepPart     // starts another response within one message; the same
)

// A part is one piece of a message, the same from every producer.
type part struct {
	kind      partKind
	fromModel bool
	// id is the call's, and approval that of the question about it.
	id, approval, name []byte
	// value is the text, the arguments or the result. It is nil if that was left out.
	value            *jsonio.Value
	hosted, approved bool
	// flagged says that a result would be marked if it had failed.
	failed, flagged bool
}

// A walker flattens messages into parts.
type walker struct {
	parts []part
	// known says that something had the shape of a message, and silent that a message had no place for text.
	known, silent bool
	// strict says that the messages are the only record of what ran, so that nothing may be passed over.
	strict bool
}

// A place is where in the messages a value stands.
type place struct{ fromModel, inMessage bool }

func (w *walker) add(at place, p part) {
	p.fromModel = at.fromModel && p.kind == textPart || p.kind == callPart
	// LangChain lists a call both in its provider's content and in its own tool_calls.
	if p.kind == callPart && len(p.id) > 0 && slices.ContainsFunc(w.parts[max(0, len(w.parts)-64):], func(q part) bool {
		return q.kind == callPart && bytes.Equal(q.id, p.id) && bytes.Equal(q.name, p.name) && w.parts[len(w.parts)-1].fromModel
	}) {
		return
	}
	w.parts, w.known = append(w.parts, p), true
}

func (w *walker) walk(v *jsonio.Value, at place) {
	switch v.Type() {
	case jsonio.TypeNull:
	case jsonio.TypeArray:
		for _, element := range v.GetArray() {
			w.walk(element, at)
		}
	case jsonio.TypeObject:
		if w.typedPart(v, at) || w.strict && w.strictPart(v, at) || w.keyedPart(v, at) || w.message(v, at) || w.wrapper(v, at) {
			return
		}
		fallthrough
	default:
		if w.strict && (!at.inMessage || at.fromModel && v.Type() == jsonio.TypeObject) {
			w.unknown(v, "")
		} else if at.inMessage {
			w.add(at, part{value: v})
		}
	}
}

func callID(v *jsonio.Value) []byte {
	return v.First("call_id", "tool_call_id", "toolCallId", "tool_use_id", "toolUseId", "id").GetStringBytes()
}

func (w *walker) call(v *jsonio.Value, at place, hosted bool) {
	v = cmp.Or(v.GetObject("tool_call"), v)
	function := cmp.Or(v.First("function", "custom", "server_tool_call").GetObject(), v)
	p := part{
		kind: callPart, id: callID(v), name: cmp.Or(function.First("name", "toolName"), v.Get("name")).GetStringBytes(),
		value:  function.First("arguments", "args", "input", "tool_kwargs"),
		hosted: hosted || v.GetBool("builtin") || v.GetBool("providerExecuted"),
	}
	if len(p.name) == 0 {
		p.name = v.GetStringBytes("tool_name")
	}
	if p.value == nil && v.Exists("server_tool_call") {
		p.value = function
	}
	if len(p.name) > 0 {
		w.add(at, p)
	} else if w.strict {
		w.unknown(v, "call with no name")
	}
}

func (w *walker) result(v *jsonio.Value, at place) {
	status := string(v.GetStringBytes("status"))
	w.add(at, part{
		kind: resultPart, id: callID(v), value: v.First("response", "result", "output", "content", "server_tool_call_response"),
		name:    v.First("name", "tool_name", "toolName").GetStringBytes(),
		failed:  v.GetBool("is_error") || v.GetBool("isError") || w.strict && (status == "error" || status == "failed"),
		flagged: v.Exists("tool_use_id") || v.First("is_error", "isError") != nil || status == "success",
	})
}

// typedPart reads a part that says what it is.
func (w *walker) typedPart(v *jsonio.Value, at place) bool {
	kind := strings.ReplaceAll(string(v.GetStringBytes("type")), "-", "_")
	switch kind {
	case "text", "output_text", "input_text", "refusal":
		w.add(at, part{value: v.First("text", "content", "refusal")})
	case "tool_call", "tool_use", "function", "function_call", "custom_tool_call":
		w.call(v, at, false)
	case "server_tool_use", "mcp_tool_use", "server_tool_call":
		w.call(v, at, true)
	case "tool_approval_request":
		w.add(at, part{kind: questionPart, id: callID(cmp.Or(v.GetObject("toolCall"), v)), approval: v.First("approval_id", "approvalId").GetStringBytes()})
	case "mcp_approval_request":
		w.call(v, at, false)
		w.add(at, part{kind: questionPart, id: callID(v), approval: callID(v)})
	case "tool_approval_response", "mcp_approval_response":
		w.add(at, part{
			kind: answerPart, approval: v.First("approval_id", "approvalId", "approval_request_id").GetStringBytes(),
			approved: v.GetBool("approved") || v.GetBool("approve"),
		})
	case "reasoning", "thinking", "redacted_thinking", "mcp_list_tools", "blob", "uri", "file", "image", "image_url", "input_image", "source":
		w.known = w.known || at.inMessage
	default:
		switch {
		case strings.HasSuffix(kind, "tool_result"), strings.HasSuffix(kind, "_call_response"), strings.HasSuffix(kind, "_call_output"):
			w.result(v, at)
		case strings.HasSuffix(kind, "_call") && (v.Exists("id") || v.Exists("call_id")):
			w.builtInCall(v, at, strings.TrimSuffix(kind, "_call"))
		default:
			return false
		}
	}
	return true
}

// builtInCall reads an item of OpenAI's Responses, such as web_search_call. Only one that the
// client must run has a call_id to answer with.
func (w *walker) builtInCall(v *jsonio.Value, at place, name string) {
	p := part{kind: callPart, id: callID(v), name: v.GetStringBytes("name"), hosted: v.First("call_id") == nil}
	if len(p.name) == 0 {
		p.name = []byte(name)
	}
	if p.value = v.First("arguments", "action", "operation"); p.value == nil {
		p.value = v.Only(func(key string) bool { return key == "queries" || key == "code" })
	}
	if w.add(at, p); p.hosted {
		w.add(at, part{
			kind: resultPart, id: p.id, value: v.First("output", "outputs", "results", "result"), flagged: true,
			failed: v.First("error") != nil || string(v.GetStringBytes("status")) == "failed",
		})
	}
}

// keyedPart reads a part that is told by its key, as those of Bedrock and Gemini are.
func (w *walker) keyedPart(v *jsonio.Value, at place) bool {
	if call := v.First("toolUse", "functionCall", "function_call").GetObject(); call != nil && !v.Exists("role") && !v.Exists("content") {
		w.call(call, at, false)
	} else if result := v.First("toolResult", "functionResponse", "function_response").GetObject(); result != nil {
		w.result(result, at)
	} else if code := v.First("executableCode", "executable_code"); code != nil {
		w.add(at, part{kind: callPart, name: []byte("code_execution"), value: code, hosted: true})
	} else if outcome := v.First("codeExecutionResult", "code_execution_result"); outcome != nil {
		w.add(at, part{kind: resultPart, value: outcome})
	} else if v.Exists("toolName") {
		w.call(v, at, false)
	} else if v.GetBool("thought") || v.First("reasoningContent", "inline_data", "inlineData", "cachePoint") != nil {
		w.known = true
	} else if v.Get("text").Type() == jsonio.TypeString && (v.Len() == 1 || at.inMessage && (v.Exists("thought_signature") || v.Exists("thoughtSignature") || v.Exists("thought"))) {
		w.add(at, part{value: v.Get("text")})
	} else {
		return false
	}
	return true
}

// roleOf gives a message's role, or "" for what is no message.
func roleOf(v *jsonio.Value) string {
	role := strings.ToLower(string(v.First("role", "type").GetStringBytes()))
	switch role = strings.TrimPrefix(role, "messagerole."); role {
	case "assistant", "model", "ai", "aimessagechunk", "chatbot", "tool-call":
		return "assistant"
	case "tool", "function", "user", "human", "system", "developer", "tool-response":
		return role
	}
	return ""
}

func (w *walker) message(v *jsonio.Value, at place) bool {
	content := v.First("parts", "content", "contents", "blocks")
	switch role := roleOf(v); {
	case v.GetObject("data") != nil && role != "":
		return false
	case role != "":
		at.fromModel = role == "assistant"
	case v.Exists("tool_calls"), v.Exists("parts"):
	case w.strict && content != nil && v.Exists("additional_kwargs"): // LangChain for JavaScript has the role outside
	case content != nil && (at.inMessage || v.Exists("finish_reason")) && hasOnly(v, "content", "contents", "role", "finish_reason", "function_call"):
	default:
		return false
	}
	w.known, at.inMessage = true, true
	if v.First("tool_call_id") != nil && !at.fromModel {
		w.result(v, at)
		w.strayCalls(v)
		return true
	}
	before := len(w.parts)
	w.walk(content, at)
	w.walk(v.First("refusal"), at)
	w.walk(v.Get("audio", "transcript"), at)
	calls := v.GetArray("tool_calls")
	if len(calls) == 0 {
		calls = v.GetArray("additional_kwargs", "tool_calls")
	}
	for _, call := range calls {
		w.call(call, at, false)
	}
	if call := v.GetObject("function_call"); call != nil {
		w.call(call, at, false)
	} else if name := v.GetStringBytes("function_call_name"); len(name) > 0 {
		w.add(at, part{kind: callPart, name: name, value: v.Get("function_call_arguments_json")})
	}
	if w.strict && at.fromModel {
		w.otherMembers(v, content, at, before)
	}
	// With capture off, a message has its role and the names of its calls, and no more.
	if content == nil && !v.Exists("content") && !slices.ContainsFunc(w.parts[before:], func(p part) bool { return p.value != nil }) {
		w.silent = true
	}
	return true
}

// wrapper looks for messages inside a whole request or response.
func (w *walker) wrapper(v *jsonio.Value, at place) bool {
	if list := v.First("choices", "generations", "candidates"); list.Type() == jsonio.TypeArray && !at.inMessage {
		for _, choice := range list.GetArray() {
			w.choice(choice, at)
		}
		return true
	}
	if v.Exists("finish_reason") && v.Exists("message") {
		w.choice(v, at)
		return true
	}
	keys := []string{"message", "message_content", "messages", "output", "input", "content", "contents"}
	if v.Exists("lc") || roleOf(v) != "" {
		keys = []string{"kwargs", "data"}
		if class := v.GetArray("id"); len(class) > 0 {
			at = place{bytes.HasPrefix(class[len(class)-1].GetStringBytes(), []byte("AIMessage")), true}
		} else if w.strict {
			at.fromModel = roleOf(v) == "assistant"
		}
	}
	before, known := len(w.parts), w.known
	for _, key := range keys {
		w.known = false
		if inner := v.Get(key); inner.Type() == jsonio.TypeObject || inner.Type() == jsonio.TypeArray {
			if w.walk(inner, place{at.fromModel, key == "kwargs" || v.Len() == 1 && (at.inMessage || key == "message")}); w.known {
				return true
			}
		}
	}
	w.parts, w.known = w.parts[:before], known
	return false
}

func (w *walker) choice(v *jsonio.Value, at place) {
	for _, each := range v.GetArray() { // LangChain has a list for each prompt
		w.choice(each, at)
	}
	at.inMessage = true
	if message := v.First("message", "delta", "content", "text"); message.Type() == jsonio.TypeObject && message.Len() == 0 {
		w.known, w.silent = true, true
	} else {
		w.walk(message, at)
	}
}
