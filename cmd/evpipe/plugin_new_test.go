package main

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/evpipe/evpipe/cmd/evpipe/internal/newplugin"
	"github.com/evpipe/evpipe/internal/testkit/testenv"
)

// TestNewPluginsWork follows each scaffold's own instructions. .ci/run lints the templates.
func TestNewPluginsWork(t *testing.T) {
	for lang, tool := range map[string]string{"go": "go", "python": "python3", "typescript": "tsc"} {
		for _, kind := range []string{"checker", "importer", "exporter"} {
			t.Run(lang+"/"+kind, func(t *testing.T) {
				t.Parallel()
				tool := testenv.Tool(t, tool)
				p := newProject(t, nil)
				var made newplugin.Result
				output := p.exits(0, "plugin new @my-rule --json --lang "+lang+" --kind "+kind+" --evpipe "+testenv.Root(t))
				if err := json.Unmarshal([]byte(output), &made); err != nil {
					t.Fatal(err)
				}
				for _, line := range made.Next {
					followStep(p, tool, line)
				}
				p.exits(0, "fmt --check @my-rule/pipeline.hcl")
				if written, _ := filepath.Glob(p.path("my-rule/out/*")); kind == "exporter" {
					p.mustSay(string(testenv.ReadFile(t, strings.Join(written, ""))), "HOLDS")
				}
			})
		}
	}
}

func followStep(p project, tool, line string) {
	switch words := strings.Fields(line); {
	case words[0] == "evpipe":
		p.exits(0, words[1]+" -f @my-rule/pipeline.hcl")
	case line == "npm install": // the packages beside node_modules/.bin/tsc stand in, so that no network is needed
		if err := os.Symlink(filepath.Dir(filepath.Dir(tool)), p.path("my-rule/node_modules")); err != nil {
			p.t.Fatal(err)
		}
	default:
		step := exec.Command(testenv.Tool(p.t, words[0]), words[1:]...)
		step.Dir = p.path("my-rule")
		if output, err := step.CombinedOutput(); err != nil {
			p.t.Fatalf("%s: %v\n%s", line, err, output)
		}
	}
}

func TestNewPluginRefusals(t *testing.T) {
	p := newProject(t, map[string]string{"mine/main.py": "precious"})
	for line, want := range map[string]string{
		"@mine --lang python":          "is not empty",
		"@Fresh --lang python":         "cannot name a plugin",
		"@fresh --lang rust":           "--lang is starlark, go, python or typescript",
		"@fresh --lang go --kind rule": "--kind is",
		"@fresh --lang go":             "name its folder with --evpipe",
		"@fresh --lang go --evpipe @":  "is not a clone",
		"@rule --lang go":              "is a built-in plugin",
	} {
		p.mustSay(p.exits(2, "plugin new "+line), want)
	}
	if entries, _ := os.ReadDir(p.dir); len(entries) != 1 || string(testenv.ReadFile(t, p.path("mine/main.py"))) != "precious" {
		t.Error("a refusal changed the folder")
	}
}
