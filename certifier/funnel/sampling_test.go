package funnel

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"

	"pss_control/certifier/interval"
	"pss_control/certifier/timing"
	"pss_control/control"
)

// sampling is a prescribed error under a sampled loop, on a reference of constant jerk.
type sampling struct {
	timing.Timing
	// The error is amplitude·sin(frequency·t). The noise is a square wave of that frequency, or else constant.
	amplitude, frequency, noise, jerk, filter float64
	// early is the feedback of the commands from before time zero, if that is not their own.
	early   float64
	overdue []timing.Missed
}

// follow returns the acceleration in force less the nominal loop's, every tick from time zero, and the outputs' maxima.
func (s sampling) follow(l loop, lead, tick float64) (disturbance []float64, largest [outputs]float64) {
	const before, after = 0.1, 0.2
	type command struct{ acts, feedback, ahead float64 }
	var pending []command
	var inForce command
	var chain [lags]float64
	var smooth, sampled, measured float64
	sampledAt, next, lost := -before-s.Period, -before, false
	for now := -before; now < after; now += tick {
		e, rate := s.amplitude*math.Sin(s.frequency*now), s.amplitude*s.frequency*math.Cos(s.frequency*now)
		velocity, bend := rate, 0.0
		if l.filter > 0 {
			bend = (rate - smooth) / l.filter
			smooth += tick * bend
			velocity = smooth
		}
		if now > next-tick/2 {
			reading, step := e+math.Copysign(s.noise, math.Cos(s.frequency*now)), s.Period
			if l.filter > 0 {
				sampled += control.FilterShare(now-sampledAt, l.filter) * ((reading-measured)/(now-sampledAt) - sampled)
			} else {
				sampled = rate
			}
			feedback := -l.kp*reading - l.kd*sampled
			if now < 0 && s.early != 0 {
				feedback = s.early
			}
			if now > after/2 && !lost {
				step, lost = step+s.Gap, true
			}
			pending = append(pending, command{now + s.Delay, feedback, now + lead})
			measured, sampledAt, next = reading, now, now+step
		}
		for len(pending) > 0 && pending[0].acts < now+tick/2 {
			inForce, pending = pending[0], pending[1:]
		}
		signal := -l.kp*e - l.kd*velocity
		if now >= 0 {
			disturbance = append(disturbance, inForce.feedback+s.jerk*(inForce.ahead-now)-chain[lags-1])
			for o, value := range [outputs]float64{e, rate, signal, bend} {
				largest[o] = max(largest[o], math.Abs(value))
			}
		}
		for i := range chain {
			signal, chain[i] = chain[i], chain[i]+tick*lags/l.delay*(signal-chain[i])
		}
	}
	return disturbance, largest
}

// Lemma 3's terms of the loop itself. In each case one of them matters, and the others are too small to stand in for it.
func TestTheLoopsTermsHoldWhatSamplingAdds(t *testing.T) {
	const tick, fast, gap = 1e-6, 2e-5, 0.01
	regular := func(period, delay float64) timing.Timing {
		return timing.Timing{Shortest: period, Period: period, DelayMin: delay, Delay: delay}
	}
	lossy := regular(fast, fast)
	lossy.Gap, lossy.Late.Burst, lossy.LateSquared.Burst = gap, gap, gap*gap
	const peakAtTheGap = 15 * math.Pi // rad/s
	for name, s := range map[string]sampling{
		"mean age":         {Timing: timing.Timing{Period: fast, Delay: 0.002}, amplitude: 0.01, frequency: 20},
		"chain of lags":    {Timing: regular(fast, 0.005), amplitude: 0.001, frequency: 200},
		"lead":             {Timing: regular(fast, 0.002), jerk: 100},
		"steady noise":     {Timing: regular(0.001, fast), noise: 0.001},
		"filtered noise":   {Timing: regular(0.001, fast), noise: 0.001, frequency: 300, filter: 0.005},
		"chords":           {Timing: regular(0.004, fast), amplitude: 0.1, frequency: 60, filter: 1e-4},
		"earlier commands": {Timing: regular(fast, 0.002), early: 1},
		"lost feedback":    {Timing: lossy, amplitude: 0.01, frequency: peakAtTheGap},
		"lost feedforward": {Timing: lossy, jerk: 100},
		"measured lateness": {Timing: lossy, amplitude: 0.01, frequency: peakAtTheGap,
			overdue: []timing.Missed{{Bucket: timing.Bucket{Burst: 0.05}}, {}}},
	} {
		t.Run(name, func(t *testing.T) {
			p := newProof(newProblem(t, false, func(p *Problem) {
				p.Timing, p.Overdue, p.Assume.PositionError[0] = s.Timing, s.overdue, s.noise
				p.Settings = p.Settings.WithGains([]float64{400, 400}, []float64{32, 32}, []float64{s.filter, s.filter})
			}))
			p.cells = 1
			if failure := p.closeLoops(); failure != nil {
				t.Fatal(failure)
			}
			disturbance, largest := s.follow(p.loops[0], p.Settings.Lead(p.Estimator), tick)
			tube, c := p.newTube(), newCell(2, 2)
			joint := &tube.joint[0]
			for o, size := range largest {
				joint.recent[o] = interval.Around(0, size)
			}
			joint.guess.Acceleration = s.amplitude * s.frequency * s.frequency
			joint.recentAcceleration, c.jerk[0], p.start[0][outFeedback] = joint.guess.Acceleration, s.jerk, s.early/2
			tube.boundFeedback(c, 0)
			tube.holdAndDelay(c, 0)
			tube.sensors(c, 0)
			rare, push, kick := tube.lostStates(0), floats.Sum(joint.push[:]), floats.Sum(joint.kick[:])
			excess := func(share float64) float64 {
				const euler = 1.01
				seen := bucket{rate: euler * share * (push + rare.Rate)}
				for _, d := range disturbance {
					seen.add(d, tick)
				}
				return seen.burst - euler*share*(2*kick+rare.Burst)
			}
			if !(excess(1) <= 1e-9 && excess(0.3) > 0) {
				t.Errorf("push %g, kick %g and %+v are exceeded by %g, and 30%% of them by %g", push, kick, rare, excess(1), excess(0.3))
			}
		})
	}
}

// Before time zero the error's rate may jump, so the first chord can be off by more than any acceleration explains.
func TestTheFiltersStartCoversAJumpOfTheRate(t *testing.T) {
	const step, filter, rate, kd = 0.004, 0.003, 0.1, 32.0
	p := newProof(newProblem(t, false, func(p *Problem) {
		p.Timing = timing.Timing{Shortest: step, Period: step}
		p.Settings = p.Settings.WithGains([]float64{400, 400}, []float64{kd, kd}, []float64{filter, filter})
	}))
	p.cells = 1
	if failure := p.closeLoops(); failure != nil {
		t.Fatal(failure)
	}
	p.start[0] = [outputs]float64{outRate: rate}
	tube := p.newTube()
	tube.sensors(newCell(2, 2), 0)
	// The rate is −rate for half of the step and +rate for the other, so the chord is flat.
	half := control.FilterShare(step/2, filter)
	missed := kd * rate * half * half
	if bound := tube.joint[0].push[StartSet]; missed > bound || missed < 0.4*bound {
		t.Errorf("the filter misses %g, against %g", missed, bound)
	}
}
