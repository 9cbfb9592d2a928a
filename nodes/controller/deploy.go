package controller

import (
	"cmp"
	"errors"
	"fmt"
	"math"

	"pss_control/certifier"
	"pss_control/config"
	"pss_control/control"
	"pss_control/experiment"
	"pss_control/internal/units"
	"pss_control/msgs"
	"pss_control/nodes/internal/fault"
	"pss_control/nodes/internal/passage"
	"pss_control/result"
	"pss_control/robot"
	"pss_control/trace"
)

// deployment is the source that checks the robot, and then has each requested motion certified before it is made.
type deployment struct {
	c      *Controller
	origin trace.Origin // of the result's data
	// proved means that the result is, so that no motion may be merely validated.
	proved bool
	// untried means that its controller has never run on the robot. A trial then comes first, in place of the recheck.
	untried bool
	stage   recheckStage
	recheck *job
	// revoked is why no further motion is made, once an assumption has proved false.
	revoked error

	// load is what the robot may hold in the next motion, unless it is said to be overloaded.
	load       robot.Payload
	overloaded error
	held       batch

	number uint32
	// A request is queued while another motion has to end first, then pending until it begins, and then running.
	queued, pending, running *request
	made                     *request // the latest that began, which can still be withdrawn
	// pace is how long the latest verdict took, per second of its reference.
	pace float64
}

func newDeployment(c *Controller, parameters *config.Config) (*experiment.Experiment, *deployment, error) {
	x, err := result.Deploy(parameters)
	if err != nil {
		return nil, nil, err
	}
	certificate, err := result.ReadCertificate(x.Config.Result.Deploy)
	if err != nil {
		return nil, nil, err
	}
	d := &deployment{c: c, proved: certificate.Status == certifier.Proved, untried: result.Untried(x)}
	d.load, d.held.publish = x.Problem(nil).Load, c.publishHeld
	if d.untried {
		d.stage = toJudge
	} else if x.Config.Safety.CheckEffort == 0 {
		d.stage = passed
	}
	d.origin, err = result.Origin(x.Config.Result.Deploy)
	return x, d, err
}

// refuseSimulated objects to a simulator's result on a robot of that origin.
func (d *deployment) refuseSimulated(robot trace.Origin) *fault.Fault {
	if d.origin != trace.Simulator || robot == trace.Simulator {
		return nil
	}
	return fault.Newf(fault.SimulatedResult, "the data of %s are a simulator's, and prove nothing about this robot; "+
		"learn on the robot first", d.c.Experiment.Config.Result.Deploy)
}

// idle reports whether a request would be taken up at once.
func (d *deployment) idle() bool {
	return d.c.state == Holding && d.c.settled() && !d.busy() && (d.stage == passed || d.revoked != nil)
}

func (d *deployment) busy() bool { return d.queued != nil || d.pending != nil || d.running != nil }

// objection says why no motion can be made at present, if that is so.
func (d *deployment) objection() error {
	c := d.c
	switch {
	case d.revoked != nil:
		return fmt.Errorf("the robot has not been checked again since %w", d.revoked)
	case c.jobs() != source(d):
		return errors.New("the controller is still being tried on the robot")
	case c.state != Holding && c.state != Running || d.recheck != nil:
		return fmt.Errorf("the controller is %s; it takes a reference while it holds its position", c.state)
	}
	return nil
}

// observe measures the motion under way, and holds it against its bound. The
// certifier checks more, but it hears of a sample later, and may have died.
func (d *deployment) observe(t float64, trackingError []float64) {
	r, passed := d.running, -1
	for j, e := range trackingError {
		r.worst[j] = max(r.worst[j], math.Abs(e))
		if t >= r.Start-passage.Rounding && t <= r.End+passage.Rounding {
			r.report.MaxError[j] = max(r.report.MaxError[j], math.Abs(e))
		}
		if math.Abs(e) > r.report.Bound[j]+d.c.Experiment.Config.Assume.PositionError[j] {
			passed = j
		}
	}
	strayed := r.goal.strays(d.c.current.law.ErrorRate)
	switch {
	case passed >= 0 && d.c.silent():
		d.c.raise(d.c.frozen(passed))
	case passed >= 0:
		d.withdraw(r.report.Number, fmt.Sprintf("joint %q passed its bound of %s",
			d.c.name(passed), units.Bound(d.c.Experiment.Model.Joints[passed], r.report.Bound[passed])))
	case strayed != nil:
		r.goal.fail(strayed, msgs.PathToleranceViolated)
		d.replace(d.newRequest(nil, nil))
	case d.pending != nil && t > d.pending.splice.deadline:
		d.refuse(d.pending, errTooLate)
	}
}

// begin makes the pending request the running one.
func (d *deployment) begin(r *request) {
	d.pending, d.running, d.made = nil, r, r
	d.c.showTool(r)
}

// withdraw stops the robot, and refuses all further motions.
func (d *deployment) withdraw(number uint32, reason string) {
	c := d.c
	if d.revoked != nil {
		return
	}
	d.revoked = errors.New("the certificate was withdrawn: " + reason)
	c.raise(fault.Newf(fault.Withdrawn, "%v", d.revoked))
	switch {
	case c.state == Running:
		c.leave(experiment.Interrupted)
	case d.made != nil && d.made.report.Number == number: // its last samples showed it
		d.conclude(d.made, certifier.Withdrawn, reason)
		if c.state == Holding { // frozen feedback may be the cause, and an error that stays would push for ever
			c.hold(control.Rest(c.States.Q))
		}
	}
	d.disturbed()
}

func (d *deployment) ended(j *job, outcome experiment.Outcome) {
	r := d.running
	d.running = nil
	switch {
	case j.kind == experiment.KindRecheck && outcome == experiment.Finished:
		d.stage = toJudge
		d.c.resume()
	case r == nil: // a recheck, or a motion that was cut short
	case outcome != experiment.Finished:
		d.conclude(r, certifier.Withdrawn, d.cause())
		r.goal.fail(errors.New(d.cause()), msgs.PathToleranceViolated)
	default:
		d.conclude(r, r.certificate.Status, "")
		r.goal.arrive("the motion was " + promise(r.certificate, fmt.Sprintf("%g rad or m", r.certificate.MaxError)))
	}
}

// disturbed refuses the motions that have not begun: they were planned from a hold or a motion that has ended.
func (d *deployment) disturbed() {
	why, queued := errors.New(d.cause()), d.queued
	d.queued = nil
	if d.pending != nil {
		d.refuse(d.pending, why)
	}
	if queued != nil {
		d.refuse(queued, why)
	}
}

func (d *deployment) cause() string { return cmp.Or(d.c.fault.Message, "the controller was ended") }

func (*deployment) exhausted() bool { return false }
