//go:build gazebo

package plant

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"

	"pss_control/internal/testkit/fixture"
	"pss_control/robot"
)

const gazeboPeriod = 1e-3

// awkwardURDF has hostile names, a massless link, a point mass, a branch, a slide,
// an inertia that breaks the triangle inequality, and limits that must not act.
const awkwardURDF = `<robot name="a &amp; b"><link name="world"/><link name="base"/>
<link name="mass"><inertial><origin xyz="0.3 0.1 0"/><mass value="1"/><inertia ixx="0" iyy="0" izz="0"/></inertial></link>
<link name="impossible"><inertial><origin xyz="0 0.1 0.2" rpy="1 2 3"/><mass value="2"/>
  <inertia ixx="0.01" iyy="0.02" izz="0.2"/></inertial></link>
<link name="slider"><inertial><mass value="0.5"/><inertia ixx="0.01" iyy="0.01" izz="0.01"/></inertial></link>
<joint name="a &lt;%b%&gt; &quot;" type="continuous"><parent link="world"/><child link="base"/>
  <origin rpy="0 1.5707963 0"/><axis xyz="0 0 1"/></joint>
<joint name="é::/@" type="revolute"><parent link="base"/><child link="mass"/><origin xyz="0.1 0 0"/><axis xyz="0 1 0"/>
  <limit lower="-0.01" upper="0.01" effort="0.01" velocity="0.01"/></joint>
<joint name="è::/@" type="continuous"><parent link="base"/><child link="impossible"/><axis xyz="1 0 0"/></joint>
<joint name="world" type="prismatic"><parent link="impossible"/><child link="slider"/><axis xyz="0 1 1"/>
  <limit lower="0" upper="0.01" effort="1" velocity="1"/></joint>
</robot>`

// gazeboModel loads a shipped description, or the text of one.
func gazeboModel(t testing.TB, description string) *robot.Model {
	t.Helper()
	if strings.HasPrefix(description, "<") {
		description = fixture.Write(t, "robot.urdf", description)
	}
	m, err := robot.Load(description, nil)
	fixture.Check(t, err)
	return m
}

func startGazebo(t testing.TB, m *robot.Model, q []float64, period float64) Engine {
	t.Helper()
	engine, err := NewGazebo(m, q, period, false)
	fixture.Check(t, err)
	t.Cleanup(func() { fixture.Check(t, engine.Close()) })
	return engine
}

// randomTree returns the first random robot that has, or has no, mimic joints.
func randomTree(t testing.TB, mimics bool) *robot.Model {
	for random := rand.New(rand.NewPCG(3, 4)); ; {
		if m := gazeboModel(t, fixture.Tree(random, 9)); len(m.Bodies) > len(m.Joints) == mimics {
			return m
		}
	}
}

func stateOf(engine Engine, n int) (q, v []float64) {
	q, v = make([]float64, n), make([]float64, n)
	engine.State(q, v)
	return q, v
}

func distance(a, b []float64) float64 { return floats.Distance(a, b, math.Inf(1)) }

// eulerTorque returns the torque that a step of semi-implicit Euler from (q, v) to the velocity next implies.
func eulerTorque(d *robot.Dynamics, h float64, q, v, next []float64) []float64 {
	a, torque := floats.SubTo(make([]float64, len(q)), next, v), make([]float64, len(q))
	floats.Scale(1/h, a)
	d.Pose(q)
	d.Inverse(d.Nominal, v, a, torque)
	for j := range torque {
		torque[j] += d.Nominal[d.Viscous(j)] * next[j]
	}
	return torque
}

// Each step is checked against the torque of that very step, which is drawn afresh: a late one cannot hide.
func TestGazeboFollowsTheDynamics(t *testing.T) {
	geared := gazeboModel(t, "two_link")
	geared.Nominal[geared.Rotor(0)], geared.Nominal[geared.Viscous(1)] = 0.3, 0.05
	geared.Nominal.Body(1).Add(0.2, *geared.Nominal.Body(1))
	for name, test := range map[string]struct {
		model *robot.Model
		h     float64
	}{
		"pendulum": {gazeboModel(t, "pendulum_true"), gazeboPeriod},
		"two_link": {geared, 1.0 / 1500},
		"arm6":     {gazeboModel(t, "arm6"), gazeboPeriod},
		"tree":     {randomTree(t, false), gazeboPeriod},
		"awkward":  {gazeboModel(t, awkwardURDF), gazeboPeriod},
	} {
		t.Run(name, func(t *testing.T) {
			m, n, h := test.model, len(test.model.Joints), nanoseconds(test.h).Seconds()
			for j := range n {
				m.Nominal[m.Coulomb(j)] = 0
			}
			random, d := rand.New(rand.NewPCG(1, 2)), robot.NewDynamics(m)
			start := fixture.Uniform(random, n, 1)
			engine, builtin := startGazebo(t, m, start, test.h), NewBuiltin(m, start)
			q, v := stateOf(engine, n)
			if !slices.Equal(q, start) || floats.Norm(v, 1) != 0 {
				t.Fatalf("starts at %v with velocity %v, and not at rest at %v", q, v, start)
			}
			const steps = 300
			var fastest float64
			for k := range steps {
				torque := make([]float64, n)
				d.Pose(start)
				d.Inverse(m.Nominal, nil, fixture.Uniform(random, n, 20), torque)
				floats.Scale(0.9, torque)
				fixture.Check(t, engine.Step(h, torque))
				fixture.Check(t, builtin.Step(h, torque))
				nextQ, nextV := stateOf(engine, n)
				if implied := eulerTorque(d, h, q, v, nextV); distance(implied, torque) > 1e-6 {
					t.Fatalf("step %d moved as under %v, and not %v", k, implied, torque)
				}
				floats.AddScaled(q, h, nextV)
				if distance(q, nextQ) > 1e-12 {
					t.Fatalf("step %d ends at %v, but its velocity leads to %v", k, nextQ, q)
				}
				q, v, fastest = nextQ, nextV, max(fastest, floats.Norm(nextV, math.Inf(1)))
			}
			// Euler's position leads by half a step; twice that leaves room for its error in velocity.
			exactQ, exactV := stateOf(builtin, n)
			if distance(q, exactQ) > h*fastest || distance(v, exactV) > 0.02*fastest {
				t.Errorf("Gazebo ends at %v, %v and the built-in simulator at %v, %v", q, v, exactQ, exactV)
			}
		})
	}
}

func TestGazeboSticksAndSlips(t *testing.T) {
	m, start := gazeboModel(t, "pendulum_true"), []float64{math.Pi}
	m.Nominal[m.Coulomb(0)], m.Nominal[m.Viscous(0)] = 0.1, 0.02
	engine, builtin := startGazebo(t, m, start, gazeboPeriod), NewBuiltin(m, start)
	for _, torque := range []float64{0.08, 0.5, -0.5} {
		for range 200 {
			fixture.Check(t, engine.Step(gazeboPeriod, []float64{torque}))
			fixture.Check(t, builtin.Step(gazeboPeriod, []float64{torque}))
		}
		q, v := stateOf(engine, 1)
		exactQ, exactV := stateOf(builtin, 1)
		if stuck := distance(q, start) < 1e-6; stuck != (torque == 0.08) || distance(q, exactQ) > 1e-3 || distance(v, exactV) > 5e-3 {
			t.Errorf("under %g N·m, Gazebo reaches %v, %v and the built-in simulator %v, %v", torque, q, v, exactQ, exactV)
		}
	}
}

// Gazebo's samples are those of a continuous pendulum with small errors of measurement and torque, which a
// certificate can assume. That pendulum has Gazebo's velocity, interpolated linearly, so its position is q − h·v/2.
func TestGazeboIsNearAContinuousPendulum(t *testing.T) {
	const h = gazeboPeriod
	m, random := gazeboModel(t, "pendulum_true"), rand.New(rand.NewPCG(5, 6))
	engine, d := startGazebo(t, m, []float64{1}, h), robot.NewDynamics(m)
	needed := func(q, a float64) float64 {
		var torque [1]float64
		d.Pose([]float64{q})
		d.Inverse(m.Nominal, nil, []float64{a}, torque[:])
		return torque[0]
	}
	var dither, positionError, extraTorque, stepQ, stepV float64
	for k := range 5000 {
		if k%20 == 0 {
			dither = fixture.Uniform(random, 1, 10)[0]
		}
		q, v := stateOf(engine, 1)
		sin, cos := math.Sincos(2 * h * float64(k))
		torque := []float64{needed(q[0], dither-4*cos+45*(cos-q[0])+14*(-2*sin-v[0]))}
		fixture.Check(t, engine.Step(h, torque))
		nextQ, nextV := stateOf(engine, 1)
		a := (nextV[0] - v[0]) / h
		for _, s := range []float64{0, h / 2, h} {
			extraTorque = max(extraTorque, math.Abs(needed(q[0]+(s-h/2)*v[0]+a*s*s/2, a)-torque[0]))
		}
		positionError = max(positionError, math.Abs(h*nextV[0]/2))
		builtin := NewBuiltin(m, q)
		builtin.Place(q, v)
		fixture.Check(t, builtin.Step(h, torque))
		exactQ, exactV := stateOf(builtin, 1)
		stepQ, stepV = max(stepQ, distance(nextQ, exactQ)), max(stepV, distance(nextV, exactV))
	}
	found := fmt.Sprintf(
		"position error %.3g rad and extra torque %.3g N·m; one step errs by %.3g rad and %.3g rad/s",
		positionError,
		extraTorque,
		stepQ,
		stepV,
	)
	t.Log(found)
	if positionError > 1.5e-3 || extraTorque > 2e-3 {
		t.Error("that is more than 0.0015 rad or 0.002 N·m")
	}
}

func TestGazeboRefusesWhatItCannotSimulate(t *testing.T) {
	m := randomTree(t, true)
	_, err := NewGazebo(m, m.Home(), gazeboPeriod, false)
	fixture.Fails(t, err, `mimics "j1"`, "robot.locked")

	m = gazeboModel(t, "two_link")
	_, err = NewGazebo(m, m.Home(), 0, false)
	fixture.Fails(t, err, "period")

	engine := startGazebo(t, m, m.Home(), gazeboPeriod)
	fixture.Fails(t, engine.Step(2*gazeboPeriod, []float64{0, 0}), "steps by 1ms")
	fixture.Fails(t, engine.Step(gazeboPeriod, []float64{0, math.NaN()}), "diverged")
	fixture.Fails(t, engine.Step(gazeboPeriod, []float64{0}), "2 joints")

	m.Nominal[m.Rotor(1)] = 0.1
	_, err = NewGazebo(m, m.Home(), gazeboPeriod, false)
	fixture.Fails(t, err, m.Joints[1].Name, "rotor inertia")
}

func BenchmarkGazeboStep(b *testing.B) {
	for _, name := range []string{"pendulum_true", "arm6"} {
		b.Run(name, func(b *testing.B) {
			m := gazeboModel(b, name)
			engine, d := startGazebo(b, m, m.Home(), gazeboPeriod), robot.NewDynamics(m)
			q, v := stateOf(engine, len(m.Joints))
			torque := make([]float64, len(q))
			fixture.Check(b, engine.Step(gazeboPeriod, torque)) // connects to the service
			for b.Loop() {
				// Hold against gravity: under Euler's method, an arm left to fall gains energy until it diverges.
				engine.State(q, v)
				d.Pose(q)
				d.Inverse(m.Nominal, v, nil, torque)
				fixture.Check(b, engine.Step(gazeboPeriod, torque))
			}
			b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "steps/s")
		})
	}
}
