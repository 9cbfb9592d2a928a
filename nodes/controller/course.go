package controller

import (
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"

	"pss_control/control"
	"pss_control/experiment"
	"pss_control/internal/units"
	"pss_control/nodes"
	"pss_control/nodes/bus"
	"pss_control/nodes/internal/passage"
)

// jobs is the first source that is not exhausted. The last never is.
func (c *Controller) jobs() source {
	for len(c.sources) > 1 && c.sources[0].exhausted() {
		c.sources = c.sources[1:]
	}
	return c.sources[0]
}

// advance leaves the hold for the next job, if there is one.
func (c *Controller) advance() {
	j := c.jobs().next()
	if j == nil || j.outset == byApproach && !c.settled() {
		return
	}
	c.current, c.origin = j, c.States.Stamp
	if j.outset != byApproach {
		c.begin()
		return
	}
	from, start := c.track.end(), j.reference.Point(j.from).Position
	c.States.Rewind(start, c.settings.Lower)
	passage.NearestTurn(c.Experiment.Model, c.settings.Lower, from.Position, c.States.Q)
	c.follow(c.approach(from, j), c.States.Stamp)
	c.origin += int64(nodes.Seconds(c.track.reference.Duration()) - nodes.Seconds(j.from))
	c.enter(Approaching)
}

// settled reports whether a hold has come to rest.
func (c *Controller) settled() bool { return c.States.Stamp >= c.restsFrom }

// begin starts the current job, whose time zero is c.origin.
func (c *Controller) begin() {
	j := c.current
	c.follow(j.reference, c.origin)
	if j.pilot != nil {
		c.pilot = j.pilot
		c.keeper, _ = j.pilot.(keeper)
		c.enter(Checking)
		return
	}
	j.law.Velocity = c.Mover.Velocity
	c.Unlimited = j.outset == byPlacing
	c.enter(Running)
}

// follow makes a reference the one to track, with its time zero at that stamp.
func (c *Controller) follow(r *control.Reference, origin int64) {
	c.track = track{r, origin, c.settings.Outside(c.States.Q, c.States.V) >= 0}
}

// hold brings the robot to rest from a point, and keeps it there.
func (c *Controller) hold(from control.Point) {
	c.follow(control.Stop(from), c.States.Stamp)
	c.restsFrom = c.States.Stamp
	if !passage.AtRest(from) {
		c.restsFrom += int64(nodes.Seconds(c.track.reference.Duration()))
	}
	c.enter(Holding)
}

// resume takes the robot back from a pilot that has succeeded, unless a fault has come in between.
func (c *Controller) resume() {
	if c.state == Checking && c.current == nil {
		c.keeper = nil
		c.hold(control.Rest(c.States.Q))
	}
}

// leave ends the run of a law, and holds the robot.
func (c *Controller) leave(outcome experiment.Outcome) {
	j, from := c.current, control.NewPoint(len(c.Torque))
	j.reference.Continued(c.track.time(c.States.Stamp), from)
	if !j.learned || outcome != experiment.Finished || floats.Norm(j.law.Error, math.Inf(1)) > handOverError {
		from = c.States.Point()
		c.Mover.Velocity.Sense(0, c.States.Q) // it holds the rate of the error that is being dropped
	}
	c.finish(outcome)
	c.hold(from)
	if j.outset == byPlacing {
		c.commanding = false
		c.States.Forget()
		c.enter(Disarmed)
	}
}

// record adds the latest state and torque to the current job's samples.
func (c *Controller) record(trackingError []float64) {
	if !c.batch.open {
		c.batch.begin(c.samplesRun, c.current, c.origin, len(c.Torque))
	}
	c.batch.add(c.States, c.Torque, trackingError)
}

// finish ends the current job, if there is one.
func (c *Controller) finish(outcome experiment.Outcome) {
	j := c.current
	if j == nil {
		return
	}
	if c.state == Approaching {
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

func (c *Controller) logRun(j *job, outcome experiment.Outcome) {
	if j.pilot != nil || j.kind == experiment.KindMotion { // a motion has its report
		return
	}
	title := nodes.Title(j.kind)
	if j.kind == experiment.KindEpisode {
		title += fmt.Sprint(" ", j.number)
	}
	if outcome != experiment.Finished {
		title += ", cut short"
	}
	c.Logf(bus.Info, "%s: largest error %s", title, c.largest(units.Error, c.batch.message.MaxError))
}
