package recording

import (
	"errors"
	"fmt"
	"math"
	"slices"
)

const (
	// jumpFloor is above the step of a 10-bit encoder, rad or m.
	jumpFloor = 0.01
	// jumpAcceleration may act unseen between two states, rad/s².
	jumpAcceleration = 50
	// longestVisit is how many states in a row a second source may publish and still be noticed.
	longestVisit = 32
)

// screen looks over a block of states before any is used. It settles the clock
// and the usual interval, and marks jumps and stray states.
type screen struct {
	options *Options
	tally   *tally

	stamps, logTimes median
	usual, usualLog  int64

	fresh    []*state
	previous *state
	home     *state // the state before a jump that may yet be undone
	away     int    // states since that jump
	visitor  []float64
	// The positions on both sides of the last excursion, and how often one side has recurred.
	lastHome, lastVisitor []float64
	recurrences           int
}

func (o *Options) continuous(joint int) bool { return len(o.Continuous) > 0 && o.Continuous[joint] }

// step is the motion of a joint between two positions.
func (o *Options) step(joint int, from, to float64) float64 {
	if d := to - from; math.Abs(d) > math.Pi && o.continuous(joint) {
		return math.Remainder(d, 2*math.Pi)
	}
	return to - from
}

func copyState(to, from *state) *state {
	if to == nil {
		to = newState(len(from.position))
	}
	to.stamp, to.logTime = from.stamp, from.logTime
	copy(to.position, from.position)
	copy(to.velocity, from.velocity)
	copy(to.slope, from.slope)
	return to
}

// check returns the first count states, without the stale ones.
func (c *screen) check(waiting []*state, count int) ([]*state, error) {
	block := waiting[:count]
	if len(block) == 0 {
		return nil, nil
	}
	if err := c.settleClock(block); err != nil {
		return nil, err
	}
	c.dropFalseVelocities(block)
	before := c.previous
	for _, s := range block {
		if before != nil {
			c.stamps.add(s.stamp - before.stamp)
			c.logTimes.add(s.logTime - before.logTime)
		}
		before = s
	}
	c.usual, c.usualLog = c.stamps.value(), c.logTimes.value()
	c.tally.usual = c.usual
	measureBacklogs(block, c.usual)
	c.tally.disordered += reorder(block, c.usual)
	block = c.dropStale(waiting[:min(count+1, len(waiting))]) // the next reading shows whether the last was stale
	if count < len(waiting) && block[len(block)-1] == waiting[count] {
		block = block[:len(block)-1]
	}
	if err := c.compareVelocities(block); err != nil {
		return nil, err
	}

	before = c.previous
	for k, s := range block {
		c.follow(before, s, block[:k])
		before = s
	}
	c.previous = copyState(c.previous, before)
	// A few stray states are a sensor's glitches. Many, or the same one again and again, have a publisher.
	if n := c.tally.excursions; c.recurrences >= 2 || n >= 10 && n > c.tally.states/200 {
		return nil, fmt.Errorf("the positions jump away and back %d times, for example to %.4g: a second source, "+
			"such as a stray joint_state_publisher, "+
			"publishes the same joints, or a sensor is failing; stop it and record again", n, c.lastVisitor)
	}
	return block, nil
}

// settleClock puts log times in the place of stamps that are all zero.
func (c *screen) settleClock(block []*state) error {
	if slices.ContainsFunc(block, func(s *state) bool { return s.stamp != 0 }) {
		c.tally.stamped = true
		if c.tally.unstamped {
			return errors.New("the states have no stamps at first and have them later, " +
				"so they come from two sources or clocks; record them apart")
		}
		return nil
	}
	moves := slices.ContainsFunc(block, func(s *state) bool { return !slices.Equal(s.position, block[0].position) })
	if !c.tally.stamped && (moves || c.tally.unstamped) { // otherwise, a simulator is paused at time zero
		c.tally.unstamped = true
		for _, s := range block {
			s.stamp = s.logTime
		}
	}
	return nil
}

// dropFalseVelocities forgets the zeros that a driver sends for a moving joint whose velocity it does not measure.
func (c *screen) dropFalseVelocities(block []*state) {
	const moves = 16 // more than an encoder's flicker explains, along with the range
	for j := range c.options.Joints {
		if slices.ContainsFunc(block, func(s *state) bool { return s.velocity[j] != 0 }) {
			continue
		}
		changes, reach := 0, 0.0
		for k, s := range block[1:] {
			if s.position[j] != block[k].position[j] {
				changes, reach = changes+1, max(reach, math.Abs(c.options.step(j, block[0].position[j], s.position[j])))
			}
		}
		absentBefore := c.previous != nil && !isFinite(c.previous.velocity[j])
		if absentBefore || changes >= moves && reach > jumpFloor {
			for _, s := range block {
				s.velocity[j] = math.NaN()
			}
		}
	}
}

// interval is the time between two states that many steps apart, by their stamps where those are credible.
func (c *screen) interval(a, b *state, steps int) float64 {
	if d := b.stamp - a.stamp; d > 0 && d <= max(longestGap, 2*int64(steps)*c.usual) {
		return seconds(d)
	}
	return seconds(int64(steps) * c.usual)
}

// explains reports whether the velocities account for the motion from a to b in dt.
func (c *screen) explains(a, b *state, dt float64) bool {
	for j, from := range a.position {
		va, vb := a.slope[j], b.velocity[j]
		if !isFinite(vb) {
			vb = va
		}
		miss := math.Abs(c.options.step(j, from, b.position[j]) - dt*(va+vb)/2)
		if miss > jumpFloor+dt*(math.Abs(va)+math.Abs(vb))/2+jumpAcceleration*dt*dt/2 {
			return false
		}
	}
	return true
}

// follow marks s if it jumps from the state before, and the states since an earlier jump if s undoes that one.
func (c *screen) follow(before, s *state, earlier []*state) {
	dt := 0.0
	if before != nil {
		dt = c.interval(before, s, 1)
		s.jumped = !c.explains(before, s, dt)
	}
	for j, v := range s.velocity {
		if !isFinite(v) && before != nil {
			v = c.options.step(j, before.position[j], s.position[j]) / dt
		}
		s.slope[j] = v
		if !isFinite(v) {
			s.slope[j] = 0
		}
	}
	if c.away > 0 {
		c.away++
	}
	switch {
	case !s.jumped:
	case c.away > 0 && c.away <= longestVisit+1 && c.explains(c.home, s, c.interval(c.home, s, c.away)):
		for _, stray := range earlier[max(len(earlier)-(c.away-1), 0):] {
			stray.stray = true
		}
		if slices.Equal(c.visitor, c.lastVisitor) || slices.Equal(c.home.position, c.lastHome) {
			c.recurrences++
		}
		c.lastVisitor, c.lastHome = slices.Clone(c.visitor), slices.Clone(c.home.position)
		for j, v := range s.velocity {
			if !isFinite(v) { // the difference from a stray state means nothing
				s.slope[j] = c.home.slope[j]
			}
		}
		c.away, c.tally.excursions = 0, c.tally.excursions+1
	default:
		c.home, c.visitor, c.away = copyState(c.home, before), append(c.visitor[:0], s.position...), 1
	}
}
