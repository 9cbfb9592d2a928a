package main

import (
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pss_control/certifier"
	"pss_control/internal/testkit/fixture"
	"pss_control/internal/testkit/scenario"
	"pss_control/result"
)

func logOutcome(t *testing.T, o *scenario.Outcome) {
	t.Helper()
	t.Logf(
		"PD %.3g, nominal QP %.3g, learned %.2g, %s %v",
		o.Error("baseline"),
		o.Error("nominal_qp"),
		o.Error("learned"),
		o.Certificate.Status,
		o.Certificate.MaxError,
	)
}

// sines writes a reference of one sinusoid per joint.
func sines(t *testing.T, joints []string, centre []float64, amplitude, frequency float64) string {
	text := "time," + strings.Join(joints, ".position,") + ".position"
	for k := range 501 {
		text += fmt.Sprint("\n", float64(k)/100)
		for j := range joints {
			text += fmt.Sprintf(",%.6f", centre[j]+amplitude*math.Sin((frequency+0.27*float64(j))*float64(k)/100+float64(j)))
		}
	}
	return fixture.Write(t, "sines.csv", text)
}

func TestPendulumScenarios(t *testing.T) {
	type target struct {
		settings     []string
		error, bound float64
	}
	targets := map[string]target{
		"pendulum": {[]string{"pendulum"}, 1e-4, 0.01}, "cable": {[]string{"cable"}, 1e-3, 0.02}, "rough": {[]string{"rough"}, 2e-3, 0.03},
		"hanging": {[]string{"pendulum", "reference.file:=" + sines(t, []string{"hinge"}, []float64{3}, 0.7, 3.3)}, 1e-4, 0.01},
	}
	for _, corner := range [][2]string{{"0.175", "0.35"}, {"0.175", "0.65"}, {"0.325", "0.35"}, {"0.325", "0.65"}} {
		targets[fmt.Sprint(corner)] = target{
			[]string{"pendulum", "plant.urdf:=" + shipped(t, "pendulum_true", "0.23005", corner[0], "0.62386", corner[1])},
			1e-4,
			0.02,
		}
	}
	for name, want := range targets {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			o := scenario.Run(t, want.settings...)
			logOutcome(t, o)
			if o.Error("learned") > want.error || (o.Initial.Residual != nil) != (name == "cable") {
				t.Errorf("RMS error %g, with a network: %t", o.Error("learned"), o.Initial.Residual != nil)
			}
			o.Proves(t, want.bound)
			if name == "pendulum" &&
				(math.Abs(o.Error("baseline")-0.61) > 0.01 || o.Error("nominal_qp") < 0.06 || o.Error("nominal_qp") > 0.09) {
				t.Error("the comparison runs are not the scenario's")
			}
		})
	}
}

func TestPublicPendulums(t *testing.T) {
	for _, name := range []string{"dfki_simple_pendulum", "drake_pendulum"} {
		var gains []float64
		for seed := range 5 {
			o := scenario.Run(t, "robot.urdf:="+fixture.Public(t, "urdf/"+name+".urdf"), fmt.Sprint("seed:=", seed+1))
			gains = append(gains, o.Error("nominal_qp")/o.Error("learned"))
		}
		slices.Sort(gains)
		if gains[2] < 20 {
			t.Errorf("%s: gains of %.3g", name, gains)
		}
		t.Logf("%s: gains of %.3g", name, gains)
	}
}

func TestThePapersFindings(t *testing.T) {
	scenario.Slow(t)
	var errors []float64
	for seed := range 5 {
		o := scenario.Run(t, "paper", fmt.Sprint("seed:=", seed+1))
		a := o.Certificate.Paper
		logOutcome(t, o)
		t.Logf("mean bound on its own trajectory: %g, and %g for the nominal QP", a.Learned.Mean, a.Nominal.Mean)
		errors = append(errors, o.Error("learned"))
		if a.Learned.Mean > a.Nominal.Mean/5 || o.Certificate.Status == certifier.Proved {
			t.Error("the bounds are not far smaller, or points passed for a proof")
		}
	}
	slices.Sort(errors)
	if errors[2] > 0.05 {
		t.Errorf("errors of %.3g", errors)
	}
}

func TestThePapersEstimatorIsNeverProved(t *testing.T) {
	o := scenario.Run(t, "paper", "learning.episodes:=3", "learning.settle:=1", "learning.epochs:=100")
	if c := o.Certificate; c.Status == certifier.Proved || c.Paper.Samples != 750 || len(c.Paper.Levels) == 0 ||
		o.Error("learned") > o.Error("nominal_qp")/2 {
		t.Errorf("%s, with an error of %g", c.Status, o.Error("learned"))
	}
}

func TestPointsAloneAreOnlySampled(t *testing.T) {
	run := into(t, 0, "run", "--episodes", "1", "-p", "certificate.method:=sampled", "-p", "plant.perturbation:=0", "--urdf", "pendulum",
		"-p", "certificate.bound_a:=0", "-p", "certificate.bound_b:=0", "-p", "certificate.lipschitz_b:=0")
	c, err := result.ReadCertificate(into(t, exitNotProof, "certify", run))
	fixture.Check(t, err)
	if c.Status != certifier.Sampled || c.Claim != "" || !strings.Contains(c.Reason, "no guarantee") {
		t.Errorf("%s: %s", c.Status, c.Reason)
	}
}

func arms(t *testing.T, each func(t *testing.T, settings []string, elsewhere []float64)) {
	t.Run("two_link", func(t *testing.T) { each(t, []string{"two_link"}, []float64{1.5, -1}) })
	t.Run("ur5", func(t *testing.T) {
		scenario.Slow(t)
		each(t, []string{"ur5", "robot.urdf:=" + fixture.Public(t, "urdf/erd_ur5.urdf")}, []float64{0, -1.2, 1.3, -1.5, 1.4, 0})
	})
	t.Run("panda", func(t *testing.T) {
		scenario.Slow(t)
		each(
			t,
			[]string{
				"ur5",
				"robot.urdf:=" + fixture.Public(t, "urdf/erd_panda.urdf"),
				"robot.locked:=[panda_finger_joint1, panda_finger_joint2]",
				"plant.payload:=1",
				"assume.payload:=1",
			},
			[]float64{0, -0.785, 0, -2.2, 0, 1.571, 0.785},
		)
	})
}

func TestArmsLearnProveAndCarryOver(t *testing.T) {
	arms(t, func(t *testing.T, settings []string, elsewhere []float64) {
		o := scenario.Run(t, settings...)
		logOutcome(t, o)
		o.Proves(t, 0.02)
		unseen := scenario.Run(
			t,
			append(settings, "learning.episodes:=0", "learning.initial:="+filepath.Join(o.Directory, result.EstimatorName),
				"reference.file:="+sines(t, o.Model.Names(), elsewhere, 0.5, 1.1))...)
		logOutcome(t, unseen)
		if o.Error("learned") > o.Error("nominal_qp")/20 || unseen.Error("learned") > unseen.Error("nominal_qp")/10 ||
			o.Certificate.Tip.MaxError > 0.05 {
			t.Errorf("too little gain from learning, or the tip's bound is %g", o.Certificate.Tip.MaxError)
		}
	})
}

func TestTheShippedArmRuns(t *testing.T) {
	o := scenario.Run(t, "arm6", "learning.episodes:=1", "reference.duration:=3", "robot.tip:=tool")
	o.Proves(t, 0.02)
	if o.Error("learned") > o.Error("nominal_qp")/20 || o.Certificate.Tip.Link != "tool" {
		t.Errorf("%+v", o.Summary.Runs)
	}
}

// Two percent of such a limit, the assumed friction, would give the wrist 6000 rad/s².
func TestAStrongMotorOnALightWristIsProvedWithDefaults(t *testing.T) {
	scenario.Slow(t)
	arm := strings.NewReplacer(`effort="200"`, `effort="300"`, `izz="0.01"`, `izz="0.03"`).Replace(fixture.Chain(7))
	wrist := strings.Index(arm, `<link name="l7">`)
	light := strings.NewReplacer(`"0.01 0 0.08"`, `"0 0 0.02"`, `"2"`, `"0.3"`, `"0.02"`, `"0.001"`, `"0.03"`, `"0.001"`)
	o := scenario.Run(t, "robot.urdf:="+fixture.Write(t, "arm.urdf", arm[:wrist]+light.Replace(arm[wrist:])))
	logOutcome(t, o)
	o.Proves(t, 0.02)
}

func TestTheGearedUR5IsProvedTo8Milliradians(t *testing.T) {
	scenario.Slow(t)
	o := scenario.Run(t, "geared_ur5", "robot.urdf:="+fixture.Public(t, "urdf/erd_ur5.urdf"))
	logOutcome(t, o)
	o.Proves(t, 0.008)
}

func TestTrainingStopsAtATargetOrSaysWhatPreventsIt(t *testing.T) {
	if o := scenario.Run(
		t,
		"cable",
		"learning.episodes:=20",
		"certificate.target:=0.0075",
	); len(o.Summary.Episodes) > 10 ||
		o.Certificate.MaxError[0] > 0.0075 {
		t.Errorf("%d episodes, and the bound %v", len(o.Summary.Episodes), o.Certificate.MaxError)
	}
	out := pss(
		t,
		0,
		"run",
		"--episodes",
		"2",
		"-p",
		"certificate.target:=0.001",
		"-p",
		"assume.torque:=0.02",
		"--out",
		filepath.Join(t.TempDir(), "out"),
	)
	fixture.Mentions(t, out, "episode 2/2", "target of 0.001 was not reached")
}
