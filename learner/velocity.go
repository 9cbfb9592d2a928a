package learner

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

// chooseVelocity keeps the measured velocity, moved forward by its lag, if it agrees with the positions and is
// no noisier than their slope. Otherwise, and so also where none was measured, it takes that slope.
func (m *motion) chooseVelocity(t *track) {
	const (
		leastLag     = 0.2              // ticks; less is not told from none
		noiseAllowed = 1.2 * math.Sqrt2 // two positions enter a change, and their noise is only estimated
		exact        = 2e-4             // of the travel: above the trapezoids' error
		rougher      = 1.05             // exact data give both the same roughness
	)
	_, mismatch, change := m.compare(t)
	lag := floats.Dot(mismatch, change) / (floats.Dot(change, change) + tiny) / m.tick
	if math.Abs(lag) > leastLag {
		t.velocity = m.advanced(t.velocity, lag)
	}
	moved, mismatch, _ := m.compare(t)
	slope := m.slope(t.position)
	agrees := rootMeanSquare(mismatch) <= noiseAllowed*t.noise+exact*rootMeanSquare(moved)
	if !agrees || m.roughness(t.velocity) > rougher*m.roughness(slope) {
		t.velocity = slope
	}
}

// compare returns, for each block, how far the joint moved, how much further
// that is than its velocity says, and by how much the velocity changed.
func (m *motion) compare(t *track) (moved, mismatch, change []float64) {
	length := blockTicks(m.tick)
	for _, s := range m.stretches {
		for k := s.from; k+length < s.to; k += length {
			distance, faster := t.position[k+length]-t.position[k], t.velocity[k+length]-t.velocity[k]
			integral := m.tick * (floats.Sum(t.velocity[k:k+length]) + faster/2)
			moved, mismatch, change = append(moved, distance), append(mismatch, distance-integral), append(change, faster)
		}
	}
	return moved, mismatch, change
}

// advanced returns the values as they are that many ticks later.
func (m *motion) advanced(values []float64, ticks float64) []float64 {
	later := make([]float64, len(values))
	for _, s := range m.stretches {
		for k := s.from; k < s.to; k++ {
			at := min(max(float64(k)+ticks, float64(s.from)), float64(s.to-1))
			before := int(at)
			later[k] = between(values[before], values[min(before+1, s.to-1)], at-float64(before))
		}
	}
	return later
}

// slope is the central difference of fourth order.
func (m *motion) slope(position []float64) []float64 {
	slope := make([]float64, len(position))
	for _, s := range m.stretches {
		q, v := position[s.from:s.to], slope[s.from:s.to]
		for k := range q {
			if k < 2 || k+2 >= len(q) {
				before, after := max(k-1, 0), min(k+1, len(q)-1)
				v[k] = (q[after] - q[before]) / (float64(max(after-before, 1)) * m.tick)
			} else {
				v[k] = (8*(q[k+1]-q[k-1]) - (q[k+2] - q[k-2])) / (12 * m.tick)
			}
		}
	}
	return slope
}

// roughness is the size of a velocity's changes at the pace of the windows, where its noise matters most.
func (m *motion) roughness(velocity []float64) float64 {
	length, square := blockTicks(m.tick), 0.0
	wave := make([]float64, 3*length)
	for k := range wave {
		angle := math.Pi * (float64(k) + 0.5) / float64(len(wave))
		wave[k] = math.Sin(angle) * math.Sin(angle) * math.Cos(4*angle) // blind to a constant and to a ramp
	}
	for _, s := range m.stretches {
		for k := s.from; k+len(wave) <= s.to; k += length {
			size := floats.Dot(wave, velocity[k:k+len(wave)])
			square += size * size
		}
	}
	return math.Sqrt(square)
}
