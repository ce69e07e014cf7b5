package explore

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/evpipe/evpipe/core/bundle"
	"github.com/evpipe/evpipe/core/check/cases"
	"github.com/evpipe/evpipe/core/internal/scoreview"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/x/suggest"
)

// directions are the metrics for which a command was told that lower, or higher, is better.
type directions struct {
	lower, higher []string
	// stored asks the rules of the bundle that the runs are in, if they are in one.
	stored func(metric string) scoreview.Direction
}

// told reports whether a metric has a direction here, and which.
func (d directions) told(metric string) (lowerIsBetter, told bool) {
	lowerIsBetter = slices.Contains(d.lower, metric)
	return lowerIsBetter, lowerIsBetter || slices.Contains(d.higher, metric)
}

// of returns a metric's direction, and whether the user, a rule or a file declared it.
func (d directions) of(metric string, runs ...*model.Run) (_ cases.Direction, declared bool) {
	switch lower, told := d.told(metric); {
	case lower:
		return cases.Lower, true
	case told:
		return cases.Higher, true
	}
	found := scoreview.Declared(metric, runs...)
	if d.stored != nil {
		found = d.stored(metric)
	}
	return found.Direction, found.Source != scoreview.Assumed
}

// Check refuses a metric that has both directions, or that none of the metrics at hand is called.
func (d directions) Check(metrics []string) error {
	for _, name := range d.higher {
		if slices.Contains(d.lower, name) {
			return fmt.Errorf("--lower-is-better and --higher-is-better both name %q; give one of them", name)
		}
	}
	return checkMetrics(slices.Concat(d.lower, d.higher), metrics)
}

func checkMetrics(wanted, metrics []string) error {
	metrics = distinct(metrics)
	for _, name := range wanted {
		if !slices.Contains(metrics, name) {
			return fmt.Errorf("there is no metric %q; the runs have %s.%s", name, cmp.Or(model.List(metrics), "none"), suggest.Hint(name, metrics))
		}
	}
	return nil
}

// MetricNames returns the names of the metrics of each run, with repeats.
func MetricNames(runs []*bundle.Run) (names []string) {
	for _, run := range runs {
		names = append(names, run.MetricNames()...)
	}
	return names
}
