package stats

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestOrderDoesNotMatter(t *testing.T) {
	for _, n := range []int{40, maxDistinct + 300, 5 * maxDistinct} {
		scores := drawScores((*rand.Rand).Float64, n)
		estimates := func() [2]Estimate {
			mean, quantile := must(NewSample(unit)), must(NewQuantileSample(unit))
			for _, x := range scores {
				c, weight := Known(x), 1.0
				switch int(x*1e6) % 20 {
				case 0:
					c = unit.Missing()
				case 1:
					c = must(Mean().Reduce(unit, []float64{x}, 1))
				case 2:
					weight = 0.3
				}
				check(mean.AddWeighted(c, weight))
				if c.known() {
					check(quantile.Add(x))
				} else {
					quantile.AddMissing(1)
				}
			}
			return [2]Estimate{must(mean.Estimate(DefaultAlpha)), must(quantile.Estimate(0.7, DefaultAlpha))}
		}
		first := estimates()
		slices.Sort(scores)
		if second := estimates(); first != second {
			t.Errorf("%d cases: %+v, then %+v", n, first, second)
		}
	}
}

func TestSumIsExact(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		values := rapid.SliceOfN(rapid.Float64(), 1, 30).Draw(t, "values")
		var s Sum
		total := new(big.Rat)
		for i, x := range values {
			s.Add(x)
			total.Add(total, new(big.Rat).SetFloat64(x))
			if i%7 == 3 {
				s.carry()
			}
		}
		want, _ := total.Quo(total, big.NewRat(int64(s.Len()), 1)).Float64()
		if got := s.Mean(); math.Abs(got-want) > math.SmallestNonzeroFloat64 {
			t.Fatalf("mean %v, want %v", got, want)
		}
	})
}

// Whatever the missing attempts were, knowing them can only narrow the figures.
func TestMissingCoversEveryOutcome(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		reducer := rapid.SampledFrom([]Reducer{Mean(), PassAtK(2), PassAllK(3)}).Draw(t, "reducer")
		whole, holed := must(NewSample(unit.Differences())), must(NewSample(unit.Differences()))
		side := func() (full, part Case) {
			scores := rapid.SliceOfN(rapid.SampledFrom([]float64{0, 1}), 3, 5).Draw(t, "scores")
			lost := rapid.IntRange(0, len(scores)).Draw(t, "lost")
			return must(reducer.Reduce(unit, scores, 0)), must(reducer.Reduce(unit, scores[lost:], lost))
		}
		for range rapid.IntRange(1, 12).Draw(t, "cases") {
			candidate, candidatePart := side()
			baseline, baselinePart := side()
			check(whole.AddCase(must(Difference(unit, candidate, baseline))))
			check(holed.AddCase(must(Difference(unit, candidatePart, baselinePart))))
		}
		w, h := must(whole.Estimate(DefaultAlpha)), must(holed.Estimate(DefaultAlpha))
		const slack = 1e-10
		if h.Lower > w.Lower+slack || h.Upper < w.Upper-slack || h.Least > w.Value+slack || h.Most < w.Value-slack ||
			h.Cases+h.Missing != w.Cases {
			t.Fatalf("with gaps %+v, without %+v", h, w)
		}
	})
}

func TestSummary(t *testing.T) {
	s := sampleOf(Range{1, 5}, []float64{4, 5}, nil)
	s.AddMissing(1)
	check(s.AddCase(must(Mean().Reduce(Range{1, 5}, []float64{3}, 1))))
	want := Summary{Value: 4, Least: 3, Most: 4.5, Cases: 3, Missing: 1, Partial: 1}
	if got := must(s.Summary()); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestReducersWithMissingAttempts(t *testing.T) {
	for _, tc := range []struct {
		reducer Reducer
		scores  []float64
		missing int
		want    Case
	}{
		{Mean(), []float64{1, 0}, 2, Case{true, 0.5, 0.25, 0.75}},
		{PassAtK(2), []float64{1}, 1, Known(1)},
		{PassAtK(2), []float64{0}, 1, unit.Missing()},
		{PassAtK(2), []float64{0, 0, 0}, 1, Case{true, 0, 0, 0.5}},
		{PassAllK(2), []float64{0}, 1, Known(0)},
		{PassAllK(2), []float64{1, 1, 1}, 1, Case{true, 1, 0.5, 1}},
		{PassAllK(5), nil, 1, unit.Missing()},
	} {
		if got := must(tc.reducer.Reduce(unit, tc.scores, tc.missing)); got != tc.want {
			t.Errorf("%+v: got %+v", tc, got)
		}
	}
}

func TestQuantileAgreesWithSorting(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		n, missing := rapid.IntRange(1, 400).Draw(t, "n"), rapid.IntRange(0, 20).Draw(t, "missing")
		values := rapid.SliceOfN(rapid.Float64Range(0, 9), n, n).Draw(t, "values")
		percent := rapid.IntRange(1, 99).Draw(t, "percent")
		s := must(NewQuantileSample(Range{0, math.Inf(1)}))
		for _, x := range values {
			check(s.Add(x))
		}
		s.AddMissing(missing)
		slices.Sort(values)
		// One more at each end stands for a side with no bound.
		least := slices.Concat(make([]float64, missing+1), values)
		most := slices.Concat([]float64{0}, values, slices.Repeat([]float64{math.Inf(1)}, missing+1))
		q, rank := float64(percent)/100, (percent*(n+missing)+99)/100
		lower, upper := quantileRanks(n+missing, q, DefaultAlpha)
		want := Estimate{
			Summary{values[(percent*n+99)/100-1], least[rank], most[rank], n, missing, 0},
			least[lower], most[upper],
		}
		if got := must(s.Estimate(q, DefaultAlpha)); got != want {
			t.Fatalf("got %+v, want %+v", got, want)
		}
	})
}

func TestPValueAtTheBoundIsAlpha(t *testing.T) {
	for _, s := range []*Sample{binarySample(40, 50), sampleOf(Range{1, 5}, []float64{2, 4, 5}, []int{3, 20, 9})} {
		e := must(s.Estimate(0.01))
		for side, bound := range []float64{Floor: e.Upper, Ceiling: e.Lower} {
			if p := must(s.WorstPValue(Side(side), bound)); math.Abs(p-0.01) > 1e-9 {
				t.Errorf("side %d: p = %v at the bound", side, p)
			}
		}
		if p := must(s.WorstPValue(Ceiling, 1e300)); p != 1 {
			t.Errorf("p = %v for a ceiling above the range", p)
		}
	}
	// Six wins and no loss: the sign test.
	wins := sampleOf(unit.Differences(), []float64{1, 0}, []int{6, 30})
	if p := must(wins.WorstPValue(Ceiling, 0)); math.Abs(p-1.0/64) > 1e-11 {
		t.Errorf("p = %v, want 1/64", p)
	}
}

func TestCasesNeeded(t *testing.T) {
	holed := binarySample(8, 8)
	holed.AddMissing(2)
	for _, tc := range []struct {
		name      string
		sample    *Sample
		side      Side
		threshold float64
		want      int // 0 if none would do
	}{
		{"floor of 0.8", binarySample(1, 1), Floor, 0.8, 17},
		{"floor of 0.9", binarySample(1, 1), Floor, 0.9, 36},
		{"floor of 0.95", binarySample(1, 1), Floor, 0.95, 72},
		{"floor of 0.99", binarySample(1, 1), Floor, 0.99, 368},
		{"ceiling mirrors floor", binarySample(1, 20), Ceiling, 0.1, 142},
		{"identical pairs", sampleOf(unit.Differences(), []float64{0}, nil), Floor, -0.05, 72},
		{"steady gain", sampleOf(unit.Differences(), []float64{0.02}, nil), Floor, 0, 187},
		{"already enough", binarySample(50, 50), Floor, 0.5, 50},
		{"on the threshold", binarySample(9, 10), Floor, 0.9, 0},
		{"on the ceiling", binarySample(1, 10), Ceiling, 0.1, 0},
		{"a floor of 1", binarySample(9, 9), Floor, 1, 0},
		{"too many missing", holed, Floor, 0.85, 0},
	} {
		got, ok, err := tc.sample.CasesNeeded(tc.side, tc.threshold, DefaultAlpha, 0.5)
		if err != nil || got != tc.want || ok != (tc.want > 0) {
			t.Errorf("%s: %d, %v, %v; want %d", tc.name, got, ok, err, tc.want)
		}
	}
}

func TestJudgeFallsBackOnLabels(t *testing.T) {
	for _, tc := range []struct{ labels, others, blockSize int }{{49, 1000, 0}, {50, 199, 0}, {50, 200, 4}} {
		var labelled []Labelled
		var others []Judged
		for i := range tc.labels {
			labelled = append(labelled, Labelled{Judged{fmt.Sprint("l", i), true}, Known(1)})
		}
		for i := range tc.others {
			others = append(others, Judged{fmt.Sprint("u", i), true})
		}
		e, blockSize, err := JudgeCorrected(labelled, others, DefaultAlpha)
		alone := must(Rate{Passes: tc.labels, Scored: tc.labels}.estimate(DefaultAlpha))
		if err != nil || blockSize != tc.blockSize || (e == alone) != (blockSize == 0) || e.Upper != 1 {
			t.Errorf("%+v: %+v, blocks of %d, %v", tc, e, blockSize, err)
		}
	}
}

func TestAlpha(t *testing.T) {
	if got := must(Alpha(0.95, 10)); math.Abs(got-0.0025) > 1e-15 {
		t.Errorf("got %v", got)
	}
	if _, err := Alpha(0.999998, 1); err != nil {
		t.Errorf("the highest confidence was refused: %v", err)
	}
}

func errorOf[T any](_ T, err error) error { return err }

func TestBadArguments(t *testing.T) {
	nan, inf := math.NaN(), math.Inf(1)
	s, empty := binarySample(1, 2), must(NewSample(unit))
	q := must(NewQuantileSample(Range{0, inf}))
	good, bad := Rate{180, 200, 0}, Rate{20, 200, 0}
	_, _, twice := JudgeCorrected([]Labelled{{Judged{ID: "a"}, Known(1)}}, []Judged{{ID: "a"}}, DefaultAlpha)
	_, _, noLabels := JudgeCorrected(nil, []Judged{{ID: "a"}}, DefaultAlpha)
	_, _, fullPower := s.CasesNeeded(Floor, 0.1, DefaultAlpha, 1)
	for i, tc := range []struct{ got, want error }{
		{errorOf(NewSample(Range{1, 1})), nil},
		{errorOf(NewSample(Range{0, inf})), nil},
		{errorOf(NewSample(Range{nan, 1})), nil},
		{errorOf(NewQuantileSample(Range{nan, 1})), nil},
		{s.Add(1.0000001), ErrOutOfRange},
		{s.Add(nan), ErrOutOfRange},
		{s.AddCase(Case{}), nil},
		{s.AddCase(Case{Least: 0, Most: nan}), ErrOutOfRange},
		{s.AddCase(Case{Least: 1, Most: 0}), nil},
		{s.AddWeighted(Known(1), 0), nil},
		{s.AddWeighted(Known(1), 1.5), nil},
		{q.Add(inf), ErrOutOfRange},
		{q.Add(-1), ErrOutOfRange},
		{errorOf(s.Estimate(0.5)), nil},
		{errorOf(s.Estimate(9e-7)), nil},
		{errorOf(s.Estimate(nan)), nil},
		{errorOf(s.WorstPValue(Floor, nan)), nil},
		{fullPower, nil},
		{errorOf(empty.Estimate(DefaultAlpha)), ErrEmpty},
		{errorOf(empty.WorstPValue(Floor, 0.5)), ErrEmpty},
		{errorOf(q.Estimate(0.5, DefaultAlpha)), ErrEmpty},
		{errorOf(q.Estimate(1, DefaultAlpha)), nil},
		{errorOf(Rate{}.estimate(DefaultAlpha)), ErrEmpty},
		{errorOf(Rate{3, 2, 0}.estimate(DefaultAlpha)), nil},
		{errorOf(Difference(unit, Known(2), Known(2))), ErrOutOfRange},
		{errorOf(Cluster(unit, []Case{Known(2), Known(0)})), ErrOutOfRange},
		{errorOf(Mean().Reduce(unit, []float64{2, 0}, 0)), ErrOutOfRange},
		{errorOf(PassAtK(0).Reduce(unit, []float64{1}, 0)), nil},
		{errorOf(PassAtK(3).Reduce(unit, []float64{1}, 1)), ErrTooFewAttempts},
		{errorOf(PassAllK(1).Reduce(unit, []float64{0.5}, 0)), ErrNotPassFail},
		{errorOf(Alpha(95, 1)), nil},
		{errorOf(Alpha(0.95, 0)), nil},
		{errorOf(Alpha(0.95, 100_000)), nil},
		{errorOf(RoganGladen(good, good, Rate{}, DefaultAlpha)), ErrEmpty},
		{errorOf(RoganGladen(Rate{1000, 1000, 0}, good, bad, DefaultAlpha)), ErrJudgeDrift},
		{twice, nil},
		{noLabels, ErrEmpty},
	} {
		if tc.got == nil || tc.want != nil && !errors.Is(tc.got, tc.want) {
			t.Errorf("row %d: got error %v, want %v", i, tc.got, tc.want)
		}
	}
	if got := must(s.Summary()); got.Cases+got.Missing != 2 {
		t.Errorf("a refused case was counted: %+v", got)
	}
}
