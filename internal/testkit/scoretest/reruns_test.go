package scoretest_test

import (
	"flag"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/sdk"
	st "github.com/evpipe/evpipe/internal/testkit/scoretest"
	"github.com/evpipe/evpipe/plugins/checkers/compare"
	"github.com/evpipe/evpipe/plugins/checkers/threshold"
)

var suites = flag.Int("suites", 10, "how many suites TestRoundsUntilDecided draws for each drop")

const overReruns = `metric = "m"; over = "reruns"; `

// rounds returns scores from words such as "27*111" and "1?0": so many cases, with a character for each round.
// A ? is a missing score, and a - no row.
func rounds(words string) (scores st.Scores) {
	id := 0
	for word := range strings.FieldsSeq(words) {
		count := 1
		if times, rest, found := strings.Cut(word, "*"); found {
			count, _ = strconv.Atoi(times)
			word = rest
		}
		for range count {
			for round, c := range word {
				score := sdk.Score{Case: "q" + strconv.Itoa(id), Metric: "m", Attempt: strconv.Itoa(round + 1), Value: float64(c - '0')}
				if c == '?' {
					score.Value = st.None
				}
				if c != '-' {
					scores = append(scores, score)
				}
			}
			id++
		}
	}
	return scores
}

// timed returns a run of those scores, with a latency for each attempt that shows it to be a call of its own.
func timed(words string, changes ...func(int, *sdk.Score)) []st.Run {
	scores := rounds(words)
	for _, change := range changes {
		scores = scores.With(change)
	}
	latencies := scores.With(func(_ int, score *sdk.Score) { score.Metric, score.Value = model.Latency.Name, clock.Float64() })
	return []st.Run{{Scores: slices.Concat(scores, latencies), Metric: model.Latency}}
}

var clock = rand.New(rand.NewPCG(1, 1))

func untimed(words string) []st.Run { return st.One(rounds(words)) }

func held(name string, runs []st.Run, settings, states, says string) st.Want {
	return st.Want{Name: name, Check: st.Check{Input: runs, Settings: overReruns + settings}, States: states, Says: says}
}

func compared(name string, candidate, baseline []st.Run, settings, states, says string) st.Want {
	want := held(name, candidate, "baseline = importer.fixture.other; "+settings, states, says)
	want.Other = baseline
	return want
}

func caseNumber(score *sdk.Score) int {
	n, _ := strconv.Atoi(score.Case[1:])
	return n
}

func TestThresholdOverReruns(t *testing.T) {
	const stable, floor = "27*11111111 3*00000000", "at_least = 0.85"
	tagged := func(_ int, s *sdk.Score) {
		s.Tags = []model.Tag{{Name: "half", Value: strconv.Itoa(caseNumber(s) / 20)}}
	}
	backwards := timed("14*111111111111 5*000000000000 1?0101011011", func(_ int, s *sdk.Score) { s.Attempt = "try" + s.Attempt })
	slices.Reverse(backwards[0].Scores)
	cached := timed("27*1111 3*0000")
	cached[0].Notes = []model.Note{{Code: "tool.cached", Text: "cached"}}
	// The first cases take the same time in every round.
	replaying := func(words string, cases int, time func(int) float64) []st.Run {
		runs := timed(words)
		runs[0].Scores = runs[0].Scores.With(func(_ int, s *sdk.Score) {
			if s.Metric == model.Latency.Name && caseNumber(s) < cases {
				s.Value = time(caseNumber(s))
			}
		})
		return runs
	}
	exact := func(i int) float64 { return 1.001 + float64(i)/100 }
	st.Expect(t, threshold.Plugin, []st.Want{
		held("a cache of some cases", replaying(stable, 15, exact), floor, "insufficient", "15 cases of the candidate took exactly"),
		held("a fast path for some cases", replaying(stable, 15, func(i int) float64 { return float64(i%3) / 1000 }), floor, "pass", ""),
		held("a cache of all cases", replaying(stable, 30, exact), floor, "insufficient", "left out: 7 rounds…does not forgive"),
		held("copies that would not pass", untimed("24*11111111 6*00000000"), floor, "insufficient", "does not forgive"),
		held("only cached runs", cached, floor, "insufficient", "does not forgive"),
		held("a stable suite", timed(stable), floor, "pass", "mean 0.9, 95% interval 0.8586 to 0.9752, 30 cases…over 8 rounds…limit: anything about m on other cases"),
		held("below the floor", timed("14*1111 5*0000 1?01"), "at_least = 0.9", "fail", "0.5951 to 0.8853"),
		held("a ceiling", timed("27*00000000 3*11111111"), "at_most = 0.15", "pass", "0.02484 to 0.1414"),
		held("a range", timed("27*55555555 3*11111111"), "at_least = 4.4; range = [1, 5]", "pass", "4.434 to 4.901"),
		held("one round", timed("200*1"), floor, "undecided", "at least 2 attempts…about 1 more round would"),
		held("too few rounds", timed("27*111 3*000"), floor, "undecided", "about 3 more rounds"),
		held("perfection", timed("30*111"), "at_least = 1", "undecided", "would not settle it"),
		held("imperfection", timed("29*111 101"), "at_least = 1", "fail", "case q29"),
		held("pass^2", timed("28*11111 2*10110"), `at_least = 0.8; reducer = "pass^k"; k = 2`, "pass", "0.8312 to 0.9985…over 2 rounds"),
		held("pass^3 before its first round", timed("30*11"), `at_least = 0.8; reducer = "pass^k"; k = 3`, "undecided", "at least 6 attempts"),
		held("labels in any order", backwards, "at_least = 0.9", "fail", "over 12 rounds"),
		held("labels of each case's own", timed(stable, func(i int, s *sdk.Score) { s.Attempt = strconv.Itoa(i) }), floor, "pass", "0.8586 to 0.9752"),
		held("no labels", timed(stable, func(_ int, s *sdk.Score) { s.Attempt = "" }), floor, "error", "case q0: it has repeated attempts…numbered"),
		held("one label twice", timed("9*11", func(_ int, s *sdk.Score) { s.Attempt = "1" }), floor, "error", "scored more than once"),
		held("retries", timed("20*1--- 10*0011"), "at_least = 0.5", "undecided", "over 1 round…not used: 30 attempts"),
		held("a last round that is not whole", timed("20*11111 10*1111-"), floor, "pass", "over 4 rounds…not used: 20 attempts"),
		held("bad last rounds that are not whole", timed("29*111100 1111--"), floor, "insufficient", "counting the last rounds"),
		held("holes", timed("20*1111 10*1--1"), floor, "undecided", "0.7141 to 1…would not settle it…missing in 10 cases"),
		held("nothing scored", timed("9*???"), "at_most = 1", "insufficient", "no case has a score"),
		held("slices", timed("20*11111111 20*10010000", tagged, func(i int, s *sdk.Score) {
			if i >= 160 {
				s.Value = float64(i / 3 % 2)
			}
		}), `at_least = 0.8; by = "half"`, "pass fail", "half=0…half=1"),
		held("a tag of the attempt", timed("9*111", func(i int, s *sdk.Score) { s.Tags = []model.Tag{{Name: "t", Value: strconv.Itoa(i % 2)}} }), floor+`; by = "t"`, "error error", "tag of the case"),
		held("clusters are the units", timed(stable, func(_ int, s *sdk.Score) { s.Cluster = strconv.Itoa(caseNumber(s) / 12) }), floor, "undecided", "mean 0.9,"),
		held("clusters count once", timed(stable, func(_ int, s *sdk.Score) { s.Cluster = strconv.Itoa(caseNumber(s) / 27) }), floor+`; clusters = "per_cluster"`, "fail", "mean 0.5,"),
		held("clusters ignored", timed(stable, func(_ int, s *sdk.Score) { s.Cluster = "all" }), floor+`; clusters = "ignore"`, "pass", ""),
		held("no top", []st.Run{{Scores: rounds("15*1212 15*2121"), Metric: model.Metric{Name: "m", Unit: "seconds"}}}, "at_most = 5", "insufficient", "set cap"),

		held("identical rounds", untimed(stable), floor, "undecided", "over 1 round…left out: 7 rounds…deterministic = true"),
		held("declared deterministic", untimed(stable), floor+"; deterministic = true", "pass", "limit: that rounds with the same scores"),
		held("two rounds replayed", untimed("24*11111111 3*10101010 3*01010101"), floor+"; deterministic = true", "insufficient", "left out: 6 rounds…does not forgive"),
		held("rounds alike by chance", untimed("28*11111111 11011111 11111101"), floor, "pass", "over 8 rounds"),
		held("runs pool", slices.Concat(timed("27*1111 3*0000"), timed("27*1111 3*0000")), floor, "pass", "0.8586 to 0.9752…over 8 rounds…rounds come from"),
		held("a rerun is no second chance", slices.Concat(timed("22*1111 8*0000"), timed("30*1111")), floor, "undecided", "mean 0.8667"),
		held("a run from a cache", slices.Concat(timed("27*1111 3*0000"), cached), floor, "undecided", "over 4 rounds…left out: 4 rounds"),
		held("a run lacks cases", slices.Concat(timed("27*1111 3*0000"), timed("27*1111")), "at_least = 0.89", "undecided", "missing in 3 cases"),
		held("a run of other inputs", slices.Concat(timed("30*1111", func(_ int, s *sdk.Score) { s.Content = "a" }), timed("30*1111", func(_ int, s *sdk.Score) { s.Content = "b" })), floor, "insufficient", "not a rerun"),
		held("other systems do not pool", []st.Run{{System: "a", Scores: rounds("99*1")}, {System: "b", Scores: rounds("99*1")}}, floor, "undecided undecided", ""),

		held("with a quantile", timed(stable), floor+"; quantile = 0.5", "refused", "not supported"),
		held("with looks", timed(stable), floor+"; looks = 2", "refused", "not needed"),
		held("with sampled", timed(stable), floor+"; sampled = false", "refused", "cannot be false"),
	})
}

func TestCompareOverReruns(t *testing.T) {
	const margin, wide = "no_worse_by = 0.05", "no_worse_by = 0.1"
	const noisy = "24*1111 2*1011 2*1101 2*0111"
	once := timed("30*1111")
	st.Expect(t, compare.Plugin, []st.Want{
		compared("three rounds of ties", timed("30*111"), timed("30*111"), margin, "undecided", "-0.05382 to 0.05382…about 3 more rounds"),
		compared("four rounds of ties", timed("30*1111"), timed("30*1111"), margin, "pass", "-0.04067 to 0.04067"),
		compared("one round", timed("200*1"), timed("200*1"), margin, "undecided", "about 1 more round"),
		compared("a plain drop is open, and not forgiven", timed("20*1 10*0"), timed("30*1"), margin, "insufficient", "does not forgive…reaches both sides…1 more round"),
		compared("flaky", untimed("26*111111 2*101101 2*011110"), untimed("26*111111 2*110110 2*101011"), wide, "pass", "-0.07702 to 0.07702"),
		compared("three broke", timed("27*111 3*000"), timed("30*111"), margin, "fail", "-0.2272 to -0.01584…worse, and is not shown"),
		compared("worse within the margin", timed("97*1111 3*0000"), timed("100*1111"), wide, "pass", "-0.06502 to -0.008948"),
		compared("missing on either side", timed("28*1111 1?11 1111"), timed("29*1111 11?1"), margin, "undecided", "-0.06419 to 0.06419"),
		compared("trailing retries", timed("9*11 0011"), timed("10*1111"), wide, "undecided", "-0.4243 to 0.1616…about 14 more rounds"),
		compared("a ratio", timed("18*111 2*101"), timed("18*1111111 2*1001101"), wide+"; ratio = [1, 2]", "pass", "-0.07485 to 0.1077"),
		compared("lower is better", timed("27*000 3*111"), timed("30*000"), margin+"; lower_is_better = true", "fail", "0.01584 to 0.2272"),
		compared("better", timed("30*111"), timed("27*111 3*000"), "better_by = 0", "pass", ""),
		compared("not better by enough", timed("30*111111"), timed("30*111111"), "better_by = 0.05", "fail", ""),
		compared("stored baselines pool", timed("30*1111"), slices.Concat(timed("30*11"), timed("30*11")), margin, "pass", "over 4 rounds…baseline's rounds come from"),
		compared("the baseline ran out", timed("30*1111"), timed("30*11"), margin, "undecided", "not used: 2 attempts at each case of the candidate"),
		compared("the unused rounds are worse", timed("24*11111111 6*11110000"), timed("30*1111"), margin, "insufficient", "counting the attempts that were not used"),
		compared("bad last rounds that are not whole", timed("29*111100 1111--"), timed("30*1111"), margin, "insufficient", "counting the last rounds"),
		compared("a cached baseline", timed("30*1111"), untimed("30*1111"), margin, "undecided", "left out: 3 rounds of the baseline"),
		compared("a copy of the baseline", untimed(noisy), untimed(noisy), wide, "insufficient", "repeats the baseline score for score in 4 rounds"),
		compared("a copy with its timings", once, once, wide, "insufficient", "repeats the baseline"),
		compared("a copy in another order", untimed("20*1111 5*1100 5*0110 5*0011"), untimed("20*1111 5*0011 5*0110 5*1100"), wide, "insufficient", "repeats the baseline"),
		compared("a copy with a new case", untimed(noisy+" 1111"), untimed(noisy), wide+`; new_cases = "list"`, "insufficient", "repeats the baseline"),
		compared("the same seeds, timed", timed(noisy), timed(noisy), wide, "pass", ""),
		compared("the same seeds, declared", untimed(noisy), untimed(noisy), wide+"; deterministic = true", "pass", ""),
		compared("alike by chance", untimed("29*1111 1101"), untimed("29*1111 1101"), wide, "pass", ""),
		compared("an outage", timed("24*111111 6*000000"), timed("30*110011"), margin, "insufficient", "baseline's scores jump in round 3"),
		compared("an outage that is recorded", timed("24*111111 6*000000"), timed("30*11??11"), margin, "insufficient", "hiding a fail"),
		compared("a dropped case", timed("299*1111"), timed("300*1111"), margin, "insufficient", "dropped 1 case"),
		compared("a ratio of 0", timed("30*1111"), timed("30*1111"), margin+"; ratio = [0, 1]", "refused", "from 1 to 1000"),
	})
}

func TestAdviceFollowsTheScores(t *testing.T) {
	plain := func(want st.Want) st.Want {
		want.Settings = strings.Replace(want.Settings, `over = "reruns"; `, "", 1)
		return want
	}
	st.Expect(t, threshold.Plugin, []st.Want{
		plain(held("noisy", untimed("26*111 4*101"), "at_least = 0.9", "undecided", `more cases…scores vary…over = "reruns", which would take about 5 more rounds`)),
		plain(held("deterministic", untimed("29*111 000"), "at_least = 0.9", "undecided", "more cases…no score varied…sampled = false")),
		plain(held("run once", untimed("29*1 0"), "at_least = 0.9", "undecided", "more cases…run them again")),
	})
	st.Expect(t, compare.Plugin, []st.Want{
		plain(compared("noisy", untimed("26*11 4*10"), untimed("30*11"), "no_worse_by = 0.05", "undecided", "scores vary…about 6 more rounds")),
		plain(compared("the same twice", untimed("29*1 0"), untimed("29*1 0"), "no_worse_by = 0.05", "undecided", "sampled = false")),
		plain(compared("run once", untimed("29*1 0"), untimed("0 29*1"), "no_worse_by = 0.05", "undecided", "run them again")),
	})
}

// drawRates returns the pass rates of a suite in which most cases pass, a quarter are flaky and a few fail.
func drawRates(r *rand.Rand, cases int) (rates []float64, mean float64) {
	for range cases {
		rate := 0.995
		if kind := r.Float64(); kind < 0.05 {
			rate = 0.02
		} else if kind < 0.3 {
			rate = 0.4 + 0.55*r.Float64()
		}
		rates, mean = append(rates, rate), mean+rate/float64(cases)
	}
	return rates, mean
}

// Each suite gets one more round on both sides for as long as it is undecided. Nothing shows the calls to be distinct.
func TestRoundsUntilDecided(t *testing.T) {
	const cases, mostRounds = 30, 150
	for i, c := range []struct {
		drop, mostPairs float64
		wrong           model.State
	}{{0, 520, model.Fail}, {0.05, 720, model.Pass}, {0.1, 240, model.Pass}} {
		r, check := rand.New(rand.NewPCG(17, uint64(i))), st.Check{Settings: overReruns + "baseline = importer.fixture.other; no_worse_by = 0.05"}
		type suite struct {
			rates []float64
			kept  float64
			runs  [2]st.Run
		}
		open := make([]*suite, *suites)
		for j := range open {
			rates, mean := drawRates(r, cases)
			open[j] = &suite{rates, 1 - c.drop/mean, [2]st.Run{{Suite: strconv.Itoa(j)}, {Suite: strconv.Itoa(j)}}}
		}
		pairs, wrong := 0, 0
		for round := 1; len(open) > 0 && round <= mostRounds; round++ {
			check.Input, check.Other = nil, nil
			for _, s := range open {
				for id, rate := range s.rates {
					for side, rate := range []float64{rate * s.kept, rate} {
						score := sdk.Score{Case: strconv.Itoa(id), Metric: "m", Attempt: strconv.Itoa(round), Value: chance(r, rate)}
						s.runs[side].Scores = append(s.runs[side].Scores, score)
					}
				}
				check.Input, check.Other, pairs = append(check.Input, s.runs[0]), append(check.Other, s.runs[1]), pairs+cases
			}
			var still []*suite
			for j, d := range check.Decide(t, compare.Plugin).Decisions {
				if slices.ContainsFunc(d.Findings, func(f model.Finding) bool { return f.Code == model.Undecided.Code }) {
					still = append(still, open[j])
				} else if d.State == c.wrong {
					wrong++
				} else if d.State != model.Pass && d.State != model.Fail {
					t.Errorf("stopped with no answer: %v", d.Findings)
				}
			}
			open = still
		}
		mean := float64(pairs) / float64(*suites)
		t.Logf("a drop of %v: %.0f pairs of attempts on average, and %d wrong in %d", c.drop, mean, wrong, *suites)
		if len(open) > 0 || mean > c.mostPairs || float64(wrong) > 0.025*float64(*suites) {
			t.Errorf("that is too many, or %d were never decided", len(open))
		}
	}
}
