package control

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"pss_control/robot"
)

// bounds prepares the limits of a command that follows the previous one after that many seconds.
func (c *Controller) bounds(q []float64, elapsed float64) {
	c.elapsed = elapsed
	if c.DriveGravity {
		c.dynamics.Pose(q)
		c.dynamics.Inverse(c.dynamics.Nominal, nil, nil, c.drive)
	}
}

// low and high bound the total torque. The effort limit wins over the rate limit.
func (c *Controller) low(j int) float64  { return c.reach(j, -1) }
func (c *Controller) high(j int) float64 { return c.reach(j, 1) }

func (c *Controller) reach(j int, direction float64) float64 {
	limit := c.EffortLimit[j]
	if !c.limited || math.IsInf(c.EffortRate[j], 1) {
		return direction * limit
	}
	return min(max(c.previous[j]+c.drive[j]+direction*c.EffortRate[j]*c.elapsed, -limit), limit)
}

// commit limits a torque and remembers its command.
func (c *Controller) commit(torque []float64) {
	for j, u := range torque {
		if math.IsNaN(u) {
			u = c.drive[j]
		}
		torque[j] = min(max(u, c.low(j)), c.high(j))
		c.previous[j] = torque[j] - c.drive[j]
	}
	c.limited = true
}

// Command is what is sent for the latest torque: without the drive's own gravity torque.
func (c *Controller) Command() []float64 { return c.previous }

// Follow makes the next command continue from one that is in force. Nil frees it from the rate limit.
func (c *Controller) Follow(command []float64) {
	copy(c.previous, command)
	c.limited = command != nil
}

// Safe writes gravity compensation with damping, for a fresh state.
func (c *Controller) Safe(q, v, torque []float64) {
	c.bounds(q, c.Period)
	c.hold(q, v, torque)
	c.commit(torque)
}

// hold is the unlimited safe torque. A nil v means no damping.
func (c *Controller) hold(q, v, torque []float64) {
	clear(c.work)
	for j, speed := range v {
		c.work[j] = -c.Damping * speed
	}
	c.dynamics.Pose(q)
	c.dynamics.Inverse(c.theta, nil, c.work, torque)
	for j, load := range torque {
		torque[j] += c.estimator.Drive(j).Sum(robot.Steady, robot.JointMotion{Position: q[j], Load: load})
	}
}

// Holding writes the command, not yet limited, that holds the robot at q and damps v. A nil v means no damping.
func (c *Controller) Holding(q, v, command []float64) {
	c.bounds(q, c.Period)
	c.hold(q, v, command)
	floats.Sub(command, c.drive)
}

// Relay makes a command from elsewhere the next one, elapsed seconds after the previous, inside
// the limits. It replaces the command by the torque, which includes the drive's own gravity torque.
func (c *Controller) Relay(q []float64, elapsed float64, command []float64) {
	c.bounds(q, elapsed)
	floats.Add(command, c.drive)
	c.commit(command)
}

// Outside returns the first joint that is past a position or speed fence, or −1.
func (s *Settings) Outside(q, v []float64) int {
	for j := range q {
		if q[j] < s.Lower[j] || q[j] > s.Upper[j] || math.Abs(v[j]) > s.Speed[j] {
			return j
		}
	}
	return -1
}

// Dither is an episode's random excitation: Share of the configured size.
type Dither struct {
	Share float64
	Seed  uint64
}

// uniform is a value in [−1, 1) that depends only on the seed, the hold's index and the joint (SplitMix64).
func (d Dither) uniform(hold, joint int) float64 {
	x := (d.Seed*1_000_003 + uint64(hold)*robot.MaxJoints + uint64(joint)) * 0x9e3779b97f4a7c15
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return float64((x^x>>31)>>11)/(1<<52) - 1
}

// DitherSize is the half-width of a joint's random acceleration, which in one hold adds at most a tenth of its speed limit.
func (s *Settings) DitherSize(j int) float64 {
	return min(s.Exploration.Acceleration, 0.1*s.Speed[j]/s.Exploration.Hold)
}

// explore adds the dither, which fades to nothing at a fence. It acts through the learned
// mass matrix, since a geared wrist can be twenty times heavier than its URDF says.
func (c *Controller) explore(dither Dither, t float64, q, v, torque []float64) {
	const (
		fadeZone    = 0.2  // share of the clearance, or of the speed limit
		effortShare = 0.35 // most of an effort limit that dither may take
		ownShare    = 0.6  // of that, for a joint's own acceleration
		holdSlack   = 1e-6 // of a hold, so that rounding does not put its first sample into the one before
		paperFloor  = 0.25 // the paper scales its exploration by this plus the torque's norm
	)
	c.dynamics.Mass(c.theta, c.mass)
	hold, share, norm := int(t/c.Exploration.Hold+holdSlack), 1.0, 0.0
	for j, u := range torque {
		share = min(share, c.clearance(j, q[j])/fadeZone, (1-math.Abs(v[j])/c.Speed[j])/fadeZone)
		// A heavy joint gets less, so that it does not use up the others' share.
		size := min(c.DitherSize(j), ownShare*effortShare*c.EffortLimit[j]/c.mass[j*len(torque)+j])
		c.feedback[j], norm = size*dither.uniform(hold, j), norm+u*u
		if c.Exploration.Mode == "aimed" {
			c.feedback[j] = math.Copysign(size, c.feedback[j]) // only the extremes of the data bound the set
		}
	}
	share = dither.Share * max(share, 0)
	if c.Exploration.Mode == "paper" {
		for j := range torque {
			torque[j] += share * c.Exploration.Width * (paperFloor + math.Sqrt(norm)) * dither.uniform(hold, j)
		}
		return
	}
	clear(c.work)
	robot.MulAdd(c.work, 1, c.mass, c.feedback)
	for j, u := range c.work {
		// Under a rate limit, a full swing must leave most of the hold to the feedback.
		share = min(share, min(effortShare*c.EffortLimit[j], c.EffortRate[j]*c.Exploration.Hold/8)/math.Abs(u))
	}
	for j, u := range c.work {
		torque[j] += share * u
	}
}

// Limit makes a torque from elsewhere the next command, inside the limits.
func (c *Controller) Limit(q, torque []float64) {
	c.bounds(q, c.Period)
	c.commit(torque)
}
