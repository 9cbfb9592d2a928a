// Package certifier is the node that publishes bounds, and withdraws those that the robot contradicts.
package certifier

import (
	"context"
	"errors"
	"time"

	"pss_control/certifier"
	"pss_control/commission"
	"pss_control/experiment"
	"pss_control/msgs"
	"pss_control/nodes"
	"pss_control/nodes/bus"
	"pss_control/result"
	"pss_control/trace"
)

var errNewWeights = errors.New("the weights changed")

// Certifier publishes a verdict after each episode and at the end, or for each
// motion of a deployed controller, and watches the runs that a bound covers.
type Certifier struct {
	nodes.Follower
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
	motion *msgs.MotionRequest
	broken error
	unfit  error // why not even a recheck can mend that
	// claims are those of the latest motions, any of which the controller may go on to make.
	claims  map[uint32]*claim
	archive *archive
	abandon context.CancelFunc // ends the work on the latest motion
	// recheck is the deployment's check of the robot, until it has been judged.
	recheck *experiment.Log
	held    recent // the samples between motions
	checked int64  // the origin of the latest recheck
	untried bool   // the data are those of a trial on the robot, and not the stored ones
}

type claim struct {
	problem     certifier.Problem
	certificate *certifier.Certificate
	set         *certifier.Set
	recalled    bool // from the archive
}

// New declares the certifier on its bus.
func New(n nodes.Base) *Certifier {
	c := &Certifier{Follower: nodes.Follower{Base: n}}
	c.publishBound, c.publishFunnel = bus.Publish[*msgs.Bound](c, nodes.BoundTopic), bus.Publish[*msgs.Funnel](c, nodes.FunnelTopic)
	c.Follow(func() {
		c.verdicts = verdicts{
			claims: map[uint32]*claim{}, archive: &archive{}, abandon: func() {}, untried: result.Untried(c.Experiment),
		}
	}, func(*msgs.Estimator) { c.withdraw(errNewWeights, bus.Info) })
	c.ReceiveSamples(n.Parameters.Rig.LossySamples, c.onSamples)
	nodes.Receive(&c.Follower, nodes.MotionTopic, func(m *msgs.MotionRequest) string { return m.Run }, c.onMotion)
	nodes.Receive(&c.Follower, nodes.HeldTopic, (*msgs.Samples).Experiment, c.onHeld)
	c.Every(50*time.Millisecond, c.work)
	c.Diagnose(func() (bus.Level, string, []msgs.KeyValue) {
		if !certifier.Bounded(c.bound.Status) {
			return bus.Warn, "no proof: " + c.bound.Reason, nil
		}
		values := []msgs.KeyValue{nodes.Pair("max_error", c.bound.MaxError), nodes.Pair("lost samples", c.Recorded.Lost)}
		return bus.Info, string(c.bound.Status), values
	})
	return c
}

func (c *Certifier) onSamples(m *msgs.Samples) {
	if m.Kind == experiment.KindRecheck && m.Origin != c.checked { // its verdict replaces any withdrawal
		c.checked, c.recheck, c.broken = m.Origin, experiment.NewLog(len(c.Experiment.Model.Joints)), c.unfit
		c.held = recent{}
		clear(c.claims)
	}
	switch {
	case m.Kind == experiment.KindRecheck && c.recheck != nil:
		if _, _, err := c.recheck.Add(m); err != nil {
			c.Logf(bus.Warn, "samples refused: %v", err)
		}
	case m.Kind != experiment.KindMotion && m.Kind != experiment.KindRecheck: // a deployment's motions go on for ever
		c.Record(m)
	}
	c.observe(m)
}

func (c *Certifier) work() {
	switch {
	case c.Experiment == nil || c.Busy:
	case c.Experiment.Config.Result.Deploy == "":
		c.judgeRun()
	case c.data == nil && c.broken == nil:
		if !c.untried || c.Recorded.Count(experiment.KindCheck, 0) >= commission.CheckRuns {
			c.load()
		}
	case c.recheck != nil && c.recheck.Last() != nil && c.recheck.Last().Outcome == experiment.Finished:
		c.judgeRecheck()
	case c.motion != nil && c.motion.Number > c.judged:
		c.judgeMotion(*c.motion)
	}
}

// judgeRun certifies after each plain episode, and at the end. Before that, a real robot's gains are not final.
func (c *Certifier) judgeRun() {
	run, trained := c.Recorded.Last(experiment.KindEpisode, experiment.KindLearned, experiment.KindRecording), c.Recorded.LastTrained()
	if run == nil || run.Number <= c.judged || trained != nil && c.Weights.Version < trained.Number {
		return
	}
	if !c.Experiment.Refits(c.Recorded.History, run) {
		return
	}
	x, history, e, final := c.Experiment, c.Recorded.History, c.Weights.Estimator, run.Kind != experiment.KindEpisode
	c.judge(run.Number, final, func() (p claim, err error) {
		p.problem = x.Problem(e)
		p.certificate, p.set, err = x.Certify(c.Context, e, history, final)
		if err == nil && run.Kind == experiment.KindLearned && run.Controller != p.certificate.Hashes.Controller {
			p.certificate.Refuse(&certifier.Refusal{
				Code: certifier.CodeMismatch, Reason: "the controller ran with other weights than the certifier has",
			})
		}
		return p, err
	})
}

// judge finds a verdict in the background, and publishes it.
func (c *Certifier) judge(number uint32, last bool, find func() (claim, error)) {
	hash := c.Weights.Hash
	var p claim
	var text string
	var err error
	c.Aside(func() {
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
			Run: c.Setup.Run, Number: number, Last: last, Status: verdict.Status, Reason: verdict.Reason,
			Controller: verdict.Hashes.Controller, Reference: verdict.Hashes.Reference, MaxError: verdict.MaxError, Certificate: text,
		}
		c.Logf(bus.Info, "run %d: %s: %s%s", number, verdict.Status, verdict.Claim, verdict.Reason)
		if p.recalled {
			c.bound.Reason = nodes.Recalled
		}
		c.judged, c.claim = number, nil
		if certifier.Bounded(verdict.Status) {
			c.claim = &p
		}
		c.keep(number)
		c.publishBound(&c.bound)
		if hash != c.Weights.Hash {
			c.withdraw(errNewWeights, bus.Info)
		} else if c.broken != nil {
			c.withdraw(c.broken, bus.Error)
		}
	})
}

// withdraw takes a standing bound back.
func (c *Certifier) withdraw(why error, level bus.Level) {
	if c.claim == nil {
		return
	}
	if c.Experiment.Config.Result.Deploy != "" { // an assumption is false, and it would be for the next motion too
		c.broken = why
		clear(c.claims)
	}
	if level != bus.Info {
		c.Logf(level, "certificate withdrawn: %v", why)
	}
	b := &c.bound
	c.claim, b.Status, b.Reason, b.MaxError, b.Certificate, b.Last = nil, certifier.Withdrawn, why.Error(), nil, "", false
	c.publishBound(b)
}
