package main

import (
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/evpipe/evpipe/core/engine"
)

// worstCases is how many cases of each metric --cases lists, unless it is given a number.
const worstCases = "10"

var errNegativeCases = errors.New("--cases takes a number, 0 or more")

func (a *app) showCommand() *cobra.Command {
	var options engine.ShowOptions
	cmd := &cobra.Command{
		Use:   "show PATH...",
		Short: "Describe result files, folders or bundles, with no pipeline",
		Long: `Describe the runs in result files, folders, globs or bundles: each metric's mean
with its 95% interval, the traces, and anything that makes a run incomplete.
Formats are recognised by content. Nothing is decided and nothing is written.

PATH can also be "latest", or the start of a stored bundle's digest.`,
		Example: `  evpipe show logs/
  evpipe show results.json --cases --set 'keep=["input", "output"]'
  evpipe show traces.jsonl --trace refund-050
  evpipe show grades.csv --as scores --set case=question_id`,
		Args: cobra.MinimumNArgs(1),
	}
	reading := readingFlags(cmd)
	directionFlags(cmd, &options.LowerIsBetter, &options.HigherIsBetter)
	rangeFlag(cmd, &options.Range, &options.Ranges)
	cmd.Flags().StringVar(&options.Trace, "trace", "", "print the trace with this `ID` as a timeline")
	cmd.Flags().IntVar(&options.Cases, "cases", 0, "list the worst cases of each metric, with their kept fields; --cases=`N` says how many")
	cmd.Flags().Lookup("cases").NoOptDefVal = worstCases
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if options.Paths, options.Reading = args, reading(); options.Cases < 0 {
			return errNegativeCases
		}
		options.FewTraces = !a.json
		overview, err := a.engine.Show(cmd.Context(), options)
		if i := slices.IndexFunc(args, isNumber); err != nil && i >= 0 && cmd.Flags().Changed("cases") {
			return fmt.Errorf("%w For that many cases, write --cases=%s", err, args[i])
		} else if err != nil {
			return err
		}
		return a.print(overview, func() { a.out.Overview(overview, options.Trace != "") })
	}
	return cmd
}

func isNumber(text string) bool {
	_, err := strconv.Atoi(text)
	return err == nil
}

// readingFlags adds the flags of a command that reads files with no pipeline.
func readingFlags(cmd *cobra.Command) func() engine.Reading {
	reading := engine.Reading{Settings: map[string]string{}}
	importerFlags(cmd, &reading.As, reading.Settings)
	plugins := pluginsFlags(cmd)
	return func() engine.Reading {
		reading.Plugins = plugins()
		return reading
	}
}

func directionFlags(cmd *cobra.Command, lower, higher *[]string) {
	cmd.Flags().StringArrayVar(lower, "lower-is-better", nil, "take lower to be better for the metric of this `NAME`; repeatable")
	cmd.Flags().StringArrayVar(higher, "higher-is-better", nil, "take higher to be better for the metric of this `NAME`; repeatable")
}

func importerFlags(cmd *cobra.Command, as *string, settings map[string]string) {
	cmd.Flags().StringVar(as, "as", "", "read the files with this `IMPORTER`, whatever they look like")
	cmd.Flags().Var(assignments(settings), "set", "give the importer a setting; repeatable")
}
