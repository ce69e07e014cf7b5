package main

import (
	"github.com/spf13/cobra"

	"github.com/evpipe/evpipe/cmd/evpipe/internal/terminal"
	"github.com/evpipe/evpipe/core/engine"
	"github.com/evpipe/evpipe/core/model"
)

func (a *app) testCommand() *cobra.Command {
	var source engine.Source
	cmd := &cobra.Command{
		Use:   "test [FILE|FOLDER]",
		Short: "Run a pipeline's test blocks, which try its checkers on inline records",
		RunE: func(cmd *cobra.Command, _ []string) error {
			report, err := a.engine.Test(cmd.Context(), source)
			if err != nil {
				return err
			}
			if !report.Passed {
				a.exitCode = engine.ExitFailed
			}
			return a.print(report, func() { a.showTests(report) })
		},
	}
	pipelineArgument(cmd, &source)
	return cmd
}

func (a *app) showTests(report *engine.TestReport) {
	if len(report.Tests) == 0 {
		a.out.Line("%s there are no tests; add test blocks to the pipeline, or to NAME.test.hcl beside NAME.hcl", a.out.Paint(terminal.Red, "FAIL"))
		return
	}
	passed := 0
	for _, t := range report.Tests {
		if t.Passed {
			passed++
			a.out.Line("%s %s", a.out.Paint(terminal.Green, "ok  "), t.Name)
			continue
		}
		expected := string(t.Expect)
		if t.Finding != "" {
			expected += " with " + t.Finding
		}
		a.out.Line("%s %s (%s line %d): expected %s, and %s gave %s", a.out.Paint(terminal.Red, "FAIL"), t.Name, t.File, t.Line, expected, t.Checker, t.State)
		for _, f := range t.Findings {
			a.out.Line("       %s [%s]", f.Message, f.Code)
		}
	}
	a.out.Line("%d of %s passed", passed, model.Count(len(report.Tests), "test"))
	if len(report.Untested) > 0 {
		a.out.Line("There is no test for %s", model.List(report.Untested))
	}
}
