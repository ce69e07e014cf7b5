// Package scorerule holds an estimate against a threshold. It has the settings,
// the rule and the findings that the checkers of scores share.
package scorerule

import (
	"math"
	"strconv"
	"strings"

	"github.com/evpipe/evpipe/core/check"
	"github.com/evpipe/evpipe/core/check/cases"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/stats"
)

// Sampling is the settings that say what the cases stand for. A checker's settings embed it.
type Sampling struct {
	Sampled        bool    `json:"sampled" default:"true" doc:"Whether the cases are a sample of a wider population. Set it to false for a fixed test suite whose scores never vary: the observed figure then decides, with each missing case at the worst value."`
	Confidence     float64 `json:"confidence" default:"0.95" doc:"The confidence of the two-sided interval."`
	Looks          int     `json:"looks" default:"1" doc:"How many times in all the rule will be tested as cases are added. The error rate is divided among them."`
	Clusters       string  `json:"clusters" default:"auto" oneof:"auto,per_cluster,per_case,ignore" doc:"How to weight clusters, if the scores name them. auto works when all clusters have the same size. Otherwise choose per_cluster (equal weights) or per_case (weighted by size). ignore treats the cases as independent."`
	MaxClusterSize int     `json:"max_cluster_size" doc:"With per_case, the most cases that a cluster could have, in this run or any like it."`
}

// Validate checks the settings against each other.
func (s Sampling) Validate() error {
	if _, err := stats.Alpha(s.Confidence, 1); err != nil {
		return check.BadSetting("confidence", "must be at least 0.5 and at most 0.999998, such as 0.95")
	}
	if _, err := stats.Alpha(s.Confidence, s.Looks); err != nil {
		return check.BadSetting("looks", "cannot be used: %v", err)
	}
	switch perCase := s.Clusters == "per_case"; {
	case s.Confidence < 0.5:
		return check.BadSetting("confidence", "is the chance of being right, such as 0.95, and must be at least 0.5")
	case s.MaxClusterSize < 0 || s.MaxClusterSize == 0 && perCase:
		return check.BadSetting("max_cluster_size", `must be 1 or more with clusters = "per_case": the most cases that a cluster could have`)
	case s.MaxClusterSize > 0 && !perCase:
		return check.BadSetting("max_cluster_size", `has no effect without clusters = "per_case"`)
	}
	return nil
}

// Alpha returns the error rate of one side, or 0 for a fixed test suite.
func (s Sampling) Alpha() float64 {
	if !s.Sampled {
		return 0
	}
	alpha, _ := stats.Alpha(s.Confidence, s.Looks) // Validate has seen any error
	return alpha
}

// Method returns the method for a mean of scores in r.
func (s Sampling) Method(r stats.Range) cases.Method {
	how := cases.Method{Range: r, MaxClusterSize: s.MaxClusterSize}
	switch {
	case s.Clusters == "per_cluster":
		how.Weighting = cases.PerCluster
	case s.Clusters == "ignore" || !s.Sampled:
		how.Weighting = cases.Unclustered
	case s.Clusters == "per_case":
		how.Weighting = cases.PerCase
	}
	return how
}

// Scale is the settings that say how scores become one value for each case.
type Scale struct {
	Range   *[2]float64 `json:"range" doc:"The lowest and highest score possible. By default the range that the metric declares; else 0 and up for an amount such as seconds; else [0, 1]."`
	Cap     *float64    `json:"cap" doc:"Count any higher score as this value. An interval for the mean of latency, tokens or cost needs such an upper bound."`
	Reducer string      `json:"reducer" default:"mean" oneof:"mean,pass@k,pass^k" doc:"How the attempts at a case become one value: their mean, the chance that any of k passes, or the chance that all of k do."`
	K       int         `json:"k" doc:"The k of pass@k and pass^k."`
}

// Validate checks the settings against each other.
func (s Scale) Validate() error {
	switch mean := s.Reducer == "mean"; {
	case s.Range != nil && (stats.Range{Lo: s.Range[0], Hi: s.Range[1]}).Check() != nil:
		return check.BadSetting("range", "must be the lowest possible score and then the highest, such as [1, 5]")
	case mean && s.K != 0:
		return check.BadSetting("k", `has no effect without reducer = "pass@k" or "pass^k"`)
	case !mean && s.K < 1:
		return check.BadSetting("k", "must be 1 or more with reducer = %q", s.Reducer)
	case !mean && s.Cap != nil:
		return check.BadSetting("cap", "applies to a mean, not to %s", s.Reducer)
	case s.Cap != nil && s.Range != nil && *s.Cap <= s.Range[0], s.Cap != nil && s.Range == nil && *s.Cap <= 0:
		return check.BadSetting("cap", "must be above the lowest possible score")
	}
	return nil
}

// rangeOf returns the range of a metric's scores, and whether anyone declared it.
func (s Scale) rangeOf(metric model.Metric) (r stats.Range, known bool) {
	if s.Range != nil {
		metric.Range = s.Range
	}
	if r, known = cases.RangeOf(metric); !known && s.Cap != nil {
		return stats.Range{Hi: math.Inf(1)}, true
	}
	return r, known
}

// apply adds the cap and the reducer to a method.
func (s Scale) apply(how cases.Method) cases.Method {
	how.Cap = s.Cap
	switch s.Reducer {
	case "pass@k":
		how.Reducer = stats.PassAtK(s.K)
	case "pass^k":
		how.Reducer = stats.PassAllK(s.K)
	}
	return how
}

// CountsAttempts reports whether the reducer needs attempts told apart.
func (s Scale) CountsAttempts() bool { return s.K > 0 }

// statistic names what is averaged, as in "mean" or "pass@3".
func (s Scale) statistic() string {
	if s.Cap != nil {
		return "capped mean"
	}
	return strings.Replace(s.Reducer, "k", strconv.Itoa(s.K), 1)
}

// ValidateQuantile checks the setting of a quantile, which is nil for a mean.
func (s Scale) ValidateQuantile(quantile *float64, r Reruns) error {
	switch {
	case quantile == nil:
	case !(*quantile > 0 && *quantile < 1):
		return check.BadSetting("quantile", "must be between 0 and 1, such as 0.95")
	case s.Cap != nil || s.CountsAttempts():
		return check.BadSetting("quantile", "is computed from the raw scores, so it cannot be combined with cap or reducer")
	case r.OverReruns():
		return check.BadSetting("quantile", `is not supported with over = "reruns", which bounds a mean: remove one of the two`)
	}
	return nil
}

// MethodFor returns the method for a metric's mean, or for a quantile of it.
func (s Scale) MethodFor(metric model.Metric, sampling Sampling, quantile *float64) cases.Method {
	r, known := s.rangeOf(metric)
	if !known && quantile != nil {
		// A quantile needs no range, so none is assumed.
		r = stats.Range{Lo: math.Inf(-1), Hi: math.Inf(1)}
	}
	return s.apply(sampling.Method(r))
}

// StatisticFor is like Statistic, but names a quantile if there is one, as in "p95".
func (s Scale) StatisticFor(quantile *float64) string {
	if quantile != nil {
		return "p" + Number(100**quantile)
	}
	return s.statistic()
}
