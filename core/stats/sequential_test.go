package stats

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/evpipe/evpipe/internal/testkit/testenv"
)

// decidingVector reads the input and the expected results of the one vector of a method.
func decidingVector(t *testing.T, method string, input, expected any) {
	var file struct {
		Vectors []struct {
			Method          string
			Input, Expected json.RawMessage
		}
	}
	check(json.Unmarshal(testenv.ReadFile(t, testenv.Corpus(t, "statistics", "deciding-vectors.json")), &file))
	for _, v := range file.Vectors {
		if v.Method == method {
			check(json.Unmarshal(v.Input, input))
			check(json.Unmarshal(v.Expected, expected))
			return
		}
	}
	t.Fatalf("there is no vector for %s", method)
}

func sampleOfCounts(r Range, counts map[float64]int) *Sample {
	s := must(NewSample(r))
	for x, count := range counts {
		for range count {
			check(s.Add(x))
		}
	}
	return s
}

func agreeWithVector(t *testing.T, got map[string]float64, want map[string]any) {
	t.Helper()
	for name, x := range got {
		if expected, _ := want[name].(float64); !(math.Abs(x-expected) <= 1e-8*max(expected, 1)) {
			t.Errorf("%s = %v, want %v", name, x, want[name])
		}
	}
}

func TestVectorOfAddedCases(t *testing.T) {
	var in struct {
		Passes, Fails, Missing int
		Floor                  float64 `json:"at_least"`
	}
	var want map[string]any
	decidingVector(t, "sequential.threshold", &in, &want)
	s := sampleOfCounts(unit, map[float64]int{1: in.Passes, 0: in.Fails})
	s.AddMissing(in.Missing)
	s.Sequential = true
	e := must(s.Estimate(DefaultAlpha))
	agreeWithVector(t, map[string]float64{
		"lower": e.Lower, "upper": e.Upper, "e_pass": 1 / must(s.PValue(Floor, in.Floor)), "e_fail": math.Exp(evidenceOf(s.points(Ceiling), 1-in.Floor)),
	}, want)
}

func TestVectorOfPreference(t *testing.T) {
	var in struct{ Wins, Ties, Losses int }
	var want map[string]any
	decidingVector(t, "preference", &in, &want)
	s := sampleOfCounts(unit, map[float64]int{1: in.Wins, 0.5: in.Ties, 0: in.Losses})
	e := must(s.Estimate(DefaultAlpha))
	agreeWithVector(t, map[string]float64{"score": e.Value, "lower": e.Lower, "upper": e.Upper, "p": must(s.PValue(Floor, 0.5))}, want)
}

func TestVectorOfPairedPValues(t *testing.T) {
	var in struct {
		Systems  []string
		Patterns []struct {
			Cases  int
			Scores string `json:"score_of_each_system"`
		}
	}
	var want struct{ P map[string]any }
	decidingVector(t, "rank", &in, &want)
	got := map[string]float64{}
	for i, a := range in.Systems {
		for j, b := range in.Systems[:i] {
			counts := map[float64]int{}
			for _, p := range in.Patterns {
				counts[float64(p.Scores[i])-float64(p.Scores[j])] += p.Cases
			}
			s := sampleOfCounts(unit.Differences(), counts)
			got[a+">"+b], got[b+">"+a] = must(s.PValue(Floor, 0)), must(s.PValue(Ceiling, 0))
		}
	}
	agreeWithVector(t, got, want.P)
}

func TestLookingAfterEveryCaseKeepsTheErrorRate(t *testing.T) {
	const trials, floor = 400, 0.9
	random, passes := rand.New(rand.NewPCG(6, 6)), map[bool]int{}
	for range trials {
		s, passed := must(NewSample(unit)), map[bool]bool{}
		for range 300 {
			check(s.Add(min(math.Floor(random.Float64()/(1-floor)), 1)))
			for _, s.Sequential = range []bool{false, true} {
				passed[s.Sequential] = passed[s.Sequential] || must(s.PValue(Floor, floor)) <= DefaultAlpha
			}
		}
		for sequential, did := range passed {
			if did {
				passes[sequential]++
			}
		}
	}
	if allowed := int(trials * DefaultAlpha); passes[true] > allowed || passes[false] <= allowed {
		t.Errorf("false passes in %d: %d with sequential and %d without; want only the first within %d", trials, passes[true], passes[false], allowed)
	}
}

func TestPValuesGoBelowWhatGaffkeResolves(t *testing.T) {
	s := sampleOfCounts(unit.Differences(), map[float64]int{1: 400, 0: 500, -1: 100})
	if p := must(s.PValue(Floor, 0)); !(p > 0 && p < 1e-20) {
		t.Errorf("p = %v", p)
	}
}
