package table

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/evpipe/evpipe/core/ingest/jsonio"
	"github.com/evpipe/evpipe/core/x/lazy"
)

// headerDepth is how many records, from the top, may be the header.
const headerDepth = 30

const usualDelimiters = ",\t;|"

// A header is a row that could name the columns.
type header struct {
	names         []string
	delimiter     byte
	line          int
	known, filled int
	// top has the rows that were looked at to find it, itself included.
	top []header
}

var errRowAbove = errors.New("this row is above the header and looks like a case, which would not be read; " +
	"move the header above it, or remove it if it is none")

// firstRow returns the cells of the row below the header, or nil.
func (h header) firstRow() []string {
	if at := slices.IndexFunc(h.top, func(row header) bool { return row.line > h.line }); at >= 0 {
		return h.top[at].names
	}
	return nil
}

// strayRow returns the line of a row that is like the given one and has no header above it, or 0.
func (h header) strayRow(like []string) int {
	for _, row := range h.top {
		if (row.line < h.line || h.filled < 2) && areAlike(row.names, like) {
			return row.line
		}
	}
	return 0
}

var letterRun, digitRun = lazy.Regexp(`\pL+`), lazy.Regexp(`\d+`)

// areAlike reports whether two rows seem to be cases of one table. They have scores in the same columns, and either
// ids of one form or the same columns of text. A title such as "Threshold, 0.8" has neither.
func areAlike(a, b []string) bool {
	form := func(id string) string { return digitRun().ReplaceAllString(letterRun().ReplaceAllString(id, "a"), "0") }
	var scores, texts, gaps int
	var hasIDs bool
	for i := range min(len(a), len(b)) {
		switch {
		case a[i] == "" && b[i] == "":
		case a[i] == "" || b[i] == "":
			gaps++
		case scores+texts+gaps == 0 && form(a[i]) == form(b[i]) && digitRun().MatchString(a[i]):
			hasIDs, texts = true, 1
		case isScoreLike(a[i]) != isScoreLike(b[i]):
			return false
		case isScoreLike(a[i]):
			scores++
		default:
			texts++
		}
	}
	return scores > 0 && (hasIDs || texts > 1 && gaps == 0)
}

func isScoreLike(cell string) bool { return isNumber(strings.TrimSuffix(cell, "%")) || isOutcome(cell) }

func (h header) beats(other header) bool {
	return cmp.Or(cmp.Compare(min(h.filled, 2), min(other.filled, 2)), cmp.Compare(h.known, other.known), cmp.Compare(h.filled, other.filled)) > 0
}

func (t *Table) openDelimited(head []byte) error {
	text := string(head)
	if line, _, _ := strings.Cut(text, "\n"); strings.Contains(line, "\x00") {
		return errors.New("this is not UTF-8 text; save the table as CSV in UTF-8")
	}
	if endsLinesInReturns(head) {
		text = strings.ReplaceAll(text, "\r", "\n")
	}
	delimiters := []byte(usualDelimiters)
	if t.options.Delimiter != 0 {
		delimiters = []byte{t.options.Delimiter}
	}
	var best header
	for _, delimiter := range delimiters {
		if h := t.findHeader(text, delimiter); h.beats(best) {
			best = h
		}
	}
	switch {
	case best.filled == 0 || len(best.names) == 1 && strings.ContainsAny(best.names[0], usualDelimiters):
		return errors.New("found no header; the first row must name the columns, and one of them the case, as id does")
	case len(best.names) > maxColumns:
		return errTooWide
	}
	if line := best.strayRow(best.firstRow()); line > 0 && line < best.line {
		return fmt.Errorf("%s: %w", t.Place(line), errRowAbove)
	}
	t.Columns, t.header = slices.Clip(best.names), best.names
	t.Titles = strings.Join(strings.SplitN(text, "\n", best.line)[:best.line-1], "\n")
	named := len(best.names)
	for best.names[named-1] == "" {
		named--
	}
	t.splitLines(head, func(text []byte) int { return lastRecordEnd(text, best.delimiter) }, func(c jsonio.Chunk) source {
		return &delimited{text: view(c.Text), line: c.FirstLine, delimiter: best.delimiter, headerLine: best.line, named: named}
	})
	return nil
}

// findHeader returns the likeliest header above the first row of data.
func (t *Table) findHeader(text string, delimiter byte) (best header) {
	d := delimited{text: text, line: 1, delimiter: delimiter}
	room := min(strings.Count(text, string(delimiter)), maxColumns) + 1
	row := Rows{source: &d, cells: make([]string, room), escaped: make([]bool, room)}
	var top []header
	defer func() { best.top = top }()
	for len(top) < headerDepth && d.at < len(text) {
		h := header{delimiter: delimiter, line: d.line}
		count, filled, err := d.record(row.cells, row.escaped)
		if err != nil {
			break
		}
		if filled == 0 {
			continue
		}
		for i := range min(count, room) {
			name := row.Text(i)
			if h.names = append(h.names, name); name != "" {
				h.filled++
			}
			if t.options.Known(name) {
				h.known++
			}
		}
		top = append(top, h)
		hasNumber := slices.ContainsFunc(h.names, isNumber)
		switch {
		case count == len(best.names) && best.known > 0 && best.filled >= max(count-1, 2) && h.filled <= best.filled,
			count == len(best.names) && hasNumber && best.filled > 1 && (best.known > 0 || h.filled > 2):
			return best
		case h.known == 0 && (hasNumber || slices.ContainsFunc(h.names, isOutcome)):
		case h.beats(best):
			best = h
		}
	}
	return best
}

func isOutcome(cell string) bool {
	return slices.ContainsFunc([]string{"true", "false", "pass", "fail"}, func(word string) bool { return strings.EqualFold(cell, word) })
}

func isNumber(cell string) bool {
	if cell == "" || cell[0] > '9' {
		return false
	}
	_, err := strconv.ParseFloat(strings.Replace(cell, ",", ".", 1), 64)
	return err == nil
}
