package commission

import "math"

// The columns of one joint's torque balance, averaged over a window:
//
//	command − delay·commandRate = model + inertia·acceleration + coulomb·direction + viscous·speed + gravity + constant.
const (
	constantColumn = iota
	accelerationColumn
	directionColumn
	speedColumn
	commandRateColumn
	gravityColumn // and the next two: per m/s² along x, y and z
	_
	_
	modelColumn    // the torque that the model's mass matrix asks for
	couplingColumn // the sum of the sizes of its terms
	commandColumn
	columns
)

// mostUnknown is the share of a window in which the joint may have stuck. Friction is then anything.
const mostUnknown = 0.25

// mix is a linear combination of the columns.
type mix [columns]float64

// moments holds the mean products of the columns, over the windows in which the joint slid.
type moments struct {
	products [columns]mix
	windows  int
}

// span is a stretch of the record, cut into overlapping windows of that half-width. All are in ticks.
type span struct{ from, to, half int }

// moments pairs a joint's motion with the commands of the joint source, taken late ticks earlier.
func (r *record) moments(j, source int, mass []float64, over span, late int) (m moments) {
	half := over.half
	for k := max(over.from, over.to-recordTicks/2) + half; k+half < over.to; k += (half + 1) / 2 {
		direction, unknown := r.sliding(j, k, half)
		if unknown > mostUnknown {
			continue
		}
		row := mix{constantColumn: 1, directionColumn: direction, accelerationColumn: r.acceleration(j, k, half)}
		travel := r.at(positionChannel, j, k+half/2) - r.at(positionChannel, j, k-half/2)
		row[speedColumn] = travel / (float64(half/2*2) * tick)
		row[commandColumn] = r.command(source, k-late, half)
		row[commandRateColumn] = (r.command(source, k-late+1, half) - r.command(source, k-late-1, half)) / (2 * tick)
		for axis := range 3 {
			row[gravityColumn+axis] = r.at(gravityChannel+axis, j, k)
		}
		for i, inertia := range mass[j*r.joints : (j+1)*r.joints] {
			torque := inertia * r.acceleration(i, k, half)
			row[modelColumn] += torque
			row[couplingColumn] += math.Copysign(torque, row[accelerationColumn])
		}
		m.add(&row)
	}
	return m
}

func (m *moments) add(row *mix) {
	m.windows++
	share := 1 / float64(m.windows)
	for a, x := range row {
		for b, y := range row {
			m.products[a][b] += share * (x*y - m.products[a][b])
		}
	}
}

// product is the mean product of two mixes.
func (m *moments) product(a, b *mix) (sum float64) {
	for i, x := range a {
		for k := 0; k < columns && x != 0; k++ {
			sum += x * m.products[i][k] * b[k]
		}
	}
	return sum
}

func (m *moments) mean(column int) float64 { return m.products[constantColumn][column] }

func (m *moments) variance(column int) float64 {
	return max(m.products[column][column]-m.mean(column)*m.mean(column), 0)
}

// columnSet has a bit for each column.
type columnSet uint

// passive is a constant load, inertia and friction.
const passive columnSet = 1<<constantColumn | 1<<accelerationColumn | 1<<directionColumn | 1<<speedColumn

// anyGravity is the three columns of gravity.
const anyGravity columnSet = 7 << gravityColumn

// explain fits the target by least squares on some columns, by Gram-Schmidt. It returns their weights,
// and the mean square that is left. A column that those before it explain gets no weight.
func (m *moments) explain(target mix, by columnSet) (weights mix, left float64) {
	const independent = 1e-6 // least share of a column's square that the others must leave
	var basis [columns]mix
	count := 0
	for c := range columns {
		if by&(1<<c) == 0 {
			continue
		}
		var direction mix
		direction[c] = 1
		for earlier := range count {
			direction.add(-m.product(&direction, &basis[earlier]), &basis[earlier])
		}
		square := m.product(&direction, &direction)
		if !(square > independent*m.products[c][c]) {
			continue
		}
		unit := &basis[count]
		unit.add(1/math.Sqrt(square), &direction)
		share := m.product(&target, unit)
		target.add(-share, unit)
		weights.add(share, unit)
		count++
	}
	return weights, max(m.product(&target, &target), 0)
}

// explainPassive is explain on some of the passive columns, where inertia and friction may not be negative.
func (m *moments) explainPassive(target mix, allowed columnSet) (weights mix, left float64) {
	left = math.Inf(1)
	for by := columnSet(1); by <= passive; by += 2 { // each subset that has the constant
		tried, rest := m.explain(target, by&allowed)
		if rest < left && min(tried[accelerationColumn], tried[directionColumn], tried[speedColumn]) >= 0 {
			weights, left = tried, rest
		}
	}
	return weights, left
}

func (x *mix) add(scale float64, other *mix) {
	for i, y := range other {
		x[i] += scale * y
	}
}

// unexplained is the command less the model's torque, with its masses scaled, under that gravity.
func unexplained(massScale float64, gravity [3]float64) mix {
	target := mix{commandColumn: 1, modelColumn: -massScale}
	for axis, pull := range gravity {
		target[gravityColumn+axis] = -pull
	}
	return target
}
