package set

import (
	"errors"
	"math"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"pss_control/certifier/interval"
	"pss_control/certifier/lp"
)

// reweightings bring the enclosing ellipsoid close to the smallest one.
const reweightings = 10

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
	lp     *lp.LP
}

// enclose returns lp.ErrEmpty if no θ meets the constraints, which must bound every direction.
//
// Scaled to |a·θ − b| ≤ 1, the constraints imply Σ λ·(a·θ − b)² ≤ 1 for any weights λ that sum to 1.
// Titterington's update, λ ∝ λ·aᵀG⁻¹a, shrinks the volume of that ellipsoid.
func enclose(constraints []constraint) (*polytope, error) {
	count, p := len(constraints), len(constraints[0].row)
	rows, target, weight := mat.NewDense(count, p, nil), make([]float64, count), make([]float64, count)
	for i, c := range constraints {
		radius := c.within.Radius() + 1e-9*c.within.Size() + 1e-13 // an exactly known parameter still needs a width
		floats.ScaleTo(rows.RawRowView(i), 1/radius, c.row)
		target[i], weight[i] = c.within.Centre()/radius, 1/float64(count)
	}
	set := &polytope{centre: make([]float64, p), shape: mat.NewDense(p, p, nil), box: make([]interval.Interval, p)}
	for k := range p {
		set.shape.Set(k, k, 1)
	}
	// Each round changes to coordinates in which G is the identity, so rounding never builds up.
	weighted, gram := mat.NewDense(count, p, nil), mat.NewSymDense(p, nil)
	moments := func() (pull *mat.VecDense, misfit float64) {
		pull = mat.NewVecDense(p, nil)
		for i, w := range weight {
			floats.ScaleTo(weighted.RawRowView(i), math.Sqrt(w), rows.RawRowView(i))
			floats.AddScaled(pull.RawVector().Data, w*target[i], rows.RawRowView(i))
			misfit += w * target[i] * target[i]
		}
		gram.SymOuterK(1, weighted.T())
		return pull, misfit
	}
	for round := range reweightings {
		for i := 0; i < count && round > 0; i++ {
			weight[i] *= floats.Dot(rows.RawRowView(i), rows.RawRowView(i))
		}
		floats.Scale(1/floats.Sum(weight), weight)
		pull, _ := moments()
		for k := 0; k < p && round < reweightings/2; k++ {
			gram.SetSym(k, k, gram.At(k, k)*(1+1e-10)) // early rounds only need a change of coordinates
		}
		var factor mat.Cholesky
		if !factor.Factorize(gram) {
			return nil, errIllConditioned
		}
		upper := factor.RawU().(*mat.TriDense).RawTriangular()
		blas64.Trsm(blas.Right, blas.NoTrans, 1, upper, rows.RawMatrix())
		blas64.Trsm(blas.Right, blas.NoTrans, 1, upper, set.shape.RawMatrix())
		blas64.Trsv(blas.Trans, upper, pull.RawVector())
		blas64.Gemv(blas.NoTrans, -1, rows.RawMatrix(), pull.RawVector(), 1, mat.NewVecDense(count, target).RawVector())
		blas64.Gemv(blas.NoTrans, 1, set.shape.RawMatrix(), pull.RawVector(), 1, mat.NewVecDense(p, set.centre).RawVector())
	}
	// The claim is checked afresh on the original constraints, in the final coordinates.
	for i, c := range constraints {
		radius := c.within.Radius() + 1e-9*c.within.Size() + 1e-13
		floats.ScaleTo(weighted.RawRowView(i), 1/radius, c.row)
		target[i] = c.within.Centre()/radius - floats.Dot(weighted.RawRowView(i), set.centre)
	}
	rows.Mul(weighted, set.shape)
	pull, misfit := moments()
	for k := range p {
		gram.SetSym(k, k, gram.At(k, k)-1)
	}
	least, offset := 1-mat.Norm(gram, 2)-1e-6, mat.Norm(pull, 2)
	room := offset*offset + least*(1+1e-6-misfit)
	if !(least > 0.5) {
		return nil, errIllConditioned
	} else if room < 0 {
		return nil, lp.ErrEmpty
	}
	radius := (offset + math.Sqrt(room)) / least
	set.shape.Scale(radius, set.shape)
	rows.Scale(radius, rows)
	set.lp = lp.New(rows.RawMatrix().Data, p, 1)
	for i, b := range target {
		set.lp.Low[i], set.lp.High[i] = b-1-1e-6, b+1+1e-6
	}
	for k := range set.box {
		set.box[k] = interval.Around(0, 1)
	}
	_, err := set.lp.Maximise(set.shape.RawRowView(0))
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
func (s *polytope) exact(c []float64) (interval.Interval, error) { return Between(s.lp, s.lp, c) }

// Between bounds c·z by two linear programs, each in a solver of its own.
func Between(lower, upper *lp.LP, c []float64) (interval.Interval, error) {
	high, err := upper.Maximise(c)
	if err != nil {
		return interval.Interval{}, err
	}
	low, err := lower.Maximise(floats.ScaleTo(make([]float64, len(c)), -1, c))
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
func (s *polytope) Solver() *lp.LP { return s.lp.Fork() }
