package learner

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"pss_control/control"
	"pss_control/robot"
)

const (
	// The data show a quantity if they leave at most shownShare of the standard deviation that it had before.
	shownShare = 0.5
	// A rotor dwarfs links that add at most linksShare to it.
	linksShare = 0.5
	// A smaller share of a base parameter comes from a rounded angle in the URDF.
	leastShare = 1e-4
)

// uncertainty describes the fit by a normal distribution, and by the fits that each left out one fold.
type uncertainty struct {
	*fitter
	folds []fold
	prior *mat.Dense // the covariance of θ
	// toBase maps a linear function of θ to the function of the base parameters that, under the prior, best predicts it.
	toBase mat.Dense
	fold   *mat.Dense
}

func (f *fitter) identified() *control.Identified {
	u := &uncertainty{fitter: f, folds: f.folds()}
	u.fold = mat.NewDense(len(f.Base.Columns), len(f.theta), slices.Concat(f.Base.Fold...))
	_, u.prior = f.priorMoments()
	information, _ := f.linearPrior()
	u.toBase.Product(information.SliceSym(0, len(f.Base.Columns)), u.fold, u.prior)
	if u.folds == nil {
		return nil
	}
	for j := range f.kept {
		for term, kept := range f.kept[j] {
			if !kept {
				f.drop(u.folds, j, term)
			}
		}
	}
	found, m := &control.Identified{}, f.Model
	for j, inertia := range f.inertiaRows() {
		unit := m.Joints[j].Unit
		found.Joints = append(found.Joints, append([]control.Quantity{
			u.linear("inertia", unit("kg·m²"), inertia),
			u.rotor(j),
			u.linear("damping", unit("N·m·s/rad"), only(m.Viscous(j), len(f.theta))),
			u.linear("friction", unit("N·m"), only(m.Coulomb(j), len(f.theta))),
		}, u.terms(j)...))
	}
	for i, column := range f.Base.Columns {
		if column < m.Rotor(0) {
			_, unit := parameterName(m, column)
			found.Base = append(found.Base, u.linear(combination(m, column, f.Base.Fold[i]), unit, f.Base.Fold[i]))
		}
	}
	unknown := func(q control.Quantity) bool { return math.IsNaN(q.Deviation) || math.IsInf(q.Deviation, 0) }
	if slices.ContainsFunc(append(slices.Concat(found.Joints...), found.Base...), unknown) {
		return nil // JSON has no such number, and the estimator must not be lost for its remarks
	}
	return found
}

func only(index, length int) []float64 {
	row := make([]float64, length)
	row[index] = 1
	return row
}

// linear describes the product of a row with θ.
func (u *uncertainty) linear(name, unit string, row []float64) control.Quantity {
	onTheta, onUnknowns := mat.NewVecDense(len(row), row), make([]float64, len(u.folds[0].mean))
	onBase := mat.NewVecDense(len(u.Base.Columns), onUnknowns[:len(u.Base.Columns)])
	onBase.MulVec(&u.toBase, onTheta)
	var hidden mat.VecDense // the part that no motion can show
	hidden.MulVec(u.fold.T(), onBase)
	hidden.SubVec(onTheta, &hidden)
	deviation := math.Sqrt(max(mat.Inner(&hidden, u.prior, &hidden), 0) + u.varianceOf(onUnknowns))
	stated, learned := floats.Dot(row, u.Model.Nominal), floats.Dot(row, u.theta)
	before := math.Sqrt(mat.Inner(onTheta, u.prior, onTheta))
	return control.Quantity{
		Name: name, Unit: unit, Stated: stated, Learned: learned, Deviation: deviation, Shown: deviation < shownShare*before,
	}
}

// rotor describes joint j's rotor inertia. Where motion shows it only in a sum with the links', it is what is left once
// the URDF has given those their share, however sure of itself the URDF is. It then counts as shown only if it dwarfs them.
func (u *uncertainty) rotor(j int) control.Quantity {
	column := u.Model.Rotor(j)
	q := u.linear("rotor_inertia", u.Model.Joints[j].Unit("kg·m²"), only(column, len(u.theta)))
	dwarfs := func(shares []float64) bool {
		own := shares[column] * q.Learned
		return math.Abs(shares[column]) > leastShare && math.Abs(floats.Dot(shares, u.theta)-own) <= linksShare*math.Abs(own)
	}
	q.Shown = q.Shown && slices.ContainsFunc(u.Base.Fold, dwarfs)
	return q
}

// varianceOf is that of a linear function of the unknowns: the normal distribution's, or the jackknife's if
// that is more. The first takes the misfit for noise; the second also sees errors that last for seconds.
func (u *uncertainty) varianceOf(row []float64) float64 {
	var normal float64
	values := make([]float64, folds)
	for i, one := range u.folds {
		values[i] = floats.Dot(row, one.mean)
		normal += quadratic(one.covariance, row) / folds
	}
	floats.AddConst(-floats.Sum(values)/folds, values)
	return max(normal, floats.Dot(values, values)) * (folds - 1) / folds
}

// terms describes joint j's further terms, and the constants of their shape.
func (u *uncertainty) terms(j int) (all []control.Quantity) {
	stated := map[string]float64{}
	for _, q := range u.Model.Quantities(u.Model.Stated(), j) {
		stated[q.Name] = q.Value
	}
	for _, q := range u.Model.Quantities(u.values(), j) {
		quantity := control.Quantity{Name: q.Name, Unit: q.Unit, Stated: stated[q.Name], Learned: q.Value, Shown: true}
		term := slices.IndexFunc(robot.Terms[:], func(t robot.Term) bool { return t.Name == q.Name })
		if term >= 0 {
			quantity.Deviation = math.Sqrt(u.varianceOf(only(u.unknown(j, term), len(u.folds[0].mean))))
		}
		if q.Joint != "" {
			quantity.Name += " to " + q.Joint
		}
		if q.Name != "rotor_inertia" {
			all = append(all, quantity)
		}
	}
	return all
}

// parameterName names an entry of θ that is no friction.
func parameterName(m *robot.Model, index int) (name, unit string) {
	if index >= m.Rotor(0) {
		return "rotor(" + m.Joints[(index-m.Rotor(0))/3].Name + ")", ""
	}
	names := [len(robot.Inertia{})]string{"Ixx", "Ixy", "Ixz", "Iyy", "Iyz", "Izz", "mx", "my", "mz", "m"}
	name = names[index%len(names)]
	unit = map[int]string{3: "kg·m²", 2: "kg·m", 1: "kg"}[len(name)]
	return name + "(" + m.Bodies[index/len(names)].Parts[0].Link.Name + ")", unit
}

// combination spells out a base parameter by its own column and the next largest shares.
func combination(m *robot.Model, column int, shares []float64) string {
	const mostSpelt = 3
	var others []int
	for index, share := range shares {
		if index != column && math.Abs(share) > leastShare {
			others = append(others, index)
		}
	}
	slices.SortStableFunc(others, func(a, b int) int {
		return cmp.Compare(math.Abs(shares[b]*m.Nominal[b]), math.Abs(shares[a]*m.Nominal[a]))
	})
	text, _ := parameterName(m, column)
	for i, index := range others {
		if i == mostSpelt {
			return text + " + …"
		}
		name, _ := parameterName(m, index)
		sign := "+"
		if shares[index] < 0 {
			sign = "−"
		}
		text += fmt.Sprintf(" %s %.3g·%s", sign, math.Abs(shares[index]), name)
	}
	return text
}
