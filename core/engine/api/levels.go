package api

import (
	"fmt"
	"strings"
	"time"

	"github.com/evpipe/evpipe/core/check/cases"
	"github.com/evpipe/evpipe/core/model"
)

// A Level is one metric's mean in each run, oldest first. Its System is that of the newest.
type Level struct {
	Series
	Points []LevelPoint `json:"points"`
}

// A LevelPoint is one run's mean and interval, as Show gives them.
type LevelPoint struct {
	// Time is zero for a named baseline that the store does not have.
	Time         time.Time       `json:"time,omitzero"`
	BundleDigest string          `json:"bundle_digest"`
	Verdict      model.Verdict   `json:"verdict"`
	System       model.Versioned `json:"system"`
	Commit       string          `json:"commit,omitempty"`
	Names        []string        `json:"names,omitempty"`
	Complete     bool            `json:"complete"`
	cases.Summary
}

// Figures returns the mean and its interval as text.
func (p LevelPoint) Figures() (mean, interval string) { return figuresOf(&p.Summary) }

// Better returns "higher" or "lower".
func (p LevelPoint) Better() string {
	if p.LowerIsBetter {
		return "lower"
	}
	return "higher"
}

func figuresOf(s *cases.Summary) (mean, interval string) {
	mean, interval = "none", "none"
	if s.Mean != nil {
		mean = model.FormatFigure(*s.Mean)
	}
	if s.Lower != nil && s.Upper != nil {
		interval = (&model.Estimate{Lower: s.Lower, Upper: s.Upper}).Span()
	}
	return mean, interval
}

// A Drift is what became of one metric between the anchor and the newest run, as Diff gives it.
type Drift struct {
	// Anchor is the baseline's name. The other fields describe the newest run.
	Anchor       string `json:"anchor"`
	BundleDigest string `json:"bundle_digest"`
	Importer     string `json:"importer"`
	System       string `json:"system"`
	Suite        string `json:"suite"`
	*MetricDiff
}

// Word returns the answer as a reader sees it.
func (d Drift) Word() string {
	if d.Answer == CannotTell {
		return "no drift shown"
	}
	return "drifted, " + string(d.Answer)
}

// String gives the figures, the reason for the answer, and how the cases have changed.
func (d Drift) String() string {
	var parts []string
	if d.Difference != nil && d.Difference.Mean != nil {
		was, _ := figuresOf(d.Baseline)
		now, _ := figuresOf(d.Candidate)
		difference, interval := figuresOf(d.Difference)
		if d.Difference.Lower != nil && d.Difference.Upper != nil {
			difference += " (95% interval " + interval + ")"
		}
		parts = append(parts, fmt.Sprintf("from %s to %s, a paired difference of %s on %s", was, now, difference, model.Count(d.Difference.Cases, "case")))
	}
	parts = append(parts, d.Why)
	var changes []string
	for i, list := range []IDList{d.Dropped, d.New, d.NotTheSame} {
		if list.Count > 0 {
			changes = append(changes, fmt.Sprint(list.Count, " ", []string{"dropped", "new", "with another input"}[i]))
		}
	}
	if len(changes) > 0 {
		parts = append(parts, "the cases have changed ("+strings.Join(changes, ", ")+"), and only those that both runs have were tested")
	}
	return strings.Join(parts, "; ")
}
