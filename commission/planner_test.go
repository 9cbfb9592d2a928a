package commission

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"pss_control/config"
	"pss_control/control"
	"pss_control/internal/testkit/fixture"
	"pss_control/robot"
)

func settings(t testing.TB, m *robot.Model, reach float64) *control.Settings {
	t.Helper()
	c := config.Default()
	c.Exploration.Reach = []float64{reach}
	s, err := control.NewSettings(m, c)
	fixture.Check(t, err)
	return s
}

// distance is how near a position comes to the reference, on its furthest joint.
func distance(path [][]float64, q []float64) float64 {
	nearest := math.Inf(1)
	for _, on := range path {
		nearest = min(nearest, floats.Distance(on, q, math.Inf(1)))
	}
	return nearest
}

func positions(r *control.Reference, spacing float64) (all [][]float64) {
	for t := 0.0; t < r.Duration()+spacing; t += spacing {
		all = append(all, r.Point(min(t, r.Duration())).Position)
	}
	return all
}

func column(rows [][]float64, j int) (values []float64) {
	for _, row := range rows {
		values = append(values, row[j])
	}
	return values
}

func TestMotionsFillTheReachAndStayInsideIt(t *testing.T) {
	for _, name := range []string{"pendulum", "two_link", "arm6"} {
		for seed, reach := range []float64{0.1, 0.5, 2} {
			t.Run(fmt.Sprint(name, reach), func(t *testing.T) {
				m, err := robot.Load(name, nil)
				fixture.Check(t, err)
				s := settings(t, m, reach)
				p := Planner{Model: m, Settings: s, Reference: s.DeriveReference(m, 5), Seed: uint64(seed)}
				if seed == 1 {
					p.Reference = s.Move(control.Rest(p.Start()), control.Rest(p.Start()))
				}
				checkMotions(t, p, reach)
			})
		}
	}
}

func checkMotions(t *testing.T, p Planner, reach float64) {
	s, path := p.Settings, positions(p.Reference, 0.005)
	var trained [][]float64
	total := 0.0
	for i := range TrainingRuns + CheckRuns {
		motion := p.Check(i, nil)
		if i < TrainingRuns {
			motion = p.Training(i, nil)
			trained = append(trained, positions(motion.Reference, beat)...)
		}
		r := motion.Reference
		total += r.Duration()
		load := s.Load(robot.NewDynamics(p.Model), p.Model.Nominal, r.Duration(), r.At)
		if load.Position.Share > 1 || load.Speed.Share > 0.86 || load.Effort.Share > 0.9 {
			t.Errorf("motion %d takes %+v", i, load)
		}
		for _, end := range []control.Point{r.Point(0), r.Point(r.Duration())} {
			if !floats.EqualApprox(end.Position, p.Start(), 1e-9) || floats.Norm(end.Velocity, 1) > 1e-9 {
				t.Errorf("motion %d starts or ends at %v", i, end)
			}
		}
		for _, q := range positions(r, 0.11) {
			if distance(path, q) > reach+0.003 {
				t.Fatalf("motion %d strays to %v", i, q)
			}
		}
	}
	for j := range p.Model.Joints {
		own, seen := column(path, j), column(trained, j)
		low, high := max(slices.Min(own)-reach, s.Lower[j]), min(slices.Max(own)+reach, s.Upper[j])
		if slack := 0.04 * (high - low); slices.Min(seen) > low+slack || slices.Max(seen) < high-slack {
			t.Errorf("joint %d covers %g to %g of %g to %g", j, slices.Min(seen), slices.Max(seen), low, high)
		}
		steps := floats.SubTo(make([]float64, len(seen)-1), seen[1:], seen[:len(seen)-1])
		if speed := min(slices.Max(steps), -slices.Min(steps)) / beat; speed < min(0.7*s.Speed[j], 6*reach, 3) {
			t.Errorf("joint %d reaches only %g per second both ways", j, speed)
		}
	}
	if reach < 1 && total > 115 {
		t.Errorf("the motions take %g s", total)
	}
}
