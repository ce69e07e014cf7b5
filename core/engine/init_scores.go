package engine

import (
	"fmt"
	"slices"
	"strings"

	"github.com/evpipe/evpipe/core/cases"
	"github.com/evpipe/evpipe/core/gate"
	"github.com/evpipe/evpipe/core/lazy"
	"github.com/evpipe/evpipe/core/model"
)

// The starting limits, as shares of a metric's range. They are constants so
// that no score can move them.
const (
	startingFloor  = 0.9
	startingMargin = 0.02
)

// mostScoreBlocks keeps a pipeline short when its input has many suites.
const mostScoreBlocks = 12

// A metricGroup is the metrics that one block can decide: all the runs that it narrows to have each, on one scale.
type metricGroup struct {
	system, suite string
	scale         [2]float64
	lowerIsBetter bool
	metrics       []string
}

// groupMetrics sorts an input's quality metrics into groups. It also returns
// those that no block could decide: with no known range, or in runs that no name tells apart.
func groupMetrics(runs []*RunOverview) (groups []*metricGroup, left []string) {
	for _, run := range runs {
		for _, m := range run.Metrics {
			if m.Unit != "" {
				continue
			}
			scopes := []metricGroup{{}, {suite: run.Suite}, {suite: run.Suite, system: run.System}}
			widest := slices.IndexFunc(scopes, func(g metricGroup) bool { return m.Range != nil && g.allHave(runs, m) })
			if widest < 0 {
				left = append(left, m.Name)
				continue
			}
			want := scopes[widest]
			want.scale, want.lowerIsBetter = *m.Range, m.LowerIsBetter
			i := slices.IndexFunc(groups, func(g *metricGroup) bool {
				return g.system == want.system && g.suite == want.suite && g.scale == want.scale && g.lowerIsBetter == want.lowerIsBetter
			})
			if i < 0 {
				i, groups = len(groups), append(groups, &want)
			}
			if !slices.Contains(groups[i].metrics, m.Name) {
				groups[i].metrics = append(groups[i].metrics, m.Name)
			}
		}
	}
	return groups, slices.Compact(slices.Sorted(slices.Values(left)))
}

// allHave reports whether each run in the group's scope has a metric, on its scale.
func (g *metricGroup) allHave(runs []*RunOverview, m MetricOverview) bool {
	return !slices.ContainsFunc(runs, func(run *RunOverview) bool {
		inScope := (g.suite == "" || g.suite == run.Suite) && (g.system == "" || g.system == run.System)
		return inScope && !slices.ContainsFunc(run.Metrics, func(other MetricOverview) bool {
			return other.Name == m.Name && other.Range != nil && *other.Range == *m.Range && other.LowerIsBetter == m.LowerIsBetter
		})
	})
}

// settings returns the lines that pick the group's runs and metrics, between a block's first and last ones.
func (g *metricGroup) settings(inputs []string, rule ...string) []string {
	var lines []string
	metric := quote(g.metrics[0])
	if len(g.metrics) > 1 {
		// A key of for_each cannot hold a square bracket.
		var items []string
		for i, name := range g.metrics {
			if items = append(items, quote(name)); strings.ContainsAny(strings.Join(g.metrics, ""), "[]") {
				items[i] = fmt.Sprintf("metric_%d = %s", i+1, quote(name))
			}
		}
		list := "[" + strings.Join(items, ", ") + "]"
		if items[0][0] != '"' {
			list = "{" + strings.Join(items, ", ") + "}"
		}
		lines, metric = append(lines, "for_each = "+list), "each.value"
	}
	lines = append(lines, inputs...)
	if g.system != "" {
		lines = append(lines, "system = "+quote(g.system))
	}
	if g.suite != "" {
		lines = append(lines, "suite = "+quote(g.suite))
	}
	if lines = append(lines, "metric = "+metric); g.scale != [2]float64{0, 1} {
		lines = append(lines, fmt.Sprintf("range = [%s, %s]", gate.Number(g.scale[0]), gate.Number(g.scale[1])))
	}
	return append(lines, rule...)
}

// name names the group's block after its rule, and its suite if it has one.
func (g *metricGroup) name(rule string) string { return nameAfter(rule + "_" + g.suite) }

func (g *metricGroup) share(of float64) float64 { return of * (g.scale[1] - g.scale[0]) }

const (
	floorComment = `Is it good enough? Passes when the whole 95% interval clears the limit; errored cases count against it.
Use at_most for a metric where lower is better. If the cases are a fixed test suite, add sampled = false.`
	testsComment   = "Every test must pass. A skipped or errored test is not a pass."
	compareComment = `Did it get worse? Pairs the cases by id, and passes when the 95% interval of the
difference rules out a loss of more than the margin.`
)

// testReports are the importers whose cases are a fixed test suite.
var testReports = []string{"junit", "ctrf"}

func thresholdRecipe(d *draft) error {
	comment := floorComment
	for _, in := range d.inputs {
		if in.served {
			continue
		}
		groups, left := groupMetrics(in.overviews)
		for _, g := range d.fewEnough(groups) {
			inputs := []string{"input = " + in.reference()}
			if slices.Contains(testReports, in.importer) {
				d.check(testsComment, "threshold", "tests", g.settings(inputs, "at_least = "+gate.Number(g.scale[1]), "sampled = false")...)
				continue
			}
			rule := "at_least = " + gate.Number(g.scale[0]+g.share(startingFloor))
			if g.lowerIsBetter {
				rule = "at_most = " + gate.Number(g.scale[1]-g.share(startingFloor))
			}
			d.check(comment, "threshold", g.name("quality"), g.settings(inputs, rule)...)
			comment = ""
		}
		if systems := cases.Systems(in.runs); len(groups) > 0 && len(systems) > 1 {
			d.note("%s has the systems %s, and a rule must hold for each; set system on a checker to decide one", in.reference(), model.List(systems))
		}
		if len(left) > 0 {
			d.note("no rule covers %s of %s: a rule needs a range that holds every score, and a metric that all its runs have", model.List(left), in.reference())
			d.comment(fmt.Sprintf("To decide a metric whose scale is not 0 to 1, declare its range:\n"+
				"checker \"threshold\" \"rating\" {\n  input    = %s\n  metric   = %s\n  range    = [LOWEST, HIGHEST]\n  at_least = LIMIT\n}", in.reference(), quote(left[0])))
		}
	}
	return nil
}

func (d *draft) fewEnough(groups []*metricGroup) []*metricGroup {
	if len(groups) > mostScoreBlocks {
		d.note("only the first %d of %d groups of suites and metrics have a rule; copy a block for each other one that matters", mostScoreBlocks, len(groups))
	}
	return groups[:min(len(groups), mostScoreBlocks)]
}

func (in *input) metricNames() (names []string) {
	for _, run := range in.runs {
		names = append(names, run.MetricNames()...)
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

var baselineWord = lazy.Regexp(`(?i)(^|[^a-z])(baseline|before|old|previous)([^a-z]|$)`)

func namesBaseline(path string) bool { return baselineWord().MatchString(path) }

// compareRecipe compares two inputs that have metrics in common. The first is the baseline, unless the other's name says that it is.
func compareRecipe(d *draft) error {
	scored := slices.DeleteFunc(slices.Clone(d.inputs), func(in *input) bool {
		return in.served || !slices.ContainsFunc(in.overviews, func(run *RunOverview) bool { return len(run.Metrics) > 0 })
	})
	if len(scored) != 2 {
		return nil
	}
	baseline, candidate := scored[0], scored[1]
	if namesBaseline(candidate.paths[0]) && !namesBaseline(baseline.paths[0]) {
		baseline, candidate = candidate, baseline
	}
	groups, _ := groupMetrics(candidate.overviews)
	comment, inBaseline, inCandidate := compareComment, baseline.metricNames(), candidate.metricNames()
	for _, g := range d.fewEnough(groups) {
		g.metrics = slices.DeleteFunc(g.metrics, func(name string) bool { return !slices.Contains(inBaseline, name) })
		if len(g.metrics) == 0 {
			continue
		}
		inputs := []string{"input = " + candidate.reference(), "baseline = " + baseline.reference()}
		d.check(comment, "compare", g.name("no_regression"), g.settings(inputs, "no_worse_by = "+gate.Number(g.share(startingMargin)))...)
		comment, baseline.served = "", true
	}
	if baseline.served {
		if lost := slices.DeleteFunc(inBaseline, func(name string) bool { return slices.Contains(inCandidate, name) }); len(lost) > 0 {
			d.note("only the baseline has %s, so no rule covers that", model.List(lost))
		}
		d.note("%s is taken as the baseline, and %s as the candidate", strings.Join(baseline.paths, ", "), strings.Join(candidate.paths, ", "))
	}
	return nil
}
