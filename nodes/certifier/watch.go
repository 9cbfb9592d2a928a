package certifier

import (
	"fmt"

	"pss_control/certifier"
	"pss_control/experiment"
	"pss_control/msgs"
	"pss_control/nodes"
	"pss_control/nodes/bus"
	"pss_control/robot"
)

// watch follows one run under a bound.
type watch struct {
	number  uint32
	origin  int64
	monitor *certifier.Monitor
	recent  recent
	next    uint64 // the sequence number that should follow
}

// refute withdraws the claim of the run that has that number, whatever was judged since.
func (c *Certifier) refute(standing *claim, number uint32, why error) {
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
func (c *Certifier) observe(m *msgs.Samples) {
	n, standing := len(c.Experiment.Model.Joints), c.claim
	if m.Kind == experiment.KindMotion {
		standing = c.claims[m.Number]
	}
	covered := m.Kind == experiment.KindLearned && !c.bound.Last || m.Kind == experiment.KindMotion
	if standing == nil || !covered || !nodes.Whole(m, n) {
		return
	}
	if c.watch == nil || c.watch.origin != m.Origin || c.watch.number != m.Number {
		monitor := certifier.NewMonitor(standing.problem, standing.certificate)
		c.watch = &watch{number: m.Number, origin: m.Origin, monitor: monitor}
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
		return
	}
	w.recent.add(m)
	if waited := w.recent.unchecked(); waited >= admitPeriod || waited > 0 && m.Outcome != "" {
		c.admit(&w.recent, standing.set, standing.problem.Load, func(why error) { c.refute(standing, w.number, why) })
	}
}

// check shows a batch to the monitor, and returns the time on the reference that it got to.
func (w *watch) check(m *msgs.Samples, n int) (t float64, err error) {
	for k := 0; k < len(m.Stamp) && err == nil; k++ {
		t = float64(m.Stamp[k]-m.Origin) / 1e9
		q, v := m.Position[k*n:(k+1)*n], m.Velocity[k*n:(k+1)*n]
		err = w.monitor.Check(t, q, v, k > 0 || m.Sequence == w.next)
	}
	w.next = m.Sequence + uint64(len(m.Stamp))
	return t, err
}

// onHeld watches a deployed robot between its motions. There it may pick up any load that deploy.payload allows.
func (c *Certifier) onHeld(m *msgs.Samples) {
	if c.stored.set == nil || c.broken != nil || !nodes.Whole(m, len(c.Experiment.Model.Joints)) {
		c.held = recent{}
		return
	}
	c.held.add(m)
	if c.held.unchecked() < admitPeriod {
		return
	}
	c.admit(&c.held, c.stored.set, c.Experiment.Problem(nil).Load, func(why error) {
		why = fmt.Errorf("while the robot was held, %w", why)
		c.Logf(bus.Error, "certificate withdrawn: %v", why)
		c.claim, c.bound.Status, c.bound.Reason = nil, certifier.Withdrawn, why.Error()
		clear(c.claims)
		c.admitRobot(why)
	})
}

// admit holds the latest samples against a set, unless other work is under way. They then wait for the next batch.
func (c *Certifier) admit(latest *recent, set *certifier.Set, load robot.Payload, object func(why error)) {
	if c.Busy {
		return
	}
	batches, joints := latest.take(), len(c.Experiment.Model.Joints)
	var contradiction error
	c.Aside(func() {
		if data, unkept := dataOf(batches, joints); unkept == nil {
			contradiction = set.Contradiction(data, load)
		}
	}, func() {
		if contradiction != nil {
			object(fmt.Errorf("new data contradict the assumptions: %w", contradiction))
		}
		c.work()
	})
}
