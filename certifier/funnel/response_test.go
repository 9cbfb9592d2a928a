package funnel

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/mat"

	"pss_control/certifier/interval"
	"pss_control/certifier/search"
	"pss_control/certifier/timing"
	"pss_control/certifier/witness"
	"pss_control/control"
)

func randomLoop(random *rand.Rand) loop {
	frequency := 5 + 60*random.Float64()
	l := loop{kp: frequency * frequency, kd: (1.2 + random.Float64()) * frequency, delay: (0.02 + 0.15*random.Float64()) / frequency}
	if random.IntN(2) == 0 {
		l.filter, l.damping = 0.2*random.Float64()/frequency, 0.2*frequency*random.Float64()
	}
	return l
}

// nominal integrates the loop of loop.go from its equations, with w = ė − d₁ as the state.
type nominal struct {
	loop
	e, w, v float64
	chain   [lags]float64
}

func (s *nominal) outputs(kick float64) [outputs]float64 {
	rate := s.w + kick
	if s.filter == 0 {
		return [outputs]float64{s.e, rate, -s.kp*s.e - s.kd*rate, 0}
	}
	return [outputs]float64{s.e, rate, -s.kp*s.e - s.kd*s.v, (rate - s.v) / s.filter}
}

func (s *nominal) step(h, push, kick float64) {
	out := s.outputs(kick)
	s.e += h * out[outRate]
	s.w += h * (s.chain[lags-1] - s.damping*out[outRate] + push)
	s.v += h * out[outBend]
	for i, before := 0, out[outFeedback]; i < lags; i++ {
		s.chain[i], before = s.chain[i]+h*lags/s.delay*(before-s.chain[i]), s.chain[i]
	}
}

// Lemma 4. The inputs switch at random among their bounds, or follow the kernel's sign to drive one output to its worst.
func TestTheResponseHoldsEverySolutionAndIsReached(t *testing.T) {
	const cells, steps = 150, 400
	var used [outputs]float64
	for seed := range uint64(48) {
		random := rand.New(rand.NewPCG(seed, 1))
		l := randomLoop(random)
		clf, cell, target := control.FeedbackCLF(l.kp, l.kd), 0.1/l.kd, int(seed)%outputs
		// Each of the four inputs is tried alone, so that none can hide behind another.
		var level float64
		var in witness.Input
		switch seed / outputs % 4 {
		case 0:
			level = 1
		case 1:
			in.Push = interval.New(-0.3, 1)
		case 2:
			in.Kick = 1
		case 3:
			in.Rare = []timing.Bucket{{Burst: 1}, {Rate: 1}}[seed%2]
		}
		r, s := newResponse(l, decayRate, &clf, level, 0, cell, cells), nominal{loop: l}
		angle := 2 * math.Pi * random.Float64()
		scale := math.Sqrt(level / clf.Value(math.Cos(angle)/l.kd, math.Sin(angle)))
		s.e, s.w, s.v = scale*math.Cos(angle)/l.kd, scale*math.Sin(angle), math.Sqrt(level)*clf.Extent(0, 1)
		for i := range s.chain {
			s.chain[i] = s.outputs(0)[outFeedback]
		}
		s.w -= in.Kick
		means := r.kernels[target].mean
		for m := range cells {
			var bounds [outputs]interval.Interval
			for o := range bounds {
				bounds[o] = r.output(o, r.past(o), in)
			}
			r.record(in)
			push, kick := in.Push.Low, -in.Kick
			if at := len(means) - cells + m; at < 0 || means[at] > 0 {
				push = in.Push.High
			}
			if m == 0 || random.IntN(8) > 0 && m%40 < 20 {
				kick = in.Kick
			}
			if m == cells/2 {
				s.w += in.Rare.Burst
			}
			for range steps {
				s.step(cell/steps, push+in.Rare.Rate, kick)
				for o, value := range s.outputs(kick) {
					if !bounds[o].Widen(2e-3*bounds[o].Size() + 1e-9).Has(value) { // Euler's method errs by about that
						t.Fatalf("seed %d, cell %d: output %d is %g, outside %v", seed, m, o, value, bounds[o])
					}
					if in.Push.Size() > 0 && m == cells-1 && value > 0 {
						used[o] = max(used[o], value/bounds[o].High)
					}
				}
			}
		}
	}
	for o, share := range used {
		if share < 0.85 {
			t.Errorf("output %d reached only %.2f of its bound", o, share)
		}
	}
}

func TestAnUnstableLoopHasNoResponse(t *testing.T) {
	clf := control.FeedbackCLF(1e4, 160)
	if newResponse(loop{kp: 1e4, kd: 160, delay: 0.012}, decayRate, &clf, 0, 0, 1e-3, 100) != nil {
		t.Error("a loop far past its delay margin was bounded")
	}
}

func decayRate(system *mat.Dense) float64 { return search.NewFunnel(1, nil).DecayRate(0, system) }
