package commission

import (
	"math"
	"slices"

	"pss_control/control"
	"pss_control/robot"
)

// site returns the motions from q to where the ladder runs, and back. That is the place within reach at which
// the robot has most inertia: resonances are lowest there, and noise asks for most torque. Nil means q itself.
func (p Planner) site(e *control.Estimator, q []float64) (out, back *control.Reference) {
	const (
		candidates = 200
		worthwhile = 1.15 // times the inertia at q
		heldShare  = 0.6  // of an effort limit may hold the robot there
		tripTime   = 0.6  // s, at least
	)
	if p.Reference == nil || !slices.Equal(q, p.Start()) {
		return nil, nil
	}
	r := p.route(e, math.MaxUint64)
	r.pace = gentle
	for j := range q { // the glides need room too
		r.low[j], r.high[j] = min(r.low[j]+glideSize, 0), max(r.high[j]-glideSize, 0)
	}
	n, own := len(q), massAt(p.Model, r.theta, q)
	mass, weight, point := make([]float64, n*n), make([]float64, n), control.NewPoint(n)
	best, most := r.here, worthwhile
	for range candidates {
		at := r.anywhere(r.uniform(0, p.Reference.Duration()))
		r.at(&leg{from: at, to: at, duration: 1}, 0, point)
		r.dynamics.Pose(point.Position)
		r.dynamics.Mass(r.theta, mass)
		r.dynamics.Inverse(r.theta, nil, nil, weight)
		var gain, held float64
		for j, limit := range p.Settings.EffortLimit {
			gain, held = max(gain, mass[j*n+j]/own[j*n+j]), max(held, math.Abs(weight[j])/limit)
		}
		if gain > most && held <= heldShare {
			best, most = at, gain
		}
	}
	if most == worthwhile {
		return nil, nil
	}
	r.move(best, tripTime)
	out = r.join()
	r.legs, r.time = nil, 0
	return out, r.finish()
}

// glideEnds returns two points around q, as far apart as the reach, the fences and the motors allow.
func (p Planner) glideEnds(e *control.Estimator, q []float64) [2]control.Point {
	const (
		speedShare = 0.25
		spareShare = 0.5 // of the effort that holding the robot leaves
		shrinking  = 0.85
	)
	s, d, theta := p.Settings, robot.NewDynamics(p.Model), e.Theta(p.Model)
	ends := [2]control.Point{control.Rest(q), control.Rest(q)}
	holding := s.Load(d, theta, glideTime, steadily(ends[0], ends[1]).At).Effort.Share
	for wanted := glideSize; ; wanted *= shrinking {
		for j := range q {
			centre, size := room(s, j, q[j], min(wanted, speedShare*s.Speed[j]*(glideTime-rampTime)/2))
			ends[0].Position[j], ends[1].Position[j] = centre-size, centre+size
		}
		load := s.Load(d, theta, glideTime, steadily(ends[0], ends[1]).At)
		easy := load.Effort.Share <= holding+spareShare*(1-holding) && load.EffortRate.Share <= rateShare
		if easy || wanted <= leastSweep {
			return ends
		}
	}
}

// steadily goes from rest to rest in glideTime, at a constant speed between its ramps.
func steadily(from, to control.Point) *control.Reference {
	early, late := control.Rest(from.Position), control.Rest(to.Position)
	for j := range early.Position {
		speed := (to.Position[j] - from.Position[j]) / (glideTime - rampTime)
		early.Position[j] += speed * rampTime / 2
		late.Position[j] -= speed * rampTime / 2
		early.Velocity[j], late.Velocity[j] = speed, speed
	}
	times := []float64{0, rampTime, glideTime - rampTime, glideTime}
	return control.NewReference(times, []control.Point{from, early, late, to})
}
