package certifier

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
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
	scanGroups = 48
)

// LP maximises c·x subject to Low[i] ≤ row i·x ≤ High[i] and |x[k]| ≤ box, for
// many rows and few variables, by the dual simplex method with bound flipping.
//
// Every row has two sides, so any basis is dual feasible. That makes warm starts
// free, for new objectives and new bounds alike, and makes every iterate a valid
// bound: for any y, c·x ≤ Σ y[i]·(High[i] or Low[i]) + box·‖c − Σ y[i]·row i‖₁.
type LP struct {
	Low, High []float64 // the caller may change these between calls
	// X is the last iterate, which is optimal unless the iteration limit was hit.
	X []float64

	width    int
	box      float64
	rows     []float64 // the caller's, then the box's
	scale    []float64 // 1/‖row‖
	basis    []int
	inverse  []float64 // row k holds column k of the basis's inverse
	y, alpha []float64
	upper    []bool
	working  []int
	breaks   []breakpoint
	pivots   int
}

type breakpoint struct {
	at float64
	k  int
}

// NewLP takes rows of that width. Low and High start at zero.
func NewLP(rows []float64, width int, box float64) *LP {
	count := len(rows) / width
	lp := &LP{
		width: width, box: box, rows: append(slices.Clip(rows), make([]float64, width*width)...),
		Low: make([]float64, count+width), High: make([]float64, count+width), X: make([]float64, width),
		basis: make([]int, width), inverse: make([]float64, width*width),
		y: make([]float64, width), alpha: make([]float64, width), upper: make([]bool, width),
	}
	for k := range width {
		lp.row(count + k)[k], lp.Low[count+k], lp.High[count+k] = 1, -box, box
	}
	for i := range lp.Low {
		lp.scale = append(lp.scale, 1/max(floats.Norm(lp.row(i), 2), 1e-100))
	}
	lp.Reset()
	return lp
}

func (lp *LP) row(i int) []float64    { return lp.rows[i*lp.width : (i+1)*lp.width] }
func (lp *LP) column(k int) []float64 { return lp.inverse[k*lp.width : (k+1)*lp.width] }

// Reset returns to the basis of the box, so that the next result does not depend on earlier ones.
func (lp *LP) Reset() {
	clear(lp.inverse)
	for k := range lp.basis {
		lp.basis[k], lp.column(k)[k] = len(lp.Low)-lp.width+k, 1
	}
	lp.pivots = 0
}

// refactor recomputes the inverse, before rounding builds up in it.
func (lp *LP) refactor() {
	basis := mat.NewDense(lp.width, lp.width, nil)
	for k, i := range lp.basis {
		basis.SetCol(k, lp.row(i))
	}
	if lp.pivots = 0; mat.NewDense(lp.width, lp.width, lp.inverse).Inverse(basis) != nil {
		lp.Reset()
	}
}

// Maximise returns an upper bound on c·x, which is the maximum unless the
// iteration limit was hit, or ErrEmpty.
func (lp *LP) Maximise(c []float64) (float64, error) {
	if lp.pivots > 100 {
		lp.refactor()
	}
	for k := range lp.y {
		lp.y[k] = floats.Dot(lp.column(k), c)
	}
	for k, size := 0, floats.Norm(lp.y, 1)+1e-300; k < lp.width; k++ {
		// A slight tilt of the objective breaks ties, on which the method could cycle.
		lp.y[k] += math.Copysign(size*1e-11*(1+math.Mod(0.618*float64(k), 1)), lp.y[k])
		lp.upper[k] = lp.y[k] > 0
	}
	lp.working = lp.working[:0]
	for range 200 + 60*lp.width {
		clear(lp.X)
		for k, i := range lp.basis {
			floats.AddScaled(lp.X, lp.side(i, lp.upper[k]), lp.column(k))
		}
		entering, excess := lp.price()
		if entering < 0 {
			lp.scan()
			if entering, excess = lp.price(); entering < 0 {
				break
			}
		}
		if !lp.pivot(entering, excess) {
			return 0, ErrEmpty
		}
	}
	return lp.bound(c), nil
}

func (lp *LP) side(i int, upper bool) float64 {
	if upper {
		return lp.High[i]
	}
	return lp.Low[i]
}

// excess is by how much X breaks row i: positive above it, negative below it.
func (lp *LP) excess(i int, value float64) float64 {
	low, high := lp.Low[i], lp.High[i]
	switch slack := feasibility * (math.Abs(low) + math.Abs(high) + 1e-3); {
	case value > high+slack:
		return value - high
	case value < low-slack:
		return value - low
	}
	return 0
}

// price returns the most violated row of the working set, or −1.
func (lp *LP) price() (entering int, excess float64) {
	entering, worst := -1, 0.0
	for _, i := range lp.working {
		if e := lp.excess(i, floats.Dot(lp.row(i), lp.X)); math.Abs(e)*lp.scale[i] > worst && !slices.Contains(lp.basis, i) {
			entering, excess, worst = i, e, math.Abs(e)*lp.scale[i]
		}
	}
	return entering, excess
}

// scan adds the most violated row of each group of rows to the working set.
func (lp *LP) scan() {
	count := len(lp.Low)
	for from, size := 0, count/scanGroups+1; from < count; from += size {
		found, worst := -1, 0.0
		for i := from; i < min(from+size, count); i++ {
			var value float64
			if lp.width == 2 { // a call would cost more than the sum
				value = lp.rows[2*i]*lp.X[0] + lp.rows[2*i+1]*lp.X[1]
			} else {
				value = floats.Dot(lp.row(i), lp.X)
			}
			if (math.Abs(2*value-lp.Low[i]-lp.High[i])-lp.High[i]+lp.Low[i])*lp.scale[i] > 2*worst {
				if e := math.Abs(lp.excess(i, value)) * lp.scale[i]; e > worst && !slices.Contains(lp.basis, i) {
					found, worst = i, e
				}
			}
		}
		if found >= 0 {
			lp.working = append(lp.working, found)
		}
	}
}

// pivot raises the entering row's multiplier for as long as the bound falls. It fails if that is for ever.
func (lp *LP) pivot(entering int, excess float64) bool {
	direction, largest := math.Copysign(1, excess), 0.0
	for k, i := range lp.basis {
		lp.alpha[k] = floats.Dot(lp.column(k), lp.row(entering))
		largest = max(largest, math.Abs(lp.alpha[k])/lp.scale[i])
	}
	lp.breaks = lp.breaks[:0]
	for k, alpha := range lp.alpha {
		if (direction*alpha > 0) == lp.upper[k] && math.Abs(alpha)/lp.scale[lp.basis[k]] > smallestPivot*largest {
			lp.breaks = append(lp.breaks, breakpoint{math.Abs(lp.y[k] / alpha), k})
		}
	}
	slices.SortFunc(lp.breaks, func(a, b breakpoint) int { return cmp.Compare(a.at, b.at) })
	slope := math.Abs(excess) - feasibility*(math.Abs(lp.Low[entering])+math.Abs(lp.High[entering]))/2
	for _, point := range lp.breaks {
		k, i := point.k, lp.basis[point.k]
		if slope -= math.Abs(lp.alpha[k]) * (lp.High[i] - lp.Low[i]); slope > 0 {
			lp.upper[k] = !lp.upper[k]
			continue
		}
		floats.AddScaled(lp.y, -direction*point.at, lp.alpha)
		lp.y[k], lp.upper[k], lp.basis[k] = direction*point.at, direction > 0, entering
		floats.Scale(1/lp.alpha[k], lp.column(k))
		for other, alpha := range lp.alpha {
			if other != k {
				floats.AddScaled(lp.column(other), -alpha, lp.column(k))
			}
		}
		lp.pivots++
		return true
	}
	return false
}

// bound evaluates the dual bound from the original rows, so that no error of the iteration can make it too small.
func (lp *LP) bound(c []float64) (bound float64) {
	rest, size := lp.alpha, 0.0
	copy(rest, c)
	for k, i := range lp.basis {
		y := floats.Dot(lp.column(k), c)
		term := y * lp.side(i, y > 0)
		bound, size = bound+term, size+math.Abs(term)+1e-3*lp.box*math.Abs(y)/lp.scale[i]
		floats.AddScaled(rest, -y, lp.row(i))
	}
	bound += lp.box*floats.Norm(rest, 1) + rounding*size
	if trivial := lp.box * floats.Norm(c, 1) * (1 + rounding); !(bound < trivial) {
		return trivial // also where the iteration broke down
	}
	return bound
}
