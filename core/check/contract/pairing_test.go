package contract

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/evpipe/evpipe/core/bundle"
	"github.com/evpipe/evpipe/core/model"
)

// mostPaired tries every way to give each of some events one of its own partners.
func mostPaired(choices [][]int, taken []int) int {
	if len(choices) == 0 {
		return 0
	}
	most := mostPaired(choices[1:], taken)
	for _, partner := range choices[0] {
		if !slices.Contains(taken, partner) {
			most = max(most, 1+mostPaired(choices[1:], append(taken, partner)))
		}
	}
	return most
}

func TestRelationsAgreeWithTryingEveryPairing(t *testing.T) {
	dir := t.TempDir()
	type event struct {
		name   string
		key, n int
	}
	rapid.Check(t, func(t *rapid.T) {
		form := rapid.SampledFrom([]string{"preceded_by", "followed_by", "after"}).Draw(t, "form")
		c := &Contract{AllowVacuous: true, SuchThat: "abs(event.payload.id[1] - partner.payload.id[1]) <= 1"}
		switch form {
		case "preceded_by":
			c.Every, c.PrecededBy = is("call"), is("ok")
		case "followed_by":
			c.Every, c.FollowedBy = is("call"), is("ok")
		default:
			c.Never, c.After = is("call"), is("ok")
		}
		if c.Once = form != "after" && rapid.IntRange(0, 3).Draw(t, "once") > 0; rapid.Bool().Draw(t, "same") {
			c.Same = id + "[0]"
		}
		if form != "followed_by" && rapid.Bool().Draw(t, "cancels") {
			c.CancelledBy = is("llm")
		}
		var traces []string
		want := 0
		for range 8 {
			events, words := make([]event, 12), []string{}
			for i := range events {
				n := rapid.Uint64().Draw(t, "event") * 0x9e3779b97f4a7c15 >> 33
				events[i] = event{strings.Fields("call call call ok ok ok ok llm")[n%8], int(n / 8 % 4 / 3), int(n / 32 % 5)}
				words = append(words, fmt.Sprintf("%s:[%d,%d]", events[i].name, events[i].key, events[i].n))
			}
			agree := func(a, b event) bool { return c.Same == "" || a.key == b.key }
			var choices [][]int
			for i, e := range events {
				var partners []int
				for j, p := range events {
					isCancelled := c.CancelledBy != nil && j < i && slices.ContainsFunc(events[j:i], func(o event) bool { return o.name == "llm" && agree(o, p) })
					if p.name == "ok" && agree(e, p) && j > i == (form == "followed_by") && max(e.n-p.n, p.n-e.n) <= 1 && !isCancelled {
						partners = append(partners, j)
					}
				}
				if e.name == "call" && c.Once {
					choices = append(choices, partners)
				} else if e.name == "call" && len(partners) > 0 == (form == "after") {
					want++
				}
			}
			want, traces = want+len(choices)-mostPaired(choices, nil), append(traces, strings.Join(words, " "))
		}
		d := decideOn(t, dir, func(run *bundle.RunWriter) { sketch(run, strings.Join(traces, "|")) }, c)[0]
		if d.Miss.Breaches != want || d.State == model.Error {
			t.Fatalf("%s with %d breaches, want %d: %v", d.State, d.Miss.Breaches, want, d.Findings)
		}
	})
}

func TestOutcomesFollowTheTraces(t *testing.T) {
	evidence, run := store(t, t.TempDir(), func(run *bundle.RunWriter) { sketch(run, "ok:5 call:5 | ok:4 call:5 | ok:5 call:5 gaps") })
	defer evidence.Close()
	var states []model.State
	c := &Contract{Every: is("call"), PrecededBy: is("ok"), SuchThat: "event.payload.id <= partner.payload.id"}
	d, err := Outcomes(run, c, func(o Outcome) error {
		if states = append(states, o.State); o.State == model.Fail && (*o.Finding.Event != 1 || o.Finding.Partner.Event != 0 || *o.Finding.Partner.Seq != 10) {
			t.Errorf("the finding cites %+v and %+v", o.Finding, o.Finding.Partner)
		}
		return nil
	})
	if want := []model.State{model.Pass, model.Fail, model.Insufficient}; err != nil || d.State != model.Pass || !slices.Equal(states, want) {
		t.Errorf("got %v, %s and %v, want %v", states, d.State, err, want)
	}
}

func TestSuchThatIsLimitedOnlyWithoutSame(t *testing.T) {
	var partners, calls strings.Builder
	for n := range 2000 {
		fmt.Fprintf(&partners, "ok:%d ", n)
		fmt.Fprintf(&calls, "call:%d ", n)
	}
	without := Contract{Every: is("call"), PrecededBy: is("ok"), SuchThat: "event.payload.id == partner.payload.id"}
	with := without
	with.Same = id
	d := decideOn(t, t.TempDir(), func(run *bundle.RunWriter) { sketch(run, partners.String()+calls.String()) }, &without, &with)
	if d[0].State != model.Error || d[0].Findings[0].Code != tooManyPairs.Code || d[1].State != model.Pass {
		t.Errorf("got %v and %v", d[0], d[1])
	}
}

func TestGapsExcuseWhatALostEventCouldExplain(t *testing.T) {
	for text, test := range map[string]struct {
		*Contract
		want model.State
	}{
		"ok:1 call:1 gaps": {&Contract{Never: is("call"), After: is("ok"), Same: id}, model.Fail},
		"ok:2 call:2 gaps": {&Contract{Never: is("call"), After: is("ok"), Same: id, CancelledBy: is("llm")}, model.Insufficient},
		"call:3 gaps":      {&Contract{Count: is("call"), Sum: &Sum{Amount: id, AtMost: new(2.5)}}, model.Fail},
		"call:2 gaps":      {&Contract{Count: is("call"), Sum: &Sum{Amount: id, AtLeast: new(2.5)}}, model.Insufficient},
		"call:2":           {&Contract{Count: is("call"), Sum: &Sum{Amount: id, AtLeast: new(2.5)}}, model.Fail},
	} {
		if d := decideOn(t, t.TempDir(), func(run *bundle.RunWriter) { sketch(run, text) }, test.Contract)[0]; d.State != test.want {
			t.Errorf("%s: got %s, want %s: %v", text, d.State, test.want, d.Findings)
		}
	}
}
