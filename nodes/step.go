package nodes

import (
	"cmp"
	"errors"
	"math"
	"time"

	"gonum.org/v1/gonum/floats"

	"pss_control/commission"
	"pss_control/control"
	"pss_control/experiment"
	"pss_control/msgs"
	"pss_control/nodes/bus"
)

const (
	// patience is how long a disarmed controller waits for a joint state before it says so.
	patience = 3 * time.Second
	// handOverError is the largest tracking error, in rad, that a hold takes over from a learned law.
	// A larger one would be a step for stiff gains, so the hold then starts where the robot is.
	handOverError = 0.01
)

// onState is the control loop.
func (c *controller) onState(m *msgs.JointState) {
	if c.x == nil {
		return
	}
	s := c.states
	if c.overdue() && c.state.active() { // the timer was held up too
		c.raise(s.silence())
	}
	usable, trouble := s.accept(m)
	if trouble != nil {
		c.raise(trouble)
	}
	if !usable {
		return
	}
	c.mover.Velocity.Sense(s.elapsed, s.q)
	c.status.Delay = max(c.status.Delay, float64(s.age)/1e9)
	if c.fault.code == codeNoStates {
		c.fault = fault{}
	}
	for _, check := range c.guards.eachState {
		if trouble := check(); trouble != nil {
			c.raise(trouble)
		}
	}
	if c.wantsToArm() && c.states == s { // a guard may have rebuilt the experiment
		c.armByItself()
	}
	if c.commanding {
		c.step()
		c.beat()
	}
}

func (c *controller) armByItself() {
	refusal := c.arm()
	starting := refusal != nil && refusal.code == codeNoRecorder && c.Steady() < patience
	if refusal != nil && refusal.code != c.fault.code && !starting {
		c.complain(refusal)
	}
}

// overdue reports whether an armed controller has waited too long for a state.
func (c *controller) overdue() bool {
	patient := c.current != nil && c.current.outset == byPlacing
	return c.commanding && !patient && !c.states.fresh()
}

// step sends the command for the latest state.
func (c *controller) step() {
	if c.state == holding {
		c.advance()
	}
	if c.state == approaching && c.states.stamp >= c.origin+int64(seconds(c.current.from)) {
		c.begin()
	}
	t := c.track.time(c.states.stamp)
	switch c.state {
	case checking:
		c.stepPilot(t)
	case running:
		c.stepLaw(t)
	case holding, approaching:
		c.stepMover(t)
	default:
		c.fallBack()
	}
}

// jobs is the first source that is not exhausted. The last never is.
func (c *controller) jobs() source {
	for len(c.sources) > 1 && c.sources[0].exhausted() {
		c.sources = c.sources[1:]
	}
	return c.sources[0]
}

// advance leaves the hold for the next job, if there is one.
func (c *controller) advance() {
	j := c.jobs().next()
	if j == nil || j.outset == byApproach && !c.settled() {
		return
	}
	c.current, c.origin = j, c.states.stamp
	if j.outset != byApproach {
		c.begin()
		return
	}
	from, start := c.track.end(), j.reference.Point(j.from).Position
	c.states.rewind(start, c.settings.Lower)
	nearestTurn(c.x.Model, c.settings.Lower, from.Position, c.states.q)
	c.follow(c.approach(from, j), c.states.stamp)
	c.origin += int64(seconds(c.track.reference.Duration()) - seconds(j.from))
	c.enter(approaching)
}

// settled reports whether a hold has come to rest.
func (c *controller) settled() bool { return c.states.stamp >= c.restsFrom }

// begin starts the current job, whose time zero is c.origin.
func (c *controller) begin() {
	j := c.current
	c.follow(j.reference, c.origin)
	if j.pilot != nil {
		c.pilot = j.pilot
		c.keeper, _ = j.pilot.(keeper)
		c.enter(checking)
		return
	}
	j.law.Velocity = c.mover.Velocity
	c.unlimited = j.outset == byPlacing
	c.enter(running)
}

// follow makes a reference the one to track, with its time zero at that stamp.
func (c *controller) follow(r *control.Reference, origin int64) {
	c.track = track{r, origin, c.settings.Outside(c.states.q, c.states.v) >= 0}
}

// hold brings the robot to rest from a point, and keeps it there.
func (c *controller) hold(from control.Point) {
	c.follow(control.Stop(from), c.states.stamp)
	c.restsFrom = c.states.stamp
	if !atRest(from) {
		c.restsFrom += int64(seconds(c.track.reference.Duration()))
	}
	c.enter(holding)
}

// resume takes the robot back from a pilot that has succeeded, unless a fault has come in between.
func (c *controller) resume() {
	if c.state == checking && c.current == nil {
		c.keeper = nil
		c.hold(control.Rest(c.states.q))
	}
}

// stepMover tracks a hold or an approach with the best controller that there is, so that every run starts alike.
func (c *controller) stepMover(t float64) {
	s := c.states
	c.mover.Follow(c.inForce())
	finite := c.mover.Step(c.track.reference, t, s.q, s.v, 1, control.Dither{}, c.torque)
	c.issue(c.mover, finite)
}

// stepLaw tracks the current job's reference.
func (c *controller) stepLaw(t float64) {
	s, j := c.states, c.current
	j.law.Follow(c.inForce())
	finite, sender := j.law.Step(j.reference, t, s.q, s.v, j.trust, j.dither, c.torque), j.law
	if finite && j.tether != nil && j.tether.pull(s.q, j.law.Error, j.law.ErrorRate, c.torque) {
		sender = c.mover
		sender.Follow(c.command)
		sender.Limit(s.q, c.torque)
	}
	if !c.issue(sender, finite) {
		return
	}
	c.status.Slack = max(c.status.Slack, j.law.Slack)
	c.record(j.law.Error)
	if j.observe != nil {
		j.observe(t, j.law.Error)
	}
	if c.current == j && t >= j.reference.Duration()-rounding {
		c.leave(experiment.Finished)
	}
}

// leave ends the run of a law, and holds the robot.
func (c *controller) leave(outcome string) {
	j, from := c.current, control.NewPoint(len(c.torque))
	j.reference.Continued(c.track.time(c.states.stamp), from)
	if !j.learned || outcome != experiment.Finished || floats.Norm(j.law.Error, math.Inf(1)) > handOverError {
		from = c.states.point()
		c.mover.Velocity.Sense(0, c.states.q) // it holds the rate of the error that is being dropped
	}
	c.finish(outcome)
	c.hold(from)
	if j.outset == byPlacing {
		c.commanding = false
		c.states.forget()
		c.enter(disarmed)
	}
}

// issue sends a law's command, and reports whether all is well.
func (c *controller) issue(law *control.Controller, finite bool) bool {
	c.send(law)
	if !finite {
		c.raise(faultf(codeNotFinite, "the control law has no finite answer at position %.4g", c.states.q))
	}
	return finite
}

// stepPilot lets a pilot command.
func (c *controller) stepPilot(t float64) {
	copy(c.torque, c.command)
	done, err := c.pilot.Step(t, c.states.q, c.states.v, c.torque)
	c.relay(c.x.Settings.Period)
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
var pilotCodes = map[commission.Cause]code{commission.Shaking: codeShaking, commission.Changed: codeChanged}

func (c *controller) pilotFailed(err error) {
	kind, holds := codeMotor, false
	if f, known := errors.AsType[*commission.Fault](err); known {
		holds = f.CanHold()
		kind = cmp.Or(pilotCodes[f.Cause], kind)
	}
	if !holds {
		c.brake(true)
	}
	c.raise(faultf(kind, "%v", err))
}

// fallBack sends the safe command. Until the model can be trusted, that is the keeper's.
func (c *controller) fallBack() {
	s := c.states
	c.trusted = c.keeper == nil
	if c.trusted || !s.fresh() || c.doubts() {
		c.safe()
		return
	}
	copy(c.torque, c.command)
	c.keeper.Hold(c.track.time(s.stamp), s.q, s.v, c.torque)
	c.relay(c.x.Settings.Period)
}

// record adds the latest state and torque to the current job's samples.
func (c *controller) record(trackingError []float64) {
	if !c.batch.open {
		c.batch.begin(c.samplesRun, c.current, c.origin, len(c.torque))
	}
	c.batch.add(c.states, c.torque, trackingError)
}

// finish ends the current job, if there is one.
func (c *controller) finish(outcome string) {
	j := c.current
	if j == nil {
		return
	}
	if c.state == approaching {
		outcome = experiment.Interrupted
	}
	if c.batch.open {
		c.batch.end(outcome, c.Steady())
		c.logRun(j, outcome)
	}
	if outcome == experiment.Finished {
		c.gaps = 0
	}
	c.current = nil
	c.jobs().ended(j, outcome)
}

func (c *controller) logRun(j *job, outcome string) {
	if j.pilot == nil {
		c.logf(bus.Info, "run %d, %s: %s, with an RMS error of %.3g", j.number, j.kind, outcome, c.batch.message.RMSError)
	}
}

func (c *controller) onTick() {
	c.batch.repeat(c.Steady())
	switch {
	case c.x == nil:
	case c.releaseAt > 0 && c.Steady() >= c.releaseAt:
		c.standDown()
	case c.overdue():
		c.raise(c.states.silence())
		c.fallBack()
		c.beat()
	case c.commanding && c.Steady()-c.pulsed >= 2*beat: // the states are slow
		c.beat()
	case !c.commanding && c.fault.code == "" && c.Steady()-c.states.heard > patience:
		c.raise(c.states.silence())
	}
}

// beat tells the watchdog that the controller lives, and how to take over.
func (c *controller) beat() {
	now := c.Steady()
	if now-c.pulsed < beat/2 {
		return
	}
	c.pulsed = now
	c.trusted = c.keeper == nil
	if !c.trusted {
		copy(c.resting, c.keeper.Resting())
	}
	c.announce()
	c.heartbeat(c.pulse())
}
