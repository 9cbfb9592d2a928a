package certifier

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"pss_control/control"
)

// The outputs of a joint's error dynamics, ë = −kp·e − kd·ė + d.
const (
	outError    = iota // e
	outRate            // ė
	outFeedback        // kp·e + kd·ė
	outputs
)

// forgotten is the share of an impulse's √V below which its response is bounded as a whole.
const forgotten = 1e-5

// response bounds one joint's outputs on each cell, from bounds on d in that cell and the earlier ones (Lemma 4).
type response struct {
	// weights[o], read backwards, bounds what a unit of d in the cell 0, 1, 2, … before adds to output o.
	weights [outputs][]float64
	tail    [outputs]float64   // the same for all cells before those, together
	free    [outputs][]float64 // the response to the start set, per cell
	start   [outputs]float64   // the start set's extent
}

func newResponse(clf *control.CLF, kp, kd, startLevel, cell float64, cells int) *response {
	var step mat.Dense
	step.Exp(mat.NewDense(2, 2, []float64{0, cell, -kp * cell, -kd * cell}))
	advance := func(g [2]float64) [2]float64 { // g·Φ(cell)
		return [2]float64{g[0]*step.At(0, 0) + g[1]*step.At(1, 0), g[0]*step.At(0, 1) + g[1]*step.At(1, 1)}
	}
	derive := func(g [2]float64) [2]float64 { return [2]float64{-kp * g[1], g[0] - kd*g[1]} }
	extent := func(g [2]float64) float64 { return clf.Extent(g[0], g[1]) }
	r := &response{}
	for o, g := range [outputs][2]float64{{1, 0}, {0, 1}, {kp, kd}} {
		// Undisturbed, V never grows. So on a cell, |y″| ≤ extent(g·A²)·√V at its start, and y is within cell²/8 of that from its chord.
		bend, whole := extent(derive(derive(g)))*cell*cell/8, extent(g)
		r.start[o] = math.Sqrt(startLevel) * whole
		e, rate, previous := [2]float64{1, 0}, [2]float64{0, 1}, 0.0
		for m, open := 0, true; m < cells; m++ {
			next, impulse := advance(g), math.Sqrt(clf.Value(e[1], rate[1]))
			decayed := math.Exp(-clf.Rate * cell * float64(m) / 2)
			r.free[o] = append(r.free[o], math.Sqrt(startLevel)*(max(extent(g), extent(next))+bend*decayed))
			if open {
				peak := max(math.Abs(g[1]), math.Abs(next[1])) + bend*impulse
				r.weights[o], previous = append(r.weights[o], cell*max(peak, previous)), peak
				if open = impulse > forgotten; !open {
					r.tail[o] = whole * impulse * 2 / clf.Rate
				}
				e, rate = advance(e), advance(rate)
			}
			if g = next; extent(g) < 1e-100 { // keeps clear of subnormal numbers
				g = [2]float64{}
			}
		}
		slices.Reverse(r.weights[o])
	}
	return r
}

// forced bounds output o in the last cell of the history, for a start at rest. Worst bounds the whole history.
func (r *response) forced(o int, history []float64, worst float64) float64 {
	weights := r.weights[o]
	count := min(len(weights), len(history))
	return floats.Dot(weights[len(weights)-count:], history[len(history)-count:]) + r.tail[o]*worst
}

// own is the weight of a cell on itself.
func (r *response) own(o int) float64 { return r.weights[o][len(r.weights[o])-1] }
