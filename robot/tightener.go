package robot

import "gonum.org/v1/gonum/floats"

// Tightener lowers a majorant's bounds by a robot's harmonics. It is not safe for concurrent use.
type Tightener struct {
	*Harmonics
	wide, narrow []float64 // Δ and δ in position
	// Bounds on derivatives: of ∂M/∂q along Δ, and of the Christoffel symbols along Δ and δ.
	bend, turned, nudged []float64
	// speeds holds the fields F, X, XX, Y and XY of each product of two speeds.
	speeds [5][]float64
}

// Tightener returns a workspace, or nil for nil harmonics.
func (h *Harmonics) Tightener() *Tightener {
	if h == nil {
		return nil
	}
	n := h.joints
	vector := func(length int) []float64 { return make([]float64, length) }
	t := &Tightener{
		Harmonics: h,
		wide:      vector(n),
		narrow:    vector(n),
		bend:      vector(n * n * n),
		turned:    vector(n * n * n),
		nudged:    vector(n * n * n),
	}
	for field := range t.speeds {
		t.speeds[field] = vector(n * n)
	}
	return t
}

// exponential is the series of exp(x·wide + y·narrow).
func exponential(wide, narrow float64) Jet {
	return Jet{1, wide, wide * wide / 2, narrow, wide * narrow, wide * wide * narrow / 2}
}

// Tighten lowers bounds on Dynamics.Inverse in a region, as Majorant.Inverse gives them.
func (t *Tightener) Tighten(q, v, a []Span, out []Jet) {
	for k, span := range q {
		t.wide[k], t.narrow[k] = span.Wide, span.Narrow
	}
	t.slope.along(t.bend, t.wide)
	t.christoffel.along(t.turned, t.wide)
	t.christoffel.along(t.nudged, t.narrow)
	t.multiplySpeeds(v)
	// Each further derivative of a harmonic multiplies it by at most these. Gravity has first harmonics only.
	wide, narrow := floats.Dot(t.degree, t.wide), floats.Dot(t.degree, t.narrow)
	tilt := exponential(floats.Sum(t.wide), floats.Sum(t.narrow))
	for i := range out {
		torque := t.inertial(i, a, wide, narrow).plus(t.coriolis(i, wide, narrow))
		torque.add(t.weight[i], &tilt)
		old := &out[i]
		old.X, old.XX, old.Y = min(old.X, torque.X), min(old.XX, torque.XX), min(old.Y, torque.Y)
		old.XY, old.XXY = min(old.XY, torque.XY), min(old.XXY, torque.XXY)
	}
}

func (t *Tightener) multiplySpeeds(v []Span) {
	for j, a := range v {
		for k, b := range v {
			at := j*len(v) + k
			t.speeds[0][at] = a.Size * b.Size
			t.speeds[1][at] = a.Size*b.Wide + a.Wide*b.Size
			t.speeds[2][at] = a.Wide * b.Wide
			t.speeds[3][at] = a.Size*b.Narrow + a.Narrow*b.Size
			t.speeds[4][at] = a.Wide*b.Narrow + a.Narrow*b.Wide
		}
	}
}

// inertial bounds joint i's share of M·q̈.
func (t *Tightener) inertial(i int, a []Span, wide, narrow float64) (torque Jet) {
	n := t.joints
	for j := range n {
		mass, at := Jet{F: t.mass[i*n+j]}, (i*n+j)*n
		bend := t.bend[at : at+n]
		for k, slope := range t.slope.values[at : at+n] {
			mass.X += slope * t.wide[k]
			mass.Y += slope * t.narrow[k]
			mass.XX += bend[k] * t.wide[k] / 2
			mass.XY += bend[k] * t.narrow[k]
		}
		mass.XXY = min(mass.XX*narrow, mass.XY*wide/2)
		acceleration := a[j].jet(1)
		torque.addProduct(&mass, &acceleration)
	}
	return torque
}

// coriolis bounds joint i's share of the terms that are quadratic in speed.
func (t *Tightener) coriolis(i int, wide, narrow float64) Jet {
	size := t.joints * t.joints
	weigh := func(symbols []float64) Jet {
		row, s := symbols[i*size:(i+1)*size], &t.speeds
		return Jet{
			F:  floats.Dot(row, s[0]),
			X:  floats.Dot(row, s[1]),
			XX: floats.Dot(row, s[2]),
			Y:  floats.Dot(row, s[3]),
			XY: floats.Dot(row, s[4]),
		}
	}
	torque, turned, nudged := weigh(t.christoffel.values), weigh(t.turned), weigh(t.nudged)
	// A symbol's series beyond its value, in terms of its first derivatives along Δ and along δ.
	torque.addProduct(&Jet{X: 1, XX: wide / 2, XY: narrow / 2, XXY: wide * narrow / 3}, &turned)
	torque.addProduct(&Jet{Y: 1, XY: wide / 2, XXY: wide * wide / 6}, &nudged)
	return torque
}
