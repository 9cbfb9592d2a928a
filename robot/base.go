package robot

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// Base is a smallest set of parameters that decides the dynamics under the model's gravity:
// Y·θ = Y[:, Columns]·(Fold·θ) at every state.
type Base struct {
	Columns []int
	Fold    [][]float64
}

const (
	// BaseTolerance is the size, relative to its body's columns, below which a column of the regressor counts as
	// a combination of others. It lies far above rounding, and below any rounded angle in a URDF.
	BaseTolerance = 1e-9
	// freshTolerance allows for states that the reduction has not seen.
	freshTolerance = 3 * BaseTolerance
	// statesPerBody is six times a body's parameters, since one row may have to tell them all apart.
	statesPerBody = 60
	// turn, in rad or m, is how far either way each body is moved; about its speed and acceleration too.
	turn = 3
)

// NewBase finds the base parameters by Gram-Schmidt on the regressor at random states, and
// verifies them at others. Each column is analytic in the state, so what holds at these holds everywhere.
// If no reduction passes, every parameter is a base parameter.
func NewBase(m *Model) *Base {
	const attempts = 3
	random, states := rand.New(rand.NewPCG(1, 1)), 0
	for j := range m.Joints {
		states = max(states, statesPerBody*len(m.gears(j)))
	}
	for attempt := range attempts {
		base := m.reduce(m.sampleColumns(random, states<<attempt))
		if m.reproduces(base, m.sampleColumns(random, states)) {
			return base
		}
	}
	whole := &Base{}
	for c := range m.Nominal {
		whole.Columns, whole.Fold = append(whole.Columns, c), append(whole.Fold, make([]float64, len(m.Nominal)))
		whole.Fold[c][c] = 1
	}
	return whole
}

// gears lists by how much joint j must move for each of its bodies to move by one.
func (m *Model) gears(j int) (gears []float64) {
	for _, body := range m.Bodies {
		if body.Joint == j && body.Ratio != 0 {
			gears = append(gears, 1/math.Abs(body.Ratio))
		}
	}
	return gears
}

// sampleColumns returns the regressor's columns at random states. They turn every body all the way
// round, whatever gear it is behind, and also cover a stated range that is longer than that.
func (m *Model) sampleColumns(random *rand.Rand, states int) [][]float64 {
	// A column is a polynomial in a slide's position, so this is far enough. Farther, the mass's would drown the others.
	const farthest = 100
	n, width, d, home := len(m.Joints), len(m.Nominal), NewDynamics(m), m.Home()
	columns, y := make([][]float64, width), make([]float64, n*width)
	q, v, a := make([]float64, n), make([]float64, n), make([]float64, n)
	uniform := func(size float64) float64 { return size * (2*random.Float64() - 1) }
	for state := range states {
		for j, joint := range m.Joints {
			gears := m.gears(j)
			reach, half := turn*gears[random.IntN(len(gears))], (joint.Upper-joint.Lower)/2
			q[j], v[j], a[j] = home[j]+uniform(reach), uniform(reach), uniform(reach)
			if state%2 == 1 && half > reach && !math.IsInf(half, 0) {
				q[j] = home[j] + uniform(min(half, farthest*reach))
			}
		}
		d.Pose(q)
		d.Regressor(v, a, y)
		for j := range n {
			y[j*width+m.Coulomb(j)] = math.Copysign(1, v[j])
			for c := range columns {
				columns[c] = append(columns[c], y[j*width+c])
			}
		}
	}
	return columns
}

// columnScales returns what each column is compared with: the mean size of its body's columns, or else its own.
func (m *Model) columnScales(columns [][]float64) []float64 {
	scales := make([]float64, len(columns))
	for c, column := range columns {
		scales[c] = floats.Norm(column, 2)
	}
	for b := range m.Bodies {
		own := Parameters(scales).Body(b)
		mean := floats.Norm(own[:], 2) / math.Sqrt(float64(len(own)))
		for k := range own {
			own[k] = mean
		}
	}
	return scales
}

// reduce orthogonalises the columns in place.
func (m *Model) reduce(columns [][]float64) *Base {
	base, scales := &Base{}, m.columnScales(columns)
	// Clearly independent columns go first, so that Fold has no huge entries.
	const clearly, faintly = 1e-3, 1e-6
	for _, threshold := range []float64{clearly, faintly, BaseTolerance} {
		for c := range columns {
			norm := floats.Norm(columns[c], 2)
			if norm <= threshold*scales[c] {
				continue
			}
			unit, shares := floats.ScaleTo(make([]float64, len(columns[c])), 1/norm, columns[c]), make([]float64, len(columns))
			for other := range columns {
				shares[other] = floats.Dot(unit, columns[other])
				floats.AddScaled(columns[other], -shares[other], unit)
			}
			base.Columns, base.Fold = append(base.Columns, c), append(base.Fold, shares)
		}
	}
	for i, c := range slices.Backward(base.Columns) {
		floats.Scale(1/base.Fold[i][c], base.Fold[i])
		for k := range i {
			floats.AddScaled(base.Fold[k], -base.Fold[k][c], base.Fold[i])
		}
	}
	return base
}

// reproduces reports whether every column is the combination of base columns that Fold says it is.
func (m *Model) reproduces(base *Base, columns [][]float64) bool {
	for c, scale := range m.columnScales(columns) {
		rest := slices.Clone(columns[c])
		for i, picked := range base.Columns {
			floats.AddScaled(rest, -base.Fold[i][c], columns[picked])
		}
		if !(floats.Norm(rest, 2) <= freshTolerance*scale) && scale > 0 {
			return false
		}
	}
	return true
}

// Pick copies the base columns of one regressor row.
func (b *Base) Pick(to, row []float64) {
	for i, c := range b.Columns {
		to[i] = row[c]
	}
}

// Of returns the base parameters of θ.
func (b *Base) Of(theta Parameters) []float64 {
	folded := make([]float64, len(b.Fold))
	for i, row := range b.Fold {
		folded[i] = floats.Dot(row, theta)
	}
	return folded
}
