package labelling

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/evpipe/evpipe/core/check/draw"
	"github.com/evpipe/evpipe/core/engine/api"
	"github.com/evpipe/evpipe/core/ingest/labelsheet"
	"github.com/evpipe/evpipe/core/ingest/table"
	"github.com/evpipe/evpipe/core/internal/server"
	"github.com/evpipe/evpipe/core/internal/session"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/x/fileio"
)

// A sheet is the one to write, with the rows that it has so far.
type sheet struct {
	*labelsheet.Sheet
	purpose draw.Purpose
	stored  []byte // the file as it was read
}

type inMemory struct{ *bytes.Reader }

func (inMemory) Close() error { return nil }

func openSheet(o api.LabelOptions) (*sheet, error) {
	s := &sheet{Sheet: labelsheet.New(o.Raters), purpose: cmp.Or(draw.Purpose(o.For), draw.Validation)}
	content, err := os.ReadFile(o.Out)
	if errors.Is(err, fs.ErrNotExist) {
		return s, nil
	} else if s.stored = content; err != nil || len(content) == 0 {
		return s, fileio.WithoutPath(err)
	}
	wanted := s.Columns
	s.Sheet, err = labelsheet.Read(func() (io.ReadCloser, error) {
		if table.IsBinary(content) {
			return inMemory{bytes.NewReader(content)}, nil
		}
		text, err := server.Text(bytes.NewReader(content))
		return io.NopCloser(text), err
	}, table.Options{})
	if err != nil {
		return nil, err
	}
	if len(s.OtherSheets) > 0 {
		return nil, fmt.Errorf("writing it again would lose its other sheets, %s; move them to another workbook", model.List(s.OtherSheets))
	}
	for _, row := range s.Rows {
		if s.purpose = row.Purpose; row.Purpose != cmp.Or(draw.Purpose(o.For), s.Rows[0].Purpose) {
			return nil, fmt.Errorf("it was drawn with --for %s; name another file in --out", row.Purpose)
		}
	}
	for _, name := range wanted {
		if s.Column(name) < 0 && (labelsheet.IsGiven(name) || len(o.Raters) > 0 && labelsheet.IsLabel(name)) {
			s.Columns = append(s.Columns, name)
			for i := range s.Rows {
				s.Rows[i].Cells = append(s.Rows[i].Cells, "")
			}
		}
	}
	return s, nil
}

// isFilled reports whether anyone has written in a row.
func (s *sheet) isFilled(row labelsheet.Row) bool {
	for column, cell := range row.Cells {
		if cell != "" && !labelsheet.IsGiven(s.Columns[column]) {
			return true
		}
	}
	return false
}

// nextDraw returns what each row is to say of the draw. Once it has labels it never shrinks, and each growth is a look.
func (s *sheet) nextDraw(seed string, count, cases int, report *api.LabelSheet) draw.Item {
	if s.purpose == draw.Validation && count > cases {
		count, report.Notes = cases, append(report.Notes, "the run has only "+model.Count(cases, "case")+", so all are drawn")
	}
	item, labelled := draw.Item{Purpose: s.purpose, Seed: seed, Looks: 1}, false
	for _, row := range s.Rows {
		if row.Seed == seed {
			item.Count, item.Looks, labelled = max(item.Count, row.Count), max(item.Looks, row.Looks), labelled || s.isFilled(row)
		}
	}
	switch {
	case !labelled:
		item.Count = count
	case count < item.Count:
		report.Notes = append(report.Notes, fmt.Sprintf("the sheet has labels for a draw of %d, which cannot be made smaller", item.Count))
	case count > item.Count:
		item.Count, item.Looks = count, item.Looks+1
		report.Notes = append(report.Notes, fmt.Sprintf("the draw grew after labels were given, so the judge block now divides its error rate among %d looks", item.Looks))
	}
	report.Count = item.Count
	return item
}

// update gives the sheet a row for each drawn answer, and keeps every row that anyone has written in.
func (s *sheet) update(item draw.Item, picks []*draw.Answer, texts map[string]text, report *api.LabelSheet) {
	before := map[string][]labelsheet.Row{}
	for _, row := range s.Rows {
		before[row.Answer] = append(before[row.Answer], row)
	}
	// The order of the digests shows neither the verdicts nor how often an answer was drawn.
	picks = slices.Compact(slices.SortedFunc(slices.Values(picks), func(a, b *draw.Answer) int { return strings.Compare(a.Digest(), b.Digest()) }))
	var filled, open []labelsheet.Row
	cut, hasInput := 0, false
	for _, a := range picks {
		item.Answer = a.Digest()
		rows, t := before[item.Answer], texts[a.Case]
		if delete(before, item.Answer); rows == nil {
			rows = []labelsheet.Row{{}}
		}
		for i, row := range rows {
			rows[i] = s.Fill(row, item, a.Case, t.input, t.answer)
		}
		if slices.ContainsFunc(rows[0].Cells, func(cell string) bool { return strings.HasSuffix(cell, labelsheet.CutMark) }) {
			cut++
		}
		if hasInput = hasInput || t.input != ""; slices.ContainsFunc(rows, s.isFilled) {
			filled = append(filled, rows...)
		} else {
			open, report.Unlabelled = append(open, rows...), report.Unlabelled+1
		}
	}
	stale := slices.DeleteFunc(s.Rows, func(row labelsheet.Row) bool { return before[row.Answer] == nil || !s.isFilled(row) })
	s.Rows, report.Drawn = slices.Concat(stale, filled, open), len(picks)
	if len(stale) > 0 {
		report.Notes = append(report.Notes, "the sheet keeps "+model.Count(len(stale), "filled row")+" of an earlier draw, which do not count for this run")
	}
	if cut > 0 {
		report.Notes = append(report.Notes, "a text is too long for a cell in "+model.Count(cut, "row")+", and is cut; read the rest in the run's file")
	}
	if !hasInput {
		report.Notes = append(report.Notes, "the run has no inputs to show; a table needs a column such as input or question")
	}
}

func (s *sheet) save(path string) error {
	write := s.CSV
	if fileio.Ext(path) == ".xlsx" {
		write = s.Workbook
	}
	content, err := write()
	if err != nil {
		return err
	}
	// Reading a large run takes long enough for someone to save their labels.
	defer session.LockFolders(path)()
	if now, _ := os.ReadFile(path); !bytes.Equal(now, s.stored) && !bytes.Equal(now, content) {
		return fmt.Errorf("%s changed while the answers were being drawn, and is left as it is; run the command again", path)
	}
	return fileio.Replace(path, content)
}
