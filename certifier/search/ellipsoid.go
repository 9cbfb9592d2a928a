package search

import (
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"pss_control/certifier/witness"
)

const (
	// reweightings bring the enclosing ellipsoid close to the smallest one.
	reweightings = 8
	// From that round on, each drops the lighter half of the rows, down to so many for each parameter.
	firstThinning, fewestPerParameter = 1, 16
	// mostWork caps rows × parameters², which leaves a six-joint arm about 7000 rows. The programs still see them all.
	mostWork = 2e7
	// ridge lets the early rounds, which only need a change of coordinates, factor a nearly singular matrix.
	ridge = 1e-10
)

var errIllConditioned = errors.New("the data's constraints are too ill-conditioned to enclose in double precision")

// ellipsoid is Σ λ·(a·θ − b)² ≤ 1, which constraints |a·θ − b| ≤ 1 imply for any weights λ that sum to 1.
// In the coordinates z, with θ = centre + shape·z, it is about the unit ball.
type ellipsoid struct {
	centre []float64
	shape  *mat.Dense // upper triangular
	// The constraints that have weight, in z, and their indices.
	rows           *mat.Dense
	target, weight []float64
	chosen         []int
}

// searchEllipsoid applies Titterington's update, λ ∝ λ·aᵀG⁻¹a with G = Σ λ·a·aᵀ, which shrinks the volume.
// Each round changes to coordinates in which G is the identity, so rounding never builds up.
func searchEllipsoid(rows *mat.Dense, target []float64) (*ellipsoid, error) {
	count, p := rows.Dims()
	e := &ellipsoid{centre: make([]float64, p), shape: mat.NewDense(p, p, nil), chosen: firstRows(count, p)}
	e.rows, e.weight = mat.NewDense(len(e.chosen), p, nil), slices.Repeat([]float64{1}, len(e.chosen))
	for to, from := range e.chosen {
		e.rows.SetRow(to, rows.RawRowView(from))
		e.target = append(e.target, target[from])
	}
	for k := range p {
		e.shape.Set(k, k, 1)
	}
	for round := range reweightings {
		for i := 0; i < len(e.weight) && round > 0; i++ {
			e.weight[i] *= floats.Dot(e.rows.RawRowView(i), e.rows.RawRowView(i))
		}
		if round >= firstThinning && len(e.weight)/2 >= fewestPerParameter*p {
			e.dropLighterHalf()
		}
		floats.Scale(1/floats.Sum(e.weight), e.weight)
		if !e.whiten(round < reweightings/2) {
			return nil, errIllConditioned
		}
	}
	return e, nil
}

// firstRows chooses the first p, which are the prior's and bound every direction, and of the others all or an even spread.
func firstRows(count, p int) (chosen []int) {
	share := mostWork / float64(count*p*p)
	for i := range count {
		// Multiples of the golden ratio fall in step with no period of the joints or windows.
		if _, fraction := math.Modf(float64(i) * math.Phi); i < p || fraction < share {
			chosen = append(chosen, i)
		}
	}
	return chosen
}

func (e *ellipsoid) dropLighterHalf() {
	order := make([]int, len(e.weight))
	floats.Argsort(slices.Clone(e.weight), order)
	kept := order[len(order)/2:]
	slices.Sort(kept)
	for to, from := range kept {
		e.rows.SetRow(to, e.rows.RawRowView(from))
		e.target[to], e.weight[to], e.chosen[to] = e.target[from], e.weight[from], e.chosen[from]
	}
	count := len(kept)
	e.rows = e.rows.Slice(0, count, 0, len(e.centre)).(*mat.Dense)
	e.target, e.weight, e.chosen = e.target[:count], e.weight[:count], e.chosen[:count]
}

// moments returns the terms of Σ λ·(a·z − b)² = zᵀ·gram·z − 2·pull·z + a constant.
func (e *ellipsoid) moments() (gram *mat.SymDense, pull *mat.VecDense) {
	p := len(e.centre)
	weighted := mat.NewDense(len(e.weight), p, nil)
	gram, pull = mat.NewSymDense(p, nil), mat.NewVecDense(p, nil)
	for i, weight := range e.weight {
		floats.ScaleTo(weighted.RawRowView(i), math.Sqrt(weight), e.rows.RawRowView(i))
		floats.AddScaled(pull.RawVector().Data, weight*e.target[i], e.rows.RawRowView(i))
	}
	gram.SymOuterK(1, weighted.T())
	return gram, pull
}

// whiten moves the coordinates to the ellipsoid's centre and axes, and reports whether it has any.
func (e *ellipsoid) whiten(roughly bool) bool {
	gram, pull := e.moments()
	for k := 0; k < len(e.centre) && roughly; k++ {
		gram.SetSym(k, k, gram.At(k, k)*(1+ridge))
	}
	var factor mat.Cholesky
	if !factor.Factorize(gram) {
		return false
	}
	upper := factor.RawU().(*mat.TriDense).RawTriangular()
	vector := func(values []float64) blas64.Vector { return blas64.Vector{N: len(values), Data: values, Inc: 1} }
	blas64.Trsm(blas.Right, blas.NoTrans, 1, upper, e.rows.RawMatrix())
	blas64.Trsm(blas.Right, blas.NoTrans, 1, upper, e.shape.RawMatrix())
	blas64.Trsv(blas.Trans, upper, pull.RawVector())
	blas64.Gemv(blas.NoTrans, -1, e.rows.RawMatrix(), pull.RawVector(), 1, vector(e.target))
	blas64.Gemv(blas.NoTrans, 1, e.shape.RawMatrix(), pull.RawVector(), 1, vector(e.centre))
	return true
}

// proposal hands the ellipsoid to the checker.
func (e *ellipsoid) proposal() witness.Ellipsoid {
	proposed := witness.Ellipsoid{Centre: slices.Clone(e.centre), Shape: slices.Clone(e.shape.RawMatrix().Data)}
	for i, index := range e.chosen {
		proposed.Weights = proposed.Weights.With(index, e.weight[i])
	}
	return proposed
}

// timesUpper multiplies a matrix by an upper triangular one, in place.
func timesUpper(m, upper *mat.Dense) {
	raw := upper.RawMatrix()
	triangle := blas64.Triangular{Uplo: blas.Upper, Diag: blas.NonUnit, N: raw.Rows, Data: raw.Data, Stride: raw.Stride}
	blas64.Trmm(blas.Right, blas.NoTrans, 1, triangle, m.RawMatrix())
}
