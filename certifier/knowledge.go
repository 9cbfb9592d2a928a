package certifier

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"pss_control/config"
	"pss_control/robot"
	"pss_control/trace"
)

const (
	// allowance, relative to a majorant, covers rounding and robot.BaseTolerance a hundred times over.
	allowance = 1e-7
	// surveyRows is about how many joint samples shape the set. Of longer data, the slabs that cut it deepest are added.
	surveyRows, extraSlabs = 320_000, 8_000
	maxPasses              = 6
	// fewParameters can all be bounded by linear programs in every pass.
	fewParameters = 16
)

var errMismatch = errors.New("positions and velocities disagree")

// knowledge is what assumptions and data say about the robot.
type knowledge struct {
	*polytope
	model    *robot.Model
	base     *robot.Base
	bounds   []interval   // of each base parameter
	norms    *robot.Norms // of every robot in the set
	slabs    []slab
	mismatch []float64
}

// largest bounds the magnitude of a base parameter, given by its index in θ.
func (k *knowledge) largest(index int) float64 {
	return k.bounds[slices.Index(k.base.Columns, index)].size()
}

// deviation bounds the difference between the set and θ, as a robot whose other parameters are zero.
func (k *knowledge) deviation(theta robot.Parameters) *robot.Norms {
	largest := make(robot.Parameters, len(theta))
	for i, x := range k.base.Of(theta) {
		largest[k.base.Columns[i]] = k.bounds[i].plus(around(-x, 0)).size()
	}
	return robot.NewNorms(k.model, largest)
}

// believe returns what the assumptions alone say.
func believe(p *Problem, a *config.Assume) *knowledge {
	k := &knowledge{model: p.Model, base: p.Base}
	box := prior(p.Model, a, p.Tip)
	largest := make(robot.Parameters, len(box))
	for i, within := range box {
		largest[i] = within.size()
	}
	for _, fold := range p.Base.Fold {
		var sum interval
		for i, share := range fold {
			sum = sum.plus(box[i].times(around(share, 0)))
		}
		k.bounds = append(k.bounds, sum)
	}
	k.norms = robot.NewNorms(p.Model, largest)
	return k
}

// study finds the set of robots that fit the assumptions and the slabs that pass the filter.
// The slabs' margins depend on the set, so it starts from the prior and shrinks both in turn.
// The knowledge is returned even with an error, for the diagnosis.
func study(ctx context.Context, p *Problem, a *config.Assume, data *trace.Data, keep func(*slab) bool) (*knowledge, error) {
	k, budget, period := believe(p, a), surveyRows/data.Joints, data.Timing().Period
	budget = min(budget, surveyRows/5)
	for pass, before := 0, math.Inf(1); pass < maxPasses && ctx.Err() == nil; pass++ {
		c := newCutter(p, a, k, period)
		k.slabs, k.mismatch = nil, c.mismatch
		for s := range data.Spread(budget) {
			k.slabs = append(k.slabs, c.cut(s)...)
		}
		if err := k.shrink(a, keep); err != nil {
			return k, err
		}
		after := 0.0
		for _, s := range k.slabs {
			after += math.Log(s.torque.radius()+1e-12) / float64(len(k.slabs))
		}
		if after > before-0.05 {
			break
		}
		before = after
	}
	if data.Samples > budget && ctx.Err() == nil {
		c := newCutter(p, a, k, period)
		k.mismatch = c.mismatch
		for s := range data.All() {
			if ctx.Err() == nil {
				k.slabs = append(k.slabs, k.deepest(c.cut(s), a, 1+extraSlabs*s.Len()/data.Samples)...)
			}
		}
		if err := k.shrink(a, keep); err != nil {
			return k, err
		}
	}
	return k, ctx.Err()
}

// deepest returns copies of the slabs that cut furthest into the set's enclosure.
func (k *knowledge) deepest(slabs []slab, a *config.Assume, count int) []slab {
	depth, z := make([]float64, len(slabs)), make([]float64, len(k.centre))
	for i, s := range slabs {
		k.toZ(z, s.row)
		depth[i] = -(math.Abs(floats.Dot(s.row, k.centre)-s.torque.centre()) + floats.Norm(z, 2)) / (s.torque.radius() + a.Residual[s.joint] + 1e-12)
	}
	order := make([]int, len(slabs))
	floats.Argsort(depth, order)
	var chosen []slab
	for _, i := range order[:min(count, len(order))] {
		slabs[i].row = slices.Clone(slabs[i].row)
		chosen = append(chosen, slabs[i])
	}
	return chosen
}

// shrink encloses the set of the current slabs, and lowers the bounds that their margins come from.
func (k *knowledge) shrink(a *config.Assume, keep func(*slab) bool) (err error) {
	if floats.Max(k.mismatch) > 0 {
		return errMismatch
	}
	if keep != nil {
		k.slabs = slices.DeleteFunc(k.slabs, func(s slab) bool { return !keep(&s) })
	}
	if k.polytope, err = enclose(k.constraints(a)); err != nil {
		return err
	}
	if err := k.narrow(len(k.bounds) <= fewParameters); err != nil {
		return err
	}
	// The set can also be written with the base parameters alone. Either bound is valid; keep the smaller.
	if other := k.deviation(make(robot.Parameters, len(k.model.Nominal))); k.weigh(other) < k.weigh(k.norms) {
		k.norms = other
	}
	return nil
}

// narrow lowers the bounds on the parameters: by linear programs for Coulomb friction or for all, else by the enclosure.
func (k *knowledge) narrow(all bool) (err error) {
	for i, column := range k.base.Columns {
		within := k.span(k.shape.RawRowView(i))
		if all || column >= k.model.Rotor(0) && (column-k.model.Coulomb(0))%3 == 0 {
			if within, err = k.exact(k.shape.RawRowView(i)); err != nil {
				return err
			}
		}
		if k.bounds[i] = k.bounds[i].meet(within.plus(around(k.centre[i], rounding*math.Abs(k.centre[i])))); k.bounds[i].radius() < 0 {
			return ErrEmpty
		}
	}
	return nil
}

// weigh is a measure of how large the margins from those norms are.
func (k *knowledge) weigh(norms *robot.Norms) (sum float64) {
	n, majorant := len(k.model.Joints), robot.NewMajorant(k.model)
	spans, momentum := slices.Repeat([]robot.Span{{Size: 1}}, n), make([]robot.Jet, n)
	majorant.Region(spans, spans, nil)
	majorant.Lagrange(norms, momentum, make([]robot.Jet, n), spans)
	for _, jet := range momentum {
		sum += math.Log(jet.F + 1e-300)
	}
	return sum
}

// constraints eliminates r from the slabs: by its bound, and by subtracting windows that lie close together.
func (k *knowledge) constraints(a *config.Assume) (all []constraint) {
	for i, within := range k.bounds {
		unit := make([]float64, len(k.bounds))
		unit[i] = 1
		all = append(all, constraint{unit, within})
	}
	var open []*slab
	for i := range k.slabs {
		s := &k.slabs[i]
		if all = append(all, constraint{s.row, s.torque.plus(around(0, a.Residual[s.joint]))}); a.Residual[s.joint] > 0 {
			open = append(open, s)
		}
	}
	byTime := func(x, y *slab) int { return x.sample - y.sample }
	byPlace := func(x, y *slab) int { return cmp.Compare(x.centre[x.joint], y.centre[y.joint]) }
	for _, order := range []func(x, y *slab) int{byTime, byPlace} {
		slices.SortStableFunc(open, func(x, y *slab) int { return cmp.Or(x.joint-y.joint, x.shape-y.shape, order(x, y)) })
		for i := 1; i < len(open); i++ {
			x, y := open[i-1], open[i]
			if change := a.Lipschitz[x.joint] * (x.spread + y.spread + floats.Distance(x.centre, y.centre, 2)); x.joint == y.joint && change < a.Residual[x.joint] {
				all = append(all, constraint{
					floats.SubTo(make([]float64, len(x.row)), x.row, y.row),
					around(x.torque.centre()-y.torque.centre(), x.torque.radius()+y.torque.radius()+change),
				})
			}
		}
	}
	return all
}
