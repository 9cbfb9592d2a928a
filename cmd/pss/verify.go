package main

import (
	"errors"

	"github.com/spf13/cobra"

	"pss_control/result"
)

func verifyCommand() *cobra.Command {
	return &cobra.Command{
		Use: "verify RESULT", Args: cobra.ExactArgs(1),
		Short: "Check a result's certificate from its witness, without trusting the search; exit 0 only if it follows",
		RunE: func(command *cobra.Command, arguments []string) error {
			certificate, err := result.Verify(command.Context(), arguments[0])
			if errors.Is(err, result.ErrNoBound) {
				return exitError{exitNotProof, err}
			} else if err != nil {
				return err
			}
			say(
				command.OutOrStdout(),
				"The certificate follows from its witness, model, reference, assumptions and %d samples (origin: %s).",
				certificate.Data.Samples,
				certificate.Data.Origin,
			)
			say(command.OutOrStdout(), "%s: %s", certificate.Status, certificate.Claim)
			return nil
		},
	}
}
