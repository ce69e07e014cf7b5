package shards

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/sdk"
)

var (
	versionsDiffer   = sdk.Define("bundle.versions_differ", "its shards ran different versions of the {what}: {versions}", "what", "versions")
	inShards         = sdk.Define("bundle.in_shards", "in {bundles}: {note}", "bundles", "note")
	evaluatorsDiffer = sdk.Define("bundle.evaluators_differ", "that its shards were graded in the same way: they have different versions of {evaluators}", "evaluators")
	figuresLost      = sdk.Define("bundle.figures_lost", "corpus-level figures cannot be merged, and were left out: {names}", "names")
)

// describe gives a run all that its shards say of themselves, and returns its metrics.
func describe(run *sdk.RunWriter, shards []Shard, mixedVersions bool) ([]model.Metric, error) {
	run.System, run.Suite = shards[0].System, shards[0].Suite
	var systems, suites, graphs, figures []string
	for _, s := range shards {
		systems, suites = append(systems, s.System.Version), append(suites, s.Suite.Version)
		run.Evaluators = appendNew(run.Evaluators, s.Evaluators)
		run.Proofs = append(run.Proofs, s.Proofs...)
		run.Uneven = run.Uneven || s.Uneven
		run.Withheld = appendNew(run.Withheld, s.Withheld)
		if s.ExitCode != nil && (run.ExitCode == nil || *run.ExitCode == 0) {
			run.ExitCode = s.ExitCode
		}
		if s.Graph != nil {
			if graphs = append(graphs, s.Graph.Pin); run.Graph == nil || len(run.Graph.Definition) == 0 {
				run.Graph = s.Graph
			}
		}
		for _, figure := range s.Figures {
			figures = appendNew(figures, []string{figure.Name})
		}
	}
	run.Failures = gatherNotes(shards, func(s Shard) []model.Note { return s.Failures })
	run.Notes = gatherNotes(shards, func(s Shard) []model.Note { return s.Notes })
	run.Incomplete = gatherNotes(shards, func(s Shard) []model.Note { return s.Incomplete })
	report := run.MarkIncomplete
	if mixedVersions {
		report = run.AddNote
	}
	checkVersions(report, "system", systems)
	checkVersions(report, "suite", suites)
	checkVersions(report, "graph", graphs)
	checkGrading(report, run, shards)
	if len(shards) == 1 {
		run.Figures = shards[0].Figures
	} else if len(figures) > 0 {
		run.AddNote(figuresLost.With(model.List(figures)))
	}
	metrics, err := describeMetrics(run, shards)
	return metrics, cmp.Or(err, describeEventTypes(run, shards))
}

func appendNew[T any](list, more []T) []T {
	for _, item := range more {
		if !slices.ContainsFunc(list, func(held T) bool { return reflect.DeepEqual(held, item) }) {
			list = append(list, item)
		}
	}
	return list
}

// gatherNotes joins the shards' notes. Each speaks of its own shard, and so names it if there are several.
func gatherNotes(shards []Shard, notesOf func(Shard) []model.Note) (notes []model.Note) {
	holders := map[string][]string{}
	for _, s := range shards {
		for _, note := range notesOf(s) {
			// The writer counts a run's flawed traces again.
			if text := note.String(); !strings.HasPrefix(note.Code, "traces.") {
				if holders[text] == nil {
					notes = append(notes, note)
				}
				holders[text] = append(holders[text], s.Name)
			}
		}
	}
	for i, note := range notes {
		// Rules look for these by their codes.
		isSought := note.NeedsRule() || note.LimitsRules() || note.TellsOfCache() ||
			slices.Contains([]string{model.OpenEnd.Code, model.Subset.Code, model.Pattern.Code, model.AttemptsInIDs.Code}, note.Code)
		if len(shards) > 1 && !isSought {
			notes[i] = inShards.With(model.List(holders[note.String()]), note)
		}
	}
	return notes
}

func checkVersions(report func(model.Note), what string, versions []string) {
	if versions = slices.Compact(slices.Sorted(slices.Values(versions))); len(versions) > 1 {
		report(versionsDiffer.With(what, model.List(versions)))
	}
}

// checkGrading reports a pattern or a metric's declared evaluator that differs between shards. Any other evaluator
// that one shard has only in other versions than another does gets a note, since its version may follow the cases.
func checkGrading(report func(model.Note), run *sdk.RunWriter, shards []Shard) {
	var names []string
	var runs []*model.Run
	declared := map[string]bool{}
	for _, s := range shards {
		runs = append(runs, s.Run.Run)
		for _, metric := range s.Metrics {
			declared[metric.Evaluator] = true
		}
	}
	if patterns := model.ChangedPatterns(runs...); len(patterns) > 0 {
		report(versionsDiffer.With("patterns", model.List(patterns)))
	}
	for _, evaluator := range run.Evaluators {
		sameName := func(other model.Versioned) bool { return other.Name == evaluator.Name }
		if slices.ContainsFunc(shards, func(s Shard) bool {
			return slices.ContainsFunc(s.Evaluators, sameName) && !slices.Contains(s.Evaluators, evaluator)
		}) {
			names = appendNew(names, []string{evaluator.Name})
		}
	}
	if slices.ContainsFunc(names, func(name string) bool { return declared[name] }) {
		report(versionsDiffer.With("evaluators", model.List(names)))
	} else if len(names) > 0 {
		run.AddNote(evaluatorsDiffer.With(model.List(names)))
	}
}

func describeMetrics(run *sdk.RunWriter, shards []Shard) (metrics []model.Metric, err error) {
	type description struct {
		metric model.Metric
		from   string
	}
	described := map[string]description{}
	for _, s := range shards {
		for _, metric := range s.Metrics {
			metric.Scores = 0
			if first, seen := described[metric.Name]; !seen {
				described[metric.Name], metrics = description{metric, s.Name}, append(metrics, metric)
				run.DescribeMetric(metric)
			} else if !reflect.DeepEqual(first.metric, metric) {
				return nil, fmt.Errorf("%s and %s give the metric %q different ranges, units or directions, so they are not shards of one run",
					first.from, s.Name, metric.Name)
			}
		}
	}
	return metrics, nil
}

// describeEventTypes keeps the types that every shard could have shown.
func describeEventTypes(run *sdk.RunWriter, shards []Shard) error {
	for _, s := range shards {
		switch {
		case len(s.EventTypes) == 0:
		case len(run.EventTypes) == 0:
			run.EventTypes = slices.Clone(s.EventTypes)
		default:
			if run.EventTypes = slices.DeleteFunc(run.EventTypes, func(name string) bool { return !s.CanShow(name) }); len(run.EventTypes) == 0 {
				return fmt.Errorf("%s has no type of event in common with the other shards, so they are not shards of one run", s.Name)
			}
		}
	}
	return nil
}
