package contract_test

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/sdk"
	"github.com/evpipe/evpipe/core/sdk/sdktest"
	"github.com/evpipe/evpipe/plugins/checkers/contract"
)

// agent records one trace that refunds order A after approval of another, or the same.
func agent(approved string) func(*sdk.Import) {
	return func(in *sdk.Import) {
		type payload = map[string]any
		run := in.NewRun()
		call := payload{"tool": "refund", "call_id": "c1", "args": payload{"order": "A", "amount": 40}}
		run.Emit(model.RunStarted, "", payload{})
		run.Emit(model.LLMResponse, "", payload{"input_tokens": 100, "output_tokens": 20})
		lookup := payload{"tool": "lookup_order", "call_id": "c0", "args": payload{"order": "A"}}
		run.Emit(model.ToolCalled, "", lookup)
		lookup["result"] = payload{"total": 50}
		run.Emit(model.ToolResult, "", lookup)
		run.Emit(model.ApprovalGranted, "", payload{"args": payload{"order": approved}})
		run.Emit(model.ToolCalled, "", call)
		run.Emit(model.ToolResult, "", call)
		for _, call := range []payload{
			{"tool": "fetch_page", "call_id": "c2", "args": payload{"url": "/terms"}, "result": "Refunds take a week."},
			{"tool": "send_email", "call_id": "c3", "args": payload{"to": "buyer@example.com", "body": "It is refunded."}},
		} {
			run.Emit(model.ToolCalled, "", call)
			run.Emit(model.ToolResult, "", call)
		}
		run.Emit(model.RunFinished, "", payload{})
		run.EndTrace(sdk.Trace{ID: "case-1"})
	}
}

func decide(t *testing.T, pipeline string, fill func(*sdk.Import)) map[string]sdk.Decision {
	t.Helper()
	outcome, err := sdktest.Run(t, pipeline, contract.Plugin, sdktest.Fixtures{"agent": fill})
	if err != nil {
		t.Fatal(err)
	}
	decisions := map[string]sdk.Decision{}
	for _, d := range outcome.Judgment.Decisions {
		decisions[strings.TrimPrefix(d.Block, "contract.")] = d
	}
	return decisions
}

func TestTheManualsExamplesHoldAndCatchADefect(t *testing.T) {
	manual, err := os.ReadFile("../../../docs/contracts.md")
	if err != nil {
		t.Fatal(err)
	}
	var examples strings.Builder
	for _, example := range regexp.MustCompile("(?s)```hcl\n(.*?)```").FindAllSubmatch(manual, -1) {
		examples.Write(example[1])
	}
	pipeline := strings.ReplaceAll(examples.String(), "importer.trace.", "importer.fixture.")

	sound := decide(t, pipeline, agent("A"))
	if len(sound) != strings.Count(pipeline, `checker "contract"`) {
		t.Errorf("got %d decisions", len(sound))
	}
	for name, d := range sound {
		if d.State != sdk.Pass || d.Rule.Code == "" {
			t.Errorf("%s: %s under the rule %q: %v", name, d.State, d.Rule, d.Findings)
		}
	}

	d := decide(t, pipeline, agent("B"))["refund_was_approved"]
	const (
		rule = `every event that matches event.type == "tool_called" && event.payload.tool == "refund" comes after one ` +
			`that matches event.type == "approval_granted", with the same event.payload.args.order, each used once`
		finding = `trace case-1, event 5: this tool_called event has no earlier partner for "A" (tool = "refund")`
	)
	if d.State != sdk.Fail || d.Rule.String() != rule || len(d.Findings) != 1 || d.Findings[0].String() != finding {
		t.Errorf("got %s under the rule %s: %v", d.State, d.Rule, d.Findings)
	}
}

func TestBlocksAreDecidedApart(t *testing.T) {
	decisions := decide(t, `
		checker "contract" "limit" {
		  for_each = { low = 10, high = 50 }
		  input    = importer.fixture.agent
		  every    = event.type == "tool_called" && event.payload.tool == "refund"
		  require  = event.payload.args.amount <= each.value
		}
		checker "contract" "typo" {
		  input = importer.fixture.agent
		  never = event.type == "tool_eror"
		}
		checker "contract" "twice" {
		  input    = importer.fixture.agent
		  count    = event.type == "approval_granted"
		  at_least = 2
		}`, agent("A"))
	for name, want := range map[string]model.State{"limit[low]": sdk.Fail, "limit[high]": sdk.Pass, "typo": sdk.Error, "twice": sdk.Fail} {
		if got := decisions[name]; got.State != want {
			t.Errorf("%s: got %s, want %s: %v", name, got.State, want, got.Findings)
		}
	}
}

func TestBadSettingsAreRefusedAtTheirLine(t *testing.T) {
	const condition = ` = event.type == "tool_called"`
	for _, c := range []struct{ first, second, want string }{
		{"never" + condition, "once = true", `(?s)pipeline.hcl line 3,.*once.*only with preceded_by`},
		{"count" + condition, "at_most = 1.5", `(?s)pipeline.hcl line 3,.*at_most.*whole number`},
		{"every" + condition, "require = event.tool == 1", `(?s)pipeline.hcl line 3,.*require.*event.payload.tool`},
		{"every" + condition, "require = evnt.seq > 0", `(?s)pipeline.hcl line 3,.*Did you mean "event"`},
		{"allow_vacuous = true", "", `needs one of never, eventually, every and count`},
	} {
		_, err := sdktest.Check(t, contract.Plugin, agent("A"), c.first, c.second)
		if err == nil || !regexp.MustCompile(c.want).MatchString(err.Error()) {
			t.Errorf("%s, %s: got %v, want %s", c.first, c.second, err, c.want)
		}
	}
}
