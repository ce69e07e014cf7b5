package compare_test

import (
	"fmt"
	"strconv"
	"testing"

	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/sdk"
	st "github.com/evpipe/evpipe/internal/testkit/scoretest"
	"github.com/evpipe/evpipe/plugins/checkers/compare"
)

const (
	loose = "no_worse_by = 0.5"
	fixed = "no_worse_by = 0; sampled = false"
)

func want(name string, candidate, baseline []st.Run, settings, states, says string) st.Want {
	from := "other"
	if baseline == nil {
		from = "input"
	}
	settings = `metric = "m"; baseline = importer.fixture.` + from + "; " + settings
	return st.Want{Name: name, Check: st.Check{Input: candidate, Other: baseline, Settings: settings}, States: states, Says: says}
}

func m(pairs ...float64) []st.Run { return st.One(st.M(pairs...)) }

func described(metric model.Metric, scores st.Scores) []st.Run {
	metric.Name = "m"
	return []st.Run{{Scores: scores, Metric: metric}}
}

func seconds(pairs ...float64) []st.Run {
	return described(model.Metric{Unit: "seconds", LowerIsBetter: true}, st.M(pairs...))
}

// passing returns a run of 100 passes for each pair of a system and a suite.
func passing(names ...string) (runs []st.Run) {
	for i := 0; i < len(names); i += 2 {
		runs = append(runs, st.Run{System: names[i], Suite: names[i+1], Scores: st.M(100, 1)})
	}
	return runs
}

func TestMargins(t *testing.T) {
	st.Expect(t, compare.Plugin, []st.Want{
		want("enough ties", m(72, 1), m(72, 1), "no_worse_by = 0.05", "pass", "also: fixture.other…0 worse, 0 better, 72 the same…no digest"),
		want("too few ties", m(70, 1), m(70, 1), "no_worse_by = 0.05", "undecided", "about 2 more"),
		want("six wins", m(30, 1), m(6, 0, 24, 1), "better_by = 0", "pass", "0 worse, 6 better…case q0: better, from 0 to 1"),
		want("five wins", m(30, 1), m(5, 0, 25, 1), "better_by = 0", "undecided", ""),
		want("worse", m(1, 1, 30, 0.5, 1, 0), m(1, 0, 31, 1), "no_worse_by = 0.05", "fail", "31 worse, 1 better…case q31: worse, from 1 to 0…case q9: worse, from 1 to 0.5\ncase q0: better"),
		want("equal is no worse", m(3, 1), m(3, 1), fixed, "pass", ""),
		want("equal is not better", m(3, 1), m(3, 1), "better_by = 0; sampled = false", "fail", "not above 0"),
		want("rounding is not better", m(2, 0.2), m(1, 0.1, 1, 0.3), "better_by = 0; sampled = false", "fail", ""),
		want("rounding is not worse", m(1, 0.1, 1, 0.3), m(2, 0.2), fixed, "pass", ""),
		want("exactly the margin", m(1, 0.7), m(1, 0.8), "no_worse_by = 0.1; sampled = false", "pass", ""),
		want("told that lower is better", m(50, 1), m(50, 0), "better_by = 0; lower_is_better = true", "fail", "lower is better…50 worse"),
		want("slower", seconds(200, 5), seconds(200, 2), "no_worse_by = 1; cap = 10", "fail", "difference 3,…above 1"),
		want("faster", seconds(200, 2), seconds(200, 5), "better_by = 1; cap = 10", "pass", "200 better"),
		want("only the baseline knows the direction", m(200, 1), described(model.Metric{LowerIsBetter: true}, st.M(200, 0)), loose, "fail", ""),
		want("no cap", seconds(900, 0.1), seconds(900, 0.1), "no_worse_by = 5", "insufficient", "set cap"),
		want("no cap on a fixed suite", seconds(3, 2), seconds(3, 2.5), fixed, "pass", ""),
		want("all above the cap", seconds(200, 900), seconds(200, 20), "no_worse_by = 1; cap = 10", "insufficient", "raise cap"),
		want("pass^k", st.One(st.M(1, 1, 1, 0, 1, 1, 1, 0).Repeated(2)), st.One(st.M(2, 1, 2, 0).Repeated(2)), fixed+`; reducer = "pass^k"; k = 2`, "fail", "pass^2 of m"),
		want("clusters on one side", m(100, 1), st.One(st.M(100, 1).Clustered(20)), "no_worse_by = 0.05", "undecided", "more clusters"),
		want("other clusters", st.One(st.M(8, 1).Clustered(2)), st.One(st.M(8, 1).Clustered(4)), loose, "error", "case q2: its scores name more than one cluster"),
		want("a percentage", m(9, 0), m(9, 1), "no_worse_by = 2", "error", "more than m can change"),
		want("baseline out of range", m(9, 1), m(9, 5), loose, "error", "in the baseline, case q0…set range"),
		want("two ranges", described(model.Metric{Range: &[2]float64{0, 10}}, st.M(9, 5)), described(model.Metric{Range: &[2]float64{1, 5}}, st.M(9, 5)), fixed, "error", "different ranges"),
		want("no margin", m(1, 1), m(1, 1), "", "refused", "better_by must be set"),
		want("two margins", m(1, 1), m(1, 1), loose+"; better_by = 0", "refused", "together"),
		want("negative margin", m(1, 1), m(1, 1), "better_by = -0.1", "refused", "negative"),
	})
}

func TestDirectionByName(t *testing.T) {
	named := func(metric string, before, after float64, settings, states, says string) st.Want {
		of := func(value float64) []st.Run { return st.One(st.Of(metric, st.Counted(50, value))) }
		return st.Want{Name: fmt.Sprint(metric, " to ", after, settings), States: states, Says: says, Check: st.Check{
			Input: of(after), Other: of(before), Settings: fmt.Sprintf("metric = %q; baseline = importer.fixture.other; %s; %s", metric, fixed, settings),
		}}
	}
	st.Expect(t, compare.Plugin, []st.Want{
		named("error_rate", 0, 1, "", "fail", "lower is better"),
		named("error_rate", 1, 0, "", "pass", "only its name says so"),
		named("toxicity", 0, 1, "", "fail", ""),
		named("toxicity", 0.3, 0.1, "", "pass", ""),
		named("toxicity", 1, 0, "", "error", "set lower_is_better"),
		named("toxicity", 1, 0, "lower_is_better = true", "pass", ""),
		named("toxicity", 0, 1, "lower_is_better = false", "pass", ""),
		named("refusal", 0, 1, "", "error", "which way"),
		named("refusal", 1, 0, "", "error", "which way"),
		named("refusal", 1, 1, "", "pass", ""),
		named("non_toxic", 1, 0, "", "fail", "higher is better"),
	})
}

func TestNoHelpFromRetriesOrLoneCases(t *testing.T) {
	st.Expect(t, compare.Plugin, []st.Want{
		want("only the candidate retries", st.One(st.M(100, 0, 100, 1), st.M(100, 1)), m(100, 0, 100, 1), "better_by = 0", "insufficient", "first attempts alone"),
		want("both retry", st.One(st.M(100, 0, 100, 1), st.M(100, 1)), st.One(st.M(100, 0, 100, 1), st.M(100, 1)), "no_worse_by = 0.05", "pass", ""),
		want("per case", m(80, 1), m(80, 1), `no_worse_by = 0.05; clusters = "per_case"; max_cluster_size = 50`, "undecided", ""),
	})
}

func TestNeverPassesOnOtherCases(t *testing.T) {
	digests := func(changed int) []st.Run {
		return st.One(st.M(500, 1).With(func(i int, score *sdk.Score) {
			if score.Content = strconv.Itoa(i); i == changed {
				score.Content = "edited"
			}
		}))
	}
	renamed := st.One(st.M(500, 1).With(func(i int, score *sdk.Score) { score.Case = strconv.Itoa(i) }))
	st.Expect(t, compare.Plugin, []st.Want{
		want("the same digests", digests(-1), digests(-1), loose, "pass", "500 the same\nlimit: that the cases are a random"),
		want("one edited", digests(7), digests(-1), loose, "insufficient", "499 cases, 1 missing…case q7: its input differs"),
		want("one dropped", m(499, 1), m(500, 1), loose, "insufficient", "dropped 1 case…case q499"),
		want("one dropped, and undecided", m(9, 1), m(10, 1), "no_worse_by = 0.01", "insufficient", "dropped 1 case"),
		want("one dropped from a fixed suite", m(9, 1), m(9, 1, 1, 0), fixed, "insufficient", "dropped 1 case"),
		want("dropped, and worse anyway", m(99, 0), m(100, 1), loose, "fail", "dropped 1 case"),
		want("one added", m(501, 1), m(500, 1), loose, "insufficient", "baseline lacks 1 case"),
		want("one added to a fixed suite", m(3, 1, 1, 0), m(3, 1), fixed, "insufficient", "baseline lacks 1 case"),
		want("no overlap", renamed, m(500, 1), loose, "error", `such as "0", and the baseline "q0"`),
		want("the candidate errored", m(50, 1, 50, st.None), m(100, 1), "no_worse_by = 0.1", "insufficient", "hiding a fail…case q50"),
		want("the baseline errored", m(100, 1), m(100, st.None), loose, "insufficient", "no case has a score…baseline's scores are missing in 100"),
		want("an error in the baseline is no gain", m(3, 1), m(2, 1, 1, st.None), "better_by = 0; sampled = false", "fail", ""),
		want("the baseline lacks the metric", m(9, 1), st.One(st.Of("n", st.Counted(9, 1))), loose, "error", `run fixture.other has no metric "m"`),
	})
}

func TestPairingOfRuns(t *testing.T) {
	two := []st.Run{{System: "new", Scores: st.M(50, 0)}, {System: "old", Scores: st.M(50, 1)}}
	crossed := []st.Run{{Suite: "b", Scores: st.M(100, 0)}, {Suite: "a", Scores: st.M(100, 1)}}
	st.Expect(t, compare.Plugin, []st.Want{
		want("by suite", passing("", "a", "", "b"), crossed, "better_by = 0.5", "fail pass", ""),
		want("one has no suite", passing("x", "a"), passing("y", ""), loose, "pass", ""),
		want("other suites", passing("", "a"), passing("", "b"), loose, "error", `no run of the suite "a", only "b"`),
		want("renamed", passing("", "a"), passing("", "b", "", "c"), loose+`; baseline_suite = "b"`, "pass", ""),
		want("dropped suite", passing("", "a"), passing("", "a", "", "b"), loose, "insufficient", "no run to compare with"),
		want("suite left out", passing("", "a"), passing("", "a", "", "b"), loose+`; suite = "a"`, "pass", ""),
		want("one system dropped a suite", passing("x", "a", "x", "b", "y", "a"), passing("old", "a", "old", "b"), loose, "pass pass insufficient", ""),
		want("by system", passing("x", "", "y", ""), passing("y", "", "x", ""), loose, "pass pass", "also: fixture.other…x"),
		want("dropped system", passing("x", ""), passing("x", "", "y", ""), loose, "insufficient", "no run to compare with"),
		want("system left out", passing("x", ""), passing("x", "", "y", ""), loose+`; system = "x"`, "pass", ""),
		want("which system", passing("z", ""), passing("x", "", "y", ""), loose, "error", "choose one with baseline_system"),
		want("which run", passing("z", ""), passing("x", "", "x", ""), loose, "error", "narrow"),
		want("misspelt system", passing("z", ""), passing("older", ""), loose+`; baseline_system = "oldr"`, "error", `id you mean "older"`),
		want("one file", two, nil, loose+`; system = "new"; baseline_system = "old"`, "fail", "50 worse"),
		want("itself", passing("x", ""), nil, loose, "error", "its own baseline"),
		want("one file, no names", two, nil, loose, "error error", "system and baseline_system"),
		want("one file, no baseline_system", two, nil, loose+`; system = "new"`, "error", "its own baseline"),
		want("one file, no system", two, nil, loose+`; baseline_system = "new"`, "error pass", "its own baseline"),
		want("one file, one name twice", two, nil, loose+`; system = "new"; baseline_system = "new"`, "error", "its own baseline"),
	})
}
