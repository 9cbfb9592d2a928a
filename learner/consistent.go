package learner

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"pss_control/internal/geom"
	"pss_control/robot"
	"pss_control/urdf"
)

// The parameters minimise
//
//	Σ_joints (squared torque error)/(2σ²) + Σ_bodies w·(tr J₀⁻¹J − log det J) + Σ_scalars w·(x/x₀ − log x),
//
// where J is a body's 4×4 pseudo-inertia and J₀ the URDF's. The problem is convex.
// Its logarithms keep every body physical and all friction positive, and leave what
// the data cannot see at the URDF's value. σ is the fit's own misfit.
const (
	bodyWeight  = 1.0  // makes 70% in mass one standard deviation
	guessWeight = 0.05 // for a body of which the URDF says nothing
	// noiseFloor of the torque is the least σ, which keeps the Hessian within double precision.
	noiseFloor = 1e-4
	stages     = 14
	newtonStop = 1e-6
	// exactMargin times the least σ covers what quadrature leaves of exact data.
	exactMargin = 3
	// roundingRidge of its diagonal keeps a matrix positive definite through rounding.
	roundingRidge = 1e-11
	// newtonSteps is the most in a stage. A step is halved, down to shortestStep, until it gains armijo of what it promises.
	newtonSteps, shortestStep, armijo = 40, 1e-9, 0.1
)

// The logarithms need a start that is strictly positive. These are small enough to leave the prior at the URDF.
const (
	leastMass       = 1e-6 // kg
	leastMassShare  = 1e-3 // of the heaviest body's
	leastUsualShare = 0.01 // of the usual rotor inertia or friction
	// negligible is far below any real torque or inertia, and keeps a ratio of two zeros at one.
	negligible = 1e-12
)

// term is w·(tr J₀⁻¹J − log det J) for J = Σ θ[first+k]·basis[k]. A scalar is the 1×1 case.
type term struct {
	first, size int
	basis       [][]float64
	weight      float64
	slope       []float64 // tr J₀⁻¹·basis[k]
}

// pseudoInertia is [Σ h; hᵀ m], with the second moment Σ = tr(I)/2 − I.
func pseudoInertia(i *robot.Inertia) []float64 {
	tensor, h := i.Tensor(), i.Moment()
	s := geom.Sum(geom.Diagonal(tensor.Trace()/2), -1, tensor)
	return []float64{s.X.X, s.X.Y, s.X.Z, h.X, s.Y.X, s.Y.Y, s.Y.Z, h.Y, s.Z.X, s.Z.Y, s.Z.Z, h.Z, h.X, h.Y, h.Z, i.Mass()}
}

// inverse returns J⁻¹ and log det J, or nil where J is not positive definite.
func (t *term) inverse(theta []float64) (inverse []float64, logDet float64) {
	factor := make([]float64, t.size*t.size)
	for k, basis := range t.basis {
		floats.AddScaled(factor, theta[t.first+k], basis)
	}
	if robot.Factor(factor, t.size) >= 0 {
		return nil, 0
	}
	inverse = make([]float64, len(factor))
	robot.Invert(factor, inverse, t.size)
	for i := range t.size {
		logDet += 2 * math.Log(factor[i*t.size+i])
	}
	return inverse, logDet
}

// prior returns a strictly physical θ next to the URDF's, and the terms that are least there.
func (f *fitter) prior() (start robot.Parameters, terms []term) {
	m := f.Model
	start = slices.Clone(m.Nominal)
	var basis [][]float64
	for k := range 10 {
		var unit robot.Inertia
		unit[k] = 1
		basis = append(basis, pseudoInertia(&unit))
	}
	var heaviest float64
	for b := range m.Bodies {
		heaviest = max(heaviest, start.Body(b).Mass())
	}
	for b := range m.Bodies {
		body, t := start.Body(b), term{first: 10 * b, size: 4, basis: basis, weight: bodyWeight}
		if m.Bodies[b].Guessed() {
			*body, t.weight = f.guess(b), guessWeight
		}
		body[9] = max(body.Mass(), leastMassShare*heaviest, leastMass)
		t.thicken(body, start)
		terms = append(terms, t)
	}
	for j := range m.Joints {
		for i, usual := range f.usual(j) {
			at := m.Rotor(j) + i
			start[at] = max(start[at], leastUsualShare*usual, negligible)
			terms = append(terms, term{first: at, size: 1, basis: [][]float64{{1}}, weight: min(start[at]/usual, 1)})
		}
	}
	for i := range terms {
		inverse, _ := terms[i].inverse(start)
		for _, basis := range terms[i].basis {
			terms[i].slope = append(terms[i].slope, floats.Dot(inverse, basis))
		}
	}
	return start, terms
}

// thicken adds to the moments of the term's body in theta until it is solid, which point masses,
// rods and impossible tensors are not. It adds once more than that takes, to stay clear of the edge.
func (t *term) thicken(body *robot.Inertia, theta []float64) {
	const traceShare, leastGyration = 0.003, 1e-5 // the second is in m², a radius of 3 mm
	tensor := body.Tensor()
	extra := max(traceShare*tensor.Trace(), leastGyration*body.Mass())
	for solid := false; !solid; extra *= 2 {
		inverse, _ := t.inverse(theta)
		solid = inverse != nil
		body.Add(extra, robot.NewInertia(urdf.Inertial{Inertia: geom.Diagonal(1)}, geom.Identity()))
	}
}

// guess is a ball that would take its joint's torque to hold at twice its radius.
func (f *fitter) guess(b int) robot.Inertia {
	const radius = 0.1 // m
	mass := f.size[f.Model.Bodies[b].Joint] / (2 * radius * robot.Gravity)
	return robot.NewInertia(urdf.Inertial{Mass: mass, Inertia: geom.Diagonal(0.4 * mass * radius * radius)}, geom.Identity())
}

// usual is the expected size of joint j's rotor inertia, viscous friction and Coulomb friction. A rotor may
// outweigh its link a thousand times, so the first fit expects what the motor could drive. Each later one expects
// a part of what the previous one found, which makes the prior's tail heavy and leaves to the links what they can explain.
func (f *fitter) usual(j int) [3]float64 {
	const share, rotorDoubt = 0.1, 3
	rotor := f.theta[f.Model.Rotor(j)] / rotorDoubt
	if !f.solved {
		rotor = share * f.Settings.EffortLimit[j] // at 1 rad/s²
	}
	friction := share*f.size[j] + negligible
	return [3]float64{
		max(rotor, share*f.Settings.Inertia[j]),
		max(friction, f.theta[f.Model.Viscous(j)]),
		max(friction, f.theta[f.Model.Coulomb(j)]),
	}
}

// priorMoments returns the centre and covariance of a normal distribution that resembles the prior.
func (f *fitter) priorMoments() (centre robot.Parameters, covariance *mat.Dense) {
	centre, terms := f.prior()
	covariance = mat.NewDense(len(centre), len(centre), nil)
	for _, t := range terms {
		if t.size == 1 {
			usual := centre[t.first] / t.weight
			covariance.Set(t.first, t.first, usual*usual)
			continue
		}
		block := invert(mat.NewSymDense(len(t.basis), t.curvature(centre)))
		if block != nil {
			end := t.first + len(t.basis)
			covariance.Slice(t.first, end, t.first, end).(*mat.Dense).Copy(block)
		}
	}
	return centre, covariance
}

// curvature is the term's Hessian, by rows.
func (t *term) curvature(theta []float64) (hessian []float64) {
	inverse, _ := t.inverse(theta)
	outer := mat.NewDense(t.size, t.size, inverse)
	var half, sandwich mat.Dense
	for _, basis := range t.basis {
		half.Mul(outer, mat.NewDense(t.size, t.size, basis))
		sandwich.Mul(&half, outer)
		for _, other := range t.basis {
			hessian = append(hessian, t.weight*floats.Dot(sandwich.RawMatrix().Data, other))
		}
	}
	return hessian
}

// consistent fits θ to each joint's moments of (base regressor, torque), whose weights have those mean squares.
func (f *fitter) consistent(moments []*mat.SymDense, shares []float64) robot.Parameters {
	p := len(f.Base.Columns)
	theta, terms := f.prior()
	fold := mat.NewDense(p, len(theta), slices.Concat(f.Base.Fold...))
	noise := make([]float64, len(moments))
	for range stages {
		// The data's weight rises in stages, so that Newton's method stays near the central path.
		z, data := mat.NewVecDense(p+1, append(f.Base.Of(theta), -1)), mat.NewDense(p+1, p+1, nil)
		var scaled mat.Dense
		for j, moment := range moments {
			misfit := math.Sqrt(max(mat.Inner(z, moment, z), 0) / shares[j])
			noise[j] = max(misfit, noise[j]/4, f.tables[j].floor)
			scaled.Scale(f.independent()/(noise[j]*noise[j]), moment)
			data.Add(data, &scaled)
		}
		var hessian mat.Dense
		hessian.Product(fold.T(), data.Slice(0, p, 0, p), fold)
		for range newtonSteps {
			z = mat.NewVecDense(p+1, append(f.Base.Of(theta), -1))
			var gradient, inBase mat.VecDense
			inBase.MulVec(data.Slice(0, p, 0, p+1), z)
			gradient.MulVec(fold.T(), &inBase)
			if !newton(theta, gradient.RawVector().Data, hessian.RawMatrix().Data, terms) {
				break
			}
		}
	}
	return theta
}

// newton takes one damped step on a quadratic, given by its gradient and Hessian, plus the terms.
// It reports whether there is more to gain.
func newton(theta, gradient, hessian []float64, terms []term) bool {
	n := len(theta)
	step, factor := slices.Clone(gradient), slices.Clone(hessian)
	for _, t := range terms {
		inverse, _ := t.inverse(theta)
		curvature := t.curvature(theta)
		for a, basis := range t.basis {
			step[t.first+a] += t.weight * (t.slope[a] - floats.Dot(inverse, basis))
			floats.Add(factor[(t.first+a)*n+t.first:][:len(t.basis)], curvature[a*len(t.basis):][:len(t.basis)])
		}
	}
	total := slices.Clone(step)
	for i := range n {
		factor[i*n+i] *= 1 + roundingRidge
	}
	if robot.Factor(factor, n) >= 0 {
		return false
	}
	robot.Solve(factor, step)
	decrement, curved := floats.Dot(total, step), make([]float64, n)
	robot.MulAdd(curved, 1, hessian, step)
	for length := 1.0; length > shortestStep && decrement > newtonStop; length /= 2 {
		next := floats.AddScaledTo(make([]float64, n), theta, -length, step)
		change := length * (length*floats.Dot(curved, step)/2 - floats.Dot(gradient, step))
		for _, t := range terms {
			inverse, after := t.inverse(next)
			_, before := t.inverse(theta)
			change += t.weight * (before - after - length*floats.Dot(t.slope, step[t.first:t.first+len(t.slope)]))
			if inverse == nil {
				change = math.Inf(1)
			}
		}
		if change < -armijo*length*decrement {
			copy(theta, next)
			return true
		}
	}
	return false
}
