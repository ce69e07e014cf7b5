// Package derive makes scores from a run's traces or scores. It is the logic of the importer "derive", and links no
// gRPC, so that a verifier can derive the scores again in its own process.
package derive

import (
	"cmp"
	"strings"

	"github.com/evpipe/evpipe/core/check"
	"github.com/evpipe/evpipe/core/check/contract"
	"github.com/evpipe/evpipe/core/check/trajectory"
	"github.com/evpipe/evpipe/core/expr/vacuity"
)

// Settings are those of a derive block.
type Settings struct {
	Input  check.Input `json:"input" required:"true" doc:"The importer, or list of importers, whose runs are scored. Each run gives one run."`
	Metric string      `json:"metric" required:"true" doc:"The name of the new metric."`
	Value  check.Expr  `json:"value" roots:"case,event" doc:"The score, computed from case. Or an amount, computed from event and added up over each trace."`
	Where  check.Expr  `json:"where" roots:"case" doc:"Score only the cases that meet this."`

	Prices        check.DataFiles `json:"prices" doc:"A JSON file with an entry for each model. In value, event.price is the entry for the event's model."`
	File          check.DataFiles `json:"file" doc:"A Starlark script that defines score_trace, score_case or check_trace. The bundle gets a copy."`
	SelfTest      *bool           `json:"self_test" doc:"With a script's check_trace: false accepts a script that no changed trace makes fail."`
	Range         *[2]float64     `json:"range" doc:"The lowest and the highest score that there can be."`
	LowerIsBetter *bool           `json:"lower_is_better" doc:"Which way is better. By default lower is for an amount, and higher for a contract."`
	Unit          string          `json:"unit" doc:"Marks the metric as an amount with no upper bound, such as tokens or dollars."`
	contract.Settings
	Calls
}

// Calls are the settings that score a trace by the tool calls that its case expects.
type Calls = trajectory.Settings

// sources lists the ways to score that the block asks for. A valid block asks for one.
func (s *Settings) sources() (all []source) {
	switch {
	case s.addsUp():
		all = append(all, amounts{s})
	case s.Value != "":
		all = append(all, values{s})
	}
	if rule := s.withoutAllowances(); !rule.IsZero() && !s.addsUp() {
		all = append(all, obedience{s})
	}
	if s.IsSet() {
		all = append(all, expectedCalls{s})
	}
	if len(s.File) > 0 {
		all = append(all, scripted{s})
	}
	if len(all) == 0 && s.Where != "" {
		all = append(all, values{s})
	}
	return all
}

// withoutAllowances returns the contract's settings, less those that only settle a doubt and change no score.
func (s *Settings) withoutAllowances() contract.Settings {
	rule := s.Settings
	rule.AllowVacuous, rule.EventTypes, rule.Settings = false, nil, vacuity.Settings{}
	return rule
}

// Validate refuses a block that asks for no way to score, or for several.
func (s *Settings) Validate() error {
	switch all := s.sources(); {
	case strings.TrimSpace(s.Metric) == "":
		return check.BadSetting("metric", "it is empty; name the new metric")
	case len(all) == 0:
		return check.BadSetting("metric", "nothing says how to score it; give value, or a contract such as never or every")
	case len(all) > 1:
		return check.BadSetting(all[1].setting(), "a block scores in one way; move %s to a block of its own", all[0].setting())
	case s.Range != nil && s.Range[0] >= s.Range[1]:
		return check.BadSetting("range", "it is the lowest score and then the highest, as in [0, 1]")
	case len(s.Prices) > 0 && !s.addsUp():
		return check.BadSetting("prices", "it goes only with a value or a sum that reads event.price")
	default:
		_, err := s.compileOnCase("where", s.Where)
		return cmp.Or(err, all[0].validate())
	}
}
