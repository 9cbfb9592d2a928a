package controller

import (
	"math"

	"pss_control/control"
	"pss_control/nodes/internal/passage"
	"pss_control/robot"
)

// approach leads from rest into a job's reference, and has joined it control.LeadIn before the job begins.
func (c *Controller) approach(from control.Point, j *job) *control.Reference {
	r := j.reference
	joint, start := control.NewPoint(r.Joints()), r.Point(j.from)
	r.Continued(j.from-control.LeadIn, joint)
	leadIn := control.NewReference([]float64{0, control.LeadIn}, []control.Point{joint, start})
	if passage.RestsAt(joint, from.Position) {
		return leadIn
	}
	return affordable(c.settings, c.Experiment.Model, c.Theta, c.settings.Move(from, joint)).Then(leadIn)
}

// affordable slows a move until it leaves the feedback a share of the effort. Heavy rotors would saturate, and lag behind it.
func affordable(s *control.Settings, m *robot.Model, theta robot.Parameters, move *control.Reference) *control.Reference {
	const (
		share   = 0.8
		stretch = 1.5
		helps   = 0.9 // slowing must cut the effort to this share, or else it is mostly weight
	)
	dynamics, ends := robot.NewDynamics(m), []control.Point{move.Point(0), move.Point(move.Duration())}
	effort := s.Load(dynamics, theta, move.Duration(), move.At).Effort.Share
	for effort > share {
		slower := control.NewReference([]float64{0, math.Ceil(100*stretch*move.Duration()) / 100}, ends)
		load := s.Load(dynamics, theta, slower.Duration(), slower.At)
		if !(load.Effort.Share < helps*effort) || load.Position.Share > 1 {
			break
		}
		move, effort = slower, load.Effort.Share
	}
	return move
}
