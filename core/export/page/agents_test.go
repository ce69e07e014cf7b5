package page_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/evpipe/evpipe/core/compat/evarness"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/outcome"
	"github.com/evpipe/evpipe/core/sdk"
	"github.com/evpipe/evpipe/core/sdk/sdktest"
	"github.com/evpipe/evpipe/core/verify"
	"github.com/evpipe/evpipe/plugins/checkers/compare"
	"github.com/evpipe/evpipe/plugins/checkers/contract"
	"github.com/evpipe/evpipe/plugins/checkers/invariants"
	"github.com/evpipe/evpipe/plugins/checkers/script"
	"github.com/evpipe/evpipe/plugins/checkers/trajectory"
	"github.com/evpipe/evpipe/plugins/importers/derive"
)

const agentRules = `
checker "contract" "within_total" {
  input       = importer.fixture.new
  every       = event.type == "tool_called" && event.payload.tool == "refund"
  preceded_by = event.type == "tool_result" && event.payload.tool == "lookup"
  such_that   = event.payload.args.amount <= partner.payload.result.total
}
checker "trajectory" "calls" {
  input    = importer.fixture.new
  expected = "DIR/calls.jsonl"
}
checker "script" "house" {
  input = importer.fixture.new
  file  = "DIR/house.star"
}
checker "script" "typo" {
  input = importer.fixture.main
  file  = "DIR/typo.star"
}
module "desk" {
  source = "DIR"
  traces = importer.fixture.new
}
importer "derive" "now" {
  input      = importer.fixture.new
  metric     = "approved"
  eventually = event.type == "tool_called" && event.payload.tool == "approve"
}
importer "derive" "before" {
  input      = importer.fixture.main
  metric     = "approved"
  eventually = event.type == "tool_called" && event.payload.tool == "approve"
}
checker "compare" "no_regression" {
  input      = importer.derive.now
  baseline   = importer.derive.before
  metric     = "approved"
  max_broken = 0
}
claim "careful" {
  supported_by = [checker.contract.within_total, checker.compare.no_regression]
  required     = true
}
`

var agentFiles = map[string]string{
	"house.star": `def check_trace(trace):
    calls = [e for e in trace["events"] if e["type"] == "tool_called"]
    return len(calls) > 2 or finding("too hasty", calls[1], calls[0])
`,
	"typo.star": `def check_trace(trace):
    first = trace["events"][0]
    return first["paylod"] != {}
`,
	"rules.hcl": `variable "traces" {}
checker "invariants" "declared" {
  input = var.traces
  files = ["invariants.yaml"]
}
`,
	"invariants.yaml": `invariants:
  asks-first:
    assert:
      precedes:
        first: {type: tool_called, where: {tool: approve}}
        second: {type: tool_called, where: {tool: refund}}
`,
}

// Of the chats of the run "new", all but the first few skip the gate and refund too much.
const chats, soundChats = 40, 10

// agent records chats whose seq starts at 1. In chat 1 the gate blocks, and in chat 2 the refund fails.
func agent(name string) func(*sdk.Import) {
	return func(in *sdk.Import) {
		run := in.NewRun()
		g, err := evarness.ParseGraph([]byte(`{"id":"desk","nodes":[{"id":"ask","type":"input"},{"id":"find","type":"tool"},{"id":"gate","type":"tool"},
			{"id":"pay","type":"tool"},{"id":"reply","type":"llm"}],"edges":[{"from":"ask","to":"find"},{"from":"find","to":"gate"},{"from":"gate","to":"pay"},
			{"from":"find","to":"pay"},{"from":"pay","to":"reply"},{"from":"ask","to":"reply"}]}`))
		if err != nil {
			panic(err)
		}
		evarness.NewFit(g).Attach(&run.Run, "desk.json")
		for i := range chats {
			seq, amount := 0, 40
			emit := func(eventType, node, payload string, values ...any) {
				seq++
				run.AddEvent(fmt.Appendf(nil, `{"node_id":%q,"payload":{%s},"seq":%d,"type":%q}`, node, fmt.Sprintf(payload, values...), seq, eventType))
			}
			emit(model.RunStarted, "ask", `"case":"c%d"`, i)
			if i == 4 {
				emit(model.LLMRequest, "ask", `"input":[{"content":"Be brief.","role":"system"},{"content":"Hi","role":"user"},{"content":"Yes?","role":"assistant"},`+
					`{"parts":[{"content":"Refund it.","type":"text"},{"content":"40","type":"tool_result"}],"role":"user"}]`)
			} else {
				emit("input_received", "ask", `"text":"Refund order %d, please."`, 7000+i)
			}
			emit(model.ToolCalled, "find", `"args":{"order":%d},"call_id":"a","tool":"lookup"`, 7000+i)
			emit(model.ToolResult, "find", `"call_id":"a","result":{"total":40},"tool":"lookup"`)
			if name == "main" || i < soundChats {
				emit(model.ToolCalled, "gate", `"call_id":"b","tool":"approve"`)
				if i == 1 {
					emit(model.PolicyViolation, "gate", "")
					emit("node_finished", "gate", "")
				}
			} else {
				amount = 400
			}
			emit(model.ToolCalled, "pay", `"args":{"amount":%d},"call_id":"c","tool":"refund"`, amount)
			if i == 2 {
				emit(model.ToolError, "pay", `"call_id":"c","error":"card declined","tool":"refund"`)
			} else {
				emit(model.ToolResult, "pay", `"call_id":"c","result":"paid","tool":"refund"`)
			}
			emit(model.LLMResponse, "reply", `"text":"I have sent %d euros."`, amount)
			emit(model.RunFinished, "reply", "")
			run.EndTrace(model.Trace{ID: name + "-" + strconv.Itoa(i)})
		}
	}
}

// agents is the page of real rules on two runs of an agent.
func agents(t *testing.T) sample {
	folder, expected := t.TempDir(), ""
	for i := range chats {
		expected += fmt.Sprintf(`{"case":"c%d","calls":["lookup","approve","refund"]}`+"\n", i)
	}
	agentFiles["calls.jsonl"] = expected
	for name, text := range agentFiles {
		if err := os.WriteFile(filepath.Join(folder, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return renderWith(t, strings.ReplaceAll(agentRules, "DIR", filepath.ToSlash(folder)), sdktest.Fixtures{"new": agent("new"), "main": agent("main")},
		contract.Plugin, trajectory.Plugin, script.Plugin, invariants.Plugin, compare.Plugin, derive.Plugin)
}

func TestJSONListsEveryBreach(t *testing.T) {
	s := agents(t)
	text, err := json.Marshal(outcome.Of(s.Bundle, model.Pins{}))
	var result struct {
		Decisions []struct {
			Checker  string
			Breaches []model.Breach
		}
	}
	if err != nil || json.Unmarshal(text, &result) != nil {
		t.Fatalf("%v: %s", err, text)
	}
	lasts := map[string]string{}
	for _, d := range result.Decisions {
		if len(d.Breaches) == chats-soundChats {
			last, _ := json.Marshal(d.Breaches[len(d.Breaches)-1])
			lasts[d.Checker] = string(last)
		}
	}
	for checker, want := range map[string]string{
		"within_total": `{"trace":"new-39","event":4,"partner":3}`, "house": `{"trace":"new-39","event":4,"partner":2}`,
		"desk.declared": `{"trace":"new-39","event":4}`, "calls": `{"case":"c39","trace":"new-39","event":4}`, "no_regression": `{"case":"c39"}`,
	} {
		if lasts[checker] != want {
			t.Errorf("the last of the 30 breaches of %s is %q, want %s", checker, lasts[checker], want)
		}
	}

	// A stored decision may have no list, as in format 1. One that it has must be right.
	for _, now := range s.Judgment.Decisions {
		if now.Breaches == nil {
			continue
		}
		bare, short := now, now
		bare.Breaches, short.Breaches = nil, now.Breaches[1:]
		if !verify.SameDecision(bare, now) || verify.SameDecision(short, now) {
			t.Errorf("a replay of %s accepts a short list, or refuses none", now.ID)
		}
	}
}
