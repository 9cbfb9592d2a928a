package robot

import (
	"math"
	"math/rand/v2"
	"testing"

	"pss_control/internal/geom"
	"pss_control/internal/testkit/fixture"
	"pss_control/urdf"
)

// The oracle is the Newton-Euler recursion on a robot that has no mass but the load's.
func TestTheTipsPowerHoldsTheTorqueOfAMassNearIt(t *testing.T) {
	const reach = 0.2
	used := 0.0
	eachTree(t, func(d *Dynamics, n int, random *rand.Rand) {
		body, part, err := d.Find("")
		fixture.Check(t, err)
		tip, torque := NewTip(d.Model, ""), make([]float64, n)
		v, a := fixture.Uniform(random, n, 3), fixture.Uniform(random, n, 10)
		d.Pose(fixture.Uniform(random, n, 2))
		tip.Follow(d, v, a)
		for try := range 50 {
			offset, within := geom.Vec{
				X: random.NormFloat64(),
				Y: random.NormFloat64(),
				Z: random.NormFloat64(),
			}, reach*float64(min(try, 1))
			theta := make(Parameters, len(d.Nominal))
			*theta.Body(body) = NewInertia(urdf.Inertial{Mass: 1, Centre: offset.Scale(within / offset.Norm())}, part.Frame)
			d.Inverse(theta, v, a, torque)
			for j, twist := range tip.Joints {
				centre, spread := tip.Power(twist, within)
				if math.Abs(torque[j]-centre) > spread+1e-9 || math.Abs(torque[j]) > twist.Lever(within)*tip.LargestForce(within)+1e-9 {
					t.Fatalf("joint %d needs %g, outside %g ± %g", j, torque[j], centre, spread)
				}
				used = max(used, math.Abs(torque[j]-centre)/(spread+1e-6))
			}
		}
	})
	if used < 0.8 {
		t.Errorf("the truth used only %.2f of the spread", used)
	}
}
