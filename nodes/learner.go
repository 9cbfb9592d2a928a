package nodes

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"gonum.org/v1/gonum/floats"

	"pss_control/certifier"
	"pss_control/control"
	"pss_control/experiment"
	"pss_control/learner"
	"pss_control/msgs"
	"pss_control/nodes/bus"
	"pss_control/trace"
)

// verdictPatience is how long training waits for the certifier, where a target makes it depend on the verdict.
const verdictPatience = 5 * time.Minute

// learnerNode runs DaCLyF: after each episode it refits on all data, publishes the weights, and plans the next run.
// All that it needs is in the samples, so a restarted learner goes on where the last one was.
type learnerNode struct {
	follower
	publishWeights func(*msgs.Estimator)
	publishPlan    func(*msgs.EpisodePlan)

	planned  uint32 // the number of the latest plan
	fittedAt time.Duration
	good     *control.Estimator // the latest whose episode went well
	goodRMS  float64
	verdict  msgs.Bound
	ladder   msgs.Ladder
}

func newLearner(n node) *learnerNode {
	l := &learnerNode{follower: follower{node: n}}
	l.publishWeights, l.publishPlan = bus.Publish[*msgs.Estimator](l, EstimatorTopic), bus.Publish[*msgs.EpisodePlan](l, PlanTopic)
	l.follow(func() { l.planned, l.good, l.goodRMS, l.verdict = 0, nil, 0, msgs.Bound{} }, nil)
	l.samples(n.config.Rig.LossySamples, func(m *msgs.Samples) {
		if l.x.Config.Result.Deploy == "" {
			l.record(m)
		}
	})
	receive(&l.follower, BoundTopic, func(m *msgs.Bound) string { return m.Run }, func(m *msgs.Bound) {
		if m.Status != certifier.Withdrawn {
			l.verdict = *m
		}
	})
	receive(&l.follower, ladderTopic, func(m *msgs.Ladder) string { return m.Run }, func(m *msgs.Ladder) { l.ladder = *m })
	l.Every(100*time.Millisecond, l.work)
	l.diagnostics(func() (bus.Level, string, []msgs.KeyValue) {
		if l.x == nil {
			return bus.Warn, "waiting for the controller's setup", nil
		}
		counts := []msgs.KeyValue{pair("samples", l.log.Data.Samples), pair("lost samples", l.log.Lost)}
		return bus.Info, fmt.Sprint("plan ", l.planned), counts
	})
	return l
}

// work takes the next step, on a timer, so that a backlog of samples is answered once.
func (l *learnerNode) work() {
	if l.x == nil || l.busy || l.x.Config.Result.Deploy != "" {
		return
	}
	last, trained := l.log.Last(), l.log.LastTrained()
	var number uint32
	if last != nil {
		number = last.Number
	}
	wanted := &l.x.Config.Certificate
	switch {
	case trained != nil && trained.Number > l.weights.version && l.worthFitting():
		l.fit(*trained)
	case l.planned > number || l.x.Config.Safety.DryRun:
	case wanted.Aims() && last != nil && last.Kind == experiment.KindEpisode && l.verdict.Number < number &&
		l.Steady()-l.fittedAt < verdictPatience:
	default:
		verdict, err := certifier.Parse(l.verdict.Certificate)
		reached := wanted.Aims() && err == nil && verdict.Excess(wanted) <= 1
		l.plan(number+1, reached)
	}
}

// worthFitting passes over every second training run of a real robot, but for the last: a fit takes seconds.
func (l *learnerNode) worthFitting() bool {
	runs := l.log.Count(experiment.KindTraining, 0)
	return runs == 0 || runs%2 == 1 || runs >= l.x.Episodes()
}

// worse reports whether an episode should cost its estimator its place.
func (l *learnerNode) worse(run *experiment.Run) bool {
	ratio, rms := l.x.Config.Learning.RollbackRatio, floats.Norm(run.RMSError, 2)
	if ratio > 0 && l.good != nil && (run.Outcome == experiment.Fence || rms > ratio*l.goodRMS) && l.good != l.weights.estimator {
		return true
	}
	if run.Outcome == experiment.Finished {
		l.good, l.goodRMS = l.weights.estimator, rms
	}
	return false
}

func (l *learnerNode) fit(run experiment.Run) {
	x, history, e := l.x, l.log.History, l.weights.estimator
	history.Data = history.Data.Between(0, run.To)
	if run.Kind == experiment.KindTraining { // it may have gone on after an interruption
		run.From = history.Runs[slices.IndexFunc(history.Runs, func(r experiment.Run) bool { return r.Number == run.Number })].From
	}
	rollback := run.Kind == experiment.KindEpisode && l.worse(&run)
	if rollback {
		l.logf(bus.Warn, "episode %d went worse than the one before; returning to the last good estimator", run.Number)
		e = l.good
	}
	var text string
	var failure error
	l.aside(func() {
		if !rollback && x.Config.Learning.Episodes > 0 {
			e, failure = refit(l.ctx, x, history, run, e)
		}
		text, _ = e.JSON() // refit has read it back
	}, func() {
		if failure != nil {
			l.Log(bus.Warn, failure.Error())
		}
		l.weights, l.fittedAt = weights{e, control.Hash(text), run.Number}, l.Steady()
		l.publishWeights(&msgs.Estimator{Version: run.Number, SHA256: l.weights.hash, JSON: text})
	})
}

// refit returns the estimator to go on with and, if that is not a new fit, why.
func refit(
	ctx context.Context, x *experiment.Experiment, history experiment.History, run experiment.Run, previous *control.Estimator,
) (e *control.Estimator, err error) {
	var rejected error
	if x.Config.Learning.Estimator == control.Paper {
		e, err = x.Learner().FitPaper(ctx, x.Reference, history.Observations(x, experiment.KindEpisode))
	} else {
		var fit *learner.Fit
		fit, err = x.Learner().FitStructured(ctx, history.Data, run.From)
		switch {
		case err != nil:
		case fit.Rejected == "":
			e = fit.Estimator
		case x.Commissions(): // a geared robot cannot be held on its URDF
			err = errors.New(fit.Rejected)
		default:
			e, rejected = fit.Estimator, errors.New("the estimator keeps the nominal model, since "+fit.Rejected)
		}
	}
	if err == nil {
		text, unwritten := e.JSON()
		_, refused := control.ParseEstimator(text, x.Model) // the controller would refuse it, and wait for ever
		err = cmp.Or(unwritten, refused)
	}
	if err != nil {
		return previous, fmt.Errorf("keeping the previous estimator: %w", err)
	}
	return e, rejected
}

func (l *learnerNode) plan(number uint32, reached bool) {
	x, history, e := l.x, l.log.History, l.weights.estimator
	kind, index := x.Next(history, reached)
	plan := &msgs.EpisodePlan{
		Run: l.setup.Run, Number: number, Kind: kind, Estimator: l.weights.hash, Trust: 1, Seed: uint64(index),
	}
	publish := func() {
		if plan.Kind == experiment.KindBaseline {
			plan.Trust = 0
		}
		l.planned = number
		l.publishPlan(plan)
	}
	switch kind {
	case experiment.KindEpisode:
		l.aside(func() { planEpisode(x, e, history.Data, plan) }, publish)
	case experiment.KindRung:
		choice := rungChoice{l.ctx, x, e, history, rungsOf(&l.ladder, len(x.Model.Joints))}
		if len(choice.rungs) > 0 { // else their message is still on its way
			l.aside(func() { choice.plan(plan, index > 0) }, publish)
		}
	default:
		publish()
	}
}

// planEpisode fills in the trust and the exploration of DaCLyF's next episode.
func planEpisode(x *experiment.Experiment, e *control.Estimator, data *trace.Data, plan *msgs.EpisodePlan) {
	number := int(plan.Number)
	plan.Seed = uint64(x.Config.Seed)*1000 + uint64(number)
	plan.Trust, plan.Exploration = learner.Schedule(x.Config.Learning, number)
	if number == 1 && x.Initial == nil {
		plan.Trust = 0
	}
	if plan.Exploration == 0 || x.Config.Exploration.Mode != "aimed" {
		return
	}
	for _, wave := range x.Learner().Aim(x.Reference, e, data, x.Config.Assume.Torque, number) {
		plan.Frequency, plan.Phase = append(plan.Frequency, wave.Frequency), append(plan.Phase, wave.Phase)
		plan.Amplitude = append(plan.Amplitude, plan.Exploration*wave.Amplitude)
	}
}
