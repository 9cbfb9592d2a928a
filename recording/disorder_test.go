package recording

import (
	"testing"

	"pss_control/msgs"
	"pss_control/trace"
)

func TestCommandsLoggedOutOfOrderAreLeftOut(t *testing.T) {
	store := trace.NewStore(1)
	p := NewPairer(Options{Joints: []string{"a"}}, store)
	for k, sent := 0, 0; k < 1000; k++ {
		p.State(&msgs.JointState{Header: msgs.Header{Stamp: int64(1+k) * 1e6}, Name: []string{"a"}, Position: []float64{float64(k) / 1000}, Velocity: []float64{1}}, int64(k)*1e6)
		for lag := min(k%200/190, 1) * 2; sent <= k-lag; sent++ { // now and then the recorder is two commands behind
			p.CommandAt(&msgs.Float64MultiArray{Data: []float64{float64(sent) / 1000}}, int64(k)*1e6+1)
		}
	}
	must(p.Close())
	data := must(store.Snapshot())
	for s := range data.Between(0, 750).All() {
		for k := range s.Len() {
			if s.Effort(k)[0] != s.Position(k)[0] {
				t.Fatalf("the state %v got the command %v", s.Position(k), s.Effort(k))
			}
		}
	}
	if data.Samples < 900 {
		t.Errorf("only %d samples are left", data.Samples)
	}
}
