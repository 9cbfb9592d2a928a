package commission

import (
	"fmt"
	"math"

	"pss_control/robot"
)

// A recheck finds another robot, tool or drive, and not another day:
// it is too short for more. The monitor finds the rest.
const (
	// inertiaChange and frictionChange are the shares by which a joint may differ. loadChange is of loadTolerance.
	inertiaChange, frictionChange, loadChange = 0.4, 0.4, 0.25
)

// expected is the weights that the known estimator gives a joint's passive columns here.
func (c *Contact) expected(j int) (weights mix) {
	const usualSpeed = 0.1
	drive := c.known.Drive(j)
	motion := robot.JointMotion{Position: c.position()[j], Speed: usualSpeed, Load: c.weight[j]}
	clear(c.total)
	if c.known.Residual != nil {
		c.known.Residual.Add(c.total, c.position())
	}
	smooth := *drive
	smooth.RippleOrder = 0 // which leaves a constant of the ripple's size, well inside the tolerance
	weights[constantColumn] = c.total[j] + smooth.Sum(robot.Steady, motion)
	weights[directionColumn] = c.theta[c.model.Coulomb(j)] + drive.Sum(robot.Friction, motion)
	weights[speedColumn] = c.theta[c.model.Viscous(j)]
	return weights
}

// compare returns a fault if the sweep's fit is not the known estimator's.
func (c *Contact) compare() *Fault {
	n := len(c.joints)
	clear(c.total)
	c.tip.Follow(c.dynamics, c.total, c.total)
	for j := range n {
		m, expected := &c.sweep.moments[j], c.expected(j)
		found, left := m.explain(unexplained(1, c.commandedGravity()), passive)
		inertia := c.baseMass()[j*n+j]
		speed := m.products[directionColumn][speedColumn]
		friction := func(w *mix) float64 { return w[directionColumn] + speed*w[speedColumn] }
		noise := math.Sqrt(left)
		load := c.weight[j] + expected[constantColumn]
		// A payload adds about half of the most that it can, give or take the other half.
		centre, spread := c.tip.Power(c.tip.Joints[j], c.load.Reach)
		weight, doubt := c.load.Most*centre/2, c.load.Most*(math.Abs(centre)/2+spread)
		heft := c.load.Most * square(c.tip.Joints[j].Lever(c.load.Reach)) / 2
		for _, quantity := range [...]struct {
			name, unit                 string
			found, expected, tolerated float64
		}{
			{"a load", "N·m", c.weight[j] + found[constantColumn], load + weight,
				loadChange*c.loadTolerance(j, friction(&expected)) + noise + doubt},
			{"friction", "N·m", friction(&found), friction(&expected),
				frictionChange*friction(&expected) + offsetShare*c.settings.EffortLimit[j] + noise},
			{"an inertia", "kg·m²", inertia + found[accelerationColumn], inertia + heft,
				inertiaChange*inertia + heft + noise/math.Sqrt(m.variance(accelerationColumn))},
		} {
			if math.Abs(quantity.found-quantity.expected) > quantity.tolerated {
				return newFault(Changed, j, n, fmt.Sprintf(
					"this is not the robot that was learned: joint %q has %s of %.3g %s, and had %.3g. "+
						"Check its tool, its load, its mounting and its drives, or learn it again",
					c.name(j), quantity.name, quantity.found, quantity.unit, quantity.expected))
			}
		}
	}
	return nil
}
