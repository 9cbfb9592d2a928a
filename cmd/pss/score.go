package main

import (
	"io"

	"github.com/spf13/cobra"

	"pss_control/internal/units"
	"pss_control/learner"
	"pss_control/robot"
)

func scoreCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "score RECORDING...",
		Short: "Measure how well a URDF or an estimator predicts each torque sample",
		Args:  cobra.MinimumNArgs(1),
	}
	o, columns := newOptions(command), command.Flags().String("columns", "", columnsHelp)
	o.shorthand("estimator", "learning.initial", "score this estimator.json `FILE` (default: the run's, or the URDF)")
	asJSON := command.Flags().Bool("json", false, "print JSON")
	command.RunE = func(command *cobra.Command, recordings []string) error {
		s, err := open(o, recordings, *columns, true)
		if err != nil {
			return err
		}
		if s.otherRobot != nil {
			return s.otherRobot
		}
		for _, note := range append(s.Model.Notes(), s.Notes...) {
			say(command.ErrOrStderr(), "note: %s", note)
		}
		score, err := learner.ScoreOn(s.Model, s.Estimator, s.History.Data)
		if err != nil {
			return err
		}
		if *asJSON {
			return printJSON(command.OutOrStdout(), score)
		}
		printScore(command.OutOrStdout(), s.Model.Joints, score)
		return nil
	}
	return command
}

func printScore(out io.Writer, joints []robot.Joint, score *learner.Score) {
	milliseconds := func(_ robot.Joint, seconds float64) string { return units.Number(1e3*seconds) + " ms" }
	table := newJointTable(joints)
	table.add("recorded torque,", "RMS", units.Torque, score.Torque)
	table.add("model's error,", "RMS", units.Torque, score.Error)
	table.add("the same while", "the joint slides", units.Torque, score.Sliding)
	table.add("prediction", "smoothed over", milliseconds, score.Smoothing)
	table.print(out)
	say(out, "Over %d raw samples, so the errors include the torque's own noise and jumps.", score.Samples)
}
