package scaffold

import (
	"slices"

	"github.com/evpipe/evpipe/core/bundle"
	"github.com/evpipe/evpipe/core/check/cases"
	"github.com/evpipe/evpipe/core/internal/adhoc"
	"github.com/evpipe/evpipe/core/internal/explore"
	"github.com/evpipe/evpipe/core/model"
)

const (
	winRateComment = `Is it preferred? Passes when the whole 95% interval of the win rate is at a half or above.
A tie is half a win, and a vote that cannot be read counts against it.`
	biasComment = "Does the judge favour a position? 0 is no bias, 1 is always the answer shown first, and -1 always the second."
)

// addPreferenceRules writes the rules for an input that is all preferences, and reports whether it is.
func (d *draft) addPreferenceRules(in *adhoc.Input) bool {
	if len(in.Runs) == 0 || slices.ContainsFunc(in.Runs, func(run *bundle.Run) bool { return cases.OpponentOf(run.Run) == "" }) {
		return false
	}
	input := "input = " + in.Reference()
	d.check(winRateComment, "threshold", "preferred", input, "metric = "+adhoc.Quote(cases.WinRate), "at_least = 0.5")
	if slices.Contains(explore.MetricNames(in.Runs), cases.PositionBias) {
		d.check(biasComment, "threshold", "position_bias", input, "metric = "+adhoc.Quote(cases.PositionBias), "at_least = -0.2", "at_most = 0.2")
	} else {
		d.note("the answers were not shown in both orders, so the judge's bias for a position is not established")
	}
	if systems := cases.Systems(in.Runs); slices.Contains(systems, cases.OpponentOf(in.Runs[0].Run)) {
		d.note("nothing says which of %s is the candidate, and not all can win: set system on %s", model.List(systems), in.Reference())
	}
	return true
}
