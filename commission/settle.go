package commission

import (
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"
)

const (
	// Listening ends after listenTime seconds, or once a joint has fallen by clearFall: over two ticks of 14 bits.
	listenTime, clearFall = 0.06, 0.001
	// After a fall with less than slowFall of a free one's work, the weight is taken up over up to longestLift seconds.
	slowFall, longestLift = 0.6, 0.25
	// The robot has settled once it has been calm for calmTime seconds, and must do so within patience.
	// The first time takes firstCalmTime, since a heavy rotor on a soft hold is calm at each turning point.
	calmTime, firstCalmTime, patience = 0.08, 0.3, 5.0
)

// listen guesses from a fall that the drive adds no gravity. The hold
// bears a wrong guess, and the fit has the last word.
func (c *Contact) listen() {
	const braked = 2 // periods pass before the first command opens the brakes
	fallen := floats.Distance(c.position(), c.home, math.Inf(1))
	if c.swing == 0 && fallen < clearFall && c.time < listenTime {
		return
	}
	if c.swing == 0 && !c.driveGravity {
		// A slow fall is a heavy rotor's, or that of wrong masses
		// on a drive that adds gravity, which a jolt would fling up.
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
