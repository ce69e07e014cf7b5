package main

import (
	"bytes"
	"cmp"
	"crypto/ed25519"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/evpipe/evpipe/core/canon"
	"github.com/evpipe/evpipe/core/engine"
	"github.com/evpipe/evpipe/core/export/graph"
	"github.com/evpipe/evpipe/core/keys"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/internal/testkit/forge"
	"github.com/evpipe/evpipe/internal/testkit/testenv"
)

// graph runs `evpipe graph`, and holds its output to the published schema and to its own ids.
func (p project) graph(flags string) (g graph.Graph) {
	p.t.Helper()
	p.exits(0, "graph --out @graph.json "+flags)
	text := testenv.ReadFile(p.t, p.path("graph.json"))
	validate := exec.Command(testenv.Tool(p.t, "go"), "run", "./internal/testkit/validate", "docs/schemas/evidence-graph.schema.json")
	validate.Dir, validate.Stdin = testenv.Root(p.t), bytes.NewReader(text)
	output, err := validate.CombinedOutput()
	if err = cmp.Or(err, json.Unmarshal(text, &g)); err != nil {
		p.t.Fatalf("%v\n%s", err, output)
	}
	held := map[string]bool{}
	for _, n := range g.Nodes {
		held[n.ID] = true
	}
	lacksAnEnd := func(e graph.Edge) bool { return !held[e.Source] || !held[e.Target] }
	isHeld := func(e graph.Dangling) bool { return !held[e.Source] || held[e.Target] }
	if len(held) != len(g.Nodes) || slices.ContainsFunc(g.Edges, lacksAnEnd) || slices.ContainsFunc(g.Dangling, isHeld) {
		p.t.Fatalf("an id is doubled, or an edge is in the wrong list:\n%s", text)
	}
	return g
}

func TestAGraphHasEveryTypeAndBasis(t *testing.T) {
	t.Parallel()
	p := newProject(t, gateFiles())
	p.write("proofs.json", `[{"property":"p","model":"m","status":"proved"},{"property":"p","model":"m","status":"refuted"}]`)
	p.write("pipeline.hcl", strings.Replace(gatePipeline, "{ path = var.scores }", `{
  path       = var.scores
  system     = system.s
  suite      = suite.q
  evaluators = [evaluator.e]
}`, 1)+`
system "s" { version = "1" }
suite "q" { version = "1" }
evaluator "e" { version = "1" }
importer "formal" "f" { path = "proofs.json" }
runner "ci" { key = "ci.pub" }
approver "lead" { key = "lead.pub" }
approval "a" {
  policy = true
  by     = [approver.lead]
}
hazard "h" { measured_by = [checker.contract.approved] }
claim "inner" { supported_by = [importer.formal.f] }
claim "empty" {}
claim "outer" {
  required     = true
  supported_by = [hazard.h, claim.inner, checker.threshold.accuracy]
}`)
	const project = " -f @pipeline.hcl"
	p.exits(0, "keygen --out @ci")
	p.exits(0, "keygen --out @lead")
	p.exits(0, "signoff --policy --key @lead.key"+project)
	p.exits(1, "run --sign @ci.key --out @a.evp"+project)
	p.write("good.jsonl", gateFiles()["bad.jsonl"])

	g := p.graph(project)
	kinds := map[any]bool{}
	for _, n := range g.Nodes {
		kinds[n.Type], kinds[n.Basis] = true, true
	}
	for _, e := range g.Edges {
		kinds[e.Type] = true
	}
	if len(kinds) != 11+9+4 || len(g.Contradictions) != 3 || len(g.Dangling) != 1 {
		t.Errorf("kinds %v, contradictions %v, dangling %v", kinds, g.Contradictions, g.Dangling)
	}
	want := "[{run:trace.agent project [the source file good.jsonl has changed] [claim:outer decision:claim.outer " +
		"decision:contract.approved/trace.agent estimate:contract.approved/trace.agent hazard:h]}]"
	if got := fmt.Sprint(g.Stale); got != want {
		t.Errorf("stale: %s", got)
	}

	one := fmt.Sprint(p.graph("scores.eval" + project).Nodes)
	if !strings.Contains(one, "{claim:outer") || strings.Contains(one, "{claim:inner") || strings.Contains(one, "{run:trace.agent") {
		t.Errorf("one run's graph: %s", one)
	}
	p.exits(0, "export @a.evp --to record --out @record.json --key @ci.pub --sign @ci.key")
	for _, file := range []string{"a.evp", "record.json"} {
		if alone := p.graph("--record @" + file); len(alone.Stale) > 0 || !slices.Equal(alone.Edges, g.Edges) || len(alone.Contradictions) != 3 {
			t.Errorf("%s alone: %+v", file, alone)
		}
	}
}

func TestRunsAtOnceLoseNothing(t *testing.T) {
	t.Parallel()
	p := newProject(t, gateFiles())
	var runs sync.WaitGroup
	for i := range 8 {
		// Each bundle is made twice, so that two runs also race for one file.
		args := []string{"run", "-f", p.path("pipeline.hcl"), "--var", fmt.Sprintf("floor=0.%d", 1+i/2)}
		runs.Go(func() {
			if code := execute(t.Context(), args, io.Discard, io.Discard); code != 0 {
				t.Errorf("%v: exit code %d", args, code)
			}
		})
	}
	runs.Wait()
	h, err := new(engine.Engine).Log(t.Context(), p.dir)
	files, _ := filepath.Glob(p.path(".evpipe/runs/*"))
	if err != nil || len(h.Runs) != 16 || len(h.Damaged) > 0 || len(h.Trends[0].Points) != 8 || len(files) != 4 {
		t.Fatalf("%+v, %v, %v", h, files, err)
	}

	// The graph reads no evidence, so only the log sees damage to scores. Both name any other.
	z := forge.Read(t, files[0])
	z.Find("scores-").Data[0] ^= 1
	z.Write(files[0])
	if err := os.Truncate(files[1], 100); err != nil {
		t.Fatal(err)
	}
	for command, damaged := range map[string]int{"log": 2, "graph --out @graph.json": 1} {
		output := p.exits(0, command+" -f @pipeline.hcl")
		if p.mustSay(output, filepath.Base(files[1])+" is damaged"); strings.Count(output, "is damaged") != damaged {
			t.Errorf("%s:\n%s", command, output)
		}
	}
}

func TestARecordIsOnlyItsSignersWord(t *testing.T) {
	t.Parallel()
	p := newProject(t, gateFiles())
	p.write("pipeline.hcl", gatePipeline+`
exporter "record" "r" { path = "record.json" }
waiver "w" {
  of      = [checker.contract.approved]
  reason  = "known"
  expires = "2999-01-01"
}`)
	p.write("bad.jsonl", strings.ReplaceAll(gateFiles()["bad.jsonl"], `"t"`, `"MARKER"`))
	p.write("MARKER.jsonl", strings.ReplaceAll(gateFiles()["cut.jsonl"], `"t"`, `"MARKER"`))
	p.exits(0, "keygen --out @ci")
	var record *graph.Record
	for _, c := range []struct {
		traces string
		code   int
	}{{"MARKER.jsonl", 3}, {"bad.jsonl", 0}} {
		p.mustSay(p.exits(c.code, "run --json -f @pipeline.hcl --sign @ci.key --var traces="+c.traces), "MARKER")
		p.mustSay(p.exits(c.code, "verify --json @record.json --key @ci.pub --pipeline @pipeline.hcl"), `"verification": "attested"`)
		var err error
		record, _, err = graph.OpenRecord(p.path("record.json"))
		if text, _ := canon.Marshal(record); err != nil || strings.Contains(string(text), "MARKER") {
			t.Fatalf("%v: %s", err, text)
		}
	}

	key, err := keys.ReadPrivate(p.path("ci.key"))
	if err != nil {
		t.Fatal(err)
	}
	resign := func() {
		payload, _ := canon.Marshal(record)
		text, _ := keys.Seal(key, graph.RecordPayloadType, payload, keys.Text(key.Public().(ed25519.PublicKey)))
		p.write("record.json", string(text))
	}
	record.Assurance.Waivers[0].Expires = "2001-01-01"
	resign()
	p.mustSay(p.exits(3, "verify @record.json --key @ci.pub --allow-pending"), "has expired")
	record.Decisions[0].State = model.Fail
	resign()
	p.mustSay(p.exits(4, "verify @record.json --key @ci.pub"), "contradicts itself")
}
