package page

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/evpipe/evpipe/core/bundle"
	"github.com/evpipe/evpipe/core/export/graph"
	"github.com/evpipe/evpipe/core/internal/htmlzip"
	"github.com/evpipe/evpipe/core/keys"
	"github.com/evpipe/evpipe/core/model"
)

// How much is laid out. The page counts the rest, and its bundle has it all.
const (
	mostDecisions = 500
	mostRuns      = 200
	mostGaps      = 4 // on the first screen
)

// A report is what the templates show.
type report struct {
	*bundle.Bundle
	Pins    model.Pins
	Version string

	Decisions limited[decision]
	Scores    limited[runScores]
	Traces    []traceSurvey // one for each run
	Graph     *graph.Graph
	Argument  []branch
	Rules     []policyGroup

	data island
}

// An island is what the script needs beside the bundle.
type island struct {
	Runs     []islandRun `json:"runs"`
	Findings []citation  `json:"findings"`
	// Graph and Record are the text of the downloads.
	Graph  string `json:"graph"`
	Record string `json:"record"`
	Name   string `json:"name"` // of the downloads

	Tones     map[string]string `json:"tones"`
	PieceSize int               `json:"pieceSize"`
}

type islandRun struct {
	ID       string                   `json:"id"`
	Segments map[string]bundle.Extent `json:"segments"`
	Metrics  []islandMetric           `json:"metrics"`
	Traces   traceSurvey              `json:"traces"`
	Rulings  []ruling                 `json:"rulings"` // on its traces
}

// A limited list counts what it leaves out.
type limited[T any] struct {
	Shown []T
	More  int
}

func limit[T any](all []T, most int) limited[T] {
	shown := all[:min(len(all), most)]
	return limited[T]{shown, len(all) - len(shown)}
}

func newReport(b *bundle.Bundle, pins model.Pins) (r *report, err error) {
	r = &report{Bundle: b, Pins: pins, Graph: graph.Of(b, pins)}
	if r.Traces, err = surveyTraces(b.Runs); err != nil {
		return nil, err
	}
	if r.Version, err = versionOf(b, r.Traces); err != nil {
		return nil, err
	}
	places := make(map[string]int, len(b.Runs))
	for i, run := range b.Runs {
		places[run.ID] = i
	}
	r.Decisions, r.data.Findings = describeDecisions(b.Judgment, places)
	readings := readingsOf(b.Judgment, places)
	if r.Scores, err = describeScores(b.Runs, readings); err != nil {
		return nil, err
	}
	if r.Rules, err = describePolicy(b); err != nil {
		return nil, err
	}
	r.Argument = argumentOf(r.Graph, b.Judgment)
	return r, r.fillIsland(readings)
}

func (r *report) fillIsland(readings readings) error {
	r.data.Runs = []islandRun{}
	for i, run := range r.Runs {
		extents, err := run.Extents()
		if err != nil {
			return err
		}
		rulings := []ruling{}
		for _, d := range r.Decisions.Shown {
			if d.Run == run.ID && d.Estimate == nil {
				rulings = append(rulings, d.ruling())
			}
		}
		r.data.Runs = append(r.data.Runs, islandRun{run.ID, extents, readings.metricsOf(i, run), r.Traces[i], rulings})
	}
	r.data.Tones, r.data.PieceSize = tones(), htmlzip.PieceSize
	var text bytes.Buffer
	if err := r.Graph.WriteJSON(&text); err != nil {
		return err
	}
	record, err := json.MarshalIndent(graph.RecordOf(r.Bundle, r.Pins), "", "  ")
	r.data.Graph, r.data.Record, r.data.Name = text.String(), string(record)+"\n", graph.Short(r.Digest())
	return err
}

// Title is the window's.
func (r *report) Title() string {
	return fmt.Sprintf("%s · %s · evpipe", r.Judgment.Verdict, cmp.Or(r.Subject(), graph.Short(r.Digest())))
}

// Subject names the systems that were decided on.
func (r *report) Subject() string {
	decided := map[string]bool{}
	for _, d := range r.Judgment.Decisions {
		decided[d.Run] = true
	}
	var names []string
	for _, run := range r.Runs {
		if name := run.System.Name; decided[run.ID] && name != "" && !slices.Contains(names, name) {
			if len(names) == 3 {
				return strings.Join(names, ", ") + " and others"
			}
			names = append(names, name)
		}
	}
	return strings.Join(names, ", ")
}

// Summary says in a sentence why the verdict is what it is.
func (r *report) Summary() string {
	binding := *r.Judgment
	binding.Decisions = slices.DeleteFunc(slices.Clone(binding.Decisions), func(d model.Decision) bool { return d.Advisory })
	advisory, notPassed := r.Judgment.CountAdvisory()
	switch {
	case advisory == 0:
		return summarise(&binding)
	case len(binding.Decisions) == 0:
		return "Nothing was asserted: every rule is advisory."
	}
	return fmt.Sprintf("%s That leaves out %s, of which %s did not pass.", summarise(&binding), count(advisory, "advisory decision"), grouped(notPassed))
}

func summarise(j *model.Judgment) string {
	of := func(n int, one, many string) string {
		if n == 1 {
			many = one
		}
		switch all := len(j.Decisions); {
		case all == 1:
			return "The only decision " + one
		case n == all:
			return fmt.Sprintf("All %s %s", count(all, "decision"), many)
		default:
			return fmt.Sprintf("%s of %s %s", grouped(n), count(all, "decision"), many)
		}
	}
	switch {
	case j.Count(model.Fail) > 0:
		return of(j.Count(model.Fail), "fails.", "fail.")
	case j.Count(model.Error) > 0:
		return of(j.Count(model.Error), "could not be made.", "could not be made.")
	case j.Verdict == model.Failed:
		return "Nothing was asserted: the pipeline has no checker."
	case j.Verdict == model.Pending:
		return of(len(j.Decisions)-j.Count(model.Pass), "is", "are") + " unsettled. This is not a pass."
	}
	waived := 0
	for _, d := range j.Decisions {
		if d.Label() == string(model.Waived) {
			waived++
		}
	}
	if waived > 0 {
		return of(waived, "passes", "pass") + " only by a waiver."
	}
	return of(len(j.Decisions), "passes.", "pass.")
}

// A tally counts the decisions or traces that have one label.
type tally struct {
	Label string
	Count int
}

// Tallies counts the decisions by label, worst first.
func (r *report) Tallies() (all []tally) {
	for _, d := range r.Judgment.WorstFirst() {
		at := slices.IndexFunc(all, func(t tally) bool { return t.Label == d.Label() })
		if at < 0 {
			at, all = len(all), append(all, tally{Label: d.Label()})
		}
		all[at].Count++
	}
	return all
}

// Gaps lists what the first screen should admit: faults in the evidence graph,
// then what was not established, less what a decision's own state says.
func (r *report) Gaps() limited[string] {
	var gaps []string
	for _, c := range r.Graph.Contradictions {
		// A contradicted claim is among the caveats.
		if !strings.HasPrefix(c.Nodes[0], graph.Claim.ID("")) {
			gaps = append(gaps, c.Why)
		}
	}
	for _, d := range r.Graph.Dangling {
		gaps = append(gaps, d.Source+": "+d.Why)
	}
	for _, caveat := range r.Judgment.NotEstablished {
		if caveat.Code != "decision.unsettled" {
			gaps = append(gaps, caveat.String())
		}
	}
	if len(gaps) > mostGaps {
		return limit(gaps, mostGaps-1) // the count of the rest takes a line
	}
	return limit(gaps, mostGaps)
}

// OpenScores returns how many runs' scores show unfolded: the first few that were decided, or else one.
func (r *report) OpenScores() int {
	open := 1
	for open < min(len(r.Scores.Shown), 3) && r.Scores.Shown[open].Decided {
		open++
	}
	return open
}

// Fingerprints names the keys that have signed.
func (r *report) Fingerprints() []string { return keys.Fingerprints(r.Signers) }

// Listed returns the runs to describe, those with a fault first.
func (r *report) Listed() limited[*bundle.Run] {
	return limit(slices.SortedStableFunc(slices.Values(r.Runs), func(a, b *bundle.Run) int {
		return cmp.Compare(len(b.Failures)+len(b.Incomplete), len(a.Failures)+len(a.Incomplete))
	}), mostRuns)
}

// TraceTallies counts all the traces by status.
func (r *report) TraceTallies() (all []tally) {
	for _, status := range []model.Status{model.Crashed, model.CutOff, model.Paused, model.Blocked, model.Unmarked, model.Completed} {
		t := tally{Label: string(status)}
		for _, survey := range r.Traces {
			t.Count += survey.statuses[status]
		}
		if t.Count > 0 {
			all = append(all, t)
		}
	}
	return all
}
