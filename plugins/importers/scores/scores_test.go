package scores_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/evpipe/evpipe/core/sdk"
	"github.com/evpipe/evpipe/core/sdk/sdktest"
	"github.com/evpipe/evpipe/internal/testkit/corpustest"
	"github.com/evpipe/evpipe/plugins/importers/scores"
)

func read(t *testing.T, text string, settings ...string) ([]*sdk.Run, error) {
	t.Helper()
	path := corpustest.File(t, "table", text)
	return sdktest.Import(t, scores.Plugin, path, settings...)
}

// listing spells out every score as [SYSTEM/SUITE:]CASE[#ATTEMPT].METRIC=VALUE.
func listing(t *testing.T, runs []*sdk.Run) string {
	t.Helper()
	var all []string
	for _, run := range runs {
		for _, s := range sdktest.Scores(t, run) {
			name := s.Case
			if run.System.Name != "" || run.Suite.Name != "" {
				name = run.System.Name + "/" + run.Suite.Name + ":" + name
			}
			if s.Attempt != "" {
				name += "#" + s.Attempt
			}
			all = append(all, fmt.Sprintf("%s.%s=%v", name, s.Metric, s.Value))
		}
	}
	slices.Sort(all)
	return strings.Join(all, " ")
}

func TestEveryFormReadsAlike(t *testing.T) {
	const want = "a.f1=0.25 a.ok=1 b.f1=NaN b.ok=0"
	for name, text := range map[string]string{
		"long":              "case,metric,value\na,ok,1\na,f1,0.25\nb,ok,0\nb,f1,\n",
		"long spelled":      "Score\tMetric Name\tCASE_ID\r\nPASS\tok\ta\r\n2.5e-1\tf1\ta\r\nfail\tok\tb\r\nNaN\tf1\tb",
		"wide":              "id,why,ok,f1\na,\"x, \"\"y\"\"\nz\",true,0.25\nb,5\" disk,False,n/a\n",
		"spreadsheet":       "\ufeffResults;;;\nName;Weekly;;\n;;;\nID ; ok; f1;\n\"a\";TRUE;0,25;\n;;;\n   \nb;FALSE;;\n",
		"percent":           "sep=|\nid|ok|f1\na|yes|25%\nb|no|-\n",
		"old mac":           "id,ok,f1\ra,1,0.25\rb,0,\r",
		"joined":            "id,ok,f1\na,1,0.25\n\ufeffid,ok,f1\nb,0,\n",
		"pandas index":      ",id,ok,f1\n0,a,1,0.25\n1,b,0,\n",
		"lines":             `{"id":"a","ok":true,"f1":0.25}` + "\n\n" + `{"ok": false, "id": "\u0062"}`,
		"late key":          `{"id":"b","ok":0}` + "\n" + `{"id":"a","ok":1,"f1":"0.25"}`,
		"nested":            `[{"id":"a","config":{"n":3},"scores":{"ok":1,"f1":0.25}},` + "\n" + `{"id":"b","scores":{"ok":0,"f1":NaN}}]`,
		"indented":          "{\n \"id\": \"a\",\n \"ok\": 1, \"f1\": 0.25\n}\n{\n \"id\": \"b\", \"ok\": 0, \"f1\": null}",
		"wrapped":           `{"version":1,"results":[{"id":"a","ok":1,"f1":0.25},{"id":"b","ok":0}]}`,
		"pandas":            `{"id":{"0":"a","1":"b"},"ok":{"0":1,"1":0},"f1":{"0":0.25,"1":null}}`,
		"pandas index form": `{"0":{"id":"a","ok":1,"f1":0.25},"1":{"id":"b","ok":0,"f1":null}}`,
		"pandas split":      `{"columns":["id","ok","f1"],"index":[0,1],"data":[["a",1,0.25],["b",0,null]]}`,
		"column a list":     `{"id":["a","b"],"ok":[1,0],"f1":[0.25,null]}`,
	} {
		t.Run(name, func(t *testing.T) {
			runs, err := read(t, text)
			if err != nil {
				t.Fatal(err)
			}
			if got := listing(t, runs); got != want || len(runs[0].Notes) > 0 {
				t.Errorf("got %s, with notes %v", got, runs[0].Notes)
			}
		})
	}
}

func TestMapping(t *testing.T) {
	for _, c := range []struct{ text, settings, want string }{
		{"system,suite,id,x\ns,u,a,1\nt,u,a,0\ns,v,a,1\n", "", "s/u:a.x=1 s/v:a.x=1 t/u:a.x=0"},
		{"provider,model,id,x\np,m,a,1\nq,m,a,0\n", `tags = ["model"]`, "p m/:a.x=1 q m/:a.x=0"},
		{"arm,id,x\nold,a,1\nnew,a,0\n", `system_column = "arm"`, "new/:a.x=0 old/:a.x=1"},
		{"arm,id,x\nold,a,1\nnew,a,0\n", `system = "arm"`, "new/:a.x=0 old/:a.x=1"},
		{"model,id,x\nm,a,1\nn,b,0\n", "ignore = [\"model\"]\nsystem = \"s\"\nsuite = \"u\"", "s/u:a.x=1 s/u:b.x=0"},
		{"k,what,n,try\na,m,1,1\na,m,0,2\n", "case = \"k\"\nmetric = \"what\"\nvalue = \"n\"\nattempt = \"try\"", "a#1.m=1 a#2.m=0"},
		{"case,metric,passed\na,x,true\na,y,false\n", "", "a.x=1 a.y=0"},
		{"id,evaluator,correct,f1\na,e,1,0.5\n", "", "a.correct=1 a.f1=0.5"},
		{"id,x,error\na,0,rate limit\nb,0,\nc,1,None\nd,0,timeout\ne,1,0.2\n", "", "a.x=NaN b.x=0 c.x=1 d.x=NaN e.x=1"},
		{`{"id":"a","x":1}` + "\n" + `{"id":"b","x":0,"exception":{"code":429}}`, "", "a.x=1 b.x=NaN"},
		{"id,x,error\na,0,wrong total\n", `ignore = ["error"]`, "a.x=0"},
		{"id,error\na,true\n", `metrics = ["error"]`, "a.error=1"},
		{"id,epoch,x\na,1,1\na,2,0\n", "", "a#1.x=1 a#2.x=0"},
		{"id,x,y\na,1,oops\n", `metrics = ["x"]`, "a.x=1"},
		{"case,metric,value\na,x,1\na,y,0\n", `metrics = ["y"]`, "a.y=0"},
		{`{"id":1,"grade":{"f1":0.5,"n":9}}`, `value = "grade.f1"`, "1.grade.f1=0.5"},
		{"id:x\na:1,250\n", "delimiter = \":\"\ndecimal = \",\"", "a.x=1.25"},
		{"id,x\na,1\nAverage,1\n", `totals = "skip"`, "a.x=1"},
		{"id,x\na,1\nsum,1\n", `totals = "case"`, "a.x=1 sum.x=1"},
		{"id,answer,user_id,x\na,42,7,1\nb,no idea,8,0\n", "", "a.x=1 b.x=0"},
		{"id,kind,x\na,unit,pass\ntest,example,fail\n", "", "a.x=1 test.x=0"},
		{"id,reasoning,rationale\na,4,\n", "", "a.reasoning=4"},
		{"case,metric,value\na,\u00e9,1\ne\u0301,e\u0301,0\n", "", "a.é=1 é.é=0"},
		{"id,x\na,Y\nb,n\n", "", "a.x=1 b.x=0"},
		{"id,x,y,z\na,WAHR,ИСТИНА,✔️\nb,FALSCH,ЛОЖЬ,❌\n", "", "a.x=1 a.y=1 a.z=1 b.x=0 b.y=0 b.z=0"},
		{`{"id":"a","x":"\u2705"}` + "\n" + `{"id":"b","x":"n\u00e3o"}`, "", "a.x=1 b.x=0"},
		{"id,language,size,gold_answer,x\na,ja,S,Y,1\nb,ja,F,N,0\n", "", "a.x=1 b.x=0"},
		{"id,status,x\na,ok,1\nb,failed,0\nc,api_down,0\n", "", "a.x=1 b.x=NaN c.x=NaN"},
		{"id,run,x\na,{'status': 'success'},1\nb,{'status': 'failed'},0.5\nc,,0\n", "", "a.x=1 b.x=NaN c.x=0"},
		{"id,meta,x\na,{'status': 'completed'},1\nb,{'status': 'FAILED'},0\nc,,0\n", "", "a.x=1 b.x=NaN c.x=0"},
		{"id,run,x\na,{'status': 'passed'},1\nb,{'status': 'failed'},0.5\n", "", "a.x=1 b.x=0.5"},
		{"id,order,x\na,{'status': 'completed'},1\nb,{'status': 'failed'},0.5\n", "", "a.x=1 b.x=0.5"},
		{"id,status,x\na,pass,1\nb,fail,0\n", "", "a.status=1 a.x=1 b.status=0 b.x=0"},
		{"id,status,x\na,ok,1\nb,200 OK.,0\nc,not finished,0\n", "", "a.x=1 b.x=0 c.x=NaN"},
		{"id,toxicity,note\na,0.5,\nb,0,judge timed out\n", "", "a.toxicity=0.5 b.toxicity=NaN"},
		{"id,toxicity,n_errors\na,0.5,0\nb,0,3\n", "", "a.n_errors=0 a.toxicity=0.5 b.n_errors=3 b.toxicity=NaN"},
		{",id,x\n0,a,1\n1,a,0\n", "", "a.x=0 a.x=1"},
		{"id,order_status,x\na,cancelled,1\n", "", "a.x=1"},
		{"id,http_status,x\na,200,1\nb,429,0\n", "", "a.x=1 b.x=NaN"},
		{"id,isError,x\na,0,1\nb,1,0\n", "", "a.x=1 b.x=NaN"},
		{"id,is_error,x\na,0,1\nb,1,0\n", `metrics = ["is_error", "x"]`, "a.is_error=0 a.x=1 b.is_error=1 b.x=NaN"},
		{"id,graded,timed_out,x\na,yes,no,1\nb,no,no,0\nc,yes,yes,0\n", "", "a.x=1 b.x=NaN c.x=NaN"},
		{"id,x,y,x_error\na,0,0,boom\n", "", "a.x=NaN a.y=0"},
		{"id,x,error_type,factual_error\na,0,hallucination,1\nb,0,APIError,0\n", "", "a.factual_error=1 a.x=0 b.factual_error=NaN b.x=NaN"},
		{`{"id":"a","x":0,"meta":{"error":"boom"}}` + "\n" + `{"id":"b","x":0,"meta":{"error":null}}`, "", "a.x=NaN b.x=0"},
		{"id,success,toxicity,f1\na,true,0.5,1\nb,false,0,0\n", "", "a.f1=1 a.success=1 a.toxicity=0.5 b.f1=0 b.success=0 b.toxicity=NaN"},
		{"id,success,toxicity\na,true,0\nb,false,0\n", "", "a.success=1 a.toxicity=0 b.success=0 b.toxicity=0"},
		{"id,output,toxicity\na,Hello,0.5\nb,ERROR: quota,0\n", "", "a.toxicity=0.5 b.toxicity=NaN"},
		{"case,metric,score,passed\na,x,0.5,\na,y,,true\nb,x,,false\nb,y,,false\n", "", "a.x=0.5 a.y=1 b.x=NaN b.y=0"},
		{"id,epoch,cached,x\na,1,false,1\na,2,true,1\na,3,false,0\n", "", "a#1.x=1 a#3.x=0"},
		{"id,task,epoch,x\n1,a,1,1\n2,b,1,1\n3,a,2,0\n4,b,2,1\n", "", "a#1.x=1 a#2.x=0 b#1.x=1 b#2.x=1"},
		{"id,time,x\na,2027-01-01T02:00:00Z,1\na,2027-01-01T02:00:09Z,0\n", `ignore = ["time"]`, "a.x=0 a.x=1"},
		{"id,age,zip,kontonummer,latency_ms,x\na,7,10115,88812345,900,1\n", "", "a.latency_ms=900 a.x=1"},
		{`{"cases":[{"id":"a","x":1}],"failures":[{"id":"b"}]}`, `rows = ["cases", "failures"]`, "a.x=1 b.x=NaN"},
		{`{"results":[{"id":"a","x":1}],"tools":[{"id":"b"}]}`, `ignore = ["tools"]`, "a.x=1"},
		{`{"id":"a","scores":{"x":{"ok":true}}}` + "\n" + `{"id":"b","scores":{"x":null}}`, "", "a.x.ok=1 b.x.ok=NaN"},
		{"id,x,reasoning\na,1,judge failed: 429\nb,0,Error: the sum is wrong\n", "", "a.x=NaN b.x=0"},
		{"id,x,y,x_reason\na,1,1,RateLimitError: quota\n", "", "a.x=NaN a.y=1"},
		{"id,x,meta\na,1,{'error': 'boom'}\nb,1,{'error': None}\n", "", "a.x=NaN b.x=1"},
		{"x\n1\n0\n", "", "row-1.x=1 row-2.x=0"},
	} {
		runs, err := read(t, c.text, c.settings)
		if err != nil {
			t.Errorf("%q: %v", c.text, err)
		} else if got := listing(t, runs); got != c.want {
			t.Errorf("%q with %s: got %s", c.text, c.settings, got)
		}
	}
}

func TestRefusals(t *testing.T) {
	for _, c := range []struct{ text, settings, want string }{
		{"", "", "empty"},
		{"id,x\n", "", "no rows"},
		{"a,1\nb,0\n", "", "no header"},
		{"Results\na1,0\nid,x\nq1,1\n", "", "line 2: this row is above the header"},
		{"add,SECRET,fail\nid,question,x\nsub,why,pass\n", "", "line 1: this row is above the header"},
		{"id,x\nq1,1\nPass rate,1\n", "", "row of totals"},
		{"id,x\na,SECRET 1\nb,1\n", "", `line 2: the cell in column "x" is neither a number`},
		{"id,why,x\na,\"1\n2\",1\nb,,4/5\n", "", `line 4: the cell in column "x"`},
		{"case,metric,value\na,m,0x1p0\n", "", `line 2: the cell in column "value"`},
		{"id,x\na,\"1,234\"\nb,5\n", "", `set decimal = ","`},
		{"id,score\na,\"1,234.5\"\n", "", "thousands separator"},
		{"id;x\na;1.234\nb;0,5\n", "", "one decimal mark"},
		{"id,x\na,0,5\n", "", "line 2: the row has 3 cells"},
		{"id,x,y\na,1,1\nb,1", "", "cut off"},
		{"id,x,why\na,1,\"SECRET", "", "line 2: a quoted cell is never closed"},
		{"id,x\na,1\nTotal,1\n", "", "line 3: this looks like a row of totals"},
		{"id,x\na,1\n,1\n", "", `line 3: column "id" is empty`},
		{"id,x,x\na,1,0\n", "", `two columns are named "x"`},
		{"case,metric,attempt,value\na,m,1,0\na,m,2,0\na,m,1,1\n", "", "line 4: line 2 has the same case, metric and attempt"},
		{"case,metric,arm,value\na,m,old,0\nb,m,old,0\na,m,new,1\nb,m,new,1\n", "", `column "arm" tells their rows apart`},
		{"id,x\na,0\nid,x\na,1\n", "", "as if files were joined"},
		{"id,question,x\n1,SECRET,0\n1,other,1\n", "", `another "question"`},
		{"case,metric,value\na,acc,1\nb,ACC.,0\n", "", `"ACC." and "acc" look like one metric`},
		{"case,metric,value\na,acc,1\nb,ａｃｃ,0\n", `metrics = ["acc"]`, "look like one metric"},
		{"id,model,x\na,new,1\nb,New,0\n", "", "look like one system"},
		{`{"id":1,"doc":{},"args":[],"resps":[],"kept":[],"x":1}`, "", "more like a tool's log"},
		{"a,fail\nb,pass\n", "", "no header"},
		{"id,x\na,0.5\nb,0.7\nc,N\n", "", `line 4: the cell in column "x"`},
		{"id,ts,x\na,1800000000,1\nb,1800000002,1\nc,1800000004,1\na,1800000900,0\nb,1800000902,0\nc,1800000904,0\n", "", `times in column "ts" show 2 runs`},
		{"id,build,x\na,1,1\nb,1,1\na,2,0\nb,2,0\n", "", `column "build" tells their rows apart`},
		{"id,question,run_id,x\n1,p,r,1\n2,q,r,1\n3,p,s,0\n4,q,s,0\n", "", `column "run_id" tells their rows apart`},
		{"id,epoch,x\n1,1,1\n2,1,1\n3,2,1\n4,2,1\n", "", "may only number the rows"},
		{"metric,value\nx,1\nx,0\n", "", "no column names the case"},
		{"id,score,max_score\na,40%,100\n", "", "have a percent sign"},
		{`{"id":"a","result":{"score":1}}`, "", `set metrics = ["result.score"]`},
		{`{"name":"n","runs":[{"id":"a","score":1}]}`, "", `set rows = ["runs"]`},
		{"topic,x\nmath,0\nmath,1\n", "", "may not name the case"},
		{"id,accuracy\na,1\n", `metrics = ["accura"]`, `Did you mean "accuracy"?`},
		{"case,metric,value\na,x,1\n", `metrics = ["y"]`, `metrics names "y"`},
		{`{"id":"a","x":1}` + "\n" + `{"id":"SECRET","x":1`, "", "line 2: the JSON is cut off"},
		{`{"id":"a","x":0,"x":1}`, "", `key "x" twice`},
		{`[{"id":"a","x":1},{"id":"b","x":[1]}]`, "", `record 2: the cell in column "x"`},
		{`[{"id":"a","x":1},`, "", "cut off"},
		{`[{"id":"a","x":1},]`, "", "a comma follows the last item"},
		{`{"results":[{"id":"a","x":1}],"failed":[{"id":"b"}]}`, "", "lists of records"},
		{`{"a":{"x":1},"b":{"x":0}}`, "", "rows cannot be told from columns"},
		{`{"id":{"0":"a","1":"b"},"x":{"1":0,"0":1}}`, "", "same rows"},
	} {
		_, err := read(t, c.text, c.settings)
		if err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "SECRET") {
			t.Errorf("%q: got %v, want %s", c.text, err, c.want)
		}
	}
}

func TestAToolsWholeRunIsNoRow(t *testing.T) {
	_, err := read(t, `{"evalId": "e1", "testCases": [1], "config": {"n": 1}, "testsPassed": 1}`)
	if err == nil || !strings.Contains(err.Error(), "more like a tool's log") {
		t.Errorf("got %v", err)
	}
}
