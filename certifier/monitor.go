package certifier

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"pss_control/control"
	"pss_control/trace"
)

// ErrOutsideStart means that the claim does not apply to a run, and not that it is false.
var ErrOutsideStart = errors.New("the run began outside the start set")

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
			if math.IsNaN(step) && t <= tolerated(p.Assume.Period) {
				return fmt.Errorf("%w: joint %q was %.3g from the reference; widen assume.start_error", ErrOutsideStart, p.Model.Joints[j].Name, math.Abs(e))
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

// Admits reports whether some robot of the set also fits new data.
func (s *Set) Admits(p *Problem, data *trace.Data) bool {
	k := *s.known
	c := newCutter(p, &p.Assume, &k, data.Timing().Period)
	k.slabs, k.bounds, k.mismatch = slices.Clone(k.slabs), slices.Clone(k.bounds), c.mismatch
	for segment := range data.All() {
		k.slabs = append(k.slabs, c.cut(segment)...)
	}
	return k.shrink(&p.Assume, nil) == nil
}
