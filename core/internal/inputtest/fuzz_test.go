package inputtest

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/evpipe/evpipe/cmd/evpipe/builtin"
	"github.com/evpipe/evpipe/core/bundle"
	"github.com/evpipe/evpipe/core/engine"
	"github.com/evpipe/evpipe/core/internal/pipeline"
	"github.com/evpipe/evpipe/core/sdk/sdktest"
	"github.com/evpipe/evpipe/internal/testkit/corpustest"
	"github.com/evpipe/evpipe/internal/testkit/forge"
	"github.com/evpipe/evpipe/internal/testkit/testenv"
)

// FuzzImporters changes one file of a sample. Its importer must name the file in a refusal, or
// give evidence that passes the audit and can be shown, the same each time. An input is the sample's
// name, a line break and the file. Keep a finding in testdata only if its sample is among ownSamples.
func FuzzImporters(f *testing.F) {
	const largest = 24 << 10
	r := newReader(f)
	samples := map[string]sample{}
	for _, s := range slices.Concat(r.ownSamples(f), r.corpusSamples(f)) {
		if content := testenv.ReadFile(f, s.file); len(content) <= largest && !strings.HasSuffix(s.name, ".gz") {
			samples[s.name] = s
			f.Add(append([]byte(s.name+"\n"), content...), uint64(0))
		}
	}
	f.Fuzz(func(t *testing.T, input []byte, seed uint64) {
		name, content, _ := bytes.Cut(input, []byte("\n"))
		s, known := samples[string(name)]
		if !known {
			t.Skip("no such sample")
		}
		s = s.copy(t)
		s.write(t, mutate(content, seed))
		r.recognise(t, s.file)
		r.mustReadSoundly(t, s)
	})
}

func (r reader) mustReadSoundly(t *testing.T, s sample) {
	t.Helper()
	outcome := func() string {
		evidence, err := r.read(t, s.importer, s.input)
		if err == nil {
			defer evidence.Close()
			return evidence.Digest()
		}
		if !strings.Contains(err.Error(), filepath.Base(s.input)) || strings.Contains(err.Error(), s.input) {
			t.Errorf("%s must name its file, and by a relative path: %v", s.importer, err)
		}
		return err.Error()
	}
	if first, second := outcome(), outcome(); first != second {
		t.Errorf("%s gives %s, and then %s", s.importer, first, second)
	} else if strings.HasPrefix(first, "sha256:") {
		overview, err := r.engine.Show(t.Context(), engine.ShowOptions{Paths: []string{s.input}, Reading: engine.Reading{As: s.importer}, Cases: 1})
		if _, unwritable := json.Marshal(overview); err != nil || unwritable != nil {
			t.Errorf("%s gives runs that cannot be shown: %v", s.importer, errors.Join(err, unwritable))
		}
	}
	if t.Failed() {
		t.Logf("%s: %.3000q", s.name, testenv.ReadFile(t, s.file))
	}
}

// FuzzSimulation demands that any graph and fixture are refused, or give a trace that reproduces.
func FuzzSimulation(f *testing.F) {
	example := filepath.Join(testenv.Root(f), "examples", "governed-assistant")
	f.Add(testenv.ReadFile(f, filepath.Join(example, "graph.json")), testenv.ReadFile(f, filepath.Join(example, "fixtures", "happy.yaml")), uint64(0))
	r := newReader(f)
	f.Fuzz(func(t *testing.T, graph, fixture []byte, seed uint64) {
		if seed%2 == 0 {
			graph = mutate(graph, seed)
		} else {
			fixture = mutate(fixture, seed)
		}
		evidence, err := r.readFiles(t, "simulation", map[string]string{
			"graph": corpustest.File(t, "graph.json", string(graph)), "fixtures": corpustest.File(t, "case.yaml", string(fixture)),
		})
		if err != nil {
			if !strings.Contains(err.Error(), "graph.json") && !strings.Contains(err.Error(), "case.yaml") {
				t.Fatalf("the error names no file: %v", err)
			}
			return
		}
		defer evidence.Close()
		if traces := sdktest.Traces(t, evidence.Runs[0]); len(traces) != 1 || !*traces[0].Reproduced {
			t.Fatalf("%s\n%s\ngive %+v", graph, fixture, traces)
		}
	})
}

var goldenBundle = filepath.Join("..", "..", "..", "cmd", "evpipe", "testdata", "golden", "v1", "bundle.evp")

// FuzzBundleBytes demands that a damaged file is refused, or still is the same bundle.
func FuzzBundleBytes(f *testing.F) {
	whole, err := bundle.Open(goldenBundle)
	must(f, err)
	defer whole.Close()
	f.Add(testenv.ReadFile(f, goldenBundle), uint64(0))
	f.Fuzz(func(t *testing.T, content []byte, seed uint64) {
		b, err := bundle.Open(corpustest.File(t, "a.evp", string(mutate(content, seed))))
		if err == nil {
			defer b.Close()
			for _, run := range b.Runs {
				err = errors.Join(err, run.Audit(t.Context()))
			}
		}
		if err != nil && !bundle.IsInvalid(err) || err == nil && b.Digest() != whole.Digest() {
			t.Fatalf("it is neither called unsound nor the same: %v", err)
		}
	})
}

// FuzzBundleEntry changes an entry as a forger would, making the manifest fit. The bundle must
// get a result, and if it verifies it must have its old verdict, and show and export.
func FuzzBundleEntry(f *testing.F) {
	v2 := filepath.Join(filepath.Dir(goldenBundle), "..", "v2")
	wide := filepath.Join(v2, "wide", "bundle.evp") // it has derived runs and scripts, and is slow to verify
	goldens := []string{goldenBundle, filepath.Join(v2, "bundle.evp"), wide}
	unsigned := func(t testing.TB, golden string) *forge.Zip {
		z := forge.Read(t, golden)
		z.Entries = slices.DeleteFunc(z.Entries, func(entry forge.Entry) bool { return entry.Name == "signatures.json" })
		return z
	}
	e, wholes := sdktest.Engine(f, builtin.Plugins...), map[string]*engine.Result{}
	for i, golden := range goldens {
		for _, entry := range unsigned(f, golden).Entries {
			if golden != wide || entry.Name == "policy/policy.json" {
				f.Add(uint(i), append([]byte(entry.Name+"\n"), entry.Data...), uint64(0))
			}
		}
		whole, err := e.Verify(f.Context(), engine.VerifyOptions{Bundle: golden})
		must(f, err)
		wholes[golden] = whole
	}
	f.Fuzz(func(t *testing.T, which uint, input []byte, seed uint64) {
		name, content, _ := bytes.Cut(input, []byte("\n"))
		golden := goldens[which%uint(len(goldens))]
		z, folder, whole := unsigned(t, golden), t.TempDir(), wholes[golden]
		z.Entries = slices.DeleteFunc(z.Entries, func(entry forge.Entry) bool { return entry.Name == string(name) })
		if bytes.HasSuffix(name, []byte("/")) {
			t.Skip("a folder has no content")
		}
		z.Entries = append(z.Entries, forge.Entry{Name: string(name), Data: mutate(content, seed)})
		if !bytes.Contains(name, []byte("manifest.json")) { // Rehash would take such an entry for the manifest
			z.Rehash()
		}
		path := filepath.Join(folder, "a.evp")
		z.Write(path)
		result, err := e.Verify(t.Context(), engine.VerifyOptions{Bundle: path})
		must(t, err)
		if result.Verification != engine.Verified {
			return
		}
		if result.Judgment.Verdict != whole.Judgment.Verdict {
			t.Fatalf("it verifies as %s", result.Judgment.Verdict)
		}
		_, err = e.Show(t.Context(), engine.ShowOptions{Paths: []string{path}, Cases: 1})
		must(t, err)
		_, err = e.Export(t.Context(), engine.ExportOptions{VerifyOptions: engine.VerifyOptions{Bundle: path}, To: "html", Out: filepath.Join(folder, "a.html")})
		must(t, err)
	})
}

// FuzzPipeline demands that a fault is told with its file, and that formatting leaves a pipeline as valid as it was.
func FuzzPipeline(f *testing.F) {
	f.Add(testenv.ReadFile(f, filepath.Join(filepath.Dir(goldenBundle), "pipeline.hcl")), uint64(0))
	f.Add([]byte(`variable "floor" { default = 0.5 }
locals { tools = toset(["a", "b"]) }
importer "scores" "x" { path = ["x.csv"] }
checker "compare" "c" {
  input       = importer.scores.x
  baseline    = importer.scores.x
  metric      = "m"
  no_worse_by = var.floor
}
checker "contract" "k" {
  for_each = local.tools
  input    = [importer.scores.x]
  never    = event.payload.tool == "${each.key}!"
}
hazard "h" { measured_by = [checker.contract.k] }
claim "s" { supported_by = [hazard.h, checker.compare.c] }
waiver "w" {
  of      = [checker.compare.c]
  reason  = "r"
  expires = "2999-01-01"
}
gate { protect = ["x.csv"] }
exporter "junit" "j" { path = "out.xml" }
`), uint64(0))
	const moduleMark, moduleSource = "\n# The module:\n", `"./m"`
	f.Add([]byte(`importer "trace" "t" { path = "t.jsonl" }
locals { is_call = event.type == "tool_called" }
module "m" {
  for_each = [importer.trace.t]
  source   = "./m"
  traces   = each.value
  when     = local.is_call
}
importer "derive" "d" {
  input  = importer.trace.t
  metric = "m"
  count  = local.is_call
  sum    = event.payload.n
}
checker "threshold" "c" {
  input    = importer.derive.d
  metric   = "m"
  at_most  = 3
  advisory = true
}
waiver "w" {
  of           = [module.m]
  max_breaches = 1
  reason       = "r"
  expires      = "2999-01-01"
}`+moduleMark+`variable "traces" {}
variable "when" {}
variable "most" {
  type    = number
  default = 2
  validation {
    condition     = var.most > 0
    error_message = "e"
  }
}
checker "contract" "k" {
  enabled      = var.most < 9
  input        = var.traces
  every        = var.when
  preceded_by  = event.type == "tool_result"
  such_that    = event.payload.n <= partner.payload.n * var.most
  cancelled_by = event.type == "approval_rejected"
}
output "rule" { value = checker.contract.k }
`), uint64(0))
	e := sdktest.Engine(f, builtin.Plugins...)
	f.Fuzz(func(t *testing.T, source []byte, seed uint64) {
		source = mutate(source, seed)
		// Planning starts a plugin block's program, and reads the files that a block names.
		if bytes.Contains(source, []byte("plugin")) || bytes.Contains(source, []byte("..")) ||
			strings.ContainsAny(strings.ReplaceAll(string(source), moduleSource, ""), `/\`) {
			t.Skip("it could reach outside its folder")
		}
		caller, module, _ := strings.Cut(string(source), moduleMark)
		path := corpustest.File(t, "pipeline.hcl", caller)
		must(t, os.Mkdir(filepath.Join(filepath.Dir(path), "m"), 0o700))
		must(t, os.WriteFile(filepath.Join(filepath.Dir(path), "m", "main.hcl"), []byte(module), 0o600))
		before, err := e.Validate(t.Context(), engine.Source{Path: path})
		if err != nil && !strings.Contains(err.Error(), ".hcl") {
			t.Fatalf("%s\nthe error names no file: %v", source, err)
		}
		_, formatted, syntax := pipeline.Format(path)
		if syntax != nil {
			return
		}
		must(t, os.WriteFile(path, formatted, 0o600))
		if after, again := e.Validate(t.Context(), engine.Source{Path: path}); (err == nil) != (again == nil) || !reflect.DeepEqual(after, before) {
			t.Fatalf("%s\ngives %+v, %v, and once formatted %+v, %v", source, before, err, after, again)
		}
	})
}
