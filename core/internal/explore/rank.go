package explore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/evpipe/evpipe/core/bundle"
	"github.com/evpipe/evpipe/core/check/cases"
	"github.com/evpipe/evpipe/core/check/ranking"
	"github.com/evpipe/evpipe/core/engine/api"
	"github.com/evpipe/evpipe/core/export/comment"
	"github.com/evpipe/evpipe/core/internal/adhoc"
	"github.com/evpipe/evpipe/core/internal/importing"
	"github.com/evpipe/evpipe/core/internal/session"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/x/fileio"
	"github.com/evpipe/evpipe/core/x/suggest"
)

// Rank orders the systems in some results, and writes nothing.
func Rank(ctx context.Context, config *session.Config, options api.RankOptions) (*api.Ranking, error) {
	s, err := config.Open(ctx, options.Plugins)
	if err != nil {
		return nil, err
	}
	defer s.Close()
	sides, err := sidesOf(s, options)
	if err != nil {
		return nil, err
	}
	var importers []byte
	for _, side := range sides {
		for _, in := range side.inputs {
			importers = append(importers, in.Block()...)
		}
	}
	plan, err := importing.PlanComposed(s, importing.CommandLine, importers)
	if err != nil {
		return nil, err
	}
	asDiff := api.DiffOptions{
		Metrics: options.Metrics, LowerIsBetter: options.LowerIsBetter, HigherIsBetter: options.HigherIsBetter,
		Range: options.Range, Ranges: options.Ranges,
	}
	parts, err := adhoc.ImportComposed(s, plan, namedMetrics(asDiff)...)
	defer importing.CloseParts(parts)
	if err != nil {
		return nil, err
	}
	r := &api.Ranking{Notes: []string{}, Unread: []string{}}
	var sources []ranking.Source
	var runs []*bundle.Run
	for i, side := range sides {
		side.take(parts)
		if len(options.Names) > 0 {
			nameSystems(side.runs, options.Names[i])
		}
		unread, err := side.found.Unread(side.runs)
		if r.Unread = append(r.Unread, unread...); err != nil {
			return nil, err
		}
		sources, runs = append(sources, ranking.Source{Name: filepath.ToSlash(side.path), Runs: side.runs}), append(runs, side.runs...)
	}
	entries, err := chooseEntries(r, sources, options)
	if err != nil {
		return nil, err
	}
	if err := applyRankScales(entries, runs, asDiff); err != nil {
		return nil, err
	}
	ranked, err := ranking.Of(ctx, entries, ranking.Options{
		Metrics: options.Metrics, Direction: diffDirections(asDiff).of, SharedCases: options.SharedCases,
		OverReruns: options.OverReruns, Deterministic: options.Deterministic, MixedGrading: options.MixedGrading,
	})
	if err != nil {
		return nil, err
	}
	r.Ranking, r.Notes = *ranked, append(r.Notes, notesOnReading(entries, parts)...)
	if options.Markdown {
		r.Markdown = comment.OfRanking(ranked, r.Notes, r.Unread)
	}
	return r, nil
}

// nameSystems gives one path's runs the name that the user chose. Several systems keep their own names after it.
func nameSystems(runs []*bundle.Run, name string) {
	var own []string
	for _, run := range runs {
		// The files of a folder are named after themselves, and are suites or rounds of one system.
		if len(runs) > 1 && len(run.Sources) > 0 && run.System.Name == fileio.Stem(run.Sources[0].Path) {
			run.System.Name = ""
		}
		own = append(own, run.System.Name)
	}
	areSeveral := len(distinct(own)) > 1
	for _, run := range runs {
		if areSeveral && run.System.Name != "" {
			run.System.Name = name + ": " + run.System.Name
		} else {
			run.System.Name = name
		}
	}
}

// sidesOf recognises the files of each path, as diff does for its two.
func sidesOf(s *session.Session, options api.RankOptions) (sides []*side, err error) {
	for i, path := range options.Paths {
		if slices.Contains(options.Paths[:i], path) {
			return nil, fmt.Errorf("%s is given twice; give each path once", path)
		}
		sides = append(sides, &side{name: fmt.Sprintf("results_%d", i+1), path: path})
	}
	if names := options.Names; len(names) > 0 && (len(distinct(names)) != len(names) || len(names) != len(sides) || slices.Contains(names, "")) {
		return nil, errors.New("give --name once for each path, in the same order, and each time with another name")
	}
	if len(sides) == 0 {
		return nil, errors.New("name the files, folders or bundles that hold the systems' results")
	}
	_, err = composeSides(s, options.Reading, false, sides...)
	for _, side := range sides {
		for _, in := range side.inputs {
			// Bundles that one path matches would else be merged as shards, which two systems with no name are not.
			if in.Importer == importing.BundleImporter && in.Settings["shards"] == "" {
				keepAsRounds(in, side.found.Files[in.Importer])
			}
		}
	}
	return sides, err
}

// chooseEntries names the systems, and keeps those that the options ask for.
func chooseEntries(r *api.Ranking, sources []ranking.Source, o api.RankOptions) ([]ranking.Entry, error) {
	for _, source := range sources {
		if len(MetricNames(source.Runs)) == 0 {
			return nil, fmt.Errorf("%s has no scores of cases, which a ranking needs; `evpipe show` says what it holds", source.Name)
		}
		if o.OneSuite {
			for _, run := range source.Runs {
				run.Suite = model.Versioned{}
			}
		}
	}
	entries := ranking.Entries(sources, o.OverReruns)
	system, suite := func(e ranking.Entry) string { return e.System }, func(e ranking.Entry) string { return e.Suite }
	namesOf := func(name func(ranking.Entry) string) (names []string) {
		for _, e := range entries {
			names = append(names, name(e))
		}
		return distinct(names)
	}
	hasVotes := slices.ContainsFunc(entries, func(e ranking.Entry) bool { return cases.OpponentOf(e.Runs[0].Run) != "" })
	if systems := namesOf(system); len(systems) > 1 && o.ByColumn {
		return nil, fmt.Errorf("--by-column is for one table with a column for each system, and there are the systems %s", model.List(systems))
	} else if len(systems) == 1 && !hasVotes {
		if split := ranking.ByColumn(entries, o.ByColumn); split != nil {
			entries, r.Notes = split, append(r.Notes, "no row names a system, so the columns of scores are taken to be the systems")
		}
	}
	for _, by := range []struct {
		what   string
		wanted []string
		name   func(ranking.Entry) string
	}{{"system", o.Systems, system}, {"suite", o.Suites, suite}} {
		names := namesOf(by.name)
		for _, name := range by.wanted {
			if !slices.Contains(names, name) {
				return nil, fmt.Errorf("there is no %s %q; the results have %s.%s", by.what, name, model.List(names), suggest.Hint(name, names))
			}
		}
		entries = slices.DeleteFunc(entries, func(e ranking.Entry) bool { return len(by.wanted) > 0 && !slices.Contains(by.wanted, by.name(e)) })
	}
	switch systems, suites := namesOf(system), namesOf(suite); {
	case hasVotes && len(entries) > 0:
	case len(systems) < 2:
		return nil, fmt.Errorf("a ranking takes two systems or more, and there is only %s. Give more paths, or name the column of the "+
			"system with --set system_column=NAME, or give --by-column if each column is a system", cmp.Or(model.List(systems), "nothing"))
	case len(suites) == len(entries):
		return nil, fmt.Errorf("no two systems ran on the same suite; the suites are %s. If those are one suite, give --one-suite", model.List(suites))
	}
	return entries, nil
}

// applyRankScales checks the names that the flags give, and writes the ranges into the runs.
func applyRankScales(entries []ranking.Entry, runs []*bundle.Run, o api.DiffOptions) error {
	told, metrics := diffScales(o), MetricNames(runs)
	if entries[0].Columns != nil {
		metrics, told.picked, told.byName = nil, nil, map[string][2]float64{}
		general := told.general
		told.general = nil
		for _, e := range entries {
			for metric, column := range e.Columns {
				if own, found := o.Ranges[metric]; found {
					told.byName[column] = own
				} else if general != nil && (slices.Contains(o.Metrics, metric) || len(o.Metrics) == 0 && !cases.IsAmount(metric)) {
					told.byName[column] = *general
				}
				metrics = append(metrics, metric)
			}
		}
	}
	told.apply(runs)
	return checkNames(o, metrics)
}

// notesOnReading lists why runs are incomplete, what their importers assumed, and the scores that were left unread.
func notesOnReading(entries []ranking.Entry, parts []*importing.Part) (notes []string) {
	systems := map[string][]string{}
	var texts []string
	for _, e := range entries {
		for _, run := range e.Runs {
			// The table itself shows who met whom.
			remarks := slices.DeleteFunc(slices.Clone(run.Notes), func(note model.Note) bool { return note.Args["opponent"] != "" })
			for _, text := range messages(reasonsIncomplete(run.Run), run.Failures, remarks) {
				if systems[text] == nil {
					texts = append(texts, text)
				}
				systems[text] = append(systems[text], e.System)
			}
		}
	}
	for _, text := range texts {
		notes = append(notes, model.List(distinct(systems[text]))+": "+text)
	}
	for _, p := range parts {
		for _, field := range p.Fields {
			if field.MayHoldScores {
				notes = append(notes, fmt.Sprintf("%q of %s may hold scores, and was not read: %s", field.Name, field.File, field.Why))
			}
		}
	}
	return notes
}
