package explore

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/evpipe/evpipe/core/bundle"
	"github.com/evpipe/evpipe/core/check/cases"
	"github.com/evpipe/evpipe/core/engine/api"
	"github.com/evpipe/evpipe/core/internal/adhoc"
	"github.com/evpipe/evpipe/core/internal/host"
	"github.com/evpipe/evpipe/core/internal/importing"
	"github.com/evpipe/evpipe/core/internal/session"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/x/suggest"
)

// A side is the baseline or the candidate of a diff.
type side struct {
	name, path  string
	picksSystem bool
	found       *adhoc.Detected
	inputs      []*adhoc.Input
	runs        []*bundle.Run
}

// Diff compares two sets of results case by case, and writes nothing. A bundle
// is verified first; one that does not verify gives an *UnsoundError.
func Diff(ctx context.Context, config *session.Config, options api.DiffOptions) (*api.Comparison, error) {
	s, err := config.Open(ctx, options.Plugins)
	if err != nil {
		return nil, err
	}
	defer s.Close()
	baseline := &side{name: "baseline", path: options.Baseline, picksSystem: options.BaselineSystem != ""}
	candidate := &side{name: "candidate", path: options.Candidate, picksSystem: options.System != ""}
	importers, err := composeSides(s, options.Reading, options.OverReruns, baseline, candidate)
	if err != nil {
		return nil, err
	}
	plan, err := importing.PlanComposed(s, importing.CommandLine, importers)
	if err != nil {
		return nil, err
	}
	parts, err := adhoc.ImportComposed(s, plan, namedMetrics(options)...)
	defer importing.CloseParts(parts)
	if err != nil {
		return nil, err
	}
	markUnreadScores(options, parts)
	c := &api.Comparison{Pairs: []*api.RunDiff{}, Unpaired: []string{}, Unread: []string{}, Notes: []string{}}
	for _, side := range []*side{baseline, candidate} {
		side.take(parts)
		unread, err := side.found.Unread(side.runs)
		if c.Unread = append(c.Unread, unread...); err != nil {
			return nil, err
		}
	}
	if err := narrow(options, baseline, candidate); err != nil {
		return nil, err
	}
	runs := slices.Concat(baseline.runs, candidate.runs)
	options = withStoredRules(options, runs, baseline, candidate)
	diffScales(options).apply(runs)
	if err := checkNames(options, MetricNames(runs)); err != nil {
		return nil, err
	}
	known := facts{}
	if err := pairAll(c, baseline.runs, candidate.runs, options, known); err != nil {
		return nil, err
	}
	if options.Trace != "" && !slices.ContainsFunc(c.Pairs, func(p *api.RunDiff) bool { return p.Traces != nil }) {
		return nil, fmt.Errorf("no pair of runs has the trace %q in the baseline and %q in the candidate; `evpipe show` lists the ids", options.BaselineTrace, options.Trace)
	}
	if options.IsGate() {
		c.Gate, err = decideGate(s, importers, parts, baseline, candidate, c, options, known)
	}
	if options.Markdown && err == nil {
		c.Markdown, err = commentOn(c, baseline.runs, candidate.runs, options.OverReruns)
	}
	return c, err
}

// composeSides recognises each side's files, and returns their importer blocks.
func composeSides(s *session.Session, reading api.Reading, overReruns bool, sides ...*side) (blocks []byte, err error) {
	takers := map[string][]string{} // the importers that have each setting
	for _, side := range sides {
		if side.found, err = adhoc.Detect(s, []string{side.path}, reading); err != nil {
			return nil, err
		}
		if len(side.found.Paths) == 0 {
			_, err := side.found.Unread(nil)
			return nil, err
		}
		for _, importer := range side.found.Importers() {
			plugin, err := s.Plugin(host.Importer, importer)
			if err != nil {
				return nil, err
			}
			for _, setting := range plugin.Spec.Settings {
				takers[setting.Name] = append(takers[setting.Name], importer)
			}
		}
	}
	for _, side := range sides {
		for _, importer := range side.found.Importers() {
			// Where the sides are of two formats, a setting may be for one of them only.
			settings := maps.Clone(reading.Settings)
			maps.DeleteFunc(settings, func(name, _ string) bool { return takers[name] != nil && !slices.Contains(takers[name], importer) })
			in := &adhoc.Input{Importer: importer, Name: side.name, Paths: side.found.Paths[importer], Settings: settings}
			// A system that is picked by name may be named after its file.
			if overReruns && !side.picksSystem {
				keepAsRounds(in, side.found.Files[importer])
			}
			side.inputs, blocks = append(side.inputs, in), append(blocks, in.Block()...)
		}
	}
	return blocks, nil
}

func (d *side) take(parts []*importing.Part) {
	for _, p := range parts {
		if p.Block.Name == d.name {
			d.runs = append(d.runs, p.Evidence.Runs...)
		}
	}
}

// narrow keeps the runs of the system and suite that the options name. A name given for the candidate
// applies to the baseline too, if the baseline has it.
func narrow(o api.DiffOptions, baseline, candidate *side) error {
	for _, by := range []struct {
		what, ours, theirs string
		namesOf            func([]*bundle.Run) []string
	}{
		{"system", o.System, o.BaselineSystem, cases.Systems},
		{"suite", o.Suite, o.BaselineSuite, cases.Suites},
	} {
		if by.theirs == "" && slices.Contains(by.namesOf(baseline.runs), by.ours) {
			by.theirs = by.ours
		}
		for i, side := range []*side{baseline, candidate} {
			switch name, names := []string{by.theirs, by.ours}[i], by.namesOf(side.runs); {
			case name == "":
			case !slices.Contains(names, name):
				return fmt.Errorf("the %s has no %s %q; it has %s.%s", side.name, by.what, name, model.List(names), suggest.Hint(name, names))
			default:
				side.runs = cases.Where(side.runs, func(run *bundle.Run) bool { return by.namesOf([]*bundle.Run{run})[0] == name })
			}
		}
	}
	return nil
}

// checkNames refuses an option that names an unknown metric.
func checkNames(o api.DiffOptions, metrics []string) error {
	return cmp.Or(diffScales(o).check(metrics), diffDirections(o).Check(metrics), checkMetrics(slices.Sorted(maps.Keys(o.Caps)), metrics))
}

func diffScales(o api.DiffOptions) scales { return scales{o.Range, o.Metrics, o.Ranges} }

func diffDirections(o api.DiffOptions) directions {
	return directions{lower: o.LowerIsBetter, higher: o.HigherIsBetter}
}

func onlyTraces(run *bundle.Run) bool { return run.Traces > 0 && len(run.Metrics) == 0 }

func notOnlyTraces(run *bundle.Run) bool { return !onlyTraces(run) }

// pairAll compares each run that has one partner: scores with scores, and traces with traces.
func pairAll(c *api.Comparison, baselines, candidates []*bundle.Run, options api.DiffOptions, known facts) error {
	pairRuns := cases.PairRuns
	if options.BaselineSuite != "" {
		pairRuns = cases.PairSystems
	}
	for _, kind := range []func(*bundle.Run) bool{notOnlyTraces, onlyTraces} {
		pools := map[*bundle.Run]pool{}
		firsts := func(runs []*bundle.Run) (firsts []*bundle.Run) {
			for _, p := range poolsOf(cases.Where(runs, kind), options.OverReruns) {
				firsts, pools[p[0]] = append(firsts, p[0]), p
			}
			return firsts
		}
		pairs, dropped := pairRuns(firsts(candidates), firsts(baselines))
		for _, p := range pairs {
			if len(p.Baselines) != 1 {
				c.Unpaired = append(c.Unpaired, whyUnpaired(p))
				continue
			}
			diff, err := diffRuns(pools[p.Baselines[0]], pools[p.Candidate], options, known)
			if err != nil {
				return fmt.Errorf("run %s: %w", p.Candidate.ID, err)
			}
			c.Pairs = append(c.Pairs, diff)
		}
		for _, run := range dropped {
			c.Unpaired = append(c.Unpaired, "only the baseline has "+kindOf(run))
		}
	}
	if len(c.Pairs) == 0 {
		hint := ""
		if !slices.Equal(cases.Suites(baselines), cases.Suites(candidates)) {
			hint = ". Runs pair by suite; --baseline-suite NAME pairs one that was renamed"
		}
		return fmt.Errorf("no run pairs with another: %s%s", firstFew(c.Unpaired), hint)
	}
	return nil
}

func whyUnpaired(p cases.RunPair) string {
	switch systems := cases.Systems(p.Baselines); {
	case len(systems) == 0:
		return "only the candidate has " + kindOf(p.Candidate)
	case len(systems) > 1:
		return fmt.Sprintf("%s could pair with any of the systems %s; choose one with --baseline-system, pool files that are reruns with --over reruns, "+
			"or merge the N parts of each side with --set shards=N", p.Candidate.ID, model.List(systems))
	}
	return fmt.Sprintf("%s could pair with any of %s; narrow the baseline's path to one, or pool reruns with --over reruns", p.Candidate.ID, model.List(cases.IDs(p.Baselines)))
}

func kindOf(run *bundle.Run) string {
	kind := "scores"
	if onlyTraces(run) {
		kind = "traces"
	}
	if run.System.Name != "" {
		kind += fmt.Sprintf(" of the system %q", run.System.Name)
	}
	if run.Suite.Name != "" {
		kind += fmt.Sprintf(" on the suite %q", run.Suite.Name)
	}
	return kind + " (" + run.ID + ")"
}

func firstFew(reasons []string) string {
	const most = 4
	text := strings.Join(reasons[:min(len(reasons), most)], "; ")
	if len(reasons) > most {
		text += fmt.Sprintf("; and %d more", len(reasons)-most)
	}
	return text
}

// namedMetrics lists the metrics that a diff's flags name.
func namedMetrics(o api.DiffOptions) (named []model.NamedMetric) {
	named = diffScales(o).named()
	for _, name := range slices.Concat(o.LowerIsBetter, o.HigherIsBetter) {
		named = append(named, model.NamedMetric{Name: name})
	}
	return named
}

var unreadScores = model.Define("diff.unread_scores",
	`"{field}" of {file} may hold scores, and was not read: {why}. If it holds none, add --set 'ignore=["{field}"]', `+
		"or name what to decide with --metric", "field", "file", "why")

// markUnreadScores keeps a gate on all metrics from passing while one of them may be unread.
func markUnreadScores(o api.DiffOptions, parts []*importing.Part) {
	if !o.IsGate() || len(o.Metrics) > 0 {
		return
	}
	for _, p := range parts {
		for _, field := range p.Fields {
			for _, run := range p.Evidence.Runs {
				if field.MayHoldScores && slices.ContainsFunc(run.Sources, func(s model.Source) bool { return s.Path == field.File }) {
					run.Incomplete = append(run.Incomplete, unreadScores.With(field.Name, field.File, field.Why))
				}
			}
		}
	}
}
