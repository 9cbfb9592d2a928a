package nodes

import "math"

const (
	// frozenTime, in seconds, and frozenRepeats are how long values must repeat to be suspect. A driver
	// that publishes each reading a few times stays below both.
	frozenTime, frozenRepeats = 0.04, 4
	// A velocity is noisy once it has changed sign that often while the position stood, and hardly ever repeated.
	noisyFlips, noisyShare, noisyRepeats = 4, 0.9, 8
	// unseenTicks of the encoder are more than a joint can travel without a new position.
	unseenTicks = 10
)

// sensor tells a joint's frozen feedback from a joint that sticks. Both repeat their position.
// But a joint that sticks has a velocity that dies away, or stays noisy, and it gives way to enough torque.
type sensor struct {
	q, v    float64
	seen    bool
	repeats int
	still   float64 // for how long position and velocity have repeated exactly
	command float64 // when they began to

	tick, quantum float64 // the smallest changes of position and of velocity; 0 until there was one
	// Of the states in which the position stood: how many, with a new velocity, and with one of the other sign.
	stood, changed, flipped int
}

func smallest(known, change float64) float64 {
	if change != 0 && (known == 0 || math.Abs(change) < known) {
		return math.Abs(change)
	}
	return known
}

// observe takes a state that follows the previous after that time, and the command in force.
func (s *sensor) observe(elapsed, q, v, command float64) {
	if s.seen && q == s.q && v == s.v {
		s.repeats, s.still = s.repeats+1, s.still+elapsed
		return
	}
	if s.seen {
		s.tick, s.quantum = smallest(s.tick, q-s.q), smallest(s.quantum, v-s.v)
		s.stood += min(s.repeats, noisyRepeats) // so that one freeze does not make the next look usual
	}
	if s.seen && q == s.q {
		s.stood, s.changed = s.stood+1, s.changed+1
		if v*s.v < 0 {
			s.flipped++
		}
	}
	s.q, s.v, s.command, s.seen, s.repeats, s.still = q, v, command, true, 0, 0
}

// frozen judges the latest state. Breakaway is a change of the command that no friction would hold.
func (s *sensor) frozen(command, breakaway float64) bool {
	if s.still < frozenTime || s.repeats < frozenRepeats {
		return false
	}
	speed := math.Abs(s.v)
	noisy := s.flipped >= noisyFlips && float64(s.changed) >= noisyShare*float64(s.stood)
	fellSilent := noisy && speed > 0 && s.repeats >= noisyRepeats
	// A velocity of one or two of its own steps can be an offset.
	claimsToMove := s.tick > 0 && speed > 2.5*s.quantum && speed*s.still > unseenTicks*s.tick
	return fellSilent || claimsToMove || math.Abs(command-s.command) > breakaway
}
