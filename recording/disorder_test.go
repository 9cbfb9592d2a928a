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

// busyRecorder gives the pairer what ros2 bag record would log of a 1 kHz loop. It queues ten messages of each topic,
// takes one of each in turn, and now and then is held up. Each command equals its state's position.
func busyRecorder(p *Pairer, random *rand.Rand, states int, commandsFirst bool) {
	const depth, tick = 10, ms / 20
	var queues [2][]int // states, commands
	turn, resumes := 0, int64(0)
	for now := int64(0); now < int64(states)*ms; now += tick {
		for topic, arrival := range []int64{tick, 4 * tick} {
			if now%ms == arrival {
				queues[topic] = append(queues[topic], int(now/ms))
				queues[topic] = queues[topic][max(len(queues[topic])-depth, 0):]
			}
		}
		if now < resumes {
			continue
		}
		if now == resumes && commandsFirst {
			turn = 1
		}
		if len(queues[turn]) == 0 {
			turn = 1 - turn
		}
		if len(queues[turn]) > 0 {
			k := queues[turn][0]
			if turn == 0 {
				p.State(hinge(int64(1+k)*ms, float64(k)/1000, 1, 0), now)
			} else {
				p.CommandAt(array(float64(k)/1000), now)
			}
			queues[turn], turn = queues[turn][1:], 1-turn
		}
		if random.IntN(200) == 0 {
			resumes = now + int64(random.ExpFloat64()*float64(3*ms/tick))*tick
		}
	}
}

func TestNoCommandOfAnotherStateIsTakenAsHeldWhereMessagesAreLost(t *testing.T) {
	const states = 5 * lookahead
	for seed := range uint64(20) {
		store := trace.NewStore(1)
		p := NewPairer(hingeOnly, store)
		busyRecorder(p, rand.New(rand.NewPCG(seed, 6)), states, seed%2 == 0)
		must(p.Close())
		certain := must(must(store.Snapshot()).Certain())
		for s := range certain.All() {
			for k := range s.Len() - 1 {
				if s.Effort(k)[0] != s.Position(k)[0] {
					t.Fatalf("seed %d: the state %v got the command %v", seed, s.Position(k), s.Effort(k))
				}
			}
		}
		if longest := certain.Timing().Longest; longest != 0.001 || certain.Samples < states*85/100 {
			t.Errorf("seed %d: the loop is blamed for a step of %g s, and %d samples are left", seed, longest, certain.Samples)
		}
	}
}

func TestAHoleBeforeAStateThatIsLoggedOnTimeIsTheLoops(t *testing.T) {
	store := trace.NewStore(1)
	p := NewPairer(hingeOnly, store)
	for k := range int64(200) {
		if k < 100 || k > 110 {
			p.State(hinge((1+k)*ms, float64(k)/1000, 1, 0), k*ms)
			p.CommandAt(array(0), k*ms+1)
		}
	}
	must(p.Close())
	if longest := must(store.Snapshot()).Timing().Longest; longest != 0.012 {
		t.Errorf("the longest step is %g s", longest)
	}
}
