package certifier

import (
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"pss_control/internal/rows"
)

// ErrEmpty means that no point satisfies all rows.
var ErrEmpty = errors.New("the constraints contradict each other")

const (
	// feasibility is the violation that counts as none, relative to the size of a row's bounds.
	feasibility = 1e-9
	// smallestPivot keeps the basis well conditioned, relative to the largest entry.
	smallestPivot = 1e-9
	// rounding covers the floating-point error of a bound, relative to the size of its terms.
	rounding = 1e-12
	// scanGroups is how many of the most violated rows one pass over all rows adds to the working set.
	scanGroups = 96
)

// LP maximises c·x subject to Low[i] ≤ row i·x ≤ High[i] and |x[k]| ≤ box, for
// many rows and few variables, by the dual simplex method with bound flipping.
//
// Every row has two sides, so any basis is dual feasible. That makes warm starts
// free, for new objectives and new bounds alike, and makes every iterate a valid
// bound: for any y, c·x ≤ Σ y[i]·(High[i] or Low[i]) + box·‖c − Σ y[i]·row i‖₁.
type LP struct {
	Low, High []float64 // the caller may change these between calls
	// X is the last iterate, which is optimal unless the iteration limit was hit. It is padded with zeros.
	X []float64

	width   int
	box     float64
	rows    []float64 // the caller's, then the box's, each padded like X
	length  []float64 // of each row
	scale   []float64 // 1/length
	all     []int     // 0, 1, 2, …
	basis   []int
	inverse []float64 // row k holds column k of the basis's inverse
	upper   []bool    // which side of each basis row is active
	working []int     // the rows that are priced at each step
	pivots  int

	y, alpha, padded, values []float64
	breaks                   []breakpoint
}

type breakpoint struct {
	at float64
	k  int
}

// NewLP takes a row-major matrix of that width. Low and High start at zero.
func NewLP(matrix []float64, width int, box float64) *LP {
	own, stride := len(matrix)/width, rows.Width(width)
	count := own + width
	lp := &LP{
		width: width, box: box, rows: make([]float64, count*stride), Low: make([]float64, count), High: make([]float64, count),
		X: make([]float64, stride), basis: make([]int, width), inverse: make([]float64, width*stride), upper: make([]bool, width),
		y: make([]float64, width), alpha: make([]float64, width), padded: make([]float64, stride),
	}
	for i := range count {
		if i < own {
			copy(lp.row(i), matrix[i*width:(i+1)*width])
		} else {
			lp.row(i)[i-own], lp.Low[i], lp.High[i] = 1, -box, box
		}
		length := max(math.Sqrt(floats.Dot(lp.row(i), lp.row(i))), 1e-100)
		lp.all, lp.length, lp.scale = append(lp.all, i), append(lp.length, length), append(lp.scale, 1/length)
	}
	lp.Reset()
	return lp
}

func (lp *LP) row(i int) []float64    { return lp.rows[i*len(lp.X) : (i+1)*len(lp.X)] }
func (lp *LP) column(k int) []float64 { return lp.inverse[k*len(lp.X) : (k+1)*len(lp.X)] }

// Fork returns an LP with the same rows and bounds, and a basis of its own.
func (lp *LP) Fork() *LP {
	fork := *lp
	for _, state := range []*[]float64{&fork.X, &fork.inverse, &fork.y, &fork.alpha, &fork.padded} {
		*state = slices.Clone(*state)
	}
	fork.basis, fork.upper, fork.working, fork.breaks, fork.values = slices.Clone(lp.basis), slices.Clone(lp.upper), nil, nil, nil
	return &fork
}

// Reset returns to the basis of the box, so that the next result does not depend on earlier ones.
func (lp *LP) Reset() {
	clear(lp.inverse)
	for k := range lp.basis {
		lp.basis[k], lp.column(k)[k] = len(lp.Low)-lp.width+k, 1
	}
	lp.pivots, lp.working = 0, lp.working[:0]
}

// refactor recomputes the inverse, before rounding builds up in it.
func (lp *LP) refactor() {
	basis := mat.NewDense(lp.width, lp.width, nil)
	for k, i := range lp.basis {
		basis.SetCol(k, lp.row(i)[:lp.width])
	}
	if lp.pivots = 0; basis.Inverse(basis) != nil {
		lp.Reset()
		return
	}
	for k := range lp.basis {
		copy(lp.column(k), basis.RawRowView(k))
	}
}

// multipliers writes the y with Σ y[k]·(basis row k) = c.
func (lp *LP) multipliers(y, c []float64) {
	clear(lp.padded[copy(lp.padded, c):])
	rows.Dots(y, lp.inverse, lp.all[:lp.width], lp.padded)
}

// Maximise returns an upper bound on c·x, which is the maximum unless the
// iteration limit was hit, or ErrEmpty.
func (lp *LP) Maximise(c []float64) (float64, error) {
	if lp.pivots > 500 {
		lp.refactor()
	}
	lp.multipliers(lp.y, c)
	for k, size := 0, floats.Norm(lp.y, 1)+1e-300; k < lp.width; k++ {
		// A slight tilt of the objective breaks ties, on which the method could cycle.
		lp.y[k] += math.Copysign(size*1e-11*(1+float64(k*37%64)/64), lp.y[k])
		lp.upper[k] = lp.y[k] > 0
	}
	lp.locate()
	for range 200 + 60*lp.width {
		entering := lp.worst(lp.working)
		if entering < 0 {
			lp.locate()
			lp.scan()
			if entering = lp.worst(lp.working); entering < 0 {
				break
			}
		}
		if !lp.pivot(entering) {
			return 0, ErrEmpty
		}
	}
	return lp.bound(c), nil
}

// locate computes the basis's vertex afresh.
func (lp *LP) locate() {
	clear(lp.X)
	for k, i := range lp.basis {
		floats.AddScaled(lp.X, lp.side(i, lp.upper[k]), lp.column(k))
	}
}

func (lp *LP) side(i int, upper bool) float64 {
	if upper {
		return lp.High[i]
	}
	return lp.Low[i]
}

func (lp *LP) slack(i int) float64 {
	return feasibility * (math.Abs(lp.Low[i]) + math.Abs(lp.High[i]) + 1e-3)
}

// worst returns the one of those rows that X is furthest outside of, or −1.
func (lp *LP) worst(among []int) int {
	lp.values = slices.Grow(lp.values[:0], len(among))[:len(among)]
	rows.Dots(lp.values, lp.rows, among, lp.X)
	found, furthest := -1, 0.0
	values, lows, highs, scale := lp.values[:len(among)], lp.Low, lp.High[:len(lp.Low)], lp.scale[:len(lp.Low)]
	for at, i := range among {
		if value := values[at]; value > highs[i] || value < lows[i] {
			if excess := max(value-highs[i], lows[i]-value); excess*scale[i] > furthest && excess > lp.slack(i) && !slices.Contains(lp.basis, i) {
				found, furthest = i, excess*scale[i]
			}
		}
	}
	return found
}

// scan adds the most violated row of each group of rows to the working set.
func (lp *LP) scan() {
	// Rows that were useful of late stay, since the next objective is usually close to this one.
	lp.working = slices.Delete(lp.working, 0, max(len(lp.working)-4*lp.width-60, 0))
	for group := range slices.Chunk(lp.all, len(lp.all)/min(scanGroups, 8*lp.width)+1) {
		if i := lp.worst(group); i >= 0 {
			lp.working = append(lp.working, i)
		}
	}
}

// pivot raises the entering row's multiplier for as long as the bound falls. It fails if that is for ever.
func (lp *LP) pivot(entering int) bool {
	value := floats.Dot(lp.row(entering), lp.X)
	above := value > lp.High[entering]
	excess, largest := value-lp.side(entering, above), 0.0
	lp.multipliers(lp.alpha, lp.row(entering))
	for k, i := range lp.basis {
		if size := math.Abs(lp.alpha[k]) * lp.length[i]; size > largest {
			largest = size
		}
	}
	lp.breaks = lp.breaks[:0]
	for k, alpha := range lp.alpha {
		if (alpha > 0) == (above == lp.upper[k]) && math.Abs(alpha)*lp.length[lp.basis[k]] > smallestPivot*largest {
			lp.breaks = append(lp.breaks, breakpoint{math.Abs(lp.y[k] / alpha), k})
		}
	}
	for len(lp.breaks) > 0 { // few are passed, so selecting beats sorting
		first := 0
		for at, point := range lp.breaks {
			if point.at < lp.breaks[first].at {
				first = at
			}
		}
		point := lp.breaks[first]
		k, i := point.k, lp.basis[point.k]
		if flip := lp.side(i, !lp.upper[k]) - lp.side(i, lp.upper[k]); math.Abs(excess)-math.Abs(flip*lp.alpha[k]) > lp.slack(entering)/2 {
			floats.AddScaled(lp.X, flip, lp.column(k))
			excess, lp.upper[k], lp.breaks = excess+flip*lp.alpha[k], !lp.upper[k], slices.Delete(lp.breaks, first, first+1)
			continue
		}
		step := math.Copysign(point.at, excess)
		floats.AddScaled(lp.y, -step, lp.alpha)
		floats.ScaleTo(lp.padded, 1/lp.alpha[k], lp.column(k))
		rows.SubtractOuter(lp.inverse, lp.alpha, lp.padded)
		copy(lp.column(k), lp.padded)
		floats.AddScaled(lp.X, -excess, lp.padded)
		lp.working[slices.Index(lp.working, entering)] = i
		lp.y[k], lp.upper[k], lp.basis[k] = step, above, entering
		lp.pivots++
		return true
	}
	return false
}

// bound evaluates the dual bound from the original rows, so that no error of the iteration can make it too small.
func (lp *LP) bound(c []float64) (bound float64) {
	lp.multipliers(lp.y, c)
	rest, size := lp.padded, 0.0 // it holds c
	for k, i := range lp.basis {
		y := lp.y[k]
		term := y * lp.side(i, y > 0)
		bound, size = bound+term, size+math.Abs(term)+1e-2*lp.box*math.Abs(y)*lp.length[i]
		floats.AddScaled(rest, -y, lp.row(i))
	}
	bound += lp.box*floats.Norm(rest, 1) + rounding*size
	if trivial := lp.box * floats.Norm(c, 1) * (1 + rounding); !(bound < trivial) {
		return trivial // also where the iteration broke down
	}
	return bound
}

// leansOnBox reports whether the latest maximum would be larger in a larger box.
func (lp *LP) leansOnBox() bool {
	for k, i := range lp.basis {
		if i >= len(lp.Low)-lp.width && math.Abs(lp.y[k]) > 1e-9 {
			return true
		}
	}
	return false
}
