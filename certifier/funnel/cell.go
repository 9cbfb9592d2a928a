package funnel

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"pss_control/certifier/interval"
	"pss_control/control"
	"pss_control/robot"
)

// nudges are the steps of the finite differences in position, velocity and acceleration. Longer ones round less.
// The majorants cover their truncation error, of which an acceleration has none.
var nudges = [...]float64{0x1p-13, 0x1p-10, 1}

func (p *proof) nudge(axis int) float64 { return nudges[axis/p.joints] }

// truncation is the distance from a cell's centre at which a difference may be the derivative.
func (p *proof) truncation(axis int) float64 {
	if axis >= 2*p.joints {
		return 0
	}
	return p.nudge(axis)
}

// cell is the expansion of the controller's rigid-body model F about one point c = (q, q̇, q̈) of the reference. W is the
// inverse of its mass matrix at c. Absolute values are taken after multiplying by W. Nothing here depends on the tube.
type cell struct {
	time     float64
	at       []float64 // c
	jerk     []float64 // bound, over the horizon
	singular bool

	inverse []float64 // W, n×n
	misfit  []float64 // of W, by row
	torque  []float64 // F(c)
	network []float64 // r̂(c)
	mass    []float64 // M, n×n
	slope   []float64 // |F′|, n×3n
	first   []float64 // W·F′ by position and velocity, n×2n
	second  []float64 // |W·F″|, n×3n×3n
	reach   []float64 // from each body's origin to the tip, or 0 if it does not move the tip

	// doubt is what a set of robots adds.
	doubt
	carried carried
}

func newCell(n, bodies int) *cell {
	vector := func(length int) []float64 { return make([]float64, length) }
	return &cell{
		at: vector(3 * n), jerk: vector(n), inverse: vector(n * n), torque: vector(n), network: vector(n),
		mass: vector(n * n), slope: vector(3 * n * n), first: vector(2 * n * n), second: vector(9 * n * n * n),
		reach: vector(bodies), misfit: vector(n),
	}
}

// speeds encloses a joint's reference speed, from back seconds before the cell's centre to ahead seconds after it.
func (c *cell) speeds(j int, back, ahead float64) interval.Interval {
	n, longest := len(c.jerk), max(back, ahead)
	change := interval.New(-back, ahead).Scale(c.at[2*n+j])
	return change.Shift(c.at[n+j]).Widen(c.jerk[j] * longest * longest / 2)
}

// row returns row j of a matrix that has one for each joint.
func (c *cell) row(matrix []float64, j int) []float64 {
	width := len(matrix) / len(c.jerk)
	return matrix[j*width : (j+1)*width]
}

// expander computes cells. Each goroutine has its own.
type expander struct {
	*proof
	dynamics *robot.Dynamics
	tip      *robot.Tip
	x, work  []float64
	values   []float64 // F after each single nudge from c
}

func (p *proof) newExpander() *expander {
	n := p.joints
	return &expander{
		proof: p, dynamics: robot.NewDynamics(p.Model), tip: robot.NewTip(p.Model, p.Tip),
		x: make([]float64, 3*n), work: make([]float64, n), values: make([]float64, 3*n*n),
	}
}

// model writes F at x, which must be posed.
func (e *expander) model(torque []float64) {
	n := e.joints
	e.dynamics.Inverse(e.theta, e.x[n:2*n], e.x[2*n:], torque)
}

func (e *expander) pose() { e.dynamics.Pose(e.x[:e.joints]) }

func (e *expander) expand(time float64, c *cell) {
	n := e.joints
	c.time = time
	e.Reference.At(time, control.Point{Position: c.at[:n], Velocity: c.at[n : 2*n], Acceleration: c.at[2*n:]})
	e.Reference.Jerk(time-e.back, time+e.ahead, c.jerk)
	copy(e.x, c.at)
	e.pose()
	c.singular = !e.dynamics.InverseMass(e.theta, c.inverse)
	if c.singular {
		return
	}
	e.measureReach(c)
	if e.Load.Most > 0 {
		e.carry(c)
	}
	e.model(c.torque)
	clear(c.network)
	if e.network != nil {
		e.network.Add(c.network, c.at[:n])
	}
	e.dynamics.Mass(e.theta, c.mass)
	c.measureMisfit()
	for axis := 3*n - 1; axis >= 0; axis-- { // positions come last, since only they need a new pose
		e.x[axis] += e.nudge(axis)
		if axis < n {
			e.pose()
		}
		e.firstOrder(c, axis)
		e.secondOrder(c, axis)
		e.x[axis] = c.at[axis]
	}
}

func (e *expander) firstOrder(c *cell, axis int) {
	n := e.joints
	value := e.values[axis*n : (axis+1)*n]
	e.model(value)
	floats.SubTo(e.work, value, c.torque)
	floats.Scale(1/e.nudge(axis), e.work)
	for j, slope := range e.work {
		c.slope[j*3*n+axis] = math.Abs(slope)
		if axis < 2*n {
			c.first[j*2*n+axis] = floats.Dot(c.row(c.inverse, j), e.work)
		}
	}
}

// secondOrder pairs an axis with itself and the later ones. F is linear in q̈, with a coefficient that depends on q alone.
func (e *expander) secondOrder(c *cell, axis int) {
	n := e.joints
	end := [...]int{3 * n, 2 * n, 0}[axis/n]
	for other := end - 1; other >= axis; other-- {
		before := e.x[other]
		e.x[other] += e.nudge(other)
		if other < n {
			e.pose()
		}
		e.model(e.work)
		e.x[other] = before
		for i := range n {
			e.work[i] += c.torque[i] - e.values[axis*n+i] - e.values[other*n+i]
		}
		for j := range n {
			bend := math.Abs(floats.Dot(c.row(c.inverse, j), e.work)) / (e.nudge(axis) * e.nudge(other))
			c.second[(j*3*n+axis)*3*n+other], c.second[(j*3*n+other)*3*n+axis] = bend, bend
		}
	}
}

func (e *expander) measureReach(c *cell) {
	point := e.dynamics.Frame(e.tipBody).Point(e.tipPart.Frame.Origin)
	for b := e.tipBody; b >= 0; b = e.Model.Bodies[b].Parent {
		c.reach[b] = point.Sub(e.dynamics.Frame(b).Origin).Norm()
	}
}
