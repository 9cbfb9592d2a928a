package main

import (
	"path/filepath"
	"testing"

	"pss_control/internal/testkit/fixture"
	"pss_control/result"
	"pss_control/robot"
)

func TestARunShowsAndStoresWhatItIdentified(t *testing.T) {
	directory := filepath.Join(t.TempDir(), "out")
	fixture.Mentions(t, pss(t, 0, "run", "--episodes", "1", "--out", directory), "proved bound,", "learned model", " mrad")
	// The true pendulum has 0.23005 kg at 0.62386 m, and so 0.08954 kg·m².
	fixture.Mentions(t, read(t, directory, result.ReportName), "Identified parameters", "0.0895", "±")
	corrected, err := robot.Load(filepath.Join(directory, result.CorrectedName), nil)
	fixture.Check(t, err)
	dynamics, inertia := robot.NewDynamics(corrected), []float64{0}
	dynamics.Pose([]float64{0})
	dynamics.Mass(corrected.Nominal, inertia)
	if inertia[0] < 0.0894 || inertia[0] > 0.0897 {
		t.Errorf("corrected.urdf has an inertia of %g", inertia[0])
	}
}
