// Package lp solves linear programs with many two-sided rows and few variables.
package lp

import (
	"errors"
	"iter"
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
	// tilt of the objective, relative to its size and different for each multiplier, breaks ties, on which the method could cycle.
	tilt = 1e-11
	// The inverse is computed afresh after that many pivots.
	freshPivots = 500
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

	// near is the distance outside a row that counts as none. It only loosens the bound.
	near float64

	width   int
	box     float64
	rows    []float64 // the caller's, then the box's, each padded like X
	length  []float64 // of each row
	scale   []float64 // 1/length
	all     []int     // 0, 1, 2, …
	basis   []int
	inBasis []bool    // by row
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

// New takes a row-major matrix of that width. Low and High start at zero.
func New(matrix []float64, width int, box float64) *LP {
	own, stride := len(matrix)/width, rows.Width(width)
	count := own + width
	p := &LP{
		width: width, box: box, rows: make([]float64, count*stride), Low: make([]float64, count), High: make([]float64, count),
		X: make([]float64, stride), basis: make([]int, width), inverse: make([]float64, width*stride), upper: make([]bool, width),
		y: make([]float64, width), alpha: make([]float64, width), padded: make([]float64, stride), inBasis: make([]bool, count),
	}
	for i := range count {
		if i < own {
			copy(p.Row(i), matrix[i*width:(i+1)*width])
		} else {
			p.Row(i)[i-own], p.Low[i], p.High[i] = 1, -box, box
		}
		length := max(math.Sqrt(floats.Dot(p.Row(i), p.Row(i))), 1e-100)
		p.all, p.length, p.scale = append(p.all, i), append(p.length, length), append(p.scale, 1/length)
	}
	p.Reset()
	return p
}

// Row is row i, padded like X.
func (p *LP) Row(i int) []float64 { return p.rows[i*len(p.X) : (i+1)*len(p.X)] }

func (p *LP) column(k int) []float64 { return p.inverse[k*len(p.X) : (k+1)*len(p.X)] }

// Fork returns an LP with the same rows and bounds, and a basis of its own.
func (p *LP) Fork() *LP {
	fork := *p
	for _, state := range []*[]float64{&fork.X, &fork.inverse, &fork.y, &fork.alpha, &fork.padded} {
		*state = slices.Clone(*state)
	}
	fork.basis, fork.upper, fork.working, fork.breaks, fork.values = slices.Clone(p.basis), slices.Clone(p.upper), nil, nil, nil
	fork.inBasis = slices.Clone(p.inBasis)
	return &fork
}

// Relaxed returns a quicker LP, whose bounds are a little looser. It has only that many of
// the rows, the nearest to the origin, and stops at a point within that distance of them all.
func (p *LP) Relaxed(count int, near float64) (relaxed *LP, kept []int) {
	own := len(p.Low) - p.width
	distance, order := make([]float64, own), make([]int, own)
	for i := range distance {
		distance[i] = min(p.High[i], -p.Low[i]) * p.scale[i]
	}
	floats.Argsort(distance, order)
	order = order[:min(count, own)]
	slices.Sort(order)
	var matrix []float64
	for _, i := range order {
		matrix = append(matrix, p.Row(i)[:p.width]...)
	}
	relaxed = New(matrix, p.width, p.box)
	relaxed.near = near
	for k, i := range order {
		relaxed.Low[k], relaxed.High[k] = p.Low[i], p.High[i]
	}
	return relaxed, order
}

// Reset returns to the basis of the box, so that the next result does not depend on earlier ones.
func (p *LP) Reset() {
	clear(p.inverse)
	clear(p.inBasis)
	for k := range p.basis {
		p.basis[k], p.column(k)[k] = len(p.Low)-p.width+k, 1
		p.inBasis[p.basis[k]] = true
	}
	p.pivots, p.working = 0, p.working[:0]
}

// refactor recomputes the inverse, before rounding builds up in it.
func (p *LP) refactor() {
	basis := mat.NewDense(p.width, p.width, nil)
	for k, i := range p.basis {
		basis.SetCol(k, p.Row(i)[:p.width])
	}
	p.pivots = 0
	if basis.Inverse(basis) != nil {
		p.Reset()
		return
	}
	for k := range p.basis {
		copy(p.column(k), basis.RawRowView(k))
	}
}

// multipliers writes the y with Σ y[k]·(basis row k) = c.
func (p *LP) multipliers(y, c []float64) {
	clear(p.padded[copy(p.padded, c):])
	rows.Dots(y, p.inverse, p.all[:p.width], p.padded)
}

// Maximise returns an upper bound on c·x, which is the maximum unless the
// iteration limit was hit, or ErrEmpty.
func (p *LP) Maximise(c []float64) (float64, error) {
	if p.pivots > freshPivots {
		p.refactor()
	}
	p.multipliers(p.y, c)
	for k, size := 0, floats.Norm(p.y, 1)+1e-300; k < p.width; k++ {
		p.y[k] += math.Copysign(size*tilt*(1+math.Mod(float64(k)*math.Phi, 1)), p.y[k])
		p.upper[k] = p.y[k] > 0
	}
	p.locate()
	for range 200 + 60*p.width {
		entering := p.worst(p.working)
		if entering < 0 {
			p.locate()
			p.scan()
			entering = p.worst(p.working)
			if entering < 0 {
				break
			}
		}
		if !p.pivot(entering) {
			return 0, ErrEmpty
		}
	}
	return p.bound(c), nil
}

// locate computes the basis's vertex afresh.
func (p *LP) locate() {
	clear(p.X)
	for k, i := range p.basis {
		floats.AddScaled(p.X, p.side(i, p.upper[k]), p.column(k))
	}
}

func (p *LP) side(i int, upper bool) float64 {
	if upper {
		return p.High[i]
	}
	return p.Low[i]
}

func (p *LP) slack(i int) float64 {
	return feasibility * (math.Abs(p.Low[i]) + math.Abs(p.High[i]) + 1e-3)
}

// worst returns the one of those rows that X is furthest outside of, or −1.
func (p *LP) worst(among []int) int {
	p.values = slices.Grow(p.values[:0], len(among))[:len(among)]
	rows.Dots(p.values, p.rows, among, p.X)
	found, furthest := -1, p.near
	values, lows, highs, scale := p.values[:len(among)], p.Low, p.High[:len(p.Low)], p.scale[:len(p.Low)]
	for at, i := range among {
		above, below := values[at]-highs[i], lows[i]-values[at]
		// Which side is violated cannot be predicted, but that it is the furthest so far is rare.
		if !(above*scale[i] > furthest || below*scale[i] > furthest) {
			continue
		}
		if excess := max(above, below); excess > p.slack(i) && !p.inBasis[i] {
			found, furthest = i, excess*scale[i]
		}
	}
	return found
}

// scan adds the most violated row of each group of rows to the working set.
func (p *LP) scan() {
	// Rows that were useful of late stay, since the next objective is usually close to this one.
	p.working = slices.Delete(p.working, 0, max(len(p.working)-4*p.width-60, 0))
	for group := range slices.Chunk(p.all, len(p.all)/min(scanGroups, 8*p.width)+1) {
		if i := p.worst(group); i >= 0 {
			p.working = append(p.working, i)
		}
	}
}

// pivot raises the entering row's multiplier for as long as the bound falls. It fails if that is for ever.
func (p *LP) pivot(entering int) bool {
	value := floats.Dot(p.Row(entering), p.X)
	above := value > p.High[entering]
	excess, largest := value-p.side(entering, above), 0.0
	p.multipliers(p.alpha, p.Row(entering))
	for k, i := range p.basis {
		if size := math.Abs(p.alpha[k]) * p.length[i]; size > largest {
			largest = size
		}
	}
	p.breaks = p.breaks[:0]
	for k, alpha := range p.alpha {
		if (alpha > 0) == (above == p.upper[k]) && math.Abs(alpha)*p.length[p.basis[k]] > smallestPivot*largest {
			p.breaks = append(p.breaks, breakpoint{math.Abs(p.y[k] / alpha), k})
		}
	}
	for len(p.breaks) > 0 { // few are passed, so selecting beats sorting
		first := 0
		for at, point := range p.breaks {
			if point.at < p.breaks[first].at {
				first = at
			}
		}
		point := p.breaks[first]
		k, i := point.k, p.basis[point.k]
		if flip := p.side(i, !p.upper[k]) - p.side(i, p.upper[k]); math.Abs(excess)-math.Abs(flip*p.alpha[k]) > p.slack(entering)/2 {
			floats.AddScaled(p.X, flip, p.column(k))
			excess, p.upper[k], p.breaks = excess+flip*p.alpha[k], !p.upper[k], slices.Delete(p.breaks, first, first+1)
			continue
		}
		step := math.Copysign(point.at, excess)
		floats.AddScaled(p.y, -step, p.alpha)
		floats.ScaleTo(p.padded, 1/p.alpha[k], p.column(k))
		rows.SubtractOuter(p.inverse, p.alpha, p.padded)
		copy(p.column(k), p.padded)
		floats.AddScaled(p.X, -excess, p.padded)
		p.working[slices.Index(p.working, entering)] = i
		p.y[k], p.upper[k], p.basis[k] = step, above, entering
		p.inBasis[i], p.inBasis[entering] = false, true
		p.pivots++
		return true
	}
	return false
}

// bound evaluates the dual bound from the original rows, so that no error of the iteration can make it too small.
func (p *LP) bound(c []float64) (bound float64) {
	p.multipliers(p.y, c)
	rest, size := p.padded, 0.0 // it holds c
	for k, i := range p.basis {
		y := p.y[k]
		term := y * p.side(i, y > 0)
		bound, size = bound+term, size+math.Abs(term)+1e-2*p.box*math.Abs(y)*p.length[i]
		floats.AddScaled(rest, -y, p.Row(i))
	}
	bound += p.box*floats.Norm(rest, 1) + rounding*size
	if trivial := p.box * floats.Norm(c, 1) * (1 + rounding); !(bound < trivial) {
		return trivial // also where the iteration broke down
	}
	return bound
}

// Multipliers yields the latest bound's y, by row, without those of the box.
func (p *LP) Multipliers() iter.Seq2[int, float64] {
	return func(yield func(int, float64) bool) {
		for k, i := range p.basis {
			if i < len(p.Low)-p.width && !yield(i, p.y[k]) {
				return
			}
		}
	}
}

// LeansOnBox reports whether the latest maximum would be larger in a larger box.
func (p *LP) LeansOnBox() bool {
	for k, i := range p.basis {
		if i >= len(p.Low)-p.width && math.Abs(p.y[k]) > 1e-9 {
			return true
		}
	}
	return false
}
