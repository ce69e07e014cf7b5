package pipeline

import (
	"encoding/json"
	"slices"

	"github.com/hashicorp/hcl/v2"

	"github.com/evpipe/evpipe/core/internal/host"
	"github.com/evpipe/evpipe/core/model"
)

// checkVouches refuses a tie to a judge block that has no floor on the judge itself. A corrected rate can pass
// however poor the judge is, and the tied block would then trust its scores.
func (plan *Plan) checkVouches(judge model.CheckerBlock) hcl.Diagnostics {
	var floors struct {
		Agreement   float64 `json:"agreement_at_least"`
		Sensitivity float64 `json:"sensitivity_at_least"`
		Specificity float64 `json:"specificity_at_least"`
	}
	if judge.Type != "judge" || json.Unmarshal(judge.Settings, &floors) != nil || floors.Agreement+floors.Sensitivity+floors.Specificity > 0 {
		return nil
	}
	for _, block := range plan.Policy.Checkers {
		if slices.Contains(block.Judges, judge.Address()) {
			return plan.Block(host.Checker, block.Address()).Fault("judge", "The judge is not validated",
				"That judge block has no floor on the judge itself, so it cannot vouch for its scores. Set sensitivity_at_least and specificity_at_least there.")
		}
	}
	return nil
}
