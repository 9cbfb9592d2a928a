package funnel

import (
	"math"

	"pss_control/certifier/interval"
	"pss_control/internal/geom"
	"pss_control/robot"
)

// carried is what a load of 1 kg does on a cell, if it keeps to the reference at the cell's centre.
type carried struct {
	// torque is its torque on each joint, and push that times W.
	torque, push []effect
	force        float64 // bounds the force that holds it
	// mobility bounds its acceleration under a unit force, on the robot alone.
	mobility float64
}

// effect lies within spread of centre. A further force changes it by at most lever times that force.
type effect struct{ centre, spread, lever float64 }

// beyondLaw encloses the effect of any load, with that further force per kg of the heaviest,
// less the law's compensation of the lightest.
func (e effect) beyondLaw(load *robot.Payload, force float64) interval.Interval {
	onReference := interval.New(load.Least, load.Most).Times(interval.Around(e.centre, e.spread))
	return onReference.Widen(load.Most * e.lever * force).Shift(-load.Least * e.centre)
}

// carry describes the load on a cell, at whose centre the dynamics are posed.
func (e *expander) carry(c *cell) {
	n, reach := e.joints, e.Load.Reach
	e.tip.Follow(e.dynamics, c.at[n:2*n], c.at[2*n:])
	along := func(twist robot.Twist) effect {
		centre, spread := e.tip.Power(twist, reach)
		return effect{centre, spread, twist.Lever(reach)}
	}
	c.carried = carried{c.carried.torque[:0], c.carried.push[:0], e.tip.LargestForce(reach), 0}
	var sliding, turning geom.Mat // J·W·Jᵀ, of the velocity and of the spin
	for j, twist := range e.tip.Joints {
		var mixed robot.Twist
		for k, w := range c.row(c.inverse, j) {
			mixed = mixed.Plus(w, e.tip.Joints[k])
		}
		c.carried.torque = append(c.carried.torque, along(twist))
		c.carried.push = append(c.carried.push, along(mixed))
		sliding = geom.Sum(sliding, 1, geom.Outer(twist.Velocity, mixed.Velocity))
		turning = geom.Sum(turning, 1, geom.Outer(twist.Spin, mixed.Spin))
	}
	root := math.Sqrt(largestEigenvalue(sliding)) + reach*math.Sqrt(largestEigenvalue(turning))
	c.carried.mobility = root * root
}

// largestEigenvalue bounds that of a positive semidefinite matrix, by the trace of its sixteenth power, to within 7%.
func largestEigenvalue(m geom.Mat) float64 {
	const squarings = 4
	for range squarings {
		m = m.Mul(m)
	}
	return math.Pow(max(m.Trace(), 0), 1.0/(1<<squarings))
}

// LoadSag is how far from the reference's start each joint may rest under the load.
func (problem *Problem) LoadSag() []float64 {
	p := &proof{Problem: problem, joints: len(problem.Model.Joints), theta: problem.Estimator.Theta(problem.Model)}
	c, sag := newCell(p.joints, len(p.Model.Bodies)), make([]float64, p.joints)
	p.newExpander().expand(0, c)
	for j, push := range c.carried.push {
		sag[j] = push.beyondLaw(&p.Load, 0).Size() / p.Settings.Kp[j]
	}
	return sag
}

// chain bounds the derivatives of a loaded point's place by the joints. One by several joints is at most the lever of the outermost.
type chain struct {
	count int
	links [robot.MaxJoints]link // from the tip inward
}

type link struct {
	joint        int
	ratio, lever float64
}

// newChain covers the positions within some distance of the cell's centre.
func (t *tube) newChain(c *cell, distance []float64) (all chain) {
	slack := t.Load.Reach
	for b := t.tipBody; b >= 0; b = t.Model.Bodies[b].Parent {
		body := &t.Model.Bodies[b]
		l := link{body.Joint, math.Abs(body.Ratio), c.reach[b] + slack}
		if body.Prismatic {
			l.lever = 1
		}
		slack += l.lever * l.ratio * distance[l.joint]
		all.links[all.count] = l
		all.count++
	}
	return all
}

// first bounds the first derivative along a step of at most x in each joint, and turn sums that step over the chain.
func (ch *chain) first(x []float64) (bound, turn float64) {
	for _, l := range ch.links[:ch.count] {
		bound += l.lever * l.ratio * math.Abs(x[l.joint])
		turn += l.ratio * math.Abs(x[l.joint])
	}
	return bound, turn
}

// second bounds the second derivative along two such steps.
func (ch *chain) second(x, y []float64) (bound float64) {
	var innerX, innerY float64
	for i := ch.count - 1; i >= 0; i-- {
		l := ch.links[i]
		ownX, ownY := l.ratio*math.Abs(x[l.joint]), l.ratio*math.Abs(y[l.joint])
		bound += l.lever * (ownX*ownY + ownX*innerY + innerX*ownY)
		innerX, innerY = innerX+ownX, innerY+ownY
	}
	return bound
}

// shake bounds how far the load's acceleration is from that at the cell's centre, in a state within those distances of it.
func (ch *chain) shake(c *cell, distance []float64) float64 {
	n := len(c.jerk)
	q, v, a := distance[:n], distance[n:2*n], distance[2*n:]
	speed, rate := c.at[n:2*n], c.at[2*n:]
	direct, _ := ch.first(a)
	// Of a third derivative, the outermost joint is one of the speeds' or else the step's.
	step, turn := ch.first(q)
	_, spin := ch.first(speed)
	third := turn*ch.second(speed, speed) + step*spin*spin
	return direct + ch.second(q, rate) + 2*ch.second(speed, v) + ch.second(v, v) + third
}

// stateBox bounds a distance in position, velocity and acceleration, each for all joints.
type stateBox [3 * robot.MaxJoints]float64

// onReference bounds how far the reference gets from the cell's centre in that many seconds.
func (t *tube) onReference(c *cell, seconds float64) (box stateBox) {
	for j, n := 0, t.joints; j < n; j++ {
		box[j], box[n+j], box[2*n+j] = seconds*t.speed[j], seconds*t.rate[j], seconds*c.jerk[j]
	}
	return box
}

// payloadTorques bound a load's torque on one joint.
type payloadTorques struct {
	// disturbing is the law's compensation less the load's torque, without what the tube holds as a torque already.
	disturbing interval.Interval
	// compensated is the law's, and stale by how much that may differ from its value at the cell's centre.
	compensated, stale float64
	// whole bounds the load's, and answered what a command takes for it under measured allowances.
	whole, answered float64
}

// payload is the law's compensation less the load's torque. It acts through the tip alone, so W is applied to the tip's twists.
func (t *tube) payload(c *cell) {
	n, load, force := t.joints, &t.Load, c.carried.force
	commanded := t.onReference(c, max(t.back, t.ahead))
	var inTube, furthest, unit stateBox
	copy(inTube[:], t.offCentre)
	for j := range n {
		inTube[2*n+j] += t.joint[j].guess.Acceleration
		furthest[j] = max(commanded[j], inTube[j])
	}
	chain := t.newChain(c, furthest[:])
	drift, shake := chain.shake(c, commanded[:3*n]), t.loadShake(c, &chain, &inTube)
	for j, own := range c.carried.torque {
		unit[j] = 1
		lever, _ := chain.first(unit[:])
		turned := load.Most * chain.second(unit[:], inTube[:]) * (force + shake)
		stale := load.Least * (lever*drift + chain.second(unit[:], commanded[:])*force)
		unit[j] = 0
		t.addTorque(Payload, j, interval.Around(0, turned+stale))
		t.addModel(Payload, j, c.carried.push[j].beyondLaw(load, shake).Scale(-1))
		steady := math.Abs(own.centre) + own.spread
		t.joint[j].payload = payloadTorques{
			disturbing: own.beyondLaw(load, shake).Scale(-1), compensated: math.Abs(load.Least*own.centre) + stale, stale: stale,
			whole:    load.Most*(steady+own.lever*shake) + turned,
			answered: steady * (load.Most + t.overshoot(c, j)*(load.Most-load.Least)),
		}
	}
}

// loadShake bounds how far the load's acceleration is from that at the cell's centre: by the tube, or by the allowance A11.
func (t *tube) loadShake(c *cell, chain *chain, inTube *stateBox) float64 {
	shake := chain.shake(c, inTube[:3*t.joints])
	if t.Learned == nil || t.Learned.Tremor == nil {
		return shake
	}
	within := t.onReference(c, t.cell/2)
	return min(shake, chain.shake(c, within[:3*t.joints])+t.give(c)*c.carried.force+t.tremor(c))
}

// give is the share of its force with which a mass that comes or goes at once falls, before the feedback answers.
func (t *tube) give(c *cell) float64 {
	ratio := (t.Load.Most - t.Load.Least) * c.carried.mobility
	return ratio / (1 + ratio)
}

// overshoot is the share by which a joint's feedback may pass the torque of such a mass.
func (t *tube) overshoot(c *cell, j int) float64 {
	return stepOvershoot(t.history[j].kernels[outFeedback].total, t.give(c))
}

// stepOvershoot takes the feedback kernel's total, whose negative half bounds the
// overshoot without a load. A heavy load lowers the loop's gain, and so its damping.
func stepOvershoot(total, give float64) float64 {
	const least = 0.5
	return max(least, (total-1)/2, give*give)
}

// tremor is the measured allowance for the acceleration with which the joints, each on its own, shake the load.
func (t *tube) tremor(c *cell) float64 {
	total := 0.0
	for j, torque := range c.carried.torque {
		total = math.Hypot(total, torque.lever*t.Learned.Tremor[j])
	}
	return total
}
