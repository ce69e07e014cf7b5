package cases

import (
	"cmp"
	"fmt"
	"iter"
	"maps"
	"math"
	"slices"

	"github.com/evpipe/evpipe/core/internal/intern"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/stats"
)

// maxSlices is the most values that a tag may have for [Metric.Split].
const maxSlices = 1000

// A Metric is the cases of one metric in one run.
type Metric struct {
	model.Metric
	// Absent counts the run's expected cases of which the metric has no trace. They are missing.
	Absent int
	// Min and Max are the extreme scores. With no score, Min is above Max.
	Min, Max float64

	reader *Reader
	// numbers has each row's case until group leaves one for each case, in rising order.
	numbers []uint32
	// starts has each case's first row and then the row count; nil if no case has repeats.
	starts []uint32
	// copies keeps what Copies found.
	copies *int
	// reduced has what ReduceOnce found for each case.
	reduced []stats.Case
	// lean is what retryLean found in the metric that this one case was taken from.
	lean float64

	// These have an entry for each row, or are nil. Zero stands for none.
	values             []float64
	clusters, attempts []uint32
	gradings           []uint32
	content            []uint64
	tags               map[string][]uint32
}

// group brings each case's rows together.
func (m *Metric) group() {
	rows := len(m.values)
	if !slices.IsSorted(m.numbers) {
		m.keep(orderOf(m.numbers))
	}
	m.Min, m.Max, m.starts, m.copies, m.reduced = math.Inf(1), math.Inf(-1), nil, nil, nil
	count := 0
	for row, value := range m.values {
		if value < m.Min {
			m.Min = value
		}
		if value > m.Max {
			m.Max = value
		}
		if row == 0 || m.numbers[row] != m.numbers[row-1] {
			count++
		}
	}
	if count == rows {
		return
	}
	numbers := make([]uint32, 0, count)
	m.starts = make([]uint32, 0, count+1)
	for row, number := range m.numbers {
		if row == 0 || number != m.numbers[row-1] {
			numbers, m.starts = append(numbers, number), append(m.starts, uint32(row))
		}
	}
	m.numbers, m.starts = numbers, append(m.starts, uint32(rows))
}

// keep replaces every column of an ungrouped metric by a copy of some of its
// rows. The list of those becomes the column of numbers.
func (m *Metric) keep(rows []uint32) {
	m.values, m.content, m.gradings = pick(m.values, rows), pick(m.content, rows), pick(m.gradings, rows)
	m.clusters, m.attempts, m.tags = pick(m.clusters, rows), pick(m.attempts, rows), maps.Clone(m.tags)
	for name, column := range m.tags {
		m.tags[name] = pick(column, rows)
	}
	for i, row := range rows {
		rows[i] = m.numbers[row]
	}
	m.numbers = rows
}

// Len counts the cases, scored or missing, but not the Absent ones.
func (m *Metric) Len() int { return len(m.numbers) }

// All yields the cases, in an order that follows the rows: let no result depend on it.
func (m *Metric) All() iter.Seq[Case] {
	return func(yield func(Case) bool) {
		for i := range m.numbers {
			if !yield(Case{m, i}) {
				return
			}
		}
	}
}

// Clustered reports whether any score names a cluster.
func (m *Metric) Clustered() bool { return m.clusters != nil }

// TagNames lists the tags that the scores have, requested or not.
func (m *Metric) TagNames() []string { return slices.Sorted(maps.Keys(m.tags)) }

// Attempts returns the fewest and the most attempts at any case that has a score.
func (m *Metric) Attempts() (fewest, most int) {
	if m.starts == nil {
		return 1, 1
	}
	fewest = len(m.values)
	for c := range m.All() {
		if c.Scored() {
			fewest, most = min(fewest, len(c.Values())), max(most, len(c.Values()))
		}
	}
	return min(fewest, most), most
}

// Copies counts the cases that have the same input as another, less one for each
// such input. Content must have been requested.
func (m *Metric) Copies() (copies int) {
	if m.content == nil {
		return 0
	}
	if m.copies != nil {
		return *m.copies
	}
	m.copies = &copies
	// Equal hashes fall in one part, and a part at a time takes little memory.
	const partBits = 2
	inputs := make([]uint64, 0, m.Len()>>partBits+m.Len()/64)
	for part := range uint64(1 << partBits) {
		inputs = inputs[:0]
		for c := range m.All() {
			if input := slices.Max(rowsOf(c, m.content)); input>>(64-partBits) == part && input != 0 && len(c.contents()) == 1 {
				inputs = append(inputs, input)
			}
		}
		slices.Sort(inputs)
		copies += len(inputs) - len(slices.Compact(inputs))
	}
	return copies
}

// A Slice is the scores that have one value of a tag.
type Slice struct {
	// Value is "" for the scores that lack the tag.
	Value string
	Cases *Metric
}

// Split divides the scores by a tag that was requested, in order of its
// values. Absent cases could belong to any slice, so each has them all.
func (m *Metric) Split(tag string) ([]Slice, error) {
	column := m.tags[tag]
	if column == nil {
		return []Slice{{Cases: m}}, nil
	}
	reclaim(len(m.values)) // the buffers of reading outlast one collection
	whole := *m
	if whole.tags = nil; m.starts != nil {
		whole.numbers = make([]uint32, 0, len(m.values))
		for c := range m.All() {
			for range c.Values() {
				whole.numbers = append(whole.numbers, c.number())
			}
		}
	}
	var all []Slice
	for label, rows := range groups(column, orderOf(column)) {
		if len(all) == maxSlices {
			return nil, fmt.Errorf("the tag %q has more than the limit of %d values", tag, maxSlices)
		}
		part := whole
		part.keep(rows)
		part.group()
		all = append(all, Slice{m.reader.labelText[label], &part})
	}
	slices.SortFunc(all, func(a, b Slice) int { return cmp.Compare(a.Value, b.Value) })
	return all, nil
}

// A Case is all the attempts at one case, on one metric. The zero value stands
// for a case that the metric does not have.
type Case struct {
	m *Metric
	i int
}

// Exists reports whether the metric has the case, scored or not.
func (c Case) Exists() bool { return c.m != nil }

// ID returns the id of a case that exists.
func (c Case) ID() string { return c.m.reader.idText.At(c.number()) }

func (c Case) number() uint32 { return c.m.numbers[c.i] }

// rowsOf returns a case's part of a column.
func rowsOf[T any](c Case, column []T) []T {
	switch {
	case column == nil:
		return nil
	case c.m.starts == nil:
		return column[c.i : c.i+1]
	}
	return column[c.m.starts[c.i]:c.m.starts[c.i+1]]
}

// Values returns the score of each attempt, missing ones included. Do not change them.
func (c Case) Values() []float64 {
	if !c.Exists() {
		return nil
	}
	return rowsOf(c, c.m.values)
}

// Scored reports whether any attempt has a score.
func (c Case) Scored() bool {
	return slices.ContainsFunc(c.Values(), func(value float64) bool { return !model.IsMissing(value) })
}

// Attempt returns the name of the attempt behind one of the Values, or "" if
// it has none or attempts were not requested.
func (c Case) Attempt(i int) string {
	if c.m.attempts == nil {
		return ""
	}
	return c.m.reader.labelText[rowsOf(c, c.m.attempts)[i]]
}

// Tag returns the case's value of a tag that was requested, or "". Of several, it is the last in order.
func (c Case) Tag(name string) (value string) {
	for _, label := range rowsOf(c, c.m.tags[name]) {
		value = max(value, c.m.reader.labelText[label])
	}
	return value
}

// Cluster returns a number that the cases of one cluster share, or 0 for a case that names none.
func (c Case) Cluster() uint32 {
	if c.m.clusters == nil {
		return 0
	}
	return slices.Max(rowsOf(c, c.m.clusters))
}

// A CaseError is a fault in one case. Of several, it is the one with the first id.
type CaseError struct {
	ID  string
	Err error
}

func (e *CaseError) Error() string { return fmt.Sprintf("case %s: %v", e.ID, e.Err) }

// Unwrap returns the fault without the case.
func (e *CaseError) Unwrap() error { return e.Err }

// FirstFault returns a [CaseError] for the case with the first id that check finds fault with, or nil.
func (m *Metric) FirstFault(check func(Case) error) error {
	var first *CaseError
	for c := range m.All() {
		if first == nil || intern.Rises(c.ID(), first.ID) {
			if err := check(c); err != nil {
				first = &CaseError{c.ID(), err}
			}
		}
	}
	if first == nil {
		return nil
	}
	return first
}
