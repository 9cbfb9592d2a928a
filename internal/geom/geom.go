// Package geom is three-dimensional algebra in values that stay in registers.
package geom

import "math"

// Vec is a vector.
type Vec struct{ X, Y, Z float64 }

// Add returns a + b.
func (a Vec) Add(b Vec) Vec { return Vec{a.X + b.X, a.Y + b.Y, a.Z + b.Z} }

// Sub returns a − b.
func (a Vec) Sub(b Vec) Vec { return Vec{a.X - b.X, a.Y - b.Y, a.Z - b.Z} }

// Scale returns s·a.
func (a Vec) Scale(s float64) Vec { return Vec{s * a.X, s * a.Y, s * a.Z} }

// Dot returns a·b.
func (a Vec) Dot(b Vec) float64 { return a.X*b.X + a.Y*b.Y + a.Z*b.Z }

// Cross returns a × b.
func (a Vec) Cross(b Vec) Vec {
	return Vec{a.Y*b.Z - a.Z*b.Y, a.Z*b.X - a.X*b.Z, a.X*b.Y - a.Y*b.X}
}

// Norm returns the Euclidean length.
func (a Vec) Norm() float64 { return math.Sqrt(a.Dot(a)) }

// Array returns the components.
func (a Vec) Array() [3]float64 { return [3]float64{a.X, a.Y, a.Z} }

// Mat is a matrix, by rows.
type Mat struct{ X, Y, Z Vec }

// Diagonal returns s times the identity.
func Diagonal(s float64) Mat { return Mat{Vec{X: s}, Vec{Y: s}, Vec{Z: s}} }

// Outer returns a·bᵀ.
func Outer(a, b Vec) Mat { return Mat{b.Scale(a.X), b.Scale(a.Y), b.Scale(a.Z)} }

// Apply returns m·v.
func (m *Mat) Apply(v Vec) Vec { return Vec{m.X.Dot(v), m.Y.Dot(v), m.Z.Dot(v)} }

// ApplyT returns mᵀ·v.
func (m *Mat) ApplyT(v Vec) Vec {
	return Vec{m.X.X*v.X + m.Y.X*v.Y + m.Z.X*v.Z, m.X.Y*v.X + m.Y.Y*v.Y + m.Z.Y*v.Z, m.X.Z*v.X + m.Y.Z*v.Y + m.Z.Z*v.Z}
}

// Mul returns m·b.
func (m *Mat) Mul(b Mat) Mat { return Mat{b.ApplyT(m.X), b.ApplyT(m.Y), b.ApplyT(m.Z)} }

// Conjugate returns m·b·mᵀ.
func (m *Mat) Conjugate(b Mat) Mat {
	return Mat{m.Apply(b.ApplyT(m.X)), m.Apply(b.ApplyT(m.Y)), m.Apply(b.ApplyT(m.Z))}
}

// T returns the transpose.
func (m *Mat) T() Mat {
	return Mat{Vec{m.X.X, m.Y.X, m.Z.X}, Vec{m.X.Y, m.Y.Y, m.Z.Y}, Vec{m.X.Z, m.Y.Z, m.Z.Z}}
}

// Trace returns the sum of the diagonal.
func (m *Mat) Trace() float64 { return m.X.X + m.Y.Y + m.Z.Z }

// Sum returns a + s·b.
func Sum(a Mat, s float64, b Mat) Mat {
	return Mat{a.X.Add(b.X.Scale(s)), a.Y.Add(b.Y.Scale(s)), a.Z.Add(b.Z.Scale(s))}
}

// Frame places a child frame in its parent: x_parent = Rotation·x_child + Origin.
type Frame struct {
	Rotation Mat
	Origin   Vec
}

// Identity is the frame that changes nothing.
func Identity() Frame { return Frame{Rotation: Diagonal(1)} }

// Then returns the frame of g's child in f's parent.
func (f Frame) Then(g Frame) Frame { return Frame{f.Rotation.Mul(g.Rotation), f.Point(g.Origin)} }

// Point maps a point of the child frame into the parent.
func (f Frame) Point(p Vec) Vec { return f.Rotation.Apply(p).Add(f.Origin) }

// Inverse returns the parent's frame in the child.
func (f Frame) Inverse() Frame { return Frame{f.Rotation.T(), f.Rotation.ApplyT(f.Origin).Scale(-1)} }

// RollPitchYaw returns the rotation about the fixed axes x, y and z, in that order.
func RollPitchYaw(angles Vec) Mat {
	sr, cr := math.Sincos(angles.X)
	sp, cp := math.Sincos(angles.Y)
	sy, cy := math.Sincos(angles.Z)
	return Mat{
		Vec{cy * cp, cy*sp*sr - sy*cr, cy*sp*cr + sy*sr},
		Vec{sy * cp, sy*sp*sr + cy*cr, sy*sp*cr - cy*sr},
		Vec{-sp, cp * sr, cp * cr},
	}
}

// Quaternion returns the rotation of the quaternion with that vector part and scalar part, of any length but zero.
func Quaternion(v Vec, w float64) Mat {
	scale := 2 / (v.Dot(v) + w*w)
	cross := Mat{Vec{0, -v.Z, v.Y}, Vec{v.Z, 0, -v.X}, Vec{-v.Y, v.X, 0}}
	return Sum(Sum(Diagonal(1), scale*w, cross), scale, cross.Mul(cross))
}

// AlignZ returns a rotation that takes z to the unit vector axis. It is exact for coordinate axes.
func AlignZ(axis Vec) Mat {
	other := Vec{Y: 1}
	if math.Abs(axis.Y) > 0.7 {
		other = Vec{Z: 1}
	}
	x := other.Cross(axis)
	x = x.Scale(1 / x.Norm())
	columns := Mat{x, axis.Cross(x), axis}
	return columns.T()
}
