package scorefile

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/evpipe/evpipe/core/ingest"
	"github.com/evpipe/evpipe/core/ingest/jsonio"
	"github.com/evpipe/evpipe/core/ingest/table"
	"github.com/evpipe/evpipe/core/model"
)

// A batch is one part of a table, parsed. Its strings point into the file's text.
type batch struct {
	rows    int
	ids     []string
	labels  []string  // for each row, the cells of reading.labels
	digests []string  // for each row, that of its input, if the table has one
	values  []float64 // for each row, the cells of plan.values
	keys    []uint64  // for each row, its key, if repeats are watched for

	tries []try // for each row, if a column marks cached answers

	lastCell        string // behind the last of ids
	columns         []string
	tallies         []tally
	census          census
	facts           factsByMetric
	errored         []int // the rows that each marker marks
	totals, headers int

	marks     rowMarks          // of the present row
	markers   map[string]marker // by the path of a member
	lastMarks []cellSign        // for each marker
	parser    jsonio.Parser
}

var batches = sync.Pool{New: func() any { return new(batch) }}

func newBatch(columns int) *batch {
	b := batches.Get().(*batch)
	*b = batch{
		ids: b.ids[:0], labels: b.labels[:0], digests: b.digests[:0], values: b.values[:0], keys: b.keys[:0],
		tallies: append(b.tallies[:0], make([]tally, columns)...), facts: factsByMetric{}, markers: map[string]marker{},
		census: census{cases: b.census.cases[:0]},
	}
	return b
}

// tallyFrom tallies a row's cells from a column on.
func (b *batch) tallyFrom(first int, rows *table.Rows) {
	for column := first; column < len(rows.Columns); column++ {
		if column == len(b.tallies) {
			b.tallies = append(b.tallies, tally{})
		}
		b.tallies[column].add(cellOf(rows, column), rows.Number)
	}
}

// cellOf returns a cell that may be a score. Only a short one is worth unescaping, as Python escapes a tick in JSON.
func cellOf(rows *table.Rows, column int) string {
	const longestEscaped = 6 * longestWord / 2
	if cell := rows.Raw(column); len(cell) > longestEscaped {
		return cell
	}
	return rows.Text(column)
}

// parse runs on any core, and so changes nothing in r.
func (r *reading) parse(rows *table.Rows) (*batch, error) {
	known := len(rows.Columns)
	b := newBatch(known)
	b.errored, b.lastMarks = make([]int, len(r.markers)), make([]cellSign, len(r.markers))
	for rows.Next() {
		if r.mapping.skip != nil && r.mapping.skip[rows.Number] {
			continue
		}
		if skip, err := r.screen(rows); err != nil {
			return nil, fmt.Errorf("%s: %w", r.table.Place(rows.Number), err)
		} else if skip {
			b.totals++
			continue
		}
		id := r.caseOf(b, rows)
		b.ids = append(b.ids, id)
		b.labels = appendLabels(b.labels, rows, r.labels)
		labels := b.labels[len(b.labels)-len(r.labels):]
		if len(r.markers) > 0 {
			r.readMarks(b, rows)
		}
		r.readValues(b, rows, labels)
		for _, column := range r.tallied {
			b.tallies[column].add(cellOf(rows, column), rows.Number)
		}
		if len(rows.Columns) > known {
			b.tallyFrom(known, rows)
		}
		if r.watched {
			b.keys = append(b.keys, r.keyOf(id, labels))
		}
		if r.mayNumberRows {
			r.count(b, rows, id, labels)
		}
		if r.cached != none {
			flag, _ := parseCell(cellOf(rows, r.cached))
			b.tries = append(b.tries, try{row: rows.Number, cached: flag == 1})
		}
		b.rows++
	}
	b.columns, b.headers = rows.Columns, rows.Headers
	return b, nil
}

// readValues adds a row's scores to b, and what it says of their metrics.
func (r *reading) readValues(b *batch, rows *table.Rows, labels []string) {
	isMarked := b.marks.all || b.marks.doubt || len(b.marks.subjects) > 0
	for i, column := range r.values {
		var metric string
		if r.metric == none {
			metric = r.metrics[i].Name
		} else if metric = labels[r.unrepeated-1]; r.mapping.bySecond != nil && r.mapping.bySecond[metric] {
			column = r.second
		}
		cell := cellOf(rows, column)
		value := b.tallies[column].add(cell, rows.Number)
		for _, pair := range r.needs {
			if pair[0] == column {
				bound, _ := parseCell(cellOf(rows, pair[1]))
				value = min(value, bound)
			}
		}
		if len(r.scales) > 0 || r.second != none || b.tallies[column].percent {
			r.readFacts(b, rows, metric, column, value)
		}
		if isMarked && r.isUngraded(b, metric, column, value) {
			value = model.Missing() // a script's 0 for an error would help to meet a ceiling
		} else if r.mapping.Adjust != nil {
			value = r.mapping.Adjust(value)
		}
		b.values = append(b.values, value)
	}
}

func (r *reading) readFacts(b *batch, rows *table.Rows, metric string, column int, value float64) {
	facts := metricFacts{filled: !model.IsMissing(value)}
	if facts.percent = facts.filled && strings.HasSuffix(rows.Raw(column), "%"); facts.percent {
		facts.highest = value
	}
	for _, s := range r.scales {
		if s.value == column {
			facts.scale, facts.scaled = s.read(rows)
		}
	}
	if r.second != none {
		second, _ := parseCell(cellOf(rows, r.second))
		facts.second = !model.IsMissing(second)
	}
	b.facts.add(metric, facts)
}

// isUngraded reports whether the marks on a row void one of its scores.
func (r *reading) isUngraded(b *batch, metric string, column int, value float64) bool {
	if t := &b.tallies[column]; b.marks.doubt && !model.IsMissing(value) {
		if t.doubted++; value == 0 {
			t.doubtedZeros++
		}
	}
	// People's labels stand where the judge broke, and so does the count of errors itself.
	if r.mapping.holdsLabels(metric) ||
		slices.ContainsFunc(r.markers, func(m marker) bool { return m.column == column && m.isOnlyMark() }) {
		return false
	}
	return b.marks.all || b.marks.doubt && slices.Contains(r.placeholders, column) ||
		len(b.marks.subjects) > 0 && (slices.Contains(b.marks.subjects, subjectOf(wordsOf(metric))) || slices.Contains(b.marks.subjects, r.scorers[column]))
}

func appendLabels(labels []string, rows *table.Rows, columns []int) []string {
	for _, column := range columns {
		labels = append(labels, composed(rows.Text(column)))
	}
	return labels
}

// screen refuses a row that is no case, or says that the settings skip it.
func (r *reading) screen(rows *table.Rows) (skip bool, err error) {
	if r.checkTotals && (rows.SumsUp || r.naming != none && isTotal(rows.Raw(r.naming), true) || r.naming != 0 && isTotal(rows.Raw(0), false)) {
		if r.mapping.Totals == "skip" {
			return true, nil
		}
		return false, errTotal
	}
	if rows.Flaw != nil {
		return false, rows.Flaw
	}
	if r.naming != none && rows.Text(r.naming) == "" {
		return false, fmt.Errorf("column %q is empty, so the row names no case; fill it in, or remove the row if it holds totals or units", rows.Columns[r.naming])
	}
	if r.metric != none && rows.Text(r.metric) == "" {
		return false, fmt.Errorf("column %q is empty, so the row names no metric; fill it in, or remove the row", rows.Columns[r.metric])
	}
	return false, nil
}

// caseOf returns a row's case id, or "" if rows are numbered. It adds the input's digest to b.
func (r *reading) caseOf(b *batch, rows *table.Rows) (id string) {
	if r.input != none {
		id = digest(rows.Text(r.input))
		b.digests = append(b.digests, id)
	}
	if r.id == none {
		return id
	}
	// The last row's case is often this one's.
	cell := rows.Text(r.id)
	if len(b.ids) > 0 && cell == b.lastCell {
		return b.ids[len(b.ids)-1]
	}
	if b.lastCell, id = cell, composed(cell); !mayBePrivate(id) {
		return id
	}
	return ingest.DistinctName(id)
}

// mayBePrivate reports whether a case's id may be a path, an address or a text.
// It spares most ids the search for one.
func mayBePrivate(id string) bool {
	const longestID = 64
	found := len(id) > longestID || strings.HasPrefix(id, "sk-")
	for i := 0; i < len(id) && !found; i++ {
		found = marksPrivate[id[i]]
	}
	return found
}

var marksPrivate = func() (marks [256]bool) {
	for c := range marks {
		marks[c] = c == '/' || c == '\\' || c == '=' || c < ' '
	}
	return marks
}()

// digest stands for a text without revealing it, whichever line ends and Unicode form it was saved with.
func digest(text string) string {
	if text == "" {
		return ""
	}
	return ingest.Digest(composed(strings.ReplaceAll(text, "\r\n", "\n")))
}

// A tallyByName sums the tallies of batches, each of which may have added its own columns.
type tallyByName struct {
	tallies []tally
	index   map[string]int
}

func (all *tallyByName) merge(t *table.Table, b *batch) {
	if all.index == nil {
		all.index = map[string]int{}
	}
	for column := len(all.tallies); column < len(t.Columns); column++ {
		all.index[t.Columns[column]], all.tallies = column, append(all.tallies, tally{})
	}
	inOrder := slices.Equal(b.columns, t.Columns[:len(b.columns)])
	for i := range b.tallies {
		column := i
		if !inOrder {
			column = all.index[b.columns[i]]
		}
		all.tallies[column].merge(&b.tallies[i])
	}
}
