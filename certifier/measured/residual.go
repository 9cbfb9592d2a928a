package measured

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"pss_control/control"
	"pss_control/robot"
	"pss_control/trace"
)

const (
	// nodeSeconds is about how far apart the dynamics are evaluated.
	nodeSeconds = 0.005
	// A step below earlyShare of its usual length is jitter.
	earlyShare = 0.75
	// loadNodes on each side smooth the acceleration from which the load is taken.
	loadNodes = 3
	// noiseSigmas of the position's noise can pass for a move.
	noiseSigmas = 4.0
)

// node is the dynamics at one sample, averaged with the triangle that reaches to its two neighbours.
// It comes from positions and commands alone.
type node struct {
	sample                 int // in the data
	time                   float64
	position               []float64
	velocity, acceleration []float64
	// residual is the model's torque less the one that acted. It may be off by doubt where the
	// joint may stick, and by friction times the share by which that may have changed.
	residual, doubt, friction []float64
	velocityError             []float64 // of the measured velocity
	// truncation is how much of that error may be the parabola's own, since the acceleration changes.
	truncation []float64
	// glitch is the least position error that explains how the samples since the node before depart from this one's acceleration.
	glitch []float64
	// smooth is the model's torque for the smoothed motion, without dry friction.
	smooth []float64
	// mass is nil until a window needs it, and its inverse also where it is singular.
	mass, inverse []float64
}

// Robot is a learned model, and how its data are read.
type Robot struct {
	Model      *robot.Model
	Estimator  *control.Estimator
	StickSpeed float64
	// Noise is the standard deviation of each joint's position measurement.
	Noise []float64
	// Frequency is the feedback's lowest natural frequency, in rad/s.
	Frequency float64
	// LooseStamps says that they are a recorder's, and not the loop's. Period is their usual step.
	LooseStamps bool
	Period      float64
	// Relied, if not nil, says for each joint whether its measured velocity must keep its allowance.
	Relied []bool
	// Load may be at the link Tip.
	Load robot.Payload
	Tip  string
}

// SlowestSeen is the least speed whose sign the data show.
func (r *Robot) SlowestSeen() float64 {
	return r.StickSpeed + noiseSigmas*floats.Max(r.Noise)/nodeSeconds
}

// nodes evaluates the model along a segment. The first and last nodes have a time and a position only.
func (r *Robot) nodes(s *trace.Segment) []node {
	var all []node
	n, delay := s.Joints, r.Estimator.Latency()
	for k := s.After(delay); k < s.Len(); k++ {
		if len(all) == 0 || s.Time(k)-all[len(all)-1].time >= earlyShare*nodeSeconds {
			all = append(all, node{sample: s.Offset + k, time: s.Time(k), position: s.Position(k)})
		}
	}
	const vectors = 9
	pool := make([]float64, vectors*n*len(all))
	take := func() []float64 {
		part := pool[:n:n]
		pool = pool[n:]
		return part
	}
	for i := 1; i+1 < len(all); i++ {
		at := &all[i]
		at.velocity, at.acceleration, at.velocityError, at.glitch = take(), take(), take(), take()
		at.residual, at.doubt, at.friction, at.smooth, at.truncation = take(), take(), take(), take(), take()
		differentiate(&all[i-1], at, &all[i+1], at.velocity, at.acceleration)
		floats.SubTo(at.velocityError, s.Velocity(at.sample-s.Offset), at.velocity)
		subtractCommands(s, delay, all[i-1:i+2])
		r.lookBetween(s, &all[i-1], at)
	}
	tip := robot.NewTip(r.Model, r.Tip)
	dynamics, work := robot.NewDynamics(r.Model), [2][]float64{make([]float64, n), make([]float64, n)}
	for i := 1; i+1 < len(all); i++ {
		r.addModel(dynamics, all, i, work)
		boundTruncation(&all[max(i-1, 1)], &all[i], &all[min(i+1, len(all)-2)])
		if r.Load.Most > 0 {
			r.addLoad(dynamics, tip, &all[i])
		}
	}
	return all
}

// differentiate writes the derivatives of the parabola through three nodes. Its
// acceleration is exactly the true one's mean under the triangle that they span.
func differentiate(before, at, after *node, velocity, acceleration []float64) {
	early, late := at.time-before.time, after.time-at.time
	for j, q := range at.position {
		first, second := (q-before.position[j])/early, (after.position[j]-q)/late
		velocity[j] = (late*first + early*second) / (early + late)
		acceleration[j] = 2 * (second - first) / (early + late)
	}
}

// boundTruncation takes the worst case, in which the acceleration jumps between the two neighbours.
func boundTruncation(before, at, after *node) {
	for j, acceleration := range at.acceleration {
		change := math.Abs(acceleration-before.acceleration[j]) + math.Abs(after.acceleration[j]-acceleration)
		at.truncation[j] = change * nodeSeconds / 2
	}
}

// lookBetween holds the samples between two nodes against the later one's parabola, since the controller acts on each. They
// count by 1/Factor: an allowance covers the worst of them, and is not doubled beyond what noise reaches in so many.
func (r *Robot) lookBetween(s *trace.Segment, before, at *node) {
	for k := before.sample - s.Offset + 1; k < at.sample-s.Offset; k++ {
		early, late := s.Time(k)-s.Time(k-1), s.Time(k+1)-s.Time(k)
		if r.LooseStamps && early < earlyShare*r.Period {
			continue
		}
		for j, q := range s.Position(k) {
			bend := 2 * ((s.Position(k + 1)[j]-q)/late - (q-s.Position(k - 1)[j])/early) / (early + late)
			at.glitch[j] = max(at.glitch[j], math.Abs(bend-at.acceleration[j])*early*late/4/Factor)
			off := (s.Velocity(k)[j] - at.velocity[j] - at.acceleration[j]*(s.Time(k)-at.time)) / Factor
			if math.Abs(off) > math.Abs(at.velocityError[j]) {
				at.velocityError[j] = off
			}
		}
	}
}

// subtractCommands takes the mean of the held commands under three nodes' triangle from the middle one's residual.
func subtractCommands(s *trace.Segment, delay float64, three []node) {
	start, peak, end := three[0].time, three[1].time, three[2].time
	covered := func(t float64) float64 { // the share of the triangle up to t
		t = min(max(t, start), end)
		if t < peak {
			return (t - start) * (t - start) / ((peak - start) * (end - start))
		}
		return 1 - (end-t)*(end-t)/((end-peak)*(end-start))
	}
	for k := s.InForce(three[0].sample-s.Offset, delay); k+1 < s.Len() && s.Time(k)+delay < end; k++ {
		floats.AddScaled(three[1].residual, covered(s.Time(k)+delay)-covered(s.Time(k+1)+delay), s.Effort(k))
	}
}

func (r *Robot) addModel(dynamics *robot.Dynamics, all []node, i int, work [2][]float64) {
	at, theta := &all[i], r.Estimator.Theta(r.Model)
	load, acceleration := work[0], work[1]
	dynamics.Pose(at.position)
	dynamics.Inverse(theta, at.velocity, at.acceleration, load)
	floats.Add(at.residual, load)
	if r.Estimator != nil && r.Estimator.Residual != nil {
		r.Estimator.Residual.Add(at.smooth, at.position)
		floats.Add(at.residual, at.smooth)
	}
	differentiate(&all[max(i-loadNodes, 0)], at, &all[min(i+loadNodes, len(all)-1)], load, acceleration)
	dynamics.Inverse(theta, at.velocity, acceleration, load)
	for j, speed := range at.velocity {
		drive, motion := r.Estimator.Drive(j), robot.JointMotion{Position: at.position[j], Speed: speed, Load: load[j]}
		motion.PartnerSpeed = at.velocity[j+drive.Partner]
		viscous := theta[r.Model.Viscous(j)] * speed
		steady := viscous + drive.Sum(robot.Steady, motion)
		at.residual[j] += steady
		at.smooth[j] += load[j] + steady
		sign := r.direction(&all[i-1], at, j)
		if sign == 0 || sign != r.direction(at, &all[i+1], j) {
			sign, motion.Speed = 0, 0
		}
		dry := theta[r.Model.Coulomb(j)] + drive.Sum(robot.Friction, motion)
		at.residual[j] += sign * dry
		at.doubt[j] = (1 - math.Abs(sign)) * math.Abs(dry)
		at.friction[j] = math.Abs(dry) + math.Abs(viscous)
	}
}

// direction is the sign of a joint's move between two nodes, or zero if it may have stuck.
func (r *Robot) direction(from, to *node, j int) float64 {
	move := to.position[j] - from.position[j]
	if math.Abs(move) <= r.StickSpeed*(to.time-from.time)+noiseSigmas*r.Noise[j] {
		return 0
	}
	return math.Copysign(1, move)
}
