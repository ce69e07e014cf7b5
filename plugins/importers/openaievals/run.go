package openaievals

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/evpipe/evpipe/core/ingest"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/sdk"
)

var (
	noReport       = model.Define("openaievals.no_report", "the log has no final_report, so the run did not finish")
	noEvents       = model.Define("openaievals.no_events", "the log has no events")
	lostEvents     = model.Define("openaievals.lost_events", "the log's event numbers have a gap or a repeat, first at {event}, so events were lost or written twice; run the eval again", "event")
	lostCases      = model.Define("openaievals.lost_cases", "the samples are numbered up to {last}, but only {count} have events", "last", "count")
	lostScores     = model.Define("openaievals.lost_scores", "{count} have events but neither a score nor an error", "count")
	strayEvents    = model.Define("openaievals.strays", "{count} belong to a run whose spec is not in the log", "count")
	invalidChoices = model.Define("openaievals.invalid", "the grader's verdict could not be read for {count}", "count")
	notMean        = model.Define("openaievals.not_mean", "the reported {metric} is not the mean of the cases' values, so it is shown as a summary figure, which no rule can pass on", "metric")
)

// fromMetrics is the column for the accuracy in metrics events, which some evals record beside the match.
const fromMetrics = "\x00accuracy"

// A model-graded eval gives its lowest gradedScore to the invalidChoice.
const gradedScore, invalidChoice = "score", "__invalid__"

// A run gathers the events of one spec. A case's events are mixed with other cases'.
type run struct {
	out  *sdk.RunWriter
	spec *spec

	table    ingest.Table
	cases    int
	ranks    []uint8       // by row, of the event that gave its content
	ended    []bool        // by row: the case has an event that scores or fails it
	repeats  map[cell]int  // how many values a metric has past the first
	kept     map[cell]bool // the fields that an earlier event gave
	eventIDs []int
	choices  map[string]int
	invalid  []int // the rows of scores that stand in for a verdict which could not be read
	strays   int

	finished bool
	report   []value
}

// A cell is a metric or field of the case in a row.
type cell struct {
	row  int
	name string
}

func newRun(out *sdk.RunWriter, s *spec) *run {
	out.System, out.Suite, out.Evaluators = s.system, s.suite, []model.Versioned{s.evaluator}
	return &run{out: out, spec: s, repeats: map[cell]int{}, kept: map[cell]bool{}, choices: map[string]int{}}
}

func (r *run) add(l line) error {
	if l.isReport {
		r.finished, r.report = true, l.values
		return nil
	}
	r.eventIDs = append(r.eventIDs, l.eventID)
	number := r.row(l.sampleID, "")
	row := &r.table.Rows[number]
	row.Errored = row.Errored || l.kind == "error"
	if l.rank > r.ranks[number] {
		row.Content, r.ranks[number] = l.content, l.rank
	}
	r.ended[number] = r.ended[number] || l.kind == "match" || l.kind == "metrics" || l.kind == "error"
	if l.choice != "" {
		r.choices[l.choice]++
	}
	// The first event with a field is the system's; a later one may be the grader's.
	for name := range l.kept {
		if r.kept[cell{number, name}] {
			delete(l.kept, name)
		}
		r.kept[cell{number, name}] = true
	}
	r.out.AddDetail(model.Detail{Case: l.sampleID, Fields: l.kept})
	for _, v := range l.values {
		if l.kind == "metrics" && v.name == "accuracy" {
			v.name = fromMetrics
		}
		if err := r.addValue(number, &l, v); err != nil {
			return err
		}
	}
	return nil
}

func (r *run) row(id, attempt string) int {
	number := r.table.Row(id, attempt)
	if number == len(r.ranks) {
		r.ranks, r.ended = append(r.ranks, 0), append(r.ended, attempt != "")
		if r.table.Rows[number].Extra = attempt != ""; attempt == "" {
			r.cases++
		}
	}
	return number
}

// addValue adds up a case's tokens, and takes a second score for a repeat.
func (r *run) addValue(row int, l *line, v value) error {
	if earlier, set := r.table.Get(row, v.name); set && l.kind == "sampling" {
		v.number += earlier
	} else if set {
		key := cell{row, v.name}
		r.repeats[key]++
		row = r.row(l.sampleID, strconv.Itoa(r.repeats[key]+1))
	}
	if l.choice == invalidChoice && v.name == gradedScore && !model.IsMissing(v.number) {
		r.invalid = append(r.invalid, row)
	}
	return r.table.Set(row, v.name, v.number)
}

func (r *run) write(ungraded ingest.Ungraded) {
	r.checkWhole()
	for i, row := range r.table.Rows {
		if row.Extra {
			first := r.table.Rows[r.table.Row(row.Case, "")]
			r.table.Rows[i].Content, r.table.Rows[i].Errored = first.Content, first.Errored
		}
	}
	accuracy := "accuracy"
	if !slices.Contains(r.table.Metrics, accuracy) {
		accuracy = fromMetrics
	}
	figureOnly := map[string]bool{}
	for _, figure := range r.report {
		figureOnly[figure.name] = !r.checkFigure(figure, accuracy)
	}
	if ungraded.NoteUngraded(r.out, gradedScore, len(r.invalid)); ungraded.AreMissing() {
		for _, row := range r.invalid {
			_ = r.table.Set(row, gradedScore, model.Missing()) // the cell is there already
		}
	}
	if r.spec.grading != "" && r.table.Mean(gradedScore).Count > 0 {
		r.out.Evaluators = append(r.out.Evaluators, model.Versioned{Name: gradedScore, Version: r.spec.grading})
	}
	for _, metric := range r.table.Metrics {
		switch {
		case metric == accuracy:
			r.table.WriteAs(r.out, metric, "accuracy")
		case metric != fromMetrics && !figureOnly[metric]:
			r.table.Write(r.out, metric)
		}
	}
	if accuracy != fromMetrics {
		r.out.DescribeMetric(model.Metric{Name: "accuracy", Range: &[2]float64{0, 1}})
	}
	if count := r.choices[invalidChoice]; count > 0 {
		r.out.AddNote(invalidChoices.With(model.Count(count, "case")))
	}
	r.table.NoteErrors(r.out)
	r.out.Flush()
}

// checkFigure holds the events to one entry of the report. It returns false if the entry is not a mean of cases.
func (r *run) checkFigure(figure value, accuracy string) (isMean bool) {
	for _, count := range tokenCounts {
		if figure.name == "usage_"+count.key && !math.IsNaN(figure.number) {
			ingest.CheckCount(r.out, strings.ReplaceAll(count.key, "_", " "), int(figure.number), int(r.table.Mean(count.metric).Sum))
			return true
		}
	}
	choice, isCount := strings.CutPrefix(figure.name, "counts/")
	found := r.table.Mean(figure.name)
	switch {
	case figure.name == "boostrap_std" || figure.name == "bootstrap_std": // drawn at random; evpipe has its own intervals
		return true
	case r.cases == 0:
	case isCount && r.spec.statesMeans:
		ingest.CheckCount(r.out, "verdicts of "+choice, int(figure.number), r.choices[choice])
	case figure.name == "accuracy" && (r.spec.statesMeans || r.table.Mean(accuracy).Count > 0):
		ingest.CheckMean(r.out, figure.name, figure.number, r.table.Mean(accuracy).Value())
		return true
	case r.table.Infinite(figure.name) > 0:
		return true
	case r.spec.statesMeans && (found.Count > 0 || figure.name == "score" || figure.name == "f1_score"):
		ingest.CheckMean(r.out, figure.name, figure.number, found.Value())
		return true
	case ingest.Agrees(figure.number, found.Value()):
		return true
	case found.Count > 0:
		r.out.AddNote(notMean.With(figure.name))
	}
	ingest.AddFigure(r.out, figure.name, figure.number)
	return false
}

// checkWhole looks for signs of lost events, as the log states no count of them.
func (r *run) checkWhole() {
	if !r.finished {
		r.out.MarkIncomplete(noReport.With())
	}
	if r.cases == 0 {
		r.out.MarkIncomplete(noEvents.With())
	}
	if r.strays > 0 {
		r.out.MarkIncomplete(strayEvents.With(model.Count(r.strays, "line")))
	}
	// The standard evals score every sample. Others may leave one unscored, which is then missing.
	if open := len(slices.DeleteFunc(r.ended, func(ended bool) bool { return ended })); open > 0 && r.spec.statesMeans {
		r.out.MarkIncomplete(lostScores.With(model.Count(open, "case")))
	}
	slices.Sort(r.eventIDs)
	for i, id := range r.eventIDs {
		if id != i {
			r.out.MarkIncomplete(lostEvents.With(min(i, id)))
			break
		}
	}
	// Samples run in shuffled order. Unless max_samples stopped the run, their indexes leave no gap.
	last := -1
	for _, row := range r.table.Rows {
		id := row.Case
		index, err := strconv.Atoi(id[strings.LastIndexByte(id, '.')+1:])
		if err != nil || !strings.Contains(id, ".") {
			return // the eval names its samples in its own way
		}
		last = max(last, index)
	}
	if last >= r.cases && r.cases != r.spec.maxSamples {
		r.out.MarkIncomplete(lostCases.With(last, r.cases))
	}
}
