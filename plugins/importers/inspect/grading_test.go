package inspect

import (
	"fmt"
	"strings"
	"testing"

	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/sdk/sdktest"
	"github.com/evpipe/evpipe/internal/testkit/corpustest"
)

const (
	scorerSpan = `{"event":"span_begin","id":"x","type":"scorer","name":"s"}`
	fallbacks  = `"model_fallbacks":[{"model":"m","fallback_model":"n"}]`
)

func TestUngradedScores(t *testing.T) {
	const judgeFellBack = `"events":[` + scorerSpan + `,{"event":"model","span_id":"x","output":{"fallback":{"fallback_model":"n"}}}]`
	for _, c := range []struct{ score, sample, setting, want string }{
		{score: `,"reason":"grader_failed"`, want: "NaN"},
		{score: `,"reason":"judge_error"`, want: "NaN"},
		{score: `,"metadata":{"unscored_reason":"grade_parse_failure"}`, want: "NaN"},
		{score: `,"explanation":"Grade not found in model output: x"`, want: "NaN"},
		{score: `,"reason":"refusal"`, want: "0"},
		{score: `,"reason":"grader_failed","history":[{"value":1},{"value":0,"reason":"UNCHANGED","provenance":{"author":"a"}}]`, want: "0"},
		{sample: "," + fallbacks, want: "NaN"},
		{sample: "," + fallbacks, setting: "accept_fallbacks = true", want: "0"},
		{sample: "," + fallbacks + "," + judgeFellBack, want: "0"},
	} {
		// The header's mean counts the stand-in, and must still agree.
		run := importOne(t, handwritten(t, "", `,"results":{"scores":[{"name":"s","metrics":{"m":{"name":"mean","value":0.5}}}]}`,
			`{"id":"a","scores":{"s":{"value":0`+c.score+`}}`+c.sample+`}`, `{"id":"b","scores":{"s":{"value":1}}}`), c.setting)
		wantIncomplete(t, run, "")
		corpustest.CheckScores(t, run, map[string]string{"s of a": c.want})
	}
}

func TestReplayedEpochs(t *testing.T) {
	// Each letter is an answer's id, and a capital one is fresh.
	for answers, want := range map[string]string{"Yyy": "1", "xyz": "1 1 1", "YyN": "1 NaN 0"} {
		var samples []string
		for i, answer := range strings.Split(answers, "") {
			id, cache := strings.ToLower(answer), "write"
			if id == answer {
				cache = "read"
			}
			samples = append(samples, fmt.Sprintf(`{"id":"a","epoch":%d,"scores":{"s":{"value":%t}},
				"events":[{"event":"model","output":{"choices":[{"message":{"id":%q}}]},"cache":%q}]}`, i+1, id != "n", id, cache))
		}
		corpustest.CheckScores(t, importOne(t, handwritten(t, `,"config":{"epochs":3}`, "", samples...)), map[string]string{"s of a": want})
	}
}

func TestPassMarks(t *testing.T) {
	const spec = `,"config":{"epochs":2,"epochs_reducer":["pass_at_2"]}`
	epochs := func(value string) []string {
		return []string{`{"id":"a","epoch":1,"scores":{"s":{"value":` + value + `}}}`, `{"id":"a","epoch":2,"scores":{"s":{"value":` + value + `}}}`}
	}
	reduced := func(value string) string {
		return `,"reductions":[{"scorer":"s","reducer":"pass_at_2","samples":[{"sample_id":"a","value":` + value + `}]}]`
	}
	wantSummary(t, importOne(t, handwritten(t, spec, reduced("0"), epochs("3")...)), "s", summary{1, 0, 0})
	wantSummary(t, importOne(t, handwritten(t, spec, reduced("1"), epochs(`"P"`)...)), "s", summary{1, 0, 1})
	wantSummary(t, importOne(t, handwritten(t, spec, reduced("1"), epochs(`0,"history":[{}]`)...)), "s", summary{0, 1, 0})
	oneEpoch := strings.Replace(spec, `"epochs":2`, `"epochs":1`, 1)
	wantSummary(t, importOne(t, handwritten(t, oneEpoch, reduced("1"), epochs("0")[0])), "s", summary{0, 1, 0})
	wantIncomplete(t, importOne(t, handwritten(t, spec, "", epochs("3")...)), "no_pass_mark")
}

func TestAChangedPassMarkShows(t *testing.T) {
	run := func(low, high, result string) *model.Run {
		return importOne(t, handwritten(t, `,"config":{"epochs":2,"epochs_reducer":["pass_at_1"]}`,
			`,"reductions":[{"scorer":"s","reducer":"pass_at_1","samples":[{"sample_id":"a","value":`+result+`}]}]`,
			`{"id":"a","epoch":1,"scores":{"s":{"value":`+low+`}}}`, `{"id":"a","epoch":2,"scores":{"s":{"value":`+high+`}}}`)).Run
	}
	baseline := run("5", "7", "0.5") // the mark is above 5, and at most 7
	for _, c := range []struct {
		low, high, result string
		differs           bool
	}{
		{"5", "7", "0.5", false}, {"6", "9", "1", false}, {"2", "6", "0", false}, {"0", "0", "0", false},
		{"5", "7", "1", true}, {"5", "7", "0", true}, {"7", "9", "0.5", true},
	} {
		if got := model.PassMarksDiffer(baseline, run(c.low, c.high, c.result), "s"); got != c.differs {
			t.Errorf("%+v: got %t", c, got)
		}
	}
}

func TestEarlyStopping(t *testing.T) {
	const results = `,"results":{"total_samples":2,"early_stopping":{"early_stops":[{"id":"b","epoch":1}]}}`
	wantIncomplete(t, importOne(t, handwritten(t, "", results, `{"id":"a"}`)), "stopped_early")
}

func TestGradingFollowsScorerAndJudge(t *testing.T) {
	const log = `{"status":"success","eval":{"task":"t","model":"m","packages":{"inspect_ai":"1"},"scorers":[
		{"name":"s","options":{"strict":true,"model":{"model":"j","config":{},"base_url":"here"}}},{"name":"other","options":{"n":1}}]},
		"samples":[{"id":"a","scores":{"s":{"value":1}},"events":[` + scorerSpan + `,{"event":"model","span_id":"x","model":"judge-1"}]}]}`
	content := func(text string) string {
		return sdktest.Scores(t, importOne(t, writeFile(t, "log.json", []byte(text))))[0].Content
	}
	for change, differs := range map[[2]string]bool{
		{"true", "false"}: true, {"judge-1", "judge-2"}: true, {`"j"`, `"k"`}: true,
		{"here", "there"}: false, {`"n":1`, `"n":2`}: false, {`"1"`, `"2"`}: false, {`"m"`, `"better"`}: false,
	} {
		if got := content(strings.Replace(log, change[0], change[1], 1)) != content(log); got != differs {
			t.Errorf("%v: the grading differs = %v", change, got)
		}
	}
}

func TestAPanelThatLostAGrader(t *testing.T) {
	const qa = `{"name":"model_graded_qa","params":{}}`
	multi := func(reducer, members string) string {
		return `"multi_scorer","options":{"reducer":"` + reducer + `","scorers":[` + members + `]}`
	}
	for _, c := range []struct{ scorer, replies, score, want string }{
		{scorer: multi("mean", qa+","+qa), replies: "GRADE: C|**Grade**: correct", want: "1"},
		{scorer: multi("mean", qa+","+qa), replies: "GRADE: C|I will not grade: it is unsafe", want: "NaN"},
		{scorer: multi("mean", qa+`,{"name":"includes"}`), replies: "No.", want: "NaN"},
		{scorer: multi("mean", qa+`,{"name":"own_judge"}`), replies: "GRADE: C|yes", want: "1"},
		{scorer: multi("mean", qa+","+qa), replies: "GRADE: C|attachment://1", want: "1"},
		{scorer: multi("mean", qa+","+qa), replies: "GRADE: C||GRADE: C", want: "1"}, // a call that was retried
		{scorer: multi("mean", qa+","+qa), replies: "GRADE: C|No.", score: `,"history":[{}]`, want: "1"},
		{scorer: multi("mode", qa+","+qa+","+qa), replies: "GRADE: C|No.|GRADE: C", want: "1"},
		{scorer: multi("mode", qa+","+qa+","+qa), replies: "GRADE: C|No.|GRADE: I", want: "NaN"},
		{scorer: `"model_graded_qa","options":{"reducer":"mean","model":["a","b","c"]}`, replies: "GRADE: C|No.|GRADE: C", want: "NaN"},
		{scorer: `"model_graded_qa","options":{"model":["a","b"],"grade_pattern":"(C)"}`, replies: "C|C", want: "1"},
	} {
		name := strings.Split(c.scorer, `"`)[1]
		events := strings.Replace(scorerSpan, `"s"`, `"`+name+`"`, 1)
		for reply := range strings.SplitSeq(c.replies, "|") {
			events += `,{"event":"model","span_id":"x","output":{"completion":"` + reply + `"}}`
		}
		run := importOne(t, handwritten(t, `,"scorers":[{"name":`+c.scorer+`}]`, "",
			`{"id":"a","scores":{"`+name+`":{"value":1`+c.score+`}},"events":[`+events+`]}`, `{"id":"b","scores":{"`+name+`":{"value":1}}}`))
		t.Run(c.replies, func(t *testing.T) { corpustest.CheckScores(t, run, map[string]string{name + " of a": c.want}) })
	}
}
