package threshold_test

import (
	"slices"
	"strconv"
	"testing"

	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/sdk"
	st "github.com/evpipe/evpipe/internal/testkit/scoretest"
	"github.com/evpipe/evpipe/plugins/checkers/threshold"
)

// on returns a check of the metric "m".
func on(runs []st.Run, settings string) st.Check {
	return st.Check{Input: runs, Settings: `metric = "m"; ` + settings}
}

func want(name string, check st.Check, states, says string) st.Want {
	return st.Want{Name: name, Check: check, States: states, Says: says}
}

func m(pairs ...float64) []st.Run { return st.One(st.M(pairs...)) }

func seconds(scores st.Scores) []st.Run {
	return []st.Run{{Scores: scores, Metric: model.Metric{Name: "m", Unit: "seconds"}}}
}

func expecting(cases int, check st.Check) st.Check {
	check.ExpectCases = cases
	return check
}

func TestMeans(t *testing.T) {
	stars := []st.Run{{Scores: st.M(50, 5, 50, 4), Metric: model.Metric{Name: "m", Range: &[2]float64{1, 5}}}}
	st.Expect(t, threshold.Plugin, []st.Want{
		want("enough", on(m(36, 1), "at_least = 0.9"), "pass", "mean of m is at least 0.9…limit: that the cases are a random"),
		want("one short", on(m(35, 1), "at_least = 0.9"), "undecided", "about 1 more…pass…run them again and set over"),
		want("on course to fail", on(m(17, 1, 3, 0), "at_least = 0.9"), "undecided", "would not give a pass; about"),
		want("at the floor", on(m(18, 1, 2, 0), "at_least = 0.9"), "undecided", "no number of further cases"),
		want("perfection", on(m(500, 1), "at_least = 1"), "undecided", "no number…needs a threshold"),
		want("worst first", on(m(9, 0.5, 1, 0.1, 20, 0.6), "at_least = 0.9"), "fail", "below 0.9…30 of 30…case q9: scored 0.1…case q0…limit: that m can only lie in [0, 1]"),
		want("ceiling", on(m(100, 0), "at_most = 0.05"), "pass", "at most 0.05"),
		want("band", on(m(100, 1), "at_least = 0.2; at_most = 0.8"), "fail", "between 0.2 and 0.8…above 0.8"),
		want("declared range", on(stars, "at_least = 4"), "pass", "mean 4.5"),
		want("looks", on(m(36, 1), "at_least = 0.9; looks = 2"), "undecided", "95% interval 0.88"),
		want("confidence", on(m(30, 1), "at_least = 0.9; confidence = 0.9"), "pass", "90% interval"),
		want("vacuous floor", on(m(3, 0), "at_least = 0"), "pass", "limit: anything about m: every score"),
	})
}

func TestFixedSuites(t *testing.T) {
	st.Expect(t, threshold.Plugin, []st.Want{
		want("all pass", on(m(3, 1), "at_least = 1; sampled = false"), "pass", "limit: anything about m on other cases"),
		want("a third", on(m(1, 1, 2, 0), "at_least = 1/3; sampled = false"), "pass", ""),
		want("one in many", on(m(9999, 1, 1, 0), "at_least = 1; sampled = false"), "fail", "case q9999"),
		want("one errored", on(m(9, 1, 1, st.None), "at_least = 1; sampled = false"), "fail", "at their worst…case q9: a score is missing"),
		want("one attempt errored", on(st.One(st.M(5, 1, 1, st.None).Repeated(3)), "at_least = 1; sampled = false"), "fail", "case q1"),
		want("errored under a ceiling", on(m(9, 0, 1, st.None), "at_most = 0; sampled = false"), "fail", ""),
		want("clusters play no part", on(st.One(st.M(5, 1).Clustered(3)), "at_least = 1; sampled = false"), "pass", ""),
	})
}

func TestMissingScoresCountAgainst(t *testing.T) {
	partly := st.One(st.M(40, 1), st.Of("other", st.Counted(100, 1)))
	st.Expect(t, threshold.Plugin, []st.Want{
		want("a few", on(m(44, 1, 3, 0, 3, st.None), "at_least = 0.9"), "undecided", "0.7568 to 0.9875, 47 cases, 3 missing…case q47"),
		want("an outage", on(m(40, 1, 60, st.None), "at_least = 0.9"), "insufficient", "hiding a fail"),
		want("an outage in a band", on(m(10, 1, 10, 0, 30, st.None), "at_least = 0.2; at_most = 0.6"), "insufficient", "hiding a fail"),
		want("all", on(m(2, st.None), "at_least = 0.1"), "insufficient", "no case has a score"),
		want("all, with no floor to speak of", on(m(2, st.None), "at_least = 0"), "insufficient", "no case has a score"),
		want("all of a fixed suite", on(m(2, st.None), "at_most = 1; sampled = false"), "insufficient", "no case has a score"),
		want("expected", expecting(100, on(partly, "at_least = 0.9")), "insufficient", "40 cases, 60 missing…case q40"),
		want("not expected", on(partly, "at_least = 0.9"), "pass", "it covers 40 cases, and other covers 100"),
		want("cut short", expecting(101, on(m(100, 1), "at_least = 0.5")), "insufficient", "100 cases, 1 missing…incomplete"),
	})
}

func TestRepeatsAndClusters(t *testing.T) {
	flaky := st.One(st.Of("m", slices.Repeat([]float64{1, 0, 0}, 40)).Repeated(3))
	doubled := st.One(st.M(40, 1).Repeated(1), st.M(40, 1).Repeated(1))
	uneven := st.One(st.M(301, 1).Clustered(3))
	copies := st.One(st.M(40, 1).With(func(i int, score *sdk.Score) { score.Content = strconv.Itoa(i % 5) }))
	untilPass := st.One(st.M(100, 0, 100, 1), st.M(100, 1))
	untilLow := st.One(st.M(100, 1, 100, 0), st.M(100, 0))
	fiveInputs := st.One(st.M(100, 1).With(func(i int, score *sdk.Score) { score.Content = "abcde"[i%5:] }))
	torn := st.One(st.M(4, 1).Repeated(2).Clustered(1))
	st.Expect(t, threshold.Plugin, []st.Want{
		want("repeats are not cases", on(st.One(st.M(500, 1).Repeated(100)), "at_least = 0.9"), "undecided", "5 cases"),
		want("copies under other ids", on(copies, "at_least = 0.9"), "insufficient", "limit: …is repeated in 35 cases"),
		want("pass@k", on(flaky, `at_least = 0.9; reducer = "pass@k"; k = 3`), "pass", "pass@3 of m"),
		want("pass^k", on(flaky, `at_least = 0.5; reducer = "pass^k"; k = 2`), "fail", "pass^2 0,"),
		want("k too large", on(flaky, `at_least = 0.5; reducer = "pass@k"; k = 4`), "error", "case q0: too few attempts…lower k"),
		want("a row twice", on(doubled, `at_least = 0.9; reducer = "pass^k"; k = 2`), "error", "case q0: attempt 0 is scored more than once"),
		want("partial credit", on(m(3, 0.5), `at_least = 0.5; reducer = "pass@k"; k = 1`), "error", "neither a pass nor a fail"),
		want("retries", on(st.One(st.M(81, 1).Repeated(2)), "at_least = 0.9"), "pass", "cases have 1 to 2 attempts"),
		want("retries until a pass", on(untilPass, "at_least = 0.6"), "insufficient", "first attempts alone"),
		want("retries after k attempts", on(st.One(st.M(100, 0, 100, 1), st.M(100, 0, 100, 1), st.M(100, 1)), `at_least = 0.7; reducer = "pass@k"; k = 2`), "insufficient", "first attempts alone"),
		want("retries that change nothing", on(untilPass, "at_least = 0.4"), "pass", ""),
		want("retries until a low score", on(untilLow, "at_most = 0.4"), "insufficient", "first attempts alone"),
		want("five inputs", on(fiveInputs, "at_least = 0.95"), "insufficient", "95 cases repeat another case's input"),
		want("five inputs, drawn at random", on(fiveInputs, `at_least = 0.95; clusters = "ignore"`), "pass", ""),
		want("per case, with no cluster named", on(m(40, 1), `at_least = 0.9; clusters = "per_case"; max_cluster_size = 50`), "undecided", "0.171"),
		want("a quantile of those", on(m(40, 1), `at_least = 0.9; quantile = 0.5; range = [0, 1]; clusters = "per_case"; max_cluster_size = 50`), "undecided", ""),
		want("clusters are not cases", on(st.One(st.M(500, 1).Clustered(100)), "at_least = 0.9"), "undecided", "500 cases…31 more clusters"),
		want("ignored", on(st.One(st.M(500, 1).Clustered(100)), `at_least = 0.9; clusters = "ignore"`), "pass", "although their scores name clusters"),
		want("unequal", on(uneven, "at_least = 0.9"), "error", "from 1 to 3 cases…per_cluster…per_case"),
		want("per case", on(uneven, `at_least = 0.9; clusters = "per_case"; max_cluster_size = 3`), "pass", ""),
		want("too large", on(uneven, `at_least = 0.9; clusters = "per_case"; max_cluster_size = 2`), "error", "raise max_cluster_size"),
		want("a case in two", on(torn, "at_least = 0.1"), "error", "case q0: its scores name more than one cluster"),
	})
}

func TestAmounts(t *testing.T) {
	spiky := st.Of("m", slices.Repeat([]float64{1, 1, 1, 9}, 100)).Repeated(4)
	st.Expect(t, threshold.Plugin, []st.Want{
		want("no cap", on(seconds(st.M(5000, 0.01)), "at_most = 0.5"), "insufficient", "to unbounded…set cap"),
		want("no cap, and too slow", on(seconds(st.M(50, 9)), "at_most = 2"), "fail", "above 2"),
		want("no cap on a floor", on(seconds(st.M(50, 9)), "at_least = 2"), "pass", ""),
		want("no cap, and far below a floor", on(seconds(st.M(50, 1)), "at_least = 1234567"), "insufficient", "at least 1234567…set cap"),
		want("a cap", on(seconds(st.M(199, 1, 1, 500)), "at_most = 2; cap = 10"), "pass", "capped mean 1.045…(here: 1)"),
		want("a cap and no unit", on(m(200, 700), "at_most = 1000; cap = 3000"), "pass", ""),
		want("fixed suite", on(seconds(st.M(3, 1.5)), "at_most = 2; sampled = false"), "pass", ""),
		want("fixed suite with a timeout", on(seconds(st.M(99, 1, 1, st.None)), "at_most = 2; sampled = false"), "fail", "unbounded"),
		want("p95", on(m(72, 700), "at_most = 1000; quantile = 0.95"), "pass", "p95 of m"),
		want("p95 of too few", on(m(60, 700), "at_most = 1000; quantile = 0.95"), "undecided", "about 12 more"),
		want("p95 with timeouts", on(m(80, 1, 20, st.None), "at_most = 2; quantile = 0.95"), "insufficient", "hiding a fail"),
		want("p95 is of attempts", on(seconds(spiky), "at_most = 5; quantile = 0.95"), "fail", "p95 9,…case q0: scored 9"),
		want("p95 in few clusters", on(seconds(st.M(500, 1).Clustered(50)), "at_most = 5; quantile = 0.95"), "undecided", "62 more clusters"),
		want("a low quantile", on(m(95, 0.9, 5, 0.1), "at_least = 0.5; quantile = 0.2"), "pass", "p20 0.9"),
	})
}

// tagged gives the tag lang, with a value for each run of n scores.
func tagged(scores st.Scores, n int, values ...string) []st.Run {
	return st.One(scores.With(func(i int, score *sdk.Score) {
		score.Tags = []model.Tag{{Name: "lang", Value: values[i/n]}}
	}))
}

func TestSlices(t *testing.T) {
	const by = `at_least = 0.9; by = "lang"`
	var many []string
	for i := range 1001 {
		many = append(many, strconv.Itoa(i))
	}
	// Alone, 31 of 40 fails with p = 0.015, and 30 of 40 with p = 0.005.
	suspect := st.M(31, 1, 9, 0, 80, 1)
	steps := st.M(31, 1, 9, 0, 30, 1, 10, 0)
	// The French cases have no score for m, but another metric shows that they exist.
	french := tagged(st.Of("other", st.Counted(400, 1)), 395, "en", "fr")[0].Scores
	english := tagged(st.M(395, 1), 395, "en")[0].Scores
	st.Expect(t, threshold.Plugin, []st.Want{
		want("each", on(tagged(st.M(40, 1, 40, 0), 40, "en", "fr"), by), "pass fail", "/lang=en…/lang=fr…case q40"),
		want("untagged", on(tagged(st.M(40, 1, 40, 0), 40, "en", ""), by), "pass fail", "/lang=en…/no lang"),
		want("alone", on(st.One(suspect[:40]), "at_least = 0.9"), "fail", ""),
		want("one of three", on(tagged(suspect, 40, "a", "b", "c"), by), "undecided pass pass", "98.3333333% interval…among 3 slices"),
		want("stepping down", on(tagged(steps, 40, "a", "b"), by), "fail fail", ""),
		want("a whole slice unscored", expecting(400, on(st.One(english, french), by)), "pass insufficient", "/lang=fr…no case has a score"),
		want("misspelt", on(tagged(st.M(40, 1), 40, "en"), `at_least = 0.9; by = "lnag"`), "error", `the tags are "lang"`),
		want("no tags", on(m(40, 1), by), "error", "have no tags"),
		want("too many", on(tagged(st.M(1001, 1), 1, many...), by), "error", "limit of 1000"),
	})
}

func TestErrors(t *testing.T) {
	good, other := st.M(40, 1), st.Of("other", st.Counted(40, 1))
	st.Expect(t, threshold.Plugin, []st.Want{
		want("misspelt", st.Check{Input: st.One(good, other), Settings: `metric = "othr"; at_least = 0.5`}, "error", `it has "m", "other"…id you mean "other"`),
		want("a figure", on([]st.Run{{Scores: other, Figures: []model.Figure{{Name: "m", Value: 1}}}}, "at_least = 0.5"), "error", "one figure for the whole"),
		want("no scores", on(st.One(), "at_least = 0.5"), "error", "has no scores"),
		want("one suite lacks it", on([]st.Run{{Suite: "a", Scores: good}, {Suite: "b", Scores: other}}, "at_least = 0.5"), "pass error", `in "a"…set suite`),
		want("one system lacks it", on([]st.Run{{System: "a", Scores: good}, {System: "b", Scores: other}}, "at_least = 0.5"), "pass error", "set system"),
		want("another scale", on(m(3, 1, 1, 5, 2, 3), "at_least = 0.5"), "error", "case q3: score 5 is outside…set range"),
		want("outside in a fixed suite", on(m(9, 0, 1, 10), "at_least = 1; sampled = false"), "error", "set range"),
		want("a percentage", on(m(40, 1), "at_most = 5"), "error", "at_most = 5 is outside the range [0, 1]"),
		want("a percentage with a range", on(m(1, 1), "at_least = 90; range = [0, 1]"), "refused", "outside the range"),
		want("no bound", on(m(1, 1), ""), "refused", "at_most must be set"),
		want("crossed bounds", on(m(1, 1), "at_least = 0.9; at_most = 0.1"), "refused", "nothing could pass"),
		want("cap at the ceiling", on(m(1, 1), "at_most = 5; cap = 5"), "refused", "nothing could fail"),
		want("alpha for confidence", on(m(1, 1), "at_least = 0.9; confidence = 0.05"), "refused", "such as 0.95"),
		want("confidence in percent", on(m(1, 1), "at_least = 0.9; confidence = 95"), "refused", "such as 0.95"),
		want("k alone", on(m(1, 1), "at_least = 0.9; k = 2"), "refused", "no effect"),
		want("no k", on(m(1, 1), `at_least = 0.9; reducer = "pass^k"`), "refused", "1 or more"),
		want("no cluster size", on(m(1, 1), `at_least = 0.9; clusters = "per_case"`), "refused", "max_cluster_size"),
		want("quantile in percent", on(m(1, 1), "at_most = 1; quantile = 95"), "refused", "such as 0.95"),
		want("range upside down", on(m(1, 1), "at_least = 3; range = [5, 1]"), "refused", "lowest possible"),
	})
}
