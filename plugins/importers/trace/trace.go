// Package trace imports the events that a program recorded as JSON Lines.
package trace

import (
	"bytes"
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/evpipe/evpipe/core/compat/evarness"
	"github.com/evpipe/evpipe/core/export/flat"
	"github.com/evpipe/evpipe/core/ingest"
	"github.com/evpipe/evpipe/core/ingest/jsonio"
	"github.com/evpipe/evpipe/core/ingest/tracefile"
	"github.com/evpipe/evpipe/core/sdk"
	"github.com/evpipe/evpipe/plugins/importers/internal/roundtrip"
)

type settings struct {
	Path    sdk.Files `json:"path" required:"true" doc:"The files of events. Together they make one run."`
	System  string    `json:"system" doc:"The name of the system that was traced."`
	Suite   string    `json:"suite" doc:"The name of the suite, which is the set of scenarios that were run."`
	Redact  []string  `json:"redact" doc:"Payload fields to leave out, as dotted paths. End one with ? if it may be absent."`
	Case    string    `json:"case" doc:"The key that names a trace's test case, so that two runs can be compared case by case. Use dots for a nested key."`
	Attempt string    `json:"attempt" doc:"The key that says which repeat of its case a trace is."`
	Tags    []string  `json:"tags" doc:"Keys whose values become a trace's tags."`
	ingest.Detection
	EventTypes []string  `json:"event_types" doc:"All the types of event that the program can record. By default, any."`
	Graph      sdk.Files `json:"graph" doc:"The agent's graph, as Evarness's JSON. It enters the bundle, prompts included, if it has every node_id that the events name."`
}

// Validate catches malformed paths and patterns before anything is read.
func (s *settings) Validate() error {
	return cmp.Or(ingest.CheckRedact(s.Redact), s.caseKeys().Check(), s.CheckPatterns())
}

func (s *settings) caseKeys() ingest.CaseKeys {
	return ingest.CaseKeys{Case: s.Case, Attempt: s.Attempt, Tags: s.Tags}
}

//go:embed doc.md
var doc string

// Plugin is the trace importer.
var Plugin = sdk.Importer[settings]{
	About: sdk.About{
		Name:    "trace",
		Summary: "Events that your own program recorded, as JSON Lines",
		Doc:     doc,
		Example: `importer "trace" "agent" {
  path   = "traces/*.jsonl"
  redact = ["args.card"]
}`,
	},
	Recognise:  recognise,
	Extensions: []string{".jsonl", ".ndjson"},
	Import:     importTraces,
}

func recognise(_ string, head []byte) sdk.Match {
	keys := jsonio.Keys(head)
	switch {
	case tracefile.IsRecording(head), roundtrip.TableOf(head) == flat.Events:
		return sdk.Yes
	case !keys["type"]:
		return sdk.No
	case keys["payload"] && (keys["seq"] || keys["node_id"] || keys["trace"]):
		return sdk.Yes
	case keys["payload"] && isCodex(head):
		return sdk.No
	case keys["payload"] || keys["seq"] || keys["node_id"] || keys["trace"] || len(keys) == 1 || len(keys) == 2 && keys["ts"]:
		return sdk.Maybe
	}
	return sdk.No
}

// isCodex reports whether a file opens as Codex's logs do, whose lines have a type and a payload too.
func isCodex(head []byte) bool {
	first, _, _ := bytes.Cut(head, []byte(`"payload"`))
	return bytes.Contains(first, []byte(`"session_meta"`))
}

func importTraces(ctx context.Context, in *sdk.Import, s settings) error {
	redaction, err := in.Redaction(s.Redact)
	if err != nil {
		return err
	}
	if s.Path, err = restoreExports(in, s); err != nil || len(s.Path) == 0 {
		return err
	}
	inputs := make([]tracefile.Input, len(s.Path))
	for i, f := range s.Path {
		inputs[i] = tracefile.Input{Name: f.Name, Open: func() (io.ReadCloser, error) { return in.OpenText(f) }}
	}
	graph, err := readGraph(in, s.Graph)
	if err != nil {
		return err
	}
	fit := evarness.NewFit(graph)
	options := tracefile.Options{Redaction: redaction, Detector: s.Detector(), Cases: s.caseKeys()}
	run, err := options.Read(ctx, inputs, func() *sdk.RunWriter {
		run := in.NewRun(slices.Concat(s.Path, s.Graph)...)
		if fit != nil {
			run.OnEvent = fit.Add
		}
		return run
	})
	if err != nil {
		return err
	}
	if fit != nil {
		fit.Attach(&run.Run, s.Graph[0].Name)
	}
	options.Detector.Describe(&run.Run)
	run.System.Name, run.Suite.Name = s.System, s.Suite
	run.EventTypes = slices.Compact(slices.Sorted(slices.Values(s.EventTypes)))
	return nil
}

// restoreExports reads the files that evpipe exported, each into its own runs, and returns the others.
func restoreExports(in *sdk.Import, s settings) (sdk.Files, error) {
	others, runs, err := roundtrip.Tables(in, s.Path, flat.Events)
	for _, run := range runs {
		wouldLeak := slices.ContainsFunc(s.Redact, func(path string) bool { return !slices.Contains(run.Withheld, strings.TrimSuffix(path, "?")) })
		if wouldLeak || len(s.Graph) > 0 {
			return nil, errors.New("an export of evpipe's is imported unchanged, so redact and graph cannot change it; set them where the events were first imported")
		}
		run.Withheld = s.Detector().Withhold(run.Withheld)
		if len(run.EventTypes) == 0 {
			run.EventTypes = slices.Compact(slices.Sorted(slices.Values(s.EventTypes)))
		}
	}
	return others, err
}

// readGraph returns the one graph in a setting, or nil.
func readGraph(in *sdk.Import, files sdk.Files) (graph *evarness.Graph, err error) {
	if len(files) > 1 {
		return nil, fmt.Errorf("graph names %d files, and takes one", len(files))
	}
	err = in.EachFile(files, func(f sdk.File) error {
		graph, err = evarness.ReadGraph(in.OpenText(f))
		return err
	})
	return graph, err
}
