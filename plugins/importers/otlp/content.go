package otlp

import (
	"bytes"
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/evpipe/evpipe/core/ingest/chat"
	"github.com/evpipe/evpipe/core/ingest/jsonio"
)

// This file finds a call's content in a span or log record. Package chat gives it its shape.

const (
	choiceEvent  = "gen_ai.choice"
	detailsEvent = "gen_ai.client.inference.operation.details"
)

func (r *reducer) describeTool(s *span, d *description) {
	name := d.text(toolName)
	if len(name) == 0 {
		name = toolInName(r.raw.name)
		s.flags |= handoff.when(bytes.HasPrefix(name, []byte("handoff to ")) || string(name) == "handoff")
	}
	s.name, s.callID = string(name), cmp.Or(string(d.text(toolCallID)), d.metadataCallID)
	args, result := d.text(toolArgs), d.text(toolResult)
	recorded := d.has(toolResult)
	if d.has(adkEvent) {
		s.flags |= fromADK | needsApproval.when(len(result) < 200 && bytes.Contains(result, []byte("This tool call requires confirmation")))
		if string(args) == "{}" && (string(result) == "{}" || !recorded) { // with capture off
			args, recorded = nil, false
		}
	}
	s.flags |= hasArgs.when(len(args) > 0) | hasResult.when(recorded) | declined.when(chat.Declines(result))
	if d.has(deferral) {
		asks := string(d.text(deferral)) == "ApprovalRequired"
		s.flags |= (needsApproval | gated).when(asks) | deferred.unless(asks)
	}
	r.describeArgs(s, args, d.text(toolParameters))
	if r.raw.fromLangSmith && string(args) == "{}" { // as hidden ones are, so only the model's request can confirm it
		s.flags |= (unknownArgs | unnamedArgs).when(r.keeper.Wants(argsField))
	}
	if !looksLikeJSON(args) {
		r.doubt(s, argsField, args)
	}
	if !looksLikeJSON(result) {
		r.doubt(s, resultField, result)
	}

	var returned chat.Result
	if recorded && (r.keeper.Wants(resultField) || chat.MayHaveFailed(result)) {
		returned = r.chat.Result(result, d.has(toolStatus))
	}
	if r.keeper.Wants(resultField) && r.isAtLimit(result, args) {
		returned.JSON = nil
	}
	var whole bool
	s.output, whole = r.keeper.Keep(resultField, returned.JSON)
	s.flags |= unknownResult.unless(whole) | failed.when(returned.Failed || string(d.text(toolStatus)) == "error")
}

func (r *reducer) describeArgs(s *span, text, parameters []byte) {
	var args chat.Args
	inEnvelope := chat.InEnvelope(text)
	// Most arguments are a plain object, of a call that its id tells from others, and need no second parse.
	if !inEnvelope && s.callID != "" && bytes.HasPrefix(text, []byte(`{"`)) {
		args.JSON = text
	} else if inEnvelope || r.keeper.Wants(argsField) {
		args = r.chat.Args(s.name, text, parameters)
	}
	if inEnvelope {
		text, s.callID = args.JSON, cmp.Or(s.callID, args.CallID)
	}
	if len(text) > 0 && !chat.Hidden(text) {
		s.contentHash = hashIgnoringSpace(text)
	}
	var whole bool
	s.input, whole = r.keeper.Keep(argsField, args.JSON)
	s.values = args.Values
	s.flags |= unknownArgs.when(!whole || args.Positional && r.keeper.Wants(argsField)) | unnamedArgs.when(args.Unnamed)
}

// isAtLimit reports whether a text is as long as another that the tracer cut short. Its limit leaves
// no mark on plain text, but is the same for all of a span's attributes.
func (r *reducer) isAtLimit(text []byte, others ...[]byte) bool {
	return slices.ContainsFunc(others, func(other []byte) bool {
		return len(other) > 0 && (len(other) == len(text) || utf8.RuneCount(other) == utf8.RuneCount(text)) && r.chat.Cut(other)
	})
}

func (r *reducer) describeModel(s *span, d *description, events []rawEvent) {
	s.name = r.safeName(d.text(modelName))
	s.flags |= asksForTools.when(finishesForTools(d.text(finishReason)))
	if d.has(usageDetails) && s.inputTokens+s.outputTokens == 0 {
		usage, _ := r.embedded.ParseInPlace(d.text(usageDetails))
		s.inputTokens, s.outputTokens = tokensIn(usage, "input", "prompt_tokens", "input_tokens"), tokensIn(usage, "output", "completion_tokens", "output_tokens")
	}
	r.describeInput(s, d, events)
	reply, output := r.findReply(d, events)
	if reply.Plain {
		r.doubt(s, textField, reply.Text)
		r.doubt(s, outputField, reply.Text)
	}
	r.describeReply(s, reply, output)
}

// tokensIn returns the first of some counts, plus one, or 0.
func tokensIn(usage *jsonio.Value, keys ...string) uint64 {
	for _, key := range keys {
		if count := (value{json: usage.Get(key), encoding: bare}).tokens(); count > 0 {
			return count
		}
	}
	return 0
}

// findReply reads a model's reply from wherever the span has it, and also gives it as it was recorded.
func (r *reducer) findReply(d *description, events []rawEvent) (reply chat.Reply, output []byte) {
	output = d.text(modelOutput)
	switch {
	case d.has(spokenText) && bytes.Equal(output, d.text(spokenText)):
		reply = chat.Reply{Text: output, Whole: !chat.Hidden(output), Plain: true}
	case string(output) == "null": // a stream that the tracer did not gather
	case d.has(modelOutput):
		reply = r.chat.Reply(output)
	default:
		reply, output = r.readChoices(events)
	}
	// Text that was spelled out on its own stands in for a response that is cut short or of no known shape.
	if flat := r.flatMessages(flatOutput); flat != nil {
		spelled := r.chat.Reply(flat)
		if spelled.Whole && !spelled.Plain && !r.raw.droppedAttributes && (!reply.Whole || reply.Plain || len(spelled.Text) > len(reply.Text)) {
			reply.Text, reply.Whole, reply.Plain = spelled.Text, true, true
		}
		reply.Calls = mergeCalls(reply.Calls, spelled.Calls)
	}
	if d.has(vercelToolCalls) {
		calls := r.chat.Reply(d.text(vercelToolCalls)).Calls
		reply.Calls, reply.Whole = mergeCalls(reply.Calls, calls), reply.Whole || !d.has(modelOutput) && len(calls) > 0 && !r.raw.droppedAttributes
	}
	if reply.Plain && (r.keeper.Wants(textField) || r.keeper.Wants(outputField)) &&
		r.isAtLimit(reply.Text, output, d.text(modelInput), d.text(vercelToolCalls)) {
		reply.Whole = false
	}
	return reply, output
}

// mergeCalls adds the calls that only a second record of a reply has.
func mergeCalls(calls, more []chat.Call) []chat.Call {
	if len(calls) == 0 {
		return more
	}
	for _, call := range more {
		if call.ID != "" && !slices.ContainsFunc(calls, func(known chat.Call) bool { return known.ID == call.ID || known.ID == "" }) {
			calls = append(calls, call)
		}
	}
	return calls
}

func eventContent(event rawEvent) (text []byte, found bool) {
	for _, key := range [...]string{"message", "content", "message.content", "gen_ai.event.content"} {
		if v := find(event.attributes, key); v.read().form != absentForm {
			return v.text(), true
		}
	}
	return nil, false
}

func (r *reducer) readChoices(events []rawEvent) (reply chat.Reply, output []byte) {
	var texts, outputs [][]byte
	whole := true
	for _, event := range events {
		if string(event.name) != choiceEvent {
			continue
		}
		text, found := eventContent(event)
		choice := r.chat.Reply(text)
		texts, outputs, whole = append(texts, choice.Text), append(outputs, text), whole && found && choice.Whole
		reply.Calls = append(reply.Calls, choice.Calls...)
	}
	reply.Text, reply.Whole = bytes.Join(texts, []byte("\n")), whole && len(texts) > 0
	return reply, bytes.Join(outputs, []byte("\n"))
}

// flatMessages puts together the messages that are spread over attributes, or gives nil.
func (r *reducer) flatMessages(prefixes [2]string) []byte {
	for _, prefix := range prefixes {
		var fields []chat.Field
		for i := range r.raw.attributes {
			if a := &r.raw.attributes[i]; len(a.key) > len(prefix) && a.key[len(prefix)]-'0' <= 9 && string(a.key[:len(prefix)]) == prefix {
				fields = append(fields, chat.Field{Path: a.key[len(prefix):], JSON: a.read().appendJSON(nil, 0)})
			}
		}
		if len(fields) > 0 {
			return chat.Nest(fields)
		}
	}
	return nil
}

func (r *reducer) describeReply(s *span, reply chat.Reply, output []byte) {
	if reply.Whole {
		s.text = r.keeper.KeepText(textField, reply.Text)
	}
	if words := bytes.TrimSpace(reply.Text); reply.Whole && len(words) > 0 {
		s.contentHash = hash(words)
		r.links = append(r.links, link{kind: madeLink, key: s.contentHash})
	}
	if len(output) == 0 {
		output = reply.Text
	}
	var whole bool
	if reply.Whole || len(output) > 0 {
		s.output, whole = r.keeper.KeepRecorded(outputField, output)
	}
	s.flags |= unknownText.when(!reply.Whole && r.keeper.Wants(textField)) |
		unknownOutput.when(r.keeper.Wants(outputField) && (!whole || !reply.Whole || r.chat.Cut(output)))
	for _, call := range reply.Calls {
		s.requests = append(s.requests, r.request(call))
		if call.ID != "" {
			r.links = append(r.links, link{kind: madeLink, key: callKey(call.ID, call.Name)})
		}
	}
}

func (r *reducer) request(call chat.Call) toolRequest {
	args, knownArgs := r.keeper.Keep(argsField, call.Args.JSON)
	result, knownResult := r.keeper.Keep(resultField, call.Result.JSON)
	return toolRequest{
		id: call.ID, name: call.Name, args: args, result: result, values: call.Args.Values,
		flags: unknownArgs.unless(knownArgs) | unknownResult.unless(knownResult) | hosted.when(call.Hosted) |
			failed.when(call.Result.Failed) | needsApproval.when(call.NeedsApproval),
	}
}

func (r *reducer) describeInput(s *span, d *description, events []rawEvent) {
	var h chat.History
	input := d.text(modelInput)
	if !r.chat.AddHistory(&h, input, false) && !r.chat.AddHistory(&h, r.flatMessages(flatInput), false) {
		for _, event := range events {
			text, _ := eventContent(event)
			r.addMessage(&h, event.name, text)
		}
	}
	r.describeHistory(s, h)
	whole := !r.keeper.Wants(inputField)
	if d.has(modelInput) && !whole {
		s.input, whole = r.keeper.KeepRecorded(inputField, input)
		whole = whole && !r.chat.Cut(input)
	}
	s.flags |= unknownInput.unless(whole)
}

// addMessage reads an event that stands for one message of a model's input.
func (r *reducer) addMessage(h *chat.History, eventName, text []byte) {
	if role, ok := strings.CutSuffix(string(eventName), ".message"); ok && strings.HasPrefix(role, "gen_ai.") {
		if !r.chat.AddHistory(h, text, role == "gen_ai.assistant") {
			h.Resumes = false
		}
	}
}

func (r *reducer) describeHistory(s *span, h chat.History) {
	if h.Tool != "" {
		s.cites = callKey(h.CallID, h.Tool)
		r.links = append(r.links, link{kind: citeLink, key: s.cites})
	}
	if words := bytes.TrimSpace(h.Said); len(words) > 0 {
		s.quotes = hash(words)
	}
	s.flags |= resumes.when(h.Resumes)
	for _, decision := range h.Decisions {
		s.signals = append(s.signals, mark{eventType: decisionType(decision.Approved), callID: decision.CallID, implied: decision.Implied})
	}
}

// describeLoggedContent reads a log record that has part of a model call's content, and reports whether it is one.
func (r *reducer) describeLoggedContent(s *span, event rawEvent) bool {
	s.flags |= unknownInput | unknownOutput | unknownText
	switch string(event.name) {
	case choiceEvent:
		output := r.raw.body.text()
		if len(output) == 0 {
			output, _ = eventContent(event)
		}
		reply := r.chat.Reply(output)
		reply.Whole = reply.Whole && !reply.Plain
		s.flags = s.flags&^(unknownOutput|unknownText) | fromLogs
		r.describeReply(s, reply, output)
	case detailsEvent:
		var d description
		for _, a := range slices.Concat(event.attributes, r.raw.body.read().members) {
			r.learn(s, &d, &a)
		}
		s.flags &^= unknownInput | unknownOutput | unknownText
		r.describeModel(s, &d, nil)
	case "gen_ai.assistant.message":
		var h chat.History
		r.addMessage(&h, event.name, r.raw.body.text())
		r.describeHistory(s, h)
		return s.cites != 0
	default:
		return false
	}
	return true
}

// readMetadata reads the JSON in which OpenInference and Pydantic AI record what a program handed to them.
func (r *reducer) readMetadata(s *span, d *description) {
	if !d.has(metadata) {
		r.readCase(s, d, nil)
		return
	}
	v, _ := r.embedded.ParseInPlace(d.text(metadata))
	r.readCase(s, d, v)
	for _, key := range sessionKeys {
		if id := v.Get(key); id.Type() == jsonio.TypeString {
			r.addSession(s, id.GetStringBytes())
		} else if id.Type() == jsonio.TypeNumber {
			r.addSession(s, id.Raw())
		}
	}
	d.metadataCallID = string(v.GetStringBytes("lc_tool_call_id"))
}
