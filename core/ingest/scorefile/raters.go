package scorefile

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/sdk"
)

var raterNames = strings.Fields("rater raterid ratername annotator annotatorid labeler labeller labelerid reviewer reviewerid")

// IsRater reports whether a column's name is a usual one for the person who gave a label.
func IsRater(column string) bool { return isAmong(column, raterNames) }

// holdsLabels reports whether a rule names a metric as people's labels, or with "" whether it names any.
func (m *Mapping) holdsLabels(metric string) bool {
	return slices.ContainsFunc(m.Named, func(named model.NamedMetric) bool { return named.Labels && (metric == "" || named.Name == metric) })
}

// raterColumn returns the column that may tell the rows of a case apart, in a table of labels that has no attempts.
func (r *reading) raterColumn() string {
	spare := r.names(r.spare)
	if i := slices.IndexFunc(spare, IsRater); i >= 0 && r.mapping.holdsLabels("") && r.attempt == none && r.metric == none {
		return spare[i]
	}
	return ""
}

// addRated adds a row of a table that has one for each rater of a case. The rater is the attempt of each label, by a
// digest of the name. The judge's verdict is on every row of the case, and counts once.
func (r *reading) addRated(run *run, score sdk.Score, values []float64) error {
	// Under two spellings, one person would agree with themselves and have two votes.
	row := [3]string{run.key, score.Case, Fold(lookalike(score.Attempt))}
	if r.rated[row] {
		return fmt.Errorf("case %s has two rows of one rater, whose name may be spelled in two ways; remove one of them", score.Case)
	}
	r.rated[row] = true
	rater := digest(score.Attempt)
	for i, metric := range r.metrics {
		score.Metric, score.Value, score.Attempt = metric.Name, values[i], rater
		isVerdict := slices.ContainsFunc(r.mapping.Named, func(named model.NamedMetric) bool { return named.Name == metric.Name })
		if isVerdict && !r.mapping.holdsLabels(metric.Name) {
			key := run.key + "\x00" + metric.Name + "\x00" + score.Case
			if first, again := r.verdicts[key]; again && math.Float64bits(first) != math.Float64bits(score.Value) {
				return fmt.Errorf("the raters' rows of case %s differ in %q; give them all the same, or put the labels in a file of their own", score.Case, metric.Name)
			} else if again {
				continue
			}
			r.verdicts[key], score.Attempt = score.Value, ""
		}
		run.AddScore(score)
	}
	return nil
}
