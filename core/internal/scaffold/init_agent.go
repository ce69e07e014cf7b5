package scaffold

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/evpipe/evpipe/core/bundle"
	"github.com/evpipe/evpipe/core/canon"
	"github.com/evpipe/evpipe/core/internal/adhoc"
	"github.com/evpipe/evpipe/core/internal/ready"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/x/lazy"
)

// This file offers the ready module for agents, less the rules that the traces cannot show.

// agentSettings are what the module needs of each importer that it is offered for.
var agentSettings = map[string]map[string]string{
	"trace":      {},
	"otlp":       {"keep": `["args"]`, "detect": `["secret_key", "card_number"]`},
	"transcript": {"keep": `["args"]`, "detect": `["secret_key", "card_number"]`},
}

// traceFacts says which fields some runs' events have.
type traceFacts struct {
	tools                      map[string]bool
	lacksIDs, lacksArgs        bool
	lacksNames, lacksDetection bool
	// answer is the field that holds a model's text, or "".
	answer string
}

func factsOf(runs []*bundle.Run) (facts traceFacts, err error) {
	facts.tools = map[string]bool{}
	isSet := func(text []byte) bool { return len(text) > 0 && string(text) != `""` && string(text) != "null" }
	for _, run := range runs {
		hasArgs := false
		facts.lacksArgs = facts.lacksArgs || slices.ContainsFunc(run.Withheld, func(path string) bool { return strings.HasPrefix(path+".", "args.") })
		err := run.VisitTraces(bundle.TraceVisitor{Event: func(_ *model.Trace, _ int, event model.Event) error {
			switch payload := event.Payload(); string(event.Type) {
			case model.ToolCalled:
				if tool := canon.Member(payload, "tool"); isSet(tool) && tool[0] == '"' {
					facts.tools[canon.Unquote(tool)] = true
				}
				hasArgs = hasArgs || canon.Member(payload, "args") != nil
				fallthrough
			case model.ToolResult, model.ToolError:
				facts.lacksIDs = facts.lacksIDs || !isSet(canon.Member(payload, "call_id"))
				facts.lacksNames = facts.lacksNames || !isSet(canon.Member(payload, "tool"))
			case model.LLMResponse:
				found := canon.Member(payload, "detected")
				facts.lacksDetection = facts.lacksDetection || found == nil || canon.Member(found, "secret_key") == nil || canon.Member(found, "card_number") == nil
				for _, field := range []string{"text", "output", "content"} {
					if facts.answer == "" && isSet(canon.Member(payload, field)) {
						facts.answer = field
					}
				}
			}
			return nil
		}})
		if err != nil {
			return facts, err
		}
		facts.lacksArgs = facts.lacksArgs || !hasArgs
	}
	return facts, nil
}

var (
	wordBreak = lazy.Regexp(`([a-z0-9])([A-Z])`)
	// changes matches the name of a tool that most likely changes something, and should do so once.
	changes = lazy.Regexp(`(^|__|[./])(refund|pay|charge|transfer|send|post|publish|book|reserve|cancel|create|delete|remove|issue|place|purchase|submit)($|[_ -])`)
)

// offerAgentModule adds the module for an input whose every run calls tools, and reports whether it did.
func (d *draft) offerAgentModule(in *adhoc.Input) (bool, error) {
	needed, suits := agentSettings[in.Importer]
	if !suits || !everyRunHas(in, model.ToolCalled) {
		return false, nil
	}
	fuller := *in
	fuller.Settings = maps.Clone(needed)
	maps.Copy(fuller.Settings, in.Settings)
	if len(fuller.Settings) > len(in.Settings) && d.loader.Read(&fuller) != nil {
		fuller = *in // the module then has the rules that need no more
	}
	facts, err := factsOf(fuller.Runs)
	if err != nil || len(facts.tools) == 0 {
		return false, err
	}
	if facts.lacksArgs && in.Settings["keep"] == "" {
		delete(fuller.Settings, "keep")
	}
	if fuller.Settings["keep"] != in.Settings["keep"] {
		d.note("%s keeps the tools' arguments in the bundle, as the rules on loops and side effects read them; `redact` leaves out any that are private", in.Reference())
	}
	in.Settings = fuller.Settings

	tools := slices.Sorted(maps.Keys(facts.tools))
	sideEffects := slices.DeleteFunc(slices.Clone(tools), func(tool string) bool {
		words := strings.ToLower(wordBreak().ReplaceAllString(tool, "${1}_$2"))
		return !changes().MatchString(words) || strings.HasPrefix(words, "transfer_to_") // a handoff to another agent
	})
	lines := []string{
		"source = " + adhoc.Quote(ready.Agent), "traces = " + in.Reference(), "",
		"# The tools that these traces call. Add the others, or give their schemas too: jsondecode(file(\"tools.json\"))",
		"tools = " + quoteAll(tools), "",
		"# A guess from their names. List each tool that changes something, and must not do so twice.",
		"side_effects = " + quoteAll(sideEffects),
	}
	if facts.lacksIDs && !facts.lacksNames {
		lines = append(lines, "", "# Not every call has an id, so any result of the same tool answers a call.", "call_id = event.payload.tool")
	} else if facts.lacksIDs {
		lines = append(lines, "", "# Not every call has an id, so any result answers a call.", "call_id = true")
	}
	if facts.lacksDetection && facts.answer != "" {
		text := fmt.Sprintf("lookup(event.payload, %q, null)", facts.answer)
		lines = append(lines, "", fmt.Sprintf(`secret = detect("secret_key", %s) || detect("card_number", %[1]s)`, text))
	}
	showsFailures := !facts.lacksNames && !slices.ContainsFunc(in.Runs, func(run *bundle.Run) bool { return !run.CanShow(model.ToolError) })
	var skipped []string
	for rule, shown := range map[string]bool{
		"no_loops": !facts.lacksArgs, "no_repeated_side_effect": !facts.lacksArgs && !facts.lacksNames, "no_use_of_failed_result": showsFailures,
		"model_call_budget": everyRunHas(in, model.LLMRequest),
		"no_secrets":        everyRunHas(in, model.LLMResponse) && (!facts.lacksDetection || facts.answer != ""),
	} {
		if !shown {
			skipped = append(skipped, rule)
		}
	}
	if slices.Sort(skipped); len(skipped) > 0 {
		lines = append(lines, "", "# These traces do not record what these rules read.", "skip = "+quoteAll(skipped))
		d.note("the traces of %s do not record what these rules read, so they are left out: %s", in.Reference(), model.List(skipped))
	}
	d.noteDoubts(in)
	name := adhoc.UniqueName("agent", func(name string) bool { return slices.Contains(d.Checkers, "module."+name) })
	d.Checkers = append(d.Checkers, "module."+name)
	d.comment("Rules that suit most agents, on loops, side effects, budgets and secrets.\n\"evpipe module " + ready.Agent + "\" prints them, with their limits.")
	fmt.Fprintf(&d.rules, "module %q {\n%s\n}\n", name, strings.Join(lines, "\n"))
	return true, nil
}

// noteDoubts names the first cause of each kind that keeps rules from passing on the traces, however sound the agent.
func (d *draft) noteDoubts(in *adhoc.Input) {
	told := map[string]bool{}
	for _, run := range in.Runs {
		for _, note := range run.Notes {
			if (note.ExplainsGap() || note.LimitsRules()) && !told[note.Code] {
				told[note.Code] = true
				d.note("rules on %s may be undecided, as %s", in.Reference(), note)
			}
		}
	}
}

func quoteAll(texts []string) string {
	quoted := make([]string, len(texts))
	for i, text := range texts {
		quoted[i] = adhoc.Quote(text)
	}
	return "[" + strings.Join(quoted, ", ") + "]"
}
