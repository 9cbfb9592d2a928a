package learner

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

const (
	// A logged torque may act up to longestLatency seconds late. A measured one may
	// trail the motion instead, by up to earliestTicks.
	longestLatency, earliestTicks = 0.016, 4
	// latencyGain is the share of the squared misfit that a delay, or a lag beside it, must remove.
	latencyGain = 0.05
)

// latency is how a logged torque reaches the joint: after a delay, through a first-order lag. Both are in ticks.
type latency struct{ delay, lag float64 }

func (m *motion) latestTicks() int { return max(int(math.Ceil(longestLatency/m.tick)), earliestTicks) }

// torque writes the mean torque that acts on joint j in each window.
func (w *windows) torque(means []float64, j int, late latency) {
	ramp := func(t float64) float64 { // the impulse that a unit step has given by tick t
		t = max(t-late.delay, 0)
		if late.lag == 0 {
			return t
		}
		return t + late.lag*math.Expm1(-t/late.lag)
	}
	latest := w.latestTicks()
	kernel, rest := make([]float64, latest+len(w.kernel)+earliestTicks), 1.0
	for age := -earliestTicks; age <= latest; age++ {
		share := ramp(float64(age+1)) - 2*ramp(float64(age)) + ramp(float64(age-1))
		if age == latest {
			share = rest
		}
		rest -= share
		floats.AddScaled(kernel[latest-age:][:len(w.kernel)], share, w.kernel)
	}
	for i, first := range w.first {
		means[i] = floats.Dot(kernel, w.joints[j].command[first-latest:][:len(kernel)])
	}
}

// findLatency takes the delay and lag under which the model explains the torque best, if the data show any.
func (f *fitter) findLatency() {
	const finest = 0.25 // ticks
	misfit := func(late latency) (mean float64) {
		f.setLatency(late)
		for j := range f.tables {
			mean += math.Log(f.tables[j].unexplained()) / float64(len(f.tables))
		}
		return mean
	}
	none, latest := misfit(latency{}), float64(f.latestTicks())
	best, least := latency{}, none
	try := func(late latency) {
		if late.delay < -earliestTicks || late.delay+late.lag > latest {
			return
		}
		value := misfit(late)
		if value < least {
			best, least = late, value
		}
	}
	for delay := -float64(earliestTicks); delay <= latest; delay += 2 {
		try(latency{delay: delay})
	}
	for step := 1.0; step >= finest; step /= 2 {
		around := best.delay
		try(latency{delay: around - step})
		try(latency{delay: around + step})
	}
	// A lag of the same mean differs from a delay in second order only.
	delayed, delayedMisfit := best, least
	for delay := 0.0; delay < delayed.delay; delay++ {
		try(latency{delay, delayed.delay - delay})
	}
	if least > delayedMisfit-latencyGain {
		best = delayed
	}
	if least > none-latencyGain {
		best = latency{}
	}
	f.setLatency(best)
}

func (f *fitter) setLatency(late latency) {
	f.late = late
	means := make([]float64, len(f.first))
	for j, t := range f.tables {
		f.torque(means, j, late)
		t.set(t.torqueColumn(), means)
	}
}
