// Package promptfoo imports promptfoo's result files, as one run for each
// provider and prompt.
package promptfoo

import (
	"bytes"
	"context"
	_ "embed" // for the reference page
	"errors"

	"github.com/evpipe/evpipe/core/ingest"
	"github.com/evpipe/evpipe/core/ingest/jsonio"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/sdk"
)

//go:embed doc.md
var doc string

// Plugin is the promptfoo importer.
var Plugin = sdk.Importer[settings]{
	About: sdk.About{
		Name:    "promptfoo",
		Summary: "Scores from promptfoo's JSON and JSONL output",
		Doc:     doc,
		Example: `importer "promptfoo" "candidate" {
  path = "results.json"
  tags = ["topic"]
  keep = ["vars.question", "output", "reason"]
}`,
	},
	Recognise:    recognise,
	InputField:   "prompt",
	AnswerFields: []string{"output"},
	Extensions:   []string{".json", ".jsonl"},
	Import: func(_ context.Context, in *sdk.Import, s settings) error {
		return in.EachFile(s.Path, func(f sdk.File) error { return importFile(in, f, s) })
	},
}

type settings struct {
	Path     sdk.Files   `json:"path" required:"true" doc:"The files that promptfoo eval --output wrote."`
	Tags     []string    `json:"tags" doc:"Keys of a test's metadata or vars whose values become tags, for slicing."`
	Cluster  string      `json:"cluster" doc:"The key of a test's metadata or vars that groups cases which are not independent."`
	Ungraded string      `json:"ungraded" default:"pass" oneof:"pass,missing,accept" doc:"What a test with no assertion counts as. With missing, its score is missing. With accept, any answer passes. The default acts like missing, but if half or more of the tests have no assertion, they keep promptfoo's result and the run is incomplete."`
	Keep     ingest.Keep `json:"keep" doc:"Fields to bring into the bundle: description, vars, metadata, prompt, output, reason, error, and prompt_label for system names. A dot picks one key, as in vars.question."`
}

// Validate checks the names in keep.
func (s *settings) Validate() error {
	return s.Keep.Check("description", "vars", "metadata", "prompt", "output", "reason", "error", "prompt_label")
}

var errNotResults = errors.New("holds no promptfoo results; write them with promptfoo eval --output results.json")

func recognise(_ string, head []byte) sdk.Match {
	keys := jsonio.Keys(head)
	mentions := func(key string) bool { return bytes.Contains(head, []byte(`"`+key+`":`)) }
	hasRows := mentions("testPassCount") || mentions("gradingResult") || mentions("vars") && mentions("raw") && mentions("success")
	if isRow(keys) || keys["evalId"] && keys["results"] || (keys["results"] || keys["prompts"]) && hasRows {
		return sdk.Yes
	}
	return sdk.No
}

func isRow(keys map[string]bool) bool { return keys["promptIdx"] || keys["gradingResult"] }

func importFile(in *sdk.Import, f sdk.File, s settings) error {
	e := newEval(s)
	var err error
	if e.header, err = readFile(in, f, e.add); err != nil {
		return err
	}
	if !e.header.hasResults {
		return errNotResults
	}
	if len(e.rows) > 0 {
		if err := e.slicing.Check(); err != nil {
			return err
		}
	}
	e.write(func() *sdk.RunWriter { return in.NewRun(f) })
	if len(s.Keep) == 0 {
		return nil
	}
	// A case's id depends on the whole file, and kept texts may not fit in memory: read it again.
	rest := e.rows
	_, err = readFile(in, f, func(v *jsonio.Value) error {
		if len(rest) == 0 {
			return errors.New("the file grew while it was being read; run again once promptfoo has finished")
		}
		r := rest[0]
		rest = rest[1:]
		if r.copied {
			return nil
		}
		r.column.run.AddDetail(model.Detail{Case: r.id, Attempt: r.attempt, Fields: s.Keep.Fields(func(field string) *jsonio.Value {
			return fieldOf(v, field)
		})})
		return nil
	})
	return err
}
