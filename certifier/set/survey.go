package set

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"pss_control/certifier/witness"
	"pss_control/config"
	"pss_control/internal/parallel"
	"pss_control/robot"
	"pss_control/trace"
)

const (
	// About surveyRows joint samples, and at most surveySamples samples, shape the set.
	// Of longer data, the extraSlabs that cut it deepest are added.
	surveyRows, surveySamples, extraSlabs = 320_000, 64_000, 8_000
	// More passes than that have never narrowed a set.
	maxPasses = 6
)

// Survey is data, with the integrals of their regressor, which no assumption changes.
// It is not safe for concurrent use.
type Survey struct {
	model  *robot.Model
	base   *robot.Base
	tip    string
	data   *trace.Data
	period float64
	budget int
	// stretches holds an even spread of the data, without and with the means of triangular windows.
	stretches map[bool][]*stretch
}

// NewSurvey prepares data whose efforts are all certain. Tip is the link that may carry a payload.
func NewSurvey(m *robot.Model, base *robot.Base, tip string, data *trace.Data) *Survey {
	return &Survey{
		model: m, base: base, tip: tip, data: data, period: data.Timing().Period,
		budget: min(surveyRows/data.Joints, surveySamples), stretches: map[bool][]*stretch{},
	}
}

func (v *Survey) spread(means bool) []*stretch {
	if v.stretches[means] == nil {
		segments := slices.Collect(v.data.Spread(v.budget))
		all := make([]*stretch, len(segments))
		parallel.Each(len(all), func(i int) { all[i] = integrate(v.model, v.base, segments[i], v.period, means) })
		v.stretches[means] = all
	}
	return v.stretches[means]
}

// Find returns the robots that fit the assumptions, and the slabs that pass the filter, if there is one.
// The slabs' margins depend on the set, so it starts from the prior and shrinks both in turn.
// The set is returned even with an error, for the diagnosis.
func (v *Survey) Find(ctx context.Context, a *config.Assume, guide witness.SetGuide, keep func(*Slab) bool) (*Set, error) {
	s := believe(v.model, v.base, a, v.tip)
	stretches := v.spread(usesMeans(a))
	shrink := func() error {
		s.Slabs = slices.DeleteFunc(s.Slabs, func(slab Slab) bool { return keep != nil && !keep(&slab) })
		return cmp.Or(ctx.Err(), s.shrink(a, guide))
	}
	for range maxPasses {
		s.cutAll(a, stretches)
		if err := shrink(); err != nil {
			return s, err
		}
		if !guide.Again(s.meanLogRadius()) {
			break
		}
	}
	if v.data.Samples <= v.budget {
		return s, nil
	}
	c := newCutter(s, a)
	for segment := range v.data.All() {
		if ctx.Err() != nil {
			return s, ctx.Err()
		}
		slabs := c.cut(integrate(v.model, v.base, segment, v.period, usesMeans(a)))
		s.Slabs = append(s.Slabs, s.deepest(slabs, a, 1+extraSlabs*segment.Len()/v.data.Samples)...)
	}
	s.Mismatch = c.mismatch
	return s, shrink()
}

// Admits reports whether some robot of the set also fits new data, whose efforts are all certain.
func (s *Set) Admits(a *config.Assume, data *trace.Data, guide witness.SetGuide) bool {
	both := *s
	both.Slabs, both.bounds = slices.Clone(s.Slabs), slices.Clone(s.bounds)
	c := newCutter(s, a)
	period := data.Timing().Period
	for segment := range data.All() {
		both.Slabs = append(both.Slabs, c.cut(integrate(s.model, s.base, segment, period, usesMeans(a)))...)
	}
	both.Mismatch = c.mismatch
	return both.shrink(a, guide) == nil
}

// cutAll replaces the slabs by those of the stretches.
func (s *Set) cutAll(a *config.Assume, stretches []*stretch) {
	slabs, mismatches := make([][]Slab, len(stretches)), make([][]float64, len(stretches))
	parallel.Each(len(stretches), func(i int) {
		c := newCutter(s, a)
		slabs[i], mismatches[i] = c.cut(stretches[i]), c.mismatch
	})
	s.Slabs, s.Mismatch = slices.Concat(slabs...), make([]float64, len(s.model.Joints))
	for _, mismatch := range mismatches {
		for j, excess := range mismatch {
			s.Mismatch[j] = max(s.Mismatch[j], excess)
		}
	}
}

// thinnest keeps the radius of an exact slab away from zero, in N·m.
const thinnest = 1e-12

func (s *Set) meanLogRadius() (mean float64) {
	for _, slab := range s.Slabs {
		mean += math.Log(slab.Torque.Radius()+thinnest) / float64(len(s.Slabs))
	}
	return mean
}

// deepest returns copies of the slabs that cut furthest into the set's enclosure.
func (s *Set) deepest(slabs []Slab, a *config.Assume, count int) (chosen []Slab) {
	depth, z := make([]float64, len(slabs)), make([]float64, len(s.centre))
	for i, slab := range slabs {
		s.ToZ(z, slab.Row)
		reach := math.Abs(floats.Dot(slab.Row, s.centre)-slab.Torque.Centre()) + floats.Norm(z, 2)
		depth[i] = -reach / (slab.Torque.Radius() + a.Residual[slab.Joint] + thinnest)
	}
	order := make([]int, len(slabs))
	floats.Argsort(depth, order)
	for _, i := range order[:min(count, len(order))] {
		slabs[i].Row = slices.Clone(slabs[i].Row)
		chosen = append(chosen, slabs[i])
	}
	return chosen
}

// constraints eliminates r from the slabs: by its bound, and by subtracting windows that lie close together.
func (s *Set) constraints(a *config.Assume) (all []witness.Constraint) {
	for i, within := range s.bounds {
		unit := make([]float64, len(s.bounds))
		unit[i] = 1
		all = append(all, constrain(unit, within))
	}
	var open []*Slab
	for i := range s.Slabs {
		slab := &s.Slabs[i]
		all = append(all, constrain(slab.Row, slab.Torque.Widen(a.Residual[slab.Joint])))
		if a.Residual[slab.Joint] > 0 {
			open = append(open, slab)
		}
	}
	byTime := func(x, y *Slab) int { return x.Sample - y.Sample }
	byPlace := func(x, y *Slab) int { return cmp.Compare(x.Centre[x.Joint], y.Centre[y.Joint]) }
	for _, order := range []func(x, y *Slab) int{byTime, byPlace} {
		slices.SortStableFunc(open, func(x, y *Slab) int { return cmp.Or(x.Joint-y.Joint, x.Shape-y.Shape, order(x, y)) })
		for i := 1; i < len(open); i++ {
			x, y := open[i-1], open[i]
			change := a.Lipschitz[x.Joint] * (x.Spread + y.Spread + floats.Distance(x.Centre, y.Centre, 2))
			if x.Joint == y.Joint && change < a.Residual[x.Joint] {
				row := floats.SubTo(make([]float64, len(x.Row)), x.Row, y.Row)
				all = append(all, constrain(row, x.Torque.Minus(y.Torque).Widen(change)))
			}
		}
	}
	return all
}
