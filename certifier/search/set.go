// Package search finds witnesses: ellipsoids, the multipliers of linear programs, and tubes. The checker trusts none of it.
package search

import (
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"pss_control/certifier/search/lp"
	"pss_control/certifier/witness"
)

const (
	// Beyond that many parameters, the programs keep only the rows that matter most.
	fewParameters = 16
	// On an arm, that many rows and that distance in z cost about 5% of the bound, and save five sixths of the time.
	rowsPerParameter, nearEnough = 14, 0.015
	// anchorRows keeps a funnel's cost from growing with the data times the reference, and costs under 1% of a bound.
	anchorRows = 2048
	// slack widens each scaled constraint, so that rounding cannot make a set look empty.
	slack = 1e-6
	// Passes end once the slabs narrow by less than that share.
	leastGain = 0.05
)

// Set guides the checker to a set of robots, and keeps its answers.
type Set struct {
	Witness witness.Set

	pass      *witness.Pass
	ellipsoid *ellipsoid
	scaled    *mat.Dense // the latest constraints, as |scaled·θ − target| ≤ 1
	target    []float64
	width     float64
	// whole has every constraint, in z. Quick has those that matter, which are the rows of whole in kept, or else all.
	whole, quick *lp.LP
	kept         []int
}

// NewSet returns a guide for one search.
func NewSet() *Set { return &Set{width: math.Inf(1)} }

// Enclose searches for an ellipsoid around constraints that bound every direction.
func (s *Set) Enclose(constraints []witness.Constraint) (_ *witness.Ellipsoid, err error) {
	s.scaled, s.target = mat.NewDense(len(constraints), len(constraints[0].Row), nil), make([]float64, len(constraints))
	for i, c := range constraints {
		floats.ScaleTo(s.scaled.RawRowView(i), 1/c.Radius, c.Row)
		s.target[i] = c.Centre / c.Radius
	}
	s.ellipsoid, err = searchEllipsoid(s.scaled, s.target)
	if err != nil {
		return nil, err
	}
	s.pass = &witness.Pass{Ellipsoid: s.ellipsoid.proposal()}
	s.Witness.Passes = append(s.Witness.Passes, s.pass)
	return &s.pass.Ellipsoid, nil
}

// Solver sets up the linear programs, and returns witness.ErrEmpty if they have no solution.
func (s *Set) Solver(radius float64) (witness.Solver, error) {
	e, p := s.ellipsoid, len(s.ellipsoid.centre)
	e.shape.Scale(radius, e.shape)
	for i := range s.target {
		s.target[i] -= floats.Dot(s.scaled.RawRowView(i), e.centre)
	}
	timesUpper(s.scaled, e.shape)
	s.whole = lp.New(s.scaled.RawMatrix().Data, p, 1)
	for i, b := range s.target {
		s.whole.Low[i], s.whole.High[i] = b-1-slack, b+1+slack
	}
	s.scaled, s.quick, s.kept = nil, s.whole, nil
	if p > fewParameters {
		s.quick, s.kept = s.whole.Relaxed(rowsPerParameter*p, nearEnough)
	}
	_, err := s.whole.Maximise(e.shape.RawRowView(0))
	s.Witness.Member = s.parameters(s.whole.X)
	return &solver{program: s.quick, kept: s.kept, answers: &s.pass.Multipliers}, emptiness(err)
}

// forAnchors returns the program that is solved all along a reference, and the rows of whole that it keeps.
func (s *Set) forAnchors() (*lp.LP, []int) {
	if s.kept != nil || len(s.target) <= anchorRows {
		return s.quick, s.kept
	}
	return s.whole.Relaxed(anchorRows, 0)
}

// parameters takes a point from z to θ.
func (s *Set) parameters(z []float64) []float64 {
	theta := slices.Clone(s.ellipsoid.centre)
	for i := range theta {
		theta[i] += floats.Dot(s.ellipsoid.shape.RawRowView(i), z[:len(theta)])
	}
	return theta
}

// Again asks for another pass while the slabs still narrow.
func (s *Set) Again(width float64) bool {
	s.pass.Again = width <= s.width-leastGain
	s.width = width
	return s.pass.Again
}

// Member returns a corner of the set.
func (s *Set) Member() []float64 { return s.Witness.Member }

// Furthest returns the base parameters in the set that make direction·z largest.
func (s *Set) Furthest(direction []float64) ([]float64, error) {
	_, err := s.whole.Maximise(direction)
	return s.parameters(s.whole.X), emptiness(err)
}

func emptiness(err error) error {
	if errors.Is(err, lp.ErrEmpty) {
		return witness.ErrEmpty
	}
	return err
}

// solver keeps its basis, so that each program starts from the solution of the one before.
type solver struct {
	program *lp.LP
	kept    []int
	answers *[]witness.Combination
}

func (s *solver) Multipliers(direction []float64) (combination witness.Combination, err error) {
	_, err = s.program.Maximise(direction)
	for row, multiplier := range s.program.Multipliers() {
		if s.kept != nil {
			row = s.kept[row]
		}
		combination = combination.With(row, multiplier)
	}
	*s.answers = append(*s.answers, combination)
	return combination, emptiness(err)
}
