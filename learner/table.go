package learner

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"pss_control/robot"
)

// table is one joint's regression, with a row for each window. Its columns are the
// base regressor, the torque, the joint terms, and then any features of a network.
type table struct {
	base   int // how many columns the base regressor has
	rows   *mat.Dense
	weight []float64
	moment *mat.SymDense // the weighted mean of row·rowᵀ
	floor  float64       // a misfit below this is as good as none
}

func newTable(rigid, features *mat.Dense) *table {
	count, base := rigid.Dims()
	t := &table{base: base, weight: slices.Repeat([]float64{1}, count)}
	t.rows = mat.NewDense(count, t.featureColumn(0), nil)
	t.rows.Copy(rigid)
	if features != nil {
		plain := t.rows
		t.rows = &mat.Dense{}
		t.rows.Augment(plain, features)
	}
	return t
}

func (t *table) torqueColumn() int       { return t.base }
func (t *table) termColumn(term int) int { return t.base + 1 + term }
func (t *table) featureColumn(h int) int { return t.termColumn(len(robot.Terms)) + h }

func (t *table) width() int {
	_, width := t.rows.Dims()
	return width
}

// set replaces a column.
func (t *table) set(column int, values []float64) {
	t.rows.SetCol(column, values)
	if t.moment == nil {
		return
	}
	products := make([]float64, t.width())
	for i, weight := range t.weight {
		floats.AddScaled(products, weight*weight*values[i], t.rows.RawRowView(i))
	}
	for other, product := range products {
		t.moment.SetSym(column, other, product/float64(len(values)))
	}
}

// sum returns the weighted sum of row·rowᵀ over a range of windows, divided by the number of all.
func (t *table) sum(from, to int) *mat.SymDense {
	const chunk = 256 // windows, which stay in the cache
	moment, scaled := mat.NewSymDense(t.width(), nil), mat.NewDense(chunk, t.width(), nil)
	for ; from < to; from += chunk {
		count := min(chunk, to-from)
		for i := range count {
			floats.ScaleTo(scaled.RawRowView(i), t.weight[from+i], t.rows.RawRowView(from+i))
		}
		moment.SymRankK(moment, 1/float64(len(t.weight)), scaled.Slice(0, count, 0, t.width()).T())
	}
	return moment
}

// times returns each row's product with the coefficients, which may stop short of the last columns.
func (t *table) times(coefficients []float64) []float64 {
	products := make([]float64, len(t.weight))
	for i := range products {
		products[i] = floats.Dot(coefficients, t.rows.RawRowView(i)[:len(coefficients)])
	}
	return products
}

// counts is how much each window counts in a sum of squares.
func (t *table) counts() []float64 {
	return floats.MulTo(make([]float64, len(t.weight)), t.weight, t.weight)
}

// rms is the weighted root mean square of one value for each window.
func (t *table) rms(values []float64) float64 {
	return floats.Norm(floats.MulTo(make([]float64, len(values)), values, t.weight), 2) / floats.Norm(t.weight, 2)
}

// unexplained is the mean square that least squares on the other columns, less some, leaves of the torque.
// It takes no prior, and serves to compare the constants in which the model is not linear.
func (t *table) unexplained(without ...int) float64 {
	const damping = 1e-10 // of each column's own square, since the columns may depend on each other
	var others []int
	var ridge []float64
	for c := range t.width() {
		if c != t.torqueColumn() && !slices.Contains(without, c) {
			others, ridge = append(others, c), append(ridge, damping*t.moment.At(c, c)+tiny)
		}
	}
	rest, _ := eliminate(t.moment, []int{t.torqueColumn()}, others, ridge)
	return max(rest.At(0, 0), 0) + t.floor*t.floor
}

// tiny keeps a quotient or logarithm of an empty column finite.
const tiny = 1e-24

// eliminate solves for the coefficients of some columns, under a ridge, in terms of those of the rest.
// It returns the rest's Schur complement, and for each of the rest the coefficients that best imitate it.
func eliminate(moment *mat.SymDense, rest, columns []int, ridge []float64) (*mat.SymDense, [][]float64) {
	size := len(columns)
	factor := make([]float64, size*size)
	// Rounding can leave dependent columns indefinite. The diagonal is then raised, at first by little more than rounding.
	const firstExtra, growth = 1e-12, 100
	for extra := 0.0; extra < 1; extra = max(growth*extra, firstExtra) {
		for a, column := range columns {
			for b, other := range columns[:a] {
				factor[a*size+b] = moment.At(column, other)
			}
			factor[a*size+a] = (1+extra)*moment.At(column, column) + ridge[a]
		}
		if robot.Factor(factor, size) < 0 {
			break
		}
	}
	complement, imitations := mat.NewSymDense(len(rest), nil), make([][]float64, len(rest))
	cross := make([]float64, size)
	for a, column := range rest {
		for k, other := range columns {
			cross[k] = moment.At(column, other)
		}
		imitations[a] = slices.Clone(cross)
		robot.Solve(factor, imitations[a])
		for b, other := range rest[:a+1] {
			complement.SetSym(a, b, moment.At(column, other)-floats.Dot(cross, imitations[b]))
		}
	}
	return complement, imitations
}

// upTo lists the whole numbers in [from, to).
func upTo(from, to int) []int {
	numbers := make([]int, to-from)
	for i := range numbers {
		numbers[i] = from + i
	}
	return numbers
}

func rootMeanSquare(values []float64) float64 {
	return math.Sqrt(floats.Dot(values, values) / float64(len(values)))
}
