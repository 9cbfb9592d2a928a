package plant

import (
	"math"
	"testing"

	"pss_control/config"
	"pss_control/internal/testkit/fixture"
	"pss_control/robot"
)

func pendulumRig(t *testing.T, overrides ...string) *Rig {
	m, err := robot.Load("pendulum", nil)
	fixture.Check(t, err)
	c := config.Default()
	for _, override := range append(overrides, "plant.urdf:=pendulum") {
		fixture.Check(t, c.Override(override))
	}
	r, err := NewRig(m, c)
	fixture.Check(t, err)
	return r
}

func advance(t *testing.T, r *Rig, steps int, torque float64) (q, v float64) {
	for range steps {
		_, err := r.Advance([]float64{torque})
		fixture.Check(t, err)
	}
	state := make([]float64, 2)
	r.State(state[:1], state[1:])
	return state[0], state[1]
}

// Energy changes by the work of the torque, of the cable and of Coulomb friction.
func TestEnergyBalances(t *testing.T) {
	energy := func(q, v float64) float64 { return 0.0625*v*v/2 + 0.25*9.81*0.5*math.Cos(q) + 0.05*math.Cos(3*q+1) }
	r := pendulumRig(t, "plant.cable:=0.15", "plant.coulomb:=0.02")
	r.Place([]float64{0.5}, []float64{1})
	q, v := advance(t, r, 2000, 0.3)
	if lost := energy(0.5, 1) + (0.3-0.02)*(q-0.5) - energy(q, v); math.Abs(lost) > 1e-7 {
		t.Errorf("%g J are unaccounted for", lost)
	}
}

func TestFrictionSticksAndSlips(t *testing.T) {
	r := pendulumRig(t, "plant.coulomb:=0.2")
	r.Place([]float64{math.Pi - 1}, []float64{0})
	rest, _ := advance(t, r, 8000, 0)
	if q, v := advance(t, r, 1000, 0); math.Abs(v) > 1e-6 || math.Abs(q-rest) > 1e-6 || 1.22625*math.Abs(math.Sin(q)) > 0.2 {
		t.Errorf("it rests at %g, and then at %g with speed %g", rest, q, v)
	}
	if _, v := advance(t, r, 50, 0.5); v < 0.05 {
		t.Errorf("it does not break free: %g", v)
	}
}

func TestSensorsAndDelay(t *testing.T) {
	r := pendulumRig(t, "plant.delay:=2", "plant.encoder_bits:=10", "plant.velocity_noise:=0.02")
	advance(t, r, 1, 0)
	if _, v := advance(t, r, 2, 1); v != 0 {
		t.Error("the command acted early")
	}
	q, v := advance(t, r, 1, 1)
	seen, widest := make([]float64, 2), 0.0
	for range 1000 {
		r.Measure(seen[:1], seen[1:])
		widest = max(widest, math.Abs(seen[1]-v))
	}
	if math.Abs(v-0.016) > 1e-6 || q == 0 || seen[0] != 0 || widest > 0.02 || widest < 0.019 {
		t.Errorf("state %g, %g; seen at %g, with noise up to %g", q, v, seen[0], widest)
	}
}
