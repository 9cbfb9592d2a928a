package robot

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"pss_control/internal/testkit/fixture"
)

func TestFactorSolvesOrNamesTheFirstBadRow(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, n := range []int{2, 7, 150} { // LAPACK works in blocks on the last
		rows := mat.NewDense(n, 2*n, fixture.Uniform(random, 2*n*n, 1))
		gram := func() []float64 {
			var product mat.Dense
			product.Mul(rows, rows.T())
			return product.RawMatrix().Data
		}
		want, got, factor := fixture.Uniform(random, n, 1), make([]float64, n), gram()
		MulAdd(got, 1, factor, want)
		row := Factor(factor, n)
		Solve(factor, got)
		if row >= 0 || !floats.EqualApprox(got, want, 1e-10) {
			t.Errorf("size %d: row %d, and a solution that is %g off", n, row, floats.Distance(got, want, 2))
		}

		bad := 2 * n / 3
		rows.SetRow(bad, slices.Clone(rows.RawRowView(0)))
		for _, scale := range []float64{1 + 1e-14, 1, 0.5, -1, math.NaN(), math.Inf(1)} {
			singular := gram()
			singular[bad*n+bad] *= scale
			if row := Factor(singular, n); row != bad {
				t.Errorf("size %d, diagonal times %g: row %d, not %d", n, scale, row, bad)
			}
		}
	}
}
