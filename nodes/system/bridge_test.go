package system

import (
	"io"
	"math/rand/v2"
	"testing"
	"time"

	"pss_control/internal/testkit/fixture"
	"pss_control/msgs"
	"pss_control/nodes/bus"
	"pss_control/nodes/link"
)

func TestARigsPaceTellsWhetherItCanWait(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	for speed, want := range map[float64]bool{1: true, 1.0005: true, 1.1: false, 0.9: false, 20: false} {
		var p pace
		for k := range 5000 {
			rig := time.Duration(k) * time.Millisecond
			late := time.Duration(random.ExpFloat64() * float64(5*time.Millisecond))
			p.note(link.Row{Stamp: int64(rig), Arrived: time.Unix(0, int64(float64(rig)/speed)).Add(late)})
		}
		if p.realTime() != want {
			t.Errorf("at %g times the wall clock's speed, real time is %t", speed, !want)
		}
	}
}

// statesDuringWork counts the states that a rig gets answered while some work lasts. The work ends
// by itself after a while, or once it has seen enough of them.
func statesDuringWork(t *testing.T, row string, lasts time.Duration) (count int) {
	program, err := link.Start(
		"echo time,a.position; k=0; while :; do k=$((k+1)); echo ${k}e-1,0; "+row+"; done",
		[]string{"a"},
		nil,
		io.Discard,
	)
	fixture.Check(t, err)
	b := &bridge{Driven: bus.NewDriven(), program: program, command: []float64{0}}
	wire, enough := b.Loop.Node("", "bridge"), make(chan struct{})
	began, ended := false, false
	b.publish = func(*msgs.JointState) {
		switch {
		case !began:
			began = true
			wire.Background(func() {
				select {
				case <-enough:
				case <-time.After(lasts):
				}
			}, func() { ended = true })
		case !ended:
			count++
			if count == 5 {
				close(enough)
			}
		}
	}
	b.verdict = func() (bool, error) { return ended, nil }
	fixture.Check(t, b.serve(t.Context()))
	_ = program.Close(100 * time.Millisecond) // the one that never reads has to be ended
	return count
}

func TestWorkCostsALockstepRigNoTimeAndDoesNotStarveAnother(t *testing.T) {
	if count := statesDuringWork(t, "read u || exit", 200*time.Millisecond); count > 0 {
		t.Errorf("a rig that waits went on for %d states", count)
	}
	if count := statesDuringWork(t, "sleep 0.01", 20*time.Second); count < 5 {
		t.Errorf("a rig in real time got %d answers", count)
	}
}
