package commission

import (
	"fmt"
	"math"
)

const (
	// The motors are judged on the last diagnosisTicks, in windows whose half-width is
	// a twelfth of that, or of all there is, from narrowestHalf to widestHalf. A runaway can take only 30.
	diagnosisTicks, narrowestHalf, widestHalf = 300, 3, 8
	// lightestLinks is the least share of the URDF's link inertia that a healthy joint is taken to have.
	lightestLinks = 0.8
	// couplingDoubt is the share of the links' squared inertial torques that wrong masses may leave unexplained.
	couplingDoubt = 0.05
	// weightDoubt is the share of a joint's weight by which wrong masses may change its load during a runaway.
	weightDoubt = 0.03
	// A joint obeys a command that leaves less than obedient of its square unexplained.
	obedient = 0.25
	// clearlyBetter is the most of one explanation's misfit that another may leave, to replace it.
	clearlyBetter = 0.4
)

// diagnose says why a joint has run away. The cause need not lie with that joint.
func (c *Contact) diagnose(strayed int) *Fault {
	facts, n := &c.joints[strayed], len(c.joints)
	if facts.turns > 1 && c.time-facts.turnedAt < shakeTime {
		fault := newFault(Shaking, strayed, n, fmt.Sprintf(
			"joint %q shakes under a soft hold: its commands act very late, or its URDF's inertia is far too large",
			c.name(strayed)))
		fault.Holdable[strayed] = false
		return fault
	}
	if fault := c.blameMotor(strayed); fault != nil {
		return fault
	}
	fault := newFault(Mounting, strayed, n, fmt.Sprintf(
		"joint %q runs away under a load that is not the URDF's. If the robot is not mounted upright, set "+
			"robot.gravity; else check its masses, the zero of its joints and the order of the commands",
		c.name(strayed)))
	if c.balanced {
		fault = newFault(Unsettled, strayed, n, fmt.Sprintf(
			"joint %q was held, and then ran away: something pushed it, or a motor is reversed or swapped",
			c.name(strayed)))
	}
	fault.Holdable[strayed] = false
	return fault
}

// blameMotor returns a fault if some joint's motion does not follow its own command, and else nil.
func (c *Contact) blameMotor(strayed int) *Fault {
	var fault *Fault
	var guilty []int
	for j := range c.joints {
		found := c.miswired(j, j == strayed)
		if found == nil {
			continue
		}
		guilty = append(guilty, j)
		if fault == nil || j == strayed {
			fault = found
		}
	}
	for _, j := range guilty {
		fault.Holdable[j] = false
	}
	return fault
}

// miswired returns a fault if joint j does not obey its command, and another wiring explains it.
func (c *Contact) miswired(j int, strayed bool) *Fault {
	own := c.misfit(j, j, 1, false)
	disobeys := own > obedient
	if !disobeys && !strayed {
		return nil
	}
	partner := c.partner(j)
	if disobeys && partner >= 0 {
		return c.swapped(j, partner)
	}
	least := c.misfit(j, j, -1, false)
	for source := range c.joints {
		if strayed && source != j { // a swap whose other joint is stuck looks like a reversal
			least = min(least, c.misfit(j, source, 1, false))
		}
	}
	// A runaway too short for its shape to tell is still a motion against the change of torque.
	againstTorque := strayed && c.balanced && c.misfit(j, j, -1, true) < clearlyBetter*c.misfit(j, j, 1, true)
	if disobeys && least < clearlyBetter*own || againstTorque {
		return c.reversed(j)
	}
	return nil
}

// partner is the joint with which j is swapped, or −1. In a runaway all
// commands look alike, so the swap must explain both joints better than any signs do.
func (c *Contact) partner(j int) int {
	unswapped := func(j int) float64 { return min(c.misfit(j, j, 1, false), c.misfit(j, j, -1, false)) }
	partner, least, own := -1, clearlyBetter, unswapped(j)
	for k := range c.joints {
		both := own + unswapped(k)
		if k == j || both < obedient/2 {
			continue
		}
		ratio := (c.misfit(j, k, 1, false) + c.misfit(k, j, 1, false)) / both
		if ratio < least {
			partner, least = k, ratio
		}
	}
	return partner
}

func (c *Contact) reversed(j int) *Fault {
	fault := newFault(Reversed, j, len(c.joints), fmt.Sprintf(
		"joint %q turns against its torque: its motor is reversed. Correct the drive's sign or the URDF's axis",
		c.name(j)))
	if len(c.joints) > 1 {
		fault.Message += ". If both are right, the motor is swapped with another, or rig.command_order is wrong"
	}
	fault.Holdable[j] = false
	return fault
}

func (c *Contact) swapped(moved, commanded int) *Fault {
	fault := newFault(Swapped, moved, len(c.joints), fmt.Sprintf(
		"joint %q follows the command for joint %q: the motors are swapped, or rig.command_order is wrong",
		c.name(moved), c.name(commanded)))
	fault.Holdable[moved], fault.Holdable[commanded] = false, false
	return fault
}

func (c *Contact) jammed(j int) *Fault {
	fault := newFault(Jammed, j, len(c.joints), fmt.Sprintf(
		"joint %q does not move freely at %.0f%% of its effort limit: it is jammed or braked, its drive is off, "+
			"its state is frozen, or its motor is swapped with another. If it is only stiff, raise safety.check_effort",
		c.name(j), 100*c.share))
	fault.Holdable[j] = false
	return fault
}

// misfit is the share of a command's square that no passive joint can explain, if joint j gets
// that sign times the command of joint source. It is zero for a joint that has hardly moved.
func (c *Contact) misfit(j, source int, sign float64, fromRest bool) float64 {
	over := span{from: max(c.record.ticks-diagnosisTicks, 0), to: c.record.ticks}
	over.half = min(max((over.to-over.from)/12, narrowestHalf), widestHalf)
	if math.Abs(c.record.travel(j, diagnosisTicks)) < clearTravel {
		return 0
	}
	m := c.record.moments(j, source, c.baseMass(), over, c.usualDelay())
	if m.windows < leastWindows/2 {
		return 0
	}
	target, by := unexplained(lightestLinks, c.commandedGravity()), passive
	size := m.variance(commandColumn) + couplingDoubt*m.variance(couplingColumn)
	if source == j && sign > 0 { // a command too small to matter is an excuse, and never an explanation
		size += square(weightDoubt * c.heaviest(j))
	}
	if fromRest { // the command that held the source is known, so no load can be an excuse
		held := c.resting[source]
		if c.known != nil {
			held += c.drive[source]
		}
		target, by = mix{constantColumn: -sign * held, modelColumn: -lightestLinks}, passive&^(1<<constantColumn)
		size += square(m.mean(commandColumn)-held) + couplingDoubt*square(m.mean(couplingColumn))
	}
	target[commandColumn] = sign
	_, left := m.explainPassive(target, by)
	return left / (size + math.SmallestNonzeroFloat64)
}
