package main

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"pss_control/learner"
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
		rows := []string{"joint\ttorque\terror\terror while sliding\tsmoothing, s"}
		for j, name := range score.Joints {
			rows = append(rows, fmt.Sprintf("%s\t%.3g\t%.3g\t%.3g\t%.2g",
				name, score.Torque[j], score.Error[j], score.Sliding[j], score.Smoothing[j]))
		}
		printTable(command.OutOrStdout(), rows)
		say(command.OutOrStdout(), "\nRMS over %d samples, in N·m or N", score.Samples)
		return nil
	}
	return command
}

// printIdentified prints what a fit found, beside the URDF's values.
func printIdentified(out io.Writer, joints []string, fit *learner.Fit) {
	if fit == nil || fit.Identified == nil {
		return
	}
	rows := []string{"joint\tquantity\tURDF\tlearned\tunit"}
	for j, quantities := range fit.Identified.Joints {
		for _, q := range quantities {
			row := fmt.Sprintf("%s\t%s\t%.4g\t%s\t%s", joints[j], q.Name, q.Stated, q, q.Unit)
			if !q.Shown {
				row += "\tnot shown by the data"
			}
			rows = append(rows, row)
		}
	}
	printTable(out, rows)
	var hidden []string
	for _, q := range fit.Identified.Base {
		if !q.Shown {
			name, _, _ := strings.Cut(q.Name, ") ")
			hidden = append(hidden, strings.TrimSuffix(name, ")")+")")
		}
	}
	all := len(fit.Identified.Base)
	say(out, "\nThe data show %d of the links' %d base parameters; the report lists them.", all-len(hidden), all)
	if hidden != nil {
		say(out, "Not shown, and so left near the URDF's: %s", strings.Join(hidden, ", "))
	}
	if fit.Estimator.Residual != nil {
		say(out, "corrected.urdf has no place for the estimator's network; its own torque errors are %.3g", fit.Written)
	}
}
