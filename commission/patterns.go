package commission

import (
	"math"
	"slices"

	"pss_control/control"
)

// quickest is the least time of a move between two places, in seconds.
const quickest = 0.3

func (r *route) uniform(low, high float64) float64 { return low + (high-low)*r.random.Float64() }

func (r *route) logUniform(low, high float64) float64 {
	return math.Exp(r.uniform(math.Log(low), math.Log(high)))
}

func (r *route) anywhere(phase float64) place {
	to := place{phase, make([]float64, len(r.low))}
	for j := range to.offset {
		to.offset[j] = r.uniform(r.low[j], r.high[j])
	}
	return to
}

// sway goes along the reference and back, with sines on top. It begins on the reference.
func (r *route) sway(duration float64) {
	const (
		ownPace   = 0.6 // of the quickest way along the reference, which leaves room for the sines
		shrinking = 0.85
		attempts  = 30
	)
	// Where the whole reference takes too long, the rest is left to the tour.
	whole, _ := r.timed(place{r.Reference.Duration(), r.here.offset}, ownPace*duration/2)
	far := r.Reference.Duration() * min(ownPace*duration/2/whole.duration, 1)
	for _, phase := range []float64{far, 0} {
		l, _ := r.timed(place{phase, r.here.offset}, duration/2)
		_, ownEffort := r.strain(&l)
		l.waves = r.waves()
		for range attempts {
			motion, effort := r.strain(&l)
			if motion <= 1 && effort <= max(r.pace.effortShare, (ownEffort+heaviest)/2) {
				break
			}
			for i := range l.waves {
				l.waves[i].Amplitude *= shrinking
			}
		}
		r.add(l)
	}
}

// waves draws a slow, a middling and a quick sine for each joint, which together stay within reach.
func (r *route) waves() (waves []control.Wave) {
	bands := []struct{ frequency, share float64 }{{1.5, 0.6}, {4, 0.3}, {9, 0.1}}
	for j := range r.low {
		for _, band := range bands {
			frequency := band.frequency * r.uniform(0.75, 1.3)
			amplitude := min(band.share*min(-r.low[j], r.high[j]), r.topSpeed(j)/float64(len(bands))/frequency)
			phase := r.uniform(0, 2*math.Pi)
			waves = append(waves, control.Wave{Frequency: frequency, Amplitude: amplitude, Phase: phase})
		}
	}
	return waves
}

// tour takes each joint to both ends of its range. It follows the whole
// reference at one corner of the reach, and comes back at the opposite one.
func (r *route) tour() {
	out, back := make([]float64, len(r.low)), make([]float64, len(r.low))
	for j := range out {
		out[j], back[j] = r.low[j], r.high[j]
		if r.random.IntN(2) == 0 {
			out[j], back[j] = back[j], out[j]
		}
	}
	end := r.Reference.Duration()
	for _, to := range []place{{0, out}, {end, out}, {end, back}, {0, back}} {
		r.move(to, quickest)
	}
}

// sprints crosses the reach there and back, as fast as the pace allows. Joints sprint together
// until one holds the others back, and those that it slowed then sprint without it.
func (r *route) sprints() {
	const fastEnough = 0.9 // share of what the joint could do alone
	var waiting []int
	for j := range r.low {
		if r.high[j] > r.low[j] {
			waiting = append(waiting, j)
		}
	}
	for len(waiting) > 0 {
		start, end := place{r.here.phase, slices.Clone(r.here.offset)}, place{r.here.phase, slices.Clone(r.here.offset)}
		for _, j := range waiting {
			start.offset[j], end.offset[j] = r.low[j], r.high[j]
			if r.here.offset[j] > (r.low[j]+r.high[j])/2 {
				start.offset[j], end.offset[j] = r.high[j], r.low[j]
			}
		}
		r.move(start, quickest)
		alone := make([]float64, len(r.low))
		for _, j := range waiting {
			single := place{r.here.phase, slices.Clone(r.here.offset)}
			single.offset[j] = end.offset[j]
			l, _ := r.timed(single, quickest)
			alone[j] = l.duration
		}
		r.move(end, quickest)
		r.move(start, quickest)
		together := min(r.legs[len(r.legs)-1].duration, slices.Max(alone))
		waiting = slices.DeleteFunc(waiting, func(j int) bool { return alone[j] >= fastEnough*together })
	}
}

// errands goes from one random place to another until the route lasts that long, and does some work at each.
func (r *route) errands(until float64, work func()) {
	const (
		stride  = 0.3 // the most of the reference that one move passes
		longest = 1.5 // s: a slow robot goes less far
	)
	for length := r.Reference.Duration(); r.time < until; {
		to := r.anywhere(r.uniform(max(r.here.phase-stride*length, 0), min(r.here.phase+stride*length, length)))
		shortest := r.logUniform(0.4, 1.2)
		whole, _ := r.timed(to, shortest)
		share := min(square(longest/whole.duration), 1)
		to.phase = r.here.phase + share*(to.phase-r.here.phase)
		for j, from := range r.here.offset {
			to.offset[j] = from + share*(to.offset[j]-from)
		}
		r.move(to, shortest)
		work()
	}
}

// crawls goes there and back at a few constant speeds, across those at which stiction fades.
func (r *route) crawls() {
	const duration = 0.8
	for _, speed := range []float64{0.007, 0.014, 0.025, 0.045} {
		back, to := r.here, place{r.here.phase, slices.Clone(r.here.offset)}
		for j, from := range to.offset {
			inward := math.Copysign(speed*duration*(1-steadyRamp), r.low[j]+r.high[j]-2*from)
			to.offset[j] = min(max(from+inward, r.low[j]), r.high[j])
		}
		r.add(leg{from: back, to: to, duration: duration, steady: true})
		r.add(leg{from: to, to: back, duration: duration, steady: true})
	}
}

// creep moves slowly, where stiction and ripple show.
func (r *route) creep() {
	r.shift(0.005, 0.12, r.uniform(0.8, 1.4))
}

// nudges dwells, and makes the tiny moves in which a joint sticks longest.
func (r *route) nudges() {
	for range 2 {
		r.dwell(r.uniform(0.1, 0.3))
		r.shift(0.0005, 0.05, r.logUniform(0.2, 0.7))
	}
	r.dwell(r.uniform(0.1, 0.3))
}

// shift moves each joint by a distance between the two, either way.
func (r *route) shift(least, most, duration float64) {
	to := place{r.here.phase, slices.Clone(r.here.offset)}
	for j, from := range to.offset {
		step := math.Copysign(r.logUniform(least, most), r.uniform(-1, 1))
		if from+step < r.low[j] || from+step > r.high[j] {
			step = -step
		}
		to.offset[j] = min(max(from+step, r.low[j]), r.high[j])
	}
	r.move(to, duration)
}
