package controller

import (
	"errors"
	"fmt"
	"time"

	"pss_control/certifier"
	"pss_control/control"
	"pss_control/experiment"
	"pss_control/internal/units"
	"pss_control/msgs"
	"pss_control/nodes"
	"pss_control/nodes/bus"
	"pss_control/nodes/internal/fault"
	"pss_control/nodes/internal/passage"
	"pss_control/robot"
)

// request is one motion or, without a trajectory, a stop.
type request struct {
	trajectory *msgs.JointTrajectory
	goal       *goal         // or nil
	splice     *splice       // nil if it starts at rest
	replanned  bool          // from where the robot had stuck
	remark     string        // for its goal
	load       robot.Payload // once it is submitted

	*passage.Passage
	job    *job
	hash   string // of the reference
	report msgs.MotionReport
	worst  []float64 // error on the whole reference

	certificate *certifier.Certificate // nil until it has a bound
	submittedAt time.Duration
	dueAt       int64         // the stamp since which only the start condition has kept it waiting
	unsettled   int64         // the latest stamp at which the start condition was not met
	outset      control.Point // of its reference
	sag         []float64     // the error at which the robot rests before it
}

// unmade marks the report as that of a motion without a bound.
func (r *request) unmade(now int64) *request {
	r.report.Start, r.report.End, r.report.Bound, r.report.MaxError = now, now, nil, nil
	return r
}

// schedule settles the motion's stamps, from that of its reference's time zero.
func (r *request) schedule(origin int64) error {
	r.report.Start, r.report.End = origin+int64(nodes.Seconds(r.Start)), origin+int64(nodes.Seconds(r.End))
	return r.goal.schedule(r.report.Start, r.report.End)
}

func (d *deployment) newRequest(trajectory *msgs.JointTrajectory, g *goal) *request {
	return &request{trajectory: trajectory, goal: g, report: msgs.MotionReport{Run: d.c.run}}
}

// requeue has a pending request planned and certified anew, and returns its successor.
func (d *deployment) requeue(r *request) *request {
	d.pending, d.queued = nil, d.newRequest(r.trajectory, r.goal)
	return d.queued
}

// count gives a request its number, unless it has one.
func (d *deployment) count(r *request) {
	if r.report.Number == 0 {
		d.number++
		r.report.Number = d.number
	}
}

// request takes a trajectory from the topic. An empty one is a stop. Any other is refused while a motion is under way.
func (d *deployment) request(trajectory *msgs.JointTrajectory) {
	if len(trajectory.Points) == 0 {
		trajectory = nil
	}
	r, err := d.newRequest(trajectory, nil), d.objection()
	if err == nil && trajectory != nil && d.busy() {
		err = errors.New("another motion is under way; the controller takes a reference while it holds its position")
	}
	if err != nil {
		d.refuse(r, err)
		return
	}
	d.replace(r)
}

// submit plans a request away from the control loop, and asks the certifier about the whole motion.
func (d *deployment) submit(r *request, plan func() (*passage.Passage, error)) {
	c, x := d.c, d.c.Experiment
	d.count(r)
	d.pending, r.submittedAt, r.load = r, c.Steady(), d.loadOf(r)
	var p *passage.Passage
	var j *job
	var text, hash string
	var err error
	c.Background(func() {
		p, err = plan()
		if err == nil {
			j, text, hash = motionJob(x, p.Reference), p.Reference.CSV(x.Model.Names()), p.Reference.Hash(x.Model.Names())
		}
	}, func() {
		if d.pending != r {
			return
		}
		if err != nil {
			d.refuse(r, err)
			return
		}
		for _, note := range p.Notes {
			c.Logf(bus.Warn, "motion %d: %s", r.report.Number, note)
		}
		r.Passage, r.job, r.hash = p, j, hash
		j.number, j.observe, c.fault = r.report.Number, d.observe, fault.Fault{}
		j.law.Carry(r.load.Least)
		r.outset, r.sag = control.NewPoint(len(c.Torque)), make([]float64, len(c.Torque))
		c.publishMotion(&msgs.MotionRequest{
			Run: c.run, Number: j.number, Reference: text, LeastLoad: r.load.Least, MostLoad: r.load.Most,
		})
	})
}

func motionJob(x *experiment.Experiment, reference *control.Reference) *job {
	j := &job{
		kind: experiment.KindMotion, hash: x.Settings.Hash(x.Model, x.Initial), outset: fromHere,
		reference: reference, law: control.NewController(x.Model, x.Settings), learned: true, trust: 1,
	}
	j.law.Use(x.Initial)
	return j
}

// refuse ends a request that has not begun, or else tries a splice another way.
func (d *deployment) refuse(r *request, why error) {
	if r.splice != nil && d.running != nil {
		d.spliceFailed(r, why)
		return
	}
	if d.pending == r {
		d.pending = nil
	}
	d.count(r)
	d.c.reject(why)
	d.conclude(r.unmade(d.c.Now()), certifier.Refused, why.Error())
	r.goal.fail(why, msgs.InvalidGoal)
}

func (d *deployment) conclude(r *request, status certifier.Status, reason string) {
	r.report.Status, r.report.Reason = status, reason
	if status == certifier.Withdrawn { // the cause may lie before its first row
		r.report.MaxError = r.worst
	}
	d.c.publishReport(&r.report)
}

func (d *deployment) onBound(m *msgs.Bound) {
	c, r := d.c, d.pending
	switch {
	case m.Run != c.run:
	case m.Status == certifier.Withdrawn:
		d.withdraw(m.Number, m.Reason)
	case m.Number == 0 && d.stage == toJudge:
		d.stage = passed
		c.Log(bus.Info, "the robot has passed its check")
	case r == nil || r.job == nil || m.Number != r.job.number:
	case !certifier.Bounded(m.Status):
		d.refuse(r, errors.New(m.Reason))
	case d.proved && m.Status != certifier.Proved:
		d.refuse(r, errors.New("the result is proved, and on this robot the motion can only be validated"))
	case m.Reference != r.hash || m.Controller != r.job.hash:
		d.refuse(r, errors.New("the certificate is about another controller or reference"))
	default:
		d.accept(r, m.Certificate, m.Reason == nodes.Recalled)
	}
}

func (d *deployment) accept(r *request, text string, recalled bool) {
	var certificate *certifier.Certificate
	var err error
	d.c.Background(func() { certificate, err = certifier.Parse(text) }, func() {
		if d.pending != r || r.certificate != nil {
			return
		}
		if !recalled {
			d.pace = (d.c.Steady() - r.submittedAt).Seconds() / r.Reference.Duration()
		}
		if err == nil && (certificate.Load.Least != r.load.Least || certificate.Load.Most != r.load.Most) {
			err = errors.New("the certificate is about another load")
		}
		if err == nil {
			err = r.goal.admits(certificate.MaxError)
		}
		if err != nil {
			d.refuse(r, err)
			return
		}
		r.certificate, r.dueAt, r.unsettled = certificate, d.c.States.Stamp, d.c.States.Stamp
		r.worst = make([]float64, len(certificate.MaxError))
		if certificate.Measured != nil {
			r.job.checkError = certificate.Measured.CheckError
		}
		r.report.Bound, r.report.MaxError = certificate.MaxError, make([]float64, len(certificate.MaxError))
		d.c.Logf(bus.Info, "motion %d, with the move to its start, is %s",
			r.job.number, promise(certificate, d.c.largest(units.Bound, certificate.MaxError)))
		if r.splice != nil {
			d.switchOver(r)
		}
	})
}

// promise puts a certificate into words, with its joints' bounds as they are written.
func promise(c *certifier.Certificate, bounds string) string {
	text := fmt.Sprintf("%s to stay within %s", c.Status, bounds)
	if c.Tip != nil {
		text += ", and " + c.Tip.String()
	}
	return text
}
