package robot

import "math"

// Factor overwrites the lower triangle of the row-major n×n matrix a with its
// Cholesky factor. It returns −1, or the row at which a proves not to be positive
// definite. Mass matrices are too small for LAPACK's overhead.
func Factor(a []float64, n int) int {
	const singular = 1e-13 // relative pivot at which rounding dominates
	for i := range n {
		row := a[i*n : i*n+i+1]
		for j := range row {
			sum := row[j]
			for k, x := range a[j*n : j*n+j] {
				sum -= row[k] * x
			}
			if j < i {
				row[j] = sum / a[j*n+j]
			} else if sum > singular*row[j] {
				row[j] = math.Sqrt(sum)
			} else {
				return i
			}
		}
	}
	return -1
}

// Solve overwrites x with A⁻¹·x, given A's Factor.
func Solve(factor, x []float64) {
	n := len(x)
	for i := range x {
		sum := x[i]
		for k, l := range factor[i*n : i*n+i] {
			sum -= l * x[k]
		}
		x[i] = sum / factor[i*n+i]
	}
	for i := n - 1; i >= 0; i-- {
		x[i] /= factor[i*n+i]
		for k, l := range factor[i*n : i*n+i] {
			x[k] -= l * x[i]
		}
	}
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
