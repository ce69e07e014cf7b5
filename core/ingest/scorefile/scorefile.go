// Package scorefile turns a table into runs of scores. A table is long, with
// a row for each score, or wide, with a column for each metric. What the
// settings leave open is told from the columns' names and from all their cells.
package scorefile

import (
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/evpipe/evpipe/core/ingest/table"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/sdk"
	"github.com/evpipe/evpipe/core/x/fileio"
)

// Settings are those that every importer of tables has. Embed it.
type Settings struct {
	Path         sdk.Files `json:"path" required:"true" doc:"The files to read. Each gives its own runs."`
	Case         string    `json:"case" doc:"The column that names the case."`
	Attempt      string    `json:"attempt" doc:"The column that tells the repeats of a case apart."`
	Cluster      string    `json:"cluster" doc:"The column that groups cases that are not independent."`
	Metrics      []string  `json:"metrics" doc:"The metrics to read. By default, all that look like scores."`
	Tags         []string  `json:"tags" doc:"Columns to store with each score, for slicing."`
	Keep         []string  `json:"keep" doc:"Columns to copy into the bundle, so that failing cases can be read."`
	Answer       string    `json:"answer" doc:"The column that holds the system's answer, which labels from evpipe label are tied to."`
	Ignore       []string  `json:"ignore" doc:"Columns, and keys beside the rows, to skip, whatever they hold."`
	System       string    `json:"system" doc:"The system's name, where no column gives one."`
	SystemColumn string    `json:"system_column" doc:"The column that names the system. Each system is a run."`
	Suite        string    `json:"suite" doc:"The suite's name, where no column gives one."`
	SuiteColumn  string    `json:"suite_column" doc:"The column that names the suite. Each suite is a run."`
	Delimiter    string    `json:"delimiter" doc:"The character between cells, if it is not a comma, tab, semicolon or bar."`
	Decimal      string    `json:"decimal" doc:"The decimal mark, a point or a comma, for a file that does not show which it has."`
	Sheet        string    `json:"sheet" doc:"In a workbook, the sheet to read, if more than one holds a table."`
	Rows         []string  `json:"rows" doc:"In a JSON object, the paths to the records, such as report.cases. A * stands for any key."`
	PoolRuns     bool      `json:"pool_runs" doc:"Treat all rows of a case as attempts, even if their times or scores suggest that several runs were appended to one file."`
	Totals       string    `json:"totals" default:"refuse" oneof:"refuse,skip,case" doc:"What to do with a row that is named like a total or an average."`
}

// Validate checks the settings that need no file.
func (s *Settings) Validate() error {
	switch {
	case len(s.Delimiter) > 1 || strings.ContainsAny(s.Delimiter, "\" \r\n\x00"):
		return sdk.BadSetting("delimiter", `must be one ASCII character other than a space or a quote, such as ";" or "\t"`)
	case s.Decimal != "" && s.Decimal != "." && s.Decimal != ",":
		return sdk.BadSetting("decimal", `must be "." or ","`)
	}
	return nil
}

// A Verdict says whether a column of some name is a metric.
type Verdict int

// The verdicts.
const (
	IfNumbers Verdict = iota // unless most of its cells are text
	Always
	Never
)

// A Mapping says how to read tables.
type Mapping struct {
	Settings
	// Metric and Value name the columns of a long table.
	Metric, Value string
	// Preferences, if it is not nil, lets a table be one of votes between two answers.
	*Preferences
	// Sparse says that a metric applies only to the cases that have a row for it.
	Sparse bool
	// OnlyCase, if it is set, is the case of all rows of a table in which no column names one.
	OnlyCase string
	// MetricOf describes the metric of a column, for a tool whose tables are
	// always wide. If it is nil, a table may be long too, and [Usual] serves.
	MetricOf func(column string) (model.Metric, Verdict)
	// Adjust, if it is not nil, corrects each score for a known fault of the tool.
	Adjust func(score float64) float64
	// Check, if it is not nil, can refuse a table by its columns.
	Check func(columns []string) error
	// Tools describe the tables of some programs.
	Tools []Tool
	// Named and Preview are those of [sdk.Import].
	Named   []model.NamedMetric
	Preview bool

	findings
}

// findings are what one pass over a table teaches the next.
type findings struct {
	flattened     *nameSet          // the JSON objects whose members are columns
	lists         *nameSet          // those of them that are lists of scorers
	tool          Tool              // empty for a table of no known tool
	mains         map[string]string // by scorerPath, the member that is the score
	minimised     map[string]bool   // by scorerPath
	idsNumberRows bool
	byRater       bool            // a case has a row for each rater, who is its attempt
	figures       bool            // the table is a summary
	bySecond      map[string]bool // the metrics whose scores are in plan.second
	skip          map[int]bool    // the cached copies of other rows, by number
}

// A nameSet is safe for concurrent use, and may be nil.
type nameSet struct{ names sync.Map }

func (s *nameSet) has(name string) (found bool) {
	if s != nil {
		_, found = s.names.Load(name)
	}
	return found
}

// Import reads each file into its runs.
func (m *Mapping) Import(in *sdk.Import) error {
	m.Named, m.Preview = in.Named, in.Preview
	return in.EachFile(m.Path, func(f sdk.File) error {
		return m.Read(Source{
			Open:    func() (io.ReadCloser, error) { return Open(in, f) },
			NewRun:  func() *sdk.RunWriter { return in.NewRun(f) },
			System:  m.defaultSystem(f),
			Account: func(fields []model.Field) error { return in.Account(f.Name, fields) },
		})
	})
}

// Open opens a file for [table.Open].
func Open(in *sdk.Import, f sdk.File) (io.ReadCloser, error) {
	raw, err := in.Open(f)
	if err != nil {
		return nil, err
	}
	var start [4]byte
	if n, _ := raw.ReadAt(start[:], 0); table.IsBinary(start[:n]) { // reading the text reports any error
		return raw, nil
	}
	raw.Close()
	return in.OpenText(f)
}

// A Source is one table, and where its runs go.
type Source struct {
	Open   func() (io.ReadCloser, error)
	NewRun func() *sdk.RunWriter
	// System is that of rows that name none.
	System string
	// Account, if it is not nil, hears in a preview how the table was read.
	Account func([]model.Field) error
}

// Read reads one table into its runs.
func (m *Mapping) Read(source Source) error {
	own := *m
	t, err := own.open(source.Open)
	if err == nil {
		err = own.read(source, t)
	}
	return explain(t, err)
}

// open opens a table, by the description of its tool if it has one.
func (m *Mapping) open(open func() (io.ReadCloser, error)) (*table.Table, error) {
	m.findings = findings{flattened: new(nameSet), lists: new(nameSet)}
	t, err := table.Open(open, m.options())
	if t == nil || m.Metric != "" || m.Value != "" {
		return t, err
	}
	tool := m.toolOf(t)
	if tool == nil {
		return t, err
	}
	if m.tool, m.PoolRuns = *tool, m.PoolRuns || tool.OneRun; tool.Rows == "" {
		return t, err
	}
	return table.Open(open, m.options())
}

// read reads a table once, and again in the rare case that all of its rows show something that the first did not.
func (m *Mapping) read(source Source, t *table.Table) error {
	if isPoll, err := m.readVotes(source, t); isPoll || err != nil {
		return err
	}
	r, err := m.settle(source, t)
	again := func() {
		r.discard()
		r, err = m.settle(source, t)
	}
	if err == nil && r.idsNumberRows() {
		m.idsNumberRows = true
		if again(); err == nil && (r.naming == none || r.guessed && r.input != none) {
			return fmt.Errorf("each row has its own %q though the attempts recur, so that column may only number the rows; "+
				"name the column of the case in case, as in case = %[1]q if it is that one", t.Columns[r.rowID])
		}
	}
	if err == nil {
		if m.figures, m.bySecond = r.isSummary(), r.metricsInSecond(); m.figures || m.bySecond != nil {
			again()
		}
	}
	if err != nil {
		return err
	}
	if err := r.check(); err != nil {
		if rater := r.raterColumn(); rater != "" {
			r.discard()
			m.Attempt, m.byRater = rater, true
			return m.read(source, t)
		}
		return err
	}
	if m.skip, err = r.cachedCopies(); err == nil && len(m.skip) > 0 {
		if again(); err == nil {
			err = r.check()
		}
	}
	if err != nil {
		return err
	}
	if err := r.finish(); err != nil || !m.Preview || source.Account == nil {
		return err
	}
	return source.Account(r.fields())
}

// settle plans from the first rows, and reads until all rows call for the same plan. So the order of rows decides
// nothing.
func (m *Mapping) settle(source Source, t *table.Table) (*reading, error) {
	tallies, err := survey(t, sampleRows)
	if err != nil {
		return nil, err
	}
	m.findDirections(t)
	p, err := m.check(t, tallies)
	if err != nil {
		if tallies, err = survey(t, allRows); err != nil {
			return nil, err
		}
		if p, err = m.check(t, tallies); err != nil {
			return nil, err
		}
	}
	// The cells decide on the markers, and these on the placeholders.
	const mostPasses = 4
	for pass := 1; ; pass++ {
		r := m.newReading(source, t, p)
		if err := r.read(); err != nil {
			return nil, err
		}
		tallies = r.allTallies(tallies)
		if p, err = m.check(t, tallies); err != nil {
			return nil, err
		}
		if pass == mostPasses || reflect.DeepEqual(p, r.plan) {
			r.tallies.tallies = tallies
			return r, nil
		}
		r.discard()
	}
}

// metricsInSecond returns the metrics of a long table that have scores only in its second column of them.
func (r *reading) metricsInSecond() (metrics map[string]bool) {
	for metric, facts := range r.facts {
		if facts.second && !facts.filled {
			if metrics == nil {
				metrics = map[string]bool{}
			}
			metrics[metric] = true
		}
	}
	return metrics
}

func (m *Mapping) check(t *table.Table, tallies []tally) (*plan, error) {
	if m.Check != nil {
		if err := m.Check(t.Columns); err != nil {
			return nil, err
		}
	}
	return m.plan(t.Columns, tallies)
}

const (
	sampleRows = 200
	allRows    = -1
)

var errEnough = errors.New("enough rows are read")

// survey tallies every column over the first rows.
func survey(t *table.Table, limit int) ([]tally, error) {
	var all tallyByName
	found := false
	err := table.Map(t, func(rows *table.Rows) (*batch, error) {
		b := new(batch)
		for ; b.rows != limit && rows.Next(); b.rows++ {
			b.tallyFrom(0, rows)
		}
		b.columns = rows.Columns
		return b, nil
	}, func(b *batch) error {
		all.merge(t, b)
		if found = found || b.rows > 0; found && limit != allRows {
			return errEnough
		}
		return nil
	})
	switch {
	case err != nil && !errors.Is(err, errEnough):
		return all.tallies, err
	case !found:
		return all.tallies, errors.New("the table has no rows")
	}
	return all.tallies, nil
}

// setNames returns the names of columns that the settings give.
func (m *Mapping) setNames() []string {
	return slices.Concat([]string{m.Case, m.Metric, m.Value, m.Attempt, m.Cluster, m.SystemColumn, m.SuiteColumn, m.Answer}, m.Metrics, m.Tags, m.Keep)
}

func (m *Mapping) isSet(column string) bool {
	folded := Fold(column)
	return folded != "" && slices.ContainsFunc(m.setNames(), func(name string) bool { return Fold(name) == folded })
}

// isScore reports whether a cell may be a score, and is no label such as a case's number.
func (m *Mapping) isScore(column, cell string) bool {
	_, k := parseCell(cell)
	labels := slices.Concat([]string{m.Case, m.Metric, m.Attempt, m.Cluster, m.SystemColumn, m.SuiteColumn}, m.Tags)
	return k != absent && k != text && k != nested && !neverScores(column) && !isAmong(column, clusterNames) && !Has(labels, column)
}

func (m *Mapping) options() table.Options {
	options := table.Options{
		Known: func(name string) bool {
			const longestName = 200
			return len(name) <= longestName && (isAmong(name, caseNames, looseCaseNames, inputNames, metricNames, valueNames) || m.isSet(name))
		},
		Flatten:     m.flattens,
		FlattenList: m.flattensList,
		MayNest:     func(name string) bool { return isAmong(name, scorerLists) || m.flattens(name) },
		Lists:       listNames,
		Rows:        m.Rows,
		NoRows:      slices.Concat(setupKeys, m.Ignore, strings.Fields(m.tool.NoRows)),
		Sheet:       m.Sheet,
		Ignores:     func(column string) bool { return Has(m.Ignore, column) },
		IsScore:     m.isScore,
		NamesScore:  namesScore,
		Whole: func(name string) bool {
			return m.isSet(name) || m.wantsAnswers() || !isAmong(name, textNames, proseNames)
		},
	}
	if len(m.Rows) == 0 {
		options.Rows = strings.Fields(m.tool.Rows)
	}
	if !slices.Contains(m.Ignore, m.tool.MoreRows) {
		options.MoreRows = strings.Fields(m.tool.MoreRows)
	}
	if m.Delimiter != "" {
		options.Delimiter = m.Delimiter[0]
	}
	return options
}

// defaultSystem names the system of rows that have none. Several files are told apart by name.
func (m *Mapping) defaultSystem(f sdk.File) string {
	if m.System != "" || len(m.Path) == 1 {
		return m.System
	}
	return fileio.Stem(f.Name)
}
