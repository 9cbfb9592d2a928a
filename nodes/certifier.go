package nodes

import (
	"errors"
	"time"

	"pss_control/certifier"
	"pss_control/control"
	"pss_control/experiment"
	"pss_control/msgs"
	"pss_control/nodes/bus"
	"pss_control/result"
	"pss_control/trace"
)

// admitSeconds of a live run are held against the certified set at a time.
const admitSeconds = 2.0

// certifierNode publishes a verdict after each episode, or for each motion of a
// deployed controller, and watches the runs that a proof covers.
type certifierNode struct {
	follower
	publishBound  func(*msgs.Bound)
	publishFunnel func(*msgs.Funnel)

	busy   bool
	judged uint32 // the run or motion of the latest verdict
	bound  msgs.Bound
	proof  *proved // nil unless a proof stands
	watch  *watch

	// Deployed: the stored data and their set, the motion asked for, and why nothing can be proved any more.
	data   *trace.Data
	set    *certifier.Set
	motion *msgs.Motion
	broken error
}

type proved struct {
	problem     certifier.Problem
	certificate *certifier.Certificate
	set         *certifier.Set
}

// watch follows one run under a proof.
type watch struct {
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
		c.judged, c.bound, c.proof, c.watch, c.data, c.set, c.motion, c.broken = 0, msgs.Bound{}, nil, nil, nil, nil, nil, nil
	}, func(*msgs.Estimator) { c.withdraw(errors.New("the weights changed"), bus.Info) })
	c.samples(n.config.Rig.LossySamples, func(m *msgs.Samples) {
		if m.Kind != experiment.KindMotion {
			c.record(m)
		}
		c.observe(m)
	})
	receive(&c.follower, MotionTopic, func(m *msgs.Motion) string { return m.Run }, func(m *msgs.Motion) { c.motion = m })
	c.Every(50*time.Millisecond, c.work)
	c.diagnostics(func() (bus.Level, string, []msgs.KeyValue) {
		if c.bound.Status != certifier.Proved {
			return bus.Warn, "no proof: " + c.bound.Reason, nil
		}
		return bus.Info, certifier.Proved, []msgs.KeyValue{pair("max_error", c.bound.MaxError), pair("lost samples", c.log.Lost)}
	})
	return c
}

func (c *certifierNode) work() {
	if c.x == nil || c.busy {
		return
	}
	if c.x.Config.Result.Deploy != "" {
		if c.data == nil && c.broken == nil {
			c.load()
		} else if c.motion != nil && c.motion.Number > c.judged {
			c.judgeMotion(*c.motion)
		}
		return
	}
	run := c.log.Last(experiment.KindEpisode, experiment.KindLearned, experiment.KindRecording)
	trained := c.log.Last(experiment.KindEpisode, experiment.KindRecording)
	if run == nil || run.Number <= c.judged || trained != nil && c.weights.version < trained.Number {
		return
	}
	x, history, e, final := c.x, c.log.History, c.weights.estimator, run.Kind != experiment.KindEpisode
	c.judge(run.Number, final, func() (p proved, err error) {
		p.problem = x.Problem(e)
		p.certificate, p.set, err = x.Certify(c.ctx, e, history, final)
		if err == nil && run.Kind == experiment.KindLearned && run.Controller != p.certificate.Hashes.Controller {
			p.certificate.Refuse(&certifier.Refusal{Code: certifier.CodeMismatch, Reason: "the controller ran with other weights than the certifier has"})
		}
		return p, err
	})
}

// judge finds a verdict in the background, and publishes it.
func (c *certifierNode) judge(number uint32, last bool, find func() (proved, error)) {
	x, hash := c.x, c.weights.hash
	var p proved
	var text string
	var err error
	c.busy = true
	c.Background(func() {
		if p, err = find(); err == nil {
			text, err = p.certificate.JSON()
		}
	}, func() {
		if c.busy = false; x != c.x || c.ctx.Err() != nil {
			return
		} else if err != nil {
			c.Stop(err)
			return
		}
		verdict := p.certificate
		c.bound = msgs.Bound{
			Run: c.setup.Run, Number: number, Last: last, Status: verdict.Status, Reason: verdict.Reason,
			Controller: verdict.Hashes.Controller, Reference: verdict.Hashes.Reference, MaxError: verdict.MaxError, Certificate: text,
		}
		c.logf(bus.Info, "run %d: %s: %s%s", number, verdict.Status, verdict.Claim, verdict.Reason)
		if c.judged, c.proof, c.watch = number, nil, nil; verdict.Status == certifier.Proved {
			c.proof = &p
		}
		if c.publishBound(&c.bound); hash != c.weights.hash {
			c.withdraw(errors.New("the weights changed"), bus.Info)
		} else if c.broken != nil {
			c.withdraw(c.broken, bus.Error)
		}
	})
}

// load finds the set of robots from the deployed result's own data, once.
func (c *certifierNode) load() {
	x := c.x
	var data *trace.Data
	var set *certifier.Set
	var err error
	c.busy = true
	c.Background(func() {
		var verdict *certifier.Certificate
		if data, err = result.DeployedData(x); err == nil {
			if verdict, set, err = x.Problem(x.Initial).Certify(c.ctx, data); err == nil && set == nil {
				err = errors.New(verdict.Reason)
			}
		}
	}, func() {
		if c.busy = false; x == c.x {
			if c.data, c.set, c.broken = data, set, err; err != nil {
				c.logf(bus.Error, "nothing can be certified: %v", err)
			}
		}
	})
}

func (c *certifierNode) judgeMotion(m msgs.Motion) {
	x, data, set, broken := c.x, c.data, c.set, c.broken
	c.judge(m.Number, false, func() (p proved, err error) {
		p.problem, p.set = x.Problem(x.Initial), set
		reference, err := control.ParseReference(m.Reference, MotionTopic.Name, x.Model.Names())
		if err = errors.Join(broken, err); err != nil {
			p.certificate = &certifier.Certificate{Version: certifier.Version}
			p.certificate.Refuse(&certifier.Refusal{Code: certifier.CodeWithdrawn, Reason: err.Error()})
			return p, nil
		}
		p.problem.Reference = reference
		p.certificate, err = p.problem.Recertify(c.ctx, data, set)
		return p, err
	})
}

// withdraw takes a standing proof back.
func (c *certifierNode) withdraw(why error, level bus.Level) {
	if c.proof == nil {
		return
	}
	if c.x.Config.Result.Deploy != "" { // an assumption is false, and it would be for the next motion too
		c.broken = why
	}
	if level != bus.Info {
		c.logf(level, "certificate withdrawn: %v", why)
	}
	c.proof, c.bound.Status, c.bound.Reason, c.bound.MaxError, c.bound.Certificate, c.bound.Last = nil, certifier.Withdrawn, why.Error(), nil, "", false
	c.publishBound(&c.bound)
}

// observe holds a run's samples against the proof that covers it, and publishes V beside c(t).
func (c *certifierNode) observe(m *msgs.Samples) {
	n, proof := len(c.x.Model.Joints), c.proof
	covered := m.Kind == experiment.KindLearned && !c.bound.Last || m.Kind == experiment.KindMotion && m.Number == c.judged
	if proof == nil || !covered || len(m.Stamp) == 0 || min(len(m.Position), len(m.Velocity), len(m.Effort)) != n*len(m.Stamp) {
		return
	}
	if c.watch == nil || c.watch.origin != m.Origin {
		c.watch = &watch{origin: m.Origin, monitor: certifier.NewMonitor(proof.problem, proof.certificate), recent: trace.NewStore(n)}
	}
	w := c.watch
	var err error
	if m.Controller != proof.certificate.Hashes.Controller {
		err = errors.New("the weights changed")
	}
	if m.Sequence != w.next || m.First {
		w.recent.Break()
	}
	var t float64
	for k := 0; k < len(m.Stamp) && err == nil; k++ {
		t = float64(m.Stamp[k]-m.Origin) / 1e9
		q, v := m.Position[k*n:(k+1)*n], m.Velocity[k*n:(k+1)*n]
		w.recent.Add(m.Stamp[k], q, v, m.Effort[k*n:(k+1)*n])
		err = w.monitor.Check(t, q, v, k > 0 || m.Sequence == w.next)
	}
	w.next, w.count = m.Sequence+uint64(len(m.Stamp)), w.count+len(m.Stamp)
	c.publishFunnel(&msgs.Funnel{Time: t, Value: w.monitor.Value, Level: w.monitor.Level, Valid: err == nil})
	if err != nil {
		c.withdraw(err, bus.Error)
	} else if !c.busy && (float64(w.count)*c.x.Settings.Period >= admitSeconds || m.Outcome != "") {
		c.admit(proof, w)
	}
}

func (c *certifierNode) admit(proof *proved, w *watch) {
	data, err := w.recent.Snapshot()
	w.recent, w.count, c.busy = trace.NewStore(len(c.x.Model.Joints)), 0, true
	fits := true
	c.Background(func() { fits = err != nil || proof.set.Admits(&proof.problem, data) }, func() {
		if c.busy = false; !fits && c.proof == proof {
			c.withdraw(errors.New("new data contradict the assumptions: no robot of the certified set moves like this"), bus.Error)
		}
	})
}
