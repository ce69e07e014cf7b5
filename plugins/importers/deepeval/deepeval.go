// Package deepeval imports the test runs that DeepEval saves.
package deepeval

import (
	"bytes"
	"context"
	_ "embed" // for the reference page
	"errors"
	"fmt"

	"github.com/evpipe/evpipe/core/ingest"
	"github.com/evpipe/evpipe/core/ingest/jsonio"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/sdk"
)

//go:embed doc.md
var doc string

// Plugin is the deepeval importer.
var Plugin = sdk.Importer[settings]{
	About: sdk.About{
		Name:    "deepeval",
		Summary: "Scores from DeepEval's saved test runs",
		Doc:     doc,
		Example: `importer "deepeval" "candidate" {
  path = ".deepeval/.latest_test_run.json"
  keep = ["input", "output", "reason"]
}`,
	},
	Recognise:    recognise,
	InputField:   "input",
	AnswerFields: []string{"output", "turns"},
	Extensions:   []string{".json"},
	Import: func(_ context.Context, in *sdk.Import, s settings) error {
		return in.EachFile(s.Path, func(f sdk.File) error { return importFile(in, f, s) })
	},
}

type settings struct {
	Path          sdk.Files   `json:"path" required:"true" doc:"The test runs to read. Each gives one run."`
	Tags          []string    `json:"tags" doc:"Keys of a case's metadata whose values become tags, for slicing."`
	Cluster       string      `json:"cluster" doc:"The key of a case's metadata that groups cases which are not independent."`
	AcceptSkipped bool        `json:"accept_skipped" doc:"If only some cases of a test have a metric, decide it on those cases. By default the other cases count as missing."`
	Keep          ingest.Keep `json:"keep" doc:"Fields to bring into the bundle: name, input, output, expected, context, retrieval_context, tools_called, turns, metadata, reason, error. A dot picks one key, as in metadata.topic."`
}

// Validate checks the names in keep.
func (s *settings) Validate() error {
	return s.Keep.Check("name", "input", "output", "expected", "context", "retrieval_context", "tools_called", "turns", "metadata", "reason", "error")
}

var errNotTestRun = errors.New("is not a DeepEval test run, which has testCases; read .deepeval/.latest_test_run.json, or a file from DEEPEVAL_RESULTS_FOLDER")

func recognise(_ string, head []byte) sdk.Match {
	keys := jsonio.Keys(head)
	if keys["testRunData"] || keys["conversationalTestCases"] {
		return sdk.Yes
	}
	for _, mark := range []string{`"actualOutput"`, `"metricsData"`, `"metricsMetadata"`, `"runDuration"`} {
		if keys["testCases"] && bytes.Contains(head, []byte(mark)) {
			return sdk.Yes
		}
	}
	return sdk.No
}

func importFile(in *sdk.Import, f sdk.File, s settings) error {
	t := newTestRun(in.NewRun(f), s)
	if err := readFile(in, f, t.addCase, t.header.readMember); err != nil {
		return err
	}
	if len(t.cases) > 0 {
		if err := t.slicing.Check(); err != nil {
			return err
		}
	}
	if err := t.write(); err != nil {
		return err
	}
	t.audit()
	if len(s.Keep) == 0 {
		return nil
	}
	// A case's id depends on the whole file, and kept texts may not fit in memory: read it again.
	rest := t.cases
	return readFile(in, f, func(v *jsonio.Value) error {
		if len(rest) == 0 {
			return errors.New("the file grew while it was being read; run again once DeepEval has finished")
		}
		t.run.AddDetail(model.Detail{Case: rest[0].id, Fields: s.Keep.Fields(func(field string) *jsonio.Value { return fieldOf(v, field) })})
		rest = rest[1:]
		return nil
	}, func(*jsonio.Stream, string) error { return nil })
}

// readFile passes each case and conversation to useCase, and the test run's other members to readOther.
func readFile(in *sdk.Import, f sdk.File, useCase func(*jsonio.Value) error, readOther func(s *jsonio.Stream, key string) error) error {
	text, err := in.OpenText(f)
	if err != nil {
		return err
	}
	defer text.Close()
	s := jsonio.NewStream(text)
	if s.Peek() != '{' {
		return errNotTestRun
	}
	hasCases := false
	readMember := func(key string) error {
		if key != "testCases" && key != "conversationalTestCases" {
			return readOther(s, key)
		}
		hasCases = true
		return s.Array(func() error { return s.With(useCase) })
	}
	err = s.Object(func(key string) error {
		if key == "testRunData" {
			return s.Object(readMember)
		}
		return readMember(key)
	})
	if err == nil {
		err = s.End()
	}
	switch {
	case errors.Is(err, jsonio.ErrCutOff):
		return fmt.Errorf("%w; copy the file again once DeepEval has finished with it", err)
	case err == nil && !hasCases:
		return errNotTestRun
	}
	return err
}
