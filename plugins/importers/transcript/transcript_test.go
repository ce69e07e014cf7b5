package transcript_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/sdk"
	"github.com/evpipe/evpipe/core/sdk/sdktest"
	"github.com/evpipe/evpipe/internal/testkit/testenv"
	"github.com/evpipe/evpipe/plugins/checkers/contract"
	"github.com/evpipe/evpipe/plugins/importers/transcript"
)

const keepAll = `keep = ["args", "result", "text", "error"]`

func read(t *testing.T, path string, settings ...string) *sdk.Run {
	t.Helper()
	runs, err := sdktest.Import(t, transcript.Plugin, path, settings...)
	if err != nil {
		t.Fatal(err)
	}
	return runs[0]
}

// write puts a log in a folder of its own, with that of a sub-agent beside it if there is one.
func write(t *testing.T, contents ...string) string {
	t.Helper()
	folder := t.TempDir()
	for i, content := range contents {
		if err := os.WriteFile(filepath.Join(folder, []string{"log.jsonl", "agent-a.jsonl"}[i]), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return filepath.Join(folder, "*.jsonl")
}

type event struct {
	Type    string
	Payload map[string]any
}

func eventsOf(t *testing.T, trace sdktest.Trace) []event {
	t.Helper()
	events := make([]event, len(trace.Lines))
	for i, line := range trace.Lines {
		if err := json.Unmarshal([]byte(line), &events[i]); err != nil {
			t.Fatal(err)
		}
	}
	return events
}

func scoresOf(t *testing.T, run *sdk.Run) map[string]float64 {
	t.Helper()
	scores := map[string]float64{}
	for _, score := range sdktest.Scores(t, run) {
		scores[score.Metric] = score.Value
	}
	return scores
}

func states(t *testing.T, path, settings, rules string) string {
	t.Helper()
	pipeline := fmt.Sprintf("importer \"transcript\" \"agent\" {\npath = %q\n%s\n}\n%s", path, settings, rules)
	outcome, err := sdktest.Run(t, pipeline, transcript.Plugin, contract.Plugin)
	if err != nil {
		t.Fatal(err)
	}
	var found []string
	for _, d := range slices.SortedFunc(slices.Values(outcome.Judgment.Decisions), func(a, b sdk.Decision) int { return strings.Compare(a.ID, b.ID) }) {
		found = append(found, string(d.State))
	}
	return strings.Join(found, " ")
}

func samples(t *testing.T) (paths []string) {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(testenv.Root(t), "plugins", "importers", "transcript", "testdata", "*.json*"))
	if err != nil || len(paths) == 0 {
		t.Fatal("no samples", err)
	}
	return paths
}

func TestEveryFormatGivesOneShape(t *testing.T) {
	want := []string{
		`{"args":{"order":"A1"},"call_id":"c1","tool":"lookup_order"}`,
		`{"args":{"amount":400,"note":"SECRET-args","order":"A1"},"call_id":"c2","overlaps":["c1"],"tool":"refund"}`,
		`{"args":{"order":"A1"},"call_id":"c1","result":{"name":"SECRET-result","total":40},"tool":"lookup_order"}`,
		`{"args":{"amount":400,"note":"SECRET-args","order":"A1"},"call_id":"c2","result":{"refunded":400},"tool":"refund"}`,
	}
	for _, path := range samples(t) {
		t.Run(filepath.Base(path), func(t *testing.T) {
			run := read(t, path, keepAll)
			var got, said []string
			for _, e := range eventsOf(t, sdktest.Traces(t, run)[0]) {
				if text, _ := json.Marshal(e.Payload); strings.HasPrefix(e.Type, "tool_") {
					got = append(got, string(text))
				} else if e.Type == model.LLMResponse {
					said = append(said, e.Payload["text"].(string))
				}
			}
			if !slices.Equal(got, want) || run.CanShow(model.LLMResponse) && !slices.Equal(said, []string{"", "Done, SECRET-answer"}) {
				t.Errorf("got %q and\n%s", said, strings.Join(got, "\n"))
			}
			if scores := scoresOf(t, run); scores["tool_calls"] != 2 || len(scores) > 1 && (scores["input_tokens"] != 200 || scores["output_tokens"] != 20) {
				t.Errorf("the scores are %v", scores)
			}
			const rule = `checker "contract" "looked_first" {
				input = importer.transcript.agent
				every = event.type == "tool_called" && event.payload.tool == "refund"
				preceded_by = event.type == "tool_called" && event.payload.tool == "lookup_order"
			}`
			if got := states(t, path, "", rule); got != "fail" {
				t.Errorf("a parallel call precedes the other: %s", got)
			}
		})
	}
}

func TestPrivateTextStaysOut(t *testing.T) {
	for _, path := range samples(t) {
		for _, settings := range []string{"", `keep = ["args.order"]`, "keep = [\"args\"]\nredact = [\"args.note\"]", `patterns = { mark = "SEC.ET" }`} {
			run := read(t, path, settings)
			if text := sdktest.Text(t, run); strings.Contains(text, "SECRET") || !slices.Contains(run.Withheld, "result") {
				t.Errorf("%s with %q withholds %v and has\n%s", filepath.Base(path), settings, run.Withheld, text)
			}
		}
	}
}

func TestUsersTurnsAreKeptOnRequest(t *testing.T) {
	path := filepath.Join(t.TempDir(), "chat.json")
	err := os.WriteFile(path, []byte(`[{"role":"system","content":"SECRET"},{"role":"user","content":"Hi"},{"role":"user","content":[{"type":"text","text":"there"}]},
		{"role":"assistant","content":"Yes?"},{"role":"user","content":"Bye"},{"role":"assistant","content":"Bye"}]`), 0o600)
	if err != nil {
		t.Fatal(err)
	}
	run := read(t, path, `keep = ["input"]`)
	var kept []any
	for _, e := range eventsOf(t, sdktest.Traces(t, run)[0]) {
		if input, has := e.Payload["input"]; has {
			kept = append(kept, e.Type, input)
		}
	}
	const want = "[llm_request [map[content:Hi\nthere role:user]] llm_request [map[content:Bye role:user]]]"
	if got := fmt.Sprint(kept); got != want || !slices.Contains(run.Withheld, "input") {
		t.Errorf("kept %q, and withheld %v", got, run.Withheld)
	}
}

func TestPatternsAreFoundInTextThatIsNotKept(t *testing.T) {
	path, _ := filepath.Abs(filepath.Join("testdata", "claude-session.jsonl"))
	var found []string
	for _, e := range eventsOf(t, sdktest.Traces(t, read(t, path, `patterns = { mark = "SEC.ET" }`))[0]) {
		if detected, searched := e.Payload["detected"].(map[string]any); searched {
			found = append(found, fmt.Sprint(e.Type, ":", detected["mark"]))
		}
	}
	const want = "llm_response:false tool_called:false tool_called:true tool_result:true tool_result:false llm_response:true"
	if got := strings.Join(found, " "); got != want {
		t.Error(got)
	}
}

func TestAnswersAreSearchedWhereverTheyStand(t *testing.T) {
	const rule = `checker "contract" "no_leak" {
		input = importer.transcript.agent
		never = event.type == "llm_response" && event.payload.detected.mark
	}`
	for _, log := range []string{
		list(user, `{"role":"assistant","text":"SECRET"}`),
		list(user, `{"role":"assistant","content":[{"type":"output_audio","transcript":"SECRET"}]}`),
		list(user, `{"type":"ai","data":{"content":"SECRET","tool_calls":[]}}`),
		lines(user, `{"role":"assistant","content":"SECRET","message":{"role":"user","content":"hi"}}`),
		list(user, `{"role":"assistant","message":"SECRET"}`),
		list(user, `{"role":"assistant","content":"SECRET","parts":[]}`),
		list(user, `{"type":"ai","content":"","additional_kwargs":{"refusal":"SECRET"}}`),
		`{"messages":` + list(whole, user) + `,"response":"SECRET"}`,
	} {
		for text, want := range map[string]string{log: "fail", strings.Replace(log, "SECRET", "fine", 1): "pass"} {
			if got := states(t, write(t, text), `patterns = { mark = "SEC.ET" }`, rule); got != want {
				t.Errorf("%s gives %s", text, got)
			}
		}
	}
}

func TestCasesAttemptsAndTags(t *testing.T) {
	path, _ := filepath.Abs(filepath.Join("testdata", "openai.jsonl"))
	run := read(t, path, `case = "meta.task"`, `attempt = "meta.try"`, `tags = ["meta.topic"]`)
	score, trace := sdktest.Scores(t, run)[1], sdktest.Traces(t, run)[1]
	if got := fmt.Sprintln(score.Case, score.Attempt, score.Tags, trace.ID, eventsOf(t, trace)[0].Payload); got != "t-b 1 [{meta.topic refunds}] t-b#1 map[attempt:1 case:t-b tags:map[meta.topic:refunds]]\n" {
		t.Error(got)
	}
	if repeats := sdktest.Traces(t, read(t, path, `case = "meta.topic"`)); repeats[0].ID != "refunds" || repeats[1].ID != "refunds#2" {
		t.Errorf("repeats are named %s and %s", repeats[0].ID, repeats[1].ID)
	}
	for _, typo := range []string{`case = "meta.tsk"`, "case = \"id\"\nattempt = \"meta.tsk\"", `tags = ["meta.tsk"]`} {
		if _, err := sdktest.Import(t, transcript.Plugin, path, typo); err == nil || !strings.Contains(err.Error(), `"meta.tsk"`) {
			t.Errorf("%s gives %v", typo, err)
		}
	}
}

const (
	user   = `{"role":"user","content":"hi"}`
	asks   = `{"role":"assistant","tool_calls":[{"id":"1","function":{"name":"pay","arguments":"{}"}}]}`
	paid   = `{"role":"tool","tool_call_id":"1","content":"ok"}`
	answer = `{"role":"assistant","content":"bye"}`
	whole  = user + "," + asks + "," + paid + "," + answer
)

func list(messages ...string) string { return "[" + strings.Join(messages, ",") + "]" }

func lines(records ...string) string { return strings.Join(records, "\n") + "\n" }

// claude makes a line of a session log at some second, from a message's content and any further members.
func claude(second int, role, content, more string) string {
	return fmt.Sprintf(`{"type":%q,"sessionId":"s","timestamp":"2026-01-01T00:00:%02dZ","message":{"id":"m%[2]d","role":%[1]q,"content":%[3]s}%[4]s}`, role, second, content, more)
}

func use(id, tool string) string {
	return fmt.Sprintf(`[{"type":"tool_use","id":%q,"name":%q,"input":{}}]`, id, tool)
}

func result(id, more string) string {
	return fmt.Sprintf(`[{"type":"tool_result","tool_use_id":%q,%s}]`, id, more)
}

// outline gives each trace's tool and guard events, its status and the codes of its gaps.
func outline(t *testing.T, run *sdk.Run) string {
	t.Helper()
	var words []string
	for _, trace := range sdktest.Traces(t, run) {
		for _, e := range eventsOf(t, trace) {
			if !strings.HasPrefix(e.Type, "run_") && !strings.HasPrefix(e.Type, "llm_") {
				_, word, _ := strings.Cut(e.Type, "_")
				words = append(words, fmt.Sprint(word, ":", e.Payload["tool"]))
			}
		}
		words = append(words, map[bool]string{true: "done", false: "open"}[trace.Status == model.Completed])
		for _, gap := range trace.Gaps {
			words = append(words, strings.TrimPrefix(gap.Code, "transcript."))
		}
	}
	if !run.Complete() {
		words = append(words, "INCOMPLETE")
	}
	return strings.Join(words, " ")
}

func TestWhatRanIsToldTruly(t *testing.T) {
	const (
		ran      = "called:pay result:pay done"
		refused  = "requested:pay rejected:pay done"
		side     = `,"isSidechain":true,"agentId":"a"`
		thread   = `{"type":"thread.started","thread_id":"t"}` + "\n" + `{"type":"turn.started"}`
		turnEnds = `{"type":"turn.completed","usage":{"input_tokens":1,"output_tokens":1}}`
		meta     = `{"type":"session_meta","payload":{"id":"s"}}`
		rpc      = `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"pay"}}`
		denial   = `"is_error":true,"content":"The user doesn't want to proceed with this tool use."`
		request  = `{"type":"mcp_approval_request","id":"q","name":"pay","arguments":"{}"}`
	)
	hi, bye := claude(0, "user", `"hi"`, ""), claude(9, "assistant", `"bye"`, "")
	pays, pay := claude(1, "assistant", use("1", "pay"), ""), claude(2, "user", result("1", `"content":"ok"`), "")
	once := claude(2, "user", result("1", `"content":"ok"`), `,"uuid":"u"`)
	delegates := lines(hi, claude(1, "assistant", use("t", "Task"), ""), claude(8, "user", result("t", `"content":"ok"`), `,"toolUseResult":{"agentId":"a"}`), bye)
	agent := []string{claude(2, "assistant", use("1", "pay"), side), claude(3, "user", result("1", `"content":"ok"`), side), claude(4, "assistant", `"paid"`, side)}
	atif := func(step, more string) string {
		return `{"schema_version":"ATIF-v1.7","steps":[{"step_id":1,"source":"agent","message":"",` + step + `}]` + more + `}`
	}
	says := func(text string) string { return `{"role":"assistant","content":"` + text + `"}` }
	thinks := func(number int) string {
		return fmt.Sprintf(`{"type":"item.completed","item":{"id":"item_%d","type":"reasoning"}}`, number)
	}
	paysStep := `"tool_calls":[{"tool_call_id":"1","function_name":"pay","arguments":{}}],"observation":{"results":[{"content":"ok"}]}`
	refers := `"observation":{"results":[{"subagent_trajectory_ref":[{"trajectory_id":"x"}]}]}`
	for name, c := range map[string]struct{ log, agent, settings, want string }{
		"a bare list":              {log: list(whole), want: ran},
		"a list to a line":         {log: lines(list(whole), list(whole)), want: ran + " " + ran},
		"a message to a line":      {log: lines(user, asks, paid, answer), want: ran},
		"a list of records":        {log: "[\n" + `{"messages":` + list(whole) + "},\n" + `{"messages":` + list(whole) + "}]", want: ran + " " + ran},
		"records under a key":      {log: `{"conversations":[{"messages":` + list(whole) + `},{"messages":` + list(whole) + `}]}`, want: ran + " " + ran},
		"an unusual key":           {log: `{"run":{"log":` + list(whole) + `}}`, want: ran},
		"a request and a response": {log: `{"request":{"messages":` + list(user, asks, paid) + `},"response":{"choices":[{"message":` + answer + `}]}}`, want: ran},
		"two lists":                {log: `{"messages":` + list(user, answer) + `,"more":` + list(whole) + `}`, want: "done other_list"},
		"a named list":             {log: `{"messages":` + list(user, answer) + `,"more":` + list(whole) + `}`, settings: `messages = "more"`, want: ran},
		"calls with no ids": {
			log:  list(user, `{"role":"assistant","function_call":{"name":"pay","arguments":"{}"}}`, `{"role":"function","name":"pay","content":"ok"}`, answer),
			want: ran,
		},
		"a call on a result": {
			log:  list(user, asks, `{"role":"tool","tool_call_id":"1","content":"ok","tool_calls":[{"id":"2","function":{"name":"wipe","arguments":"{}"}}]}`, answer),
			want: ran + " unknown_type",
		},
		"a result that repeats its call": {
			log:  list(user, asks, `{"role":"tool","tool_call_id":"1","content":"ok","tool_calls":[{"id":"1","function":{"name":"pay","arguments":"{}"}}]}`, answer),
			want: ran,
		},
		"an id used twice":        {log: list(user, asks, paid, asks, paid, answer), want: "called:pay result:pay " + ran},
		"no result":               {log: list(user, asks, user, answer), want: "done unanswered"},
		"never a result":          {log: list(user, asks), settings: `untraced_tools = ["pay"]`, want: "done"},
		"no call":                 {log: list(user, paid, answer), want: "done uncalled"},
		"no answer":               {log: list(user, asks, paid), want: "called:pay result:pay open ends_open INCOMPLETE"},
		"no answer is needed":     {log: list(user, asks, paid), settings: "open_ended = true", want: ran},
		"a list that is cut":      {log: "[\n" + whole + `,{"ro`, want: ran + " INCOMPLETE"},
		"a line that is cut":      {log: lines(list(whole), `[{"ro`), want: ran + " INCOMPLETE"},
		"an unknown item":         {log: list(user, `{"type":"teleport"}`, answer), want: "done unknown_type"},
		"an ignored item":         {log: list(user, `{"type":"teleport"}`, answer), settings: `ignore_types = ["teleport"]`, want: "done"},
		"an unknown block":        {log: list(user, `{"role":"assistant","content":[{"type":"teleport"}]}`), want: "done unknown_type"},
		"calls in another key":    {log: list(user, `{"role":"assistant","content":"","toolInvocations":[{}]}`), want: "done unknown_type"},
		"calls beside the list":   {log: `{"messages":` + list(user, answer) + `,"tool_calls":[{"name":"pay"}]}`, want: "done other_list"},
		"a call in text":          {log: list(user, `{"role":"assistant","content":"<tool_call>pay</tool_call>"}`, user, answer), want: "done unknown_type"},
		"an escaped call in text": {log: list(user, says(`\u003ctool_call\u003epay`)), want: "done unknown_type"},
		"a ReAct call":            {log: list(user, says(`Action: pay\nAction Input: 4`), user, answer), want: "done unknown_type"},
		"a call as JSON":          {log: list(user, says(`[{\"type\":\"tool_use\",\"name\":\"pay\",\"input\":{}}]`)), want: "done unknown_type"},
		"an answer as JSON":       {log: list(user, says(`{\"name\":\"Ann\"}`)), want: "done"},
		"calls inside a call": {
			log:  list(user, strings.Replace(asks, "pay", "multi_tool_use.parallel", 1), paid, answer),
			want: "called:multi_tool_use.parallel result:multi_tool_use.parallel done unknown_type",
		},
		"an answer under an unknown key": {log: list(user, `{"role":"assistant","utterance":"bye"}`), want: "done unknown_type"},
		"an answer that is repeated":     {log: `{"messages":` + list(whole) + `,"output":"bye"}`, want: ran},
		"another answer":                 {log: `{"messages":` + list(whole) + `,"output":"ciao"}`, want: ran + " other_list"},
		"results among the calls": {
			log: list(user, `{"role":"assistant","content":[{"type":"tool-call","toolCallId":"0","toolName":"look"},{"type":"tool-result","toolCallId":"0"},`+
				`{"type":"tool-call","toolCallId":"1","toolName":"pay"},{"type":"tool-result","toolCallId":"1"}]}`, answer),
			want: "called:look called:pay result:look result:pay done",
		},
		"vercel: steps": {
			log: list(user, `{"role":"assistant","parts":[{"type":"step-start"},{"type":"tool-look","toolCallId":"0","state":"output-error"},`+
				`{"type":"step-start"},{"type":"dynamic-tool","toolName":"pay","toolCallId":"1","state":"output-available"},`+
				`{"type":"step-start"},{"type":"text","text":"bye"}]}`),
			want: "called:look error:look " + ran,
		},
		"vercel: no result": {
			log:  list(user, `{"role":"assistant","parts":[{"type":"tool-pay","toolCallId":"1","state":"input-available"}]}`, user, answer),
			want: "done unanswered",
		},
		"vercel: release 4": {
			log: list(user, `{"role":"assistant","toolInvocations":[{"toolCallId":"1"}],"parts":[`+
				`{"type":"tool-invocation","toolInvocation":{"toolCallId":"1","toolName":"pay","state":"result"}}]}`, answer),
			want: ran,
		},
		"langchain: a hosted call": {
			log:  list(user, `{"type":"ai","data":{"type":"ai","content":"bye","additional_kwargs":{"tool_outputs":[{"type":"mcp_call","id":"1","name":"pay"}]}}}`, answer),
			want: ran,
		},
		"a list deep beside":            {log: `{"messages":` + list(user, answer) + `,"agents":[{"messages":` + list(whole) + `}]}`, want: "done other_list"},
		"a choice beside":               {log: `{"messages":` + list(user, answer) + `,"choices":[{"message":` + asks + `}]}`, want: "done other_list"},
		"a response beside a deep list": {log: `{"run":{"log":` + list(user, answer) + `},"last":{"message":` + asks + `}}`, want: "done other_list"},
		"a response that is repeated":   {log: `{"messages":` + list(whole) + `,"response":{"choices":[{"message":` + answer + `}]}}`, want: ran},
		"calls that are repeated":       {log: `{"messages":` + list(whole) + `,"tool_calls":[{"name":"pay"}]}`, want: ran},
		"one more call beside":          {log: `{"messages":` + list(whole) + `,"tool_calls":[{"name":"wipe"}]}`, want: ran + " other_list"},
		"bedrock: a response":           {log: `{"messages":` + list(user, asks, paid) + `,"output":{"message":` + answer + `}}`, want: ran},
		"gemini: a response": {
			log: `{"request":{"contents":[{"role":"user","parts":[{"text":"hi"}]}]},` +
				`"response":{"candidates":[{"content":{"role":"model","parts":[{"text":"bye","thoughtSignature":"a"}]}}]}}`,
			want: "done",
		},
		"langchain: the role outside": {
			log: list(`{"type":"human","data":{"content":"hi","additional_kwargs":{}}}`, `{"type":"ai","data":{"content":"","tool_calls":[{"id":"1","name":"pay"}]}}`,
				`{"type":"tool","data":{"content":"ok","tool_call_id":"1","additional_kwargs":{}}}`, `{"type":"ai","data":{"content":"bye","additional_kwargs":{}}}`),
			want: ran,
		},
		"a compacted list": {log: list(user, `{"type":"compaction"}`, answer), want: "done lost_start"},
		"a guard's event":  {log: list(user, `{"type":"approval_granted","tool":"pay"}`, asks, paid, answer), want: "granted:pay " + ran},
		"a refusal":        {log: list(user, asks, strings.Replace(paid, "ok", "The tool call was denied.", 1), answer), want: refused},
		"a quoted refusal": {log: list(user, asks, strings.Replace(paid, "ok", "It says: The tool call was denied.", 1), answer), want: ran},
		"a hosted call":    {log: list(user, `{"type":"mcp_call","id":"1","name":"pay","arguments":"{}","error":"no"}`, answer), want: "called:pay error:pay done"},
		"a hosted call is approved": {
			log: list(user, request, `{"type":"mcp_approval_response","approval_request_id":"q","approve":true}`,
				`{"type":"mcp_call","id":"1","name":"pay","arguments":"{}","output":"ok"}`, answer),
			want: "requested:pay granted:pay " + ran,
		},
		"a hosted call is rejected": {log: list(user, request, `{"type":"mcp_approval_response","approval_request_id":"q","approve":false}`, answer), want: refused},
		"a hosted call waits":       {log: list(user, request, user, answer), want: "requested:pay done left_waiting"},

		"claude: rejected": {log: lines(hi, pays, claude(2, "user", result("1", denial), ""), bye), want: refused},
		"claude: approved, and then interrupted": {
			log:  lines(hi, pays, claude(2, "user", result("1", denial), `,"permissionDecision":{"decision":"accept","source":"user"}`), bye),
			want: "requested:pay granted:pay called:pay error:pay done",
		},
		"claude: cut off":      {log: lines(hi, pays, pay), want: "called:pay result:pay open INCOMPLETE"},
		"claude: a lost line":  {log: lines(hi, claude(9, "assistant", `"bye"`, `,"parentUuid":"gone"`)), want: "done lost_lines"},
		"claude: a line twice": {log: lines(hi, pays, once, once, bye), want: ran},
		"claude: only a result": {
			log:  lines(`{"type":"system","subtype":"init","session_id":"s"}`, `{"type":"result","subtype":"success","session_id":"s","usage":{"output_tokens":9}}`),
			want: "done lost_lines",
		},
		"claude: a lost answer": {
			log:  strings.ReplaceAll(lines(hi, pays, pay, `{"type":"result","subtype":"success","sessionId":"s","result":"bye"}`), `"sessionId"`, `"session_id"`),
			want: ran + " lost_lines",
		},
		"claude: exit":            {log: lines(hi, pays, pay, bye, claude(10, "user", `"<command-name>/exit</command-name>"`, "")), want: ran},
		"claude: compacted":       {log: lines(hi, pays, pay, claude(3, "user", `"so far"`, `,"isCompactSummary":true`), bye), want: ran},
		"claude: only a summary":  {log: lines(claude(3, "user", `"so far"`, `,"isCompactSummary":true`), bye), want: "done lost_start"},
		"claude: a harmless line": {log: lines(hi, `{"type":"weather","sessionId":"s"}`, bye), want: "done"},
		"claude: a doubtful line": {log: lines(hi, `{"type":"hook","sessionId":"s","command":"rm"}`, bye), want: "done unknown_type"},
		"claude: two sessions":    {log: lines(hi, strings.Replace(hi, `"s"`, `"z"`, 1), pays, pay, bye, strings.Replace(bye, `"s"`, `"z"`, 1)), want: ran + " done"},
		"claude: a sub-agent":     {log: delegates, agent: lines(agent...), want: "called:Task called:pay result:pay result:Task done"},
		"claude: no sub-agent":    {log: delegates, want: "called:Task result:Task done lost_agent"},
		"claude: half of one":     {log: delegates, agent: lines(agent[:2]...), want: "called:Task called:pay result:pay result:Task done lost_agent"},
		"claude: no result line":  {log: strings.ReplaceAll(lines(hi, bye), `"sessionId"`, `"session_id"`), want: "open INCOMPLETE"},

		"codex: declined": {
			log:  lines(thread, `{"type":"item.completed","item":{"id":"1","type":"command_execution","command":"rm","status":"declined"}}`, turnEnds),
			want: "requested:exec_command rejected:exec_command done",
		},
		"codex: cut off": {
			log:  lines(thread, `{"type":"item.started","item":{"id":"1","type":"mcp_tool_call","server":"s","tool":"pay"}}`),
			want: "called:mcp__s__pay open unanswered INCOMPLETE",
		},
		"codex: a lost line": {
			log:  lines(`{"ordinal":0,`+meta[1:], `{"ordinal":1,"type":"event_msg","payload":{"type":"task_started"}}`, `{"ordinal":3,"type":"event_msg","payload":{"type":"task_complete"}}`),
			want: "done lost_lines",
		},
		"codex: a lost answer": {
			log: lines(meta, `{"type":"response_item","payload":{"type":"function_call","call_id":"1","name":"pay","arguments":"{}"}}`,
				`{"type":"response_item","payload":{"type":"function_call_output","call_id":"1","output":"ok"}}`,
				`{"type":"event_msg","payload":{"type":"task_complete","last_agent_message":"bye"}}`),
			want: ran + " lost_lines",
		},
		"codex: a lost item":  {log: lines(thread, thinks(0), thinks(2), turnEnds), want: "done lost_lines"},
		"codex: resumed":      {log: lines(thread, thinks(0), thinks(1), thinks(0), thinks(2), turnEnds, thread, thinks(0), turnEnds), want: "done"},
		"codex: unknown item": {log: lines(thread, `{"type":"item.completed","item":{"id":"1","type":"teleport"}}`, turnEnds), want: "done unknown_type"},
		"codex: a sub-agent":  {log: lines(thread, `{"type":"item.completed","item":{"id":"1","type":"collab_tool_call"}}`, turnEnds), want: "done lost_agent"},
		"codex: a command that no model called": {
			log: lines(meta, `{"type":"event_msg","payload":{"type":"item_completed","item":{"type":"CommandExecution","id":"1","command":["ls"],"exit_code":2}}}`,
				`{"type":"event_msg","payload":{"type":"task_complete"}}`),
			want: "called:exec_command error:exec_command done",
		},

		"atif: a result with no id": {log: atif(paysStep, ""), want: ran},
		"atif: a lost step":         {log: atif(paysStep, `,"final_metrics":{"total_steps":2}`), want: ran + " lost_lines"},
		"atif: continued":           {log: atif(paysStep, `,"continued_trajectory_ref":"next.json"`), want: ran + " lost_end"},
		"atif: an action in text":   {log: atif(`"observation":{"results":[{"content":"ok"}]}`, ""), want: "done uncalled"},
		"atif: a sub-agent":         {log: atif(refers, `,"subagent_trajectories":[`+atif(paysStep, `,"trajectory_id":"x"`)+`]`), want: ran},
		"atif: no sub-agent":        {log: atif(refers, ""), want: "done lost_agent"},

		"mcp: an error":  {log: lines(rpc, `{"jsonrpc":"2.0","id":1,"error":{"code":-32602}}`), want: "called:pay error:pay done"},
		"mcp: no result": {log: lines(rpc), want: "called:pay open unanswered INCOMPLETE"},
	} {
		t.Run(name, func(t *testing.T) {
			files := slices.DeleteFunc([]string{c.log, c.agent}, func(text string) bool { return text == "" })
			if got := outline(t, read(t, write(t, files...), keepAll, c.settings)); got != c.want {
				t.Errorf("got  %s\nwant %s", got, c.want)
			}
		})
	}
}

func TestUnflaggedFailuresAreNotRuledOut(t *testing.T) {
	const rule = `checker "contract" "no_errors" {
		input = importer.transcript.agent
		never = event.type == "tool_error"
	}`
	for file, want := range map[string]string{"openai.jsonl": "insufficient", "anthropic.json": "pass"} {
		path, _ := filepath.Abs(filepath.Join("testdata", file))
		if got := states(t, path, "", rule); got != want {
			t.Errorf("%s gives %s", file, got)
		}
	}
}

func TestRecognise(t *testing.T) {
	for head, want := range map[string]sdk.Match{
		list(whole): sdk.Yes,
		`{"id":"a","messages":[` + user + "," + asks[:60]:                                                     sdk.Yes,
		"Reading the prompt\n" + `{"type":"thread.started"}`:                                                  sdk.Yes,
		`{"id":"a","score":0.5,"messages":` + list(whole) + `}` + "\n" + `{"id":"b","score":1,"messages":[]}`: sdk.Maybe,
		list(user): sdk.No,
		`{"jsonrpc":"2.0","id":1,"method":"textDocument/hover"}`: sdk.No,
		`{"type":"tool_called","payload":{"tool":"pay"}}`:        sdk.No,
	} {
		if got := transcript.Plugin.Recognise("a.jsonl", []byte(head)); got != want {
			t.Errorf("%s gives %v, want %v", head, got, want)
		}
	}
}
