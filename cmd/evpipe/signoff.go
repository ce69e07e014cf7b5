package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/evpipe/evpipe/core/engine"
)

func (a *app) signoffCommand() *cobra.Command {
	var options engine.SignoffOptions
	cmd := &cobra.Command{
		Use:   "signoff (DECISION | --policy) --key NAME.key",
		Short: "Approve one decision, or the policy, with your key",
		Long: `Approve one decision of the latest run, or the pipeline's policy. The sign-off
goes into signoffs/ beside the pipeline: commit it, and run again.

The sign-off stops counting if the policy changes, or if the evidence that the
decision read changes.`,
		Example: `  evpipe signoff threshold.accuracy/inspect.candidate --key ~/.ssh/id_ed25519
  evpipe signoff --policy --key lead.key`,
		Args: cobra.MaximumNArgs(1),
	}
	pipelineFlags(cmd, &options.Pipeline)
	policy := cmd.Flags().Bool("policy", false, "approve the policy")
	cmd.Flags().Var((*fileName)(&options.PrivateKey), "key", "the `FILE` of your private key, in PEM or OpenSSH form")
	cmd.Flags().Var((*fileName)(&options.Bundle), "bundle", "take the decision from this `FILE`, not from the latest run")
	cmd.Flags().StringVar(&options.Comment, "comment", "", "`TEXT` to sign along with it")
	cmd.MarkFlagsMutuallyExclusive("policy", "bundle")
	require(cmd, "key")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) == 1 {
			options.Decision = args[0]
		}
		if *policy == (len(args) == 1) || !*policy && options.Decision == "" {
			return errors.New("give either the id of a decision or --policy")
		}
		made, err := a.engine.Signoff(cmd.Context(), options)
		if err != nil {
			return err
		}
		return a.print(made, func() {
			if made.Approved != nil {
				a.out.Decision(*made.Approved)
			}
			a.out.Line("Signed by %s, under the policy %s.", made.Approver, made.Policy)
			a.out.Line("Commit %s, and run again.", made.File)
		})
	}
	return cmd
}
