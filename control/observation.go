package control

import (
	"slices"

	"pss_control/trace"
)

// observationStride is the paper's: one observation per hold of its exploration.
const observationStride = 20

// Observation is one entry of the paper's dataset: a state, the torque, and the measured V̇.
type Observation struct {
	Time                       float64 // on the reference
	Position, Velocity, Effort []float64
	Derivative                 float64
}

// Observe differentiates V numerically over three samples, at every twentieth
// sample of a segment. Origin is the stamp of reference time zero.
func (c *Controller) Observe(r *Reference, s *trace.Segment, origin int64) (all []Observation) {
	at := func(k int) float64 { return float64(s.Start-origin)/1e9 + s.Time(k) }
	value := func(k int) float64 {
		c.evaluate(r, at(k), 0, s.Position(k), s.Velocity(k))
		return c.value
	}
	for k := 1; k+1 < s.Len(); k += observationStride {
		o := Observation{Time: at(k), Position: slices.Clone(s.Position(k)), Velocity: slices.Clone(s.Velocity(k))}
		before, after := s.Time(k)-s.Time(k-1), s.Time(k+1)-s.Time(k)
		for j, u := range s.Effort(k) { // the torque in force while V changed
			o.Effort = append(o.Effort, (before*s.Effort(k - 1)[j]+after*u)/(before+after))
		}
		o.Derivative = (value(k+1) - value(k-1)) / (before + after)
		all = append(all, o)
	}
	return all
}
