// Package scaffold is `evpipe init`: it writes a first pipeline for some results, or a gate with its CI workflows.
package scaffold

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclwrite"

	"github.com/evpipe/evpipe/core/engine/api"
	"github.com/evpipe/evpipe/core/internal/adhoc"
	"github.com/evpipe/evpipe/core/internal/explore"
	"github.com/evpipe/evpipe/core/internal/host"
	"github.com/evpipe/evpipe/core/internal/importing"
	"github.com/evpipe/evpipe/core/internal/pipeline"
	"github.com/evpipe/evpipe/core/internal/session"
	"github.com/evpipe/evpipe/core/x/fileio"
)

// A recipe adds the checkers that suit some of a draft's inputs. It may look at
// which metrics and events there are, and never at whether a rule would pass.
type recipe func(*draft) error

// recipes run in order. Each has a file init_NAME.go. One that knows an
// importer's files better than the later ones do sets HasRules on those inputs.
var recipes = []recipe{
	testCountRecipe,
	evarnessRecipe,
	scaleRecipe,
	noiseRecipe,
	compareRecipe,
	historyRecipe,
	subsetRecipe,
	thresholdRecipe,
	unreadRecipe,
	specRecipe,
	contractRecipe,
}

// A draft is a pipeline being written.
type draft struct {
	api.Scaffold
	dir     string // absolute; the pipeline's paths start here
	loader  *adhoc.Loader
	inputs  []*adhoc.Input
	broken  []*adhoc.Input // found, and not readable
	rules   strings.Builder
	guesses map[string]scaleGuess // by metric
	repeats map[*adhoc.Input]repeats
	// compared has the metrics of a candidate that a comparison decides without a limit.
	compared map[*adhoc.Input][]string

	history   bool           // the user asked for comparisons with named baselines
	baselines []*adhoc.Input // the importers of named baselines
	anchor    *anchor
	gate      *resultsGate // nil unless the user asked for one
}

// Init writes a short pipeline for some result files. It never replaces a
// file, and takes no threshold from the scores.
func Init(ctx context.Context, config *session.Config, options api.InitOptions) (*api.Scaffold, error) {
	d := &draft{Scaffold: api.Scaffold{
		Path: cmp.Or(options.Out, pipeline.DefaultFile), Importers: []string{}, Checkers: []string{},
		Notes: []string{},
	}, history: options.History}
	if _, err := os.Lstat(d.Path); err == nil {
		return nil, fmt.Errorf("%s already exists, and was left as it is; -f FILE writes another", d.Path)
	}
	if err := d.startGate(options); err != nil {
		return nil, err
	}
	s, err := config.OpenProject(ctx, nil)
	if err != nil {
		return nil, err
	}
	defer s.Close()
	if d.dir, err = filepath.Abs(filepath.Dir(d.Path)); err != nil {
		return nil, err
	}
	read := &adhoc.Loader{Session: s}
	defer read.Close()
	if err := d.gather(read, options); err != nil {
		return nil, err
	}
	for _, add := range recipes {
		if err := add(d); err != nil {
			return nil, err
		}
	}
	if err := d.finishGate(); err != nil {
		return nil, err
	}
	text := d.text()
	if _, err := importing.PlanComposed(s, d.Path, text); err != nil {
		return nil, fmt.Errorf("the pipeline for these files would not run, so none was written: %w", err)
	}
	if err := d.writeAnchor(s); err != nil {
		return nil, fmt.Errorf("the baseline could not be kept as an anchor, so no pipeline was written: %w", err)
	}
	if d.gate != nil {
		return &d.Scaffold, writeAll(append(d.gate.workflows, File{d.Path, text}))
	}
	return &d.Scaffold, writeScaffoldFile(d.Path, text)
}

func writeScaffoldFile(path string, text []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	return fileio.WriteNew(path, text, 0o666)
}

// gather imports what the draft will read. A file that the user named must
// import; one that was only found gets its block all the same, so that no run passes without it.
func (d *draft) gather(read *adhoc.Loader, options api.InitOptions) error {
	detections, err := detectFor(read.Session, options)
	if err != nil {
		return err
	}
	// A graph is what runs, and not a result, so it is taken only where it is named or there are no results.
	if len(options.Paths) <= 1 && (options.As == "" || options.As == "simulation") {
		place := append(slices.Clone(options.Paths), ".")[0]
		if g, path := evarnessGraph(place); g != nil && (path == place || options.As != "" || len(detections[0].Paths) == 0) {
			if detections, err = nil, d.addGraph(read, g, path, options.Settings); err != nil {
				return err
			}
		}
	}
	for _, found := range detections {
		for _, importer := range found.Importers() {
			err := addSplittingPair(read, &adhoc.Input{Importer: importer, Paths: found.Paths[importer], Settings: options.Settings}, found.Files[importer])
			if err != nil && len(options.Paths) == 0 && read.Session.Ctx.Err() == nil {
				d.note("a run ends in an error until you mend the file or delete its importer block: %v", err)
				d.broken = append(d.broken, &adhoc.Input{Importer: importer, Name: "unreadable", Paths: found.Paths[importer]})
			} else if err != nil {
				return err
			}
		}
		if _, err := found.Unread(read.Runs()); err != nil && len(options.Paths) > 0 {
			return err
		}
	}
	d.loader, d.inputs, d.Notes = read, read.Inputs, append(d.Notes, read.Notes...)
	show := api.ShowOptions{LowerIsBetter: options.LowerIsBetter, HigherIsBetter: options.HigherIsBetter}
	for _, in := range d.inputs {
		readMembers(read, in)
		settleColumns(in)
		overview := new(api.Overview)
		if err := explore.AddRuns(overview, in.Runs, "", explore.DescribeOptions{ShowOptions: show, WithoutTraces: true}); err != nil {
			return err
		}
		in.Overviews = overview.Runs
	}
	return explore.ShowDirections(show).Check(explore.MetricNames(read.Runs()))
}

func detectFor(s *session.Session, options api.InitOptions) (detections []*adhoc.Detected, err error) {
	if len(options.Paths) == 0 {
		if options.As != "" || len(options.Settings) > 0 {
			return nil, errors.New("--as and --set need the PATH of the files that they are for")
		}
		found, err := discover(s)
		return []*adhoc.Detected{found}, err
	}
	// Two paths may be a pair to compare. More are one glob that the shell expanded.
	groups := [][]string{options.Paths}
	if len(options.Paths) == 2 {
		groups = [][]string{options.Paths[:1], options.Paths[1:]}
	}
	for _, paths := range groups {
		found, err := adhoc.Detect(s, paths, api.Reading{As: options.As, Settings: options.Settings})
		if err != nil {
			return nil, err
		}
		detections = append(detections, found)
	}
	return detections, nil
}

// addSplittingPair adds an input, or two if it is two files of a kind of which one is named as a baseline.
func addSplittingPair(read *adhoc.Loader, in *adhoc.Input, files []string) error {
	if len(files) != 2 || namesBaseline(files[0]) == namesBaseline(files[1]) || filepath.Ext(files[0]) != filepath.Ext(files[1]) {
		return read.Add(in, files)
	}
	other := *in
	in.Paths, other.Paths = files[:1], files[1:]
	// The second is read even if the first fails, so that a readable file still gets its rules.
	firstErr := read.AddWhole(in)
	secondErr := read.AddWhole(&other)
	return cmp.Or(firstErr, secondErr)
}

// discover looks a little way below the working folder for files that an importer is sure of.
func discover(s *session.Session) (*adhoc.Detected, error) {
	const deepest, mostFiles = 4, 5000
	var files []pipeline.File
	err := fs.WalkDir(os.DirFS("."), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || name == ".": // a folder that cannot be read holds nothing to find
		case len(files) == mostFiles:
			return fs.SkipAll
		case entry.IsDir() && (strings.Count(name, "/")+1 >= deepest || entry.Name()[0] == '.' || slices.Contains(notSearched, entry.Name())):
			return fs.SkipDir
		case entry.Type().IsRegular() && entry.Name()[0] != '.' && !importing.ClaimsToBeBundle(name):
			path, err := filepath.Abs(name)
			files = append(files, pipeline.File{Name: name, Path: path})
			return err
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	matches, err := importing.Recognise(s, files)
	paths := map[string][]string{}
	for _, f := range files {
		if match := matches[f.Path]; match.GetSure() {
			paths[match.Importer] = append(paths[match.Importer], f.Name)
		}
	}
	return &adhoc.Detected{Paths: paths, Files: paths}, cmp.Or(err, checkNeighbours(files, matches))
}

// notSearched are folders that hold other people's files.
var notSearched = []string{"node_modules", "venv", "vendor", "site-packages", "__pycache__", "testdata", "fixtures"}

func (d *draft) note(format string, args ...any) {
	d.Notes = append(d.Notes, fmt.Sprintf(format, args...))
}

// check adds a checker block under a comment. Each setting is a line of HCL; put users' text through quote.
func (d *draft) check(comment, checker, name string, settings ...string) {
	name = adhoc.UniqueName(name, func(name string) bool { return slices.Contains(d.Checkers, checker+"."+name) })
	d.Checkers = append(d.Checkers, checker+"."+name)
	d.comment(comment)
	fmt.Fprintf(&d.rules, "checker %q %q {\n%s\n}\n", checker, name, strings.Join(settings, "\n"))
}

// comment adds a paragraph of comment, which must hold no users' text but what went through quote.
func (d *draft) comment(text string) {
	d.rules.WriteString("\n")
	for line := range strings.Lines(strings.TrimPrefix(text, "\n")) {
		d.rules.WriteString(strings.TrimSpace("# "+line) + "\n")
	}
}

const (
	draftHeader = `# A starting point, written by "evpipe init". Its limits are fixed defaults, not taken
# from your results: set each to what your release needs, and then keep it.
`
	draftFooter = `
# Reports for CI. Each run replaces these files.
# exporter "html" "report" { path = "out/report.html" }
# exporter "markdown" "summary" { path = "out/summary.md" }
# exporter "junit" "ci" { path = "out/junit.xml" }
`
	skeleton = `# Written by "evpipe init", which found no results here. Fill in the blocks below, or
# delete this file and run "evpipe init PATH". Until then, a run ends in an error.

# The evidence. "evpipe plugin list" names the importers, and "evpipe show PATH" the metrics.
importer "scores" "candidate" { path = "your-results.csv" }

# Passes when the whole 95% interval is at or above the floor.
checker "threshold" "quality" {
  input    = importer.scores.candidate
  metric   = "accuracy"
  at_least = 0.9
}
`
)

func (d *draft) text() []byte {
	inputs := slices.Concat(d.inputs, d.broken, d.baselines)
	if len(inputs) == 0 {
		d.note("no results were found, so its path and metric are for you to fill in")
		d.note("for a gate on your own tests, delete it and run `evpipe init --gate STACK`; `evpipe init --help` lists the stacks")
		return []byte(skeleton + draftFooter)
	}
	if len(d.Checkers) == 0 {
		d.note("no general rule suits these files; until you add a checker, a run asserts nothing and gives FAILED")
	}
	text := []byte(draftHeader)
	for _, in := range inputs {
		moved := *in
		moved.Paths = make([]string, len(in.Paths))
		for i, path := range in.Paths {
			moved.Paths[i] = d.relative(path)
		}
		text = append(append(text, '\n'), moved.Block()...)
		d.Importers = append(d.Importers, in.Importer+"."+in.Name)
	}
	return hclwrite.Format(append(text, d.rules.String()+draftFooter...))
}

// relative returns a path as the pipeline must name it. An absolute one stays so unless it is in the pipeline's folder.
func (d *draft) relative(path string) string {
	absolute, _ := filepath.Abs(path) // it has been imported, so there is a working folder
	relative, err := filepath.Rel(d.dir, absolute)
	if err != nil || filepath.IsAbs(path) && !filepath.IsLocal(relative) {
		return filepath.ToSlash(absolute)
	}
	return filepath.ToSlash(relative)
}

// checkNeighbours refuses a damaged file in the folder, and with the extension, of results that were searched for.
func checkNeighbours(files []pipeline.File, matches map[string]*host.Match) error {
	kind := func(f pipeline.File) [2]string { return [2]string{filepath.Dir(f.Path), fileio.Ext(f.Name)} }
	results := map[[2]string]bool{}
	for _, f := range files {
		results[kind(f)] = results[kind(f)] || matches[f.Path].GetSure()
	}
	for _, f := range files {
		if results[kind(f)] && matches[f.Path] == nil {
			if err := adhoc.CheckDamage(f); err != nil {
				return fmt.Errorf("%w; name the results with `evpipe init PATH`", err)
			}
		}
	}
	return nil
}
