package comment

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/evpipe/evpipe/core/bundle"
	"github.com/evpipe/evpipe/core/internal/scoreview"
	"github.com/evpipe/evpipe/core/model"
)

// rules makes the table's rows from decisions, with what their blocks demand and their runs hold.
type rules struct {
	*scoreview.Index
	policy *model.Policy
	// unnamed is set where nobody chose the blocks' names.
	unnamed bool
}

func newRules(policy *model.Policy, runs []*bundle.Run) *rules {
	return &rules{Index: scoreview.New(policy, nil, runs), policy: policy}
}

// settings returns the zero value unless the decision is a comparison.
func (r *rules) settings(d *model.Decision) scoreview.Rule {
	if rule := r.Rule(d); rule.Compares {
		return rule
	}
	return scoreview.Rule{}
}

func marginOf(s scoreview.Rule) string {
	var demands []string
	switch {
	case s.NoWorseBy != nil:
		demands = append(demands, "no worse by "+exact(*s.NoWorseBy))
	case s.Percent != nil:
		demands = append(demands, "no worse by "+exact(*s.Percent)+"%")
	case s.BetterBy != nil && *s.BetterBy == 0:
		demands = append(demands, "better")
	case s.BetterBy != nil:
		demands = append(demands, "better by "+exact(*s.BetterBy))
	}
	if s.MaxBroken != nil {
		demands = append(demands, fmt.Sprintf("at most %d broken", *s.MaxBroken))
	}
	return strings.Join(demands, ", ")
}

func demandOf(e *model.Estimate) string {
	switch {
	case e.AtLeast != nil && e.AtMost != nil:
		return exact(*e.AtLeast) + " to " + exact(*e.AtMost)
	case e.AtLeast != nil:
		return "at least " + exact(*e.AtLeast)
	case e.AtMost != nil:
		return "at most " + exact(*e.AtMost)
	}
	return ""
}

func (r *rules) name(d *model.Decision) string {
	if r.unnamed {
		return r.settings(d).Metric
	}
	_, name, _ := strings.Cut(d.Block, ".")
	return cmp.Or(name, d.Block, d.ID)
}

// where says what tells a decision from the others of its block.
func (r *rules) where(d *model.Decision) []string {
	if d.Slice == "" {
		return r.Where(d)
	}
	return append(r.Where(d), d.Slice)
}

func withPlace(label string, where []string) string {
	if len(where) == 0 {
		return label
	}
	return label + " (" + text(strings.Join(where, ", "), longestCell) + ")"
}

// row shows one decision, or several plain passes of one block.
func (r *rules) row(group []*model.Decision) (row, error) {
	d := group[0]
	s, e := r.settings(d), d.Estimate
	metric, statistic, demand := s.Metric, s.StatisticFor(s.Quantile), marginOf(s)
	if s.Metric == "" && e != nil {
		metric, statistic, demand = e.Metric, e.Statistic, demandOf(e)
	}
	if statistic != "mean" && metric != "" {
		metric += " " + statistic
	}
	label := "**" + text(r.name(d), longestName) + "**"
	if r.unnamed {
		label = "**" + text(metric, longestName) + "** " + demand
	} else if metric != "" {
		label += ": " + text(metric, longestName) + " " + demand
	}
	shown := row{metric: withPlace(label, r.where(d)), answer: answer(d)}
	switch {
	case len(group) > 1:
		shown.metric = fmt.Sprintf("%s (%d decisions)", label, len(group))
		if s.Metric == "" {
			shown.candidate = spread(group, figure)
		} else if s.Percent == nil {
			shown.change = spread(group, signed)
		}
	case e == nil:
	case s.Metric == "":
		shown.candidate = figure(e.Value, e.AtLeast, e.AtMost)
	default:
		candidate, baseline, err := r.figures(d)
		if err != nil {
			return shown, err
		}
		if shown.compared(baseline, candidate, e.Value, e.AtLeast, e.AtMost); s.Percent != nil {
			shown.change = percentChange(baseline, candidate, *s.Percent)
		}
	}
	if len(group) == 1 && e != nil && e.Missing > 0 {
		shown.candidate += fmt.Sprintf(" (%d missing)", e.Missing)
	}
	return shown, nil
}

// spread gives the lowest and the highest value of some decisions.
func spread(group []*model.Decision, write func(*float64, ...*float64) string) string {
	var values []float64
	for _, d := range group {
		if d.Estimate != nil && d.Estimate.Value != nil {
			values = append(values, *d.Estimate.Value)
		}
	}
	if len(values) == 0 {
		return ""
	}
	e := group[0].Estimate
	ends := []string{write(new(slices.Min(values)), e.AtLeast, e.AtMost), write(new(slices.Max(values)), e.AtLeast, e.AtMost)}
	return strings.Join(slices.Compact(ends), " to ")
}

func percentChange(baseline, candidate *float64, margin float64) string {
	if baseline == nil || candidate == nil || *baseline == 0 {
		return ""
	}
	return signed(model.Rounded(100*(*candidate / *baseline - 1)), &margin, new(-margin)) + "%"
}

// figures returns each side's own figure, which a decision does not store: it has only their difference.
func (r *rules) figures(d *model.Decision) (candidate, baseline *float64, err error) {
	view := r.Of(d)
	if view == nil {
		return nil, nil, nil
	}
	demanded := view.Statistic()
	err = scoreview.Each([]*scoreview.View{view}, func(s *scoreview.Scores) error {
		if pairs := s.PairsOf(d); pairs != nil && s.Statistic() == demanded {
			candidate, baseline = s.Figures(pairs)
		}
		return nil
	})
	return candidate, baseline, err
}
