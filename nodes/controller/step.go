package controller

import (
	"cmp"
	"errors"
	"time"

	"pss_control/commission"
	"pss_control/control"
	"pss_control/experiment"
	"pss_control/msgs"
	"pss_control/nodes"
	"pss_control/nodes/internal/drive"
	"pss_control/nodes/internal/fault"
	"pss_control/nodes/internal/passage"
)

const (
	// patience is how long a disarmed controller waits for a joint state before it says so.
	patience = 3 * time.Second
	// handOverError is the largest tracking error, in rad, that a hold takes over from a learned law.
	// A larger one would be a step for stiff gains, so the hold then starts where the robot is.
	handOverError = 0.01
)

// onState is the control loop.
func (c *Controller) onState(m *msgs.JointState) {
	if c.Experiment == nil {
		return
	}
	s := c.States
	if c.overdue() && c.state.active() { // the timer was held up too
		c.raise(s.Silence())
	}
	usable, trouble := s.Accept(m)
	if trouble != nil {
		c.raise(trouble)
	}
	if !usable {
		return
	}
	c.Mover.Velocity.Sense(s.Elapsed, s.Q)
	c.status.Delay = max(c.status.Delay, float64(s.Age)/1e9)
	if c.fault.Code == fault.NoStates {
		c.fault = fault.Fault{}
	}
	for _, check := range c.guards.eachState {
		if trouble := check(); trouble != nil {
			c.raise(trouble)
		}
	}
	if c.wantsToArm() && c.States == s { // a guard may have rebuilt the experiment
		c.armByItself()
	}
	if c.commanding {
		c.step()
		c.beat()
	}
}

func (c *Controller) armByItself() {
	refusal := c.arm()
	starting := refusal != nil && refusal.Code == fault.NoRecorder && c.Steady() < patience
	if refusal != nil && refusal.Code != c.fault.Code && !starting {
		c.complain(refusal)
	}
}

// overdue reports whether an armed controller has waited too long for a state.
func (c *Controller) overdue() bool {
	patient := c.current != nil && c.current.outset == byPlacing
	return c.commanding && !patient && !c.States.Fresh()
}

// step sends the command for the latest state.
func (c *Controller) step() {
	if c.state == Holding {
		c.advance()
	}
	if c.state == Approaching && c.States.Stamp >= c.origin+int64(nodes.Seconds(c.current.from)) {
		c.begin()
	}
	t := c.track.time(c.States.Stamp)
	switch c.state {
	case Checking:
		c.stepPilot(t)
	case Running:
		c.stepLaw(t)
	case Holding, Approaching:
		c.stepMover(t)
	default:
		c.fallBack()
	}
}

// stepMover tracks a hold or an approach with the best controller that there is, so that every run starts alike.
func (c *Controller) stepMover(t float64) {
	s := c.States
	c.Mover.Follow(c.InForce())
	finite := c.Mover.Step(c.track.reference, t, s.Q, s.V, 1, control.Dither{}, c.Torque)
	c.issue(c.Mover, finite)
	if c.deployment != nil && c.state == Holding {
		c.Carry(c.deployment.load)
		c.deployment.watchHold()
	}
}

// stepLaw tracks the current job's reference.
func (c *Controller) stepLaw(t float64) {
	s, j := c.States, c.current
	j.law.Follow(c.InForce())
	finite, sender := j.law.Step(j.reference, t, s.Q, s.V, j.trust, j.dither, c.Torque), j.law
	if finite && j.tether != nil && j.tether.pull(s.Q, j.law.Error, j.law.ErrorRate, c.Torque) {
		sender = c.Mover
		sender.Follow(c.Command)
		sender.Limit(s.Q, c.Torque)
	}
	if !c.issue(sender, finite) {
		return
	}
	c.status.Slack = max(c.status.Slack, j.law.Slack)
	c.record(j.law.Error)
	if j.observe != nil {
		j.observe(t, j.law.Error)
	}
	if c.current == j && t >= j.reference.Duration()-passage.Rounding {
		c.leave(experiment.Finished)
	}
}

// issue sends a law's command, and reports whether all is well.
func (c *Controller) issue(law *control.Controller, finite bool) bool {
	c.Send(law)
	if !finite {
		c.raise(fault.Newf(fault.NotFinite, "the control law has no finite answer at position %.4g", c.States.Q))
	}
	return finite
}

// stepPilot lets a pilot command.
func (c *Controller) stepPilot(t float64) {
	copy(c.Torque, c.Command)
	done, err := c.pilot.Step(t, c.States.Q, c.States.V, c.Torque)
	c.Relay(c.Experiment.Settings.Period)
	j := c.current
	switch {
	case err != nil:
		c.pilotFailed(err)
	case j == nil: // its source is still taking in what it found
	case done:
		c.finish(experiment.Finished)
	case !j.unrecorded:
		c.record(nil)
	}
}

// pilotCodes holds the causes that are not a matter of the motors or the mounting.
var pilotCodes = map[commission.Cause]fault.Code{
	commission.Shaking: fault.Shaking, commission.Changed: fault.Changed, commission.Silent: fault.Frozen,
}

func (c *Controller) pilotFailed(err error) {
	kind, holds := fault.Motor, false
	if f, known := errors.AsType[*commission.Fault](err); known {
		holds = f.CanHold()
		kind = cmp.Or(pilotCodes[f.Cause], kind)
	}
	if !holds {
		c.Brake(true)
	}
	c.raise(fault.Newf(kind, "%v", err))
}

// fallBack sends the safe command. Until the model can be trusted, that is the keeper's.
func (c *Controller) fallBack() {
	s := c.States
	c.Trusted = c.keeper == nil
	if c.Trusted || !s.Fresh() || c.Doubts() {
		c.SendSafe()
		return
	}
	copy(c.Torque, c.Command)
	c.keeper.Hold(c.track.time(s.Stamp), s.Q, s.V, c.Torque)
	c.Relay(c.Experiment.Settings.Period)
}

func (c *Controller) onTick() {
	c.batch.repeat(c.Steady())
	switch {
	case c.Experiment == nil:
	case c.releaseAt > 0 && c.Steady() >= c.releaseAt:
		c.standDown()
	case c.overdue():
		c.raise(c.States.Silence())
		c.fallBack()
		c.beat()
	case c.commanding && c.Steady()-c.pulsed >= 2*drive.Beat: // the states are slow
		c.beat()
	case !c.commanding && c.fault.Code == "" && c.Steady()-c.States.Heard > patience:
		c.raise(c.States.Silence())
	}
}

// beat tells the watchdog that the controller lives, and how to take over.
func (c *Controller) beat() {
	now := c.Steady()
	if now-c.pulsed < drive.Beat/2 {
		return
	}
	c.pulsed = now
	c.Trusted = c.keeper == nil
	if !c.Trusted {
		copy(c.Resting, c.keeper.Resting())
	}
	c.Announce()
	c.heartbeat(c.Pulse())
}
