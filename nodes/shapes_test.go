package nodes

import (
	"math"
	"testing"

	"pss_control/control"
	"pss_control/internal/testkit/fixture"
)

// The shortest have their whole change of speed between two or three points, and some end just after a point.
func TestTimeOptimalTrajectoriesOfAnyLengthAreFollowed(t *testing.T) {
	x := deployed(t).controller().x
	for _, acceleration := range []float64{0.5, 2, 10} {
		for length := 1e-4; length < 1; length *= 1.02 {
			trajectory := fixture.TimeOptimal(x.Model.Names(), []float64{0}, []float64{length}, 0.5, acceleration)
			p, err := newPassage(x, control.Rest([]float64{0}), &trajectory, 0)
			if err != nil {
				t.Fatalf("%g rad at %g rad/s², in %d points: %v", length, acceleration, len(trajectory.Points), err)
			}
			hardest := 0.0
			for when := 0.0; when < p.reference.Duration(); when += 0.002 {
				hardest = max(hardest, math.Abs(p.reference.Point(when).Acceleration[0]))
			}
			if end := p.reference.Point(p.reference.Duration()); !restsAt(end, []float64{length}) || hardest > 3*acceleration {
				t.Errorf("%g rad at %g rad/s² takes %g rad/s², and ends at %v", length, acceleration, hardest, end)
			}
		}
	}
}
