// Package labelsheet writes the sheet in which people label a judge's answers, and reads it back.
// Only a row's item and its labels count, since a spreadsheet may change every other cell as it saves.
package labelsheet

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/evpipe/evpipe/core/check/draw"
	"github.com/evpipe/evpipe/core/ingest"
	"github.com/evpipe/evpipe/core/ingest/scorefile"
	"github.com/evpipe/evpipe/core/ingest/table"
)

// The columns of a new sheet. ItemColumn tells a sheet from any other table.
const (
	CaseColumn   = "case"
	InputColumn  = "input"
	AnswerColumn = "answer"
	LabelColumn  = "label"
	NoteColumn   = "note"
	ItemColumn   = "evpipe_item"
)

var errOtherTable = errors.New("it is not a sheet that `evpipe label` wrote, which is a .csv or .xlsx file with the column " + ItemColumn)

// A Sheet is a table of answers to label.
type Sheet struct {
	Columns []string
	Rows    []Row
	// OtherSheets names those of the same workbook.
	OtherSheets []string
}

// A Row is one answer. Its cells are in the order of the columns.
type Row struct {
	draw.Item
	Cells []string
	place string
}

// Column returns the place of a column, or -1.
func (s *Sheet) Column(name string) int {
	return slices.IndexFunc(s.Columns, func(column string) bool { return scorefile.Fold(column) == scorefile.Fold(name) })
}

// IsGiven reports whether a column is one that evpipe fills in.
func IsGiven(column string) bool {
	return scorefile.Has([]string{CaseColumn, InputColumn, AnswerColumn, ItemColumn}, column)
}

// IsLabel reports whether a column's name says that it holds one rater's labels.
func IsLabel(column string) bool {
	rest, found := strings.CutPrefix(strings.ToLower(column), LabelColumn)
	return found && (rest == "" || strings.ContainsAny(rest[:1], " _-.:(0123456789"))
}

// Read reads a sheet. Of the options, only those that name a delimiter or a workbook's sheet need be set.
func Read(open func() (io.ReadCloser, error), options table.Options) (*Sheet, error) {
	options.Known = func(name string) bool { return IsGiven(name) || IsLabel(name) }
	options.Ignores = IsGiven
	options.Flatten = func(string) bool { return false }
	t, err := table.Open(open, options)
	if err != nil {
		return nil, err
	}
	s := &Sheet{Columns: t.Columns, OtherSheets: t.OtherSheets}
	if s.Column(ItemColumn) < 0 {
		return nil, errOtherTable
	}
	err = table.Map(t, func(rows *table.Rows) (part []Row, err error) {
		for rows.Next() {
			row := Row{place: t.Place(rows.Number)}
			if rows.Flaw != nil {
				return nil, fmt.Errorf("%s: %w", row.place, rows.Flaw)
			}
			for column := range s.Columns {
				row.Cells = append(row.Cells, strings.Clone(rows.Text(column)))
			}
			part = append(part, row)
		}
		return part, nil
	}, func(part []Row) error {
		s.Rows = append(s.Rows, part...)
		return nil
	})
	if err != nil {
		return nil, err
	}
	for i := range s.Rows {
		if err := s.readItem(&s.Rows[i]); err != nil {
			return nil, fmt.Errorf("%s: %w", s.Rows[i].place, err)
		}
	}
	return s, nil
}

func (s *Sheet) readItem(row *Row) error {
	text, check, _ := strings.Cut(strings.ToLower(row.Cells[s.Column(ItemColumn)]), ".")
	var ok bool
	if row.Item, ok = draw.ParseItem(text); !ok {
		return fmt.Errorf("its %s is not one that `evpipe label` wrote; restore the cell, or remove the row if it was added", ItemColumn)
	}
	if answer := s.Column(AnswerColumn); answer >= 0 && row.Cells[answer] != "" && check != "" && check != checkOf(row.Cells[answer]) {
		return fmt.Errorf("its answer is not the one that its %s stands for, as happens when a cell is edited or only some columns are sorted; "+
			"undo that, or remove the row and run `evpipe label` again", ItemColumn)
	}
	return nil
}

// checkOf returns a short digest of what no spreadsheet changes in a text, which is its plain letters and digits.
// It is "" for a text so short that it may be taken for a number or a date.
func checkOf(text string) string {
	const fewestLetters = 20
	var plain []byte
	letters := 0
	for _, c := range []byte(text) {
		if (c|0x20)-'a' < 26 {
			letters++
		} else if c-'0' > 9 {
			continue
		}
		plain = append(plain, c|0x20)
	}
	if letters < fewestLetters {
		return ""
	}
	return ingest.Digest(string(plain))[:4]
}
