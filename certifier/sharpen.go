package certifier

import (
	"errors"
	"slices"

	"gonum.org/v1/gonum/floats"

	"pss_control/internal/parallel"
)

// Linear programs are solved this far apart on the reference, in seconds: for the
// mismatch, for the inertia, which changes more slowly, and for both where they are cheap.
const mismatchSpacing, inertiaSpacing, cheapSpacing = 0.1, 0.3, 0.02

// sharpen narrows the cells' unknowns from the enclosure's bounds, which on an arm are
// about five times too wide, to almost the set's own. Each unknown and side keeps its
// own solver, so that the next program starts from a nearby basis.
func (f *proof) sharpen(batch []*cell, solvers [][2]*LP) error {
	if slices.ContainsFunc(batch, func(c *cell) bool { return c.singular }) {
		return nil
	}
	failures := make([]error, len(solvers))
	parallel.Each(len(solvers), func(i int) {
		spacing, series := mismatchSpacing, make([]*unknown, len(batch))
		for m, c := range batch {
			if i < f.n {
				series[m] = &c.mismatch[i]
			} else {
				series[m], spacing = &c.inertia[i-f.n], inertiaSpacing
			}
		}
		if len(f.estimate) <= fewParameters {
			spacing = cheapSpacing
		}
		if solvers[i][0] == nil {
			solvers[i] = [2]*LP{f.known.lp.Fork(), f.known.lp.Fork()}
		}
		failures[i] = f.sharpenSeries(series, max(int(spacing/f.cell), 1), solvers[i])
	})
	n := f.n
	for _, c := range batch {
		for j := range n {
			for i := range n {
				sum := 0.0
				for k, w := range c.inverse[j*n : (j+1)*n] {
					sum += w * c.inertia[max(i, k)*(max(i, k)+1)/2+min(i, k)].within.size()
				}
				c.drift[j*3*n+2*n+i] = min(c.drift[j*3*n+2*n+i], sum)
			}
		}
	}
	return errors.Join(failures...)
}

// sharpenSeries solves the linear programs at anchors. In between, a direction is a convex combination
// of its anchors', for which their bounds combine too, plus a small rest, for which the enclosure is good enough.
func (f *proof) sharpenSeries(series []*unknown, stride int, solver [2]*LP) error {
	rest := make([]float64, len(f.estimate))
	after, err := between(solver[0], solver[1], series[0].direction)
	for from := 0; from < len(series) && err == nil; from += stride {
		before, to := after, min(from+stride, len(series)-1)
		after, err = between(solver[0], solver[1], series[to].direction)
		for i, u := range series[from:min(from+stride, len(series))] {
			share := float64(i) / float64(max(to-from, 1))
			floats.AddScaledTo(rest, u.direction, share-1, series[from].direction)
			floats.AddScaled(rest, -share, series[to].direction)
			mixed := before.times(around(1-share, 0)).plus(after.times(around(share, 0)))
			u.within = u.within.meet(mixed.plus(f.known.span(rest)).plus(u.offset))
		}
	}
	return err
}
