package trace

import (
	"math"
	"math/rand/v2"
	"testing"

	"pss_control/internal/testkit/fixture"
)

func TestLongDataComeBackWholeAndHashAlike(t *testing.T) {
	const samples = 2_200_000 // past what stays in memory
	var hashes []string
	for _, origin := range []int64{0, 1_700_000_000e9} {
		store := NewStore(1)
		for k := range samples {
			value := []float64{float64(k)}
			store.Add(origin+int64(k)*1e6, value, value, value)
		}
		data, err := store.Snapshot()
		fixture.Check(t, err)
		last := 0.0
		for s := range data.All() { // neighbours share a sample, so that no step is lost
			if s.Position(0)[0] != last || s.Effort(s.Len() - 1)[0] != last+float64(s.Len()-1) {
				t.Fatalf("the segment at %g follows %g", s.Position(0)[0], last)
			}
			last += float64(s.Len() - 1)
		}
		hashes = append(hashes, data.Hash)
		if last != samples-1 || data.spill == nil {
			t.Errorf("read up to %g", last)
		}
	}
	if hashes[0] != hashes[1] {
		t.Error("the hash depends on the clock's origin")
	}
}

func TestDelayAndNoiseAreMeasured(t *testing.T) {
	for delay := range 4 {
		store, random := NewStore(1), rand.New(rand.NewPCG(uint64(delay), 0))
		q, v, dither, sent := 0.0, 0.0, 0.0, make([]float64, delay)
		for k := range 10_000 {
			if k%20 == 0 {
				dither = 20*random.Float64() - 10
			}
			measured := v + 0.01*random.NormFloat64()
			sent = append(sent, dither-40*q-10*measured)
			store.Add(int64(k)*1e6, []float64{q + 1e-4*random.NormFloat64()}, []float64{measured}, sent[len(sent)-1:])
			q, v = q+1e-3*v+0.5e-6*sent[k], v+1e-3*sent[k]
		}
		data, err := store.Snapshot()
		fixture.Check(t, err)
		got, known := data.Delay(data.Timing().Period)
		position, velocity := data.Noise()
		if !known || math.Abs(got-1e-3*float64(delay)) > 3e-4 || math.Abs(position[0]/1e-4-1) > 0.1 || math.Abs(velocity[0]/0.01-1) > 0.1 {
			t.Errorf("%d samples of delay: measured %g (%t), with noise %v and %v", delay, got, known, position, velocity)
		}
	}
}

// Friction shifts the velocity against a smooth torque, just as a delay would.
func TestSmoothTorqueShowsNoDelay(t *testing.T) {
	for _, viscous := range []float64{-0.5, -0.05, -0.01, 0.01, 0.5} {
		store := NewStore(1)
		for k := range 10_000 {
			phase := 2 * float64(k) / 1000
			torque := -4*math.Sin(phase+0.001) + viscous*2*math.Cos(phase)
			store.Add(int64(k)*1e6, []float64{math.Sin(phase)}, []float64{2 * math.Cos(phase)}, []float64{torque})
		}
		data, err := store.Snapshot()
		fixture.Check(t, err)
		if delay, known := data.Delay(0.001); known {
			t.Errorf("viscous friction of %g was taken for a delay of %g s", viscous, delay)
		}
	}
}
