package robot

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"

	"pss_control/internal/testkit/fixture"
	"pss_control/urdf"
)

// revoluteTree is a random tree of revolute joints.
func revoluteTree(t *testing.T, random *rand.Rand, links int) *Model {
	text := strings.NewReplacer(`"prismatic"`, `"revolute"`, `<mimic joint="j1" multiplier="-1.5" offset="0.2"/>`, "").
		Replace(fixture.Tree(random, links))
	description, err := urdf.Parse(text, "tree")
	fixture.Check(t, err)
	m, err := New(description, nil)
	fixture.Check(t, err)
	return m
}

func TestHarmonicsBoundEveryDerivative(t *testing.T) {
	var tightest, gain float64
	for seed := range uint64(30) {
		random := rand.New(rand.NewPCG(seed, 4))
		m := revoluteTree(t, random, 1+int(seed%5))
		n, d, majorant, harmonics := len(m.Joints), NewDynamics(m), NewMajorant(m), NewHarmonics(m, m.Nominal)
		for range 100 {
			x, wide, narrow := fixture.Uniform(random, 3*n, 4), fixture.Uniform(random, 3*n, 0.05), fixture.Uniform(random, 3*n, 0.05)
			if random.IntN(3) == 0 { // the mass matrix's own derivatives, at a large acceleration
				clear(x[n : 2*n])
				floats.Scale(100, x[2*n:])
				clear(wide[n:])
				clear(narrow[n:])
			}
			spans := make([]Span, 3*n)
			for i := range spans {
				spans[i] = Span{math.Abs(x[i]) + math.Abs(wide[i]) + math.Abs(narrow[i]), math.Abs(wide[i]), math.Abs(narrow[i])}
			}
			bounds := make([]Jet, n)
			majorant.Region(spans[:n], spans[n:2*n], spans[2*n:])
			majorant.Inverse(NewNorms(m, m.Nominal), bounds)
			coarse := bounds[0].XXY
			harmonics.Tightener().Tighten(spans[:n], spans[n:2*n], spans[2*n:], bounds)
			gain = max(gain, coarse/bounds[0].XXY)
			torque := func(s, r float64) []float64 {
				at, out := make([]float64, 3*n), make([]float64, n)
				for i := range at {
					at[i] = x[i] + s*wide[i] + r*narrow[i]
				}
				d.Pose(at[:n])
				d.Inverse(m.Nominal, at[n:2*n], at[2*n:], out)
				return out
			}
			a0, b0, c0, a1, b1, c1 := torque(-1, 0), torque(0, 0), torque(1, 0), torque(-1, 1), torque(0, 1), torque(1, 1)
			for j, bound := range bounds {
				curve0, curve1 := (a0[j]-2*b0[j]+c0[j])/2, (a1[j]-2*b1[j]+c1[j])/2
				seen := []float64{c0[j] - b0[j], curve0, b1[j] - b0[j], c1[j] - b1[j] - c0[j] + b0[j], curve1 - curve0}
				for k, limit := range []float64{bound.X, bound.XX, bound.Y, bound.XY, bound.XXY} {
					if math.Abs(seen[k]) > limit+1e-12 {
						t.Fatalf("seed %d, joint %d, term %d: %g exceeds its bound %g", seed, j, k, seen[k], limit)
					}
				}
				tightest = max(tightest, math.Abs(seen[4])/bound.XXY)
			}
		}
	}
	if tightest < 0.3 || gain < 2 {
		t.Errorf("the third derivative reached %.2g of its bound, which was at best %.2g times below the majorant", tightest, gain)
	}
}

func TestHarmonicsLeaveOtherRobotsToTheMajorant(t *testing.T) {
	for _, text := range []string{fixture.Chain(8), strings.Replace(fixture.Chain(2), "revolute", "prismatic", 1)} {
		description, err := urdf.Parse(text, "chain")
		fixture.Check(t, err)
		m, err := New(description, nil)
		fixture.Check(t, err)
		if NewHarmonics(m, m.Nominal) != nil {
			t.Errorf("harmonics were taken of %d joints", len(m.Joints))
		}
	}
}
