package robot

import (
	"math"
	"math/cmplx"
	"slices"

	"gonum.org/v1/gonum/floats"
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
	// Sums of the coefficients' magnitudes: of M, of ∂M/∂q, and of the Christoffel symbols.
	mass               []float64
	slope, christoffel table
	weight             []float64 // bound on each gravity torque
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
		mass: make([]float64, n*n), slope: newTable(n), christoffel: newTable(n),
	}
	coefficients := transform(sampleMass(m, theta, axes), n*n)
	floor := 0.0
	for _, c := range coefficients[:n*n] {
		floor = max(floor, negligible*cmplx.Abs(c))
	}
	harmonic, work := make([]float64, n), make([]float64, 2*n*n*n)
	for index := range len(coefficients) / (n * n) {
		for digits, i := index, 0; i < len(axes); digits, i = digits/angles, i+1 {
			harmonic[axes[i]] = float64((digits+highestHarmonic)%angles - highestHarmonic)
		}
		h.add(harmonic, coefficients[index*n*n:(index+1)*n*n], floor, work)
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

// add counts one harmonic's coefficients of M. Work holds 2n³ numbers.
func (h *Harmonics) add(harmonic []float64, c []complex128, floor float64, work []float64) {
	n := h.joints
	size := func(z complex128) float64 { return math.Sqrt(real(z)*real(z) + imag(z)*imag(z)) }
	if !slices.ContainsFunc(c, func(entry complex128) bool { return size(entry) > floor }) {
		return
	}
	times := func(k int, z complex128) complex128 { return complex(harmonic[k]*real(z), harmonic[k]*imag(z)) }
	slope, christoffel := work[:n*n*n], work[n*n*n:]
	for i := range n {
		h.degree[i] = max(h.degree[i], math.Abs(harmonic[i]))
		for j := range n {
			own := size(c[i*n+j])
			h.mass[i*n+j] += own
			for k := range n {
				slope[(i*n+j)*n+k] = own * math.Abs(harmonic[k])
				christoffel[(i*n+j)*n+k] = size(times(k, c[i*n+j])+times(j, c[i*n+k])-times(i, c[j*n+k])) / 2
			}
		}
	}
	h.slope.add(harmonic, slope)
	h.christoffel.add(harmonic, christoffel)
}

// table sums the magnitudes of the coefficients of n×n×n functions, and those of their derivatives by each joint.
type table struct {
	values  []float64
	byJoint [][]float64
}

func newTable(n int) table {
	t := table{values: make([]float64, n*n*n)}
	for range n {
		t.byJoint = append(t.byJoint, make([]float64, n*n*n))
	}
	return t
}

func (t *table) add(harmonic, sizes []float64) {
	floats.Add(t.values, sizes)
	for l, order := range harmonic {
		if order != 0 {
			floats.AddScaled(t.byJoint[l], math.Abs(order), sizes)
		}
	}
}

// along writes bounds on the functions' derivatives along a step.
func (t *table) along(out, step []float64) {
	clear(out)
	for l, size := range step {
		floats.AddScaled(out, size, t.byJoint[l])
	}
}
