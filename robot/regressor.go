package robot

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// carry expresses the joint axis of body top, and if wanted its rate of change, in
// body b. Called for b = top, top+1, …, it reports whether that joint moves b.
func (d *Dynamics) carry(top, b int, withRate bool) bool {
	s, parent := &d.state[b], d.Bodies[b].Parent
	if b == top {
		s.axis, s.below = d.Bodies[b].axis(), true
		s.axisRate = s.velocity.cross(&s.axis)
	} else if s.below = parent >= top && d.state[parent].below; s.below {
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

// Base is a smallest set of parameters that decides the dynamics:
// Y·θ = Y[:, Columns]·(Fold·θ) at every state.
type Base struct {
	Columns []int
	Fold    [][]float64
}

// BaseTolerance is the relative size below which a column of the regressor counts as
// a combination of others. It lies far above rounding, and below any rounded angle in a URDF.
const BaseTolerance = 1e-9

// NewBase finds the base parameters by Gram-Schmidt on the regressor at random states.
func NewBase(m *Model) *Base {
	n, width := len(m.Joints), len(m.Nominal)
	d, random := NewDynamics(m), rand.New(rand.NewPCG(1, 1))
	const states = 60
	columns := make([][]float64, width)
	y, x := make([]float64, n*width), make([]float64, 3*n)
	for range states {
		for i := range x {
			x[i] = 6*random.Float64() - 3
		}
		d.Pose(x[:n])
		d.Regressor(x[n:2*n], x[2*n:], y)
		for j := range n {
			y[j*width+m.Coulomb(j)] = math.Copysign(1, x[n+j])
			for c := range columns {
				columns[c] = append(columns[c], y[j*width+c])
			}
		}
	}
	scale := math.Sqrt(states) * Gravity
	base := &Base{}
	// Clearly independent columns go first, so that Fold has no huge entries.
	for _, threshold := range []float64{1e-3, BaseTolerance} {
		for c := range columns {
			if norm := floats.Norm(columns[c], 2); norm > threshold*scale {
				unit := floats.ScaleTo(make([]float64, states*n), 1/norm, columns[c])
				shares := make([]float64, width)
				for other := range columns {
					shares[other] = floats.Dot(unit, columns[other])
					floats.AddScaled(columns[other], -shares[other], unit)
				}
				base.Columns, base.Fold = append(base.Columns, c), append(base.Fold, shares)
			}
		}
	}
	for i, c := range slices.Backward(base.Columns) {
		floats.Scale(1/base.Fold[i][c], base.Fold[i])
		for k := range i {
			floats.AddScaled(base.Fold[k], -base.Fold[k][c], base.Fold[i])
		}
	}
	return base
}

// Pick copies the base columns of one regressor row.
func (b *Base) Pick(to, row []float64) {
	for i, c := range b.Columns {
		to[i] = row[c]
	}
}

// Of returns the base parameters of θ.
func (b *Base) Of(theta Parameters) []float64 {
	folded := make([]float64, len(b.Fold))
	for i, row := range b.Fold {
		folded[i] = floats.Dot(row, theta)
	}
	return folded
}
