// Package contract decides rules about the order and content of the events in
// a run's traces. [Check] decides any number of them in one pass.
package contract

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/evpipe/evpipe/core/expr/vacuity"
)

// A Contract is a rule that must hold on each trace of a run. It takes exactly
// one of these forms:
//
//	Never [After]                      no event matches [after the first that matches After]
//	Eventually                         some event matches
//	Every, Require                     each selected event meets a condition
//	Every, PrecededBy [Same] [Once]    each has an earlier partner [that agrees on a value] [of its own]
//	Every, FollowedBy [Same] [Once]    each has a later partner, likewise
//	Count, AtMost or AtLeast [Same]    how many events match [for each value]
//	Count, Sum [Same]                  what their amounts add up to [for each value]
//
// After, PrecededBy and FollowedBy name an event's partners, and each takes Same and SuchThat. The first two take
// CancelledBy.
type Contract struct {
	Never, After           Condition
	Eventually             Condition
	Every, Require         Condition
	PrecededBy, FollowedBy Condition
	Count                  Condition
	// CancelledBy selects the events that void the earlier partners with their value of Same.
	CancelledBy Condition

	// Same is the HCL text of the value that events must agree on, or "".
	Same string
	// SuchThat is the HCL text of a condition on event and partner together, or "".
	SuchThat        string
	Once            bool
	AtMost, AtLeast *int
	Sum             *Sum

	// AllowVacuous lets the contract pass on a run where it applied to no event.
	AllowVacuous bool
	// EventTypes are types that the conditions may name although they are in
	// neither the vocabulary nor the evidence.
	EventTypes []string
	vacuity.Settings
	// Terse leaves out of the findings what the first revision of a checker did not put there.
	Terse bool
}

// A Sum bounds the total of an amount over the events that a contract counts.
type Sum struct {
	// Amount is the HCL text of a number.
	Amount string
	// AtMost and AtLeast stand for the shortest decimals that round to them.
	AtMost, AtLeast *float64
}

// bounds returns the limits on a count or a sum.
func (c *Contract) bounds() (atLeast, atMost *float64) {
	if c.Sum != nil {
		return c.Sum.AtLeast, c.Sum.AtMost
	}
	if c.AtLeast != nil {
		atLeast = new(float64(*c.AtLeast))
	}
	if c.AtMost != nil {
		atMost = new(float64(*c.AtMost))
	}
	return atLeast, atMost
}

func (c *Contract) hasFloor() bool   { return c.AtLeast != nil || c.Sum != nil && c.Sum.AtLeast != nil }
func (c *Contract) hasCeiling() bool { return c.AtMost != nil || c.Sum != nil && c.Sum.AtMost != nil }

// hasPartners reports whether the contract relates one event to another.
func (c *Contract) hasPartners() bool {
	return c.After != nil || c.PrecededBy != nil || c.FollowedBy != nil
}

// A SettingError says what is wrong with one setting of a contract.
type SettingError struct {
	// Setting is the name that a pipeline gives it, or "" for the contract as a whole.
	Setting string
	Problem string
}

func (e *SettingError) Error() string {
	if e.Setting == "" {
		return e.Problem
	}
	return e.Setting + ": " + e.Problem
}

// A clause is a condition under the name of its setting.
type clause struct {
	setting   string
	condition Condition
}

func given(clauses ...clause) []clause {
	return slices.DeleteFunc(clauses, func(c clause) bool { return c.condition == nil })
}

// subjects returns the conditions that pick a form. A valid contract has one.
func (c *Contract) subjects() []clause {
	return given(clause{"never", c.Never}, clause{"eventually", c.Eventually}, clause{"every", c.Every}, clause{"count", c.Count})
}

// companions returns the other conditions. A valid contract has one at most.
func (c *Contract) companions() []clause {
	return given(clause{"after", c.After}, clause{"require", c.Require},
		clause{"preceded_by", c.PrecededBy}, clause{"followed_by", c.FollowedBy})
}

// canBeVacuous reports whether the contract says nothing of a run that lacks some event.
func (c *Contract) canBeVacuous() bool {
	return c.Every != nil || c.After != nil || c.Sum != nil || c.hasFloor() && c.Same != ""
}

// onlyDemands reports whether more events could only help the contract to hold.
func (c *Contract) onlyDemands() bool {
	return c.Eventually != nil || c.Count != nil && !c.hasCeiling() && c.Same == ""
}

// against returns the answer of a setting's condition that brings a trace nearer to a breach.
func (c *Contract) against(setting string) vacuity.Outcome {
	switch {
	case setting == "same" || setting == "sum":
		return vacuity.Either
	case setting == "such_that" && c.After == nil, setting == "cancelled_by" && c.After != nil:
		return vacuity.False
	case c.onlyDemands() || setting == "require" || setting == "preceded_by" || setting == "followed_by":
		return vacuity.False
	case c.hasFloor():
		return vacuity.Either
	}
	return vacuity.True
}

// Validate returns a *SettingError if the contract is not in one of the forms,
// or a condition cannot be compiled.
func (c *Contract) Validate() error {
	_, err := newMonitor(c, newCursor(nil))
	return err
}

func (c *Contract) checkForm() error {
	subjects, companions := c.subjects(), c.companions()
	if len(subjects) == 0 {
		return &SettingError{Problem: "a contract needs one of never, eventually, every and count"}
	}
	paired := c.PrecededBy != nil || c.FollowedBy != nil
	atLeast, atMost := c.bounds()
	for _, fault := range []struct {
		is               bool
		setting, problem string
	}{
		{len(subjects) > 1, subjects[len(subjects)-1].setting, "a contract takes one form; move " + subjects[0].setting + " to a block of its own"},
		{c.After != nil && c.Never == nil, "after", "it goes only with never"},
		{c.Require != nil && c.Every == nil, "require", "it goes only with every"},
		{c.PrecededBy != nil && c.Every == nil, "preceded_by", "it goes only with every"},
		{c.FollowedBy != nil && c.Every == nil, "followed_by", "it goes only with every"},
		{c.Sum != nil && c.Count == nil, "sum", "it goes only with count, which selects the events to add up"},
		{c.Sum != nil && (c.AtMost != nil || c.AtLeast != nil), "sum", "it has bounds of its own, and takes none on the count"},
		{c.AtMost != nil && c.Count == nil, "at_most", "it goes only with count"},
		{c.AtLeast != nil && c.Count == nil, "at_least", "it goes only with count"},
		{c.Every != nil && len(companions) == 0, "every", "it needs one of require, preceded_by and followed_by"},
		{len(companions) > 1, "every", "it takes one of require, preceded_by and followed_by; give each a block of its own"},
		{c.Same != "" && !c.hasPartners() && c.Count == nil, "same", "it goes only with preceded_by, followed_by, after or count"},
		{c.SuchThat != "" && !c.hasPartners(), "such_that", "it goes only with preceded_by, followed_by or after; for a condition on one event, use require"},
		{c.CancelledBy != nil && c.PrecededBy == nil && c.After == nil, "cancelled_by", "it goes only with preceded_by or after"},
		{c.Once && !paired, "once", "it goes only with preceded_by or followed_by"},
		{c.Count != nil && atMost == nil && atLeast == nil, "count", "it needs at_most or at_least"},
		{atMost != nil && !(*atMost >= 0 && *atMost <= math.MaxFloat64), "at_most", "it must be 0 or more"},
		{c.AtLeast != nil && *c.AtLeast < 1, "at_least", "it must be 1 or more, or it demands nothing"},
		{atLeast != nil && !(*atLeast > 0 && *atLeast <= math.MaxFloat64), "at_least", "it must be above 0, or it demands nothing"},
		{atLeast != nil && atMost != nil && *atLeast > *atMost, "at_least", "it is above at_most, so no trace could pass"},
	} {
		if fault.is {
			return &SettingError{fault.setting, fault.problem}
		}
	}
	return nil
}

// form names the contract's form, as in "every_preceded_by_same", and lists the
// values of its settings in that order.
func (c *Contract) form() (name string, values []any) {
	var words []string
	add := func(setting string, value any) { words, values = append(words, setting), append(values, value) }
	for _, clause := range append(c.subjects(), c.companions()...) {
		add(clause.setting, fmt.Sprint(clause.condition))
	}
	if c.Sum != nil {
		add("sum", c.Sum.Amount)
	}
	atLeast, atMost := c.bounds()
	if c.AtLeast != nil {
		add("at_least", *c.AtLeast)
	} else if atLeast != nil {
		add("at_least", inFull(*atLeast))
	}
	if c.AtMost != nil {
		add("at_most", *c.AtMost)
	} else if atMost != nil {
		add("at_most", inFull(*atMost))
	}
	if c.Same != "" {
		add("same", c.Same)
	}
	if c.Once {
		words = append(words, "once")
	}
	if c.SuchThat != "" {
		add("such_that", c.SuchThat)
	}
	if c.CancelledBy != nil {
		add("cancelled_by", c.CancelledBy.String())
	}
	return strings.Join(words, "_"), values
}
