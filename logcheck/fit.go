package logcheck

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"pss_control/robot"
)

const (
	// independent is how many independent observations of a joint a log counts as. Its misfit is that
	// of the model, which more samples do not average out.
	independent = 40
	// leastMisfit is the share of a joint's torque that any model may leave unexplained at no cost.
	leastMisfit = 0.03
	// Cables, ripple and a sensor's drift add about this share of the effort limit, which may be much of a wrist's torque.
	strayShare = 0.01
	// noiseMargin covers the error of an estimate of noise.
	noiseMargin = 2
	// free is the weight, in standard deviations of the torque, that costs a friction term next to nothing.
	free = 100
)

// The first columns of a joint's regression. Those before offsetColumn cannot be negative.
const (
	rotorColumn = iota
	viscousColumn
	coulombColumn
	offsetColumn
	springColumn
	gainColumn
	fixedColumns
)

// regression explains what a joint's torque has beyond the URDF's by columns, each scaled so that a weight
// of one is one standard deviation of what a real robot may differ by.
type regression struct {
	columns *mat.Dense // a row for each point
	target  []float64
	floor   float64 // the least variance of the misfit
	noise   float64 // the variance that noise in the columns causes, which is no misfit
	// gravity is the share of the URDF's gravity torque that each weight adds. If it is nil, any share may be left.
	gravity []float64
}

// fit is a regression's most probable explanation.
type fit struct {
	// cost is −2·log of its probability, but for a constant.
	cost     float64
	variance float64 // of the misfit, with the floor
	weights  []float64
	// gainSpread is the standard deviation of the weight of gainColumn.
	gainSpread float64
}

// solve minimises independent·log(variance) + |weights|². At a minimum, the weights are those of a ridge
// regression whose ridge is variance/independent. There may be two minima, so it starts from both sides.
func (r *regression) solve() fit {
	count, width := r.columns.Dims()
	var gram mat.SymDense
	gram.SymOuterK(1/float64(count), r.columns.T())
	moment := mat.NewVecDense(width, nil)
	moment.MulVec(r.columns.T(), mat.NewVecDense(count, r.target))
	moment.ScaleVec(1/float64(count), moment)
	total := floats.Dot(r.target, r.target) / float64(count)
	best := fit{cost: math.Inf(1), weights: make([]float64, width), gainSpread: math.Inf(1)}
	for _, variance := range []float64{r.floor, r.floor + total} {
		const rounds, settled = 6, 0.1
		for range rounds {
			f := r.ridge(&gram, moment.RawVector().Data, variance/independent)
			weights := mat.NewVecDense(width, f.weights)
			f.variance = r.floor + max(0, total-r.noise-2*mat.Dot(moment, weights)+mat.Inner(weights, &gram, weights))
			f.cost = independent*math.Log(f.variance) + mat.Dot(weights, weights)
			if f.cost < best.cost {
				best = f
			}
			if math.Abs(f.variance/variance-1) < settled {
				break
			}
			variance = f.variance
		}
	}
	return best
}

// ridge solves (gram + size·I)·weights = moment, with each friction term that would be negative left at zero,
// and with at least leastGravity left.
func (r *regression) ridge(gram *mat.SymDense, moment []float64, size float64) fit {
	n := len(moment)
	factor, dropped := make([]float64, n*n), [offsetColumn]bool{}
	for {
		weights := slices.Clone(moment)
		for i := range n {
			for k := range i + 1 {
				factor[i*n+k] = gram.At(i, k)
				if k < offsetColumn && dropped[k] || i < offsetColumn && dropped[i] {
					factor[i*n+k] = 0
				}
			}
			factor[i*n+i] += size
			if i < offsetColumn && dropped[i] {
				weights[i] = 0
			}
		}
		if robot.Factor(factor, n) >= 0 {
			return fit{weights: make([]float64, n), gainSpread: math.Inf(1)}
		}
		robot.Solve(factor, weights)
		r.keepGravity(factor, weights)
		worst := floats.MinIdx(weights[:offsetColumn])
		if weights[worst] < 0 {
			dropped[worst] = true
			continue
		}
		unit := make([]float64, n)
		unit[gainColumn] = 1
		robot.Solve(factor, unit)
		return fit{weights: weights, gainSpread: math.Sqrt(size * unit[gainColumn])}
	}
}
