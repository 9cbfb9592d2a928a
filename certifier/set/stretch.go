package set

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"pss_control/robot"
	"pss_control/trace"
)

// blockSeconds is the unit of which windows are made.
const blockSeconds = 0.01

// stretch is a segment cut into blocks, with the running balance H = p − ∫∂L/∂q + Fv·q as rows
// over the base parameters, one per joint. Coulomb friction's column is left to the cutter.
type stretch struct {
	*trace.Segment
	length int // of a block, in steps
	// points holds H at each boundary between blocks, with the momentum from the measured velocity.
	points [][]float64
	// areas holds the integral of H up to each boundary, with the momentum from the positions. It may be nil.
	areas [][]float64
}

func integrate(m *robot.Model, base *robot.Base, segment *trace.Segment, period float64, means bool) *stretch {
	s := &stretch{Segment: segment, length: max(int(math.Round(blockSeconds/period)), 1)}
	n, width, columns := s.Joints, len(m.Nominal), len(base.Columns)
	pick := func(rows []float64) []float64 {
		picked := make([]float64, n*columns)
		for j := range n {
			base.Pick(picked[j*columns:(j+1)*columns], rows[j*width:])
		}
		return picked
	}
	balance, dynamics := robot.NewBalance(m), robot.NewDynamics(m)
	point, area, defect := make([]float64, n*width), make([]float64, n*width), make([]float64, n)
	// addSteps adds sample k's share of the trapezoids between two samples, with the measured move for v·dt.
	addSteps := func(k, from, to int) {
		h := s.Time(to) - s.Time(from)
		floats.SubTo(defect, s.Position(to), s.Position(from))
		floats.AddScaled(defect, -h, s.Velocity(k))
		balance.AddRows(area, h/2)
		dynamics.AddMomentum(area, defect, 0.5)
	}
	balance.Start(s.Position(0), s.Velocity(0))
	last := (s.Len() - 1) / s.length * s.length
	for k := 0; k <= last; k++ {
		before, after := max(k-1, 0), min(k+1, last)
		balance.Step(s.Time(k)-s.Time(before), s.Position(k), s.Velocity(k))
		boundary := k%s.length == 0
		if boundary {
			clear(point)
			balance.AddRows(point, 1)
			s.points = append(s.points, pick(point))
		}
		if !means {
			continue
		}
		dynamics.Pose(s.Position(k))
		if boundary {
			addSteps(k, before, k)
			s.areas = append(s.areas, pick(area))
			before = k
		}
		addSteps(k, before, after)
	}
	return s
}
