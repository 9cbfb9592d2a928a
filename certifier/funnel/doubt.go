package funnel

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"pss_control/certifier/interval"
	"pss_control/certifier/set"
)

// doubt is what a cell knows of δθ, the parameters of a robot of the set less the controller's.
type doubt struct {
	// mismatch is W·(Y(c)·δθ + r(c) − r̂(c)), and massError the lower triangle of δM, the mass matrix of δθ.
	mismatch, massError []unknown
	// drift bounds |W·Y′(c)·δθ|, and bias is its value at the set's centre, n×3n. Their last n columns are E = W·δM.
	drift, bias []float64
	// coupling holds E's entries as functions of z, and couplingChange bounds their change since the previous cell.
	coupling, couplingChange []float64
	// needed is the least torque that any robot of the set needs on the reference.
	needed []float64
}

// unknown is direction·z plus some value in offset. It lies in within for every robot of the set.
type unknown struct {
	direction      []float64
	offset, within interval.Interval
}

// set takes a function of z, with its constant last, that may be off by that much.
func (u *unknown) set(s *set.Set, function []float64, off float64) {
	u.direction = append(u.direction[:0], function[:len(function)-1]...)
	u.offset = interval.Around(last(function), off)
	u.within = s.Span(u.direction).Plus(u.offset)
}

// enclose bounds a function of z, with its constant last.
func enclose(s *set.Set, function []float64) interval.Interval {
	return s.Span(function[:len(function)-1]).Shift(last(function))
}

func triangle(i, k int) int { return max(i, k)*(max(i, k)+1)/2 + min(i, k) }

// doubter computes cells' doubts. Each goroutine has its own.
type doubter struct {
	*expander
	robots         *stated
	regressor, row []float64
	rows, moved    []float64 // Y·δθ at c and after a nudge, as functions of z
	mixed          []float64
	nearest        []int // the slab that bounded r last time, per joint
}

func (s *stated) describer(e *expander) func(*cell) {
	n, size := e.joints, len(s.offset)+1
	d := &doubter{
		expander: e, robots: s, regressor: make([]float64, n*len(e.theta)), row: make([]float64, size),
		rows: make([]float64, n*size), moved: make([]float64, n*size), mixed: make([]float64, size), nearest: make([]int, n),
	}
	return d.describe
}

// slidingSign is the sign of Coulomb friction at which the mismatch is taken.
func slidingSign(speed float64) float64 { return float64(cmp.Compare(speed, 0)) }

// functions writes Y·δθ at x, which must be posed, as functions of z.
func (d *doubter) functions(c *cell, rows []float64) {
	n, p, width := d.joints, len(d.robots.offset), len(d.theta)
	d.dynamics.Regressor(d.x[n:2*n], d.x[2*n:], d.regressor)
	for j := range n {
		d.regressor[j*width+d.Model.Coulomb(j)] = slidingSign(c.at[n+j])
		d.Base.Pick(d.row, d.regressor[j*width:])
		function := c.row(rows, j)
		d.Set.ToZ(function[:p], d.row[:p])
		function[p] = floats.Dot(d.row[:p], d.robots.offset)
	}
}

// mix leaves joint j's share of W times the functions in d.mixed.
func (d *doubter) mix(c *cell, j int, rows []float64) {
	clear(d.mixed)
	for i, w := range c.row(c.inverse, j) {
		floats.AddScaled(d.mixed, w, c.row(rows, i))
	}
}

func (d *doubter) describe(c *cell) {
	n, size := d.joints, len(d.mixed)
	if c.mismatch == nil {
		c.doubt = doubt{
			mismatch: make([]unknown, n), massError: make([]unknown, n*(n+1)/2), needed: make([]float64, n),
			drift: make([]float64, 3*n*n), bias: make([]float64, 3*n*n),
			coupling: make([]float64, n*n*size), couplingChange: make([]float64, n*n),
		}
	}
	copy(d.x, c.at)
	d.pose()
	d.functions(c, d.rows)
	for axis := 3*n - 1; axis >= 0; axis-- {
		d.x[axis] += d.nudge(axis)
		if axis < n {
			d.pose()
		}
		d.differentiate(c, axis)
		d.x[axis] = c.at[axis]
	}
	off := d.work
	for j := range n {
		function := c.row(d.rows, j)
		off[j] = d.residual(j, c.at[:n], function)
		friction := d.theta[d.Model.Coulomb(j)]*slidingSign(c.at[n+j]) + d.viscous(j)*c.at[n+j]
		c.needed[j] = enclose(d.Set, function).Shift(c.torque[j] + friction).Widen(off[j]).Least()
		function[size-1] -= c.network[j]
	}
	for j := range n {
		d.mix(c, j, d.rows)
		c.mismatch[j].set(d.Set, d.mixed, absDot(c.row(c.inverse, j), off))
	}
}

func (d *doubter) differentiate(c *cell, axis int) {
	n, size := d.joints, len(d.mixed)
	d.functions(c, d.moved)
	floats.Sub(d.moved, d.rows)
	floats.Scale(1/d.nudge(axis), d.moved)
	for j := range n {
		d.mix(c, j, d.moved)
		c.drift[j*3*n+axis], c.bias[j*3*n+axis] = enclose(d.Set, d.mixed).Size(), math.Abs(last(d.mixed))
		i := axis - 2*n
		if i >= 0 {
			copy(c.coupling[(j*n+i)*size:], d.mixed)
		}
		if j <= i {
			c.massError[triangle(i, j)].set(d.Set, c.row(d.moved, j), 0)
		}
	}
}

// residual adds r(q) to a joint's function, and returns by how much that may be wrong. A slab
// gives r(q) = torque − row·θ; any is valid, and the one that leaves the least doubt is taken.
func (d *doubter) residual(j int, q, function []float64) float64 {
	limit, slope, pins := d.Assume.Residual[j], d.Assume.Lipschitz[j], d.robots.pins[j]
	if len(pins) == 0 {
		return limit
	}
	direction := function[:len(function)-1]
	best, off, least := -1, limit, limit+floats.Norm(direction, 2)
	consider := func(i int) {
		w := &pins[i]
		own := w.off + slope*floats.Distance(w.centre, q, 2)
		if own > least {
			return
		}
		total := own + floats.Distance(direction, w.function[:len(direction)], 2)
		if total < least || total == least && i < best {
			best, off, least = i, own, total
		}
	}
	consider(d.nearest[j])
	// The pins are sorted by this joint's position, which bounds their distance from below.
	start, _ := slices.BinarySearchFunc(pins, q[j], func(w pin, x float64) int { return cmp.Compare(w.centre[j], x) })
	for i := start; i < len(pins) && slope*(pins[i].centre[j]-q[j]) < least; i++ {
		consider(i)
	}
	for i := start - 1; i >= 0 && slope*(q[j]-pins[i].centre[j]) < least; i-- {
		consider(i)
	}
	if best >= 0 {
		d.nearest[j] = best
		floats.Sub(function, pins[best].function)
	}
	return off
}

// pin is a slab as a statement about r: r(centre) is minus a function of z, give or take off.
type pin struct {
	function, centre []float64
	off              float64
}

func gatherPins(p *Problem) [][]pin {
	all := make([][]pin, len(p.Model.Joints))
	for _, slab := range p.Set.Slabs {
		j := slab.Joint
		if p.Assume.Residual[j] == 0 {
			continue
		}
		function := make([]float64, len(slab.Row)+1)
		p.Set.ToZ(function[:len(slab.Row)], slab.Row)
		function[len(slab.Row)] = floats.Dot(slab.Row, p.Set.Centre()) - slab.Torque.Centre()
		all[j] = append(all[j], pin{function, slab.Centre, slab.Torque.Radius() + p.Assume.Lipschitz[j]*slab.Spread})
	}
	for j, list := range all {
		slices.SortStableFunc(list, func(a, b pin) int { return cmp.Compare(a.centre[j], b.centre[j]) })
	}
	return all
}

// absDot is Σ |weights|·sizes.
func absDot(weights, sizes []float64) (sum float64) {
	for i, weight := range weights {
		sum += math.Abs(weight) * sizes[i]
	}
	return sum
}
