// Package commission takes a real robot from its URDF to working gains: first contact,
// motions to train and to check on, and the gain ladder. It knows no bus and no clock.
package commission

import (
	"math"
	"slices"

	"pss_control/control"
)

const (
	// dampingFactor is kd/ω. A damping ratio of 0.7 overshoots by 5%, and bears more delay and noise than a higher one.
	dampingFactor = 1.4
	// filterFactor is ω times the velocity filter's time constant, until the ladder has measured the noise.
	filterFactor = 0.15
	// gainDigits keeps gains readable in parameters.yaml.
	gainDigits = 3
)

// Gains are control.kp, control.kd and control.velocity_filter, per joint.
type Gains struct{ Kp, Kd, Filter []float64 }

// GainsOf returns a copy of the settings' gains.
func GainsOf(s *control.Settings) Gains {
	return Gains{slices.Clone(s.Kp), slices.Clone(s.Kd), slices.Clone(s.Filter)}
}

func newGains(joints int) Gains {
	return Gains{make([]float64, joints), make([]float64, joints), make([]float64, joints)}
}

// Apply returns a copy of the settings with these gains.
func (g Gains) Apply(s *control.Settings) *control.Settings {
	changed := *s
	changed.Kp, changed.Kd, changed.Filter = slices.Clone(g.Kp), slices.Clone(g.Kd), slices.Clone(g.Filter)
	changed.CLF = slices.Clone(s.CLF)
	g.write(&changed)
	return &changed
}

// write puts the gains into settings that share no gains with others.
func (g Gains) write(s *control.Settings) {
	Gains{s.Kp, s.Kd, s.Filter}.take(g)
	for j := range g.Kp {
		if !s.MinNorm {
			s.CLF[j] = control.FeedbackCLF(g.Kp[j], g.Kd[j])
		}
	}
}

func (g Gains) take(from Gains) {
	copy(g.Kp, from.Kp)
	copy(g.Kd, from.Kd)
	copy(g.Filter, from.Filter)
}

// Frequency is a joint's natural frequency ω, in rad/s.
func (g Gains) Frequency(j int) float64 { return math.Sqrt(g.Kp[j]) }

func (g Gains) filterFactor(j int) float64 { return g.Frequency(j) * g.Filter[j] }

func (g Gains) set(j int, frequency, filter float64) {
	g.Kp[j], g.Kd[j], g.Filter[j] = round(frequency*frequency), round(dampingFactor*frequency), round(filter)
}

// round keeps gainDigits digits of a positive number, without allocating.
func round(x float64) float64 {
	exponent := int(math.Floor(math.Log10(x))) + 1 - gainDigits
	if exponent >= 0 {
		return math.Round(x/math.Pow10(exponent)) * math.Pow10(exponent)
	}
	return math.Round(x*math.Pow10(-exponent)) / math.Pow10(-exponent)
}

func clamp(x, size float64) float64 { return min(max(x, -size), size) }

// smoothStep rises from 0 to 1 as x does, from rest to rest. It returns its first two derivatives too.
func smoothStep(x float64) (value, slope, curvature float64) {
	x = min(max(x, 0), 1)
	return x * x * x * (10 + x*(6*x-15)), 30 * x * x * (1 - x) * (1 - x), 60 * x * (1 - x) * (1 - 2*x)
}
