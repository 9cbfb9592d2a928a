package passage

import (
	"math"
	"testing"

	"pss_control/config"
	"pss_control/control"
	"pss_control/experiment"
	"pss_control/internal/testkit/fixture"
	"pss_control/msgs"
	"pss_control/robot"
	"pss_control/urdf"
)

func TestNothingOfATrajectoryIsDropped(t *testing.T) {
	model, err := robot.Load("two_link", nil)
	fixture.Check(t, err)
	both, at := []string{"elbow", "shoulder"}, []float64{1, 2}
	for words, trajectory := range map[string]msgs.JointTrajectory{
		`"wrist"`:      {JointNames: append(both, "wrist"), Points: []msgs.TrajectoryPoint{{Positions: []float64{1, 2, 3}}}},
		"lacks":        {JointNames: both[:1], Points: []msgs.TrajectoryPoint{{Positions: at[:1]}}},
		"twice":        {JointNames: append(both, "elbow")},
		"2 velocities": {JointNames: both, Points: []msgs.TrajectoryPoint{{Positions: at}, {Positions: at, Velocities: at}}},
		"1 positions":  {JointNames: both, Points: []msgs.TrajectoryPoint{{Positions: at[:1]}}},
		"efforts":      {JointNames: both, Points: []msgs.TrajectoryPoint{{Positions: at, Effort: at}}},
	} {
		_, err := Waypoints(model, &trajectory)
		fixture.Fails(t, err, words)
	}
	w, err := Waypoints(model, &msgs.JointTrajectory{JointNames: both, Points: []msgs.TrajectoryPoint{{Positions: at}}})
	if err != nil || w.Joints[0][0][0] != 2 {
		t.Errorf("the shoulder gets %v: %v", w, err)
	}
}

func TestAPassageGoesFromRestToItsLastRowTheShortWay(t *testing.T) {
	x := pendulum(t)
	type row struct{ t, q, v, a float64 }
	for name, c := range map[string]struct {
		held, rests, low, high float64
		rows                   []row
	}{
		"ends braking":      {0, 1, 0, 1, []row{{0, 0, 0, 4}, {0.5, 0.5, 2, 0}, {1, 1, 0, -4}}},
		"ends moving":       {0, 1, 0, 1.1, []row{{0, 0, 0, 0}, {2, 1, 0.5, 0}}},
		"wrapped":           {3, 2*math.Pi - 2.9, 3, 3.4, []row{{0, -3.1, 0, 0}, {1, -2.9, 0, 0}}},
		"wrapped, and late": {3, 2*math.Pi - 3, 3, 3.3, []row{{1, -3, 0, 0}}},
	} {
		trajectory := &msgs.JointTrajectory{JointNames: []string{"hinge"}}
		for _, r := range c.rows {
			trajectory.Points = append(trajectory.Points, msgs.TrajectoryPoint{
				TimeFromStart: int64(r.t * 1e9), Positions: []float64{r.q}, Velocities: []float64{r.v}, Accelerations: []float64{r.a},
			})
		}
		p, err := New(x, control.Rest([]float64{c.held}), trajectory, 0)
		fixture.Check(t, err)
		r := p.Reference
		if !RestsAt(r.Point(0), []float64{c.held}) || !RestsAt(r.Point(r.Duration()), []float64{c.rests}) ||
			math.Abs(r.Point(p.End).Position[0]-c.rests) > 1e-9 {
			t.Errorf("%s: from %v to %v", name, r.Point(0), r.Point(r.Duration()))
		}
		for at := 0.0; at < r.Duration(); at += 0.01 {
			if q := r.Point(at).Position[0]; q < c.low-1e-9 || q > c.high+1e-9 {
				t.Fatalf("%s: at %g after %g s", name, q, at)
			}
		}
	}
}

// The shortest have their whole change of speed between two or three points, and some end just after a point.
func TestTimeOptimalTrajectoriesOfAnyLengthAreFollowed(t *testing.T) {
	x := pendulum(t)
	for _, acceleration := range []float64{0.5, 2, 10} {
		for length := 1e-4; length < 1; length *= 1.02 {
			trajectory := fixture.TimeOptimal(x.Model.Names(), []float64{0}, []float64{length}, 0.5, acceleration)
			p, err := New(x, control.Rest([]float64{0}), &trajectory, 0)
			if err != nil {
				t.Fatalf("%g rad at %g rad/s², in %d points: %v", length, acceleration, len(trajectory.Points), err)
			}
			hardest := 0.0
			for when := 0.0; when < p.Reference.Duration(); when += 0.002 {
				hardest = max(hardest, math.Abs(p.Reference.Point(when).Acceleration[0]))
			}
			if end := p.Reference.Point(p.Reference.Duration()); !RestsAt(end, []float64{length}) || hardest > 3*acceleration {
				t.Errorf("%g rad at %g rad/s² takes %g rad/s², and ends at %v", length, acceleration, hardest, end)
			}
		}
	}
}

func pendulum(t *testing.T) *experiment.Experiment {
	c := config.Default()
	fixture.Check(t, c.Load("pendulum", ""))
	description, err := urdf.Load(c.Robot.URDF)
	fixture.Check(t, err)
	x, err := experiment.New(c, description, nil)
	fixture.Check(t, err)
	return x
}
