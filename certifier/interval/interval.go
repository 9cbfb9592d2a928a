// Package interval is arithmetic on closed ranges of numbers.
package interval

// Interval is the numbers from Low to High.
type Interval struct{ Low, High float64 }

// New returns the interval between two ends, the lower first.
func New(low, high float64) Interval { return Interval{low, high} }

// Around returns the numbers within radius of centre.
func Around(centre, radius float64) Interval { return Interval{centre - radius, centre + radius} }

// Point returns the interval that holds one number.
func Point(x float64) Interval { return Interval{x, x} }

// Centre is the middle.
func (a Interval) Centre() float64 { return (a.Low + a.High) / 2 }

// Radius is half the width. It is negative for an empty interval.
func (a Interval) Radius() float64 { return (a.High - a.Low) / 2 }

// Size is the largest magnitude.
func (a Interval) Size() float64 { return max(-a.Low, a.High) }

// Least is the smallest magnitude.
func (a Interval) Least() float64 { return max(a.Low, -a.High, 0) }

// Has reports whether x lies in the interval.
func (a Interval) Has(x float64) bool { return a.Low <= x && x <= a.High }

// Inside reports whether a lies strictly inside b.
func (a Interval) Inside(b Interval) bool { return b.Low < a.Low && a.High < b.High }

// Plus holds every sum.
func (a Interval) Plus(b Interval) Interval { return Interval{a.Low + b.Low, a.High + b.High} }

// Minus holds every difference.
func (a Interval) Minus(b Interval) Interval { return Interval{a.Low - b.High, a.High - b.Low} }

// Shift adds x to both ends.
func (a Interval) Shift(x float64) Interval { return Interval{a.Low + x, a.High + x} }

// Widen moves both ends outward by that much.
func (a Interval) Widen(by float64) Interval { return Interval{a.Low - by, a.High + by} }

// Scale holds every product with s.
func (a Interval) Scale(s float64) Interval {
	if s < 0 {
		return Interval{s * a.High, s * a.Low}
	}
	return Interval{s * a.Low, s * a.High}
}

// Times holds every product.
func (a Interval) Times(b Interval) Interval { return a.Scale(b.Low).Hull(a.Scale(b.High)) }

// Square holds every square.
func (a Interval) Square() Interval { return Interval{a.Least() * a.Least(), a.Size() * a.Size()} }

// Meet is the intersection.
func (a Interval) Meet(b Interval) Interval { return Interval{max(a.Low, b.Low), min(a.High, b.High)} }

// Hull is the smallest interval that holds both.
func (a Interval) Hull(b Interval) Interval { return Interval{min(a.Low, b.Low), max(a.High, b.High)} }

// unitRoundoff bounds the relative error of one operation in double precision.
const unitRoundoff = 0x1p-53

// Rounding bounds the error of a sum of products that is that many operations deep, relative to the same sum of magnitudes.
// It is twice Higham's γₙ = n·u/(1 − n·u) to first order, and so also covers the rounding of the bound itself.
func Rounding(depth int) float64 { return 2 * float64(depth) * unitRoundoff }
