// Package command runs the project's own program, and imports the events or scores that it writes.
package command

import (
	"cmp"
	"context"
	_ "embed"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/evpipe/evpipe/core/ingest"
	"github.com/evpipe/evpipe/core/program"
	"github.com/evpipe/evpipe/core/sdk"
)

type settings struct {
	Command   []string `json:"command" required:"true" local:"true" doc:"The program and its arguments. It runs in the pipeline's folder, with no shell and no stdin."`
	Scenarios []string `json:"scenarios" doc:"The names to run the program with, one at a time. Without this setting, there is one scenario with no name."`
	program.Settings
	Parallel   int      `json:"parallel" local:"true" default:"1" doc:"How many scenarios may run at once."`
	Reproduce  bool     `json:"reproduce" default:"true" doc:"Whether each scenario is run a second time, and must give the same evidence. It has no effect with max_rounds or otlp."`
	System     string   `json:"system" doc:"The name of the system that the program runs."`
	Suite      string   `json:"suite" doc:"The name of the suite, which is the set of scenarios."`
	Redact     []string `json:"redact" doc:"Payload fields to leave out, as dotted paths. End one with ? if it may be absent."`
	EventTypes []string `json:"event_types" doc:"All the types of event that the program can record. By default, any."`
	Tags       []string `json:"tags" doc:"Columns to store with each score, for slicing."`
	Case       string   `json:"case" doc:"The column of the scores that names the case."`
	Ignore     []string `json:"ignore" doc:"Columns of the scores to skip, whatever they hold."`
	Sparse     bool     `json:"sparse" doc:"A metric applies only to the cases that have a score for it. Otherwise the rest count as missing."`

	MaxRounds *int            `json:"max_rounds" doc:"Run the program again until every rule that reads it is decided, for at most this many rounds."`
	Path      []string        `json:"path" local:"true" doc:"The files, folders or globs where the program leaves its results. Only files that it has just written are read."`
	Format    string          `json:"format" doc:"The importer that reads the results. By default, the one that recognises them."`
	Importer  json.RawMessage `json:"settings" doc:"An object of further settings for that importer."`
	ExitCodes []int           `json:"exit_codes" doc:"Exit codes other than 0 that mean that the program finished, such as 100 for promptfoo or 1 for pytest."`
	OTLP      bool            `json:"otlp" doc:"Listen on loopback for the program's OpenTelemetry spans, and have the otlp importer read them."`

	IgnoreBackground bool `json:"ignore_background" doc:"Allow the program to leave processes running, such as a server or a build daemon. Set it only if they write no evidence."`
}

// Limits on a block.
const (
	maxScenarios = 100_000
	maxParallel  = 256
	maxRounds    = 1000
)

// Validate checks all that needs no program to run.
func (s *settings) Validate() error {
	if err := program.CheckCommand("command", s.Command); err != nil {
		return err
	}
	if err := ingest.CheckRedact(s.Redact); err != nil {
		return err
	}
	if s.Parallel < 1 || s.Parallel > maxParallel {
		return sdk.BadSetting("parallel", "must be from 1 to %d", maxParallel)
	}
	if s.Scenarios != nil && (len(s.Scenarios) == 0 || len(s.Scenarios) > maxScenarios) {
		return sdk.BadSetting("scenarios", "must have from 1 to %d names; leave it out to run the program as it is", maxScenarios)
	}
	names := slices.Sorted(slices.Values(s.Scenarios))
	for i, name := range names {
		if name == "" || strings.Contains(name, "\x00") || i > 0 && name == names[i-1] {
			return sdk.BadSetting("scenarios", "the name %q is empty, repeated or holds a NUL", name)
		}
	}
	return cmp.Or(s.validateResults(), s.Settings.Validate())
}

func (s *settings) validateResults() error {
	var passed map[string]json.RawMessage
	isUnusable := func(pattern string) bool {
		return pattern == "" || !doublestar.ValidatePattern(filepath.ToSlash(pattern))
	}
	switch {
	case s.MaxRounds != nil && (*s.MaxRounds < 1 || *s.MaxRounds > maxRounds):
		return sdk.BadSetting("max_rounds", "must be from 1 to %d", maxRounds)
	case s.Path != nil && len(s.Path) == 0 || slices.ContainsFunc(s.Path, isUnusable):
		return sdk.BadSetting("path", "must name a file, a folder or a glob")
	case s.Path != nil && s.Parallel > 1:
		return sdk.BadSetting("parallel", "must be 1 with path, or one scenario would take another's files; write to $%s instead", folderVariable)
	case s.Importer != nil && (json.Unmarshal(s.Importer, &passed) != nil || passed["path"] != nil):
		return sdk.BadSetting("settings", `must be an object of the importer's settings other than path, such as { metric = "score" }`)
	case s.OTLP && s.Format != "" && s.Format != "otlp":
		return sdk.BadSetting("format", "cannot name another importer while otlp is set; leave it out")
	case slices.ContainsFunc(s.ExitCodes, func(code int) bool { return code < 0 }):
		return sdk.BadSetting("exit_codes", "cannot be negative")
	}
	return nil
}

// runsTwice reports whether each scenario must give its evidence again. Rounds are meant to differ, and spans have
// random ids.
func (s *settings) runsTwice() bool { return s.Reproduce && s.MaxRounds == nil && !s.OTLP }

//go:embed doc.md
var doc string

// Plugin is the command importer.
var Plugin = sdk.Importer[settings]{
	About: sdk.About{
		Name:    "command",
		Summary: "Runs your own program or tests, and reads what they write, round after round if need be",
		Doc:     doc,
		Example: `importer "command" "agent" {
  command   = ["python3", "agent.py"]
  scenarios = ["happy", "blocked"]
  pass_env  = ["OPENAI_API_KEY"]
  timeout   = "2m"
}`,
	},
	RunsCode: true,
	Import:   importCommand,
}

func importCommand(ctx context.Context, in *sdk.Import, s settings) error {
	redaction, err := in.Redaction(s.Redact)
	if err != nil {
		return err
	}
	folder, err := os.MkdirTemp("", "command")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	scenarios, err := runAll(ctx, &s, max(in.Round, 1), folder)
	if err != nil {
		return err
	}
	g := &gatherer{
		in: in, reader: reader{&s, redaction, in.Named, in.Reports},
		traceIDs: map[string]bool{}, lacking: map[string]*scenario{}, given: map[string]bool{},
	}
	for _, sc := range scenarios {
		if err := g.add(ctx, sc); err != nil {
			return err
		}
	}
	return g.finish()
}
