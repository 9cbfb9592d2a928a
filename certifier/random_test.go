package certifier_test

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"testing"

	"gonum.org/v1/gonum/floats"

	"pss_control/certifier"
	"pss_control/control"
	"pss_control/internal/testkit/fixture"
	"pss_control/internal/testkit/scenario"
	"pss_control/plant"
	"pss_control/trace"
)

// Random trees, at corners of the tolerance, recorded under the worst torque, noise and delay allowed.
func TestTheTrueRobotIsNeverExcluded(t *testing.T) {
	tightest := make([]float64, 6)
	for seed := range uint64(24) {
		random := rand.New(rand.NewPCG(seed, 3))
		settings := []string{
			"robot.urdf:=" + fixture.Write(t, "tree.urdf", fixture.Tree(random, 1+int(seed%3))),
			"reference.duration:=1.5",
			"control.kp:=100",
			"control.kd:=20",
			"plant.perturbation:=0.3",
			fmt.Sprint("seed:=", seed),
			"plant.coulomb:=0.05",
			"assume.coulomb:=0.1",
			"assume.torque:=0.01",
		}
		if seed%2 == 1 {
			settings = append(settings, "assume.position_error:=0.0003", "assume.velocity_error:=0.01",
				"assume.delay:=0.0015", "assume.delay_min:=0.0005")
		}
		if seed%3 == 0 { // positions that are far better than the velocities, for triangular windows
			settings = append(settings, "assume.position_error:=0.00002", "assume.velocity_error:=0.02")
		}
		if seed%4 >= 2 {
			settings = append(settings, "assume.residual:=0.1", "assume.residual_slope:=0.3", "assume.period:=0.002")
		}
		c := scenario.Config(t, settings...)
		x := scenario.Experiment(t, c)
		truth, err := plant.Truth(x.Model, c)
		fixture.Check(t, err)
		p := x.Problem(&control.Estimator{Kind: control.Structured, Parameters: truth.Nominal})
		a := &adversary{Problem: &p, robot: truth, random: random, side: float64(seed%3) - 1, data: trace.NewStore(len(truth.Joints))}
		if seed%4 >= 2 {
			a.residual = func(_ int, q float64) float64 { return 0.1 * math.Sin(3*q) }
		}
		a.data.From(trace.Provenance{Origin: trace.Simulator})
		fixture.Check(t, a.run(x.Reference, func(float64, []float64, []float64) {}))
		data, err := a.data.Snapshot()
		fixture.Check(t, err)
		verdict, set, err := p.Certify(t.Context(), data)
		fixture.Check(t, err)
		if set == nil || !set.Robots().Contains(truth.Nominal) {
			t.Fatalf("seed %d: the true robot was excluded: %s", seed, verdict.Reason)
		}
		for _, slab := range set.Robots().Slabs { // Lemma 1, against the true parameters
			off := math.Abs(floats.Dot(slab.Row, x.Base.Of(truth.Nominal)) - slab.Torque.Centre())
			if off > slab.Torque.Radius()+p.Assume.Residual[slab.Joint] {
				t.Fatalf("seed %d: a slab of shape %d at sample %d is %g off, and %g wide", seed, slab.Shape, slab.Sample,
					off, slab.Torque.Radius())
			}
			if a.residual == nil {
				tightest[slab.Shape] = max(tightest[slab.Shape], off/slab.Torque.Radius())
			}
		}
	}
	t.Logf("by shape of window, the truth used at most %.2f of a slab", tightest)
	if slices.Min(tightest) < 0.3 {
		t.Error("some windows are far wider than they need be")
	}
}

// randomSettings draws a robot, its loop and its gains. Each fault is there about half of the time.
func randomSettings(t *testing.T, random *rand.Rand) []string {
	between := func(low, high float64) float64 { return control.Round(low*math.Pow(high/low, random.Float64()), 3) }
	period, frequency := []float64{0.001, 0.002, 0.004}[random.IntN(3)], between(10, 50)
	set := func(name string, value float64) string { return fmt.Sprint(name, ":=", value) }
	settings := []string{
		"robot.urdf:=" + fixture.Write(t, "tree.urdf", fixture.Tree(random, 1+random.IntN(3))),
		"reference.duration:=1.5",
		"plant.perturbation:=0.2",
		"control.effort_limit:=1000",
		"assume.viscous:=2",
		"assume.coulomb:=0.1",
		set("seed", float64(random.IntN(1e5))),
		set("control.rate", 1/period),
		set("assume.torque", between(0.001, 0.03)),
		set("control.kp", frequency*frequency),
		set("control.kd", frequency*between(1.2, 2.5)),
		set("assume.start_error", between(1e-5, 3e-3)),
	}
	delay := between(0.2, 2) * period
	for _, fault := range [][]string{
		{set("plant.coulomb", between(0.005, 0.1)), set("plant.viscous", between(0.01, 0.5))},
		{set("assume.position_error", between(1e-6, 1e-4)), set("assume.velocity_error", between(1e-4, 1e-2))},
		{set("assume.delay", delay), set("assume.delay_min", delay*float64(random.IntN(3))/2)},
		{set("assume.period", period*between(1.01, 1.3))},
		{set("assume.loss", between(0.005, 0.05)), set("assume.gap", period*between(1, 4))},
		{set("control.velocity_filter", between(0.05, 0.3)/frequency)},
		{set("assume.drive_gain", between(0.001, 0.02))},
	} {
		if random.IntN(2) == 0 {
			settings = append(settings, fault...)
		}
	}
	return settings
}

// randomCampaign records a random robot under the adversary, and certifies a slightly wrong estimator. It may return nil.
func randomCampaign(t *testing.T, random *rand.Rand) *campaign {
	given := scenario.Config(t, randomSettings(t, random)...)
	x := scenario.Experiment(t, given)
	truth, err := plant.Truth(x.Model, given)
	fixture.Check(t, err)
	estimator := &control.Estimator{Kind: control.Structured, Parameters: slices.Clone(truth.Nominal), Delay: given.Assume.DelayMin}
	floats.Scale(1+0.002*random.NormFloat64(), estimator.Parameters)
	c := &campaign{problem: x.Problem(estimator), truth: truth}
	recorded, store := c.problem, trace.NewStore(len(truth.Joints))
	recorded.Assume.DriveGain = 0 // which is between the log and the certified run
	store.From(trace.Provenance{Origin: trace.Simulator})
	a := &adversary{Problem: &recorded, robot: truth, random: random, data: store}
	if a.run(x.Reference, func(float64, []float64, []float64) {}) != nil { // the gains are unstable
		return nil
	}
	c.data, err = store.Snapshot()
	fixture.Check(t, err)
	c.proved, c.set, err = c.problem.Certify(t.Context(), c.data)
	fixture.Check(t, err)
	if c.proved.Status != certifier.Proved {
		t.Log(c.proved.Code)
		return nil
	}
	return c
}

// PSS_FALSIFY sets the number of proved cases.
func TestNoRandomRobotLeavesItsFunnel(t *testing.T) {
	cases, _ := strconv.Atoi(os.Getenv("PSS_FALSIFY"))
	cases = cmp.Or(cases, 12)
	proved, closest, seed := 0, 0.0, uint64(0)
	for ; proved < cases && seed < uint64(5*cases); seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			c := randomCampaign(t, rand.New(rand.NewPCG(seed, 11)))
			if c == nil {
				return
			}
			found := c.attack(t, c.proved, 4)
			proved, closest = proved+1, max(closest, found.error)
			if found.violations > 0 || !c.set.Robots().Contains(c.truth.Nominal) {
				t.Errorf("%+v, and the set holds the true robot: %t", found, c.set.Robots().Contains(c.truth.Nominal))
			}
		})
	}
	t.Logf("%d of %d robots were proved; after 0.5 s, the closest run came to %.0f%% of its funnel", proved, seed, 100*closest)
	if proved < cases {
		t.Fail()
	}
}
