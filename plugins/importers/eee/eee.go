// Package eee imports Every Eval Ever records: an aggregate file, and the
// file of per-sample rows that it links to.
package eee

import (
	"context"
	_ "embed" // for the reference page
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/evpipe/evpipe/core/ingest"
	"github.com/evpipe/evpipe/core/ingest/jsonio"
	"github.com/evpipe/evpipe/core/sdk"
	"github.com/evpipe/evpipe/core/x/fileio"
)

//go:embed doc.md
var doc string

// Plugin is the eee importer.
var Plugin = sdk.Importer[settings]{
	About: sdk.About{
		Name:    "eee",
		Summary: "Scores, tokens and latency from Every Eval Ever records",
		Doc:     doc,
		Example: `importer "eee" "candidate" {
  path = "data/gsm8k/acme/adder"
  keep = ["input.raw", "output.raw"]
}`,
	},
	Recognise: func(_ string, head []byte) sdk.Match {
		if keys := jsonio.Keys(head); isAggregate(keys) || isRow(keys) {
			return sdk.Yes
		}
		return sdk.No
	},
	InputField:   "input",
	AnswerFields: []string{"output"},
	Extensions:   []string{".json", ".jsonl"},
	Import:       importAll,
}

type settings struct {
	Path sdk.Files   `json:"path" required:"true" doc:"Aggregate files, samples files or their folders. If you name one file of a record, the other is read too."`
	Keep ingest.Keep `json:"keep" doc:"Fields of each row to bring into the bundle: input, output, messages, answer_attribution, error, metadata. Use a dot to keep only a part, as in input.raw."`
}

// Validate checks the names in keep.
func (s *settings) Validate() error {
	return s.Keep.Check("input", "output", "messages", "answer_attribution", "error", "metadata")
}

func isAggregate(keys map[string]bool) bool {
	return keys["evaluation_results"] && (keys["model_info"] || keys["evaluation_id"] && keys["schema_version"])
}

func isRow(keys map[string]bool) bool {
	return keys["evaluation_id"] && keys["sample_id"] && (keys["interaction_type"] || keys["evaluation_name"])
}

func importAll(ctx context.Context, in *sdk.Import, s settings) error {
	var aggregates, rowFiles sdk.Files
	byName := map[string]sdk.Files{}
	for _, f := range s.Path {
		head, err := ingest.Head(in, f)
		switch keys := jsonio.Keys(head); {
		case err != nil:
			return err
		case isAggregate(keys):
			aggregates = append(aggregates, f)
		case isRow(keys):
			rowFiles, byName[baseName(f)] = append(rowFiles, f), append(byName[baseName(f)], f)
		default:
			return fmt.Errorf("%s: is empty, cut off or not an Every Eval Ever record, which has evaluation_results, or rows with evaluation_id and sample_id", f.Name)
		}
	}
	done := map[string]bool{} // the files of rows that were read
	read := func(a *aggregate, rows *sdk.File) error {
		if rows != nil {
			done[ingest.Place(*rows)] = true
		}
		return errors.Join((&record{in: in, keep: s.Keep, aggregate: a, rows: rows}).read(), ctx.Err())
	}
	for _, f := range aggregates {
		a, err := readAggregate(in, f)
		if err == nil {
			err = read(a, a.findRows(byName))
		}
		if err != nil {
			return err
		}
	}
	for _, f := range rowFiles {
		if done[ingest.Place(f)] {
			continue
		}
		a, err := findAggregate(in, f)
		if err == nil {
			err = read(a, &f)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func baseName(f sdk.File) string { return fileio.TrimCompression(filepath.Base(f.Path)) }

// findRows returns an aggregate's file of rows, or nil. Its link starts at the
// datastore's root, which a copy of the record no longer has. The link is the
// file's word, so it never leads out of the aggregate's folder or the given files.
func (a *aggregate) findRows(given map[string]sdk.Files) *sdk.File {
	names := []string{strings.TrimSuffix(baseName(a.file), filepath.Ext(baseName(a.file))) + samplesEnding}
	if a.link != "" {
		names = append([]string{a.link, path.Base(a.link)}, names...)
	}
	for _, name := range names {
		if !filepath.IsLocal(name) {
			continue
		}
		if f, found := ingest.Beside(a.file, name); found && f.Path != a.file.Path {
			return &f
		}
	}
	if files := given[path.Base(a.link)]; len(files) == 1 {
		return &files[0]
	}
	return nil
}

const samplesEnding = "_samples.jsonl"

// findAggregate returns the aggregate that links to some rows, from their folder or the one above, or nil.
func findAggregate(in *sdk.Import, rows sdk.File) (*aggregate, error) {
	if stem, isPaired := strings.CutSuffix(baseName(rows), samplesEnding); isPaired {
		if f, found := ingest.Beside(rows, stem+".json"); found {
			return readAggregate(in, f)
		}
	}
	var cut error
	for _, f := range slices.Concat(ingest.Neighbours(rows), ingest.Neighbours(rows.Sibling("."))) {
		if filepath.Ext(baseName(f)) != ".json" {
			continue
		}
		if head, err := ingest.Head(in, f); err != nil || !isAggregate(jsonio.Keys(head)) {
			const start = 16 << 10 // an aggregate shows what it is well within this
			if len(head) < start && errors.Is(jsonio.StreamOf(head).Skip(), jsonio.ErrCutOff) {
				cut = fmt.Errorf("%s: is cut off, and may be the aggregate of %s; write it again, or remove it", f.Name, rows.Name)
			}
			continue
		}
		a, err := readAggregate(in, f)
		if err != nil {
			return nil, err
		}
		if linked := a.findRows(nil); linked != nil && ingest.Place(*linked) == ingest.Place(rows) {
			return a, nil
		}
	}
	return nil, cut
}
