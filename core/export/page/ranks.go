package page

import (
	"context"
	"slices"

	"github.com/evpipe/evpipe/core/bundle"
	"github.com/evpipe/evpipe/core/check/cases"
	"github.com/evpipe/evpipe/core/check/ranking"
	"github.com/evpipe/evpipe/core/internal/scoreview"
	"github.com/evpipe/evpipe/core/model"
)

const (
	// Two systems are a comparison.
	fewestRanked = 3
	// Every pair of systems is tested, on every score.
	mostRankedScores = 64 << 20
)

// rank gives each system's mean the places that it could have, as evpipe rank does.
func (s *suite) rank() {
	byName := map[string]*metric{}
	var entries []ranking.Entry
	// A sample of cases is ranked on one run of each system, which for a pool would not be the figure that is shown.
	// So a pool is ranked only if every system is one.
	options, scores := ranking.Options{OverReruns: true}, 0
	for _, m := range s.Metrics {
		if m.Statistic() == "mean" && len(m.Levels) >= fewestRanked {
			options.OverReruns = options.OverReruns && !slices.ContainsFunc(m.Levels, func(l *level) bool { return !l.OverReruns() })
		}
	}
	isLeftOut := func(l *level) bool { return len(l.Candidates) > 1 && !options.OverReruns }
	for _, m := range s.Metrics {
		levels := slices.DeleteFunc(slices.Clone(m.Levels), isLeftOut)
		if m.Statistic() != "mean" || len(levels) < fewestRanked || slices.ContainsFunc(levels, func(l *level) bool { return l.LowerWins != m.LowerWins }) {
			continue
		}
		byName[m.Metric], options.Metrics = m, append(options.Metrics, m.Metric)
		for _, l := range levels {
			scores += l.Cases * len(levels)
			if !slices.ContainsFunc(entries, func(e ranking.Entry) bool { return e.System == l.Label }) {
				entries = append(entries, ranking.Entry{System: l.Label, Runs: l.Candidates})
			}
		}
	}
	if len(entries) == 0 || scores > mostRankedScores {
		return
	}
	for i := range entries {
		entries[i].Runs = withRanges(entries[i].Runs, byName)
	}
	options.Direction = func(name string, _ ...*model.Run) (cases.Direction, bool) {
		d := byName[name].Direction
		return d.Direction, d.Source != scoreview.Assumed
	}
	ranked, err := ranking.Of(context.Background(), entries, options)
	if err != nil {
		return // the scores were read already, so the fault is one that a decision reports
	}
	for _, table := range ranked.Metrics {
		if m := byName[table.Name]; m != nil && table.Ranked {
			s.RankClaim = ranked.Claim()
			for _, l := range m.Levels {
				if isLeftOut(l) {
					l.Rank = "not ranked: it pools rounds"
				} else if at := slices.IndexFunc(table.Systems, func(p *ranking.Place) bool { return p.System == l.Label }); at >= 0 {
					l.Rank = "rank " + table.Systems[at].Ranks()
				}
			}
		}
	}
}

// withRanges returns copies of some runs that declare the ranges which the rules give.
func withRanges(runs []*bundle.Run, byName map[string]*metric) (copies []*bundle.Run) {
	for _, run := range runs {
		stored, described := *run, *run.Run
		stored.Run, described.Metrics = &described, slices.Clone(run.Metrics)
		for i, declared := range described.Metrics {
			if m := byName[declared.Name]; m != nil && m.Range != nil {
				described.Metrics[i].Range = m.Range
			}
		}
		copies = append(copies, &stored)
	}
	return copies
}
