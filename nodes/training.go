package nodes

import (
	"errors"
	"math"
	"slices"

	"pss_control/commission"
	"pss_control/control"
	"pss_control/experiment"
	"pss_control/msgs"
	"pss_control/nodes/bus"
)

// training is the source that follows the learner's plans.
type training struct {
	c      *controller
	outset outset
	plan   *msgs.EpisodePlan // the latest that is still to be done
	done   uint32            // the number of the last plan that ended for good
	// progress is how far the plan's reference has been followed, in seconds, before an interruption.
	progress float64
	busy     bool // in the background

	// script holds all plans, if they are not the learner's.
	script []msgs.EpisodePlan

	ready *job
	made  recipe // of ready
	rungs []commission.Rung
}

// newTrial is training without a learner: it tries a deployed controller's gains, and gathers the data to certify it from.
func newTrial(c *controller) *training {
	t := &training{c: c, outset: byApproach}
	add := func(kind string, index int) {
		t.script = append(t.script, msgs.EpisodePlan{Number: uint32(len(t.script) + 1), Kind: kind, Seed: uint64(index), Trust: 1})
	}
	add(experiment.KindTraining, 0)
	add(experiment.KindGains, 0)
	add(experiment.KindTraining, 1)
	for index := range commission.CheckRuns {
		add(experiment.KindCheck, index)
	}
	t.conclude(0)
	return t
}

// recipe is all that a job is made from. Each part is immutable, so equal recipes give the same job.
type recipe struct {
	plan      *msgs.EpisodePlan
	x         *experiment.Experiment
	settings  *control.Settings
	estimator *control.Estimator
	progress  float64
}

func (t *training) onPlan(m *msgs.EpisodePlan) {
	c := t.c
	if m.Run != c.run || m.Kind == experiment.KindDone || m.Number <= t.done || t.plan != nil && m.Number <= t.plan.Number {
		return
	}
	if err := t.check(m); err != nil {
		c.raise(faultf(codeReference, "plan %d refused: %v", m.Number, err))
		return
	}
	plan := *m
	plan.Frequency, plan.Amplitude, plan.Phase = slices.Clone(m.Frequency), slices.Clone(m.Amplitude), slices.Clone(m.Phase)
	t.plan = &plan
	t.prepare()
}

func (t *training) check(m *msgs.EpisodePlan) error {
	const mostIndex, mostAngle = 1 << 20, 100
	x, waves := t.c.x, len(m.Frequency)
	valid := len(m.Amplitude) == waves && len(m.Phase) == waves && waves%len(x.Model.Joints) == 0 &&
		m.Trust >= 0 && m.Trust <= 1 && m.Exploration >= 0 && m.Exploration <= 1
	for i := 0; i < waves && valid; i++ {
		reach := x.Settings.Exploration.Reach[i*len(x.Model.Joints)/waves]
		valid = math.Abs(m.Amplitude[i]) <= reach && math.Abs(m.Frequency[i])+math.Abs(m.Phase[i]) < mostAngle
	}
	switch m.Kind {
	case experiment.KindRung:
		valid = valid && m.Seed < uint64(len(t.rungs))
	case experiment.KindTraining, experiment.KindCheck, experiment.KindGains:
		valid = valid && x.Commissions() && m.Seed < mostIndex
	}
	if !valid {
		return errors.New("its kind, trust, exploration or waves are out of range")
	}
	return nil
}

func (t *training) recipe() recipe {
	return recipe{t.plan, t.c.x, t.c.settings, t.c.weights.estimator, t.progress}
}

// prepare makes the plan's job in the background, once its weights are here, and again if they change.
func (t *training) prepare() {
	c, wanted := t.c, t.recipe()
	if t.plan == nil || t.busy || wanted == t.made || !c.accepted[t.plan.Estimator] || c.jobs() != source(t) {
		return
	}
	if t.plan.Kind == experiment.KindRung {
		if c.state == holding && c.settled() {
			t.takeGains(t.rungs[t.plan.Seed].Gains)
		}
		return
	}
	var j *job
	home, outset := c.home, t.outset
	t.busy = true
	c.Background(func() {
		j = wanted.job(home)
		j.outset = outset
	}, func() {
		t.busy, t.ready, t.made = false, j, wanted
		t.prepare()
	})
}

func (t *training) next() *job {
	t.prepare()
	if t.busy || t.made != t.recipe() {
		return nil
	}
	return t.ready
}

func (t *training) ended(j *job, outcome string) {
	t.ready, t.made = nil, recipe{} // a job is used once
	ladder, climbed := j.pilot.(*commission.Ladder)
	switch {
	case climbed && outcome == experiment.Finished:
		t.rungs = ladder.Rungs()
		t.publishRungs()
		t.takeGains(t.rungs[len(t.rungs)-1].Gains)
	case climbed: // it is repeated
	case outcome == experiment.Interrupted:
		if t.c.state == running {
			t.progress = min(t.c.track.time(t.c.states.stamp), j.reference.Duration()-control.LeadIn)
		}
	default:
		t.conclude(j.number)
	}
}

func (t *training) conclude(number uint32) {
	t.done, t.progress = number, 0
	if t.plan != nil && t.plan.Number <= number {
		t.plan = nil
	}
	if int(number) < len(t.script) {
		t.plan = &t.script[number]
	}
}

// takeGains ends the plan with a change of the gains. Those that the user gave stay.
func (t *training) takeGains(g commission.Gains) {
	c, announced := t.c, &job{number: t.plan.Number, kind: t.plan.Kind}
	before := c.settings.Kp
	t.busy = true
	c.amend(func(x *experiment.Experiment) (*experiment.Experiment, error) {
		if !x.FindsGains() {
			return x, nil
		}
		return x.WithGains(g)
	}, nil, func() {
		t.busy = false
		t.conclude(announced.number)
		c.batch.begin(c.samplesRun, announced, c.states.stamp, len(c.torque))
		c.batch.end(experiment.Finished, c.Steady())
		if announced.kind == experiment.KindGains || !slices.Equal(before, c.settings.Kp) {
			c.logf(bus.Info, "run %d, gains: kp %g, kd %g", announced.number, c.settings.Kp, c.settings.Kd)
		}
	})
}

func (t *training) publishRungs() {
	m := &msgs.Ladder{Run: t.c.run}
	for _, rung := range t.rungs {
		m.Kp, m.Kd, m.Filter = append(m.Kp, rung.Kp...), append(m.Kd, rung.Kd...), append(m.Filter, rung.Filter...)
	}
	t.c.publishLadder(m)
}

func (*training) arming() *fault    { return nil }
func (*training) disturbed()        {}
func (t *training) exhausted() bool { return t.script != nil && t.plan == nil }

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
		j.from = lastRest(motion.Reference, r.progress)
	case experiment.KindCheck:
		motion = planner.Check(int(plan.Seed), r.estimator)
		j.from = lastRest(motion.Reference, r.progress)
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
