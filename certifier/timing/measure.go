package timing

import (
	"iter"
	"slices"

	"pss_control/trace"
)

// lostRatio times the usual step means that a state was lost.
const lostRatio = 1.5

// Steps yields the times between the data's states. A hole at which the data are broken counts once.
func Steps(data *trace.Data) iter.Seq[float64] {
	return func(yield func(float64) bool) {
		for s := range data.All() {
			for k := 1; k < s.Len(); k++ {
				if !yield(s.Time(k) - s.Time(k-1)) {
					return
				}
			}
		}
		if data.Gaps.Longest > 0 {
			yield(data.Gaps.Longest)
		}
	}
}

// Check returns the first contradiction between the data's steps and the timing.
func (t *Timing) Check(data *trace.Data) error {
	watch := Watch{Timing: *t}
	for step := range Steps(data) {
		if err := watch.Step(step); err != nil {
			return err
		}
	}
	return nil
}

// Measure returns the timing of data, without their delay. The rates and bursts of lateness are that factor times the data's.
func Measure(data *trace.Data, factor float64) Timing {
	const outliers = 0.05 // share of the steps on each side that count as late, so that rare jitter is charged as rare
	usual := data.Timing().Period
	var regular []float64
	for step := range Steps(data) {
		if step < lostRatio*usual {
			regular = append(regular, step)
		}
	}
	if len(regular) == 0 {
		return Timing{}
	}
	slices.Sort(regular)
	skipped := int(outliers * float64(len(regular)))
	t := Timing{Shortest: regular[skipped], Period: regular[len(regular)-1-skipped]}
	return t.WithLateness(data, factor)
}

// WithLateness fills in the lateness that data have beyond the regular steps, with rates and bursts times that factor.
func (t Timing) WithLateness(data *trace.Data, factor float64) Timing {
	var duration, late, squared, longest float64
	for step := range Steps(data) {
		lateness := t.Lateness(step)
		duration += step
		late += lateness
		squared += lateness * lateness
		longest = max(longest, lateness)
	}
	t.Gap = factor * longest
	t.Late, t.LateSquared = Bucket{Rate: factor * late / duration}, Bucket{Rate: factor * squared / duration}
	watch := Watch{Timing: t}
	for step := range Steps(data) {
		watch.pileUp(step, t.Lateness(step))
		t.Late.Burst = max(t.Late.Burst, factor*watch.late)
		t.LateSquared.Burst = max(t.LateSquared.Burst, factor*watch.squared)
	}
	return t
}
