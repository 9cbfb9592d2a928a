package funnel

import (
	"math"
	"math/rand/v2"
	"testing"

	"pss_control/certifier/interval"
)

// Lemma 5, against the nominal loops themselves under torques that switch between their bounds.
func TestTheFeedbacksAnswerIsBoundedInTorque(t *testing.T) {
	const cells, steps = 500, 100
	torques := []interval.Interval{interval.New(-0.2, 1), interval.New(-0.3, 0.1)}
	for seed, kp := range [][]float64{{900, 900}, {900, 400}} {
		p := newProof(newProblem(t, false, func(p *Problem) {
			p.Settings = p.Settings.WithGains(kp, []float64{48, 48}, []float64{0.005, 0.005})
			p.Timing.Period, p.Timing.Shortest = 0.002, 0.002
		}))
		if failure := p.closeLoops(); failure != nil {
			t.Fatal(failure)
		}
		tube, c, expander, effort := p.newTube(), newCell(2, 2), p.newExpander(), newEffort(p)
		random, loops := rand.New(rand.NewPCG(uint64(seed), 6)), []nominal{{loop: p.loops[0]}, {loop: p.loops[1]}}
		bound, acting := make([]float64, 2), []float64{torques[0].High, torques[1].High}
		var used float64
		for m := range cells {
			expander.expand((float64(m)+0.5)*p.cell, c)
			tube.joint[0].guess.Load, tube.joint[1].guess.Load = torques[0], torques[1]
			effort.lookBack(c)
			effort.bound(tube, c, bound)
			effort.record(tube, c, bound)
			if random.IntN(20) == 0 {
				k := random.IntN(2)
				acting[k] = 2*torques[k].Centre() - acting[k]
			}
			for range steps {
				for i := range loops {
					loops[i].step(p.cell/steps, c.inverse[2*i]*acting[0]+c.inverse[2*i+1]*acting[1], 0)
				}
				for j := range loops {
					answer := c.mass[2*j]*loops[0].outputs(0)[outFeedback] + c.mass[2*j+1]*loops[1].outputs(0)[outFeedback]
					used = max(used, math.Abs(answer)/bound[j])
				}
			}
		}
		if used > 1 || used < 0.6 {
			t.Errorf("gains %v: the answer used %.3f of its bound", kp, used)
		}
	}
}

func TestAWeakDriveNeedsALargerCommand(t *testing.T) {
	const weaker = 0.3
	r := newTrial(t, newProblem(t, false, func(p *Problem) { p.Assume.DriveGain, p.Learned.Reserve = weaker, []float64{0, 0} }), 1.5, 0, 0)
	needed, allowed := math.Abs(r.c.torque[0])/(1-weaker), r.robots.(*learned).reservedCommand(r.tube, r.c, 0)
	if allowed < needed*(1-1e-9) {
		t.Errorf("a command of %g is allowed for, and %g is needed", allowed, needed)
	}
}
