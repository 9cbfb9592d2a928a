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
	late, squared float64 // what has piled up beyond the rates
}

// Step takes the time between two states, and says what it contradicts.
func (w *Watch) Step(step float64) error {
	const rounding = 1 + 1e-3
	lateness := w.Lateness(step)
	w.pileUp(step, lateness)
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

func (w *Watch) pileUp(step, lateness float64) {
	w.late = max(w.late-w.Late.Rate*step, 0) + lateness
	w.squared = max(w.squared-w.LateSquared.Rate*step, 0) + lateness*lateness
}
