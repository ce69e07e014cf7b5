package trajectory_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/evpipe/evpipe/core/check"
	logic "github.com/evpipe/evpipe/core/check/trajectory"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/sdk"
	"github.com/evpipe/evpipe/core/sdk/sdktest"
	"github.com/evpipe/evpipe/internal/testkit/corpustest"
	"github.com/evpipe/evpipe/internal/testkit/testenv"
	"github.com/evpipe/evpipe/plugins/checkers/trajectory"
)

type payload = map[string]any

// record writes the trace "c". Each word is a tool with its arguments, as in a{"x":1}. One that starts with & runs
// beside the call before it, and one that starts with ! is an event of that type.
func record(calls string, change func(*sdk.RunWriter, *sdk.Trace)) func(*sdk.Import) {
	return func(in *sdk.Import) {
		run, trace := in.NewRun(), sdk.Trace{ID: "c"}
		run.Emit(model.RunStarted, "", payload{})
		for i, word := range strings.Fields(calls) {
			name, rest, hasJSON := strings.Cut(word, "{")
			p := payload{"tool": strings.TrimPrefix(name, "&"), "call_id": strconv.Itoa(i)}
			if eventType, isOther := strings.CutPrefix(name, "!"); isOther {
				run.Emit(eventType, "", json.RawMessage("{"+rest))
				continue
			} else if hasJSON {
				p["args"] = json.RawMessage("{" + rest)
			}
			if strings.HasPrefix(name, "&") {
				p["overlaps"] = []string{strconv.Itoa(i - 1)}
			}
			run.Emit(model.ToolCalled, "", p)
		}
		run.Emit(model.RunFinished, "", payload{})
		if change != nil {
			change(run, &trace)
		}
		run.EndTrace(trace)
	}
}

func decide(t *testing.T, name, file string, fill func(*sdk.Import), settings ...string) sdk.Decision {
	t.Helper()
	settings = append(settings, fmt.Sprintf("expected = %q", corpustest.File(t, name, file)))
	decisions, err := sdktest.Check(t, trajectory.Plugin, fill, settings...)
	if err != nil || len(decisions) != 1 {
		t.Fatal(decisions, err)
	}
	return decisions[0]
}

func expect(t *testing.T, about string, d sdk.Decision, want string) {
	t.Helper()
	state, words, _ := strings.Cut(want, " ")
	if string(d.State) != state || !strings.Contains(fmt.Sprint(d.Findings), words) {
		t.Errorf("%s: got %s %v, want %s", about, d.State, d.Findings, want)
	}
}

func TestWhatTheEvidenceShowsAndLeavesOut(t *testing.T) {
	withheld := func(path string) func(*sdk.RunWriter, *sdk.Trace) {
		return func(run *sdk.RunWriter, _ *sdk.Trace) { run.Withheld = []string{path} }
	}
	noted := func(note model.Note) func(*sdk.RunWriter, *sdk.Trace) {
		return func(run *sdk.RunWriter, _ *sdk.Trace) { run.AddNote(note) }
	}
	gap := func(_ *sdk.RunWriter, trace *sdk.Trace) { trace.Gaps = []model.Note{model.Unordered.With("a test")} }
	const x1, partial = `[{"tool":"a","args":{"x":1}}]`, `arguments = "partial"`
	const inOrder, subset, superset = `match = "in_order"`, `match = "subset"`, `match = "superset"`
	for _, c := range []struct {
		expected, calls, setting string
		change                   func(*sdk.RunWriter, *sdk.Trace)
		want                     string
	}{
		{`["a","b"]`, "a c", "", nil, "fail call 2 is c, where b is expected; missing: b; extra: c"},
		{`["a","b"]`, "x a y b", inOrder, nil, "pass"},
		{`["a","b"]`, "b a", inOrder, nil, "fail b does not follow"},
		{`["a","b"]`, "a &b", "", nil, "fail in parallel"},
		{`["a","b"]`, "a &b", inOrder, nil, "fail in parallel"},
		{`["a","b"]`, `a b !tool_result{"call_id":"0"} !tool_result{"call_id":"1"}`, "", nil, "fail in parallel"},
		{`["a","b"]`, `a !tool_result{"call_id":"0"} b !tool_result{"call_id":"2"}`, "", nil, "pass"},
		{`["a"]`, "", subset, nil, "insufficient no trace has a tool call"},
		{`[["b","a"]]`, "a &b", "", nil, "pass"},
		{`[]`, "a", superset, nil, "fail not expected"},
		{`[]`, "", "", nil, "pass"},
		{`["lookup_ordr"]`, "lookup_order", superset, nil, `fail meant to be "lookup_order"`},
		{`["a"]`, "think a", `ignore_tools = ["think"]`, nil, "pass"},
		{`["a"]`, "a", `ignore_tools = ["a"]`, nil, "error ignore_tools"},
		{`["look"]`, "look", `arguments_for = { lok = "exact" }`, nil, `error no case expects`},
		{`[{"tool":"a","args":{"x":9007199254740993}}]`, `a{"x":9007199254740992.0}`, "", nil, "fail"},

		{x1, "a", "", withheld("args"), "insufficient withheld"},
		{x1, `a{"x":1}`, "", withheld("args"), "insufficient withheld"},
		{x1, `a{"x":1}`, "", withheld("args.card"), "insufficient withheld"},
		{x1, `a{"x":1}`, partial, withheld("args"), "pass"},
		{x1, `a{"x":1}`, partial, withheld("args.x"), "insufficient withheld"},
		{x1, `a{"x":2}`, "", withheld("args"), "fail"},
		{x1, "a", `arguments = "ignore"`, withheld("args"), "pass"},
		{`[{"tool":"a","args":{}}]`, `!tool_called{"tool":"a","input":{"x":1}}`, "", nil, "insufficient no payload.args"},
		{`["a","b"]`, "a b", "", withheld("overlaps"), "insufficient parallel"},

		{`["a"]`, "a", "", gap, "insufficient missing"},
		{`["a"]`, "", superset, gap, "insufficient missing"},
		{`["a"]`, "a b", "", gap, "fail extra: b"},
		{`["a"]`, "a", subset, noted(model.MaybeSplit.With("a test")), "insufficient one conversation"},
		{`["a","b"]`, "a b", "", noted(model.Unordered.With("a test")), "insufficient order"},
		{`["a","b"]`, "b a", "", noted(model.Unordered.With("a test")), "insufficient order"},
		{`["a"]`, "a", "", noted(model.UntracedTool.With("b")), "insufficient never traced"},
		{`["a"]`, "a", superset, noted(model.UntracedTool.With("b")), "pass"},
		{`[]`, `!tool_use{"name":"a"}`, "", nil, "insufficient tool_use"},
		{`[]`, `!tool_use{"name":"a"}`, `unrelated = ["tool_use"]`, nil, "pass"},
		{`[]`, `!tool_result{"tool":"a"}`, "", nil, "insufficient no tool_called"},
		{`[]`, `!llm_response{"tool_calls":[{}]}`, "", nil, "insufficient asked for tools"},
		{`["a"]`, `!tool_called{}`, subset, nil, "insufficient names no tool"},
	} {
		d := decide(t, "calls.jsonl", `{"case":"c","calls":`+c.expected+"}", record(c.calls, c.change), c.setting)
		expect(t, fmt.Sprint(c.expected, " on ", c.calls, " ", c.setting), d, c.want)
	}
}

func TestFormsOfTheFile(t *testing.T) {
	for _, c := range [][3]string{
		{"a.yaml", "c:\n  - tool: a\n    args: {x: 1}\n", "pass"},
		{"a.json", "\ufeff[{\"id\": \"c\",\n\"calls\": [\"a\"]}]", "pass"},
		{"a.json", `{"case":"c","messages":[{"type":"ai","content":"","tool_calls":[{"name":"a","args":{"x":1}}]}]}`, "pass"},
		{"a.json", `{"case":"c","messages":[{"role":"assistant","content":[{"type":"tool_use","name":"a","input":{"x":2}}]}]}`, "fail"},
		{"a.json", `{"case":"c","messages":[{"role":"model","parts":[{"functionCall":{"name":"a"}}]}]}`, "error could be missed"},
		{"a.json", `{"c":["a"],"d":["a"]}`, `insufficient no trace of 1 expected case: "d"`},
		{"a.json", `{"d":["a"]}`, "insufficient does not have this case"},
		{"a.json", "", "error no case"},
		{"a.json", `{"c":["b"],"c":["a"]}`, "error twice"},
		{"a.json", `{"case":"c"}`, "error either calls or messages"},
		{"a.jsonl", "{\"c\":[\"a\"]}\n{\"c\":[\"a\"]}", `error a.jsonl:2: case "c" is given twice`},
		{"a.jsonl", "{\"c\":[\"a\"]}\n{\"d\":[", "error a.jsonl:2: this is not valid JSON"},
		{"a.json", "{\n\"c\": [\n\"a\",]\n}", "error a.json:3: this is not valid JSON"},
		{"a.json", "\xff\xfe" + strings.Join(strings.Split(`{"c":["a"]}`, ""), "\x00") + "\x00", "pass"},
		{"a.json", `{"c":[{"tool":"a","arg":{"x":2}}]}`, `error "arg" is not read`},
	} {
		expect(t, c[1], decide(t, c[0], c[1], record(`a{"x":1}`, nil)), c[2])
	}
}

func TestAFindingSetsExpectedBesideActual(t *testing.T) {
	f := decide(t, "a.json", `{"c":["a","b"]}`, record("a x", nil)).Findings[0]
	got := fmt.Sprint(f.Case, *f.Event, f.Args["expected"], f.Args["actual"])
	want := `c2[{"call":"a","number":1},{"call":"b","mark":"missing","diverges":true,"number":2}]` +
		`[{"call":"a","number":1,"event":1},{"call":"x","mark":"extra","diverges":true,"number":2,"event":2}]`
	if got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

// A trial is a pair of trajectories, and agentevals' answer in each mode. testdata/regenerate.py records them.
type trial struct {
	Actual, Expected [][]struct {
		Tool string
		Args json.RawMessage
	}
	Answers string
}

func (c trial) emit(run *sdk.RunWriter, id string) {
	for s, step := range c.Actual {
		run.Emit(model.LLMResponse, "", payload{})
		running := []string{}
		for i, call := range step {
			id := fmt.Sprint(s, ".", i)
			run.Emit(model.ToolCalled, "", payload{"tool": call.Tool, "args": call.Args, "call_id": id, "overlaps": running})
			running = append(running, id)
		}
	}
	run.Emit(model.LLMResponse, "", payload{})
	run.EndTrace(sdk.Trace{ID: id})
}

func (c trial) reference() []payload {
	messages := []payload{{"role": "user", "content": "Help."}}
	for _, step := range c.Expected {
		var calls []payload
		for _, call := range step {
			calls = append(calls, payload{"function": payload{"name": call.Tool, "arguments": string(call.Args)}})
		}
		messages = append(messages, payload{"role": "assistant", "tool_calls": calls})
	}
	return messages
}

func TestAgreesWithAgentevals(t *testing.T) {
	var modes []string
	var trials []trial
	var file bytes.Buffer
	decoder := json.NewDecoder(bytes.NewReader(testenv.ReadFile(t, "testdata/agentevals.jsonl")))
	for err := decoder.Decode(&modes); decoder.More(); {
		var c trial
		if err != nil || decoder.Decode(&c) != nil || json.NewEncoder(&file).Encode(payload{"case": len(trials), "messages": c.reference()}) != nil {
			t.Fatal("the recorded answers cannot be read")
		}
		trials = append(trials, c)
	}
	// A decision lists only its first failures, so this checker takes each trace's outcome.
	answers := make([][]byte, len(modes))
	probe := check.Checker[logic.Settings]{About: trajectory.Plugin.About, Revision: 1}
	probe.Check = func(_ context.Context, run *check.Run, blocks []*check.Block[logic.Settings]) error {
		for i, mode := range modes {
			words := strings.Fields(mode)
			s := logic.Settings{Expected: blocks[0].Settings.Expected, Match: words[0], Arguments: words[1]}
			if len(words) > 2 {
				s.ArgumentsFor = map[string]string{"a": "ignore"}
			}
			rule, err := logic.New(&s, run, nil)
			if err != nil {
				return err
			}
			answers[i] = nil
			digits := map[model.State]byte{model.Pass: '1', model.Fail: '0'}
			if _, _, err := rule.Each(func(o logic.Outcome) { answers[i] = append(answers[i], digits[o.State]) }); err != nil {
				return err
			}
		}
		blocks[0].Decide(check.Decision{State: check.Pass})
		return nil
	}
	decisions, err := sdktest.Check(t, probe, func(in *sdk.Import) {
		run := in.NewRun()
		for i, c := range trials {
			c.emit(run, strconv.Itoa(i))
		}
	}, fmt.Sprintf("expected = %q", corpustest.File(t, "calls.jsonl", file.String())))
	if err != nil || decisions[0].State != check.Pass || len(trials) < 200 {
		t.Fatal(decisions, err, len(trials))
	}
	for m, mode := range modes {
		for i, c := range trials {
			if answers[m][i] != c.Answers[m] {
				t.Errorf("%s, trial %d: got %q, and agentevals %q", mode, i, answers[m][i], c.Answers[m])
			}
		}
	}
}
