package control

import (
	"math"
	"slices"
	"sort"
)

const (
	// Rows further apart than this are poses to visit, and not samples of a smooth motion, s.
	sparseSpacing = 0.2501
	// Knots are first tried this far apart: closer ones turn a file's rounding into acceleration, s.
	coarseSpacing = 0.1
)

// restraints are ever tighter limits on how far a knot's Bézier control points reach into a step, as a share of it.
// The first admits a cubic start from rest. Under the last, the control points and so the quintic are monotone.
var restraints = [...]float64{math.Inf(1), 1.2, 0.8, 0.5}

// curve fits one joint's rows. It keeps as few as knots as reproduce the others to within their rounding.
type curve struct {
	t, q, v, a            []float64 // the rows; v and a may be nil
	resolution, tolerance float64
	resting               []bool // by step
	settle                bool   // an end at zero speed has no acceleration either

	rows          []int // those that are knots
	times, values []float64
	knots         []knot
}

func newCurve(times []float64, columns [3][]float64, settle bool) *curve {
	c := &curve{t: times, q: columns[0], v: columns[1], a: columns[2], settle: settle}
	c.resting = make([]bool, len(times)-1)
	c.resolution = resolution(c.q)
	c.tolerance = min(max(2*c.resolution, minMisfit), maxMisfit)
	return c
}

// span is the duration of step k, which goes from row k to the next.
func (c *curve) span(k int) float64 { return c.t[k+1] - c.t[k] }

// smooth reports whether step k exists, and is a sample of a motion.
func (c *curve) smooth(k int) bool {
	return k >= 0 && k < len(c.resting) && !c.resting[k] && c.span(k) <= sparseSpacing
}

// rests reports whether a rest begins, goes on or ends at a row.
func (c *curve) rests(row int) bool {
	return row > 0 && c.resting[row-1] || row < len(c.resting) && c.resting[row]
}

func (c *curve) piece(i int) quintic { return join(c.knots[i], c.knots[i+1], c.times[i+1]-c.times[i]) }

// at is the fitted curve at a row.
func (c *curve) at(row int) knot {
	i := sort.SearchInts(c.rows, row)
	if c.rows[i] == row {
		return c.knots[i]
	}
	piece := c.piece(i - 1)
	return piece.at(c.t[row] - c.times[i-1])
}

// fit halves each piece that misses a row, until none does.
func (c *curve) fit() {
	c.rows = c.coarseRows()
	for {
		c.shape()
		finer := []int{0}
		for i, to := range c.rows[1:] {
			if c.misses(i) {
				finer = append(finer, (c.rows[i]+to)/2)
			}
			finer = append(finer, to)
		}
		if len(finer) == len(c.rows) {
			return
		}
		c.rows = finer
	}
}

// coarseRows returns the ends of each rest and of each sparse step, and rows spread evenly between.
func (c *curve) coarseRows() []int {
	const leastPieces = 8 // in a short move, so that its derivatives can be estimated
	rows := []int{0}
	for from := 0; from < len(c.resting); {
		to := from + 1
		for to < len(c.resting) && (c.smooth(from) && c.smooth(to) || c.resting[from] && c.resting[to]) {
			to++
		}
		spacing := min(coarseSpacing, (c.t[to]-c.t[from])/leastPieces)
		for k := from + 1; k < to && c.smooth(from); k++ {
			if c.t[k]-c.t[rows[len(rows)-1]] > 0.99*spacing && c.t[to]-c.t[k] > spacing/2 {
				rows = append(rows, k)
			}
		}
		rows, from = append(rows, to), to
	}
	return rows
}

// misses reports whether piece i strays from the rows that it skips.
func (c *curve) misses(i int) bool {
	from, to := c.rows[i], c.rows[i+1]
	if to == from+1 || c.resting[from] {
		return false
	}
	piece := c.piece(i)
	for k := from; k < to; k++ {
		since := c.t[k] - c.t[from]
		if math.Abs(piece.at(since).q-c.q[k]) > c.tolerance {
			return true
		}
		for quarter := 1.0; quarter < 4 && c.v == nil; quarter++ {
			q := piece.at(since + quarter*c.span(k)/4).q
			outside := max(min(c.q[k], c.q[k+1])-q, q-max(c.q[k], c.q[k+1])) - c.tolerance
			if outside > 0 && outside > peakRise(c.t, c.q, k, true) {
				return true
			}
		}
	}
	return false
}

// shape gives each knot its derivatives.
func (c *curve) shape() {
	c.times, c.values, c.knots = pick(c.t, c.rows), pick(c.q, c.rows), make([]knot, len(c.rows))
	velocities := pick(c.v, c.rows)
	for i, row := range c.rows {
		k := &c.knots[i]
		k.q = c.q[row]
		switch {
		case c.rests(row):
			if row > 0 && c.resting[row-1] {
				k.q = c.knots[i-1].q // and not a digit of the arithmetic beside it
			}
		case c.a != nil:
			k.v, k.a = c.v[row], c.a[row]
		case c.v != nil:
			k.v, k.a = c.v[row], c.accelerationAt(i, velocities)
		default:
			k.v, k.a = c.derivativesAt(i)
		}
		c.settleEnd(i)
	}
	if c.v == nil {
		c.restrain()
	}
}

func (c *curve) settleEnd(i int) {
	k := &c.knots[i]
	if c.settle && (i == 0 || i == len(c.knots)-1) && math.Abs(k.v) < minMisfit {
		k.v, k.a = 0, 0
	}
}

func pick(values []float64, rows []int) (picked []float64) {
	for _, row := range rows {
		if values != nil {
			picked = append(picked, values[row])
		}
	}
	return picked
}

// slope is the mean speed of piece i.
func (c *curve) slope(i int) float64 {
	return (c.values[i+1] - c.values[i]) / (c.times[i+1] - c.times[i])
}

// stencil returns the nearest seven knots, or fewer, that lie on one smooth stretch with knot i.
func (c *curve) stencil(i int) (from, to int) {
	const size = 7
	from, to = i, i+1
	for to-from < size {
		left := from > 0 && c.smooth(c.rows[from]-1)
		right := c.smooth(c.rows[to-1])
		switch {
		case left && (!right || i-from < to-i):
			from--
		case right:
			to++
		default:
			return from, to
		}
	}
	return from, to
}

// derivativesAt estimates the velocity and acceleration at knot i from the positions.
func (c *curve) derivativesAt(i int) (v, a float64) {
	// restingShare of the next piece's mean speed is as near to zero as an estimate at an end comes.
	const restingShare = 0.25
	from, to := c.stencil(i)
	end := i == 0 || i == len(c.rows)-1
	switch {
	case end && to-from < 3:
		return 0, 0 // poses are visited from rest to rest
	case !end && (from == i || to == i+1):
		from, to = i-1, i+2
	}
	v, a = differentiate(c.times[from:to], c.values[from:to], i-from)
	if end && math.Abs(v) < restingShare*math.Abs(c.slope(min(i, len(c.rows)-2))) {
		v = 0
	}
	return v, a
}

// accelerationAt estimates the acceleration at knot i from the velocities where the motion is smooth.
// Elsewhere it is the gentler of those of the two cubics that meet there.
func (c *curve) accelerationAt(i int, velocities []float64) float64 {
	var cubics []float64
	sparse, shortest := false, math.Inf(1)
	for _, other := range []int{i - 1, i + 1} {
		if other >= 0 && other < len(c.rows) {
			h := c.times[other] - c.times[i]
			cubics = append(cubics, (6*c.slope(min(i, other))-4*velocities[i]-2*velocities[other])/h)
			sparse, shortest = sparse || math.Abs(h) > sparseSpacing, min(shortest, math.Abs(h))
		}
	}
	low, high := slices.Min(cubics), slices.Max(cubics)
	if !sparse {
		from, to := c.stencil(i)
		a, _ := differentiate(c.times[from:to], velocities[from:to], i-from)
		margin := max(-low, high)/4 + 6*c.tolerance/(shortest*shortest) // the cubics' own error, and rounding
		if a >= high-margin && a <= low+margin {
			return a
		}
	} else if velocities[i] == 0 {
		return 0
	}
	return min(max(0, low), high)
}

// differentiate returns the first two derivatives, at point i, of the polynomial through the points.
func differentiate(times, values []float64, i int) (first, second float64) {
	for k := range times {
		if k == i {
			continue
		}
		// The Lagrange polynomial of point k is (t − tᵢ)·g(t); weight is g(tᵢ), and growth is g′/g there.
		weight, growth := 1/(times[k]-times[i]), 0.0
		for m := range times {
			if m != i && m != k {
				weight *= (times[i] - times[m]) / (times[k] - times[m])
				growth += 1 / (times[i] - times[m])
			}
		}
		first += weight * (values[k] - values[i])
		second += 2 * weight * growth * (values[k] - values[i])
	}
	return first, second
}

// restrain limits the derivatives at both ends of each piece that turns back where its rows do not.
func (c *curve) restrain() {
	levels := make([]int, len(c.knots))
	pending := make([]int, len(c.knots)-1)
	for i := range pending {
		pending[i] = i
	}
	for next := 0; next < len(pending); next++ {
		i := pending[next]
		level := min(levels[i], levels[i+1]) + 1
		if level == len(restraints) || !c.turnsBack(i) {
			continue
		}
		for k := i; k <= i+1; k++ {
			levels[k] = max(levels[k], level)
			c.limit(k, restraints[levels[k]])
		}
		pending = append(pending, max(i-1, 0), i, min(i+1, len(c.knots)-2))
	}
}

// turnsBack reports whether piece i goes against its rows by more than the rounding of a smooth peak.
func (c *curve) turnsBack(i int) bool {
	const (
		samples  = 32
		rounding = 1e-12 // of the arithmetic, relative to the step
	)
	from, to := c.rows[i], c.rows[i+1]
	step := c.values[i+1] - c.values[i]
	for k := from; k < to; k++ {
		change := c.q[k+1] - c.q[k]
		if change != 0 && change*step <= 0 {
			return false // the rows turn too, and hold the piece to them
		}
	}
	piece, h := c.piece(i), c.times[i+1]-c.times[i]
	back := 0.0
	for sample := range samples + 1 {
		v := piece.at(h * float64(sample) / samples).v
		back += max(0, -math.Copysign(1, step)*v) * h / samples
	}
	return back > rounding*math.Abs(step) && back > peakRise(c.times, c.values, i, to == from+1)
}

// limit keeps the control points of knot i in order, and within a share of the step on each side.
// Towards a neighbour h seconds away, they lie h·v/5 and 2h·v/5 + h²·a/20 from the knot.
func (c *curve) limit(i int, share float64) {
	k := &c.knots[i]
	neighbours := []int{i - 1, i + 1}
	neighbours = slices.DeleteFunc(neighbours, func(other int) bool { return other < 0 || other == len(c.knots) })
	clamp := func(x, a, b float64) float64 { return min(max(x, min(a, b)), max(a, b)) }
	for _, other := range neighbours {
		k.v = clamp(k.v, 0, 2.5*share*c.slope(min(i, other)))
	}
	for _, other := range neighbours {
		h := c.times[other] - c.times[i]
		k.a = clamp(k.a, -4*k.v/h, (20*share*c.slope(min(i, other))-8*k.v)/h)
	}
	c.settleEnd(i)
}
