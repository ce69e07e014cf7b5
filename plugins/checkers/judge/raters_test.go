package judge_test

import (
	"testing"

	st "github.com/evpipe/evpipe/internal/testkit/scoretest"
	"github.com/evpipe/evpipe/plugins/checkers/judge"
)

func TestRatersAndTies(t *testing.T) {
	const two = `raters = ["a", "b"]; `
	rated := func(second ...float64) []st.Run {
		return st.One(st.M(100, 1, 100, 0), st.Of("a", st.Counted(100, 1, 100, 0)), st.Of("b", st.Counted(second...)))
	}
	split, blank := rated(100, 1, 40, 1, 60, 0), rated(100, 1, 40, st.None, 60, 0)
	halves := st.One(st.M(100, 1, 100, 0), human(100, 1, 40, 0.5, 60, 0))
	st.Expect(t, judge.Plugin, []st.Want{
		want("ties count against the judge", split, nil, two+floor, "undecided", "the raters tie on 40 cases"),
		want("ties are fails", split, nil, two+floor+`; ties = "fail"`, "pass", "any floor on rater agreement…is 0.8 (…any floor on kappa…is 0.583 ("),
		want("ties are passes", split, nil, two+`agreement_at_least = 0.9; ties = "pass"`, "fail", "passed 100 of 140"),
		want("a tie as a label", halves, nil, beside+floor+`; ties = "fail"`, "pass", "failed 100 of 100"),
		want("raters disagree", split, nil, two+"kappa_at_least = 0.9; rater_agreement_at_least = 0.9", "fail fail", ""),
		want("blanks count against raters", blank, nil, two+"kappa_at_least = 0.7", "insufficient", "a rater left 40 cases blank"),
		want("blanks were not asked", blank, nil, two+`kappa_at_least = 0.7; blank_labels = "unlabelled"`, "pass", ""),
		want("one rater", confusion(50, 0, 0, 50), nil, beside+"kappa_at_least = 0.5", "insufficient", "0 cases\nno case has labels from two raters"),
		want("the judge as a rater", split, nil, `raters = ["a", "m"]; `+floor, "refused", "not the judge's own"),
		want("a rate alone, with a useless judge", confusion(180, 0, 20, 0), nil, beside+"rate_at_least = 0.8", "pass", ""),
		want("a rate alone, too high", confusion(180, 0, 20, 0), nil, beside+"rate_at_least = 0.97", "fail", ""),
		want("clusters of two sizes", st.One(st.M(50, 1, 50, 0).Clustered(30), human(50, 1, 50, 0)), nil, beside+floor, "error", "differ in size"),
		want("drawn without a sheet", st.One(st.M(9, 1)), st.One(human(9, 1)), apart+"drawn = 5; "+floor, "error", "not a sheet"),
	})
}
