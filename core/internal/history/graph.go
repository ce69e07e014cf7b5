package history

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/evpipe/evpipe/core/bundle"
	"github.com/evpipe/evpipe/core/engine/api"
	"github.com/evpipe/evpipe/core/export/graph"
	"github.com/evpipe/evpipe/core/internal/exporting"
	"github.com/evpipe/evpipe/core/internal/importing"
	"github.com/evpipe/evpipe/core/internal/pipeline"
	"github.com/evpipe/evpipe/core/internal/session"
	"github.com/evpipe/evpipe/core/internal/store"
	"github.com/evpipe/evpipe/core/internal/verifying"
	"github.com/evpipe/evpipe/core/keys"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/outcome"
	"github.com/evpipe/evpipe/core/x/suggest"
)

const notReplayedNote = "Each bundle was checked against its manifest, and its verdict against its decisions. " +
	"No score or event was read and no decision was made again: `evpipe verify` does that."

// Graph draws the evidence graph. It decides nothing, and reads no bundle's evidence.
func Graph(ctx context.Context, config *session.Config, options api.GraphOptions) (g *graph.Graph, err error) {
	var project *pipeline.Pipeline
	if _, absent := os.Stat(pipeline.DefaultFile); options.Record == "" && (absent == nil || options.Pipeline.Path != "") {
		if project, err = session.LoadPipeline(options.Pipeline); err != nil {
			return nil, err
		}
	}
	s, err := config.OpenProject(ctx, project)
	if err != nil {
		return nil, err
	}
	defer s.Close()
	now, err := loadCurrentProject(s, options.Pipeline.Path != "")
	if err != nil {
		return nil, err
	}
	if err := checkOutput(options, now); err != nil {
		return nil, fmt.Errorf("--out %s %w; choose another path", options.Out, err)
	}
	if options.Record != "" {
		g, err = graphOfFile(store.Of(".").Resolve(options.Record))
	} else {
		g, err = graphOfStore(ctx, store.Of(filepath.Dir(options.Pipeline.Path)), options.Run, now)
	}
	if err == nil && options.Out != "" {
		err = s.Replace(options.Out, g.WriteJSON)
	}
	return g, err
}

func checkOutput(o api.GraphOptions, now *currentProject) error {
	if o.Out == "" {
		return nil
	}
	out, err := filepath.Abs(o.Out)
	if err == nil && verifying.IsRecord(out) {
		err = errors.New("is a decision record")
	}
	inputs := api.VerifyOptions{Bundle: o.Record, Pipeline: &api.Source{Path: pipeline.DefaultFile}}
	if now == nil || o.Record != "" { // otherwise the pipeline names the inputs
		if b, unread := bundle.Open(store.Of(".").Resolve(cmp.Or(o.Record, o.Run, store.Latest))); unread == nil {
			defer b.Close()
			if exporting.CheckSource(inputs, out, b) != nil {
				err = errors.New("is among the bundle's inputs")
			}
		}
	}
	if err = cmp.Or(err, exporting.CheckOutput(inputs, out)); err != nil || now == nil {
		return err
	}
	return now.plan.CheckOutput(out)
}

func graphOfFile(path string) (*graph.Graph, error) {
	const alone = "It was read alone, so nothing is stale."
	record, signers, err := graph.OpenRecord(path)
	if err == nil {
		record.Judgment = *record.Attested()
		signed := "The record's signature by " + keys.Fingerprint(signers[0]) + " holds. Whether you trust that key was not checked: `evpipe verify --key` does that."
		return graph.Build("record", []graph.Part{{Record: asOfToday(record)}}, nil, signed, alone), nil
	} else if !errors.Is(err, graph.ErrNotRecord) {
		return nil, &outcome.UnsoundError{Bundle: path, Problem: err.Error()}
	}
	s, err := readGiven(path)
	if err != nil {
		return nil, err
	}
	return graph.Build("bundle", []graph.Part{{Record: asOfToday(s.Record)}}, nil, notReplayedNote, alone), nil
}

func readGiven(path string) (stored, error) {
	s, err := readStored(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		err = fmt.Errorf("there is no bundle or decision record %s", path)
	case bundle.IsInvalid(err):
		err = &outcome.UnsoundError{Bundle: path, Problem: err.Error()}
	}
	return s, err
}

// asOfToday puts in review what an expired waiver lifted, as verify does.
func asOfToday(r *graph.Record) *graph.Record {
	r.Judgment = *r.Without(verifying.ExpiredWaivers(r))
	return r
}

// A lineage is the runs that succeed one another. Those of no named system go by their importer.
type lineage struct{ system, suite, importer string }

func lineageOf(run *graph.RecordedRun) lineage {
	if run.System.Name == "" {
		return lineage{suite: run.Suite.Name, importer: run.Importer}
	}
	return lineage{system: run.System.Name, suite: run.Suite.Name}
}

// A selection is the parts of a store that a graph draws, gathered newest first.
type selection struct {
	run, digest string
	parts       []graph.Part
	policies    map[string]*model.Policy // by digest
	newest      map[lineage]*graph.Record
	importers   map[string]bool // of newer bundles
	ids         map[string]bool
}

func (c *selection) visit(s stored) {
	part := graph.Part{Record: s.Record, Roots: map[string]bool{}, AsBaseline: c.run != ""}
	for i := range s.Runs {
		run := &s.Runs[i]
		line := lineageOf(run)
		c.newest[line], c.ids[run.ID] = cmp.Or(c.newest[line], s.Record), true
		// A run that broke names no system, so only its importer's next run can succeed it.
		latest := c.newest[line] == s.Record && (run.Error == nil || !c.importers[run.Importer])
		named := len(c.parts) == 0 && (run.ID == c.run && strings.HasPrefix(s.BundleDigest, "sha256:"+c.digest) || run.Digest == c.run)
		if c.run == "" && latest || named {
			part.Roots[run.ID] = true
		}
	}
	for _, run := range s.Runs {
		c.importers[run.Importer] = true
	}
	if len(part.Roots) > 0 {
		c.add(s, part)
	}
}

func (c *selection) add(s stored, part graph.Part) {
	if c.run == "" && len(part.Roots) == len(s.Runs) {
		part.Roots = nil
	}
	asOfToday(part.Record)
	c.parts, c.policies[s.PolicyDigest] = append(c.parts, part), s.policy
}

func graphOfStore(ctx context.Context, from store.Store, run string, now *currentProject) (*graph.Graph, error) {
	c := &selection{policies: map[string]*model.Policy{}, newest: map[lineage]*graph.Record{}, importers: map[string]bool{}, ids: map[string]bool{}}
	c.run = strings.TrimPrefix(run, graph.Run.ID(""))
	if at := strings.LastIndexByte(c.run, '@'); at > 0 && len(c.run)-at > 6 && strings.Trim(c.run[at+1:], "0123456789abcdef") == "" {
		c.run, c.digest = c.run[:at], c.run[at+1:]
	}
	if path := from.Resolve(run); importing.ClaimsToBeBundle(path) {
		s, err := readGiven(path)
		if err != nil {
			return nil, err
		}
		c.add(s, graph.Part{Record: s.Record})
	}
	damaged, err := eachStored(ctx, from, c.visit)
	if err != nil {
		return nil, err
	}
	var notes []string
	for _, d := range damaged {
		notes = append(notes, d.String())
	}
	if len(c.parts) == 0 {
		problem := "no run is stored here; `evpipe run` stores one, and --record draws a bundle's file."
		if len(c.ids) > 0 {
			problem = fmt.Sprintf("no stored run or bundle is named %q; `evpipe log` lists them.%s", run, suggest.Hint(c.run, slices.Sorted(maps.Keys(c.ids))))
		}
		return nil, errors.New(strings.Join(append([]string{problem}, notes...), "\n"))
	}
	notes = append(notes, notReplayedNote)
	if now == nil {
		notes = append(notes, "There is no "+pipeline.DefaultFile+" here, so each run was held against the store's newest of its system and suite.")
		return graph.Build("store", c.parts, &graph.Yardstick{Name: "store", Reasons: c.againstNewest}, notes...), nil
	}
	now.policies = c.policies
	return graph.Build("store", c.parts, &graph.Yardstick{Name: "project", Reasons: now.reasons}, append(notes, now.notes()...)...), nil
}
