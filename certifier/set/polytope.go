package set

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"pss_control/certifier/interval"
	"pss_control/certifier/witness"
)

const (
	// An exactly known parameter still needs a width: relative to its size, and at least.
	relativeWidth, leastWidth = 1e-9, 1e-13
	// An ellipsoid is of no use if its weighted constraints hold a direction less than that firmly.
	leastFirmness = 0.5
	// nearlyInside is the share of a constraint's radius by which a member may miss it. It only decides whether data are refused.
	nearlyInside = 1e-4
	// mostBlur is the largest share of that radius that rounding may take. A guide could otherwise excuse any member by a huge ellipsoid.
	mostBlur = 0.01
)

// constrain returns row·θ ∈ within.
func constrain(row []float64, within interval.Interval) witness.Constraint {
	return witness.Constraint{Row: row, Centre: within.Centre(), Radius: within.Radius() + relativeWidth*within.Size() + leastWidth}
}

// polytope is the set of θ that meet some constraints, and encloses it (Lemma 2).
// In the coordinates z, with θ = centre + shape·z, it lies in the unit ball, and in box.
type polytope struct {
	constraints []witness.Constraint
	centre      []float64
	shape       *mat.Dense // upper triangular
	box         []interval.Interval
	// reach bounds each |θ| in the unit ball, and so the rounding of a constraint on its way to z.
	reach  []float64
	solver witness.Solver
}

// enclose verifies the ellipsoid that the guide proposes. It returns witness.ErrEmpty if no θ meets the constraints.
func enclose(constraints []witness.Constraint, guide witness.SetGuide) (*polytope, error) {
	proposed, err := guide.Enclose(constraints)
	if err != nil {
		return nil, err
	}
	p := len(constraints[0].Row)
	if len(proposed.Centre) != p || len(proposed.Shape) != p*p {
		return nil, fmt.Errorf("%w: an ellipsoid has the wrong size", witness.ErrWrong)
	}
	s := &polytope{
		constraints: constraints, centre: slices.Clone(proposed.Centre), shape: mat.NewDense(p, p, nil),
		box: slices.Repeat([]interval.Interval{interval.Around(0, 1)}, p), reach: make([]float64, p),
	}
	for k := range p {
		copy(s.shape.RawRowView(k)[k:], proposed.Shape[k*p+k:])
	}
	s.stretch(1)
	radius, err := s.verifiedRadius(proposed.Weights)
	if err != nil {
		return nil, err
	}
	s.stretch(radius)
	s.solver, err = guide.Solver(radius)
	return s, err
}

func (s *polytope) stretch(factor float64) {
	s.shape.Scale(factor, s.shape)
	for k, centre := range s.centre {
		s.reach[k] = math.Abs(centre) + floats.Norm(s.shape.RawRowView(k), 1)
	}
}

// scaled returns a constraint as |row·(θ − centre)/Radius − target| ≤ 1. Blur bounds what rounding adds to that in the unit ball.
func (s *polytope) scaled(c *witness.Constraint) (target, blur float64) {
	size := math.Abs(c.Centre)
	for k, x := range c.Row {
		size += math.Abs(x) * s.reach[k]
	}
	return (c.Centre - floats.Dot(c.Row, s.centre)) / c.Radius, interval.Rounding(4*len(s.centre)) * size / c.Radius
}

// verifiedRadius bounds ‖z‖ on the set. For any weights λ ≥ 0, the constraints |aᵢ·z − bᵢ| ≤ 1 imply Σ λᵢ·(aᵢ·z − bᵢ)² ≤ Σ λᵢ.
func (s *polytope) verifiedRadius(weights witness.Combination) (float64, error) {
	p := len(s.centre)
	weighted, pull := mat.NewDense(max(weights.Len(), 1), p, nil), make([]float64, p)
	var total, misfit, blurred float64
	entry := 0
	for i, weight := range weights.All() {
		if i >= len(s.constraints) || !(weight >= 0) {
			return 0, fmt.Errorf("%w: an ellipsoid's weight is not one of a constraint", witness.ErrWrong)
		}
		c, row, root := &s.constraints[i], weighted.RawRowView(entry), math.Sqrt(weight)
		target, blur := s.scaled(c)
		s.ToZ(row, c.Row)
		floats.Scale(root/c.Radius, row)
		floats.AddScaled(pull, root*target, row)
		total, misfit, blurred = total+weight, misfit+weight*target*target, blurred+weight*blur*blur
		entry++
	}
	var gram mat.SymDense
	gram.SymOuterK(1, weighted.T())
	for k := range p {
		gram.SetSym(k, k, gram.At(k, k)-1)
	}
	// So least·‖z‖² − 2·offset·‖z‖ + misfit ≤ (√total + blur·(1 + ‖z‖))², with least below the Gram matrix's eigenvalues.
	blur, sums := math.Sqrt(blurred), interval.Rounding(weights.Len()+p)*(float64(2*p)+misfit+total)
	width := math.Sqrt(total) + blur
	least, offset := 1-mat.Norm(&gram, 2)-blur*blur-sums, floats.Norm(pull, 2)+width*blur+sums
	room := offset*offset + least*(width*width+sums-misfit)
	switch {
	case !(least > leastFirmness) || math.IsNaN(room) || math.IsInf(room, 1):
		return 0, fmt.Errorf("%w: the data's constraints are too ill-conditioned to enclose in double precision", witness.ErrWrong)
	case room < 0:
		return 0, witness.ErrEmpty
	}
	return (offset + math.Sqrt(room)) / least * (1 + sums), nil
}

// Span bounds c·z by the ball and the box, whichever is tighter on each side.
func (s *polytope) Span(c []float64) interval.Interval {
	var centre, radius, square float64
	for k, x := range c {
		centre, radius, square = centre+x*s.box[k].Centre(), radius+math.Abs(x)*s.box[k].Radius(), square+x*x
	}
	length := math.Sqrt(square)
	return interval.Around(centre, radius).Meet(interval.Around(0, length)).Widen(interval.Rounding(4*len(c)) * length)
}

// dualBound bounds c·z from above. For any multipliers y, c·z = Σ yᵢ·(aᵢ·z) + (c − Σ yᵢ·aᵢ)·z.
func (s *polytope) dualBound(solver witness.Solver, c []float64) (float64, error) {
	multipliers, err := solver.Multipliers(slices.Clone(c))
	if err != nil {
		return 0, err
	}
	combined, rest := make([]float64, len(c)), make([]float64, len(c))
	var bound, size float64
	for i, y := range multipliers.All() {
		if i >= len(s.constraints) || multipliers.Len() > len(c) {
			return 0, fmt.Errorf("%w: a multiplier is not one of a constraint", witness.ErrWrong)
		}
		target, blur := s.scaled(&s.constraints[i])
		floats.AddScaled(combined, y/s.constraints[i].Radius, s.constraints[i].Row)
		bound += y*target + math.Abs(y)*(1+blur)
		size += math.Abs(y) * (math.Abs(target) + 1 + blur)
	}
	s.ToZ(rest, combined)
	floats.SubTo(rest, c, rest)
	bound += s.Span(rest).High + interval.Rounding(2*len(c))*size
	if plain := s.Span(c).High; !(bound < plain) {
		return plain, nil // also where the multipliers are no numbers
	}
	return bound, nil
}

// Between bounds c·z by the multipliers of two solvers, which may be the same.
func (s *polytope) Between(lower, upper witness.Solver, c []float64) (interval.Interval, error) {
	high, err := s.dualBound(upper, c)
	if err != nil {
		return interval.Interval{}, err
	}
	low, err := s.dualBound(lower, floats.ScaleTo(make([]float64, len(c)), -1, c))
	if err == nil && -low > high { // each side is a valid bound
		err = witness.ErrEmpty
	}
	return interval.New(-low, high), err
}

// tighten finds the smallest box in z.
func (s *polytope) tighten() (err error) {
	for k := 0; k < len(s.box) && err == nil; k++ {
		unit := make([]float64, len(s.box))
		unit[k] = 1
		s.box[k], err = s.Between(s.solver, s.solver, unit)
	}
	return err
}

// admit checks that some robot meets every constraint. Without one, any bound would hold for all of them.
func (s *polytope) admit(member []float64) error {
	misses := func(c witness.Constraint) bool {
		_, blur := s.scaled(&c)
		return !(blur <= mostBlur && math.Abs(floats.Dot(c.Row, member)-c.Centre) <= c.Radius*(1+nearlyInside+blur))
	}
	if len(member) != len(s.centre) || slices.ContainsFunc(s.constraints, misses) {
		return fmt.Errorf("%w: it shows no robot that fits the assumptions and the data", witness.ErrWrong)
	}
	return nil
}

// ToZ writes the coefficients in z of row·θ.
func (s *polytope) ToZ(z, row []float64) {
	clear(z)
	for k, x := range row {
		if x != 0 {
			floats.AddScaled(z[k:], x, s.shape.RawRowView(k)[k:]) // shape is upper triangular
		}
	}
}

// Centre is the base parameters at z = 0.
func (s *polytope) Centre() []float64 { return s.centre }
