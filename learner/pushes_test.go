package learner

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"pss_control/internal/testkit/fixture"
	"pss_control/robot"
	"pss_control/trace"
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
	for i, q := range fit.Estimator.Identified.Base {
		within(t, q.Name, q.Learned, base.Of(truth.Nominal)[i], 0.02)
	}
	for j := range 2 {
		within(t, "friction", fit.Estimator.Parameters[truth.Coulomb(j)], 1, 0.05)
	}
}

// The torque jumps once and then stays at its limit, while a hand moves the arm. A robot without mass would fit that.
func TestAnArmThatIsOnlyMovedByHandTeachesNothing(t *testing.T) {
	calls := 0
	_, fit := (&bench{noise: 0.004, extra: func(j int, _, v []float64, load float64) float64 {
		calls++
		return 0.9*float64(min(calls/100, 1)) + 0.02*v[j] - load
	}}).fit(t)
	if fit.Rejected == "" {
		t.Errorf("the fit was accepted: %v", fit.Estimator.Parameters)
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

// The sensor reads at a fifth of the controller's rate, and the torque jumps unseen in every second of its steps.
func TestASlowSensorsBadGuessesDoNotBendTheFriction(t *testing.T) {
	const every, steps, period = 5, 5000, 0.004
	m, err := robot.Load("two_link", nil)
	fixture.Check(t, err)
	random, store := rand.New(rand.NewPCG(5, 5)), trace.NewStore(2)
	truth := slices.Clone(m.Nominal)
	truth[m.Viscous(0)], truth[m.Viscous(1)], truth[m.Coulomb(0)], truth[m.Coulomb(1)] = 0.2, 0.1, 0, 0
	d, q, v, dither := robot.NewDynamics(m), make([]float64, 2), make([]float64, 2), make([]float64, 2)
	var states [][3][]float64
	for k := range steps {
		if k%(2*every) == 0 {
			dither = fixture.Uniform(random, 2, 8)
		}
		a, torque, next := make([]float64, 2), make([]float64, 2), make([]float64, 2)
		for j := range a {
			a[j] = dither[j] - 9*(q[j]-math.Sin((1+0.7*float64(j))*float64(k)*period)) - 3*v[j]
			next[j] = v[j] + period*a[j]
		}
		d.Pose(q)
		d.Inverse(truth, v, a, torque)
		for j := range torque {
			torque[j] += truth[m.Viscous(j)] * v[j]
		}
		states = append(states, [3][]float64{slices.Clone(q), v, torque})
		for j := range q {
			q[j] += period * (v[j] + next[j]) / 2
		}
		v = next
	}
	for k := 0; k+every < steps; k += every {
		now, later := states[k], states[k+every]
		guess := []float64{(now[2][0] + later[2][0]) / 2, (now[2][1] + later[2][1]) / 2}
		store.Add(int64(float64(k)*period*1e9+0.5), now[0], now[1], guess)
		store.Bridge()
	}
	data, err := store.Snapshot()
	fixture.Check(t, err)
	fit, err := learnerFor(t, m).FitStructured(t.Context(), data, 0)
	fixture.Check(t, err)
	for j := range 2 {
		within(t, "viscous friction", fit.Estimator.Parameters[m.Viscous(j)], truth[m.Viscous(j)], 0.01)
	}
}
