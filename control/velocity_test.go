package control

import (
	"math"
	"math/rand/v2"
	"testing"

	"pss_control/internal/testkit/fixture"
)

// On an error that grows steadily, the estimate is the step response of a first-order lag, however the states are spaced.
func TestTheVelocityEstimateIgnoresTheSensorsAndDoesNotLagTheReference(t *testing.T) {
	const slope, timeConstant = 0.3, 0.02
	m, s, r := setUp(t, "pendulum", "control.velocity_filter:=0.02")
	c, random, torque := NewController(m, s), rand.New(rand.NewPCG(1, 2)), make([]float64, 1)
	for now, elapsed := 0.0, 0.0; now < 2; now += elapsed {
		on := r.Point(now)
		q, v := []float64{on.Position[0] + slope*now}, fixture.Uniform(random, 1, 100)
		if now == 0 {
			v = on.Velocity
		}
		c.Velocity.Sense(elapsed, q)
		c.Step(r, now, q, v, 1, Dither{}, torque)
		if want := slope * (1 - math.Exp(-now/timeConstant)); math.Abs(c.ErrorRate[0]-want) > 1e-9 {
			t.Fatalf("at %g s, ė is %g, want %g", now, c.ErrorRate[0], want)
		}
		elapsed = 0.0005 + 0.01*random.Float64()
	}
}

func TestAnEstimateThatMissedAStateStartsAfresh(t *testing.T) {
	m, s, r := setUp(t, "pendulum", "control.velocity_filter:=0.02")
	c, on, torque := NewController(m, s), r.Point(0), make([]float64, 1)
	c.Velocity.Sense(0, []float64{-2})
	c.Velocity.Sense(0.001, on.Position)
	c.Step(r, 0, on.Position, []float64{on.Velocity[0] + 0.5}, 1, Dither{}, torque)
	if c.ErrorRate[0] != 0.5 {
		t.Errorf("ė is %g", c.ErrorRate[0])
	}
}

func TestEverySettingOfTheLawChangesItsHash(t *testing.T) {
	seen := map[string]string{}
	for _, override := range []string{
		"seed:=1", "control.kp:=50", "control.kd:=9", "control.rate:=500", "control.velocity_filter:=0.01", "control.friction_speed:=0.1",
		"control.effort_limit:=4", "control.effort_rate_limit:=900", "control.drive_gravity:=true", "control.slack_weight:=7",
	} {
		m, s, _ := setUp(t, "pendulum", override)
		hash := s.Hash(m, nil)
		if seen[hash] != "" {
			t.Errorf("%s and %s give one hash", seen[hash], override)
		}
		seen[hash] = override
	}
}
