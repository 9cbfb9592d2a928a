package learner

import (
	"math"
	"slices"

	"pss_control/robot"
)

// A term of which averaging leaves less than leastVisible would be fitted to noise, at many times its size.
const leastVisible = 0.3

// setTerms fills some of joint j's columns of terms, for the present shape and load.
func (f *fitter) setTerms(j int, wanted func(term int) bool) {
	var load *loads // found only for terms that use it: the searches for shapes call this hundreds of times without
	means := make([]float64, len(f.first))
	for i := range robot.Terms {
		if !wanted(i) {
			continue
		}
		term := &robot.Terms[i]
		if load == nil && term.Uses&robot.UsesLoad != 0 {
			load = f.loads(j)
		}
		if f.lacks(j, term) {
			clear(means)
		} else {
			f.termSize[j][i] = f.averageTerm(means, j, term, load)
		}
		f.tables[j].set(f.tables[j].termColumn(i), means)
	}
}

// averageTerm writes each window's mean of a term of joint j, and returns the term's greatest size.
func (f *fitter) averageTerm(means []float64, j int, term *robot.Term, load *loads) (largest float64) {
	track, partner, shape := &f.joints[j], &f.joints[j+f.drives[j].Partner], f.drives[j].Shape
	from, to := f.first[0], f.first[len(f.first)-1]+len(f.kernel)
	for k := from; k < to; k++ {
		at := robot.JointMotion{Position: track.place[k], Speed: track.speed[k], PartnerSpeed: partner.speed[k]}
		if load != nil {
			at.Load = load.ticks[k]
		}
		value := term.Value(shape, at)
		if size := math.Abs(value); size > largest {
			largest = size
		}
		if term.Kind == robot.Friction {
			value *= track.slide[k]
		}
		f.signal[k] = value
	}
	if scalesLoad(term) {
		// Averaged twice, the load would be a quieter copy of the regressor, and be fitted for that alone.
		for w, mean := range load.windows {
			means[w] = term.Value(shape, robot.JointMotion{Load: mean})
		}
	} else {
		f.average(means, f.signal)
	}
	if term.Kind == robot.Steady && rootMeanSquare(means) < leastVisible*rootMeanSquare(f.signal[from:to]) {
		clear(means)
	}
	return largest
}

// lacks reports whether joint j cannot have a term.
func (f *fitter) lacks(j int, term *robot.Term) bool {
	return f.drives[j].Lacks(term) || isHarmonic(term) && (f.forNetwork || f.Model.Joints[j].Prismatic)
}

// loads is a joint's rigid-body torque in each window, and at each tick as interpolated between their middles.
type loads struct{ windows, ticks []float64 }

func (f *fitter) loads(j int) *loads {
	frictionless := slices.Clone(f.theta)
	frictionless[f.Model.Viscous(j)], frictionless[f.Model.Coulomb(j)] = 0, 0
	means := f.tables[j].times(f.Base.Of(frictionless))
	ticks, block := make([]float64, len(f.sample)), f.stride
	for i, mean := range means {
		from, middle := f.first[i], f.middle(i)
		if i > 0 && f.first[i-1]+block == from && len(f.kernel) > block {
			for k := range block {
				ticks[middle-block+k] = between(means[i-1], mean, (float64(k)+0.5)/float64(block))
			}
			from = middle
		}
		for k := from; k < f.first[i]+len(f.kernel); k++ {
			ticks[k] = mean
		}
	}
	return &loads{windows: means, ticks: ticks}
}
