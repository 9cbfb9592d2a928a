package learner

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"
)

// A miss is taken for a push from outside if it is far beyond both the usual miss, by pushDeviations,
// and pushShare of the torque's variation. The second keeps the weight of what a term may yet explain.
const pushDeviations, pushShare = 4, 0.2

// A guess at one step's torque is good unless the torque jumped in that step. This share is taken to be good.
const goodGuesses = 0.25

// guessesSteps reports whether each window is one step with a guessed torque. The bad guesses then count as pushes.
func (w *windows) guessesSteps() bool { return w.blind && len(w.kernel) == 1 }

// reweigh alternates between the weights and the fit until the pushes stand out.
func (f *fitter) reweigh() {
	rounds := 1
	if f.guessesSteps() {
		rounds = 5 // half of the steps may be bad
	}
	for range rounds {
		f.refresh(f.noise)
		f.solve()
	}
}

// discountPushes lowers the weight of joint j's windows that no torque of its own can account for.
func (f *fitter) discountPushes(j int, misses []float64) {
	const medianOfUnitNoise = 0.6745
	t, sizes := f.tables[j], make([]float64, len(misses))
	for i, miss := range misses {
		sizes[i] = math.Abs(miss)
	}
	counts := t.counts()
	variation := stat.PopStdDev(f.measured(j), counts)
	sorted := slices.Clone(sizes)
	stat.SortWeighted(sorted, counts)
	usual := stat.Quantile(0.5, stat.Empirical, sorted, counts) / medianOfUnitNoise
	limit := max(pushDeviations*usual, pushShare*variation, exactMargin*t.floor)
	if f.guessesSteps() {
		limit = max(pushDeviations*stat.Quantile(goodGuesses, stat.Empirical, sorted, counts), exactMargin*t.floor)
	}
	for i, size := range sizes {
		excess := size / limit
		t.weight[i] /= math.Hypot(1, excess*excess)
	}
}

// discountSharedPushes weighs rivals on the same windows alike, and discounts only those that all of them miss.
func discountSharedPushes(rivals ...*fitter) {
	least := rivals[0].misses()
	for _, rival := range rivals[1:] {
		for j, misses := range rival.misses() {
			for i, miss := range misses {
				least[j][i] = min(math.Abs(least[j][i]), math.Abs(miss))
			}
		}
	}
	for _, rival := range rivals {
		for j, misses := range least {
			rival.discountPushes(j, misses)
		}
		rival.measure()
	}
}
