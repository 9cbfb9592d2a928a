package certifier

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"pss_control/control"
	"pss_control/robot"
)

// difference is the step of the finite differences. The majorants cover their truncation error.
const difference = 1e-4

// cell is the expansion of the dynamics about one point c = (q, q̇, q̈) of the
// reference. F is the controller's model, W the inverse of its mass matrix at c,
// and δθ the true parameters less the controller's. Matrices are absolute values,
// taken after multiplying by W. Nothing here depends on the tube.
type cell struct {
	time     float64
	at       []float64 // c
	jerk     []float64
	singular bool

	inverse []float64 // |W|, n×n
	torque  []float64 // |F(c) + r̂(c)|
	slope   []float64 // |F′|, n×3n
	first   []float64 // |W·F′| by position and velocity, n×2n
	second  []float64 // |W·F″|, n×3n×3n
	// mismatch is W·(Y(c)·δθ + r(c) − r̂(c)), and inertia the lower triangle of the mass matrix of δθ.
	mismatch, inertia []unknown
	drift, bias       []float64 // a bound on |W·Y′(c)·δθ|, and its value at the set's centre, n×3n
	// needed is the least torque that any robot of the set needs on the reference.
	needed []float64
	reach  []float64 // from each body's origin to the tip, or 0 if it does not move the tip
}

// unknown is direction·z plus some value in offset. It lies in within for every robot of the set.
type unknown struct {
	direction      []float64
	offset, within interval
}

func (u *unknown) set(known *knowledge, row []float64, doubt float64) {
	u.direction, u.offset = append(u.direction[:0], row[:len(row)-1]...), around(row[len(row)-1], doubt)
	u.within = known.span(u.direction).plus(u.offset)
}

// expander computes cells. Each goroutine has its own.
type expander struct {
	*proof
	d                  *robot.Dynamics
	point              control.Point
	x, w, y, row, work []float64
	values, rows       []float64 // F at c and at each single step from it; Y at c, in z and then its constant
	moved, mixed       []float64
	nearest            []int // the slab that bounded r last time, per joint
}

func (p *proof) newExpander() *expander {
	n, size := p.n, len(p.estimate)+1
	vector := func(length int) []float64 { return make([]float64, length) }
	return &expander{
		proof: p, d: robot.NewDynamics(p.Model), point: control.NewPoint(n), nearest: make([]int, n),
		x: vector(3 * n), w: vector(n * n), y: vector(n * len(p.theta)), row: vector(size), work: vector(n),
		values: vector((3*n + 1) * n), rows: vector(n * size), moved: vector(n * size), mixed: vector(size),
	}
}

func newCell(n, bodies int) *cell {
	vector := func(length int) []float64 { return make([]float64, length) }
	return &cell{
		at: vector(3 * n), jerk: vector(n), inverse: vector(n * n), torque: vector(n), slope: vector(3 * n * n), first: vector(2 * n * n),
		second: vector(9 * n * n * n), mismatch: make([]unknown, n), inertia: make([]unknown, n*(n+1)/2), drift: vector(3 * n * n), bias: vector(3 * n * n), needed: vector(n), reach: vector(bodies),
	}
}

// shift sets x to c plus one step along each given axis.
func (e *expander) shift(c *cell, axes ...int) {
	copy(e.x, c.at)
	for _, axis := range axes {
		e.x[axis] += difference
	}
}

// model writes F at x, which must be posed.
func (e *expander) model(torque []float64) {
	n := e.n
	e.d.Inverse(e.theta, e.x[n:2*n], e.x[2*n:], torque)
	for j := range n {
		torque[j] += e.theta[e.Model.Viscous(j)] * e.x[n+j]
	}
}

// regressor writes Y·δθ at x, which must be posed, as a function of z. Coulomb friction has the sign that it has at c.
func (e *expander) regressor(c *cell, rows []float64) {
	n, p, width := e.n, len(e.estimate), len(e.theta)
	e.d.Regressor(e.x[n:2*n], e.x[2*n:], e.y)
	for j := range n {
		e.y[j*width+e.Model.Coulomb(j)] = math.Copysign(1, c.at[n+j])
		e.Base.Pick(e.row, e.y[j*width:])
		e.known.toZ(rows[j*(p+1):j*(p+1)+p], e.row[:p])
		rows[j*(p+1)+p] = floats.Dot(e.row[:p], e.offset)
	}
}

// felt encloses joint j's share of W times the rows, which it leaves in e.mixed.
func (e *expander) felt(j int, rows []float64) interval {
	size := len(e.mixed)
	clear(e.mixed)
	for i, w := range e.w[j*e.n : (j+1)*e.n] {
		floats.AddScaled(e.mixed, w, rows[i*size:(i+1)*size])
	}
	return e.known.span(e.mixed[:size-1]).plus(around(e.mixed[size-1], 0))
}

func (e *expander) expand(t float64, c *cell) {
	n, size := e.n, len(e.mixed)
	e.Reference.At(t, e.point)
	e.Reference.Jerk(t-e.horizon, t+e.horizon, c.jerk)
	c.time, c.at = t, append(append(append(c.at[:0], e.point.Position...), e.point.Velocity...), e.point.Acceleration...)
	e.shift(c)
	e.d.Pose(e.x[:n])
	if c.singular = !e.d.InverseMass(e.theta, e.w); c.singular {
		return
	}
	for i, w := range e.w {
		c.inverse[i] = math.Abs(w)
	}
	e.measureReach(c)
	value := func(axis int) []float64 { return e.values[(axis+1)*n : (axis+2)*n] }
	e.model(value(-1))
	e.regressor(c, e.rows)
	for axis := 3*n - 1; axis >= 0; axis-- { // positions come last, since only they need a new pose
		if e.shift(c, axis); axis < n {
			e.d.Pose(e.x[:n])
		}
		e.model(value(axis))
		e.regressor(c, e.moved)
		floats.Sub(e.moved, e.rows)
		floats.Scale(1/difference, e.moved)
		floats.SubTo(e.work, value(axis), value(-1))
		for j := range n {
			c.drift[j*3*n+axis], c.slope[j*3*n+axis] = e.felt(j, e.moved).size(), math.Abs(e.work[j])/difference
			c.bias[j*3*n+axis] = math.Abs(e.mixed[size-1])
			if i := axis - 2*n; j <= i {
				c.inertia[i*(i+1)/2+j].set(e.known, e.moved[j*size:(j+1)*size], 0)
			}
			if axis < 2*n {
				c.first[j*2*n+axis] = math.Abs(floats.Dot(e.w[j*n:(j+1)*n], e.work)) / difference
			}
		}
		// F is linear in q̈, with a coefficient that depends on q alone.
		last := []int{3 * n, 2 * n, 0}[axis/n]
		for other := last - 1; other >= axis; other-- {
			if e.shift(c, axis, other); other < n {
				e.d.Pose(e.x[:n])
			}
			e.model(e.work)
			for i := range n {
				e.work[i] += value(-1)[i] - value(axis)[i] - value(other)[i]
			}
			for j := range n {
				bend := math.Abs(floats.Dot(e.w[j*n:(j+1)*n], e.work)) / (difference * difference)
				c.second[(j*3*n+axis)*3*n+other], c.second[(j*3*n+other)*3*n+axis] = bend, bend
			}
		}
	}
	if clear(e.work); e.network != nil {
		e.network.Add(e.work, c.at[:n])
	}
	doubt := e.x[:n]
	for j := range n {
		row := e.rows[j*size : (j+1)*size]
		doubt[j] = e.residual(j, c.at[:n], row)
		friction := e.theta[e.Model.Coulomb(j)] * math.Copysign(1, c.at[n+j])
		needed := e.known.span(row[:size-1]).plus(around(row[size-1]+value(-1)[j]+friction, doubt[j]))
		c.needed[j], c.torque[j] = max(needed.low, -needed.high, 0), math.Abs(value(-1)[j]+e.work[j])
		row[size-1] -= e.work[j]
	}
	for j := range n {
		e.felt(j, e.rows)
		c.mismatch[j].set(e.known, e.mixed, floats.Dot(c.inverse[j*n:(j+1)*n], doubt))
	}
}

// residual adds r(q) to a joint's row, and returns by how much that may be wrong. A slab
// gives r(q) = torque − row·θ; any is valid, and the one that leaves the least doubt is taken.
func (e *expander) residual(j int, q, row []float64) float64 {
	limit, witnesses, p := e.Assume.Residual[j], e.witnesses[j], len(row)-1
	if len(witnesses) == 0 {
		return limit
	}
	best, doubt, least := -1, limit, limit+floats.Norm(row[:p], 2)
	consider := func(i int) {
		w := &witnesses[i]
		if d := w.doubt + e.Assume.Lipschitz[j]*floats.Distance(w.centre, q, 2); d <= least {
			if total := d + floats.Distance(row[:p], w.row[:p], 2); total < least || total == least && i < best {
				best, doubt, least = i, d, total
			}
		}
	}
	consider(e.nearest[j])
	// The witnesses are sorted by this joint's position, which bounds their distance from below.
	start, _ := slices.BinarySearchFunc(witnesses, q[j], func(w witness, x float64) int { return int(math.Copysign(1, w.centre[j]-x)) })
	for i := start; i < len(witnesses) && e.Assume.Lipschitz[j]*(witnesses[i].centre[j]-q[j]) < least; i++ {
		consider(i)
	}
	for i := start - 1; i >= 0 && e.Assume.Lipschitz[j]*(q[j]-witnesses[i].centre[j]) < least; i-- {
		consider(i)
	}
	if best >= 0 {
		e.nearest[j] = best
		floats.Sub(row, witnesses[best].row)
	}
	return doubt
}

func (e *expander) measureReach(c *cell) {
	tip, part, _ := e.Model.Find(e.Tip)
	point := e.d.Frame(tip).Point(part.Frame.Origin)
	for b := tip; b >= 0; b = e.Model.Bodies[b].Parent {
		c.reach[b] = point.Sub(e.d.Frame(b).Origin).Norm()
	}
}

// witness is a slab as a statement about r: r(centre) = −row·(z, 1), give or take doubt.
type witness struct {
	row, centre []float64
	doubt       float64
}

func (p *proof) gatherWitnesses() {
	p.witnesses = make([][]witness, p.n)
	for _, s := range p.known.slabs {
		if j := s.joint; p.Assume.Residual[j] > 0 {
			row := make([]float64, len(s.row)+1)
			p.known.toZ(row[:len(s.row)], s.row)
			row[len(s.row)] = floats.Dot(s.row, p.known.centre) - s.torque.centre()
			p.witnesses[j] = append(p.witnesses[j], witness{row, s.centre, s.torque.radius() + p.Assume.Lipschitz[j]*s.spread})
		}
	}
	for j, list := range p.witnesses {
		slices.SortStableFunc(list, func(a, b witness) int { return cmp.Compare(a.centre[j], b.centre[j]) })
	}
}
