package logcheck

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"pss_control/internal/geom"
	"pss_control/internal/testkit/fixture"
	"pss_control/robot"
	"pss_control/trace"
	"pss_control/urdf"
)

// unit is a random arm: its URDF, and what it really is.
type unit struct {
	nominal, truth *robot.Model
	random         *rand.Rand
	waves          [][3][3]float64 // by joint: amplitude, frequency and phase
	centre, offset []float64
}

func between(random *rand.Rand, low, high float64) float64 { return low + (high-low)*random.Float64() }

// newUnit draws an arm whose masses, centres and inertias are each up to 30% off. Every second one is geared.
func newUnit(t testing.TB, seed uint64) *unit {
	random := rand.New(rand.NewPCG(seed, 13))
	n := []int{1, 2, 2, 3, 4, 6, 7}[seed%7]
	texts := [2]string{`<robot name="arm"><link name="l0"/>`, `<robot name="arm"><link name="l0"/>`}
	for i := 1; i <= n; i++ {
		mass, length := between(random, 3, 6)*math.Pow(0.7, float64(i)), between(random, 0.2, 0.4)
		axis := []string{"0 1 0", "1 0 0", "0 1 0", "0 0 1"}[random.IntN(4)]
		if i == 1 && n < 3 || i == 2 {
			axis = "0 1 0"
		}
		for k := range texts {
			off := func() float64 { return 1 + float64(k)*between(random, -0.3, 0.3) }
			m, inertia := mass*off(), mass*length*length/12*off()
			texts[k] += fmt.Sprintf(`<link name="l%d"><inertial><origin xyz="%g 0.01 %g"/><mass value="%g"/>
				<inertia ixx="%g" iyy="%[5]g" izz="%g"/></inertial></link>
				<joint name="j%[1]d" type="revolute"><parent link="l%[7]d"/><child link="l%[1]d"/><origin xyz="0.03 0 0.3"/>
				<axis xyz="%[8]s"/><limit lower="-3" upper="3" effort="%g" velocity="4"/></joint>`,
				i, 0.02*off(), length/2*off(), m, inertia, inertia/4, i-1, axis, 15*mass*float64(n+1-i)*0.3)
		}
	}
	return unitOf(t, random, [2]string{texts[0] + "</robot>", texts[1] + "</robot>"}, float64(seed%2))
}

// newTree draws a branching robot with prismatic and mimic joints and no limits, whose bodies are up to 30% off.
func newTree(t testing.TB, seed uint64) *unit {
	random := rand.New(rand.NewPCG(seed, 14))
	text := fixture.Tree(random, 1+int(seed%5))
	u := unitOf(t, random, [2]string{text, text}, float64(seed%2))
	for b := range u.truth.Bodies {
		scale(u.truth.Nominal.Body(b)[:], between(random, 0.7, 1.3))
	}
	return u
}

// strength is a joint's effort limit, or a usual one.
func strength(joint robot.Joint) float64 { return min(joint.Effort, 40) }

// unitOf gives the robot of the second URDF drives and a motion.
func unitOf(t testing.TB, random *rand.Rand, texts [2]string, geared float64) *unit {
	var models [2]*robot.Model
	for k, text := range texts {
		description, err := urdf.Parse(text, "arm.urdf")
		fixture.Check(t, err)
		models[k], err = robot.New(description, nil)
		fixture.Check(t, err)
	}
	u := &unit{nominal: models[0], truth: models[1], random: random,
		centre: fixture.Uniform(random, len(models[0].Joints), 0.7)}
	pace := between(random, 0.4, 1.5)
	for j, joint := range u.truth.Joints {
		u.truth.Nominal[u.truth.Rotor(j)] = geared * between(random, 0.005, 0.03) * strength(joint)
		u.truth.Nominal[u.truth.Viscous(j)] = (0.005 + 0.06*geared) * random.Float64() * strength(joint)
		u.truth.Nominal[u.truth.Coulomb(j)] = (0.005 + 0.08*geared) * random.Float64() * strength(joint)
		u.offset = append(u.offset, between(random, -0.02, 0.02)*strength(joint))
		var waves [3][3]float64
		for k := range waves {
			waves[k] = [3]float64{0.7 / float64(1+k*k), pace * between(random, 0.7, 1.3) * float64(1+k*k), 7 * random.Float64()}
		}
		u.waves = append(u.waves, waves)
	}
	return u
}

// row is a sample on its way into the log.
type row struct {
	time      float64
	q, effort []float64
}

// record logs 15 s at 100 Hz, with stiction, friction under load, noise and a coarse encoder.
func (u *unit) record(t testing.TB, before func(time float64), edit func(row)) *trace.Data {
	m, n := u.truth, len(u.centre)
	store, d := trace.NewStore(n), robot.NewDynamics(m)
	for k := range 1500 {
		r := row{float64(k) / 100, slices.Clone(u.centre), make([]float64, n)}
		at := func(time float64) (q, v, a []float64) {
			q, v, a = slices.Clone(u.centre), make([]float64, n), make([]float64, n)
			for j, waves := range u.waves {
				for _, w := range waves {
					sin, cos := math.Sincos(w[1]*time + w[2])
					q[j], v[j], a[j] = q[j]+w[0]*sin, v[j]+w[0]*w[1]*cos, a[j]-w[0]*w[1]*w[1]*sin
				}
			}
			return q, v, a
		}
		before(r.time)
		r.q, _, _ = at(r.time)
		q, v, a := at(r.time + 0.005)
		d.Pose(q)
		d.Inverse(m.Nominal, v, a, r.effort)
		for j, speed := range v {
			coulomb := m.Nominal[m.Coulomb(j)]*(1+0.3*math.Exp(-20*math.Abs(speed))) + 0.03*math.Abs(r.effort[j])
			r.effort[j] += m.Nominal[m.Viscous(j)]*speed + math.Copysign(coulomb, speed) + u.offset[j]
			r.effort[j] += 0.005 * strength(m.Joints[j]) * u.random.NormFloat64()
			r.q[j] = math.Round(r.q[j]/2e-4) * 2e-4
		}
		edit(r)
		store.Add(int64(k)*1e7, r.q, v, r.effort)
	}
	data, err := store.Snapshot()
	fixture.Check(t, err)
	return data
}

func scale(values []float64, factor float64) {
	for j := range values {
		values[j] *= factor
	}
}

// mistakes spoil a unit's log. Each returns the cause that must be named first, or nothing where it does not apply.
var mistakes = map[string]func(u *unit, before *func(float64), edit *func(row)) Cause{
	"degrees": func(_ *unit, _ *func(float64), edit *func(row)) Cause {
		*edit = func(r row) { scale(r.q, 180/math.Pi) }
		return Unit
	},
	"turns": func(_ *unit, _ *func(float64), edit *func(row)) Cause {
		*edit = func(r row) { scale(r.q, 1/(2*math.Pi)) }
		return Unit
	},
	"counts": func(_ *unit, _ *func(float64), edit *func(row)) Cause {
		*edit = func(r row) { scale(r.q, 4096/(2*math.Pi)) }
		return Unit
	},
	"currents": func(u *unit, _ *func(float64), edit *func(row)) Cause {
		constant := between(u.random, 4, 14)
		*edit = func(r row) { scale(r.effort, 1/constant) }
		return Scale
	},
	"thousandths": func(_ *unit, _ *func(float64), edit *func(row)) Cause {
		*edit = func(r row) { scale(r.effort, 1000) }
		return Scale
	},
	"all torques reversed": func(_ *unit, _ *func(float64), edit *func(row)) Cause {
		*edit = func(r row) { scale(r.effort, -1) }
		return Sign
	},
	"one torque reversed": func(u *unit, _ *func(float64), edit *func(row)) Cause {
		j := u.random.IntN(len(u.centre))
		*edit = func(r row) { r.effort[j] *= -1 }
		return Sign
	},
	"one encoder reversed": func(u *unit, _ *func(float64), edit *func(row)) Cause {
		j := u.random.IntN(len(u.centre))
		*edit = func(r row) { r.q[j] *= -1 }
		return Sign
	},
	"joints swapped": func(u *unit, _ *func(float64), edit *func(row)) Cause {
		order := u.random.Perm(len(u.centre))
		if len(order) < 2 {
			return ""
		}
		a, b := order[0], order[1]
		*edit = func(r row) { r.q[a], r.q[b], r.effort[a], r.effort[b] = r.q[b], r.q[a], r.effort[b], r.effort[a] }
		return Order
	},
	"torques swapped": func(u *unit, _ *func(float64), edit *func(row)) Cause {
		order := u.random.Perm(len(u.centre))
		if len(order) < 2 {
			return ""
		}
		*edit = func(r row) { r.effort[order[0]], r.effort[order[1]] = r.effort[order[1]], r.effort[order[0]] }
		return Order
	},
	"wall": func(u *unit, _ *func(float64), _ *func(row)) Cause {
		u.truth.Gravity = geom.Vec{X: robot.Gravity}
		return Mounting
	},
	"ceiling": func(u *unit, _ *func(float64), _ *func(row)) Cause {
		u.truth.Gravity = geom.Vec{Z: robot.Gravity}
		return Mounting
	},
	"drive adds gravity": func(u *unit, _ *func(float64), edit *func(row)) Cause {
		d, gravity := robot.NewDynamics(u.nominal), make([]float64, len(u.centre))
		*edit = func(r row) {
			d.Pose(r.q)
			d.Inverse(u.nominal.Nominal, nil, nil, gravity)
			for j := range gravity {
				r.effort[j] -= gravity[j]
			}
		}
		return DriveGravity
	},
	"load picked up": func(u *unit, before *func(float64), _ *func(row)) Cause {
		tip := u.truth.Nominal.Body(len(u.centre) - 1)
		bare := *tip
		load := robot.NewInertia(urdf.Inertial{Mass: 1, Centre: geom.Vec{Z: 0.3}}, geom.Identity())
		*before = func(time float64) {
			*tip = bare
			if time > 5 && time < 11 {
				tip.Add(1, load)
			}
		}
		return Load
	},
}

// namesScaleNext allows for one geared joint, whose small gravity torque in amperes looks like none.
func namesScaleNext(f Finding, want Cause) bool {
	return want == Scale && f.Cause == DriveGravity && strings.Contains(f.Advice, "log.torque_constant")
}

func seeds(quick, slow uint64) uint64 {
	if os.Getenv("PSS_SLOW") != "" {
		return slow
	}
	return quick
}

func TestNoCleanLogIsAccused(t *testing.T) {
	for seed := range seeds(14, 210) {
		u := newUnit(t, seed)
		if n := len(u.centre); seed%3 == 0 && n > 3 { // a tool that the URDF lacks
			tool := urdf.Inertial{Mass: 1, Centre: geom.Vec{Z: 0.2}}
			u.truth.Nominal.Body(n-1).Add(1, robot.NewInertia(tool, geom.Identity()))
		}
		for _, each := range []*unit{u, newTree(t, seed)} {
			if findings := Check(each.nominal, each.record(t, func(float64) {}, func(row) {})); findings != nil {
				t.Errorf("seed %d, %s: %v", seed, each.nominal.Description.Name, findings)
			}
		}
	}
}

// hidden is the share of some mistakes that a log may hide: in slow motion a load passes for a function
// of position, and a light wrist without friction for one with a tool.
var hidden = map[string]float64{"load picked up": 0.5, "one torque reversed": 0.05}

func TestEveryMistakeIsNamed(t *testing.T) {
	for name, spoil := range mistakes {
		tried, missed := 0, 0
		for seed := range seeds(5, 42) {
			u, before, edit := newUnit(t, seed), func(float64) {}, func(row) {}
			want := spoil(u, &before, &edit)
			if want == "" {
				continue
			}
			findings := Check(u.nominal, u.record(t, before, edit))
			tried++
			if len(findings) == 0 {
				missed++
			} else if findings[0].Cause != want && !namesScaleNext(findings[0], want) {
				t.Errorf("%s, seed %d with %d joints: %.90v", name, seed, len(u.centre), findings)
			}
		}
		if float64(missed) > hidden[name]*float64(tried) {
			t.Errorf("%s: missed %d times in %d", name, missed, tried)
		} else if missed > 0 {
			t.Logf("%s: missed %d times in %d", name, missed, tried)
		}
	}
}
