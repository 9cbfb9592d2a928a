package controller

import (
	"math"
	"testing"

	"pss_control/control"
	"pss_control/internal/testkit/fixture"
	"pss_control/robot"
)

func TestOverweightIsTheRatioOfInertias(t *testing.T) {
	model, err := robot.Load("two_link", nil)
	fixture.Check(t, err)
	light := control.NewEstimator(model)
	for i := range light.Parameters {
		light.Parameters[i] /= 3
	}
	if ratio := overweight(model, light, control.Stop(control.Rest([]float64{0.3, 1}))); math.Abs(ratio-3) > 1e-6 {
		t.Errorf("a URDF three times too heavy has the ratio %g", ratio)
	}
}
