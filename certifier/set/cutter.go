package set

import (
	"slices"

	"pss_control/config"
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
	sign := c.sign(s, k, j)
	next.sliding += h * sign
	next.margin += h * c.uncertainSign(sign, j)
	variation += 2 * c.uncertainSign(sign, j)
	m.area.add(h/2, m.at)
	m.area.add(h/2, next)
	m.blur += h * (margins.momentum[j] + h*variation/8)
	m.at = next
}
