// Command evpipe turns eval scores and agent traces into a release verdict,
// sealed in one file that anyone can check offline.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/evpipe/evpipe/cmd/evpipe/builtin"
	"github.com/evpipe/evpipe/cmd/evpipe/internal/terminal"
	"github.com/evpipe/evpipe/cmd/internal/screen"
	"github.com/evpipe/evpipe/core/engine"
	"github.com/evpipe/evpipe/core/export"
	"github.com/evpipe/evpipe/core/keys"
)

func main() {
	engine.ServeIfChild(builtin.Plugins...)
	engine.PaceCollector()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	context.AfterFunc(ctx, stop) // a second signal ends evpipe at once
	os.Exit(execute(ctx, os.Args[1:], os.Stdout, os.Stderr))
}

// An app is what the commands share.
type app struct {
	engine   engine.Engine
	stdout   io.Writer
	out, err *terminal.Screen
	json     bool
	withText bool
	// exitCode is for a command that has an answer other than yes.
	exitCode int
	printed  bool
	// ran says that the flags of `run` were sound, so the engine has seen to its outputs.
	ran bool
}

func execute(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	a := &app{stdout: screen.ForLogs(stdout), out: terminal.New(stdout), err: terminal.New(stderr)}
	a.engine.Observer = terminal.NewProgress(stderr)
	root := &cobra.Command{
		Use:   "evpipe",
		Short: "Turn eval scores and agent traces into a release verdict that anyone can check",
		Long: `evpipe turns eval scores and agent traces into a release verdict, sealed in one
file that anyone can check offline.

To start, "evpipe show FILE" describes your results, "evpipe init FILE" writes a
pipeline for them, and "evpipe run" gives the verdict.

Exit codes: 0 HOLDS, 1 FAILED, 2 could not run, 3 PENDING, 4 not verified.`,
		Version:       buildInfo().Version,
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.PersistentFlags().BoolVar(&a.json, "json", false, "print the result as JSON")
	root.PersistentFlags().BoolVar(&a.withText, "with-text", false, "with --json, add what would be printed without it, as the key text")
	root.PersistentFlags().DurationVar(&a.engine.Timeout, "plugin-timeout", 0, "how long a plugin may go without progress (default 1m)")
	root.SetFlagErrorFunc(explainFlag)
	root.AddCommand(
		a.runCommand(),
		a.verifyCommand(),
		a.exportCommand(),
		a.showCommand(),
		a.diffCommand(),
		a.rankCommand(),
		a.planCommand(),
		a.labelCommand(),
		a.graphCommand(),
		a.logCommand(),
		a.promoteCommand(),
		a.pruneCommand(),
		a.siteCommand(),
		a.initCommand(),
		a.getCommand(),
		a.moduleCommand(),
		a.validateCommand(),
		a.fmtCommand(),
		a.testCommand(),
		a.keygenCommand(),
		a.signCommand(),
		a.recorderCommand(),
		a.signoffCommand(),
		a.pluginCommand(),
		a.versionCommand(),
	)
	explainUsage(root)
	root.SetArgs(args)
	root.SetOut(stdout)
	root.SetErr(stderr)
	if cmd, err := root.ExecuteContextC(ctx); err != nil {
		if cmd.Name() == "run" && !a.ran {
			err = errors.Join(err, intendedRun(args).Withdraw())
		}
		if ctx.Err() != nil {
			err = errors.New("interrupted")
		}
		a.fail(err, args)
		if _, unsound := errors.AsType[*engine.UnsoundError](err); unsound {
			return engine.ExitNotVerified
		}
		return engine.ExitError
	}
	return a.exitCode
}

// print writes a command's result: value under --json, and else what show draws.
func (a *app) print(value any, show func()) error {
	if a.printed = true; !a.json {
		show()
		return a.out.Err()
	}
	if !a.withText {
		return export.WriteJSON(a.stdout, value)
	}
	var text strings.Builder
	a.out = terminal.New(&text)
	show()
	var keys map[string]json.RawMessage
	if err := json.Unmarshal([]byte(export.Compact(value)), &keys); err != nil || keys == nil {
		return errors.New("this command's JSON has no place for --with-text; leave that flag out")
	}
	keys["text"] = json.RawMessage(export.Compact(text.String()))
	return export.WriteJSON(a.stdout, keys)
}

// fail reports an error. That may quote the arguments, where a CI script can have put a key's text for its file.
func (a *app) fail(err error, args []string) {
	message := keys.Hide(err.Error(), strings.Join(args, " "))
	answer := map[string]any{"error": message}
	if faults, ok := errors.AsType[*engine.PipelineError](err); ok {
		answer["problems"] = faults.Problems
		a.err.Block("", faults.Error())
	} else {
		a.err.Block("", "Error: "+strings.TrimSpace(message))
	}
	if !a.printed {
		_ = a.print(answer, func() {}) // stderr already has the error that matters
	}
}
