package table

import (
	"archive/zip"
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"math"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/evpipe/evpipe/core/x/fileio"
	"github.com/evpipe/evpipe/core/x/lazy"
)

// Limits on a workbook, which is held in memory.
const (
	maxCells    = 10_000_000
	maxParts    = 10_000
	maxListPart = 16 << 20 // the list of sheets, or of styles
)

var (
	errNoWorkbook   = errors.New("this is an archive, but not an .xlsx workbook; save the table as .xlsx or CSV")
	errTooManyCells = fileio.LimitErrorf("the workbook has more than the limit of %d cells; save the table as CSV or Parquet", maxCells)
)

// A workbook is an .xlsx file. It is read with archive/zip and encoding/xml: the one library that shows formats,
// formulas and merged cells takes milliseconds to start, which every plugin's process would pay.
type workbook struct {
	parts   map[string]*zip.File // by name, in lower case
	sheets  []*sheet
	texts   []string
	formats []numberFormat // by style
	epoch   time.Time
	// notComputed says that a program wrote the formulas, and left them to be worked out when the file is opened.
	notComputed bool
	cells       int
}

// A numberFormat is what a cell's format says of its number.
type numberFormat uint8

const (
	asNumber numberFormat = iota
	asPercent
	asDate
)

func openWorkbook(file randomAccess) (*workbook, error) {
	archive, err := fileio.OpenZip(file, file.Size(), maxParts)
	if fileio.IsLimit(err) {
		return nil, err
	} else if err != nil {
		return nil, fmt.Errorf("the workbook is cut off or damaged (%w); save it again", err)
	}
	w := &workbook{parts: map[string]*zip.File{}, epoch: time.Date(1899, 12, 30, 0, 0, 0, 0, time.UTC)}
	room := uint64(fileio.MaxDecompressed(file.Size()))
	for _, part := range archive.File {
		// archive/zip holds each part to the size that it states.
		if part.UncompressedSize64 > room {
			return nil, fileio.ErrExpansion
		}
		room, w.parts[strings.ToLower(part.Name)] = room-part.UncompressedSize64, part
	}
	const main = "xl/workbook.xml"
	if w.parts[main] == nil {
		return nil, errNoWorkbook
	}
	var book struct {
		Sheets []struct {
			Name string `xml:"name,attr"`
			Link string `xml:"id,attr"`
		} `xml:"sheets>sheet"`
		Dates struct {
			From1904 bool `xml:"date1904,attr"`
		} `xml:"workbookPr"`
		Formulas struct {
			OnLoad bool `xml:"fullCalcOnLoad,attr"`
		} `xml:"calcPr"`
	}
	var links struct {
		All []struct {
			ID     string `xml:"Id,attr"`
			Type   string `xml:",attr"`
			Target string `xml:",attr"`
		} `xml:"Relationship"`
	}
	if err := cmp.Or(w.decode(main, &book), w.decode("xl/_rels/workbook.xml.rels", &links)); err != nil {
		return nil, err
	}
	if w.notComputed = book.Formulas.OnLoad; book.Dates.From1904 {
		w.epoch = time.Date(1904, 1, 1, 0, 0, 0, 0, time.UTC)
	}
	parts, read := map[string]string{}, map[string]bool{}
	for _, link := range links.All {
		name, isAbsolute := strings.CutPrefix(link.Target, "/")
		if !isAbsolute {
			name = path.Join("xl", name)
		}
		switch kind := path.Base(link.Type); {
		case kind == "sharedStrings" && !read[kind]:
			read[kind], err = true, w.readTexts(name)
		case kind == "styles" && !read[kind]:
			read[kind], err = true, w.readFormats(name)
		}
		if parts[link.ID] = name; err != nil {
			return nil, err
		}
	}
	for _, listed := range book.Sheets {
		part := strings.ToLower(parts[listed.Link])
		if read[part] {
			return nil, errors.New("the workbook is damaged, as it lists a sheet twice; save it again")
		}
		read[part], w.sheets = true, append(w.sheets, &sheet{name: listed.Name, part: part})
	}
	return w, nil
}

// read passes a part to use, and reads it to its end, where its checksum is tested. No error quotes its text.
func (w *workbook) read(name string, use func(*xml.Decoder) error) error {
	err := zip.ErrFormat
	if part := w.parts[strings.ToLower(name)]; part != nil {
		var r io.ReadCloser
		if r, err = part.Open(); err == nil {
			defer r.Close()
			if err = use(xml.NewDecoder(r)); err == nil {
				_, err = io.Copy(io.Discard, r)
			}
		}
	}
	if err == nil || fileio.IsLimit(err) {
		return err
	}
	return fmt.Errorf("the workbook's part %q is cut off, damaged or missing; save it again", name)
}

func (w *workbook) decode(name string, into any) error {
	if part := w.parts[strings.ToLower(name)]; part != nil && part.UncompressedSize64 > maxListPart {
		return fileio.LimitErrorf("the workbook's part %q is larger than the limit of %d MiB; save the table as CSV", name, maxListPart>>20)
	}
	return w.read(name, func(d *xml.Decoder) error { return d.Decode(into) })
}

// eachElement calls start and end at each element of a part. end gets the element's own text.
func (w *workbook) eachElement(name string, start func(xml.StartElement) error, end func(name string, text []byte) error) error {
	const deepest = 100
	return w.read(name, func(d *xml.Decoder) error {
		var text []byte
		for depth := 0; depth < deepest; {
			token, err := d.Token()
			switch token := token.(type) {
			case xml.StartElement:
				depth, text, err = depth+1, text[:0], start(token)
			case xml.CharData:
				text = append(text, token...)
			case xml.EndElement:
				if depth, err = depth-1, end(token.Name.Local, text); depth == 0 {
					return err
				}
				text = text[:0]
			}
			if err != nil {
				return err
			}
		}
		return zip.ErrFormat
	})
}

// A richText gathers the runs of one text, without the hints on how to pronounce it.
type richText struct {
	text []byte
	last int // where the last run starts
}

var escapedCharacter = lazy.Regexp(`_x[0-9A-Fa-f]{4}_`)

func (t *richText) add(element string, text []byte) {
	switch element {
	case "t":
		t.last, t.text = len(t.text), append(t.text, text...)
	case "rPh":
		t.text = t.text[:t.last]
	}
}

func (t *richText) take() string {
	text := string(t.text)
	if t.text, t.last = t.text[:0], 0; strings.Contains(text, "_x") {
		text = escapedCharacter().ReplaceAllStringFunc(text, func(escape string) string {
			code, _ := strconv.ParseUint(escape[2:6], 16, 16) // the pattern has checked it
			return string(rune(code))
		})
	}
	return trim(text)
}

func (w *workbook) readTexts(name string) error {
	var rich richText
	return w.eachElement(name, func(xml.StartElement) error { return nil }, func(element string, text []byte) error {
		if rich.add(element, text); element == "si" {
			w.texts = append(w.texts, rich.take())
		}
		if len(w.texts) > maxCells {
			return errTooManyCells
		}
		return nil
	})
}

// literalInFormat matches the parts of a format that show as they are, or that set a colour or a locale.
var literalInFormat = lazy.Regexp(`"[^"]*"|[\\_*].|\[[^\]]*\]|(?i:general)`)

func (w *workbook) readFormats(name string) error {
	type format struct {
		ID   int    `xml:"numFmtId,attr"`
		Code string `xml:"formatCode,attr"`
	}
	var styles struct {
		Own    []format `xml:"numFmts>numFmt"`
		Styles []format `xml:"cellXfs>xf"`
	}
	err := w.decode(name, &styles)
	byID := map[int]numberFormat{9: asPercent, 10: asPercent}
	for _, ids := range [][2]int{{14, 22}, {27, 36}, {45, 47}, {50, 58}} {
		for id := ids[0]; id <= ids[1]; id++ {
			byID[id] = asDate
		}
	}
	for _, own := range styles.Own {
		switch code := literalInFormat().ReplaceAllString(own.Code, ""); {
		case strings.Contains(code, "%"):
			byID[own.ID] = asPercent
		case strings.ContainsAny(code, "dmyhsDMYHS"):
			byID[own.ID] = asDate
		default:
			byID[own.ID] = asNumber
		}
	}
	for _, style := range styles.Styles {
		w.formats = append(w.formats, byID[style.ID])
	}
	return err
}

// number returns a stored number as a cell. A format never rounds it, but does show a share or a date.
func (w *workbook) number(stored string, style int) string {
	value, err := strconv.ParseFloat(stored, 64)
	if size := math.Abs(value); err != nil || !(size < 1e15) || size < 1e-15 && size != 0 {
		return stored
	}
	format, text := asNumber, strconv.FormatFloat(value, 'f', -1, 64)
	if style >= 0 && style < len(w.formats) {
		format = w.formats[style]
	}
	switch format {
	case asPercent:
		// Moving the point keeps the number exact.
		whole, fraction, _ := strings.Cut(text, ".")
		fraction += "00"
		return whole + fraction[:2] + "." + fraction[2:] + "0%"
	case asDate:
		const day = 24 * 3600
		return time.Unix(w.epoch.Unix()+int64(math.Round(value*day)), 0).UTC().Format(time.DateTime)
	}
	return text
}
