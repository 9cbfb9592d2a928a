package plant

import (
	"errors"
	"math"

	"gonum.org/v1/gonum/floats"

	"pss_control/robot"
)

const (
	longestStep = 1e-3 // s
	// crossingSpeed is the most that a substep changes the speed of a joint that sticks or reverses in it.
	crossingSpeed = 0.002
	// stiffness is the largest viscous decay per substep, where RK4 is still accurate to 1e-7.
	stiffness      = 0.1
	maxSubsteps    = 200
	frictionSweeps = 60
	// The sweeps end when no friction changes by more than settledFriction of its size, far below RK4's error.
	settledFriction = 1e-9
	// countSlack keeps rounding in a quotient of times from adding a step.
	countSlack = 1e-6
)

// ErrDiverged means that the simulated robot's state is no longer finite.
var ErrDiverged = errors.New("the simulation diverged; lower the gains, or check the URDF's inertias and damping")

// Builtin integrates a model by RK4. Coulomb friction sticks and slips: in each
// substep it takes the value within its bounds that dissipates most.
type Builtin struct {
	// Extra, if set, adds to the joint torque at every evaluation of the dynamics.
	Extra func(q, v, torque []float64)

	d                                *robot.Dynamics
	x, stage, sum, rate              []float64 // positions, then velocities
	net, friction, inverse, foreseen []float64
	rubs                             bool
}

// NewBuiltin returns the model at rest at q.
func NewBuiltin(truth *robot.Model, q []float64) *Builtin {
	n := len(q)
	vector := func(size int) []float64 { return make([]float64, size) }
	b := &Builtin{
		d: robot.NewDynamics(truth), x: vector(2 * n), stage: vector(2 * n), sum: vector(2 * n), rate: vector(2 * n),
		net: vector(n), friction: vector(n), inverse: vector(n * n), foreseen: vector(n),
	}
	for j := range n {
		b.rubs = b.rubs || truth.Nominal[truth.Coulomb(j)] > 0 || truth.Nominal[truth.Viscous(j)] > 0
	}
	copy(b.x, q)
	return b
}

// Place sets the state.
func (b *Builtin) Place(q, v []float64) {
	copy(b.x, q)
	copy(b.x[len(q):], v)
}

// State implements Engine.
func (b *Builtin) State(q, v []float64) {
	copy(q, b.x)
	copy(v, b.x[len(q):])
}

// Close implements Engine.
func (*Builtin) Close() error { return nil }

// Step implements Engine.
func (b *Builtin) Step(h float64, torque []float64) error {
	substeps := h / longestStep
	if b.rubs {
		substeps = max(substeps, b.rub(h, torque))
	}
	count := math.Ceil(min(substeps, maxSubsteps) - countSlack)
	for range max(int(count), 1) {
		if b.rubs && count > 1 {
			b.rub(h/count, torque)
		}
		b.rungeKutta(h/max(count, 1), torque)
	}
	if !(floats.Norm(b.x, 1) < 1e9) {
		return ErrDiverged
	}
	return nil
}

// derive writes the state's derivative at x into b.rate.
func (b *Builtin) derive(x, torque []float64) {
	n, d := len(torque), b.d
	for j, u := range torque {
		b.net[j] = u - b.friction[j] - d.Nominal[d.Viscous(j)]*x[n+j]
	}
	if b.Extra != nil {
		b.Extra(x[:n], x[n:], b.net)
	}
	copy(b.rate, x[n:])
	d.Pose(x[:n])
	if !d.Forward(d.Nominal, x[n:], b.net, b.rate[n:]) {
		b.rate[n] = math.NaN()
	}
}

func (b *Builtin) rungeKutta(h float64, torque []float64) {
	copy(b.sum, b.x)
	copy(b.stage, b.x)
	for _, weights := range [4][2]float64{{1.0 / 6, 0.5}, {1.0 / 3, 0.5}, {1.0 / 3, 1}, {1.0 / 6, 0}} {
		b.derive(b.stage, torque)
		floats.AddScaled(b.sum, h*weights[0], b.rate)
		floats.AddScaledTo(b.stage, b.x, h*weights[1], b.rate)
	}
	copy(b.x, b.sum)
}

// rub finds the Coulomb friction for a step of h by projected Gauss-Seidel, and
// returns into how many substeps that step should be split.
func (b *Builtin) rub(h float64, torque []float64) (substeps float64) {
	n, d := len(torque), b.d
	b.derive(b.x, torque)
	d.InverseMass(d.Nominal, b.inverse)
	floats.AddScaledTo(b.foreseen, b.x[n:], h, b.rate[n:])
	for sweep, changed := 0, true; changed && sweep < frictionSweeps; sweep++ {
		changed = false
		for j, old := range b.friction {
			size := d.Nominal[d.Coulomb(j)]
			b.friction[j] = min(max(old+b.foreseen[j]/(h*b.inverse[j*n+j]), -size), size)
			floats.AddScaled(b.foreseen, h*(old-b.friction[j]), b.inverse[j*n:(j+1)*n])
			changed = changed || math.Abs(b.friction[j]-old) > settledFriction*size
		}
	}
	for j, v := range b.x[n:] {
		substeps = max(substeps, h*d.Nominal[d.Viscous(j)]*b.inverse[j*n+j]/stiffness)
		if d.Nominal[d.Coulomb(j)] > 0 && math.Copysign(1, v)*b.foreseen[j] < crossingSpeed/2 {
			substeps = max(substeps, math.Abs(b.foreseen[j]-v)/crossingSpeed)
		}
	}
	return substeps
}
