package funnel

import (
	"math"

	"pss_control/certifier/interval"

	"gonum.org/v1/gonum/mat"
)

// The nominal loop of one joint is ë = y delayed − damping·ė + d₀ + ḋ₁, with the feedback y = −kp·e − kd·v.
// V is ė, or ė through the law's filter. A chain of lags stands in for the mean delay.
const (
	stateError = iota
	stateRate
	stateFilter
	stateChain
	lags   = 6
	states = stateChain + lags
)

// The outputs of the loop.
const (
	outError    = iota // e
	outRate            // ė
	outFeedback        // y
	outBend            // the filter's v̇
	outputs
)

type (
	vector [states]float64
	matrix [states]vector
)

func (a *vector) dot(b *vector) (sum float64) {
	for i, x := range a {
		sum += x * b[i]
	}
	return sum
}

func (a *vector) abs() (out vector) {
	for i, x := range a {
		out[i] = math.Abs(x)
	}
	return out
}

func (m *matrix) apply(x *vector) (out vector) {
	for i := range m {
		out[i] = m[i].dot(x)
	}
	return out
}

// scaled is m for the states divided by their scales.
func (m *matrix) scaled(scale *vector) *mat.Dense {
	out := mat.NewDense(states, states, nil)
	out.Apply(func(i, k int, _ float64) float64 { return m[i][k] * scale[k] / scale[i] }, out)
	return out
}

// exp returns the exponential of m times a duration, taken in states of one size, and the exponent's norm there.
func (m *matrix) exp(duration float64, scale *vector) (out matrix, norm float64) {
	var result mat.Dense
	exponent := m.scaled(scale)
	exponent.Scale(duration, exponent)
	result.Exp(exponent)
	for i := range out {
		for k := range out[i] {
			out[i][k] = result.At(i, k) * scale[i] / scale[k]
		}
	}
	return out, mat.Norm(exponent, 2)
}

// loop is the settings of one joint's nominal loop. A filter of zero means the measured velocity.
type loop struct{ kp, kd, filter, delay, damping float64 }

// system returns A of ẋ = A·x + (d₀ + ḋ₁) in the row of ė, and the outputs' rows.
func (l loop) system() (a matrix, out [outputs]vector) {
	out[outError][stateError] = 1
	out[outRate][stateRate] = 1
	out[outFeedback][stateError] = -l.kp
	if l.filter > 0 {
		out[outFeedback][stateFilter] = -l.kd
		out[outBend][stateRate], out[outBend][stateFilter] = 1/l.filter, -1/l.filter
		a[stateFilter] = out[outBend]
	} else {
		out[outFeedback][stateRate] = -l.kd
		a[stateFilter][stateFilter] = -l.kd // the state is unused, and only has to decay
	}
	a[stateError][stateRate] = 1
	a[stateRate][stateRate], a[stateRate][states-1] = -l.damping, 1
	rate := lags / l.delay
	for i, x := range out[outFeedback] {
		a[stateChain][i] = rate * x
	}
	for i := stateChain; i < states; i++ {
		a[i][i] = -rate
		if i > stateChain {
			a[i][i-1] = rate
		}
	}
	return a, out
}

// chainError bounds the d₁ that turns the chain of lags into a pure delay, per unit of ẏ: half the chain's variance.
func (l loop) chainError() float64 { return l.delay * l.delay / (2 * lags) }

// decay bounds a stable system for all time: |g·x(t)| ≤ extent(g)·norm(x(0))·exp(−rate·t).
type decay struct {
	rate   float64
	scale  vector // of the states, so that they are of one size
	factor mat.Cholesky
	// drift bounds the error of a computed solution, as a share of its first norm. Over the rate, it bounds that error's integral.
	drift float64
}

// newDecay solves (A + rate)ᵀP + P(A + rate) = −I for a proposed rate, and verifies the solution. It returns nil for an unstable loop.
func newDecay(a *matrix, frequency float64, propose func(*mat.Dense) float64) *decay {
	d := &decay{scale: vector{1, frequency, frequency}}
	for i := stateChain; i < states; i++ {
		d.scale[i] = frequency * frequency
	}
	scaled := a.scaled(&d.scale)
	d.rate = propose(mat.DenseCopyOf(scaled))
	if !(d.rate > 0) || math.IsInf(d.rate, 1) {
		return nil
	}
	for i := range states {
		scaled.Set(i, i, scaled.At(i, i)+d.rate)
	}
	p := lyapunov(scaled)
	var product mat.Dense
	product.Mul(p, scaled)
	fall := mat.NewSymDense(states, nil)
	for i := range states {
		for k := range i + 1 {
			fall.SetSym(k, i, -product.At(i, k)-product.At(k, i))
		}
		fall.SetSym(i, i, fall.At(i, i)-interval.Rounding(4*states)*mat.Norm(p, 2)*mat.Norm(scaled, 2))
	}
	var falls mat.Cholesky
	if !d.factor.Factorize(p) || !falls.Factorize(fall) {
		return nil
	}
	return d
}

// lyapunov solves AᵀP + PA = −I.
func lyapunov(a *mat.Dense) *mat.SymDense {
	system := mat.NewDense(states*states, states*states, nil)
	side := mat.NewVecDense(states*states, nil)
	for i := range states {
		side.SetVec(i*states+i, -1)
		for j := range states {
			row := system.RawRowView(i*states + j)
			for k := range states {
				row[k*states+j] += a.At(k, i)
				row[i*states+k] += a.At(k, j)
			}
		}
	}
	var solution mat.VecDense
	_ = solution.SolveVec(system, side) // newDecay verifies the result, whatever the condition
	return mat.NewSymDense(states, solution.RawVector().Data)
}

// conditioning bounds by how much the norm of a state's rounding error can exceed its share of the state's.
func (d *decay) conditioning() float64 {
	var inverse mat.TriDense
	_ = inverse.InverseTri(d.factor.RawU()) // only ever a warning about the condition
	return mat.Norm(d.factor.RawU(), 2) * mat.Norm(&inverse, 2)
}

func (d *decay) norm(x vector) float64 {
	for i := range x {
		x[i] /= d.scale[i]
	}
	column := mat.NewVecDense(states, x[:])
	var root mat.VecDense
	root.MulVec(d.factor.RawU(), column)
	return mat.Norm(&root, 2)
}

func (d *decay) extent(g vector) float64 {
	for i := range g {
		g[i] *= d.scale[i]
	}
	row := mat.NewVecDense(states, g[:])
	var solved mat.VecDense
	_ = d.factor.SolveVecTo(&solved, row) // only ever a warning about the condition
	return math.Sqrt(mat.Dot(row, &solved))
}
