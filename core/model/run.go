package model

import (
	"slices"
	"strings"
)

// A Run is one system version on one suite version. Its scores and traces are
// stored beside it, as they can be far larger than memory.
//
// An importer fills in what it knows. The fields marked "set by evpipe" are
// worked out from what it wrote, and verification works them out again.
type Run struct {
	ID       string `json:"id"`       // set by evpipe; unique in the bundle, without a slash
	Importer string `json:"importer"` // set by evpipe; the block's address, TYPE.NAME

	System     Versioned   `json:"system,omitzero"`
	Suite      Versioned   `json:"suite,omitzero"`
	Evaluators []Versioned `json:"evaluators,omitempty"`
	Sources    []Source    `json:"sources,omitempty"`
	Basis      Basis       `json:"basis"` // Imported or Computed; show RestsOn instead
	// Derived is set on the runs of an importer that has an input.
	Derived *Derivation `json:"derived,omitempty" format:"2"`
	// Runner names the registered runner that signed the run, or is "". It is
	// never stored: bundle.Open works it out from signatures.
	Runner string `json:"-"`

	// Incomplete gives each reason why the run is not whole. Nothing passes on it then.
	Incomplete []Note `json:"incomplete,omitempty"`
	// Failures are faults that the importer saw itself, such as a program that crashed. They fail the verdict.
	Failures []Note `json:"failures,omitempty"`
	// Notes are what else a reader should know. They are listed as not established.
	Notes []Note `json:"notes,omitempty"`
	// Error says why the importer broke. Such a run has no evidence. Set by evpipe.
	Error *Note `json:"error,omitempty"`

	// ExpectedCases is the block's expect_cases, or 0. Set by evpipe. A metric
	// that has fewer cases is missing the rest.
	ExpectedCases int `json:"expected_cases,omitempty"`
	// Uneven says that metrics may lack cases that others have, and that the
	// source cannot tell a scorer that broke from one that did not apply.
	Uneven bool `json:"uneven,omitempty"`
	// Metrics lists, by name, every metric that has scores.
	Metrics []Metric `json:"metrics,omitempty"`
	// Figures are what the producer states of the whole run with no per-case scores behind it.
	Figures []Figure `json:"figures,omitempty"`
	// Proofs are formal results. Claims read them, and checkers do not.
	Proofs []Proof `json:"proofs,omitempty"`

	Traces int `json:"traces,omitempty"` // set by evpipe
	// Withheld lists the dotted payload paths that were left out of events.
	Withheld []string `json:"withheld,omitempty"`
	// EventTypes lists the types of event that the source can show. Empty means any.
	EventTypes []string `json:"event_types,omitempty"`
	// Graph is the agent graph whose nodes the events name, if there is one.
	Graph *Graph `json:"graph,omitempty"`
	// ExitCode is that of the program that made the run, if evpipe ran one: the
	// first that is not 0, or -1 for a program that was killed.
	ExitCode *int `json:"exit_code,omitempty"`
}

// Uncounted is the reason why a run is incomplete when it is merged from parts,
// and only a count of its cases could show it to be whole. expect_cases lifts it.
var Uncounted = Define("run.uncounted", "it was read from a glob or folder that had {parts}, and a lost part would go unnoticed; set shards or expect_cases", "parts")

// WrongCount marks a run as incomplete because of expect_cases.
var WrongCount = Define("run.wrong_count", "it has {found} cases, and expect_cases says {expected}", "found", "expected")

// OpenEnd is the note on a run whose last value may be cut short. expect_cases,
// which is there to catch a cut, makes it a reason why the run is incomplete.
var OpenEnd = Define("run.open_end", "no line break follows the last value of {column}, which may be cut short; if the value is complete, end the file with a line break", "column")

// LeftOpen is the one kind of failure that gives insufficient, not fail: the
// producer makes decisions of its own, and neither passed nor failed these.
var LeftOpen = Define("run.left_open", "{producer} leaves open {what}", "producer", "what")

// UntracedTool is the note that an importer adds to a run for each tool whose calls leave no event.
// No rule that such a call could break passes on the run.
var UntracedTool = Define("run.untraced_tool", "calls of the tool {tool} are never traced", "tool")

// MaybeSplit is the note on a run in which one conversation may be spread over several traces.
// No rule passes on the run that an event in an earlier trace could break.
var MaybeSplit = Define("run.maybe_split", "traces that are checked separately may be parts of one conversation: {why}", "why")

// Unordered is the note on a run whose events may not be in the order in which they happened.
// No rule about their order passes on the run.
var Unordered = Define("run.unordered", "nothing confirms the order of the events: {why}", "why")

// AttemptsInIDs is the note on a run in which some trace's attempt is only in its id, after the last "#".
var AttemptsInIDs = Define("run.attempts_in_ids", "the tags of traces that have no run_started event, such as {trace}: only their ids give their cases and attempts", "trace")

// LimitsRules reports whether a note on a run keeps some rules from passing. Checkers know it by its code.
func (n Note) LimitsRules() bool {
	return n.Code == UntracedTool.Code || n.Code == MaybeSplit.Code || n.Code == Unordered.Code
}

// ExplainsGap reports whether a note on a run says why one of its traces may lack events.
func (n Note) ExplainsGap() bool { return strings.HasSuffix(n.Code, ".gap") && n.Args["why"] != "" }

// TellsOfCache reports whether the note says that some of a run's answers came from a cache.
func (n Note) TellsOfCache() bool { return strings.HasSuffix(n.Code, ".cached") }

// RestsOn returns the basis to show: Signed if a registered runner signed the run.
func (r *Run) RestsOn() Basis {
	if r.Runner != "" {
		return Signed
	}
	return r.Basis
}

// Complete reports whether the run is whole.
func (r *Run) Complete() bool { return len(r.Incomplete) == 0 && r.Error == nil }

// AbsentMeansMissing reports whether a case of the run that a metric lacks counts as missing there.
func (r *Run) AbsentMeansMissing() bool { return r.ExpectedCases > 0 || r.Uneven }

// HasEvidence reports whether there is anything in the run that a rule could meet.
func (r *Run) HasEvidence() bool { return len(r.Metrics) > 0 || r.Traces > 0 }

// CanShow reports whether the run's source could have recorded a type of event.
func (r *Run) CanShow(eventType string) bool {
	return len(r.EventTypes) == 0 || slices.Contains(r.EventTypes, eventType)
}

// Metric returns the named metric, if the run has scores for it.
func (r *Run) Metric(name string) (Metric, bool) {
	for _, m := range r.Metrics {
		if m.Name == name {
			return m, true
		}
	}
	return Metric{}, false
}

// MetricNames returns the names of the run's metrics, in order.
func (r *Run) MetricNames() []string {
	names := make([]string, len(r.Metrics))
	for i, m := range r.Metrics {
		names[i] = m.Name
	}
	return names
}

// A Versioned names a system, a suite or an evaluator.
type Versioned struct {
	Name    string `json:"name"`
	Version string `json:"version,omitempty"`
}

// A Source is a file that something was read from. Its path is a label:
// nothing opens a path that a bundle names.
type Source struct {
	Path   string `json:"path"`
	SHA256 string `json:"sha256"`
}

// A Basis says what a piece of evidence rests on.
type Basis string

// The bases.
const (
	Imported Basis = "imported" // another tool's word
	Computed Basis = "computed" // made by evpipe itself
	Signed   Basis = "signed"   // a run that a registered runner signed
	Attested Basis = "attested" // people's word: the policy, sign-offs, hazards and claims
)

// A Metric describes the scores of one name, as far as the producer says.
type Metric struct {
	Name string `json:"name"`
	// Scores counts the metric's scores, missing ones and repeats included. Set by evpipe.
	Scores int `json:"scores"`
	// Range is the scale that the producer declares. It is never taken from the data.
	Range         *[2]float64 `json:"range,omitempty"`
	LowerIsBetter bool        `json:"lower_is_better,omitempty"`
	// Unit marks an amount with no upper bound, such as seconds, as against a quality score.
	Unit string `json:"unit,omitempty"`
	// Evaluator names the one of the run's Evaluators that gave the scores, if an evaluator block says so.
	Evaluator string `json:"evaluator,omitempty"`
}

// Every importer gives usage under these names, for each case.
var (
	Latency      = Metric{Name: "latency_s", Unit: "seconds", LowerIsBetter: true}
	InputTokens  = Metric{Name: "input_tokens", Unit: "tokens", LowerIsBetter: true}
	OutputTokens = Metric{Name: "output_tokens", Unit: "tokens", LowerIsBetter: true}
	TotalTokens  = Metric{Name: "total_tokens", Unit: "tokens", LowerIsBetter: true}
	Cost         = Metric{Name: "cost_usd", Unit: "dollars", LowerIsBetter: true}
)

// A Figure is a corpus-level number, such as BLEU. It is not a mean of cases,
// so it has no interval and no rule can pass on it.
type Figure struct {
	Name  string  `json:"name"`
	Value float64 `json:"value"`
}
