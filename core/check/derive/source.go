package derive

import (
	"context"

	"github.com/evpipe/evpipe/core/bundle"
	"github.com/evpipe/evpipe/core/model"
)

// A source is one way to give scores: a contract, an expression, a script. The same run and settings must give the
// same scores, since verification compares them.
type source interface {
	// setting names the setting that asks for this source, for messages.
	setting() string
	// validate checks the source's settings, and reads no file.
	validate() error
	// score gives the job its scores, either by trace or by attempt. An error breaks the block.
	score(ctx context.Context, j *job) error
}

// A score is one metric's value on a trace or an attempt.
type score struct {
	// metric is "" for the block's own.
	metric string
	value  float64
	// why is the reason for a value that is model.Missing.
	why model.Note
}

func missing(why model.Note) score { return score{value: model.Missing(), why: why} }

// A job is the deriving of one run. Call its methods from one goroutine at a time.
type job struct {
	*Settings
	// run is the input. Its Evidence has the block's data files: see readFile.
	run *bundle.Run
	out *bundle.RunWriter
}

// readFile returns the content of one of the block's check.DataFiles.
func (j *job) readFile(file model.Source) ([]byte, error) { return j.run.Evidence().DataFile(file) }

// describe gives a metric its range, direction or unit, unless the block's settings do. Call it before any score.
// An empty name stands for the block's own metric.
func (j *job) describe(metric model.Metric) {
	if metric.Name == "" {
		metric.Name = j.Metric
	}
	j.out.DescribeMetric(metric)
}

// nextTrace takes the scores of the run's next trace. Call it once for each trace, in the run's order. The job gives
// them the trace's case, attempt and tags, and applies where. With no scores, the trace is left out.
func (j *job) nextTrace(trace *model.Trace, scores ...score) {
	j.addAttempt(model.Score{Case: trace.ID}, scores...)
}

// addAttempt takes the scores of one attempt at a case. Of labels, the metric and the value are not used.
func (j *job) addAttempt(labels model.Score, scores ...score) {
	for _, s := range scores {
		if labels.Metric, labels.Value = s.metric, s.value; s.metric == "" {
			labels.Metric = j.Metric
		}
		j.out.AddScore(labels)
	}
}

// doubt marks the derived run as incomplete, so that no rule passes on it. It is for a fault of the whole run, such
// as a rule that could not have failed. The notes are compared on verification, so put no other note's wording in them.
func (j *job) doubt(why ...model.Note) { j.out.Incomplete = append(j.out.Incomplete, why...) }
