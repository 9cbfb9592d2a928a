package plant

import (
	"math"
	"testing"

	"pss_control/internal/testkit/fixture"
)

// turned returns how far the weightless pendulum has turned, and how fast it goes, after half a second of one torque.
func turned(t *testing.T, torque float64, changes ...string) (angle, speed float64) {
	t.Helper()
	spec, err := ShippedGearbox("pendulum")
	fixture.Check(t, err)
	plain := []string{"home=0", "gravity=[0,0,0]", "mass_error=0", "gain_error=0", "day_to_day=0", "ripple=0"}
	for _, change := range append(plain, changes...) {
		fixture.Check(t, spec.Set(change))
	}
	g, err := NewGeared(spec, 0)
	fixture.Check(t, err)
	q, v := []float64{0}, []float64{0}
	for g.Time() < 0.5 {
		g.Sense(q, v)
		fixture.Check(t, g.Advance([]float64{torque}))
	}
	g.Sense(q, v)
	return q[0], v[0]
}

func TestGearedFollowsNewtonAfterItsDelay(t *testing.T) {
	const inertia, acting = 0.25*0.5*0.5 + 0.02, 0.5 - 0.002
	free := []string{"coulomb=0", "viscous=0", "load_friction=0"}
	for change, sign := range map[string]float64{"wrap=true": 1, "torque_scale=-1": -1, "stiffness=2000": 1} {
		angle, _ := turned(t, 0.1, append(free, change)...)
		if want := sign * 0.1 / inertia * acting * acting / 2; math.Abs(angle-want) > 3e-4 {
			t.Errorf("with %s it turned by %g, and not %g", change, angle, want)
		}
	}
}

func TestGearedSticksUntilItBreaksAway(t *testing.T) {
	stuck, _ := turned(t, 0.125)
	loose, _ := turned(t, 0.125, "stiction=0")
	broken, _ := turned(t, 0.14)
	if stuck != 0 || loose < 0.01 || broken < 0.01 {
		t.Errorf("it turned by %g below the breakaway torque, %g without stiction and %g above", stuck, loose, broken)
	}
}

func TestGearedFaults(t *testing.T) {
	tilted := []string{"home=1", "gravity=[0,0,-9.81]"}
	fallen, _ := turned(t, 0, tilted...)
	held, _ := turned(t, 0, append(tilted, "drive_gravity=true")...)
	frozen, _ := turned(t, 0, append(tilted, "freeze_at=0.001")...)
	if fallen < 1.5 || math.Abs(held-1) > 1e-4 || math.Abs(frozen-1) > 1e-4 {
		t.Errorf("from 1 it fell to %g, was held at %g and froze at %g", fallen, held, frozen)
	}
}
