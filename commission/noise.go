package commission

import (
	"math"
	"slices"

	"pss_control/control"
)

// noiseModel predicts the chatter of other gains. Each encoder's noise becomes a demanded
// acceleration in proportion to its joint's gains, and reaches every motor through the mass matrix.
type noiseModel struct {
	period     float64
	mass       []float64
	limit      []float64 // the effort limit, or less under an effort-rate limit
	level      []float64 // each joint's jitter per unit of gain
	correction []float64 // each joint's measured chatter over the predicted
	budget     float64   // the chatter that a plan may have, as a share of the effort limit
}

func newNoiseModel(s *control.Settings, mass []float64) noiseModel {
	const planned = 0.97 // of MaxChatter: two measurements differ by a few percent
	// Noise must leave most of an effort-rate limit to the feedback, which a limit that binds makes unstable.
	const rateOverChatter = 6.0
	n, limit := len(s.Kp), slices.Clone(s.EffortLimit)
	for j, rate := range s.EffortRate {
		limit[j] = min(limit[j], rate*s.Period/rateOverChatter/MaxChatter)
	}
	return noiseModel{
		period: s.Period, mass: mass, limit: limit, budget: planned * MaxChatter,
		level: make([]float64, n), correction: make([]float64, n),
	}
}

// gain is the acceleration that a joint's feedback demands for a unit step of its position.
func (m *noiseModel) gain(g Gains, j int) float64 {
	return g.Kp[j] + g.Kd[j]*control.FilterShare(m.period, g.Filter[j])/m.period
}

// part is the torque of joint j that comes from joint k's encoder.
func (m *noiseModel) part(g Gains, j, k int) float64 {
	return math.Abs(m.mass[j*len(m.limit)+k]) * m.level[k] * m.gain(g, k)
}

func (m *noiseModel) predict(g Gains, j int) (torque float64) {
	for k := range m.limit {
		torque = math.Hypot(torque, m.part(g, j, k))
	}
	return torque
}

// learn takes a measurement of those gains.
func (m *noiseModel) learn(g Gains, measured *meter) {
	for j := range m.level {
		_, _, jitter := measured.read(j)
		m.level[j] = blend(m.level[j], jitter/m.gain(g, j))
	}
	for j := range m.level {
		_, chatter, _ := measured.read(j)
		m.correction[j] = blend(m.correction[j], chatter/m.predict(g, j))
	}
}

// blend halves the scatter of a series of measurements. Zero means that there was none before.
func blend(before, latest float64) float64 {
	if before == 0 {
		return latest
	}
	return (before + latest) / 2
}

// loudest returns the joint with a stride above 1 that adds most to a chatter past the budget, or −1.
// A joint that adds next to nothing may rise although another is at its budget.
func (m *noiseModel) loudest(g Gains, stride []float64) int {
	const negligible = 0.15 // of the budget: it adds 1% in quadrature
	loudest, largest := -1, negligible*m.budget
	for j, limit := range m.limit {
		if m.correction[j]*m.predict(g, j) <= m.budget*limit {
			continue
		}
		for k := range stride {
			if share := m.part(g, j, k) / limit; stride[k] > 1 && share > largest {
				loudest, largest = k, share
			}
		}
	}
	return loudest
}
