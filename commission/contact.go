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
	// Listening ends after listenTime seconds, or once a joint has fallen by clearFall: over two ticks of 14 bits.
	listenTime, clearFall = 0.06, 0.001
	// After a fall with less than slowFall of a free one's work, the weight is taken up over up to longestLift seconds.
	slowFall, longestLift = 0.6, 0.25
	// The robot has settled once it has been calm for calmTime seconds, and must do so within patience.
	// The first time takes firstCalmTime, since a heavy rotor on a soft hold is calm at each turning point.
	calmTime, firstCalmTime, patience = 0.08, 0.3, 5.0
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
	// Payload is a load, in kg, that a recheck takes for no change.
	Payload float64

	holder
	model  *robot.Model
	known  *control.Estimator // in a recheck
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

	side, turnedAt float64 // the direction of its latest brisk motion, and when that began
	turns          int     // in quick succession
}

// NewContact prepares first contact at position q. Probes stay below that share of the effort limits.
func NewContact(m *robot.Model, s *control.Settings, share float64, q []float64) (*Contact, error) {
	return newContact(m, s, nil, share, q)
}

// NewRecheck prepares a short sweep, which stops with Changed unless the robot is as the estimator says.
func NewRecheck(m *robot.Model, s *control.Settings, e *control.Estimator, share float64, q []float64) (*Contact, error) {
	if e == nil {
		e = control.NewEstimator(m)
	}
	c, err := newContact(m, s, e, share, q)
	if err != nil {
		return nil, err
	}
	c.stage = settling
	for j := range c.joints {
		expected := c.expected(j)
		c.joints[j] = jointFacts{probed: true, coulomb: expected[directionColumn], viscous: expected[speedColumn]}
		c.bias[j] = expected[constantColumn]
	}
	return c, nil
}

func newContact(m *robot.Model, s *control.Settings, e *control.Estimator, share float64, q []float64) (*Contact, error) {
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
			return nil, fmt.Errorf("holding joint %q here takes %.0f%% of its effort limit; move the robot to a lighter pose",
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

// listen guesses from a fall that the drive adds no gravity. The hold bears a wrong guess, and the fit has the last word.
func (c *Contact) listen() {
	const braked = 2 // periods pass before the first command opens the brakes
	fallen := floats.Distance(c.position(), c.home, math.Inf(1))
	if c.swing == 0 && fallen < clearFall && c.time < listenTime {
		return
	}
	if c.swing == 0 && !c.driveGravity {
		// A slow fall is a heavy rotor's, or that of wrong masses on a drive that adds gravity, which a jolt would fling up.
		share := c.fall() / (square(max(c.time-braked*c.period(), c.period())) / 2)
		c.liftTime = longestLift * (1 - share/slowFall)
		c.setDriveGravity(fallen < clearFall || !(share > 0))
	}
	c.frequency = min(holdFrequency, holdPhase/c.period())
	c.enter(settling)
}

// fall is how far the robot has sunk from home, over the acceleration of the URDF's robot in free fall.
func (c *Contact) fall() float64 {
	work := floats.Dot(c.weight, c.home) - floats.Dot(c.weight, c.position())
	c.dynamics.Forward(c.theta, nil, c.bias, c.total) // there is no bias before the robot is balanced
	return -work / floats.Dot(c.weight, c.total)
}

// settle waits until the robot is calm, and then starts what is next.
func (c *Contact) settle() {
	const (
		lookBack   = 40   // ticks
		calmShare  = 0.3  // of the probe's speed
		lead       = 0.05 // rad
		overlifted = 0.5  // a hold that pulls down by this share of the weight shows that the drive adds it too
	)
	guessing := !c.balanced && c.known == nil && c.swing == 0
	if guessing && !c.driveGravity && -c.fall()*square(c.frequency) > overlifted {
		c.setDriveGravity(true)
	}
	restless := -1
	for j, q := range c.position() {
		if math.Abs(c.record.travel(j, lookBack)) > calmShare*c.probeSpeed(j)*lookBack*tick {
			restless, c.calmSince = j, c.time
		}
		if c.swing > 0 && math.Abs(c.rate[j]) > c.probeSpeed(j) { // damp a swing, rather than pull it back
			c.setpoint.Position[j] = q + clamp(c.setpoint.Position[j]-q, lead)
		}
	}
	if restless >= 0 && c.time-c.began > patience {
		c.end(newFault(Unsettled, restless, len(c.joints), fmt.Sprintf(
			"joint %q has not come to rest in %g s: something moves it, or its URDF's inertia is far too small",
			c.name(restless), patience)))
	}
	calm := c.time - c.calmSince
	if calm < calmTime || calm < firstCalmTime && !c.balanced && c.known == nil {
		return
	}
	c.balanced = true
	if c.swing > 0 {
		c.swing = 0
		copy(c.home, c.position())
	}
	c.anchor()
	if j := c.nextToProbe(); j >= 0 {
		c.startProbe(j)
	} else {
		c.startSweep()
	}
}

// nextToProbe is the joint that has drifted furthest, since it is held worst, or else the outermost.
func (c *Contact) nextToProbe() int {
	const drifted = 0.01
	next, furthest := -1, 0.0
	for j, q := range c.position() {
		drift := max(math.Abs(q-c.home[j]), drifted)
		if !c.joints[j].probed && drift >= furthest {
			next, furthest = j, drift
		}
	}
	return next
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
