// Package labelsheet writes the sheet in which people label a judge's answers, and reads it back.
// A row's item and its labels count. Its texts are only checked, since a spreadsheet may change them as it saves.
package labelsheet

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/evpipe/evpipe/core/check/draw"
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
	parts := strings.Split(strings.ToLower(row.Cells[s.Column(ItemColumn)]), ".")
	var ok bool
	if row.Item, ok = draw.ParseItem(parts[0]); !ok {
		return fmt.Errorf("its %s is not one that `evpipe label` wrote; restore the cell, or remove the row if it was added", ItemColumn)
	}
	for i, name := range []string{AnswerColumn, InputColumn} {
		if column := s.Column(name); column >= 0 && i+1 < len(parts) && !matches(row.Cells[column], parts[i+1]) {
			return fmt.Errorf("its %s is not the one that its %s stands for, as happens when a cell is edited or only some columns are sorted; "+
				"undo that, or remove the row and run `evpipe label` again", name, ItemColumn)
		}
	}
	return nil
}
