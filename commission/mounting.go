package commission

import (
	"fmt"
	"math"

	"pss_control/internal/geom"
	"pss_control/robot"
)

const (
	// weightError is by what share a link's weight may be off. frictionBias of the friction, and offsetShare
	// of the effort limit, may show as a load too.
	weightError, frictionBias, offsetShare = 0.3, 0.3, 0.003
	// Gravity is tried along the six axes, and in spiralDirections more, which leaves gaps of about 12°.
	axisDirections, spiralDirections, directionsPerStep = 6, 240, 6
	// Costs are squares of misfit over tolerance. Another mounting is the cause if the stated
	// one costs more than mountingCost, and the other less than mountingGain of that.
	mountingCost, mountingGain = 2.5, 0.25
	// tie is the least difference of cost that decides anything.
	tie = 0.3
)

// mountingSearch looks for the direction of gravity that explains the sweep best.
type mountingSearch struct {
	tried int
	best  [3]float64
	cost  float64
}

// candidate is the i-th gravity to try: the axes, then a Fibonacci spiral.
func candidate(i int) (gravity [3]float64) {
	if i < axisDirections {
		gravity[i/2] = robot.Gravity * float64(2*(i%2)-1)
		return gravity
	}
	height := 2*(float64(i-axisDirections)+0.5)/spiralDirections - 1
	sin, cos := math.Sincos(2 * math.Pi * math.Phi * float64(i))
	radius := math.Sqrt(1 - height*height)
	return geom.Vec{X: radius * cos, Y: radius * sin, Z: height}.Scale(robot.Gravity).Array()
}

// searchMounting tries a few more directions, and reports whether it has tried all.
func (c *Contact) searchMounting() (finished bool) {
	s := &c.sweep.mounting
	for range directionsPerStep {
		gravity := candidate(s.tried)
		cost, _ := c.gravityCost(gravity)
		if s.tried >= axisDirections {
			cost += tie // most robots are mounted square
		}
		if s.tried == 0 || cost < s.cost {
			s.best, s.cost = gravity, cost
		}
		s.tried++
	}
	return s.tried >= axisDirections+spiralDirections
}

// gravityCost says how badly the commands fit that gravity, and on which joint worst. It counts each
// joint's mean load, and the load's change over the sweep, which is all that a hanging pendulum shows.
func (c *Contact) gravityCost(gravity [3]float64) (cost float64, worst int) {
	largest := 0.0
	for j := range c.joints {
		m := &c.sweep.moments[j]
		weights, left := m.explain(unexplained(1, gravity), passive)
		_, noise := m.explain(unexplained(1, gravity), passive|anyGravity)
		change := m.variance(gravityColumn) + m.variance(gravityColumn+1) + m.variance(gravityColumn+2)
		tolerance := c.loadTolerance(j, weights[directionColumn])
		floor := offsetShare * tolerance // exact data have no noise
		own := square(weights[constantColumn]/tolerance) +
			max(left-noise, 0)/(noise+square(weightError*robot.Gravity)*change+square(floor))
		cost += own
		if own > largest {
			largest, worst = own, j
		}
	}
	return cost, worst
}

func (c *Contact) loadTolerance(j int, friction float64) float64 {
	return weightError*c.heaviest(j) + frictionBias*math.Abs(friction) + offsetShare*c.settings.EffortLimit[j]
}

func square(x float64) float64 { return x * x }

// concludeGravity decides whether the drive adds gravity, and takes the sweep's fit.
// It returns a fault for another mounting.
func (c *Contact) concludeGravity() *Fault {
	commanded, worst := c.gravityCost(c.gravity.Array())
	added, _ := c.gravityCost([3]float64{})
	stated, other := min(commanded, added), &c.sweep.mounting
	if stated > mountingCost && other.cost < mountingGain*stated {
		return newFault(Mounting, worst, len(c.joints), fmt.Sprintf(
			"the load on joint %q is not that of a robot mounted as stated: it fits a gravity of [%.1f, %.1f, %.1f] "+
				"in the root link's frame. Set robot.gravity, or check the zero of the joints",
			c.name(worst), other.best[0], other.best[1], other.best[2]))
	}
	if math.Abs(commanded-added) > tie {
		c.setDriveGravity(added < commanded)
	} else {
		c.setDriveGravity(c.settings.DriveGravity)
	}
	for j := range c.joints {
		c.takeFit(j, &c.sweep.moments[j])
	}
	copy(c.setpoint.Position, c.position()) // the bias is the whole load now, so no spring may add to it
	return nil
}
