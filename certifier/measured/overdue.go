package measured

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"pss_control/certifier/timing"
	"pss_control/robot"
	"pss_control/trace"
)

// Overdue bounds the acceleration that each joint missed while a state was overdue, times Factor:
// that of the whole change to the next command, for all of the lateness. It returns nil if no state of the part was late.
func (r *Robot) Overdue(data *trace.Data, part Part, times *timing.Timing) (buckets []timing.Bucket) {
	n, theta, dynamics := data.Joints, r.Estimator.Theta(r.Model), robot.NewDynamics(r.Model)
	inverse, change := make([]float64, n*n), make([]float64, n)
	var waits []float64 // from each late step to the next
	missed, waited, longest := make([][]float64, n), 0.0, 0.0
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
				missed[j] = append(missed[j], lateness*math.Abs(floats.Dot(inverse[j*n:(j+1)*n], change)))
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
		buckets = append(buckets, bucket)
	}
	return buckets
}
