package scorefile

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/evpipe/evpipe/core/ingest/table"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/sdk"
	"github.com/evpipe/evpipe/core/x/suggest"
)

var (
	noteMixed        = model.Define("table.mixed_columns", "these columns hold more text than scores, and were not read as metrics: {columns}", "columns")
	noteNumbered     = model.Define("table.numbered_cases", "no column names the case, so cases are numbered by row; a comparison cannot check that two files list the same cases, so add an id column")
	noteRepeats      = model.Define("table.repeats", "no column names the attempt, so the {rows} that came again for a case counted as repeats of it", "rows")
	noteUneven       = model.Define("table.uneven", "some cases have no row for some metrics, and a rule counts those scores as missing; if some apply to only some cases, set sparse = true")
	noteErrored      = model.Define("table.errored", `the column "{column}" reports an error in {rows} of the file, so those scores are missing; if the scores are valid, list the column in ignore`, "column", "rows")
	noteRowIDs       = model.Define("table.row_ids", `"{column}" only numbers the rows, so "{case}" names the case; set case = "{column}" if each row is a case`, "column", "case")
	notePlaceholders = model.Define("table.placeholders", `"{column}" is 0 in each of the {rows} that failed, so those scores are missing; if the zeros are real scores, set ignore = [{marks}]`, "column", "rows", "marks")
	noteTotals       = model.Define("table.totals", "left out as totals: {rows}", "rows")
)

// check holds the whole table to the plan.
func (r *reading) check() (err error) {
	if len(r.runs) == 0 {
		return errors.New("the table has no rows but totals")
	}
	if err := r.checkCells(); err != nil {
		return err
	}
	isScored := func(column int) bool {
		return r.tallies.tallies[column].values() > 0 || r.mapping.isAsked(r.table.Columns[column])
	}
	if r.metric == none && !slices.ContainsFunc(r.values, isScored) && len(scoresWithin(r.table)) > 0 {
		return noScoresError{errors.New("no column has a score")}
	}
	if err := r.checkLoneRecord(); err != nil {
		return err
	}
	for _, name := range r.mapping.Metrics {
		if r.metric != none && !r.metricsSeen[name] {
			seen := slices.Sorted(maps.Keys(r.metricsSeen))
			return fmt.Errorf("metrics names %q, but the file has %s.%s", name, model.List(seen), suggest.Hint(name, seen))
		}
	}
	if err := r.checkSpellings(); err != nil {
		return err
	}
	for _, metric := range slices.Sorted(maps.Keys(r.facts)) {
		if err := r.checkPercent(metric, r.facts[metric]); err != nil {
			return err
		}
	}
	if r.repeats, err = r.checkRepeats(); err != nil {
		return err
	}
	return r.checkDrift()
}

// checkLoneRecord refuses to take a whole run for one case.
func (r *reading) checkLoneRecord() error {
	m, path := r.mapping, listOfCases(r.table)
	holder, _, _ := strings.Cut(path, ".")
	isSettled := m.MetricOf != nil || m.OnlyCase != "" || m.Case != "" || len(m.Metrics) > 0 || slices.Contains(m.Ignore, holder)
	// A summary may give its figures for each topic too.
	isSummary := m.figures && !slices.ContainsFunc(r.table.Shape.Lists, func(list table.List) bool { return list.Path == path && namesCases(list) })
	if path == "" || isSettled || isSummary || m.flattened.has(holder) && r.naming != none && !r.guessed {
		return nil
	}
	return fmt.Errorf("the file is one record with more records within it; if those are not cases, set ignore = [%q]", holder)
}

// finish says on each run what was assumed, and why it may not be whole.
func (r *reading) finish() error {
	var notes []model.Note
	mixed := slices.DeleteFunc(slices.Clone(r.others), func(column int) bool {
		t := &r.tallies.tallies[column]
		return t.numbers() == 0 || !t.mostlyText()
	})
	if len(mixed) > 0 {
		notes = append(notes, noteMixed.With(model.List(r.sealedNames(mixed))))
	}
	if r.naming == none && r.mapping.OnlyCase == "" && !r.mapping.figures {
		notes = append(notes, noteNumbered.With())
	}
	if r.rowID != none {
		notes = append(notes, noteRowIDs.With(r.table.Columns[r.rowID], r.table.Columns[r.naming]))
	}
	if copies := len(r.mapping.skip); copies > 0 {
		notes = append(notes, noteCached.With(model.Count(copies, "row"), r.table.Columns[r.cached]))
	} else if r.cached != none && r.tallies.tallies[r.cached].ones > 0 {
		notes = append(notes, noteFromCache.With(r.table.Columns[r.cached], model.Count(r.tallies.tallies[r.cached].ones, "row")))
	}
	if r.repeats > 0 {
		notes = append(notes, noteRepeats.With(model.Count(r.repeats, "row")))
	}
	for i, m := range r.markers {
		if r.errored[i] > 0 {
			notes = append(notes, noteErrored.With(r.mapping.sealedName(r.table.Columns[m.column]), model.Count(r.errored[i], "row")))
		}
	}
	for _, column := range r.placeholders {
		notes = append(notes, notePlaceholders.With(r.mapping.sealedName(r.table.Columns[column]), model.Count(r.tallies.tallies[column].doubted, "row"), model.List(r.doubting())))
	}
	if r.totals > 0 {
		notes = append(notes, noteTotals.With(model.Count(r.totals, "row")))
	}
	if column := r.table.OpenEnd; column != "" && slices.Contains(r.names(r.values), column) {
		notes = append(notes, model.OpenEnd.With(column))
	}
	incomplete := r.whyPartial()
	for _, run := range r.runs {
		run.Notes, run.Incomplete = slices.Clone(notes), slices.Clone(incomplete)
	}
	if err := r.addAbsent(); err != nil {
		return err
	}
	for _, run := range r.runs {
		if !r.mapping.Sparse {
			MarkIfUneven(run.RunWriter)
		}
		for _, metric := range run.Scored() {
			if r.metric != none {
				metric = describe(metric.Name)
			}
			if facts := r.facts[metric.Name]; facts != nil && facts.scaled {
				metric.Range = &facts.scale
			}
			run.DescribeMetric(metric)
		}
	}
	return nil
}

func (r *reading) sealedNames(columns []int) (names []string) {
	for _, name := range r.names(columns) {
		names = append(names, r.mapping.sealedName(name))
	}
	return names
}

// doubting names the markers that may have cast doubt on a row.
func (r *reading) doubting() (names []string) {
	for _, m := range r.markers {
		if !m.isOnlyMark() && m.style != errorText {
			names = append(names, r.mapping.sealedName(r.table.Columns[m.column]))
		}
	}
	return names
}

// MarkIfUneven makes a row that is absent count as an empty one would: a scorer that breaks often writes neither.
func MarkIfUneven(run *sdk.RunWriter) {
	if run.Uneven = !run.MetricsAgree(); run.Uneven {
		run.AddNote(noteUneven.With())
	}
}

// checkSpellings refuses a metric, system or suite that is spelled in two ways,
// since the rows of one spelling would escape a rule on the other.
func (r *reading) checkSpellings() error {
	names := map[string][]string{}
	if r.metric != none {
		names["metric"] = slices.Sorted(maps.Keys(r.metricsSeen))
	}
	for _, run := range r.runs {
		names["system"], names["suite"] = append(names["system"], run.System.Name), append(names["suite"], run.Suite.Name)
		for _, metric := range run.Scored() {
			names["metric"] = append(names["metric"], metric.Name)
		}
	}
	for _, what := range slices.Sorted(maps.Keys(names)) {
		if err := checkSpelledAlike(what, names[what]); err != nil {
			return err
		}
	}
	return nil
}

func checkSpelledAlike(what string, names []string) error {
	spellings := map[string]string{}
	for _, name := range names {
		if other, seen := spellings[lookalike(name)]; seen && other != name {
			return fmt.Errorf("%+q and %+q look like one %s; spell it the same way in every row, or rename one", other, name, what)
		}
		spellings[lookalike(name)] = name
	}
	return nil
}

// checkCells refuses the first cell of a metric that is no score.
func (r *reading) checkCells() error {
	var all tally
	columns := r.values
	if len(r.mapping.bySecond) > 0 {
		columns = []int{r.values[0], r.second}
	}
	for _, column := range columns {
		all.merge(&r.tallies.tallies[column])
	}
	notScore := "is neither a number in plain digits nor a word such as true or fail; correct it, or leave it empty if there is no score"
	if r.metric == none {
		notScore += ". If the column is no metric, list it in ignore"
	}
	problems := [kinds]string{text: notScore, nested: notScore, grouped: "has a thousands separator; save the numbers without one"}
	const commaIsUnclear = `has a comma; set decimal = "," if that is the decimal mark throughout, or else save the numbers without thousands separators`
	switch decimal := r.mapping.Decimal; {
	case decimal == ",":
		problems[pointed] = "has a point, but the decimal mark is a comma; save the numbers without thousands separators"
	case decimal == "" && all.count[comma] > 0 && all.count[pointed] > 0:
		problems[comma] = "has a decimal comma, but other scores have a point; save all with one decimal mark and no thousands separator"
	case decimal == "." || all.count[comma] == 0:
		problems[comma], problems[eitherComma] = commaIsUnclear, commaIsUnclear
	}
	var first error
	firstRow := 0
	for _, column := range columns {
		t := &r.tallies.tallies[column]
		// Among other numbers, N or F may as well stand for no score or for a grade.
		if problems[fine], problems[loose] = "", ""; t.hasVagueLetters() || r.metric == none && t.rest > 0 {
			problems[fine], problems[loose] = notScore, notScore
		}
		for k, problem := range problems {
			if problem != "" && t.count[k] > 0 && (first == nil || t.first[k] < firstRow) {
				firstRow = t.first[k]
				first = fmt.Errorf("%s: the cell in column %q %s", r.table.Place(firstRow), r.table.Columns[column], problem)
			}
		}
	}
	return first
}
