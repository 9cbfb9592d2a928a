package commission

import (
	"math"
	"math/cmplx"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"pss_control/control"
	"pss_control/internal/testkit/fixture"
)

const exactMasses = "mass_error=0 gain_error=0 ripple=0 "

// sensitivityOf is the peak sensitivity of a joint's loop on a rigid robot of known inertia, by its transfer function.
func sensitivityOf(g Gains, j int, b *bench) (peak float64) {
	period := 1 / b.spec.Rate
	share := complex(-math.Expm1(-period/g.Filter[j]), 0)
	for frequency := 5.0; frequency < 2/period; frequency *= 1.02 {
		s := complex(0, frequency)
		back := cmplx.Exp(-s * complex(period, 0))
		velocity := share / (1 - (1-share)*back) * (1 - back) / complex(period, 0)
		late := cmplx.Exp(-s*complex((float64(b.spec.Delay)+0.5)*period, 0)) / (1 + s*complex(b.spec.Lag, 0))
		loop := (complex(g.Kp[j], 0) + complex(g.Kd[j], 0)*velocity) * late / (s * s)
		peak = max(peak, 1/cmplx.Abs(1+loop))
	}
	return peak
}

// climbed makes first contact, and climbs with the true inertia. Speed is the ladder's largest share of a speed limit.
func climbed(b *bench, start func(Planner, *Findings) *Ladder) (rungs []Rung, speed float64, err error) {
	b.Helper()
	f, m := b.findings(), b.rig.Model
	for j := range m.Joints {
		f.Estimator.Parameters[m.Rotor(j)] = b.spec.Rotor[j%len(b.spec.Rotor)]
	}
	ladder := start(Planner{Model: m, Settings: b.settings, Seed: 1}, f)
	b.speed = 0
	done, err := b.run(ladder.Step, 36)
	if !done && err == nil {
		b.Fatal("the ladder does not end")
	}
	return ladder.Rungs(), b.speed, err
}

func (b *bench) ladder(p Planner, f *Findings) *Ladder { return p.Ladder(f.Estimator, b.q) }

func TestLadderStopsAtTheSensitivityThatTheDelayGives(t *testing.T) {
	for _, changes := range []string{"delay=1", "delay=5", "delay=2 loss=0.05", "delay=1 " + directDrive} {
		b := newBench(t, "two_link", exactMasses+"encoder=0.000001 "+changes)
		rungs, _, err := climbed(b, b.ladder)
		fixture.Check(t, err)
		b.stayedWithin(0.2)
		for i, rung := range rungs {
			for j, measured := range rung.Sensitivity {
				theory := sensitivityOf(rung.Gains, j, b)
				timid := i == len(rungs)-1 && theory < 1.7
				if measured > MaxSensitivity || math.Abs(measured/theory-1) > 0.15 || timid {
					t.Errorf("%s: %+v, and joint %d has %.3g in theory", changes, rung, j, theory)
				}
			}
		}
	}
}

func TestLadderStopsAtChatterOnACoarseEncoder(t *testing.T) {
	const tick, inertia, limit = 0.0008, 0.25*0.5*0.5 + 0.02, 5
	b := newBench(t, "pendulum", exactMasses+"encoder=0.0008 rate=1000 delay=0")
	rungs, _, err := climbed(b, b.ladder)
	fixture.Check(t, err)
	last := rungs[len(rungs)-1]
	jump := inertia * tick * (last.Kp[0] + last.Kd[0]/(last.Filter[0]+0.0005)) / limit
	const ticking = 0.15 * 0.001 / tick // the share of the steps in which the encoder ticks
	if theory := jump * math.Sqrt(ticking*(1-ticking)/2); theory > 1.15*MaxChatter || theory < 0.7*MaxChatter {
		t.Errorf("%+v chatters by %.3g in theory", last, theory)
	}
}

func TestLadderLeavesAnEffortRateLimitToTheFeedback(t *testing.T) {
	const tick, inertia, rate = 1e-4, 0.25*0.5*0.5 + 0.02, 40
	b := newBench(t, "pendulum", exactMasses+"encoder=0.0001")
	b.settings.Period, b.settings.EffortRate = 0.002, []float64{rate}
	rungs, _, err := climbed(b, b.ladder)
	fixture.Check(t, err)
	last := rungs[len(rungs)-1]
	if jump := inertia * tick * (last.Kp[0] + last.Kd[0]/(last.Filter[0]+0.001)); jump > 0.6*rate*0.002 {
		t.Errorf("at %+v, one tick of the encoder asks for a step of %g N·m", last, jump)
	}
}

func TestLadderStaysBelowAResonanceAndNeverShakes(t *testing.T) {
	const fine = exactMasses + "encoder=0.000001 rotor_inertia=[0.15,0.05] "
	rigid, elastic := newBench(t, "two_link", fine), newBench(t, "two_link", fine+"stiffness=[1500,500]")
	stiff, _, err := climbed(rigid, rigid.ladder)
	fixture.Check(t, err)
	soft, speed, err := climbed(elastic, elastic.ladder)
	fixture.Check(t, err)
	high, low := stiff[len(stiff)-1].Frequency(0), soft[len(soft)-1].Frequency(0)
	if low > 0.6*high || speed > 0.07 {
		t.Errorf("ω is %.3g if rigid, and %.3g if elastic, at up to %.2g of the speed limit", high, low, speed)
	}
}

func TestLadderRunsWhereTheArmIsStretchedOut(t *testing.T) {
	b := newBench(t, "two_link", exactMasses+"home=[0.3,2.2] rotor_inertia=[0.15,0.05]")
	straightest := math.Inf(1)
	f := b.findings()
	reference := b.settings.Move(control.Rest(b.q), control.Rest([]float64{0.3, 0.3}))
	p := Planner{Model: b.rig.Model, Settings: b.settings, Reference: reference}
	ladder := p.Ladder(f.Estimator, p.Start())
	done, err := b.run(func(t float64, q, v, command []float64) (bool, error) {
		straightest = min(straightest, q[1])
		return ladder.Step(t, q, v, command)
	}, 36)
	if !done || straightest > 0.4 || straightest < 0.3-0.2 || !floats.EqualApprox(b.q, p.Start(), 0.005) {
		t.Errorf("the elbow went to %g, and the ladder ended at %v with %v", straightest, b.q, err)
	}
}

func TestTrialReachesGainsThatPassAndRefusesOthers(t *testing.T) {
	for frequency, passes := range map[float64]bool{10: true, 30: true, 200: false} {
		b := newBench(t, "two_link", exactMasses)
		goal := newGains(2)
		goal.set(0, frequency, filterFactor/frequency)
		goal.set(1, frequency, filterFactor/frequency)
		rungs, speed, err := climbed(b, func(p Planner, f *Findings) *Ladder {
			p.Settings = goal.Apply(p.Settings)
			return p.Trial(f.Estimator, b.q)
		})
		if !passes {
			fixture.Mentions(t, b.fault(err, Shaking).Message, "control.kp")
		} else if err != nil || !slices.Equal(rungs[len(rungs)-1].Kp, goal.Kp) {
			t.Errorf("ω = %g ends with %v and %v", frequency, rungs, err)
		}
		if speed > 0.07 {
			t.Errorf("on the way to ω = %g it shook at %.2g of its speed limit", frequency, speed)
		}
	}
}

func TestLadderBreaksOffUnstableGainsAndDescends(t *testing.T) {
	b := newBench(t, "pendulum", exactMasses+"encoder=0.000001 delay=6")
	rungs, speed, err := climbed(b, func(p Planner, f *Findings) *Ladder {
		f.Gains.set(0, 55, filterFactor/55)
		p.Settings = f.Gains.Apply(p.Settings)
		return p.Ladder(f.Estimator, b.q)
	})
	fixture.Check(t, err)
	if last := rungs[len(rungs)-1]; sensitivityOf(last.Gains, 0, b) > 2.2 || speed > 0.04 {
		t.Errorf("it ends at %+v, having shaken at %.2g of its speed limit", last, speed)
	}
}

func TestLadderStopsOnAFrozenState(t *testing.T) {
	b := newBench(t, "two_link", "freeze_at=9")
	_, _, err := climbed(b, b.ladder)
	if b.fault(err, Jammed).CanHold() {
		t.Error("it means to go on")
	}
}
