package logcheck

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"pss_control/robot"
)

const (
	// A real robot has at least leastGravity of its URDF's gravity torque. The bodies' spreads alone
	// would let a fit turn it round, and so pass a reversed torque, at little cost.
	leastGravity = 0.4
	// It holds for the joints that bear loadedShare of the greatest gravity torque. A tool may undo a wrist's.
	loadedShare = 0.1
	// roundingSquare is above what rounding leaves of a gravity torque that is zero, squared.
	roundingSquare = 1e-12
)

// gravityShares returns, for each column of each loaded joint, the share of the URDF's gravity torque that it adds.
func (j *judge) gravityShares(r reading) [][]float64 {
	const stride = 5 // points; a share needs few
	m := *j.model
	m.Gravity = r.gravity
	n, width, d := len(m.Joints), len(m.Nominal), robot.NewDynamics(&m)
	q, still, squares := make([]float64, n), make([]float64, n), make([]float64, n)
	regressor, sums := make([]float64, n*width), make([]float64, n*width)
	for i := 0; i < len(j.points.all); i += stride {
		for k, source := range r.motion {
			q[k] = r.scale[k]*j.points.all[i].q[source] + r.offset[k]
		}
		d.Pose(q)
		d.Regressor(still, still, regressor)
		for k := range n {
			row := regressor[k*width:][:width]
			torque := floats.Dot(row, m.Nominal)
			floats.AddScaled(sums[k*width:][:width], torque, row)
			squares[k] += torque * torque
		}
	}
	shares := make([][]float64, n)
	for k, square := range squares {
		if square <= max(loadedShare*loadedShare*slices.Max(squares), roundingSquare) {
			continue
		}
		shares[k] = make([]float64, fixedColumns+len(j.changes))
		for i, c := range j.changes {
			if !c.changes {
				shares[k][fixedColumns+i] = floats.Dot(sums[k*width+10*c.body:][:10], c.by[:]) / square
			}
		}
	}
	return shares
}

// keepGravity moves the weights to the nearest that leave leastGravity, in the metric of a Cholesky factor.
func (r *regression) keepGravity(factor, weights []float64) {
	if r.gravity == nil {
		return
	}
	lacking := leastGravity - 1 - floats.Dot(r.gravity, weights)
	if lacking > 0 {
		way := slices.Clone(r.gravity)
		robot.Solve(factor, way)
		floats.AddScaled(weights, lacking/floats.Dot(r.gravity, way), way)
	}
}
