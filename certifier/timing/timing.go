// Package timing says how regularly a control loop runs: assumption A6 of docs/certificate.md.
package timing

import (
	"fmt"

	"pss_control/config"
)

// Bucket bounds a sum over any T seconds by Rate·T + Burst.
type Bucket struct {
	Rate  float64 `json:"rate"`
	Burst float64 `json:"burst"`
}

// Plus bounds the sum of two sums.
func (b Bucket) Plus(other Bucket) Bucket { return Bucket{b.Rate + other.Rate, b.Burst + other.Burst} }

// Scale bounds a multiple of the sum.
func (b Bucket) Scale(factor float64) Bucket { return Bucket{factor * b.Rate, factor * b.Burst} }

// fill returns what has piled up beyond the rate, after a step that brings an amount.
func (b Bucket) fill(pile, step, amount float64) float64 { return max(pile-b.Rate*step, 0) + amount }

// Cost is about how much of a lasting disturbance a loop of that natural frequency would take a bucket for.
func (b Bucket) Cost(frequency float64) float64 {
	const peakResponse = 0.45 // of a loop's impulse response, times its frequency
	return b.Rate + peakResponse*frequency*b.Burst
}

// Missed bounds the acceleration by which late states put a feedback off that of regular ones: its integral, and its peak.
type Missed struct {
	Bucket
	Peak float64 `json:"peak"`
}

// Timing is in seconds. States are from Shortest to Period apart, and a command acts from DelayMin to
// Delay after its state. A rare step is off that by its lateness, as when states are lost.
type Timing struct {
	Shortest float64 `json:"shortest_step"`
	Period   float64 `json:"period"`
	DelayMin float64 `json:"delay_min"`
	Delay    float64 `json:"delay"`
	// Gap bounds one lateness, Late their sum, and LateSquared the sum of their squares.
	Gap         float64 `json:"gap"`
	Late        Bucket  `json:"lateness"`
	LateSquared Bucket  `json:"lateness_squared"`
}

// Stated returns the timing of stated assumptions. Only a law that filters its
// own velocity needs a shortest step: as far below the control period as the longest is above it.
func Stated(a *config.Assume, controlPeriod float64, filtered bool) Timing {
	t := Timing{
		Period: a.Period, DelayMin: a.DelayMin, Delay: a.Delay, Gap: a.Gap,
		Late: Bucket{a.Loss, a.Gap}, LateSquared: Bucket{a.Loss * a.Gap, a.Gap * a.Gap},
	}
	if filtered {
		t.Shortest = max(2*controlPeriod-a.Period, 0)
	}
	return t
}

// Age is the longest time from a state until the command after its own acts, lateness apart.
func (t *Timing) Age() float64 { return t.Period + t.Delay }

// Lateness is how far a step is off the regular ones, beyond what stamps are rounded to.
func (t *Timing) Lateness(step float64) float64 {
	const relativeRounding, stampRounding = 1e-3, 1e-6
	off := max(step-t.Period, t.Shortest-step)
	if off <= t.Period*relativeRounding+stampRounding {
		return 0
	}
	return off
}

// Watch holds one step after another against a timing.
type Watch struct {
	Timing
	late float64 // what has piled up beyond the rate
}

// Step takes the time between two states, and says what it contradicts.
func (w *Watch) Step(step float64) error {
	const rounding = 1 + 1e-3
	lateness := w.Lateness(step)
	w.late = w.Late.fill(w.late, step, lateness)
	switch {
	case lateness > 0 && w.Gap == 0:
		return fmt.Errorf("joint states came %.3g ms apart, and assume.period allows %.3g ms", 1e3*step, 1e3*w.Period)
	case lateness > w.Gap*rounding:
		return fmt.Errorf("joint states came %.3g ms apart, and assume.period with assume.gap allows %.3g ms",
			1e3*step, 1e3*(w.Period+w.Gap))
	case w.late > w.Late.Burst*rounding:
		return fmt.Errorf("%.3g ms of joint states were lost beyond the share assume.loss, and assume.gap allows %.3g ms",
			1e3*w.late, 1e3*w.Gap)
	}
	return nil
}
