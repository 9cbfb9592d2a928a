package set

import (
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"pss_control/certifier/interval"
	"pss_control/certifier/lp"
)

const (
	// On an arm, that many rows and that distance in z cost about 2% of the bound, and save three quarters of the time.
	rowsPerParameter, nearEnough = 24, 0.005
	// slack widens each scaled constraint, and the ellipsoid, for their rounding.
	slack = 1e-6
)

var errIllConditioned = errors.New("the data's constraints are too ill-conditioned to enclose in double precision")

// constraint is row·θ ∈ within.
type constraint struct {
	row    []float64
	within interval.Interval
}

// polytope is the set of θ that meet some constraints, and encloses it (Lemma 2).
// In the coordinates z, with θ = centre + shape·z, it lies in the unit ball, and in box.
type polytope struct {
	centre []float64
	shape  *mat.Dense
	box    []interval.Interval
	// lp has every constraint. Quick has those that matter, where there are many parameters.
	lp, quick *lp.LP
}

// scale writes the constraints as |row·θ − target| ≤ 1.
func scale(constraints []constraint) (rows *mat.Dense, target []float64) {
	const relativeWidth, leastWidth = 1e-9, 1e-13 // an exactly known parameter still needs a width
	rows = mat.NewDense(len(constraints), len(constraints[0].row), nil)
	for i, c := range constraints {
		radius := c.within.Radius() + relativeWidth*c.within.Size() + leastWidth
		floats.ScaleTo(rows.RawRowView(i), 1/radius, c.row)
		target = append(target, c.within.Centre()/radius)
	}
	return rows, target
}

// enclose returns lp.ErrEmpty if no θ meets the constraints, which must bound every direction.
// It searches for an ellipsoid, and then verifies that one on the original constraints.
func enclose(constraints []constraint) (*polytope, error) {
	scaled, target := scale(constraints)
	count, p := scaled.Dims()
	found, err := searchEllipsoid(scaled, target)
	if err != nil {
		return nil, err
	}
	set := &polytope{centre: found.centre, shape: found.shape, box: slices.Repeat([]interval.Interval{interval.Around(0, 1)}, p)}
	rows := mat.NewDense(count, p, nil)
	for i := range target {
		target[i] -= floats.Dot(scaled.RawRowView(i), set.centre)
		set.ToZ(rows.RawRowView(i), scaled.RawRowView(i))
	}
	radius, err := found.verifiedRadius(rows, target)
	if err != nil {
		return nil, err
	}
	set.shape.Scale(radius, set.shape)
	rows.Scale(radius, rows)
	set.lp = lp.New(rows.RawMatrix().Data, p, 1)
	for i, b := range target {
		set.lp.Low[i], set.lp.High[i] = b-1-slack, b+1+slack
	}
	set.quick = set.lp
	if p > FewParameters {
		set.quick = set.lp.Relaxed(rowsPerParameter*p, nearEnough)
	}
	_, err = set.lp.Maximise(set.shape.RawRowView(0))
	return set, err
}

// Span bounds c·z by the ball and the box, whichever is tighter on each side.
func (s *polytope) Span(c []float64) interval.Interval {
	var centre, radius, square float64
	for k, x := range c {
		centre, radius, square = centre+x*s.box[k].Centre(), radius+math.Abs(x)*s.box[k].Radius(), square+x*x
	}
	return interval.Around(centre, radius).Meet(interval.Around(0, math.Sqrt(square)))
}

// exact bounds c·z by two linear programs.
func (s *polytope) exact(c []float64) (interval.Interval, error) { return Between(s.quick, s.quick, c) }

// Between bounds c·z by two linear programs, each in a solver of its own.
func Between(lower, upper *lp.LP, c []float64) (interval.Interval, error) {
	high, err := upper.Maximise(c)
	if err != nil {
		return interval.Interval{}, err
	}
	low, err := lower.Maximise(floats.ScaleTo(make([]float64, len(c)), -1, c))
	if err == nil && -low > high { // each side is a valid bound
		err = ErrEmpty
	}
	return interval.New(-low, high), err
}

// tighten finds the smallest box in z.
func (s *polytope) tighten() (err error) {
	for k := 0; k < len(s.box) && err == nil; k++ {
		unit := make([]float64, len(s.box))
		unit[k] = 1
		s.box[k], err = s.exact(unit)
	}
	return err
}

// ToZ writes the coefficients in z of row·θ.
func (s *polytope) ToZ(z, row []float64) {
	clear(z)
	for k, x := range row {
		if x != 0 {
			floats.AddScaled(z[k:], x, s.shape.RawRowView(k)[k:]) // shape is upper triangular
		}
	}
}

// Centre is the base parameters at z = 0.
func (s *polytope) Centre() []float64 { return s.centre }

// Solver returns a linear program over the set, in z.
func (s *polytope) Solver() *lp.LP { return s.quick.Fork() }
