package robot

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"pss_control/internal/geom"
	"pss_control/internal/testkit/fixture"
	"pss_control/urdf"
)

func parse(t testing.TB, text string, locked ...string) (*Model, error) {
	description, err := urdf.Parse(text, "test.urdf")
	if err != nil {
		return nil, err
	}
	return New(description, locked)
}

// eachTree runs a property on seeded random robots, with friction and rotor inertia.
func eachTree(t *testing.T, property func(d *Dynamics, n int, random *rand.Rand)) {
	for seed := range uint64(40) {
		random := rand.New(rand.NewPCG(seed, 0))
		m, err := parse(t, fixture.Tree(random, 1+random.IntN(6)))
		fixture.Check(t, err)
		for j := range m.Joints {
			m.Nominal[m.Rotor(j)] = 0.01
		}
		property(NewDynamics(m), len(m.Joints), random)
	}
}

func near(t *testing.T, what string, got, want []float64, tolerance float64) {
	t.Helper()
	if !(floats.Distance(got, want, math.Inf(1)) <= tolerance) {
		t.Fatalf("%s:\n got %v\nwant %v", what, got, want)
	}
}

func step(x []float64, s float64, direction []float64) []float64 {
	return floats.AddScaledTo(make([]float64, len(x)), x, s, direction)
}

func inverse(d *Dynamics, q, v, a []float64) []float64 {
	torque := make([]float64, len(q))
	d.Pose(q)
	d.Inverse(d.Nominal, v, a, torque)
	return torque
}

func TestAgreesWithPinocchio(t *testing.T) {
	text, err := os.ReadFile(fixture.Public(t, "dynamics.json"))
	fixture.Check(t, err)
	var files map[string]struct {
		Joints []string
		Cases  []struct {
			Position, Velocity, Bias []float64
			Mass                     [][]float64 `json:"mass_matrix"`
		}
	}
	fixture.Check(t, json.Unmarshal(text, &files))
	for file, want := range files {
		m, err := Load(fixture.Public(t, "urdf/"+file), nil)
		fixture.Check(t, err)
		if !slices.Equal(m.Names(), want.Joints) {
			t.Fatalf("%s: joints %v, want %v", file, m.Names(), want.Joints)
		}
		d, mass := NewDynamics(m), make([]float64, len(m.Joints)*len(m.Joints))
		for _, c := range want.Cases {
			near(t, file+" bias", inverse(d, c.Position, c.Velocity, nil), c.Bias, 1e-9)
			d.Mass(m.Nominal, mass)
			near(t, file+" mass", mass, slices.Concat(c.Mass...), 1e-9)
		}
	}
}

// lagrangian is kinetic less potential energy, from the links' frames alone.
func lagrangian(d *Dynamics, q, v []float64) (sum float64) {
	const h = 1e-4
	frame := func(s float64, b int, part Part) geom.Frame {
		d.Pose(step(q, s, v))
		return d.Frame(b).Then(part.Frame)
	}
	for b, body := range d.Bodies {
		for _, part := range body.Parts {
			link, before, now, after := part.Link, frame(-h, b, part), frame(0, b, part), frame(h, b, part)
			speed := after.Point(link.Centre).Sub(before.Point(link.Centre)).Scale(0.5 / h)
			back := now.Rotation.T()
			skew := back.Mul(geom.Sum(after.Rotation, -1, before.Rotation))
			w := geom.Vec{X: skew.Z.Y, Y: skew.X.Z, Z: skew.Y.X}.Scale(0.5 / h)
			sum += link.Mass*(speed.Dot(speed)/2-Gravity*now.Point(link.Centre).Z) + w.Dot(link.Inertia.Apply(w))/2
		}
	}
	for j := range v {
		sum += d.Nominal[d.Rotor(j)] * v[j] * v[j] / 2
	}
	return sum
}

func TestInverseSolvesLagrangesEquations(t *testing.T) {
	eachTree(t, func(d *Dynamics, n int, random *rand.Rand) {
		q, v, a := fixture.Uniform(random, n, 1), fixture.Uniform(random, n, 1), fixture.Uniform(random, n, 1)
		want := make([]float64, n)
		const h = 1e-3
		for j := range n {
			unit := make([]float64, n)
			unit[j] = 1
			momentum := func(s float64) float64 {
				at, moving := step(q, s, v), step(v, s, a)
				return lagrangian(d, at, step(moving, 0.5, unit)) - lagrangian(d, at, step(moving, -0.5, unit))
			}
			want[j] = (momentum(h) - momentum(-h) - lagrangian(d, step(q, h, unit), v) + lagrangian(d, step(q, -h, unit), v)) / (2 * h)
		}
		torque := inverse(d, q, v, a)
		near(t, "torque", torque, want, 1e-3)
		back := make([]float64, n)
		d.Forward(d.Nominal, v, torque, back)
		near(t, "forward dynamics", back, a, 1e-9)
	})
}

func TestRegressorAndBaseGiveTheTorque(t *testing.T) {
	eachTree(t, func(d *Dynamics, n int, random *rand.Rand) {
		base, width := NewBase(d.Model), len(d.Nominal)
		copy(d.Nominal, fixture.Uniform(random, width, 1))
		q, v, a := fixture.Uniform(random, n, 3), fixture.Uniform(random, n, 3), fixture.Uniform(random, n, 3)
		want, y := inverse(d, q, v, a), make([]float64, n*width)
		d.Regressor(v, a, y)
		picked := make([]float64, len(base.Columns))
		for j := range n {
			row := y[j*width : (j+1)*width]
			base.Pick(picked, row)
			torque := want[j] + d.Nominal[d.Viscous(j)]*v[j]
			near(t, "Y·θ", []float64{floats.Dot(row, d.Nominal), floats.Dot(picked, base.Of(d.Nominal))}, []float64{torque, torque}, 1e-9)
		}
	})
}

func TestBalanceGivesTheImpulse(t *testing.T) {
	eachTree(t, func(d *Dynamics, n int, random *rand.Rand) {
		q, v, a := fixture.Uniform(random, n, 1), fixture.Uniform(random, n, 1), fixture.Uniform(random, n, 3)
		at := func(s float64) ([]float64, []float64) { return step(step(q, s, v), s*s/2, a), step(v, s, a) }
		const h = 1e-3
		balance, rows, impulse := NewBalance(d.Model), make([]float64, n*len(d.Nominal)), make([]float64, n)
		balance.Start(q, v)
		balance.AddRows(rows, -1)
		for k := range 100 {
			position, velocity := at((float64(k) + 0.5) * h)
			for j, torque := range inverse(d, position, velocity, a) {
				impulse[j] += h * (torque + d.Nominal[d.Viscous(j)]*velocity[j])
			}
			position, velocity = at(float64(k+1) * h)
			balance.Step(h, position, velocity)
		}
		balance.AddRows(rows, 1)
		got := make([]float64, n)
		MulAdd(got, 1, rows, d.Nominal)
		near(t, "impulse", got, impulse, 1e-4)
	})
}

// The majorants must dominate divided differences, which are derivatives somewhere in the region.
func TestMajorantBoundsEveryDerivative(t *testing.T) {
	eachTree(t, func(d *Dynamics, n int, random *rand.Rand) {
		majorant, norms, balance := NewMajorant(d.Model), NewNorms(d.Model, d.Nominal), NewBalance(d.Model)
		for range 20 {
			x, wide, narrow := fixture.Uniform(random, 3*n, 2), fixture.Uniform(random, 3*n, 0.05), fixture.Uniform(random, 3*n, 0.05)
			spans := make([]Span, 3*n)
			for i := range spans {
				spans[i] = Span{math.Abs(x[i]) + math.Abs(wide[i]) + math.Abs(narrow[i]), math.Abs(wide[i]), math.Abs(narrow[i])}
			}
			bounds := make([]Jet, 3*n)
			majorant.Region(spans[:n], spans[n:2*n], spans[2*n:])
			majorant.Inverse(norms, bounds[:n])
			majorant.Lagrange(norms, bounds[n:2*n], bounds[2*n:], spans[n:2*n])
			f := func(s, r float64) []float64 {
				at, mass, out := step(step(x, s, wide), r, narrow), make([]float64, n*n), make([]float64, 2*n)
				torque := inverse(d, at[:n], at[n:2*n], at[2*n:])
				d.Mass(d.Nominal, mass)
				MulAdd(out[:n], 1, mass, at[n:2*n])
				balance.Start(at[:n], at[n:2*n])
				MulAdd(out[n:], 1, balance.force, d.Nominal)
				return append(torque, out...)
			}
			a0, b0, c0, a1, b1, c1 := f(-1, 0), f(0, 0), f(1, 0), f(-1, 1), f(0, 1), f(1, 1)
			for i, bound := range bounds {
				curve0, curve1 := (a0[i]-2*b0[i]+c0[i])/2, (a1[i]-2*b1[i]+c1[i])/2
				seen := []float64{b0[i], c0[i] - b0[i], curve0, b1[i] - b0[i], c1[i] - b1[i] - c0[i] + b0[i], curve1 - curve0}
				for k, limit := range []float64{bound.F, bound.X, bound.XX, bound.Y, bound.XY, bound.XXY} {
					if math.Abs(seen[k]) > limit+1e-12 {
						t.Fatalf("output %d, term %d: %g exceeds its bound %g", i, k, seen[k], limit)
					}
				}
			}
		}
	})
}

func TestLockedJointIsFixedAtZero(t *testing.T) {
	free, err := Load("two_link", nil)
	fixture.Check(t, err)
	locked, err := Load("two_link", []string{"elbow"})
	fixture.Check(t, err)
	near(t, "torque", inverse(NewDynamics(locked), []float64{0.4}, []float64{1}, []float64{2}),
		inverse(NewDynamics(free), []float64{0.4, 0}, []float64{1, 0}, []float64{2, 0})[:1], 1e-12)
	_, err = Load("two_link", []string{"elbo"})
	fixture.Fails(t, err, `"elbow"`)
}

func TestLinkWithoutInertiaIsNamed(t *testing.T) {
	_, err := parse(t, `<robot><link name="a"/>
<link name="arm"/><joint name="j" type="continuous"><parent link="a"/><child link="arm"/></joint></robot>`)
	fixture.Fails(t, err, "test.urdf:2", `"arm"`, "<inertial>")
}
