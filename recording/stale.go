package recording

import (
	"math"
	"slices"
)

// staleTicks is how many encoder steps a resting joint's reading may flicker by.
const staleTicks = 4

// same reports whether two arrays hold the same values, absent ones included.
func same(a, b []float64) bool {
	return slices.EqualFunc(a, b, func(x, y float64) bool { return x == y || math.IsNaN(x) && math.IsNaN(y) })
}

// repeats reports whether s carries the measurements of the state before it.
func (s *state) repeats(before *state) bool {
	return slices.Equal(s.position, before.position) && same(s.velocity, before.velocity)
}

// effortAt is the torque that goes with a state.
func (s *state) effortAt(measured bool) []float64 {
	switch {
	case measured:
		return s.measured
	case s.varied:
		return s.average
	}
	return s.command
}

// repetition is a run of states with one reading.
type repetition struct {
	from, to int
	ends     bool // block[to] is a fresh reading, and follows soon
	stale    bool
}

// dropStale removes the states that repeat an old reading under a fresh stamp, as a sensor that is slower than
// its publisher makes them, or one that has frozen. It returns the states that are left, in a list of their own.
func (c *screen) dropStale(block []*state) []*state {
	runs, stale := c.repetitions(block), 0
	for _, r := range runs {
		if r.stale {
			stale += r.to - r.from
		}
	}
	slowSensor := 2*stale > len(block) // then the repeats at a turning point are stale as well
	kept, done := c.fresh[:0], 0
	for _, r := range runs {
		if !r.stale && !slowSensor {
			continue
		}
		if r.ends {
			absorb(block[r.from:r.to+1], c.tally.commands == 0)
		}
		kept = append(kept, block[done:r.from+1]...)
		done = r.to
		c.tally.stale += r.to - r.from - 1
	}
	kept = append(kept, block[done:]...)
	c.fresh = kept
	return kept
}

// repetitions returns the runs of one reading, except those at zero speed. A robot at rest repeats its reading
// too, but it neither catches up with a leap, nor has a speed that would have taken it that far.
func (c *screen) repetitions(block []*state) (runs []repetition) {
	leap := c.leaps(block)
	for from, to := 0, 1; to <= len(block); to++ {
		first := block[from]
		follows := to < len(block) && block[to].stamp > block[to-1].stamp
		if follows && block[to].repeats(first) {
			continue
		}
		if to-from > 1 && slices.ContainsFunc(first.velocity, func(v float64) bool { return v != 0 }) {
			r := repetition{from: from, to: to, ends: follows && block[to].stamp-first.stamp <= longestGap}
			for j, size := range leap {
				missed := first.velocity[j] * seconds(block[to-1].stamp-first.stamp)
				if r.ends {
					missed = c.options.step(j, first.position[j], block[to].position[j])
				}
				r.stale = r.stale || math.Abs(missed) > size
			}
			runs = append(runs, r)
		}
		from = to
	}
	return runs
}

// leaps returns, for each joint, the smallest change of position that is more than its encoder's flicker.
func (c *screen) leaps(block []*state) []float64 {
	sizes := slices.Repeat([]float64{jumpFloor}, len(c.options.Joints))
	for k, s := range block[1:] {
		for j, q := range s.position {
			size := staleTicks * math.Abs(q-block[k].position[j])
			if size > 0 && size < sizes[j] {
				sizes[j] = size
			}
		}
	}
	return sizes
}

// absorb gives the first state the mean torque up to the last, unless the torque is as stale as the states between.
func absorb(states []*state, measured bool) {
	first, last := states[0], states[len(states)-1]
	between := states[:len(states)-1]
	changes := func(s *state) bool { return !same(s.effortAt(measured), first.effortAt(measured)) }
	if !slices.ContainsFunc(between, changes) {
		return
	}
	for j := range first.average {
		sum := 0.0
		for k, s := range between {
			sum += s.effortAt(measured)[j] * float64(states[k+1].stamp-s.stamp)
		}
		first.average[j] = sum / float64(last.stamp-first.stamp)
	}
	first.absorbed = true
}
