// Package simulation is the importer that runs an Evarness graph against
// scripted fixtures, and records what it does.
package simulation

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/evpipe/evpipe/core/canon"
	"github.com/evpipe/evpipe/core/compat/evarness"
	"github.com/evpipe/evpipe/core/ingest"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/sdk"
	"github.com/evpipe/evpipe/core/x/suggest"
)

type settings struct {
	Graph      sdk.Files         `json:"graph" required:"true" doc:"The graph, as Evarness's JSON."`
	Fixtures   sdk.Files         `json:"fixtures" required:"true" doc:"The scenarios, as Evarness's YAML. In a folder, the .yaml and .yml files are read."`
	Approvals  map[string]string `json:"approvals" doc:"The decision at each approval gate: approve or reject. The key is GATE, or FIXTURE/GATE for one fixture."`
	WriteTools []string          `json:"write_tools" doc:"Tools with side effects, in addition to email.send. A node that calls one is blocked unless it sets approve_side_effects."`
	Keep       ingest.Keep       `json:"keep" doc:"Fields to add to the events, as other importers have them: args, result or text."`
}

// The decisions at a gate.
const (
	approve = "approve"
	reject  = "reject"
)

// Validate refuses a misspelt decision, which Evarness would take for a rejection.
func (s *settings) Validate() error {
	for _, key := range slices.Sorted(maps.Keys(s.Approvals)) {
		if word := s.Approvals[key]; word != approve && word != reject {
			return sdk.BadSetting("approvals", "the decision for %s is %q, and must be %q or %q", key, word, approve, reject)
		}
	}
	if i := slices.IndexFunc(s.Keep, func(name string) bool { return strings.Contains(name, ".") }); i >= 0 {
		return sdk.BadSetting("keep", "%q names a part of a field; write args, result or text", s.Keep[i])
	}
	return s.Keep.Check("args", "result", "text")
}

//go:embed doc.md
var doc string

// Plugin is the importer "simulation".
var Plugin = sdk.Importer[settings]{
	About: sdk.About{
		Name:    "simulation",
		Summary: "Runs an Evarness graph against scripted fixtures, twice",
		Doc:     doc,
		Example: `importer "simulation" "assistant" {
  graph     = "graph.json"
  fixtures  = "fixtures"
  approvals = { sign_off = "approve" }
}`,
	},
	Import: simulate,
}

var (
	simulated = sdk.Define("simulation.scripted", "the model and tools were scripted, so the run shows nothing about real ones")
	inert     = sdk.Define("simulation.inert", "these keys of the fixtures were not acted on: {keys}", "keys")
	differs   = sdk.Define("simulation.not_reproduced", "a second run of {fixture} gave different events", "fixture")
)

func simulate(ctx context.Context, in *sdk.Import, s settings) error {
	if len(s.Graph) != 1 {
		return fmt.Errorf("graph names %d files; give each graph a block of its own", len(s.Graph))
	}
	agent, err := loadAgent(in, s)
	if err != nil {
		return fmt.Errorf("%s: %w", s.Graph[0].Name, err)
	}
	agent.keep = s.Keep
	files := slices.DeleteFunc(s.Fixtures, func(f sdk.File) bool {
		return !f.Named && !slices.Contains([]string{".yaml", ".yml"}, strings.ToLower(path.Ext(f.Name)))
	})
	if len(files) == 0 {
		return errors.New("the folder in fixtures holds no .yaml or .yml file")
	}
	ids := traceIDs(files)
	if err := checkApprovals(s.Approvals, agent.gates, ids); err != nil {
		return err
	}
	run := in.NewRun(slices.Concat(s.Graph, files)...)
	run.Basis, run.Graph = model.Computed, agent.graph.Pinned()
	run.System = model.Versioned{Name: ingest.SafeName(agent.graph.ID), Version: run.Graph.Pin}
	run.AddNote(simulated.With())
	unused := map[string]bool{}
	for i, file := range files {
		f, err := loadFixture(in, file, agent.tools)
		if err == nil {
			f.addInertKeys(unused)
			err = record(run, agent, f, ids[i], decisionsFor(ids[i], s.Approvals, agent.gates))
		}
		if err = errors.Join(err, ctx.Err()); err != nil {
			return fmt.Errorf("%s: %w", file.Name, err)
		}
	}
	if len(unused) > 0 {
		run.AddNote(inert.With(model.List(slices.Sorted(maps.Keys(unused)))))
	}
	return nil
}

// record runs a fixture twice, and stores the first trace.
func record(run *sdk.RunWriter, agent *agent, f *fixture, id string, decisions map[string]string) error {
	var first, second canon.TraceDigest
	err := agent.execute(f, decisions, func(event []byte) {
		first.Add(event)
		run.AddEvent(event)
	})
	if err == nil {
		err = agent.execute(f, decisions, second.Add)
	}
	reproduced := first.Sum() == second.Sum()
	run.EndTrace(sdk.Trace{ID: id, Reproduced: &reproduced})
	if !reproduced {
		run.Failures = append(run.Failures, differs.With(id))
	}
	return err
}

func loadAgent(in *sdk.Import, s settings) (*agent, error) {
	graph, err := evarness.ReadGraph(in.OpenText(s.Graph[0]))
	if err != nil {
		return nil, err
	}
	return newAgent(graph, s.WriteTools)
}

// traceIDs names each trace by its file's stem, or by the whole name where stems clash.
func traceIDs(files sdk.Files) []string {
	ids, uses := make([]string, len(files)), map[string]int{}
	for i, f := range files {
		ids[i] = strings.TrimSuffix(path.Base(f.Name), path.Ext(f.Name))
		uses[ids[i]]++
	}
	for i, f := range files {
		if uses[ids[i]] > 1 || ids[i] == "" {
			ids[i] = f.Name
		}
	}
	return ids
}

func checkApprovals(approvals map[string]string, gates, fixtures []string) error {
	for _, key := range slices.Sorted(maps.Keys(approvals)) {
		isFor := func(gate string) bool {
			fixture, ok := strings.CutSuffix(key, "/"+gate)
			return key == gate || ok && slices.Contains(fixtures, fixture)
		}
		switch {
		case len(gates) == 0:
			return fmt.Errorf("approvals names %q, and the graph has no approval_gate", key)
		case !slices.ContainsFunc(gates, isFor):
			return fmt.Errorf("approvals names %q, which is neither GATE nor FIXTURE/GATE; the gates are %s, and the fixtures %s.%s",
				key, model.List(gates), model.List(fixtures), suggest.Hint(key, gates))
		}
	}
	return nil
}

// decisionsFor returns one fixture's decision at each gate, "" where there is none.
func decisionsFor(fixture string, approvals map[string]string, gates []string) map[string]string {
	decisions := map[string]string{}
	for _, gate := range gates {
		if decisions[gate] = approvals[fixture+"/"+gate]; decisions[gate] == "" {
			decisions[gate] = approvals[gate]
		}
	}
	return decisions
}
