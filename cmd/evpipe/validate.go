package main

import (
	"bytes"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/evpipe/evpipe/core/engine"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/x/fileio"
)

func (a *app) validateCommand() *cobra.Command {
	var source engine.Source
	cmd := &cobra.Command{
		Use:   "validate [FILE|FOLDER]",
		Short: "Check a pipeline's settings and references, without reading evidence",
		RunE: func(cmd *cobra.Command, _ []string) error {
			v, err := a.engine.Validate(cmd.Context(), source)
			if err != nil {
				return err
			}
			return a.print(v, func() {
				for _, warning := range v.Warnings {
					a.err.Line("Warning: %s", warning)
				}
				if _, err := os.Stat(source.Path); err != nil {
					source.Path = "The module in this folder"
				}
				a.out.Line("%s is valid: %s, %s, %s", source.Path,
					model.Count(v.Importers, "importer"), model.Count(v.Checkers, "checker"), model.Count(v.Exporters, "exporter"))
			})
		},
	}
	pipelineArgument(cmd, &source)
	return cmd
}

func (a *app) fmtCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "fmt [FILE|FOLDER...]",
		Short: "Rewrite pipeline files in the standard layout, and list those that changed",
	}
	file := cmd.Flags().StringP("file", "f", engine.DefaultPipeline, "the pipeline `FILE`")
	check := cmd.Flags().Bool("check", false, "change nothing, and exit 1 if a file would change")
	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		if len(paths) == 0 || cmd.Flags().Changed("file") {
			paths = append(paths, *file)
		}
		changed := []string{}
		for _, path := range pipelineFiles(paths) {
			source, formatted, err := engine.Format(path)
			if err != nil {
				return err
			}
			if bytes.Equal(source, formatted) {
				continue
			}
			if changed = append(changed, path); *check {
				a.exitCode = engine.ExitFailed
			} else if err := fileio.Replace(path, formatted); err != nil {
				return err
			}
		}
		return a.print(map[string]any{"changed": changed}, func() {
			for _, path := range changed {
				a.out.Line("%s", path)
			}
		})
	}
	return cmd
}

// pipelineFiles replaces each folder with the .hcl files directly in it.
func pipelineFiles(paths []string) (files []string) {
	for _, path := range paths {
		entries, err := os.ReadDir(path)
		if err != nil {
			files = append(files, path) // reading it will name any fault
		}
		for _, entry := range entries {
			if !entry.IsDir() && filepath.Ext(entry.Name()) == ".hcl" {
				files = append(files, filepath.Join(path, entry.Name()))
			}
		}
	}
	return files
}
