package controller

import (
	"fmt"
	"time"

	"pss_control/control"
	"pss_control/internal/units"
	"pss_control/nodes"
)

const (
	// settleTime is how long a certified motion waits for the robot to be measured inside the start set.
	settleTime = 3 * time.Second
	// After stuckTime it is planned once more, from where the robot is: friction keeps a joint where a load has left it.
	stuckTime = 500 * time.Millisecond
)

// next begins the check of the robot, or a certified motion whose start condition holds.
func (d *deployment) next() *job {
	if j := d.recheck; j != nil {
		d.recheck = nil
		return j
	}
	d.dequeue()
	c, r := d.c, d.pending
	if r == nil || r.certificate == nil {
		return nil
	}
	s := c.States
	early := r.goal != nil && s.Stamp+int64(nodes.Seconds(r.Start+control.LeadIn)) < r.goal.start
	switch {
	case d.stage != passed || !c.settled() || early:
		r.dueAt, r.unsettled = s.Stamp, s.Stamp
	case d.ready(r):
		if err := r.schedule(s.Stamp); err != nil {
			d.refuse(r, err)
			return nil
		}
		d.begin(r)
		return r.job
	case time.Duration(s.Stamp-r.dueAt) > stuckTime && !r.replanned:
		c.hold(control.Rest(s.Q))
		d.requeue(r).replanned = true
	case time.Duration(s.Stamp-r.dueAt) > settleTime:
		d.refuse(r, fmt.Errorf("the robot, %s from its held position, is not measured steadily inside the start set: "+
			"something pushes it, or assume.start_error is too small", c.largest(units.Error, c.Mover.Error)))
	}
	return nil
}

// ready reports whether, for as long as a command can last, the measured error has been inside the
// start set and no limit has acted. A loaded robot sags, so its start set lies around where it rests.
func (d *deployment) ready(r *request) bool {
	c, s, law := d.c, d.c.States, r.job.law
	r.Reference.At(0, r.outset)
	control.TrackingError(c.Experiment.Model, r.outset, s.Q, s.V, law.Error, law.ErrorRate)
	r.certificate.Start.Unsag(law.Error, r.sag)
	if c.Mover.Constrained || !r.certificate.Started(law.Error, law.ErrorRate) {
		r.unsettled = s.Stamp
		control.TrackingError(c.Experiment.Model, r.outset, s.Q, s.V, r.sag, law.ErrorRate)
	}
	return time.Duration(s.Stamp-r.unsettled) > nodes.Seconds(control.LeadIn)
}
