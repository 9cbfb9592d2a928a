package commission

import (
	"fmt"
	"math"
)

const (
	// The motors are judged on the last diagnosisTicks, in windows of half-width diagnosisHalf. A runaway takes 50.
	diagnosisTicks, diagnosisHalf = 400, 8
	// lightestLinks is the least share of the URDF's link inertia that a healthy joint is taken to have.
	lightestLinks = 0.8
	// couplingDoubt is the share of the other joints' squared torques that wrong masses may leave unexplained.
	couplingDoubt = 0.05
	// guilty is the share of a joint's misfit that another wiring must remove.
	guilty = 0.5
	// clearlyBetter is the most of a reversal's misfit that a swap may leave. In a runaway, all commands look alike.
	clearlyBetter = 0.3
)

// wiring is the command that best explains a joint's motion, other than its own.
type wiring struct {
	source int     // the joint itself means reversed
	guilt  float64 // the share of the misfit that it removes
}

// diagnose says why a joint has run away. The cause need not lie with that joint.
func (c *Contact) diagnose(strayed int) *Fault {
	facts, n := &c.joints[strayed], len(c.joints)
	if facts.turns > 0 && c.time-facts.turnedAt < shakeTime {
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
		"joint %q runs away although the motors obey: its load is not the URDF's. If the robot is not mounted upright, "+
			"set robot.gravity; else check its masses, its payload and the zero of its joints", c.name(strayed)))
	fault.Holdable[strayed] = false
	return fault
}

// blameMotor returns a fault if some joint's motion does not follow its own command, and else nil.
func (c *Contact) blameMotor(strayed int) *Fault {
	const benefit = 0.1 // another joint must be this much guiltier than the one that strayed
	fault := newFault(Reversed, -1, len(c.joints), "")
	var worst wiring
	for j := range c.joints {
		found := c.bestWiring(j)
		if found.guilt < guilty {
			continue
		}
		fault.Holdable[j], fault.Holdable[found.source] = false, false
		if j == strayed {
			found.guilt += benefit
		}
		if found.guilt > worst.guilt {
			fault.Joint, worst = j, found
		}
	}
	switch {
	case fault.Joint < 0:
		return nil
	case worst.source != fault.Joint:
		fault.Cause = Swapped
		fault.Message = fmt.Sprintf("joint %q follows the command for joint %q: the motors are swapped, "+
			"or the commands are in another order (rig.command_order)", c.name(fault.Joint), c.name(worst.source))
	default:
		fault.Message = fmt.Sprintf("joint %q turns against its torque: its motor is reversed. "+
			"Correct the drive's sign or the URDF's axis", c.name(fault.Joint))
		if len(c.joints) > 1 {
			fault.Message += ". If both are right, it is swapped with another (rig.command_order)"
		}
	}
	return fault
}

func (c *Contact) bestWiring(j int) wiring {
	own, doubt := c.misfit(j, j, 1)
	reversed, _ := c.misfit(j, j, -1)
	best, least := wiring{source: j}, min(own, reversed)
	for source := range c.joints {
		if source == j {
			continue
		}
		bar := clearlyBetter
		if c.stage == probing && source == c.probe.joint && c.probe.swings == 0 {
			bar = 1 // the probe is the one command that does not come from feedback
		}
		swapped, _ := c.misfit(j, source, 1)
		if swapped < bar*reversed && swapped < least {
			best.source, least = source, swapped
		}
	}
	if own+doubt > 0 {
		best.guilt = (own - least) / (own + doubt)
	}
	return best
}

// misfit is what no passive joint can explain of joint j's motion, if it gets that sign times the command of
// joint source, and how much of that wrong masses could cause. Both are mean squares of torque.
func (c *Contact) misfit(j, source int, sign float64) (left, doubt float64) {
	over := span{from: max(c.record.ticks-diagnosisTicks, 0), to: c.record.ticks, half: diagnosisHalf}
	m := c.record.moments(j, source, c.baseMass(), over, int(math.Round(1.5*c.period()/tick)))
	if m.windows < leastWindows/2 {
		return 0, 0
	}
	target := unexplained(lightestLinks, c.commandedGravity())
	target[commandColumn] = sign
	_, left = m.explainPassive(target)
	return left, couplingDoubt * m.variance(couplingColumn)
}
