package commission

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"pss_control/internal/testkit/fixture"
	"pss_control/robot"
)

// randomRig draws a pose, a gearbox or none, sensors and a drive for a shipped robot.
func randomRig(t *testing.T, random *rand.Rand) (name, changes string) {
	name = []string{"pendulum", "two_link", "arm6"}[random.IntN(3)]
	m, err := robot.Load(name, nil)
	fixture.Check(t, err)
	scale := func(low, high float64) float64 { return low * math.Pow(high/low, random.Float64()) }
	each := func(key string, draw func(robot.Joint) float64) {
		var values []string
		for _, joint := range m.Joints {
			values = append(values, fmt.Sprintf("%.4g", draw(joint)))
		}
		changes += fmt.Sprintf(" %s=[%s]", key, strings.Join(values, ","))
	}
	each("home", func(j robot.Joint) float64 {
		low, high := max(j.Lower, -3), min(j.Upper, 3)
		return low + (high-low)*random.Float64()
	})
	if random.IntN(3) == 0 {
		changes += " " + directDrive
	} else {
		rotor, friction := scale(0.002, 0.2), scale(0.005, 0.08)
		each("rotor_inertia", func(j robot.Joint) float64 { return rotor * j.Effort })
		each("coulomb", func(j robot.Joint) float64 { return friction * j.Effort })
		each("viscous", func(j robot.Joint) float64 { return (friction + rotor/2) * j.Effort })
		each("ripple", func(j robot.Joint) float64 { return 0.08 * friction * j.Effort })
	}
	return name, changes + fmt.Sprintf(" serial=%d rate=%d delay=%d encoder=%.2g drive_gravity=%v loss=%g",
		random.IntN(1000), 500*(1+random.IntN(2)), random.IntN(3), scale(5e-6, 4e-4), random.IntN(3) == 0,
		0.05*float64(random.IntN(2)))
}

func TestContactRaisesNoFalseAlarm(t *testing.T) {
	count := 30
	if os.Getenv("PSS_SLOW") != "" {
		count = 300
	}
	for seed := range count {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			name, changes := randomRig(t, rand.New(rand.NewPCG(uint64(seed), 1)))
			t.Log(name, changes)
			b := newBench(t, name, changes)
			if f := b.findings(); f.DriveGravity != b.spec.DriveGravity {
				t.Errorf("found drive gravity %v", f.DriveGravity)
			}
			b.stayedWithin(0.25)
		})
	}
}
