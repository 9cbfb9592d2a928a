package certifier

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"pss_control/config"
	"pss_control/robot"
	"pss_control/trace"
)

// blockSeconds is the unit of which windows are made.
const blockSeconds = 0.01

type windowShape struct{ length, stride int } // in blocks

// windowShapes chooses the windows. Short ones see the largest accelerations, and long
// ones outlast the noise at their ends. Without noise, a long one is a mere sum of short ones.
func windowShapes(a *config.Assume) []windowShape {
	if floats.Max(a.VelocityError) == 0 {
		return []windowShape{{1, 1}}
	}
	return []windowShape{{2, 2}, {8, 4}, {32, 16}}
}

// slab says that row·θ + (the mean of r over a window) lies in torque, for one joint (Lemma 1).
type slab struct {
	row    []float64 // over the base parameters
	torque interval
	joint  int
	shape  int
	sample int       // index in the data of the window's first sample
	centre []float64 // a position
	spread float64   // bound on the window's mean distance from centre
}

// cutter turns segments into slabs. Its margins hold for every θ within norms and friction.
type cutter struct {
	*robot.Model
	assume           *config.Assume
	base             *robot.Base
	norms            *robot.Norms
	viscous, coulomb []float64 // upper bounds
	length           int       // of a block, in steps

	// mismatch is, per joint, the most by which positions and velocities disagree beyond what the assumptions allow.
	mismatch []float64

	balance          *robot.Balance
	dynamics         *robot.Dynamics
	majorant         *robot.Majorant
	impulse          trace.Impulse
	q, v             []robot.Span
	momentum, force  []robot.Jet
	rows, inverse    []float64
	jump, stray, mob []float64
	certain          []bool
}

func newCutter(p *Problem, a *config.Assume, k *knowledge, period float64) *cutter {
	m, n := p.Model, len(p.Model.Joints)
	c := &cutter{
		Model: m, assume: a, base: p.Base, norms: k.norms, length: max(int(math.Round(blockSeconds/period)), 1), mismatch: make([]float64, n),
		balance: robot.NewBalance(m), dynamics: robot.NewDynamics(m), majorant: robot.NewMajorant(m),
		q: make([]robot.Span, n), v: make([]robot.Span, n), momentum: make([]robot.Jet, n), force: make([]robot.Jet, n),
		rows: make([]float64, n*len(m.Nominal)), inverse: make([]float64, n*n),
		jump: make([]float64, n), stray: make([]float64, n), mob: make([]float64, n), certain: make([]bool, n),
	}
	for j := range n {
		c.viscous, c.coulomb = append(c.viscous, k.largest(m.Viscous(j))), append(c.coulomb, k.largest(m.Coulomb(j)))
	}
	return c
}

// mark holds running totals at a boundary between blocks, per joint.
type mark struct {
	sample          int
	rows            []float64
	impulse, margin []float64
	sliding         []float64
	edge            []float64 // error of the momentum here, and of the viscous term
	centre          []float64 // of the block that ends here
	radius          float64
}

// cut returns the slabs of one segment.
func (c *cutter) cut(s *trace.Segment) (slabs []slab) {
	n, p, a := s.Joints, len(c.base.Columns), c.assume
	first := s.After(a.Delay) // before that, a command from outside the segment may act
	if first+c.length >= s.Len() {
		return nil
	}
	c.impulse.Reset(s)
	c.balance.Start(s.Position(first), s.Velocity(first))
	count := (s.Len()-1-first)/c.length + 1
	marks, pool := make([]mark, count), make([]float64, count*n*(p+5))
	take := func(size int) (part []float64) {
		part, pool = pool[:size:size], pool[size:]
		return part
	}
	for i := range marks {
		k, m := first+i*c.length, &marks[i]
		*m = mark{sample: k, rows: take(n * p), impulse: take(n), margin: take(n), sliding: take(n), edge: take(n), centre: take(n)}
		if i > 0 {
			copy(m.margin, marks[i-1].margin)
			copy(m.sliding, marks[i-1].sliding)
			c.block(s, k-c.length, k, m)
		}
		c.boundary(s, k, m)
	}
	// variation[k] sums the size of the first k changes of command.
	variation := make([]float64, n*s.Len())
	for k := 1; k < s.Len() && a.Delay > a.DelayMin; k++ {
		for j, u := range s.Effort(k) {
			variation[k*n+j] = variation[(k-1)*n+j] + math.Abs(u-s.Effort(k - 1)[j])
		}
	}
	for shape, w := range windowShapes(a) {
		for i := 0; i+w.length < count; i += w.stride {
			slabs = c.window(slabs, s, marks[i:i+w.length+1], variation, shape)
		}
	}
	return slabs
}

func (c *cutter) window(slabs []slab, s *trace.Segment, marks []mark, variation []float64, shape int) []slab {
	n, p, a := s.Joints, len(c.base.Columns), c.assume
	from, to := &marks[0], &marks[len(marks)-1]
	duration := s.Time(to.sample) - s.Time(from.sample)
	centre, spread := s.Position((from.sample+to.sample)/2), 0.0
	for i := 1; i < len(marks); i++ {
		spread += (s.Time(marks[i].sample) - s.Time(marks[i-1].sample)) / duration * (floats.Distance(marks[i].centre, centre, 2) + marks[i].radius)
	}
	centre = slices.Clone(centre)
	rows := floats.SubTo(make([]float64, n*p), to.rows, from.rows)
	floats.Scale(1/duration, rows)
	early, late := s.InForce(from.sample, a.Delay), s.InForce(to.sample, a.DelayMin)
	for j := range n {
		timing := (variation[late*n+j] - variation[early*n+j]) * (a.Delay - a.DelayMin) / 2
		margin := (to.margin[j] - from.margin[j] + to.edge[j] + from.edge[j] + timing) / duration
		slabs = append(slabs, slab{
			row: rows[j*p : (j+1)*p], torque: around((to.impulse[j]-from.impulse[j])/duration, a.Torque[j]+margin),
			joint: j, shape: shape, sample: s.Offset + from.sample, centre: centre, spread: spread,
		})
	}
	return slabs
}

// boundary fills in what a mark needs of the sample itself.
func (c *cutter) boundary(s *trace.Segment, k int, m *mark) {
	a, p, width := c.assume, len(c.base.Columns), len(c.Nominal)
	clear(c.rows)
	c.balance.AddRows(c.rows, 1)
	c.impulse.Add(m.impulse, 1, k, (a.Delay+a.DelayMin)/2)
	for j, q := range s.Position(k) {
		c.rows[j*width+c.Coulomb(j)] = m.sliding[j]
		c.base.Pick(m.rows[j*p:(j+1)*p], c.rows[j*width:])
		c.q[j] = robot.Span{Size: math.Abs(q) + a.PositionError[j], Narrow: a.PositionError[j]}
		c.v[j] = robot.Span{Size: math.Abs(s.Velocity(k)[j]) + a.VelocityError[j], Narrow: a.VelocityError[j]}
	}
	c.bound()
	for j, momentum := range c.momentum {
		m.edge[j] = momentum.Y + c.viscous[j]*a.PositionError[j] + allowance*momentum.F
	}
}

func (c *cutter) bound() {
	c.majorant.Region(c.q, c.v, nil)
	c.majorant.Lagrange(c.norms, c.momentum, c.force, c.v)
}

// straying finds how far each true velocity can be from the line between two
// measured ones, in a block. Jumps in torque, through the lightest mass matrix
// allowed, and the assumed jerk bend it. A joint that is certainly sliding has
// no jump in friction, which in turn lets other joints be certain.
func (c *cutter) straying(s *trace.Segment, from, to int) {
	a, n, longest := c.assume, s.Joints, 0.0
	clear(c.jump)
	for k := from; k < to; k++ {
		longest = max(longest, s.Time(k+1)-s.Time(k))
		for i, last := s.InForce(k, a.Delay), s.InForce(k+1, a.DelayMin+1e-9); i < last; i++ {
			for j := range n {
				c.jump[j] = max(c.jump[j], float64(last-s.InForce(k, a.Delay))*math.Abs(s.Effort(i + 1)[j]-s.Effort(i)[j]))
			}
		}
	}
	c.dynamics.Pose(s.Position((from + to) / 2))
	invertible := c.dynamics.InverseMass(c.Nominal, c.inverse)
	for j := range n {
		if c.mob[j], c.certain[j] = math.Sqrt(c.inverse[j*n+j]/inertiaFloor(a)), false; !invertible {
			c.mob[j] = 1e6 // at a singular pose the block says nothing
		}
	}
	for changed := true; changed; {
		kick := 0.0
		for j := range n {
			if kick += c.mob[j] * (c.jump[j] + 2*a.Torque[j]); !c.certain[j] {
				kick += c.mob[j] * 2 * c.coulomb[j]
			}
		}
		changed = false
		for j := range n {
			c.stray[j] = a.VelocityError[j] + longest*(c.mob[j]*kick/4+longest*a.Jerk/8)
			certain := true
			for k := from; k < to && certain; k++ {
				certain = c.sign(s, k, j) != 0
			}
			changed, c.certain[j] = changed || certain && !c.certain[j], certain
		}
	}
}

// sign is the sign of a joint's velocity throughout step k, or zero if it may stick or reverse.
func (c *cutter) sign(s *trace.Segment, k, j int) float64 {
	before, after, least := s.Velocity(k)[j], s.Velocity(k + 1)[j], c.stray[j]+c.assume.StickSpeed
	switch {
	case before > least && after > least:
		return 1
	case before < -least && after < -least:
		return -1
	}
	return 0
}

// block integrates from one sample to another, and adds the errors of doing so to the mark.
func (c *cutter) block(s *trace.Segment, from, to int, m *mark) {
	a, duration := c.assume, s.Time(to)-s.Time(from)
	for k := from + 1; k <= to; k++ {
		c.balance.Step(s.Time(k)-s.Time(k-1), s.Position(k), s.Velocity(k))
	}
	c.straying(s, from, to)
	meanStray := c.jump // free again
	for j := range s.Joints {
		q, v := &c.q[j], &c.v[j]
		*q, *v = robot.Span{}, robot.Span{Narrow: c.stray[j]}
		places, drift := around(s.Position(from)[j], 0), 0.0
		meanStray[j] = 0
		for k := from; k < to; k++ {
			h, before, after, place := s.Time(k+1)-s.Time(k), s.Velocity(k)[j], s.Velocity(k + 1)[j], s.Position(k + 1)[j]
			move := place - s.Position(k)[j]
			// The measured move tells the integral of the velocity's deviation.
			defect := move - h*(before+after)/2
			drift += defect
			meanStray[j] += min(h*v.Narrow, math.Abs(defect)+2*a.PositionError[j]) / duration
			c.mismatch[j] = max(c.mismatch[j], math.Abs(defect)-h*v.Narrow-2*a.PositionError[j])
			q.Narrow = max(q.Narrow, a.PositionError[j]+h*(math.Abs(after-before)/8+v.Narrow/2))
			q.Wide, v.Wide = max(q.Wide, math.Abs(move)/2), max(v.Wide, math.Abs(after-before)/2)
			v.Size, places = max(v.Size, math.Abs(before), math.Abs(after)), interval{min(places.low, place), max(places.high, place)}
			if sign := c.sign(s, k, j); sign != 0 {
				m.sliding[j] += h * sign
			} else {
				m.margin[j] += h * c.coulomb[j]
			}
		}
		c.mismatch[j] = max(c.mismatch[j], math.Abs(drift)-duration*v.Narrow-2*a.PositionError[j])
		q.Size, q.Wide, v.Size, v.Wide = places.size()+q.Narrow, q.Wide+q.Narrow, v.Size+v.Narrow, v.Wide+v.Narrow
		m.centre[j], m.radius = places.centre(), math.Hypot(m.radius, places.radius()+q.Narrow)
	}
	c.bound()
	for j, force := range c.force {
		// The trapezoid errs by f″[step, step]/12, and a step is at most twice Wide.
		m.margin[j] += duration * (force.XX*2/3 + force.XY + allowance*force.F)
		c.v[j].Narrow = meanStray[j]
	}
	c.bound()
	for j, force := range c.force {
		m.margin[j] += duration * force.Y
	}
}
