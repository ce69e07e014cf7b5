package scorefile

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/evpipe/evpipe/core/ingest"
	"github.com/evpipe/evpipe/core/ingest/table"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/sdk"
)

// MaxRuns is the limit on the systems and suites of one file, multiplied.
const MaxRuns = 1000

// fewRuns can all be held open with no care for memory.
const fewRuns = 16

var errTotal = errors.New(`this looks like a row of totals, and not a case; remove it, or set totals = "skip", or totals = "case" if it is one`)

// A reading is one pass over a table, which writes its runs by one plan.
type reading struct {
	*plan
	mapping *Mapping
	source  Source
	table   *table.Table

	naming      int   // the column that names the case, by its text or its digest
	labels      []int // the columns whose text a batch holds
	keyed       []int // the columns that, with the case, tell rows apart
	watched     bool  // whether rows of one key are looked for
	checkTotals bool
	unrepeated  int   // how many of keyed come before the attempt
	tallied     []int // the columns beside values whose cells the plan rests on
	given       []int // the columns that come with the input
	// mayNumberRows is set if only its name says that id names the case.
	mayNumberRows bool

	runs                           []*run
	runsByKey                      map[string]*run
	lastRun                        *run
	key                            []byte
	metricsSeen                    map[string]bool
	verdicts                       map[string]float64 // see addRated
	rated                          map[[3]string]bool // by run, case and rater
	tallies                        tallyByName
	keys                           keySet
	visits                         visitLog
	census                         census
	facts                          factsByMetric
	errored                        []int // the rows that each marker marks
	rows, repeats, totals, headers int
	held                           int // scores since the runs were last written out

	earlyStatuses func() map[string]map[string]bool // findStatuses, called once if at all
}

type run struct {
	*sdk.RunWriter
	key        string
	rows       int
	lastDetail model.Detail
	stated     map[string]bool // the names of its figures
}

func (m *Mapping) newReading(source Source, t *table.Table, p *plan) *reading {
	r := &reading{
		plan: p, mapping: m, source: source, table: t, naming: p.id, checkTotals: m.Totals != "case",
		verdicts:  map[string]float64{},
		rated:     map[[3]string]bool{},
		runsByKey: map[string]*run{}, metricsSeen: map[string]bool{}, facts: factsByMetric{}, errored: make([]int, len(p.markers)),
	}
	r.earlyStatuses = sync.OnceValue(r.findStatuses)
	if p.id == none {
		r.naming = p.input
	}
	present := func(columns ...int) []int {
		return slices.DeleteFunc(columns, func(column int) bool { return column == none })
	}
	r.keyed = slices.Concat(p.systems, present(p.suite, p.metric, p.attempt))
	r.labels = slices.Concat(r.keyed, present(p.cluster), p.tags, p.keep, p.texts)
	r.unrepeated = len(r.keyed) - len(present(p.attempt))
	// With no sign of attempts or runs, inputs that recur are for the checker to weigh.
	mayRecur := p.attempt != none || p.input != none && slices.ContainsFunc(r.names(p.spare), func(name string) bool {
		return isAmong(name, runNames) || namesMoment(name)
	})
	r.mayNumberRows = mayRecur && p.id != none && m.Case == "" && !m.idsNumberRows &&
		(Fold(t.Columns[p.id]) == "id" || p.attempt != none && p.input != none)
	r.tallied = slices.Concat(p.others, p.withheld, present(p.cached))
	for _, marker := range p.markers {
		if marker.style != mayBeText && marker.column != p.second {
			r.tallied = append(r.tallied, marker.column)
		}
	}
	for column, name := range t.Columns {
		if _, isLowest, isHighest := scaleOf(name); isLowest || isHighest {
			r.tallied = append(r.tallied, column)
		} else if isAmong(name, givenNames) {
			r.given = append(r.given, column)
		}
	}
	slices.Sort(r.tallied)
	r.tallied = slices.DeleteFunc(slices.Compact(r.tallied), func(column int) bool { return slices.Contains(p.values, column) })
	// In a long table with no other column, a case that comes again can only be a repeat.
	r.watched = r.naming != none && (p.metric == none || p.attempt != none || p.guessed ||
		len(p.spare)+len(p.tags) > 0 || p.id != none && p.input != none)
	return r
}

func (r *reading) read() error { return table.Map(r.table, r.parse, r.write) }

func (r *reading) discard() {
	for _, run := range r.runs {
		run.Discard()
	}
}

// allTallies returns the tallies of all rows, or those of the sample for a column that was not tallied.
func (r *reading) allTallies(sample []tally) []tally {
	all := slices.Clone(r.tallies.tallies)
	for column := range sample {
		if all[column] == (tally{}) {
			all[column] = sample[column]
		}
	}
	return all
}

// write stores a batch's scores.
func (r *reading) write(b *batch) error {
	defer batches.Put(b)
	r.tallies.merge(r.table, b)
	r.keys.add(b.keys)
	r.census.merge(&b.census)
	r.rows, r.totals, r.headers = r.rows+b.rows, r.totals+b.totals, r.headers+b.headers
	for i, n := range b.errored {
		r.errored[i] += n
	}
	for metric, facts := range b.facts {
		r.facts.add(metric, *facts)
	}
	score, labels, values, runLabels := r.newScore(), b.labels, b.values, r.runLabels()
	mayDrift := r.mayDrift()
	for row, id := range b.ids {
		run := r.lastRun
		if run == nil || runLabels > 0 {
			var err error
			if run, err = r.runOf(labels[:runLabels]); err != nil {
				return err
			}
		}
		if run.rows++; id == "" {
			id = cmp.Or(r.mapping.OnlyCase, "row-"+strconv.Itoa(run.rows))
		}
		if score.Case = id; r.input != none {
			score.Content = b.digests[row]
		}
		labels = r.label(&score, labels[runLabels:])
		if kept := len(r.keep) + len(r.texts); kept > 0 {
			r.addDetail(run, &score, labels[:kept])
			labels = labels[kept:]
		}
		if r.mapping.figures {
			if err := r.addFigures(run, score.Metric, values); err != nil {
				return err
			}
		} else if r.mapping.byRater {
			if err := r.addRated(run, score, values); err != nil {
				return err
			}
		} else if r.metric == none {
			for i := range r.metrics {
				score.Metric, score.Value = r.metrics[i].Name, values[i]
				run.AddScore(score)
			}
		} else if score.Value = values[0]; len(r.mapping.Metrics) == 0 || r.wants(score.Metric) {
			run.AddScore(score)
		}
		if mayDrift && r.visits.step(id) && (r.metric == none || len(r.mapping.Metrics) == 0 || r.wants(score.Metric)) {
			for i := range r.values {
				if r.metric == none {
					score.Metric = r.metrics[i].Name
				}
				r.visits.add(run, score.Metric, values[i])
			}
		}
		values = values[len(r.values):]
		if len(r.runs) > fewRuns {
			r.boundMemory()
		}
	}
	if r.lastRun == nil {
		return nil
	}
	return r.lastRun.Err()
}

// isSummary reports whether the table gives one number for each metric of a run, and no cases.
func (r *reading) isSummary() bool {
	namesRun := r.guessed && r.id != none && isAmong(r.table.Columns[r.id], runNames)
	if r.mapping.OnlyCase != "" || r.naming != none && !namesRun {
		return false
	}
	return r.metric != none && !namesRun || !slices.ContainsFunc(r.runs, func(run *run) bool { return run.rows > 1 })
}

// addFigures adds a row of a summary.
func (r *reading) addFigures(run *run, metric string, values []float64) error {
	for i := range r.values {
		name := strings.Clone(r.metricAt(i, metric).Name)
		if run.stated[name] {
			return fmt.Errorf("no column names the case; name it in case. The columns are %s", model.List(r.table.Columns))
		}
		if run.stated[name] = true; r.metric == none || len(r.mapping.Metrics) == 0 || r.wants(name) {
			ingest.AddFigure(run.RunWriter, name, values[i])
		}
	}
	return nil
}

// metricAt describes one of a row's values. named is the row's metric, in a long table.
func (r *reading) metricAt(i int, named string) model.Metric {
	if r.metric == none {
		return r.metrics[i]
	}
	return describe(named)
}

// newScore returns a score that has the names of the tags.
func (r *reading) newScore() sdk.Score {
	score := sdk.Score{Tags: make([]model.Tag, len(r.tags))}
	for i, column := range r.tags {
		score.Tags[i].Name = composed(r.table.Columns[column])
	}
	return score
}

// runLabels counts the first labels of a row, which name its run.
func (r *reading) runLabels() int {
	if r.suite == none {
		return len(r.systems)
	}
	return len(r.systems) + 1
}

// boundMemory writes out the runs now and then, as each holds up to a segment in memory.
func (r *reading) boundMemory() {
	const mostScores = 500_000
	if r.held += len(r.values) + len(r.keep) + len(r.texts); r.held > mostScores {
		r.held = 0
		for _, run := range r.runs {
			run.Flush()
		}
	}
}

// label sets a score's labels from the start of a row's, and returns the rest.
func (r *reading) label(score *sdk.Score, labels []string) []string {
	if r.metric != none {
		score.Metric, labels = labels[0], labels[1:]
	}
	if r.attempt != none {
		score.Attempt, labels = labels[0], labels[1:]
	}
	if r.cluster != none {
		score.Cluster, labels = labels[0], labels[1:]
	}
	for i := range score.Tags {
		score.Tags[i].Value = labels[i]
	}
	return labels[len(score.Tags):]
}

// wants reports whether the settings choose a long table's metric.
func (r *reading) wants(metric string) bool {
	wanted, seen := r.metricsSeen[metric]
	if !seen {
		wanted = slices.Contains(r.mapping.Metrics, metric)
		r.metricsSeen[strings.Clone(metric)] = wanted
	}
	return wanted
}

// addDetail keeps a row's cells, unless the last row, of another metric, had the same.
func (r *reading) addDetail(run *run, score *sdk.Score, cells []string) {
	last := &run.lastDetail
	same := last.Case == score.Case && last.Attempt == score.Attempt && len(r.texts) == 0
	for i, column := range r.keep {
		same = same && last.Fields[r.table.Columns[column]] == cells[i]
	}
	if same {
		return
	}
	*last = model.Detail{Case: strings.Clone(score.Case), Attempt: strings.Clone(score.Attempt), Fields: map[string]string{}}
	for i, column := range r.keep {
		if cells[i] != "" {
			last.Fields[r.table.Columns[column]] = strings.Clone(cells[i])
		}
	}
	r.addAnswer(last.Fields, cells[len(r.keep):])
	run.AddDetail(*last)
}

// runOf returns the run of a row's system cells and suite cell.
func (r *reading) runOf(cells []string) (*run, error) {
	r.key = r.key[:0]
	for _, cell := range cells {
		r.key = append(append(r.key, cell...), 0)
	}
	if r.lastRun != nil && r.lastRun.key == string(r.key) {
		return r.lastRun, nil
	}
	if r.lastRun = r.runsByKey[string(r.key)]; r.lastRun != nil {
		return r.lastRun, nil
	}
	if len(r.runs) == MaxRuns || !utf8.Valid(r.key) {
		columns := model.List(r.names(r.labels[:len(cells)]))
		if len(r.runs) == MaxRuns {
			return nil, fmt.Errorf("the cells of %s split the file into more than the limit of %d runs; list a column in ignore if it names no system or suite", columns, MaxRuns)
		}
		return nil, fmt.Errorf("a cell of %s is not UTF-8; save the file as UTF-8", columns)
	}
	r.lastRun = &run{RunWriter: r.source.NewRun(), key: string(r.key), stated: map[string]bool{}}
	r.runs, r.runsByKey[r.lastRun.key] = append(r.runs, r.lastRun), r.lastRun
	names := strings.Split(r.lastRun.key, "\x00")
	if r.lastRun.Suite.Name = r.mapping.Suite; r.suite != none {
		r.lastRun.Suite.Name = cmp.Or(ingest.DistinctName(names[len(r.systems)]), r.mapping.Suite)
	}
	var system []string
	for _, name := range names[:len(r.systems)] {
		if r.mapping.SystemColumn == "" && isSentence(name) {
			name = "id-" + digest(name) // in chat data, a column named system holds the system prompt
		}
		if name != "" {
			system = append(system, ingest.DistinctName(name))
		}
	}
	r.lastRun.System.Name = cmp.Or(strings.Join(system, " "), r.source.System)
	for _, metric := range r.metrics {
		r.lastRun.DescribeMetric(metric)
	}
	return r.lastRun, nil
}

func (r *reading) names(columns []int) []string {
	names := make([]string, len(columns))
	for i, column := range columns {
		names[i] = r.table.Columns[column]
	}
	return names
}
