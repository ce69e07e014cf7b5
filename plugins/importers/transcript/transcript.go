// Package transcript imports chat messages and the logs of coding agents.
//
// Each record of a file is reduced to items, the same for every format, on all cores. The items of
// one conversation are then linked, each call to its reply and its outcome, and written as events.
package transcript

import (
	"cmp"
	"context"
	_ "embed"
	"slices"

	"github.com/evpipe/evpipe/core/ingest"
	"github.com/evpipe/evpipe/core/ingest/chat"
	"github.com/evpipe/evpipe/core/sdk"
)

type settings struct {
	Path     sdk.Files   `json:"path" required:"true" doc:"The transcripts. Together they make one run."`
	Keep     ingest.Keep `json:"keep" doc:"Private fields to store in the bundle: args, result, text, error, input. Use a dot to keep only a part, as in args.order."`
	Redact   []string    `json:"redact" doc:"Parts of the kept fields to leave out, as dotted paths. Copies of their values are left out too. End one with ? if it may be absent."`
	Case     string      `json:"case" doc:"The key that names a conversation's test case, as a dotted path."`
	Attempt  string      `json:"attempt" doc:"The key that tells the repeats of a case apart."`
	Tags     []string    `json:"tags" doc:"Keys by which to slice the cases."`
	Messages string      `json:"messages" doc:"The key that holds the list of messages, where a record has several."`
	System   string      `json:"system" doc:"The name of the agent."`
	Suite    string      `json:"suite" doc:"The name of the suite, which is the set of scenarios that were run."`
	ingest.Detection
	EventTypes    []string `json:"event_types" doc:"Types of event that the transcripts would show if they happened, such as approval_rejected. An item of such a type becomes that event."`
	IgnoreTypes   []string `json:"ignore_types" doc:"Types of line or item that evpipe does not know and can skip, because they hold no tool calls or answers."`
	UntracedTools []string `json:"untraced_tools" doc:"Tools that a model may ask for and that never get a result, such as a final submit. No rule about one passes."`
	OpenEnded     bool     `json:"open_ended" doc:"Accept a list of messages as complete even if it ends with a user's message or a tool's result."`
}

// Validate catches names that would otherwise do nothing.
func (s *settings) Validate() error {
	for _, name := range s.EventTypes {
		if name == "" || slices.Contains(chat.CallEvents, name) {
			return sdk.BadSetting("event_types", "%q cannot be listed; the events of runs, model calls and tool calls come from the messages", name)
		}
	}
	if err := cmp.Or(ingest.CheckRedact(s.Redact), s.caseKeys().Check(), s.CheckPatterns()); err != nil {
		return err
	}
	return s.Keep.Check(chat.PrivateFields...)
}

func (s *settings) caseKeys() ingest.CaseKeys {
	return ingest.CaseKeys{Case: s.Case, Attempt: s.Attempt, Tags: s.Tags}
}

//go:embed doc.md
var doc string

// Plugin is the transcript importer.
var Plugin = sdk.Importer[settings]{
	About: sdk.About{
		Name:    "transcript",
		Summary: "Chat messages and agents' logs: OpenAI, Anthropic, Claude Code, Codex, ATIF and MCP",
		Doc:     doc,
		Example: `importer "transcript" "agent" {
  path = "conversations.jsonl"
  keep = ["args", "result"]
}`,
	},
	Recognise:  recognise,
	Extensions: []string{".json", ".jsonl", ".ndjson"},
	Import:     importTranscripts,
}

func importTranscripts(ctx context.Context, in *sdk.Import, s settings) error {
	if err := in.Redact(s.Redact); err != nil {
		return err
	}
	s.Keep = s.Keep.WithRedacted(s.Redact)
	return newReader(in, &s).readAll(ctx)
}
