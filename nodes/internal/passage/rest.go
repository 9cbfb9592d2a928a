package passage

import (
	"math"

	"pss_control/control"
	"pss_control/robot"
)

// Rounding is below any encoder's step, and above what evaluating a reference loses.
const Rounding = 1e-9

func AtRest(p control.Point) bool {
	for j, v := range p.Velocity {
		if math.Abs(v) > Rounding || math.Abs(p.Acceleration[j]) > Rounding {
			return false
		}
	}
	return true
}

// RestsAt reports whether p is at rest at that position.
func RestsAt(p control.Point, position []float64) bool {
	for j, q := range position {
		if math.Abs(p.Position[j]-q) > Rounding {
			return false
		}
	}
	return AtRest(p)
}

// LastRest is the latest time, up to that one, at which a reference has been at rest for control.LeadIn, or else 0.
func LastRest(r *control.Reference, until float64) float64 {
	for t := until; t > control.LeadIn; t -= control.LeadIn / 10 {
		if p := r.Point(t); AtRest(p) && RestsAt(r.Point(t-control.LeadIn), p.Position) {
			return t
		}
	}
	return 0
}

// NearestTurn moves each continuous joint of q that has no fence by whole turns, to lie nearest a target.
func NearestTurn(m *robot.Model, lower, q, target []float64) {
	for j, joint := range m.Joints {
		if joint.Continuous && math.IsInf(lower[j], -1) {
			q[j] -= 2 * math.Pi * math.Round((q[j]-target[j])/(2*math.Pi))
		}
	}
}
