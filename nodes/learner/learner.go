// Package learner is the node that fits the estimator, and plans each run.
package learner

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
	"pss_control/nodes"
	"pss_control/nodes/bus"
	"pss_control/trace"
)

// verdictPatience is how long training waits for the certifier, where a target makes it depend on the verdict.
const verdictPatience = 5 * time.Minute

// Learner runs DaCLyF: after each episode it refits on all data, publishes the weights, and plans the next run.
// All that it needs is in the samples, so a restarted learner goes on where the last one was.
type Learner struct {
	nodes.Follower
	publishWeights func(*msgs.Estimator)
	publishPlan    func(*msgs.EpisodePlan)

	planned  uint32 // the number of the latest plan
	fittedAt time.Duration
	good     *control.Estimator // the latest whose episode went well
	goodRMS  float64
	verdict  msgs.Bound
	ladder   msgs.Ladder
}

// New declares the learner on its bus.
func New(n nodes.Base) *Learner {
	l := &Learner{Follower: nodes.Follower{Base: n}}
	l.publishWeights = bus.Publish[*msgs.Estimator](l, nodes.EstimatorTopic)
	l.publishPlan = bus.Publish[*msgs.EpisodePlan](l, nodes.PlanTopic)
	l.Follow(func() { l.planned, l.good, l.goodRMS, l.verdict = 0, nil, 0, msgs.Bound{} }, nil)
	l.ReceiveSamples(n.Parameters.Rig.LossySamples, func(m *msgs.Samples) {
		if l.Experiment.Config.Result.Deploy == "" {
			l.Record(m)
		}
	})
	nodes.Receive(&l.Follower, nodes.BoundTopic, func(m *msgs.Bound) string { return m.Run }, func(m *msgs.Bound) {
		if m.Status != certifier.Withdrawn {
			l.verdict = *m
		}
	})
	nodes.Receive(&l.Follower, nodes.LadderTopic, func(m *msgs.Ladder) string { return m.Run }, func(m *msgs.Ladder) { l.ladder = *m })
	l.Every(100*time.Millisecond, l.work)
	l.Diagnose(func() (bus.Level, string, []msgs.KeyValue) {
		if l.Experiment == nil {
			return bus.Warn, "waiting for the controller's setup", nil
		}
		counts := []msgs.KeyValue{nodes.Pair("samples", l.Recorded.Data.Samples), nodes.Pair("lost samples", l.Recorded.Lost)}
		return bus.Info, fmt.Sprint("plan ", l.planned), counts
	})
	return l
}

// work takes the next step, on a timer, so that a backlog of samples is answered once.
func (l *Learner) work() {
	if l.Experiment == nil || l.Busy || l.Experiment.Config.Result.Deploy != "" {
		return
	}
	last, trained := l.Recorded.Last(), l.Recorded.LastTrained()
	var number uint32
	if last != nil {
		number = last.Number
	}
	wanted := &l.Experiment.Config.Certificate
	switch {
	case trained != nil && trained.Number > l.Weights.Version && l.worthFitting():
		l.fit(*trained)
	case l.planned > number || l.Experiment.Config.Safety.DryRun:
	case wanted.Aims() && last != nil && last.Kind == experiment.KindEpisode && l.verdict.Number < number &&
		l.Steady()-l.fittedAt < verdictPatience:
	default:
		verdict, err := certifier.Parse(l.verdict.Certificate)
		reached := wanted.Aims() && err == nil && verdict.Excess(wanted) <= 1
		l.plan(number+1, reached)
	}
}

// worthFitting passes over every second training run of a real robot, but for the last: a fit takes seconds.
func (l *Learner) worthFitting() bool {
	runs := l.Recorded.Count(experiment.KindTraining, 0)
	return runs == 0 || runs%2 == 1 || runs >= l.Experiment.Episodes()
}

// worse reports whether an episode should cost its estimator its place.
func (l *Learner) worse(run *experiment.Run) bool {
	ratio, rms := l.Experiment.Config.Learning.RollbackRatio, floats.Norm(run.RMSError, 2)
	if ratio > 0 && l.good != nil && (run.Outcome == experiment.Fence || rms > ratio*l.goodRMS) && l.good != l.Weights.Estimator {
		return true
	}
	if run.Outcome == experiment.Finished {
		l.good, l.goodRMS = l.Weights.Estimator, rms
	}
	return false
}

func (l *Learner) fit(run experiment.Run) {
	x, history, e := l.Experiment, l.Recorded.History, l.Weights.Estimator
	history.Data = history.Data.Between(0, run.To)
	if run.Kind == experiment.KindTraining { // it may have gone on after an interruption
		run.From = history.Runs[slices.IndexFunc(history.Runs, func(r experiment.Run) bool { return r.Number == run.Number })].From
	}
	rollback := run.Kind == experiment.KindEpisode && l.worse(&run)
	if rollback {
		l.Logf(bus.Warn, "episode %d went worse than the one before; returning to the last good estimator", run.Number)
		e = l.good
	}
	var text string
	var failure error
	l.Aside(func() {
		if !rollback && x.Config.Learning.Episodes > 0 && x.Refits(history, &run) {
			e, failure = refit(l.Context, x, history, run, e)
		}
		text, _ = e.JSON() // refit has read it back
	}, func() {
		if failure != nil {
			l.Log(bus.Warn, failure.Error())
		}
		l.Weights, l.fittedAt = nodes.Weights{Estimator: e, Hash: control.Hash(text), Version: run.Number}, l.Steady()
		l.publishWeights(&msgs.Estimator{Version: run.Number, SHA256: l.Weights.Hash, JSON: text})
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

func (l *Learner) plan(number uint32, reached bool) {
	x, history, e := l.Experiment, l.Recorded.History, l.Weights.Estimator
	kind, index := x.Next(history, reached)
	plan := &msgs.EpisodePlan{
		Run: l.Setup.Run, Number: number, Kind: kind, Estimator: l.Weights.Hash, Trust: 1, Seed: uint64(index),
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
		l.Aside(func() { planEpisode(x, e, history.Data, plan) }, publish)
	case experiment.KindRung:
		choice := rungChoice{l.Context, x, e, history, rungsOf(&l.ladder, len(x.Model.Joints))}
		if len(choice.rungs) > 0 { // else their message is still on its way
			l.Aside(func() { choice.plan(plan, index > 0) }, publish)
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
