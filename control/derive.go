package control

import (
	"math"

	"pss_control/robot"
)

// swings is a reference of one cosine per joint.
type swings struct{ centre, amplitude, frequency []float64 }

func (w *swings) at(t float64, p Point) {
	for j, frequency := range w.frequency {
		sin, cos := math.Sincos(frequency * t)
		p.Position[j] = w.centre[j] + w.amplitude[j]*cos
		p.Velocity[j] = -w.amplitude[j] * frequency * sin
		p.Acceleration[j] = -w.amplitude[j] * frequency * frequency * cos
	}
}

// DeriveReference swings each joint at its own frequency, from rest, well inside the limits.
// For the pendulum that is cos 2t.
func (s *Settings) DeriveReference(m *robot.Model, duration float64) *Reference {
	const (
		effortShare = 0.6 // leaves room for a heavier robot, and for feedback
		// The swings shrink by that factor at a time, to about a tenth.
		shrink, mostShrinks = 0.8, 11
	)
	w, dynamics := s.firstSwings(m), robot.NewDynamics(m)
	if len(m.Joints) > 1 {
		s.avoidAlignedAxes(dynamics, w, duration)
	}
	for range mostShrinks {
		if s.Load(dynamics, m.Nominal, duration, w.at).Effort.Share <= effortShare {
			break
		}
		for j := range w.amplitude {
			w.amplitude[j] *= shrink
		}
	}
	return Sample(len(m.Joints), duration, w.at)
}

func (s *Settings) firstSwings(m *robot.Model) *swings {
	const (
		goldenRatio            = 0.618 // keeps the frequencies apart
		slowest, band          = 1.4, 1.2
		rangeShare, speedShare = 0.2, 0.35
	)
	w := &swings{}
	for j, joint := range m.Joints {
		swing := 1.0
		if len(m.Joints) > 1 || joint.Prismatic {
			swing = 0.6
		}
		_, spread := math.Modf(0.5 + goldenRatio*float64(j))
		frequency := slowest + band*spread
		amplitude := min(swing, rangeShare*(s.Upper[j]-s.Lower[j]), speedShare*s.Speed[j]/frequency)
		centre := (s.Lower[j] + s.Upper[j]) / 2
		if math.IsNaN(centre) || math.IsInf(centre, 0) {
			centre = min(max(0, s.Lower[j]+2*swing), s.Upper[j]-2*swing)
		}
		w.centre, w.frequency = append(w.centre, centre), append(w.frequency, frequency)
		w.amplitude = append(w.amplitude, amplitude*float64(1-2*(j%2)))
	}
	return w
}

// avoidAlignedAxes moves the swings' centres off poses where axes line up, since any torque error is large there.
func (s *Settings) avoidAlignedAxes(dynamics *robot.Dynamics, w *swings, duration float64) {
	const (
		passes         = 3    // over the joints, with shorter steps in each
		worthwhile     = 0.97 // share of the touchiness that a move must get below
		leastClearance = 0.35
		longestJudged  = 5.0 // s
	)
	duration = min(duration, longestJudged)
	for step := range passes * len(w.centre) {
		j, pass := step%len(w.centre), step/len(w.centre)
		middle, best := w.centre[j], w.centre[j]
		least := worthwhile * s.touchiness(dynamics, duration, w)
		for _, side := range []float64{-1, 1} {
			w.centre[j] = middle + side*min(1, (s.Upper[j]-s.Lower[j])/4)/float64(1+pass)
			cost := s.touchiness(dynamics, duration, w)
			if cost < least && s.clearance(j, w.centre[j]+side*math.Abs(w.amplitude[j])) > leastClearance {
				best, least = w.centre[j], cost
			}
		}
		w.centre[j] = best
	}
}

// touchiness is the largest acceleration, summed over the joints, that torque errors cause along the swings. Each error
// is in proportion to the joint's effort limit or, where that is out of all proportion, to its inertia.
func (s *Settings) touchiness(dynamics *robot.Dynamics, duration float64, w *swings) (worst float64) {
	const step, largestAcceleration = 0.05, 500
	n := len(w.centre)
	p, inverse := NewPoint(n), make([]float64, n*n)
	for t := 0.0; t < duration; t += step {
		w.at(t, p)
		dynamics.Pose(p.Position)
		if !dynamics.InverseMass(dynamics.Nominal, inverse) {
			return math.Inf(1)
		}
		sum := 0.0
		for i, entry := range inverse {
			sum += math.Abs(entry) * min(s.EffortLimit[i%n], largestAcceleration*s.Inertia[i%n])
		}
		worst = max(worst, sum)
	}
	return worst
}
