package contract

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/evpipe/evpipe/core/canon"
	"github.com/evpipe/evpipe/core/expr/vacuity"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/x/suggest"
)

// A typeSeen is what the events of one type show of the names that a run uses.
type typeSeen struct {
	tools vacuity.Names
	// mentions has the strings in events of a type that is not in the vocabulary, which may name a tool in another way.
	mentions vacuity.Names
	// unnamed says that some event has no tool, or an empty one.
	unnamed bool
	// asksForTools says that a model's reply lists tool calls.
	asksForTools bool
}

var toolTypes = []string{model.ToolCalled, model.ToolResult, model.ToolError}

// noteTool takes the c1 text of an event's tool.
func (t *typeSeen) noteTool(text []byte) {
	if kind := vacuity.KindOf(text); kind != vacuity.String || len(text) == len(`""`) {
		t.unnamed = t.unnamed || kind&(vacuity.Absent|vacuity.Null|vacuity.String) != 0
		return
	}
	if bytes.IndexByte(text, '\\') >= 0 {
		t.tools.Put([]byte(canon.Unquote(text)))
	} else {
		t.tools.Put(text[1 : len(text)-1])
	}
}

// noteMentions takes an object in an event of an unknown type, and looks some levels into it.
func (t *typeSeen) noteMentions(object []byte, levels int) {
	const most = 256
	for key, value := range canon.Members(object) {
		switch kind := vacuity.KindOf(value); {
		case string(key) == `"tool"` || string(key) == `"tool_name"`:
			t.noteTool(value)
			t.noteMentions(value, 1)
		case kind == vacuity.String && len(t.mentions) < most:
			t.mentions.Put(value[1 : len(value)-1])
		case kind == vacuity.Object && levels > 1:
			t.noteMentions(value, levels-1)
		}
	}
}

// whyVacuous lists why a contract that no event broke could not have been relied on to fail.
func (m *monitor) whyVacuous(run *model.Run, known []string, all *reading, t tally) (findings []model.Finding) {
	own := slices.DeleteFunc(slices.Sorted(maps.Keys(all.types)), func(eventType string) bool {
		return slices.Contains(model.Vocabulary, eventType) || slices.Contains(m.EventTypes, eventType) || slices.Contains(m.Unrelated, eventType)
	})
	untraced := m.untracedTools(run)
	for i, w := range m.watches {
		selects := m.subject
		if w == m.companion.watch && m.Require == nil {
			selects = m.companion
		} else if w == m.cancel.watch {
			selects = m.cancel
		}
		var tools vacuity.Names
		for _, eventType := range slices.Sorted(maps.Keys(all.types)) {
			if len(all.types[eventType].tools) > 0 && (selects.MayMatch(eventType) || w == m.relation.watch && m.companion.MayMatch(eventType)) {
				tools.Add(all.types[eventType].tools)
			}
		}
		names := map[vacuity.Role][]string{vacuity.Type: own, vacuity.Tool: append(tools.Sorted(), untraced...)}
		findings = append(findings, w.Findings(t.observed[i], names)...)
	}
	if t.keyDoubt != nil {
		findings = append(findings, *t.keyDoubt)
	}
	for _, tool := range untraced {
		if m.couldBeBrokenBy(tool) {
			findings = append(findings, model.Finding{Note: untracedTool.With(tool)})
		}
	}
	if len(findings) == 0 {
		findings = m.standIns(run, known, own, all)
	}
	if len(findings) == 0 && !m.onlyDemands() {
		for _, note := range slices.Concat(m.unseenCalls(all), m.contradiction(), m.callAfterItself(known), m.unseenAnswers(known, all)) {
			findings = append(findings, model.Finding{Note: note})
		}
	}
	return findings[:min(len(findings), maxFindings)]
}

// unseenCalls finds the signs of a call that the contract is about, and that no event shows by name.
func (m *monitor) unseenCalls(all *reading) (notes []model.Note) {
	if !readsTool(m.subject.watch) || !m.subject.MayMatch(model.ToolCalled) {
		return nil
	}
	calls, results := cmp.Or(all.types[model.ToolCalled], new(typeSeen)), cmp.Or(all.types[model.ToolResult], new(typeSeen))
	if calls.unnamed && !m.subject.MayGive(true, model.ToolCalled, "") && !slices.Contains(m.Unrelated, "") {
		return []model.Note{unnamedCall.With()}
	}
	isRefused := all.types[model.PolicyViolation] != nil || all.types[model.ApprovalRejected] != nil
	if replies := all.types[model.LLMResponse]; replies != nil && replies.asksForTools && all.types[model.ToolCalled] == nil && !isRefused && !m.AllowVacuous {
		return []model.Note{onlyAsked.With()}
	}
	for _, tool := range results.tools.Sorted() {
		_, isCalled := calls.tools[tool]
		if !isCalled && !slices.Contains(m.Unrelated, tool) && !m.subject.MayMatch(model.ToolResult) && m.subject.MayGive(true, model.ToolCalled, tool) {
			return []model.Note{resultOnly.With(tool)}
		}
	}
	return nil
}

// contradiction finds a condition that asks for a tool to have two names at once.
func (m *monitor) contradiction() []model.Note {
	const most = 16
	var names []string
	for _, f := range m.subject.watch.Fields {
		for _, t := range f.Tests {
			if f.Role == vacuity.Tool && f.Change == nil && f.Equals == vacuity.String && t.Gives == vacuity.True {
				names = append(names, t.Text)
			}
		}
	}
	types := slices.Concat(toolTypes, m.subject.Named())
	if len(names) < 2 || len(names)*len(types) > most*len(toolTypes) || slices.ContainsFunc(names, func(tool string) bool {
		return slices.ContainsFunc(types, func(eventType string) bool { return m.subject.MayGive(true, eventType, tool) })
	}) {
		return nil
	}
	return []model.Note{twoTools.With(m.subject.setting, names[0], names[1])}
}

// callAfterItself finds a contract that forbids a call after the result of that very call.
func (m *monitor) callAfterItself(known []string) []model.Note {
	if m.After == nil || m.Same != "event.payload.call_id" || !slices.Equal(targets(known, m.subject.Named(), m.subject), []string{model.ToolCalled}) {
		return nil
	}
	earlier := targets(known, m.companion.Named(), m.companion)
	if len(earlier) == 0 || slices.ContainsFunc(earlier, func(t string) bool { return t != model.ToolResult && t != model.ToolError }) {
		return nil
	}
	return []model.Note{sameCall.With()}
}

// unseenAnswers finds a contract on what a model says, in a run that records no model call and shows no reason for
// that.
func (m *monitor) unseenAnswers(known []string, all *reading) []model.Note {
	readsContent := slices.ContainsFunc(m.subject.watch.Fields, func(f *vacuity.Field) bool { return f.Role == vacuity.Data && !f.MayLack && f.Root != traceName })
	isExplained := slices.ContainsFunc([]string{model.LLMResponse, model.LLMError, model.PolicyViolation}, func(t string) bool { return all.types[t] != nil })
	if !readsContent || isExplained || m.Terse || m.AllowVacuous || m.canBeVacuous() || !slices.Equal(m.breakers(known), []string{model.LLMResponse}) {
		return nil
	}
	return []model.Note{noAnswers.With(m.subject.setting)}
}

func (m *monitor) untracedTools(run *model.Run) (tools []string) {
	for _, note := range run.Notes {
		if note.Code == model.UntracedTool.Code && !slices.Contains(m.Unrelated, note.Args["tool"]) {
			tools = append(tools, note.Args["tool"])
		}
	}
	return tools
}

// couldBeBrokenBy reports whether a call of a tool, had it left its events, could have broken the contract.
func (m *monitor) couldBeBrokenBy(tool string) bool {
	// Whether each call has its result is a claim about the calls that were traced.
	answersCalls := m.FollowedBy != nil && m.companion.MayMatch(model.ToolResult) && !readsTool(m.subject.watch) && !readsTool(m.companion.watch)
	if m.onlyDemands() || answersCalls {
		return false
	}
	return slices.ContainsFunc(toolTypes, func(eventType string) bool {
		if m.After != nil && m.companion.MayGive(true, eventType, tool) || m.PrecededBy != nil && m.CancelledBy != nil && m.cancel.MayGive(true, eventType, tool) {
			return true
		}
		return m.subject.MayGive(true, eventType, tool) && (m.Require == nil || m.companion.MayGive(false, eventType, tool))
	})
}

func readsTool(w *vacuity.Watch) bool {
	return w != nil && slices.ContainsFunc(w.Fields, func(f *vacuity.Field) bool { return f.Role == vacuity.Tool })
}

// standIns finds the run's own types that may record what the contract forbids under another name.
func (m *monitor) standIns(run *model.Run, known, own []string, all *reading) (findings []model.Finding) {
	forbidden := m.breakers(known)
	for _, candidate := range own {
		if len(findings) == maxFindings || slices.Contains(forbidden, candidate) || slices.Contains(run.EventTypes, candidate) {
			continue
		}
		i := slices.IndexFunc(forbidden, func(eventType string) bool {
			isAbsent, isAlike := all.types[eventType] == nil, meansTheSame(candidate, eventType)
			if isAbsent && isAlike {
				return true
			}
			// Where calls are recorded as they should be, a run can lack results without having them elsewhere.
			noCalls := isAbsent && all.types[model.ToolCalled] == nil
			return (noCalls || isAlike) && slices.Contains(toolTypes, eventType) && m.isAboutATool(eventType, all.types[candidate], noCalls)
		})
		if i >= 0 {
			findings = append(findings, model.Finding{Note: standIn.With(candidate, forbidden[i])})
		}
	}
	return findings
}

// isAboutATool reports whether events name a tool that the contract names or, if anyTool is set, could match.
func (m *monitor) isAboutATool(eventType string, seen *typeSeen, anyTool bool) bool {
	if anyTool && slices.ContainsFunc(seen.tools.Sorted(), func(tool string) bool { return m.subject.MayGive(true, eventType, tool) }) {
		return true
	}
	for _, w := range m.watches {
		for _, f := range w.Fields {
			if f.Role == vacuity.Tool && slices.ContainsFunc(append(seen.tools.Sorted(), seen.mentions.Sorted()...), f.Names) {
				return true
			}
		}
	}
	return false
}

// synonyms gives, for words in the vocabulary's types, those that other programs use for the same thing.
var synonyms = map[string]string{
	"tool":      "tool tools function func fn action mcp command skill",
	"called":    "call calls called calling use used invoke invoked invocation execute executed execution exec request requested start started begin run",
	"result":    "result results output response return returned end ended finish finished complete completed done observation",
	"error":     "error errored exception fail failed failure",
	"llm":       "llm model chat completion generation assistant ai inference",
	"request":   "request requested call called start started begin prompt input invoke",
	"response":  "response reply message output answer result end completed finished",
	"approval":  "approval approvals permission confirmation consent human user review",
	"granted":   "granted grant approved allowed accepted given",
	"rejected":  "rejected reject denied deny declined refused",
	"requested": "requested request required needed asked",
	"policy":    "policy guard guardrail safety moderation",
	"violation": "violation violated block blocked tripped triggered tripwire",
	"run":       "run agent session workflow",
	"failed":    "failed failure error crashed",
}

// meansTheSame reports whether a type of the run's own reads as another name for a type: tool_use for tool_called.
func meansTheSame(own, eventType string) bool {
	thing, happening, _ := strings.Cut(eventType, "_")
	words := suggest.Words(own)
	has := func(word string) bool {
		return slices.ContainsFunc(words, func(w string) bool { return w == word || slices.Contains(strings.Fields(synonyms[word]), w) })
	}
	if eventType == model.ToolCalled && (has("result") || has("error")) {
		return false
	}
	// One word alone says what the event is about, as "tool" and "completion" do.
	return suggest.Similar(own, eventType) || has(thing) && (has(happening) || len(words) == 1 && (thing == "tool" || thing == "llm"))
}

// isEmptyKey reports whether the JSON of a value of same is a blank string, or a list that holds one.
func isEmptyKey(key []byte) bool {
	if len(key) > 1 && key[0] == '"' {
		return key[1] <= '"' && len(bytes.TrimSpace(key[1:len(key)-1])) == 0
	}
	for element := range canon.Elements(key) {
		if vacuity.KindOf(element) == vacuity.String && isEmptyKey(element) {
			return true
		}
	}
	return false
}

// IsOnlyVacuous reports whether a decision would be a pass, but that its contract could not have failed.
func IsOnlyVacuous(d model.Decision) bool {
	return d.State == model.Insufficient && !slices.ContainsFunc(d.Findings, func(f model.Finding) bool {
		return !strings.HasPrefix(f.Code, "vacuous.") && f.Code != standIn.Code && f.Code != untracedTool.Code
	})
}
