package draw

import (
	"math"
	"slices"
	"strconv"
	"testing"

	"github.com/evpipe/evpipe/core/stats"
)

// run returns 200 answers, of which the judge passed 60. Each version has other texts.
func run(version int) (answers []*Answer) {
	for i := range 200 {
		answers = append(answers, &Answer{Case: strconv.Itoa(i), Score: float64(min(60/(i+1), 1)), text: strconv.Itoa(version)})
	}
	identify(answers)
	return answers
}

func TestALargerCountExtendsTheDraw(t *testing.T) {
	for _, purpose := range []Purpose{Validation, Rate} {
		d := New(run(0), purpose, 1)
		if !slices.Equal(d.First(150)[:40], d.First(40)) {
			t.Errorf("the draw for %s starts otherwise at a larger count", purpose)
		}
	}
	seen := map[*Answer]bool{}
	for _, a := range New(run(0), Validation, 1).First(500) {
		seen[a] = true
	}
	if len(seen) != 200 {
		t.Errorf("a draw of all for validation has %d answers", len(seen))
	}
}

// People fail 20 of the judge's passes and pass 10 of its fails, so the true rate is 0.25.
func TestDrawsAreUnbiased(t *testing.T) {
	const versions, count = 200, 50
	var passes, rate float64
	tooHigh := 0
	for version := range versions {
		for _, a := range New(run(version), Validation, 1).First(count) {
			passes += a.Score / versions / count
		}
		d := New(run(version), Rate, 1)
		var draws []stats.Labelled
		for _, a := range d.First(count) {
			label := 0.0
			if i, _ := strconv.Atoi(a.Case); i >= 20 && i < 70 {
				label = 1
			}
			draws = append(draws, stats.Labelled{Judged: stats.Judged{Pass: a.Score == 1}, Human: stats.Known(label)})
		}
		e, _, err := d.Estimate(draws, stats.DefaultAlpha)
		if err != nil {
			t.Fatal(err)
		}
		if rate += e.Value / versions; e.Lower > 0.25 {
			tooHigh++
		}
	}
	if math.Abs(passes-0.3) > 0.015 || math.Abs(rate-0.25) > 0.015 || tooHigh > 5 {
		t.Errorf("the judge passed %v of the draws; the corrected rate is %v, and %d lower bounds are above the truth", passes, rate, tooHigh)
	}
}
