package robot

import (
	"math"
)

// Jet bounds a function of the state and its derivatives, everywhere in a region.
// With Δ and δ any two displacements inside given boxes, its fields bound
// f, f′[Δ], f″[Δ,Δ]/2, f′[δ], f″[Δ,δ] and f‴[Δ,Δ,δ]/2. They are the coefficients of
// 1, x, x², y, xy and x²y in a series that majorises f(state + xΔ + yδ).
type Jet struct{ F, X, XX, Y, XY, XXY float64 }

func (a Jet) plus(b Jet) Jet {
	return Jet{a.F + b.F, a.X + b.X, a.XX + b.XX, a.Y + b.Y, a.XY + b.XY, a.XXY + b.XXY}
}

// add adds s·b.
func (a *Jet) add(s float64, b *Jet) {
	a.F += s * b.F
	a.X += s * b.X
	a.XX += s * b.XX
	a.Y += s * b.Y
	a.XY += s * b.XY
	a.XXY += s * b.XXY
}

// addProduct adds b·c. Neither may be a itself.
func (a *Jet) addProduct(b, c *Jet) {
	a.F += b.F * c.F
	a.X += b.F*c.X + b.X*c.F
	a.XX += b.F*c.XX + b.X*c.X + b.XX*c.F
	a.Y += b.F*c.Y + b.Y*c.F
	a.XY += b.F*c.XY + b.X*c.Y + b.Y*c.X + b.XY*c.F
	a.XXY += b.F*c.XXY + b.X*c.XY + b.XX*c.Y + b.Y*c.XX + b.XY*c.X + b.XXY*c.F
}

// Span describes one coordinate of the region: the largest magnitude in it, and the half-widths of Δ and δ.
type Span struct{ Size, Wide, Narrow float64 }

func (s Span) jet(ratio float64) Jet {
	return Jet{F: ratio * s.Size, X: ratio * s.Wide, Y: ratio * s.Narrow}
}

// Norms bounds the parameters of a set of robots.
type Norms struct {
	bodies []struct{ tensor, moment, mass float64 }
	rotor  []float64
}

// NewNorms bounds every θ whose entries are no larger in magnitude than those of largest.
func NewNorms(m *Model, largest Parameters) *Norms {
	norms := &Norms{bodies: make([]struct{ tensor, moment, mass float64 }, len(m.Bodies))}
	for b := range m.Bodies {
		var i Inertia
		for k, x := range largest.Body(b) {
			i[k] = math.Abs(x)
		}
		// The largest row sum bounds a symmetric matrix's spectral norm.
		norms.bodies[b].tensor = max(i[0]+i[1]+i[2], i[1]+i[3]+i[4], i[2]+i[4]+i[5])
		norms.bodies[b].moment, norms.bodies[b].mass = i.Moment().Norm(), i.Mass()
	}
	for j := range m.Joints {
		norms.rotor = append(norms.rotor, math.Abs(largest[m.Rotor(j)]))
	}
	return norms
}

// Majorant runs the recursions of Dynamics on norms in place of vectors. Sums and
// products of majorants majorise sums and products, and every derivative of a
// rotation about a fixed axis has norm at most 1, so the results hold for all
// joint angles. They are coarse, and serve for remainders only.
type Majorant struct {
	*Model
	bodies []bodyBound
	a      []Span
}

type bodyBound struct {
	turn, reach       Jet // the rotation into the parent, and the origin's distance from it
	carried, sliding  Jet // angular and linear velocity that the parent imparts
	w, u, dw, du, dww Jet // angular and linear velocity and acceleration; dww is α + ω²
	moment, force     Jet
	lever             Jet // first moment of the subtree
	mass              float64
}

// NewMajorant returns a workspace for the model.
func NewMajorant(m *Model) *Majorant {
	return &Majorant{Model: m, bodies: make([]bodyBound, len(m.Bodies))}
}

// Region sets the positions, velocities and accelerations covered. A nil a leaves Inverse undefined.
func (m *Majorant) Region(q, v, a []Span) {
	m.a = a
	var base bodyBound
	for b := range m.Bodies {
		body, s, parent := &m.Bodies[b], &m.bodies[b], &base
		if body.Parent >= 0 {
			parent = &m.bodies[body.Parent]
		}
		ratio := math.Abs(body.Ratio)
		move, speed := q[body.Joint].jet(ratio), v[body.Joint].jet(ratio)
		*s = bodyBound{turn: Jet{F: 1}, reach: Jet{F: body.Rest.Origin.Norm()}}
		if body.Prismatic {
			s.reach = s.reach.plus(move).plus(Jet{F: math.Abs(body.Offset)})
		} else {
			s.turn = exponential(move.X, move.Y)
		}
		if body.Parent >= 0 {
			origin := parent.u
			origin.addProduct(&parent.w, &s.reach)
			s.carried.addProduct(&s.turn, &parent.w)
			s.sliding.addProduct(&s.turn, &origin)
		}
		s.w, s.u = s.carried, s.sliding
		if body.Prismatic {
			s.u.add(1, &speed)
		} else {
			s.w.add(1, &speed)
		}
		if a == nil {
			continue
		}
		rate, origin := a[body.Joint].jet(ratio), parent.du
		origin.addProduct(&parent.dww, &s.reach)
		s.dw.addProduct(&s.turn, &parent.dw)
		s.du.addProduct(&s.turn, &origin)
		rate.addProduct(&s.carried, &speed)
		if body.Prismatic {
			rate.addProduct(&s.carried, &speed) // Coriolis is 2ω × v
			s.du.add(1, &rate)
		} else {
			s.dw.add(1, &rate)
		}
		s.dww = s.dw
		s.dww.addProduct(&s.w, &s.w)
	}
}

// gather sums over each subtree the wrenches I·(angular, linear) of its bodies, and their weights.
func (m *Majorant) gather(norms *Norms, accelerating bool) {
	for b := range m.bodies {
		s, n := &m.bodies[b], &norms.bodies[b]
		angular, linear := &s.w, &s.u
		if accelerating {
			angular, linear = &s.dww, &s.du
		}
		s.moment, s.force, s.lever, s.mass = Jet{}, Jet{}, Jet{F: n.moment}, n.mass
		s.moment.add(n.tensor, angular)
		s.moment.add(n.moment, linear)
		s.force.add(n.moment, angular)
		s.force.add(n.mass, linear)
	}
	for b := len(m.bodies) - 1; b >= 0; b-- {
		if s := &m.bodies[b]; m.Bodies[b].Parent >= 0 {
			parent := &m.bodies[m.Bodies[b].Parent]
			var force Jet
			force.addProduct(&s.turn, &s.force)
			parent.force.add(1, &force)
			parent.moment.addProduct(&s.turn, &s.moment)
			parent.moment.addProduct(&s.reach, &force)
			parent.lever.addProduct(&s.turn, &s.lever)
			parent.lever.add(s.mass, &s.reach)
			parent.mass += s.mass
		}
	}
}

// addWeight adds the bound on the gravity torque of body b's subtree.
func (m *Majorant) addWeight(b int, out []Jet) {
	body, weight := &m.Bodies[b], m.bodies[b].lever
	if body.Prismatic {
		weight = Jet{F: m.bodies[b].mass}
	}
	tilt := 1.0
	for k := b; k >= 0; k = m.Bodies[k].Parent {
		// A vertical axis on the base neither feels gravity nor turns it.
		if up := m.Bodies[k].Rest.Rotation.ApplyT(m.Gravity); m.Bodies[k].Parent < 0 && !m.Bodies[k].Prismatic && up.X == 0 && up.Y == 0 {
			if k == b {
				tilt = 0
			}
			break
		}
		inner := weight
		weight = Jet{}
		weight.addProduct(&m.bodies[k].turn, &inner)
	}
	out[body.Joint].add(tilt*m.Gravity.Norm()*math.Abs(body.Ratio), &weight)
}

// Inverse bounds Dynamics.Inverse for each joint.
func (m *Majorant) Inverse(norms *Norms, out []Jet) {
	m.gather(norms, true)
	for j := range out {
		out[j] = m.a[j].jet(norms.rotor[j])
	}
	for b := range m.Bodies {
		body, along := &m.Bodies[b], &m.bodies[b].moment
		if body.Prismatic {
			along = &m.bodies[b].force
		}
		out[body.Joint].add(math.Abs(body.Ratio), along)
		m.addWeight(b, out)
	}
}

// Lagrange bounds the generalised momentum M·v and the force ∂L/∂q of Balance, for each joint.
func (m *Majorant) Lagrange(norms *Norms, momentum, force []Jet, v []Span) {
	m.gather(norms, false)
	for j := range force {
		momentum[j], force[j] = v[j].jet(norms.rotor[j]), Jet{}
	}
	for b := range m.Bodies {
		body, s := &m.Bodies[b], &m.bodies[b]
		ratio := math.Abs(body.Ratio)
		var swept Jet // (twist × axis)·momentum, to which the joint's own speed adds nothing
		if body.Prismatic {
			momentum[body.Joint].add(ratio, &s.force)
			swept.addProduct(&s.carried, &s.force)
		} else {
			momentum[body.Joint].add(ratio, &s.moment)
			swept.addProduct(&s.carried, &s.moment)
			swept.addProduct(&s.sliding, &s.force)
		}
		force[body.Joint].add(ratio, &swept)
		m.addWeight(b, force)
	}
}
