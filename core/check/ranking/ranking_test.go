package ranking_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/evpipe/evpipe/core/bundle"
	"github.com/evpipe/evpipe/core/check/ranking"
	"github.com/evpipe/evpipe/core/model"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A system has a character for each case: a 0, a 1, ? for a missing score, or a space for no row.
type system struct {
	name, suite, scores string
	change              func(i int, score model.Score) []model.Score
	incomplete          bool
}

func rank(t *testing.T, options ranking.Options, systems ...system) *ranking.Ranking {
	t.Helper()
	file, err := os.Create(filepath.Join(t.TempDir(), "evidence"))
	check(t, err)
	defer file.Close()
	w := bundle.NewWriter(file)
	for _, s := range systems {
		run := w.NewRun()
		if run.System.Name, run.Suite.Name = s.name, s.suite; s.incomplete {
			run.Incomplete = []model.Note{model.HiddenFail.With()}
		}
		for i, c := range s.scores {
			scores := []model.Score{{Case: strconv.Itoa(i), Metric: "m", Value: map[rune]float64{'1': 1, '?': model.Missing()}[c]}}
			if s.change != nil {
				scores = s.change(i, scores[0])
			}
			for _, score := range scores {
				if c != ' ' {
					run.AddScore(score)
				}
			}
		}
		run.Close()
	}
	check(t, w.Close())
	evidence, err := bundle.OpenEvidence(file.Name())
	check(t, err)
	defer evidence.Close()
	r, err := ranking.Of(t.Context(), ranking.Entries([]ranking.Source{{Runs: evidence.Runs}}, options.OverReruns), options)
	check(t, err)
	return r
}

// text makes scores from counts and characters in turn.
func text(parts ...any) (scores string) {
	for pair := range slices.Chunk(parts, 2) {
		scores += strings.Repeat(pair[1].(string), pair[0].(int))
	}
	return scores
}

func TestRanks(t *testing.T) {
	good, bad := system{name: "A", scores: text(30, "1")}, system{name: "B", scores: text(20, "1", 10, "0")}
	with := func(s system, change func(int, model.Score) []model.Score) system { s.change = change; return s }
	one := func(change func(i int, s *model.Score)) func(int, model.Score) []model.Score {
		return func(i int, s model.Score) []model.Score { change(i, &s); return []model.Score{s} }
	}
	clustered := one(func(i int, s *model.Score) { s.Cluster = strconv.Itoa(i / 10) })
	named := func(metric string) func(int, model.Score) []model.Score {
		return one(func(_ int, s *model.Score) { s.Metric = metric })
	}
	input := func(of func(i int) int) func(int, model.Score) []model.Score {
		return one(func(i int, s *model.Score) { s.Content = strconv.Itoa(of(i)) })
	}
	tenTimes := func(_ int, s model.Score) []model.Score { return slices.Repeat([]model.Score{s}, 10) }
	sixWins := []system{{name: "A", scores: text(6, "1")}, {name: "B", scores: text(6, "0")}}
	for _, c := range []struct {
		name    string
		options ranking.Options
		systems []system
		want    string
	}{
		{name: "ties are not transitive", want: "A 1 to 2, B 1 to 3, C 2 to 3", systems: []system{
			{name: "A", scores: text(31, "1", 4, "0")},
			{name: "B", scores: text(26, "1", 5, "0", 1, "1", 3, "0")},
			{name: "C", scores: text(20, "1", 11, "0", 1, "1", 3, "0")},
		}},
		{name: "a plain gap", systems: []system{bad, good}, want: "A 1, B 2"},
		{name: "six wins are enough alone", systems: sixWins, want: "A 1, B 2"},
		{name: "and not beside another suite", want: "A 1 to 2, B 1 to 2, A 1 to 2, B 1 to 2",
			systems: append([]system{{name: "A", suite: "z", scores: "1"}, {name: "B", suite: "z", scores: "1"}}, sixWins...)},
		{name: "lower is better", systems: []system{with(good, named("error_rate")), with(bad, named("error_rate"))}, want: "B 1, A 2"},
		{name: "no direction", systems: []system{with(good, named("refusal")), with(bad, named("refusal"))}, want: "A 1 to 2, B 1 to 2"},
		{name: "a cost within 0 to 1", systems: []system{with(good, named("price")), with(bad, named("price"))}, want: "B 1 to 2, A 1 to 2"},
		{name: "errors hide losses", systems: []system{{name: "A", scores: text(20, "?", 10, "1")}, bad}, want: "B 1 to 2, A 1 to 2"},
		{name: "so do dropped cases", systems: []system{{name: "A", scores: text(20, " ", 10, "1")}, bad}, want: "B 1 to 2, A 1 to 2"},
		{name: "unless they are left out", options: ranking.Options{SharedCases: true},
			systems: []system{{name: "A", scores: text(20, " ", 10, "1")}, bad}, want: "A 1, B 2"},
		{name: "cases that both lack", systems: []system{good, bad, {name: "C", scores: text(60, "1")}}, want: "C 1 to 2, A 1 to 3, B 2 to 3"},
		{name: "attempts are no cases", want: "A 1 to 2, B 1 to 2",
			systems: []system{{name: "A", scores: "111", change: tenTimes}, {name: "B", scores: "000", change: tenTimes}}},
		{name: "one system names the clusters", want: "A 1 to 3, B 1 to 3, C 1 to 3",
			systems: []system{good, bad, {name: "C", scores: bad.scores, change: clustered}}},
		{name: "repeated inputs", systems: []system{with(good, input(func(i int) int { return i / 10 })), bad}, want: "A 1 to 2, B 1 to 2"},
		{name: "other inputs", want: "A 1 to 2, B 1 to 2",
			systems: []system{with(good, input(func(i int) int { return i })), with(bad, input(func(i int) int { return i + 1 }))}},
		{name: "an incomplete run", systems: []system{{name: "A", scores: good.scores, incomplete: true}, bad}, want: "A 1 to 2, B 1 to 2"},
		{name: "one round", options: ranking.Options{OverReruns: true}, systems: []system{good, bad}, want: "A 1 to 2, B 1 to 2"},
		{name: "failures tried again", want: "A 1 to 2, B 1 to 2", systems: []system{
			{name: "B", scores: text(20, "1", 40, "0")},
			{name: "A", scores: text(20, "1", 40, "0"), change: func(_ int, s model.Score) []model.Score {
				if s.Value == 1 {
					return []model.Score{s}
				}
				return []model.Score{s, {Case: s.Case, Metric: s.Metric, Value: 1}}
			}},
		}},
	} {
		var got []string
		for _, table := range rank(t, c.options, c.systems...).Metrics {
			for _, place := range table.Systems {
				got = append(got, place.System+" "+place.Ranks())
			}
		}
		if strings.Join(got, ", ") != c.want {
			t.Errorf("%s: got %q, want %s", c.name, got, c.want)
		}
	}
}

func TestFiveEqualSystemsAreRarelyOrdered(t *testing.T) {
	const trials = 100
	random, ordered := rand.New(rand.NewPCG(4, 5)), 0
	for range trials {
		systems := make([]system, 5)
		for i := range systems {
			systems[i].name = fmt.Sprint("s", i)
			for range 100 {
				systems[i].scores += string("0111"[random.IntN(4)])
			}
		}
		if slices.ContainsFunc(rank(t, ranking.Options{}, systems...).Metrics[0].Systems, func(p *ranking.Place) bool { return p.BestRank > 1 }) {
			ordered++
		}
	}
	if ordered > trials/20 {
		t.Errorf("%d of %d rankings have a false ordering", ordered, trials)
	}
}
