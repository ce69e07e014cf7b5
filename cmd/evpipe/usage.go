package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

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
			err := missingFlags(cmd)
			if check(cmd, args) != nil {
				err = fmt.Errorf("%s was given the arguments %q", cmd.Name(), args)
				if cmd.Name() == "diff" && len(args) > 2 {
					err = fmt.Errorf("%w, and takes two. To give several files as one side, name their folder, or put a pattern in quotes, as in 'runs/*.json'", err)
				}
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

// missingFlags names the required flags that were not given, as they are typed.
func missingFlags(cmd *cobra.Command) error {
	var missing []string
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		if _, required := flag.Annotations[cobra.BashCompOneRequiredFlag]; required && !flag.Changed {
			missing = append(missing, "--"+flag.Name)
		}
	})
	if len(missing) == 0 {
		return nil
	}
	return fmt.Errorf("%s needs %s", cmd.Name(), strings.Join(missing, " and "))
}

// explainFlag replaces the name of Go's number parser, in a flag's error, with what the flag takes.
func explainFlag(cmd *cobra.Command, err error) error {
	if bad, ok := errors.AsType[*pflag.InvalidValueError](err); ok && errors.Is(err, strconv.ErrSyntax) {
		takes := map[string]string{"float64": "a number such as 0.05", "int": "a whole number", "bool": "true or false"}[bad.GetFlag().Value.Type()]
		err = fmt.Errorf("--%s takes %s, not %q", bad.GetFlag().Name, cmp.Or(takes, "a number"), bad.GetValue())
	}
	return fmt.Errorf("%w; see `%s --help`", err, cmd.CommandPath())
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
