package learner

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"pss_control/robot"
)

const (
	// The training windows are cut into folds contiguous parts, each of which is predicted from the others.
	folds = 5
	// A term stays if the squared error on held-out folds grows without it by termGain, plus
	// what chance gives one of many terms: chanceGain over the number of independent windows.
	termGain, chanceGain = 0.01, 8.0
	// A ripple's order is the best of hundreds, found on all folds, so chance gives it much more.
	rippleChance = 20.0
	// Nearly every real joint has stiction, and slow moves depend on it, so less evidence will do.
	stictionChance = 4.0
)

// fold is the linear fit to all folds but one. Its unknowns are the base parameters, and then each joint's terms.
type fold struct {
	mean       []float64
	covariance *mat.SymDense
	heldOut    []*mat.SymDense // each joint's moment of (base regressor, torque, terms)
}

// refit selects the terms and fits them. It leaves out any that would turn friction into a push.
func (f *fitter) refit() {
	f.selectTerms()
	f.solve()
	for f.dropPushingFriction() {
		f.solve()
	}
}

func (f *fitter) dropPushingFriction() (dropped bool) {
	for j := range f.drives {
		least, worst, worstTerm := f.theta[f.Model.Coulomb(j)], 0.0, -1
		for term, weight := range f.drives[j].Weights {
			torque := weight * f.termSize[j][term]
			if robot.Terms[term].Kind != robot.Friction || torque >= 0 {
				continue
			}
			least += torque
			if torque < worst {
				worst, worstTerm = torque, term
			}
		}
		if least < 0 {
			f.kept[j][worstTerm], dropped = false, true
		}
	}
	return dropped
}

// selectTerms keeps the terms that help to predict data that did not set them. It starts
// from all, and drops each joint's least useful in turn, until every one that is left earns its place.
func (f *fitter) selectTerms() {
	all := f.folds()
	clear(f.kept)
	if all == nil {
		return
	}
	for j := range f.kept {
		for term := range robot.Terms {
			f.kept[j][term] = true
			if f.lacks(j, &robot.Terms[term]) {
				f.drop(all, j, term)
			}
		}
	}
	f.fixGauge(all)
	for dropped := true; dropped; {
		dropped = false
		for j := range f.kept {
			term := f.leastUseful(all, j)
			if term >= 0 {
				f.drop(all, j, term)
				dropped = true
			} else if f.dropHarmonics(all, j) {
				dropped = true
			}
		}
	}
}

// dropHarmonics drops all of joint j's harmonics unless they earn their place together. Over less than
// a turn they resemble each other, so a choice among them would follow chance.
func (f *fitter) dropHarmonics(all []fold, j int) (dropped bool) {
	var terms, unknowns []int
	for term, kept := range f.kept[j] {
		if kept && isHarmonic(&robot.Terms[term]) {
			terms, unknowns = append(terms, term), append(unknowns, f.unknown(j, term))
		}
	}
	if terms == nil || f.heldOutError(all, unknowns...) > f.heldOutError(all)+termGain+chanceGain/f.independent() {
		return false
	}
	for _, term := range terms {
		f.drop(all, j, term)
	}
	return true
}

func (f *fitter) drop(all []fold, j, term int) {
	f.kept[j][term] = false
	for i := range all {
		all[i].drop(f.unknown(j, term))
	}
}

// fixGauge takes the torque constant of the most loaded joint as right: the same gain on all is a heavier robot.
func (f *fitter) fixGauge(all []fold) {
	for term := range robot.Terms {
		if scalesLoad(&robot.Terms[term]) {
			f.drop(all, floats.MaxIdx(f.size), term)
		}
	}
}

func isHarmonic(term *robot.Term) bool { return term.Uses&robot.UsesTurn != 0 }

func scalesLoad(term *robot.Term) bool {
	return term.Kind == robot.Steady && term.Uses == robot.UsesLoad
}

func (f *fitter) unknown(j, term int) int { return len(f.Base.Columns) + j*len(robot.Terms) + term }

// leastUseful returns the term of joint j whose loss costs least, or −1 if each is worth its cost.
func (f *fitter) leastUseful(all []fold, j int) int {
	worst, least := -1, f.heldOutError(all)+termGain
	for term, kept := range f.kept[j] {
		if !kept || isHarmonic(&robot.Terms[term]) {
			continue
		}
		if unphysical(all, &robot.Terms[term], f.unknown(j, term)) {
			return term
		}
		without := f.heldOutError(all, f.unknown(j, term)) - f.chance(j, term)/f.independent()
		if without < least {
			worst, least = term, without
		}
	}
	return worst
}

// unphysical reports whether friction that can only grow with load or speed came out negative.
// Stiction may: some friction sets in gradually.
func unphysical(all []fold, term *robot.Term, unknown int) bool {
	var sum float64
	for _, one := range all {
		sum += one.mean[unknown]
	}
	return sum < 0 && term.Kind == robot.Friction && term.Uses&robot.UsesStribeck == 0
}

// chance is what luck could give a term of joint j. Only the last of a ripple's two terms answers for the search.
func (f *fitter) chance(j, term int) float64 {
	switch uses := robot.Terms[term].Uses; {
	case uses&robot.UsesStribeck != 0:
		return stictionChance
	case uses&robot.UsesRipple == 0:
		return chanceGain
	}
	for other, kept := range f.kept[j] {
		if kept && other != term && robot.Terms[other].Uses&robot.UsesRipple != 0 {
			return chanceGain
		}
	}
	return rippleChance
}

// heldOutError sums the logarithms of the joints' squared errors, with some unknowns held at zero.
func (f *fitter) heldOutError(all []fold, without ...int) (sum float64) {
	p, squares := len(f.Base.Columns), make([]float64, len(f.tables))
	for _, one := range all {
		mean := one.without(without...)
		for j, moment := range one.heldOut {
			squares[j] += quadratic(moment, slices.Concat(mean[:p], []float64{-1}, mean[f.unknown(j, 0):f.unknown(j+1, 0)]))
		}
	}
	for j, square := range squares {
		floor := exactMargin * f.tables[j].floor
		sum += math.Log(max(square, 0) + floor*floor)
	}
	return sum
}

// quadratic is xᵀ·A·x.
func quadratic(a *mat.SymDense, x []float64) (sum float64) {
	raw := a.RawSymmetric()
	for i, value := range x {
		row := raw.Data[i*raw.Stride+i : i*raw.Stride+len(x)]
		sum += value * (2*floats.Dot(row, x[i:]) - row[0]*value)
	}
	return sum
}

// without returns the mean, given that some unknowns are zero.
func (one *fold) without(unknowns ...int) []float64 {
	mean := slices.Clone(one.mean)
	var columns [][]float64 // of the covariance, each given the unknowns before it
	for i, unknown := range unknowns {
		column := mat.Col(nil, unknown, one.covariance)
		for k, earlier := range unknowns[:i] {
			floats.AddScaled(column, -column[earlier]/(columns[k][earlier]+tiny), columns[k])
		}
		floats.AddScaled(mean, -mean[unknown]/(column[unknown]+tiny), column)
		columns = append(columns, column)
	}
	return mean
}

func (one *fold) drop(unknown int) {
	column := mat.Col(nil, unknown, one.covariance)
	one.mean = one.without(unknown)
	one.covariance.SymRankOne(one.covariance, -1/(column[unknown]+tiny), mat.NewVecDense(len(column), column))
}

// folds fits every term to each set of all folds but one. It returns nil if the data do not allow that.
func (f *fitter) folds() []fold {
	all, count := make([]fold, folds), len(f.first)
	for i := range all {
		for j, t := range f.tables {
			features := upTo(t.featureColumn(0), t.width())
			var ridge []float64
			for range features {
				ridge = append(ridge, f.featureRidge(j)/folds)
			}
			moment, _ := eliminate(t.sum(i*count/folds, (i+1)*count/folds), upTo(0, t.featureColumn(0)), features, ridge)
			all[i].heldOut = append(all[i].heldOut, moment)
		}
	}
	priorInformation, priorPull := f.linearPrior()
	for i := range all {
		information, pull := mat.NewSymDense(len(priorPull), nil), slices.Clone(priorPull)
		information.CopySym(priorInformation)
		for other := range all {
			if other != i {
				f.inform(information, pull, all[other].heldOut)
			}
		}
		all[i].covariance = invert(information)
		if all[i].covariance == nil {
			return nil
		}
		all[i].mean = make([]float64, len(pull))
		mat.NewVecDense(len(pull), all[i].mean).MulVec(all[i].covariance, mat.NewVecDense(len(pull), pull))
	}
	return all
}

// inform adds the joints' moments to the normal equations.
func (f *fitter) inform(information *mat.SymDense, pull []float64, moments []*mat.SymDense) {
	for j, moment := range moments {
		t := f.tables[j]
		columns := append(upTo(0, t.base), upTo(t.termColumn(0), t.featureColumn(0))...)
		unknowns := append(upTo(0, t.base), upTo(f.unknown(j, 0), f.unknown(j+1, 0))...)
		for a, unknown := range unknowns {
			pull[unknown] += moment.At(columns[a], t.torqueColumn()) / f.variance(j)
			for b, other := range unknowns[:a+1] {
				information.SetSym(unknown, other, information.At(unknown, other)+moment.At(columns[a], columns[b])/f.variance(j))
			}
		}
	}
}

// linearPrior is a normal distribution of the unknowns that stands in for the prior, as normal equations.
func (f *fitter) linearPrior() (information *mat.SymDense, pull []float64) {
	p, unknowns := len(f.Base.Columns), f.unknown(len(f.tables), 0)
	centre, covariance := f.priorMoments()
	fold := mat.NewDense(p, len(centre), slices.Concat(f.Base.Fold...))
	var folded mat.Dense
	folded.Product(fold, covariance, fold.T())
	information, pull = mat.NewSymDense(unknowns, nil), make([]float64, unknowns)
	inverse := invert(mat.NewSymDense(p, folded.RawMatrix().Data))
	if inverse != nil {
		information.CopySym(inverse)
		mat.NewVecDense(p, pull[:p]).MulVec(inverse, mat.NewVecDense(p, f.Base.Of(centre)))
	}
	for j := range f.tables {
		for term := range robot.Terms {
			expected := f.expected(j, term)
			information.SetSym(f.unknown(j, term), f.unknown(j, term), 1/(expected*expected))
		}
	}
	return information, pull
}

// invert returns the inverse of a positive definite matrix whose rows may differ greatly in scale, or nil.
func invert(a *mat.SymDense) *mat.SymDense {
	size := a.SymmetricDim()
	factor, inverse := mat.DenseCopyOf(a).RawMatrix().Data, make([]float64, size*size)
	for i := range size {
		factor[i*size+i] *= 1 + roundingRidge
	}
	if robot.Factor(factor, size) >= 0 {
		return nil
	}
	robot.Invert(factor, inverse, size)
	return mat.NewSymDense(size, inverse)
}
