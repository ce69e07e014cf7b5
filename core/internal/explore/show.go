// Package explore is `evpipe show`, `diff`, `rank` and `plan`, which describe results and write nothing.
package explore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/evpipe/evpipe/core/bundle"
	"github.com/evpipe/evpipe/core/engine/api"
	"github.com/evpipe/evpipe/core/internal/adhoc"
	"github.com/evpipe/evpipe/core/internal/importing"
	"github.com/evpipe/evpipe/core/internal/scoreview"
	"github.com/evpipe/evpipe/core/internal/session"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/outcome"
)

// DescribeOptions say how much of a run to describe.
type DescribeOptions struct {
	api.ShowOptions
	WithoutTraces bool // their events are counted, and no trace is listed

	rules *scoreview.Index // of the runs' bundle, or nil
}

// ShowDirections returns the directions that the options give to metrics.
func ShowDirections(o api.ShowOptions) directions {
	return directions{lower: o.LowerIsBetter, higher: o.HigherIsBetter}
}

func showScales(o api.ShowOptions) scales { return scales{general: o.Range, byName: o.Ranges} }

// Show describes the runs in result files and bundles, and writes nothing.
// A bundle is audited first; one that is unsound gives an *UnsoundError.
func Show(ctx context.Context, config *session.Config, options api.ShowOptions) (*api.Overview, error) {
	s, err := config.Open(ctx, options.Plugins)
	if err != nil {
		return nil, err
	}
	defer s.Close()
	found, err := adhoc.Detect(s, options.Paths, options.Reading)
	if err != nil {
		return nil, err
	}
	read := &adhoc.Loader{Session: s}
	defer read.Close()
	if options.Range != nil || len(options.Ranges) > 0 {
		read.Named = showScales(options).named()
	}
	var bundles []string
	for _, importer := range found.Importers() {
		// A bundle is shown as it is, unless --as or --set asks for its importer.
		if importer == importing.BundleImporter && options.As == "" && len(options.Settings) == 0 {
			bundles = found.Files[importer]
		} else if err := read.Add(&adhoc.Input{Importer: importer, Paths: found.Paths[importer], Settings: options.Settings}, found.Files[importer]); err != nil {
			return nil, err
		}
	}
	overview := &api.Overview{
		Runs: []*api.RunOverview{}, Bundles: []api.BundleClaim{}, Notes: append([]string{}, read.Notes...),
	}
	overview.Fields = []model.Field{}
	for _, in := range read.Inputs {
		overview.Fields = append(overview.Fields, in.Fields...)
	}
	if overview.Unread, err = found.Unread(read.Runs()); err != nil {
		return nil, err
	}
	if err := AddRuns(overview, read.Runs(), "", DescribeOptions{ShowOptions: options}); err != nil {
		return nil, err
	}
	for _, path := range bundles {
		if err := showBundle(s, overview, path, options); err != nil {
			return nil, err
		}
	}
	var metrics []string
	for _, run := range overview.Runs {
		for _, m := range run.Metrics {
			metrics = append(metrics, m.Name)
		}
	}
	return overview, cmp.Or(checkTraceFound(overview, options.Trace), ShowDirections(options).Check(metrics), showScales(options).check(metrics))
}

func showBundle(s *session.Session, overview *api.Overview, path string, options api.ShowOptions) error {
	b, err := bundle.Open(path)
	if err == nil {
		defer b.Close()
		_, err = s.Audit(b.Evidence)
	}
	if bundle.IsInvalid(err) {
		return &outcome.UnsoundError{Bundle: path, Problem: err.Error()}
	} else if err != nil {
		return err
	}
	overview.Bundles = append(overview.Bundles, api.BundleClaim{
		Path: path, Digest: b.Digest(), Verdict: b.Judgment.Verdict, Tally: b.Judgment.Tally(),
	})
	rules := scoreview.New(b.Policy, nil, b.Runs)
	for _, run := range b.Runs {
		for _, m := range session.Pointers(run.Metrics) {
			m.Range = cmp.Or(rules.Range(m.Name, run), m.Range)
		}
	}
	return AddRuns(overview, b.Runs, path, DescribeOptions{ShowOptions: options, rules: rules})
}

// AddRuns describes runs in an overview. fromBundle is the path of their bundle, or "".
func AddRuns(o *api.Overview, runs []*bundle.Run, fromBundle string, options DescribeOptions) error {
	showScales(options.ShowOptions).apply(runs)
	for _, run := range runs {
		described, err := describeRun(run, options)
		if err != nil {
			return fmt.Errorf("run %s: %w", run.ID, err)
		}
		described.Bundle = fromBundle
		o.Runs = append(o.Runs, described)
	}
	return nil
}

// checkTraceFound refuses a trace id that no run has.
func checkTraceFound(o *api.Overview, id string) error {
	if id == "" || slices.ContainsFunc(o.Runs, func(run *api.RunOverview) bool { return run.Timeline != nil }) {
		return nil
	}
	var ids []string
	count := 0
	for _, run := range o.Runs {
		for _, n := range run.Statuses {
			count += n
		}
		for _, trace := range run.Traces {
			ids = append(ids, trace.ID)
		}
	}
	if len(ids) == 0 {
		return errors.New("--trace needs traces, and these runs have none")
	}
	ids = append(ids, make([]string, count-len(ids))...) // those that were not listed are only counted
	return fmt.Errorf("there is no trace %q; the traces are %s", id, model.List(ids))
}
