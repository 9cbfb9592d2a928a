package feedback

import (
	"math"

	"pss_control/control"
)

const (
	// A suspect reading is frozen after frozenTime seconds.
	frozenTime = 0.04
	// A driver stutters if more than stutterShare of its latest stutterMemory readings
	// ended a suspect repetition. Up to stutterRepeats of its repeats are then usual.
	stutterShare, stutterMemory, stutterRepeats = 0.1, 50, 3
	// A velocity is noisy once it has changed sign that often while the position stood, and hardly ever repeated.
	noisyFlips, noisyShare, noisyRepeats = 4, 0.9, 8
	// unseenTicks of the encoder are more than a joint can travel without a new position.
	unseenTicks = 10
	// A stop is abrupt at abruptStop rad/s², from more than abruptTicks per state, if the last step kept more than
	// the share unslowed of the speed before. However strong friction is, its last step has at most half.
	abruptStop, abruptTicks, unslowed = 200, 4.5, 0.7
)

// Sensor tells a joint's frozen feedback from a joint that sticks. both repeat their position. But
// a joint that sticks has slowed down first, and has a velocity that dies away or stays noisy.
type Sensor struct {
	q, v  float64
	speed float64 // of the last change of position
	seen  bool
	// How often, and for how long, the position has repeated exactly, and the velocity with it.
	Position, both repetition
	abrupt         bool // the last change of position was no jump, and too fast to be the last

	stutter       float64 // see stutterShare
	tick, quantum float64 // the smallest changes of position and of velocity; 0 until there was one
	// Of the states in which the position stood: how many, with a new velocity, and with one of the other sign.
	stood, changed, flipped int
}

type repetition struct {
	count int
	Time  float64
}

func (r *repetition) add(elapsed float64) { r.count, r.Time = r.count+1, r.Time+elapsed }

func smallest(known, change float64) float64 {
	if change != 0 && (known == 0 || math.Abs(change) < known) {
		return math.Abs(change)
	}
	return known
}

// restart makes the next reading the first, as after a reset. What is known of the sensor stays.
func (s *Sensor) restart() {
	s.seen, s.abrupt, s.Position, s.both = false, false, repetition{}, repetition{}
}

// observe takes a reading that follows the previous after that time. An absent velocity is zero.
func (s *Sensor) observe(elapsed, q, v float64) {
	step, change := math.Remainder(q-s.q, 2*math.Pi), v-s.v
	flipped, first := v*s.v < 0, !s.seen
	s.stutter -= s.stutter / stutterMemory
	if (step != 0 || change != 0) && s.unexplained().count > 0 {
		s.stutter += 1.0 / stutterMemory
	}
	s.q, s.v, s.seen = q, v, true
	switch {
	case first:
		return
	case step != 0:
		s.Position, s.tick = repetition{}, smallest(s.tick, step)
		size := math.Abs(step)
		s.abrupt = size > max(abruptStop*elapsed*elapsed, abruptTicks*s.tick, unslowed*s.speed*elapsed) && size < control.JumpSize
		s.speed = size / elapsed
	case change == 0:
		s.Position.add(elapsed)
		s.both.add(elapsed)
		return
	default:
		s.Position.add(elapsed)
		s.stood, s.changed = s.stood+1, s.changed+1
		if flipped {
			s.flipped++
		}
	}
	s.stood += min(s.both.count, noisyRepeats) // so that one freeze does not make the next look usual
	s.both, s.quantum = repetition{}, smallest(s.quantum, change)
}

// unexplained is the repetition so far, unless a joint at rest explains it.
func (s *Sensor) unexplained() repetition {
	if s.abrupt {
		return s.Position
	}
	speed := math.Abs(s.v)
	noisy := s.flipped >= noisyFlips && float64(s.changed) >= noisyShare*float64(s.stood)
	fellSilent := noisy && speed > 0 && (s.both.Time < frozenTime || s.both.count >= noisyRepeats)
	// A velocity of one or two of its own steps can be an offset.
	claimsToMove := s.tick > 0 && speed > 2.5*s.quantum && speed*s.both.Time > unseenTicks*s.tick
	if fellSilent || claimsToMove {
		return s.both
	}
	return repetition{}
}

// suspect reports whether the latest reading may be frozen.
func (s *Sensor) suspect() bool {
	repeats := s.unexplained().count
	return repeats > stutterRepeats || repeats > 0 && s.stutter < stutterShare
}

// Frozen reports whether a suspect reading has lasted too long to be anything else.
func (s *Sensor) Frozen() bool {
	repeated := s.unexplained()
	return repeated.Time >= frozenTime && repeated.count > stutterRepeats
}

// Stands reports whether the position has repeated for as long as a frozen one would have.
func (s *Sensor) Stands() bool { return s.Position.Time >= frozenTime }

// Silent reports whether the velocity has too.
func (s *Sensor) Silent() bool { return s.both.Time >= frozenTime }

// Tick bounds the encoder's step. It is 0 until the position has changed.
func (s *Sensor) Tick() float64 {
	const coarsest = 0.01 // a larger change was a quick motion
	return min(s.tick, coarsest)
}
