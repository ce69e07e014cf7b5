package api

import "github.com/evpipe/evpipe/core/check/ranking"

// RankOptions are the arguments of Rank.
type RankOptions struct {
	// Paths are as in ShowOptions.
	Paths []string
	// Names, if set, has a name for the system in each path.
	Names []string
	Reading
	// Metrics, Systems and Suites narrow the ranking to those of these names.
	Metrics, Systems, Suites []string
	// OneSuite takes all results to be on one suite, whatever it is called in each.
	OneSuite bool
	// ByColumn takes each column of scores to be a system, even if it is named like a metric.
	ByColumn bool
	// SharedCases leaves out the cases that some system lacks. Otherwise they are missing for it.
	SharedCases bool

	// These are as in DiffOptions.
	LowerIsBetter, HigherIsBetter                     []string
	Range                                             *[2]float64
	Ranges                                            map[string][2]float64
	OverReruns, Deterministic, MixedGrading, Markdown bool
}

// A Ranking says which systems are shown to be better than which.
type Ranking struct {
	ranking.Ranking
	// Notes say how the results were read, and Unread names the files that were not.
	Notes    []string `json:"notes"`
	Unread   []string `json:"unread"`
	Markdown string   `json:"markdown,omitempty"`
}
