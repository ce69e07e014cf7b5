package scoreview

import (
	"fmt"
	"slices"

	"github.com/evpipe/evpipe/core/check/cases"
	"github.com/evpipe/evpipe/core/check/scorerule"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/stats"
)

// taggedScores is the most scores of a metric at which all their tags are read.
const taggedScores = 1 << 20

// Scores are the cases behind a view. They last only as long as the visit that is given them.
type Scores struct {
	*View
	Cases *cases.Metric
	// Pairs is nil if there is no baseline.
	Pairs  *cases.Pairs
	Method cases.Method
}

// Each reads the views' scores, with one pass for those that share their runs, and visits them. It passes over a view
// whose rounds make no pool. One whose scores do not suit its reducer is changed to take their mean. In both cases the
// decision says why.
func Each(views []*View, visit func(*Scores) error) error {
	var order []string
	groups := map[string][]*View{}
	for _, v := range views {
		key := fmt.Sprintf("%q %q", cases.IDs(v.Candidates), cases.IDs(v.Baselines))
		if v.OverReruns() {
			if err := v.visitRounds(visit); err != nil {
				return err
			}
		} else if groups[key] = append(groups[key], v); len(groups[key]) == 1 {
			order = append(order, key)
		}
	}
	for _, key := range order {
		views := groups[key]
		metrics := slices.DeleteFunc(slices.Clone(views[0].Candidates[0].Metrics), func(m model.Metric) bool {
			return !slices.ContainsFunc(views, func(v *View) bool { return v.Metric == m.Name })
		})
		for _, names := range cases.Batches(metrics) {
			batch := slices.DeleteFunc(slices.Clone(views), func(v *View) bool { return !slices.Contains(names, v.Metric) })
			if err := visitBatch(batch, visit); err != nil {
				return err
			}
		}
	}
	return nil
}

func visitBatch(views []*View, visit func(*Scores) error) (err error) {
	runs := slices.Concat(views[0].Candidates, views[0].Baselines)
	request := cases.Request{AllTags: true, Attempts: true, Content: len(runs) > 1}
	for _, v := range views {
		m, _ := runs[0].Metric(v.Metric)
		request.AllTags = request.AllTags && m.Scores <= taggedScores
		request.Metrics = append(request.Metrics, v.Metric)
		for _, d := range v.Decisions {
			request.Tags = append(request.Tags, v.index.Rule(d).By)
		}
	}
	request.Metrics, request.Tags = distinct(request.Metrics), distinct(request.Tags)
	var reader cases.Reader
	defer reader.Close(&err)
	var sides [2]map[string]*cases.Metric
	for i, run := range runs {
		request.Last = i == len(runs)-1
		if sides[i], err = reader.Read(run, request); err != nil {
			return err
		}
	}
	for _, v := range views {
		if err := visit(v.scores(sides[0][v.Metric], sides[1][v.Metric])); err != nil {
			return err
		}
	}
	return nil
}

func distinct(names []string) []string { return slices.Compact(slices.Sorted(slices.Values(names))) }

func (v *View) visitRounds(visit func(*Scores) error) (err error) {
	var reader cases.Reader
	defer reader.Close(&err)
	sides, err := v.ReadRounds(&reader, v.Metric, v.Candidates, v.Baselines)
	if err != nil || sides[0].Fault != nil || sides[1].Fault != nil {
		return err
	}
	return visit(v.scores(sides[0].Counted, sides[1].Counted))
}

func (v *View) scores(candidate, baseline *cases.Metric) *Scores {
	s, described, sides := &Scores{View: v, Cases: candidate}, candidate.Metric, []*cases.Metric{candidate}
	if baseline != nil {
		described, _ = cases.Merge(described, baseline.Metric)
		s.Pairs, sides = cases.Pair(candidate, baseline, 0), append(sides, baseline)
	}
	s.Method = v.MethodFor(described, scorerule.Sampling{}, nil)
	for _, side := range sides {
		if v.CountsAttempts() || v.Cap != nil {
			if _, err := side.Mean(s.Method); err != nil {
				v.Scale = scorerule.Scale{Range: v.Range, Reducer: "mean"}
				s.Method = v.MethodFor(described, scorerule.Sampling{}, nil)
			}
		}
	}
	return s
}

// Held returns the method on a range that holds every score. It serves for the cases' values, and for no interval.
func (s *Scores) Held() cases.Method {
	how := s.Method
	how.Range = stats.Range{Lo: min(how.Range.Lo, s.Cases.Min), Hi: max(how.Range.Hi, s.Cases.Max)}
	if p := s.Pairs; p != nil {
		how.Range = stats.Range{Lo: min(how.Range.Lo, p.Baseline.Min), Hi: max(how.Range.Hi, p.Baseline.Max)}
	}
	return how
}

// Summarise describes the candidate's cases, or a slice of them, by the view's statistic.
func (s *Scores) Summarise(m *cases.Metric) (cases.Summary, error) {
	summary, err := m.SummariseBy(s.Method)
	if err == nil && s.Quantile != nil {
		e, err := m.Quantile(s.Held(), *s.Quantile, stats.DefaultAlpha)
		setQuantile(&summary, e, err)
	}
	return summary, err
}

// Difference describes the candidate minus the baseline, by the view's statistic.
func (s *Scores) Difference() (cases.Summary, error) {
	summary, err := s.Pairs.SummariseBy(s.Method)
	if err == nil && s.Quantile != nil {
		e, err := s.Pairs.Quantile(s.Held(), *s.Quantile, stats.DefaultAlpha)
		setQuantile(&summary, e, err)
	}
	return summary, err
}

func setQuantile(summary *cases.Summary, e stats.Estimate, err error) {
	if summary.Mean, summary.Lower, summary.Upper = nil, nil, nil; err == nil && e.Cases > 0 {
		summary.Mean, summary.Lower, summary.Upper = model.Rounded(e.Value), model.Rounded(e.Lower), model.Rounded(e.Upper)
	}
}

// Figures returns each side's figure over the cases of some pairs that both scored.
func (s *Scores) Figures(pairs *cases.Pairs) (candidate, baseline *float64) {
	return pairs.Figures(s.Held(), s.Quantile)
}

// PairsOf returns the pairs of a decision's slice, or nil if there are none.
func (s *Scores) PairsOf(d *model.Decision) *cases.Pairs {
	tag, value := s.index.SliceOf(d)
	if s.Pairs == nil || tag == "" {
		return s.Pairs
	}
	parts, _ := s.Pairs.Split(tag) // the decision reports any fault
	for _, part := range parts {
		if part.Value == value {
			return cases.Pair(part.Candidate, part.Baseline, 0)
		}
	}
	return nil
}

// Shift lists every case that broke or is flaky, and the slices that are worse. As in the view's rules, a case that
// went from always passing to never has broken only under max_broken; else it could be chance.
func (s *Scores) Shift() cases.Shift {
	pairs := s.Pairs
	q := cases.Question{Method: s.Held(), LowerIsBetter: s.Direction.IsLower(), Keep: cases.KeepAll}
	if pairs == nil {
		if _, most := s.Cases.Attempts(); most < 2 {
			return cases.Shift{}
		}
		pairs = cases.Pair(s.Cases, s.Cases, 0)
	} else if max(pairs.Candidate.Scores, pairs.Baseline.Scores) <= cases.BlamedScores {
		q.Tags = pairs.TagNames()
	}
	countsFlips := false
	for _, d := range s.Decisions {
		if rule := s.index.Rule(d); rule.Compares {
			q.Weighting = rule.Method(q.Range).Weighting
			q.Alpha, _ = stats.Alpha(rule.Confidence, 1) // 0 is the default
			countsFlips = countsFlips || rule.MaxBroken != nil && (!s.OverReruns() || s.Deterministic)
		}
	}
	shift, _ := pairs.Shift(q) // the decision reports any fault
	if countsFlips {
		b, _ := pairs.Breakage(q)
		shift.Broke = cases.Examples{Count: shift.Broke.Count + b.Flipped.Count, First: append(shift.Broke.First, b.Flipped.First...)}
	}
	return shift
}
