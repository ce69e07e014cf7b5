package trajectory

import (
	"slices"
	"testing"

	"pgregory.net/rapid"
)

// canMatch tries every way to give the expected calls from e on a call of their own.
func canMatch(c *comparison, isOrdered bool, chosen []int) bool {
	e := len(chosen)
	if e == len(c.want.calls) {
		return true
	}
	for a := range c.calls {
		fits := !slices.Contains(chosen, a) && c.likeness(e, a) == same
		for earlier, b := range chosen {
			fits = fits && (!isOrdered || c.want.calls[earlier].step == c.want.calls[e].step || c.calls[b].lastBeside < a)
		}
		if fits && canMatch(c, isOrdered, append(chosen, a)) {
			return true
		}
	}
	return false
}

func TestMatchingAgreesWithAFullSearch(t *testing.T) {
	args := rapid.SampledFrom([]string{`{}`, `{"x":1}`, `{"y":1}`, `{"x":1,"y":1}`})
	rapid.Check(t, func(t *rapid.T) {
		for range 20 {
			c := &comparison{Rule: &Rule{Settings: &Settings{Arguments: partial}}, want: new(expectation), least: same}
			step, calls := 0, rapid.IntRange(0, 5).Draw(t, "calls")
			for range rapid.IntRange(0, 4).Draw(t, "expected") {
				step += rapid.IntRange(0, 1).Draw(t, "step")
				c.want.calls = append(c.want.calls, expectedCall{"a", []byte(args.Draw(t, "args")), step})
			}
			for a := range calls {
				c.calls = append(c.calls, call{tool: "a", args: []byte(args.Draw(t, "args")), lastBeside: rapid.IntRange(a, calls-1).Draw(t, "until")})
			}
			isLevel := len(c.calls) == len(c.want.calls)
			for match, want := range map[string]bool{
				superset: canMatch(c, false, nil), unordered: isLevel && canMatch(c, false, nil),
				inOrder: canMatch(c, true, nil), strict: isLevel && canMatch(c, true, nil),
			} {
				d := c.diverges(match)
				if (d == nil) != want {
					t.Fatalf("%s: diverges at %v, and the search finds a match: %v", match, d, want)
				}
				if d != nil && c.explain(d, match).Args["expected"] == "" {
					t.Fatalf("%s: the finding has no calls", match)
				}
			}
		}
	})
}
