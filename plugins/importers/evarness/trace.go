package evarness

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/evpipe/evpipe/core/compat/evarness"
	"github.com/evpipe/evpipe/core/ingest"
	"github.com/evpipe/evpipe/core/ingest/jsonio"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/sdk"
	"github.com/evpipe/evpipe/core/x/fileio"
)

var (
	flawed       = sdk.Define("evarness.flawed_trace", "{problem}", "problem")
	flawedTraces = sdk.Define("evarness.flawed_traces", "events are missing or out of order in {scenarios}, the first being {scenario}", "scenarios", "scenario")
)

// soleGraph returns the graph for traces that pin none, or nil.
func (im *importer) soleGraph() (*evarness.Graph, error) {
	switch len(im.graphs) {
	case 0:
		return nil, nil
	case 1:
		return im.graphs[0], nil
	}
	return nil, errors.New("a trace does not say which graph it ran; give this block one graph")
}

// finishUnpinned reports on a run of traces that pin no graph.
func (im *importer) finishUnpinned(r *recorder) {
	r.rules.report(&r.run.Run)
	if r.fit != nil {
		r.fit.Attach(&r.run.Run, im.Graph[0].Name)
	}
	if r.run.Graph != nil {
		r.run.System = model.Versioned{Name: ingest.SafeName(im.graphs[0].ID)}
	}
}

// importTraces makes one run of JSONL files, which state nothing but their events.
func (im *importer) importTraces(files sdk.Files) error {
	graph, err := im.soleGraph()
	if err != nil {
		return err
	}
	ids := im.library.IDs()
	if ids != nil && graph != nil && len(graph.Params.Invariants) > 0 {
		ids = graph.Params.Invariants
	}
	rules, err := im.newRules(ids, "")
	if err != nil {
		return err
	}
	r := im.newRecorder(im.newRun(files...), graph, rules)
	var faulty tally
	for _, f := range files {
		if err := im.importTrace(r, f, &faulty); err != nil {
			return fmt.Errorf("%s: %w", f.Name, err)
		}
	}
	faulty.report(&r.run.Incomplete, flawedTraces)
	im.finishUnpinned(r)
	return nil
}

func (im *importer) importTrace(r *recorder, file sdk.File, faulty *tally) error {
	text, err := im.in.OpenText(file)
	if err != nil {
		return err
	}
	defer text.Close()
	// A line that is not an event is an error unless it is the last, which may be cut off.
	var bad error
	err = stream(false, func(f *feed) error {
		return jsonio.EachLine(text, func(number int, line []byte) error { return f.add(line, piece{line: number}) })
	}, func(p *piece) error {
		if bad != nil {
			return bad
		}
		if bad = r.add(p); p.err != nil && r.events > 0 {
			return nil
		}
		return bad
	})
	if err != nil {
		return err
	}
	trace := model.Trace{ID: r.idOf(fileio.Stem(file.Name))}
	flaw := cmp.Or(bad, r.flaw())
	if flaw == nil && r.endedAt == 0 && r.run.TraceStatus() != model.CutOff {
		flaw = errors.New("it has neither start nor ending")
	}
	if flaw != nil {
		trace.Gaps = []model.Note{flawed.With(flaw)}
		faulty.Add(fmt.Sprintf("%s (%v)", trace.ID, flaw))
	}
	r.rules.observe(new(r.end(trace)))
	return nil
}

// importRunPage reads the page of `evarness run --html`: one trace, with its digest, status and results.
func (im *importer) importRunPage(src source, d document) error {
	if im.keys != nil {
		return errUnsignable
	}
	var meta struct {
		scenario
		Name string `json:"scenario"`
	}
	graph, err := im.soleGraph()
	if err != nil {
		return err
	}
	if err := d.decode("meta", &meta); err != nil {
		return err
	}
	if err := d.decode("verdicts", &meta.Invariants); err != nil {
		return err
	}
	stated := cmp.Or(meta.Invariants, new(results))
	rules, err := im.newRules(stated.ids(), "")
	if err != nil {
		return err
	}
	r := im.newRecorder(im.newRun(src.file), graph, rules)
	_, err = src.read(func(s *jsonio.Stream, _ document) error {
		return stream(false, func(f *feed) error { return f.events(s) }, r.add)
	})
	if err != nil {
		return err
	}
	seen := r.end(model.Trace{ID: r.idOf(meta.Name)})
	if err = meta.checkEvents(&seen); err == nil {
		err = rules.check(stated, seen.trace.ID, &seen)
	}
	if err != nil {
		return fmt.Errorf("the run's page is inconsistent: %w", err)
	}
	evarness.Declare(&r.run.Run, stated.ids(), "")
	r.run.AddNote(pageUnread.With())
	im.finishUnpinned(r)
	return nil
}
