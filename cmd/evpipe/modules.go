package main

import (
	"github.com/spf13/cobra"

	"github.com/evpipe/evpipe/core/engine"
)

func (a *app) getCommand() *cobra.Command {
	var options engine.GetOptions
	cmd := &cobra.Command{
		Use:   "get [FILE|FOLDER]",
		Short: "Fetch a pipeline's modules and plugins from git, and pin them in its lock file",
		Long: `Fetch each git source at the commit that the lock file pins, and pin those that are
new. A pin moves only with --update. No other command fetches anything.`,
		Example: `  evpipe get
  evpipe get --locked --base origin/main
  evpipe get --update --only safety`,
	}
	pipelineArgument(cmd, &options.Pipeline)
	cmd.Flags().BoolVar(&options.Update, "update", false, "move the pins to where their refs are now")
	cmd.Flags().StringArrayVar(&options.Only, "only", nil, "update only the module or plugin of this `NAME`; repeatable")
	cmd.Flags().BoolVar(&options.Locked, "locked", false, "fail if the lock file would change")
	cmd.Flags().Var((*revision)(&options.Base), "base", "also fetch what this revision pins, so that a run with --base can compare the rules")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		options.Update = options.Update || len(options.Only) > 0
		report, err := a.engine.Get(cmd.Context(), options)
		if err != nil {
			return err
		}
		return a.print(report, func() { a.showFetched(report) })
	}
	return cmd
}

func (a *app) showFetched(report *engine.GetReport) {
	for _, s := range report.Sources {
		switch s.Was {
		case "":
			a.out.Line("%s: pinned %s at %.12s", s.Name, s.Source, s.Commit)
		case s.Commit:
			a.out.Line("%s: %s stays at %.12s", s.Name, s.Source, s.Commit)
		default:
			a.out.Line("%s: moved %s from %.12s to %.12s", s.Name, s.Source, s.Was, s.Commit)
		}
	}
	if report.Changed {
		a.out.Line("Wrote %s; commit it.", report.Lock)
	} else if len(report.Sources) == 0 {
		a.out.Line("No module or plugin has a git source, so there is nothing to fetch.")
	}
}

func (a *app) moduleCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "module SOURCE",
		Short:   "Print a ready module, such as evpipe/agent/v1, to read it or to change a copy",
		Example: "  mkdir rules && evpipe module evpipe/agent/v1 > rules/main.hcl",
		Args:    cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			text, err := engine.ReadyModule(args[0])
			if err != nil {
				return err
			}
			return a.print(map[string]string{"source": args[0], "text": string(text)}, func() { a.out.Block("", string(text)) })
		},
	}
}
