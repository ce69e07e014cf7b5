// Package command is the checker that has a program of the project's judge each decision, score, trace or case.
package command

import (
	"bytes"
	"cmp"
	"context"
	_ "embed"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/evpipe/evpipe/core/bundle"
	"github.com/evpipe/evpipe/core/canon"
	"github.com/evpipe/evpipe/core/check"
	"github.com/evpipe/evpipe/core/check/records"
	"github.com/evpipe/evpipe/core/check/selftest"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/program"
	"github.com/evpipe/evpipe/core/program/batch"
)

//go:embed doc.md
var doc string

// Plugin is the checker "command".
var Plugin = check.Checker[settings]{
	About: check.About{
		Name:    "command",
		Summary: "Checks whether a program of yours accepts each recorded decision, score, trace or case",
		Doc:     doc,
		Example: `checker "command" "refund_limit" {
  input    = importer.trace.shop
  inv      = "REFUND-LIMIT"
  required = ["amount", "limit", "approved"]
  command  = ["python3", "refund_limit.py"]
}`,
	},
	Revision: 2,
	RunsCode: true,
	Check:    checkRun,
}

// The command and the environment can change an answer, so both are policy.
type settings struct {
	Command []string `json:"command" required:"true" doc:"The program and its arguments. It runs in the pipeline's folder, with no shell."`
	Each    string   `json:"each" doc:"What each line holds, in place of inv or metric: trace sends a whole trace, and case sends all the scores of one case."`
	Metrics []string `json:"metrics" doc:"With each = case: the metrics to send. By default, all of the run's."`
	records.Settings
	Partitions   []string          `json:"partitions" doc:"Classes of input that the evidence must reach. The program must assign each to at least one passing record."`
	ReadsPayload []string          `json:"reads_payload" doc:"All the fields that the program reads, as dotted paths such as data.amount, or args.amount for a trace. It may then pass where others were withheld."`
	Env          map[string]string `json:"env" doc:"Environment variables for the program, which are written into the policy. Beside these it gets PATH, HOME, LANG and a temporary folder."`
	Timeout      string            `json:"timeout" local:"true" default:"10m" doc:"How long the program may run each time that it is started."`
}

func (s *settings) program() program.Program {
	return program.Program{
		Command: s.Command, Settings: program.Settings{Env: s.Env, Timeout: s.Timeout},
		// Python would otherwise write into the pinned code, and order its sets at random.
		Tell: map[string]string{"PYTHONDONTWRITEBYTECODE": "1", "PYTHONHASHSEED": "0"},
	}
}

// Validate checks the settings.
func (s *settings) Validate() error {
	p := s.program()
	return cmp.Or(program.CheckCommand("command", s.Command), p.Validate(), s.validateSubject())
}

func (s *settings) validateSubject() error {
	switch {
	case s.Each != "" && s.Each != eachTrace && s.Each != eachCase:
		return check.BadSetting("each", `it is "trace" or "case"; for one decision or score to a line, give inv or metric`)
	case s.Metrics != nil && s.Each != eachCase:
		return check.BadSetting("metrics", `it goes with each = "case"`)
	case s.Each != "" && (s.Inv+s.Metric+s.Req != "" || len(s.Required)+len(s.NotInVerdict)+len(s.Partitions) > 0):
		return check.BadSetting("each", "inv, metric, req, required, not_in_verdict and partitions are for single records; remove them, or each")
	case s.Each != "":
		return nil
	case s.Inv+s.Metric == "":
		return check.BadSetting("inv", `give either inv, to judge recorded decisions, or metric, to judge scores; or set each to "trace" or "case"`)
	}
	if i := slices.IndexFunc(s.ReadsPayload, func(path string) bool { return !strings.HasPrefix(path+".", "data.") }); i >= 0 {
		return check.BadSetting("reads_payload", "the program is given only data; write %q", "data."+s.ReadsPayload[i])
	}
	return s.Settings.Validate()
}

var (
	demands = check.Define("command.rule", "the project's program accepts each {subject}", "subject")
	broke   = check.Define("command.checker_broke", "{problem}", "problem")
)

func checkRun(ctx context.Context, run *check.Run, blocks []*check.Block[settings]) error {
	for _, block := range blocks {
		d, err := decidePinned(ctx, run, block)
		if bundle.IsInvalid(err) || ctx.Err() != nil {
			return errors.Join(err, ctx.Err())
		} else if err != nil {
			d = model.Errored(broke.With(err))
		}
		d.Rule = demands.With(cmp.Or(block.Settings.Each, block.Settings.Subject()))
		block.Decide(d)
	}
	return nil
}

// errCited ends the conversation once the tally has an error that cites its record.
var errCited = errors.New("cited")

func decide(ctx context.Context, run *check.Run, block *check.Block[settings], p program.Program) (check.Decision, error) {
	s := &block.Settings
	if s.Each != "" {
		return decideWholes(ctx, run, block, p)
	}
	var accepted [][]byte
	// The evidence is walked once to send and once to receive, so a program may fall any way behind.
	walk := func(tally *records.Tally, use func(records.Record) error) error {
		return records.Read(run, s.Metric, func(chunk *records.Chunk) error {
			return chunk.Each(func(r records.Record) error {
				if tally.Selects(r) && tally.Admit(r) {
					return use(r)
				}
				return nil
			})
		})
	}
	tally, answers := s.NewTally(), newAnswers(s.Partitions)
	err := batch.Ask(ctx, p, func(send func([]byte) error) error {
		question := s.questions()
		return walk(s.NewTally(), func(r records.Record) error { return send(question(r.Data)) })
	}, func(next func() ([]byte, error)) error {
		return walk(tally, func(r records.Record) error {
			line, err := next()
			if err != nil {
				return err
			}
			answer, err := answers.parse(line)
			if err != nil {
				tally.Fail(r, err.Error())
				return errCited
			}
			if tally.Add(r, answer); len(accepted) < mostTried {
				accepted = append(accepted, bytes.Clone(r.Data))
			}
			return nil
		})
	})
	if err != nil && !errors.Is(err, errCited) {
		return check.Decision{}, err
	}
	d, err := tally.Decide(run, s.Partitions, selftest.Test{Source: s.source(), Judge: func(witnesses [][]byte) ([]selftest.Outcome, error) {
		return s.probe(ctx, p, witnesses, answers)
	}})
	if err != nil || d.State != check.Pass || block.Revision < 2 {
		return d, err
	}
	finding, err := s.readsWithheld(ctx, run, block.Address, p, accepted, answers)
	if finding != nil {
		d.State, d.Findings = check.Insufficient, []check.Finding{*finding}
	}
	return d, err
}

// questions returns a function that makes the line for a record's data. Each line is valid until the next.
func (s *settings) questions() func(data []byte) []byte {
	end := []byte("}")
	if s.Inv != "" {
		end = append(canon.AppendString([]byte(`,"inv":`), s.Inv), '}')
	}
	var line []byte
	return func(data []byte) []byte {
		line = append(append(append(line[:0], `{"data":`...), data...), end...)
		return line
	}
}

func (s *settings) probe(ctx context.Context, p program.Program, witnesses [][]byte, answers *answers) ([]selftest.Outcome, error) {
	question, questions := s.questions(), make([][]byte, len(witnesses))
	for i, witness := range witnesses {
		questions[i] = bytes.Clone(question(witness))
	}
	lines, err := batch.Probe(ctx, p, questions)
	outcomes := make([]selftest.Outcome, len(lines))
	for i, line := range lines {
		if answer, err := answers.parse(line); errors.Is(err, errMalformed) {
			outcomes[i] = selftest.Crashed
		} else if !answer.Holds {
			outcomes[i] = selftest.Refused
		}
	}
	if len(lines) < len(witnesses) {
		outcomes = append(outcomes, selftest.Crashed)
	}
	return outcomes, err
}

// source returns the text of the command, and of the scripts that it names, which the policy pins.
func (s *settings) source() string {
	var files []string
	for i, word := range s.Command {
		if !filepath.IsAbs(word) && (i > 0 || strings.ContainsAny(word, `/\`)) {
			files = append(files, word)
		}
	}
	return strings.Join(slices.Concat(s.Command, readSmall(files)), "\n")
}

// readSmall returns the text of those files that are regular and small.
func readSmall(names []string) (texts []string) {
	const largest = 1 << 20
	for _, name := range names {
		if info, err := os.Stat(name); err == nil && info.Mode().IsRegular() && info.Size() < largest {
			text, _ := os.ReadFile(name) // the program's own start fails on such a file
			texts = append(texts, string(text))
		}
	}
	return texts
}
