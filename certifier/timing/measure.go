package timing

import (
	"iter"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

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

// Regular returns the shortest and the longest of the data's usual steps.
func Regular(data *trace.Data) Timing {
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
	return Timing{Shortest: regular[skipped], Period: regular[len(regular)-1-skipped]}
}

// WithLateness fills in that factor times the lateness that data have beyond the regular steps, for a loop of that frequency.
func (t Timing) WithLateness(data *trace.Data, factor, frequency float64) Timing {
	steps := slices.Collect(Steps(data))
	late, squared := make([]float64, len(steps)), make([]float64, len(steps))
	for k, step := range steps {
		late[k] = t.Lateness(step)
		squared[k] = late[k] * late[k]
		t.Gap = max(t.Gap, factor*late[k])
	}
	t.Late, t.LateSquared = Cheapest(steps, late, factor, frequency), Cheapest(steps, squared, factor, frequency)
	return t
}

// Cheapest finds a bucket for an amount at each step. Its burst is that factor times theirs, and its rate at least that.
// Amounts that come in spells fit a higher rate with a far smaller burst, so the rate is the one that costs least.
func Cheapest(steps, amounts []float64, factor, frequency float64) Bucket {
	const ratio = 1.5 // between the rates that are tried
	total := floats.Sum(amounts)
	if total == 0 {
		return Bucket{}
	}
	best, cost := Bucket{}, math.Inf(1)
	for rate := factor * total / floats.Sum(steps); rate < cost; rate *= ratio {
		bucket, pile := Bucket{Rate: rate}, 0.0
		for k, amount := range amounts {
			pile = bucket.fill(pile, steps[k], amount)
			bucket.Burst = max(bucket.Burst, factor*pile)
		}
		if bucket.Cost(frequency) < cost {
			best, cost = bucket, bucket.Cost(frequency)
		}
	}
	return best
}
