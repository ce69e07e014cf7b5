package compare

import (
	"slices"

	"github.com/evpipe/evpipe/core/check"
	"github.com/evpipe/evpipe/core/check/cases"
	"github.com/evpipe/evpipe/core/check/scorerule"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/x/suggest"
)

var (
	noSuchBaseline = check.Define("compare.no_such_baseline", `the baseline has no {what} "{name}"; it has {names}.{hint}`, "what", "name", "names", "hint")
	ownBaseline    = check.Define("compare.own_baseline", "run {run} is its own baseline: name another importer, or two of the systems {systems} with system and baseline_system", "run", "systems")
	noBaseline     = check.Define("compare.no_baseline", `the baseline has no run of the suite "{suite}", only {suites}: set suite to leave this one out, or baseline_suite if it was renamed`, "suite", "suites")
	whichSystem    = check.Define("compare.which_system", "the baseline has the systems {systems} on this suite: choose one with baseline_system, or if they are reruns of one, name it with system on the importer, or if they are its parts, set shards to their number there", "systems")
	whichRun       = check.Define("compare.which_run", `the baseline has several runs of one system on this suite, {runs}: set shards on its importer if they are parts of one, or narrow its path to one, or to one version with over = "reruns"`, "runs")
	otherScales    = check.Define("compare.other_scales", "the two runs declare different ranges or units for {metric}: set range if they are on one scale", "metric")
	droppedRuns    = check.Define("compare.dropped_runs", "the candidate has no run to compare with {runs}: run what it dropped, or leave that out with suite or system", "runs")
)

// A comparison is one block's work on one run.
type comparison struct {
	settings
	block               *check.Block[settings]
	candidate, baseline *check.Run
	// metric is what the two runs declare between them.
	metric model.Metric
	// lowerIsBetter is the direction that the decision was made in.
	lowerIsBetter bool
	// dropped are the baseline's runs that the candidate should have and does not.
	dropped []*check.Run
	// alpha is the error rate to decide at, which is lower for a slice that is singled out.
	alpha   float64
	isSlice bool
	// isOutgrown says that more cases are new than max_new_share allows.
	isOutgrown bool
}

// awaitBaseline leaves a block undecided if its named baseline does not exist yet, and reports whether it did.
// The baseline's run says what to do. A metric that the candidate lacks is an error all the same.
func awaitBaseline(block *check.Block[settings], run *check.Run) bool {
	awaited := cases.Where(block.RunsOf(block.Settings.Baseline), func(run *check.Run) bool { return run.AwaitsPromotion() })
	if _, found := run.Metric(block.Settings.Metric); !found || len(awaited) == 0 {
		return false
	}
	direction, _ := block.Settings.direction(run.Run)
	block.Decide(check.Decision{State: check.Insufficient, Rule: block.Settings.rule(direction.IsLower()), Also: cases.IDs(awaited)})
	return true
}

// plan finds the baseline for a run, or returns nil and the decision that says why not.
func plan(block *check.Block[settings], run *check.Run) (*comparison, check.Decision) {
	c := &comparison{settings: block.Settings, block: block, candidate: run}
	ours, ok := run.Metric(c.Metric)
	if !ok {
		return nil, scorerule.Lacks(run, c.Metric, block.Runs)
	}
	if problem := c.findBaseline(); problem != nil {
		return nil, model.Errored(*problem)
	}
	theirs, ok := c.baseline.Metric(c.Metric)
	if !ok {
		return nil, scorerule.Lacks(c.baseline, c.Metric, nil)
	}
	if c.metric, ok = cases.Merge(ours, theirs); !ok && c.Range == nil {
		return nil, model.Errored(otherScales.With(c.Metric))
	}
	return c, check.Decision{}
}

func (c *comparison) findBaseline() *model.Note {
	pool, problem := c.pool()
	if problem != nil {
		return problem
	}
	if slices.Contains(pool, c.candidate) {
		return new(ownBaseline.With(c.candidate.ID, model.List(cases.Systems(c.block.RunsOf(c.Baseline)))))
	}
	pairs, unpaired := c.pairRuns(pool)
	matches := pairs[slices.Index(c.block.Runs, c.candidate)].Baselines
	switch systems := cases.Systems(matches); {
	case len(matches) == 0:
		return new(noBaseline.With(c.candidate.Suite.Name, model.List(cases.Suites(pool))))
	case len(systems) > 1:
		return new(whichSystem.With(model.List(systems)))
	case len(matches) > 1 && !c.arePooled(matches):
		return new(whichRun.With(model.List(cases.IDs(matches))))
	}
	c.baseline = matches[0]

	// One system does not make up for a suite that another has dropped.
	covered := map[*check.Run]bool{}
	for _, pair := range pairs {
		for _, baseline := range pair.Baselines {
			covered[baseline] = covered[baseline] || pair.Candidate.System.Name == c.candidate.System.Name
		}
	}
	c.dropped = cases.Where(pool, func(run *check.Run) bool {
		return slices.Contains(unpaired, run) || !covered[run] && run.System.Name == c.baseline.System.Name
	})
	return nil
}

// pool returns the baseline's runs, narrowed as the block says.
func (c *comparison) pool() ([]*check.Run, *model.Note) {
	pool := c.block.RunsOf(c.Baseline)
	for _, by := range []struct {
		what, demanded, candidates string
		namesOf                    func([]*check.Run) []string
	}{
		{"system", c.BaselineSystem, c.block.System, cases.Systems},
		{"suite", c.BaselineSuite, c.block.Suite, cases.Suites},
	} {
		name, names := by.demanded, by.namesOf(pool)
		if name == "" {
			name = by.candidates
		}
		if name != "" && slices.Contains(names, name) {
			pool = cases.Where(pool, func(run *check.Run) bool { return by.namesOf([]*check.Run{run})[0] == name })
		} else if by.demanded != "" {
			return nil, new(noSuchBaseline.With(by.what, name, model.List(names), suggest.Hint(name, names)))
		}
	}
	return pool, nil
}

func (c *comparison) pairRuns(pool []*check.Run) ([]cases.RunPair, []*check.Run) {
	return cases.Pairing{OneSuite: c.BaselineSuite != "", ByName: c.block.Revision == 1}.Pair(c.block.Runs, pool)
}

// readTwice reports whether the two runs may be one, read by two importers.
// Two systems that one file holds side by side are not.
func (c *comparison) readTwice() bool {
	if len(c.candidate.Sources) == 0 || !slices.Equal(c.candidate.Sources, c.baseline.Sources) {
		return false
	}
	if c.candidate.Importer == c.baseline.Importer {
		return false
	}
	beside := cases.Systems(c.block.RunsOf(check.Input{c.baseline.Importer}))
	return c.candidate.System.Name == c.baseline.System.Name || !slices.Contains(beside, c.candidate.System.Name)
}
