package commission

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"pss_control/control"
	"pss_control/robot"
)

// stage is what first contact is doing.
type stage uint8

const (
	listening stage = iota // no command, to see whether the robot falls
	settling
	probing  // one joint
	sweeping // all joints
	judging
	ended
)

const (
	// A joint has run away at strayDistance, or at straySpeed or strayShare of its speed limit.
	// It then still stops within 0.3 rad, and below the limit.
	strayDistance, straySpeed, strayShare = 0.22, 2.5, 0.65
	// A light link gains much speed while a command is on its way, so the speed is taken foresight filter times ahead.
	foresight = 0.6
	// A robot that arrives moving may go on for swingTime seconds, and swingGain times as fast.
	swingTime, swingGain = 0.3, 2.0
	// A joint shakes if it turns round shakeTurns times, each within shakeTime seconds. The hold then softens.
	shakeTurns, shakeTime, softening, softestHold = 3, 0.12, 0.7, 5.0
)

// Contact is first contact with a robot. It holds it, probes one joint after another, sweeps
// them all, and fits what the URDF leaves out. It never changes a motor's sign.
type Contact struct {
	holder
	model  *robot.Model
	known  *control.Estimator // in a recheck
	load   robot.Payload      // that a recheck allows for
	tip    *robot.Tip
	record *record
	joints []jointFacts
	probe  probe
	sweep  sweep

	stage       stage
	time, began float64 // of the latest state, and of the stage
	calmSince   float64
	liftTime    float64   // over which the weight is taken up, after listening
	balanced    bool      // the robot has been held at rest
	intervals   []float64 // the first few between states
	swing       float64   // the highest speed at the start, until the robot has settled
	home        []float64
	total       []float64 // scratch
	fault       *Fault
}

// jointFacts is what is known of one joint.
type jointFacts struct {
	probed           bool
	coulomb, viscous float64
	delay            float64

	velocity, repeated float64 // the latest reading, and for how long it and the position have been the same

	side, turnedAt float64 // the direction of its latest brisk motion, and when that began
	turns          int     // in quick succession
}

// NewContact prepares first contact at position q. Probes stay below that share of the effort limits.
func NewContact(m *robot.Model, s *control.Settings, share float64, q []float64) (*Contact, error) {
	return newContact(m, s, nil, share, q)
}

// NewRecheck prepares a short sweep, which stops with Changed unless the robot is as the estimator says,
// with any load of that range.
func NewRecheck(
	m *robot.Model, s *control.Settings, e *control.Estimator, load robot.Payload, share float64, q []float64,
) (*Contact, error) {
	if e == nil {
		e = control.NewEstimator(m)
	}
	c, err := newContact(m, s, e, share, q)
	if err != nil {
		return nil, err
	}
	c.stage, c.load, c.tip = settling, load, robot.NewTip(m, s.Tip)
	for j := range c.joints {
		expected := c.expected(j)
		c.joints[j] = jointFacts{probed: true, coulomb: expected[directionColumn], viscous: expected[speedColumn]}
		c.bias[j] = expected[constantColumn]
	}
	return c, nil
}

func newContact(
	m *robot.Model, s *control.Settings, e *control.Estimator, share float64, q []float64,
) (*Contact, error) {
	const timedIntervals = 1000
	if !(share > 0) {
		return nil, fmt.Errorf("first contact needs some torque, but safety.check_effort is %g", share)
	}
	n := len(q)
	c := &Contact{
		holder: newHolder(m, s, e.Theta(m), share, q), model: m, known: e, record: newRecord(n),
		joints: make([]jointFacts, n), sweep: newSweep(n), intervals: make([]float64, 0, timedIntervals),
		home: slices.Clone(q), total: make([]float64, n),
	}
	c.sense(0, q, c.total)
	for j, weight := range c.weight {
		if math.Abs(weight) > s.EffortLimit[j] {
			return nil, fmt.Errorf(
				"holding joint %q here takes %.0f%% of its effort limit; move the robot to a lighter pose",
				m.Joints[j].Name, 100*math.Abs(weight)/s.EffortLimit[j])
		}
	}
	return c, nil
}

// Step takes the state at t seconds since the first, and replaces the command in force by the one to send.
// The error is a *Fault. Once it has ended either way, it goes on holding the joints that can be held.
func (c *Contact) Step(t float64, q, v, command []float64) (done bool, err error) {
	c.observe(t, q, v, command)
	if c.stage != ended {
		c.guard(v)
	}
	if c.knocking() > longestKnock {
		c.end(c.silent(0))
	}
	switch c.stage {
	case listening:
		c.listen()
	case settling:
		c.settle()
	case probing:
		c.continueProbe()
	case sweeping:
		c.continueSweep()
	case judging:
		c.judge()
	}
	c.act(command)
	if c.fault != nil {
		return false, c.fault
	}
	return c.stage == ended, nil
}

// Hold is Step for a contact that was called off: it only holds the robot. No Step may follow.
func (c *Contact) Hold(t float64, q, v, command []float64) {
	c.observe(t, q, v, command)
	if c.stage != ended {
		c.end(nil)
	}
	c.act(command)
}

// Resting is the command that holds the robot without feedback, as far as is known. The slice is reused.
func (c *Contact) Resting() []float64 { return c.resting }

func (c *Contact) observe(t float64, q, v, command []float64) {
	elapsed := t - c.time
	if c.record.ticks == 0 {
		elapsed = 0
		for j, speed := range v {
			if math.Abs(speed) > c.probeSpeed(j) {
				c.swing = max(c.swing, math.Abs(speed))
			}
		}
	}
	if elapsed > 0 && len(c.intervals) < cap(c.intervals) {
		c.intervals = append(c.intervals, elapsed)
	}
	copy(c.total, command)
	for j := 0; j < len(q) && c.known != nil; j++ {
		c.total[j] += c.drive[j]
	}
	c.time = t
	c.hear(elapsed, q, v)
	c.sense(elapsed, q, v)
	if c.stage != ended {
		c.record.add(t, c.state, c.total)
	}
}

// period is the mean time between states so far, lost ones included.
func (c *Contact) period() float64 {
	if len(c.intervals) == 0 {
		return c.settings.Period
	}
	recent := c.intervals[max(len(c.intervals)-16, 0):]
	sum := 0.0
	for _, interval := range recent {
		sum += interval
	}
	return sum / float64(len(recent))
}

// usualDelay stands in for the delay until that is measured, in ticks: a period, and half of one for the drive's lag.
func (c *Contact) usualDelay() int { return int(math.Round(1.5 * c.period() / tick)) }

func (c *Contact) act(command []float64) {
	c.feedback()
	var off []bool
	switch c.stage {
	case listening:
		for j := range c.push {
			c.push[j] = c.drive[j] - c.weight[j]
		}
	case settling:
		if c.time < c.began+c.liftTime && !c.balanced && !c.driveGravity {
			floats.AddScaled(c.push, (c.time-c.began)/c.liftTime-1, c.weight)
		}
	case probing:
		c.pushProbe()
	case sweeping:
		c.compensateFriction()
	case ended:
		off = c.free
	}
	c.pushKnock()
	c.send(min(c.period(), c.settings.Period), off, command)
}

func (c *Contact) enter(next stage) { c.stage, c.began, c.calmSince = next, c.time, c.time }

// end holds the robot where it is.
func (c *Contact) end(fault *Fault) {
	c.anchor()
	clear(c.free)
	if fault != nil {
		for j, holdable := range fault.Holdable {
			c.free[j] = !holdable
		}
	}
	c.fault = fault
	c.enter(ended)
}

// guard ends contact when a joint runs away, and softens the hold when one shakes.
func (c *Contact) guard(v []float64) {
	for j, q := range c.position() {
		facts := &c.joints[j]
		if math.Abs(c.rate[j]) > c.probeSpeed(j) && c.rate[j]*facts.side <= 0 {
			facts.turns++
			if facts.side == 0 || c.time-facts.turnedAt > shakeTime || c.stage == probing {
				facts.turns = 0
			}
			facts.side, facts.turnedAt = math.Copysign(1, c.rate[j]), c.time
		}
		if facts.turns >= shakeTurns && c.frequency > softestHold {
			c.frequency *= softening
			for k := range c.joints {
				c.joints[k].turns = min(c.joints[k].turns, 1)
			}
		}
		fastest := min(straySpeed, strayShare*c.settings.Speed[j]) + swingGain*c.swing
		furthest := strayDistance + swingTime*c.swing
		coming := v[j] + foresight*(v[j]-c.rate[j])
		if max(math.Abs(coming), math.Abs(c.rate[j])) > fastest || math.Abs(q-c.home[j]) > furthest {
			c.end(c.diagnose(j))
			return
		}
	}
}

func (c *Contact) name(j int) string { return c.model.Joints[j].Name }

// commandedGravity is the gravity that the recorded commands are taken to bear.
func (c *Contact) commandedGravity() [3]float64 {
	if c.driveGravity && c.known == nil {
		return [3]float64{}
	}
	return c.gravity.Array()
}

// baseMass writes the mass matrix of the URDF, or in a recheck of the estimator, over the holder's.
func (c *Contact) baseMass() []float64 {
	c.dynamics.Mass(c.known.Theta(c.model), c.mass)
	return c.mass
}
