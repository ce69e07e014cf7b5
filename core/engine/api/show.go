package api

import (
	"bytes"

	"github.com/evpipe/evpipe/core/canon"
	"github.com/evpipe/evpipe/core/check/cases"
	"github.com/evpipe/evpipe/core/model"
)

// A RunLabel says which run is meant, and whether it is whole.
type RunLabel struct {
	ID       string   `json:"id"`
	System   string   `json:"system"`
	Suite    string   `json:"suite"`
	Sources  []string `json:"sources"`
	Complete bool     `json:"complete"`
	// Incomplete gives each reason why the run is not whole.
	Incomplete []string `json:"incomplete"`
	// Failures are faults that the importer saw itself, such as failing tests.
	Failures []string `json:"failures"`
}

// A RunOverview describes one run.
type RunOverview struct {
	RunLabel
	// Bundle is the bundle that the run is in, if it is in one.
	Bundle string `json:"bundle,omitempty"`
	// Notes are all that a reader should know: Incomplete, then Failures, then Remarks.
	Notes   []string `json:"notes"`
	Remarks []string `json:"-"`

	Metrics []MetricOverview `json:"metrics"`
	// Figures are the producer's corpus-level numbers. They are not means of cases.
	Figures    []model.Figure  `json:"figures"`
	Traces     []TraceOverview `json:"traces"`
	EventTypes map[string]int  `json:"event_types"`
	Timeline   *Timeline       `json:"timeline,omitempty"`
	Proofs     ProofCounts     `json:"proofs"`

	// Statuses counts all the traces by how they ended, even if Traces lists only some.
	Statuses map[model.Status]int `json:"-"`

	// Tools, and PayloadFields by type of event, are the names that a rule can use.
	// Withheld lists the paths that it cannot.
	Tools         []ToolOverview            `json:"tools"`
	PayloadFields map[string][]PayloadField `json:"payload_fields"`
	Withheld      []string                  `json:"withheld"`
}

// ProofCounts counts a run's formal results by outcome.
type ProofCounts struct {
	Proved  int `json:"proved"`
	Refuted int `json:"refuted"`
	Unknown int `json:"unknown"`
}

// A MetricOverview describes one metric of a run.
type MetricOverview struct {
	cases.Summary
	// Scores counts attempts, missing ones included.
	Scores int `json:"scores"`
	// Unscored counts those of them that have no score.
	Unscored int `json:"unscored"`
	// Range is the scale that the interval rests on; nil if there is no interval.
	Range *[2]float64 `json:"range"`
	// Worst lists the worst cases on request, and then any that lack a score.
	Worst []CaseOverview `json:"worst,omitempty"`

	// Direction says which way is better.
	Direction cases.Direction `json:"-"`
	// DirectionDeclared says that the user or a file gave the direction, so it is no guess from the name.
	DirectionDeclared bool `json:"-"`
}

// A CaseOverview is one case's mean score, or nil if an attempt has none, and the fields that were kept of it.
type CaseOverview struct {
	Case   string            `json:"case"`
	Value  *float64          `json:"value"`
	Fields map[string]string `json:"fields,omitempty"`
}

// A PayloadField describes a field of some events, and none of its values.
type PayloadField struct {
	// Path is dotted, and passes through lists. A * stands for keys that look like data.
	Path string `json:"path"`
	// Types are among string, number, bool, null, list and object.
	Types []string `json:"types"`
	// Events counts those that have the field.
	Events int `json:"events"`
	// Withheld says that the field, or some of it, was left out. A rule that reads it does not pass.
	Withheld bool `json:"withheld"`
}

// A ToolOverview describes the calls of one tool.
type ToolOverview struct {
	Name  string `json:"name"`
	Calls int    `json:"calls"`
	// Fields are those in the args of its calls, and in its results.
	Fields []PayloadField `json:"fields"`
}

// ShowOptions are the arguments of Show.
type ShowOptions struct {
	// Paths are files, folders, globs, or "latest" or the start of a digest in the store here.
	Paths []string
	Reading
	// Trace, if set, is the id of a trace whose events are wanted.
	Trace string
	// Cases is how many of each metric's worst cases are wanted.
	Cases int
	// These are as in DiffOptions.
	LowerIsBetter, HigherIsBetter []string
	Range                         *[2]float64
	Ranges                        map[string][2]float64
	// FewTraces lists only the first ten traces of each status, and the one in Trace, so memory does not grow with them.
	FewTraces bool
}

// An Overview is what some files hold. It decides nothing.
type Overview struct {
	Runs    []*RunOverview `json:"runs"`
	Bundles []BundleClaim  `json:"bundles"`
	// Unread lists the files in folders that no run was read from.
	Unread []string `json:"unread"`
	Notes  []string `json:"notes"`
	// Fields says what each column or key of a file was read as, for the importers that tell.
	Fields []model.Field `json:"fields"`
}

// A BundleClaim is what a whole bundle says of itself. Only Verify replays it.
type BundleClaim struct {
	Path    string        `json:"path"`
	Digest  string        `json:"digest"`
	Verdict model.Verdict `json:"stated_verdict"`
	Tally   string        `json:"stated_decisions"`
	// Replayed is always false. It is there so that no script takes this for a verification.
	Replayed bool `json:"replayed"`
}

// Reading says how a command that has no pipeline reads its files.
type Reading struct {
	// As names the importer. By default each file's content decides.
	As string
	// Settings are the importer's own, each an HCL literal or plain text.
	Settings map[string]string
	// Plugins, if set, is a pipeline whose outside importers are used too.
	Plugins *Source
}

// A TraceOverview describes a trace without its events.
type TraceOverview struct {
	ID         string       `json:"id"`
	Digest     string       `json:"digest"`
	Events     int          `json:"events"`
	Status     model.Status `json:"status"`
	Gaps       []string     `json:"gaps,omitempty"`
	Reproduced *bool        `json:"reproduced,omitempty"`
}

// A Timeline is the events of one trace, as c1 text, from its start.
type Timeline struct {
	Trace  string      `json:"trace"`
	Events []EventText `json:"events"`
	// Omitted counts the later events that were past the limit.
	Omitted int `json:"omitted"`
}

// An EventText is an event as c1 text, or nil for none.
type EventText []byte

// MarshalJSON puts NaN and the infinities in quotes: c1 has them, and JSON does not.
func (e EventText) MarshalJSON() ([]byte, error) {
	if len(e) == 0 {
		return []byte("null"), nil
	}
	var out []byte
	for rest := []byte(e); len(rest) > 0; {
		n, quote := 1, ""
		if rest[0] == '"' {
			n = canon.Skip(rest, 0)
		}
		for _, word := range []string{"NaN", "Infinity", "-Infinity"} {
			if bytes.HasPrefix(rest, []byte(word)) {
				n, quote = len(word), `"`
			}
		}
		out, rest = append(append(append(out, quote...), rest[:n]...), quote...), rest[n:]
	}
	return out, nil
}
