package main

import (
	"encoding/json"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"text/tabwriter"

	"pss_control/certifier"
	"pss_control/control"
	"pss_control/experiment"
	"pss_control/internal/units"
	"pss_control/learner"
	"pss_control/report"
	"pss_control/result"
	"pss_control/robot"
	"pss_control/urdf"
)

// printTable aligns rows of tab-separated cells.
func printTable(out io.Writer, rows []string) {
	if len(rows) == 0 {
		return
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	say(table, "%s", strings.Join(rows, "\n"))
	_ = table.Flush() // as in say
}

func printJSON(out io.Writer, value any) error {
	encoder := json.NewEncoder(out)
	encoder.SetIndent("", " ")
	return encoder.Encode(value)
}

// jointTable has a row for each joint, under titles of two lines.
type jointTable struct {
	joints       []robot.Joint
	above, below string
	rows         []string
}

func newJointTable(joints []robot.Joint) *jointTable {
	t := &jointTable{joints: joints, below: "joint"}
	for _, joint := range joints {
		t.rows = append(t.rows, joint.Name)
	}
	return t
}

// add appends a column, if there are values for it.
func (t *jointTable) add(above, below string, write func(robot.Joint, float64) string, values []float64) {
	if len(values) != len(t.joints) {
		return
	}
	t.above += "\t" + above
	t.below += "\t" + below
	for j, value := range values {
		t.rows[j] += "\t" + write(t.joints[j], value)
	}
}

func (t *jointTable) print(out io.Writer) {
	if t.above != "" {
		printTable(out, append([]string{t.above, t.below}, t.rows...))
		say(out, "")
	}
}

// storedJoints returns a result's joints, as far as their units go.
func storedJoints(directory string, names []string) (joints []robot.Joint, err error) {
	description, err := urdf.Load(filepath.Join(directory, result.ModelName))
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		joints = append(joints, robot.Joint{Name: name, Prismatic: description.Joints[name].Type == "prismatic"})
	}
	return joints, nil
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
	joints, err := storedJoints(directory, summary.Joints)
	if err != nil {
		return nil, err
	}
	table := newJointTable(joints)
	table.add("worst error,", "PD control", units.Error, summary.Runs[experiment.KindBaseline].MaxError)
	table.add("worst error,", "URDF's model", units.Error, summary.Runs[experiment.KindNominal].MaxError)
	table.add("worst error,", "learned model", units.Error, summary.Runs[experiment.KindLearned].MaxError)
	if summary.Validation != nil && summary.Certificate == nil {
		table.add("RMS torque error,", "URDF's model", units.Torque, summary.Validation.Nominal)
		table.add("RMS torque error,", "learned model", units.Torque, summary.Validation.Learned)
	}
	model := "URDF's model"
	if certificate.Controller.Learned {
		model = "learned model"
	}
	kind := certificate.Status + " bound,"
	if !certifier.Bounded(certificate.Status) {
		kind = "estimate, no bound,"
	}
	table.add(string(kind), model, units.Bound, certificate.MaxError)
	say(out, "")
	table.print(out)
	if summary.Certificate != nil {
		printVerdict(out, certificate)
	}
	if certificate.Proposal != "" {
		say(out, "\n%s\nIf they are true of the robot, certify again with --config %s",
			certificate.Proposal, filepath.Join(directory, result.ProposalName))
	}
	say(out, "report: %s", filepath.Join(directory, result.ReportName))
	return certificate, nil
}

func printVerdict(out io.Writer, c *certifier.Certificate) {
	claim, isValidated := strings.CutSuffix(c.Claim, " "+certifier.Difference)
	if c.Status == certifier.Refused {
		say(out, "%s: %s (code %s)", c.Status, c.Reason, c.Code)
	} else {
		say(out, "%s: %s%s", c.Status, claim, c.Reason)
	}
	if c.Tip != nil {
		say(out, "At the tool, the origin of link %q stays within %s.", c.Tip.Link, units.Bound(units.Tool, c.Tip.MaxError))
	}
	if causes := report.Causes(c); len(causes) > 0 {
		say(out, "The bound's largest term is the %s, at %.0f%%. The report says what would lower it.", causes[0].Name, 100*causes[0].Share)
	}
	if isValidated {
		say(out, "%s", certifier.Difference)
	}
	if c.Remark != "" {
		say(out, "%s", c.Remark)
	}
}

// printMotions prints what became of a deployment's trajectories.
func printMotions(out io.Writer, directory string, summary *result.Summary, files []string) error {
	joints, err := storedJoints(directory, summary.Joints)
	if err != nil {
		return err
	}
	rows := []string{"\ntrajectory\tstatus\tlargest bound\tworst error\tnearest to its bound"}
	var reasons []string
	for i, m := range summary.Motions {
		o := report.NewOutcome(joints, m.Bound, m.MaxError)
		rows = append(rows, strings.Join([]string{files[i], string(m.Status), o.LargestBound, o.WorstError, o.Nearest}, "\t"))
		if m.Reason != "" {
			reasons = append(reasons, fmt.Sprintf("%s was %s: %s", files[i], m.Status, m.Reason))
		}
	}
	printTable(out, rows)
	say(out, "")
	for _, reason := range reasons {
		say(out, "%s", reason)
	}
	if slices.ContainsFunc(summary.Motions, func(m result.Motion) bool { return m.Status == certifier.Validated }) {
		say(out, "%s", certifier.Difference)
	}
	say(out, "summary: %s", filepath.Join(directory, result.SummaryName))
	say(out, "report: %s", filepath.Join(directory, result.ReportName))
	return nil
}

// printIdentified prints what a fit found, beside the URDF's values.
func printIdentified(out io.Writer, joints []robot.Joint, fit *learner.Fit) {
	if fit == nil || fit.Estimator.Identified == nil {
		return
	}
	found := fit.Estimator.Identified
	rows := []string{"joint\tquantity\tunit\tURDF\tlearned ± standard deviation"}
	for j, quantities := range found.Joints {
		for _, q := range quantities {
			rows = append(rows, joints[j].Name+"\t"+describeQuantity(q))
		}
	}
	printTable(out, rows)
	var hidden []string
	for _, q := range found.Base {
		if !q.Shown {
			name, _, _ := strings.Cut(q.Name, ") ")
			hidden = append(hidden, strings.TrimSuffix(name, ")")+")")
		}
	}
	say(out, "\nMotion can show %d combinations of the links' masses and inertias, and these data show %d. The report lists them.",
		len(found.Base), len(found.Base)-len(hidden))
	if hidden != nil {
		say(out, "Not shown, and so left near the URDF's: %s", strings.Join(hidden, ", "))
	}
	if fit.Estimator.Residual != nil {
		say(out, "corrected.urdf has no place for the estimator's network. Its own RMS torque error is %s on the worst joint.",
			units.Largest(units.Torque, joints, fit.Written))
	}
}

func describeQuantity(q control.Quantity) string {
	unit, stated, learned := q.Unit, fmt.Sprintf("%.4g", q.Stated), q.String()
	if unit == "1" {
		unit = ""
	}
	if q.Stated == 0 {
		stated = "none"
	}
	if !q.Shown {
		learned += " (not shown by the data)"
	}
	return strings.Join([]string{q.Name, unit, stated, learned}, "\t")
}
