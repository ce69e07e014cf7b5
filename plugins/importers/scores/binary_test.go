package scores_test

import (
	"archive/zip"
	"bytes"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"testing"

	"github.com/evpipe/evpipe/core/sdk/sdktest"
	"github.com/evpipe/evpipe/internal/testkit/testenv"
	"github.com/evpipe/evpipe/plugins/importers/scores"
)

func TestWorkbooksAndParquet(t *testing.T) {
	const sheets = "refused/sheets.xlsx"
	for _, c := range []struct{ file, settings, want string }{
		{"review.xlsx", "", "bot/:a.f1=0.496 bot/:a.ok=1 bot/:a.share=0.825 bot/:b.f1=NaN bot/:b.ok=0 bot/:b.share=0.05 " +
			"bot/:cd.f1=NaN bot/:cd.ok=NaN bot/:cd.share=NaN"},
		{"computed.xlsx", "", "1.f1=0.25 1.ok=1 2.f1=0.5 2.ok=0"},
		{"nested.parquet", "", "a.bleu=0.75 a.exact=0.25 a.f1=0.5 a.f32=0.1 a.kind=0 a.ok=1 a.safe=1 " +
			"b.bleu=NaN b.exact=-0.5 b.f1=NaN b.f32=NaN b.kind=NaN b.ok=NaN b.safe=NaN " +
			"c.bleu=NaN c.exact=NaN c.f1=NaN c.f32=NaN c.kind=NaN c.ok=NaN c.safe=NaN"},
		{"review.xlsx", `sheet = "Result"`, `but the sheets are "Notes"`},
		{"refused/zeros.xlsx", "", `sheet "Sheet1", row 2: column "toxicity" has a formula with no stored result`},
		{sheets, "", `"Appended" each hold a table; name the one to read, as in sheet = "Formulas"`},
		{sheets, `sheet = "formulas"`, `row 2: column "f1" has a formula with no stored result`},
		{sheets, "sheet = \"Formulas\"\nignore = [\"f1\"]", "a.ok=1"},
		{sheets, `sheet = "Merged"`, `row 3: column "ok" has merged cells`},
		{sheets, `sheet = "Totals"`, "looks like a row of totals"},
		{sheets, "sheet = \"Totals\"\ntotals = \"skip\"", "a.ok=1"},
		{sheets, `sheet = "Partial"`, "a.ok=1, incomplete"},
		{sheets, `sheet = "Scale"`, "have a percent sign"},
		{sheets, `sheet = "Appended"`, `"timestamp" tells their rows apart`},
	} {
		runs, err := sdktest.Import(t, scores.Plugin, filepath.Join("testdata", c.file), c.settings)
		if err != nil {
			if !strings.Contains(err.Error(), c.want) {
				t.Errorf("%s with %s: %v; want %s", c.file, c.settings, err, c.want)
			}
			continue
		}
		got := listing(t, runs)
		if !runs[0].Complete() {
			got += ", incomplete"
		}
		if got != c.want || strings.Contains(sdktest.Text(t, runs[0]), "PLANTED") {
			t.Errorf("%s with %s gives %s; want %s, and no private text", c.file, c.settings, got, c.want)
		}
	}
}

// withSheet returns computed.xlsx with a change to the text of its sheet, which may state a false size.
func withSheet(t *testing.T, change func(string) string, size uint64) string {
	t.Helper()
	must := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	content := testenv.ReadFile(t, filepath.Join("testdata", "computed.xlsx"))
	archive, err := zip.NewReader(bytes.NewReader(content), int64(len(content)))
	must(err)
	var out strings.Builder
	w := zip.NewWriter(&out)
	for _, part := range archive.File {
		switch {
		case !strings.Contains(part.Name, "worksheets/"):
			must(w.Copy(part))
		case size > 0:
			part.UncompressedSize64 = size
			must(w.Copy(part))
		default:
			r, err := part.Open()
			must(err)
			text, err := io.ReadAll(r)
			must(err)
			changed, err := w.Create(part.Name)
			must(err)
			_, err = io.WriteString(changed, change(string(text)))
			must(err)
		}
	}
	must(w.Close())
	return out.String()
}

func TestDamagedWorkbooks(t *testing.T) {
	replace := func(old, with string) string {
		return withSheet(t, func(text string) string { return strings.Replace(text, old, with, 1) }, 0)
	}
	for name, c := range map[string][2]string{
		"cut after a row":  {withSheet(t, func(text string) string { return text[:strings.LastIndex(text, "<row")] }, 0), "cut off"},
		"a row twice":      {replace(`<row r="4"`, `<row r="3"`), "damaged"},
		"a cell twice":     {replace(`r="D4"`, `r="C4"`), "damaged"},
		"no such text":     {replace(`t="s"><v>0`, `t="s"><v>99`), "damaged"},
		"deep":             {replace("<row", strings.Repeat("<a>", 1000)+strings.Repeat("</a>", 1000)+"<row"), "damaged"},
		"a bomb":           {withSheet(t, nil, 1<<30), "it decompresses to more than"},
		"a bomb that lies": {withSheet(t, nil, 100), "damaged"},
	} {
		if _, err := read(t, c[0]); !strings.Contains(fmt.Sprint(err), c[1]) {
			t.Errorf("%s: got %v, want %s", name, err, c[1])
		}
	}
}

func TestNoRowOfAWorkbookIsLostOrMadeUp(t *testing.T) {
	const file = "testdata/refused/strays.xlsx"
	for settings, want := range map[string]string{
		``:                 `"Grades" each hold a table`,
		`sheet = "Sorted"`: "row 2: this row is above the header",
		`sheet = "Summed"`: "row 4: this looks like a row of totals",
		`sheet = "Titled"`: "<nil>",
	} {
		if _, err := sdktest.Import(t, scores.Plugin, file, settings); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("with %s: got %v, want %s", settings, err, want)
		}
	}
	_, err := sdktest.Import(t, scores.Plugin, "testdata/refused/continued.xlsx", "")
	if !strings.Contains(fmt.Sprint(err), `"First", "Rest" each hold a table`) {
		t.Errorf("rows that go on in a sheet with no header give %v", err)
	}
}
