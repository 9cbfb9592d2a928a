package set

import (
	"math"
	"slices"

	"pss_control/certifier/interval"
	"pss_control/robot"
	"pss_control/trace"
)

// state holds a size for each joint's position and velocity.
type state struct{ position, velocity []float64 }

func newState(n int) state { return state{make([]float64, n), make([]float64, n)} }

// block encloses the true motion over a few steps.
type block struct {
	steps  int
	centre state // the measured state in its middle
	// extent bounds the distance from centre, and halfStep that from the middle of each step.
	extent, halfStep state
	// stray bounds the distance from the line between two measured states, and meanStray the velocity's mean over a step.
	stray     state
	meanStray []float64

	places  []interval.Interval
	jump    []float64 // bounds a joint's jumps in torque within a step
	kick    []float64
	sliding []bool
}

func newBlock(n int) block {
	return block{
		extent: newState(n), halfStep: newState(n), stray: newState(n), meanStray: make([]float64, n),
		places: make([]interval.Interval, n), jump: make([]float64, n), kick: make([]float64, n), sliding: make([]bool, n),
	}
}

func (b *block) place() (p place) {
	p.centre = make([]float64, len(b.places))
	for j, within := range b.places {
		p.centre[j] = within.Centre()
		p.radius = math.Hypot(p.radius, within.Radius())
	}
	return p
}

// describe encloses the motion from one sample to another, and holds its positions against its velocities.
func (c *cutter) describe(s *trace.Segment, from, to int) {
	a, b := c.assume, &c.block
	middle := (from + to) / 2
	b.steps, b.centre = to-from, state{s.Position(middle), s.Velocity(middle)}
	c.bounds.centreOn(b.centre)
	c.straying(s, from, to)
	for j := range s.Joints {
		stray := b.stray.velocity[j]
		places, speeds := interval.Point(s.Position(from)[j]), interval.Point(s.Velocity(from)[j])
		var drift, meanStray, strayPosition, longestMove, largestChange float64
		for k := from; k < to; k++ {
			h := s.Time(k+1) - s.Time(k)
			before, after := s.Velocity(k)[j], s.Velocity(k + 1)[j]
			move := s.Position(k + 1)[j] - s.Position(k)[j]
			// The measured move tells the integral of the velocity's deviation.
			defect := move - h*(before+after)/2
			drift += defect
			meanStray = max(meanStray, min(stray, (math.Abs(defect)+2*a.PositionError[j])/h))
			c.mismatch[j] = max(c.mismatch[j], math.Abs(defect)-h*stray-2*a.PositionError[j])
			strayPosition = max(strayPosition, a.PositionError[j]+h*(math.Abs(after-before)/8+stray/2))
			longestMove, largestChange = max(longestMove, math.Abs(move)), max(largestChange, math.Abs(after-before))
			places, speeds = places.Hull(interval.Point(s.Position(k + 1)[j])), speeds.Hull(interval.Point(after))
		}
		c.mismatch[j] = max(c.mismatch[j], math.Abs(drift)-(s.Time(to)-s.Time(from))*stray-2*a.PositionError[j])
		b.meanStray[j], b.stray.position[j] = meanStray, strayPosition
		b.halfStep.position[j], b.halfStep.velocity[j] = longestMove/2+strayPosition, largestChange/2+stray
		b.places[j] = places.Widen(strayPosition)
		b.extent.position[j] = b.places[j].Shift(-b.centre.position[j]).Size()
		b.extent.velocity[j] = speeds.Widen(stray).Shift(-b.centre.velocity[j]).Size()
	}
}

// straying finds how far each true velocity can be from the line between two measured ones. The assumed jerk
// bends it, and so do jumps in torque. Friction jumps only in a joint that may stick, which can make others stick.
func (c *cutter) straying(s *trace.Segment, from, to int) {
	a, b := c.assume, &c.block
	longest := 0.0
	clear(b.jump)
	for k := from; k < to; k++ {
		longest = max(longest, s.Time(k+1)-s.Time(k))
		first, last := switches(s, a, k)
		for i := first; i < last; i++ {
			for j := range b.jump {
				b.jump[j] = max(b.jump[j], float64(last-first)*math.Abs(s.Effort(i + 1)[j]-s.Effort(i)[j]))
			}
		}
	}
	stray := func(j int, kick float64) float64 { return a.VelocityError[j] + longest*(kick/4+longest*a.Jerk/8) }
	var travel [robot.MaxJoints]float64 // of the measured motion, from the block's centre
	for j := range b.jump {
		for k := from; k < to; k++ {
			furthest := max(math.Abs(s.Position(k)[j]-b.centre.position[j]), math.Abs(s.Position(k + 1)[j]-b.centre.position[j]))
			travel[j] = max(travel[j], furthest+longest*math.Abs(s.Velocity(k + 1)[j]-s.Velocity(k)[j])/8)
		}
		b.jump[j] += 2 * a.Torque[j]
		b.sliding[j] = true
	}
	for changed := true; changed; {
		changed = false
		c.bounds.roughAcceleration(b.kick, b.jump)
		for j, kick := range b.kick { // a first extent, which describe narrows
			b.extent.position[j] = travel[j] + a.PositionError[j] + longest*stray(j, kick)/2
		}
		c.bounds.refineAcceleration(b, b.kick, b.jump)
		for j, kick := range b.kick {
			b.stray.velocity[j] = stray(j, kick)
			if b.sliding[j] && c.maySlow(s, from, to, j) {
				b.sliding[j], changed = false, true
				b.jump[j] += 2 * c.coulomb[j]
			}
		}
		changed = changed && slices.Max(c.coulomb) > 0
	}
}

func (c *cutter) maySlow(s *trace.Segment, from, to, j int) bool {
	for k := from; k < to; k++ {
		if c.sign(s, k, j) == 0 {
			return true
		}
	}
	return false
}

// sign is the sign of a joint's velocity throughout step k, or zero if it may stick or reverse.
func (c *cutter) sign(s *trace.Segment, k, j int) float64 {
	before, after := s.Velocity(k)[j], s.Velocity(k + 1)[j]
	least := c.block.stray.velocity[j] + c.assume.StickSpeed
	switch {
	case before > least && after > least:
		return 1
	case before < -least && after < -least:
		return -1
	}
	return 0
}
