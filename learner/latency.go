package learner

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

const (
	// A logged torque may act up to longestLatency seconds late.
	longestLatency = 0.016
	// A torque that was sampled, and not held until the next sample, seems that many ticks early.
	earliest, earliestTicks = -0.5, 1
	// latencyGain is the share of the squared misfit that a delay must remove.
	// A delay must also beat what an imperfect model gives by chance, over the number of independent windows.
	latencyGain, chanceLatency = 0.02, 15
	// A loop bears a lag better than a delay, so a lag must fit much better before it takes a delay's place.
	lagGain = 0.3
)

// latency is how a logged torque reaches the joint: after a delay, through a first-order lag. Both are in ticks.
type latency struct{ delay, lag float64 }

func (m *motion) latestTicks() int { return max(int(math.Ceil(longestLatency/m.tick)), 4) }

// acting writes each window's mean of a signal that acts late, as the commands do.
func (w *windows) acting(means, signal []float64, late latency) {
	kernel, latest := w.lateKernel(late), w.latestTicks()
	for i, first := range w.first {
		means[i] = floats.Dot(kernel, signal[first-latest:][:len(kernel)])
	}
}

// lateKernel is the weight of each command in a window, from latestTicks before its start.
func (w *windows) lateKernel(late latency) []float64 {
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
	return kernel
}

// noisePassed is the mean square that white noise in the torque leaves in the change from one window to the next.
func (w *windows) noisePassed(late latency) float64 {
	kernel, block := w.lateKernel(late), w.stride
	return 2 * (floats.Dot(kernel, kernel) - floats.Dot(kernel[block:], kernel[:len(kernel)-block]))
}

// findLatency takes the delay and lag under which the model explains the torque best, if the data show any.
// In slow motion a delay looks like friction or a spring, so the evidence must come from quick changes of torque.
// The size must not: feedback turns sensor noise into quick changes too, and those suggest too long a delay.
func (f *fitter) findLatency() {
	delayed := f.bestDelay()
	var quick []*table
	for _, t := range f.tables {
		quick = append(quick, f.changesOf(t))
	}
	means := make([]float64, len(f.first))
	misfit := func(late latency) (mean float64) {
		for j, t := range quick {
			f.acting(means, f.joints[j].command, late)
			t.set(t.torqueColumn(), changes(means))
			mean += math.Log(t.unexplained()) / float64(len(quick))
		}
		return mean - math.Log(f.noisePassed(late)) // or a lag would win just by smoothing a noisy torque
	}
	best, least := latency{}, misfit(latency{})-latencyGain-chanceLatency/f.independent()
	try := func(late latency, margin float64) {
		value := misfit(late)
		if value < least {
			best, least = late, value-margin
		}
	}
	try(delayed, lagGain)
	// A lag of the same mean differs from a delay in second order only.
	for delay := 0.0; delay < delayed.delay; delay++ {
		try(latency{delay, delayed.delay - delay}, 0)
	}
	f.setLatency(best)
}

// bestDelay returns the pure delay that leaves the least misfit.
func (f *fitter) bestDelay() latency {
	const coarsest, finest = 2.0, 0.25 // ticks
	const longest = 0.1                // s; a log of a few samples a second would allow more than any loop has
	best, least, latest := 0.0, math.Inf(1), min(float64(f.latestTicks()), longest/f.tick)
	try := func(delay float64) {
		if delay < earliest || delay > latest {
			return
		}
		f.setLatency(latency{delay: delay})
		var misfit float64
		for _, t := range f.tables {
			misfit += math.Log(t.unexplained())
		}
		if misfit < least {
			best, least = delay, misfit
		}
	}
	for delay := 0.0; delay <= latest; delay += coarsest {
		try(delay)
	}
	for step := coarsest / 2; step >= finest; step /= 2 {
		around := best
		try(around - step)
		try(around + step)
	}
	return latency{delay: best}
}

func (f *fitter) setLatency(late latency) {
	f.late = late
	means := make([]float64, len(f.first))
	for j, t := range f.tables {
		f.acting(means, f.joints[j].command, late)
		t.set(t.torqueColumn(), means)
	}
}

// changesOf returns the table of the changes from each window to the next.
func (w *windows) changesOf(t *table) *table {
	quick := &table{base: t.base, floor: t.floor, rows: mat.DenseCopyOf(t.rows), weight: make([]float64, len(t.weight))}
	for i := 1; i < len(t.weight); i++ {
		floats.Sub(quick.rows.RawRowView(i), t.rows.RawRowView(i-1))
		if w.first[i] == w.first[i-1]+w.stride {
			quick.weight[i] = min(t.weight[i], t.weight[i-1])
		}
	}
	quick.moment = quick.sum(0, len(quick.weight))
	return quick
}

func changes(values []float64) []float64 {
	differences := slices.Clone(values)
	floats.Sub(differences[1:], values[:len(values)-1])
	return differences
}
