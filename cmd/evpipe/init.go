package main

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/evpipe/evpipe/cmd/evpipe/internal/terminal"
	"github.com/evpipe/evpipe/core/engine"
)

func (a *app) initCommand() *cobra.Command {
	options := engine.InitOptions{Settings: map[string]string{}, Out: engine.DefaultPipeline}
	cmd := &cobra.Command{
		Use:   "init [PATH...]",
		Short: "Write a short pipeline for your result files",
		Long: `Write a short, commented pipeline that runs as it is: thresholds for scores, a
comparison for two files (the baseline first), and contracts for traces. With no
PATH, look for results below the working folder. The baseline of two files is also
kept in baselines/, as a fixed anchor, so that small drops cannot add up.

Its thresholds are fixed defaults, never fitted to your results, so the first run may
well not pass. An existing file is never replaced.`,
		Example: `  evpipe init results.json
  evpipe init baseline.eval candidate.eval
  evpipe init --history results.json`,
	}
	importerFlags(cmd, &options.As, options.Settings)
	directionFlags(cmd, &options.LowerIsBetter, &options.HigherIsBetter)
	cmd.Flags().BoolVar(&options.History, "history", false, "compare one run's results with the baselines named main and anchor")
	cmd.Flags().VarP((*fileName)(&options.Out), "file", "f", "the pipeline `FILE` to write")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		options.Paths = args
		scaffold, err := a.engine.Init(cmd.Context(), options)
		if err != nil {
			return err
		}
		return a.print(scaffold, func() { a.printScaffold(scaffold) })
	}
	return a.withGateFlags(cmd, &options)
}

func (a *app) printScaffold(s *engine.Scaffold) {
	a.out.Line("Wrote %s", a.out.Paint(terminal.Bold, s.Path))
	if len(s.Importers) > 0 {
		a.out.Line("  %s   %s", a.out.Paint(terminal.Dim, "reads"), strings.Join(s.Importers, ", "))
	}
	if len(s.Checkers) > 0 {
		a.out.Line("  %s  %s", a.out.Paint(terminal.Dim, "checks"), strings.Join(s.Checkers, ", "))
	}
	if len(s.Workflows) > 0 {
		a.out.Line("  %s %s", a.out.Paint(terminal.Dim, "runs in"), strings.Join(s.Workflows, ", "))
	}
	terminal.List(a.out, "  ", s.Notes, len(s.Notes))
	run := "evpipe run"
	if s.Path != engine.DefaultPipeline {
		run += " -f " + s.Path
	}
	a.out.Line("\nIts limits are defaults, not taken from your results. Set them to what you need, then run `%s`.", run)
}
