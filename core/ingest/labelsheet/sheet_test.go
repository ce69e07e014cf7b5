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

func TestAnswersThatWereSortedApartAreRefused(t *testing.T) {
	s := sheetOf("The parcel left our warehouse on Monday.", "Nobody here has heard of that parcel.")
	answer := s.Column(AnswerColumn)
	s.Rows[0].Cells[answer], s.Rows[1].Cells[answer] = s.Rows[1].Cells[answer], s.Rows[0].Cells[answer]
	if _, err := readBack(t, s.CSV); err == nil || !strings.Contains(err.Error(), "line 2: its answer is not the one") {
		t.Errorf("the error is %v", err)
	}
}
