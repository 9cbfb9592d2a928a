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

	number uint32
	// A request is queued while another motion has to end first, then pending until it begins, and then running.
	queued, pending, running *request
	made                     *request // the latest that began, which can still be withdrawn
	// pace is how long the latest verdict took, per second of its reference.
	pace float64
}

// request is one motion or, without a trajectory, a stop.
type request struct {
	trajectory *msgs.JointTrajectory
	goal       *goal   // or nil
	splice     *splice // nil if it starts at rest
	remark     string  // for its goal

	*passage
	job    *job
	hash   string // of the reference
	report msgs.MotionReport

	certificate              *certifier.Certificate // nil until it has a bound
	submittedAt, certifiedAt time.Duration
	unsettled                int64 // the latest stamp at which the start condition was not met
}

// unmade marks the report as that of a motion without a bound.
func (r *request) unmade(now int64) *request {
	r.report.Start, r.report.End, r.report.Bound, r.report.MaxError = now, now, nil, nil
	return r
}

// schedule settles the motion's stamps, from that of its reference's time zero.
func (r *request) schedule(origin int64) error {
	r.report.Start, r.report.End = origin+int64(seconds(r.start)), origin+int64(seconds(r.end))
	return r.goal.schedule(r.report.Start, r.report.End)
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

// onRecheck is the service that checks the robot again, after which it takes motions again.
func (d *deployment) onRecheck() (string, error) {
	c := d.c
	switch {
	case c.x.Config.Safety.CheckEffort == 0:
		return "", errors.New("safety.check_effort is 0, so the robot cannot be checked")
	case c.state != holding:
		return "", fmt.Errorf("the controller is %s, and checks the robot only while it holds its position", c.state)
	case c.jobs() != source(d) || !d.idle():
		return "", errors.New("a motion or a check is under way; call again once the robot is at rest")
	}
	before := d.stage
	d.stage = toMove
	if refusal := d.arming(); refusal != nil {
		d.stage = before
		return "", refusal
	}
	d.revoked, d.made, c.fault = nil, nil, fault{}
	return "checking the robot, which moves a little for three seconds", nil
}

// idle reports whether a request would be taken up at once.
func (d *deployment) idle() bool {
	return d.c.state == holding && d.c.settled() && !d.busy() && (d.stage == passed || d.revoked != nil)
}

func (d *deployment) busy() bool { return d.queued != nil || d.pending != nil || d.running != nil }

func (d *deployment) newRequest(trajectory *msgs.JointTrajectory, g *goal) *request {
	return &request{trajectory: trajectory, goal: g, report: msgs.MotionReport{Run: d.c.run}}
}

// count gives a request its number, unless it has one.
func (d *deployment) count(r *request) {
	if r.report.Number == 0 {
		d.number++
		r.report.Number = d.number
	}
}

// objection says why no motion can be made at present, if that is so.
func (d *deployment) objection() error {
	c := d.c
	switch {
	case d.revoked != nil:
		return d.revoked
	case c.jobs() != source(d):
		return errors.New("the controller is still being tried on the robot")
	case c.state != holding && c.state != running || d.recheck != nil:
		return fmt.Errorf("the controller is %s; it takes a reference while it holds its position", c.state)
	}
	return nil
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
func (d *deployment) submit(r *request, plan func() (*passage, error)) {
	c, x := d.c, d.c.x
	d.count(r)
	d.pending, r.submittedAt = r, c.Steady()
	var p *passage
	var j *job
	var text, hash string
	var err error
	c.Background(func() {
		p, err = plan()
		if err == nil {
			j, text, hash = motionJob(x, p.reference), p.reference.CSV(x.Model.Names()), p.reference.Hash(x.Model.Names())
		}
	}, func() {
		if d.pending != r {
			return
		}
		if err != nil {
			d.refuse(r, err)
			return
		}
		for _, note := range p.notes {
			c.logf(bus.Warn, "motion %d: %s", r.report.Number, note)
		}
		r.passage, r.job, r.hash = p, j, hash
		j.number, j.observe, c.fault = r.report.Number, d.observe, fault{}
		c.publishMotion(&msgs.Motion{Run: c.run, Number: j.number, Reference: text})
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

// observe measures the motion under way, and holds it against its bound. The
// certifier checks more, but it hears of a sample later, and may have died.
func (d *deployment) observe(t float64, trackingError []float64) {
	r, passed := d.running, -1
	for j, e := range trackingError {
		if t >= r.start-rounding && t <= r.end+rounding {
			r.report.MaxError[j] = max(r.report.MaxError[j], math.Abs(e))
		}
		if math.Abs(e) > r.report.Bound[j]+d.c.x.Config.Assume.PositionError[j] {
			passed = j
		}
	}
	strayed := r.goal.strays(d.c.current.law.ErrorRate)
	switch {
	case passed >= 0:
		d.withdraw(r.report.Number, fmt.Sprintf("joint %q passed its bound of %g", d.c.name(passed), r.report.Bound[passed]))
	case strayed != nil:
		r.goal.fail(strayed, msgs.PathToleranceViolated)
		d.replace(d.newRequest(nil, nil))
	case d.pending != nil && t > d.pending.splice.deadline:
		d.refuse(d.pending, errTooLate)
	}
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
		if d.pending != r || r.certificate != nil {
			return
		}
		d.pace = (d.c.Steady() - r.submittedAt).Seconds() / r.reference.Duration()
		if err == nil {
			err = r.goal.admits(certificate.MaxError)
		}
		if err != nil {
			d.refuse(r, err)
			return
		}
		r.certificate, r.certifiedAt, r.unsettled = certificate, d.c.Steady(), d.c.states.stamp
		r.report.Bound, r.report.MaxError = certificate.MaxError, make([]float64, len(certificate.MaxError))
		d.c.logf(bus.Info, "motion %d is %s", r.job.number, promise(certificate))
		if r.splice != nil {
			d.switchOver(r)
		}
	})
}

func promise(c *certifier.Certificate) string {
	text := fmt.Sprintf("%s to stay within %.3g", c.Status, c.MaxError)
	if c.Tip != nil {
		text += ", and " + c.Tip.String()
	}
	return text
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
	c.raise(faultf(codeWithdrawn, "%v", d.revoked))
	switch {
	case c.state == running:
		c.leave(experiment.Interrupted)
	case d.made != nil && d.made.report.Number == number: // its last samples showed it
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
	if j := d.recheck; j != nil {
		d.recheck = nil
		return j
	}
	d.dequeue()
	c, r := d.c, d.pending
	if r == nil || r.certificate == nil {
		return nil
	}
	s, law := c.states, r.job.law
	early := r.goal != nil && s.stamp+int64(seconds(r.start+control.LeadIn)) < r.goal.start
	if d.stage != passed || !c.settled() || early {
		r.certifiedAt, r.unsettled = c.Steady(), s.stamp
		return nil
	}
	control.TrackingError(c.x.Model, r.reference.Point(0), s.q, s.v, law.Error, law.ErrorRate)
	if c.mover.Constrained || !r.certificate.Started(law.Error, law.ErrorRate) {
		r.unsettled = s.stamp
	}
	if time.Duration(s.stamp-r.unsettled) > seconds(control.LeadIn) {
		if err := r.schedule(s.stamp); err != nil {
			d.refuse(r, err)
			return nil
		}
		d.begin(r)
		return r.job
	}
	if c.Steady()-r.certifiedAt > settleTime {
		d.refuse(r, fmt.Errorf("the robot, %.2g from its held position, is not measured steadily inside the start set: "+
			"something pushes it, or assume.start_error is too small", law.Error))
	}
	return nil
}

func (d *deployment) ended(j *job, outcome string) {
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
		r.goal.arrive("the motion was " + promise(r.certificate))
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

func (d *deployment) cause() string { return cmp.Or(d.c.fault.message, "the controller was ended") }

func (*deployment) exhausted() bool { return false }
