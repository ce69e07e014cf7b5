package derive

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/evpipe/evpipe/core/bundle"
	"github.com/evpipe/evpipe/core/check"
	"github.com/evpipe/evpipe/core/model"
)

var (
	someMissing = model.Define("derive.missing", "the value of {count} that could not be derived, the first being that of {first}", "count", "first")
	allMissing  = model.Define("derive.all_missing", "every score of {metric} is missing", "metric")
	nonePicked  = model.Define("derive.vacuous_where", "the contract never applied to a trace that where selects; add one, or set allow_vacuous = true")
	notPicked   = model.Define("derive.not_picked", "anything about the {count} of {total} that where leaves out", "count", "total")
	noTrace     = model.Define("derive.no_trace", "the run has scores for this attempt, and no trace of it")
)

// A job is the deriving of one run. Call its methods from one goroutine at a time.
type job struct {
	*Settings
	// run is the input, and the first of runs, which are several only where value joins them.
	run  *bundle.Run
	runs []*bundle.Run
	out  *bundle.RunWriter

	// Rows wait until the end, since a case's later attempts decide what its first is called.
	rows      []row
	described map[string]model.Metric
	scored    *attempts // see attempts
	starts    [][]byte  // see nextTrace
	traces    int
	// read are the input's metrics that the scores are computed from.
	read []string
	err  error
}

// A row is the scores of one attempt, and the id of the trace that they are about, if any.
type row struct {
	*attempt
	trace  string
	scores []score
	// untested says that no event of the trace put a contract to the test.
	untested bool
}

// readFile returns the content of one of the block's check.DataFiles.
func (j *job) readFile(file model.Source) ([]byte, error) { return j.run.Evidence().DataFile(file) }

// describe gives a metric its range, direction or unit, unless the block's settings do.
// An empty name stands for the block's own metric.
func (j *job) describe(metric model.Metric) {
	metric.Name = cmp.Or(metric.Name, j.Metric)
	j.described[metric.Name] = metric
}

// attempts returns the input's scores by attempt.
func (j *job) attempts() *attempts {
	if j.scored == nil {
		var err error
		j.scored, err = readAttempts(j.runs, readsOf(j.expression(), j.Where))
		j.err = cmp.Or(j.err, err)
	}
	return j.scored
}

// nextTrace takes the scores of the run's next trace. Call it once for each trace, in the run's order. The job gives
// them the trace's case, attempt and tags, and applies where. With no scores, the trace is left out.
func (j *job) nextTrace(trace *model.Trace, scores ...score) {
	if j.traces == 0 && j.err == nil {
		j.starts, j.err = readStarts(j.run)
	}
	if j.traces < len(j.starts) {
		j.addTrace(trace.ID, j.starts[j.traces], scores...)
	}
}

// addTrace is nextTrace for a source that has the payload of the trace's run_started event, which saves a pass.
func (j *job) addTrace(id string, start []byte, scores ...score) {
	j.traces++
	if a := j.attempts().ofTrace(id, start); len(scores) > 0 {
		j.rows = append(j.rows, row{attempt: a, trace: id, scores: slices.Clone(scores)})
	}
}

// doubt marks the derived run as incomplete, so that no rule passes on it. It is for a fault of the whole run, such
// as a rule that could not have failed. The notes are compared on verification, so put no other note's wording in them.
func (j *job) doubt(why ...model.Note) { j.out.Incomplete = append(j.out.Incomplete, why...) }

// finish writes the rows that where picks.
func (j *job) finish(ctx context.Context) error {
	if j.err != nil {
		return j.err
	}
	if j.traces > 0 {
		j.addUntraced()
		j.numberAttempts()
	}
	if err := j.pick(ctx); err != nil {
		return err
	}
	if len(j.rows) == 0 {
		return errors.New("it has nothing to score; name an importer that gives traces or scores in input")
	}
	j.describeRun()
	var reasons []*reason
	present := false
	for _, r := range j.rows {
		check.Alive(ctx)
		labels := r.labels()
		for _, s := range r.scores {
			labels.Metric, labels.Value = cmp.Or(s.metric, j.Metric), s.value
			if j.out.AddScore(labels); !model.IsMissing(s.value) {
				present = true
			} else if s.why.Code != "" {
				reasons = countReason(reasons, s.why, r)
			}
		}
		if r.trace != "" {
			j.out.AddDetail(model.Detail{Case: r.Case, Attempt: r.Attempt, Fields: map[string]string{model.TraceField: r.trace}})
		}
	}
	for _, r := range reasons {
		j.out.Notes = append(j.out.Notes, someMissing.With(model.Count(r.count, "score"), r.first), r.why)
	}
	if !present && len(reasons) > 0 {
		j.doubt(allMissing.With(j.Metric), reasons[0].why)
	}
	return cmp.Or(j.out.Err(), ctx.Err())
}

// A reason is why some scores are missing.
type reason struct {
	why   model.Note
	count int
	first string
}

func countReason(reasons []*reason, why model.Note, at row) []*reason {
	const most = 10
	i := slices.IndexFunc(reasons, func(r *reason) bool { return r.why.Code == why.Code && maps.Equal(r.why.Args, why.Args) })
	switch {
	case i >= 0:
		reasons[i].count++
	case len(reasons) < most:
		place := model.Finding{Case: at.Case, Trace: at.trace}.Place()
		reasons = append(reasons, &reason{why, 1, place})
	}
	return reasons
}

// addUntraced gives a missing score to each attempt that has scores and no trace, where others have both.
func (j *job) addUntraced() {
	all := j.attempts().all
	if len(j.rows) == 0 || !slices.ContainsFunc(all, func(a *attempt) bool { return a.traced }) {
		return
	}
	traced := map[string]bool{}
	for _, a := range all {
		traced[a.Case] = traced[a.Case] || a.traced
	}
	var none []score
	for _, s := range j.rows[0].scores {
		none = append(none, score{s.metric, model.Missing(), noTrace.With()})
	}
	for _, a := range all {
		// An unlabelled score beside a trace may be about the case as a whole.
		if !a.traced && (a.Attempt != "" || !traced[a.Case]) {
			j.rows = append(j.rows, row{attempt: a, scores: none, untested: true})
		}
	}
}

// numberAttempts labels the traces of each case that has several, since rules over reruns need their order.
func (j *job) numberAttempts() {
	counts := make(map[string]int, len(j.rows))
	for _, r := range j.rows {
		counts[r.Case]++
	}
	if len(counts) == len(j.rows) {
		return
	}
	taken, last := map[[2]string]bool{}, map[string]int{}
	for _, r := range j.rows {
		if r.Attempt != "" {
			taken[[2]string{r.Case, r.Attempt}] = true
		}
	}
	for _, r := range j.rows {
		for counts[r.Case] > 1 && r.Attempt == "" {
			last[r.Case]++
			if label := strconv.Itoa(last[r.Case]); !taken[[2]string{r.Case, label}] {
				r.Attempt = label
			}
		}
	}
}

// pick applies where. An attempt of which it cannot tell stays, with its scores missing.
func (j *job) pick(ctx context.Context) error {
	if j.Where == "" || len(j.rows) == 0 {
		return nil
	}
	where, err := j.bindOnCase("where", j.Where)
	if err != nil {
		return err
	}
	all, picked, sure := j.rows, j.rows[:0], false
	for _, r := range all {
		check.Alive(ctx)
		is, err := where.on(r.attempt)
		switch {
		case err != nil:
			return err
		case model.IsMissing(is.value):
			r.scores = slices.Clone(r.scores)
			for i := range r.scores {
				r.scores[i].value, r.scores[i].why = is.value, is.why
			}
		case where.gaveNumber:
			return errors.New("where gives a number, not true or false; compare it with something")
		case is.value == 0:
			continue
		default:
			sure = true
		}
		picked = append(picked, r)
	}
	doubts := where.doubts()
	if j.rows = picked; !sure && len(doubts) > 0 {
		return fmt.Errorf("where picks none of its %s: %s", model.Count(len(all), "attempt"), doubts[0])
	} else if len(picked) == 0 {
		return fmt.Errorf("where picks none of its %s; correct it (`evpipe show` lists a file's tags and metrics)", model.Count(len(all), "attempt"))
	}
	if !slices.ContainsFunc(picked, func(r row) bool { return !r.untested }) {
		j.doubt(nonePicked.With())
	}
	if len(picked) < len(all) {
		j.out.AddNote(notPicked.With(len(all)-len(picked), model.Count(len(all), "attempt")))
	}
	j.read = append(j.read, where.metrics...)
	j.doubt(doubts...)
	return nil
}
