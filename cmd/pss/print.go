package main

import (
	"encoding/json"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"text/tabwriter"

	"pss_control/certifier"
	"pss_control/experiment"
	"pss_control/result"
)

// printTable aligns rows of tab-separated cells.
func printTable(out io.Writer, rows []string) {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	say(table, "%s", strings.Join(rows, "\n"))
	_ = table.Flush() // as in say
}

func printJSON(out io.Writer, value any) error {
	encoder := json.NewEncoder(out)
	encoder.SetIndent("", " ")
	return encoder.Encode(value)
}

// printResult prints the closing summary, from the files, and returns the certificate.
func printResult(out io.Writer, directory string) (*certifier.Certificate, error) {
	summary, err := result.ReadSummary(directory)
	if err != nil {
		return nil, err
	}
	certificate, err := result.ReadCertificate(directory)
	if err != nil {
		return nil, err
	}
	rows := append([]string{"joint"}, summary.Joints...)
	column := func(title, format string, values []float64) {
		if len(values) > 0 {
			rows[0] += "\t" + title
		}
		for j, x := range values {
			rows[1+j] += "\t" + fmt.Sprintf(format, x)
		}
	}
	column("PD RMS", "%.3g", summary.Runs[experiment.KindBaseline].RMSError)
	column("nominal QP RMS", "%.3g", summary.Runs[experiment.KindNominal].RMSError)
	column("learned RMS", "%.3g", summary.Runs[experiment.KindLearned].RMSError)
	if summary.Validation != nil && summary.Certificate == nil {
		column("torque error, URDF", "%.3g", summary.Validation.Nominal)
		column("torque error, learned", "%.3g", summary.Validation.Learned)
	}
	column(certificate.Status+" bound", "%g", certificate.MaxError)
	if rows[0] != "joint" {
		say(out, "")
		printTable(out, rows)
	}
	say(out, "")
	if summary.Certificate != nil {
		say(out, "%s: %s%s", certificate.Status, certificate.Claim, certificate.Reason)
		if certificate.Tip != nil {
			say(out, "The origin of %s.", certificate.Tip)
		}
		if certificate.Remark != "" {
			say(out, "%s", certificate.Remark)
		}
	}
	if certificate.Proposal != "" {
		say(out, "\n%s\nIf they are true of the robot, certify again with --config %s",
			certificate.Proposal, filepath.Join(directory, result.ProposalName))
	}
	say(out, "report: %s", filepath.Join(directory, result.ReportName))
	return certificate, nil
}
