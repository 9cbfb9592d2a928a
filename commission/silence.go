package commission

import (
	"fmt"
	"math"
	"slices"
)

// A sensor without noise says the same of a joint that sticks as when it is frozen. Only torque tells the two apart,
// and before the friction is known, a steady one could fling a free joint about unseen. So a silent joint gets
// only torque that alternates, under which a free one stays about where it is.

const (
	// A joint is silent once its position and velocity have both repeated for silentTime seconds.
	silentTime = 0.02
	// A silent joint's probe alternates with rockPeriod, which is long enough to move a joint by a tick.
	rockPeriod = 0.1
	// A robot that is silent from the start may be falling, so it is knocked on at once. The torque alternates
	// with knockPeriod, and doubles every knockDoubling seconds, knockDoublings times, up to the largest probe.
	knockPeriod, knockDoubling, knockDoublings = 0.06, 0.012, 10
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

func (c *Contact) allSilent() bool {
	return !slices.ContainsFunc(c.joints, func(facts jointFacts) bool { return facts.repeated < silentTime })
}

// rocking multiplies a joint's probe. It starts from 1 as a cosine, which gives a free joint no lasting speed.
func (c *Contact) rocking(j int) float64 {
	return math.Cos(2 * math.Pi * max(c.joints[j].repeated-silentTime, 0) / rockPeriod)
}

func (c *Contact) pushKnock() {
	t := c.time - c.began
	share := math.Exp2(min(t/knockDoubling-knockDoublings, 0)) * math.Sin(2*math.Pi*t/knockPeriod)
	for j := range c.push {
		c.push[j] += share * c.largestProbe(j)
	}
}

// continueKnock goes on to settle at the first sign of life.
func (c *Contact) continueKnock() {
	switch {
	case !c.allSilent():
		c.enter(settling)
	case c.time-c.began > knockDoublings*knockDoubling+knockPeriod:
		c.end(c.silent(0))
	}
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

// Friction is about the most that a joint's dry friction is, in N·m or N. It is infinite while the contact finds that out.
func (c *Contact) Friction(j int) float64 {
	if c.stage != sweeping {
		return math.Inf(1)
	}
	const leastShare = 2.0 / 3 // of the probe that moved it both ways; a probe's fit may find no friction at all
	return max(c.joints[j].coulomb, leastShare*c.joints[j].probeSize)
}
