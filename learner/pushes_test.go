package learner

import (
	"math"
	"testing"

	"pss_control/robot"
)

func TestPushesFromOutsideDoNotBendTheFit(t *testing.T) {
	calls := 0
	truth, fit := (&bench{noise: 0.05, extra: func(j int, q, v []float64, load float64) float64 {
		now, push := float64(calls/2)*benchPeriod, 0.0
		calls++
		if math.Mod(now, 3.7) < 0.4 {
			push = 12
		}
		return plainFriction(j, q, v, load) + push
	}}).fit(t)
	if fit.Rejected != "" {
		t.Fatal(fit.Rejected)
	}
	base := robot.NewBase(truth)
	for i, q := range fit.Identified.Base {
		within(t, q.Name, q.Learned, base.Of(truth.Nominal)[i], 0.02)
	}
	for j := range 2 {
		within(t, "friction", fit.Estimator.Parameters[truth.Coulomb(j)], 1, 0.05)
	}
}

func TestATorqueThatRepeatsTwiceInATurnIsWrittenAsHarmonics(t *testing.T) {
	sensor := func(position float64) float64 { return 0.4 * math.Sin(2*position+0.5) }
	_, fit := (&bench{noise: 0.1, extra: func(j int, q, v []float64, load float64) float64 {
		return plainFriction(j, q, v, load) + float64(j)*sensor(q[j])
	}}).fit(t)
	if weight(fit.Estimator.Drive(1), "harmonic_2_sine") == 0 || weight(fit.Estimator.Drive(0), "harmonic_2_sine") != 0 {
		t.Fatalf("the drives are %+v", fit.Estimator.Drives)
	}
	for _, position := range []float64{-0.5, 0, 0.5} {
		learned := fit.Estimator.Drive(1).Sum(robot.Steady, robot.JointMotion{Position: position})
		within(t, "the sensor's error", learned, sensor(position), 0.03)
	}
}

func TestWhatOnlyTheValidationDataShowIsLearned(t *testing.T) {
	truth, fit := (&bench{extra: plainFriction, noise: 0.05, frozenUntil: 0.75 * benchSeconds}).fit(t)
	if fit.Rejected != "" {
		t.Fatal(fit.Rejected)
	}
	within(t, "the late joint's friction", fit.Estimator.Parameters[truth.Coulomb(1)], 1, 0.05)
}
