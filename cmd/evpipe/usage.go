package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/evpipe/evpipe/core/engine"
)

// explainUsage makes each command answer a missing or surplus argument, or a missing flag, with how it is called.
func explainUsage(parent *cobra.Command) {
	for _, cmd := range parent.Commands() {
		explainUsage(cmd)
		if cmd.Flags().Lookup("file") != nil {
			onlyOnce(cmd, "file")
		}
		check := cmd.Args
		if check == nil || cmd.HasSubCommands() {
			continue
		}
		cmd.Args = func(cmd *cobra.Command, args []string) error {
			err := cmd.ValidateRequiredFlags()
			if check(cmd, args) != nil {
				err = fmt.Errorf("%s was given the arguments %q", cmd.Name(), args)
				if len(args) == 0 {
					err = errors.New("an argument is missing")
				}
			}
			if err != nil {
				return fmt.Errorf("%w. Usage: %s; see `%s --help`", err, cmd.UseLine(), cmd.CommandPath())
			}
			return nil
		}
	}
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// pipelineArgument is pipelineFlags for a command that also takes the file as its argument.
func pipelineArgument(cmd *cobra.Command, source *engine.Source) {
	pipelineFlags(cmd, source)
	cmd.Args = cobra.MaximumNArgs(1)
	cmd.PreRunE = func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) == 0:
		case cmd.Flags().Changed("file"):
			return fmt.Errorf("both %s and -f name the pipeline; give one", args[0])
		case filepath.Ext(args[0]) != ".hcl" && (cmd.Name() == "run" || !isFolder(args[0])):
			return fmt.Errorf("%s takes a pipeline, NAME.hcl or -f FILE; for a file of results, `evpipe init %s` writes one", cmd.Name(), cmp.Or(args[0], "PATH"))
		default:
			source.Path = args[0]
		}
		return nil
	}
}
