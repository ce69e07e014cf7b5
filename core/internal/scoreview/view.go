// Package scoreview decides how a metric is read for people: which way is better, on what range, by what reducer and
// against which baseline. The terminal, the comment and the page all ask it, so that they cannot disagree.
package scoreview

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/evpipe/evpipe/core/bundle"
	"github.com/evpipe/evpipe/core/check/cases"
	"github.com/evpipe/evpipe/core/check/scorerule"
	"github.com/evpipe/evpipe/core/model"
)

// AnswerFields are what importers and score files call an answer, which is shown even if both sides gave the same.
var AnswerFields = []string{"output", "answer", "response", "completion", "prediction", "resps", "filtered_resps", "sampled", "picked"}

// A View is one way to read one metric of one system.
type View struct {
	Metric string
	// Candidates has one run, or several that are rounds of one another. So has Baselines, if there is a baseline.
	Candidates, Baselines []*bundle.Run
	Direction             Direction
	scorerule.Scale
	scorerule.Reruns
	Quantile *float64
	// Decisions are those that read the metric in this way, worst first.
	Decisions []*model.Decision

	index *Index
}

// Statistic names the figure that stands for the scores, such as "mean", "pass^3" or "p95".
func (v *View) Statistic() string { return v.StatisticFor(v.Quantile) }

// ScaleKey is the same for views whose figures can be set beside one another.
func (v *View) ScaleKey() string {
	return fmt.Sprintf("%q %s %v", v.Metric, v.Statistic(), *cmp.Or(v.Cap, new(0.0)))
}

// LevelKey is the same for views that differ at most in their baselines and direction.
func (v *View) LevelKey() string {
	return fmt.Sprintf("%s %q %v", v.ScaleKey(), cases.IDs(v.Candidates), v.Reruns)
}

func (v *View) key() string {
	return fmt.Sprintf("%s %q %v %v", v.LevelKey(), cases.IDs(v.Baselines), v.Direction.IsLower(), v.Range)
}

// Thresholds returns the bounds that rules set on the figure itself, and not on a difference.
func (v *View) Thresholds() (bounds []float64) {
	for _, d := range v.Decisions {
		if e := d.Estimate; e != nil && !v.index.Rule(d).Compares {
			for _, bound := range []*float64{e.AtLeast, e.AtMost} {
				if bound != nil && !slices.Contains(bounds, *bound) {
					bounds = append(bounds, *bound)
				}
			}
		}
	}
	return bounds
}

// Of returns the view that a decision took, or nil if it read no metric.
func (x *Index) Of(d *model.Decision) *View {
	rule, run := x.Rule(d), x.byID[d.Run]
	if run == nil || !has(run, rule.Metric) {
		return nil
	}
	v := &View{Metric: rule.Metric, Scale: rule.Scale, Reruns: rule.Reruns, Quantile: rule.Quantile, index: x}
	v.Candidates, v.Baselines = x.Sides(d)
	v.Direction, v.Decisions = x.directionOf(d, rule, v), []*model.Decision{d}
	v.Range = cmp.Or(v.Range, x.Range(v.Metric, run))
	return v
}

// Views returns a view for each way in which the decisions read a metric, worst first. After those come views of the
// baselines, and then of every other metric, with quality before usage.
func (x *Index) Views() []*View {
	list := viewList{byKey: map[string]*View{}, levels: map[string]bool{}, covered: map[metricOfRun]bool{}}
	taken := map[[2]string]*View{} // a rule's slices of one run share a view
	for _, d := range x.decisions {
		key := [2]string{d.Block + "\x00" + x.Rule(d).Metric, strings.Join(d.Reads(), "/")}
		if v := taken[key]; v != nil {
			v.Decisions = append(v.Decisions, d)
		} else if v := x.Of(d); v != nil {
			taken[key] = list.add(x.againstBaselines(v)[0])
		}
	}
	for _, v := range slices.Clone(list.views) {
		level := *v
		if level.Candidates, level.Baselines, level.Decisions = v.Baselines, nil, nil; len(v.Baselines) > 0 && !list.levels[level.LevelKey()] {
			list.add(&level)
		}
	}
	for _, usage := range []bool{false, true} {
		for _, run := range x.runs {
			for _, m := range run.Metrics {
				if (m.Unit != "") == usage && !list.covered[metricOfRun{run, m.Name}] {
					for _, v := range x.againstBaselines(x.plain(run, m.Name)) {
						list.add(v)
					}
				}
			}
		}
	}
	return list.views
}

// plain returns the view of the mean of a metric that no decision took in a run. It keeps to the run's rounds.
func (x *Index) plain(run *bundle.Run, metric string) *View {
	v := &View{Metric: metric, Candidates: []*bundle.Run{run}, Scale: scorerule.Scale{Reducer: "mean", Range: x.Range(metric, run)}, index: x}
	if p, pooled := x.pools[run]; pooled {
		v.Candidates, v.Reruns = having(p.runs, metric), p.Reruns
	}
	v.Direction = x.Direction(metric, run)
	return v
}

// againstBaselines gives a view that has no baseline each of those that its run was compared with.
func (x *Index) againstBaselines(v *View) (all []*View) {
	if len(v.Baselines) > 0 {
		return []*View{v}
	}
	for _, baselines := range x.baselines[v.Candidates[0]] {
		other := *v
		if other.Baselines = having(baselines, v.Metric); len(other.Baselines) == 1 || len(other.Baselines) > 1 && v.OverReruns() {
			all = append(all, &other)
		}
	}
	if all == nil {
		return []*View{v}
	}
	return all
}

type metricOfRun struct {
	run    *bundle.Run
	metric string
}

type viewList struct {
	views   []*View
	byKey   map[string]*View
	levels  map[string]bool
	covered map[metricOfRun]bool
}

// add returns the view, or the earlier one that it is the same as.
func (l *viewList) add(v *View) *View {
	if same := l.byKey[v.key()]; same != nil {
		same.Decisions = append(same.Decisions, v.Decisions...)
		same.Direction.Source = max(same.Direction.Source, v.Direction.Source)
		return same
	}
	l.views, l.byKey[v.key()], l.levels[v.LevelKey()] = append(l.views, v), v, true
	for _, run := range v.Candidates {
		if v.Statistic() == "mean" { // every system has its mean, to be set beside the others'
			l.covered[metricOfRun{run, v.Metric}] = true
		}
	}
	return v
}

func has(run *bundle.Run, metric string) bool {
	_, found := run.Metric(metric)
	return found
}

func having(runs []*bundle.Run, metric string) []*bundle.Run {
	return cases.Where(runs, func(run *bundle.Run) bool { return has(run, metric) })
}

// SliceOf returns the tag and the value of a decision's slice. The tag is "" for a decision on the whole.
func (x *Index) SliceOf(d *model.Decision) (tag, value string) {
	if tag = x.Rule(d).By; tag == "" || d.Slice == "" {
		return "", ""
	}
	if value, named := strings.CutPrefix(d.Slice, tag+"="); named {
		return tag, value
	}
	return tag, ""
}
