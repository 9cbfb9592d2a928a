package main

import (
	"bytes"
	"encoding/json"
	"math"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"pss_control/internal/testkit/fixture"
	"pss_control/learner"
	"pss_control/result"
	"pss_control/robot"
)

// decode runs a command that prints JSON.
func decode(t *testing.T, value any, args ...string) {
	t.Helper()
	var out, notes bytes.Buffer
	if execute(t.Context(), append(args, "--json"), &out, &notes) != 0 {
		t.Fatalf("pss %v: %s", args, &notes)
	}
	fixture.Check(t, json.Unmarshal(out.Bytes(), value))
}

func TestARealArmGetsItsRotorsAndItsURDFScoresAsItsEstimatorDoes(t *testing.T) {
	log, given := fixture.Public(t, "logs/tx40/1.csv"), fixture.Public(t, "logs/tx40/robot.urdf")
	learned := filepath.Join(t.TempDir(), "out")
	fixture.Mentions(t, pss(t, 0, "learn", log, "--urdf", given, "--out", learned), "rotor_inertia", "±", "Not shown", `"link_6"`)
	fixture.Mentions(t, read(t, learned, result.ReportName), "Identified parameters", "not shown by the data")
	corrected := filepath.Join(learned, result.CorrectedName)

	var before, after struct {
		Mass [][]float64 `json:"mass_matrix"`
	}
	decode(t, &before, "model", given)
	decode(t, &after, "model", corrected)
	// The reflected inertias in FIGAROH's example for this robot.
	for j, rotor := range []float64{0.362, 0.362, 0.0988, 0.0313, 0.0468, 0.0105} {
		ratio := after.Mass[j][j] / (before.Mass[j][j] + rotor)
		if !(math.Abs(math.Log2(ratio)) < 1) {
			t.Errorf("joint %d has %.2f times the published inertia", j+1, ratio)
		}
	}

	var plain, written, estimated learner.Score
	decode(t, &plain, "score", log, "--urdf", given)
	decode(t, &written, "score", log, "--urdf", corrected)
	decode(t, &estimated, "score", log, "--urdf", given, "--estimator", filepath.Join(learned, result.EstimatorName))
	if !floats.EqualApprox(written.Error, estimated.Error, 1e-6) || floats.Norm(written.Error, 2) > floats.Norm(plain.Error, 2)/3 {
		t.Errorf("errors of %.3g as given, %.3g as written and %.3g as estimated", plain.Error, written.Error, estimated.Error)
	}
}

func TestPinocchioAndMuJoCoLoadACorrectedURDF(t *testing.T) {
	python := fixture.Python(t)
	m, err := robot.Load(fixture.Write(t, "chain.urdf", fixture.Chain(2)), nil)
	fixture.Check(t, err)
	values := robot.Values{Theta: slices.Clone(m.Nominal), Drives: []robot.Drive{{}, {Weights: robot.Weights{0.3}}}, Delay: 0.002}
	copy(values.Theta[m.Rotor(0):], []float64{0.5, 0.1, 0.2, 0.7, 0.3, 0.4})
	corrected := fixture.Write(t, "corrected.urdf", m.Describe(values))
	text, err := exec.Command(python, "-B", filepath.Join(fixture.Root(), "bench", "load_corrected.py"), corrected).Output()
	fixture.Check(t, err)
	var theirs map[string][]float64
	fixture.Check(t, json.Unmarshal(text, &theirs))
	d, mass := robot.NewDynamics(m), make([]float64, 4)
	d.Pose([]float64{0, 0})
	d.Mass(values.Theta, mass)
	for name, want := range map[string][]float64{"pinocchio": mass, "mujoco": mass, "damping": {0.1, 0.3}, "friction": {0.2, 0.4}} {
		if !floats.EqualApprox(theirs[name], want, 1e-8) {
			t.Errorf("%s: %v, want %v", name, theirs[name], want)
		}
	}
}
