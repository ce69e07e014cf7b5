// Package trajectory is the checker that holds each trace's tool calls to those that a file expects of its case.
package trajectory

import (
	"context"
	_ "embed"

	"github.com/evpipe/evpipe/core/bundle"
	"github.com/evpipe/evpipe/core/check"
	"github.com/evpipe/evpipe/core/check/trajectory"
	"github.com/evpipe/evpipe/core/model"
)

//go:embed doc.md
var doc string

// Plugin is the checker "trajectory".
var Plugin = check.Checker[settings]{
	About: check.About{
		Name:    "trajectory",
		Summary: "Checks whether each trace makes the tool calls that are expected for its test case",
		Doc:     doc,
		Example: `checker "trajectory" "right_tools" {
  input         = importer.transcript.agent
  expected      = "expected.jsonl"
  match         = "in_order"
  arguments_for = { search = "ignore" }
}`,
	},
	Revision: 2,
	Check:    checkRun,
}

type settings struct {
	trajectory.Settings
	Unrelated []string `json:"unrelated" doc:"Types of event in the run that look like tool calls, and are something else."`
}

var unusable = check.Define("trajectory.unusable", "{problem}", "problem")

func checkRun(_ context.Context, run *check.Run, blocks []*check.Block[settings]) error {
	for _, block := range blocks {
		s := &block.Settings
		var d check.Decision
		if rule, err := trajectory.New(&s.Settings, run, s.Unrelated); bundle.IsInvalid(err) {
			return err
		} else if err != nil {
			d = model.Errored(unusable.With(err))
		} else if d, err = rule.Decide(); err != nil {
			return err
		}
		d.Rule = s.Demand()
		block.Decide(d)
	}
	return nil
}
