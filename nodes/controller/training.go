package controller

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"pss_control/commission"
	"pss_control/control"
	"pss_control/experiment"
	"pss_control/msgs"
	"pss_control/nodes/bus"
	"pss_control/nodes/internal/fault"
)

// training is the source that follows the learner's plans.
type training struct {
	c      *Controller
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
func newTrial(c *Controller) *training {
	t := &training{c: c, outset: byApproach}
	add := func(kind experiment.Kind, index int) {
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

func (t *training) onPlan(m *msgs.EpisodePlan) {
	c := t.c
	if m.Run != c.run || m.Kind == experiment.KindDone || m.Number <= t.done || t.plan != nil && m.Number <= t.plan.Number {
		return
	}
	if err := t.check(m); err != nil {
		c.raise(fault.Newf(fault.Reference, "plan %d refused: %v", m.Number, err))
		return
	}
	plan := *m
	plan.Frequency, plan.Amplitude, plan.Phase = slices.Clone(m.Frequency), slices.Clone(m.Amplitude), slices.Clone(m.Phase)
	t.plan = &plan
	t.prepare()
}

func (t *training) check(m *msgs.EpisodePlan) error {
	const mostIndex, mostAngle = 1 << 20, 100
	x, waves := t.c.Experiment, len(m.Frequency)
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
	return recipe{t.plan, t.c.Experiment, t.c.settings, t.c.weights.Estimator, t.progress}
}

// prepare makes the plan's job in the background, once its weights are here, and again if they change.
func (t *training) prepare() {
	c, wanted := t.c, t.recipe()
	if t.plan == nil || t.busy || wanted == t.made || !c.accepted[t.plan.Estimator] || c.jobs() != source(t) {
		return
	}
	if t.plan.Kind == experiment.KindRung {
		if c.state == Holding && c.settled() {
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

func (t *training) ended(j *job, outcome experiment.Outcome) {
	t.ready, t.made = nil, recipe{} // a job is used once
	ladder, climbed := j.pilot.(*commission.Ladder)
	switch {
	case climbed && outcome == experiment.Finished:
		t.rungs = ladder.Rungs()
		t.publishRungs()
		t.takeGains(t.rungs[len(t.rungs)-1].Gains)
	case climbed: // it is repeated
	case outcome == experiment.Interrupted:
		if t.c.state == Running {
			t.progress = min(t.c.track.time(t.c.States.Stamp), j.reference.Duration()-control.LeadIn)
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
		c.batch.begin(c.samplesRun, announced, c.States.Stamp, len(c.Torque))
		c.batch.end(experiment.Finished, c.Steady())
		if announced.kind == experiment.KindGains || !slices.Equal(before, c.settings.Kp) {
			c.Logf(bus.Info, "gains, per unit inertia: kp %s s⁻², kd %s s⁻¹", span(c.settings.Kp), span(c.settings.Kd))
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

func (*training) arming() *fault.Fault { return nil }

func (*training) disturbed() {}

func (t *training) exhausted() bool { return t.script != nil && t.plan == nil }

// span writes the range of the joints' values.
func span(values []float64) string {
	least, most := slices.Min(values), slices.Max(values)
	if least == most {
		return fmt.Sprint(least)
	}
	return fmt.Sprint(least, " to ", most)
}
