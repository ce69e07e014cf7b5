package scorerule

import (
	"github.com/evpipe/evpipe/core/check"
	"github.com/evpipe/evpipe/core/model"
)

var onlyAdded = model.Define("gate.only_added", "that cases were only ever added (sequential = true): none was dropped, scored again or given more attempts")

// Growth is the setting of a sample that grows until its rule is decided. A checker's settings embed it.
type Growth struct {
	Sequential bool `json:"sequential" doc:"Lets you add cases and test the rule again as often as you like, at the price of a wider interval. Set it before the first test. If you plan ten tests or fewer, the setting looks needs fewer cases."`
}

// Validate checks the setting against those of the claim.
func (g Growth) Validate(s Sampling, r Reruns) error {
	switch {
	case !g.Sequential:
	case !s.Sampled:
		return check.BadSetting("sequential", "has no effect with sampled = false, where the observed figure decides: remove one of the two")
	case r.OverReruns():
		return check.BadSetting("sequential", `is for adding cases, and over = "reruns" keeps them fixed and already allows more rounds: remove one of the two`)
	case s.Looks != 1:
		return check.BadSetting("looks", "is not needed with sequential = true, which allows any number: remove one of the two")
	}
	return nil
}

// LimitsOfGrowth returns what a decision assumes of how its sample grew.
func (g Growth) LimitsOfGrowth() []model.Note {
	if !g.Sequential {
		return nil
	}
	return []model.Note{onlyAdded.With()}
}
