package main

import (
	"github.com/spf13/cobra"

	"github.com/evpipe/evpipe/core/engine"
)

func (a *app) pruneCommand() *cobra.Command {
	var options engine.PruneOptions
	cmd := &cobra.Command{
		Use:   "prune",
		Short: "Remove old stored runs, and never a named baseline",
		Long: `Remove the bundles in .evpipe/runs/ that are both older than --days and not among
the newest --keep. However old it is, a bundle stays if it is a named baseline, if a
sign-off approves one of its decisions, if a pipeline here names it, or if a run that
stays was made from it. Runs may go on meanwhile.`,
		Example: `  evpipe prune --dry-run
  evpipe prune --keep 20 --days 0`,
		Args: cobra.NoArgs,
	}
	project := projectFlag(cmd)
	options.Keep = cmd.Flags().Int("keep", engine.DefaultPruneKeep, "keep the newest `N` bundles")
	options.Days = cmd.Flags().Int("days", engine.DefaultPruneDays, "keep those of the last `N` days")
	cmd.Flags().BoolVar(&options.DryRun, "dry-run", false, "list what would be removed, and remove nothing")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		options.Project = project()
		pruned, err := a.engine.Prune(cmd.Context(), options)
		if err != nil {
			return err
		}
		return a.print(pruned, func() { a.out.Pruned(pruned, *options.Keep, *options.Days) })
	}
	return cmd
}
