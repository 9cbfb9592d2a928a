package set

import (
	"gonum.org/v1/gonum/floats"

	"pss_control/robot"
)

// margins are a block's error bounds, per joint.
type margins struct {
	force               []float64 // of ∂L/∂q, per unit time
	momentum            []float64 // of the momentum from positions, per unit time
	jump                []float64 // of the same, from the mass matrix changing under the position errors
	variation           []float64 // of the torque within a step, commands and Coulomb friction apart
	pointEdge, meanEdge []float64
}

// margins bounds the errors of the block last described, by the terms of Lemma 1.
func (c *cutter) margins() *margins {
	out := &c.bounds.margins
	step := c.bounds.whole(&c.block, c.block.halfStep, c.block.stray)
	for j := range out.force {
		force := &step.force[j]
		out.force[j] = trapezoid(force) + Allowance*force.F
		out.momentum[j] = Allowance*step.momentum[j].F + c.viscous[j]*c.assume.PositionError[j]
		out.pointEdge[j] = out.momentum[j]
		out.variation[j] = c.variation(force, j)
	}
	c.deviation(out, step)
	c.pointReading(out)
	if c.bounds.means {
		c.meanReading(out)
	}
	return out
}

// trapezoid is the error of one per unit time, f″[step, step]/12, for a jet whose Δ is half a step.
func trapezoid(f *robot.Jet) float64 { return f.XX * 2 / 3 }

// variation bounds how much a joint's torque changes within a step, commands and Coulomb friction apart.
func (c *cutter) variation(force *robot.Jet, j int) float64 {
	a, half := c.assume, &c.block.halfStep
	residual := min(2*a.Residual[j], 2*a.Lipschitz[j]*floats.Norm(half.position, 2))
	return 2*(force.X+c.viscous[j]*half.velocity[j]+a.Torque[j]) + residual
}

// deviation is what the force misses by being taken on the line between two measured states. It spoils step.
func (c *cutter) deviation(out *margins, step jets) {
	b, bounds := &c.block, c.bounds
	for j, force := range step.force {
		out.force[j] += force.XY
	}
	floats.Add(out.force, bounds.forceByVelocity(b, b.meanStray))
	for j, force := range bounds.whole(b, bounds.none, state{b.stray.position, bounds.zero}).force {
		out.force[j] += force.Y
	}
}

// pointReading is the error of the momentum at a measured state.
func (c *cutter) pointReading(out *margins) {
	floats.Add(out.pointEdge, c.bounds.momentumByVelocity(&c.block, c.assume.VelocityError))
	floats.Add(out.pointEdge, c.bounds.momentumByPosition(&c.block, c.assume.PositionError))
}

// meanReading is the error of the momentum's integral, from the positions.
func (c *cutter) meanReading(out *margins) {
	b, bounds, positionError := &c.block, c.bounds, c.assume.PositionError
	copy(out.meanEdge, bounds.momentumByVelocity(b, positionError))
	floats.Add(out.momentum, bounds.momentumByPosition(b, b.stray.position))
	alongStep := state{b.halfStep.position, bounds.zero}
	for j, momentum := range bounds.whole(b, alongStep, state{bounds.zero, b.halfStep.velocity}).momentum {
		out.momentum[j] += trapezoid(&momentum) + momentum.XY
	}
	for j, momentum := range bounds.whole(b, alongStep, state{bounds.zero, positionError}).momentum {
		out.jump[j] = 2 * float64(b.steps) * momentum.XY
	}
}

// uncertainSign is the Coulomb friction that a step's row leaves out, since its sign is not known.
func (c *cutter) uncertainSign(sign float64, j int) float64 {
	if sign != 0 {
		return 0
	}
	return c.coulomb[j]
}

// jets holds a majorant's results.
type jets struct{ momentum, force []robot.Jet }
