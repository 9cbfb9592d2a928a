package commission

import (
	"math"
	"slices"

	"pss_control/control"
	"pss_control/internal/geom"
	"pss_control/robot"
)

const (
	// holdFrequency is the hold's ω. It sags by about 0.05 rad under a wrong gravity torque, and bears 15 ms of delay.
	holdFrequency = 20.0
	// holdDamping is kd/ω. It is high, since an unknown rotor lowers the damping ratio.
	holdDamping = 1.6
	// holdPhase is the most that ω times the period may be.
	holdPhase = 0.07
	// heavier is how many times its URDF's weight a joint is held against.
	heavier = 1.3
)

// holder is PD control through a mass matrix that is never much too heavy: a rotor only adds to the URDF's.
type holder struct {
	settings *control.Settings
	dynamics *robot.Dynamics // of a copy of the model, whose gravity is turned at will
	gravity  geom.Vec
	theta    robot.Parameters
	share    float64 // of each effort limit, on top of the weight

	frequency    float64
	driveGravity bool
	setpoint     control.Point
	bias         []float64
	free         []bool // these joints get no feedback

	// At the latest state:
	state        []float64 // the record's channels
	rate         []float64 // velocity, from the positions
	weight       []float64 // by theta
	drive        []float64 // what the drive adds
	mass         []float64
	spring, push []float64 // the torque for the position error, and all that is added to weight and bias
	resting      []float64 // the command without feedback
}

func newHolder(m *robot.Model, s *control.Settings, theta robot.Parameters, share float64, q []float64) holder {
	n, turned := len(q), *m
	vector := func(size int) []float64 { return make([]float64, size) }
	h := holder{
		settings: s, dynamics: robot.NewDynamics(&turned), gravity: m.Gravity, theta: slices.Clone(theta), share: share,
		frequency: holdFrequency, driveGravity: s.DriveGravity, setpoint: control.Rest(q), bias: vector(n),
		free: make([]bool, n), state: vector(commandChannel * n), rate: vector(n), weight: vector(n), drive: vector(n),
		mass: vector(n * n), spring: vector(n), push: vector(n), resting: vector(n),
	}
	copy(h.state, q)
	return h
}

func (h *holder) position() []float64 { return h.state[:len(h.rate)] }

// sense takes a state. Elapsed is zero for the first.
func (h *holder) sense(elapsed float64, q, v []float64) {
	n, d := len(q), h.dynamics
	for j, before := range h.position() {
		if elapsed == 0 {
			h.rate[j] = v[j]
		} else {
			slope := (q[j] - before) / elapsed
			h.rate[j] += control.FilterShare(elapsed, filterFactor/h.frequency) * (slope - h.rate[j])
		}
	}
	copy(h.state, q)
	d.Pose(q)
	for axis, unit := range [...]geom.Vec{{X: 1}, {Y: 1}, {Z: 1}} {
		d.Gravity = unit
		d.Inverse(h.theta, nil, nil, h.state[(gravityChannel+axis)*n:][:n])
	}
	d.Gravity = h.gravity
	d.Inverse(h.theta, nil, nil, h.weight)
	h.setDriveGravity(h.driveGravity)
}

func (h *holder) setDriveGravity(adds bool) {
	h.driveGravity = adds
	clear(h.drive)
	if adds {
		h.dynamics.Inverse(h.dynamics.Nominal, nil, nil, h.drive)
	}
}

// heaviest is joint j's weight at this pose, under the worst mounting.
func (h *holder) heaviest(j int) float64 {
	n := len(h.rate)
	x, y, z := h.state[gravityChannel*n+j], h.state[(gravityChannel+1)*n+j], h.state[(gravityChannel+2)*n+j]
	return robot.Gravity * math.Sqrt(x*x+y*y+z*z)
}

// feedback writes push, to follow the setpoint. The held joints are lighter while others are free to give way.
func (h *holder) feedback() {
	n := len(h.rate)
	h.dynamics.Mass(h.theta, h.mass)
	for j, free := range h.free {
		if free {
			eliminate(h.mass, n, j)
		}
	}
	clear(h.spring)
	clear(h.push)
	for k, q := range h.position() {
		pull := h.frequency * h.frequency * (h.setpoint.Position[k] - q)
		rest := h.setpoint.Acceleration[k] + holdDamping*h.frequency*(h.setpoint.Velocity[k]-h.rate[k])
		for j := range n {
			h.spring[j] += h.mass[j*n+k] * pull
			h.push[j] += h.mass[j*n+k] * (pull + rest)
		}
	}
}

// eliminate turns a mass matrix into its Schur complement without joint j, whose row and column become zero.
func eliminate(mass []float64, n, j int) {
	for a := range n {
		if a == j || !(mass[j*n+j] > 0) {
			continue
		}
		ratio := mass[a*n+j] / mass[j*n+j]
		for b := range n {
			mass[a*n+b] -= ratio * mass[j*n+b]
		}
	}
	clear(mass[j*n : (j+1)*n])
}

// anchor moves the setpoint to the robot, and the springs' torque into the bias. Gains can then change without a jolt.
func (h *holder) anchor() {
	h.feedback()
	for j, torque := range h.spring {
		h.bias[j] = h.allowed(j, h.bias[j]+torque) + h.drive[j] - h.weight[j]
	}
	copy(h.setpoint.Position, h.position())
	clear(h.setpoint.Velocity)
	clear(h.setpoint.Acceleration)
}

// allowed is the command for joint j's weight and that much more, but at most a probe beyond any weight it may have.
func (h *holder) allowed(j int, more float64) float64 {
	return clamp(h.weight[j]-h.drive[j]+more, h.share*h.settings.EffortLimit[j]+heavier*h.heaviest(j))
}

// limited keeps a command inside the effort limit, together with the drive's share if that is more than a guess.
func (h *holder) limited(j int, command float64) float64 {
	limit := h.settings.EffortLimit[j]
	if h.settings.DriveGravity {
		command = clamp(command+h.drive[j], limit) - h.drive[j]
	}
	return clamp(command, limit)
}

// send replaces the command in force by weight, bias and push, inside the limits. Joints that are off get nothing.
func (h *holder) send(period float64, off []bool, command []float64) {
	for j, before := range command {
		change := h.allowed(j, h.bias[j]+h.push[j]) - before
		if rate := h.settings.EffortRate[j]; !math.IsInf(rate, 1) {
			change = clamp(change, rate*period)
		}
		command[j], h.resting[j] = h.limited(j, before+change), h.limited(j, h.allowed(j, h.bias[j]))
		if off != nil && off[j] {
			command[j], h.resting[j] = 0, 0
		}
	}
}
