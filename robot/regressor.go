package robot

import "gonum.org/v1/gonum/floats"

// carry expresses the joint axis of body top, and if wanted its rate of change, in
// body b. Called for b = top, top+1, …, it reports whether that joint moves b.
func (d *Dynamics) carry(top, b int, withRate bool) bool {
	s, parent := &d.state[b], d.Bodies[b].Parent
	if b == top {
		s.axis, s.below = d.Bodies[b].axis(), true
		s.axisRate = s.velocity.cross(&s.axis)
		return true
	}
	s.below = parent >= top && d.state[parent].below
	if s.below {
		from := &d.state[parent]
		s.axis.angular, s.axis.linear = toChild(&s.frame, from.axis.angular, from.axis.linear)
		if withRate {
			s.axisRate.angular, s.axisRate.linear = toChild(&s.frame, from.axisRate.angular, from.axisRate.linear)
		}
	}
	return s.below
}

// Regressor writes Y, one row per joint, such that Y·θ is Inverse plus viscous
// friction. The Coulomb columns are zero: the caller knows what signs it can trust.
func (d *Dynamics) Regressor(v, a, y []float64) {
	d.move(v, a)
	clear(y)
	width := len(d.Nominal)
	for top := range d.Bodies {
		row := Parameters(y[d.Bodies[top].Joint*width:])
		for b := top; b < len(d.Bodies) && d.carry(top, b, false); b++ {
			s := &d.state[b]
			turning := s.velocity.cross(&s.axis)
			row.Body(b).addForm(1, &s.axis, &s.acceleration)
			row.Body(b).addForm(-1, &turning, &s.velocity)
		}
	}
	for j := range d.Joints {
		y[j*width+d.Rotor(j)], y[j*width+d.Viscous(j)] = a[j], v[j]
	}
}

// Balance integrates the dynamics in generalised-momentum form, which needs no
// acceleration: Rows(t₂)·θ − Rows(t₁)·θ is the impulse of the torque between the
// two times, less Coulomb friction's. ∂L/∂q is integrated by trapezoids.
type Balance struct {
	d               *Dynamics
	q, v            []float64
	integral, force []float64 // ∫∂L/∂q dt, and the latest ∂L/∂q
}

// NewBalance returns a balance for the model.
func NewBalance(m *Model) *Balance {
	size := len(m.Joints) * len(m.Nominal)
	return &Balance{d: NewDynamics(m), integral: make([]float64, size), force: make([]float64, size)}
}

// Start begins at a state.
func (l *Balance) Start(q, v []float64) {
	clear(l.integral)
	l.Step(0, q, v)
}

// Step advances by h seconds to a state, which must not change before the next step.
func (l *Balance) Step(h float64, q, v []float64) {
	d, width := l.d, len(l.d.Nominal)
	floats.AddScaled(l.integral, h/2, l.force)
	clear(l.force)
	l.q, l.v = q, v
	d.Pose(q)
	d.move(d.zero, d.zero)
	for b := range d.state {
		d.state[b].force = d.state[b].acceleration // gravity alone
	}
	d.move(v, d.zero)
	for top := range d.Bodies {
		row := Parameters(l.force[d.Bodies[top].Joint*width:])
		for b := top; b < len(d.Bodies) && d.carry(top, b, true); b++ {
			s := &d.state[b]
			row.Body(b).addForm(1, &s.axisRate, &s.velocity)
			row.Body(b).addForm(-1, &s.axis, &s.force)
		}
	}
	floats.AddScaled(l.integral, h/2, l.force)
}

// AddRows adds s times the rows at the latest state, one per joint.
func (l *Balance) AddRows(rows []float64, s float64) {
	d, width := l.d, len(l.d.Nominal)
	floats.AddScaled(rows, -s, l.integral)
	for top := range d.Bodies {
		row := Parameters(rows[d.Bodies[top].Joint*width:])
		for b := top; b < len(d.Bodies) && d.carry(top, b, false); b++ {
			row.Body(b).addForm(s, &d.state[b].axis, &d.state[b].velocity)
		}
	}
	for j := range d.Joints {
		rows[j*width+d.Rotor(j)] += s * l.v[j]
		rows[j*width+d.Viscous(j)] += s * l.q[j]
	}
}
