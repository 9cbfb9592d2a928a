package set

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/floats"

	"pss_control/certifier/interval"
	"pss_control/certifier/search"
	"pss_control/certifier/witness"
	"pss_control/internal/testkit/fixture"
)

// liar passes on a search's answers with the shape, the weights and the multipliers each scaled.
type liar struct {
	*search.Set
	solver                     witness.Solver
	shape, weight, multipliers float64
}

func scaled(c witness.Combination, factor float64) (out witness.Combination) {
	for index, weight := range c.All() {
		out = out.With(index, factor*weight)
	}
	return out
}

func (l *liar) Enclose(constraints []witness.Constraint) (*witness.Ellipsoid, error) {
	e, err := l.Set.Enclose(constraints)
	floats.Scale(l.shape, e.Shape)
	e.Weights = scaled(e.Weights, l.weight)
	return e, err
}

func (l *liar) Solver(radius float64) (_ witness.Solver, err error) {
	l.solver, err = l.Set.Solver(radius * l.shape)
	return l, err
}

func (l *liar) Multipliers(direction []float64) (witness.Combination, error) {
	honest, err := l.solver.Multipliers(direction)
	return scaled(honest, l.multipliers), err
}

// The set is a parallelogram, whose corners are known, and whatever is accepted must hold them.
func TestNoGuideGetsABoundThatCutsACornerOff(t *testing.T) {
	factors, accepted := []float64{1, 1, 0.1, 0.8, 0.95, 1.05, 10}, 0
	for seed := range uint64(600) {
		random := rand.New(rand.NewPCG(seed, 7))
		draw := func() float64 { return factors[random.IntN(len(factors))] }
		a, b, row := fixture.Uniform(random, 2, 1), fixture.Uniform(random, 2, 100), fixture.Uniform(random, 2, 1)
		guide := &liar{Set: search.NewSet(), shape: draw(), multipliers: draw()}
		guide.weight = draw() / (guide.shape * guide.shape)
		s, err := enclose([]witness.Constraint{constrain(a, interval.New(2, 3)), constrain(b, interval.New(-1, 1))}, guide)
		if err != nil {
			continue
		}
		accepted++
		direction := make([]float64, 2)
		s.ToZ(direction, row)
		bound, err := s.Between(s.solver, s.solver, direction)
		fixture.Check(t, err)
		bound = bound.Shift(floats.Dot(row, s.centre))
		truth := interval.New(math.Inf(1), math.Inf(-1))
		for _, sides := range [][2]float64{{2, -1}, {2, 1}, {3, -1}, {3, 1}} {
			corner := []float64{sides[0]*b[1] - sides[1]*a[1], sides[1]*a[0] - sides[0]*b[0]}
			truth = truth.Hull(interval.Point(floats.Dot(row, corner) / (a[0]*b[1] - a[1]*b[0])))
		}
		honest := guide.shape == 1 && guide.weight == 1 && guide.multipliers == 1
		if !truth.Inside(bound) || honest && bound.Radius() > 1.001*truth.Radius() {
			t.Fatalf("seed %d: the bound %v, for %v", seed, bound, truth)
		}
	}
	if accepted < 200 || accepted > 550 {
		t.Errorf("%d guides were accepted", accepted)
	}
}

func TestAHugeEllipsoidExcusesNoMember(t *testing.T) {
	constraints := []witness.Constraint{constrain([]float64{1}, interval.New(-1, 1)), constrain([]float64{1}, interval.New(2, 3))}
	for _, reach := range []float64{1, 1e20} {
		s := &polytope{constraints: constraints, centre: []float64{0}, reach: []float64{reach}}
		if s.admit([]float64{0}) == nil {
			t.Errorf("in an ellipsoid that reaches to %g, zero lies between 2 and 3", reach)
		}
	}
}
