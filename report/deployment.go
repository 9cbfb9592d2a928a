package report

import (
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
	// ResultPage is the file, beside this report, that holds the report of the deployed result. It may be empty.
	ResultPage string
}

// BoundUsed is the largest share of its own bound that any joint's error took. It is not known for a motion that lacks either.
func BoundUsed(bound, seen []float64) (share float64, known bool) {
	if len(bound) == 0 || len(bound) != len(seen) {
		return 0, false
	}
	for j := range bound {
		share = max(share, seen[j]/bound[j])
	}
	return share, true
}

type motionRow struct {
	*msgs.MotionReport
	Seconds, Used           float64
	Measured                bool
	LargestBound, WorstSeen string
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
		v.Counts[m.Status]++
		if certifier.Bounded(m.Status) {
			v.Kept++
		}
	}
	for _, m := range d.Motions[max(len(d.Motions)-listedMotions, 0):] {
		row := motionRow{
			MotionReport: m, Seconds: float64(m.End-m.Start) / 1e9,
			LargestBound: units.Largest(units.Bound, d.Model.Joints, m.Bound),
			WorstSeen:    units.Largest(units.Error, d.Model.Joints, m.MaxError),
		}
		row.Used, row.Measured = BoundUsed(m.Bound, m.MaxError)
		v.Rows = append(v.Rows, row)
	}
	return render("deployment.html", v)
}
