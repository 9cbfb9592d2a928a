package learner

import (
	"math"
	"testing"
)

func TestTheChoiceOfARung(t *testing.T) {
	none := math.Inf(1)
	for _, c := range []struct {
		bounds []float64
		target float64
		want   int
	}{
		{[]float64{9, 5, 3.9, 4}, 0, 3}, {[]float64{9, 5, 3, 4}, 6, 1}, {[]float64{9, 5, 3, 4}, 1, 2},
		{[]float64{9, 5, 7, none, none}, 0, 1}, {[]float64{none, none}, 6, 1},
	} {
		if got := choose(len(c.bounds)-1, c.target, func(rung int) float64 { return c.bounds[rung] }); got != c.want {
			t.Errorf("of %v for the target %g: rung %d", c.bounds, c.target, got)
		}
	}
}
