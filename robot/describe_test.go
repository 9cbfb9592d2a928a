package robot

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"

	"pss_control/internal/testkit/fixture"
	"pss_control/urdf"
)

func randomDrive(random *rand.Rand) Drive {
	drive := Drive{Shape: Shape{
		StribeckSpeed: 0.01 + random.Float64(), StribeckExponent: float64(1 + random.IntN(2)), RippleOrder: 100 * random.Float64(),
		Coupling: 4*random.Float64() - 2,
	}}
	copy(drive.Weights[:], fixture.Uniform(random, len(Terms), 1))
	return drive
}

func flatten(v Values) []float64 {
	all := append(slices.Clone(v.Theta), v.Delay, v.Lag)
	for _, d := range v.Drives {
		all = append(append(all, d.Weights[:]...), d.StribeckSpeed, d.StribeckExponent, d.RippleOrder, d.Coupling, float64(d.Partner))
	}
	return all
}

func TestADescriptionIsReadBackWholeAndCanBeDescribedAgain(t *testing.T) {
	eachTree(t, func(d *Dynamics, n int, random *rand.Rand) {
		m := d.Model
		for _, withTerms := range []bool{true, true, false} {
			want := Values{Theta: slices.Clone(m.Nominal)}
			floats.Scale(1.3, want.Theta)
			for j := 0; j < n && withTerms; j++ {
				want.Drives, want.Delay, want.Lag = append(want.Drives, randomDrive(random)), 0.002, 0.1*random.Float64()
				want.Drives[j].Partner = random.IntN(n) - j
			}
			var err error
			m, err = parse(t, m.Describe(want))
			fixture.Check(t, err)
			near(t, "values", flatten(m.Stated()), flatten(want), 1e-9)
		}
	})
}

const hinge = `<robot><link name="a"/>
<link name="arm"><inertial><mass value="1"/><inertia ixx="1" iyy="1" izz="1"/></inertial></link>
<joint name="j" type="continuous"><parent link="a"/><child link="arm"/></joint></robot>`

func TestOtherToolsRotorInertiaCounts(t *testing.T) {
	for _, c := range [][2]string{
		{`</joint>`, `<dynamics armature="0.5"/></joint>`},
		{`</robot>`, `<transmission><joint name="j"/><actuator><drake:gear_ratio value="100"/>
			<drake:rotor_inertia value="5e-5"/></actuator></transmission></robot>`},
	} {
		m, err := parse(t, strings.Replace(hinge, c[0], c[1], 1))
		fixture.Check(t, err)
		near(t, c[1], []float64{m.Nominal[m.Rotor(0)]}, []float64{0.5}, 1e-12)
	}
}

func TestAWrongDriveIsRefused(t *testing.T) {
	for content, want := range map[string]string{
		`<stiktion value="1"/>`:                    `"stiction"`,
		`<rotor_inertia value="1" unit="g*cm^2"/>`: "kg*m^2",
		`<rotor_inertia value="-1"/>`:              "negative",
		`<coupling value="1" joint="k"/>`:          `did you mean "j"`,
		`<offset/>`:                                "have a value",
		`<stribeck_exponent value="3"/>`:           "1 or 2",
	} {
		_, err := parse(t, strings.Replace(hinge, "</joint>", "<pss_drive>"+content+"</pss_drive></joint>", 1))
		fixture.Fails(t, err, "test.urdf:3", want)
	}
}

func TestMissingInertiaIsMendedAndNamed(t *testing.T) {
	point, err := parse(t, strings.Replace(hinge, `ixx="1" iyy="1" izz="1"`, "", 1))
	fixture.Check(t, err)
	fixture.Mentions(t, strings.Join(point.Notes(), "\n"), `"arm"`, "ball")

	chain := fixture.Chain(3)
	for want, text := range map[string]string{
		"no inertials": strings.ReplaceAll(chain, "inertial>", "visual>"),
		`"l3"`:         chain[:strings.LastIndex(chain, "<inertial>")] + chain[strings.LastIndex(chain, "</link>"):],
	} {
		description, err := urdf.Parse(text, "test.urdf")
		fixture.Check(t, err)
		_, err = New(description, nil)
		fixture.Fails(t, err, `"l3"`)
		Mend(description, nil)
		m, err := New(description, nil)
		fixture.Check(t, err)
		if len(m.Notes()) != 1 || !strings.Contains(m.Notes()[0], want) || !m.Bodies[2].Guessed() {
			t.Errorf("%s: %q", want, m.Notes())
		}
	}
}

func TestEachTermChangesByNoMoreThanItsBound(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 20_000 {
		shape, scale := randomDrive(random).Shape, math.Pow(10, 1-4*random.Float64())
		a, b := fixture.Uniform(random, 4, scale), fixture.Uniform(random, 4, scale*random.Float64())
		floats.Add(b, a)
		motion := func(pick func(x, y float64) float64) JointMotion {
			return JointMotion{pick(a[0], b[0]), pick(a[1], b[1]), pick(a[2], b[2]), pick(a[3], b[3])}
		}
		slack := scale * random.Float64() * float64(random.IntN(2))
		low := motion(func(x, y float64) float64 { return min(x, y) - slack })
		high := motion(func(x, y float64) float64 { return max(x, y) + slack })
		step := motion(func(x, y float64) float64 { return math.Abs(x - y) })
		for _, term := range Terms {
			change := term.Value(shape, JointMotion{a[0], a[1], a[2], a[3]}) - term.Value(shape, JointMotion{b[0], b[1], b[2], b[3]})
			if !(math.Abs(change) <= term.Change(shape, low, high, step)+1e-12) {
				t.Fatalf("%s changes by %g from %v to %v, past its bound", term.Name, change, a, b)
			}
		}
	}
}
