// Package helm imports the run folders of HELM.
package helm

import (
	"bytes"
	"context"
	_ "embed" // for the reference page
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/evpipe/evpipe/core/ingest"
	"github.com/evpipe/evpipe/core/ingest/jsonio"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/sdk"
	"github.com/evpipe/evpipe/core/x/fileio"
)

//go:embed doc.md
var doc string

// Plugin is the helm importer.
var Plugin = sdk.Importer[settings]{
	About: sdk.About{
		Name:    "helm",
		Summary: "Scores, tokens and latency from HELM run folders",
		Doc:     doc,
		Example: `importer "helm" "candidate" {
  path = "benchmark_output/runs/nightly"
  keep = ["input", "output"]
}`,
	},
	Recognise:    recognise,
	InputField:   "input",
	AnswerFields: []string{"output"},
	Extensions:   []string{".json"},
	Import:       importAll,
}

type settings struct {
	Path sdk.Files   `json:"path" required:"true" doc:"Run folders, or a folder of them. If you name one file of a run, its entire folder is read."`
	Keep ingest.Keep `json:"keep" doc:"Fields of each request to bring into the bundle: input, references, prompt, output, error."`
}

// Validate checks the names in keep.
func (s *settings) Validate() error {
	return s.Keep.Check("input", "references", "prompt", "output", "error")
}

const (
	specFile      = "run_spec.json"
	statsFile     = "stats.json"
	instancesFile = "per_instance_stats.json"
	stateFile     = "scenario_state.json"
)

// runFiles names all that HELM leaves in a run's folder. The last three come from helm-summarize.
var runFiles = []string{
	specFile, statsFile, instancesFile, stateFile, "scenario.json", "instances.json", "display_predictions.json", "display_requests.json",
}

func isRunFile(path string) bool {
	return slices.Contains(runFiles, fileio.TrimCompression(filepath.Base(path)))
}

func recognise(path string, head []byte) sdk.Match {
	keys, isArray := jsonio.Keys(head), bytes.HasPrefix(bytes.TrimSpace(head), []byte("["))
	switch {
	case !isArray && keys["adapter_spec"] && (keys["scenario_spec"] || keys["request_states"]),
		isArray && keys["instance_id"] && keys["train_trial_index"],
		isArray && keys["name"] && keys["count"] && keys["sum_squared"]:
		return sdk.Yes
	case isRunFile(path) && (keys["definition_path"] || keys["references"] && keys["split"]):
		return sdk.Yes
	}
	return sdk.No
}

func importAll(ctx context.Context, in *sdk.Import, s settings) error {
	done := map[string]bool{}
	var runs []*sdk.RunWriter
	for _, f := range s.Path {
		if !isRunFile(f.Path) {
			return fmt.Errorf("%s: is not a file of a HELM run; give the folder that has %s, with its files under their own names", f.Name, specFile)
		}
		if place := filepath.Dir(ingest.Place(f)); !done[place] {
			done[place] = true
			d := &folder{in: in, keep: s.Keep}
			if err := errors.Join(d.read(f), ctx.Err()); err != nil {
				return err
			}
			for _, split := range d.splits {
				runs = append(runs, split.run)
			}
		}
	}
	nameSuites(runs)
	return nil
}

// nameSuites puts the scenario before the split when the split alone would not tell suites apart.
func nameSuites(runs []*sdk.RunWriter) {
	several := slices.ContainsFunc(runs, func(run *sdk.RunWriter) bool { return run.Suite.Version != runs[0].Suite.Version })
	for _, run := range runs {
		if several || run.Suite.Name == "" {
			run.Suite.Name = strings.TrimSuffix(run.Suite.Version+"/"+run.Suite.Name, "/")
		}
	}
}

// A folder is one HELM run. It gives a run for each split, as HELM reports them apart.
type folder struct {
	in   *sdk.Import
	keep ingest.Keep

	sources    sdk.Files
	system     model.Versioned
	scenario   string
	evaluators []model.Versioned
	juries     []jury
	judges     string // a digest of the annotators and juries, or ""

	splits []*split
	// perturbations gives the label of each perturbation, by its description.
	perturbations map[string]string
}

var (
	lacksFile  = model.Define("helm.lacks_file", "the run's folder has no {file}", "file")
	lacksState = model.Define("helm.lacks_state", "the run's folder has no scenario_state.json, so evpipe cannot detect failed requests or changed cases; copy that file too")
)

func (d *folder) read(member sdk.File) error {
	spec, found := ingest.Beside(member, specFile)
	if !found {
		return fmt.Errorf("%s: there is no %s beside it; copy the whole folder of the HELM run", member.Name, specFile)
	}
	d.sources = sdk.Files{spec}
	if err := ingest.ReadDocument(d.in, spec, d.readSpec); err != nil {
		return err
	}
	var lacking []string
	for _, step := range []struct {
		name string
		read func(*jsonio.Stream) error
	}{{statsFile, d.readStats}, {stateFile, d.readState}, {instancesFile, d.readInstances}} {
		f, found := ingest.Beside(member, step.name)
		if !found {
			lacking = append(lacking, step.name)
			continue
		}
		d.sources = append(d.sources, f)
		if err := ingest.ReadDocument(d.in, f, step.read); err != nil {
			return err
		}
	}
	if len(d.splits) == 0 {
		d.split("")
	}
	// Some metrics state figures with no split, which then has no instances of its own.
	isScored := slices.ContainsFunc(d.splits, (*split).isScored)
	for _, s := range d.splits {
		d.in.AddSource(s.run, d.sources...)
		for _, name := range lacking {
			if name == stateFile {
				s.run.AddNote(lacksState.With())
			} else {
				s.run.MarkIncomplete(lacksFile.With(name))
			}
		}
		if !isScored && s.run.Complete() {
			s.run.MarkIncomplete(noInstances.With())
		}
		s.write()
		for _, metric := range s.run.Scored() {
			if d.judges != "" && metric.Unit == "" { // the files do not say which stats rest on the judges
				s.run.Evaluators = append(slices.Clip(s.run.Evaluators), model.Versioned{Name: metric.Name, Version: d.judges})
			}
		}
	}
	return nil
}

func (d *folder) readSpec(s *jsonio.Stream) error {
	spec, err := s.Value()
	if err != nil {
		return err
	}
	adapter := spec.Get("adapter_spec")
	if adapter == nil || !spec.Exists("name") {
		return errors.New("is not a HELM run spec, which has the keys name and adapter_spec")
	}
	d.system = model.Versioned{Name: ingest.SafeName(jsonio.Text(adapter.Get("model")))}
	d.readJudges(spec)
	d.scenario = scenarioName(jsonio.Text(spec.Get("name")), adapter)
	for _, metric := range spec.GetArray("metric_specs") {
		class := jsonio.Text(metric.Get("class_name"))
		evaluator := model.Versioned{Name: ingest.SafeName(class[strings.LastIndexByte(class, '.')+1:])}
		if !slices.Contains(d.evaluators, evaluator) {
			d.evaluators = append(d.evaluators, evaluator)
		}
	}
	return nil
}

// scenarioName takes the model and its settings out of a run's name, so that two systems' runs have one suite.
func scenarioName(runName string, adapter *jsonio.Value) string {
	name, arguments, _ := strings.Cut(runName, ":")
	var kept []string
	dropping := false
	for argument := range strings.SplitSeq(arguments, ",") {
		// A piece with no key is the rest of a value that has a comma.
		if key, _, hasKey := strings.Cut(argument, "="); hasKey {
			dropping = adapter.Exists(key) || slices.Contains([]string{"model", "model_deployment", "stop", "groups"}, key)
		}
		if !dropping && argument != "" {
			kept = append(kept, argument)
		}
	}
	if len(kept) > 0 {
		name += ":" + strings.Join(kept, ",")
	}
	return ingest.DistinctName(name)
}

func (d *folder) split(name string) *split {
	for _, s := range d.splits {
		if s.name == name {
			return s
		}
	}
	s := &split{name: name, run: d.in.NewRun()}
	s.run.System, s.run.Evaluators = d.system, d.evaluators
	s.run.Suite = model.Versioned{Name: ingest.DistinctName(name), Version: d.scenario}
	d.splits = append(d.splits, s)
	return s
}
