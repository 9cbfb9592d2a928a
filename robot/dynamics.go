package robot

import "pss_control/internal/geom"

// Dynamics evaluates a model without allocating. Pose sets the position that
// the other methods use. It is not safe for concurrent use.
type Dynamics struct {
	*Model
	state  []bodyState
	zero   []float64
	factor []float64
}

type bodyState struct {
	frame                  geom.Frame
	velocity, acceleration spatial
	force                  spatial
	composite              Inertia
	axis, axisRate         spatial // an ancestor's joint axis and its derivative, seen from here
	below                  bool    // moved by that ancestor
}

// NewDynamics returns a workspace for the model.
func NewDynamics(m *Model) *Dynamics {
	n := len(m.Joints)
	return &Dynamics{Model: m, state: make([]bodyState, len(m.Bodies)), zero: make([]float64, n), factor: make([]float64, n*n)}
}

// Pose sets the joint positions.
func (d *Dynamics) Pose(q []float64) {
	for b := range d.Bodies {
		body := &d.Bodies[b]
		body.place(q[body.Joint], &d.state[b].frame)
	}
}

// Frame returns a body's frame in the base.
func (d *Dynamics) Frame(body int) geom.Frame {
	f := geom.Identity()
	for b := body; b >= 0; b = d.Bodies[b].Parent {
		f = d.state[b].frame.Then(f)
	}
	return f
}

// move finds each body's twist and acceleration, with gravity as an upward acceleration of the base.
func (d *Dynamics) move(v, a []float64) {
	for b := range d.Bodies {
		body, s := &d.Bodies[b], &d.state[b]
		var w, u, dw, du geom.Vec
		if body.Parent >= 0 {
			parent := &d.state[body.Parent]
			w, u = toChild(&s.frame, parent.velocity.angular, parent.velocity.linear)
			dw, du = toChild(&s.frame, parent.acceleration.angular, parent.acceleration.linear)
		} else {
			du = s.frame.Rotation.ApplyT(d.Gravity.Scale(-1))
		}
		speed, rate := body.Ratio*v[body.Joint], body.Ratio*a[body.Joint]
		if body.Prismatic {
			u.Z += speed
			du = du.Add(geom.Vec{X: w.Y * speed, Y: -w.X * speed, Z: rate})
		} else {
			w.Z += speed
			dw = dw.Add(geom.Vec{X: w.Y * speed, Y: -w.X * speed, Z: rate})
			du = du.Add(geom.Vec{X: u.Y * speed, Y: -u.X * speed})
		}
		s.velocity.angular, s.velocity.linear, s.acceleration.angular, s.acceleration.linear = w, u, dw, du
	}
}

// along returns the joint torque of a wrench on the body.
func (b *Body) along(moment, force geom.Vec) float64 {
	if b.Prismatic {
		return b.Ratio * force.Z
	}
	return b.Ratio * moment.Z
}

// axis is the body's twist per unit joint speed.
func (b *Body) axis() spatial {
	if b.Prismatic {
		return spatial{linear: geom.Vec{Z: b.Ratio}}
	}
	return spatial{angular: geom.Vec{Z: b.Ratio}}
}

// Inverse writes M·a + C·v + g, by recursive Newton-Euler. It leaves friction out. A nil v or a is zero.
func (d *Dynamics) Inverse(theta Parameters, v, a, torque []float64) {
	if v == nil {
		v = d.zero
	}
	if a == nil {
		a = d.zero
	}
	d.move(v, a)
	for j := range torque {
		torque[j] = theta[d.Rotor(j)] * a[j]
	}
	for b := range d.Bodies {
		s, inertia := &d.state[b], theta.Body(b)
		w, u := s.velocity.angular, s.velocity.linear
		spin, momentum := inertia.apply(w, u)
		moment, force := inertia.apply(s.acceleration.angular, s.acceleration.linear)
		s.force.angular, s.force.linear = moment.Add(w.Cross(spin)).Add(u.Cross(momentum)), force.Add(w.Cross(momentum))
	}
	for b := len(d.Bodies) - 1; b >= 0; b-- {
		body, s := &d.Bodies[b], &d.state[b]
		torque[body.Joint] += body.along(s.force.angular, s.force.linear)
		if body.Parent >= 0 {
			parent := &d.state[body.Parent].force
			moment, force := toParent(&s.frame, s.force.angular, s.force.linear)
			parent.angular, parent.linear = parent.angular.Add(moment), parent.linear.Add(force)
		}
	}
}

// Mass writes M by rows, by the composite rigid body algorithm.
func (d *Dynamics) Mass(theta Parameters, mass []float64) {
	n := len(d.Joints)
	clear(mass)
	for j := range n {
		mass[j*n+j] = theta[d.Rotor(j)]
	}
	for b := range d.Bodies {
		d.state[b].composite = *theta.Body(b)
	}
	for b := len(d.Bodies) - 1; b >= 0; b-- {
		body, s := &d.Bodies[b], &d.state[b]
		if body.Parent >= 0 {
			d.state[body.Parent].composite.Add(1, s.composite.moved(&s.frame))
		}
		axis := body.axis()
		moment, force := s.composite.apply(axis.angular, axis.linear)
		mass[body.Joint*n+body.Joint] += body.along(moment, force)
		for k := b; d.Bodies[k].Parent >= 0; k = d.Bodies[k].Parent {
			moment, force = toParent(&d.state[k].frame, moment, force)
			above := &d.Bodies[d.Bodies[k].Parent]
			coupling := above.along(moment, force)
			mass[body.Joint*n+above.Joint] += coupling
			mass[above.Joint*n+body.Joint] += coupling
		}
	}
}

// InverseMass writes M⁻¹, and reports whether M is positive definite.
func (d *Dynamics) InverseMass(theta Parameters, inverse []float64) bool {
	d.Mass(theta, d.factor)
	if Factor(d.factor, len(d.Joints)) >= 0 {
		return false
	}
	Invert(d.factor, inverse, len(d.Joints))
	return true
}

// Forward writes the acceleration that a torque causes, without friction, and reports whether M is positive definite.
func (d *Dynamics) Forward(theta Parameters, v, torque, a []float64) bool {
	d.Inverse(theta, v, nil, a)
	for j := range a {
		a[j] = torque[j] - a[j]
	}
	d.Mass(theta, d.factor)
	if Factor(d.factor, len(a)) >= 0 {
		return false
	}
	Solve(d.factor, a)
	return true
}
