package controller

import (
	"errors"
	"fmt"
	"time"

	"pss_control/certifier"
	"pss_control/control"
	"pss_control/experiment"
	"pss_control/nodes/bus"
	"pss_control/nodes/internal/passage"
)

const (
	// How far ahead a splice may lie, in s: for a stop, and for another trajectory.
	longestStopWait, longestSpliceWait = 0.5, 1.0
	// A verdict is expected within paceMargin times what the latest took for its length, plus transit seconds.
	paceMargin, transit = 1.5, 0.08
	// tailTime is about what a stop or a join adds to a reference, in s.
	tailTime = 0.5
	// Uncertified is the status of a stop that was made without a bound.
	Uncertified certifier.Status = "uncertified"
)

var (
	errPreempted = errors.New("preempted by a newer goal or a stop")
	errTooLate   = errors.New("its certificate did not come in time")
	errOtherLoad = errors.New("the load has changed")
)

// splice is where a request leaves the running motion.
type splice struct {
	// at is its time on the reference, and deadline the last at which no command has yet depended on what follows.
	at, deadline float64
	halts        bool
}

// replace makes a request the only one that counts. Without a trajectory, it asks for rest.
func (d *deployment) replace(r *request) {
	for _, other := range [...]*request{d.running, d.pending, d.queued} {
		if other != nil && other.goal != r.goal {
			other.goal.preempt()
		}
	}
	stopping := d.pending.halts() || d.running.halts()
	if d.pending != nil && !stopping {
		d.conclude(d.pending.unmade(d.c.Now()), certifier.Refused, errPreempted.Error())
		d.pending = nil
	}
	d.queued = r
	switch {
	case d.running == nil:
		d.dequeue()
	case stopping:
	case r.trajectory == nil || d.load != d.running.load || d.overloaded != nil:
		d.halt()
	default:
		d.divert(r)
	}
}

func (r *request) halts() bool { return r != nil && r.splice != nil && r.splice.halts }

// dequeue takes up the request that waited for the running motion to end.
func (d *deployment) dequeue() {
	c, r := d.c, d.queued
	switch {
	case r == nil || d.pending != nil:
	case r.trajectory != nil && d.overloaded != nil:
		d.queued = nil
		d.refuse(r, d.overloaded)
	case r.trajectory != nil:
		d.queued = nil
		x, held, past := c.Experiment, c.track.end(), r.goal.past()
		d.submit(r, func() (*passage.Passage, error) { return passage.New(x, held, r.trajectory, past) })
	case c.settled():
		d.queued = nil
		r.goal.arrive(r.remark)
	}
}

// spliceFor places a splice so far ahead that a reference of that duration can be certified in time.
func (d *deployment) spliceFor(duration float64) (s *splice, wait float64) {
	c := d.c
	now, sight := c.track.time(c.States.Stamp), c.settings.Lead(c.Experiment.Initial)+c.settings.Period
	wait = transit + paceMargin*d.pace*(now+duration+tailTime)
	at := d.running.Reference.Cut(now + wait + sight)
	return &splice{at: at, deadline: at - sight}, wait
}

// divert tries to lead the running motion into a request's trajectory.
func (d *deployment) divert(r *request) {
	points, base := r.trajectory.Points, d.running.Reference
	s, wait := d.spliceFor(time.Duration(points[len(points)-1].TimeFromStart).Seconds() + tailTime)
	switch {
	case wait > longestSpliceWait:
		d.halt()
	case s.at < base.Duration()-control.LeadIn: // or else it follows from rest
		x, origin := d.c.Experiment, d.c.origin
		d.queued, r.splice = nil, s
		d.submit(r, func() (*passage.Passage, error) { return passage.Spliced(x, base, origin, s.at, r.trajectory) })
	}
}

// halt brings the running motion to rest along its path, under a certificate if one can be had soon.
func (d *deployment) halt() {
	base := d.running.Reference
	s, wait := d.spliceFor(0)
	stop := d.newRequest(nil, nil)
	s.halts, stop.splice = true, s
	switch {
	case base.Duration()-d.c.track.time(d.c.States.Stamp) <= longestStopWait: // it is about to end by itself
	case wait > longestStopWait:
		d.haltAtOnce(stop, fmt.Errorf("its certificate would take %.2g s", wait))
	case s.at < base.Duration()-control.LeadIn:
		d.submit(stop, func() (*passage.Passage, error) { return passage.Halted(base, s.at), nil })
	}
}

// spliceFailed falls back: from another trajectory to a stop before it, and from a stop to one without a certificate.
func (d *deployment) spliceFailed(r *request, why error) {
	if r.halts() {
		d.pending = nil
		d.haltAtOnce(r, why)
		return
	}
	d.c.Logf(bus.Info, "motion %d is not joined under way, so the robot stops first: %v", r.report.Number, why)
	d.requeue(r)
	d.halt()
}

func (d *deployment) haltAtOnce(stop *request, why error) {
	c := d.c
	reason := "the stop was not certified: " + why.Error()
	c.Log(bus.Warn, reason)
	if d.queued != nil {
		d.queued.remark = reason
	}
	d.cutShort()
	c.leave(experiment.Interrupted)
	d.count(stop)
	stop.unmade(c.States.Stamp).report.End = c.restsFrom
	d.conclude(stop, Uncertified, reason)
}

// cutShort reports on the running motion, which has kept its bound until now.
func (d *deployment) cutShort() {
	r, now := d.running, d.c.States.Stamp
	d.running = nil
	r.report.Start, r.report.End = min(r.report.Start, now), min(r.report.End, now)
	d.conclude(r, r.certificate.Status, "it was cut short by a newer goal or a stop")
}

// switchOver goes on with a certified splice. The law and its time run on.
func (d *deployment) switchOver(r *request) {
	c := d.c
	err := errTooLate
	if c.track.time(c.States.Stamp) <= r.splice.deadline {
		err = r.schedule(c.origin)
	}
	if err != nil {
		d.refuse(r, err)
		return
	}
	d.cutShort()
	if c.batch.open {
		c.batch.end(experiment.Interrupted, c.Steady())
	}
	c.current.number, c.current.reference, c.track.reference = r.job.number, r.Reference, r.Reference
	d.begin(r)
}
