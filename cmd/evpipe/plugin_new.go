package main

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/evpipe/evpipe/cmd/evpipe/builtin"
	"github.com/evpipe/evpipe/cmd/evpipe/internal/newplugin"
)

func (a *app) pluginNewCommand() *cobra.Command {
	var options newplugin.Options
	cmd := &cobra.Command{
		Use:   "new NAME --lang starlark|go|python|typescript",
		Short: "Write a working plugin, its tests and a pipeline into a new folder",
		Args:  cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			options.Dir = args[0]
			for _, plugin := range builtin.Plugins {
				options.Taken = append(options.Taken, plugin.Component().Name)
			}
			result, err := newplugin.Write(options)
			if err != nil {
				return err
			}
			return a.print(result, func() {
				a.out.Line("Wrote %s: %s", result.Dir, strings.Join(result.Files, ", "))
				a.out.Line("In that folder, run:")
				for _, command := range result.Next {
					a.out.Line("  %s", command)
				}
			})
		},
	}
	cmd.Flags().StringVar(&options.Lang, "lang", "", "starlark, go, python or typescript")
	cmd.Flags().StringVar(&options.Kind, "kind", "checker", "checker, importer or exporter")
	cmd.Flags().StringVar(&options.Clone, "evpipe", "", "for Go: the `FOLDER` of a clone of evpipe, whose SDK it builds against")
	require(cmd, "lang")
	return cmd
}
