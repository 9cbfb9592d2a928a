package paper_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/floats"

	"pss_control/certifier/paper"
	"pss_control/control"
	"pss_control/internal/testkit/fixture"
	"pss_control/internal/testkit/scenario"
)

var paperConstants = paper.Constants{NormA: 30.6, LB: 8.41, NormB: 8.41}

// pendulumRate is V̇ = a·u + b of the paper's CLF on cos 2t, written out by hand.
func pendulumRate(mass, length, t, q, v float64) (a, b float64) {
	e, rate := q-math.Cos(2*t), v+2*math.Sin(2*t)
	s := 2 * (e + math.Sqrt(3)*rate)
	return s / (mass * length * length), 2*(math.Sqrt(3)*e+rate)*rate + s*(9.81/length*math.Sin(q)+4*math.Cos(2*t))
}

func observations(random *rand.Rand, count int, mass, length float64) (data []control.Observation) {
	for range count {
		t, u := 5*random.Float64(), 4*random.Float64()-2
		q, v := math.Cos(2*t)+0.2*random.NormFloat64(), -2*math.Sin(2*t)+0.4*random.NormFloat64()
		a, b := pendulumRate(mass, length, t, q, v)
		data = append(data,
			control.Observation{Time: t, Position: []float64{q}, Velocity: []float64{v}, Effort: []float64{u}, Derivative: a*u + b})
	}
	return data
}

func randomEstimator(random *rand.Rand, hidden int) *control.Estimator {
	network := func() *control.Network {
		return &control.Network{Inputs: 3, Outputs: 1, Weights: fixture.Uniform(random, 5*hidden+1, 0.3)}
	}
	return &control.Estimator{Kind: control.Paper, A: network(), B: network()}
}

func TestProposition1HoldsTheTruthAndOnlyShrinks(t *testing.T) {
	p := scenario.Experiment(t, scenario.Config(t, "pendulum", "paper")).Points(nil)
	for seed := range uint64(10) {
		random := rand.New(rand.NewPCG(seed, 0))
		mass, length := 0.25*(0.7+0.6*random.Float64()), 0.5*(0.7+0.6*random.Float64())
		data, e := observations(random, 400, mass, length), []*control.Estimator{nil, randomEstimator(random, 8)}[seed%2]
		few, all := paper.NewUncertainty(&p, e, paperConstants, data[:100]), paper.NewUncertainty(&p, e, paperConstants, data)
		for _, o := range append(observations(random, 100, mass, length), data[:10]...) {
			few.At(o.Time, o.Position, o.Velocity)
			estimate := all.At(o.Time, o.Position, o.Velocity)
			a, b := pendulumRate(mass, length, o.Time, o.Position[0], o.Velocity[0])
			a, b = a-estimate.A[0], b-estimate.B
			wide, narrow := few.Supremum(o.Effort), all.Supremum(o.Effort)
			const interpolation = 1e-5 // of the reference between its knots
			if !all.Contains([]float64{a * (1 - interpolation)}, b*(1-interpolation)) || a*o.Effort[0]+b > narrow+interpolation ||
				narrow > wide+1e-6 {
				t.Fatalf("seed %d: the true (%g, %g) against the bounds %g with all data and %g with few", seed, a, b, narrow, wide)
			}
		}
	}
}

func TestAConstantInputBoundsOnlyThatInput(t *testing.T) {
	p := scenario.Experiment(t, scenario.Config(t, "pendulum", "paper")).Points(nil)
	data := observations(rand.New(rand.NewPCG(1, 0)), 50, 0.25, 0.5)
	for i := range data {
		data[i].Effort = []float64{1}
	}
	u := paper.NewUncertainty(&p, nil, paperConstants, data)
	u.At(1, []float64{0}, []float64{0})
	if same, other := u.Supremum([]float64{1}), u.Supremum([]float64{2}); !(same < 1e3) || !math.IsInf(other, 1) {
		t.Errorf("bounds %g at the data's input and %g at another", same, other)
	}
}

func TestEstimatedConstantsAreThePapersForItsPendulum(t *testing.T) {
	m := scenario.Experiment(t, scenario.Config(t, "pendulum")).Model
	got := paper.Constants{LA: -1, LB: -1, NormA: -1, NormB: -1}.Fill(m, 0.3)
	if !floats.EqualApprox([]float64{got.LA, got.LB, got.NormA, got.NormB}, []float64{0, 8.41, 30.6, 8.41}, 0.005) {
		t.Errorf("%+v", got)
	}
}

// One query: both networks, Δ(x) from 3750 samples, and the linear program.
func BenchmarkProposition1Query(b *testing.B) {
	p, random := scenario.Experiment(b, scenario.Config(b, "pendulum", "paper")).Points(nil), rand.New(rand.NewPCG(1, 0))
	u := paper.NewUncertainty(&p, randomEstimator(random, 200), paperConstants, observations(random, 3750, 0.23, 0.62))
	queries := observations(random, 1000, 0.23, 0.62)
	for i := 0; b.Loop(); i++ {
		o := &queries[i%len(queries)]
		u.At(o.Time, o.Position, o.Velocity)
		u.Supremum(o.Effort)
	}
}
