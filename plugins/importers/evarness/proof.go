package evarness

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/evpipe/evpipe/core/canon"
	"github.com/evpipe/evpipe/core/compat/evarness"
	"github.com/evpipe/evpipe/core/ingest"
	"github.com/evpipe/evpipe/core/ingest/jsonio"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/sdk"
)

const maxScenarios = 250_000

var (
	nothingAsserted = sdk.Define("evarness.nothing_asserted", "the proof declares no invariant, so it proves nothing")
	notReproduced   = sdk.Define("evarness.not_reproduced", "a second run gave different events in {scenarios}, the first being {scenario}", "scenarios", "scenario")
	noEvents        = sdk.Define("evarness.no_events", "the proof has no events for {scenarios}, so their digests and results are imported claims that cannot be rechecked; the first is {scenario}. Prove again without --no-events", "scenarios", "scenario")
	otherGraph      = sdk.Define("evarness.other_graph", "{files} is not attached, as its digest is not the proof's graph_sha256, {pin}; prove again, or give the graph as it was", "files", "pin")
	neverRerun      = sdk.Define("evarness.not_deterministic", "no second run was made of {scenarios} that Evarness calls not deterministic, the first being {scenario}", "scenarios", "scenario")
	producersWord   = sdk.Define("evarness.imported", "that the scenarios ran and reproduced as the proof says, and its digests of fixtures and tools, are imported, not rechecked")
	graphUnseen     = sdk.Define("evarness.graph_imported", "the digest of the graph is imported, not rechecked, as no graph was given")
	pageUnread      = sdk.Define("evarness.page", "only the page's data was checked, not what the page shows")
)

// subject is what a proof says it is about.
type subject struct {
	GraphID     string   `json:"graph_id"`
	GraphPin    string   `json:"graph_sha256"`
	Declared    []string `json:"invariants_declared"`
	Definitions string   `json:"invariant_defs_sha256"`
}

// A proof is one that is being imported.
type proof struct {
	*recorder
	version string
	subject subject
	found   verdict
	// heads has, for each scenario, its members that a signature covers before its events.
	heads                             []string
	unreproduced, eventless, unstable tally
}

// importDocument reads a proof in one pass if what the scenarios are checked
// against comes before them, as Evarness writes it, and otherwise in two.
func (im *importer) importDocument(src source) error {
	var p *proof
	importScenarios := func(s *jsonio.Stream, d document) (err error) {
		if p != nil {
			return errors.New("it holds more than one proof")
		}
		if p, err = im.newProof(src, d); err != nil {
			return err
		}
		return stream(false, func(f *feed) error { return f.scenarios(s) }, p.take)
	}
	d, err := src.read(func(s *jsonio.Stream, soFar document) error {
		if soFar.has(scenariosKey) && soFar.has("proof_version") && soFar.has("subject") {
			return importScenarios(s, soFar)
		}
		return nil
	})
	switch {
	case err != nil:
		return err
	case d.has(pageEvents):
		return im.importRunPage(src, d)
	case !d.has("proof_version"):
		return errors.New("it is not an Evarness proof, a page of a proof or run, or a JSONL trace")
	case p == nil:
		if _, err = src.read(func(s *jsonio.Stream, _ document) error { return importScenarios(s, d) }); err != nil {
			return err
		}
	}
	if p == nil {
		return errors.New("it has no list of scenarios")
	}
	if err := p.finish(d); err != nil {
		return unsound(err)
	}
	if src.page {
		p.run.AddNote(pageUnread.With())
	}
	return im.checkSignature(src, d, p)
}

func unsound(err error) error { return fmt.Errorf("the proof is inconsistent: %w", err) }

func (im *importer) newProof(src source, d document) (*proof, error) {
	p := new(proof)
	if err := d.decode("proof_version", &p.version); err != nil {
		return nil, err
	}
	if err := d.decode("subject", &p.subject); err != nil {
		return nil, err
	}
	if p.version != "p1" && p.version != "p2" {
		return nil, fmt.Errorf("its proof_version is %.20q, and this evpipe reads p1 and p2", p.version)
	}
	s := &p.subject
	if im.Contracts != nil && s.Definitions == "" && len(s.Declared) > 0 {
		return nil, unsound(errors.New("it declares invariants, and has no invariant_defs_sha256"))
	}
	rules, err := im.newRules(s.Declared, s.Definitions)
	if err != nil {
		return nil, err
	}
	run := im.newRun(src.file)
	run.System = model.Versioned{Name: ingest.SafeName(s.GraphID), Version: s.GraphPin}
	evarness.Declare(&run.Run, s.Declared, s.Definitions)
	graph, err := im.attachPinned(run, s)
	if err != nil {
		return nil, unsound(err)
	}
	p.recorder = im.newRecorder(run, graph, rules)
	return p, nil
}

// attachPinned gives the run the proof's pin, and the graph that matches it if there is one.
func (im *importer) attachPinned(run *sdk.RunWriter, s *subject) (*evarness.Graph, error) {
	if s.GraphPin != "" {
		if run.Graph = (&model.Graph{Pin: s.GraphPin}); !run.Graph.Sound() {
			return nil, errors.New("its graph_sha256 is not a digest")
		}
	}
	var names []string
	for i, g := range im.graphs {
		if names = append(names, im.Graph[i].Name); g.Pinned().Pin != s.GraphPin {
			continue
		}
		if g.ID != s.GraphID || !slices.Equal(g.Params.Invariants, s.Declared) {
			return nil, errors.New("its graph_id or invariants_declared are not those of the graph that it pins")
		}
		run.Graph = g.Pinned()
		return g, nil
	}
	if names != nil {
		run.MarkIncomplete(otherGraph.With(model.List(names), cmp.Or(s.GraphPin, "which it lacks")))
	} else if run.Graph != nil {
		run.AddNote(graphUnseen.With())
	}
	return nil, nil
}

func (p *proof) take(piece *piece) error {
	number := p.found.Scenarios + 1
	var err error
	switch {
	case number > maxScenarios:
		return fmt.Errorf("it has more than the limit of %d scenarios; prove them in parts", maxScenarios)
	case !piece.isHeader:
		err = p.add(piece)
	case piece.err != nil:
		err = piece.err
	default:
		p.heads = append(p.heads, headOf(piece.text))
		id := p.idOf(piece.scenario.Fixture)
		if err := p.endScenario(piece.scenario, id, piece.hadEvents); err != nil {
			return unsound(fmt.Errorf("scenario %q: %w", id, err))
		}
	}
	if err != nil {
		return fmt.Errorf("scenario %d: %w", number, err)
	}
	return nil
}

func (p *proof) endScenario(s *scenario, id string, hasEvents bool) error {
	var seen *observed
	if hasEvents {
		seen = new(p.end(model.Trace{ID: id, Reproduced: s.Reproduced}))
		if err := s.checkEvents(seen); err != nil {
			return err
		}
	} else {
		p.eventless.Add(fmt.Sprintf("%s (%.80s)", id, s.Digest))
	}
	if err := s.checkShape(p.version, len(p.subject.Declared) > 0); err != nil {
		return err
	}
	if isFalse(s.Reproduced) {
		p.unreproduced.Add(id)
	}
	if !s.Deterministic {
		p.unstable.Add(id)
	}
	p.found.add(s)
	if s.Invariants != nil {
		return p.rules.check(s.Invariants, id, seen)
	}
	if seen != nil {
		p.rules.observe(seen)
	}
	return nil
}

// finish checks what the proof says beside its scenarios, and reports on the run.
func (p *proof) finish(d document) error {
	declares := len(p.subject.Declared) > 0
	var stated verdict
	if err := d.decode("verdict", &stated); err != nil {
		return err
	}
	if err := p.found.check(&stated, declares); err != nil {
		return err
	}
	if p.fit != nil && p.fit.Stranger != "" {
		return fmt.Errorf("its events have a node %s that does not match the graph that it pins", p.fit.Stranger)
	}
	if form := canon.Member(d["engine"], "canonicalization"); form != nil && string(form) != `"c1"` {
		return errors.New("its canonicalization is not c1")
	}
	packages, pin := canon.Member(d["environment"], "packages"), canon.Member(d["environment"], "dependencies_sha256")
	if packages != nil && pin != nil && string(pin) != `"`+canon.Digest(packages)+`"` {
		return errors.New("the digest of its packages does not match its dependencies_sha256")
	}

	run := &p.run.Run
	if !declares {
		run.Failures = append(run.Failures, nothingAsserted.With())
	}
	p.rules.report(run)
	p.unreproduced.report(&run.Failures, notReproduced)
	p.eventless.report(&run.Incomplete, noEvents)
	p.unstable.report(&run.Notes, neverRerun)
	p.run.AddNote(producersWord.With())
	return nil
}
