package contract

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/evpipe/evpipe/core/bundle"
	"github.com/evpipe/evpipe/core/expr"
	"github.com/evpipe/evpipe/core/model"
)

// outline gives a decision as its state, then each finding's code and what it cites.
func outline(d model.Decision) string {
	words := []string{string(d.State)}
	for _, f := range d.Findings {
		word := strings.TrimSuffix(strings.TrimPrefix(f.Code, "contract."), withValues)
		if f.Trace != "" {
			word += "@" + f.Trace
		}
		if f.Event != nil {
			word += fmt.Sprintf(".%d", *f.Event)
		}
		words = append(words, word)
	}
	return strings.Join(words, " ")
}

func TestForms(t *testing.T) {
	for _, c := range []struct {
		contract Contract
		rule     string
		want     map[string]string // by sketch
	}{
		{Contract{Never: is("llm")}, `no event matches event.type == "llm_request"`, map[string]string{
			"call result":      "pass",
			"call | call llm":  "fail forbidden@t1.1",
			"":                 "insufficient no_traces",
			"call | ":          "insufficient unfinished@t1",
			"start call":       "insufficient unfinished@t0",
			"call gaps | call": "insufficient partial@t0",
			"start llm pause":  "fail forbidden@t0.1",
			"llm gaps":         "fail forbidden@t0.0",
		}},
		{Contract{Never: is("llm"), After: is("block")}, `after one matches event.type == "policy_violation"`, map[string]string{
			"llm block | llm":   "pass",
			"block call llm":    "fail forbidden_after@t0.2",
			"llm | llm":         "insufficient vacuous",
			"block llm gaps":    "fail forbidden_after@t0.1",
			"start block pause": "insufficient unfinished@t0",
		}},
		{Contract{Never: is("llm"), After: is("llm")}, "after one", map[string]string{
			"llm":     "pass",
			"llm llm": "fail forbidden_after@t0.1",
		}},
		{Contract{Eventually: is("ok")}, "each trace has an event", map[string]string{
			"call ok | ok":     "pass",
			"ok | call":        "fail never_happened@t1",
			"start call pause": "insufficient unfinished@t0",
			"call gaps":        "insufficient partial@t0",
			"ok gaps":          "insufficient partial@t0",
		}},
		{Contract{Every: is("call"), Require: HCL(id + " < 5")}, "also meets event.payload.id < 5", map[string]string{
			"llm call:1 | llm":     "pass",
			"start call:1 call:5":  "fail unmet@t0.2",
			"llm":                  "insufficient vacuous",
			"call:9 | llm call":    "error absent_field@t1.1",
			`call:"many" | call:1`: "error not_evaluated@t0.0",
			"call:NaN":             "error not_evaluated@t0.0",
		}},
		{Contract{Every: is("call"), PrecededBy: is("ok"), Same: id}, "with the same event.payload.id", map[string]string{
			"ok:1 call:1.0 call:1": "pass",
			"ok:1 call:2":          "fail no_earlier_for@t0.1",
			`ok:"1" call:1`:        "fail no_earlier_for@t0.1",
			"call:1 ok:1":          "fail no_earlier_for@t0.0",
			"ok:1 | call:1":        "fail no_earlier_for@t1.0",
			"start call:1":         "fail no_earlier_for@t0.1",
			"call:1 gaps":          "insufficient partial@t0",
			"ok:null call:null":    "error not_evaluated@t0.0",
			"ok call":              "error absent_field@t0.0",
			"ok:1":                 "insufficient vacuous",
		}},
		{Contract{Every: is("call"), PrecededBy: is("ok"), Once: true}, "each used once", map[string]string{
			"ok ok call call": "pass",
			"ok call call ok": "fail used_up@t0.2",
		}},
		{Contract{Every: is("call"), PrecededBy: is("call")}, "comes after", map[string]string{
			"call call": "fail no_earlier@t0.0",
		}},
		{Contract{Every: is("call"), FollowedBy: is("result"), Same: id}, "is followed by", map[string]string{
			"call:1 call:1 result:1":          "pass",
			"call:1 result:1 call:2 call:1":   "fail no_later_for@t0.2 no_later_for@t0.3",
			"call:1 | result:1":               "fail no_later_for@t0.0",
			"start call:1 pause":              "insufficient unfinished@t0",
			"start call:1 | call:2 | call:3 ": "fail no_later_for@t1.0 no_later_for@t2.0",
		}},
		{Contract{Every: is("call"), FollowedBy: is("call"), Once: true}, "each used once", map[string]string{
			"call call": "fail no_later@t0.1",
		}},
		{Contract{Count: is("llm"), AtMost: new(2)}, "number at most 2", map[string]string{
			"llm llm | llm | call":  "pass",
			"start llm llm llm llm": "fail too_many@t0.3",
		}},
		{Contract{Count: is("llm"), AtLeast: new(1), AtMost: new(1)}, "number 1 to 1", map[string]string{
			"llm | call": "fail too_few@t1",
			"start call": "insufficient unfinished@t0",
		}},
		{Contract{Count: is("call"), AtLeast: new(2), Same: id}, "at least 2 for each event.payload.id", map[string]string{
			"call:1 call:1 | llm":  "pass",
			"call:1 call:2 call:1": "fail too_few_for@t0.1",
			"llm":                  "insufficient vacuous",
		}},
		{Contract{Never: is("custom")}, "order_shipped", map[string]string{
			"call":          "error unknown_type",
			"call | custom": "fail forbidden@t1.0",
		}},
		{Contract{Never: is("custom"), EventTypes: []string{"order_shipped"}}, "order_shipped", map[string]string{"call": "pass"}},
		{Contract{Never: HCL(`startswith(event.type, "lmm_")`)}, "lmm_", map[string]string{"llm": "error matches_nothing"}},
		{Contract{Every: HCL("true"), Require: HCL(`event.type != "llm_requets"`)}, "true", map[string]string{"llm": "error misspelt_type"}},
		{Contract{Never: HCL(`event.seq == 11 && event.node_id == null`)}, "seq", map[string]string{"llm call": "fail forbidden@t0.1"}},
		{Contract{Every: is("call")}, "", map[string]string{"call": "error invalid"}},
	} {
		for text, want := range c.want {
			d := decideOn(t, t.TempDir(), func(run *bundle.RunWriter) { sketch(run, text) }, &c.contract)[0]
			if got := outline(d); got != want || !strings.Contains(d.Rule.String(), c.rule) {
				t.Errorf("%s\non %q\n got %s\nwant %s, under a rule with %q", d.Rule, text, got, want, c.rule)
			}
		}
	}
}

func TestFindingsInWords(t *testing.T) {
	long := `"` + strings.Repeat("x", 500)
	decisions := decideOn(t, t.TempDir(), func(run *bundle.RunWriter) {
		run.Withheld = []string{"args.card"}
		sketch(run, `ok:"A" call:"A" call:"A" | ok:`+long+`1" call:`+long+`2"`)
	},
		&Contract{Every: is("call"), PrecededBy: is("ok"), Same: id, Once: true},
		&Contract{Never: HCL(`contains(["tool_caled"], event.type)`)},
		&Contract{Never: is("call") + ` && try(event.payload.args.card, "") != ""`},
		&Contract{Never: is("call"), After: is("ok")},
		&Contract{Never: is("call") + ` && event.payload.args.card.number != ""`},
	)
	for i, want := range []string{
		`trace t0, event 12: every earlier partner of this tool_called event for "A" was already used`,
		`did you mean "tool_called"?`,
		"trace t0, event 11: `never` reads event.payload.args.card, but payload.args.card was withheld",
		`trace t0, event 11: this tool_called event is forbidden after event 10`,
		`event.payload.args.card.number, which is not a string, number or bool in this tool_called event, and payload.args.card was withheld`,
	} {
		if got := decisions[i].Findings[0].String(); !strings.Contains(got, want) {
			t.Errorf("got %s\nwant %s", got, want)
		}
	}
	if findings := decisions[0].Findings; len(findings) != 2 || len(findings[1].String()) > 300 {
		t.Errorf("long values that differ at the end must not pair, and must be cut short: %v", findings)
	}
}

func TestAllowedVacuousPassSaysSo(t *testing.T) {
	d := decideOn(t, t.TempDir(), func(run *bundle.RunWriter) { sketch(run, "llm") },
		&Contract{Every: is("call"), PrecededBy: is("ok"), AllowVacuous: true})[0]
	if d.State != model.Pass || len(d.Limits) != 1 || !strings.Contains(d.Limits[0].String(), "tool_called") {
		t.Errorf("got %+v", d)
	}
}

func TestTypesTheSourceCannotShow(t *testing.T) {
	const unproved = "insufficient cannot_show"
	for _, c := range []struct {
		contract Contract
		want     string
	}{
		{Contract{Never: is("block"), AllowVacuous: true}, unproved},
		{Contract{Never: is("block") + " || " + is("result")}, unproved},
		{Contract{Never: HCL(`startswith(event.type, "approval_")`)}, unproved},
		{Contract{Never: "try(" + is("block") + " && event.payload.hard, false)"}, unproved},
		{Contract{Never: is("result"), After: is("block"), AllowVacuous: true}, unproved},
		{Contract{Count: is("block"), AtMost: new(3)}, unproved},
		{Contract{Every: is("block"), FollowedBy: is("call"), AllowVacuous: true}, unproved},
		{Contract{Every: HCL("true"), Require: "!(" + is("block") + ")"}, unproved},
		{Contract{Never: is("block") + " || " + is("call")}, "fail forbidden@t0.0"},
		{Contract{Never: is("result")}, "pass"},
		{Contract{Never: HCL(`can(event.payload.secret)`)}, "insufficient vacuous.absent_field"},
		{Contract{Eventually: is("block") + " || " + is("call")}, "pass"},
		{Contract{Eventually: is("block")}, unproved},
		{Contract{Eventually: is("block") + " || " + is("result")}, unproved},
		{Contract{Count: is("block"), AtLeast: new(1)}, unproved},
		{Contract{Eventually: is("result")}, "fail never_happened@t0"},
		{Contract{Every: is("call"), PrecededBy: is("ok")}, "fail no_earlier@t0.0 no_partner_shown"},
	} {
		d := decideOn(t, t.TempDir(), func(run *bundle.RunWriter) {
			run.EventTypes = []string{model.ToolCalled, model.ToolResult}
			sketch(run, "call")
		}, &c.contract)[0]
		if got := outline(d); got != c.want {
			t.Errorf("%s: got %s, want %s", d.Rule, got, c.want)
		}
	}
}

func TestTypesThatTheProgramMisspelt(t *testing.T) {
	for own, want := range map[string]string{
		"tool_call": "insufficient lookalike", "ToolCalled": "insufficient lookalike", "tool.caled": "insufficient lookalike",
		"tool_failed": "pass", "tool_result": "pass",
	} {
		decisions := decideOn(t, t.TempDir(), func(run *bundle.RunWriter) { sketch(run, own) },
			&Contract{Never: is("call")}, &Contract{Never: is("call"), EventTypes: []string{own}})
		if got := outline(decisions[0]); got != want || decisions[1].State != model.Pass {
			t.Errorf("%s: got %s, want %s; and once it is listed, %s", own, got, want, decisions[1].State)
		}
	}
}

func TestValidateNamesTheSetting(t *testing.T) {
	x := is("call")
	for _, c := range []struct {
		contract         Contract
		setting, problem string
	}{
		{Contract{After: x}, "", "needs one of never"},
		{Contract{Never: x, Count: x}, "count", "one form"},
		{Contract{Eventually: x, After: x}, "after", "only with never"},
		{Contract{Never: x, Require: x}, "require", "only with every"},
		{Contract{Every: x, Require: x, FollowedBy: x}, "every", "takes one of"},
		{Contract{Every: x, Require: x, Same: id}, "same", "only with"},
		{Contract{Count: x, AtMost: new(1), Once: true}, "once", "only with"},
		{Contract{Never: x, AtMost: new(1)}, "at_most", "only with count"},
		{Contract{Count: x}, "count", "needs at_most"},
		{Contract{Count: x, AtLeast: new(0)}, "at_least", "demands nothing"},
		{Contract{Count: x, AtLeast: new(2), AtMost: new(1)}, "at_least", "above at_most"},
		{Contract{Never: HCL(`can(event.tool)`)}, "never", "did you mean event.payload.tool?"},
		{Contract{Never: HCL(`event.tpye == "x"`)}, "never", "did you mean event.type?"},
		{Contract{Never: HCL(`"event.type == 1"`)}, "never", "outer quotes"},
		{Contract{Every: x, Require: HCL(`file("x")`)}, "require", "no function"},
		{Contract{Every: x, FollowedBy: x, Same: `"call_id"`}, "same", "must read a field"},
	} {
		bad, ok := errors.AsType[*SettingError](c.contract.Validate())
		if !ok || bad.Setting != c.setting || !strings.Contains(bad.Problem, c.problem) {
			t.Errorf("%+v: got %v, want %s: %s", c.contract, bad, c.setting, c.problem)
		}
	}
}

func TestManyPartsGiveOneAnswerOnAnyNumberOfCores(t *testing.T) {
	const traces = 2000
	padding := `"` + strings.Repeat("p", 8000) + `"`
	evidence, run := store(t, t.TempDir(), func(run *bundle.RunWriter) {
		rare := strings.Repeat("ok:1 call:1 llm:"+padding+"|", 49) + "call:2|"
		sketch(run, strings.Repeat(rare, traces/50)+"custom llm")
	})
	defer evidence.Close()
	if parts := len(run.TraceParts()); parts < 3 {
		t.Fatalf("the run has only %d parts", parts)
	}
	contracts := []*Contract{
		{Every: is("call"), PrecededBy: is("ok"), Same: id},
		{Every: is("custom"), FollowedBy: is("llm")},
		{Every: is("llm"), Require: HCL(id + ` != ""`)},
	}
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	first, err := Check(run, contracts)
	if err != nil {
		t.Fatal(err)
	}
	findings := first[0].Findings
	if len(findings) != maxFindings+1 || findings[maxFindings-1].Trace != "t999" ||
		findings[maxFindings].String() != "20 more not listed; the contract is broken in 40 of 2001 traces" {
		t.Errorf("got %v", findings)
	}
	if got := outline(first[1]) + ", " + outline(first[2]); got != "pass, error absent_field@t2000.1" {
		t.Errorf("what only the last part shows was lost: %s", got)
	}
	runtime.GOMAXPROCS(8)
	if again, err := Check(run, contracts); err != nil || !reflect.DeepEqual(again, first) {
		t.Errorf("on 8 threads: %v, %v", again, err)
	}
}

func TestManualListsEveryTypeAndFunction(t *testing.T) {
	manual, err := os.ReadFile("../../../docs/contracts.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range slices.AppendSeq(slices.Clone(model.Vocabulary), maps.Keys(expr.Functions())) {
		if !strings.Contains(string(manual), "`"+name+"`") {
			t.Errorf("docs/contracts.md does not list %s", name)
		}
	}
}
