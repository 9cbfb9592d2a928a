package certifier

import (
	"fmt"
	"math"

	"pss_control/control"
)

// Monitor watches a run under a proved certificate.
type Monitor struct {
	problem     Problem
	certificate *Certificate
	point       control.Point
	e, rate     []float64
	previous    float64
	// Value and Level are V and c(t) at the latest sample, per joint.
	Value, Level []float64
}

// NewMonitor returns a monitor for the problem that the certificate proves.
func NewMonitor(p Problem, c *Certificate) *Monitor {
	n := len(p.Model.Joints)
	p.Assume.Period, _ = c.Assumptions["period"].(float64)
	return &Monitor{
		problem: p, certificate: c, point: control.NewPoint(n), previous: math.NaN(),
		e: make([]float64, n), rate: make([]float64, n), Value: make([]float64, n), Level: make([]float64, n),
	}
}

// Check takes the state measured at reference time t, and returns why the certificate no longer
// holds, if the state shows that. Follows says that no sample was lost since the previous one.
func (m *Monitor) Check(t float64, q, v []float64, follows bool) error {
	p, funnel := &m.problem, m.certificate.Funnel
	step := t - m.previous
	if m.previous = t; follows && step > tolerated(p.Assume.Period) {
		return fmt.Errorf("at %.3f s, joint states came %.3g ms apart, and assume.period allows %.3g ms", t, 1e3*step, 1e3*p.Assume.Period)
	}
	if t < 0 || t > p.Reference.Duration() {
		return nil
	}
	p.Reference.At(t, m.point)
	control.TrackingError(p.Model, m.point, q, v, m.e, m.rate)
	k := funnel.Index(t)
	for j, e := range m.e {
		m.Value[j], m.Level[j] = p.Settings.CLF[j].Value(e, m.rate[j]), funnel.Level[j][k]
		if math.Abs(e) > funnel.Error[j][k]+p.Assume.PositionError[j] || math.Sqrt(m.Value[j]) > math.Sqrt(m.Level[j])+blur(p.Settings, &p.Assume, j) {
			if t == 0 {
				return fmt.Errorf("joint %q started %.3g from the reference, outside the start set; widen assume.start_error", p.Model.Joints[j].Name, math.Abs(e))
			}
			return fmt.Errorf("joint %q left the funnel at %.3f s, so some assumption is false", p.Model.Joints[j].Name, t)
		}
	}
	return nil
}

// Started reports whether a measured error proves that the true one is in the start set.
func Started(p *Problem, e, rate []float64) bool {
	for j := range e {
		clf := &p.Settings.CLF[j]
		if math.Sqrt(clf.Value(e[j], rate[j]))*clf.Extent(1, 0) > p.Assume.StartError[j] {
			return false
		}
	}
	return true
}
