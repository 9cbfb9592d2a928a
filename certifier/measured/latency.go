package measured

import (
	"math"

	"pss_control/control"
	"pss_control/trace"
)

const (
	// A longer latency counts if it lowers the residual's mean square by that share, which an estimator's own data never do.
	clearGain = 0.2
	// No loop that is that many periods later than its estimator says has a bound.
	mostPeriods = 32
	// latencySamples of the data show it.
	latencySamples = 40_000
)

// Latency is the estimator's or, if the data clearly show a longer one, that. An estimator may come from another loop.
func (r *Robot) Latency(data *trace.Data, part Part) float64 {
	own, period := r.Estimator.Latency(), data.Timing().Period
	first := r.misfit(data, part, own)
	best, least := own, first
	for late := 1.0; late <= mostPeriods; late++ {
		misfit := r.misfit(data, part, own+late*period)
		if !(misfit < least) {
			break
		}
		best, least = own+late*period, misfit
	}
	if least < first+math.Log(1-clearGain) {
		return best + period/2 // it is known to a period
	}
	return own
}

// misfit is the mean, over the joints, of the logarithm of the short windows' squared residuals at a latency.
func (r *Robot) misfit(data *trace.Data, part Part, latency float64) (mean float64) {
	later, estimator := *r, *control.NewEstimator(r.Model)
	if r.Estimator != nil {
		estimator = *r.Estimator
	}
	estimator.Delay, estimator.Lag, later.Estimator = latency, 0, &estimator
	squares := make([]float64, data.Joints)
	for s := range data.Spread(latencySamples) {
		windows(later.nodes(s), halfWidths[2], func(w *window) {
			for j := 0; j < len(squares) && part(w.centre.sample); j++ {
				squares[j] += math.Pow(max(math.Abs(w.residual[j])-w.doubt[j], 0), 2)
			}
		})
	}
	for _, square := range squares {
		mean += math.Log(square+leastTorque*leastTorque) / float64(len(squares))
	}
	return mean
}
