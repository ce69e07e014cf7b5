package otlp

import (
	"bytes"
	"cmp"
	"errors"
	"math"
	"slices"
	"strings"

	"github.com/evpipe/evpipe/core/export"
	"github.com/evpipe/evpipe/core/ingest"
	"github.com/evpipe/evpipe/core/ingest/chat"
	"github.com/evpipe/evpipe/core/ingest/jsonio"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/x/suggest"
)

// A reducer turns items into spans. Each goroutine needs its own.
type reducer struct {
	meanings     *[slots][]meaning
	markTypes    []string
	caseKeys     []string
	keeper       chat.Keeper
	explanations bool
	raw          rawItem
	chat         chat.Reader
	embedded     jsonio.Parser // for JSON inside a string
	// links has what may tie the present item to other traces.
	links     []link
	parser    jsonio.Parser
	safeNames map[string]string
	longest   longest // of the present item
}

func newReducer(s *settings) *reducer {
	return &reducer{
		meanings: meanings(), markTypes: slices.Concat(chat.GuardEvents, s.EventTypes),
		keeper: chat.NewKeeper(s.Keep, s.Redact).Searching(s.Detector()), explanations: s.Keep.Has("explanation"),
		caseKeys: s.caseKeys().List(), safeNames: map[string]string{},
	}
}

// reduce fills in s, and reports whether the item is of any use. Its trace id is left in r.raw.
func (r *reducer) reduce(it item, s *span) (useful bool, err error) {
	raw := &r.raw
	if err = raw.decode(&r.parser, it); err != nil || raw.isMetric {
		return false, err
	}
	for i := range raw.attributes {
		if string(raw.attributes[i].key) == export.RunAttribute {
			return false, errMixed
		}
	}
	if len(bytes.Trim(raw.traceID, "0")) == 0 {
		raw.traceID = raw.traceID[:0]
	}
	*s = span{id: raw.id, parent: raw.parent, start: raw.start, end: raw.end, requests: s.requests[:0]}
	r.links, r.longest = r.links[:0], longest{}
	s.treeSpans, s.treeTokens = raw.treeSpans, raw.treeTokens
	switch {
	case len(raw.traceID) > 128:
		return false, errors.New("a trace id is too long to be one")
	case raw.isLog:
		return r.reduceLog(s), nil
	case len(raw.traceID) == 0 || raw.id == 0:
		return false, errors.New("a span has no traceId or no spanId")
	}
	r.reduceSpan(s)
	return true, nil
}

func (r *reducer) reduceSpan(s *span) {
	raw := &r.raw
	var d description
	r.measure(s)
	for i := range raw.attributes {
		a := &raw.attributes[i]
		if r.learn(s, &d, a); bytes.HasPrefix(a.key, []byte("evaluations.")) {
			r.addListedEvaluation(s, *a)
		}
	}
	s.kind, s.inputTokens, s.outputTokens = d.kind(raw.name), d.values[inputTokens].tokens(), d.values[outputTokens].tokens()
	if s.callID = string(d.text(responseID)); s.kind != toolCall {
		s.label = hash(raw.name)
	}
	for _, event := range raw.events {
		r.learnFromEvent(s, &d, event)
		r.addEvent(s, event)
	}
	r.readMetadata(s, &d)
	switch s.kind {
	case toolCall:
		r.describeTool(s, &d)
	case modelCall:
		r.describeModel(s, &d, raw.events)
	case agentRun:
		s.name = r.safeName(d.text(agentName))
		r.describeAgent(s, &d)
	}
	r.describeError(s, &d)
	// A long conversation pushes a model span past the SDK's limit, which hides no call unless it costs the model's name.
	s.flags |= lostEvents.when(raw.droppedEvents) | lostAttributes.when(raw.droppedAttributes && (s.kind != modelCall || s.name == ""))
}

func (r *reducer) learn(s *span, d *description, a *attribute) {
	for _, m := range r.meanings[slotOf(a.key)] {
		if m.name != string(a.key) {
			continue
		}
		v := a.value
		if strings.HasPrefix(m.name, "mlflow.") {
			v.encoding |= inString
		}
		if m.fact == session {
			r.addSession(s, v.text())
		} else if m.trust > d.trust[m.fact] {
			d.values[m.fact], d.trust[m.fact] = v, m.trust
		}
	}
}

// learnFromEvent takes the content that some producers put in span events, and not in attributes.
func (r *reducer) learnFromEvent(s *span, d *description, event rawEvent) {
	fill := func(f fact, key string) {
		if v := find(event.attributes, key); !d.has(f) && v.read().form != absentForm {
			d.values[f], d.trust[f] = v, 1
		}
	}
	switch string(event.name) {
	case detailsEvent, "gen_ai.content.prompt", "gen_ai.content.completion":
		for _, a := range event.attributes {
			r.learn(s, d, &a)
		}
	case "gen_ai.tool.message":
		fill(toolArgs, "content")
	case choiceEvent:
		fill(toolResult, "message")
		fill(finishReason, "finish_reason")
	}
}

func (r *reducer) addSession(s *span, id []byte) {
	switch string(plain(id)) {
	case "", "none", "null", "undefined", "unknown", "n/a": // what programs write when there is none
	default:
		if ingest.IsStockSession(id) {
			r.links = append(r.links, link{kind: stockLink, key: hash(id)})
		} else if !chat.Hidden(id) {
			s.flags |= inSession
			r.links = append(r.links, link{kind: sessionLink, key: hash(id)})
		}
	}
}

func (r *reducer) describeError(s *span, d *description) {
	raw := &r.raw
	class, message, thrown := d.text(errorType), raw.message, false
	for _, event := range raw.events {
		if thrown = string(event.name) == "exception"; thrown {
			if len(class) == 0 {
				class = find(event.attributes, "exception.type").text()
			}
			if len(message) == 0 {
				message = find(event.attributes, "exception.message").text()
			}
			break
		}
	}
	switch {
	case r.describeInterrupt(s, class, message):
		return
	case raw.status == statusError:
		s.flags |= failed | errorStatus
	case raw.status != statusOK && (thrown || len(class) > 0), string(d.text(level)) == "ERROR", s.kind == toolCall && s.has(failed):
		s.flags |= failed
	default:
		return
	}
	// Some programs record the error's text as its type. _OTHER is the conventions' word for no known type.
	if bytes.ContainsAny(class, " \t\n@") {
		if len(message) == 0 {
			message = class
		}
		class = []byte("_OTHER")
	}
	s.errorType, s.flags = r.safeName(class), s.flags|declined.when(chat.Declines(message))
	s.errorText, _ = r.keeper.KeepRecorded(errorField, message)
}

// reduceLog reports whether the record is of any use.
func (r *reducer) reduceLog(s *span) bool {
	raw := &r.raw
	s.kind, s.callID = logRecord, string(find(raw.attributes, "gen_ai.response.id").text())
	event := rawEvent{raw.name, cmp.Or(raw.start, raw.end), raw.attributes}
	if len(event.name) == 0 {
		event.name = find(raw.attributes, "event.name").text()
	}
	r.addEvent(s, event)
	hasContent := r.describeLoggedContent(s, event)
	s.flags |= lostAttributes.when(raw.droppedAttributes && !hasContent)
	return hasContent || len(s.marks)+len(s.signals)+len(s.evaluations) > 0
}

func (r *reducer) addEvent(s *span, event rawEvent) {
	get := func(key string) value { return find(event.attributes, key) }
	switch string(event.name) {
	case "gen_ai.evaluation.result":
		const prefix = "gen_ai.evaluation."
		e := r.evaluation(get(prefix+"name"), get(prefix+"score.value"), get(prefix+"score.label"), get(prefix+"explanation"))
		if len(get("error.type").text()) > 0 {
			e.value = model.Missing()
		}
		s.evaluations = append(s.evaluations, e)
	case "pydantic_ai.approval.decision":
		approved, _ := get("pydantic_ai.approval.approved").number()
		s.signals = append(s.signals, mark{
			time: event.time, eventType: decisionType(approved == 1),
			tool: string(get("gen_ai.tool.name").text()), callID: string(get("gen_ai.tool.call.id").text()),
		})
	default:
		if i := slices.Index(r.markTypes, string(event.name)); i >= 0 {
			s.marks = append(s.marks, r.mark(r.markTypes[i], event))
		} else if eventType := respeltMark(event.name); eventType != "" {
			s.marks = append(s.marks, r.mark(eventType, event))
		}
	}
}

// respeltMark returns the type of event that a name such as approval.denied stands for, or "".
func respeltMark(name []byte) string {
	if name := plain(name); !bytes.HasPrefix(name, []byte("approval")) && !bytes.HasPrefix(name, []byte("policy")) {
		return ""
	}
	switch eventType := strings.Join(suggest.Words(string(name)), "_"); {
	case slices.Contains(chat.GuardEvents, eventType):
		return eventType
	case eventType == "approval_denied" || eventType == "approval_declined" || eventType == "approval_refused":
		return model.ApprovalRejected
	}
	return ""
}

// mark takes an event's attributes for its arguments, unless it gives those as a tool call does.
func (r *reducer) mark(eventType string, event rawEvent) mark {
	m := mark{time: event.time, eventType: eventType, tool: string(find(event.attributes, "gen_ai.tool.name").text())}
	args := find(event.attributes, "gen_ai.tool.call.arguments").read()
	if args.form == absentForm {
		args = content{form: objectForm, members: event.attributes}
	}
	if args.form >= listForm && r.keeper.Wants(argsField) {
		args.text = args.appendJSON(nil, 0)
	}
	m.args, _ = r.keeper.KeepRecorded(argsField, args.text)
	m.callID = string(find(event.attributes, "gen_ai.tool.call.id").text())
	return m
}

// addListedEvaluation reads OpenInference's evaluations.N.evaluation.*, at the attribute that names one.
func (r *reducer) addListedEvaluation(s *span, a attribute) {
	if prefix, ok := strings.CutSuffix(string(a.key), ".name"); ok && strings.HasSuffix(prefix, ".evaluation") {
		get := func(key string) value { return find(r.raw.attributes, prefix+key) }
		s.evaluations = append(s.evaluations, r.evaluation(a.value, get(".score"), get(".label"), get(".explanation")))
	}
}

func (r *reducer) evaluation(name, score, label, explanation value) evaluation {
	e := evaluation{name: cmp.Or(string(name.text()), "evaluation"), value: model.Missing()}
	if number, ok := score.number(); ok && !math.IsInf(number, 0) {
		e.value = number
	} else if score.read().form == absentForm {
		switch strings.ToLower(string(label.text())) {
		case "pass", "passed", "correct", "true":
			e.value = 1
		case "fail", "failed", "incorrect", "false":
			e.value = 0
		}
	}
	if r.explanations {
		e.explanation = string(explanation.text())
	}
	return e
}

// safeName keeps paths and keys out of a name. Names recur, and scrubbing is slow.
func (r *reducer) safeName(name []byte) string {
	safe, known := r.safeNames[string(name)]
	if !known {
		if len(r.safeNames) >= 1000 {
			clear(r.safeNames)
		}
		safe = ingest.SafeName(string(name))
		r.safeNames[string(name)] = safe
	}
	return safe
}
