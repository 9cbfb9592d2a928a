package learner

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"pss_control/config"
	"pss_control/control"
	"pss_control/internal/testkit/fixture"
	"pss_control/plant"
	"pss_control/robot"
	"pss_control/trace"
)

// episode records the nominal controller, with dither, on a perturbed robot.
func episode(t *testing.T, overrides ...string) (*Learner, *robot.Model, *control.Reference, *trace.Data) {
	c := config.Default()
	for _, override := range append(overrides, "safety.simulated:=true", "control.kp:=100", "control.kd:=20") {
		fixture.Check(t, c.Override(override))
	}
	m, err := robot.Load(c.Robot.URDF, nil)
	fixture.Check(t, err)
	s, err := control.NewSettings(m, c)
	fixture.Check(t, err)
	rig, err := plant.NewRig(m, c)
	fixture.Check(t, err)
	truth, err := plant.Truth(m, c)
	fixture.Check(t, err)
	r, controller, store := s.DeriveReference(m, 4), control.NewController(m, s), trace.NewStore(len(m.Joints))
	on := r.Point(0)
	rig.Place(on.Position, on.Velocity)
	for k := range 4000 {
		rig.Measure(on.Position, on.Velocity)
		controller.Step(r, float64(k)/1000, on.Position, on.Velocity, 1, control.Dither{Share: 1}, on.Acceleration)
		store.Add(int64(k)*1e6, on.Position, on.Velocity, on.Acceleration)
		_, err = rig.Advance(on.Acceleration)
		fixture.Check(t, err)
	}
	data, err := store.Snapshot()
	fixture.Check(t, err)
	return &Learner{Model: m, Base: robot.NewBase(m), Settings: s, Config: c.Learning}, truth, r, data
}

func TestRandomRobotsAreIdentifiedAndStayPhysical(t *testing.T) {
	for seed := range uint64(8) {
		random := rand.New(rand.NewPCG(seed, 5))
		l, truth, _, data := episode(t, "robot.urdf:="+fixture.Write(t, "tree.urdf", fixture.Tree(random, 1+int(seed%4))),
			"plant.coulomb:=0.1", "plant.rotor_inertia:=0.01", "plant.delay:=1")
		fit, err := l.FitStructured(t.Context(), data, 0)
		fixture.Check(t, err)
		theta := fit.Estimator.Parameters
		if got, want := l.Base.Of(
			theta,
		), l.Base.Of(
			truth.Nominal,
		); floats.Distance(got, want, math.Inf(1)) > 0.02 ||
			fit.Estimator.Delay != 0.001 {
			t.Errorf("seed %d: delay %g, and parameters\n%.3f, want\n%.3f", seed, fit.Estimator.Delay, got, want)
		}
		for b := range l.Model.Bodies {
			if robot.Factor(pseudoInertia(theta.Body(b)), 4) >= 0 || slices.Min(theta[l.Model.Rotor(0):]) < 0 {
				t.Errorf("seed %d: body %d, or friction, is not physical", seed, b)
			}
		}
	}
}

func TestTheNetworkKeepsToItsSpectralCap(t *testing.T) {
	l, _, _, data := episode(t, "robot.urdf:=pendulum", "plant.cable:=0.15")
	slope := func(limit float64) float64 {
		l.Config.Lipschitz = limit
		full, err := l.fitRigid(l.windows(resample(data))).withNetwork(t.Context())
		fixture.Check(t, err)
		y := []float64{0}
		full.network.Variation(y, []float64{0}, []float64{1e-3}, []float64{1})
		return y[0]
	}
	if free, capped := slope(200), slope(0.01); capped > free/10 {
		t.Errorf("slopes of %g, and %g under the cap", free, capped)
	}
}

func TestAimedEpisodesKeepInsideTheLimits(t *testing.T) {
	l, _, r, data := episode(t, "robot.urdf:=arm6", "exploration.reach:=0.3")
	detour := r.Detour(l.Aim(r, nil, data, slices.Repeat([]float64{0.01}, 6), 2))
	load, furthest := l.Settings.Load(robot.NewDynamics(l.Model), l.Model.Nominal, r.Duration(), detour.At), 0.0
	for at := 0.0; at < r.Duration(); at += 0.01 {
		furthest = max(furthest, floats.Distance(r.Point(at).Position, detour.Point(at).Position, math.Inf(1)))
	}
	if furthest < 0.1 || furthest > 0.3 || load.Position.Share > 0.71 || load.Speed.Share > 0.66 || load.Effort.Share > 0.61 {
		t.Errorf("it strays %g, with the load %+v", furthest, load)
	}
}

func TestThePapersSchedule(t *testing.T) {
	for episode, want := range map[int][2]float64{1: {0.01, 1}, 10: {0.99, 1}, 11: {1, 1}, 13: {1, 0.5}, 15: {1, 0}} {
		if trust, exploration := Schedule(
			config.Learning{Episodes: 15, Settle: 5},
			episode,
		); !floats.EqualApprox(
			[]float64{trust, exploration},
			want[:],
			1e-12,
		) {
			t.Errorf("episode %d: %g, %g", episode, trust, exploration)
		}
	}
}
