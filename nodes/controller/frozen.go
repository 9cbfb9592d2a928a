package controller

import (
	"math"
	"slices"

	"pss_control/nodes/internal/fault"
	"pss_control/nodes/internal/feedback"
)

// checkFrozen also takes a joint for frozen that stands under a torque that no friction would hold.
func (c *Controller) checkFrozen() *fault.Fault {
	sensors, first := c.States.Sensors, -1
	othersMove := slices.ContainsFunc(sensors, func(s feedback.Sensor) bool { return !s.Stands() })
	for j := range slices.Backward(sensors) {
		// The command at the last tick still holds the torque that stopped the joint.
		if sensors[j].Position.Time < yieldTime || !c.state.active() || c.state == Checking {
			c.guards.stoodUnder[j], c.guards.stoodOff[j] = c.Command[j], c.tracker().Error[j]
		}
		c.guards.pushedFor[j] += c.States.Elapsed
		if math.Abs(c.Command[j]-c.guards.stoodUnder[j]) <= c.breakaway(j, othersMove) || !c.fallsBehind(j) {
			c.guards.pushedFor[j] = 0
		}
		if sensors[j].Frozen() || c.guards.pushedFor[j] >= yieldTime+c.weights.Estimator.Latency() {
			first = j
		}
	}
	if first < 0 {
		return nil
	}
	for j := range sensors { // a bus fails for all of its drives, and not each shows it as clearly
		if c.commanding && (j == first || sensors[j].Frozen() || sensors[j].Both.Time >= feedback.FrozenTime) {
			c.Doubt(j)
		}
	}
	return fault.Newf(fault.Frozen, "the feedback of joint %q is frozen: its position repeats exactly under fresh stamps, "+
		"although it should move. Check the connection to its drive, and that nothing blocks it", c.name(first))
}

// fallsBehind reports whether a standing joint's own error has grown enough to overcome its friction.
// Otherwise a change of its command only answers the other joints' motion.
func (c *Controller) fallsBehind(j int) bool {
	inertia := c.settings.Inertia[j] + c.Theta[c.Experiment.Model.Rotor(j)]
	pull := inertia * c.settings.Kp[j] * math.Abs(c.tracker().Error[j]-c.guards.stoodOff[j])
	return pull > 2*c.Theta[c.Experiment.Model.Coulomb(j)]
}

// breakaway is a change of a joint's command under which it cannot have stood still.
func (c *Controller) breakaway(j int, othersMove bool) float64 {
	const (
		frictions = 4.0 // from stiction one way to stiction the other, and more on another day
		// Shares of the effort limit: for friction that grows with the load, and for the load of other joints.
		alone, loaded = 0.08, 0.5
	)
	if !c.knowsFriction() {
		return math.Inf(1)
	}
	share := alone
	if othersMove {
		share = loaded
	}
	return frictions*c.Theta[c.Experiment.Model.Coulomb(j)] + share*c.settings.EffortLimit[j]
}

func (c *Controller) knowsFriction() bool { return c.Experiment.Initial != nil || c.weights.Hash != "" }
