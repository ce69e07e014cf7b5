package bundle_test

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/evpipe/evpipe/core/canon"
	"github.com/evpipe/evpipe/core/check/cases"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/sdk"
	"github.com/evpipe/evpipe/core/sdk/sdktest"
	"github.com/evpipe/evpipe/plugins/importers/bundle"
)

// seal returns a bundle of one run.
func seal(t *testing.T, fill func(*sdk.RunWriter)) *sdktest.Outcome {
	t.Helper()
	outcome, err := sdktest.Run(t, "", sdktest.Fixtures{"shard": func(in *sdk.Import) { fill(in.NewRun()) }})
	if err != nil {
		t.Fatal(err)
	}
	return outcome
}

func merged(t *testing.T, setting string, fills ...func(*sdk.RunWriter)) ([]*sdk.Run, error) {
	t.Helper()
	var paths []string
	for _, fill := range fills {
		paths = append(paths, fmt.Sprintf("%q", seal(t, fill).Path()))
	}
	return sdktest.Import(t, bundle.Plugin, "", "path = ["+strings.Join(paths, ", ")+"]", setting)
}

func sortedScores(t *testing.T, run *sdk.Run) (lines []string) {
	for _, score := range sdktest.Scores(t, run) {
		lines = append(lines, fmt.Sprint(score))
	}
	slices.Sort(lines)
	return lines
}

func TestMergedShardsAreOneRun(t *testing.T) {
	testCase := func(number int, values []float64) func(*sdk.RunWriter) {
		return func(run *sdk.RunWriter) {
			id := fmt.Sprint("case-", number)
			for attempt, value := range values {
				run.AddScore(sdk.Score{
					Case: id, Metric: "ok", Value: value, Attempt: fmt.Sprint(attempt), Cluster: fmt.Sprint(number / 2),
					Content: "digest-" + id, Tags: []model.Tag{{Name: "topic", Value: []string{"", "a"}[number%2]}},
				})
			}
			run.Emit(model.RunStarted, "", map[string]any{"case": id})
			run.Emit(model.RunFinished, "", nil)
			run.EndTrace(sdk.Trace{ID: id})
		}
	}
	// Each example seals several bundles, so there are few.
	for seed := range 8 {
		attempts := rapid.SliceOfN(rapid.SampledFrom([]float64{0, 0.25, 1, model.Missing()}), 1, 3)
		all := rapid.SliceOfN(attempts, 4, 30).Example(seed)
		share := func(shard, of int) func(*sdk.RunWriter) {
			return func(run *sdk.RunWriter) {
				for number := shard; number < len(all); number += of {
					testCase(number, all[number])(run)
				}
			}
		}
		var shards []func(*sdk.RunWriter)
		for shard, of := 0, 2+seed%3; shard < of; shard++ {
			shards = append(shards, share(shard, of))
		}
		runs, err := merged(t, "", shards...)
		if err != nil || len(runs) != 1 || !runs[0].Complete() {
			t.Fatalf("seed %d: got %v, %v", seed, runs, err)
		}
		got, want := runs[0], seal(t, share(0, 1)).Runs[0]
		for what, of := range map[string]func(*sdk.Run) any{
			"scores": func(run *sdk.Run) any { return sortedScores(t, run) },
			"traces": func(run *sdk.Run) any {
				return slices.SortedFunc(slices.Values(sdktest.Traces(t, run)), func(a, b sdktest.Trace) int { return strings.Compare(a.ID, b.ID) })
			},
			"estimates": func(run *sdk.Run) any {
				summaries, err := cases.Summarise(run)
				if err != nil {
					t.Fatal(err)
				}
				return summaries
			},
		} {
			if !reflect.DeepEqual(of(got), of(want)) {
				t.Errorf("seed %d: the %s are %v, and one run has %v", seed, what, of(got), of(want))
			}
		}
	}
}

func TestWhatShardsDisagreeOn(t *testing.T) {
	failing := model.Define("test.failing", "a test failed")
	for name, test := range map[string]struct {
		change   func(*sdk.RunWriter)
		setting  string
		want     string
		complete bool
	}{
		"system version":  {func(run *sdk.RunWriter) { run.System.Version = "2" }, "", "different versions of the system", false},
		"version allowed": {func(run *sdk.RunWriter) { run.Suite.Version = "2" }, "allow_mixed_versions = true", "different versions of the suite", true},
		"another system":  {func(run *sdk.RunWriter) { run.System.Name = "other" }, "", "in 1 of the 2 shards", false},
		"evaluator":       {func(run *sdk.RunWriter) { run.Evaluators[0].Version = "2" }, "", `different versions of "judge"`, true},
		"figure":          {func(run *sdk.RunWriter) { run.Figures = []model.Figure{{Name: "bleu", Value: 1}} }, "", `left out: "bleu"`, true},
		"failure":         {func(run *sdk.RunWriter) { run.Failures = []model.Note{failing.With()} }, "", "a test failed", true},
		"only one traced": {func(run *sdk.RunWriter) { run.Emit("x", "", nil); run.EndTrace(sdk.Trace{ID: "t"}) }, "", "has no traces", false},
		"range":           {func(run *sdk.RunWriter) { run.DescribeMetric(model.Metric{Name: "ok", Range: &[2]float64{0, 5}}) }, "", "different ranges", false},
	} {
		t.Run(name, func(t *testing.T) {
			shard := func(id string) func(*sdk.RunWriter) {
				return func(run *sdk.RunWriter) {
					run.Evaluators = []model.Versioned{{Name: "judge", Version: "1"}}
					if run.AddScore(sdk.Score{Case: id, Metric: "ok", Value: 1}); id == "b" {
						test.change(run)
					}
				}
			}
			runs, err := merged(t, test.setting, shard("a"), shard("b"))
			said, complete := fmt.Sprint(err), false
			if err == nil {
				said, complete = fmt.Sprint(runs[0].Incomplete, runs[0].Failures, runs[0].Notes), runs[0].Complete()
			}
			if !strings.Contains(said, test.want) || complete != test.complete {
				t.Errorf("complete is %v, and it said %s", complete, said)
			}
		})
	}
}

// A verified bundle's expect_cases made a metric's absent cases count as missing. They must go on doing so.
func TestImpliedMissingScoresSurvive(t *testing.T) {
	short := sdk.Importer[struct{}]{
		About: sdk.About{Name: "short"},
		Import: func(_ context.Context, in *sdk.Import, _ struct{}) error {
			run := in.NewRun()
			for _, score := range []sdk.Score{{Case: "a", Metric: "ok"}, {Case: "a", Metric: "safe"}, {Case: "b", Metric: "ok"}} {
				run.AddScore(score)
			}
			return nil
		},
	}
	source, err := sdktest.Run(t, `importer "short" "s" { expect_cases = 2 }`, short)
	if err != nil {
		t.Fatal(err)
	}
	runs, err := sdktest.Import(t, bundle.Plugin, source.Path())
	if err != nil {
		t.Fatal(err)
	}
	summaries, err := cases.Summarise(runs[0])
	if err != nil || summaries[0].Missing != 0 || summaries[1].Cases != 1 || summaries[1].Missing != 1 {
		t.Errorf("got %+v, %v", summaries, err)
	}
}

func TestARunsWholeDescriptionComesOver(t *testing.T) {
	note := func(code string) []model.Note { return []model.Note{{Code: code}} }
	source := seal(t, func(run *sdk.RunWriter) {
		run.Run = model.Run{
			System: model.Versioned{Name: "agent", Version: "2"}, Suite: model.Versioned{Name: "refunds"}, Evaluators: []model.Versioned{{Name: "judge"}},
			Incomplete: note("cut"), Failures: note("failed"), Notes: note("remark"), Figures: []model.Figure{{Name: "bleu", Value: 1}},
			Withheld: []string{"args"}, EventTypes: []string{model.RunFinished}, Graph: &model.Graph{Pin: canon.Digest(nil)}, ExitCode: new(3),
			Proofs: []model.Proof{{Property: "p", Model: "m", Status: model.Proved}}, Uneven: true,
		}
		run.AddScore(sdk.Score{Case: "a", Metric: "ok"})
		run.Emit(model.RunFinished, "", nil)
		run.EndTrace(sdk.Trace{ID: "a"})
	})
	// The first import copies the run. Its expect_cases makes the second write it anew, as for shards.
	runs, err := sdktest.Import(t, bundle.Plugin, source.Path(), "expect_cases = 1")
	if err == nil {
		runs, err = sdktest.Import(t, bundle.Plugin, runs[0].Evidence().Path())
	}
	if err != nil {
		t.Fatal(err)
	}
	// This drops notes such as that on the key.
	runs[0].Notes = slices.DeleteFunc(runs[0].Notes, func(n model.Note) bool { return n.Code != "remark" && !n.NeedsRule() })
	got, want := reflect.ValueOf(*runs[0].Run), reflect.ValueOf(*source.Runs[0].Run)
	for _, field := range reflect.VisibleFields(want.Type()) {
		switch was := want.FieldByIndex(field.Index); {
		case slices.Contains([]string{"ID", "Importer", "Sources", "Error", "ExpectedCases", "Runner", "Derived"}, field.Name):
		case was.IsZero():
			t.Errorf("model.Run has a new field, %s: carry it over in describe, and set it in this test", field.Name)
		case !reflect.DeepEqual(got.FieldByIndex(field.Index).Interface(), was.Interface()):
			t.Errorf("%s was %v, and came over as %v", field.Name, was, got.FieldByIndex(field.Index))
		}
	}
}
