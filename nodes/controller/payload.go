package controller

import (
	"fmt"
	"math"

	"pss_control/control"
	"pss_control/msgs"
	"pss_control/nodes/bus"
	"pss_control/robot"
)

// toldShare is how far a mass that the user tells may be off.
const toldShare = 0.05

// onPayload takes the mass that the robot now holds. A negative one means any up to deploy.payload again.
// A motion under way keeps the load that it was certified for, and one that waits is certified anew.
func (d *deployment) onPayload(m *msgs.Float64) {
	c, load := d.c, d.c.Experiment.Problem(nil).Load
	d.overloaded = nil
	switch {
	case math.IsNaN(m.Data) || m.Data > load.Most:
		d.overloaded = fmt.Errorf("the robot is said to hold %g kg, and deploy.payload allows %g", m.Data, load.Most)
		c.Log(bus.Error, d.overloaded.Error())
	case m.Data >= 0:
		load.Least, load.Most = control.Round((1-toldShare)*m.Data, 3), min(control.RoundUp((1+toldShare)*m.Data, 3), load.Most)
	}
	if load != d.load && d.overloaded == nil {
		c.Logf(bus.Info, "from the next motion on, the load is %g to %g kg", load.Least, load.Most)
	}
	d.load = load
	if c.state == Safe {
		c.Carry(load)
	}
	r := d.pending
	switch {
	case r == nil || r.halts() || r.load == load && d.overloaded == nil:
	case r.splice != nil:
		d.refuse(r, errOtherLoad)
	default:
		d.requeue(r)
	}
}

// loadOf is the load that a request is certified for. The law can change its own only at rest.
func (d *deployment) loadOf(r *request) robot.Payload {
	if r.splice != nil {
		return d.running.load
	}
	return d.load
}

// watchHold shows the certifier how the robot is held, so that a load which nobody allowed for is noticed at rest too.
func (d *deployment) watchHold() {
	c := d.c
	if d.stage != passed || d.revoked != nil || !c.settled() {
		d.held.open = false
		return
	}
	if !d.held.open || c.track.origin != d.held.message.Origin { // another hold
		d.held.drop()
		d.held.begin(c.samplesRun, &job{}, c.track.origin, len(c.Torque))
	}
	d.held.add(c.States, c.Torque, nil)
}
