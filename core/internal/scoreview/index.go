package scoreview

import (
	"encoding/json"
	"slices"

	"github.com/evpipe/evpipe/core/bundle"
	"github.com/evpipe/evpipe/core/check/cases"
	"github.com/evpipe/evpipe/core/check/scorerule"
	"github.com/evpipe/evpipe/core/model"
)

// A Rule is what a threshold or a compare block says of a metric. Of any other checker, only the metric is known.
type Rule struct {
	scorerule.Scale
	scorerule.Sampling
	scorerule.Reruns
	Metric        string   `json:"metric"`
	By            string   `json:"by"`
	Quantile      *float64 `json:"quantile"`
	AtLeast       *float64 `json:"at_least"`
	AtMost        *float64 `json:"at_most"`
	LowerIsBetter *bool    `json:"lower_is_better"`
	NoWorseBy     *float64 `json:"no_worse_by"`
	Percent       *float64 `json:"no_worse_by_percent"`
	BetterBy      *float64 `json:"better_by"`
	MaxBroken     *int     `json:"max_broken"`
	// Compares is set for a compare block.
	Compares bool `json:"-"`

	block *model.CheckerBlock
}

// An Index knows what some rules made of some runs.
type Index struct {
	runs      []*bundle.Run
	byID      map[string]*bundle.Run
	decisions []*model.Decision // worst first
	blocks    map[string]*model.CheckerBlock
	rules     map[string]Rule      // by the block's address
	onMetric  map[string][]Rule    // in the policy's order
	declared  map[string]Direction // by any run
	pools     map[*bundle.Run]pool
	baselines map[*bundle.Run][][]*bundle.Run
}

// A pool is the runs that a rule took as rounds of one another.
type pool struct {
	scorerule.Reruns
	runs []*bundle.Run
}

// New indexes a policy's rules, and their decisions, which must be in order with the worst first.
func New(policy *model.Policy, decisions []model.Decision, runs []*bundle.Run) *Index {
	x := &Index{
		runs: runs, byID: map[string]*bundle.Run{}, blocks: map[string]*model.CheckerBlock{}, rules: map[string]Rule{},
		declared: map[string]Direction{},
		onMetric: map[string][]Rule{}, pools: map[*bundle.Run]pool{}, baselines: map[*bundle.Run][][]*bundle.Run{},
	}
	for _, run := range runs {
		x.byID[run.ID] = run
	}
	for i := range policy.Checkers {
		block := &policy.Checkers[i]
		x.blocks[block.Address()] = block
		rule := Rule{Scale: scorerule.Scale{Reducer: "mean"}, Compares: block.Type == "compare", block: block}
		if (rule.Compares || block.Type == "threshold") && json.Unmarshal(block.Settings, &rule) == nil {
			x.rules[block.Address()], x.onMetric[rule.Metric] = rule, append(x.onMetric[rule.Metric], rule)
		}
	}
	for i := range decisions {
		x.note(&decisions[i])
	}
	return x
}

// note learns a decision's rounds and its baseline.
func (x *Index) note(d *model.Decision) {
	x.decisions = append(x.decisions, d)
	candidates, baselines := x.Sides(d)
	if rule := x.Rule(d); rule.OverReruns() {
		for _, side := range [][]*bundle.Run{candidates, baselines} {
			for _, run := range side {
				x.pools[run] = pool{rule.Reruns, side}
			}
		}
	}
	if len(baselines) == 0 {
		return
	}
	known := x.baselines[candidates[0]]
	if !slices.ContainsFunc(known, func(other []*bundle.Run) bool { return slices.Equal(other, baselines) }) {
		x.baselines[candidates[0]] = append(known, baselines)
	}
}

// Rule returns what a decision's block says of its metric.
func (x *Index) Rule(d *model.Decision) Rule {
	rule, known := x.rules[d.Block]
	if !known && d.Estimate != nil {
		rule.Metric, rule.Reducer = d.Estimate.Metric, "mean"
	}
	return rule
}

// Sides tells apart the runs with a decision's metric that it read: the candidate's rounds, and the baseline's.
func (x *Index) Sides(d *model.Decision) (candidates, baselines []*bundle.Run) {
	first, rule := x.byID[d.Run], x.Rule(d)
	if first == nil || !has(first, rule.Metric) {
		return nil, nil
	}
	// A project's checker compares if its estimate says so.
	compares := rule.Compares || rule.block == nil && d.Estimate != nil && d.Estimate.Statistic == "difference"
	candidates = []*bundle.Run{first}
	for i, id := range d.Also {
		switch run := x.byID[id]; {
		case run == nil || !has(run, rule.Metric):
		case rule.OverReruns() && isInput(rule.block, run) && run.System == first.System && run.Suite == first.Suite:
			candidates = append(candidates, run)
		case compares && (i == 0 || rule.OverReruns()):
			baselines = append(baselines, run)
		}
	}
	return candidates, baselines
}

func isInput(block *model.CheckerBlock, run *bundle.Run) bool {
	return slices.Contains(block.Input, run.Importer) && (block.System == "" || block.System == run.System.Name)
}

// Where says which system or suite a decision is about, if its block decides others too.
func (x *Index) Where(d *model.Decision) (names []string) {
	run, block := x.byID[d.Run], x.blocks[d.Block]
	if run == nil || block == nil {
		return nil
	}
	peers := cases.Where(x.runs, func(other *bundle.Run) bool { return isInput(block, other) })
	if candidates, _ := x.Sides(d); len(peers) <= max(len(candidates), 1) {
		return nil
	}
	return TellApart(run, peers)
}

// TellApart names a run among some others, as briefly as it can.
func TellApart(run *bundle.Run, peers []*bundle.Run) (names []string) {
	if len(cases.Systems(peers)) > 1 {
		names = append(names, run.System.Name)
	}
	if len(cases.Suites(peers)) > 1 {
		names = append(names, run.Suite.Name)
	}
	if names == nil {
		return []string{run.ID}
	}
	return names
}

// rulesOn returns the rules on a metric, with those that read a run first. The run may be nil.
func (x *Index) rulesOn(metric string, run *bundle.Run) (own, others []Rule) {
	for _, rule := range x.onMetric[metric] {
		if run != nil && isInput(rule.block, run) && (rule.block.Suite == "" || rule.block.Suite == run.Suite.Name) {
			own = append(own, rule)
		} else {
			others = append(others, rule)
		}
	}
	return own, others
}

// Range returns the range that a rule gives a metric, or nil if the run's own declaration stands.
// With a nil run, it answers for the metric's name alone.
func (x *Index) Range(metric string, run *bundle.Run) *[2]float64 {
	rules, others := x.rulesOn(metric, run)
	if run == nil {
		rules = others
	} else if m, _ := run.Metric(metric); m.Range == nil {
		rules = append(rules, others...)
	}
	for _, rule := range rules {
		if rule.Range != nil {
			return rule.Range
		}
	}
	return nil
}

// Metrics lists the metrics that the rules name.
func (x *Index) Metrics() (names []string) {
	for name := range x.onMetric {
		names = append(names, name)
	}
	slices.Sort(names)
	return names
}
