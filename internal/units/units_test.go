package units

import (
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"pss_control/robot"
)

func TestErrorsAreInMilliradiansOrMillimetres(t *testing.T) {
	hinge, slide := robot.Joint{}, robot.Joint{Prismatic: true}
	for _, c := range [][2]string{
		{Error(hinge, 3.8e-7), "0.00038 mrad"},
		{Error(hinge, 1.9849), "1980 mrad"},
		{Error(slide, 0), "0 mm"},
		{Error(slide, 2e-12), "2e-09 mm"},
		{Bound(hinge, 0.001411), "1.42 mrad"},
		{Bound(hinge, 0.00435), "4.35 mrad"},
		{Torque(slide, 12.34), "12.3 N"},
		{Largest(Error, []robot.Joint{hinge, slide}, []float64{0.001, 0.002}), "2 mm"},
		{Largest(Bound, []robot.Joint{hinge}, nil), "–"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}

func TestABoundIsNeverShownSmallerThanItIs(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 10000 {
		bound := math.Pow(10, -9+10*random.Float64())
		shown, err := strconv.ParseFloat(strings.TrimSuffix(Bound(Tool, bound), " mm"), 64)
		if err != nil || shown < 1e3*bound || shown > 1.011e3*bound {
			t.Fatalf("%g m is shown as %g mm: %v", bound, shown, err)
		}
	}
}
