package history

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/evpipe/evpipe/core/bundle"
	"github.com/evpipe/evpipe/core/check/cases"
	"github.com/evpipe/evpipe/core/engine/api"
	"github.com/evpipe/evpipe/core/export/graph"
	"github.com/evpipe/evpipe/core/internal/explore"
	"github.com/evpipe/evpipe/core/internal/session"
	"github.com/evpipe/evpipe/core/model"
)

// Log is engine.Log.
func Log(ctx context.Context, config *session.Config, project string) (*api.History, error) {
	a, err := OpenArchive(ctx, config, project)
	if err != nil {
		return nil, err
	}
	return a.History(), nil
}

// History sets the files that have no problem beside one another.
func (a *Archive) History() *api.History {
	h := &api.History{
		Runs: []api.LoggedRun{}, Trends: []*api.Trend{}, Damaged: []api.Damaged{}, Baselines: []api.Baseline{},
		Drift: []api.Drift{}, Notes: []string{},
	}
	for _, f := range a.Files {
		if f.Summary == nil {
			h.Damaged = append(h.Damaged, api.Damaged{Bundle: f.Path, Problem: f.Problem})
			continue
		}
		if f.baseline != "" {
			h.Baselines = append(h.Baselines, api.Baseline{Name: f.baseline, File: f.Path, BundleDigest: f.Digest})
		}
		for _, why := range f.Unread {
			h.Notes = append(h.Notes, "In "+graph.Short(f.Digest)+", "+why+".")
		}
	}
	events := slices.DeleteFunc(a.Events(), func(e Event) bool { return e.Summary == nil })
	addRunsAndTrends(h, events)
	h.Levels = levelsOf(events)
	for _, e := range slices.Backward(events) {
		if len(e.Levels) > 0 {
			addDrift(h, a.anchor(), e.File)
			addDriftOfNewCases(h, events, e.File)
			break
		}
	}
	return h
}

func addRunsAndTrends(h *api.History, events []Event) {
	trends := map[api.Series]*api.Trend{}
	for _, e := range slices.Backward(events) {
		if e.baseline != "" {
			continue
		}
		for _, run := range e.Runs {
			run.Time, run.Bundle, run.Commit, run.Names = e.Time, e.Path, e.Commit, e.Names
			h.Runs = append(h.Runs, run)
		}
		for _, estimate := range e.Estimates {
			if trends[estimate.Series] == nil {
				trends[estimate.Series] = &api.Trend{Series: estimate.Series}
				h.Trends = append(h.Trends, trends[estimate.Series])
			}
			point, trend := estimate.Points[0], trends[estimate.Series]
			point.Time = e.Time
			trend.Points = append(trend.Points, point)
		}
	}
	for _, trend := range h.Trends {
		slices.Reverse(trend.Points)
	}
}

// levelsOf returns a line for each metric of an importer and suite, those with the newest points first. A system
// that takes another's place, as a new model does, continues its line. Systems that run side by side get one each.
func levelsOf(events []Event) []*api.Level {
	events = slices.CompactFunc(slices.Clone(events), func(a, b Event) bool { return a.Digest == b.Digest })
	anySystem := func(series api.Series) api.Series {
		series.System = ""
		return series
	}
	type latest struct {
		system string
		event  int
	}
	last, seen, sideBySide := map[api.Series]latest{}, map[api.Series]bool{}, map[api.Series]bool{}
	for i, e := range events {
		for _, l := range e.Levels {
			line := anySystem(l.Series)
			if before, found := last[line]; found && before.system != l.System && (before.event == i || seen[l.Series]) {
				sideBySide[line] = true
			}
			last[line], seen[l.Series] = latest{l.System, i}, true
		}
	}
	levels, lines := []*api.Level{}, map[api.Series]*api.Level{}
	for _, e := range slices.Backward(events) {
		for _, l := range e.Levels {
			line := anySystem(l.Series)
			if sideBySide[line] {
				line = l.Series
			}
			if lines[line] == nil {
				lines[line] = &api.Level{Series: l.Series}
				levels = append(levels, lines[line])
			}
			point := l.Points[0]
			point.Time, point.Commit, point.Names = e.Time, e.Commit, e.Names
			lines[line].Points = append(lines[line].Points, point)
		}
	}
	for _, level := range levels {
		slices.Reverse(level.Points)
	}
	return levels
}

// addDrift compares the newest scores with the anchor's, case by case.
func addDrift(h *api.History, anchor, newest *File) {
	if anchor == nil {
		h.Notes = append(h.Notes, "No baseline is named anchor, so drift was not tested. To fix a release as the anchor: `evpipe promote BUNDLE --as anchor`.")
		return
	}
	if anchor.Summary == nil {
		h.Notes = append(h.Notes, "Drift was not tested, as the baseline "+anchor.baseline+" cannot be used.")
	} else if anchor.Digest != newest.Digest {
		if err := compareWithAnchor(h, anchor, newest); err != nil {
			h.Notes = append(h.Notes, fmt.Sprintf("Drift from %s was not tested: %v.", anchor.baseline, err))
		}
	}
}

// addDriftOfNewCases covers the cases that the anchor lacks: it also compares the newest run with the first stored
// one that held and had most of them.
func addDriftOfNewCases(h *api.History, events []Event, newest *File) {
	i := slices.IndexFunc(h.Drift, func(d api.Drift) bool { return d.New.Count > 0 && d.Difference != nil })
	if i < 0 {
		return
	}
	grown := h.Drift[i]
	hasMost := func(l api.Level) bool {
		return l.Importer == grown.Importer && l.Metric == grown.Name && l.Points[0].Cases > grown.Difference.Cases+grown.New.Count/2
	}
	i = slices.IndexFunc(events, func(e Event) bool { return e.Verdict == model.Holds && slices.ContainsFunc(e.Levels, hasMost) })
	if i < 0 || events[i].Digest == newest.Digest {
		return
	}
	first, since := graph.Short(events[i].Digest), new(api.History)
	if err := compareWithAnchor(since, events[i].File, newest); err != nil {
		h.Notes = append(h.Notes, fmt.Sprintf("Drift from %s was not tested: %v.", first, err))
	}
	for _, d := range since.Drift {
		if d.Answer == api.Worse {
			h.Notes = append(h.Notes, fmt.Sprintf("%s of %s has drifted, worse, since %s, the first run with most of the cases "+
				"that the anchor lacks: %s. To hold releases to that run: `evpipe promote %[3]s --as %[5]s`.",
				d.Name, d.Importer, first, d, grown.Anchor))
		}
	}
}

func compareWithAnchor(h *api.History, anchor, newest *File) error {
	was, err := anchor.Open()
	if err != nil {
		return err
	}
	defer was.Close()
	now, err := newest.Open()
	if err != nil {
		return err
	}
	defer now.Close()
	theirs, ours := scoresByImporter(was), scoresByImporter(now)
	for _, runs := range ours {
		importer := runs[0].Importer
		untested := func(why any) {
			h.Notes = append(h.Notes, fmt.Sprintf("Drift of %s from %s was not tested in full: %v.", importer, anchor.baseline, why))
		}
		i := slices.IndexFunc(theirs, func(other []*bundle.Run) bool { return other[0].Importer == importer })
		if len(theirs) == 1 && len(ours) == 1 {
			i = 0
		} else if i < 0 {
			untested("the anchor has no scores from that importer")
			continue
		}
		c, err := explore.Drift(theirs[i], runs, now.Policy)
		if err != nil {
			untested(err)
		} else if len(c.Unpaired) > 0 {
			untested(strings.Join(c.Unpaired, "; "))
		}
		for _, pair := range c.Pairs {
			for _, m := range pair.Metrics {
				h.Drift = append(h.Drift, api.Drift{
					Anchor: anchor.baseline, BundleDigest: newest.Digest, Importer: importer, System: pair.Candidate.System,
					Suite: pair.Candidate.Suite, MetricDiff: m,
				})
			}
		}
	}
	order := []api.Answer{api.Worse, api.Better, api.CannotTell}
	slices.SortStableFunc(h.Drift, func(a, b api.Drift) int { return slices.Index(order, a.Answer) - slices.Index(order, b.Answer) })
	return nil
}

// scoresByImporter groups those of a bundle's own runs that have scores.
func scoresByImporter(b *bundle.Bundle) (groups [][]*bundle.Run) {
	for _, importer := range b.Policy.OwnImporters() {
		if runs := cases.Where(b.Runs, func(run *bundle.Run) bool { return run.Importer == importer && len(run.Metrics) > 0 }); len(runs) > 0 {
			groups = append(groups, runs)
		}
	}
	return groups
}
