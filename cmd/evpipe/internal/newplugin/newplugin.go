// Package newplugin writes the folder that `evpipe plugin new` makes: a working
// plugin, its tests, and a pipeline that uses it on some sample data.
package newplugin

import (
	"bytes"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"text/template"

	"github.com/hashicorp/hcl/v2/hclwrite"

	"github.com/evpipe/evpipe/core/x/fileio"
	"github.com/evpipe/evpipe/core/x/lazy"
)

//go:embed templates
var templates embed.FS

const module = "github.com/evpipe/evpipe"

// Options say what to write.
type Options struct {
	// Dir is the folder to make. Its last part is the plugin's name.
	Dir        string
	Lang, Kind string
	// Clone is a clone of evpipe, which a Go plugin builds against.
	Clone string
	// Taken are the built-in plugins' names, which a Go plugin cannot have.
	Taken []string
}

// A Result says what was written, and the commands to run in that folder.
type Result struct {
	Dir   string   `json:"dir"`
	Files []string `json:"files"`
	Next  []string `json:"next"`
}

var (
	validName = lazy.Regexp(`^[a-z][a-z0-9_-]*$`)
	// examples has the name of each kind's plugin in examples/plugins.
	examples  = map[string]string{"importer": "passfail", "checker": "critical", "exporter": "badge"}
	languages = map[string]struct {
		command string
		build   []string
	}{
		"go":         {`["./bin/plugin"]`, []string{"go test", "go build -o bin/plugin"}},
		"python":     {`["python3", "main.py"]`, []string{"python3 -m unittest"}},
		"starlark":   {},
		"typescript": {`["node", "dist/main.js"]`, []string{"npm install", "npm test"}},
	}
)

// Write makes the folder. It changes no folder that has anything in it.
func Write(o Options) (*Result, error) {
	name := filepath.Base(o.Dir)
	language, known := languages[o.Lang]
	switch entries, _ := os.ReadDir(o.Dir); {
	case !known:
		return nil, fmt.Errorf("--lang is starlark, go, python or typescript, not %q", o.Lang)
	case examples[o.Kind] == "":
		return nil, fmt.Errorf("--kind is checker, importer or exporter, not %q", o.Kind)
	case o.Lang == "starlark" && o.Kind != "checker":
		return nil, fmt.Errorf("a Starlark script is a checker; write an %s with --lang python, typescript or go", o.Kind)
	case !validName().MatchString(name):
		return nil, fmt.Errorf("%q cannot name a plugin: start with a letter, and use only a-z, 0-9, _ and -", name)
	case o.Lang == "go" && slices.Contains(o.Taken, name):
		return nil, fmt.Errorf("%q is a built-in plugin; give yours another name", name)
	case len(entries) > 0:
		return nil, fmt.Errorf("%s is not empty; choose another name", o.Dir)
	}
	files, err := o.code(name)
	if err != nil {
		return nil, err
	}
	var pipeline bytes.Buffer
	layout := "templates/pipeline.hcl.tmpl"
	if o.Lang == "starlark" {
		layout = "templates/script.hcl.tmpl"
	}
	err = template.Must(template.ParseFS(templates, layout)).Execute(&pipeline,
		map[string]any{"Name": name, "Kind": o.Kind, "Go": o.Lang == "go", "Command": language.command})
	if err != nil {
		return nil, err
	}
	files["pipeline.hcl"] = hclwrite.Format(pipeline.Bytes())
	for _, sample := range []string{"results.txt", "scores.csv", "decisions.jsonl", "traces.jsonl"} {
		if bytes.Contains(files["pipeline.hcl"], []byte(sample)) {
			files[sample], _ = templates.ReadFile("templates/" + sample) // it is embedded
		}
	}
	files[".gitignore"] = []byte(".evpipe/\nout/\nbin/\ndist/\nnode_modules/\n__pycache__/\n")

	result := &Result{Dir: o.Dir, Files: slices.Sorted(maps.Keys(files)), Next: slices.Concat(language.build, []string{"evpipe test", "evpipe run"})}
	contents := map[string][]byte{}
	for name, content := range files {
		contents[filepath.Join(o.Dir, name)] = content
	}
	return result, fileio.WriteAllNew(contents)
}

func (o Options) code(name string) (map[string][]byte, error) {
	if o.Lang == "go" {
		return o.goCode(name)
	}
	files := map[string][]byte{}
	for _, pattern := range []string{"*.*", o.Kind + "/*"} {
		paths, _ := fs.Glob(templates, path.Join("templates", o.Lang, pattern)) // the pattern is sound
		for _, file := range paths {
			files[path.Base(file)], _ = templates.ReadFile(file)
		}
	}
	return files, nil
}

// goCode starts from the clone's own example, which is sure to fit its SDK. It takes
// the clone's requirements too, so that no more is fetched than evpipe itself needs.
func (o Options) goCode(name string) (map[string][]byte, error) {
	if o.Clone == "" {
		return nil, errors.New("a Go plugin builds against a clone of evpipe; name its folder with --evpipe")
	}
	files, example := map[string][]byte{}, path.Join("examples/plugins", o.Kind)
	for _, file := range []string{"go.mod", "go.sum", example + "/main.go", example + "/main_test.go"} {
		text, err := os.ReadFile(filepath.Join(o.Clone, file))
		if err != nil {
			return nil, fmt.Errorf("--evpipe %s is not a clone of evpipe: %w", o.Clone, err)
		}
		if path.Ext(file) == ".go" {
			text = bytes.ReplaceAll(text, []byte(`"`+examples[o.Kind]), []byte(`"`+name))
			text = bytes.Replace(text, []byte("// Command "+o.Kind), []byte("// Command "+name), 1)
		}
		files[path.Base(file)] = text
	}
	clone, err := filepath.Abs(o.Clone)
	dir, _ := filepath.Abs(o.Dir) // it fails only as the first does
	if relative, unrelated := filepath.Rel(dir, clone); unrelated == nil && !filepath.IsAbs(o.Clone) {
		clone = filepath.ToSlash(relative) + "/"
	}
	files["go.mod"] = fmt.Appendf(nil, "%s\nrequire %s v0.0.0\n\nreplace %[2]s => %s\n",
		strings.Replace(string(files["go.mod"]), module, "example.com/"+name, 1), module, strconv.Quote(clone))
	return files, err
}
