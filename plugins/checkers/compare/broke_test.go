package compare_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/evpipe/evpipe/core/model"
	st "github.com/evpipe/evpipe/internal/testkit/scoretest"
	"github.com/evpipe/evpipe/plugins/checkers/compare"
)

const overReruns = `; over = "reruns"`

// tried returns a case for each word, whose letters are its attempts, and then some cases that always pass.
func tried(words string, passing int) []st.Run {
	var values []float64
	for _, letter := range strings.ReplaceAll(words, " ", "") {
		values = append(values, map[rune]float64{'1': 1, '?': st.None}[letter])
	}
	n := len(strings.Fields(words)[0])
	return st.One(st.Of("m", slices.Concat(values, st.Counted(float64(n*passing), 1))).Repeated(n))
}

// tagged gives the first n scores the topic "a", and the rest "b".
func tagged(runs []st.Run, n int) []st.Run {
	return st.One(runs[0].Scores.With(func(i int, score *model.Score) {
		if score.Tags = []model.Tag{{Name: "topic", Value: "b"}}; i < n {
			score.Tags[0].Value = "a"
		}
	}))
}

// timed returns rounds of 50 latencies that differ from call to call, around a mean.
func timed(mean float64, rounds int) []st.Run {
	return described(model.Metric{Unit: "seconds", LowerIsBetter: true}, st.M(float64(50*rounds), mean).With(func(i int, score *model.Score) {
		score.Value += float64(i*i%97-48) / 1000
	}).Repeated(rounds))
}

func TestShownDropIsNotForgiven(t *testing.T) {
	const margin = "no_worse_by = 0.1"
	st.Expect(t, compare.Plugin, []st.Want{
		want("beyond the margin", m(13, 0, 87, 1), m(100, 1), margin, "insufficient", "does not forgive…p = 0.00013…13 cases changed"),
		want("within the margin", m(8, 0, 92, 1), m(100, 1), margin, "undecided", "p = 0.004"),
		want("could be noise", m(4, 0, 26, 1), m(30, 1), margin, "undecided", ""),
		want("hidden by errors", m(4, 0, 3, st.None, 43, 1), m(50, 1), margin, "insufficient", "hiding a fail"),
		want("lower is better", m(13, 1, 87, 0), m(100, 0), margin+"; lower_is_better = true", "insufficient", "does not forgive"),
		want("where it must be better", m(30, 0.48), m(30, 0.5), "better_by = 0", "insufficient", "does not forgive"),
		want("spread over slices", tagged(m(4, 0, 22, 1, 4, 0), 15), m(30, 1), margin+`; by = "topic"`, "insufficient insufficient", "does not forgive"),
		want("an amount", seconds(30, 4), seconds(30, 2), "no_worse_by_percent = 20; cap = 60", "insufficient", "does not forgive"),
		want("a quantile", seconds(30, 4), seconds(30, 2), "no_worse_by = 1; quantile = 0.95", "insufficient", "does not forgive"),
	})
}

func TestSaysWhatToFix(t *testing.T) {
	st.Expect(t, compare.Plugin, []st.Want{
		want("broke and flaky", tried("00000 00000 10000 11000 11111 11110 00000", 1), tried("11111 11111 11111 11100 11111 11111 00000", 1), fixed, "fail",
			"lost more than…2 cases broke…q0: broke, from 1 to 0…q1: broke…5 worse, 0 better, 3 the same\ncase q2: worse…passed and failed 3 cases…q3: flaky"),
		want("a slice", tagged(m(12, 0, 8, 1, 9, 0, 121, 1), 20), m(150, 1), fixed, "fail", "concentrated in topic=a, where 12 of 20…worse in topic=b"),
	})
}

func TestMaxBroken(t *testing.T) {
	const none = "max_broken = 0"
	st.Expect(t, compare.Plugin, []st.Want{
		want("nothing broke", m(9, 1), m(8, 1, 1, 0), none, "pass", "at most 0 may now fail"),
		want("a fix hides no break", m(1, 0, 8, 1), m(8, 1, 1, 0), none, "fail", "1 case that passed now failed…q0: broke"),
		want("one is allowed", m(1, 0, 8, 1), m(9, 1), "max_broken = 1", "pass", "q0: broke"),
		want("beside a margin that holds", m(1, 0, 99, 1), m(100, 1), none+"; "+loose, "fail", "by more than 0.5…and of the cases"),
		want("beside a margin that fails", m(5, 1), m(5, 1), none+"; better_by = 0; sampled = false", "fail", ""),
		want("errored", m(1, st.None, 8, 1), m(9, 1), none, "insufficient", "q0: may have broken"),
		want("errored, and failed before", m(1, st.None, 8, 1), m(1, 0, 8, 1), none, "pass", ""),
		want("errored before", m(1, 0, 8, 1), m(1, st.None, 8, 1), none, "insufficient", ""),
		want("dropped", m(8, 1), m(9, 1), none, "insufficient", "dropped"),
		want("flaky", tried("01010 11011", 5), tried("10101 11111", 5), none, "pass", "flaky…less reliably"),
		want("mostly fails", tried("100", 5), tried("111", 5), none, "insufficient", "run more attempts"),
		want("every attempt must pass", tried("110", 5), tried("111", 5), none+`; reducer = "pass^k"; k = 3`, "fail", ""),
		want("named", tried("00000001", 5), tried("11111111", 5), none, "fail", ""),
		want("lower is better", m(1, 1, 8, 0), m(9, 0), none+"; lower_is_better = true", "fail", ""),
		want("nothing passed", m(9, 0), m(9, 0), none, "insufficient", "could not fail"),
		want("graded", m(9, 0.5), m(9, 1), none, "error", "use no_worse_by"),
		want("by slice", tagged(m(1, 0, 8, 1), 3), m(9, 1), none+`; by = "topic"`, "fail pass", ""),
		want("negative", m(1, 1), m(1, 1), "max_broken = -1", "refused", "negative"),
		want("a flip may be chance", tried("00 10", 5), tried("11 01", 5), none+overReruns, "insufficient", "may have broken…more round"),
		want("a flip that lasts", tried("0000000", 5), tried("1111111", 5), none+overReruns+"; deterministic = true", "fail", ""),
		want("one round", m(9, 1), m(9, 1), none+overReruns, "insufficient", "at least 2 attempts"),
		want("two rounds", tried("10", 5), tried("01", 5), none+overReruns, "pass", ""),
	})
}

func TestPercentAndQuantile(t *testing.T) {
	const fifth, p95 = "no_worse_by_percent = 20", "; quantile = 0.95"
	st.Expect(t, compare.Plugin, []st.Want{
		want("exactly", seconds(5, 3.6), seconds(5, 3), fifth+"; sampled = false", "pass", "by more than 20% (lower…difference from 120% of the baseline 0,"),
		want("just over", seconds(5, 3.61), seconds(5, 3), fifth+"; sampled = false", "fail", "worse, from 3 to 3.61"),
		want("sampled", seconds(200, 2.1), seconds(200, 2), fifth+"; cap = 5", "pass", ""),
		want("sampled and slower", seconds(200, 3), seconds(200, 2), fifth+"; cap = 5", "fail", ""),
		want("no cap", seconds(900, 2), seconds(900, 2), fifth, "insufficient", "set cap"),
		want("missing", seconds(4, 3, 1, st.None), seconds(5, 3), fifth+"; sampled = false", "fail", "at their worst"),
		want("higher is better", m(79, 1, 21, 0), m(100, 1), fifth+"; sampled = false", "fail", "from 80% of"),
		want("all of it", m(9, 0), m(9, 1), "no_worse_by_percent = 100", "error", "could not fail"),
		want("negative scores", m(9, 0), m(9, 1), fifth+"; range = [-1, 1]", "error", "cannot be negative"),
		want("two margins", m(1, 1), m(1, 1), fifth+"; "+loose, "refused", "together"),
		want("over reruns", timed(2.1, 4), timed(2, 4), fifth+"; cap = 5"+overReruns, "pass", ""),
		want("slower over reruns", timed(3, 4), timed(2, 4), fifth+"; cap = 5"+overReruns, "fail", ""),
		want("the tail", seconds(180, 1, 20, 9), seconds(200, 2), fifth+p95, "fail", "p95 of m…difference in p95 from 120%"),
		want("the same tail", seconds(200, 2.2), seconds(200, 2), fifth+p95, "pass", ""),
		want("no range", m(200, 250), m(200, 200), "no_worse_by = 50; lower_is_better = true"+p95, "pass", "difference in p95 50,"),
		want("too few for a tail", seconds(50, 2), seconds(50, 2), fifth+p95, "undecided", "at least 86 cases"),
		want("a missing tail", seconds(180, 2, 20, st.None), seconds(200, 2), fifth+p95, "insufficient", "hiding a fail"),
		want("the observed tail", seconds(19, 2, 1, 9), seconds(20, 2), fifth+p95+"; sampled = false", "pass", ""),
		want("no quantile over reruns", m(1, 1), m(1, 1), fifth+p95+overReruns, "refused", "not supported"),
	})
}

func TestSlicesAndNewCases(t *testing.T) {
	const by, list = `; by = "topic"`, `; new_cases = "list"`
	st.Expect(t, compare.Plugin, []st.Want{
		want("a slice fails", tagged(m(20, 0, 200, 1), 20), tagged(m(220, 1), 20), "no_worse_by = 0.2"+by, "fail pass", "topic=a…topic=b"),
		want("retagged", tagged(m(2, 0, 20, 1), 0), tagged(m(22, 1), 2), "no_worse_by = 0.2; sampled = false"+by, "fail pass", ""),
		want("unknown tag", tagged(m(9, 1), 2), m(9, 1), fixed+`; by = "topik"`, "error", `"topic"`),
		want("a slice was dropped", tagged(m(9, 1), 9), tagged(m(12, 1), 9), fixed+by+list, "pass insufficient", "dropped 3 cases"),
		want("a slice was added", tagged(m(9, 1, 3, 0), 9), tagged(m(9, 1), 9), fixed+by+list, "pass", "3 cases that the baseline lacks"),
		want("slices over reruns", tagged(tried("0000 0000 0000 1010 0011", 30), 12), tried("1111 1111 1111 1010 0011", 30), "no_worse_by = 0.2"+by+overReruns, "fail pass", ""),
		want("added", m(80, 1, 20, 0), m(80, 1), "no_worse_by = 0.05"+list, "pass", "80 cases…20 cases that the baseline lacks…q80: new…anything about 20 cases"),
		want("added cases hide no loss", m(1, 0, 99, 1), m(5, 1), "no_worse_by = 0.1; sampled = false"+list, "fail", ""),
		want("as many added as may be", m(80, 1, 20, 0), m(80, 1), "no_worse_by = 0.05; max_new_share = 0.2"+list, "pass", ""),
		want("too many added", m(80, 1, 21, 0), m(80, 1), "no_worse_by = 0.05; max_new_share = 0.2"+list, "insufficient", "21 cases of the candidate, more than max_new_share"),
		want("a share in percent", m(1, 1), m(1, 1), "no_worse_by = 0.05; max_new_share = 20"+list, "refused", "from 0 to 1"),
		want("dropped", m(9, 1), m(10, 1), fixed+list, "insufficient", "dropped 1 case"),
		want("added over reruns", tried("1010 0011", 40), tried("1010 0011", 30), "no_worse_by = 0.1"+list+overReruns, "pass", "10 cases that the baseline lacks"),
	})
}

func TestEditedPromptKeepsItsBaseline(t *testing.T) {
	systems := func(names string) (runs []st.Run) {
		for name := range strings.FieldsSeq(names) {
			runs = append(runs, passing(strings.Replace(name, "/", "/prompt-0000000", 1), "")...)
		}
		return runs
	}
	st.Expect(t, compare.Plugin, []st.Want{
		want("one of two", systems("x/1 x/3 y/1 y/3"), systems("x/1 x/2 y/1 y/2"), loose, "pass pass pass pass", "x_prompt-00000002…is an edit of…y_prompt-00000002"),
		want("both", systems("x/4 x/3"), systems("x/1 x/2"), loose, "pass pass", "00000004\n…00000001…00000003\n…00000002"),
		want("a second prompt", systems("x/1 x/2 y/1 y/2"), systems("x y"), loose, "pass pass pass pass", ""),
		want("a provider was dropped", systems("x/1 x/3"), systems("x/1 x/2 y/1 y/2"), loose, "insufficient insufficient", "no run to compare with"),
		want("cannot be told", systems("x/4"), systems("x/1 x/2"), loose, "error", "baseline_system"),
	})
}
