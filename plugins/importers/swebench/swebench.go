// Package swebench imports the reports of the SWE-bench harness: a run's
// report, a tree of per-instance reports, or a leaderboard's results.json.
package swebench

import (
	"bytes"
	"cmp"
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

// Plugin is the swe-bench importer.
var Plugin = sdk.Importer[settings]{
	About: sdk.About{
		Name:    "swe-bench",
		Summary: "Resolved instances from SWE-bench run reports and per-instance reports",
		Doc:     doc,
		Example: `importer "swe-bench" "candidate" {
  path         = "my-agent.nightly.json"
  suite        = "SWE-bench_Verified"
  expect_cases = 500
}`,
	},
	Recognise: func(_ string, head []byte) sdk.Match {
		if shapeOf(head) == foreign {
			return sdk.No
		}
		return sdk.Yes
	},
	Extensions: []string{".json"},
	Import:     importAll,
}

type settings struct {
	Path   sdk.Files   `json:"path" required:"true" doc:"Run reports, or folders of per-instance reports. If you name one report.json, those of the other instances are read too."`
	System string      `json:"system" doc:"The system's name. By default it comes from the name of the report or of the folder of per-instance reports."`
	Suite  string      `json:"suite" default:"swe-bench" doc:"The dataset's name, which no report records."`
	Keep   ingest.Keep `json:"keep" doc:"Fields of each per-instance report to bring into the bundle: failed_tests."`
	ingest.Ungraded
}

// Validate checks the names in keep.
func (s *settings) Validate() error { return s.Keep.Check("failed_tests") }

type shape int

const (
	foreign shape = iota
	runReport
	leaderboard
	instanceReport
)

var errSeen = errors.New("seen enough")

func shapeOf(head []byte) shape {
	if !bytes.HasPrefix(bytes.TrimSpace(head), []byte("{")) {
		return foreign
	}
	found, stream := foreign, jsonio.StreamOf(head)
	_ = stream.Object(func(string) error { // the first member settles it
		_ = stream.Object(func(key string) error {
			if key == "patch_successfully_applied" || key == "patch_is_None" {
				found = instanceReport
				return errSeen
			}
			return nil
		})
		return errSeen
	})
	if found != foreign {
		return found
	}
	switch keys := jsonio.Keys(head); {
	case keys["total_instances"] && keys["resolved_instances"]:
		return runReport
	case keys["no_generation"] && (keys["resolved"] || keys["no_logs"] || keys["generated"]):
		return leaderboard
	}
	return foreign
}

// An importer is one block at work.
type importer struct {
	settings
	in *sdk.Import
}

func importAll(ctx context.Context, in *sdk.Import, s settings) error {
	im := importer{s, in}
	var reports, boards sdk.Files
	var trees forest
	for _, f := range s.Path {
		shape := instanceReport // a tree has thousands, which need not be opened twice
		if !isInTree(f) {
			head, err := ingest.Head(in, f)
			if err != nil {
				return err
			}
			shape = shapeOf(head)
		}
		switch shape {
		case runReport:
			reports = append(reports, f)
		case leaderboard:
			boards = append(boards, f)
		case instanceReport:
			trees.add(f)
		default:
			return fmt.Errorf("%s: is empty, cut off or not a SWE-bench report, which has total_instances and resolved_ids, or an instance's id over resolved", f.Name)
		}
	}
	for _, f := range reports {
		if err := errors.Join(im.readRunReport(f), ctx.Err()); err != nil {
			return err
		}
	}
	for _, t := range trees.trees {
		if slices.ContainsFunc(reports, t.isSummedUpBy) {
			continue
		}
		if i := slices.IndexFunc(boards, t.isListedBy); i >= 0 {
			board := boards[i]
			t.board, boards = &board, slices.Delete(boards, i, i+1)
		}
		if err := im.readTree(t); err != nil {
			return err
		}
	}
	for _, f := range boards {
		if err := im.readLeaderboard(f); err != nil {
			return err
		}
	}
	return nil
}

// newRun starts a run. The harness writes a slash in a model's name as two underscores.
func (im importer) newRun(system, version string, from ...sdk.File) *sdk.RunWriter {
	run := im.in.NewRun(from...)
	run.System = model.Versioned{
		Name:    cmp.Or(im.System, ingest.SafeName(strings.ReplaceAll(system, "__", "/"))),
		Version: ingest.SafeName(version),
	}
	run.Suite.Name, run.Evaluators = im.Suite, []model.Versioned{{Name: "swe-bench"}}
	run.DescribeMetric(model.Metric{Name: resolved, Range: &[2]float64{0, 1}})
	return run
}

// The outcomes of an instance. The first is also the metric's name.
const (
	resolved     = "resolved"
	unresolved   = "unresolved"
	failed       = "error"
	emptyPatch   = "empty_patch"
	noPrediction = "no_prediction"
)

var (
	errorsCounted = model.Define("swebench.errors", "{count} of {total} instances have no readable report (a bad patch, a broken container, or never run), and count as not resolved", "count", "total")
	emptyPatches  = model.Define("swebench.empty_patches", "{count} of {total} instances have an empty patch, and count as not resolved", "count", "total")
	listedTwice   = model.Define("swebench.listed_twice", "{count} appear more than once, the first being {case}", "count", "case")
)

// A tally writes each instance's score once, and counts the outcomes.
type tally struct {
	run     *sdk.RunWriter
	seen    map[string]bool
	counts  map[string]int
	doubled int
	// infra holds the instances whose environment broke, which like the errors were not graded.
	infra        map[string]bool
	ungraded     int
	setting      ingest.Ungraded
	firstDoubled string
}

func (im importer) newTally(run *sdk.RunWriter) *tally {
	return &tally{run: run, seen: map[string]bool{}, counts: map[string]int{}, infra: map[string]bool{}, setting: im.Ungraded}
}

// add scores an instance as SWE-bench does: all but a resolved one count as 0.
func (t *tally) add(id, outcome string) {
	isUngraded := outcome == failed || outcome == unresolved && t.infra[id]
	id = ingest.DistinctName(id)
	if t.seen[id] {
		t.doubled, t.firstDoubled = t.doubled+1, cmp.Or(t.firstDoubled, id)
		return
	}
	t.seen[id] = true
	t.counts[outcome]++
	score := sdk.Score{Case: id, Metric: resolved, Tags: []model.Tag{{Name: "outcome", Value: outcome}}}
	if outcome == resolved {
		score.Value = 1
	} else if isUngraded {
		if t.ungraded++; t.setting.AreMissing() {
			score.Value = model.Missing()
		}
	}
	if dash := strings.LastIndexByte(id, '-'); dash > 0 && strings.Contains(id[:dash], "__") {
		score.Tags = append(score.Tags, model.Tag{Name: "repo", Value: strings.Replace(id[:dash], "__", "/", 1)})
	}
	t.run.AddScore(score)
}

func (t *tally) close() {
	if t.doubled > 0 {
		t.run.MarkIncomplete(listedTwice.With(model.Count(t.doubled, "instance"), t.firstDoubled))
	}
	if count := t.counts[failed]; count > 0 && !t.setting.AreMissing() {
		t.run.AddNote(errorsCounted.With(count, len(t.seen)))
	}
	if count := t.counts[emptyPatch]; count > 0 {
		t.run.AddNote(emptyPatches.With(count, len(t.seen)))
	}
	t.setting.NoteUngraded(t.run, resolved, t.ungraded)
	t.run.Flush()
}

// stem returns a file's name without its endings.
func stem(f sdk.File) string { return fileio.Stem(filepath.Base(f.Path)) }
