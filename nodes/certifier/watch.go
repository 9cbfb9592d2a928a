package certifier

import (
	"fmt"

	"pss_control/certifier"
	"pss_control/experiment"
	"pss_control/msgs"
	"pss_control/nodes"
	"pss_control/nodes/bus"
	"pss_control/trace"
)

// admitSeconds of a live run are held against the certified set at a time.
const admitSeconds = 2.0

// watch follows one run under a bound.
type watch struct {
	number  uint32
	origin  int64
	monitor *certifier.Monitor
	recent  *trace.Store
	count   int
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
	} else if !c.Busy && w.count > 0 && (float64(w.count)*c.Experiment.Settings.Period >= admitSeconds || m.Outcome != "") {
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

func (c *Certifier) admit(standing *claim, w *watch) {
	data, unkept := w.recent.Snapshot()
	w.recent, w.count = trace.NewStore(len(c.Experiment.Model.Joints)), 0
	if unkept != nil {
		return
	}
	var contradiction error
	c.Aside(func() { contradiction = standing.set.Contradiction(data, standing.problem.Load) }, func() {
		if contradiction != nil {
			c.refute(standing, w.number, fmt.Errorf("new data contradict the assumptions: %w", contradiction))
		}
	})
}
