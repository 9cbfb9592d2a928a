package controller

import (
	"pss_control/commission"
	"pss_control/control"
	"pss_control/experiment"
	"pss_control/msgs"
	"pss_control/nodes/internal/passage"
)

// recipe is all that a job is made from. Each part is immutable, so equal recipes give the same job.
type recipe struct {
	plan      *msgs.EpisodePlan
	x         *experiment.Experiment
	settings  *control.Settings
	estimator *control.Estimator
	progress  float64
}

// job makes the plan's job. Home is where the robot was found.
func (r recipe) job(home []float64) *job {
	plan, x, settings := r.plan, r.x, r.settings
	j := &job{number: plan.Number, kind: plan.Kind, trust: plan.Trust, learned: true}
	planner := commission.Planner{Model: x.Model, Settings: settings, Reference: x.Reference, Seed: uint64(x.Config.Seed), Home: home}
	motion := commission.Motion{Dither: control.Dither{Share: plan.Exploration, Seed: plan.Seed}, FrictionScale: 1}
	switch plan.Kind {
	case experiment.KindGains:
		j.reference, j.pilot, j.unrecorded = control.Stop(control.Rest(planner.Start())), r.ladder(planner), true
		return j
	case experiment.KindTraining:
		motion = planner.Training(int(plan.Seed), r.estimator)
		j.from = passage.LastRest(motion.Reference, r.progress)
	case experiment.KindCheck:
		motion = planner.Check(int(plan.Seed), r.estimator)
		j.from = passage.LastRest(motion.Reference, r.progress)
	case experiment.KindEpisode, experiment.KindLearned:
		motion.Reference = x.Reference.Detour(waves(plan))
	default:
		motion.Reference, j.learned = x.Reference, false
	}
	estimator := r.estimator
	if !j.learned {
		estimator = nil
		if x.Commissions() {
			settings, j.tether = r.forComparison()
		}
	}
	j.reference, j.dither, j.hash = motion.Reference, motion.Dither, settings.Hash(x.Model, estimator)
	j.law = control.NewController(x.Model, settings)
	j.law.Use(estimator)
	j.law.FrictionScale = motion.FrictionScale
	return j
}

func (r recipe) ladder(planner commission.Planner) *commission.Ladder {
	if r.x.FindsGains() {
		return planner.Ladder(r.estimator, planner.Start())
	}
	planner.Settings = r.x.Settings
	return planner.Trial(r.estimator, planner.Start())
}

// forComparison makes a law that goes by the URDF safe under gains that were found for the learned model.
func (r recipe) forComparison() (*control.Settings, *tether) {
	const gainMargin = 1.5 // of the 2 that a sensitivity of 2 leaves
	settings := r.settings
	if excess := overweight(r.x.Model, r.estimator, r.x.Reference); excess > gainMargin {
		settings = softened(settings, gainMargin/excess)
	}
	return settings, newTether(r.x.Model, r.settings, r.estimator, r.x.Corridor())
}

func waves(plan *msgs.EpisodePlan) []control.Wave {
	all := make([]control.Wave, len(plan.Frequency))
	for i := range all {
		all[i] = control.Wave{Frequency: plan.Frequency[i], Amplitude: plan.Amplitude[i], Phase: plan.Phase[i]}
	}
	return all
}
