package main

import (
	"github.com/spf13/cobra"

	"github.com/evpipe/evpipe/core/engine"
)

func (a *app) labelCommand() *cobra.Command {
	var options engine.LabelOptions
	cmd := &cobra.Command{
		Use:   "label PATH...",
		Short: "Draw answers at random into a sheet for people to label",
		Long: `Draw answers of a run into a sheet that shows each input and answer, and not the
judge's verdict. People fill in pass or fail, and a judge block reads the sheet as it is.

The draw follows from a digest of the run, so verify can check it. Run the command again
with a larger --count to extend the draw. Labels that are filled in are always kept.`,
		Example: `  evpipe label results.csv --metric judge --count 200 --out labels.xlsx
  evpipe label logs/ --metric model_graded_qa --count 150 --for rate --out labels.csv`,
		Args: cobra.MinimumNArgs(1),
	}
	reading, flags := readingFlags(cmd), cmd.Flags()
	flags.StringVar(&options.Metric, "metric", "", "the `NAME` of the judge's metric")
	flags.IntVar(&options.Count, "count", 0, "draw `N` answers")
	flags.StringVar(&options.Out, "out", "", "write or extend this `SHEET`, a .xlsx or .csv file")
	flags.StringVar(&options.For, "for", "", "the `PURPOSE` of the labels: validation of the judge (the default), or a corrected rate")
	flags.StringSliceVar(&options.Raters, "raters", nil, "give a column of labels to each of these `NAMES`")
	flags.Float64SliceVar(&options.Floors, "floor", nil, "estimate the labels that a floor of this `SHARE` needs; repeatable")
	flags.Lookup("floor").DefValue = ""
	flags.StringVar(&options.System, "system", "", "draw from the run of the system of this `NAME`")
	flags.StringVar(&options.Suite, "suite", "", "draw from the run on the suite of this `NAME`")
	passAt := flags.Float64("pass-at", 0, "the least `SCORE` of the judge that is a pass, if it gives more than two")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if options.Paths, options.Reading = args, reading(); flags.Changed("pass-at") {
			options.PassAt = passAt
		}
		sheet, err := a.engine.Label(cmd.Context(), options)
		if err != nil {
			return err
		}
		return a.print(sheet, func() { a.out.LabelSheet(sheet) })
	}
	return cmd
}
