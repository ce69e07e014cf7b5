package labelsheet

import (
	"archive/zip"
	"bytes"
	"encoding/xml"
	"fmt"
	"io"
	"strings"

	"github.com/evpipe/evpipe/core/x/lazy"
)

const (
	schemas       = "http://schemas.openxmlformats.org/"
	mainSpace     = `xmlns="` + schemas + `spreadsheetml/2006/main"`
	relations     = schemas + "officeDocument/2006/relationships"
	openRelations = `<Relationships xmlns="` + schemas + `package/2006/relationships">`
	partType      = "application/vnd.openxmlformats-officedocument.spreadsheetml."
)

// fixedParts are the parts of a workbook beside its one sheet. Style 1 is wrapped text, and 2 a heading.
var fixedParts = [][2]string{
	{"[Content_Types].xml", `<Types xmlns="` + schemas + `package/2006/content-types">` +
		`<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>` +
		`<Override PartName="/xl/workbook.xml" ContentType="` + partType + `sheet.main+xml"/>` +
		`<Override PartName="/xl/worksheets/sheet1.xml" ContentType="` + partType + `worksheet+xml"/>` +
		`<Override PartName="/xl/styles.xml" ContentType="` + partType + `styles+xml"/></Types>`},
	{"_rels/.rels", openRelations + `<Relationship Id="rId1" Type="` + relations + `/officeDocument" Target="xl/workbook.xml"/></Relationships>`},
	{"xl/workbook.xml", `<workbook ` + mainSpace + ` xmlns:r="` + relations + `"><sheets><sheet name="labels" sheetId="1" r:id="rId1"/></sheets></workbook>`},
	{"xl/_rels/workbook.xml.rels", openRelations + `<Relationship Id="rId1" Type="` + relations + `/worksheet" Target="worksheets/sheet1.xml"/>` +
		`<Relationship Id="rId2" Type="` + relations + `/styles" Target="styles.xml"/></Relationships>`},
	{"xl/styles.xml", `<styleSheet ` + mainSpace + `><fonts count="2"><font><sz val="11"/></font><font><b/><sz val="11"/></font></fonts>` +
		`<fills count="2"><fill><patternFill patternType="none"/></fill><fill><patternFill patternType="gray125"/></fill></fills>` +
		`<borders count="1"><border/></borders><cellStyleXfs count="1"><xf/></cellStyleXfs><cellXfs count="3"><xf/>` +
		`<xf numFmtId="49" applyNumberFormat="1" applyAlignment="1"><alignment vertical="top" wrapText="1"/></xf>` +
		`<xf fontId="1" applyFont="1"/></cellXfs></styleSheet>`},
}

// Workbook returns the sheet as an .xlsx file. Every cell is text, so none is computed or converted.
func (s *Sheet) Workbook() ([]byte, error) {
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	for _, part := range append([][2]string{{"xl/worksheets/sheet1.xml", s.worksheet()}}, fixedParts...) {
		w, err := archive.Create(part[0])
		if err == nil {
			_, err = io.WriteString(w, xml.Header+part[1])
		}
		if err != nil {
			return nil, err
		}
	}
	err := archive.Close()
	return out.Bytes(), err
}

func (s *Sheet) worksheet() string {
	var b strings.Builder
	b.WriteString(`<worksheet ` + mainSpace + `><sheetViews><sheetView workbookViewId="0">` +
		`<pane ySplit="1" topLeftCell="A2" activePane="bottomLeft" state="frozen"/></sheetView></sheetViews><cols>`)
	for i, name := range s.Columns {
		width := 16
		if name == InputColumn || name == AnswerColumn || name == ItemColumn {
			width = 60
		}
		fmt.Fprintf(&b, `<col min="%d" max="%[1]d" width="%d" customWidth="1"/>`, i+1, width)
	}
	b.WriteString(`</cols><sheetData>`)
	writeRow(&b, 1, 2, s.Columns)
	for i, row := range s.Rows {
		writeRow(&b, i+2, 1, row.Cells)
	}
	return b.String() + `</sheetData></worksheet>`
}

// A workbook writes a character as _x000A_, so a text of that form must have its underscore written so.
var likeEscape = lazy.Regexp(`_(x[0-9A-Fa-f]{4})`)

func writeRow(b *strings.Builder, number, style int, cells []string) {
	fmt.Fprintf(b, `<row r="%d">`, number)
	for column, text := range cells {
		if text == "" {
			continue
		}
		letters := ""
		for n := column + 1; n > 0; n = (n - 1) / 26 {
			letters = string(rune('A'+(n-1)%26)) + letters
		}
		fmt.Fprintf(b, `<c r="%s%d" s="%d" t="inlineStr"><is><t xml:space="preserve">`, letters, number, style)
		_ = xml.EscapeText(b, []byte(likeEscape().ReplaceAllString(text, "_x005F_$1"))) // a Builder never fails
		b.WriteString(`</t></is></c>`)
	}
	b.WriteString(`</row>`)
}
