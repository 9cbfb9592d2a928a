package control

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"pss_control/config"
	"pss_control/internal/testkit/fixture"
	"pss_control/robot"
)

func setUp(t testing.TB, name string, overrides ...string) (*robot.Model, *Settings, *Reference) {
	m, err := robot.Load(name, nil)
	fixture.Check(t, err)
	c := config.Default()
	for _, override := range overrides {
		fixture.Check(t, c.Override(override))
	}
	s, err := NewSettings(m, c)
	fixture.Check(t, err)
	return m, s, s.DeriveReference(m, 5)
}

func randomNetwork(random *rand.Rand, inputs, hidden, outputs int, clamped bool) *Network {
	net := &Network{Inputs: inputs, Outputs: outputs, Weights: fixture.Uniform(random, hidden*(inputs+1+outputs)+outputs, 0.3)}
	if clamped {
		net.Low, net.High = slices.Repeat([]float64{-1}, inputs), slices.Repeat([]float64{1}, inputs)
	}
	return net
}

// enumerate solves the QP by trying every active set, with the slack as a variable of its own.
func enumerate(p *QP) (best []float64) {
	n, least := len(p.Low), math.Inf(1)
	for code := range 2 * int(math.Pow(3, float64(n))) {
		kkt, right := mat.NewDense(n+2, n+2, nil), mat.NewVecDense(n+2, nil) // x, δ, the multiplier
		for i, rest := 0, code/2; i < n; i, rest = i+1, rest/3 {
			if rest%3 == 0 {
				kkt.SetRow(i, append(slices.Clone(p.H[i*n:(i+1)*n]), 0, p.Gradient[i]))
			} else {
				kkt.Set(i, i, 1)
				right.SetVec(i, []float64{0, p.Low[i], p.High[i]}[rest%3])
			}
		}
		kkt.Set(n, n, p.Weight)
		kkt.Set(n, n+1, -1)
		kkt.Set(n+1, n+1, 1)
		if code%2 == 1 {
			kkt.SetRow(n+1, append(slices.Clone(p.Gradient), -1, 0))
			right.SetVec(n+1, -p.Excess)
		}
		var solution mat.VecDense
		if solution.SolveVec(kkt, right) != nil {
			continue
		}
		x := solution.RawVector().Data[:n]
		slack := max(p.Excess+floats.Dot(p.Gradient, x), 0)
		cost := mat.Inner(mat.NewVecDense(n, x), mat.NewDense(n, n, p.H), mat.NewVecDense(n, x)) + p.Weight*slack*slack
		for i := range x {
			if x[i] < p.Low[i]-1e-10 || x[i] > p.High[i]+1e-10 {
				cost = math.Inf(1)
			}
		}
		if cost < least {
			best, least = x, cost
		}
	}
	return best
}

func TestQPAgreesWithEnumeration(t *testing.T) {
	for seed := range uint64(600) {
		random := rand.New(rand.NewPCG(seed, 0))
		n := 1 + random.IntN(4)
		p, root := NewQP(n), mat.NewDense(n, n, fixture.Uniform(random, n*n, 1))
		mat.NewDense(n, n, p.H).Mul(root, root.T())
		p.Gradient, p.Low, p.Excess, p.Weight = fixture.Uniform(random, n, 1), fixture.Uniform(random, n,
			1), 2*random.NormFloat64(), math.Pow10(
			random.IntN(5),
		)
		for i := range n {
			p.H[i*n+i] += 0.01
			p.High[i] = p.Low[i] + 2*random.Float64()
		}
		switch seed % 5 { // degenerate cases
		case 1:
			clear(p.Gradient)
		case 2:
			p.High[0] = p.Low[0]
		case 3:
			p.Low[0], p.High[0], p.Excess = 0, 1, 0
		}
		want, got := enumerate(p), make([]float64, n)
		p.Solve(got)
		if !floats.EqualApprox(got, want, 1e-6) {
			t.Fatalf("seed %d: %v, want %v", seed, got, want)
		}
	}
}

func TestCLFsMeetTheirEquations(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	for range 200 {
		kp, kd := math.Pow(10, 4*random.Float64()), math.Pow(10, 2*random.Float64())
		clf := FeedbackCLF(kp, kd)
		for range 50 {
			e, rate, d := random.NormFloat64()/math.Sqrt(kp), random.NormFloat64(), kd*random.NormFloat64()
			byError, s := clf.Gradient(e, rate)
			if value := clf.Value(e, rate); value <= 0 || byError*rate+s*(d-kp*e-kd*rate) > clf.Rate*(clf.Gain*d*d-value)+1e-9*kd*value {
				t.Fatalf("kp %g, kd %g: V̇ is above α·(G·d² − V)", kp, kd)
			}
		}
	}
	// The best ellipse at the pendulum's gains lies between the true worst case, 1/kp, and 0.026 per rad/s².
	if clf := FeedbackCLF(45, 14); clf.Extent(1, 0)*math.Sqrt(clf.Gain) > 0.026 || clf.Extent(1, 0)*math.Sqrt(clf.Gain) < 1.0/45 {
		t.Errorf("extent %g", clf.Extent(1, 0)*math.Sqrt(clf.Gain))
	}
	// AᵀP + PA − PBBᵀP + I = 0, entry by entry.
	if p := RiccatiCLF(); floats.Norm([]float64{1 - p.P12*p.P12, p.P11 - p.P12*p.P22, 2*p.P12 - p.P22*p.P22 + 1}, 1) > 1e-14 {
		t.Errorf("%+v does not solve the Riccati equation", p)
	}
}

func TestTorqueKeepsToItsLimitsWhateverTheState(t *testing.T) {
	for _, law := range []string{"tracking", "min_norm"} {
		m, s, r := setUp(t, "arm6", "control.law:="+law, "control.effort_rate_limit:=1000")
		c, random, torque, previous := NewController(m, s), rand.New(rand.NewPCG(2, 0)), make([]float64, 6), make([]float64, 6)
		c.Follow(previous)
		for k := range 3000 {
			size := math.Pow10(k%10*30 - 9)
			q, v := fixture.Uniform(random, 6, min(size, 3)), fixture.Uniform(random, 6, size)
			c.Step(r, 5*random.Float64(), q, v, random.Float64(), Dither{Share: 1}, torque)
			for j, u := range torque {
				if !(math.Abs(u) <= s.EffortLimit[j] && math.Abs(u-previous[j]) <= 1+1e-12) {
					t.Fatalf("%s, step %d: torque %v after %v", law, k, torque, previous)
				}
			}
			copy(previous, torque)
		}
	}
}

func TestTorqueIsContinuousWhereTheGradientVanishes(t *testing.T) {
	for _, law := range []string{"tracking", "min_norm"} {
		m, s, r := setUp(t, "pendulum", "control.law:="+law)
		c, on, torque, previous := NewController(m, s), r.Point(1), []float64{0}, math.NaN()
		const e = 3.0 // far enough to saturate
		for off := -0.01; off < 0.01; off += 1e-6 {
			c.Follow(nil)
			c.Step(r, 1, []float64{on.Position[0] + e}, []float64{on.Velocity[0] - e*s.CLF[0].P12/s.CLF[0].P22 + off}, 1, Dither{}, torque)
			if math.Abs(torque[0]-previous) > 0.05 {
				t.Fatalf("%s: the torque steps from %g to %g", law, previous, torque[0])
			}
			previous = torque[0]
		}
	}
}

func TestDitherFadesAtAFence(t *testing.T) {
	m, s, r := setUp(t, "pendulum", "safety.lower:=-2", "safety.upper:=1")
	c := NewController(m, s)
	added := func(q float64) float64 {
		with, without := []float64{0}, []float64{0}
		c.Step(r, 0, []float64{q}, []float64{0}, 1, Dither{Share: 1}, with)
		c.Step(r, 0, []float64{q}, []float64{0}, 1, Dither{}, without)
		return math.Abs(with[0] - without[0])
	}
	if far, near, at := added(0.7), added(0.9), added(1); math.Abs(far-0.625) > 1e-9 || math.Abs(near-far/2) > 1e-9 || at != 0 {
		t.Errorf("dither of %g, %g and %g on the way to the fence", far, near, at)
	}
}

func TestNetworkVariationIsABound(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 0))
	for range 2000 {
		net, centre, radius := randomNetwork(random, 2, 6, 2, true), fixture.Uniform(random, 2, 1.5), []float64{
			random.Float64(),
			random.Float64(),
		}
		a, b, change, bound := fixture.Uniform(random, 2, 1), fixture.Uniform(random, 2, 1), make([]float64, 2), make([]float64, 2)
		for i := range a {
			a[i], b[i] = centre[i]+a[i]*radius[i], centre[i]+b[i]*radius[i]
		}
		net.Add(change, a)
		floats.Scale(-1, change)
		net.Add(change, b)
		net.Variation(bound, centre, radius, []float64{math.Abs(a[0] - b[0]), math.Abs(a[1] - b[1])})
		if math.Abs(change[0]) > bound[0]+1e-12 || math.Abs(change[1]) > bound[1]+1e-12 {
			t.Fatalf("change %v, bound %v", change, bound)
		}
	}
}

func TestEstimatorsThatAreNotWholeAreRefused(t *testing.T) {
	m, _, _ := setUp(t, "pendulum")
	other, _, _ := setUp(t, "two_link")
	e := NewEstimator(m)
	e.Residual = randomNetwork(rand.New(rand.NewPCG(1, 0)), 1, 3, 1, true)
	text, err := e.JSON()
	fixture.Check(t, err)
	back, err := ParseEstimator(text, m)
	fixture.Check(t, err)
	if !slices.Equal(back.Residual.Weights, e.Residual.Weights) {
		t.Error("the weights changed on the way")
	}
	_, err = ParseEstimator(text, other)
	fixture.Fails(t, err, "another robot", "hinge")
	for _, c := range [][3]string{
		{"]}}", "", "not a whole"}, {`"version":2`, `"version":3`, "version 3"}, {`"weights":[`, `"weights":[1,`, "shape"},
		{"0.0625", "1e300", "not finite"}, {"0.0625", "-1", "positive definite"}, {`"kinematics":"`, `"kinematics":"0`, "axes or origins"},
	} {
		_, err = ParseEstimator(strings.ReplaceAll(text, c[0], c[1]), m)
		fixture.Fails(t, err, c[2])
	}
}

// stepper has an estimator with a network, and takes states near the reference.
func stepper(t testing.TB, name string, overrides ...string) func() {
	m, s, r := setUp(t, name, overrides...)
	n, random, c, e := len(m.Joints), rand.New(rand.NewPCG(1, 0)), NewController(m, s), NewEstimator(m)
	e.Residual = randomNetwork(random, n, 64, n, true)
	if s.MinNorm {
		e = &Estimator{Kind: Paper, A: randomNetwork(random, 3*n, 200, n, false), B: randomNetwork(random, 3*n, 200, 1, false)}
	}
	c.Use(e)
	var states []Point
	for k := range 5000 {
		states = append(states, r.Point(float64(k)/1000))
		floats.Add(states[k].Position, fixture.Uniform(random, n, 0.002))
	}
	torque, k := make([]float64, n), 0
	return func() {
		k = (k + 1) % len(states)
		c.Step(r, float64(k)/1000, states[k].Position, states[k].Velocity, 1, Dither{}, torque)
	}
}

func TestAStepAllocatesNothing(t *testing.T) {
	for _, name := range []string{"pendulum", "arm6"} {
		for _, override := range []string{"seed:=1", "control.effort_limit:=0.5", "control.law:=min_norm"} {
			if allocations := testing.AllocsPerRun(200, stepper(t, name, override)); allocations > 0 {
				t.Errorf("%s with %s: %g allocations", name, override, allocations)
			}
		}
	}
}

func benchmarkStep(b *testing.B, name string, overrides ...string) {
	b.ReportAllocs()
	for step := stepper(b, name, overrides...); b.Loop(); {
		step()
	}
}

func BenchmarkStepOneJoint(b *testing.B)      { benchmarkStep(b, "pendulum") }
func BenchmarkStepOneJointPaper(b *testing.B) { benchmarkStep(b, "pendulum", "control.law:=min_norm") }
func BenchmarkStepSixJoints(b *testing.B)     { benchmarkStep(b, "arm6") }
func BenchmarkStepSixJointsSaturated(b *testing.B) {
	benchmarkStep(b, "arm6", "control.effort_limit:=1")
}

func BenchmarkStepSevenJoints(b *testing.B) {
	benchmarkStep(b, fixture.Write(b, "arm7.urdf", fixture.Chain(7)))
}

func ExampleFeedbackCLF() {
	clf := FeedbackCLF(45, 14)
	fmt.Printf("a disturbance of 1 rad/s² keeps the error within %.3f rad\n", clf.Extent(1, 0)*math.Sqrt(clf.Gain))
	// Output: a disturbance of 1 rad/s² keeps the error within 0.024 rad
}

func TestDitherUnderARateLimitDoesNotRunAway(t *testing.T) {
	m, s, r := setUp(t, "two_link", "control.effort_rate_limit:=1000")
	c, d, on, torque, a := NewController(m, s), robot.NewDynamics(m), r.Point(0), make([]float64, 2), make([]float64, 2)
	for k := range 5000 {
		c.Step(r, float64(k)/1000, on.Position, on.Velocity, 1, Dither{Share: 1}, torque)
		if floats.Norm(c.Error, 2) > 0.03 {
			t.Fatalf("error %v at step %d", c.Error, k)
		}
		d.Pose(on.Position)
		d.Forward(m.Nominal, on.Velocity, torque, a)
		floats.AddScaled(on.Velocity, 1e-3, a)
		floats.AddScaled(on.Position, 1e-3, on.Velocity)
	}
}
