package commission

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

const (
	// A probe's torque reverses at topProbeSpeed, at probeSpeedShare of the speed limit, or after probeTravel.
	topProbeSpeed, probeSpeedShare, probeTravel = 0.3, 0.12, 0.04
	// It starts with what gives the bare links firstAcceleration, and doubles every doublingTime while a swing is slow.
	firstAcceleration, doublingTime = 1.0, 0.06
	// It reverses over turnTime seconds, which spares the gears a blow.
	turnTime = 0.02
	// A swing should take from quickSwing to slowSwing seconds: below any resonance, and above the noise.
	quickSwing, slowSwing = 0.07, 0.14
	// A probe has at least leastSwings, and lasts leastProbeTime after the first. Slow ones end at longProbeTime.
	leastSwings, leastProbeTime, longProbeTime = 6, 0.5, 1.0
	// A joint that has not moved by clearTravel after jamTime at the largest torque is jammed.
	clearTravel, jamTime = 0.002, 0.4
	// A joint that goes against its first probe, or in its place, at wrongWay times the probe's speed is miswired.
	wrongWay = 1.5
	// A probe flings a light wrist about. Once another joint has reached slightStir times its own
	// probe's speed, the torque grows stirredSlowing times slower, and past strongStir it eases.
	slightStir, strongStir, stirredSlowing = 0.4, 2.0, 20
	// stallTime at the largest torque ends a swing that is too slow.
	stallTime = 1.5
	// heaviestLinks is the share of the URDF's link inertia that is not taken for a rotor's. Too much
	// rotor would raise the gain on a direct drive's lightest mode several times.
	heaviestLinks = 1.25
	// leastWindows are needed for a fit.
	leastWindows = 8
)

// probe swings one joint by a relay on its speed, while the others are held. The relay needs no inertia.
type probe struct {
	joint           int
	size, direction float64
	turn            float64 // follows the direction
	inertia         float64 // the least that the joint can have
	swings          int
	moved           bool
	stir            float64 // the most of this swing
	origin          float64 // the joint's position when this swing began
	swungAt         float64 // the time then
	lastSwing       float64 // how long it took
	firstSwungAt    float64
	belowLargestAt  float64 // the latest time at which the torque could still grow
}

func (c *Contact) probeSpeed(j int) float64 {
	return min(topProbeSpeed, probeSpeedShare*c.settings.Speed[j])
}

func (c *Contact) startProbe(j int) {
	const largestStart = 0.005 // of the effort limit
	n, q, mass := len(c.joints), c.position()[j], c.baseMass()
	for other := range n {
		if other != j {
			eliminate(mass, n, other)
		}
	}
	limit := c.settings.EffortLimit[j]
	size := min(max(firstAcceleration*mass[j*n+j], 1e-6*limit), largestStart*limit)
	c.probe = probe{
		joint: j, inertia: mass[j*n+j], size: size, direction: 1, origin: q, swungAt: c.time, belowLargestAt: c.time,
	}
	if c.settings.Upper[j]-q < q-c.settings.Lower[j] { // it swings on the side to which it first goes
		c.probe.direction = -1
	}
	c.free[j] = true
	c.enter(probing)
}

// pushProbe writes the relay's torque, and what the other joints need to stay still meanwhile.
func (c *Contact) pushProbe() {
	const doubted = 1.5 // rad/s²: a joint that has not moved under more torque than this takes is stuck
	p, n := &c.probe, len(c.joints)
	j := p.joint
	// A spring joins in once the joint is far out, since a wrong gravity torque can topple it.
	away := c.position()[j] - c.setpoint.Position[j]
	p.turn += clamp(p.direction-p.turn, 2*c.period()/turnTime)
	torque := p.turn*p.size*c.rocking(j) - p.inertia*c.frequency*c.frequency*(away-clamp(away, probeTravel))
	c.dynamics.Mass(c.theta, c.mass)
	// A joint that swings slower than its torque would have it has a rotor or friction to spend that on.
	swing := max(p.lastSwing, c.time-p.swungAt, slowSwing)
	acceleration := clamp(torque/c.mass[j*n+j], 3*c.probeSpeed(j)/swing)
	if !p.moved && math.Abs(acceleration) > doubted {
		acceleration = doubted * doubted / acceleration
	}
	floats.AddScaled(c.push, acceleration, c.mass[j*n:(j+1)*n])
	c.push[j] = torque
}

// largestProbe leaves room for the joint's weight.
func (c *Contact) largestProbe(j int) float64 {
	limit := c.settings.EffortLimit[j]
	return min(c.share*limit, max(limit-math.Abs(c.weight[j]), 0.05*limit))
}

func (c *Contact) continueProbe() {
	p := &c.probe
	j := p.joint
	speed, travel := p.direction*c.rate[j], p.direction*(c.position()[j]-p.origin)
	bystander, stir := c.mostStirred()
	p.moved, p.stir = p.moved || math.Abs(travel) > clearTravel/2, max(p.stir, stir)
	if !p.moved {
		p.swungAt = c.time
	}
	swinging := c.time - p.firstSwungAt
	enough := p.swings > leastSwings && swinging > leastProbeTime || p.swings > 2 && swinging > longProbeTime
	switch {
	case p.swings == 0 && speed < -wrongWay*c.probeSpeed(j):
		c.end(c.blameProbed())
	case p.swings == 0 && stir > wrongWay && !p.moved && c.misfit(bystander, bystander, 1, true) > obedient:
		c.end(c.blameBystander(bystander))
	case enough && speed >= 0:
		c.finishProbe()
	case speed > c.probeSpeed(j) || travel > probeTravel:
		c.reverseProbe()
	case p.size < c.largestProbe(j):
		c.growProbe()
	case min(c.time-p.belowLargestAt, c.joints[j].repeated) > silentTime+rockPeriod:
		c.end(c.silent(j))
	case c.time-p.belowLargestAt > jamTime && !p.moved:
		c.end(c.jammed(j))
	case c.time-p.belowLargestAt > stallTime:
		fault := c.blameMotor(j)
		if fault == nil {
			fault = c.jammed(j)
		}
		c.end(fault)
	}
}

// mostStirred returns the held joint that moves most, and its speed over its probe's.
func (c *Contact) mostStirred() (joint int, stir float64) {
	for j, rate := range c.rate {
		if own := math.Abs(rate) / c.probeSpeed(j); j != c.probe.joint && own > stir {
			joint, stir = j, own
		}
	}
	return joint, stir
}

func (c *Contact) reverseProbe() {
	const easing = 0.8
	p := &c.probe
	if p.swings == 0 {
		p.firstSwungAt = c.time
	} else if c.time-p.swungAt < quickSwing || p.stir > strongStir {
		p.size *= easing
	}
	p.swings++
	p.lastSwing = c.time - p.swungAt
	p.direction, p.origin, p.stir = -p.direction, c.position()[p.joint], 0
	p.swungAt, p.belowLargestAt = c.time, c.time
}

func (c *Contact) growProbe() {
	p, doublings := &c.probe, c.period()/doublingTime
	losing := p.direction*c.rate[p.joint] < -c.probeSpeed(p.joint)/2 // to a load that changes with the position
	if p.stir > slightStir && p.moved && !losing {
		doublings /= stirredSlowing
	}
	if p.swings == 0 || c.time-p.swungAt > slowSwing {
		p.size = min(p.size*math.Exp2(doublings), c.largestProbe(p.joint))
	}
	p.belowLargestAt = c.time
}

// blameProbed explains a joint that was at rest, and has gone against its probe.
func (c *Contact) blameProbed() *Fault {
	if fault := c.blameMotor(c.probe.joint); fault != nil {
		return fault
	}
	return c.reversed(c.probe.joint)
}

// blameBystander explains a joint that moves while the probed one stands still.
func (c *Contact) blameBystander(moved int) *Fault {
	if c.misfit(moved, moved, -1, true) < clearlyBetter*c.misfit(moved, c.probe.joint, 1, true) {
		return c.reversed(moved)
	}
	return c.swapped(moved, c.probe.joint)
}

// finishProbe fits the joint's inertia, friction and load, and holds it with them.
func (c *Contact) finishProbe() {
	const narrowest, widest = 10, 40 // half-widths, in ticks
	p := &c.probe
	j, facts := p.joint, &c.joints[p.joint]
	swing := (c.time - p.firstSwungAt) / float64(p.swings)
	over := span{to: c.record.ticks, half: min(max(int(swing/tick/4), narrowest), widest)}
	over.from = int(p.firstSwungAt/tick) - over.half
	m := c.record.moments(j, j, c.baseMass(), over, c.usualDelay())
	c.anchor()
	if m.windows >= leastWindows {
		c.takeFit(j, &m)
	}
	facts.probed, c.free[j] = true, false
	c.enter(settling)
}

// takeFit takes a joint's friction and load from a fit, and its rotor inertia
// if that is the largest so far, since each fit errs on the light side.
func (c *Contact) takeFit(j int, m *moments) {
	weights, _ := m.explainPassive(unexplained(1, c.commandedGravity()), passive)
	c.joints[j].coulomb, c.joints[j].viscous = weights[directionColumn], weights[speedColumn]
	c.bias[j] = weights[constantColumn]
	weights, _ = m.explain(unexplained(heaviestLinks, c.commandedGravity()), passive)
	rotor := c.model.Rotor(j)
	c.theta[rotor] = max(c.theta[rotor], c.model.Nominal[rotor]+weights[accelerationColumn])
}
