package set

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/floats"

	"pss_control/config"
	"pss_control/internal/testkit/fixture"
	"pss_control/plant"
	"pss_control/robot"
	"pss_control/trace"
)

// recording is a pendulum under one source of error.
type recording struct {
	period, speed, friction float64
	// The torque takes turns between this and its negative.
	torque             float64
	position, velocity float64 // the measurement's errors, of random sign
	share              float64 // of a slab that the truth must use
}

func (r recording) data(t *testing.T, m *robot.Model) *trace.Data {
	random, store := rand.New(rand.NewPCG(1, 1)), trace.NewStore(1)
	sign := func() float64 { return float64(2*random.IntN(2) - 1) }
	engine, q, v := plant.NewBuiltin(m, []float64{0}), []float64{0}, []float64{r.speed}
	engine.Place(q, v)
	for k := range 600 {
		torque := []float64{r.torque * float64(1-2*((k+1)/2%2))}
		engine.State(q, v)
		store.Add(int64(1e9*r.period+0.5)*int64(k), []float64{q[0] + sign()*r.position}, []float64{v[0] + sign()*r.velocity}, torque)
		fixture.Check(t, engine.Step(r.period, torque))
	}
	data, err := store.Snapshot()
	fixture.Check(t, err)
	return data
}

// Lemma 1, against a simulation. Each case must use a share of some slab, so that its term cannot be left out unnoticed.
func TestEachMarginHoldsItsOwnSourceOfError(t *testing.T) {
	for name, r := range map[string]recording{
		"trapezoid":      {period: 0.01, speed: 30, share: 0.5},
		"deviation":      {period: 0.01, torque: 20, share: 0.1},
		"uncertain sign": {period: 0.01, friction: 0.05, torque: 0.04, share: 0.7},
		"point reading":  {period: 0.001, speed: 1, velocity: 0.05, position: 0.001, share: 0.7},
		"mean reading":   {period: 0.001, speed: 1, velocity: 1, position: 0.0001, share: 0.3},
	} {
		m, err := robot.Load("pendulum", nil)
		fixture.Check(t, err)
		m.Nominal[m.Coulomb(0)] = r.friction
		none, base := []float64{0}, robot.NewBase(m)
		a := &config.Assume{
			Viscous: none, Coulomb: []float64{r.friction}, Rotor: none, Residual: none, Lipschitz: none, Torque: []float64{1e-7},
			PositionError: []float64{r.position}, VelocityError: []float64{r.velocity}, StickSpeed: 0.01, Jerk: 700,
		}
		s, used := believe(m, base, a, ""), 0.0
		s.cutAll(a, NewSurvey(m, base, "", r.data(t, m)).spread(usesMeans(a)))
		for _, slab := range s.Slabs {
			used = max(used, math.Abs(floats.Dot(slab.Row, base.Of(m.Nominal))-slab.Torque.Centre())/slab.Torque.Radius())
		}
		if used > 1 || used < r.share {
			t.Errorf("%s: the truth used %.2f of a slab", name, used)
		}
	}
}
