package set

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"pss_control/config"
	"pss_control/robot"
	"pss_control/trace"
)

// cutter turns stretches into slabs. Its margins hold for every robot of the set so far.
type cutter struct {
	set              *Set
	assume           *config.Assume
	viscous, coulomb []float64 // upper bounds
	largest          []float64 // of each base parameter
	coulombColumn    []int     // among the base parameters
	// mismatch is, per joint, the most by which positions and velocities disagree beyond the assumptions.
	mismatch []float64

	block  block
	bounds *bounds
}

func newCutter(s *Set, a *config.Assume) *cutter {
	m, n := s.model, len(s.model.Joints)
	c := &cutter{set: s, assume: a, mismatch: make([]float64, n), block: newBlock(n), bounds: newBounds(s, a)}
	for j := range n {
		c.viscous = append(c.viscous, s.Parameter(m.Viscous(j)).Size())
		c.coulomb = append(c.coulomb, s.Parameter(m.Coulomb(j)).Size())
		c.coulombColumn = append(c.coulombColumn, slices.Index(s.base.Columns, m.Coulomb(j)))
	}
	for _, within := range s.bounds {
		c.largest = append(c.largest, within.Size())
	}
	return c
}

// mark sums each joint's totals over a stretch, from its first usable boundary on.
func (c *cutter) mark(s *stretch, first int) (marks [][]mark, places []place) {
	n, a := s.Joints, c.assume
	marks, places = make([][]mark, n), make([]place, len(s.points))
	for j := range marks {
		marks[j] = make([]mark, len(s.points))
	}
	commands := newCommands(s.Segment, a)
	for j := range n {
		marks[j][first].at = commands.totals(first*s.length, j)
	}
	for b := first; b+1 < len(s.points); b++ {
		from, to := b*s.length, (b+1)*s.length
		c.describe(s.Segment, from, to)
		places[b] = c.block.place()
		margins := c.margins()
		for j := range n {
			start := &marks[j][b]
			start.pointEdge, start.meanEdge = max(start.pointEdge, margins.pointEdge[j]), max(start.meanEdge, margins.meanEdge[j])
			end := *start
			end.pointEdge, end.meanEdge = margins.pointEdge[j], margins.meanEdge[j]
			end.blur += margins.jump[j]
			for k := from; k < to; k++ {
				c.step(&end, commands, margins, k, j)
			}
			marks[j][b+1] = end
		}
	}
	return marks, places
}

// step moves a joint's mark over step k.
func (c *cutter) step(m *mark, commands *commands, margins *margins, k, j int) {
	s := commands.segment
	h := s.Time(k+1) - s.Time(k)
	next := commands.totals(k+1, j)
	next.sliding, next.margin = m.at.sliding, m.at.margin+h*margins.force[j]
	// How much the torque on the joint can vary within the step, which bends its momentum away from the trapezoid.
	variation := margins.variation[j] + commands.variation(k, j)
	if sign := c.sign(s, k, j); sign != 0 {
		next.sliding += h * sign
	} else {
		next.margin += h * c.coulomb[j]
		variation += 2 * c.coulomb[j]
	}
	m.area.add(h/2, m.at)
	m.area.add(h/2, next)
	m.blur += h * (margins.momentum[j] + h*variation/8)
	m.at = next
}

// commands integrates a segment's commands, whose delays are known only to lie in a range.
type commands struct {
	segment *trace.Segment
	assume  *config.Assume
	// changes sums the sizes of the first k changes of command, and impulses the commands up to sample k.
	changes, impulses []float64
}

func newCommands(s *trace.Segment, a *config.Assume) *commands {
	n := s.Joints
	c := &commands{segment: s, assume: a, changes: make([]float64, n*s.Len()), impulses: make([]float64, n*s.Len())}
	var impulse trace.Impulse
	impulse.Reset(s)
	for k := 1; k < s.Len(); k++ {
		impulse.Add(c.impulses[k*n:(k+1)*n], 1, k, (a.Delay+a.DelayMin)/2)
		for j, u := range s.Effort(k) {
			c.changes[k*n+j] = c.changes[(k-1)*n+j] + math.Abs(u-s.Effort(k - 1)[j])
		}
	}
	return c
}

// totals fills in what depends on the commands alone. Each change may act half the range of delays off the mean.
func (c *commands) totals(k, j int) totals {
	s, a := c.segment, c.assume
	doubt := (a.Delay - a.DelayMin) / 2
	return totals{
		time: s.Time(k), impulse: c.impulses[k*s.Joints+j],
		earlyTiming: doubt * c.changes[s.InForce(k, a.DelayMin)*s.Joints+j],
		lateTiming:  doubt * c.changes[s.InForce(k, a.Delay)*s.Joints+j],
	}
}

// variation sums the changes of command that may act strictly within step k.
func (c *commands) variation(k, j int) float64 {
	first, last := switches(c.segment, c.assume, k)
	return c.changes[last*c.segment.Joints+j] - c.changes[first*c.segment.Joints+j]
}

// switches returns the first and the last command that may be in force during step k.
func switches(s *trace.Segment, a *config.Assume, k int) (first, last int) {
	const justBefore = 1e-9 // s
	first = s.InForce(k, a.Delay)
	return first, max(s.InForce(k+1, a.DelayMin+justBefore), first)
}

// margins are a block's error bounds, per joint.
type margins struct {
	force               []float64 // of ∂L/∂q, per unit time
	momentum            []float64 // of the momentum from positions, per unit time
	jump                []float64 // of the same, from the mass matrix changing under the position errors
	variation           []float64 // of the torque within a step, commands and Coulomb friction apart
	pointEdge, meanEdge []float64
}

// margins bounds the errors of the block last described.
func (c *cutter) margins() *margins {
	a, b, bounds := c.assume, &c.block, c.bounds
	out := &bounds.margins
	step := bounds.whole(b, b.halfStep, b.stray)
	residualStep := 2 * floats.Norm(b.halfStep.position, 2)
	for j := range out.force {
		force := step.force[j]
		// A trapezoid errs by f″[step, step]/12, and a step is twice halfStep.
		out.force[j] = force.XX*2/3 + force.XY + Allowance*force.F
		out.momentum[j] = Allowance*step.momentum[j].F + c.viscous[j]*a.PositionError[j]
		out.pointEdge[j] = out.momentum[j]
		out.variation[j] = 2*(force.X+c.viscous[j]*b.halfStep.velocity[j]+a.Torque[j]) +
			min(2*a.Residual[j], a.Lipschitz[j]*residualStep)
	}
	floats.Add(out.force, bounds.forceByVelocity(b, b.meanStray))
	for j, force := range bounds.whole(b, bounds.none, state{b.stray.position, bounds.zero}).force {
		out.force[j] += force.Y
	}
	floats.Add(out.pointEdge, bounds.momentumByVelocity(b, a.VelocityError))
	floats.Add(out.pointEdge, bounds.momentumByPosition(b, a.PositionError))
	if !bounds.means {
		return out
	}
	copy(out.meanEdge, bounds.momentumByVelocity(b, a.PositionError))
	floats.Add(out.momentum, bounds.momentumByPosition(b, b.stray.position))
	alongStep := state{b.halfStep.position, bounds.zero}
	for j, momentum := range bounds.whole(b, alongStep, state{bounds.zero, b.halfStep.velocity}).momentum {
		out.momentum[j] += momentum.XX*2/3 + momentum.XY
	}
	for j, momentum := range bounds.whole(b, alongStep, state{bounds.zero, a.PositionError}).momentum {
		out.jump[j] = 2 * float64(b.steps) * momentum.XY
	}
	return out
}

// jets holds a majorant's results.
type jets struct{ momentum, force []robot.Jet }
