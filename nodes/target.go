package nodes

import (
	"context"
	"math"
	"slices"
	"sort"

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

// rungChoice finds the softest gains of the ladder that reach certificate.target, or else the stiffest.
type rungChoice struct {
	ctx       context.Context
	x         *experiment.Experiment
	estimator *control.Estimator
	history   experiment.History
	rungs     []commission.Gains
}

// plan names the rung. Once the check motions have run, it keeps gains that reach the target, and plans the baseline.
func (r rungChoice) plan(plan *msgs.EpisodePlan, checked bool) {
	const headroom = 0.8 // for a second choice, since there is no third
	target, top := r.x.Config.Certificate.Target, len(r.rungs)-1
	if !checked {
		plan.Seed = uint64(sort.Search(top, func(i int) bool { return r.bound(i) <= target }))
		return
	}
	taken := slices.IndexFunc(r.rungs, func(g commission.Gains) bool { return slices.Equal(g.Kp, r.x.Settings.Kp) })
	if taken < 0 || taken == top {
		plan.Kind = experiment.KindBaseline
		return
	}
	bound := r.bound(taken)
	if bound <= target {
		plan.Kind = experiment.KindBaseline
		return
	}
	// The check motions have raised the bound. Their error falls in proportion to kp.
	plan.Seed = uint64(sort.Search(top, func(i int) bool {
		return i > taken && bound*floats.Min(r.rungs[taken].Kp)/floats.Min(r.rungs[i].Kp) <= headroom*target
	}))
}

// bound is the largest of a rung's bounds, or infinite if it has none.
func (r rungChoice) bound(rung int) float64 {
	x, err := r.x.WithGains(r.rungs[rung])
	if err != nil {
		return math.Inf(1)
	}
	certificate, _, err := x.Certify(r.ctx, r.estimator, r.history, false)
	if err != nil || !certifier.Bounded(certificate.Status) {
		return math.Inf(1)
	}
	return floats.Max(certificate.MaxError)
}
