package set

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"pss_control/config"
	"pss_control/robot"
)

const (
	// nudge is the step of the finite differences. The majorants cover their truncation error.
	nudge = 1e-6
	// refinements of the bound on an acceleration are each valid, and converge geometrically.
	refinements = 4
	// unresolved is the mobility at a singular pose, where a block says nothing.
	unresolved = 1e6
)

// bounds bounds the momentum p and the force φ = ∂L/∂q on a block, for every robot of a set. Majorants are
// coarse, so with noisy data the first derivatives are taken at the block's centre, and majorants bound the rest.
// Each result is valid until the next call.
type bounds struct {
	set          *Set
	local, means bool
	floor        float64
	dynamics     *robot.Dynamics
	majorant     *robot.Majorant

	middle                 robot.Parameters
	middleNorms, restNorms *robot.Norms

	// At the block's centre: the set's mass matrices are mass ± massDoubt, and |∂p/∂q| of the middle robot is slope.
	mass, massDoubt, slope []float64
	// inverse is |mass⁻¹| if that exists, and mobility the root of the diagonal of the lightest M⁻¹ assumed.
	inverse, mobility []float64
	invertible        bool

	margins margins
	zero    []float64
	none    state

	q, v                          []robot.Span
	jets                          jets
	result, work, place, momentum []float64
	matrix, rows, row, z          []float64
}

func newBounds(s *Set, a *config.Assume) *bounds {
	m, n := s.model, len(s.model.Joints)
	vector := func() []float64 { return make([]float64, n) }
	matrix := func() []float64 { return make([]float64, n*n) }
	b := &bounds{
		set: s, local: floats.Max(a.VelocityError) > 0, means: usesMeans(a), floor: InertiaFloor(a),
		dynamics: robot.NewDynamics(m), majorant: robot.NewMajorant(m), middle: s.middle(),
		mass: matrix(), massDoubt: matrix(), slope: matrix(), inverse: matrix(), matrix: matrix(), mobility: vector(),
		margins: margins{vector(), vector(), vector(), vector(), vector(), vector()}, zero: vector(), none: newState(n),
		q: make([]robot.Span, n), v: make([]robot.Span, n), jets: jets{make([]robot.Jet, n), make([]robot.Jet, n)},
		result: vector(), work: vector(), place: vector(), momentum: vector(),
		rows: make([]float64, n*len(m.Nominal)), row: make([]float64, len(s.bounds)), z: make([]float64, len(s.bounds)),
	}
	b.middleNorms, b.restNorms = robot.NewNorms(m, b.middle), s.Deviation(b.middle)
	return b
}

// centreOn evaluates what is needed of a block's centre.
func (b *bounds) centreOn(centre state) {
	d, n := b.dynamics, len(b.zero)
	d.Pose(centre.position)
	regular := d.InverseMass(d.Nominal, b.matrix)
	for j := range n {
		b.mobility[j] = unresolved
		if regular {
			b.mobility[j] = math.Sqrt(b.matrix[j*n+j] / b.floor)
		}
	}
	if b.local {
		b.encloseMass()
		b.differentiate(centre)
	}
}

func (b *bounds) encloseMass() {
	d, n := b.dynamics, len(b.zero)
	for i := range n {
		clear(b.rows)
		clear(b.work)
		b.work[i] = 1
		d.AddMomentum(b.rows, b.work, 1)
		for j := range i + 1 {
			b.set.base.Pick(b.row, b.rows[j*len(d.Nominal):])
			entry := b.set.rangeOf(b.row, b.z)
			b.mass[i*n+j], b.massDoubt[i*n+j] = entry.Centre(), entry.Radius()
			b.mass[j*n+i], b.massDoubt[j*n+i] = entry.Centre(), entry.Radius()
		}
	}
	copy(b.matrix, b.mass)
	b.invertible = robot.Factor(b.matrix, n) < 0
	if b.invertible {
		robot.Invert(b.matrix, b.inverse, n)
		for i, w := range b.inverse {
			b.inverse[i] = math.Abs(w)
		}
	}
}

func (b *bounds) differentiate(centre state) {
	d, n := b.dynamics, len(b.zero)
	d.Mass(b.middle, b.matrix)
	clear(b.momentum)
	robot.MulAdd(b.momentum, -1, b.matrix, centre.velocity)
	for i := range n {
		copy(b.place, centre.position)
		b.place[i] += nudge
		d.Pose(b.place)
		d.Mass(b.middle, b.matrix)
		copy(b.work, b.momentum)
		robot.MulAdd(b.work, 1, b.matrix, centre.velocity)
		for j, change := range b.work {
			b.slope[j*n+i] = math.Abs(change) / nudge
		}
	}
}

// roughAcceleration bounds |M⁻¹·ξ| for jumps ξ in torque of at most that size, by A7 and Cauchy-Schwarz.
func (b *bounds) roughAcceleration(out, jump []float64) {
	floats.ScaleTo(out, floats.Dot(b.mobility, jump), b.mobility)
}

// refineAcceleration lowers such a bound by the set's mass matrices, anywhere in a block's extent.
func (b *bounds) refineAcceleration(in *block, out, jump []float64) {
	for round := 0; round < refinements && b.invertible; round++ {
		for j, jet := range b.whole(in, state{in.extent.position, b.zero}, state{b.zero, out}).momentum {
			b.work[j] = jump[j] + jet.XY
		}
		robot.MulAdd(b.work, 1, b.massDoubt, out)
		for j := range out {
			out[j] = min(out[j], floats.Dot(b.inverse[j*len(out):(j+1)*len(out)], b.work))
		}
	}
}

// region tells the majorant where a block lies, and the two displacements.
func (b *bounds) region(in *block, wide, narrow state) {
	for j := range b.q {
		size := math.Abs(in.centre.position[j]) + in.extent.position[j] + nudge
		speed := math.Abs(in.centre.velocity[j]) + in.extent.velocity[j]
		b.q[j] = robot.Span{Size: size, Wide: wide.position[j], Narrow: narrow.position[j]}
		b.v[j] = robot.Span{Size: speed, Wide: wide.velocity[j], Narrow: narrow.velocity[j]}
	}
	b.majorant.Region(b.q, b.v, nil)
}

func (b *bounds) of(norms *robot.Norms) jets {
	b.majorant.Lagrange(norms, b.jets.momentum, b.jets.force, b.v)
	return b.jets
}

// whole majorises every robot of the set.
func (b *bounds) whole(in *block, wide, narrow state) jets {
	b.region(in, wide, narrow)
	return b.of(b.set.Norms)
}

// derivative bounds a first derivative in the direction narrow, anywhere in the block, as the lesser of the
// majorant and of the middle robot's at the centre plus the rest. B.work holds the latter at the centre.
func (b *bounds) derivative(in *block, narrow state, pick func(jets) []robot.Jet) []float64 {
	if floats.Max(narrow.position)+floats.Max(narrow.velocity) == 0 {
		return b.zero
	}
	for j, extent := range in.extent.position {
		b.place[j] = extent + nudge
	}
	for j, jet := range pick(b.whole(in, state{b.place, in.extent.velocity}, narrow)) {
		b.result[j] = jet.Y
	}
	if !b.local {
		return b.result
	}
	for j, jet := range pick(b.of(b.middleNorms)) {
		b.work[j] += jet.XY + Allowance*jet.Y
	}
	for j, jet := range pick(b.of(b.restNorms)) {
		b.result[j] = min(b.result[j], b.work[j]+jet.Y)
	}
	return b.result
}

// forceByVelocity bounds φ′[δv]. Its Jacobian is the transpose of ∂p/∂q.
func (b *bounds) forceByVelocity(in *block, step []float64) []float64 {
	n := len(step)
	clear(b.work)
	for i, size := range step {
		floats.AddScaled(b.work, size, b.slope[i*n:(i+1)*n])
	}
	return b.derivative(in, state{b.zero, step}, func(j jets) []robot.Jet { return j.force })
}

// momentumByPosition bounds p′[δq].
func (b *bounds) momentumByPosition(in *block, step []float64) []float64 {
	clear(b.work)
	robot.MulAdd(b.work, 1, b.slope, step)
	return b.derivative(in, state{step, b.zero}, func(j jets) []robot.Jet { return j.momentum })
}

// momentumByVelocity bounds M·δv.
func (b *bounds) momentumByVelocity(in *block, step []float64) []float64 {
	n := len(step)
	if floats.Max(step) == 0 {
		return b.zero
	}
	for j, jet := range b.whole(in, state{in.extent.position, b.zero}, state{b.zero, step}).momentum {
		local := jet.XY
		for i, size := range step {
			local += (math.Abs(b.mass[j*n+i]) + b.massDoubt[j*n+i]) * size
		}
		b.result[j] = min(jet.Y, local) // a velocity error, which the callers have, makes the bounds local
	}
	return b.result
}
