package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/evpipe/evpipe/core/engine"
)

func (a *app) graphCommand() *cobra.Command {
	options := engine.GraphOptions{Pipeline: engine.Source{Vars: map[string]string{}}}
	cmd := &cobra.Command{
		Use:   "graph [RUN]",
		Short: "Show what a release rests on, and where that is incomplete, stale or in conflict",
		Long: `Draw the evidence graph of each system's latest stored run of each suite, or of RUN
and the claims that read it. RUN is an id from ` + "`evpipe log`" + `, ID@BUNDLE for an older
one, or a bundle for all its runs. The graph decides nothing, so gaps give exit code 0.

The JSON goes to stdout and a summary of the gaps to stderr. With --out, the summary
goes to stdout.`,
		Example: `  evpipe graph --out graph.json
  evpipe graph inspect.candidate | jq .stale
  evpipe graph --record proof.evp`,
		Args: cobra.MaximumNArgs(1),
	}
	cmd.Flags().Var((*fileName)(&options.Record), "record", "draw the bundle or decision record in this `FILE` alone")
	cmd.Flags().Var((*fileName)(&options.Out), "out", "write the JSON to this `FILE`")
	cmd.Flags().VarP((*fileName)(&options.Pipeline.Path), "file", "f", "the project's pipeline `FILE`; only this starts its outside plugins")
	cmd.Flags().Var(assignments(options.Pipeline.Vars), "var", "set a variable of the pipeline; repeatable")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) > 0 {
			options.Run = args[0]
		}
		if options.Record != "" && (len(args) > 0 || options.Pipeline.Path != "" || len(options.Pipeline.Vars) > 0) {
			return errors.New("--record draws one file alone, so it takes no RUN, -f or --var")
		}
		g, err := a.engine.Graph(cmd.Context(), options)
		if err != nil {
			return err
		}
		if options.Out != "" && !a.json {
			a.out.Graph(g)
			return nil
		}
		a.printed = true
		defer a.err.Graph(g)
		return g.WriteJSON(a.stdout)
	}
	return cmd
}
