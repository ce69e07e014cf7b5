package scaffold

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/evpipe/evpipe/core/engine/api"
	"github.com/evpipe/evpipe/core/internal/adhoc"
	"github.com/evpipe/evpipe/core/internal/host"
	"github.com/evpipe/evpipe/core/internal/importing"
	"github.com/evpipe/evpipe/core/internal/pipeline"
)

// A resultsGate is what --gate adds to a pipeline for result files or traces.
type resultsGate struct {
	*ciDraft
	// command is the HCL of the command that writes the results, or "" if they are read as they lie.
	command string
}

// evalScript is the command of a gate in CI whose user named none.
const evalScript = "eval.sh"

const gateComment = `The gate. "evpipe run --base REV" fails if this file, a baseline or a path in protect differs from REV.
List here what else a change must leave alone, such as the cases and the graders.`

// ownSettings are those that a command importer takes itself, and does not hand to the importer that reads its results.
var ownSettings = []string{"accept_failures", "accept_subset", "expect_cases", "ignore_files", "shards"}

// startGate drafts the workflows, so that a fault in them stops init before it has written anything.
func (d *draft) startGate(options api.InitOptions) error {
	if options.Gate == nil {
		if options.Eval != "" {
			return errors.New("an eval's command is for a gate; set Gate too")
		}
		return nil
	}
	asked := *options.Gate
	asked.Pipeline = d.Path
	ci, err := draftCI(asked)
	if err != nil {
		return err
	}
	d.gate, d.Workflows = &resultsGate{ciDraft: ci}, pathsOf(ci.workflows)
	if options.Eval != "" {
		d.gate.command = `["sh", "-c", ` + adhoc.Quote(options.Eval) + "]"
	} else if asked.Service != "" {
		// Results that were committed may be older than the change that CI is to judge.
		d.gate.command = `["sh", "` + evalScript + `"]`
		if _, err := os.Lstat(evalScript); err != nil {
			d.note("write %s, which runs your eval and writes the results anew; until then a run ends in an error", evalScript)
		}
	}
	return nil
}

// protect has the gate, if there is one, protect the files of a baseline that lie in the project.
func (d *draft) protect(baseline *adhoc.Input) {
	for _, path := range baseline.Paths {
		if path = d.relative(path); d.gate != nil && filepath.IsLocal(path) {
			d.gate.protect = append(d.gate.protect, path)
		}
	}
}

// finishGate adds the gate block, once the rules are there.
func (d *draft) finishGate() error {
	switch {
	case d.gate == nil:
		return nil
	case len(d.inputs) == 0:
		return errors.New("no results were found for a gate; name them, as in `evpipe init --gate results.json`, or name a stack")
	case d.gate.command == "":
		d.note("the gate reads the results as they lie, so commit them; to have it make them anew for each commit, start again with --eval COMMAND")
	case len(d.inputs) > 1 || len(d.broken) > 0 || len(d.inputs[0].Paths) == 0 || d.inputs[0].Importer == importing.BundleImporter:
		return errors.New("a gate that runs your eval needs the result files of one run, of one kind; give one PATH, " +
			"and make a run its baseline with `evpipe promote`")
	default:
		d.runEval(d.inputs[0])
	}
	var quoted []string
	for _, path := range d.gate.protect {
		quoted = append(quoted, adhoc.Quote(path))
	}
	d.comment(gateComment)
	fmt.Fprintf(&d.rules, "gate {\nprotect = [%s]\n}\n", strings.Join(quoted, ", "))
	d.Notes = append(d.Notes, d.gate.notes...)
	return nil
}

// runEval turns an input into a command importer, which reads only the files that the eval has just written.
func (d *draft) runEval(in *adhoc.Input) {
	settings := map[string]string{"command": d.gate.command, "format": adhoc.Quote(in.Importer), "pass_env": "[]", "reproduce": "false"}
	if in.Importer == "promptfoo" {
		settings["exit_codes"] = "[100]" // some of its tests failed, which is for the rules to judge
	}
	inner := maps.Clone(in.Settings)
	for name, value := range in.Settings {
		if slices.Contains(ownSettings, name) {
			settings[name] = value
			delete(inner, name)
		}
	}
	if len(inner) > 0 {
		_, body, _ := strings.Cut(string(pipeline.Compose(host.Importer, in.Importer, in.Name, nil, inner)), "{")
		settings["settings"] = "{" + strings.TrimSpace(strings.Replace(body, "\n", " ", 1))
	}
	was := in.Reference()
	in.Importer, in.Settings = "command", settings
	rules := strings.ReplaceAll(d.rules.String(), was, in.Reference())
	d.rules.Reset()
	d.rules.WriteString(rules)
	for i, note := range d.Notes {
		d.Notes[i] = strings.ReplaceAll(note, was, in.Reference())
	}
	d.note("list in pass_env the variables that your eval needs, such as a model's key, and have git ignore its results")
}
