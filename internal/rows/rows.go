// Package rows has the two loops in which the simplex method spends its time.
// A matrix is row-major, with rows as long as x, whose length comes from Width.
package rows

import "gonum.org/v1/gonum/floats"

// Width is the length to which rows of n numbers are padded with zeros.
func Width(n int) int {
	if n <= 2 {
		return 2
	}
	return (n + 7) &^ 7
}

// Dots sets out[i] to the product of x and row index[i].
func Dots(out, matrix []float64, index []int, x []float64) {
	out = out[:len(index)]
	switch {
	case len(x) == 2:
		first, second := x[0], x[1]
		for i, row := range index {
			pair := (*[2]float64)(matrix[2*row:])
			out[i] = pair[0]*first + pair[1]*second
		}
	case vectorised && len(index) > 0:
		dots(&out[0], &matrix[0], &index[0], len(index), &x[0], len(x))
	default:
		for i, row := range index {
			out[i] = floats.Dot(matrix[row*len(x):(row+1)*len(x)], x)
		}
	}
}

// SubtractOuter subtracts scale[i]·x from each row i. X must not be part of the matrix.
func SubtractOuter(matrix, scale, x []float64) {
	_ = matrix[len(scale)*len(x)-1]
	if vectorised && len(x) > 2 {
		subtractOuter(&matrix[0], &scale[0], len(scale), &x[0], len(x))
		return
	}
	for i, s := range scale {
		floats.AddScaled(matrix[i*len(x):(i+1)*len(x)], -s, x)
	}
}
