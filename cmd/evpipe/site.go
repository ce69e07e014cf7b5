package main

import (
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/evpipe/evpipe/cmd/evpipe/internal/terminal"
	"github.com/evpipe/evpipe/core/engine"
	"github.com/evpipe/evpipe/core/model"
)

func (a *app) siteCommand() *cobra.Command {
	var options engine.SiteOptions
	cmd := &cobra.Command{
		Use:   "site --out DIR",
		Short: "Write static pages across the stored runs, for GitHub or GitLab Pages",
		Long: `Verify each stored run and named baseline, and write each metric's level over time,
the changes to the rules, the history of any case, and each run's own page. A bundle
that does not verify is shown as such, its figures are left out, and the exit code is 4.

Run it again to update DIR. It replaces and removes only files that it wrote.
Each run's page carries its whole bundle, so publish the site only to those who may
read the bundles.`,
		Example: `  evpipe site --out public`,
		Args:    cobra.NoArgs,
	}
	project := projectFlag(cmd)
	cmd.Flags().Var((*fileName)(&options.Out), "out", "the `DIR` to write")
	cmd.Flags().Var((*fileName)(&options.Key), "key", "demand of each bundle a signature by the public key in this `FILE`")
	onlyOnce(cmd, "key")
	require(cmd, "out")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		options.Project = project()
		site, err := a.engine.Site(cmd.Context(), options)
		if err != nil {
			return err
		}
		if len(site.NotVerified) > 0 {
			a.exitCode = engine.ExitNotVerified
		}
		return a.print(site, func() {
			a.out.Line("Wrote %s, on %s.", a.out.Paint(terminal.Bold, filepath.ToSlash(site.Index)), model.Count(site.Verified, "verified bundle"))
			for _, refused := range site.NotVerified {
				a.out.Line("%s", a.out.Paint(terminal.Red, refused.Bundle+" is not verified, and its figures are left out: "+refused.Problem))
			}
			terminal.List(a.out, "", site.Notes, len(site.Notes))
		})
	}
	return cmd
}
