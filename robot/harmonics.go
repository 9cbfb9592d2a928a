package robot

import (
	"math"
	"math/cmplx"
)

const (
	// A revolute joint enters the mass matrix with harmonics up to the second, which five angles determine.
	highestHarmonic, angles = 2, 5
	// mostAxes keeps the grid at 15625 poses. It is a seven-joint arm's, whose first joint does not enter.
	mostAxes = 6
	// negligible coefficients, relative to the largest, are the transform's rounding.
	negligible = 1e-13
)

// Harmonics bounds the derivatives of one robot's torque from the Fourier coefficients of its mass matrix.
// It keeps the cancellations that Majorant loses, and is ten or more times tighter.
type Harmonics struct {
	joints int
	// degree is the highest harmonic of each joint in M.
	degree []float64
	// Sums of the coefficients' magnitudes: of M (n×n), and of ∂M/∂q and the Christoffel symbols (n×n×n).
	mass, slope, christoffel []float64
	weight                   []float64 // bound on each gravity torque
}

// NewHarmonics returns nil for a robot with prismatic or mimic joints, or with too many joints.
func NewHarmonics(m *Model, theta Parameters) *Harmonics {
	var axes []int
	for _, body := range m.Bodies {
		if body.Prismatic || body.Ratio != 1 || len(m.Bodies) != len(m.Joints) {
			return nil
		}
		if body.Parent >= 0 { // turning a joint on the base leaves M as it is
			axes = append(axes, body.Joint)
		}
	}
	if len(axes) > mostAxes {
		return nil
	}
	n := len(m.Joints)
	h := &Harmonics{
		joints: n, degree: make([]float64, n), weight: gravityBounds(m, theta),
		mass: make([]float64, n*n), slope: make([]float64, n*n*n), christoffel: make([]float64, n*n*n),
	}
	coefficients := transform(sampleMass(m, theta, axes), n*n)
	floor := 0.0
	for _, c := range coefficients[:n*n] {
		floor = max(floor, negligible*cmplx.Abs(c))
	}
	harmonic := make([]float64, n)
	for index := range len(coefficients) / (n * n) {
		for digits, i := index, 0; i < len(axes); digits, i = digits/angles, i+1 {
			harmonic[axes[i]] = float64((digits+highestHarmonic)%angles - highestHarmonic)
		}
		h.add(harmonic, coefficients[index*n*n:(index+1)*n*n], floor)
	}
	return h
}

func gravityBounds(m *Model, theta Parameters) (bounds []float64) {
	rest, jets := make([]Span, len(m.Joints)), make([]Jet, len(m.Joints))
	majorant := NewMajorant(m)
	majorant.Region(rest, rest, rest)
	majorant.Inverse(NewNorms(m, theta), jets)
	for _, jet := range jets {
		bounds = append(bounds, jet.F)
	}
	return bounds
}

// sampleMass returns M on a grid of the axes' angles, the first axis changing fastest.
func sampleMass(m *Model, theta Parameters, axes []int) (samples []complex128) {
	n, dynamics := len(m.Joints), NewDynamics(m)
	q, mass := make([]float64, n), make([]float64, n*n)
	poses := int(math.Pow(angles, float64(len(axes))))
	samples = make([]complex128, 0, poses*n*n)
	for index := range poses {
		for digits, i := index, 0; i < len(axes); digits, i = digits/angles, i+1 {
			q[axes[i]] = 2 * math.Pi * float64(digits%angles) / angles
		}
		dynamics.Pose(q)
		dynamics.Mass(theta, mass)
		for _, entry := range mass {
			samples = append(samples, complex(entry, 0))
		}
	}
	return samples
}

// transform takes the discrete Fourier transform along each axis in place. Each grid point holds width values.
func transform(values []complex128, width int) []complex128 {
	var turns [angles][angles]complex128
	for a := range angles {
		for b := range angles {
			turns[a][b] = cmplx.Rect(1.0/angles, -2*math.Pi*float64(a*b)/angles)
		}
	}
	for stride := width; stride < len(values); stride *= angles {
		for block := 0; block < len(values); block += angles * stride {
			for i := block; i < block+stride; i++ {
				var line [angles]complex128
				for b := range line {
					line[b] = values[i+b*stride]
				}
				for a, turn := range &turns {
					values[i+a*stride] = turn[0]*line[0] + turn[1]*line[1] + turn[2]*line[2] + turn[3]*line[3] + turn[4]*line[4]
				}
			}
		}
	}
	return values
}

// add counts one harmonic's coefficients of M.
func (h *Harmonics) add(harmonic []float64, c []complex128, floor float64) {
	n, present := h.joints, false
	size := func(z complex128) float64 { return math.Sqrt(real(z)*real(z) + imag(z)*imag(z)) }
	for _, entry := range c {
		present = present || size(entry) > floor
	}
	if !present {
		return
	}
	times := func(k int, z complex128) complex128 { return complex(harmonic[k]*real(z), harmonic[k]*imag(z)) }
	for i := range n {
		h.degree[i] = max(h.degree[i], math.Abs(harmonic[i]))
		for j := range n {
			own := size(c[i*n+j])
			h.mass[i*n+j] += own
			for k := range n {
				h.slope[(i*n+j)*n+k] += own * math.Abs(harmonic[k])
				h.christoffel[(i*n+j)*n+k] += size(times(k, c[i*n+j])+times(j, c[i*n+k])-times(i, c[j*n+k])) / 2
			}
		}
	}
}

// exponential is the series of exp(x·wide + y·narrow).
func exponential(wide, narrow float64) Jet {
	return Jet{1, wide, wide * wide / 2, narrow, wide * narrow, wide * wide * narrow / 2}
}

// Tighten lowers bounds on Dynamics.Inverse in a region, as Majorant.Inverse gives them.
func (h *Harmonics) Tighten(q, v, a []Span, out []Jet) {
	// Each further derivative of a harmonic multiplies it by at most these. Gravity has first harmonics only.
	var wide, narrow, turned, nudged float64
	for k, span := range q {
		wide += h.degree[k] * span.Wide
		narrow += h.degree[k] * span.Narrow
		turned += span.Wide
		nudged += span.Narrow
	}
	growth, tilt := exponential(wide, narrow), exponential(turned, nudged)
	for i := range out {
		var torque, coriolis Jet
		for j := range h.joints {
			at := (i*h.joints + j) * h.joints
			var x, y float64
			var swept Jet
			for k, slope := range h.slope[at : at+h.joints] {
				x += slope * q[k].Wide
				y += slope * q[k].Narrow
				symbol := h.christoffel[at+k]
				swept.F += symbol * v[k].Size
				swept.X += symbol * v[k].Wide
				swept.Y += symbol * v[k].Narrow
			}
			mass := Jet{h.mass[i*h.joints+j], x, x * wide / 2, y, (x*narrow + y*wide) / 2, (2*x*narrow + y*wide) * wide / 6}
			acceleration, speed := a[j].jet(1), v[j].jet(1)
			torque.addProduct(&mass, &acceleration)
			coriolis.addProduct(&swept, &speed)
		}
		torque.addProduct(&growth, &coriolis)
		torque.add(h.weight[i], &tilt)
		old := &out[i]
		old.X, old.XX, old.Y = min(old.X, torque.X), min(old.XX, torque.XX), min(old.Y, torque.Y)
		old.XY, old.XXY = min(old.XY, torque.XY), min(old.XXY, torque.XXY)
	}
}
