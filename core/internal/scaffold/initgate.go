package scaffold

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"slices"

	"github.com/evpipe/evpipe/core/engine/api"
	"github.com/evpipe/evpipe/core/internal/pipeline"
	"github.com/evpipe/evpipe/core/x/fileio"
	"github.com/evpipe/evpipe/core/x/lazy"
)

// plainName is a name that needs no quoting in YAML, HCL or a shell.
var plainName = lazy.Regexp(`^[A-Za-z_][\w.-]*$`)

// InitGate writes a gate for a stack, and workflows for a CI service, into the
// working folder. If a file is in the way it writes nothing.
func InitGate(options api.InitGateOptions) (*api.GateScaffold, error) {
	options.Pipeline = cmp.Or(options.Pipeline, pipeline.DefaultFile)
	ci, err := draftCI(options)
	if err != nil {
		return nil, err
	}
	scaffold, files := &api.GateScaffold{Notes: ci.notes}, ci.workflows
	if options.Stack != "" {
		project := Project{Stack: options.Stack, Pipeline: options.Pipeline, Instructions: "AGENTS.md", Protect: ci.protect}
		if _, err := os.Lstat(project.Instructions); err == nil {
			project.Instructions = "AGENTS.evpipe.md"
			scaffold.Notes = append(scaffold.Notes, "AGENTS.md was left as it is; add a line there that points to "+project.Instructions)
		}
		scaffold.Notes = append(scaffold.Notes, "write a rule in the pipeline, have your code record the decision that the rule checks, commit, and type `evpipe run`; see "+project.Instructions)
		gate, err := gateFiles(project)
		if err != nil {
			return nil, err
		}
		if gate, err = missingFiles(gate, options.Pipeline); err != nil {
			return nil, err
		}
		files = append(gate, files...)
	}
	scaffold.Files = pathsOf(files)
	return scaffold, writeAll(files)
}

// missingFiles leaves out the files that are there already as they would be written, and refuses to replace any other.
func missingFiles(files []File, pipelineFile string) ([]File, error) {
	files = slices.DeleteFunc(files, func(f File) bool {
		there, _ := os.ReadFile(f.Path) // what cannot be read is not the same
		return f.Path != pipelineFile && bytes.Equal(there, f.Content)
	})
	for _, f := range files {
		if _, err := os.Lstat(f.Path); err == nil && f.Path == pipelineFile {
			return nil, fmt.Errorf("%s already exists, so nothing was written; -f FILE writes another", f.Path)
		} else if err == nil {
			return nil, fmt.Errorf("%s already exists, so nothing was written; move it away first", f.Path)
		}
	}
	return files, nil
}

func pathsOf(files []File) []string {
	paths := []string{}
	for _, f := range files {
		paths = append(paths, f.Path)
	}
	return paths
}

func writeAll(files []File) error {
	contents := map[string][]byte{}
	for _, f := range files {
		contents[f.Path] = f.Content
	}
	return fileio.WriteAllNew(contents)
}
