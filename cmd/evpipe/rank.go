package main

import (
	"errors"
	"io"

	"github.com/spf13/cobra"

	"github.com/evpipe/evpipe/core/engine"
)

func (a *app) rankCommand() *cobra.Command {
	var options engine.RankOptions
	cmd := &cobra.Command{
		Use:   "rank PATH...",
		Short: "Order any number of systems on the same cases, with no pipeline",
		Long: `Rank the systems in result files, folders or bundles: a table for each suite and
metric, with each system's range of possible ranks, and cost and latency beside it.
All the orderings in the output hold together with 95% confidence.

A system has the name that its results give it, or else that of its file or folder.
With --over reruns, the files of one folder or quoted glob pool as rounds.

It exits 0 whatever it finds, and writes nothing.`,
		Example: `  evpipe rank small.csv medium.csv large.csv
  evpipe rank logs/ --metric match --markdown
  evpipe rank results.csv --range stars=1,5 --json
  evpipe rank old/ new/ cheap/ --over reruns`,
		Args: cobra.MinimumNArgs(1),
	}
	reading, flags := readingFlags(cmd), cmd.Flags()
	flags.StringArrayVar(&options.Names, "name", nil, "call a path's system `NAME`; give one for each path, in the same order")
	flags.StringArrayVar(&options.Metrics, "metric", nil, "take only the metric of this `NAME`; repeatable")
	flags.StringArrayVar(&options.Systems, "system", nil, "take only the system of this `NAME`; repeatable")
	flags.StringArrayVar(&options.Suites, "suite", nil, "take only the suite of this `NAME`; repeatable")
	directionFlags(cmd, &options.LowerIsBetter, &options.HigherIsBetter)
	rangeFlag(cmd, &options.Range, &options.Ranges)
	flags.BoolVar(&options.OneSuite, "one-suite", false, "take all results to be on one suite, whatever each calls it")
	flags.BoolVar(&options.ByColumn, "by-column", false, "take each column of scores in one table to be a system")
	flags.BoolVar(&options.SharedCases, "shared-cases", false, "leave out the cases that some system lacks, in place of counting them as missing")
	wordFlag(cmd, &options.OverReruns, "over", "reruns", "", "`reruns`: the claim is about these same cases, run again")
	flags.BoolVar(&options.Deterministic, "deterministic", false, "with --over reruns: rounds that have the same scores were separate calls, and no cache")
	flags.BoolVar(&options.MixedGrading, "mixed-grading", false, "compare systems even though they were graded differently")
	flags.BoolVar(&options.Markdown, "markdown", false, "print Markdown; with --json, add it as the key markdown")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if options.Paths, options.Reading = args, reading(); options.Deterministic && !options.OverReruns {
			return errors.New("--deterministic has no effect without --over reruns")
		}
		ranking, err := a.engine.Rank(cmd.Context(), options)
		if err != nil {
			return err
		}
		if options.Markdown && !a.json {
			_, err := io.WriteString(a.stdout, ranking.Markdown)
			return err
		}
		return a.print(ranking, func() { a.out.Ranking(ranking) })
	}
	return cmd
}
