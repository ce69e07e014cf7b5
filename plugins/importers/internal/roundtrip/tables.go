package roundtrip

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/evpipe/evpipe/core/canon"
	"github.com/evpipe/evpipe/core/export"
	"github.com/evpipe/evpipe/core/export/flat"
	"github.com/evpipe/evpipe/core/ingest"
	"github.com/evpipe/evpipe/core/ingest/jsonio"
	"github.com/evpipe/evpipe/core/ingest/scorefile"
	"github.com/evpipe/evpipe/core/ingest/table"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/sdk"
	"github.com/evpipe/evpipe/core/x/fileio"
)

const headSize = 16 << 10

// TableOf returns the table that a file of the csv or jsonl exporter holds, given its head, or nil for any other file.
func TableOf(head []byte) *flat.Table {
	head = head[:min(len(head), headSize)]
	var has func(column string) bool
	switch {
	case table.IsBinary(head):
		return nil // its names are not in its head
	case !isJSON(head):
		header := headerOf(head)
		has = func(column string) bool { return strings.Contains(header, scorefile.Fold(column)) }
	case bytes.Contains(head, []byte(flat.StateColumn)) || bytes.Contains(head, []byte("bundle_digest")):
		keys := jsonio.Keys(head)
		has = func(column string) bool { return keys[column] }
	default:
		return nil
	}
	switch {
	case has(flat.StateColumn) && has("position"):
		return flat.Events
	case has(flat.StateColumn):
		return flat.Scores
	case has("decision") && has("verdict") && has("bundle_digest"):
		return flat.Decisions
	}
	return nil
}

// headerOf returns, folded, the line that may be an export's header, as a spreadsheet may put a title above it.
func headerOf(head []byte) string {
	for line := range bytes.FieldsFuncSeq(head[:min(len(head), 2<<10)], func(r rune) bool { return r == '\n' || r == '\r' }) {
		if folded := scorefile.Fold(string(line)); strings.Contains(folded, "runstate") || strings.Contains(folded, "bundledigest") {
			return folded
		}
	}
	return ""
}

func isJSON(head []byte) bool { return bytes.HasPrefix(bytes.TrimSpace(head), []byte("{")) }

// Tables restores those of some files that are exports of a table, and returns the files that are
// no exports. An export of another table is passed over, unless it was asked for by name.
func Tables(in *sdk.Import, files sdk.Files, want *flat.Table) (others sdk.Files, runs []*sdk.RunWriter, err error) {
	head := make([]byte, headSize)
	err = in.EachFile(files, func(f sdk.File) error {
		size := 0
		// A file that cannot be read is left for the importer to explain.
		_ = ingest.ReadText(in, f, func(text io.Reader) (err error) {
			size, err = io.ReadFull(text, head)
			return err
		})
		held := TableOf(head[:size])
		if table.IsParquet(head[:size]) {
			if file, err := openTable(in, f); err == nil {
				held = TableOf([]byte(strings.Join(file.Columns, ",")))
			}
		}
		switch {
		case held == nil:
			others = append(others, f)
		case held == want:
			t := &tableReader{Restorer: NewRestorer(in, f), table: want}
			more, err := t.read(f, isJSON(head[:size]))
			runs = append(runs, more...)
			return err
		case f.Listed || len(files) == 1:
			return fmt.Errorf("is an export of %s, and this importer reads %s; export it with --set table=%[2]s", held.Name, want.Name)
		}
		return nil
	})
	return others, runs, err
}

// A tableReader restores one file.
type tableReader struct {
	*Restorer
	table  *flat.Table
	header []byte

	// The open trace.
	traceRun            *Run
	trace, digest, gaps string
	encoder             canon.Encoder
	raw, event          []byte
}

func (t *tableReader) read(f sdk.File, isJSON bool) ([]*sdk.RunWriter, error) {
	read := t.readColumns
	if isJSON {
		read = t.readLines
	}
	if err := read(f); err != nil {
		return nil, err
	}
	if err := t.endTrace(); err != nil {
		return nil, err
	}
	return t.Finish(t.header, Holds{Scores: t.table == flat.Scores, Traces: t.table == flat.Events})
}

func (t *tableReader) readLines(f sdk.File) error {
	text, err := t.in.OpenText(f)
	if err != nil {
		return err
	}
	defer text.Close()
	var encoder canon.Encoder
	row := map[string]string{}
	return jsonio.EachLine(text, func(_ int, line []byte) error {
		fields, err := encoder.Fields(line)
		clear(row)
		for _, field := range fields {
			if string(field.Key) == flat.HeaderKey && t.header != nil {
				return errors.New("another export starts here; list the files in path, and do not join them")
			} else if string(field.Key) == flat.HeaderKey {
				t.header = bytes.Clone(field.Value)
			}
			if i := t.column(string(field.Key)); i >= 0 && string(field.Value) != "null" {
				column, cell := t.table.Columns[i], string(field.Value)
				if column.Kind == flat.Text {
					cell = flat.Plain(cell)
				}
				row[column.Name] = cell
			}
		}
		if err != nil {
			return err
		}
		return t.add(row)
	})
}

func (t *tableReader) column(name string) int {
	return slices.IndexFunc(t.table.Columns, func(c flat.Column) bool { return c.Name == name })
}

func openTable(in *sdk.Import, f sdk.File) (*table.Table, error) {
	return table.Open(func() (io.ReadCloser, error) { return scorefile.Open(in, f) }, table.Options{
		Known:   func(name string) bool { return scorefile.Has([]string{name}, "run", flat.StateColumn) },
		Flatten: func(string) bool { return false },
	})
}

// readColumns reads CSV or Parquet.
func (t *tableReader) readColumns(f sdk.File) error {
	file, err := openTable(t.in, f)
	if err != nil {
		return err
	}
	restore := flat.Restore
	if file.Metadata != nil {
		restore = func(cell string) string { return cell }
		if header, found := file.Metadata(flat.HeaderKey); found {
			t.header = []byte(header)
		}
	} else if err := t.readManifest(f); err != nil {
		return err
	}
	places := make([]int, len(t.table.Columns))
	for i, column := range t.table.Columns {
		places[i] = slices.IndexFunc(file.Columns, func(name string) bool { return scorefile.Fold(name) == scorefile.Fold(column.Name) })
		if places[i] < 0 {
			return fmt.Errorf("it has lost the column %q; export it again, or remove %s too to have it read as a plain table", column.Name, flat.StateColumn)
		}
	}
	type part struct {
		numbers []int
		cells   []string
	}
	row := map[string]string{}
	return table.Map(file, func(rows *table.Rows) (p part, _ error) {
		for rows.Next() {
			p.numbers = append(p.numbers, rows.Number)
			for i, column := range t.table.Columns {
				cell := rows.Text(places[i])
				if column.Kind == flat.Text {
					cell = restore(cell)
				} else if column.Kind == flat.Label && cell != "" {
					cell = string(canon.AppendString(nil, restore(cell)))
				}
				p.cells = append(p.cells, cell)
			}
		}
		return p, nil
	}, func(p part) error {
		for n, number := range p.numbers {
			for i, column := range t.table.Columns {
				row[column.Name] = p.cells[n*len(places)+i]
			}
			if err := t.add(row); err != nil {
				return fmt.Errorf("%s: %w", file.Place(number), err)
			}
		}
		return nil
	})
}

// readManifest takes the header from the file's own manifest, or from its folder's if that lists it.
func (t *tableReader) readManifest(f sdk.File) error {
	name := fileio.TrimCompression(filepath.Base(f.Path))
	for _, candidate := range []string{name + export.SidecarEnding, export.ManifestName} {
		beside, found := ingest.Beside(f, candidate)
		if !found || t.header != nil {
			continue
		}
		err := ingest.ReadText(t.in, beside, func(text io.Reader) error {
			m := export.ReadManifest(text)
			if m == nil && candidate != export.ManifestName {
				return errors.New("it is cut off or is not a manifest that evpipe wrote; export the table again")
			}
			if m != nil && slices.ContainsFunc(m.Files, func(listed export.File) bool { return listed.Path == name }) {
				t.header, t.files = []byte(export.Compact(m.Header)), append(t.files, beside)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (t *tableReader) add(row map[string]string) error {
	run, err := t.Run(row["run"])
	if err != nil {
		return err
	}
	if run.state == "" {
		run.System.Name, run.Suite.Name = strings.Clone(row["system"]), strings.Clone(row["suite"])
	}
	state := cmp.Or(row[flat.StateColumn], export.Incomplete)
	if state == export.Uneven {
		run.Uneven, state = true, export.Complete
	}
	if run.state == "" || run.state == export.Complete && state != run.state {
		run.state = strings.Clone(state)
	}
	if t.table == flat.Events {
		return t.addEvent(run, row)
	}
	value, isScore := scorefile.ParseScore(row["value"])
	if !isScore {
		return errors.New("the value is not a number with a decimal point; export it again")
	}
	return run.AddScore(row["metric"], value, func(key string) string { return row[strings.TrimPrefix(key, "evpipe.")] })
}

func (t *tableReader) addEvent(run *Run, row map[string]string) (err error) {
	if run != t.traceRun || row["trace"] != t.trace {
		if err := t.endTrace(); err != nil {
			return err
		}
		t.traceRun, t.trace, t.digest, t.gaps = run, strings.Clone(row["trace"]), strings.Clone(row["trace_digest"]), strings.Clone(row["trace_gaps"])
	}
	t.raw = model.AppendEvent(t.raw[:0], []byte(row["node_id"]), []byte(row["payload"]), []byte(row["seq"]), canon.AppendString(nil, row["type"]))
	if t.event, err = t.encoder.Append(t.event[:0], t.raw); err != nil {
		return fmt.Errorf("the event is not valid JSON: %w", err)
	}
	run.AddEvent(t.event)
	return run.Err()
}

func (t *tableReader) endTrace() error {
	if t.traceRun == nil {
		return nil
	}
	return t.traceRun.EndTrace(t.trace, t.digest, t.gaps)
}
