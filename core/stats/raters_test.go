package stats

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/evpipe/evpipe/internal/testkit/testenv"
)

func TestVectorsOfRatersAndLabels(t *testing.T) {
	var file struct {
		Vectors []struct {
			Name, Method    string
			Input, Expected json.RawMessage
		}
	}
	check(json.Unmarshal(testenv.ReadFile(t, testenv.Corpus(t, "statistics", "deciding-vectors.json")), &file))
	ran := 0
	for _, v := range file.Vectors {
		if v.Method != "raters" && v.Method != "labels" {
			continue
		}
		ran++
		var in struct {
			Labels   map[string]string
			PassRate float64 `json:"judge_pass_rate"`
			Draws    map[string]int
		}
		var want, got map[string]float64
		check(json.Unmarshal(v.Input, &in))
		check(json.Unmarshal(v.Expected, &want))
		if v.Method == "raters" {
			got = rateRaters(in.Labels)
		} else {
			var draws []Labelled
			for kind, count := range in.Draws {
				l := Labelled{Judged{Pass: strings.HasPrefix(kind, "judge_pass")}, Known(float64(strings.Count(kind, "human_pass")))}
				draws = append(draws, slices.Repeat([]Labelled{l}, count)...)
			}
			d := LabelDraw{in.PassRate}
			e, _, err := d.Estimate(draws, DefaultAlpha)
			check(err)
			got = map[string]float64{"q": d.Chance(), "value": e.Value, "lower": e.Lower, "upper": e.Upper}
		}
		for name, figure := range want {
			if !(math.Abs(got[name]-figure) <= 1e-8) {
				t.Errorf("%s: %s is %v, and should be %v", v.Name, name, got[name], figure)
			}
		}
	}
	if ran != 2 {
		t.Errorf("%d vectors were run", ran)
	}
}

func rateRaters(labels map[string]string) map[string]float64 {
	var items []Rated
	s := &Sample{r: Range{0, 1}}
	for id, votes := range labels {
		item := Rated{ID: id, Votes: Votes{Passes: strings.Count(votes, "1"), Fails: strings.Count(votes, "0")}}
		items = append(items, item)
		check(s.AddCase(item.Agreement()))
	}
	e, err := s.Estimate(DefaultAlpha)
	check(err)
	kappa, err := Kappa(items, DefaultAlpha)
	check(err)
	return map[string]float64{"agreement": e.Value, "lower": e.Lower, "upper": e.Upper, "kappa_lower": kappa.Lower}
}

// Raters who each flip the truth one time in ten, on answers of which half are right, have a kappa of 0.64.
func TestKappaCoversTheTruth(t *testing.T) {
	random, misses := rand.New(rand.NewPCG(1, 2)), 0
	for range 40 {
		items := make([]Rated, 120)
		for i := range items {
			items[i].ID = strconv.Itoa(i)
			right := random.IntN(2) == 0
			for range 3 {
				if right != (random.IntN(10) == 0) {
					items[i].Passes++
				} else {
					items[i].Fails++
				}
			}
		}
		e, err := Kappa(items, DefaultAlpha)
		check(err)
		if e.Lower > 0.64 || e.Upper < 0.64 {
			misses++
		}
		if e.Lower < 0.1 || e.Upper > 0.95 || math.Abs(e.Value-0.64) > 0.2 {
			t.Fatalf("kappa is %+v", e)
		}
	}
	if misses > 2 {
		t.Errorf("%d of 40 intervals miss", misses)
	}
}

func TestMissingLabelsWidenKappa(t *testing.T) {
	whole, holed := make([]Rated, 100), make([]Rated, 100)
	for i := range whole {
		whole[i] = Rated{ID: strconv.Itoa(i), Votes: Votes{Passes: i % 2 * 3, Fails: 3 - i%2*3}}
		if holed[i] = whole[i]; i%4 == 0 {
			holed[i].Fails, holed[i].Missing = 2, 1
		}
	}
	for _, alpha := range []float64{0, DefaultAlpha} {
		a, err := Kappa(whole, alpha)
		check(err)
		b, err := Kappa(holed, alpha)
		check(err)
		if a.Value != 1 || b.Value != 1 || b.Lower > a.Lower-0.2 {
			t.Errorf("at %v, whole labels give %+v, and those with holes %+v", alpha, a, b)
		}
	}
}
