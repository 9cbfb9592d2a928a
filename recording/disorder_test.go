package recording

import (
	"math/rand/v2"
	"testing"

	"pss_control/trace"
)

// The recorder falls behind on either topic, also across the pairer's blocks, and the controller starts late.
func TestCommandsLoggedOutOfOrderFindTheirStates(t *testing.T) {
	const states, unarmed = 5 * lookahead, 51
	for seed := range uint64(10) {
		store, random := trace.NewStore(1), rand.New(rand.NewPCG(seed, 5))
		p := NewPairer(hingeOnly, store)
		lag, until, sent := 0, 0, unarmed
		for k := range states {
			p.State(hinge(int64(1+k)*ms, float64(k)/1000, 1, 0), int64(k)*ms)
			if k >= until {
				lag = 0
			}
			if k > until && k > 2*unarmed && k < states-20 && random.IntN(20) == 0 {
				lag, until = []int{-1, 1, 2}[random.IntN(3)], k+1+random.IntN(10)
			}
			for ; sent <= k-lag; sent++ {
				p.CommandAt(array(float64(sent)/1000), int64(k)*ms+1)
			}
		}
		must(p.Close())
		data := must(store.Snapshot())
		for s := range data.All() {
			for k := range s.Len() {
				if s.Effort(k)[0] != s.Position(k)[0] || !s.Held(k) {
					t.Fatalf("seed %d: the state %v got the command %v", seed, s.Position(k), s.Effort(k))
				}
			}
		}
		if data.Samples < states-unarmed {
			t.Errorf("seed %d: only %d samples are left", seed, data.Samples)
		}
	}
}
