package command

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/evpipe/evpipe/core/bundle"
	"github.com/evpipe/evpipe/core/ingest/scorefile"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/program/reproduce"
	"github.com/evpipe/evpipe/core/sdk"
)

var (
	failed       = sdk.Define("command.failed", "{scenario}the program {problem}", "scenario", "problem")
	moreFailures = sdk.Define("command.more_failures", "and {count} more such failures", "count")
	unfinished   = sdk.Define("command.unfinished", "the program failed, so some of its evidence may be missing")
	runOnce      = sdk.Define("command.run_once", "that the program would give the same evidence again: it was run once")
	lopsided     = sdk.Define("command.lopsided", "{scenario}it gave no {what}, and other scenarios did", "scenario", "what")
	inScenario   = sdk.Define("command.in_scenario", "{scenario}{note}", "scenario", "note")
)

// mostNotes bounds each list of notes on a run.
const mostNotes = 10

// A gatherer joins the scenarios' evidence: one run, unless scores name several systems or suites.
type gatherer struct {
	in *sdk.Import
	reader

	runs     []*sdk.RunWriter
	traceIDs map[string]bool
	failures []model.Note
	broken   bool // some execution failed or wrote nothing
	// lacking has the first scenario that gave evidence, but none of a kind.
	lacking  map[string]*scenario
	given    map[string]bool
	exitCode int
	// handedOver says that some scenario's files were left for other importers.
	handedOver bool
}

func (g *gatherer) add(ctx context.Context, sc *scenario) error {
	first, err := g.evidenceOf(ctx, sc, sc.first, "")
	if first == nil {
		return err
	}
	defer first.Close()
	var again *reproduce.Comparison
	if sc.second != nil {
		if again, err = g.reproduce(ctx, sc, first); err != nil {
			return err
		}
	}
	if g.noteKinds(sc, first); len(first.Runs) == 0 {
		g.handedOver = true
	}
	for _, part := range first.Runs {
		if err := g.copy(ctx, sc, part, again); err != nil {
			return err
		}
	}
	return nil
}

// The kinds of evidence. A rule on one would pass over a scenario that gave only the other.
var kinds = []struct {
	name string
	isIn func(*sdk.Run) bool
}{
	{"events", func(run *sdk.Run) bool { return run.Traces > 0 }},
	{"scores", func(run *sdk.Run) bool { return len(run.Metrics) > 0 }},
}

func (g *gatherer) noteKinds(sc *scenario, evidence *bundle.Evidence) {
	for _, kind := range kinds {
		if slices.ContainsFunc(evidence.Runs, kind.isIn) {
			g.given[kind.name] = true
		} else if g.lacking[kind.name] == nil {
			g.lacking[kind.name] = sc
		}
	}
}

// evidenceOf reads an execution, and records a failure of its program. The
// evidence is nil if there is none, which is an error only if a program that ended well wrote nonsense.
func (g *gatherer) evidenceOf(ctx context.Context, sc *scenario, e *execution, when string) (*bundle.Evidence, error) {
	evidence, err := g.read(ctx, sc, e)
	if err != nil || e.failure != nil {
		e.showLog(ctx, sc.about())
	}
	var problems []string
	if e.failure != nil {
		problems, g.exitCode = append(problems, e.failure.Problem), cmp.Or(g.exitCode, e.failure.ExitCode)
	}
	switch {
	case err == nil || e.failure != nil && e.failure.ExitCode < 0 && errors.Is(err, errNoOutput) || errors.Is(err, errNoSpans):
	case e.failure == nil && !errors.Is(err, errNoOutput) && e.stale == nil:
		return nil, fmt.Errorf("%s%sthe program %w", sc.about(), when, err)
	default:
		problems = append(problems, err.Error())
	}
	if len(problems) > 0 {
		g.broken = true
		g.failures = append(g.failures, failed.With(sc.about()+when, strings.Join(problems, ", and ")))
	}
	return evidence, nil
}

func (g *gatherer) reproduce(ctx context.Context, sc *scenario, first *bundle.Evidence) (*reproduce.Comparison, error) {
	second, err := g.evidenceOf(ctx, sc, sc.second, "on its second run ")
	if second == nil {
		return new(reproduce.Comparison), err
	}
	defer second.Close()
	c, err := reproduce.Compare(ctx, first, second)
	if c.First != "" {
		g.failures = append(g.failures, reproduce.Failed.With(sc.about(), c.First))
	}
	return &c, err
}

func (g *gatherer) runFor(part *sdk.Run) *sdk.RunWriter {
	system, suite := cmp.Or(part.System.Name, g.System), cmp.Or(part.Suite.Name, g.Suite)
	for _, run := range g.runs {
		if run.System.Name == system && run.Suite.Name == suite {
			return run
		}
	}
	run := g.in.NewRun()
	run.System.Name, run.Suite.Name, run.Counted = system, suite, true
	g.runs = append(g.runs, run)
	return run
}

func (g *gatherer) copy(ctx context.Context, sc *scenario, part *sdk.Run, again *reproduce.Comparison) error {
	run := g.runFor(part)
	run.Counted = run.Counted && !slices.ContainsFunc(part.Notes, func(n model.Note) bool { return n.Code == bundle.UnmarkedTraces.Code })
	run.Incomplete, run.Notes = passOn(run.Incomplete, part.Incomplete, sc), passOn(run.Notes, part.Notes, sc)
	part.Evidence().OnRead = func(int) { sdk.Alive(ctx) }
	for _, metric := range part.Metrics {
		run.DescribeMetric(metric)
	}
	err := part.EachScore(nil, func(score sdk.Score) error {
		run.AddScore(score)
		return nil
	})
	return cmp.Or(err, part.VisitTraces(sdk.TraceVisitor{
		Event: func(_ *sdk.Trace, _ int, event sdk.Event) error {
			run.AddEvent(event.Text)
			return nil
		},
		End: func(t *sdk.Trace) error {
			trace := sdk.Trace{ID: sc.traceID(t.ID), Gaps: t.Gaps}
			if again != nil {
				trace.Reproduced = new(again.Digests[t.ID] == t.Digest)
			}
			run.EndTrace(trace)
			return g.claim(sc, trace.ID)
		},
	}), run.Err())
}

// passOn adds a scenario's notes to a run's, up to a limit. It leaves out those
// that count traces, which the run makes again over all of them.
func passOn(notes, more []model.Note, sc *scenario) []model.Note {
	for _, note := range more {
		if strings.HasPrefix(note.Code, "traces.") || len(notes) >= mostNotes && !note.LimitsRules() {
			continue
		}
		if note.LimitsRules() {
			if slices.ContainsFunc(notes, func(n model.Note) bool { return n.Code == note.Code && n.Args["tool"] == note.Args["tool"] }) {
				continue
			}
		} else if sc.name != "" {
			note = inScenario.With(sc.about(), note)
		}
		notes = append(notes, note)
	}
	return notes
}

// traceID puts the scenario's name before an id from its output.
func (sc *scenario) traceID(id string) string {
	switch {
	case sc.name == "":
		return id
	case id == mainID || id == sc.name:
		return sc.name
	}
	return sc.name + "/" + id
}

func (g *gatherer) claim(sc *scenario, id string) error {
	if sc.name == "" {
		return nil // the reader has seen to it
	}
	if g.traceIDs[id] {
		return fmt.Errorf("%stwo traces would have the id %q; rename one", sc.about(), id)
	}
	g.traceIDs[id] = true
	return nil
}

// finish records on the runs how the program fared.
func (g *gatherer) finish() error {
	if more := len(g.failures) - mostNotes; more > 0 {
		g.failures = append(g.failures[:mostNotes], moreFailures.With(more))
	}
	if len(g.runs) == 0 && g.handedOver {
		g.runs = append(g.runs, g.in.NewRun()) // evpipe moves what this says of the program to the runs in those files
	} else if len(g.runs) == 0 {
		return errors.New(g.failures[0].String())
	}
	g.runs[0].Failures = g.failures
	for i, run := range g.runs {
		if g.exitCode != 0 || len(g.ExitCodes) == 0 { // a bundle takes any code but 0 for a failure
			run.ExitCode = &g.exitCode
		}
		run.EventTypes = slices.Compact(slices.Sorted(slices.Values(g.EventTypes)))
		if i > 0 && len(g.failures) > 0 {
			run.Failures = g.failures[:1] // each run may be taken out of the bundle alone
		}
		if g.broken {
			run.MarkIncomplete(unfinished.With())
		}
		for _, kind := range kinds {
			if sc := g.lacking[kind.name]; sc != nil && g.given[kind.name] {
				run.MarkIncomplete(lopsided.With(sc.about(), kind.name))
			}
		}
		if !g.Sparse {
			scorefile.MarkIfUneven(run)
		}
		if !g.runsTwice() && g.MaxRounds == nil {
			run.AddNote(runOnce.With())
		}
	}
	return nil
}
