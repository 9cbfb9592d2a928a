package paper

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// Contains reports whether (a, b) lies in the latest Δ(x).
func (u *Uncertainty) Contains(a []float64, b float64) bool {
	point := append(slices.Clone(a), b)
	for i := range len(u.lp.Low) - len(point) {
		if math.Abs(floats.Dot(u.lp.Row(i)[:len(point)], point)) > u.lp.High[i]*(1+1e-9)+1e-9 {
			return false
		}
	}
	return true
}
