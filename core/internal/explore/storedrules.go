package explore

import (
	"maps"
	"slices"

	"github.com/evpipe/evpipe/core/bundle"
	"github.com/evpipe/evpipe/core/engine/api"
	"github.com/evpipe/evpipe/core/internal/importing"
	"github.com/evpipe/evpipe/core/internal/scoreview"
)

// withStoredRules adds to a diff's options the directions and ranges that its bundles' rules give, where no flag does.
// A gate takes only the baseline's, so that a candidate cannot choose how it is judged.
func withStoredRules(o api.DiffOptions, runs []*bundle.Run, baseline, candidate *side) api.DiffOptions {
	paths := baseline.found.Files[importing.BundleImporter]
	if !o.IsGate() {
		paths = slices.Concat(paths, candidate.found.Files[importing.BundleImporter])
	}
	metrics, ranges := MetricNames(runs), map[string][2]float64{}
	maps.Copy(ranges, o.Ranges)
	for _, path := range paths {
		b, err := bundle.Open(path)
		if err != nil {
			continue // the importer has verified it, and reported any fault
		}
		rules := scoreview.New(b.Policy, nil, b.Runs)
		for _, name := range rules.Metrics() {
			if !slices.Contains(metrics, name) {
				continue
			}
			_, told := diffDirections(o).told(name)
			switch d := rules.Direction(name, nil); {
			case told || d.Source <= scoreview.Declared(name, scoreview.Described(runs)...).Source:
			case o.IsGate() && d.Source == scoreview.FromBound: // a ceiling may be a check on a score that is too good
			case d.IsLower():
				o.LowerIsBetter = append(slices.Clip(o.LowerIsBetter), name)
			default:
				o.HigherIsBetter = append(slices.Clip(o.HigherIsBetter), name)
			}
			_, told = ranges[name]
			if r := rules.Range(name, nil); r != nil && !told && o.Range == nil {
				ranges[name] = *r
			}
		}
		b.Close()
	}
	o.Ranges = ranges
	return o
}
