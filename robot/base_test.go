package robot

import (
	"fmt"
	"math"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"

	"pss_control/internal/testkit/fixture"
)

// gearedTree puts most joints of a random tree behind motors, with ratios up to 1000:1 either way.
// It returns how far each motor turns for a unit of its joint.
func gearedTree(random *rand.Rand) (text string, gears map[string]float64) {
	gears = map[string]float64{}
	motors, last := "", ""
	tree := regexp.MustCompile(`<mimic[^>]*>`).ReplaceAllString(fixture.Tree(random, 2+random.IntN(4)), "")
	text = regexp.MustCompile(`<dynamics`).ReplaceAllStringFunc(tree, func(tag string) string {
		if random.IntN(5) == 0 {
			return tag
		}
		if last == "" || random.IntN(4) > 0 {
			last = fmt.Sprint("motor", len(gears))
			gears[last] = math.Pow(10, 4*random.Float64()-1)
			motors += fmt.Sprintf(
				`<link name="%[1]s"><inertial><mass value="0.1"/><inertia ixx="1e-5" iyy="1e-5" izz="1e-5"/></inertial></link>
<joint name="%[1]s" type="continuous"><parent link="l0"/><child link="%[1]s"/></joint>`,
				last,
			)
		}
		return fmt.Sprintf(`<mimic joint=%q multiplier="%g"/>`, last, float64(2*random.IntN(2)-1)/gears[last]) + tag
	})
	if random.IntN(2) == 0 { // planar arms have the most dependent columns
		text = regexp.MustCompile(`rpy="[^"]*"`).ReplaceAllString(text, "")
		text = regexp.MustCompile(`<axis[^>]*>`).ReplaceAllString(text, `<axis xyz="0 0 1"/>`)
	}
	return strings.Replace(text, "</robot>", motors+"</robot>", 1), gears
}

func TestBaseParametersGiveTheTorqueOfGearedTreesOverTheirWholeRange(t *testing.T) {
	for seed := range uint64(150) {
		random := rand.New(rand.NewPCG(seed, 7))
		text, gears := gearedTree(random)
		m, err := parse(t, text)
		fixture.Check(t, err)
		if seed%3 == 0 {
			m.Mount(fixture.Uniform(random, 3, 10))
		}
		base, d, n, width := NewBase(m), NewDynamics(m), len(m.Joints), len(m.Nominal)
		if len(base.Columns) == width {
			t.Errorf("seed %d: nothing was reduced", seed)
		}
		y, picked := make([]float64, n*width), make([]float64, len(base.Columns))
		for range 10 {
			state := func() []float64 {
				x := fixture.Uniform(random, n, 4)
				for j, joint := range m.Joints {
					x[j] *= max(gears[joint.Name], 1)
				}
				return x
			}
			q, v, a := state(), state(), state()
			d.Pose(q)
			d.Regressor(v, a, y)
			want := make([]float64, n)
			d.Inverse(m.Nominal, v, a, want)
			for j := range n {
				base.Pick(picked, y[j*width:])
				miss := floats.Dot(picked, base.Of(m.Nominal)) - want[j] - m.Nominal[m.Viscous(j)]*v[j]
				if !(math.Abs(miss) < 1e-8*floats.Norm(want, 2)) {
					t.Fatalf("seed %d, joint %d: off by %g of %g", seed, j, miss, want[j])
				}
			}
		}
	}
}

func TestAReductionThatMissesAColumnFailsItsCheck(t *testing.T) {
	m, err := Load("two_link", nil)
	fixture.Check(t, err)
	columns := m.sampleColumns(rand.New(rand.NewPCG(3, 3)), statesPerBody)
	base := NewBase(m)
	short := &Base{base.Columns[1:], base.Fold[1:]}
	if !m.reproduces(base, columns) || m.reproduces(short, columns) {
		t.Error("the check does not tell a whole reduction from a short one")
	}
}

func TestAnEndlessSlideHidesNoBaseParameter(t *testing.T) {
	count := func(limit string) int {
		arm := strings.Replace(fixture.Chain(3), `name="j2" type="revolute"`, `name="j2" type="prismatic"`, 1)
		m, err := parse(t, strings.ReplaceAll(arm, "2.5", limit))
		fixture.Check(t, err)
		return len(NewBase(m).Columns)
	}
	if near, far := count("0.5"), count("999999"); far != near {
		t.Errorf("%d base parameters, and %d with a short slide", far, near)
	}
}
