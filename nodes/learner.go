package nodes

import (
	"fmt"
	"time"

	"gonum.org/v1/gonum/floats"

	"pss_control/certifier"
	"pss_control/control"
	"pss_control/experiment"
	"pss_control/learner"
	"pss_control/msgs"
	"pss_control/nodes/bus"
)

// verdictPatience is how long training waits for the certifier, where a target makes it depend on the verdict.
const verdictPatience = 5 * time.Minute

// learnerNode runs DaCLyF: after each episode it refits on all data, publishes the weights, and plans the next run.
// All that it needs is in the samples, so a restarted learner goes on where the last one was.
type learnerNode struct {
	follower
	publishWeights func(*msgs.Estimator)
	publishPlan    func(*msgs.EpisodePlan)

	busy     bool
	planned  uint32 // the number of the latest plan
	fittedAt time.Duration
	good     *control.Estimator // the latest whose episode went well
	goodRMS  float64
	verdict  msgs.Bound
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
	l.Every(100*time.Millisecond, l.work)
	l.diagnostics(func() (bus.Level, string, []msgs.KeyValue) {
		if l.x == nil {
			return bus.Warn, "waiting for the controller's setup", nil
		}
		return bus.Info, fmt.Sprint("plan ", l.planned), []msgs.KeyValue{pair("samples", l.log.Data.Samples), pair("lost samples", l.log.Lost)}
	})
	return l
}

// work takes the next step, on a timer, so that a backlog of samples is answered once.
func (l *learnerNode) work() {
	if l.x == nil || l.busy || l.x.Config.Result.Deploy != "" {
		return
	}
	last, trained := l.log.Last(), l.log.Last(experiment.KindEpisode, experiment.KindRecording)
	var number uint32
	if last != nil {
		number = last.Number
	}
	target := l.x.Config.Certificate.Target
	switch {
	case trained != nil && trained.Number > l.weights.version:
		l.fit(*trained)
	case l.planned > number || l.x.Config.Safety.DryRun:
	case target > 0 && last != nil && last == trained && l.verdict.Number < number && l.Steady()-l.fittedAt < verdictPatience:
	default:
		reached := target > 0 && l.verdict.Status == certifier.Proved && floats.Max(l.verdict.MaxError) <= target
		l.plan(number+1, last, reached)
	}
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
	rollback := run.Kind == experiment.KindEpisode && l.worse(&run)
	if rollback {
		l.logf(bus.Warn, "episode %d went worse than the one before; returning to the last good estimator", run.Number)
		e = l.good
	}
	var text, rejected string
	var err error
	l.busy = true
	l.Background(func() {
		var fitted *control.Estimator
		switch {
		case rollback || x.Config.Learning.Episodes == 0:
			fitted = e
		case x.Config.Learning.Estimator == control.Paper:
			fitted, err = x.Learner().FitPaper(l.ctx, x.Reference, history.Observations(x, experiment.KindEpisode))
		default:
			var fit *learner.Fit
			if fit, err = x.Learner().FitStructured(l.ctx, history.Data, run.From); err == nil {
				fitted, rejected = fit.Estimator, fit.Rejected
			}
		}
		if err == nil {
			text, err = fitted.JSON()
		}
		if err == nil {
			_, err = control.ParseEstimator(text, x.Model) // the controller would refuse it, and wait for ever
		}
		if err == nil {
			e = fitted
		} else {
			text, _ = e.JSON()
		}
	}, func() {
		if l.busy = false; x != l.x || l.ctx.Err() != nil {
			return
		} else if err != nil {
			l.logf(bus.Warn, "keeping the previous estimator: %v", err)
		} else if rejected != "" {
			l.logf(bus.Warn, "the estimator keeps the nominal model, since %s", rejected)
		}
		l.weights, l.fittedAt = weights{e, control.Hash(text), run.Number}, l.Steady()
		l.publishWeights(&msgs.Estimator{Version: run.Number, SHA256: l.weights.hash, JSON: text})
	})
}

func (l *learnerNode) plan(number uint32, last *experiment.Run, reached bool) {
	x, data, e := l.x, l.log.Data, l.weights.estimator
	plan := &msgs.EpisodePlan{Run: l.setup.Run, Number: number, Kind: experiment.KindBaseline, Estimator: l.weights.hash}
	if after := map[string]string{
		experiment.KindBaseline: experiment.KindNominal, experiment.KindNominal: experiment.KindLearned, experiment.KindLearned: experiment.KindDone,
	}; last != nil && after[last.Kind] != "" {
		plan.Kind, plan.Trust = after[last.Kind], 1
	} else if int(number) <= x.Config.Learning.Episodes && !reached {
		plan.Kind, plan.Seed = experiment.KindEpisode, uint64(x.Config.Seed)*1000+uint64(number)
		if plan.Trust, plan.Exploration = learner.Schedule(x.Config.Learning, int(number)); number == 1 && x.Initial == nil {
			plan.Trust = 0
		}
	}
	l.busy = true
	l.Background(func() {
		if plan.Exploration > 0 && x.Config.Exploration.Mode == "aimed" {
			for _, wave := range x.Learner().Aim(x.Reference, e, data, x.Config.Assume.Torque, int(number)) {
				plan.Frequency, plan.Amplitude, plan.Phase = append(plan.Frequency, wave.Frequency), append(plan.Amplitude, plan.Exploration*wave.Amplitude), append(plan.Phase, wave.Phase)
			}
		}
	}, func() {
		if l.busy = false; x == l.x {
			l.planned = number
			l.publishPlan(plan)
		}
	})
}
