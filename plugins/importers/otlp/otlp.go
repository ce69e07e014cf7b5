// Package otlp imports OpenTelemetry traces of agents, and the span trees that MLflow, LangSmith and Phoenix export.
//
// It works in two passes, as a trace's spans may be anywhere in any file. The
// first splits files into items, and reduces each to a span on all cores. The
// second takes the spans trace by trace, joins the turns of each conversation,
// and turns them into events and scores.
package otlp

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	_ "embed"
	"errors"
	"slices"

	"github.com/evpipe/evpipe/core/ingest"
	"github.com/evpipe/evpipe/core/ingest/chat"
	"github.com/evpipe/evpipe/core/ingest/jsonio"
	"github.com/evpipe/evpipe/core/sdk"
	"github.com/evpipe/evpipe/core/x/fileio"
)

type settings struct {
	Path    sdk.Files   `json:"path" required:"true" doc:"The files of spans and logs. A trace may be spread over several."`
	Keep    ingest.Keep `json:"keep" doc:"Private fields to store in the bundle: args, result, text, input, output, error, explanation. Use a dot to keep only a part, as in args.order."`
	Redact  []string    `json:"redact" doc:"Parts of the kept fields to leave out, as dotted paths. Copies of their values are left out too. End one with ? if it may be absent."`
	System  string      `json:"system" doc:"Makes all traces one run of this system. By default each service is a separate run."`
	Suite   string      `json:"suite" doc:"The name of the suite, which is the set of scenarios that were run."`
	Case    string      `json:"case" doc:"The attribute that names a trace's test case, so that two runs can be compared case by case."`
	Attempt string      `json:"attempt" doc:"The attribute that says which repeat of its case a trace is."`
	Tags    []string    `json:"tags" doc:"Attributes whose values become the tags of a trace and its scores."`
	ingest.Detection
	EventTypes     []string `json:"event_types" doc:"Span or log events that the agent records, such as policy_violation."`
	UntracedTools  []string `json:"untraced_tools" doc:"Tools that a model may ask for and that never get a span, such as a final answer. No rule about one passes."`
	SeparateTraces bool     `json:"separate_traces" doc:"Check each trace by itself, even if several are turns of one conversation."`
}

// The private fields of a payload.
const (
	argsField   = "args"
	resultField = "result"
	textField   = "text"
	inputField  = "input"
	outputField = "output"
	errorField  = "error"
)

// Validate catches names that would otherwise do nothing.
func (s *settings) Validate() error {
	for _, name := range s.EventTypes {
		if name == "" || slices.Contains(chat.CallEvents, name) {
			return sdk.BadSetting("event_types", "%q cannot be listed; the events of runs, model calls and tool calls come from spans", name)
		}
	}
	if err := cmp.Or(ingest.CheckRedact(s.Redact), s.caseKeys().Check(), s.CheckPatterns()); err != nil {
		return err
	}
	return s.Keep.Check(slices.Concat(chat.PrivateFields, []string{"explanation"})...)
}

func (s *settings) caseKeys() ingest.CaseKeys {
	return ingest.CaseKeys{Case: s.Case, Attempt: s.Attempt, Tags: s.Tags}
}

//go:embed doc.md
var doc string

// Plugin is the otlp importer.
var Plugin = sdk.Importer[settings]{
	About: sdk.About{
		Name:    "otlp",
		Summary: "Agents' traces from OpenTelemetry, MLflow, LangSmith and Phoenix",
		Doc:     doc,
		Example: `importer "otlp" "agent" {
  path = "traces/*.jsonl"
  keep = ["args.order"]
}`,
	},
	Recognise:  recognise,
	Extensions: []string{".json", ".jsonl", ".ndjson", ".pb", ".binpb", ".otlp"},
	Import:     importSpans,
}

var errRecognised = errors.New("the file is OTLP")

func recognise(path string, head []byte) sdk.Match {
	if isJSON(head) {
		return recogniseJSON(head)
	}
	err := split(bufio.NewReader(bytes.NewReader(head)), &sink{item: func(it item) error {
		var raw rawItem
		if it.json {
			return errRecognised
		}
		if err := raw.decodeProto(it.text); err != nil || len(raw.traceID) == 0 && !raw.isLog {
			return errNotOTLP
		}
		return errRecognised
	}})
	if errors.Is(err, errRecognised) {
		return sdk.Yes
	}
	// Protobuf has no mark of its own, so when it ends within its first span only the name tells.
	if errors.Is(err, errCutOff) && slices.Contains([]string{".pb", ".binpb", ".otlp"}, fileio.Ext(path)) {
		return sdk.Maybe
	}
	return sdk.No
}

// recogniseJSON also takes up the formats that are mistaken for OTLP, so as to refuse them by name.
func recogniseJSON(head []byte) sdk.Match {
	has := func(text string) bool { return bytes.Contains(head, []byte(text)) }
	switch keys := jsonio.Keys(head); {
	case keys["resourceSpans"], keys["resource_spans"], keys["resourceLogs"], keys["resource_logs"]:
		return sdk.Yes
	case keys["batches"] && (has(`"scopeSpans"`) || has(`"instrumentationLibrarySpans"`)),
		(keys["trace"] || keys["result"] || keys["resourceMetrics"]) && has(`"resourceSpans":`):
		return sdk.Yes
	case exportLayoutOf(head).known:
		return sdk.Yes
	case keys["data"] && has(`"operationName"`) && has(`"traceID"`),
		keys["start_time"] && has(`"span_id"`) && has(`"trace_id"`) && keys["attributes"]:
		return sdk.Maybe
	}
	return sdk.No
}

func importSpans(ctx context.Context, in *sdk.Import, s settings) (err error) {
	if err := in.Redact(s.Redact); err != nil {
		return err
	}
	s.Keep = s.Keep.WithRedacted(s.Redact)
	if s.Path, err = restoreExports(ctx, in, s.Path); err != nil || len(s.Path) == 0 {
		return err
	}
	r := newReader(in, &s)
	defer r.close()
	if err := in.EachFile(s.Path, r.readFile); err != nil {
		return err
	}
	return newWriter(in, &s, r).writeAll(ctx)
}
