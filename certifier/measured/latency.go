package measured

import (
	"math"

	"pss_control/control"
	"pss_control/trace"
)

const (
	// A longer latency counts if it lowers the residual's mean square by that share, which an estimator's own data never do.
	clearGain = 0.2
	// coarseStep is half the width of the windows that show a latency, so that no dip of the misfit falls between two.
	coarseStep = 0.01
	// The latency is found to that share of a period.
	finestShare = 0.125
	// latencySamples of the data show it.
	latencySamples = 40_000
)

// Latency is the estimator's or, if the data clearly show a longer one, that. An estimator may come from another loop.
func (r *Robot) Latency(data *trace.Data, part Part) (float64, error) {
	own, finest := r.Estimator.Latency(), finestShare*data.Timing().Period
	first := r.misfit(data, part, own)
	if math.IsNaN(first) {
		return 0, ErrTooShort
	}
	best, least := own, first
	try := func(latency float64) {
		if latency <= own {
			return
		}
		misfit := r.misfit(data, part, latency)
		if misfit < least {
			best, least = latency, misfit
		}
	}
	for k := range int(math.Ceil(control.LeadIn / coarseStep)) { // no loop that is later than the last has a bound
		try(own + float64(k+1)*coarseStep)
	}
	for step := coarseStep / 2; step > finest; step /= 2 {
		centre := best
		try(centre - step)
		try(centre + step)
	}
	if least < first+math.Log(1-clearGain) {
		return best + finest, nil
	}
	return own, nil
}

// misfit is the mean, over the joints, of the logarithm of the short windows' mean squared residual at a latency.
// It is not a number if there is no window.
func (r *Robot) misfit(data *trace.Data, part Part, latency float64) (mean float64) {
	later, estimator := *r, *control.NewEstimator(r.Model)
	if r.Estimator != nil {
		estimator = *r.Estimator
	}
	estimator.Delay, estimator.Lag, later.Estimator = latency, 0, &estimator
	// Every latency is scored on the same windows, or a long one would win by leaving out a rough start.
	earliest := r.Estimator.Latency() + control.LeadIn + 2*coarseStep
	squares, count := make([]float64, data.Joints), 0.0
	for s := range data.Spread(latencySamples) {
		windows(later.nodes(s), halfWidths[2], func(w *window) {
			if !part(w.centre.sample) || w.centre.time-w.early < earliest {
				return
			}
			count++
			for j := range squares {
				squares[j] += math.Pow(max(math.Abs(w.residual[j])-w.doubt[j], 0), 2)
			}
		})
	}
	for _, square := range squares {
		mean += math.Log(square/count+leastTorque*leastTorque/max(count, 1)) / float64(len(squares))
	}
	return mean
}
