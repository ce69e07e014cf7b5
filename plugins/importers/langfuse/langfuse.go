// Package langfuse imports scores from Langfuse's trace downloads, score exports and API pages.
package langfuse

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/evpipe/evpipe/core/ingest"
	"github.com/evpipe/evpipe/core/ingest/jsonio"
	"github.com/evpipe/evpipe/core/ingest/scorefile"
	"github.com/evpipe/evpipe/core/ingest/table"
	"github.com/evpipe/evpipe/core/sdk"
)

//go:embed doc.md
var doc string

type settings struct {
	Path       sdk.Files          `json:"path" required:"true" doc:"The files to read. Together they are one set of scores."`
	System     string             `json:"system" doc:"The system's name."`
	Suite      string             `json:"suite" doc:"The suite's name, in place of each trace's."`
	Categories map[string]float64 `json:"categories" doc:"The score of each label of a categorical score."`
	Keep       ingest.Keep        `json:"keep" doc:"Fields to copy into the bundle: input, output, comment or trace_id."`
}

// Validate checks the names in keep.
func (s *settings) Validate() error { return s.Keep.Check("input", "output", "comment", "trace_id") }

// Plugin is the langfuse importer.
var Plugin = sdk.Importer[settings]{
	About: sdk.About{
		Name:    "langfuse",
		Summary: "Scores from Langfuse trace downloads, score exports and API pages",
		Doc:     doc,
		Example: `importer "langfuse" "production" {
  path       = "langfuse/*.json"
  categories = { good = 1, partial = 0.5, bad = 0 }
}`,
	},
	Recognise:    recognise,
	InputField:   "input",
	AnswerFields: []string{"output"},
	Extensions:   []string{".json", ".jsonl", ".csv"},
	Import: func(_ context.Context, in *sdk.Import, s settings) error {
		all := newCollection(in, &s)
		if err := in.EachFile(s.Path, all.reader(func(*record) bool { return true })); err != nil {
			return err
		}
		if all.late { // read again, traces first
			for _, run := range all.runs {
				run.Discard()
			}
			all = newCollection(in, &s)
			for _, traces := range []bool{true, false} {
				if err := in.EachFile(s.Path, all.reader(func(r *record) bool { return r.isTrace == traces })); err != nil {
					return err
				}
			}
		}
		return all.finish()
	},
}

func recognise(_ string, head []byte) sdk.Match {
	var columns []string
	for key := range jsonio.Keys(head) {
		columns = append(columns, key)
	}
	if slices.Contains(columns, "trace") {
		// The stream ends with an error if the trace is longer than the head.
		s := jsonio.StreamOf(head)
		inner := func(key string) error {
			columns = append(columns, key)
			return nil
		}
		outer := func() error {
			return s.Object(func(key string) error {
				if key != "trace" || s.Peek() != '{' {
					return nil
				}
				return s.Object(inner)
			})
		}
		if s.Peek() == '[' {
			_ = s.Array(outer)
		} else {
			_ = outer()
		}
	} else if len(columns) == 0 || slices.Contains(columns, "data") {
		columns = scorefile.Sniff(head).Columns
	}
	has := func(names ...string) bool { return scorefile.Has(columns, names...) }
	isTrace := has("projectId") && has("bookmarked", "htmlPath", "scores") || has("observations") && has("scores") && has("sessionId")
	isScore := has("name") && has("value") && has("dataType") && has("traceId", "sessionId", "subject")
	if isTrace || isScore {
		return sdk.Yes
	}
	return sdk.No
}

func (c *collection) reader(wanted func(*record) bool) func(sdk.File) error {
	return func(f sdk.File) error { return c.read(f, wanted) }
}

// read adds those of one file's traces or scores that are wanted.
func (c *collection) read(f sdk.File, wanted func(*record) bool) error {
	var page pages
	t, err := table.Open(func() (io.ReadCloser, error) { return c.in.OpenText(f) }, table.Options{
		Known:   func(name string) bool { return scorefile.Has(fieldNames[:], name) },
		Flatten: func(name string) bool { return name == "trace" || name == "subject" },
		Lists:   []string{"data"},
		Beside:  page.read,
	})
	if err != nil {
		return err
	}
	var listed *list
	err = table.Map(t, func(rows *table.Rows) (records []record, err error) {
		p := parser{settings: c.settings, rows: rows}
		for rows.Next() {
			r, err := p.record()
			if err != nil {
				return nil, fmt.Errorf("%s: %w", t.Place(rows.Number), err)
			}
			records = append(records, r)
		}
		return records, nil
	}, func(records []record) error {
		for i := range records {
			if listed = &c.scores; records[i].isTrace {
				listed = &c.traces
			}
			if !wanted(&records[i]) {
				continue
			}
			if err := c.add(f, &records[i]); err != nil {
				return fmt.Errorf("%s: %w", t.Place(records[i].number), err)
			}
		}
		return nil
	})
	if scorefile.Has([]string{t.OpenEnd}, "value", "stringValue") {
		c.openEnd = t.OpenEnd
	}
	switch {
	case errors.Is(err, errEmptyPage):
	case err != nil:
		return err
	case listed != nil:
		listed.include(page)
	default:
		return errors.New("the file holds no trace and no score")
	}
	return nil
}
