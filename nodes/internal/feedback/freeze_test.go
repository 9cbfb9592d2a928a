package feedback

import (
	"math"
	"math/rand/v2"
	"testing"
)

func TestAJointThatSticksIsNotFrozen(t *testing.T) {
	const tick, period = 4e-4, 0.002
	random := rand.New(rand.NewPCG(1, 0))
	for name, velocity := range map[string]func(slope, before float64) float64{
		"absent":   func(_, _ float64) float64 { return 0 },
		"slope":    func(slope, _ float64) float64 { return slope },
		"filtered": func(slope, before float64) float64 { return float64(float32(before + 0.6*(slope-before))) },
		"noisy":    func(slope, _ float64) float64 { return slope + 0.03*random.NormFloat64() },
		"offset":   func(slope, _ float64) float64 { return 0.02*math.Round(slope/0.02) + 0.01 },
		"flickering": func(slope, _ float64) float64 {
			return 0.02*math.Floor((slope+0.004*random.NormFloat64()+0.004)/0.02) + 0.01
		},
		"gated": func(slope, _ float64) float64 {
			if slope == 0 {
				return 0
			}
			return slope + 0.03*random.NormFloat64()
		},
	} {
		var s Sensor
		var q, read, v float64
		for k := range 100_000 { // half a second of motion, and as long at rest
			q += period * max(math.Sin(2*math.Pi*period*float64(k)), 0) * float64(k/500%5) / 2
			before := read
			read = tick * math.Round(q/tick)
			v = velocity((read-before)/period, v)
			s.observe(period, math.Remainder(read, 2*math.Pi), v)
			if s.Frozen() {
				t.Fatalf("a velocity that is %s passes for frozen at sample %d: %+v", name, k, s)
			}
		}
	}
}

func TestAJointThatRestsAfterAWrapAResetOrHardFrictionIsNotSuspect(t *testing.T) {
	for name, positions := range map[string][]float64{
		"wrap": {3.1411, 3.1415, -3.1413}, "reset": {1, 1.0004, 0.2},
		"stop at 1000 rad/s²": {0, 1e-9, 0.0025, 0.004, 0.0045},
	} {
		var s Sensor
		for k := range 100 {
			s.observe(0.001, positions[min(k, len(positions)-1)], 0)
			if s.suspect() {
				t.Fatalf("after a %s: %+v", name, s)
			}
		}
	}
}
