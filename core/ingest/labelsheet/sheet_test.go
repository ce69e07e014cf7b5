package labelsheet

import (
	"bytes"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/evpipe/evpipe/core/check/draw"
	"github.com/evpipe/evpipe/core/ingest/table"
)

type file struct{ *bytes.Reader }

func (file) Close() error { return nil }

func readBack(t *testing.T, write func() ([]byte, error)) (*Sheet, error) {
	t.Helper()
	content, err := write()
	if err != nil {
		t.Fatal(err)
	}
	content = bytes.TrimPrefix(content, []byte("\ufeff"))
	return Read(func() (io.ReadCloser, error) { return file{bytes.NewReader(content)}, nil }, table.Options{})
}

func sheetOf(answers ...string) *Sheet {
	s := New(nil)
	for i, answer := range answers {
		item := draw.Item{Purpose: draw.Validation, Count: 9, Looks: 1, Seed: "00001e50", Answer: fmt.Sprintf("%020d", i)}
		s.Rows = append(s.Rows, s.Fill(Row{}, item, "007", "question", answer))
	}
	return s
}

func TestTextStaysText(t *testing.T) {
	for answer, inCSV := range map[string]string{
		"=1+1": "'=1+1", "a;@SUM(1)": "a;'@SUM(1)", "007": "'007", "1e5": "'1e5", "42": "42",
		"two\n\"lines\", <b>&":   "two\n\"lines\", <b>&",
		"a_x000A_b_x0041_x0042_": "a_x000A_b_x0041_x0042_",
	} {
		s := sheetOf(answer)
		for want, write := range map[*string]func() ([]byte, error){&answer: s.Workbook, &inCSV: s.CSV} {
			got, err := readBack(t, write)
			if err != nil {
				t.Fatal(err)
			}
			if row := got.Rows[0]; row.Item != s.Rows[0].Item || row.Cells[got.Column(AnswerColumn)] != *want {
				t.Errorf("%q came back as %q", *want, row.Cells)
			}
		}
	}
}

func TestOnlyASpreadsheetMayChangeAText(t *testing.T) {
	for _, c := range []struct {
		written, read string
		accepted      bool
	}{
		{"The parcel left our warehouse on Monday.", "Nobody here has heard of that parcel.", false},
		{"The parcel left our warehouse on day 3.", "3", false},
		{"41", "42", false},
		{"41 cats", "42 cats", false},
		{"41", "41.0", true},
		{"Lyon", "Paris", false},
		{"Order 17 has shipped.", "Order 71 has shipped.", false},
		{"- pack it\n- ship it", "- ship it", false},
		{"包裹已发出", "找不到包裹", false},
		{"Посылка отправлена", "Посылка потеряна", false},
		{"It's  here\n", "It’s here", true},
		{"September 5, 2020", "5-Sep-20", true},
		{"007", "7", true},
		{"true", "WAHR", true},
		{"- pack it", "#NAME?", true},
		{"=1=1", "TRUE", true},
		{"Посылка 7 sent", "??????? 7 sent", true},
		{"Grüße", "GrÃ¼ÃŸe", true},
	} {
		for _, column := range []string{AnswerColumn, InputColumn} {
			s := sheetOf("")
			s.Rows[0] = s.Fill(s.Rows[0], s.Rows[0].Item, "id", c.written, c.written)
			s.Rows[0].Cells[s.Column(column)] = c.read
			_, err := readBack(t, s.CSV)
			if c.accepted != (err == nil) || err != nil && !strings.Contains(err.Error(), "line 2: its "+column+" is not the one") {
				t.Errorf("the %s %q came back as %q, and the error is %v", column, c.written, c.read, err)
			}
		}
	}
}
