package funnel

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"pss_control/certifier/interval"
	"pss_control/robot"
)

// effort bounds the torque M·y with which the feedback answers a disturbing torque τ (Lemma 5). Bounding each y and
// multiplying by |M| would give |M|·|W|·|τ|, although the answer is about τ itself. So it is bounded as the sum
// of M·K·W·τ over the lags, with the feedback's kernel K as straight lines between its values at whole cells.
type effort struct {
	*proof
	// Over the closed cells, weighted holds each entry of W times τ's radius, and centres each joint's W times τ's centre.
	weighted, centres [][]float64
	torques           [2][]interval.Interval // τ on the latest two cells
	inverse           []float64              // W on the latest closed cell
	mass              []float64
	// So far, push bounds each joint's W·τ, and drift what W's change between neighbouring cells adds to that.
	push, drift []float64

	// For the next cell: the share of the older lags, and the weight of the latest torques.
	older, latest []float64
	// recent bounds M·y on the cells from which a command may still act, and bounds on each closed cell.
	recent []float64
	bounds [][]float64

	products [][]float64
	sum      []float64
}

func newEffort(p *proof) *effort {
	n := p.joints
	vector := func(length int) []float64 { return make([]float64, length) }
	return &effort{
		proof: p, weighted: make([][]float64, n*n), centres: make([][]float64, n),
		torques: [2][]interval.Interval{make([]interval.Interval, n), make([]interval.Interval, n)},
		push:    vector(n), drift: vector(n), older: vector(n), latest: vector(n * n), recent: vector(n),
		bounds: make([][]float64, n), products: make([][]float64, n),
	}
}

// lookBack prepares a cell. A triangle of lag ℓ ≥ 2 spans three closed cells.
func (e *effort) lookBack(c *cell) {
	n, closed := e.joints, len(e.bounds[0])
	if closed == 0 {
		e.inverse, e.mass = slices.Clone(c.inverse), slices.Clone(c.mass)
	}
	count := 0
	for i := range n {
		count = max(count, min(len(e.history[i].kernels[outFeedback].triangles)-2, len(e.weighted[i*n])))
	}
	e.answerCentres(c)
	e.sum = slices.Grow(e.sum[:0], count)[:count]
	for k := range n {
		for i := range n {
			e.products[i] = e.product(e.products[i], i, k, count)
		}
		for j := range n {
			clear(e.sum)
			for i, entry := range c.row(c.mass, j) {
				floats.AddScaled(e.sum, entry, e.products[i])
			}
			e.older[j] += floats.Norm(e.sum, 1)
			e.latest[j*n+k] = e.latestWeight(c, j, k)
		}
	}
	e.lookAtRecent(c)
}

// answerCentres starts the older lags' share with the answer to the torques' centres, which keeps its signs.
func (e *effort) answerCentres(c *cell) {
	var feedback [robot.MaxJoints]float64
	for i, centres := range e.centres {
		triangles := e.history[i].kernels[outFeedback].triangles
		feedback[i] = convolve(triangles[:len(triangles)-1], centres)
	}
	for j := range e.older {
		e.older[j] = math.Abs(floats.Dot(c.row(c.mass, j), feedback[:e.joints]))
	}
}

// product is joint i's kernel times the history of Wᵢₖ times τₖ's radius, over that many of the older lags.
func (e *effort) product(out []float64, i, k, count int) []float64 {
	out = slices.Grow(out[:0], count)[:count]
	triangles, history := e.history[i].kernels[outFeedback].triangles, e.weighted[i*e.joints+k]
	triangles = triangles[:len(triangles)-2]
	own := min(count, len(triangles))
	clear(out[:count-own])
	floats.MulTo(out[count-own:], triangles[len(triangles)-own:], history[len(history)-own:])
	return out
}

// latestWeight is that of the torque τₖ in joint j's feedback torque, through the two shortest lags.
func (e *effort) latestWeight(c *cell, j, k int) float64 {
	var now, before float64
	for i, entry := range c.row(c.mass, j) {
		triangles := e.history[i].kernels[outFeedback].triangles
		now += entry * last(triangles) * c.inverse[i*e.joints+k]
		before += entry * triangles[len(triangles)-2] * e.inverse[i*e.joints+k]
	}
	return math.Abs(now) + math.Abs(before)
}

// lookAtRecent carries the latest cells' bounds over to this cell's mass matrix.
func (e *effort) lookAtRecent(c *cell) {
	closed := len(e.bounds[0])
	clear(e.recent)
	for j := 0; j < e.joints && closed > 0; j++ {
		change := 0.0
		for i, entry := range c.row(c.mass, j) {
			change += math.Abs(entry-e.mass[j*e.joints+i]) * e.history[i].kernels[outFeedback].total * e.push[i]
		}
		for m := max(closed-e.memory, 0); m < closed; m++ {
			e.bounds[j][m] += change
			e.recent[j] = max(e.recent[j], e.bounds[j][m])
		}
	}
}

// pushOn updates a joint's push and drift with the cell's own torques.
func (e *effort) pushOn(t *tube, c *cell, i int) (push, drift float64) {
	for k, w := range c.row(c.inverse, i) {
		torque := t.joint[k].guess.Load.Hull(e.torques[0][k]).Size()
		push += math.Abs(w) * torque
		drift += math.Abs(w-e.inverse[i*e.joints+k]) * torque
	}
	return max(push, e.push[i]), max(drift, e.drift[i])
}

// spanned encloses a joint's τ on this cell and the two before it.
func (e *effort) spanned(t *tube, j int) interval.Interval {
	return t.joint[j].guess.Load.Hull(e.torques[0][j]).Hull(e.torques[1][j])
}

// bound is a joint's answer on the cell, for the tube's guess.
func (e *effort) bound(t *tube, c *cell, out []float64) {
	copy(out, e.older)
	for i := range e.joints {
		kernel := &e.history[i].kernels[outFeedback]
		push, drift := e.pushOn(t, c, i)
		rest := kernel.offTriangles*push + (kernel.total+kernel.offTriangles)*drift
		torque := e.spanned(t, i).Size()
		for j := range out {
			out[j] += math.Abs(c.mass[j*e.joints+i])*rest + e.latest[j*e.joints+i]*torque
		}
	}
}

// record ends a cell with the bounds of the tube's guess.
func (e *effort) record(t *tube, c *cell, bounds []float64) {
	n := e.joints
	for i := range n {
		e.push[i], e.drift[i] = e.pushOn(t, c, i)
		e.bounds[i] = remember(e.bounds[i], bounds[i], e.memory)
	}
	// The entries are for the cell before this one, which this one's torque completes.
	for i := range n {
		centre, lags := 0.0, e.history[i].lags
		for k := range n {
			torque := e.spanned(t, k)
			centre += e.inverse[i*n+k] * torque.Centre()
			e.weighted[i*n+k] = remember(e.weighted[i*n+k], e.inverse[i*n+k]*torque.Radius(), lags)
		}
		e.centres[i] = remember(e.centres[i], centre, lags)
	}
	for k := range n {
		e.torques[0][k], e.torques[1][k] = t.joint[k].guess.Load, e.torques[0][k]
	}
	copy(e.inverse, c.inverse)
	copy(e.mass, c.mass)
}
