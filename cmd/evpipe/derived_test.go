package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/evpipe/evpipe/core/canon"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/sdk"
	"github.com/evpipe/evpipe/internal/testkit/forge"
)

const derivedTraces = `{"trace":"a","type":"tool_called","payload":{"tool":"refund","card":"4111"}}
{"trace":"b","type":"approval_granted","payload":{}}
{"trace":"b","type":"tool_called","payload":{"tool":"refund","card":"4242"}}
`

const approvedFloor = `
checker "threshold" "approved" {
  input    = importer.derive.approved
  metric   = "approved"
  at_least = 0.9
  sampled  = false
}`

// derivedForgeries returns a project, and by name bundles whose hashes, decisions and verdict all fit one another.
// Only deriving again, or the ties between runs, can tell. Each has the words that its refusal must have.
func derivedForgeries(t *testing.T) (project, map[string]string) {
	pipeline := func(file string) string {
		return fmt.Sprintf(`importer "trace" "agent" { path = %q }
importer "derive" "approved" {
  input       = importer.trace.agent
  metric      = "approved"
  every       = event.type == "tool_called" && event.payload.tool == "refund"
  preceded_by = event.type == "approval_granted"
}`+approvedFloor, file)
	}
	p := newProject(t, map[string]string{
		"bad.jsonl": derivedTraces, "good.jsonl": `{"trace":"a","type":"approval_granted","payload":{}}` + "\n" + derivedTraces,
		"bad.hcl": pipeline("bad.jsonl"), "good.hcl": pipeline("good.jsonl"),
	})
	p.exits(1, "run -f @bad.hcl --out @bad.evp")
	p.exits(0, "run -f @good.hcl --out @good.evp")
	var honest model.Judgment
	if err := json.Unmarshal(forge.Read(t, p.path("good.evp")).Find("judgment.json").Data, &honest); err != nil {
		t.Fatal(err)
	}
	const derived = "evidence/000000/"
	editRun := func(z *forge.Zip, change func(*model.Run)) { forge.Edit(z, derived+"run.json", change) }
	wants := map[string]string{}
	for _, f := range []struct {
		name, want string
		change     func(*forge.Zip)
	}{
		{"scores", "other scores or traces than deriving it again gives", func(*forge.Zip) {}},
		{"provenance", "does not name the runs that it was derived from", func(z *forge.Zip) {
			editRun(z, func(run *model.Run) { run.Derived = nil })
		}},
		{"input", "names no input", func(z *forge.Zip) {
			editRun(z, func(run *model.Run) { run.Derived = nil })
			forge.Edit(z, "policy.json", func(policy *model.Policy) {
				policy.Importers[0].Input, policy.Checkers[0].Advisory = nil, true // which keeps it in format 2
			})
		}},
		{"revision", "revision 9", func(z *forge.Zip) { editRun(z, func(run *model.Run) { run.Derived.Revision = 9 }) }},
		{"transplant", "was derived from another run trace.agent", func(z *forge.Zip) {
			z.Find(derived + "run.json").Data = forge.Read(t, p.path("good.evp")).Find(derived + "run.json").Data
		}},
		{"dropped", "importer derive.approved has no run", func(z *forge.Zip) {
			z.Remove(derived)
			for i := range z.Entries {
				z.Entries[i].Name = strings.Replace(z.Entries[i].Name, "000001/", "000000/", 1)
			}
		}},
		{"added", "has 2 runs, and deriving again gives 1", func(z *forge.Zip) {
			for _, e := range slices.Clone(z.Entries) {
				if name, found := strings.CutPrefix(e.Name, derived); found {
					data := bytes.Replace(e.Data, []byte(`"id":"derive.approved"`), []byte(`"id":"derive.approved#2"`), 1)
					z.Entries = append(z.Entries, forge.Entry{Name: "evidence/000002/" + name, Data: data})
				}
			}
		}},
		{"program", "which this evpipe lacks", func(z *forge.Zip) {
			editRun(z, func(run *model.Run) { run.Importer = "command.approved" })
			forge.Edit(z, "policy.json", func(policy *model.Policy) {
				policy.Importers[0].Type, policy.Checkers[0].Input = "command", []string{"command.approved"}
				policy.Importers[0].Settings, _ = canon.Marshal(map[string]any{"command": []string{"false"}})
			})
		}},
	} {
		z := forge.Read(t, p.path("bad.evp"))
		z.Replace(derived+"scores-", `"value":[0,1]`, `"value":[1,1]`)
		f.change(z)
		z.Rejudge(func([]model.Decision) []model.Decision { return honest.Checked() })
		z.Rehash()
		z.Write(p.path(f.name + ".evp"))
		wants[f.name] = f.want
	}
	return p, wants
}

func TestAlteredDerivedScoresDoNotVerify(t *testing.T) {
	t.Parallel()
	p, wants := derivedForgeries(t)
	p.exits(1, "verify @bad.evp")
	for name, want := range wants {
		p.mustSay(p.exits(4, "verify @"+name+".evp"), want)
	}
	p.mustSay(p.exits(4, "export @scores.evp --to csv --out @scores.csv"), wants["scores"])
	p.write("again.hcl", `importer "bundle" "stored" { path = "scores.evp" }`+strings.Replace(approvedFloor, "derive.approved", "bundle.stored", 1))
	p.mustSay(p.exits(2, "run -f @again.hcl"), wants["scores"])
}

func init() { programs["lengths"] = lengthsMain }

// lengthsMain is an outside importer with an input. It gives 1 to each trace that is as short as a data file says.
func lengthsMain() {
	type settings struct {
		Input sdk.Input     `json:"input" required:"true"`
		Limit sdk.DataFiles `json:"limit" required:"true"`
	}
	sdk.Serve(sdk.Importer[settings]{About: sdk.About{Name: "lengths"}, Import: func(_ context.Context, in *sdk.Import, s settings) error {
		limit, err := in.ReadFile(s.Limit[0])
		for _, input := range in.RunsOf(s.Input) {
			if err != nil {
				break
			}
			run := in.NewRunFrom(input)
			err = input.VisitTraces(sdk.TraceVisitor{End: func(trace *sdk.Trace) error {
				score := sdk.Score{Case: trace.ID, Metric: "short"}
				if trace.Events <= int(limit[0]-'0') {
					score.Value = 1
				}
				run.AddScore(score)
				return nil
			}})
		}
		return err
	}})
}

func TestOutsideImporterWithAnInput(t *testing.T) {
	t.Parallel()
	pipeline := func(traces, lengths string) string {
		return fmt.Sprintf(`plugin "lengths" {
  command = ["lengths"]
  code    = ["code.txt"]
}
importer "trace" "agent" {
  path = "traces.jsonl"
  %s
}
importer "lengths" "agent" {
  input = importer.trace.agent
  limit = "limit.txt"
  %s
}
checker "threshold" "short" {
  input    = importer.lengths.agent
  metric   = "short"
  at_least = 0.5
  sampled  = false
}`, traces, lengths)
	}
	p := newProject(t, map[string]string{
		"traces.jsonl": derivedTraces, "code.txt": "", "limit.txt": "1", "pipeline.hcl": pipeline("", ""),
		"short.hcl": pipeline("expect_cases = 3", ""), "hidden.hcl": pipeline(`redact = ["card"]`, ""),
		"listed.hcl": pipeline(`redact = ["card"]`, `reads_payload = ["tool"]`),
	})
	p.exits(0, "keygen --out @ci")
	p.exits(0, "run -f @pipeline.hcl --sign @ci.key --out @a.evp")
	p.mustSay(p.exits(4, "verify @a.evp"), "run lengths.agent was not derived again")
	p.mustSay(p.exits(0, "verify @a.evp --key @ci.pub"), `taken on the signer's word: "importer.lengths.agent"`)
	p.exits(0, "verify @a.evp --pipeline @pipeline.hcl")

	z := forge.Read(t, p.path("a.evp"))
	z.Remove("signatures.json")
	z.Replace("scores-", `"value":[1,0]`, `"value":[0,1]`)
	z.Rehash()
	z.Write(p.path("forged.evp"))
	p.mustSay(p.exits(4, "verify @forged.evp --pipeline @pipeline.hcl"), "than deriving it again gives")

	p.mustSay(p.exits(3, "run -f @short.hcl"), "run lengths.agent is incomplete")
	p.mustSay(p.exits(3, "run -f @hidden.hcl"), "reads_payload")
	p.exits(0, "run -f @listed.hcl")
}

func init() {
	programs["own-derive"] = func() {
		read := func(_ context.Context, in *sdk.Import, _ struct{}) error {
			in.NewRun().AddScore(sdk.Score{Case: "a", Metric: "m", Value: 1})
			return nil
		}
		sdk.Serve(sdk.Importer[struct{}]{About: sdk.About{Name: "derive"}, Import: read})
	}
	programs["own-script"] = func() {
		check := func(_ context.Context, _ *sdk.Run, blocks []*sdk.Block[struct{}]) error {
			blocks[0].Decide(sdk.Decision{State: sdk.Fail})
			return nil
		}
		sdk.Serve(sdk.Checker[struct{}]{About: sdk.About{Name: "script"}, Check: check})
	}
}

func TestOutsidePluginKeepsANameThatBecameBuiltIn(t *testing.T) {
	t.Parallel()
	p := newProject(t, map[string]string{"traces.jsonl": derivedTraces, "code.txt": "", "pipeline.hcl": `plugin "script" {
  command = ["own-script"]
  code    = ["code.txt"]
}
importer "trace" "agent" { path = "traces.jsonl" }
checker "script" "own" { input = importer.trace.agent }`})
	p.exits(1, "run -f @pipeline.hcl --out @a.evp")
	p.exits(1, "verify @a.evp --pipeline @pipeline.hcl")
	p.mustSay(p.exits(4, "verify @a.evp"), `needs the project checker "script"`)
}

// Release 0.1.0 made the bundle, with an outside importer of that name.
func TestStoredBundleOfAnOutsideImporterNamedDerive(t *testing.T) {
	t.Parallel()
	stored, err := os.ReadFile("testdata/golden/outside-derive.evp")
	if err != nil {
		t.Fatal(err)
	}
	p := newProject(t, map[string]string{"a.evp": string(stored), "pipeline.hcl": `plugin "derive" { command = ["own-derive"] }
importer "derive" "a" {}
checker "threshold" "b" {
  input    = importer.derive.a
  metric   = "m"
  at_least = 1
  sampled  = false
}`})
	p.exits(0, "verify @a.evp")
	p.exits(0, "verify @a.evp --pipeline @pipeline.hcl --sources")
	p.mustSay(p.exits(2, "run -f @pipeline.hcl"), "built-in plugin")
}
