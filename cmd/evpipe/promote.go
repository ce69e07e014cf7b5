package main

import (
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/evpipe/evpipe/core/engine"
	"github.com/evpipe/evpipe/core/export/graph"
)

// projectFlag adds -f, for a command that needs only the folder of the pipeline.
func projectFlag(cmd *cobra.Command) (folder func() string) {
	var pipeline string
	cmd.Flags().VarP((*fileName)(&pipeline), "file", "f", "use the store and the baselines beside this pipeline `FILE`")
	return func() string { return filepath.Dir(pipeline) }
}

func (a *app) promoteCommand() *cobra.Command {
	var options engine.PromoteOptions
	cmd := &cobra.Command{
		Use:   "promote [BUNDLE] --as NAME",
		Short: "Make a run the named baseline that later runs are compared with",
		Long: `Verify a bundle and copy it to baselines/NAME.evp, a file to commit. A pipeline
reads it with: importer "bundle" "main" { name = "NAME" }

BUNDLE is a file, the start of a stored run's digest, another baseline's name, or
"latest", which is the default. Its verdict must be HOLDS. The exception is a first
run, which is undecided only because there is no baseline yet.`,
		Example: `  evpipe promote latest --as main
  evpipe promote main --as anchor --as v2.0`,
		Args: cobra.MaximumNArgs(1),
	}
	project := projectFlag(cmd)
	cmd.Flags().StringArrayVar(&options.Names, "as", nil, "the baseline's `NAME`; repeatable")
	cmd.Flags().BoolVar(&options.Force, "force", false, "promote a run whose verdict is not HOLDS; it must still verify")
	cmd.Flags().Var((*fileName)(&options.Key), "key", "demand a signature by the public key in this `FILE`")
	onlyOnce(cmd, "key")
	require(cmd, "as")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		// An empty argument is an unset shell variable, and must not come to mean the latest run.
		if len(args) > 0 {
			if err := (*fileName)(&options.Bundle).Set(args[0]); err != nil {
				return err
			}
		}
		options.Project = project()
		p, err := a.engine.Promote(cmd.Context(), options)
		if err != nil {
			return err
		}
		return a.print(p, func() {
			for _, named := range p.Names {
				was := ""
				if named.Replaced != "" && named.Replaced != p.BundleDigest {
					was = ", in place of " + graph.Short(named.Replaced)
				}
				a.out.Line("The baseline %s is now %s (%s)%s.", named.Name, graph.Short(p.BundleDigest), p.Verdict, was)
			}
			a.out.Line("Commit %s/ so that every clone has it.", filepath.ToSlash(filepath.Dir(p.Names[0].File)))
		})
	}
	return cmd
}
