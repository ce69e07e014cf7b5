package transcript

import (
	"cmp"

	"github.com/evpipe/evpipe/core/ingest"
	"github.com/evpipe/evpipe/core/ingest/chat"
	"github.com/evpipe/evpipe/core/ingest/jsonio"
	"github.com/evpipe/evpipe/core/model"
)

func (r *reducer) list(p *piece, list *jsonio.Value) {
	for _, v := range list.GetArray() {
		r.message(p, v)
	}
}

// message adds the items of a message, an item of OpenAI's Responses, or a whole response.
func (r *reducer) message(p *piece, v *jsonio.Value) {
	role, head := chat.Role(v), none
	// The reply comes before its calls, even if the model said nothing.
	theReply := func() *item {
		if head == none {
			head = len(p.items)
			p.add(r.reply(v, role))
		}
		return &p.items[head]
	}
	if role == "assistant" {
		theReply()
	}
	var isPrompt, hasResult, hasCall, writesCall, inStep bool
	var asked string
	for part := range r.chat.Parts(v) {
		switch part.Kind {
		case chat.Step:
			if inStep && head != none {
				// The message's tokens were counted with its first step.
				step := item{kind: reply, name: p.items[head].name, tokens: p.items[head].tokens.minus(p.items[head].tokens)}
				head = len(p.items)
				p.add(step)
			}
		case chat.Said:
			if isPrompt = !part.FromModel; part.FromModel {
				r.say(theReply(), part.Value)
				writesCall = writesCall || p.format == messageList && chat.WritesCall(part.Value)
			} else if r.keeper.Wants("input") {
				asked = joinLines(asked, jsonio.Text(part.Value))
			}
		case chat.Called:
			if hasCall = true; string(part.Name) == "multi_tool_use.parallel" { // its arguments hold the real calls
				r.unknown(p, string(part.Name), v)
			}
			if it := theReply(); chat.GivesAnswer(string(part.Name)) && r.keeper.Wants("text") {
				it.value = joinLines(it.value, string(chat.AnswerOf(part.Value)))
			}
			r.call(p, string(part.ID), string(part.Name), part.Value).flags |= hosted.when(part.Hosted)
		case chat.Returned:
			hasResult = true
			flags := failed.when(part.Failed) | flagged.when(part.Flagged) | inReply.when(head != none)
			r.outcome(p, string(part.ID), part.Value, flags).name = r.name(string(part.Name))
		case chat.Question:
			p.add(item{kind: question, id: ingest.DistinctName(string(part.ID)), ref: string(part.Approval)})
		case chat.Answer:
			p.add(item{kind: answer, ref: string(part.Approval), flags: rejected.when(!part.Approved)})
		case chat.Unknown:
			r.unknown(p, string(part.Name), part.Value)
		}
		inStep = part.Kind != chat.Step
	}
	if writesCall && !hasCall {
		r.unknown(p, "call in text", v)
	}
	if (isPrompt || role == "user") && !hasResult && head == none && role != "system" && role != "developer" && text(v, "type") != "mcp_approval_response" {
		if p.add(item{kind: prompt, value: asked}); p.format == messageList && p.content == "" {
			p.content = jsonio.Digest(cmp.Or(v.Get("content"), v.Get("parts"), v.Get("data", "content"), v.Get("kwargs", "content")))
		}
	}
}

func (r *reducer) reply(v *jsonio.Value, role string) item {
	it := item{kind: reply, name: r.name(modelOf(v)), tokens: tokensOf(v)}
	if stop := cmp.Or(text(v, "stop_reason"), text(v, "finish_reason")); stop == "tool_use" || stop == "tool_calls" || stop == "pause_turn" {
		it.flags |= goesOn
	}
	// Anthropic's ids name a response. Those of OpenAI's items do not, and nothing marks where a response ends.
	switch {
	case role == "assistant" && (v.Exists("usage") || v.Exists("model")):
		it.id = text(v, "id")
	case role == "" && v.Exists("type") && text(v, "type") != "constructor", text(v, "type") == "message":
		it.flags |= joins
	}
	return it
}

// say adds to what a reply said.
func (r *reducer) say(it *item, v *jsonio.Value) {
	if r.keeper.Wants("text") {
		said := jsonio.Text(v)
		it.value = joinLines(it.value, said)
		it.flags |= unknown.when(v == nil || chat.Hidden([]byte(said)))
	}
}

func joinLines(a, b string) string {
	if a == "" || b == "" {
		return a + b
	}
	return a + "\n" + b
}

func (r *reducer) keep(it *item, field string, json []byte) {
	var whole bool
	it.value, whole = r.keeper.Keep(field, json)
	it.flags |= unknown.when(!whole)
}

func (r *reducer) call(p *piece, id, tool string, args *jsonio.Value) *item {
	it := p.add(item{kind: call, id: ingest.DistinctName(id), name: r.name(tool)})
	if r.keeper.Wants("args") {
		r.keep(it, "args", r.chat.ArgsOf(tool, args))
	}
	return it
}

// outcome adds what came of a call.
func (r *reducer) outcome(p *piece, id string, v *jsonio.Value, flags flag) *item {
	if p.format != mcpLog && chat.Refuses(v) {
		flags |= rejected
	}
	if p.format == codexLog || p.format == trajectory {
		flags |= codexStatus(v)
	}
	if p.format == claudeLog || p.format == claudeStream || p.format == trajectory {
		flags |= rejected.when(flags&failed != 0 && claudeRefuses(v))
	}
	it := p.add(item{kind: outcome, id: ingest.DistinctName(id), flags: flags})
	var result chat.Result
	if v != nil && (r.keeper.Wants("result") || r.keeper.Wants("error") || chat.MayHaveFailed(v.Raw())) {
		result = r.chat.ResultOf(v)
	}
	if it.flags |= failed.when(result.Failed); it.has(failed) {
		r.keep(it, "error", result.JSON)
	} else {
		r.keep(it, "result", result.JSON)
	}
	return it
}

// modelOf reads the model that a message names. LangChain has it in response_metadata.
func modelOf(v *jsonio.Value) string {
	if name := text(v, "model"); name != "" {
		return name
	}
	if metadata := cmp.Or(v.GetObject("response_metadata"), v.GetObject("data", "response_metadata")); metadata != nil {
		return cmp.Or(text(metadata, "model_name"), text(metadata, "model"))
	}
	return ""
}

// tokensOf reads the usage that a message or a response states.
func tokensOf(v *jsonio.Value) tokens {
	return usageOf(cmp.Or(v.GetObject("usage"), v.GetObject("usage_metadata"), v.GetObject("data", "usage_metadata")))
}

func usageOf(v *jsonio.Value) tokens {
	if v == nil {
		return noTokens
	}
	t := tokens{
		ingest.FirstNumber(v.Get("input_tokens"), v.Get("prompt_tokens"), v.Get("inputTokens")),
		ingest.FirstNumber(v.Get("output_tokens"), v.Get("completion_tokens"), v.Get("outputTokens")),
	}
	// Anthropic alone leaves cached tokens out of the input.
	for _, key := range [...]string{"cache_creation_input_tokens", "cache_read_input_tokens", "cacheCreationInputTokens", "cacheReadInputTokens"} {
		if cached := ingest.FirstNumber(v.Get(key)); cached > 0 && !v.Exists("prompt_tokens") {
			t[0] += cached
		}
	}
	for i, count := range t {
		if count < 0 || count > 1e15 {
			t[i] = model.Missing()
		}
	}
	return t
}
