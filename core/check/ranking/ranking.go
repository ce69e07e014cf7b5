// Package ranking orders any number of systems that ran on the same cases.
//
// Each ordered pair of systems gets a test of "the first is no better", on each metric of each suite. Holm's procedure
// runs over all of those tests at once, so every ordering that a [Ranking] states holds together at its confidence.
package ranking

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/evpipe/evpipe/core/bundle"
	"github.com/evpipe/evpipe/core/check/cases"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/stats"
)

// An Entry is one system's results on one suite. [Entries] makes them from runs.
type Entry struct {
	System, Suite string
	// Runs has one run, or for a claim about reruns its rounds in order.
	Runs []*bundle.Run
	// Columns is for a table with a column for each system. It gives the name that each metric has in the runs.
	Columns map[string]string
}

// Options say what to rank, and what is claimed. The zero value ranks every metric, on cases that are a sample.
type Options struct {
	Metrics []string
	// Direction, if set, takes the place of [cases.DirectionOf].
	Direction func(metric string, runs ...*model.Run) (_ cases.Direction, declared bool)
	// OverReruns, Deterministic and MixedGrading are as in the compare checker.
	OverReruns, Deterministic, MixedGrading bool
	// SharedCases leaves out the cases that some system lacks. Otherwise they are missing for it.
	SharedCases bool
}

// A Ranking says which systems are shown to be better than which.
type Ranking struct {
	// Metrics has a table for each suite and metric. In a suite, those that are ranked come first.
	Metrics []*Table `json:"metrics"`
	// Summary counts each system's places, if more than one suite is ranked.
	Summary []Standing `json:"summary"`
	// Confidence is the chance that all the orderings are right, and Tests how many were tried.
	Confidence float64 `json:"confidence"`
	Tests      int     `json:"tests"`
	OverReruns bool    `json:"over_reruns"`
}

// A Table is the systems of one suite on one metric, best first, with each missing score at its worst.
type Table struct {
	Name          string `json:"name"`
	Suite         string `json:"suite"`
	Unit          string `json:"unit,omitempty"`
	LowerIsBetter bool   `json:"lower_is_better"`
	// Ranked is false if no ordering was tested, and Why then gives the reason. Every rank is then possible.
	Ranked bool   `json:"ranked"`
	Why    string `json:"why,omitempty"`
	// Amount marks a cost, a time or a count that has no range. It is shown beside the ranked metrics.
	Amount  bool     `json:"amount"`
	Systems []*Place `json:"systems"`
	Notes   []string `json:"notes"`

	// p[i][j] is the p-value for "system i is better than system j".
	p [][]float64
}

// A Place is what is known of one system in a table.
type Place struct {
	System string `json:"system"`
	// Mean is over the scored cases. Lower and Upper are its own 95% interval, which is no part of the joint claim.
	Mean    *float64 `json:"mean"`
	Lower   *float64 `json:"lower"`
	Upper   *float64 `json:"upper"`
	Cases   int      `json:"cases"`
	Missing int      `json:"missing"`
	// Rounds is set for a claim about reruns.
	Rounds int `json:"rounds,omitempty"`
	// BestRank is 1 more than the systems shown better, and WorstRank all the systems less those shown worse.
	BestRank   int      `json:"best_rank"`
	WorstRank  int      `json:"worst_rank"`
	BetterThan []string `json:"better_than"`

	// atWorst is the mean with each missing score at its worst.
	atWorst *float64
}

// A Standing counts a system's places in the ranked tables. Means of different suites are never added up.
type Standing struct {
	System       string `json:"system"`
	Tables       int    `json:"tables"`
	ShownFirst   int    `json:"shown_first"`
	CouldBeFirst int    `json:"could_be_first"`
}

// Of ranks the entries of each suite.
func Of(ctx context.Context, entries []Entry, options Options) (*Ranking, error) {
	if options.Direction == nil {
		options.Direction = cases.DirectionOf
	}
	r := &Ranking{Metrics: []*Table{}, Summary: []Standing{}, Confidence: 1 - 2*stats.DefaultAlpha, OverReruns: options.OverReruns}
	suites := map[string][]Entry{}
	duels, entries := splitDuels(entries)
	for _, e := range entries {
		suites[e.Suite] = append(suites[e.Suite], e)
	}
	for _, suite := range slices.Sorted(maps.Keys(suites)) {
		for _, name := range metricsOf(suites[suite]) {
			if len(options.Metrics) > 0 && !slices.Contains(options.Metrics, name) {
				continue
			}
			c := &contest{Table: &Table{Name: name, Suite: suite, Notes: []string{}}, Options: options, entries: suites[suite]}
			if err := c.measure(ctx); err != nil {
				return nil, fmt.Errorf("metric %q: %w", name, err)
			}
			r.Metrics = append(r.Metrics, c.Table)
		}
	}
	tables, err := measureDuels(duels, options)
	if err != nil {
		return nil, err
	}
	r.Metrics = append(r.Metrics, tables...)
	r.order()
	r.summarise()
	return r, nil
}

func metricsOf(entries []Entry) (names []string) {
	for _, e := range entries {
		if names = slices.AppendSeq(names, maps.Keys(e.Columns)); e.Columns == nil {
			for _, run := range e.Runs {
				names = append(names, run.MetricNames()...)
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// order turns the p-values of all tables into ranks.
func (r *Ranking) order() {
	var all []float64
	eachTest := func(visit func(t *Table, i, j int)) {
		for _, t := range r.Metrics {
			for i, row := range t.p {
				for j := range row {
					if i != j {
						visit(t, i, j)
					}
				}
			}
		}
	}
	for _, t := range r.Metrics {
		for _, place := range t.Systems {
			place.BestRank, place.WorstRank, place.BetterThan = 1, len(t.Systems), []string{}
		}
	}
	eachTest(func(t *Table, i, j int) { all = append(all, t.p[i][j]) })
	adjusted := stats.Holm(all)
	eachTest(func(t *Table, i, j int) {
		if better, worse := t.Systems[i], t.Systems[j]; stats.Rejects(adjusted[r.Tests], 2*stats.DefaultAlpha) {
			better.BetterThan = append(better.BetterThan, worse.System)
			better.WorstRank--
			worse.BestRank++
		}
		r.Tests++
	})
	for _, t := range r.Metrics {
		t.sort()
	}
	late := map[bool]int{false: 1}
	slices.SortStableFunc(r.Metrics, func(a, b *Table) int {
		return cmp.Or(cmp.Compare(a.Suite, b.Suite), late[a.Ranked]-late[b.Ranked], late[!a.Amount]-late[!b.Amount])
	})
}

func (t *Table) sort() {
	t.p = nil
	slices.SortFunc(t.Systems, func(a, b *Place) int {
		order := 0
		switch {
		case a.atWorst == nil && b.atWorst == nil:
		case a.atWorst == nil:
			order = 1
		case b.atWorst == nil:
			order = -1
		case t.LowerIsBetter:
			order = cmp.Compare(*a.atWorst, *b.atWorst)
		default:
			order = cmp.Compare(*b.atWorst, *a.atWorst)
		}
		return cmp.Or(order, cmp.Compare(a.System, b.System))
	})
	for _, place := range t.Systems {
		slices.Sort(place.BetterThan)
	}
}

func (r *Ranking) summarise() {
	suites, standings := map[string]bool{}, map[string]Standing{}
	for _, t := range r.Metrics {
		if !t.Ranked {
			continue
		}
		suites[t.Suite] = true
		for _, place := range t.Systems {
			s := standings[place.System]
			s.System, s.Tables = place.System, s.Tables+1
			if place.BestRank == 1 {
				s.CouldBeFirst++
			}
			if place.WorstRank == 1 {
				s.ShownFirst++
			}
			standings[place.System] = s
		}
	}
	if len(suites) > 1 {
		r.Summary = slices.SortedFunc(maps.Values(standings), func(a, b Standing) int {
			return cmp.Or(b.ShownFirst-a.ShownFirst, b.CouldBeFirst-a.CouldBeFirst, cmp.Compare(a.System, b.System))
		})
	}
}
