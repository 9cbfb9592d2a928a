package measured

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"pss_control/certifier/timing"
	"pss_control/robot"
	"pss_control/trace"
)

// Overdue bounds the acceleration that each joint missed while a state was overdue, times Factor:
// the lost commands are taken to lie on the line to the next. It returns nil if no state of the part was late.
func (r *Robot) Overdue(data *trace.Data, part Part, times *timing.Timing) (all []timing.Missed) {
	n, theta, dynamics := data.Joints, r.Estimator.Theta(r.Model), robot.NewDynamics(r.Model)
	inverse, change := make([]float64, n*n), make([]float64, n)
	var waits []float64 // from each late step to the next
	missed, peaks := make([][]float64, n), make([]float64, n)
	var waited, longest float64
	for s := range data.All() {
		for k := 1; k < s.Len(); k++ {
			if !part(s.Offset + k) {
				continue
			}
			step := s.Time(k) - s.Time(k-1)
			lateness := times.Lateness(step)
			waited += step
			if lateness == 0 {
				continue
			}
			dynamics.Pose(s.Position(k))
			dynamics.InverseMass(theta, inverse) // the proof refuses a singular one
			floats.SubTo(change, s.Effort(k), s.Effort(k-1))
			for j := range n {
				acceleration := math.Abs(floats.Dot(inverse[j*n:(j+1)*n], change))
				missed[j], peaks[j] = append(missed[j], acceleration*lateness/2), max(peaks[j], acceleration)
			}
			waits, waited, longest = append(waits, waited), 0, max(longest, lateness)
		}
	}
	if longest == 0 {
		return nil
	}
	// The gap may stem from other data. What is missed grows with the square of the lateness.
	beyond := max(times.Gap/(Factor*longest), 1)
	for j := range n {
		bucket := timing.Cheapest(waits, missed[j], Factor, r.Frequency)
		bucket.Burst *= beyond * beyond
		all = append(all, timing.Missed{Bucket: bucket, Peak: Factor * beyond * peaks[j]})
	}
	return all
}
