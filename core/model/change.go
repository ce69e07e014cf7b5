package model

import "slices"

// A RuleChange is one way in which a pipeline, or a file that it protects, differs from the base. It is for whoever
// reviews the change, and is never sealed, as it may quote settings that are no part of the policy.
type RuleChange struct {
	Effect Effect `json:"effect"`
	// About is a block, such as checker.threshold.accuracy, or a file.
	About   string `json:"about"`
	Message string `json:"message"`
}

// String returns the change in words, without its effect.
func (c RuleChange) String() string { return c.About + ": " + c.Message }

// An Effect is what a change does to passing.
type Effect string

// The effects.
const (
	Easier  Effect = "easier"
	Changed Effect = "changed" // it could be either
	Harder  Effect = "harder"
)

// Effects lists them in the order that a reviewer needs them.
var Effects = []Effect{Easier, Changed, Harder}

// Heading returns the title of a list of the changes that have this effect.
func (e Effect) Heading() string {
	if e == Changed {
		return "Other changes from the base"
	}
	return "Changes from the base that make passing " + string(e)
}

// SortChanges puts changes in the order of Effects.
func SortChanges(changes []RuleChange) {
	slices.SortStableFunc(changes, func(a, b RuleChange) int { return slices.Index(Effects, a.Effect) - slices.Index(Effects, b.Effect) })
}
