package funnel

import (
	"math"

	"pss_control/certifier/timing"
	"pss_control/control"
)

// noiseStep bounds the change of the filtered noise in one step, in units of ε/filter: the largest 2·(1 − e⁻ᵘ)·(1 + 1/u).
const noiseStep = 2.6

// sensing is what measurement errors, and the filter's straight lines between samples, add to a joint's feedback.
type sensing struct {
	// The measurement errors are a d₀ of at most push and a d₁ of at most kick, and at any time at most instant.
	push, kick, instant float64
	// perLateness is the integral of their further d₀, per second of lateness.
	perLateness float64
	// Per unit of |ë|, the straight lines add a d₀ of at most chord, with longestChord at any time,
	// and with an integral of chordPerLateness·L + chordPerSquare·L² for a lateness L.
	chord, longestChord, chordPerLateness, chordPerSquare float64
}

// measurementError bounds the feedback's error from a joint's sensors (Lemma 3).
func measurementError(l loop, t *timing.Timing, position, velocity float64) sensing {
	if l.filter == 0 {
		worst := l.kp*position + l.kd*velocity
		return sensing{push: worst, instant: worst}
	}
	s := chordError(l, t)
	s.instant = l.kp*position + 2*l.kd*position/l.filter
	s.push = s.instant
	if t.Shortest == 0 {
		return s
	}
	// Summed over the holds, the filtered noise telescopes, except where the steps or the delays vary.
	span := func(step float64) float64 { return step / control.FilterShare(step, l.filter) }
	middle, doubt := (span(t.Period)+span(t.Shortest))/2, (span(t.Period)-span(t.Shortest))/2
	jitter := (t.Delay - t.DelayMin) / 2
	change := l.kd * noiseStep * position / l.filter
	push := l.kp*position + (doubt+jitter)*change/t.Shortest
	kick := l.kd*position*(2*middle/l.filter-1) + jitter*change*(1+jitter/t.Shortest)
	frequency := math.Sqrt(l.kp)
	if push+frequency*kick+change*t.Late.Cost(frequency) < s.instant { // either is valid
		s.push, s.kick, s.perLateness = push, kick, change
	}
	return s
}

// chordError bounds what the filter misses by taking the error to be straight between samples.
func chordError(l loop, t *timing.Timing) (s sensing) {
	// missed is the area between exp(−s/filter) and its chord over one step.
	missed := func(step float64) float64 {
		share := control.FilterShare(step, l.filter)
		return step*(1-share/2) - l.filter*share
	}
	longest := t.Period + t.Gap
	regular := missed(t.Period) / control.FilterShare(t.Period, l.filter)
	s.chord = l.kd * regular
	s.longestChord = l.kd * missed(longest) / control.FilterShare(longest, l.filter)
	if t.Gap == 0 {
		return s
	}
	perLateness := func(lateness float64) float64 {
		step := t.Period + lateness
		excess := max(missed(step)-regular*control.FilterShare(step, l.filter), 0) // a tiny lateness may round below zero
		return l.kd * excess / lateness * (l.filter + step + t.Delay - t.DelayMin)
	}
	// That rises with the lateness, so a line that is above each part's end at the part's start is above all of it.
	const parts = 32
	part := t.Gap / parts
	s.chordPerLateness = perLateness(part)
	for k := 1.0; k < parts; k++ {
		s.chordPerSquare = max(s.chordPerSquare, (perLateness((k+1)*part)-s.chordPerLateness)/(k*part))
	}
	return s
}

// chordShare bounds the filter's error after one step, per unit of the distance of ė from a constant:
// the integral of |exp(−s/filter)/filter − its mean| over the step.
func chordShare(step, filter float64) float64 {
	mean := control.FilterShare(step, filter) * filter / step // times 1/filter
	return 2 * (1 - mean + mean*math.Log(mean))
}

// hold describes how far a command's age is from the nominal loop's delay. Over any T seconds,
// that distance integrates to at most mean·T + burst, and perLateness times the lateness.
type hold struct{ mean, burst, perLateness float64 }

func newHold(t *timing.Timing) hold {
	delay, furthest := (t.Age()+t.DelayMin)/2, (t.Age()-t.DelayMin)/2
	if t.Shortest <= t.Delay-t.DelayMin {
		return hold{mean: furthest}
	}
	// The mean over one hold is convex in the ages at its two ends.
	area := func(age float64) float64 { return (age - delay) * math.Abs(age-delay) / 2 }
	var h hold
	for _, first := range []float64{t.DelayMin, t.Delay} {
		for _, last := range []float64{t.Shortest + t.DelayMin, t.Age()} {
			h.mean = max(h.mean, (area(last)-area(first))/(last-first))
		}
	}
	h.burst, h.perLateness = (furthest-h.mean)*(furthest-h.mean), h.mean
	return h
}
