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
	"github.com/evpipe/evpipe/core/internal/scoreview"
	"github.com/evpipe/evpipe/core/keys"
	"github.com/evpipe/evpipe/core/model"
)

// How much is laid out. The page counts the rest, and its bundle has it all.
const (
	mostDecisions = 500
	mostRuns      = 200
)

// A report is what the templates show.
type report struct {
	*bundle.Bundle
	Pins    model.Pins
	Version string

	Decisions limited[*decision]
	Judges    limited[*judge]
	Scores    *scores
	Traces    []traceSurvey // one for each run
	Graph     *graph.Graph
	Argument  []branch
	Rules     []policyGroup

	data island
	// These two are by run's id, and files is by block.
	places  map[string]int
	rulings map[string][]ruling
	files   map[string][]dataFile
}

// An island is what the script needs beside the bundle.
type island struct {
	Runs []islandRun `json:"runs"`
	// FirstCited is the place of the run with the first trace that breaks a rule, or else the first that is cited.
	FirstCited *int `json:"firstCited"`
	// Views has the one to open on first.
	Views        []told   `json:"views"`
	AnswerFields []string `json:"answerFields"`
	TraceField   string   `json:"traceField"`
	Drawing      drawing  `json:"drawing"`
	// Graph and Record are the text of the downloads.
	Graph  string `json:"graph"`
	Record string `json:"record"`
	Name   string `json:"name"` // of the downloads

	Tones     map[string]string `json:"tones"`
	PieceSize int               `json:"pieceSize"`
}

type islandRun struct {
	ID       string                   `json:"id"`
	System   string                   `json:"system"`
	Segments map[string]bundle.Extent `json:"segments"`
	// Keep says how to keep the text of its cases, and KeepInput that of its users. Either may be "".
	Keep      string      `json:"keep"`
	KeepInput string      `json:"keepInput"`
	Withheld  []string    `json:"withheld,omitempty"`
	Traces    traceSurvey `json:"traces"`
	Rulings   []ruling    `json:"rulings"` // on its traces
	// Traced has the places of the runs with the traces behind its scores.
	Traced []int `json:"traced"`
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

// newReport describes a bundle. Carried is the copy of it in the page, whose entries may lie at other offsets.
func newReport(b *bundle.Bundle, carried *bundle.Evidence, pins model.Pins) (r *report, err error) {
	r = &report{Bundle: b, Pins: pins, Graph: graph.Of(b, pins)}
	if r.Traces, err = surveyTraces(b.Runs); err != nil {
		return nil, err
	}
	if r.Version, err = versionOf(b, r.Traces); err != nil {
		return nil, err
	}
	r.places = make(map[string]int, len(b.Runs))
	for i, run := range b.Runs {
		r.places[run.ID] = i
	}
	decisions := inReadingOrder(b.Judgment)
	if r.Scores, err = describeScores(scoreview.New(b.Policy, decisions, b.Runs), r.places); err != nil {
		return nil, err
	}
	if r.files, err = readFiles(b); err != nil {
		return nil, err
	}
	r.Judges = describeJudges(decisions)
	r.describeDecisions(decisions)
	r.data.Drawing = r.newDrawing()
	modules := modulesOf(b.Context.Origins)
	for _, row := range r.Decisions.Shown {
		if row.Runs = r.data.Drawing.linksTo(row.Reads()); row.Run != "" && !strings.HasPrefix(row.Block, "importer.") {
			row.Module = moduleOf(modules, row.Checker)
		}
	}
	r.Rules, r.Argument = describePolicy(b, r.files, modules), argumentOf(r.Graph, b.Judgment, r.data.Drawing)
	return r, r.fillIsland(carried)
}

func (r *report) fillIsland(carried *bundle.Evidence) error {
	r.data.Runs = []islandRun{}
	for i, run := range r.Runs {
		extents, err := carried.Runs[i].Extents()
		if err != nil {
			return err
		}
		rulings := append([]ruling{}, r.rulings[run.ID]...)
		r.data.Runs = append(r.data.Runs, islandRun{run.ID, run.System.Name, extents, howToKeep(run), howToKeepInput(run, r.Policy), run.Withheld, r.Traces[i], rulings, r.traced(run.ID)})
	}
	r.data.Views, r.data.AnswerFields = r.Scores.told(), scoreview.AnswerFields
	r.data.Tones, r.data.PieceSize, r.data.TraceField = tones(), htmlzip.PieceSize, model.TraceField
	var text bytes.Buffer
	if err := r.Graph.WriteJSON(&text); err != nil {
		return err
	}
	record, err := json.MarshalIndent(graph.RecordOf(r.Bundle, r.Pins), "", "  ")
	r.data.Graph, r.data.Record, r.data.Name = text.String(), string(record)+"\n", graph.Short(r.Digest())
	return err
}

// traced returns the place of a run if it has traces, and else those of the nearest that it is derived from which have.
func (r *report) traced(id string) []int {
	found, seen := []int{}, map[string]bool{}
	for queue := []string{id}; len(queue) > 0; queue = queue[1:] {
		place, known := r.places[queue[0]]
		if !known || seen[queue[0]] {
			continue
		}
		if seen[queue[0]] = true; r.Runs[place].Traces > 0 {
			found = append(found, place)
		} else {
			queue = append(queue, r.Runs[place].InputIDs()...)
		}
	}
	return found
}

// Title is the window's.
func (r *report) Title() string {
	return fmt.Sprintf("%s · %s · evpipe", r.Judgment.Verdict, cmp.Or(r.Subject(), graph.Short(r.Digest())))
}

// ProjectCheckers names the checkers that run the project's own code, which only a pipeline can replay.
func (r *report) ProjectCheckers() string {
	var names []string
	for _, block := range r.Policy.Checkers {
		if block.IsProject() {
			names = append(names, block.Address())
		}
	}
	if names == nil {
		return ""
	}
	return model.List(names)
}

// Fingerprints names the keys that have signed.
func (r *report) Fingerprints() []string { return keys.Fingerprints(r.Signers) }

// Listed returns the runs to describe, those with a fault first.
func (r *report) Listed() limited[*bundle.Run] {
	return limit(slices.SortedStableFunc(slices.Values(r.Runs), func(a, b *bundle.Run) int {
		return cmp.Compare(len(b.Failures)+len(b.Incomplete), len(a.Failures)+len(a.Incomplete))
	}), mostRuns)
}

// The labels of the traces that a failing decision cites.
const (
	withBreach       = "with a breach"
	orMoreWithBreach = "or more with a breach"
)

// TraceTallies counts the traces that break a rule, and then all of them by status.
func (r *report) TraceTallies() (all []tally) {
	breaching := tally{Label: withBreach}
	for _, rulings := range r.rulings {
		cited := map[string]bool{}
		for _, said := range rulings {
			if said.Label == string(model.Fail) {
				if said.addCited(cited); said.Partial {
					breaching.Label = orMoreWithBreach
				}
			}
		}
		breaching.Count += len(cited)
	}
	if breaching.Count > 0 {
		all = append(all, breaching)
	}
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
