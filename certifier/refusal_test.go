package certifier_test

import (
	"math/rand/v2"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"

	"pss_control/certifier"
	"pss_control/experiment"
	"pss_control/internal/testkit/fixture"
	"pss_control/internal/testkit/scenario"
	"pss_control/plant"
	"pss_control/trace"
	"pss_control/urdf"
)

func TestRefusalsGiveTheRightReason(t *testing.T) {
	description, err := urdf.Load("pendulum")
	fixture.Check(t, err)
	heavy := fixture.Write(t, "heavy.urdf", strings.Replace(description.Text, `mass value="0.25"`, `mass value="0.5"`, 1))
	swing := fixture.Write(t, "swing.csv", "time,hinge.position\n0,0\n2,1.4\n4,0\n")
	for name, c := range map[string]struct {
		settings []string
		code     certifier.Code
		words    string
	}{
		"outside the tolerance": {[]string{"pendulum", "plant.urdf:=" + heavy}, certifier.CodeModel, "assume.tolerance from 0.3"},
		"more friction":         {[]string{"pendulum", "plant.coulomb:=0.2"}, certifier.CodeModel, "assume.coulomb from [0.1]"},
		"more noise": {[]string{"rough", "plant.velocity_noise:=0.04"}, certifier.CodeNoise,
			"assume.velocity_error from [0.02]"},
		"noise and none stated": {[]string{"pendulum", "plant.velocity_noise:=0.005"}, certifier.CodeNoise,
			"assume.velocity_error from [0.0]"},
		"a coarse encoder":   {[]string{"pendulum", "plant.encoder_bits:=12"}, certifier.CodeNoise, "assume.position_error from [0.0]"},
		"delay":              {[]string{"pendulum", "plant.delay:=2"}, certifier.CodeTiming, "assume.delay from 0.0"},
		"lost states":        {[]string{"pendulum", "plant.drop:=0.01"}, certifier.CodeTiming, "assume.loss from 0.0"},
		"an unstated torque": {[]string{"pendulum", "plant.cable:=0.15"}, certifier.CodeTorque, "assume.torque from [0.002]"},
		"effort limit": {[]string{"pendulum", "control.effort_limit:=1.3", "reference.file:=" + swing}, certifier.CodeEffort,
			`"hinge" needs at least`},
		"effort-rate limit": {[]string{"rough", "control.effort_rate_limit:=60"}, certifier.CodeEffort, "effort-rate limit"},
		"too little gain": {[]string{"pendulum", "control.kp:=0.5", "control.kd:=1", "assume.torque:=0.1"}, certifier.CodeGain,
			"control.kp"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			o := scenario.Run(t, append(c.settings, "learning.episodes:=2")...)
			if got := o.Certificate; got.Status != certifier.Refused || got.Code != c.code || len(got.MaxError) > 0 {
				t.Fatalf("%s, %s: %s", got.Status, got.Code, got.Reason)
			}
			fixture.Mentions(t, o.Certificate.Reason, c.words)
			if !strings.HasPrefix(string(c.code), "contradicts") {
				return
			}
			proposed := o.Config.Clone()
			fixture.Check(t, proposed.Parse(o.Certificate.Proposal, "the proposal"))
			p := o.Problem(o.Initial)
			p.Assume = proposed.Assume
			if verdict, set, _ := p.Certify(t.Context(), o.History.Data); set == nil {
				t.Errorf("the data do not fit the proposal: %s", verdict.Reason)
			}
		})
	}
}

func TestAPayloadAddedHalfwayIsNoticed(t *testing.T) {
	c := scenario.Config(t, "pendulum")
	x, store := scenario.Experiment(t, c), trace.NewStore(1)
	store.From(trace.Provenance{Origin: trace.Simulator})
	truth, err := plant.Truth(x.Model, c)
	fixture.Check(t, err)
	p := x.Problem(nil)
	for range 2 {
		a := &adversary{Problem: &p, robot: truth, random: rand.New(rand.NewPCG(1, 1)), data: store}
		fixture.Check(t, a.run(x.Reference, func(float64, []float64, []float64) {}))
		floats.Scale(1.05, truth.Nominal)
	}
	data, err := store.Snapshot()
	fixture.Check(t, err)
	verdict, _, err := x.Certify(t.Context(), x.Start(), experiment.History{Data: data}, true)
	fixture.Check(t, err)
	if verdict.Code != certifier.CodeChanged {
		t.Fatalf("%s: %s", verdict.Code, verdict.Reason)
	}
	fixture.Mentions(t, verdict.Reason, "50% of the way")
}

func TestWithoutDataTheBoundIsThePriors(t *testing.T) {
	for tolerance, want := range map[string]certifier.Status{"0.3": certifier.Refused, "0.01": certifier.Proved} {
		x := scenario.Experiment(t, scenario.Config(t, "pendulum", "assume.tolerance:="+tolerance, "assume.rotor_inertia:=0"))
		verdict, _, err := x.Certify(t.Context(), x.Start(), experiment.NewLog(1).History, true)
		fixture.Check(t, err)
		if verdict.Status != want || want == certifier.Refused && verdict.Code != certifier.CodeData {
			t.Fatalf("tolerance %s: %s, %s", tolerance, verdict.Status, verdict.Reason)
		}
		// The prior's friction alone, 0.1 N·m, holds the robot this far off.
		if want == certifier.Proved && verdict.MaxError[0] < 0.1/0.0625/45 {
			t.Errorf("the bound %g is below what the prior allows", verdict.MaxError[0])
		}
	}
}
