package lmeval

import (
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/evpipe/evpipe/core/ingest"
	"github.com/evpipe/evpipe/core/ingest/jsonio"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/sdk"
)

var (
	noSamples   = model.Define("lmeval.no_samples", "no samples of {task} were found beside {file}, so there are no cases; run lm-eval with --log_samples, and keep its files together under their own names", "task", "file")
	ambiguous   = model.Define("lmeval.ambiguous", "the samples beside {file} could belong to another results file there; give each evaluation its own folder", "file")
	noResults   = model.Define("lmeval.no_results", "no results file with the samples' timestamp lists {task}, so the number of cases and the metrics are unknown; keep the results file beside the samples, under its own name", "task")
	doubledRows = model.Define("lmeval.doubled", "{count} repeat a document under the same filter; give each evaluation its own folder, and run it again", "count")
	noCount     = model.Define("lmeval.no_count", "the results file does not say how many documents were evaluated")
	noNumber    = model.Define("lmeval.no_number", "the results file states no number for {metric}, although every row has one", "metric")
	notMean     = model.Define("lmeval.not_mean", "{metric} is not a mean of its cases, so it is shown as a summary figure, which no rule can pass on", "metric")
)

// An evaluation is one call of lm-eval. It gives a run for each task, and for each group that has a figure.
type evaluation struct {
	in   *sdk.Import
	keep ingest.Keep

	results  *sdk.File // nil if none was found
	samples  []part
	unpaired bool // there are samples, but not surely these results'

	header header
	tasks  []*task
	byName map[string]*task
}

type task struct {
	name     string
	run      *sdk.RunWriter
	isStated bool // the results file has it
	sources  sdk.Files

	table     ingest.Table
	filters   []*filterRows
	notScalar map[string]bool // metrics whose rows hold raw material, such as a pair of labels
	doubled   int
	size      int             // the most values that any metric has, which is the task's weight in a group
	scored    map[string]bool // metrics that were written as scores
}

func (e *evaluation) read() error {
	e.byName = map[string]*task{}
	if e.results != nil {
		if err := e.readResults(); err != nil {
			return err
		}
	}
	for _, p := range e.samples {
		if err := e.readSamples(p); err != nil {
			return err
		}
	}
	for _, t := range e.tasks {
		if t.isStated {
			e.checkRows(t)
			e.writeStated(t)
			e.header.noteSubset(t.run, slices.Contains(slices.Collect(maps.Values(t.scored)), true), t)
		} else {
			e.writeUnstated(t)
		}
		t.run.Flush()
	}
	for _, name := range e.header.names() {
		if e.header.isGroup(name) {
			e.writeGroup(name)
		}
	}
	return nil
}

func (e *evaluation) readResults() error {
	hasSamples := false
	err := ingest.ReadDocument(e.in, *e.results, func(s *jsonio.Stream) (err error) {
		e.header, hasSamples, err = readHeader(s)
		return err
	})
	if err != nil {
		return err
	}
	for _, name := range e.header.names() {
		if !e.header.isGroup(name) {
			t := e.task(name)
			t.isStated = true
			for _, filter := range e.header.filters(name) {
				t.filter(filter)
			}
		}
	}
	if !hasSamples {
		return nil
	}
	e.samples = nil // any beside it are copies, or another evaluation's
	return ingest.ReadDocument(e.in, *e.results, func(s *jsonio.Stream) error {
		return s.Object(func(key string) error {
			if key != "samples" {
				return nil
			}
			return e.readByTask(s, part{File: *e.results})
		})
	})
}

func (e *evaluation) newRun(name string) *sdk.RunWriter {
	run := e.in.NewRun()
	if e.results != nil {
		e.in.AddSource(run, *e.results)
	}
	run.System, run.Suite, run.Evaluators = e.header.system(), e.header.suite(name), e.header.evaluators()
	return run
}

func (e *evaluation) task(name string) *task {
	if e.byName[name] == nil {
		t := &task{name: name, run: e.newRun(name), notScalar: map[string]bool{}, scored: map[string]bool{}}
		e.byName[name], e.tasks = t, append(e.tasks, t)
	}
	return e.byName[name]
}

// taskFrom returns a task, and records a file that has its samples.
func (e *evaluation) taskFrom(p part, name string) *task {
	t := e.task(name)
	t.sources = append(t.sources, p.File)
	e.in.AddSource(t.run, p.File)
	return t
}

// checkRows holds the rows of each filter to the stated number of documents.
func (e *evaluation) checkRows(t *task) {
	switch {
	case len(t.table.Rows) == 0 && e.unpaired:
		t.run.MarkIncomplete(ambiguous.With(e.results.Name))
		return
	case len(t.table.Rows) == 0:
		t.run.MarkIncomplete(noSamples.With(t.run.Suite.Name, e.results.Name))
		return
	case t.doubled > 0:
		t.run.MarkIncomplete(doubledRows.With(model.Count(t.doubled, "row")))
	}
	documents := len(t.table.Rows)
	t.size = t.mostValues()
	if stated, found := jsonio.Float(e.header["n-samples"].Get(t.name, "effective")); !found {
		t.run.AddNote(noCount.With())
	} else if int(stated) != t.size {
		// Releases that give sample_len count only the documents that have a value.
		documents = int(stated)
	}
	for _, f := range t.filters {
		ingest.CheckCount(t.run, "documents under the filter "+ingest.SafeName(f.name), documents, f.count)
	}
	if t.run.Complete() {
		ingest.CheckCount(t.run, "documents", documents, len(t.table.Rows))
	}
}

func (t *task) mostValues() (most int) {
	for _, metric := range t.table.Metrics {
		count := 0
		for row := range t.table.Rows {
			if _, set := t.table.Get(row, metric); set {
				count++
			}
		}
		most = max(most, count)
	}
	return most
}

// writeStated gives each stated figure as scores if it is their mean, and as a figure if not.
func (e *evaluation) writeStated(t *task) {
	whole := t.run.Complete()
	for _, f := range e.header.figures(t.name) {
		name, kind := f.name(), e.header.aggregation(t.name, f.metric)
		found := t.table.Mean(name).Value()
		switch {
		case len(t.table.Rows) == 0:
			ingest.AddFigure(t.run, name, f.value)
			continue
		case kind == mean && t.table.Infinite(name) > 0 && (math.IsInf(f.value, 0) || math.IsNaN(f.value)):
			// Write says that it has no mean.
		case kind == mean && model.IsMissing(f.value):
			if whole && t.table.Mean(name).Count == len(t.table.Rows) {
				t.run.MarkIncomplete(noNumber.With(name))
			}
		case kind == mean:
			if whole && !f.agrees(found) {
				ingest.CheckMean(t.run, name, f.value, found)
			}
		case kind == corpusLevel || t.notScalar[name] || !f.agrees(found):
			ingest.AddFigure(t.run, name, f.value)
			t.run.AddNote(notMean.With(name))
			continue
		}
		e.header.describe(t.run, t.name, f)
		if t.scored[name] = t.table.Write(t.run, name); t.scored[name] {
			e.header.noteGrading(t.run, f, t)
		}
	}
}

// writeUnstated shows what samples hold when nothing vouches for them.
func (e *evaluation) writeUnstated(t *task) {
	t.run.MarkIncomplete(noResults.With(t.run.Suite.Name))
	for _, name := range t.table.Metrics {
		metric, _, _ := strings.Cut(name, ",")
		if !t.notScalar[name] && e.header.aggregation(t.name, metric) != corpusLevel {
			t.table.Write(t.run, name)
		}
	}
}
