package experiment

import (
	"context"
	"slices"

	"pss_control/certifier"
	"pss_control/control"
	"pss_control/trace"
)

// logFrequencies are the natural frequencies tried for a log, in rad/s: the usual arm's first, and then those around it.
var logFrequencies = []float64{30, 40, 23, 55, 17, 75, 100}

// Suited returns the experiment whose controller suits a log that calls for measured allowances. Where the
// user has not said otherwise, the law takes its velocity from the positions, and the gains are the first
// that give a bound, or the softest that reach certificate.target. Other data leave the experiment as it is.
func (x *Experiment) Suited(ctx context.Context, e *control.Estimator, data *trace.Data) *Experiment {
	p := x.Problem(e)
	p.Stated = x.Config.Given
	if data.Provenance.Origin == trace.Rig || !p.Provable() || !p.Measures(data) {
		return x
	}
	if x.Config.Given("control.kp") || x.Config.Given("control.kd") {
		return x.withFeedback(x.Settings)
	}
	frequencies, wanted := slices.Clone(logFrequencies), &x.Config.Certificate
	if wanted.Aims() {
		slices.Sort(frequencies)
	}
	best, least := x.withFeedback(x.Settings.AtFrequency(logFrequencies[0])), 0.0
	for _, frequency := range frequencies {
		candidate := x.withFeedback(x.Settings.AtFrequency(frequency))
		p.Settings = candidate.Settings
		verdict, _, _ := p.Certify(ctx, data) // the caller's own certificate reports the context's error
		if verdict.Code == certifier.CodeRange || verdict.Code == certifier.CodeData || ctx.Err() != nil {
			break
		}
		if !certifier.Bounded(verdict.Status) {
			continue
		}
		bound := verdict.Excess(wanted)
		if !wanted.Aims() || bound <= 1 {
			return candidate
		}
		if least == 0 || bound < least {
			best, least = candidate, bound
		}
	}
	return best
}

// withFeedback returns the experiment with those gains and, unless one was given, a velocity filter that suits them.
func (x *Experiment) withFeedback(s *control.Settings) *Experiment {
	if !x.Config.Given("control.velocity_filter") {
		s = s.Filtering()
	}
	changed := *x
	changed.Config, changed.Settings = x.Config.Clone(), s
	changed.Config.Control.Kp, changed.Config.Control.Kd, changed.Config.Control.Filter = s.Kp, s.Kd, s.Filter
	return &changed
}
