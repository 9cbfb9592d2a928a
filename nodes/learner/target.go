package learner

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"pss_control/certifier"
	"pss_control/commission"
	"pss_control/control"
	"pss_control/experiment"
	"pss_control/msgs"
)

func rungsOf(m *msgs.Ladder, joints int) (rungs []commission.Gains) {
	for end := joints; end <= min(len(m.Kp), len(m.Kd), len(m.Filter)); end += joints {
		from := end - joints
		rungs = append(rungs, commission.Gains{Kp: m.Kp[from:end], Kd: m.Kd[from:end], Filter: m.Filter[from:end]})
	}
	return rungs
}

// rungChoice picks gains from the ladder: the softest that reach certificate.target, or else the
// stiffest that certify well. The robot may bear gains at which the proof's loop no longer closes.
type rungChoice struct {
	ctx       context.Context
	x         *experiment.Experiment
	estimator *control.Estimator
	history   experiment.History
	rungs     []commission.Gains
}

// plan names the rung. Once the check motions have run, it plans the baseline unless other gains are needed.
func (r rungChoice) plan(plan *msgs.EpisodePlan, checked bool) {
	taken := slices.IndexFunc(r.rungs, func(g commission.Gains) bool { return slices.Equal(g.Kp, r.x.Settings.Kp) })
	certificate, set, err := r.x.Certify(r.ctx, r.estimator, r.history, false)
	own, target, top := r.excess(certificate, err), 0.0, len(r.rungs)-1
	if r.x.Config.Certificate.Aims() {
		target = 1
	}
	find := func(rung int) float64 { return r.bound(r.rungs[rung], set) }
	chosen := top
	switch {
	case err != nil || taken < 0:
	case math.IsInf(own, 1) && !slices.Contains(gainRefusals, certificate.Code):
		chosen = taken
	case !checked:
		chosen = choose(top, target, remembering(find, taken, own))
	case math.IsInf(own, 1):
		chosen = choose(taken, 0, remembering(r.unchecked, taken, own))
	case target == 0 || own <= target:
		chosen = taken
	default: // the check motions have raised the bound, and their error falls in proportion to kp
		const headroom = 0.8 // since there is no third choice
		chosen = choose(top, headroom*target, remembering(func(rung int) float64 {
			if rung < taken {
				return math.Inf(1)
			}
			return max(r.unchecked(rung), own*floats.Min(r.rungs[taken].Kp)/floats.Min(r.rungs[rung].Kp))
		}, taken, own))
	}
	plan.Seed = uint64(chosen)
	if checked && chosen == taken {
		plan.Kind = experiment.KindBaseline
	}
}

// gainRefusals are those that other gains can mend.
var gainRefusals = []certifier.Code{certifier.CodeGain, certifier.CodeEffort, certifier.CodeFence, certifier.CodeNumerical}

// remembering finds each rung's bound once. That of one rung is known already.
func remembering(find func(rung int) float64, rung int, bound float64) func(int) float64 {
	known := map[int]float64{rung: bound}
	return func(rung int) float64 {
		if _, found := known[rung]; !found {
			known[rung] = find(rung)
		}
		return known[rung]
	}
}

// choose returns the first rung up to top that reaches the target. If there is none, it walks down from the
// top while that helps: just short of where the loop fails to close, the bound is loose.
func choose(top int, target float64, bound func(rung int) float64) int {
	const worthwhile = 0.9 // softer gains track worse, so they must cut the bound to this share
	for rung := 0; rung <= top && target > 0; rung++ {
		if bound(rung) <= target {
			return rung
		}
	}
	best := top
	for rung := top - 1; rung >= 0; rung-- {
		if bound(rung) < worthwhile*bound(best) {
			best = rung
		} else if !math.IsInf(bound(best), 1) {
			break
		}
	}
	return best
}

// bound is the excess under other gains, for the same set of robots.
func (r rungChoice) bound(g commission.Gains, set *certifier.Set) float64 {
	x, err := r.x.WithGains(g)
	if err != nil || set == nil {
		return math.Inf(1)
	}
	return r.excess(x.Problem(r.estimator).Recertify(r.ctx, r.history.Data, set))
}

// unchecked is bound without the floor that the check motions set, since they ran under other gains.
func (r rungChoice) unchecked(rung int) float64 {
	x, err := r.x.WithGains(r.rungs[rung])
	if err != nil {
		return math.Inf(1)
	}
	certificate, _, err := x.Certify(r.ctx, r.estimator, r.history, false)
	return r.excess(certificate, err)
}

// excess measures a bound in units of its target, if there is one.
func (r rungChoice) excess(c *certifier.Certificate, err error) float64 {
	if err != nil {
		return math.Inf(1)
	}
	return c.Excess(&r.x.Config.Certificate)
}
