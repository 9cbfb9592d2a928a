package measured

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"pss_control/robot"
	"pss_control/trace"
)

// halfWidths are those of the triangular windows, in seconds. One of them is the long one, and those before it are short.
var halfWidths = [...]float64{nodeSeconds, 0.01, 0.02, 0.035, 0.06, 0.1}

// responseShare over the feedback's natural frequency is about how long the loop takes to answer a torque.
const responseShare = 3.6

// long is the index of the long window. What lasts as long as the loop's answer is better charged as a torque.
func (r *Robot) long() int {
	const shortest = 2
	long := shortest
	for long+1 < len(halfWidths) && halfWidths[long+1] <= responseShare/r.Frequency {
		long++
	}
	return long
}

// window is the mean of some nodes under a triangle.
type window struct {
	centre                                  *node
	early, late                             float64 // the triangle's two halves, s
	residual, doubt, friction, acceleration []float64
}

// windows visits the triangles of about that half-width, overlapping by three quarters. The window is reused.
func windows(nodes []node, halfWidth float64, visit func(*window)) {
	if len(nodes) < 3 {
		return
	}
	spacing := (nodes[len(nodes)-1].time - nodes[0].time) / float64(len(nodes)-1)
	half, n := max(int(math.Round(halfWidth/spacing)), 1), len(nodes[0].position)
	vector := func() []float64 { return make([]float64, n) }
	w := &window{residual: vector(), doubt: vector(), friction: vector(), acceleration: vector()}
	for middle := half; middle+half < len(nodes); middle += max(half/2, 1) {
		w.centre = &nodes[middle]
		w.early, w.late = w.centre.time-nodes[middle-half].time, nodes[middle+half].time-w.centre.time
		w.average(nodes[middle-half : middle+half+1])
		visit(w)
	}
}

// average uses that a wide triangle is a sum of the nodes' own.
func (w *window) average(nodes []node) {
	clear(w.residual)
	clear(w.doubt)
	clear(w.friction)
	clear(w.acceleration)
	for i := 1; i+1 < len(nodes); i++ {
		at, offset := &nodes[i], nodes[i].time-w.centre.time
		height := 1 - max(offset/w.late, -offset/w.early)
		weight := height * (nodes[i+1].time - nodes[i-1].time) / (w.early + w.late)
		floats.AddScaled(w.residual, weight, at.residual)
		floats.AddScaled(w.doubt, weight, at.doubt)
		floats.AddScaled(w.friction, weight, at.friction)
		floats.AddScaled(w.acceleration, weight, at.acceleration)
	}
}

// Need is the least allowance that some data ask of a joint, and the sample that asks it.
type Need struct {
	Value  float64
	Sample int
}

func (n *Need) raise(value float64, sample int) {
	if value > n.Value || math.IsNaN(value) { // which then stays
		*n = Need{value, sample}
	}
}

// Part chooses samples by their index in the data.
type Part func(sample int) bool

func (p Part) touches(s *trace.Segment) bool {
	for k := range s.Len() {
		if p(s.Offset + k) {
			return true
		}
	}
	return false
}

// scan visits the chosen windows of some half-widths, whose centres it gives their mass matrices.
func (r *Robot) scan(data *trace.Data, part Part, widths []float64, visit func(*window)) {
	dynamics := robot.NewDynamics(r.Model)
	for s := range data.All() {
		if !part.touches(s) {
			continue
		}
		nodes := r.nodes(s)
		for _, halfWidth := range widths {
			windows(nodes, halfWidth, func(w *window) {
				if part(w.centre.sample) {
					r.weigh(dynamics, w.centre)
					visit(w)
				}
			})
		}
	}
}

// weigh finds a node's mass matrix and its inverse, once for all windows around it.
func (r *Robot) weigh(dynamics *robot.Dynamics, at *node) {
	if at.mass != nil {
		return
	}
	n := len(at.position)
	matrices := make([]float64, 3*n*n)
	factor, inverse := matrices[n*n:2*n*n], matrices[2*n*n:]
	at.mass = matrices[:n*n]
	dynamics.Pose(at.position)
	dynamics.Mass(r.Estimator.Theta(r.Model), at.mass)
	copy(factor, at.mass)
	if robot.Factor(factor, n) < 0 {
		robot.Invert(factor, inverse, n)
		at.inverse = inverse
	}
}

// torqueNeeded is what the long windows leave unexplained, with friction that may be off by that share.
// Where |M·q̈| is above the usual one, if that is given, a window counts for less in proportion.
// It also returns each joint's largest |M·q̈| in them, and about how long they last together.
func (r *Robot) torqueNeeded(
	data *trace.Data, part Part, frictionShare float64, usual []float64,
) (needs []Need, inertial []float64, seconds float64) {
	n := data.Joints
	needs, inertial = make([]Need, n), make([]float64, n)
	r.scan(data, part, halfWidths[r.long():r.long()+1], func(w *window) {
		seconds += w.late / 2
		for j, residual := range w.residual {
			need := math.Abs(residual) - w.doubt[j] - frictionShare*w.friction[j]
			own := math.Abs(floats.Dot(w.centre.mass[j*n:(j+1)*n], w.acceleration))
			if usual != nil {
				need /= max(1, own/usual[j])
			}
			needs[j].raise(need, w.centre.sample)
			inertial[j] = max(inertial[j], own)
		}
	})
	return needs, inertial, seconds
}

// positionNeeded is the position error that explains what the short windows leave beyond that torque. An
// error of ε changes a window's acceleration by at most 4ε over the product of its halves.
// It also returns the largest error of each measured velocity.
func (r *Robot) positionNeeded(data *trace.Data, part Part, frictionShare float64, torque []float64) (needs []Need, velocity []float64) {
	n := data.Joints
	needs, velocity = make([]Need, n), make([]float64, n)
	r.scan(data, part, halfWidths[:r.long()], func(w *window) {
		inverse := w.centre.inverse
		if inverse == nil {
			return
		}
		for j := range n {
			row := inverse[j*n : (j+1)*n]
			excess := math.Abs(floats.Dot(row, w.residual))
			for i, weight := range row {
				excess -= math.Abs(weight) * (w.doubt[i] + frictionShare*w.friction[i] + torque[i])
			}
			needs[j].raise(excess*w.early*w.late/4, w.centre.sample)
			needs[j].raise(w.centre.glitch[j], w.centre.sample)
			off := math.Abs(w.centre.velocityError[j])
			if r.Relied != nil { // only a sure error withdraws a bound
				off -= w.centre.truncation[j]
			}
			velocity[j] = max(velocity[j], off)
		}
	})
	return needs, velocity
}
