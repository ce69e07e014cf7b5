package labelsheet

import (
	"bytes"
	"encoding/csv"
	"strings"
	"unicode"

	"github.com/evpipe/evpipe/core/check/draw"
	"github.com/evpipe/evpipe/core/x/lazy"
)

// New returns an empty sheet with a column for each rater, or with one for a rater who has no name.
func New(raters []string) *Sheet {
	s := &Sheet{Columns: []string{CaseColumn, InputColumn, AnswerColumn}}
	if len(raters) == 0 {
		s.Columns = append(s.Columns, LabelColumn)
	}
	for _, name := range raters {
		s.Columns = append(s.Columns, LabelColumn+" "+name)
	}
	s.Columns = append(s.Columns, NoteColumn, ItemColumn)
	return s
}

// Fill sets the cells of a row that evpipe gives, and leaves those that people do. The row may be a new one.
func (s *Sheet) Fill(row Row, item draw.Item, id, input, answer string) Row {
	cells := make([]string, len(s.Columns))
	copy(cells, row.Cells)
	input, answer = shown(input), shown(answer)
	name := strings.TrimRight(item.String()+"."+checkOf(answer)+"."+checkOf(input), ".")
	for column, text := range map[string]string{CaseColumn: shown(id), InputColumn: input, AnswerColumn: answer, ItemColumn: name} {
		if i := s.Column(column); i >= 0 {
			cells[i] = text
		}
	}
	return Row{Item: item, Cells: cells}
}

// CutMark ends a text that is too long for a cell.
const CutMark = " [cut here: the rest does not fit in a cell]"

// shown returns a text as a cell can hold it.
func shown(text string) string {
	const mostUnits = 32_000 // of UTF-16; Excel allows 32,767
	var b strings.Builder
	units := 0
	for _, r := range strings.ReplaceAll(text, "\r\n", "\n") {
		if units++; r > 0xffff {
			units++
		}
		if units > mostUnits {
			return b.String() + CutMark
		}
		if r == '\r' {
			r = '\n'
		} else if unicode.IsControl(r) && r != '\n' && r != '\t' || r == 0xfffe || r == 0xffff {
			r = unicode.ReplacementChar
		}
		b.WriteRune(r)
	}
	return b.String()
}

var (
	// A spreadsheet that is set to another separator starts a cell after it, and a row after a line break.
	formulaStart = lazy.Regexp(`(^|[;\t\n])([\s"]*[=+\-@＝＋－＠])`)
	// These would be shown as another number or a date, as 007, 1e5 and 3/4 are.
	numberLike  = lazy.Regexp(`^[\s$(.]*\d[\d\s.,:/%)eE+-]*$`)
	plainNumber = lazy.Regexp(`^(0|[1-9]\d{0,9})$`)
)

// CSV returns the sheet as text. People must be able to read it, so line breaks stay as they are, and an
// apostrophe goes before whatever a spreadsheet would compute.
func (s *Sheet) CSV() ([]byte, error) {
	records := [][]string{s.Columns}
	for _, row := range s.Rows {
		records = append(records, row.Cells)
	}
	out := bytes.NewBufferString("\ufeff") // without it, Excel does not take the text for UTF-8
	w := csv.NewWriter(out)
	for _, record := range records {
		cells := make([]string, len(record))
		for i, cell := range record {
			isText := s.Columns[i] == InputColumn || s.Columns[i] == AnswerColumn
			switch {
			case IsLabel(s.Columns[i]) && numberLike().MatchString(strings.TrimPrefix(cell, "-")):
				cells[i] = cell
			case isText && numberLike().MatchString(cell) && !plainNumber().MatchString(cell):
				cells[i] = "'" + formulaStart().ReplaceAllString(cell, "$1'$2")
			default:
				cells[i] = formulaStart().ReplaceAllString(cell, "$1'$2")
			}
		}
		if err := w.Write(cells); err != nil {
			return nil, err
		}
	}
	w.Flush()
	return out.Bytes(), w.Error()
}
