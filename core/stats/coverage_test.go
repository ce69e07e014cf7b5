package stats

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
)

const coverageRuns = 1000

// scenario draws n units from a population whose true figure is known.
type scenario struct {
	name     string
	truth    float64
	estimate func(r *rand.Rand, n int) Estimate
}

func flip(r *rand.Rand, chance float64) float64 {
	if r.Float64() < chance {
		return 1
	}
	return 0
}

func weightedMeanOf(on Range, draw func(*rand.Rand) (Case, float64)) func(*rand.Rand, int) Estimate {
	return func(r *rand.Rand, n int) Estimate {
		s := must(NewSample(on))
		for range n {
			check(s.AddWeighted(draw(r)))
		}
		return must(s.Estimate(DefaultAlpha))
	}
}

func meanOf(on Range, draw func(*rand.Rand) Case) func(*rand.Rand, int) Estimate {
	return weightedMeanOf(on, func(r *rand.Rand) (Case, float64) { return draw(r), 1 })
}

// judgeVerdict passes 95% of good cases and 30% of bad ones.
func judgeVerdict(r *rand.Rand, human float64) float64 { return flip(r, 0.3+0.65*human) }

var scenarios = []scenario{
	{"Pass/fail, rate 0.8", 0.8, meanOf(unit, func(r *rand.Rand) Case { return Known(flip(r, 0.8)) })},
	{"The same, 30% of failures missing", 0.8, meanOf(unit, func(r *rand.Rand) Case {
		x := flip(r, 0.8)
		if x == 0 && r.Float64() < 0.3 {
			return unit.Missing()
		}
		return Known(x)
	})},
	{"Scores near 0.9, 5% zeros", 0.9 * 0.95, meanOf(unit, func(r *rand.Rand) Case {
		return Known(flip(r, 0.95) * (0.8 + 0.2*r.Float64()))
	})},
	{"Pairs, 10% wins, 5% losses", 0.05, meanOf(unit.Differences(), func(r *rand.Rand) Case {
		return Known(flip(r, 0.15) * (2*flip(r, 2.0/3) - 1))
	})},
	// The mean of p^2 over a uniform p is 1/3.
	{"pass^2 from 4 attempts", 1.0 / 3, meanOf(unit, func(r *rand.Rand) Case {
		p := r.Float64()
		return must(PassAllK(2).Reduce(unit, []float64{flip(r, p), flip(r, p), flip(r, p), flip(r, p)}, 0))
	})},
	// One cluster in ten has 10 cases at rate 0.3; the rest have 1 at rate 0.9.
	{"Unequal clusters, per case", (0.3 + 0.81) / 1.9, weightedMeanOf(unit, func(r *rand.Rand) (Case, float64) {
		if r.Float64() >= 0.1 {
			return Known(flip(r, 0.9)), 0.1
		}
		scores := make([]float64, 10)
		for i := range scores {
			scores[i] = flip(r, 0.3)
		}
		return clusterOf(scores), 1
	})},
	{"Exponential latency, capped at 4 means", 1 - math.Exp(-4), meanOf(Range{0, 4}, func(r *rand.Rand) Case {
		return Known(min(r.ExpFloat64(), 4))
	})},
	{"Exponential latency, p90", math.Ln10, func(r *rand.Rand, n int) Estimate {
		s := must(NewQuantileSample(Range{0, math.Inf(1)}))
		for range n {
			check(s.Add(r.ExpFloat64()))
		}
		return must(s.Estimate(0.9, DefaultAlpha))
	}},
	{"Lenient judge, n labels in 5n cases", 0.7, func(r *rand.Rand, n int) Estimate {
		var labelled []Labelled
		var others []Judged
		for i := range 5 * n {
			human := flip(r, 0.7)
			judged := Judged{fmt.Sprint(i), judgeVerdict(r, human) == 1}
			if i < n {
				labelled = append(labelled, Labelled{judged, Known(human)})
			} else {
				others = append(others, judged)
			}
		}
		e, _, err := JudgeCorrected(labelled, others, DefaultAlpha)
		return must(e, err)
	}},
	{"Lenient judge, validated on 2n other cases", 0.7, func(r *rand.Rand, n int) Estimate {
		run, onGood, onBad := Rate{Scored: 5 * n}, Rate{Scored: n}, Rate{Scored: n}
		for range run.Scored {
			run.Passes += int(judgeVerdict(r, flip(r, 0.7)))
		}
		for range n {
			onGood.Passes += int(judgeVerdict(r, 1))
			onBad.Passes += int(judgeVerdict(r, 0))
		}
		return must(RoganGladen(run, onGood, onBad, DefaultAlpha))
	}},
}

// TestCoverage logs the rows of the table in docs/statistics.md.
func TestCoverage(t *testing.T) {
	// Each side may miss by alpha, plus three standard errors of the simulation.
	allowed := coverageRuns*DefaultAlpha + 3*math.Sqrt(coverageRuns*DefaultAlpha*(1-DefaultAlpha))
	for _, sc := range scenarios {
		row := "| " + sc.name + " |"
		for _, n := range []int{15, 100} {
			r := rand.New(rand.NewPCG(2, uint64(n)))
			var tooHigh, tooLow, width float64
			for range coverageRuns {
				e := sc.estimate(r, n)
				width += e.Upper - e.Lower
				if e.Lower > sc.truth {
					tooHigh++
				}
				if e.Upper < sc.truth {
					tooLow++
				}
			}
			if max(tooHigh, tooLow) > allowed {
				t.Errorf("%s, n = %d: %v intervals above the truth and %v below", sc.name, n, tooHigh, tooLow)
			}
			row += fmt.Sprintf(" %.1f / %.1f / %.2f |",
				100*(1-(tooHigh+tooLow)/coverageRuns), 100*max(tooHigh, tooLow)/coverageRuns, width/coverageRuns)
		}
		t.Log(row)
	}
}
