package contract

import (
	"errors"
	"reflect"

	"github.com/evpipe/evpipe/core/check"
	"github.com/evpipe/evpipe/core/expr/vacuity"
)

// Settings are a contract as a block of a pipeline writes it. A plugin may embed them in its own.
type Settings struct {
	Never        check.Expr `json:"never" roots:"event" doc:"No event may match this."`
	After        check.Expr `json:"after" roots:"event" doc:"With never: only events after the first that matches this are forbidden."`
	Eventually   check.Expr `json:"eventually" roots:"event" doc:"Each trace must have an event that matches this."`
	Every        check.Expr `json:"every" roots:"event" doc:"Selects the events that require, preceded_by or followed_by applies to."`
	Require      check.Expr `json:"require" roots:"event" doc:"Each selected event must meet this."`
	PrecededBy   check.Expr `json:"preceded_by" roots:"event" doc:"Each selected event needs an earlier one that matches this."`
	FollowedBy   check.Expr `json:"followed_by" roots:"event" doc:"Each selected event needs a later one that matches this."`
	Count        check.Expr `json:"count" roots:"event" doc:"Selects the events that at_most and at_least count in each trace."`
	AtMost       *int       `json:"at_most" doc:"The most events that may match count."`
	AtLeast      *int       `json:"at_least" doc:"The fewest events that must match count."`
	Same         check.Expr `json:"same" roots:"event" doc:"A value, or a list of them, that partners must agree on. With count, each value is counted apart."`
	Once         bool       `json:"once" default:"false" doc:"Each partner serves one selected event only."`
	AllowVacuous bool       `json:"allow_vacuous" default:"false" doc:"Pass even if no event in the run puts the contract to the test."`
	EventTypes   []string   `json:"event_types" doc:"Event types of your own that the conditions name and the evidence may lack."`
	vacuity.Settings
}

// Contract returns the contract that the settings describe.
func (s *Settings) Contract() *Contract {
	return &Contract{
		Never: condition(s.Never), After: condition(s.After), Eventually: condition(s.Eventually),
		Every: condition(s.Every), Require: condition(s.Require),
		PrecededBy: condition(s.PrecededBy), FollowedBy: condition(s.FollowedBy),
		Count: condition(s.Count), AtMost: s.AtMost, AtLeast: s.AtLeast,
		Same: string(s.Same), Once: s.Once, AllowVacuous: s.AllowVacuous, EventTypes: s.EventTypes,
		Settings: s.Settings,
	}
}

func condition(text check.Expr) Condition {
	if text == "" {
		return nil
	}
	return HCL(text)
}

// Validate refuses a block that is in none of the forms.
func (s *Settings) Validate() error {
	err := s.Contract().Validate()
	if bad, ok := errors.AsType[*SettingError](err); ok && bad.Setting != "" {
		return check.BadSetting(bad.Setting, "%s", bad.Problem)
	}
	return err
}

// IsZero reports whether the block has none of the settings.
func (s *Settings) IsZero() bool { return reflect.ValueOf(*s).IsZero() }
