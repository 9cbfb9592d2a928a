package robot

import (
	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/lapack/lapack64"
)

// singularPivot is the share of its diagonal entry below which a pivot is mostly rounding.
const singularPivot = 1e-13

// Factor overwrites the lower triangle of the row-major n×n matrix a with its Cholesky factor.
// It returns −1, or the first row at which a is not positive definite by more than rounding.
func Factor(a []float64, n int) int {
	lapack64.Potrf(blas64.Symmetric{Uplo: blas.Lower, N: n, Stride: max(n, 1), Data: a})
	for i := range n {
		// LAPACK leaves the pivot at which it stops on the diagonal. A finished row's square is a's diagonal entry.
		row := a[i*n : i*n+i+1]
		sound := row[i] > 0 && row[i]*row[i] > singularPivot*floats.Dot(row, row)
		if !sound {
			return i
		}
	}
	return -1
}

// Solve overwrites x with A⁻¹·x, given A's Factor.
func Solve(factor, x []float64) {
	n := len(x)
	lower := blas64.Triangular{Uplo: blas.Lower, Diag: blas.NonUnit, N: n, Stride: max(n, 1), Data: factor}
	vector := blas64.Vector{N: n, Inc: 1, Data: x}
	blas64.Trsv(blas.NoTrans, lower, vector)
	blas64.Trsv(blas.Trans, lower, vector)
}

// Invert writes A⁻¹, given A's Factor.
func Invert(factor, inverse []float64, n int) {
	clear(inverse)
	for i := range n {
		inverse[i*n+i] = 1
		Solve(factor, inverse[i*n:(i+1)*n])
	}
}

// MulAdd adds s·A·x to y, for a row-major matrix A.
func MulAdd(y []float64, s float64, a, x []float64) {
	for i := range y {
		sum := 0.0
		for k, value := range a[i*len(x) : (i+1)*len(x)] {
			sum += value * x[k]
		}
		y[i] += s * sum
	}
}
