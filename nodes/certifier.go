package nodes

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	"pss_control/certifier"
	"pss_control/commission"
	"pss_control/control"
	"pss_control/experiment"
	"pss_control/msgs"
	"pss_control/nodes/bus"
	"pss_control/result"
	"pss_control/trace"
)

// admitSeconds of a live run are held against the certified set at a time.
const admitSeconds = 2.0

var errNewWeights = errors.New("the weights changed")

// certifierNode publishes a verdict after each episode and at the end, or for each
// motion of a deployed controller, and watches the runs that a bound covers.
type certifierNode struct {
	follower
	publishBound  func(*msgs.Bound)
	publishFunnel func(*msgs.Funnel)
	verdicts
}

// verdicts is all that the certifier knows of one experiment.
type verdicts struct {
	judged uint32 // the run or motion of the latest verdict
	bound  msgs.Bound
	claim  *claim // nil unless a bound stands
	watch  *watch

	// Deployed: the stored data with their claim, the motion asked for, and why nothing can be certified any more.
	data   *trace.Data
	stored claim
	motion *msgs.Motion
	broken error
	unfit  error // why not even a recheck can mend that
	// claims are those of the latest motions, any of which the controller may go on to make.
	claims  map[uint32]*claim
	abandon context.CancelFunc // ends the work on the latest motion
	// recheck is the deployment's check of the robot, until it has been judged.
	recheck *experiment.Log
	checked int64 // the origin of the latest recheck
	untried bool  // the data are those of a trial on the robot, and not the stored ones
}

type claim struct {
	problem     certifier.Problem
	certificate *certifier.Certificate
	set         *certifier.Set
}

// watch follows one run under a bound.
type watch struct {
	number  uint32
	origin  int64
	monitor *certifier.Monitor
	recent  *trace.Store
	count   int
	next    uint64 // the sequence number that should follow
}

func newCertifier(n node) *certifierNode {
	c := &certifierNode{follower: follower{node: n}}
	c.publishBound, c.publishFunnel = bus.Publish[*msgs.Bound](c, BoundTopic), bus.Publish[*msgs.Funnel](c, FunnelTopic)
	c.follow(func() {
		c.verdicts = verdicts{claims: map[uint32]*claim{}, abandon: func() {}, untried: result.Untried(c.x)}
	}, func(*msgs.Estimator) { c.withdraw(errNewWeights, bus.Info) })
	c.samples(n.config.Rig.LossySamples, c.onSamples)
	receive(&c.follower, MotionTopic, func(m *msgs.Motion) string { return m.Run }, c.onMotion)
	c.Every(50*time.Millisecond, c.work)
	c.diagnostics(func() (bus.Level, string, []msgs.KeyValue) {
		if !certifier.Bounded(c.bound.Status) {
			return bus.Warn, "no proof: " + c.bound.Reason, nil
		}
		return bus.Info, c.bound.Status, []msgs.KeyValue{pair("max_error", c.bound.MaxError), pair("lost samples", c.log.Lost)}
	})
	return c
}

// onMotion drops the work on an earlier motion, which the controller no longer waits for.
func (c *certifierNode) onMotion(m *msgs.Motion) {
	c.motion = m
	c.abandon()
	c.work()
}

func (c *certifierNode) onSamples(m *msgs.Samples) {
	if m.Kind == experiment.KindRecheck && m.Origin != c.checked { // its verdict replaces any withdrawal
		c.checked, c.recheck, c.broken = m.Origin, experiment.NewLog(len(c.x.Model.Joints)), c.unfit
		clear(c.claims)
	}
	switch {
	case m.Kind == experiment.KindRecheck && c.recheck != nil:
		if _, _, err := c.recheck.Add(m); err != nil {
			c.logf(bus.Warn, "samples refused: %v", err)
		}
	case m.Kind != experiment.KindMotion && m.Kind != experiment.KindRecheck: // a deployment's motions go on for ever
		c.record(m)
	}
	c.observe(m)
}

func (c *certifierNode) work() {
	switch {
	case c.x == nil || c.busy:
	case c.x.Config.Result.Deploy == "":
		c.judgeRun()
	case c.data == nil && c.broken == nil:
		if !c.untried || c.log.Count(experiment.KindCheck, 0) >= commission.CheckRuns {
			c.load()
		}
	case c.recheck != nil && c.recheck.Last() != nil && c.recheck.Last().Outcome == experiment.Finished:
		c.judgeRecheck()
	case c.motion != nil && c.motion.Number > c.judged:
		c.judgeMotion(*c.motion)
	}
}

// judgeRun certifies after each plain episode, and at the end. Before that, a real robot's gains are not final.
func (c *certifierNode) judgeRun() {
	run, trained := c.log.Last(experiment.KindEpisode, experiment.KindLearned, experiment.KindRecording), c.log.LastTrained()
	if run == nil || run.Number <= c.judged || trained != nil && c.weights.version < trained.Number {
		return
	}
	x, history, e, final := c.x, c.log.History, c.weights.estimator, run.Kind != experiment.KindEpisode
	c.judge(run.Number, final, func() (p claim, err error) {
		p.problem = x.Problem(e)
		p.certificate, p.set, err = x.Certify(c.ctx, e, history, final)
		if err == nil && run.Kind == experiment.KindLearned && run.Controller != p.certificate.Hashes.Controller {
			p.certificate.Refuse(&certifier.Refusal{
				Code: certifier.CodeMismatch, Reason: "the controller ran with other weights than the certifier has",
			})
		}
		return p, err
	})
}

// judge finds a verdict in the background, and publishes it.
func (c *certifierNode) judge(number uint32, last bool, find func() (claim, error)) {
	hash := c.weights.hash
	var p claim
	var text string
	var err error
	c.aside(func() {
		p, err = find()
		if err == nil {
			text, err = p.certificate.JSON()
		}
	}, func() {
		if errors.Is(err, context.Canceled) {
			c.work()
			return
		}
		if err != nil {
			c.Stop(err)
			return
		}
		verdict := p.certificate
		c.bound = msgs.Bound{
			Run: c.setup.Run, Number: number, Last: last, Status: verdict.Status, Reason: verdict.Reason,
			Controller: verdict.Hashes.Controller, Reference: verdict.Hashes.Reference, MaxError: verdict.MaxError, Certificate: text,
		}
		c.logf(bus.Info, "run %d: %s: %s%s", number, verdict.Status, verdict.Claim, verdict.Reason)
		c.judged, c.claim = number, nil
		if certifier.Bounded(verdict.Status) {
			c.claim = &p
		}
		c.keep(number)
		c.publishBound(&c.bound)
		if hash != c.weights.hash {
			c.withdraw(errNewWeights, bus.Info)
		} else if c.broken != nil {
			c.withdraw(c.broken, bus.Error)
		}
	})
}

// keep holds on to the latest claim of a deployment, beside that of the motion under way.
func (c *certifierNode) keep(number uint32) {
	const recent = 8 // far more verdicts than fit between the start of a motion and its first samples
	if c.x.Config.Result.Deploy == "" {
		c.watch = nil
		return
	}
	c.claims[number] = c.claim
	maps.DeleteFunc(c.claims, func(old uint32, _ *claim) bool {
		return old+recent < number && (c.watch == nil || old != c.watch.number)
	})
}

// load finds the set of robots from the deployed result's own data, or from its trial, once.
func (c *certifierNode) load() {
	x, history, untried := c.x, c.log.History, c.untried
	var stored claim
	var err error
	c.aside(func() {
		if !untried {
			history, err = result.DeployedHistory(x)
		}
		if err == nil {
			stored.certificate, stored.set, err = x.Certify(c.ctx, x.Initial, history, false)
		}
		if err == nil && (stored.set == nil || stored.certificate.Code == certifier.CodeWithdrawn) {
			err = errors.New(stored.certificate.Reason)
		}
	}, func() {
		c.data, c.stored = history.Data, stored
		if err != nil {
			c.broken = fmt.Errorf("nothing can be certified from %s: %w", x.Config.Result.Deploy, err)
			c.unfit = c.broken
			c.Log(bus.Error, c.broken.Error())
		}
		if untried {
			c.admitRobot(c.broken)
		}
	})
}

// judgeRecheck finds whether the robot still is one of the set.
func (c *certifierNode) judgeRecheck() {
	run, set, err := c.recheck.Last(), c.stored.set, c.broken
	data := c.recheck.Data.Between(run.From, run.To)
	c.recheck = nil
	c.aside(func() {
		if err != nil {
			return
		}
		if contradiction := set.Contradiction(data); contradiction != nil {
			err = fmt.Errorf("this is not the robot that was learned, or it has changed: %w", contradiction)
		}
	}, func() { c.admitRobot(err) })
}

// admitRobot tells the controller, with the number 0, whether it may ask for motions.
func (c *certifierNode) admitRobot(objection error) {
	verdict := msgs.Bound{Run: c.setup.Run, Status: certifier.Withdrawn}
	if objection != nil {
		c.broken, verdict.Reason = objection, objection.Error()
	} else {
		verdict.Status = c.stored.certificate.Status
	}
	c.publishBound(&verdict)
}

func (c *certifierNode) judgeMotion(m msgs.Motion) {
	x, data, set, broken := c.x, c.data, c.stored.set, c.broken
	ctx, abandon := context.WithCancel(c.ctx)
	c.abandon = abandon
	c.judge(m.Number, false, func() (p claim, err error) {
		p.problem, p.set = x.Problem(x.Initial), set
		p.problem.Reference, err = control.ParseReference(m.Reference, MotionTopic.Name, x.Model.Names())
		if why := cmp.Or(broken, err); why != nil {
			p.certificate = &certifier.Certificate{Version: certifier.Version}
			p.certificate.Refuse(&certifier.Refusal{Code: certifier.CodeWithdrawn, Reason: why.Error()})
			return p, nil
		}
		p.certificate, err = p.problem.Recertify(ctx, data, set)
		return p, err
	})
}

// withdraw takes a standing bound back.
func (c *certifierNode) withdraw(why error, level bus.Level) {
	if c.claim == nil {
		return
	}
	if c.x.Config.Result.Deploy != "" { // an assumption is false, and it would be for the next motion too
		c.broken = why
		clear(c.claims)
	}
	if level != bus.Info {
		c.logf(level, "certificate withdrawn: %v", why)
	}
	b := &c.bound
	c.claim, b.Status, b.Reason, b.MaxError, b.Certificate, b.Last = nil, certifier.Withdrawn, why.Error(), nil, "", false
	c.publishBound(b)
}

// refute withdraws the claim of the run that has that number, whatever was judged since.
func (c *certifierNode) refute(standing *claim, number uint32, why error) {
	if standing != c.claim && standing != c.claims[number] {
		return
	}
	if standing != c.claim {
		hashes := standing.certificate.Hashes
		c.claim, c.bound.Number, c.bound.Controller, c.bound.Reference = standing, number, hashes.Controller, hashes.Reference
	}
	c.withdraw(why, bus.Error)
}

// observe holds a run's samples against the bound that covers it, and publishes V beside c(t).
func (c *certifierNode) observe(m *msgs.Samples) {
	n, standing := len(c.x.Model.Joints), c.claim
	if m.Kind == experiment.KindMotion {
		standing = c.claims[m.Number]
	}
	covered := m.Kind == experiment.KindLearned && !c.bound.Last || m.Kind == experiment.KindMotion
	if standing == nil || !covered || !whole(m, n) {
		return
	}
	if c.watch == nil || c.watch.origin != m.Origin || c.watch.number != m.Number {
		monitor := certifier.NewMonitor(standing.problem, standing.certificate)
		c.watch = &watch{number: m.Number, origin: m.Origin, monitor: monitor, recent: trace.NewStore(n)}
	}
	w := c.watch
	t, err := w.check(m, n)
	if m.Controller != standing.certificate.Hashes.Controller {
		err = errNewWeights
	}
	if len(m.Stamp) > 0 {
		c.publishFunnel(&msgs.Funnel{Time: t, Value: w.monitor.Value, Level: w.monitor.Level, Valid: err == nil})
	}
	if err != nil {
		c.refute(standing, m.Number, err)
	} else if !c.busy && w.count > 0 && (float64(w.count)*c.x.Settings.Period >= admitSeconds || m.Outcome != "") {
		c.admit(standing, w)
	}
}

// check shows a batch to the monitor, and returns the time on the reference that it got to.
func (w *watch) check(m *msgs.Samples, n int) (t float64, err error) {
	if m.Sequence != w.next || m.First {
		w.recent.Break()
	}
	for k := 0; k < len(m.Stamp) && err == nil; k++ {
		t = float64(m.Stamp[k]-m.Origin) / 1e9
		q, v := m.Position[k*n:(k+1)*n], m.Velocity[k*n:(k+1)*n]
		w.recent.Add(m.Stamp[k], q, v, m.Effort[k*n:(k+1)*n])
		err = w.monitor.Check(t, q, v, k > 0 || m.Sequence == w.next)
	}
	w.next, w.count = m.Sequence+uint64(len(m.Stamp)), w.count+len(m.Stamp)
	return t, err
}

func (c *certifierNode) admit(standing *claim, w *watch) {
	data, unkept := w.recent.Snapshot()
	w.recent, w.count = trace.NewStore(len(c.x.Model.Joints)), 0
	if unkept != nil {
		return
	}
	var contradiction error
	c.aside(func() { contradiction = standing.set.Contradiction(data) }, func() {
		if contradiction != nil {
			c.refute(standing, w.number, fmt.Errorf("new data contradict the assumptions: %w", contradiction))
		}
	})
}
