package drive

import (
	"gonum.org/v1/gonum/floats"

	"pss_control/control"
	"pss_control/robot"
)

// weighTime is the time constant, in s, over which a load is weighed.
const weighTime = 0.1

// Carry makes holds compensate the least of a load, as a certified motion does. The safe command
// has no stiffness to bear the rest, so it takes the mass that the holds show, within that range.
func (d *Drive) Carry(load robot.Payload) {
	d.Mover.Carry(load.Least)
	d.weighed = min(max(d.weighed, load.Least), load.Most)
	if load.Least == load.Most || d.States.Elapsed == 0 {
		return
	}
	bare := d.work[:len(d.Command)]
	d.Mover.Holding(d.States.Q, nil, bare)
	perMass := d.loadTorque()
	size := floats.Dot(perMass, perMass)
	if size == 0 { // no joint bears it
		return
	}
	shown := (floats.Dot(d.Command, perMass) - floats.Dot(bare, perMass)) / size
	d.weighed += control.FilterShare(d.States.Elapsed, weighTime) * (min(max(shown, load.Least), load.Most) - d.weighed)
}

// holding writes the command that holds the robot with its load, and damps v unless that is nil.
func (d *Drive) holding(v, command []float64) {
	d.Mover.Holding(d.States.Q, v, command)
	if d.weighed > 0 {
		floats.AddScaled(command, d.weighed, d.loadTorque())
	}
}

// loadTorque is what holds 1 kg at the tip, at the latest position. The slice is reused.
func (d *Drive) loadTorque() []float64 {
	d.dynamics.Pose(d.States.Q)
	d.tip.Follow(d.dynamics, d.still, d.still)
	for j, twist := range d.tip.Joints {
		d.perMass[j] = twist.Velocity.Dot(d.tip.Force)
	}
	return d.perMass
}
