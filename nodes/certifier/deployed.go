package certifier

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"

	"pss_control/certifier"
	"pss_control/control"
	"pss_control/msgs"
	"pss_control/nodes"
	"pss_control/nodes/bus"
	"pss_control/result"
)

// onMotion drops the work on an earlier motion, which the controller no longer waits for.
func (c *Certifier) onMotion(m *msgs.MotionRequest) {
	c.motion = m
	c.abandon()
	c.work()
}

// keep holds on to the latest claim of a deployment, beside that of the motion under way.
func (c *Certifier) keep(number uint32) {
	const recent = 8 // far more verdicts than fit between the start of a motion and its first samples
	if c.Experiment.Config.Result.Deploy == "" {
		c.watch = nil
		return
	}
	c.claims[number] = c.claim
	maps.DeleteFunc(c.claims, func(old uint32, _ *claim) bool {
		return old+recent < number && (c.watch == nil || old != c.watch.number)
	})
}

// load finds the set of robots from the deployed result's own data, or from its trial, once.
func (c *Certifier) load() {
	x, history, untried := c.Experiment, c.Recorded.History, c.untried
	var stored claim
	var err error
	c.Aside(func() {
		if !untried {
			history, err = result.DeployedHistory(x)
		}
		if err == nil {
			stored.certificate, stored.set, err = x.Certify(c.Context, x.Initial, history, false)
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
func (c *Certifier) judgeRecheck() {
	run, set, err := c.recheck.Last(), c.stored.set, c.broken
	data := c.recheck.Data.Between(run.From, run.To)
	c.recheck = nil
	load := c.Experiment.Problem(c.Experiment.Initial).Load
	c.Aside(func() {
		if err != nil {
			return
		}
		if contradiction := set.Contradiction(data, load); contradiction != nil {
			err = fmt.Errorf("this is not the robot that was learned, or it has changed: %w", contradiction)
		}
	}, func() { c.admitRobot(err) })
}

// admitRobot tells the controller, with the number 0, whether it may ask for motions.
func (c *Certifier) admitRobot(objection error) {
	verdict := msgs.Bound{Run: c.Setup.Run, Status: certifier.Withdrawn}
	if objection != nil {
		c.broken, verdict.Reason = objection, objection.Error()
	} else {
		verdict.Status = c.stored.certificate.Status
	}
	c.publishBound(&verdict)
}

func (c *Certifier) judgeMotion(m msgs.MotionRequest) {
	x, data, set, broken := c.Experiment, c.data, c.stored.set, c.broken
	ctx, abandon := context.WithCancel(c.Context)
	c.abandon = abandon
	archive := c.archive // which only this work touches
	c.judge(m.Number, false, func() (p claim, err error) {
		asked := questionOf(&m)
		known, found := archive.take(asked)
		if found && broken == nil {
			archive.put(asked, known)
			known.recalled = true
			return known, nil
		}
		p.problem, p.set = x.Problem(x.Initial), set
		p.problem.Load.Least, p.problem.Load.Most = m.LeastLoad, m.MostLoad
		p.problem.Reference, err = control.ParseReference(m.Reference, nodes.MotionTopic.Name, x.Model.Names())
		if why := cmp.Or(broken, err); why != nil {
			p.certificate = &certifier.Certificate{Version: certifier.Version}
			p.certificate.Refuse(&certifier.Refusal{Code: certifier.CodeWithdrawn, Reason: why.Error()})
			return p, nil
		}
		p.certificate, err = p.problem.Recertify(ctx, data, set)
		if err == nil && certifier.Bounded(p.certificate.Status) {
			archive.put(asked, p)
		}
		return p, err
	})
}
