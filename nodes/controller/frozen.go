package controller

import (
	"math"
	"slices"

	"pss_control/nodes/internal/fault"
	"pss_control/nodes/internal/feedback"
	"pss_control/robot"
)

// What a standing joint's command may change by.
const (
	// From stiction one way to stiction the other is two frictions. The rest is for a rough estimate, and another day.
	frictions, silentFrictions = 4.0, 3.0
	// Shares of the effort limit: for friction that grows with the load, and for the load of other joints.
	aloneShare, loadedShare = 0.08, 0.5
	// A silent robot may be moving unseen, so its margin is small: a share of the limit, and one of the load.
	silentShare, loadShare = 0.01, 0.05
)

// standstill is the command and the error with which a joint came to stand, and for how long it has been pushed since.
type standstill struct{ command, offset, pushedFor float64 }

// checkFrozen also takes a joint for frozen that stands under a torque that no friction would hold.
func (c *Controller) checkFrozen() *fault.Fault {
	sensors, first := c.States.Sensors, -1
	for j := range slices.Backward(sensors) {
		if c.resists(j) || sensors[j].Frozen() {
			first = j
		}
	}
	if first < 0 {
		return nil
	}
	return c.frozen(first)
}

// resists follows a joint's standstill, and reports whether it has been pushed for longer than it can have stood.
func (c *Controller) resists(j int) bool {
	stood, standing, elapsed := &c.guards.stood[j], c.States.Sensors[j].Position.Time, c.States.Elapsed
	yield := c.yieldTime(j)
	switch {
	case standing <= yield || !c.state.active() || math.IsInf(c.friction(j), 1): // the torque that stopped it may still act
		*stood = standstill{command: c.Command[j], offset: c.tracker().Error[j]}
	case standing <= 2*yield: // a single command can be a spike, but friction has borne their mean
		stood.command += (c.Command[j] - stood.command) * min(elapsed/(standing-yield), 1)
	case c.pushed(j):
		stood.pushedFor += elapsed
	default:
		stood.pushedFor = 0
	}
	return stood.pushedFor >= yield+c.weights.Estimator.Latency()
}

// yieldTime is how long, in seconds, a joint may take to show that its torque has broken it away.
func (c *Controller) yieldTime(j int) float64 {
	const shortest, ticks = 0.03, 2
	excess := c.friction(j) + silentShare*c.settings.EffortLimit[j]
	return max(shortest, math.Sqrt(2*ticks*c.States.Sensors[j].Tick()*c.inertia(j)/excess))
}

func (c *Controller) inertia(j int) float64 {
	return c.settings.Inertia[j] + c.Theta[c.Experiment.Model.Rotor(j)]
}

// frozen ends the feedback on a joint.
func (c *Controller) frozen(joint int) *fault.Fault {
	for j := range c.States.Sensors { // a bus fails for all of its drives, and not each shows it as clearly
		sensor := &c.States.Sensors[j]
		if c.commanding && (j == joint || sensor.Frozen() || sensor.Silent()) {
			c.Doubt(j)
		}
	}
	return fault.Newf(fault.Frozen, "the feedback of joint %q is frozen: its position repeats exactly under fresh stamps, "+
		"although it should move. Check the connection to its drive, and that nothing blocks it", c.name(joint))
}

// silent reports whether all readings have repeated exactly for a while. With noise, a healthy robot's never do.
func (c *Controller) silent() bool {
	return !slices.ContainsFunc(c.States.Sensors, func(s feedback.Sensor) bool { return !s.Silent() })
}

// pushed reports whether a standing joint's command has changed by more than it can have stood still under.
func (c *Controller) pushed(j int) bool {
	stood, limit := &c.guards.stood[j], c.settings.EffortLimit[j]
	change, friction := math.Abs(c.Command[j]-stood.command), c.friction(j)
	switch {
	case c.silent():
		return change > silentFrictions*friction+silentShare*limit+loadShare*math.Abs(c.Torque[j]) || c.lags(j)
	case c.state == Checking || !c.fallsBehind(j):
		return false
	case slices.ContainsFunc(c.States.Sensors, func(s feedback.Sensor) bool { return !s.Stands() }):
		return change > frictions*friction+loadedShare*limit
	}
	return change > frictions*friction+aloneShare*limit
}

// lags reports whether a standing joint's error has grown by far more than it did in the check motions.
func (c *Controller) lags(j int) bool {
	const checkErrors, ticks = 6, 3 // from one side to the other, three times over
	if c.state != Running || c.current.checkError == nil {
		return false
	}
	growth := math.Abs(c.current.law.Error[j] - c.guards.stood[j].offset)
	return growth > checkErrors*c.current.checkError[j]+ticks*c.States.Sensors[j].Tick()
}

// fallsBehind reports whether a standing joint's own error has grown enough to overcome its friction.
// Otherwise a change of its command only answers the other joints' motion.
func (c *Controller) fallsBehind(j int) bool {
	pull := c.inertia(j) * c.settings.Kp[j] * math.Abs(c.tracker().Error[j]-c.guards.stood[j].offset)
	return pull > 2*c.friction(j)
}

// friction is a joint's dry friction at rest, or infinite while that is not known.
func (c *Controller) friction(j int) float64 {
	if c.keeper != nil || c.Experiment.Initial == nil && c.weights.Hash == "" { // a keeper knocks on a silent robot
		return math.Inf(1)
	}
	sliding := c.Theta[c.Experiment.Model.Coulomb(j)]
	atRest := robot.JointMotion{Position: c.States.Q[j], Load: c.Torque[j]}
	return sliding + max(c.weights.Estimator.Drive(j).Sum(robot.Friction, atRest), 0)
}
