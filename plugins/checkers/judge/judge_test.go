package judge_test

import (
	"slices"
	"strconv"
	"testing"

	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/sdk"
	st "github.com/evpipe/evpipe/internal/testkit/scoretest"
	"github.com/evpipe/evpipe/plugins/checkers/judge"
)

const (
	beside   = `label_metric = "human"; `
	apart    = "labels = importer.fixture.other; "
	foreign  = apart + beside + `labels_from = "other_data"; `
	shuffled = "shuffled = true; "
	floor    = "agreement_at_least = 0.8"
)

func want(name string, input, other []st.Run, settings, states, says string) st.Want {
	return st.Want{Name: name, Check: st.Check{Input: input, Other: other, Settings: `metric = "m"; ` + settings}, States: states, Says: says}
}

func human(pairs ...float64) st.Scores { return st.Of("human", st.Counted(pairs...)) }

// confusion returns true passes, false fails, false passes and true fails.
func confusion(tp, fn, fp, tn float64) []st.Run {
	return st.One(st.M(tp, 1, fn, 0, fp, 1, tn, 0), human(tp+fn, 1, fp+tn, 0))
}

func TestFloors(t *testing.T) {
	const both = "sensitivity_at_least = 0.85; specificity_at_least = 0.7"
	graded := st.One(st.M(50, 4, 50, 2), human(50, 1, 50, 0))
	clustered := st.One(st.M(50, 1, 50, 0).Clustered(25), human(50, 1, 50, 0))
	st.Expect(t, judge.Plugin, []st.Want{
		want("sound", confusion(97, 3, 5, 95), nil, beside+both, "pass pass", "/sensitivity…passed 97 of 100…failed 95 of 100…limit: any floor on agreement…is 0.96 (0.922 to 0.983)…/specificity"),
		want("lenient", confusion(180, 0, 15, 5), nil, beside+both, "pass fail", "case q180: the judge passed it, and people failed it"),
		want("lenient, on agreement alone", confusion(180, 0, 15, 5), nil, beside+floor, "pass", `limit: any floor on specificity of the judge "m" in fixture.input, which is 0.25`),
		want("few labels", confusion(5, 0, 0, 5), nil, beside+floor, "undecided", "about 7 more"),
		want("few labels, fixed", confusion(5, 0, 0, 5), nil, beside+floor+"; sampled = false", "pass", ""),
		want("graded", graded, nil, beside+floor, "error", "case q0: m is 4…set pass_at"),
		want("graded, with a mark", graded, nil, beside+floor+"; pass_at = 4", "pass", ""),
		want("few clusters", clustered, nil, beside+floor, "undecided", "more clusters"),
		want("no floor", graded, nil, beside+"pass_at = 4", "refused", "must be set"),
		want("a percentage", graded, nil, beside+"agreement_at_least = 80", "refused", "such as 0.8"),
	})
}

func TestNeverVouchesWithoutEvidence(t *testing.T) {
	verdicts := st.M(50, 1, 50, 0)
	content := func(digest string) []st.Run {
		return st.One(verdicts.With(func(_ int, score *sdk.Score) { score.Content = digest }))
	}
	renamed := verdicts.With(func(i int, score *sdk.Score) { score.Case = strconv.Itoa(i) })
	twoSystems := []st.Run{{System: "a", Scores: verdicts}, {System: "b", Scores: verdicts}}
	st.Expect(t, judge.Plugin, []st.Want{
		want("passes everything", confusion(490, 0, 10, 0), nil, beside+floor, "insufficient", "its verdicts say nothing"),
		want("no labelled fail", confusion(500, 0, 0, 0), nil, beside+floor+"; specificity_at_least = 0.5", "insufficient insufficient", "no case is labelled a fail"),
		want("a mark below every score", confusion(490, 0, 0, 10), nil, beside+floor+"; pass_at = 0", "insufficient", "say nothing"),
		want("no labels at all", st.One(verdicts, human(100, st.None)), nil, beside+floor, "insufficient", ""),
		want("the judge errored", st.One(st.M(30, 1, 40, st.None, 30, 0), human(50, 1, 50, 0)), nil, beside+floor, "insufficient", "no verdict on 40 cases"),
		want("the judge skipped cases", st.One(st.M(20, 1, 20, 0), human(20, 1, 80, 0)), nil, beside+floor, "insufficient", "judge lacks in 60 cases"),
		want("its own labels", st.One(verdicts), nil, floor, "refused", "not the judge's own"),
		want("its own importer", st.One(verdicts), nil, "labels = importer.fixture.input; "+floor, "error", "its own labels"),
		want("labels on other inputs", content("new"), content("old"), apart+`label_metric = "m"; `+floor, "insufficient", "on another input in 100 cases"),
		want("labels on other ids", st.One(verdicts), st.One(renamed), apart+floor, "error", "no label is on a case"),
		want("labels of which system", twoSystems, st.One(verdicts), apart+floor, "error error", "set system"),
		want("labels of which data", st.One(verdicts), confusion(50, 0, 0, 50), apart+beside+floor, "error", "labels_from"),
		want("misspelt labels", confusion(1, 1, 1, 1), nil, `label_metric = "humn"; `+floor, "error", `id you mean "human"`),
	})
}

func TestWhichLabelsCount(t *testing.T) {
	verdicts := st.M(20, 1, 20, 0, 80, 1, 80, 0)
	listed := st.One(verdicts, human(20, 1, 20, 0, 20, st.None))
	labels := human(20, 1, 20, 0)
	// The judge is right on the second attempt at each case, and wrong on the first.
	attempts := st.Of("m", slices.Concat(slices.Repeat([]float64{0, 1}, 20), slices.Repeat([]float64{1, 0}, 20))).Repeated(2)
	second := labels.With(func(_ int, score *sdk.Score) { score.Attempt = "1" })
	st.Expect(t, judge.Plugin, []st.Want{
		want("a column with blanks", st.One(verdicts, human(20, 1, 20, 0, 160, st.None)), nil, shuffled+beside+floor, "pass", "40 cases\n…160 have none"),
		want("a list with blanks", listed, nil, shuffled+beside+floor, "insufficient", "40 cases, 20 missing…blank_labels"),
		want("told to skip blanks", listed, nil, shuffled+beside+floor+`; blank_labels = "unlabelled"`, "pass", ""),
		want("another file", st.One(verdicts), st.One(st.M(20, 1, 19, 0, 1, 1)), shuffled+apart+floor, "pass", "also: fixture.other"),
		want("a majority", st.One(verdicts, labels, labels, human(40, 0)), nil, shuffled+beside+floor, "pass", "agreement 1,…40 cases"),
		want("ties", st.One(verdicts, labels, human(15, 0)), nil, shuffled+beside+floor, "insufficient", "15 missing"),
		want("which attempt", st.One(attempts, labels), nil, beside+floor, "error", "case q0: the judge scored several attempts"),
		want("the labelled attempt", st.One(attempts, second), nil, beside+floor, "pass", "agreement 1,"),
	})
}

// sheet returns 400 cases, of which the judge and people fail every fifth, with labels on those that are picked.
func sheet(picked func(i int) bool, change func(i int, verdict *sdk.Score)) []st.Run {
	verdicts := st.Of("m", slices.Repeat([]float64{0, 1, 1, 1, 1}, 80))
	labels := verdicts.With(func(i int, score *sdk.Score) {
		if score.Metric = "human"; !picked(i) {
			score.Value = st.None
		}
	})
	if change != nil {
		verdicts = verdicts.With(change)
	}
	return st.One(verdicts, labels)
}

func TestLabelsMustBePickedAtRandom(t *testing.T) {
	thirds, first := func(i int) bool { return i%3 == 0 }, func(i int) bool { return i < 100 }
	tagged := func(value func(i int) string) func(int, *sdk.Score) {
		return func(i int, score *sdk.Score) {
			if value(i) != "" {
				score.Tags = []model.Tag{{Name: "by", Value: value(i)}}
			}
		}
	}
	inFives := func(i int, score *sdk.Score) { score.Cluster = strconv.Itoa(i / 5) }
	wholeClusters := sheet(func(i int) bool { return i/5%2 == 0 }, inFives)
	hashed := sheet(first, nil)
	hashed[0].Scores = hashed[0].Scores.With(func(i int, score *sdk.Score) { score.Case = strconv.Itoa(i % 400 * 157 % 401) })
	st.Expect(t, judge.Plugin, []st.Want{
		want("spread evenly", sheet(thirds, nil), nil, beside+floor, "pass", ""),
		want("by verdict", sheet(func(i int) bool { return i%5 == 0 || i%4 == 0 }, nil), nil, beside+floor, "insufficient", "80 of the 80 cases that the judge failed, and on 80 of the other 320"),
		want("by tag", sheet(thirds, tagged(func(i int) string { return strconv.Itoa(i % 3) })), nil, beside+floor, "insufficient", "134 of the 134 cases with by=0"),
		want("a tag that came with the labels", sheet(thirds, tagged(func(i int) string { return []string{"ann", "", ""}[i%3] })), nil, beside+floor, "pass", ""),
		want("the first ids", sheet(first, nil), nil, beside+floor, "insufficient", "order of the ids…shuffled = true"),
		want("the first rows", hashed, nil, beside+floor, "insufficient", "order of the rows"),
		want("the first of a shuffled list", sheet(first, nil), nil, shuffled+beside+floor, "pass", ""),
		want("whole clusters", wholeClusters, nil, beside+floor, "pass", ""),
		want("whole clusters, ignored", wholeClusters, nil, beside+floor+`; clusters = "ignore"`, "insufficient", "reach 40 of 80 clusters"),
		want("the first clusters", sheet(func(i int) bool { return i < 200 }, inFives), nil, beside+floor, "insufficient", "40 of 40 clusters in a row"),
	})
}

func TestRepeatedInputsCountOnce(t *testing.T) {
	inputs := func(distinct int) []st.Run {
		runs := sheet(func(int) bool { return true }, nil)
		runs[0].Scores = runs[0].Scores.With(func(i int, score *sdk.Score) { score.Content = strconv.Itoa(i % distinct) })
		return runs
	}
	st.Expect(t, judge.Plugin, []st.Want{
		want("ten inputs", inputs(10), nil, beside+floor, "insufficient", "390 cases repeat another case's input"),
		want("each drawn by itself", inputs(10), nil, beside+floor+`; clusters = "ignore"`, "pass", ""),
		want("enough inputs", inputs(100), nil, beside+floor, "pass", ""),
	})
}

func TestACopyOfTheVerdictsIsNoLabels(t *testing.T) {
	verdicts, rerun := st.M(50, 1, 50, 0), st.M(49, 1, 51, 0)
	graded := verdicts.With(func(i int, score *sdk.Score) { score.Value = float64(i) / 100 })
	renamed := graded.With(func(_ int, score *sdk.Score) { score.Metric = "human" })
	const named = `label_metric = "m"; `
	st.Expect(t, judge.Plugin, []st.Want{
		want("beside the labels", st.One(verdicts), st.One(verdicts, human(100, 1)), apart+floor, "error", `also have "human": set label_metric`),
		want("beside the labels, and named", st.One(verdicts), st.One(verdicts, human(100, 1)), apart+named+floor, "error", "own verdicts"),
		want("another run of the judge", st.One(verdicts), st.One(rerun, human(100, 1)), apart+floor, "error", "own verdicts"),
		want("alone", st.One(verdicts), st.One(verdicts), apart+floor, "error", "may be a copy"),
		want("said to be people's", st.One(verdicts), st.One(verdicts), apart+named+floor, "pass", ""),
		want("renamed", st.One(graded, renamed), nil, beside+floor+"; pass_at = 0.5; label_pass_at = 0.5", "error", "are a copy"),
	})
}

func TestCasesWithNoVerdictCountAgainstTheRate(t *testing.T) {
	// A quarter of the cases errored, and none of those has a label. People pass 0.8 of the rest.
	errored := sheet(func(i int) bool { return i%4 != 3 && i%7 != 0 }, func(i int, score *sdk.Score) {
		if i%4 == 3 {
			score.Value = st.None
		}
	})
	st.Expect(t, judge.Plugin, []st.Want{
		want("too many", errored, nil, beside+floor+"; rate_at_least = 0.7", "pass insufficient", "100 missing…hiding a fail…no verdict on 100 cases"),
		want("few enough", errored, nil, beside+floor+"; rate_at_least = 0.5", "pass pass", ""),
	})
}

func TestCorrectedRate(t *testing.T) {
	// The judge passes 95% of the run, and people 70% of those that they saw.
	lenient := st.One(st.M(95, 1, 5, 0, 855, 1, 45, 0), human(70, 1, 30, 0))
	validation := confusion(190, 10, 20, 180)
	st.Expect(t, judge.Plugin, []st.Want{
		want("lenient", lenient, nil, shuffled+beside+"sensitivity_at_least = 0.9; rate_at_least = 0.9", "fail pass", "corrected rate 0.7,…9 unlabelled cases"),
		want("a fixed suite is still sampled", lenient, nil, shuffled+beside+"sensitivity_at_least = 0.9; rate_at_least = 0.69; sampled = false", "undecided pass", "95% interval"),
		want("all labelled", confusion(90, 0, 0, 10), nil, beside+floor+"; rate_at_least = 0.9; sampled = false", "pass pass", "labels alone"),
		want("other data", st.One(st.M(820, 1, 180, 0)), validation, foreign+floor+"; rate_at_least = 0.75", "pass pass", "Rogan-Gladen…errs on this run as it did"),
		want("drift", st.One(st.M(2000, 1)), validation, foreign+floor, "error", "does not fit"),
		want("other data, clustered", st.One(st.M(82, 1, 18, 0).Clustered(10)), validation, foreign+floor+"; rate_at_least = 0.5", "error", "clustered"),
	})
}
