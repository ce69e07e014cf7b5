package scaffold

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/evpipe/evpipe/core/check/cases"
	"github.com/evpipe/evpipe/core/check/scorerule"
	"github.com/evpipe/evpipe/core/engine/api"
	"github.com/evpipe/evpipe/core/internal/adhoc"
	"github.com/evpipe/evpipe/core/internal/explore"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/x/lazy"
)

// The starting limits, as shares of a metric's range. They are constants so
// that no score can move them.
const (
	startingFloor  = 0.9
	startingMargin = 0.02
)

// A metricGroup is the metrics that one block can decide: all the runs that it narrows to, on one scale.
type metricGroup struct {
	blockScope
	metrics []string
}

// A blockScope is what the metrics of a group have in common.
type blockScope struct {
	system, suite string
	scale         [2]float64
	// noScale says that the scale is a stand-in which does not hold the scores, so that the block gives an error.
	noScale   bool
	guess     scaleGuess
	direction cases.Direction
	declared  bool
	claim     claim
}

// needsRule reports whether a metric is one of quality. A time or a cost has no limit that suits everyone.
func needsRule(m api.MetricOverview) bool {
	return m.Unit == "" && (m.Range != nil || m.Direction != cases.Lower || !cases.IsAmount(m.Name))
}

// groupMetrics sorts an input's quality metrics into groups. It leaves none out: one that broke must stop a pass.
func (d *draft) groupMetrics(runs []*api.RunOverview) (groups []*metricGroup) {
	for _, run := range runs {
		for _, m := range run.Metrics {
			if !needsRule(m) || m.Name == cases.PositionBias && findMetric(run, cases.WinRate) != nil {
				continue
			}
			want := blockScope{suite: run.Suite, system: run.System}
			for _, wider := range []blockScope{{suite: run.Suite}, {}} {
				if wider.suits(runs, run, m) {
					want = wider
				}
			}
			want.scale, want.noScale = *cmp.Or(m.Range, &[2]float64{0, 1}), m.Range == nil
			if guess, found := d.guesses[m.Name]; found && guess.scale == want.scale {
				want.guess = guess
			}
			want.direction, want.declared = m.Direction, m.DirectionDeclared || m.Direction == cases.Higher
			if want.direction.IsLower() {
				want.direction = cases.Lower
			}
			i := slices.IndexFunc(groups, func(g *metricGroup) bool { return g.blockScope == want })
			if i < 0 {
				i, groups = len(groups), append(groups, &metricGroup{blockScope: want})
			}
			if !slices.Contains(groups[i].metrics, m.Name) {
				groups[i].metrics = append(groups[i].metrics, m.Name)
			}
		}
	}
	return groups
}

// suits reports whether each run in the scope has a metric of another run, on its scale, or should have it.
// A system should, if it was run on the same suite and has some of the same metrics.
func (s blockScope) suits(runs []*api.RunOverview, having *api.RunOverview, m api.MetricOverview) bool {
	return !slices.ContainsFunc(runs, func(run *api.RunOverview) bool {
		if s.suite != "" && s.suite != run.Suite {
			return false
		}
		if other := findMetric(run, m.Name); other != nil {
			return !reflect.DeepEqual(other.Range, m.Range) || other.Direction != m.Direction
		}
		return run.Suite != having.Suite || !shareMetric([]*api.RunOverview{run}, []*api.RunOverview{having})
	})
}

func findMetric(run *api.RunOverview, name string) *api.MetricOverview {
	if i := slices.IndexFunc(run.Metrics, func(m api.MetricOverview) bool { return m.Name == name }); i >= 0 {
		return &run.Metrics[i]
	}
	return nil
}

// shareMetric reports whether two sets of runs have a quality metric in common.
func shareMetric(ours, theirs []*api.RunOverview) bool {
	return slices.ContainsFunc(ours, func(run *api.RunOverview) bool {
		return slices.ContainsFunc(run.Metrics, func(m api.MetricOverview) bool { return needsRule(m) && hasMetric(theirs, "", m.Name) })
	})
}

// hasMetric reports whether some run has a quality metric, on a suite if one is named.
func hasMetric(runs []*api.RunOverview, suite, name string) bool {
	return slices.ContainsFunc(runs, func(run *api.RunOverview) bool {
		m := findMetric(run, name)
		return (suite == "" || run.Suite == "" || run.Suite == suite) && m != nil && needsRule(*m)
	})
}

// settings returns the lines that pick the group's runs and metrics, between a block's first and last ones.
func (g *metricGroup) settings(inputs []string, rule ...string) []string {
	var lines []string
	metric := adhoc.Quote(g.metrics[0])
	if len(g.metrics) > 1 {
		// A key of for_each cannot hold a square bracket.
		var items []string
		for i, name := range g.metrics {
			if items = append(items, adhoc.Quote(name)); strings.ContainsAny(strings.Join(g.metrics, ""), "[]") {
				items[i] = fmt.Sprintf("metric_%d = %s", i+1, adhoc.Quote(name))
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
		lines = append(lines, "system = "+adhoc.Quote(g.system))
	}
	if g.suite != "" {
		lines = append(lines, "suite = "+adhoc.Quote(g.suite))
	}
	return append(append(lines, "metric = "+metric), rule...)
}

func (g *metricGroup) rangeLine() string {
	line := fmt.Sprintf("range = [%s, %s]", scorerule.Number(g.scale[0]), scorerule.Number(g.scale[1]))
	if g.noScale {
		line += " # the scores leave this range: set it, and the limit, to their scale"
	} else if g.isGuess() {
		line += " # a guess: check it, and the limit, against the scale that you score on"
	}
	return line
}

func (g *metricGroup) limit(lowerIsBetter bool) string {
	if lowerIsBetter {
		return "at_most = " + scorerule.Number(g.limitScale()[1]-g.share(startingFloor))
	}
	return "at_least = " + scorerule.Number(g.limitScale()[0]+g.share(startingFloor))
}

// only returns the group with those of its metrics that meet a condition.
func (g *metricGroup) only(keep func(name string) bool) *metricGroup {
	return &metricGroup{g.blockScope, slices.DeleteFunc(slices.Clone(g.metrics), func(name string) bool { return !keep(name) })}
}

// name names the group's block after its rule, and its suite if it has one.
func (g *metricGroup) name(rule string) string { return adhoc.NameAfter(rule + "_" + g.suite) }

func (g *metricGroup) share(of float64) float64 { return of * (g.limitScale()[1] - g.limitScale()[0]) }

func (g *metricGroup) isGuess() bool { return g.guess != scaleGuess{} }

// limitScale returns the scale of which the limits are shares.
func (g *metricGroup) limitScale() [2]float64 {
	if g.guess.strict {
		return unitScale
	}
	return g.scale
}

const (
	floorComment = `Is it good enough? Passes when the whole 95% interval clears the limit; errored cases count against it.
Use at_most for a metric where lower is better.`
	testsComment   = "Every test must pass. A skipped or errored test is not a pass."
	guessComment   = "Only the name suggests that lower is better here. If higher is, use at_least."
	unclearComment = "Nothing says which way is better here. Keep this block or the next, and delete the other."
	lostComment    = "The candidate lacks this, or has it on another scale. A run ends in an error until that is mended."
	unreadComment  = "This may hold scores, and could not be read. Mend it, or delete this block if it holds none."
	compareComment = `Did it get worse? Pairs the cases by id, and passes when the 95% interval of the
difference rules out a loss of more than the margin.`
)

// testReports are the importers whose cases are a fixed test suite.
var testReports = []string{"junit", "ctrf"}

func thresholdRecipe(d *draft) error {
	comment := floorComment
	for _, in := range d.inputs {
		if in.HasRules {
			continue
		}
		if d.addPreferenceRules(in) {
			continue
		}
		groups := d.groupMetrics(in.Overviews)
		if !slices.Contains(testReports, in.Importer) {
			groups = d.byClaim(groups, in)
		}
		for _, g := range groups {
			inputs := []string{"input = " + in.Reference()}
			if slices.Contains(testReports, in.Importer) {
				d.check(testsComment, "threshold", "tests", g.settings(inputs, "at_least = "+scorerule.Number(g.scale[1]), "sampled = false")...)
				continue
			}
			claim := g.claim.settings()
			if comment != "" {
				comment += "\n" + d.adviceOn(g, in)
			}
			// The comparison is the gate here, and a starting limit could fail a system that did not change.
			if g.direction != cases.Unclear && len(g.only(func(name string) bool { return !slices.Contains(d.compared[in], name) }).metrics) == 0 {
				claim = append(claim, "advisory = true # shown, and no part of the verdict: delete this once the limit is yours")
				d.note("the limit on %s is advisory, and the comparison decides; set the limit and delete advisory to demand both", model.List(g.metrics))
			}
			floor := append(g.settings(inputs, g.rangeLine(), g.limit(false)), claim...)
			ceiling := append(g.settings(inputs, g.rangeLine(), g.limit(true)), claim...)
			switch g.direction {
			case cases.Higher:
				d.check(comment, "threshold", g.name("quality"), floor...)
			case cases.Unclear:
				d.check(comment+"\n"+unclearComment, "threshold", g.name("if_higher_is_better"), floor...)
				d.check("", "threshold", g.name("if_lower_is_better"), ceiling...)
				d.note("nothing says which way %s is better, so no run passes until you delete the blocks for the wrong way", model.List(g.metrics))
			default:
				if !g.declared {
					comment += "\n" + guessComment
					d.note("lower is taken to be better for %s, by name alone; check that", model.List(g.metrics))
				}
				d.check(comment, "threshold", g.name("quality"), ceiling...)
			}
			if comment = ""; g.noScale {
				d.note("the scores of %s leave 0 to 1, so a run ends in an error until you set their range or take them out", model.List(g.metrics))
			} else if g.isGuess() {
				d.note("the range of %s is a guess, %v to %v; check it", model.List(g.metrics), g.scale[0], g.scale[1])
			}
		}
		if systems := cases.Systems(in.Runs); len(groups) > 0 && len(systems) > 1 {
			d.note("%s has the systems %s, and a rule must hold for each; set system on a checker to decide one", in.Reference(), model.List(systems))
		}
	}
	return nil
}

// unreadRecipe gives a rule to each field that may hold scores and was not read, so that no run passes without it.
func unreadRecipe(d *draft) error {
	for _, in := range d.inputs {
		var names []string
		for _, field := range in.Fields {
			if !field.MayHoldScores || slices.Contains(names, field.Name) {
				continue
			}
			names = append(names, field.Name)
			g := &metricGroup{blockScope{scale: [2]float64{0, 1}}, []string{field.Name}}
			direction, _ := cases.DirectionOf(field.Name)
			d.check(unreadComment, "threshold", "unread", g.settings([]string{"input = " + in.Reference()}, g.rangeLine(), g.limit(direction.IsLower()))...)
			d.note("%q of %s was not read, so no run passes until it is, or you delete its rule: %s", field.Name, field.File, field.Why)
		}
	}
	return nil
}

var baselineWord = lazy.Regexp(`(?i)(^|[^a-z])(baseline|before|old|previous)([^a-z]|$)`)

func namesBaseline(path string) bool { return baselineWord().MatchString(path) }

// pairToCompare returns the two inputs to compare, or nil.
// The first is the baseline, unless the other's name says that it is.
func (d *draft) pairToCompare() (baseline, candidate *adhoc.Input) {
	pair := slices.DeleteFunc(slices.Clone(d.inputs), func(in *adhoc.Input) bool { return in.HasRules })
	if len(pair) != 2 || pair[0].Importer != pair[1].Importer {
		pair = slices.DeleteFunc(pair, func(in *adhoc.Input) bool { return len(explore.MetricNames(in.Runs)) == 0 })
	}
	if len(pair) != 2 {
		return nil, nil
	}
	baseline, candidate = pair[0], pair[1]
	if namesBaseline(candidate.Paths[0]) && !namesBaseline(baseline.Paths[0]) {
		baseline, candidate = candidate, baseline
	}
	// A candidate may have lost every metric, and then only the names show the pair.
	named := baseline.Importer == candidate.Importer && namesBaseline(baseline.Paths[0]) && !namesBaseline(candidate.Paths[0])
	if !shareMetric(baseline.Overviews, candidate.Overviews) && (!named || len(d.groupMetrics(baseline.Overviews)) == 0) {
		return nil, nil
	}
	return baseline, candidate
}

// compareRecipe compares two inputs on each of the baseline's quality metrics.
func compareRecipe(d *draft) error {
	baseline, candidate := d.pairToCompare()
	if baseline == nil {
		return nil
	}
	adoptDirections(candidate.Overviews, baseline.Overviews)
	comment, inputs := compareComment, []string{"input = " + candidate.Reference(), "baseline = " + baseline.Reference()}
	var shared []*metricGroup
	add := func(comment, name string, g *metricGroup) {
		// A range in the block would hide that the two files declare different ones.
		oneScale := !slices.ContainsFunc(slices.Concat(baseline.Overviews, candidate.Overviews), g.hasOtherScale)
		if g.claim.overReruns {
			d.compared[candidate] = append(d.compared[candidate], g.metrics...)
		}
		if oneScale && name != "not_lost" {
			shared = append(shared, g)
		}
		d.check(comment, "compare", g.name(name), g.settings(inputs, g.comparison(1, oneScale)...)...)
	}
	d.compared = map[*adhoc.Input][]string{}
	for _, g := range d.byClaim(d.groupMetrics(candidate.Overviews), candidate, baseline) {
		if g = g.only(func(name string) bool { return hasMetric(baseline.Overviews, "", name) }); len(g.metrics) > 0 {
			if comment != "" {
				comment += "\n" + d.adviceOn(g, candidate, baseline)
			}
			add(comment, "no_regression", g)
			comment = ""
		}
	}
	for _, g := range d.groupMetrics(baseline.Overviews) {
		if g = g.only(func(name string) bool { return !hasMetric(candidate.Overviews, g.suite, name) }); len(g.metrics) > 0 {
			g.system = "" // it would narrow the candidate
			add(lostComment, "not_lost", g)
			d.note("only the baseline has %s in range, so a run ends in an error until the candidate does too", model.List(g.metrics))
		}
	}
	baseline.HasRules = true
	d.note("%s is taken as the baseline, and %s as the candidate", strings.Join(baseline.Paths, ", "), strings.Join(candidate.Paths, ", "))
	d.protect(baseline)
	d.anchorPair(baseline, candidate, shared)
	return nil
}

// comparison returns the lines of a compare block that allows some number of starting margins to be lost.
func (g *metricGroup) comparison(margins float64, withRange bool) (lines []string) {
	if withRange {
		lines = append(lines, g.rangeLine())
	}
	direction := fmt.Sprintf("lower_is_better = %t", g.direction.IsLower())
	if g.direction == cases.Unclear {
		direction = "# Set lower_is_better to true or false."
	} else if !g.declared {
		direction += " # only the name suggests it"
	}
	margin := startingMargin
	if g.claim.overReruns {
		margin = explore.RerunsMargin
	}
	lines = append(lines, direction, "no_worse_by = "+scorerule.Number(g.share(margins*margin)))
	return append(lines, g.claim.settings()...)
}

// adoptDirections gives the candidate's metrics the directions that the baseline declares.
func adoptDirections(candidates, baselines []*api.RunOverview) {
	for _, baseline := range baselines {
		for _, was := range baseline.Metrics {
			for _, candidate := range candidates {
				switch m := findMetric(candidate, was.Name); {
				case m == nil || !was.DirectionDeclared || len(baselines) > 1 && candidate.Suite != baseline.Suite:
				case !m.DirectionDeclared:
					m.Direction, m.DirectionDeclared = was.Direction, true
				case m.Direction != was.Direction:
					m.Direction = cases.Unclear
				}
			}
		}
	}
}

func (g *metricGroup) hasOtherScale(run *api.RunOverview) bool {
	return slices.ContainsFunc(run.Metrics, func(m api.MetricOverview) bool {
		return slices.Contains(g.metrics, m.Name) && m.Range != nil && *m.Range != g.scale
	})
}
