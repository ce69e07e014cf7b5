package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/evpipe/evpipe/cmd/evpipe/builtin"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/internal/testkit/forge"
	"github.com/evpipe/evpipe/internal/testkit/testenv"
)

const verifierPackage = "github.com/evpipe/evpipe/cmd/evpipe-verify"

// A linkedPackage is one that evpipe-verify is built from.
type linkedPackage struct {
	ImportPath, Dir string
	GoFiles         []string
	Module          *struct {
		Path string
		Main bool
	}
}

// verifierSource returns the packages in evpipe-verify, and the text of those that are ours.
func verifierSource(t *testing.T) (packages []linkedPackage, source []byte) {
	listing, err := exec.Command(testenv.Tool(t, "go"), "list", "-deps", "-json=ImportPath,Dir,GoFiles,Module", verifierPackage).Output()
	if err != nil {
		t.Fatal(err)
	}
	for decoder := json.NewDecoder(bytes.NewReader(listing)); decoder.More(); {
		var p linkedPackage
		if err := decoder.Decode(&p); err != nil {
			t.Fatal(err)
		}
		if packages = append(packages, p); p.Module != nil && p.Module.Main {
			for _, name := range p.GoFiles {
				source = append(source, testenv.ReadFile(t, filepath.Join(p.Dir, name))...)
			}
		}
	}
	return packages, source
}

// TestVerifierStaysSmall caps what an auditor must read. docs/install.md gives the figures.
func TestVerifierStaysSmall(t *testing.T) {
	t.Parallel()
	const mostLines, mostModules = 46_000, 15
	packages, source := verifierSource(t)
	modules := map[string]bool{}
	for _, p := range packages {
		if p.Module != nil && !p.Module.Main {
			modules[p.Module.Path] = true
		}
		for _, banned := range []string{
			"os/exec", "html/template", "net/http", "google.golang.org", "github.com/hashicorp/go-plugin", "plugins/importers", "plugins/exporters",
			"core/engine", "core/sdk", "core/ingest", "core/export", "core/internal/host", "core/internal/pipeline",
		} {
			if path := strings.TrimPrefix(p.ImportPath, "github.com/evpipe/evpipe/"); strings.HasPrefix(path+"/", banned+"/") {
				t.Errorf("evpipe-verify links %s; a checker imports core/check, not core/sdk", path)
			}
		}
	}
	for _, call := range []string{"StartProcess", "ForkExec", "syscall.Exec"} {
		if bytes.Contains(source, []byte(call)) {
			t.Errorf("evpipe-verify must start no process, and its source has %s", call)
		}
	}
	lines := bytes.Count(source, []byte("\n"))
	t.Logf("%d lines of ours, and %d modules: %s", lines, len(modules), slices.Sorted(maps.Keys(modules)))
	if lines > mostLines || len(modules) > mostModules {
		t.Errorf("the limits are %d lines and %d modules", mostLines, mostModules)
	}
	for _, plugin := range builtin.Plugins {
		c := plugin.Component()
		linked := func(p linkedPackage) bool { return strings.HasSuffix(p.ImportPath, "/plugins/checkers/"+c.Name) }
		listed := bytes.Contains(source, fmt.Appendf(nil, "{Name: %q}, RunsCode: true", c.Name))
		if c.Check != nil && !slices.ContainsFunc(packages, linked) && (!c.RunsCode || !listed) {
			t.Errorf("evpipe-verify lacks the checker %s", c.Name)
		}
	}
}

// TestMessageCodesHaveWordsInTheVerifier keeps, for evpipe-verify, the words of the notes that it links no code for.
func TestMessageCodesHaveWordsInTheVerifier(t *testing.T) {
	t.Parallel()
	_, source := verifierSource(t)
	wordings := model.Wordings()
	maps.DeleteFunc(wordings, func(code, _ string) bool {
		return strings.HasPrefix(code, "test.") || bytes.Contains(source, fmt.Appendf(nil, "Define(%q", code))
	})
	var want bytes.Buffer
	encoder := json.NewEncoder(&want)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(wordings); err != nil {
		t.Fatal(err)
	}
	path := filepath.Join("..", "evpipe-verify", "wordings.json")
	if *update {
		if err := os.WriteFile(path, want.Bytes(), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if !bytes.Equal(testenv.ReadFile(t, path), want.Bytes()) {
		t.Errorf("%s is out of date; run `go test ./cmd/evpipe -run MessageCodes -update`", path)
	}
}

// A verifier is the built evpipe-verify. A test binary would link all that it must do without.
type verifier string

// exits runs a command line in which @ stands for the project's folder.
func (v verifier) exits(p project, want int, line string) (stdout, stderr string) {
	p.t.Helper()
	var out, errs strings.Builder
	cmd := exec.Command(string(v), p.arguments(line)...)
	cmd.Stdout, cmd.Stderr = &out, &errs
	if err := cmd.Run(); cmd.ProcessState.ExitCode() != want {
		p.t.Fatalf("evpipe-verify %s: %v, want exit code %d\n%s%s", line, err, want, &out, &errs)
	}
	return out.String(), errs.String()
}

// agrees demands the same exit code and JSON from both programs.
func (v verifier) agrees(p project, code int, line string) {
	p.t.Helper()
	var got, want map[string]any
	text, _ := v.exits(p, code, line+" --json")
	if json.Unmarshal([]byte(text), &got) != nil || json.NewDecoder(strings.NewReader(p.exits(code, "verify --json "+line))).Decode(&want) != nil {
		p.t.Fatalf("%s: the output is not JSON:\n%s", line, text)
	}
	if !reflect.DeepEqual(got, want) {
		p.t.Errorf("%s: evpipe-verify gives\n%v\nand evpipe\n%v", line, got, want)
	}
}

func TestVerifier(t *testing.T) {
	t.Parallel()
	v := verifier(filepath.Join(t.TempDir(), "evpipe-verify.exe"))
	if output, err := exec.Command(testenv.Tool(t, "go"), "build", "-o", string(v), verifierPackage).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	golden := filepath.Join(testenv.Root(t), "cmd", "evpipe", "testdata", "golden", "v1")

	t.Run("golden bundles", func(t *testing.T) {
		p := project{t, golden}
		v.agrees(p, 1, "@bundle.evp")
		v.agrees(p, 1, "--key @signer.pub @bundle.evp")
		v.agrees(p, 4, "@wide/bundle.evp")
		v.agrees(p, 1, "@wide/bundle.evp --key @signer.pub")
		v.agrees(p, 1, "@../v2/bundle.evp")
		v.agrees(p, 1, "@../v2/wide/bundle.evp")
	})
	t.Run("forgeries", func(t *testing.T) {
		p, all := forgeries(t)
		for name, code := range map[string]int{"holds": 0, "control": 0, "fails": 1, "pending": 3} {
			v.agrees(p, code, "@"+name+".evp")
		}
		for _, f := range all {
			if !strings.Contains(f.pins, "--pipeline") {
				v.agrees(p, 4, f.path+" "+f.pins)
			}
		}
		z := forge.Read(t, p.path("holds.evp"))
		forge.Edit(z, "policy.json", func(policy *model.Policy) { policy.Checkers[0].Type = "command" })
		z.Rejudge(func(decisions []model.Decision) []model.Decision {
			decisions[0].Block = "command.approved"
			return decisions
		})
		z.Rehash()
		z.Write(p.path("unpinned.evp"))
		v.agrees(p, 4, "@unpinned.evp")
		text, _ := v.exits(p, 4, "@unpinned.evp")
		p.mustSay(text, "runs code, and the policy pins none")

		z = forge.Read(t, p.path("holds.evp"))
		z.Entries = append(z.Entries, forge.Entry{Name: "a\x1b[2J\nHOLDS"})
		z.Write(p.path("escapes.evp"))
		text, _ = v.exits(p, 4, "@escapes.evp")
		p.mustSay(text, `a\x1b[2J\nHOLDS`)
	})
	t.Run("derived scores", func(t *testing.T) {
		p, wants := derivedForgeries(t)
		v.agrees(p, 0, "@good.evp")
		v.agrees(p, 1, "@bad.evp")
		for name := range wants {
			v.agrees(p, 4, "@"+name+".evp")
		}
	})
	t.Run("what it does not check", func(t *testing.T) {
		p := project{t, golden}
		page := decompressed(t, p.path("page.html.gz"))
		for _, test := range []struct {
			code       int
			line, want string
		}{
			{1, page, "PAGE NOT CHECKED"},
			{1, page + " --json", `"page": "unchecked"`},
			{1, "@bundle.evp", "consistency, not origin"},
			{1, "@bundle.evp", "--pipeline and --sources"},
			{1, "@wide/bundle.evp --key @signer.pub", "taken on the signer's word"},
			{4, "@wide/record.json --key @signer.pub", "decision record holds no evidence"},
			{0, "--help", "It does not check"},
			{0, "--version", "bundle format"},
			{2, "", "give one bundle"},
			{2, "@bundle.evp @wide/bundle.evp", "give one bundle"},
			{2, "@bundle.evp --key=", "one public key"},
			{2, "@bundle.evp --key @signer.pub --key @signer.pub", "one public key"},
			{2, "@bundle.evp --key @scores.csv", "not an Ed25519 public key"},
			{2, "@bundle.evp --sources", "--help"},
			{2, "@absent.evp --json", `"error": "there is no file`},
		} {
			stdout, stderr := v.exits(p, test.code, test.line)
			p.mustSay(stdout+stderr, test.want)
		}
	})
}
