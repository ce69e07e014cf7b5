package compare_test

import (
	"strings"
	"testing"

	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/sdk"
	st "github.com/evpipe/evpipe/internal/testkit/scoretest"
	"github.com/evpipe/evpipe/plugins/checkers/compare"
)

func graded(checks, judge string) []st.Run {
	return st.One(st.M(3, 1).With(func(_ int, s *sdk.Score) {
		s.Content = model.Grading{Checks: strings.Fields(checks), Judge: judge}.Content(s.Case)
	}))
}

// by gives a run evaluators, from pairs of a name and a version.
func by(runs []st.Run, names ...string) []st.Run {
	for i := 0; i < len(names); i += 2 {
		runs[0].Evaluators = append(runs[0].Evaluators, model.Versioned{Name: names[i], Version: names[i+1]})
	}
	return runs
}

func TestGrading(t *testing.T) {
	declared := func(version string) []st.Run {
		return by(described(model.Metric{Evaluator: "rubric"}, st.M(3, 1)), "rubric", version)
	}
	st.Expect(t, compare.Plugin, []st.Want{
		want("alike", graded("a b", "j"), graded("b a", "j"), fixed, "pass", ""),
		want("another check", graded("b", ""), graded("a", ""), fixed, "insufficient", "graded differently in 3 cases…mixed_grading = true"),
		want("accepted", graded("b", ""), graded("a", ""), fixed+"; mixed_grading = true", "pass", "which mixed_grading accepts"),
		want("a check removed", graded("a", ""), graded("a b", ""), fixed, "insufficient", "graded differently"),
		want("a check added", graded("a b", ""), graded("a", ""), fixed, "pass", "more checks"),
		want("a check added, and lower is better", graded("a b", ""), graded("a", ""), fixed+"; lower_is_better = true", "insufficient", "graded differently"),
		want("another judge", graded("a", "k"), graded("a", "j"), fixed, "insufficient", "graded differently"),
		want("no judge was needed", graded("a", ""), graded("a", "j"), fixed, "pass", ""),
		want("an old baseline", by(graded("a", "j"), "m", "1"), by(graded("", ""), "m", "1"), fixed, "pass", "only one of them records"),
		want("an old baseline's judge", by(graded("a", ""), "m", "2"), by(graded("", ""), "m", "1"), fixed, "insufficient", `evaluator "m" changed`),
		want("a new release and metric", by(m(3, 1), "tool", "2", "n", "1"), by(m(3, 1), "tool", "1"), fixed, "pass", ""),
		want("no evaluator in common", by(m(3, 1), "fuzzy", ""), by(m(3, 1), "exact", ""), fixed, "insufficient", `evaluator "exact" changed`),
		want("shares and percentages", m(3, 60), m(3, 0.9), fixed+"; range = [0, 100]", "insufficient", "different scales"),
		want("low percentages", m(3, 6), m(3, 0.9), fixed+"; range = [0, 100]", "pass", ""),
		want("an evaluator block", declared("2"), declared("1"), fixed, "insufficient", `evaluator "rubric" changed`),
	})
}
