package nodes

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
// stiffest that can be certified. The robot may bear gains at which the proof's loop no longer closes.
type rungChoice struct {
	ctx       context.Context
	x         *experiment.Experiment
	estimator *control.Estimator
	history   experiment.History
	rungs     []commission.Gains
}

// plan names the rung. Once the check motions have run, it plans the baseline unless stiffer gains are needed.
func (r rungChoice) plan(plan *msgs.EpisodePlan, checked bool) {
	taken := slices.IndexFunc(r.rungs, func(g commission.Gains) bool { return slices.Equal(g.Kp, r.x.Settings.Kp) })
	certificate, set, err := r.x.Certify(r.ctx, r.estimator, r.history, false)
	own, target := largestBound(certificate, err), r.x.Config.Certificate.Target
	find := func(rung int) float64 { return r.bound(r.rungs[rung], set) }
	if checked {
		if own <= target || taken < 0 {
			plan.Kind = experiment.KindBaseline
			return
		}
		const headroom = 0.8 // since there is no third choice
		target *= headroom
		find = func(rung int) float64 { // the check motions have raised the bound, and their error falls with kp
			if rung < taken {
				return math.Inf(1)
			}
			return max(r.unchecked(rung), own*floats.Min(r.rungs[taken].Kp)/floats.Min(r.rungs[rung].Kp))
		}
	}
	known := map[int]float64{taken: own}
	chosen := choose(len(r.rungs), target, func(rung int) float64 {
		if _, found := known[rung]; !found {
			known[rung] = find(rung)
		}
		return known[rung]
	})
	plan.Seed = uint64(chosen)
	if checked && chosen == taken {
		plan.Kind = experiment.KindBaseline
	}
}

// choose returns the first rung that reaches the target, if there is one, or else the last that has a bound.
func choose(rungs int, target float64, bound func(rung int) float64) int {
	for rung := 0; rung < rungs && target > 0; rung++ {
		if bound(rung) <= target {
			return rung
		}
	}
	top := rungs - 1
	if !math.IsInf(bound(top), 1) {
		return top
	}
	// Just short of where the loop fails to close, the bound is loose, and other motions would have none.
	best := top
	for rung := top - 1; rung >= 0; rung-- {
		if bound(rung) < bound(best) {
			best = rung
		} else if best != top {
			break
		}
	}
	return best
}

// bound is the largest of the joints' bounds under other gains, for the same set of robots.
func (r rungChoice) bound(g commission.Gains, set *certifier.Set) float64 {
	x, err := r.x.WithGains(g)
	if err != nil || set == nil {
		return math.Inf(1)
	}
	return largestBound(x.Problem(r.estimator).Recertify(r.ctx, r.history.Data, set))
}

// unchecked is bound without the floor that the check motions set, since they ran under other gains.
func (r rungChoice) unchecked(rung int) float64 {
	x, err := r.x.WithGains(r.rungs[rung])
	if err != nil {
		return math.Inf(1)
	}
	certificate, _, err := x.Certify(r.ctx, r.estimator, r.history, false)
	return largestBound(certificate, err)
}

func largestBound(c *certifier.Certificate, err error) float64 {
	if err != nil || !certifier.Bounded(c.Status) {
		return math.Inf(1)
	}
	return floats.Max(c.MaxError)
}
