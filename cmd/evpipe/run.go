package main

import (
	"cmp"
	"io"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/evpipe/evpipe/core/engine"
)

func (a *app) runCommand() *cobra.Command {
	var options engine.RunOptions
	cmd := &cobra.Command{
		Use:   "run [FILE]",
		Short: "Run a pipeline: decide its rules, write the bundle and exports, and exit with the verdict",
		Long: `Run a pipeline: import its evidence, decide its rules, and write its exports. The
evidence, rules and decisions go into one file, the bundle, which anyone can verify.
Each bundle is also kept in .evpipe/runs/ beside the pipeline.

Exit codes: 0 HOLDS, 1 FAILED, 2 could not run, 3 PENDING.`,
		Example: `  evpipe run
  evpipe run --var results=logs/new.eval --out proof.evp --sign ci.key
  evpipe run --base origin/main
  evpipe run --evidence evidence.evp --commit "$SHA" --base HEAD --sign ci.key`,
	}
	pipelineArgument(cmd, &options.Pipeline)
	cmd.Flags().Var((*fileName)(&options.Out), "out", "also write the bundle to this `FILE`")
	cmd.Flags().Var((*fileName)(&options.SignKey), "sign", "sign the bundle with the private key in this `FILE`")
	cmd.Flags().Var((*revision)(&options.Base), "base", "fail if a protected path differs from the git revision `REV`")
	cmd.Flags().Var((*revision)(&options.Commit), "commit", "demand that the evidence is from the commit with this full `SHA`")
	cmd.Flags().Var((*fileName)(&options.Evidence), "evidence", "skip the importers, and decide on the evidence in this untrusted bundle `FILE`")
	onlyOnce(cmd, "base", "commit")
	cmd.Flags().BoolVar(&options.NoExport, "no-export", false, "skip the exporters, so that one that signs needs no key")
	cmd.Flags().BoolVar(&options.Markdown, "markdown", false, "print a comment for a pull request, and the usual report on stderr; with --json, add it as the key markdown")
	allowPending := allowPendingFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		a.ran = true
		result, err := a.engine.Run(cmd.Context(), options)
		if result == nil || cmd.Context().Err() != nil {
			return cmp.Or(err, cmd.Context().Err())
		}
		if options.Markdown && !a.json {
			a.exitCode = result.ExitCode(*allowPending)
			// If the exports failed, a comment would show a pass beside a job that did not.
			if a.err.Result(result); err == nil {
				_, err = io.WriteString(a.stdout, result.Markdown)
			}
			return err
		}
		return cmp.Or(a.printVerdict(result, *allowPending), err)
	}
	return cmd
}

// intendedRun reads the files that a faulty command line names. The parser of flags stops at the first fault.
func intendedRun(args []string) engine.RunOptions {
	options := engine.RunOptions{Pipeline: engine.Source{Vars: map[string]string{}}}
	for i, arg := range args {
		flag, value, joined := strings.Cut(arg, "=")
		if !joined && i+1 < len(args) {
			value = args[i+1]
		}
		switch {
		case flag == "--out":
			options.Out = value
		case flag == "--evidence":
			options.Evidence = value
		case flag == "--var":
			_ = assignments(options.Pipeline.Vars).Set(value) // this may be the fault
		case flag == "--file" || flag == "-f":
			options.Pipeline.Path = value
		case strings.HasPrefix(arg, "-f"):
			options.Pipeline.Path = arg[2:]
		case !joined && filepath.Ext(arg) == ".hcl" && options.Pipeline.Path == "":
			options.Pipeline.Path = arg
		}
	}
	return options
}

func (a *app) verifyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "verify FILE",
		Short: "Check a bundle by making its decisions again, and exit with the verdict",
		Long: `Check that a bundle is undamaged, and that its verdict follows from its evidence.
That does not show where the bundle came from. To check its signer, its rules or
its source files too, add --key, --pipeline or --sources. These are called pins.

FILE can also be "latest", the start of a stored bundle's digest, an exported
HTML page, an Evarness proof, or a decision record, which needs --key.`,
		Example: `  evpipe verify proof.evp --key ci.pub --pipeline pipeline.hcl`,
		Args:    cobra.ExactArgs(1),
	}
	pins, allowPending := pinFlags(cmd, "key"), allowPendingFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		result, err := a.engine.Verify(cmd.Context(), pins(args[0]))
		if err != nil {
			return err
		}
		return a.printVerdict(result, *allowPending)
	}
	return cmd
}

func (a *app) printVerdict(result *engine.Result, allowPending bool) error {
	a.exitCode = result.ExitCode(allowPending)
	return a.print(result, func() { a.out.Result(result) })
}
