package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/evpipe/evpipe/core/engine"
)

func (a *app) planCommand() *cobra.Command {
	var options engine.PlanOptions
	cmd := &cobra.Command{
		Use:   "plan PATH",
		Short: "Estimate the smallest drop that a suite can detect, and how more cases or rounds would help",
		Long: `Estimate, from a real run, the smallest drop that diff would call worse and the
smallest margin that a gate would pass, and what more rounds or more cases would buy
in calls and tokens. The files of a folder or a quoted glob pool as rounds.

Nothing is decided and nothing is written.`,
		Example: `  evpipe plan results.json
  evpipe plan runs/ --margin 0.02 --range stars=1,5`,
		Args: cobra.ExactArgs(1),
	}
	reading := readingFlags(cmd)
	cmd.Flags().StringArrayVar(&options.Metrics, "metric", nil, "plan only for the metric of this `NAME`, which may be an amount; repeatable")
	rangeFlag(cmd, &options.Range, &options.Ranges)
	cmd.Flags().Float64Var(&options.Margin, "margin", 0.05, "count the rounds that a gate needs for this `SHARE` of each metric's range")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if options.Path, options.Reading = args[0], reading(); !(options.Margin > 0 && options.Margin < 1) {
			return errors.New("--margin takes a share of a metric's range, above 0 and below 1, such as 0.05")
		}
		plan, err := a.engine.Plan(cmd.Context(), options)
		if err != nil {
			return err
		}
		return a.print(plan, func() { a.out.Plan(plan) })
	}
	return cmd
}
