package main

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/evpipe/evpipe/cmd/evpipe/internal/terminal"
	"github.com/evpipe/evpipe/core/engine"
	"github.com/evpipe/evpipe/core/x/suggest"
)

// A gateFlag is a switch, and the word after it arrives as the first argument. It takes that word after = too.
type gateFlag string

const bareGate = "true"

func (g *gateFlag) Set(word string) error { *g = gateFlag(word); return nil }
func (g *gateFlag) String() string        { return string(*g) }
func (g *gateFlag) Type() string          { return "bool" }

// withGateFlags lets init scaffold a gate, on results or on a stack's tests, and CI workflows.
func (a *app) withGateFlags(cmd *cobra.Command, results *engine.InitOptions) *cobra.Command {
	var options engine.InitGateOptions
	flags, stacks := cmd.Flags(), strings.Join(engine.Stacks(), ", ")
	gate := new(gateFlag)
	flags.Var(gate, "gate", "write a gate on the results at PATH, or on what your tests record, for a STACK: "+stacks)
	flags.Lookup("gate").NoOptDefVal = bareGate
	flags.StringVar(&results.Eval, "eval", "", "have the gate run this shell `COMMAND`, which writes the results at PATH")
	flags.StringVar(&options.Service, "ci", "", "write two-stage workflows for this `SERVICE`: "+strings.Join(engine.Services(), ", "))
	flags.BoolVar(&options.OneJob, "one-job", false, "with --ci github: write one plain job, in place of two stages")
	flags.StringVar(&options.Source, "evpipe-source", "", "with --ci: the `URL` of the clone of evpipe that the workflows build")
	flags.StringVar(&options.Commit, "evpipe-commit", "", "with --ci: the full `SHA` of its commit; by default this build's")
	cmd.Example += `
  evpipe init --gate results.json --eval "python3 eval.py" --ci github --one-job
  evpipe init --gate python --ci github`
	forResults := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *gate != "" && *gate != bareGate {
			args = slices.Insert(args, 0, string(*gate))
		}
		if *gate != "" && len(args) > 0 {
			if slices.Contains(engine.Stacks(), args[0]) {
				options.Stack, args = args[0], args[1:]
			} else if _, err := os.Lstat(args[0]); err != nil && !strings.ContainsAny(args[0], `./\*?[`) {
				return fmt.Errorf("there is no file or stack %q.%s The stacks are %s", args[0], suggest.Hint(args[0], engine.Stacks()), stacks)
			}
		}
		onResults := len(args) > 0 || slices.ContainsFunc([]string{"as", "set", "eval", "history"}, flags.Changed)
		switch {
		case options.Service == "" && (options.OneJob || options.Source != "" || options.Commit != ""):
			return errors.New("--one-job, --evpipe-source and --evpipe-commit are for workflows; give --ci too")
		case *gate == "" && options.Service == "" && results.Eval == "":
			return forResults(cmd, args)
		case options.Stack != "" && onResults:
			return fmt.Errorf("--gate %s runs your tests, and takes no PATH, --as, --set, --eval or --history; for results in a folder of that name, write ./%[1]s", options.Stack)
		case options.Stack == "" && (onResults || *gate != ""):
			results.Gate = &options
			return forResults(cmd, args)
		}
		options.Pipeline = results.Out
		scaffold, err := engine.InitGate(options)
		if err != nil {
			return err
		}
		return a.print(scaffold, func() {
			for _, path := range scaffold.Files {
				a.out.Line("Wrote %s", a.out.Paint(terminal.Bold, path))
			}
			a.out.Line("\nNext:")
			terminal.List(a.out, "  ", scaffold.Notes, len(scaffold.Notes))
		})
	}
	return cmd
}
