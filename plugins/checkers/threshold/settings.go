package threshold

import (
	"cmp"
	"fmt"

	"github.com/evpipe/evpipe/core/check"
	"github.com/evpipe/evpipe/core/check/cases"
	"github.com/evpipe/evpipe/core/check/scorerule"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/stats"
)

type settings struct {
	Metric   string   `json:"metric" required:"true" doc:"The metric to decide on."`
	AtLeast  *float64 `json:"at_least" doc:"The floor: the lowest value that passes. Set this, at_most or both."`
	AtMost   *float64 `json:"at_most" doc:"The ceiling: the highest value that passes."`
	Quantile *float64 `json:"quantile" doc:"Decide on this quantile of the scores, such as 0.95, and not on their mean."`
	By       string   `json:"by" doc:"The tag to slice by. Each of its values gets a decision, and so do the scores that lack the tag. The word case gives each case its own decision."`
	scorerule.Scale
	scorerule.Sampling
	scorerule.Reruns
	scorerule.Growth
}

var (
	floorRule   = check.Define("threshold.at_least", "{statistic} of {metric} is at least {floor}", "statistic", "metric", "floor")
	ceilingRule = check.Define("threshold.at_most", "{statistic} of {metric} is at most {ceiling}", "statistic", "metric", "ceiling")
	bandRule    = check.Define("threshold.between", "{statistic} of {metric} is between {floor} and {ceiling}", "statistic", "metric", "floor", "ceiling")
)

// Validate refuses what is a mistake whatever the scores are.
func (s settings) Validate() error {
	if err := cmp.Or(s.Scale.Validate(), s.Sampling.Validate(), s.Reruns.Validate(s.Sampling), s.Growth.Validate(s.Sampling, s.Reruns),
		s.ValidateQuantile(s.Quantile, s.Reruns)); err != nil {
		return err
	}
	switch {
	case s.AtLeast == nil && s.AtMost == nil:
		return check.BadSetting("at_least", "or at_most must be set")
	case s.AtLeast != nil && s.AtMost != nil && *s.AtLeast > *s.AtMost:
		return check.BadSetting("at_most", "is below at_least, so nothing could pass")
	case s.Cap != nil && s.AtMost != nil && *s.Cap <= *s.AtMost:
		return check.BadSetting("cap", "must be above at_most, or nothing could fail")
	}
	if s.Range == nil && !s.CountsAttempts() {
		return nil
	}
	r := s.method(model.Metric{}).CaseRange()
	if name, value := s.boundOutside(r); name != "" {
		return check.BadSetting(name, "is %v, outside the range %v", value, r)
	}
	return nil
}

// checkBounds refuses a threshold on another scale than the scores, as a percentage is.
func (s settings) checkBounds(r stats.Range) error {
	if name, value := s.boundOutside(r); name != "" {
		return fmt.Errorf("%s = %v is outside the range %v of %s: give it on the scale of the scores, or set range", name, value, r, s.Metric)
	}
	return nil
}

func (s settings) boundOutside(r stats.Range) (name string, value float64) {
	switch outside := func(bound *float64) bool { return bound != nil && (*bound < r.Lo || *bound > r.Hi) }; {
	case outside(s.AtLeast):
		return "at_least", *s.AtLeast
	case outside(s.AtMost):
		return "at_most", *s.AtMost
	}
	return "", 0
}

func (s settings) method(metric model.Metric) cases.Method {
	how := s.MethodFor(metric, s.Sampling, s.Quantile)
	how.Sequential = s.Sequential
	return how
}

func (s settings) bounds() (bounds []scorerule.Bound) {
	if s.AtLeast != nil {
		bounds = append(bounds, scorerule.Bound{Side: stats.Floor, Threshold: *s.AtLeast})
	}
	if s.AtMost != nil {
		bounds = append(bounds, scorerule.Bound{Side: stats.Ceiling, Threshold: *s.AtMost})
	}
	return bounds
}

func (s settings) statistic() string {
	return s.StatisticFor(s.Quantile)
}

func (s settings) rule() model.Note {
	switch {
	case s.AtMost == nil:
		return floorRule.With(s.statistic(), s.Metric, scorerule.Number(*s.AtLeast))
	case s.AtLeast == nil:
		return ceilingRule.With(s.statistic(), s.Metric, scorerule.Number(*s.AtMost))
	}
	return bandRule.With(s.statistic(), s.Metric, scorerule.Number(*s.AtLeast), scorerule.Number(*s.AtMost))
}
