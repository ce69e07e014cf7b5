// Package threshold is the checker that holds a metric against a floor or a ceiling.
package threshold

import (
	"context"
	_ "embed"
	"slices"

	"github.com/evpipe/evpipe/core/check"
	"github.com/evpipe/evpipe/core/check/cases"
	"github.com/evpipe/evpipe/core/check/scorerule"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/stats"
)

//go:embed doc.md
var doc string

// Plugin is the checker.
var Plugin = check.Checker[settings]{
	About: check.About{
		Name:    "threshold",
		Summary: "Checks whether a metric's mean or quantile meets a floor or a ceiling",
		Doc:     doc,
		Example: `checker "threshold" "accuracy" {
  input    = importer.inspect.candidate
  metric   = "match"
  at_least = 0.9
}`,
	},
	Revision: 2,
	Check:    checkRun,
}

var (
	wrongSide = check.Define("threshold.cases_beyond", "on the wrong side of {threshold}: {count} of {cases}", "threshold", "count", "cases")
	scored    = check.Define("threshold.case", "scored {value}", "value")
	noBite    = check.Define("threshold.cannot_fail", "anything about {metric}: every score in {range} meets the rule", "metric", "range")
)

func checkRun(ctx context.Context, run *check.Run, blocks []*check.Block[settings]) (err error) {
	if blocks, err = scorerule.CheckReruns(ctx, run, blocks, checkReruns); err != nil {
		return err
	}
	request := cases.Request{Content: true, Fill: true, Last: true}
	for _, block := range blocks {
		s := block.Settings
		request.Metrics = append(request.Metrics, scorerule.WithWidest(run, s.Metric)...)
		request.Tags = append(request.Tags, s.By)
		request.Attempts = request.Attempts || s.CountsAttempts() || s.By == byCase
	}
	var reader cases.Reader
	defer reader.Close(&err)
	metrics, err := reader.Read(run, request)
	if err != nil {
		return err
	}
	for _, block := range blocks {
		s := decider{settings: block.Settings, revision: block.Revision}
		var decisions []check.Decision
		var coverage []model.Note
		if m := metrics[s.Metric]; m == nil {
			decisions = append(decisions, scorerule.Lacks(run, s.Metric, block.Runs))
		} else {
			decisions, coverage = s.decideAll(ctx, m), scorerule.Coverage(run, metrics, s.Metric)
		}
		for _, d := range decisions {
			d.Rule, d.Limits = s.rule(), slices.Concat(coverage, d.Limits)
			block.Decide(d)
		}
	}
	return nil
}

// A decider is a block's settings, and the revision of the checker that they are decided by.
type decider struct {
	settings
	revision int
	// byAttempt is set where the claim is about one case, whose attempts are the sample.
	byAttempt bool
}

func (s decider) decideAll(ctx context.Context, m *cases.Metric) []check.Decision {
	if s.By == "" {
		return []check.Decision{s.decide(ctx, m, s.Alpha())}
	}
	return s.decideSlices(ctx, m)
}

// decide decides the whole of m, at an error rate.
func (s decider) decide(ctx context.Context, m *cases.Metric, alpha float64) check.Decision {
	if s.OverReruns() {
		check.Alive(ctx)
		return s.decideOnce(m, alpha)
	}
	return s.DecideSoundly(s.revision, s.Scale, []*cases.Metric{m}, func(sampling scorerule.Sampling, sides []*cases.Metric) check.Decision {
		check.Alive(ctx)
		s.Sampling = sampling
		return s.decideOnce(sides[0], alpha)
	})
}

func (s decider) decideOnce(m *cases.Metric, alpha float64) check.Decision {
	how := s.method(m.Metric)
	how.ByAttempt = s.byAttempt
	test, err := s.measure(m, how, alpha)
	if err == nil {
		err = s.checkBounds(how.CaseRange())
	}
	if err != nil {
		return scorerule.Refusal(err)
	}
	if s.revision > 1 {
		test.Suite = &scorerule.Suite{Noise: m.Noise, Range: how.CaseRange(), Step: s.Attempts()}
	}
	d, unmet, err := test.Decide()
	if err != nil {
		return scorerule.Refusal(err)
	}
	if d.State == check.Fail {
		d.Findings = append(d.Findings, s.worstCases(m, how, unmet)...)
	}
	if d.State != check.Pass {
		d.Findings = append(d.Findings, scorerule.Gaps(m)...)
	}
	r := how.CaseRange()
	if !slices.ContainsFunc(test.Bounds, func(b scorerule.Bound) bool { return !b.MetBy(r.Lo) || !b.MetBy(r.Hi) }) {
		d.Limits = append(d.Limits, noBite.With(s.Metric, r))
	}
	if s.Quantile == nil {
		d.Limits = append(d.Limits, s.Scale.Limits(m.Metric, m)...)
	}
	d.Limits = slices.Concat(d.Limits, s.assumptions(m), s.LimitsOfGrowth())
	return d
}

func (s settings) measure(m *cases.Metric, how cases.Method, alpha float64) (test scorerule.Test, err error) {
	test = scorerule.Test{Sampling: s.Sampling, Alpha: alpha, Metric: s.Metric, Statistic: s.statistic(), Bounds: s.bounds()}
	if s.OverReruns() {
		err = s.measureReruns(&test, m, how)
		return test, err
	}
	if s.Quantile == nil {
		if test.Sample, err = m.Mean(how); err == nil {
			test.Estimate, err = test.Sample.Estimate(alpha)
		}
		return test, err
	}
	test.Estimate, err = m.Quantile(how, *s.Quantile, alpha)
	// A bound on a quantile is a floor on the share of scores that meet it.
	test.Restate = func(b scorerule.Bound) (*cases.Sample, scorerule.Bound, error) {
		share, meets := *s.Quantile, func(score float64) bool { return score <= b.Threshold }
		if b.Side == stats.Floor {
			share, meets = 1-share, func(score float64) bool { return score >= b.Threshold }
		}
		sample, err := m.Share(how, meets)
		return sample, scorerule.Bound{Side: stats.Floor, Threshold: share}, err
	}
	return test, err
}

func (s settings) worstCases(m *cases.Metric, how cases.Method, bound scorerule.Bound) []check.Finding {
	var worst cases.Examples
	if s.Quantile == nil {
		worst = m.Beyond(how, bound.Side, bound.Threshold, scorerule.Cited)
	} else {
		worst = m.AttemptsBeyond(bound.Side, bound.Threshold, scorerule.Cited)
	}
	if worst.Count == 0 {
		return nil
	}
	return append(scorerule.Findings(wrongSide.With(scorerule.Number(bound.Threshold), worst.Count, model.Count(m.Len()+m.Absent, "case"))),
		scorerule.Cite(worst, func(e cases.Example) model.Note { return scored.With(e.Value) })...)
}
