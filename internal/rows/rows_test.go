package rows

import (
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"pss_control/internal/testkit/fixture"
)

func TestBothPathsAgreeWithGonum(t *testing.T) {
	random, available := rand.New(rand.NewPCG(1, 0)), vectorised
	defer func() { vectorised = available }()
	for _, vectorised = range []bool{false, available} {
		for _, n := range []int{1, 3, 8, 62} {
			const count = 5
			width := Width(n)
			matrix, x, scale := fixture.Uniform(
				random,
				count*width,
				1,
			), fixture.Uniform(
				random,
				width,
				1,
			), fixture.Uniform(
				random,
				count,
				1,
			)
			want, got := mat.NewDense(count, width, slices.Clone(matrix)), make([]float64, 2)
			Dots(got, matrix, []int{4, 1}, x)
			if column := mat.NewVecDense(
				width,
				x,
			); !floats.EqualApprox(
				got,
				[]float64{mat.Dot(want.RowView(4), column), mat.Dot(want.RowView(1), column)},
				1e-13,
			) {
				t.Errorf("width %d: Dots gives %v", width, got)
			}
			SubtractOuter(matrix, scale, x)
			want.RankOne(want, -1, mat.NewVecDense(count, scale), mat.NewVecDense(width, x))
			if !floats.EqualApprox(matrix, want.RawMatrix().Data, 1e-13) {
				t.Errorf("width %d: SubtractOuter differs", width)
			}
		}
	}
}
