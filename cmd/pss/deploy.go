package main

import (
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"pss_control/certifier"
	"pss_control/config"
	"pss_control/nodes/system"
	"pss_control/result"
)

func deployCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "deploy RESULT --rig COMMAND --trajectory FILE...",
		Short: "Certify motions with a result, and make them on its robot; exit 3 if one is refused or withdrawn",
		Args:  cobra.ExactArgs(1),
	}
	rig := command.Flags().String("rig", "", rigHelp)
	files := command.Flags().StringArray("trajectory", nil, "make the motion of this CSV `FILE`; repeat it for more, in order")
	o := newParameterOptions(command).withResult()
	command.RunE = func(command *cobra.Command, args []string) error {
		if strings.TrimSpace(*rig) == "" || len(*files) == 0 || args[0] == "" {
			return usage(errors.New("give a result directory, the robot with --rig, and at least one --trajectory"))
		}
		c, out := config.Default(), command.OutOrStdout()
		if err := o.apply(c); err != nil {
			return err
		}
		c.Result.Deploy = args[0]
		ctx, stop := untilSuspended(command.Context())
		defer stop()
		defer consoleOf(ctx).protect()()
		directory, err := newRig(command, *rig).Deploy(ctx, c, *files)
		if directory == "" {
			return err
		}
		summary, unread := result.ReadSummary(directory)
		if unread != nil {
			return errors.Join(err, unread)
		}
		if unread := printMotions(out, directory, summary, *files); unread != nil {
			return errors.Join(err, unread)
		}
		failed := slices.ContainsFunc(summary.Motions, func(m result.Motion) bool { return !certifier.Bounded(m.Status) })
		if failed && (err == nil || errors.Is(err, system.ErrHalted)) {
			return exitError{exitNotProof, err}
		}
		return err
	}
	return command
}
