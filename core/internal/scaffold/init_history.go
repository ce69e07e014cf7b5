package scaffold

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/evpipe/evpipe/core/internal/adhoc"
	"github.com/evpipe/evpipe/core/internal/explore"
	"github.com/evpipe/evpipe/core/internal/history"
	"github.com/evpipe/evpipe/core/internal/host"
	"github.com/evpipe/evpipe/core/internal/importing"
	"github.com/evpipe/evpipe/core/internal/pipeline"
	"github.com/evpipe/evpipe/core/internal/runner"
	"github.com/evpipe/evpipe/core/internal/session"
	"github.com/evpipe/evpipe/core/internal/store"
	"github.com/evpipe/evpipe/core/x/fileio"
)

// anchorMargins is how many margins of one release may be lost since the anchor. It is more than one, so that a run
// which has the evidence to decide the comparison with the last release seldom lacks it for this one.
const anchorMargins = 2

const (
	anchorComment = `Has it slid? Drops that are each within the margin can add up, so this compares with one release that
stays fixed. To accept a new level or a changed suite: evpipe promote latest --as %s --force`
	historyHint = `To compare each run with the last release and with a fixed anchor, start from "evpipe init --history PATH".`
)

// An anchor is a baseline that init seals itself, from the baseline of a pair.
type anchor struct {
	name  string
	draft *draft
}

// importBaseline adds an importer of a named baseline, and returns the line with which a comparison reads it.
func (d *draft) importBaseline(block, name string) string {
	block = adhoc.UniqueName(block, func(block string) bool {
		return slices.ContainsFunc(slices.Concat(d.inputs, d.baselines), func(in *adhoc.Input) bool {
			return in.Importer == importing.BundleImporter && in.Name == block
		})
	})
	in := &adhoc.Input{Importer: importing.BundleImporter, Name: block, Settings: map[string]string{"name": adhoc.Quote(name)}}
	d.baselines = append(d.baselines, in)
	return "baseline = " + in.Reference()
}

// compareWithAnchor adds a block for each group that holds it to the anchor. Cases that came later can slide unseen,
// so they may be only a part of the suite.
func (d *draft) compareWithAnchor(candidate *adhoc.Input, name string, groups []*metricGroup) {
	comment := fmt.Sprintf(anchorComment, name)
	inputs := []string{"input = " + candidate.Reference(), d.importBaseline(store.Anchor, name)}
	for _, g := range groups {
		lines := append(g.comparison(anchorMargins, true), `new_cases = "list"`, "max_new_share = 0.2")
		d.check(comment, "compare", g.name("no_drift"), g.settings(inputs, lines...)...)
		comment = ""
	}
}

// anchorPair makes the baseline of a pair the anchor too, under a name that no baseline has yet.
func (d *draft) anchorPair(baseline, candidate *adhoc.Input, groups []*metricGroup) {
	if len(groups) == 0 || !baseline.Overviews[0].Complete {
		return
	}
	name := store.Anchor
	if stem := strings.ToLower(fileio.Stem(filepath.Base(d.Path))); filepath.Base(d.Path) != pipeline.DefaultFile && store.CheckName(stem+"-"+name+"_99") == nil {
		name = stem + "-" + name
	}
	name = adhoc.UniqueName(name, func(name string) bool {
		_, err := os.Lstat(store.Of(d.dir).Baseline(name))
		return err == nil
	})
	// It goes under the candidate's name, as a promoted run does. Its rules name the metrics, which keeps them in.
	release := *baseline
	release.Name = candidate.Name
	d.anchor = &anchor{name, &draft{dir: d.dir, inputs: []*adhoc.Input{&release}}}
	for _, g := range groups {
		whole := *g
		whole.system, whole.suite = "", ""
		lines := whole.settings([]string{"input = " + release.Reference()}, g.rangeLine(), g.limit(g.direction.IsLower()), "advisory = true")
		d.anchor.draft.check("", "threshold", "level", lines...)
	}
	d.compareWithAnchor(candidate, name, groups)
	d.note("%s keeps today's baseline as a fixed anchor, so that small drops cannot add up; commit it", store.BaselineFile(name))
}

// writeAnchor seals the anchor, if the draft has one.
func (d *draft) writeAnchor(s *session.Session) error {
	if d.anchor == nil {
		return nil
	}
	plan, err := importing.PlanComposed(s, d.Path, d.anchor.draft.text())
	if err != nil {
		return err
	}
	// The importers must start in the pipeline's folder, which may not exist yet.
	if err := os.MkdirAll(d.dir, 0o777); err != nil {
		return err
	}
	b, err := runner.Seal(s, plan)
	if err != nil {
		return err
	}
	defer b.Close()
	for _, run := range b.Runs {
		if run.Error != nil {
			return fmt.Errorf("%s.%s: %s", host.Importer, run.Importer, run.Error)
		}
	}
	staged, err := history.StageBaseline(s, store.Of(d.dir), d.anchor.name, b)
	if err != nil {
		return err
	}
	return history.CommitBaselines(store.Of(d.dir), staged)
}

// historyRecipe compares one input with the baselines named main and anchor, if the user asked for that.
func historyRecipe(d *draft) error {
	scored := slices.DeleteFunc(slices.Clone(d.inputs), func(in *adhoc.Input) bool {
		return in.HasRules || len(explore.MetricNames(in.Runs)) == 0 || slices.Contains(testReports, in.Importer)
	})
	one := len(scored) == 1 && d.compared == nil && len(d.groupMetrics(scored[0].Overviews)) > 0
	if !d.history && (d.gate == nil || !one) {
		if one {
			d.comment(historyHint)
		}
		return nil
	}
	if !one {
		return errors.New("--history needs the scores of one run, which it compares with named baselines; give one PATH, as in `evpipe init --history results.json`")
	}
	candidate := scored[0]
	groups := d.byClaim(d.groupMetrics(candidate.Overviews), candidate)
	d.compared = map[*adhoc.Input][]string{}
	comment := compareComment + "\nAfter each release: evpipe promote latest --as main"
	inputs := []string{"input = " + candidate.Reference(), d.importBaseline("main", "main")}
	for _, g := range groups {
		d.compared[candidate] = append(d.compared[candidate], g.metrics...)
		d.check(comment, "compare", g.name("no_regression"), g.settings(inputs, append(g.comparison(1, true), `new_cases = "list"`)...)...)
		comment = ""
	}
	d.compareWithAnchor(candidate, store.Anchor, groups)
	d.note("a run is undecided until there are baselines: after the first, type `evpipe promote latest --as main --as anchor`")
	return nil
}
