package robot

import (
	"pss_control/internal/geom"
	"pss_control/urdf"
)

// spatial is a twist or a wrench at a body's origin.
type spatial struct{ angular, linear geom.Vec }

// toChild expresses a parent's twist in the child frame f.
func toChild(f *geom.Frame, angular, linear geom.Vec) (geom.Vec, geom.Vec) {
	return f.Rotation.ApplyT(angular), f.Rotation.ApplyT(linear.Add(angular.Cross(f.Origin)))
}

// toParent expresses a wrench of the child frame f in its parent.
func toParent(f *geom.Frame, moment, force geom.Vec) (geom.Vec, geom.Vec) {
	force = f.Rotation.Apply(force)
	return f.Rotation.Apply(moment).Add(f.Origin.Cross(force)), force
}

// cross is the rate of change of a twist b that is fixed in a frame moving with a.
func (a *spatial) cross(b *spatial) spatial {
	return spatial{a.angular.Cross(b.angular), a.angular.Cross(b.linear).Add(a.linear.Cross(b.angular))}
}

// Inertia is a body's ten parameters about its origin, in which the dynamics
// are linear: Ixx, Ixy, Ixz, Iyy, Iyz, Izz, the first moment m·c, and m.
type Inertia [10]float64

// NewInertia converts a link's inertial data, with the link at frame f in the body.
func NewInertia(link urdf.Inertial, f geom.Frame) Inertia {
	about := compose(link.Inertia, geom.Vec{}, link.Mass)
	f.Origin = f.Point(link.Centre)
	return about.moved(&f)
}

func compose(i geom.Mat, h geom.Vec, m float64) Inertia {
	return Inertia{i.X.X, i.X.Y, i.X.Z, i.Y.Y, i.Y.Z, i.Z.Z, h.X, h.Y, h.Z, m}
}

// Tensor is the rotational inertia about the origin.
func (i *Inertia) Tensor() geom.Mat {
	return geom.Mat{X: geom.Vec{X: i[0], Y: i[1], Z: i[2]}, Y: geom.Vec{X: i[1], Y: i[3], Z: i[4]}, Z: geom.Vec{X: i[2], Y: i[4], Z: i[5]}}
}

// Moment is the mass times the centre of mass.
func (i *Inertia) Moment() geom.Vec { return geom.Vec{X: i[6], Y: i[7], Z: i[8]} }

// Mass is the body's mass.
func (i *Inertia) Mass() float64 { return i[9] }

// Inertial converts to a link's inertial data, with the link at frame f in the body.
func (i *Inertia) Inertial(f geom.Frame) urdf.Inertial {
	if i.Mass() <= 0 {
		return urdf.Inertial{}
	}
	inverse := f.Inverse()
	centre := inverse.Point(i.Moment().Scale(1 / i.Mass()))
	inverse.Origin = inverse.Origin.Sub(centre)
	about := i.moved(&inverse)
	return urdf.Inertial{Mass: i.Mass(), Centre: centre, Inertia: about.Tensor()}
}

// Add adds s times another body.
func (i *Inertia) Add(s float64, other Inertia) {
	for k := range i {
		i[k] += s * other[k]
	}
}

// moved expresses the inertia of the child frame f in its parent.
func (i *Inertia) moved(f *geom.Frame) Inertia {
	t, h, m, p := f.Rotation.Conjugate(i.Tensor()), f.Rotation.Apply(i.Moment()), i.Mass(), f.Origin
	total := h.Add(p.Scale(m))
	s := h.Add(total) // the parallel-axis terms are −sym(s·pᵀ) + (s·p)·1
	xx, yy, zz := s.X*p.X, s.Y*p.Y, s.Z*p.Z
	return Inertia{
		t.X.X + yy + zz, t.X.Y - (s.X*p.Y+s.Y*p.X)/2, t.X.Z - (s.X*p.Z+s.Z*p.X)/2,
		t.Y.Y + xx + zz, t.Y.Z - (s.Y*p.Z+s.Z*p.Y)/2, t.Z.Z + xx + yy,
		total.X, total.Y, total.Z, m,
	}
}

// apply returns the momentum of a twist.
func (i *Inertia) apply(w, v geom.Vec) (angular, linear geom.Vec) {
	h := i.Moment()
	spin := geom.Vec{X: i[0]*w.X + i[1]*w.Y + i[2]*w.Z, Y: i[1]*w.X + i[3]*w.Y + i[4]*w.Z, Z: i[2]*w.X + i[4]*w.Y + i[5]*w.Z}
	return spin.Add(h.Cross(v)), v.Scale(i[9]).Add(w.Cross(h))
}

// addForm adds s times the coefficients of the parameters in aᵀ·I·b.
func (i *Inertia) addForm(s float64, a, b *spatial) {
	u, w := a.angular.Scale(s), b.angular
	h := b.linear.Cross(u).Add(a.linear.Cross(w).Scale(s))
	i[0] += u.X * w.X
	i[1] += u.X*w.Y + u.Y*w.X
	i[2] += u.X*w.Z + u.Z*w.X
	i[3] += u.Y * w.Y
	i[4] += u.Y*w.Z + u.Z*w.Y
	i[5] += u.Z * w.Z
	i[6] += h.X
	i[7] += h.Y
	i[8] += h.Z
	i[9] += s * a.linear.Dot(b.linear)
}
