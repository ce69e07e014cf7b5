package main

import "github.com/spf13/cobra"

func (a *app) logCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "log",
		Short: "List the stored runs, each metric's level over time, and its drift from the anchor",
		Long: `List the stored runs with their names and commits, and each metric's mean and 95%
interval over time. If a baseline is named anchor, compare the newest run with it
case by case, as diff does. The log decides nothing, so drift gives exit code 0.`,
		Args: cobra.NoArgs,
	}
	project := projectFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		history, err := a.engine.Log(cmd.Context(), project())
		if err != nil {
			return err
		}
		return a.print(history, func() { a.out.History(history) })
	}
	return cmd
}
