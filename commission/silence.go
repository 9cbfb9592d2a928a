package commission

import (
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"
)

// A sensor without noise says the same of a joint that sticks as when it is frozen. Only torque tells the two apart,
// and before the friction is known, a steady one could fling a free joint about unseen. So a silent joint gets
// only torque that alternates, under which a free one stays about where it is.

const (
	// A joint is silent once its position and velocity have both repeated for silentTime seconds.
	silentTime = 0.02
	// A silent joint's probe alternates with rockPeriod, which is long enough to move a joint by a tick.
	rockPeriod = 0.1
	// A knock on all joints alternates with knockPeriod, and ends at the first sign of life. It doubles every
	// knockDoubling seconds, knockDoublings times, up to the largest probe.
	knockPeriod, knockDoubling, knockDoublings = 0.06, 0.01, 8
	longestKnock                               = knockDoublings*knockDoubling + 0.7*knockPeriod // which holds a whole peak
)

// hear notes for how long each joint's reading has repeated. It precedes sense.
func (c *Contact) hear(elapsed float64, q, v []float64) {
	for j := range c.joints {
		facts := &c.joints[j]
		facts.repeated += elapsed
		if q[j] != c.position()[j] || v[j] != facts.velocity {
			facts.repeated = 0
		}
		facts.velocity = v[j]
	}
}

// silence is for how long all readings have repeated.
func (c *Contact) silence() float64 {
	shortest := math.Inf(1)
	for _, facts := range c.joints {
		shortest = min(shortest, facts.repeated)
	}
	return shortest
}

// knocking is for how long a silent robot has been knocked on, or 0. At first it may be falling, and in the sweep
// the hold's feedback winds up. In between it is at rest, and a probe rocks by itself.
func (c *Contact) knocking() float64 {
	switch {
	case c.stage == sweeping:
		return max(c.silence()-2*silentTime, 0)
	case c.stage == settling && c.silence() > c.time-listenTime/2 && c.known == nil:
		return c.time - c.began
	}
	return 0
}

func (c *Contact) pushKnock() {
	t := c.knocking()
	share := math.Exp2(min(t/knockDoubling-knockDoublings, 0)) * math.Sin(2*math.Pi*t/knockPeriod)
	for j := range c.push {
		c.push[j] += share * c.largestProbe(j)
	}
	if t > 0 && c.stage == settling && !c.settings.DriveGravity {
		// That it did not fall may only seem so. Unless it began to, half of its weight is wrong by the least.
		borne := 0.5
		if floats.Dot(c.weight, c.position()) < floats.Dot(c.weight, c.home) {
			borne = 1
		}
		floats.AddScaled(c.push, borne, c.drive)
	}
}

// rocking multiplies a joint's probe. It starts from 1 as a cosine, which gives a free joint no lasting speed.
func (c *Contact) rocking(j int) float64 {
	return math.Cos(2 * math.Pi * max(c.joints[j].repeated-silentTime, 0) / rockPeriod)
}

// silent is the fault of a joint whose reading has not changed under the largest probe. No other silent one is held.
func (c *Contact) silent(j int) *Fault {
	fault := newFault(Silent, j, len(c.joints), fmt.Sprintf(
		"the feedback of joint %q is frozen: it repeats exactly under %.0f%% of the effort limit. Check the connection "+
			"to its drive, and that the drive is on and its brake open. If it is only stiff, raise safety.check_effort",
		c.name(j), 100*c.share))
	for k, facts := range c.joints {
		fault.Holdable[k] = facts.repeated < silentTime
	}
	return fault
}
