package ranking

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/evpipe/evpipe/core/check/cases"
	"github.com/evpipe/evpipe/core/check/scorerule"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/stats"
)

// splitDuels sets apart the entries that are votes between two systems. Several systems that each met only the same
// opponent stay, as their win rates are scores on the same cases.
func splitDuels(entries []Entry) (duels, others []Entry) {
	opponents, systems := map[string]bool{}, map[string]bool{}
	for _, e := range entries {
		if opponent := cases.OpponentOf(e.Runs[0].Run); opponent != "" {
			duels, opponents[opponent], systems[e.System] = append(duels, e), true, true
		} else {
			others = append(others, e)
		}
	}
	if len(opponents) == 1 && len(systems) > 1 {
		return nil, entries
	}
	return duels, others
}

// measureDuels makes a table for each suite, in which a system is better than another if it wins over half their votes.
func measureDuels(duels []Entry, options Options) (tables []*Table, err error) {
	if len(duels) == 0 || len(options.Metrics) > 0 && !slices.Contains(options.Metrics, cases.WinRate) {
		return nil, nil
	} else if options.OverReruns {
		return nil, errors.New("votes between systems are ranked as a sample of cases; leave out --over reruns")
	}
	suites := map[string][]Entry{}
	for _, e := range duels {
		suite := strings.TrimSpace(strings.TrimSuffix(e.Suite, cases.SuiteAgainst("", cases.OpponentOf(e.Runs[0].Run))))
		suites[suite] = append(suites[suite], e)
	}
	for _, suite := range slices.Sorted(maps.Keys(suites)) {
		t := &Table{Name: cases.WinRate, Suite: suite, Ranked: true, Notes: []string{}}
		if err := t.addDuels(suites[suite]); err != nil {
			return nil, err
		}
		tables = append(tables, t)
	}
	return tables, nil
}

func (t *Table) addDuels(duels []Entry) error {
	var names []string
	for _, e := range duels {
		names = append(names, e.System, cases.OpponentOf(e.Runs[0].Run))
	}
	slices.Sort(names)
	names = slices.Compact(names)
	t.p = untested(len(names))
	results, from := map[[2]int]stats.Estimate{}, map[[2]int]*model.Run{}
	for _, e := range duels {
		run := e.Runs[0]
		i, j := slices.Index(names, e.System), slices.Index(names, cases.OpponentOf(run.Run))
		if earlier := from[[2]int{j, i}]; earlier != nil && slices.Equal(earlier.Sources, run.Sources) {
			continue // the same votes, as the other system has them
		} else if earlier != nil || from[[2]int{i, j}] != nil {
			return fmt.Errorf("two tables have votes between %s and %s; put them in one, or rank each by itself", names[i], names[j])
		}
		from[[2]int{i, j}] = run.Run
		rate, wins, losses, err := measureDuel(e)
		if err != nil {
			return fmt.Errorf("system %q: %w", e.System, err)
		}
		mirror := rate
		mirror.Value, mirror.Least, mirror.Most, mirror.Lower, mirror.Upper = 1-rate.Value, 1-rate.Most, 1-rate.Least, 1-rate.Upper, 1-rate.Lower
		results[[2]int{i, j}], results[[2]int{j, i}] = rate, mirror
		if run.Complete() {
			t.p[i][j], t.p[j][i] = wins, losses
		} else {
			t.note("the votes between %s and %s are incomplete, so neither is shown better", names[i], names[j])
		}
	}
	for i, name := range names {
		place, met := &Place{System: name}, 0.0
		var all stats.Estimate
		for j := range names {
			if e, found := results[[2]int{i, j}]; found && e.Cases > 0 {
				met, all.Lower, all.Upper = met+1, e.Lower, e.Upper
				all.Value, all.Least = all.Value+e.Value, all.Least+e.Least
			}
			all.Cases, all.Missing = all.Cases+results[[2]int{i, j}].Cases, all.Missing+results[[2]int{i, j}].Missing
		}
		all.Value, all.Least = all.Value/max(met, 1), all.Least/max(met, 1)
		if place.set(all, false); met > 1 {
			place.Lower, place.Upper = nil, nil
			t.note("a mean is over the opponents that a system met; it is better than another if it wins over half of their votes")
		}
		t.Systems = append(t.Systems, place)
	}
	return nil
}

// measureDuel returns a system's win rate, and the p-values for its being above a half and below.
func measureDuel(e Entry) (rate stats.Estimate, wins, losses float64, err error) {
	var reader cases.Reader
	defer reader.Close(&err)
	read, err := reader.Read(e.Runs[0], cases.Request{Metrics: []string{cases.WinRate}, Content: true, Fill: true})
	m := read[cases.WinRate]
	if err != nil || m == nil {
		return rate, 1, 1, cmp.Or(err, errors.New("it has no "+cases.WinRate+"; it has "+model.List(e.Runs[0].MetricNames())))
	}
	if _, why := (scorerule.Sampling{Sampled: true, Clusters: "auto"}).ByInput(m); why != nil {
		m = m.ByInput()
	}
	sample, err := m.Mean(cases.Method{Range: stats.Range{Hi: 1}, Weighting: cases.PerCluster})
	if err != nil {
		return rate, 1, 1, err
	}
	rate, err = sample.Estimate(stats.DefaultAlpha)
	wins, errWins := sample.Units.PValue(stats.Floor, 0.5)
	losses, errLosses := sample.Units.PValue(stats.Ceiling, 0.5)
	return rate, wins, losses, cmp.Or(err, errWins, errLosses)
}
