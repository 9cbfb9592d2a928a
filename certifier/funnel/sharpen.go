package funnel

import (
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"pss_control/certifier/set"
	"pss_control/certifier/witness"
	"pss_control/internal/parallel"
)

// Linear programs are solved this far apart on the reference, in seconds: for the
// mismatch, for the mass matrix, which changes more slowly, and for both where they are cheap.
const mismatchSpacing, massSpacing, cheapSpacing = 0.1, 1, 0.02

// sharpen narrows the cells' unknowns from the enclosure's bounds, which on an arm are
// about five times too wide, to almost the set's own. Each unknown and side keeps its
// own solver, so that the next program starts from a nearby basis.
func (s *stated) sharpen(batch []*cell) error {
	n := s.joints
	failures := make([]error, len(s.solvers)/2)
	parallel.Each(len(failures), func(i int) {
		spacing, series := mismatchSpacing, make([]*unknown, len(batch))
		for m, c := range batch {
			if i < n {
				series[m] = &c.mismatch[i]
			} else {
				series[m], spacing = &c.massError[i-n], massSpacing
			}
		}
		if len(s.offset) <= set.FewParameters {
			spacing = cheapSpacing
		}
		failures[i] = s.sharpenSeries(series, max(int(spacing/s.cell), 1), s.solvers[2*i:])
	})
	for _, c := range batch {
		s.couple(c)
	}
	return errors.Join(failures...)
}

// couple bounds E = W·δM by the sharpened δM too, and its change since the previous cell.
func (s *stated) couple(c *cell) {
	n, size := s.joints, len(s.offset)+1
	if s.previous == nil {
		s.previous = slices.Clone(c.coupling)
	}
	floats.Sub(s.previous, c.coupling)
	for j := range n {
		for i := range n {
			sum := 0.0
			for k, w := range c.row(c.inverse, j) {
				sum += math.Abs(w) * c.massError[triangle(i, k)].within.Size()
			}
			c.drift[j*3*n+2*n+i] = min(c.drift[j*3*n+2*n+i], sum)
			c.couplingChange[j*n+i] = enclose(s.Set, s.previous[(j*n+i)*size:][:size]).Size()
		}
	}
	copy(s.previous, c.coupling)
}

// sharpenSeries solves the linear programs at anchors. In between, a direction is a convex combination
// of its anchors', for which their bounds combine too, plus a small rest, for which the enclosure is good enough.
func (s *stated) sharpenSeries(series []*unknown, stride int, solver []witness.Solver) error {
	rest := make([]float64, len(s.offset))
	after, err := s.Set.Between(solver[0], solver[1], series[0].direction)
	for from := 0; from < len(series) && err == nil; from += stride {
		before, to := after, min(from+stride, len(series)-1)
		after, err = s.Set.Between(solver[0], solver[1], series[to].direction)
		for i, u := range series[from:min(from+stride, len(series))] {
			share := float64(i) / float64(max(to-from, 1))
			floats.AddScaledTo(rest, u.direction, share-1, series[from].direction)
			floats.AddScaled(rest, -share, series[to].direction)
			mixed := before.Scale(1 - share).Plus(after.Scale(share))
			u.within = u.within.Meet(mixed.Plus(s.Set.Span(rest)).Plus(u.offset))
			if u.within.Radius() < 0 {
				return witness.ErrEmpty
			}
		}
	}
	return err
}
