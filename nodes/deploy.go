package nodes

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"time"

	"pss_control/certifier"
	"pss_control/commission"
	"pss_control/config"
	"pss_control/control"
	"pss_control/experiment"
	"pss_control/msgs"
	"pss_control/nodes/bus"
	"pss_control/result"
	"pss_control/trace"
)

// settleTime is how long a certified motion waits for the robot to be measured inside the start set.
const settleTime = 3 * time.Second

// recheckStage is how far the check has come that this is still the result's robot.
type recheckStage uint8

const (
	toMove recheckStage = iota
	toJudge
	passed
)

// deployment is the source that checks the robot, and then has each requested motion certified before it is made.
type deployment struct {
	c      *controller
	origin trace.Origin // of the result's data
	// proved means that the result is, so that no motion may be merely validated.
	proved bool
	// untried means that its controller has never run on the robot. A trial then comes first, in place of the recheck.
	untried bool
	stage   recheckStage
	recheck *job
	// revoked is why no further motion is made, once an assumption has proved false.
	revoked error

	number  uint32
	pending *request // from its arrival to its end
	made    *request // the latest that began, which can still be withdrawn
}

// request is one motion.
type request struct {
	*passage
	job    *job
	hash   string // of the reference
	report msgs.MotionReport

	certificate *certifier.Certificate // nil until it has a bound
	certifiedAt time.Duration
	unsettled   int64 // the latest stamp at which the start condition was not met
}

func newDeployment(c *controller, parameters *config.Config) (*experiment.Experiment, *deployment, error) {
	x, err := result.Deploy(parameters)
	if err != nil {
		return nil, nil, err
	}
	certificate, err := result.ReadCertificate(x.Config.Result.Deploy)
	if err != nil {
		return nil, nil, err
	}
	d := &deployment{c: c, proved: certificate.Status == certifier.Proved, untried: result.Untried(x)}
	if d.untried {
		d.stage = toJudge
	} else if x.Config.Safety.CheckEffort == 0 {
		d.stage = passed
	}
	d.origin, err = result.Origin(x.Config.Result.Deploy)
	return x, d, err
}

// refuseSimulated objects to a simulator's result on a robot of that origin.
func (d *deployment) refuseSimulated(robot trace.Origin) *fault {
	if d.origin != trace.Simulator || robot == trace.Simulator {
		return nil
	}
	return faultf(codeSimulatedResult, "the data of %s are a simulator's, and prove nothing about this robot; "+
		"learn on the robot first", d.c.x.Config.Result.Deploy)
}

func (d *deployment) arming() *fault {
	c := d.c
	if d.stage != toMove {
		return nil
	}
	sweep, err := commission.NewRecheck(c.x.Model, c.settings, c.x.Initial, c.x.Config.Safety.CheckEffort, c.states.q)
	if err != nil {
		return faultf(codeMotor, "%v", err)
	}
	d.recheck = &job{kind: experiment.KindRecheck, outset: fromHere, pilot: sweep}
	return nil
}

// idle reports whether a request would be taken up at once.
func (d *deployment) idle() bool {
	return d.c.state == holding && d.c.settled() && d.pending == nil && (d.stage == passed || d.revoked != nil)
}

// request asks the certifier about the whole motion.
func (d *deployment) request(trajectory *msgs.JointTrajectory) {
	c := d.c
	d.number++
	r := &request{report: msgs.MotionReport{Run: c.run, Number: d.number}}
	switch {
	case d.revoked != nil:
		d.refuse(r, d.revoked)
		return
	case d.pending != nil:
		d.refuse(r, errors.New("another motion is under way; the controller takes a reference while it holds its position"))
		return
	case c.jobs() != source(d):
		d.refuse(r, errors.New("the controller is still being tried on the robot"))
		return
	case c.state != holding:
		d.refuse(r, fmt.Errorf("the controller is %s; it takes a reference while it holds its position", c.state))
		return
	}
	d.pending = r
	x, held := c.x, c.track.end()
	var made *request
	var text string
	var err error
	c.Background(func() { made, text, err = planMotion(x, held, trajectory) }, func() {
		if d.pending != r {
			return
		}
		if err != nil {
			d.refuse(r, err)
			return
		}
		for _, note := range made.notes {
			c.logf(bus.Warn, "motion %d: %s", r.report.Number, note)
		}
		r.passage, r.job, r.hash = made.passage, made.job, made.hash
		r.job.number, r.job.observe, c.fault = r.report.Number, d.observe, fault{}
		c.publishMotion(&msgs.Motion{Run: c.run, Number: r.job.number, Reference: text})
	})
}

// planMotion does all of a request that is slow, and also returns its reference as text.
func planMotion(x *experiment.Experiment, held control.Point, trajectory *msgs.JointTrajectory) (*request, string, error) {
	p, err := newPassage(x, held, trajectory)
	if err != nil {
		return nil, "", err
	}
	text := p.reference.CSV(x.Model.Names())
	j := &job{
		kind: experiment.KindMotion, hash: x.Settings.Hash(x.Model, x.Initial), outset: fromHere,
		reference: p.reference, law: control.NewController(x.Model, x.Settings), learned: true, trust: 1,
	}
	j.law.Use(x.Initial)
	return &request{passage: p, job: j, hash: p.reference.Hash(x.Model.Names())}, text, nil
}

// observe measures the motion under way, and holds it against its bound. The
// certifier checks more, but it hears of a sample later, and may have died.
func (d *deployment) observe(t float64, trackingError []float64) {
	r, passed := d.pending, -1
	for j, e := range trackingError {
		if t >= r.start-rounding && t <= r.end+rounding {
			r.report.MaxError[j] = max(r.report.MaxError[j], math.Abs(e))
		}
		if math.Abs(e) > r.report.Bound[j]+d.c.x.Config.Assume.PositionError[j] {
			passed = j
		}
	}
	if passed >= 0 {
		d.withdraw(r.job.number, fmt.Sprintf("joint %q passed its bound of %g", d.c.name(passed), r.report.Bound[passed]))
	}
}

// refuse ends a request that has not begun.
func (d *deployment) refuse(r *request, why error) {
	if d.pending == r {
		d.pending = nil
	}
	r.report.Start, r.report.End, r.report.Bound, r.report.MaxError = d.c.Now(), d.c.Now(), nil, nil
	d.c.reject(why)
	d.conclude(r, certifier.Refused, why.Error())
}

func (d *deployment) conclude(r *request, status, reason string) {
	r.report.Status, r.report.Reason = status, reason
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
		d.accept(r, m.Certificate)
	}
}

func (d *deployment) accept(r *request, text string) {
	var certificate *certifier.Certificate
	var err error
	d.c.Background(func() { certificate, err = certifier.Parse(text) }, func() {
		switch {
		case d.pending != r || r.certificate != nil:
		case err != nil:
			d.refuse(r, err)
		default:
			r.certificate, r.certifiedAt, r.unsettled = certificate, d.c.Steady(), d.c.states.stamp
			r.report.Bound, r.report.MaxError = certificate.MaxError, make([]float64, len(certificate.MaxError))
			d.c.logf(bus.Info, "motion %d is %s to stay within %.3g", r.job.number, certificate.Status, certificate.MaxError)
		}
	})
}

// withdraw stops the robot, and refuses all further motions.
func (d *deployment) withdraw(number uint32, reason string) {
	c := d.c
	if d.revoked != nil {
		return
	}
	d.revoked = errors.New("the certificate was withdrawn: " + reason)
	c.raise(faultf(codeWithdrawn, "%v", d.revoked))
	switch {
	case c.state == running:
		c.leave(experiment.Interrupted)
	case d.made != nil && d.made.job.number == number: // its last samples showed it
		d.conclude(d.made, certifier.Withdrawn, reason)
		if c.state == holding { // frozen feedback may be the cause, and an error that stays would push for ever
			c.hold(control.Rest(c.states.q))
		}
	}
	d.disturbed()
}

// next begins a certified motion once the start condition is seen to hold: for as long as
// a command can last, the measured error has been inside the start set, and no limit has acted.
func (d *deployment) next() *job {
	c, r := d.c, d.pending
	if j := d.recheck; j != nil {
		d.recheck = nil
		return j
	}
	if r == nil || r.certificate == nil {
		return nil
	}
	s, law := c.states, r.job.law
	if d.stage != passed || !c.settled() {
		r.certifiedAt, r.unsettled = c.Steady(), s.stamp
		return nil
	}
	control.TrackingError(c.x.Model, r.reference.Point(0), s.q, s.v, law.Error, law.ErrorRate)
	if c.mover.Constrained || !r.certificate.Started(law.Error, law.ErrorRate) {
		r.unsettled = s.stamp
	}
	if time.Duration(s.stamp-r.unsettled) > seconds(control.LeadIn) {
		d.made = r
		r.report.Start, r.report.End = s.stamp+int64(seconds(r.start)), s.stamp+int64(seconds(r.end))
		return r.job
	}
	if c.Steady()-r.certifiedAt > settleTime {
		d.refuse(r, fmt.Errorf("the robot, %.2g from its held position, is not measured steadily inside the start set: "+
			"something pushes it, or assume.start_error is too small", law.Error))
	}
	return nil
}

func (d *deployment) ended(j *job, outcome string) {
	r := d.pending
	switch {
	case j.kind == experiment.KindRecheck && outcome == experiment.Finished:
		d.stage = toJudge
		d.c.resume()
	case j.kind == experiment.KindRecheck:
	case outcome == experiment.Finished:
		d.pending = nil
		d.conclude(r, r.certificate.Status, "")
	default:
		d.pending = nil
		d.conclude(r, certifier.Withdrawn, d.cause())
	}
}

// disturbed refuses a motion that has not begun: it was planned from a hold that has ended.
func (d *deployment) disturbed() {
	if d.pending != nil {
		d.refuse(d.pending, errors.New(d.cause()))
	}
}

func (d *deployment) cause() string { return cmp.Or(d.c.fault.message, "the controller was ended") }

func (*deployment) exhausted() bool { return false }
