package exporttest_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/evpipe/evpipe/core/canon"
	"github.com/evpipe/evpipe/core/sdk"
	"github.com/evpipe/evpipe/core/sdk/sdktest"
	"github.com/evpipe/evpipe/internal/testkit/exporttest"
	"github.com/evpipe/evpipe/internal/testkit/testenv"
	"github.com/evpipe/evpipe/plugins/checkers/contract"
	"github.com/evpipe/evpipe/plugins/checkers/threshold"
	"github.com/evpipe/evpipe/plugins/exporters/csv"
	eeeout "github.com/evpipe/evpipe/plugins/exporters/eee"
	"github.com/evpipe/evpipe/plugins/exporters/jsonl"
	otlpout "github.com/evpipe/evpipe/plugins/exporters/otlp"
	"github.com/evpipe/evpipe/plugins/importers/eee"
	"github.com/evpipe/evpipe/plugins/importers/otlp"
	"github.com/evpipe/evpipe/plugins/importers/scores"
	"github.com/evpipe/evpipe/plugins/importers/trace"
)

const (
	scoreRules = `
checker "threshold" "match" {
  input    = INPUT
  metric   = "match"
  at_least = 0.1
  clusters = "per_cluster"
}
checker "threshold" "loss" {
  input   = INPUT
  metric  = "-loss"
  at_most = 9
  clusters = "per_cluster"
}
`
	traceRules = `
checker "contract" "holds" {
  input = INPUT
  never = event.type == "tool_called" && event.payload.tool == "delete"
}
checker "contract" "broken" {
  input = INPUT
  never = event.type == "tool_error"
}
checker "contract" "unseen" {
  input = INPUT
  never = event.type == "policy_violation"
}
checker "contract" "withheld" {
  input = INPUT
  never = event.type == "tool_called" && try(event.payload.secret, 0) == 1
}
`
)

type trip struct {
	exporter, importer sdk.Plugin
	path, rules        string
}

var trips = map[string]trip{
	"csv file":     {csv.Plugin, scores.Plugin, "a.csv", scoreRules},
	"csv folder":   {csv.Plugin, scores.Plugin, "tables", scoreRules},
	"csv events":   {csv.Plugin, trace.Plugin, "events.csv", traceRules},
	"jsonl scores": {jsonl.Plugin, scores.Plugin, "tables", scoreRules},
	"jsonl events": {jsonl.Plugin, trace.Plugin, "a.jsonl", traceRules},
	"otlp":         {otlpout.Plugin, otlp.Plugin, "a.jsonl", scoreRules + traceRules},
	"eee":          {eeeout.Plugin, eee.Plugin, "records", scoreRules},
}

func (trip trip) judge(t *testing.T, input, blocks string, plugins ...sdk.Plugin) *sdktest.Outcome {
	t.Helper()
	outcome, err := sdktest.Run(t, strings.ReplaceAll(trip.rules, "INPUT", input)+blocks, append(plugins, threshold.Plugin, contract.Plugin)...)
	if err != nil {
		t.Fatal(err)
	}
	return outcome
}

func (trip trip) back(t *testing.T, path string) *sdktest.Outcome {
	t.Helper()
	name := trip.importer.Component().Name
	return trip.judge(t, "importer."+name+".back", fmt.Sprintf("importer %q \"back\" { path = %q }", name, path), trip.importer)
}

// facts lists the decisions, scores and traces of each system, in an order that ids do not affect.
func (trip trip) facts(t *testing.T, outcome *sdktest.Outcome) (facts []string) {
	for _, run := range outcome.Runs {
		add := func(values ...any) { facts = append(facts, fmt.Sprintf("%v %v %#v", run.System, run.Suite, values)) }
		add(run.Complete(), len(run.Failures))
		for _, d := range outcome.Judgment.Decisions {
			if estimate, _ := canon.Marshal(d.Estimate); d.Run == run.ID && !strings.HasPrefix(d.Block, "importer.") {
				add(d.Block, d.State, string(estimate))
			}
		}
		if strings.Contains(trip.rules, "threshold") {
			for _, score := range sdktest.Scores(t, run) {
				add(score)
			}
		}
		if strings.Contains(trip.rules, "contract") {
			for _, trace := range sdktest.Traces(t, run) {
				add(trace.ID, trace.Digest, trace.Gaps)
			}
		}
	}
	slices.Sort(facts)
	return facts
}

func TestExportsComeBackAsTheyWere(t *testing.T) {
	for name, trip := range trips {
		t.Run(name, func(t *testing.T) {
			first := trip.judge(t, "importer.fixture.eval", "", sdktest.Fixtures{"eval": exporttest.Awkward})
			if first.Judgment.Count(sdk.Pass) == 0 || first.Judgment.Count(sdk.Insufficient) == 0 {
				t.Fatalf("the rules show too little: %s", first.Judgment.Tally())
			}
			path, _ := exporttest.Evidence(t, trip.exporter, trip.path)
			second := trip.back(t, path)
			if failure := second.Runs[0].Error; failure != nil {
				t.Fatal(failure)
			}
			want, got := trip.facts(t, first), trip.facts(t, second)
			for i := range max(len(want), len(got)) {
				if i >= min(len(want), len(got)) || want[i] != got[i] {
					t.Fatalf("want %.400q\ngot %.400q", want[i:min(i+2, len(want))], got[i:min(i+2, len(got))])
				}
			}
		})
	}
}

// eachLargeFile changes each file of rows at or below a path.
func eachLargeFile(t *testing.T, path string, change func(lines [][]byte) [][]byte) {
	err := filepath.WalkDir(path, func(path string, entry os.DirEntry, err error) error {
		if err != nil || entry.IsDir() || filepath.Ext(path) == ".json" {
			return err
		}
		return os.WriteFile(path, bytes.Join(change(slices.Collect(bytes.Lines(testenv.ReadFile(t, path)))), nil), 0o600)
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestAnExportThatLostLinesDoesNotPass(t *testing.T) {
	for name, trip := range trips {
		t.Run(name, func(t *testing.T) {
			path, _ := exporttest.Evidence(t, trip.exporter, trip.path)
			eachLargeFile(t, path, func(lines [][]byte) [][]byte { return lines[:min(2, len(lines))] })
			if j := trip.back(t, path).Judgment; j.Count(sdk.Pass) > 0 {
				t.Error(j.Tally())
			}
		})
	}
}

func TestACSVFileAloneKeepsItsRunsStates(t *testing.T) {
	path, _ := exporttest.Evidence(t, csv.Plugin, "a.csv")
	if err := os.Remove(path + ".manifest.json"); err != nil {
		t.Fatal(err)
	}
	eachLargeFile(t, path, func(lines [][]byte) [][]byte {
		lines[0] = bytes.ToUpper(bytes.ReplaceAll(lines[0], []byte("_"), []byte(" ")))
		return lines
	})
	var states []string
	for _, run := range trips["csv file"].back(t, path).Runs {
		states = append(states, fmt.Sprint(run.System.Name, " ", run.Complete(), len(run.Failures)))
	}
	if slices.Sort(states); fmt.Sprint(states) != "[../../cut false 0 acme/Model true 0 acme/model true 0 語.con true 1]" {
		t.Error(states)
	}
}

func TestCasesWithNoRowStayMissing(t *testing.T) {
	for _, setting := range []string{"", "expect_cases = 3\nsparse = true"} {
		casesWithNoRowStayMissing(t, setting)
	}
}

func casesWithNoRowStayMissing(t *testing.T, setting string) {
	trip, first, exported := judgeTable(t, "csv file", "case,metric,value\na,match,1\nb,match,1\nb,-loss,0\nc,-loss,0\n", setting)
	second := trip.back(t, exported)
	for i, d := range second.Judgment.Decisions {
		if want := first.Judgment.Decisions[i].Estimate; d.Estimate.Missing != 1 || d.Estimate.String() != want.String() || !second.Runs[0].Complete() {
			t.Errorf("%v, want %v; %v", d.Estimate, want, second.Runs[0].Incomplete)
		}
	}
}

// judgeTable exports a long table, and judges it with its cases as independent.
func judgeTable(t *testing.T, name, rows, settings string) (_ trip, outcome *sdktest.Outcome, exported string) {
	trip := trips[name]
	source := filepath.Join(t.TempDir(), "long.csv")
	if err := os.WriteFile(source, []byte(rows), 0o600); err != nil {
		t.Fatal(err)
	}
	trip.rules = strings.NewReplacer("at_most = 9", "at_most = 0.9", `clusters = "per_cluster"`, "").Replace(scoreRules)
	blocks := fmt.Sprintf("importer \"scores\" \"x\" {\npath = %q\n%s\n}\nexporter %q \"x\" { path = %q }",
		source, settings, trip.exporter.Component().Name, trip.path)
	outcome = trip.judge(t, "importer.scores.x", blocks, scores.Plugin, trip.exporter)
	return trip, outcome, filepath.Join(outcome.Dir, trip.path)
}

func TestAVerySparseRunStaysSmallAndKeepsItsMissingScores(t *testing.T) {
	const cases = 4000
	var rows strings.Builder
	rows.WriteString("case,metric,value\n0,match,1\n1,-loss,0\n")
	for n := 2; n < cases; n++ {
		fmt.Fprintf(&rows, "%d,m%d,1\n", n, n%300)
	}
	for _, c := range []struct{ trip, settings, remove string }{
		{"csv file", "", ""}, {"csv file", "", "a.csv.manifest.json"}, {"otlp", "", ""}, {"eee", "", ""},
		{"otlp", "expect_cases = 4000\nsparse = true", ""},
	} {
		trip, first, exported := judgeTable(t, c.trip, rows.String(), c.settings)
		if c.remove != "" {
			if err := os.Remove(filepath.Join(first.Dir, c.remove)); err != nil {
				t.Fatal(err)
			}
		}
		second := trip.back(t, exported)
		if run := second.Runs[0]; len(sdktest.Scores(t, run)) != cases || !run.Complete() {
			t.Errorf("%v: %d scores; %v", c, len(sdktest.Scores(t, run)), run.Incomplete)
		}
		for i, d := range second.Judgment.Decisions {
			if want := first.Judgment.Decisions[i]; d.Estimate.Missing != cases-1 || d.State != want.State || d.State == sdk.Pass {
				t.Errorf("%v: %s %v, want %s %v", c, d.State, d.Estimate, want.State, want.Estimate)
			}
		}
	}
}

func TestRepeatsDoNotStandInForExpectedCases(t *testing.T) {
	trip, _, exported := judgeTable(t, "csv file", "case,attempt,metric,value\na,1,match,1\na,2,match,1\na,1,-loss,0\na,2,-loss,0\n", "expect_cases = 2")
	if trip.back(t, exported).Runs[0].Complete() {
		t.Error("one case of two came back as a complete run")
	}
}
