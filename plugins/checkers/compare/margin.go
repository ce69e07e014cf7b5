package compare

import (
	"errors"
	"fmt"
	"math"

	"github.com/evpipe/evpipe/core/check"
	"github.com/evpipe/evpipe/core/check/cases"
	"github.com/evpipe/evpipe/core/check/scorerule"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/stats"
)

var percentRule = check.Define("compare.no_worse_by_percent", "{statistic} of {metric} is no worse than the baseline's by more than {percent}% ({direction} is better)", "statistic", "metric", "percent", "direction")

// validateMargin checks the settings that say how much worse the candidate may be.
func (s settings) validateMargin() error {
	switch name, margin := s.margin(); {
	case name == "" && s.MaxBroken == nil:
		return check.BadSetting("no_worse_by", "or no_worse_by_percent, max_broken or better_by must be set")
	case name == "" && s.Sequential:
		return check.BadSetting("sequential", "has no effect on max_broken alone, which counts cases: set a margin too, or remove it")
	case s.NoWorseBy != nil && s.BetterBy != nil:
		return check.BadSetting("better_by", "cannot be set together with no_worse_by")
	case s.Percent != nil && name != "no_worse_by_percent":
		return check.BadSetting("no_worse_by_percent", "cannot be set together with %s", name)
	case margin < 0:
		return check.BadSetting(name, "is the size of a difference, so it cannot be negative")
	case s.Percent != nil && s.CountsAttempts():
		return check.BadSetting("no_worse_by_percent", "is for amounts such as cost, so it takes no reducer: use no_worse_by")
	case s.MaxBroken != nil && *s.MaxBroken < 0:
		return check.BadSetting("max_broken", "is a number of cases, so it cannot be negative")
	case s.MaxBroken != nil && (s.Cap != nil || s.Quantile != nil):
		return check.BadSetting("max_broken", "counts cases that pass or fail, so it takes no cap or quantile")
	}
	return s.ValidateQuantile(s.Quantile, s.Reruns)
}

func (s settings) hasMargin() bool { name, _ := s.margin(); return name != "" }

func (c *comparison) method() cases.Method {
	how := c.MethodFor(c.metric, c.Sampling, c.Quantile)
	how.Sequential = c.Sequential
	return how
}

// scale returns the pairs and the method on which a margin in percent is a bound of 0, and what to call their
// difference.
func (c *comparison) scale(pairs *cases.Pairs, how cases.Method) (_ *cases.Pairs, _ cases.Method, from string, err error) {
	percent := 100 - *c.Percent
	if c.lowerIsBetter {
		percent = 100 + *c.Percent
	}
	if math.IsInf(how.Range.Lo, -1) {
		how.Range.Lo = 0
	}
	switch {
	case how.Range.Lo < 0:
		return nil, how, "", errors.New("a percentage needs scores that cannot be negative: use no_worse_by")
	case percent <= 0:
		return nil, how, "", fmt.Errorf("no_worse_by_percent = %v could not fail where higher is better: lower it, or set lower_is_better = true", *c.Percent)
	}
	pairs, how, err = pairs.Scaled(how, percent/100)
	return pairs, how, " from " + scorerule.Number(percent) + "% of the baseline", err
}

var narrowQuantile = check.Define("compare.quantile_open", "bounding {statistic} on both sides takes at least {count} cases, and more to be narrow; to decide on the observed figures, set sampled = false", "statistic", "count")

// explainQuantile adds to an open decision on a quantile what the test of a mean would have said.
func (c *comparison) explainQuantile(d *check.Decision, test scorerule.Test) {
	if c.Quantile == nil || !has(*d, model.Undecided) {
		return
	}
	e, bound := test.Estimate, test.Bounds[0]
	if e.Least != e.Most && (!bound.MetBy(e.Least) || !bound.MetBy(e.Most)) {
		scorerule.Withhold(d, check.Finding{Note: model.HiddenFail.With()})
		return
	}
	fewest := math.Log(max(test.Alpha/2, stats.MinAlpha)) / math.Log(max(*c.Quantile, 1-*c.Quantile))
	d.Findings = append(d.Findings, check.Finding{Note: narrowQuantile.With(c.StatisticFor(c.Quantile), int(math.Ceil(model.Round(fewest))))})
}
