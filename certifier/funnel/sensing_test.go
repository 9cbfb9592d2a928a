package funnel

import (
	"math"
	"math/rand/v2"
	"testing"

	"pss_control/certifier/timing"
	"pss_control/control"
)

func randomTiming(random *rand.Rand) *timing.Timing {
	t := &timing.Timing{Period: 0.002, Shortest: 0.002 - 0.0005*float64(random.IntN(2)), DelayMin: 0.001}
	t.Delay = t.DelayMin + 0.0002*float64(random.IntN(2))
	return t
}

func either(random *rand.Rand, a, b float64) float64 { return []float64{a, b}[random.IntN(2)] }

// bucket is the largest integral of a signal over any interval, beyond a rate times its length.
type bucket struct{ rate, above, below, burst float64 }

func (b *bucket) add(value, duration float64) {
	b.above, b.below = max(b.above+(value-b.rate)*duration, 0), max(b.below-(value+b.rate)*duration, 0)
	b.burst = max(b.burst, b.above, b.below)
}

// A signal is d₀ + ḋ₁ with |d₀| ≤ push and |d₁| ≤ kick only if no interval holds more than push·T + 2·kick of it.
func TestHeldNoiseKeepsToItsPushAndKick(t *testing.T) {
	const noise = 1e-3
	var used, usedInstant float64
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 2))
		l, times := loop{kp: 900, kd: 48, filter: 0.001 + 0.009*random.Float64()}, randomTiming(random)
		lost := 0.0
		if seed%3 == 0 {
			times.Gap = 0.006
		}
		s := measurementError(l, times, noise, 0)
		held := bucket{rate: s.push}
		var before, velocity float64
		for k, step, delay := 0, times.Period, times.Delay; k < 400; k++ {
			now := either(random, noise, -noise)
			if seed%2 == 0 {
				now = math.Copysign(noise, math.Sin(float64(k)/float64(1+seed%7)))
			}
			velocity += control.FilterShare(step, l.filter) * ((now-before)/step - velocity)
			feedback, nextDelay := l.kp*now+l.kd*velocity, either(random, times.Delay, times.DelayMin)
			step = either(random, times.Period, times.Shortest)
			if k == 200 {
				step, lost = step+times.Gap, times.Gap
			}
			held.add(feedback, step+nextDelay-delay)
			before, delay = now, nextDelay
			usedInstant = max(usedInstant, math.Abs(feedback)/s.instant)
		}
		allowed := 2*s.kick + s.perLateness*lost
		if held.burst > allowed+1e-12 || usedInstant > 1 {
			t.Fatalf("seed %d: a burst of %g against %g, and %g of the instant bound", seed, held.burst, allowed, usedInstant)
		}
		if allowed > 0 {
			used = max(used, held.burst/allowed)
		}
	}
	if used < 0.6 || usedInstant < 0.85 {
		t.Errorf("only %.2f of the kick and %.2f of the instant bound were reached", used, usedInstant)
	}
}

// Under a constant ë, the filter on samples differs from the continuous one by exactly the chords' error.
func TestTheChordErrorIsThatOfAParabola(t *testing.T) {
	l, times := loop{kp: 900, kd: 48, filter: 0.003}, &timing.Timing{Period: 0.002, Shortest: 0.002, Gap: 0.008}
	s := chordError(l, times)
	for _, lateness := range []float64{0.0001, 0.001, 0.002, 0.005, times.Gap} {
		var now, velocity, off, excess, worst float64
		for k := range 400 {
			step := times.Period
			if k == 200 {
				step += lateness
			}
			if k > 100 {
				excess += (off - s.chord) * step
			}
			velocity += control.FilterShare(step, l.filter) * (now + step/2 - velocity)
			now += step
			off = l.kd * math.Abs(velocity-(now-l.filter))
			if k > 100 {
				worst = max(worst, off)
			}
		}
		if math.Abs(off/s.chord-1) > 1e-6 || worst > s.longestChord || lateness == times.Gap && worst < 0.9*s.longestChord {
			t.Errorf("errors of %g and at worst %g, against %+v", off, worst, s)
		}
		if allowed := (s.chordPerLateness + s.chordPerSquare*lateness) * lateness; excess > allowed || excess < 0.2*allowed {
			t.Errorf("a lateness of %g added %g, against %g", lateness, excess, allowed)
		}
	}
}

func TestChordShareIsTheDistanceOfTheTwoWeights(t *testing.T) {
	const step, filter, parts = 0.004, 0.003, 100_000
	mean, distance := control.FilterShare(step, filter)/step, 0.0
	for k := range parts {
		distance += math.Abs(math.Exp(-(float64(k)+0.5)*step/parts/filter)/filter-mean) * step / parts
	}
	if got := chordShare(step, filter); math.Abs(got-distance) > 1e-6 {
		t.Errorf("%g, and by quadrature %g", got, distance)
	}
}

func TestTheAgeOfCommandsKeepsToTheHold(t *testing.T) {
	for seed := range uint64(40) {
		random := rand.New(rand.NewPCG(seed, 3))
		times := randomTiming(random)
		h, nominal := newHold(times), (times.Age()+times.DelayMin)/2
		ages, delay := bucket{rate: h.mean}, times.Delay
		for range 200 {
			const parts = 200
			next := either(random, times.Delay, times.DelayMin)
			length := either(random, times.Period, times.Shortest) + next - delay
			for part := range parts {
				ages.add(math.Abs(delay+length*(float64(part)+0.5)/parts-nominal), length/parts)
			}
			delay = next
		}
		regular := times.Shortest == times.Period && times.Delay == times.DelayMin
		if ages.burst > h.burst*1.001 || regular && (ages.burst < 0.99*h.burst || math.Abs(h.mean-times.Period/4) > 1e-12) {
			t.Fatalf("seed %d: a burst of %g against %+v", seed, ages.burst, h)
		}
	}
}
