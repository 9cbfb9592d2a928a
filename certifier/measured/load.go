package measured

import (
	"pss_control/certifier/interval"
	"pss_control/robot"
	"pss_control/trace"
)

// loadTorque encloses the torque of any load on a joint.
func (r *Robot) loadTorque(tip *robot.Tip, j int) interval.Interval {
	perMass := interval.Around(tip.Power(tip.Joints[j], r.Load.Reach))
	return interval.New(r.Load.Least, r.Load.Most).Times(perMass)
}

// addLoad lets any load explain a node, at whose position the dynamics are posed.
func (r *Robot) addLoad(dynamics *robot.Dynamics, tip *robot.Tip, at *node) {
	tip.Follow(dynamics, at.velocity, at.acceleration)
	for j := range at.residual {
		torque := r.loadTorque(tip, j)
		at.residual[j] += torque.Centre()
		at.doubt[j] += torque.Radius()
	}
}

// LoadTorque is the most that any load adds to each joint's torque in some data, times Factor.
func (r *Robot) LoadTorque(data *trace.Data) []float64 {
	largest := make([]float64, data.Joints)
	if r.Load.Most == 0 {
		return largest
	}
	dynamics, tip := robot.NewDynamics(r.Model), robot.NewTip(r.Model, r.Tip)
	r.scan(data, func(int) bool { return true }, halfWidths[:1], func(w *window) {
		dynamics.Pose(w.centre.position)
		tip.Follow(dynamics, w.centre.velocity, w.acceleration)
		for j := range largest {
			largest[j] = max(largest[j], Factor*r.loadTorque(tip, j).Size())
		}
	})
	return largest
}
