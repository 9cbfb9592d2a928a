package lp

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	simplex "gonum.org/v1/gonum/optimize/convex/lp"

	"pss_control/internal/testkit/fixture"
)

// dual solves the same problem with gonum's simplex: the least Σ y·bound with Σ y·(±row) = c and y ≥ 0.
func dual(p *LP, c []float64) (float64, error) {
	count := len(p.Low)
	a, cost := mat.NewDense(p.width, 2*count, nil), make([]float64, 2*count)
	for i := range count {
		for k := range p.width {
			a.Set(k, i, p.Row(i)[k])
			a.Set(k, count+i, -p.Row(i)[k])
		}
		cost[i], cost[count+i] = p.High[i], -p.Low[i]
	}
	var basis []int // the box's rows, on the side that c asks for
	for k, x := range c {
		basis = append(basis, count-p.width+k)
		if x < 0 {
			basis[k] += count
		}
	}
	value, _, err := simplex.Simplex(cost, a, c, 1e-10, basis)
	return value, err
}

func TestLPAgreesWithGonum(t *testing.T) {
	solved, empty := 0, 0
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		width, count := 1+random.IntN(9), 1+random.IntN(40)
		matrix := fixture.Uniform(random, width*count, 1)
		for i := range count {
			switch row := matrix[i*width : (i+1)*width]; seed % 5 {
			case 1: // a constant input: rank-deficient
				row[0] = 2 * row[width-1]
			case 2: // repeated rows
				copy(row, matrix[i%3*width:])
			case 3: // many ties
				for k := range row {
					row[k] = math.Copysign(1, row[k])
				}
			}
		}
		p := New(slices.Clone(matrix), width, 10)
		for range 3 { // warm starts, on new bounds and objectives
			for i := range count {
				centre, radius := 0.0, 1.0
				if seed%5 != 3 {
					centre, radius = 0.4*random.NormFloat64()*float64(seed%2), 0.3+random.Float64()
				}
				p.Low[i], p.High[i] = centre-radius, centre+radius
			}
			c := fixture.Uniform(random, width, 1)
			got, err := p.Maximise(c)
			switch want, oracle := dual(p, c); {
			case errors.Is(oracle, simplex.ErrUnbounded):
				empty++
				if !errors.Is(err, ErrEmpty) {
					t.Fatalf("seed %d: an empty set gave %g, %v", seed, got, err)
				}
			case oracle == nil:
				solved++
				if err != nil || got < want-1e-12 || got > want+1e-7 || math.Abs(floats.Dot(c, p.X[:width])-want) > 1e-6 {
					t.Fatalf("seed %d: %g, %v; want %g", seed, got, err, want)
				}
			}
		}
	}
	if solved < 600 || empty < 50 {
		t.Errorf("the oracle solved only %d problems, and found %d empty", solved, empty)
	}
}

func TestAnUnfinishedBoundIsStillSafe(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	p := New(fixture.Uniform(random, 4*50, 1), 4, 10)
	for i := range 50 {
		p.Low[i], p.High[i] = -1, 1
	}
	for range 50 {
		c := fixture.Uniform(random, 4, 1)
		floats.AddScaled(p.inverse, 1, fixture.Uniform(random, len(p.inverse), 0.01)) // another objective's basis, and spoilt
		early := p.bound(c)
		p.Reset()
		if best, err := p.Maximise(c); err != nil || early < best-1e-9 {
			t.Fatalf("the early bound %g is below the maximum %g (%v)", early, best, err)
		}
	}
}

func TestARelaxedProgramNeverBoundsLower(t *testing.T) {
	const width, count = 6, 400
	random := rand.New(rand.NewPCG(1, 7))
	exact := New(fixture.Uniform(random, width*count, 3), width, 1)
	for i := range count {
		exact.Low[i], exact.High[i] = -1-random.Float64(), 1+random.Float64()
	}
	relaxed, _ := exact.Relaxed(count/4, 0.005)
	for range 50 {
		c := fixture.Uniform(random, width, 1)
		want, err := exact.Maximise(c)
		fixture.Check(t, err)
		got, err := relaxed.Maximise(c)
		fixture.Check(t, err)
		if got < want-1e-9 || got > 1.2*want {
			t.Fatalf("%g, and with all rows %g", got, want)
		}
	}
}
