package export

import (
	"fmt"
	"os"

	"github.com/evpipe/evpipe/core/bundle"
	"github.com/evpipe/evpipe/core/canon"
	"github.com/evpipe/evpipe/core/internal/intern"
	"github.com/evpipe/evpipe/core/model"
)

// EachScore passes on all of a run's scores. Where a case that lacks a metric counts as missing, those follow as
// missing scores, since no reader of an export could tell. If the run [IsTooSparse], it says so in their place.
func EachScore(run *bundle.Run, use func(model.Score) error) error {
	if err := run.EachScore(nil, use); err != nil || !run.AbsentMeansMissing() {
		return err
	}
	switch sparse, err := IsTooSparse(run); {
	case err != nil:
		return err
	case !sparse:
		return run.EachAbsent(run.MetricNames(), use)
	}
	fmt.Fprintf(os.Stderr, "Most cases of %s lack most of its metrics, so the export has no row for each such pair. "+
		"evpipe reads them back as missing scores; in another tool, count a pair with no row as missing.\n", model.Visible(run.ID))
	return nil
}

// IsTooSparse reports whether a run lacks too many scores for an export to have a row for each: its cases times
// its metrics are more than a million, and more than ten times its scores.
func IsTooSparse(run *bundle.Run) (bool, error) {
	const fewRows, mostGrowth = 1_000_000, 10
	scores := 0
	for _, metric := range run.Metrics {
		scores += metric.Scores
	}
	mostCases := max(fewRows, mostGrowth*scores) / max(len(run.Metrics), 1)
	if !run.AbsentMeansMissing() || scores <= mostCases {
		return false, nil
	}
	var ids intern.Index
	err := run.ScanScoreBlocks(nil, func(block *bundle.ScoreBlock) error {
		if ids.Len() <= mostCases {
			ids.Number(block.Case, 0, nil)
		}
		return nil
	})
	return ids.Len() > mostCases, err
}

// TagsText returns the JSON object of the tags that have a value, or "" if none has.
func TagsText(tags []model.Tag) string {
	var text []byte
	for _, tag := range tags {
		if tag.Value != "" {
			text = canon.AppendString(append(canon.AppendString(append(text, ','), tag.Name), ':'), tag.Value)
		}
	}
	if text == nil {
		return ""
	}
	return "{" + string(text[1:]) + "}"
}

// GapsText returns the JSON of the reasons why a trace may lack events, or "" if there are none.
func GapsText(trace *model.Trace) string {
	if len(trace.Gaps) == 0 {
		return ""
	}
	return Compact(trace.Gaps)
}

// The states of a run in an export.
const (
	Complete   = "complete"
	Incomplete = "incomplete"
	Failed     = "failed" // it is complete, and its importer saw failures, such as failing tests
	// Uneven stands for Complete in the scores of a run that [IsTooSparse]: a case with no row for a metric is missing.
	Uneven = "uneven"
)

// StateOf says in a word whether a run could support a pass, for rows that may get parted from their header.
func StateOf(run *model.Run) string {
	switch {
	case !run.Complete():
		return Incomplete
	case len(run.Failures) > 0:
		return Failed
	}
	return Complete
}
