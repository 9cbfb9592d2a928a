package report

import (
	"fmt"

	"gonum.org/v1/gonum/floats"

	"pss_control/certifier"
	"pss_control/internal/units"
	"pss_control/msgs"
	"pss_control/robot"
)

// listedMotions is how many of the latest motions get a row. The page is written again after each, so it must not grow.
const listedMotions = 100

// Deployment is what a deployment's report is about.
type Deployment struct {
	Model   *robot.Model
	Motions []*msgs.MotionReport
	// Payload is the mass, in kg, that the bounds allow to be picked up and put down.
	Payload float64
	// ResultPage is the file, beside this report, that holds the report of the deployed result. It may be empty.
	ResultPage string
}

// Outcome is a motion's bounds and errors in brief. What the motion lacks is a dash.
type Outcome struct {
	LargestBound, WorstError string
	// Nearest names the joint whose error took most of its own bound, and Used is that share, or zero.
	Nearest string
	Used    float64
}

// NewOutcome sums up a motion's bounds and largest errors, which are per joint or empty.
func NewOutcome(joints []robot.Joint, bounds, errors []float64) Outcome {
	o := Outcome{
		LargestBound: units.Largest(units.Bound, joints, bounds), WorstError: units.Largest(units.Error, joints, errors), Nearest: "–",
	}
	if len(bounds) == len(joints) && len(errors) == len(joints) {
		shares := floats.DivTo(make([]float64, len(joints)), errors, bounds)
		j := floats.MaxIdx(shares)
		o.Nearest, o.Used = fmt.Sprintf("%s, at %.0f%%", joints[j].Name, 100*shares[j]), shares[j]
	}
	return o
}

type motionRow struct {
	*msgs.MotionReport
	Outcome
	Seconds float64
}

type deploymentView struct {
	*Deployment
	Rows []motionRow
	// Counts holds the number of motions of each status, and Kept that of those which were made within their bound.
	Counts map[string]int
	Kept   int
}

// Difference tells the two kinds of bound apart.
func (deploymentView) Difference() string { return certifier.Difference }

// HTML renders the report.
func (d *Deployment) HTML() ([]byte, error) {
	v := deploymentView{Deployment: d, Counts: map[string]int{}}
	for _, m := range d.Motions {
		v.Counts[string(m.Status)]++
		if certifier.Bounded(m.Status) {
			v.Kept++
		}
	}
	for _, m := range d.Motions[max(len(d.Motions)-listedMotions, 0):] {
		v.Rows = append(v.Rows, motionRow{m, NewOutcome(d.Model.Joints, m.Bound, m.MaxError), float64(m.End-m.Start) / 1e9})
	}
	return render("deployment.html", v)
}
