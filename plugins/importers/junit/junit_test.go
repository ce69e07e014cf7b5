package junit

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/sdk"
	"github.com/evpipe/evpipe/core/sdk/sdktest"
	"github.com/evpipe/evpipe/internal/testkit/corpustest"
)

func TestCorpus(t *testing.T) {
	rows := slices.DeleteFunc(corpustest.Rows(t, "junit"), func(row corpustest.Row) bool { return filepath.Ext(row.File) != ".xml" })
	corpustest.Check(t, Plugin, rows, func(t *testing.T, row corpustest.Row, runs []*sdk.Run) {
		if !runs[0].Complete() {
			t.Error(runs[0].Incomplete)
		}
		if strings.Contains(corpustest.Codes(runs[0].Notes), "junit.uncounted") != strings.Contains(row.File, "todo") {
			t.Errorf("notes: %v", runs[0].Notes)
		}
	})
	corpustest.CheckClaims(t, recognise, "junit", "ctrf")
}

func importText(t *testing.T, text string, settings ...string) *sdk.Run {
	t.Helper()
	return corpustest.Import(t, Plugin, corpustest.File(t, "report.xml", text), settings...)[0]
}

func TestOutcomes(t *testing.T) {
	const report = `<?xml version="1.0" encoding="ISO-8859-1"?><!DOCTYPE testsuite SYSTEM "junit.dtd"><TestSuite name="s">
		<testcase name="caf` + "\xe9" + ` &amp; tea" time="1,234.5"/>
		<testcase name="skipped" time="0"><skipped/></testcase>
		<testcase name="not run" status="notrun"/>
		<testcase name="status" status="fail" time="0,25"/>
		<testcase name="flaky" time="1,234"><flakyFailure/></testcase>
		<testcase name="quoted"><system-out><![CDATA[<failure/>]]></system-out><!-- <failure/> --></testcase>
		<testcase name="twice"/><testcase name="twice"><Failure/></testcase>
		<error message="setup"/></TestSuite>`
	corpustest.CheckScores(t, importText(t, report), map[string]string{
		"pass of s > café & tea": "1", "pass of s > skipped": "NaN", "pass of s > not run": "NaN", "pass of s > status": "0",
		"pass of s > flaky": "1", "pass of s > quoted": "1", "pass of s > twice": "1", "pass of s > twice #2": "0", "pass of s > [suite failed]": "0",
		"latency_s of s > café & tea": "1234.5", "latency_s of s > status": "0.25", "latency_s of s > flaky": "NaN",
	})
	corpustest.CheckScores(t, importText(t, report, `skipped = "ignore"`, `flaky = "fail"`), map[string]string{"pass of s > skipped": "", "pass of s > flaky": "0"})
}

func TestGoRepeatsAreNotReruns(t *testing.T) {
	const failed, passed = `<testcase name="A"><failure/></testcase>`, `<testcase name="A"/>`
	const other = `<testcase name="B"/>`
	for tests, want := range map[string]string{
		failed + other + passed:                                  "1",
		failed + other + other + passed:                          "0 1",
		failed + passed:                                          "0 1",
		passed + other + failed:                                  "1 0",
		failed + other + passed + passed:                         "0 1 1",
		failed + failed + passed + `<testcase name="Example"/>`:  "0 0 1",
		failed + passed + `<testcase name="BenchmarkB"/>`:        "0 1",
		failed + passed + other + other + `<testcase name="C"/>`: "0 1",
	} {
		run := importText(t, `<testsuite><properties><property name="go.version"/></properties>`+tests+`</testsuite>`)
		corpustest.CheckScores(t, run, map[string]string{"pass of A": want, "latency_s of A": ""})
	}
}

func TestPytestRerunsAreOneTest(t *testing.T) {
	const report = `<testsuite name="pytest" tests="3" failures="1"><testcase name="flaky"/><testcase name="bad"/><testcase name="ok"/>
		<testcase name="flaky"/><testcase name="bad"><failure/></testcase></testsuite>`
	corpustest.CheckScores(t, importText(t, report), map[string]string{"pass of flaky": "1", "pass of bad": "0", "pass of bad #2": ""})
	corpustest.CheckScores(t, importText(t, report, `flaky = "fail"`), map[string]string{"pass of flaky": "0", "pass of ok": "1"})
}

func TestUnlistedSkipsAreSkips(t *testing.T) {
	const report = `<testsuites tests="2" skipped="1"><testsuite tests="2"><testcase name="a"/></testsuite></testsuites>`
	corpustest.CheckScores(t, importText(t, report), map[string]string{"pass of a": "1", "pass of [skipped]": "NaN"})
	corpustest.CheckScores(t, importText(t, report, `skipped = "ignore"`), map[string]string{"pass of a": "1", "pass of [skipped]": ""})
}

func TestPlaceholdersMakeASubset(t *testing.T) {
	for entry, want := range map[string][2]string{ // expect_cases by default, and with skips ignored
		`name="b"><skipped message="not today"/>`:                                        {"", ""},
		`name="b"><error message="failed on setup"/>`:                                    {"", ""},
		`name="b[NOTSET]"><skipped message="got empty parameter set for (n)"/>`:          {"2", ""},
		`name="b[NOTSET]"><skipped message="[NOTRUN] got empty parameter set for (n)"/>`: {"2", ""},
		`name="test_b"><skipped message="collection skipped"/>`:                          {"2", ""},
		`name="test_b"><error message="collection failure"/>`:                            {"2", "2"},
		`name="[build failed]"><error/>`:                                                 {"2", "2"},
	} {
		for i, setting := range []string{`skipped = "missing"`, `skipped = "ignore"`} {
			run := importText(t, `<testsuite name="pytest"><testcase name="a"/><testcase `+entry+`</testcase></testsuite>`, setting)
			if _, cases := model.SubsetSetting([]*model.Run{run.Run}); cases != want[i] {
				t.Errorf("%s, with %s: a pass needs expect_cases = %q, want %q", entry, setting, cases, want[i])
			}
		}
	}
}

func TestOtherRoots(t *testing.T) {
	// jest-junit and Node's runner leave control characters as they are, which encoding/xml refuses.
	const suite = `<testsuite name="s"><testcase name="a"/><testcase name="b"><failure>` + "\x1b[31m" + `</failure></testcase>
		<testcase name="c" ignored="true"/><testcase name="d" status="blocked"/></testsuite>`
	for _, report := range []string{`<testrun name="all" tests="4" started="3" failures="1" ignored="1">` + suite + `</testrun>`, `<results>` + suite + `</results>`} {
		run := importText(t, report)
		corpustest.CheckScores(t, run, map[string]string{"pass of s > a": "1", "pass of s > b": "0", "pass of s > c": "NaN", "pass of s > d": "NaN"})
		if !run.Complete() || recognise("", []byte(report)) != sdk.Yes {
			t.Errorf("%s is not recognised, or gives %v", report, run.Incomplete)
		}
	}
	if recognise("", []byte(`<TestRun id="1"><Results/></TestRun>`)) != sdk.No {
		t.Error("a TRX file is claimed")
	}
}

func TestFilesAreOneRun(t *testing.T) {
	folder := filepath.Dir(corpustest.File(t, "1.xml", `<testsuite><testcase name="a"><failure/></testcase></testsuite>`))
	for name, text := range map[string]string{"2.xml": `<testsuite><testcase name="a"/><testcase name="b"/></testsuite>`, "3.xml": `<testsuites/>`} {
		if err := os.WriteFile(filepath.Join(folder, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	runs := corpustest.Import(t, Plugin, folder)
	corpustest.CheckScores(t, runs[0], map[string]string{"pass of a": "0 1", "pass of b": "1"})
	if len(runs) != 1 || len(runs[0].Sources) != 3 || corpustest.Codes(runs[0].Notes) != "tests.empty_files run.failed_cases" {
		t.Errorf("got %+v", runs[0].Run)
	}
}

func TestIncomplete(t *testing.T) {
	const test = `<testcase name="a"/>`
	for text, want := range map[string]string{
		`<testsuites/>`: "tests.none",
		`<testsuite><testcase name="a"><skipped/></testcase></testsuite>`:                                                           "tests.none_ran",
		`<testsuites tests="2"><testsuite>` + test + `</testsuite></testsuites>`:                                                    "junit.lacks_tests",
		`<testsuites errors="1"><testsuite>` + test + `</testsuite></testsuites>`:                                                   "junit.lacks_failures",
		`<testsuite tests="0">` + test + `</testsuite>`:                                                                             "junit.only_uncounted",
		`<testsuite tests="1">` + test + `<testcase time="0.000"/></testsuite>`:                                                     "tests.interrupted",
		`<testsuite>` + test + `<testcase name="b" status="cancelled"/></testsuite>`:                                                "tests.interrupted",
		`<testsuite name="pytest">` + test + `<testcase classname="pytest" name="internal"><error/></testcase></testsuite>`:         "tests.interrupted",
		`<testrun tests="2" started="2">` + test + `<testcase name="b" incomplete="true"/></testrun>`:                               "tests.interrupted",
		`<testrun tests="2" started="1">` + test + `<testcase name="b"/></testrun>`:                                                 "junit.not_started",
		`<testsuite>` + test + `<testcase classname=" " name=" "/></testsuite>`:                                                     "",
		`<testsuites tests="2" skipped="1"><testsuite tests="2">` + test + `</testsuite></testsuites>`:                              "",
		`<testsuites tests="3" skipped="1"><testsuite tests="3">` + test + `</testsuite></testsuites>`:                              "junit.lacks_tests",
		`<testsuites><testsuite tests="2">` + test + `</testsuite></testsuites>`:                                                    "junit.lacks_tests",
		`<testsuite tests="3" skipped="1">` + test + `<testcase name="b"><skipped/></testcase></testsuite>`:                         "junit.lacks_tests",
		`<testsuite tests="2000000001" skipped="2000000000">` + test + `</testsuite>`:                                               "junit.lacks_tests",
		`<testsuite tests="3" failures="2"><testcase name="a"><flakyFailure/><flakyError/></testcase></testsuite>`:                  "",
		`<testsuite name="pytest" tests="4">` + test + `</testsuite>`:                                                               "",
		`<testsuite name="pytest" tests="4" skipped="2">` + test + `<testcase name="b"><skipped/><skipped/></testcase></testsuite>`: "",
		`<testsuite name="pytest" tests="4" skipped="1">` + test + `</testsuite>`:                                                   "junit.lacks_tests",
		`<testsuite name="pytest" tests="4" failures="1">` + test + `</testsuite>`:                                                  "junit.lacks_failures",
		`<testsuite failures="2"><testcase name="a"><flakyFailure/></testcase></testsuite>`:                                         "junit.lacks_failures",
	} {
		if got := importText(t, text, `skipped = "ignore"`).Incomplete; corpustest.Codes(got) != want {
			t.Errorf("%s: got %v, want %s", text, got, want)
		}
	}
	if run := importText(t, `<testsuite tests="2">`+test+`</testsuite>`, "check_counts = false"); !run.Complete() {
		t.Error(run.Incomplete)
	}
}

func TestPrivateUnlessKept(t *testing.T) {
	const report = `<testsuite name="/home/MARKER/a.test.js" hostname="MARKER"><properties><property name="key" value="MARKER"/></properties>
		<testcase classname="C:\Users\MARKER\b.js" name="test_a[MARKER who are you]" file="/home/MARKER/a.py">
		<failure message="MARKER-message">MARKER &lt; <![CDATA[&lt;trace]]></failure><system-out>MARKER-out</system-out></testcase>
		<testcase name="fetches https://me:MARKER@shop.example/?key=MARKER"/><system-err>MARKER</system-err></testsuite>`
	if strings.Contains(sdktest.Text(t, importText(t, report)), "MARKER") {
		t.Error("the report leaks")
	}
	text := sdktest.Text(t, importText(t, report, `keep = ["message", "trace"]`))
	if !strings.Contains(text, `"fields":{"message":"MARKER-message","trace":"MARKER < &lt;trace"}`) || strings.Contains(text, "MARKER-out") {
		t.Errorf("got %s", text)
	}
}

func TestRefusals(t *testing.T) {
	for text, want := range map[string]string{
		``:                   "is not a JUnit report",
		`<MARKER/>`:          "is not a JUnit report",
		`MARKER<testsuite/>`: "text outside the XML",
		`<!DOCTYPE a [<!ENTITY a "MARKER"><!ENTITY b "&a;&a;">]><testsuite name="&b;"/>`: "declares entities",
		"<testsuite>\n<testcase></MARKER>":                                               "line 2: an end tag does not match",
		`<testsuite><testcase name=MARKER/></testsuite>`:                                 "not well formed",
		`<testsuite><testcase><testcase/></testcase></testsuite>`:                        "a testcase holds a testcase",
		strings.Repeat("<testsuite>", maxDepth+1):                                        "deeper than the limit",
		`<testsuite name="` + strings.Repeat("a", 2*maxTagSize):                          "larger than the limit",
		`<?xml version="1.0" encoding="MARKER"?><testsuite/>`:                            "encoding",
	} {
		corpustest.CheckRefusal(t, Plugin, "report.xml", text, want)
	}
}

func TestPropertiesAsScores(t *testing.T) {
	test := func(name, inside string, values ...string) (text string) {
		for _, value := range values {
			text += `<property name="f1" value="` + value + `"/>`
		}
		return `<testcase name="` + name + `"><properties>` + text + `<property name="pass" value="0"/></properties>` + inside + `</testcase>`
	}
	report := `<testsuite name="pytest"><properties><property name="f1" value="1"/></properties>` +
		test("lacks", "") + test("crashed", "<error/>") + test("half", "", "0.5") + test("failed", "<failure/>", "False") +
		test("twice", "", "1", "0") + test("none", "", "1", "None") + test("text", "", "MARKER") + test("skipped", "<skipped/>", "1") +
		test("later", "") + `</testsuite>`
	want := map[string]string{
		"f1 of lacks": "NaN", "f1 of crashed": "NaN", "f1 of half": "0.5", "f1 of failed": "0", "f1 of twice": "0.5",
		"f1 of none": "NaN", "f1 of text": "NaN", "f1 of skipped": "NaN", "f1 of later": "NaN", "pass of half": "1",
	}
	run := importText(t, report, `metrics = ["f1", "pass"]`)
	corpustest.CheckScores(t, run, want)
	if codes := corpustest.Codes(run.Notes); !strings.Contains(codes, "tests.unclear_property") || strings.Contains(sdktest.Text(t, run), "MARKER") {
		t.Errorf("text for a score should give a note, and stay private: %v", run.Notes)
	}
	want["f1 of lacks"], want["f1 of later"] = "", ""
	corpustest.CheckScores(t, importText(t, report, `metrics = ["f1"]`, "sparse = true"), want)
	if names := importText(t, report).MetricNames(); !slices.Equal(names, []string{"pass"}) {
		t.Errorf("properties that nothing names gave the metrics %v", names)
	}
}
