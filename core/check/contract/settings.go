package contract

import (
	"errors"
	"math"
	"reflect"

	"github.com/evpipe/evpipe/core/check"
	"github.com/evpipe/evpipe/core/expr/vacuity"
)

// Settings are a contract as a block of a pipeline writes it. A plugin may embed them in its own.
type Settings struct {
	Never        check.Expr `json:"never" roots:"event,trace" doc:"No event may match this."`
	After        check.Expr `json:"after" roots:"event,trace" doc:"With never: forbid the event only after an earlier event (its partner) that matches this."`
	Eventually   check.Expr `json:"eventually" roots:"event,trace" doc:"Each trace must have an event that matches this."`
	Every        check.Expr `json:"every" roots:"event,trace" doc:"Selects the events that require, preceded_by or followed_by applies to."`
	Require      check.Expr `json:"require" roots:"event,trace" doc:"Each selected event must meet this."`
	PrecededBy   check.Expr `json:"preceded_by" roots:"event,trace" doc:"Each selected event needs an earlier one that matches this."`
	FollowedBy   check.Expr `json:"followed_by" roots:"event,trace" doc:"Each selected event needs a later one that matches this."`
	Count        check.Expr `json:"count" roots:"event,trace" doc:"Selects the events that at_most and at_least count in each trace."`
	Sum          check.Expr `json:"sum" roots:"event,trace" doc:"With count: an amount of 0 or more, such as tokens or cost. at_most and at_least then bound its total."`
	AtMost       *float64   `json:"at_most" doc:"The most events that may match count, or the largest sum."`
	AtLeast      *float64   `json:"at_least" doc:"The fewest events that must match count, or the smallest sum."`
	Same         check.Expr `json:"same" roots:"event,trace" doc:"A value, or a list of values, that an event and its partner must share, such as an order id. With count, each value is counted separately."`
	SuchThat     check.Expr `json:"such_that" roots:"event,partner,trace" doc:"With preceded_by, followed_by or after: what must be true of event and partner together for them to be partners."`
	CancelledBy  check.Expr `json:"cancelled_by" roots:"event,trace" doc:"With preceded_by or after: an event that matches this cancels the earlier partners that share its value of same."`
	Once         bool       `json:"once" default:"false" doc:"Let each partner be used only once, so that one approval covers one refund."`
	AllowVacuous bool       `json:"allow_vacuous" default:"false" doc:"Pass even if the contract never applied, as when no event in the run matches every."`
	EventTypes   []string   `json:"event_types" doc:"Event types of your own that the conditions name and the evidence may lack."`
	vacuity.Settings
}

// Contract returns the contract that the settings describe.
func (s *Settings) Contract() *Contract {
	c := &Contract{
		Never: condition(s.Never), After: condition(s.After), Eventually: condition(s.Eventually),
		Every: condition(s.Every), Require: condition(s.Require),
		PrecededBy: condition(s.PrecededBy), FollowedBy: condition(s.FollowedBy),
		Count: condition(s.Count), SuchThat: string(s.SuchThat), CancelledBy: condition(s.CancelledBy),
		Same: string(s.Same), Once: s.Once, AllowVacuous: s.AllowVacuous, EventTypes: s.EventTypes,
		Settings: s.Settings,
	}
	if s.Sum != "" {
		c.Sum = &Sum{Amount: string(s.Sum), AtMost: s.AtMost, AtLeast: s.AtLeast}
	} else {
		c.AtMost, c.AtLeast = whole(s.AtMost), whole(s.AtLeast)
	}
	return c
}

func whole(bound *float64) *int {
	const most = 1 << 62
	if bound == nil {
		return nil
	}
	return new(int(max(-most, min(*bound, most))))
}

func condition(text check.Expr) Condition {
	if text == "" {
		return nil
	}
	return HCL(text)
}

// Validate refuses a block that is in none of the forms.
func (s *Settings) Validate() error {
	for i, bound := range []*float64{s.AtMost, s.AtLeast} {
		if s.Sum == "" && bound != nil && *bound != math.Trunc(*bound) {
			return check.BadSetting([]string{"at_most", "at_least"}[i], "must be a whole number, not the number %v; to bound an amount, add sum", *bound)
		}
	}
	err := s.Contract().Validate()
	if bad, ok := errors.AsType[*SettingError](err); ok && bad.Setting != "" {
		return check.BadSetting(bad.Setting, "%s", bad.Problem)
	}
	return err
}

// IsZero reports whether the block has none of the settings.
func (s *Settings) IsZero() bool { return reflect.ValueOf(*s).IsZero() }
