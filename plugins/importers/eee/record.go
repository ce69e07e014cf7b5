package eee

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/evpipe/evpipe/core/check/cases"
	"github.com/evpipe/evpipe/core/ingest"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/sdk"
)

var (
	noRows        = model.Define("eee.no_rows", "the record has no per-sample rows for this evaluation, so it has summary figures and no scores for a rule to read")
	noAggregate   = model.Define("eee.no_aggregate", "no aggregate file was found for these rows, so evpipe cannot tell whether rows were lost; put the aggregate beside them, or set expect_cases")
	altered       = model.Define("eee.checksum", "{file} does not have the checksum that its aggregate states", "file")
	unstated      = model.Define("eee.unstated", "the aggregate has no result for the rows of {metric}", "metric")
	lacksSamples  = model.Define("eee.lacks_samples", "{count} that the aggregate lists have no row, the first being {case}", "count", "case")
	notMean       = model.Define("eee.not_mean", "{metric} is not the mean of its rows, so it is shown as a summary figure, which no rule can pass on", "metric")
	briefLatency  = model.Define("eee.brief_latency", "latency_ms is less than generation_time_ms on average, so latency_s is not the total time of an answer; see generation_time_s")
	twoNames      = model.Define("eee.two_names", "the rows of {metric} do not all have the same evaluation_name", "metric")
	anotherSystem = model.Define("eee.another_system", "some rows are of another model than the first row")
)

// maxColumns is the limit on the different results that a file's rows name.
const maxColumns = 100_000

// A record is an aggregate with its rows. Either may be nil.
type record struct {
	in        *sdk.Import
	keep      ingest.Keep
	aggregate *aggregate
	rows      *sdk.File

	suites  []*suite
	byKey   map[[2]string]*suite  // by model and evaluation_name
	columns map[[3]string]*column // by the rows' model, evaluation_name and result id

	firstModel string
	rowCount   int
	damage     ingest.Damage
	altered    bool
}

// A suite is one evaluation_name, and gives one run.
type suite struct {
	run     *sdk.RunWriter
	table   ingest.Table
	results []*result
	columns []*column
}

// A column is the rows of one metric.
type column struct {
	suite *suite
	// key names the column in the table. Rows with no result id are kept apart from those with one.
	key, metric string
	hasID       bool
	// candidates are the results that the rows may be behind. Without an id there can be several.
	candidates []*result
	repeats    map[int]int // by the row of a sample's first attempt
}

func (r *record) read() error {
	if r.isExport() {
		return r.restore()
	}
	r.byKey, r.columns = map[[2]string]*suite{}, map[[3]string]*column{}
	if a := r.aggregate; a != nil {
		for _, result := range a.results {
			s := r.suite(a.system, result.name+result.split, a.suite(result))
			s.results = append(s.results, result)
		}
	}
	if r.rows != nil {
		if err := r.readRows(r.readLines); err != nil {
			return err
		}
	}
	if len(r.suites) == 0 {
		return fmt.Errorf("%s: line %d: %w", r.rows.Name, r.damage.First, r.damage.Cause)
	}
	faults := r.faults()
	for _, s := range r.suites {
		s.run.Incomplete = append(s.run.Incomplete, faults...)
		r.write(s)
	}
	return nil
}

func (r *record) suite(system, name, suiteName string) *suite {
	key := [2]string{system, name}
	if r.byKey[key] == nil {
		s := &suite{run: r.in.NewRun()}
		s.run.System.Name, s.run.Suite.Name = ingest.SafeName(system), ingest.DistinctName(suiteName)
		r.byKey[key], r.suites = s, append(r.suites, s)
	}
	return r.byKey[key]
}

func (r *record) columnOf(parsed row) (*column, error) {
	key := [3]string{parsed.model, parsed.name, parsed.resultID}
	if c := r.columns[key]; c != nil {
		return c, nil
	}
	if len(r.columns) == maxColumns {
		return nil, fmt.Errorf("the rows name more than the limit of %d results", maxColumns)
	}
	if len(r.columns) == 0 {
		r.firstModel = parsed.model
	}
	c := &column{key: strconv.Itoa(len(r.columns)), metric: metricName(cmp.Or(parsed.resultID, parsed.name)), hasID: parsed.resultID != "", repeats: map[int]int{}}
	if a := r.aggregate; a != nil && parsed.model == r.firstModel {
		c.candidates = a.candidates(parsed, len(r.columns) == 0)
	}
	switch {
	case len(c.candidates) > 0:
		c.suite = r.byKey[[2]string{r.aggregate.system, c.candidates[0].name + c.candidates[0].split}]
		if len(c.candidates) == 1 {
			c.metric = c.candidates[0].metric()
		} else {
			c.metric = metricName(c.candidates[0].name)
		}
	default:
		c.suite = r.suite(parsed.model, parsed.name, parsed.name)
	}
	r.columns[key], c.suite.columns = c, append(c.suite.columns, c)
	return c, nil
}

// candidates returns the results that a row may be behind.
func (a *aggregate) candidates(parsed row, isFirst bool) []*result {
	matching := func(matches func(*result) bool) []*result {
		return slices.DeleteFunc(slices.Clone(a.results), func(r *result) bool { return !matches(r) })
	}
	if parsed.resultID != "" {
		found := matching(func(r *result) bool { return r.id == parsed.resultID })
		if len(found) > 1 { // an id such as "accuracy" may serve several evaluations
			return matching(func(r *result) bool { return r.id == parsed.resultID && r.name == parsed.name })
		}
		return found
	}
	found := matching(func(r *result) bool { return r.name == parsed.name })
	if len(found) == 0 && isFirst {
		// Early converters give the rows another name than the aggregate, and the first scorer's values.
		return matching(func(r *result) bool { return r.name == a.results[0].name })
	}
	return found
}

// faults returns what is wrong with the file of rows as a whole.
func (r *record) faults() []model.Note {
	a := r.aggregate
	if r.rows == nil {
		return nil
	}
	var all sdk.RunWriter // only gathers the reasons
	r.damage.Mark(&all, *r.rows)
	if a == nil {
		return all.Incomplete
	}
	if !model.IsMissing(a.totalRows) {
		ingest.CheckCount(&all, "rows", int(a.totalRows), r.rowCount)
	}
	if r.altered {
		all.MarkIncomplete(altered.With(r.rows.Name))
	}
	for key := range r.columns {
		if key[0] != r.firstModel {
			all.MarkIncomplete(anotherSystem.With())
			break
		}
	}
	return all.Incomplete
}

func (r *record) write(s *suite) {
	defer s.run.Flush()
	if r.rows != nil {
		r.in.AddSource(s.run, *r.rows)
	}
	if a := r.aggregate; a == nil {
		s.run.AddNote(noAggregate.With())
	} else if r.in.AddSource(s.run, a.file); a.evaluator.Name != "" {
		s.run.Evaluators = []model.Versioned{a.evaluator}
	}
	if len(s.columns) == 0 {
		s.run.MarkIncomplete(noRows.With())
	}
	scored := map[*result]bool{}
	written := map[string]bool{}
	hasIDs := slices.ContainsFunc(s.columns, func(c *column) bool { return c.hasID })
	for _, c := range s.columns {
		if hasIDs && !c.hasID {
			continue // a sample that no scorer scored gets a made-up score and no id, and stays missing
		}
		if written[c.metric] {
			s.run.MarkIncomplete(twoNames.With(c.metric))
			continue
		}
		written[c.metric] = true
		if r.aggregate != nil && len(c.candidates) == 0 {
			s.run.MarkIncomplete(unstated.With(c.metric))
		}
		if len(c.candidates) > 0 {
			result := c.check()
			if scored[result] = true; result == nil {
				continue
			}
			r.checkSamples(s, result)
			c.noteGrading(result)
		}
		s.table.WriteAs(s.run, c.key, c.metric)
	}
	for i, result := range s.results {
		if !scored[result] {
			ingest.AddFigure(s.run, s.figureName(i), result.score)
		}
	}
	s.writeUsage()
	s.table.NoteErrors(s.run)
}

// noteGrading records a result's judges, and makes its unknown level a missing score.
func (c *column) noteGrading(result *result) {
	run, table, unknown := c.suite.run, &c.suite.table, 0
	if result.judges != "" {
		run.Evaluators = append(run.Evaluators, model.Versioned{Name: c.metric, Version: result.judges})
	}
	for row := range table.Rows {
		if value, _ := table.Get(row, c.key); result.hasUnknown && value == unknownLevel {
			unknown++
			_ = table.Set(row, c.key, model.Missing()) // the cell is there already
		}
	}
	ingest.Ungraded{CountAs: "missing"}.NoteUngraded(run, c.metric, unknown)
}

const unknownLevel = -1

// meanOfKnown averages the rows that do not have the unknown level.
func (c *column) meanOfKnown() float64 {
	var known ingest.Mean
	for row := range c.suite.table.Rows {
		if value, _ := c.suite.table.Get(row, c.key); value != unknownLevel {
			known.Add(value)
		}
	}
	return known.Value()
}

// figureName names a result that has no rows, apart from the others of its evaluation.
func (s *suite) figureName(i int) string {
	result := s.results[i]
	if result.id != "" || len(s.results) == 1 {
		return result.metric()
	}
	return result.metric() + "/" + ingest.DistinctName(cmp.Or(result.label, strconv.Itoa(i+1)))
}

// check returns the result that the rows are behind, or nil if it is not a mean of them.
func (c *column) check() *result {
	run := c.suite.run
	// Producers differ on whether repeats are averaged first, and whether errors count.
	means := []float64{c.meanOfCases(true), c.meanOfCases(false), c.suite.table.Mean(c.key).Value()}
	gives := func(score, scale float64) bool {
		return slices.ContainsFunc(means, func(mean float64) bool { return agrees(score, scale*mean) })
	}
	for _, result := range c.candidates {
		described := result.described
		switch {
		case gives(result.score, 1), result.hasUnknown && agrees(result.score, c.meanOfKnown()):
		case result.isPercent && gives(result.score, 100):
			described.Range = nil // the rows are on another scale
		default:
			continue
		}
		described.Name = c.metric
		if run.DescribeMetric(described); !described.LowerIsBetter {
			cases.DeclareHigher(run, c.metric)
		}
		if rows := len(c.suite.table.Rows); rows < result.samples {
			ingest.CheckCount(run, "samples of "+c.metric, result.samples, rows)
		}
		return result
	}
	result := c.candidates[0]
	if result.isCorpusLevel() {
		run.AddNote(notMean.With(result.metric()))
		return nil
	}
	ingest.CheckMean(run, c.metric, result.score, means[0])
	return result
}

// meanOfCases averages each sample's repeats first, as Inspect does.
func (c *column) meanOfCases(withErrors bool) float64 {
	table := &c.suite.table
	var all ingest.Mean
	for number, first := range table.Rows {
		if first.Extra {
			continue
		}
		var own ingest.Mean
		for repeat := range c.repeats[number] + 1 {
			row := number
			if repeat > 0 {
				row = table.Row(first.Case, strconv.Itoa(repeat+1))
			}
			if value, _ := table.Get(row, c.key); withErrors || !table.Rows[row].Errored {
				own.Add(value)
			}
		}
		all.Add(own.Value())
	}
	return all.Value()
}

// checkSamples looks for the samples that a result lists. The list may cover the record's other splits too.
func (r *record) checkSamples(s *suite, result *result) {
	lacking, first := 0, ""
	for _, id := range result.sampleIDs {
		if !s.table.Has(id, "") && !slices.ContainsFunc(r.suites, func(other *suite) bool { return other.table.Has(id, "") }) {
			lacking, first = lacking+1, cmp.Or(first, id)
		}
	}
	if lacking > 0 && s.run.Complete() {
		s.run.MarkIncomplete(lacksSamples.With(model.Count(lacking, "sample"), first))
	}
}

func (s *suite) writeUsage() {
	s.run.DescribeMetric(generationTime)
	for _, field := range usageFields {
		if s.table.Mean(field.metric).Count > 0 {
			s.table.Write(s.run, field.metric)
		}
	}
	if s.table.Mean(model.Latency.Name).Value() < s.table.Mean(generationTime.Name).Value() {
		s.run.AddNote(briefLatency.With())
	}
}
