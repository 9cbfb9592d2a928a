package certifier

import (
	"errors"
	"fmt"
	"math"

	"pss_control/certifier/check"
	"pss_control/certifier/timing"
	"pss_control/control"
)

// ErrOutsideStart means that the claim does not apply to a run, and not that it is false.
var ErrOutsideStart = errors.New("the run began outside the start set")

// Monitor watches a run under a certificate that has a bound.
type Monitor struct {
	problem     Problem
	certificate *Certificate
	watch       timing.Watch
	point       control.Point
	e, rate     []float64
	previous    float64
	// Value and Level are V and its bound at the latest sample, per joint. Under a validated bound, they leave ė out.
	Value, Level []float64
}

// NewMonitor returns a monitor for the problem that the certificate is about.
func NewMonitor(p Problem, c *Certificate) *Monitor {
	n := len(p.Model.Joints)
	p.Assume.Period, _ = c.Assumptions["period"].(float64)
	return &Monitor{
		problem: p, certificate: c, watch: timing.Watch{Timing: p.StatedTiming(&p.Assume)},
		point: control.NewPoint(n), previous: math.NaN(),
		e: make([]float64, n), rate: make([]float64, n), Value: make([]float64, n), Level: make([]float64, n),
	}
}

// Check takes the state measured at reference time t, and returns why the certificate no longer
// holds, if the state shows that. Follows says that no sample was lost on its way to the monitor.
func (m *Monitor) Check(t float64, q, v []float64, follows bool) error {
	p := &m.problem
	step, first := t-m.previous, math.IsNaN(m.previous)
	m.previous = t
	if follows && !first && m.certificate.Status == Proved {
		if err := m.watch.Step(step); err != nil {
			return fmt.Errorf("at %.3f s, %w", t, err)
		}
	}
	if t < 0 || t > p.Reference.Duration() {
		return nil
	}
	p.Reference.At(t, m.point)
	control.TrackingError(p.Model, m.point, q, v, m.e, m.rate)
	for j, e := range m.e {
		if m.inside(j, t) {
			continue
		}
		name := p.Model.Joints[j].Name
		switch {
		case first && t <= 2*p.Assume.Period:
			return fmt.Errorf("%w: joint %q was %.3g from the reference", ErrOutsideStart, name, math.Abs(e))
		case m.certificate.Status == Validated:
			return fmt.Errorf("joint %q passed its bound of %g at %.3f s", name, m.certificate.MaxError[j], t)
		}
		return fmt.Errorf("joint %q left the funnel at %.3f s, so some assumption is false", name, t)
	}
	return nil
}

// inside reports whether a joint's latest error may be within the claim.
func (m *Monitor) inside(j int, t float64) bool {
	clf, a, e := &m.problem.Settings.CLF[j], &m.problem.Assume, m.e[j]
	funnel := m.certificate.Funnel
	if funnel == nil {
		m.Value[j], m.Level[j] = clf.Value(e, 0), clf.Value(m.certificate.MaxError[j], 0)
		return math.Abs(e) <= m.certificate.MaxError[j]
	}
	k := funnel.Index(t)
	m.Value[j], m.Level[j] = clf.Value(e, m.rate[j]), funnel.Level[j][k]
	return math.Abs(e) <= funnel.Error[j][k]+a.PositionError[j] &&
		math.Sqrt(m.Value[j]) <= math.Sqrt(m.Level[j])+check.Blur(clf, a.PositionError[j], a.VelocityError[j])
}
