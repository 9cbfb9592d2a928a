// Package set finds the robots that fit stated assumptions and data: Lemmas 1 and 2 of docs/proof.md.
package set

import (
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"pss_control/certifier/interval"
	"pss_control/certifier/witness"
	"pss_control/config"
	"pss_control/robot"
)

const (
	// Allowance, relative to a majorant, covers robot.BaseTolerance a hundred times over, and the rounding of one evaluation.
	Allowance = 1e-7
	// FewParameters can all be bounded by linear programs in every pass.
	FewParameters = 16
)

// ErrMismatch means that positions and velocities disagree by more than their assumed errors.
var ErrMismatch = errors.New("positions and velocities disagree")

// Set is what assumptions and data say about the robot.
type Set struct {
	*polytope // nil while only the assumptions have spoken
	model     *robot.Model
	base      *robot.Base
	bounds    []interval.Interval // of each base parameter

	// Norms bounds every robot in the set.
	Norms *robot.Norms
	Slabs []Slab
	// Mismatch is, per joint, the most by which positions and velocities disagree beyond the assumptions.
	Mismatch []float64
}

// believe returns what the assumptions alone say.
func believe(m *robot.Model, base *robot.Base, a *config.Assume, tip string) *Set {
	s := &Set{model: m, base: base}
	box := prior(m, a, tip)
	largest := make(robot.Parameters, len(box))
	for i, within := range box {
		largest[i] = within.Size()
	}
	for _, fold := range base.Fold {
		var sum interval.Interval
		for i, share := range fold {
			sum = sum.Plus(box[i].Scale(share))
		}
		s.bounds = append(s.bounds, sum)
	}
	s.Norms = robot.NewNorms(m, largest)
	return s
}

// Parameter bounds a friction parameter, given by its index in θ.
func (s *Set) Parameter(index int) interval.Interval {
	return s.bounds[slices.Index(s.base.Columns, index)]
}

// Deviation bounds the difference between the set and θ, as a robot whose other parameters are zero.
func (s *Set) Deviation(theta robot.Parameters) *robot.Norms {
	largest := make(robot.Parameters, len(theta))
	for i, x := range s.base.Of(theta) {
		largest[s.base.Columns[i]] = s.bounds[i].Shift(-x).Size()
	}
	return robot.NewNorms(s.model, largest)
}

// middle is a robot in the middle of the parameters' bounds.
func (s *Set) middle() robot.Parameters {
	theta := make(robot.Parameters, len(s.model.Nominal))
	for i, column := range s.base.Columns {
		theta[column] = s.bounds[i].Centre()
	}
	return theta
}

// rangeOf bounds row·θ for a row over the base parameters. It overwrites z.
func (s *Set) rangeOf(row, z []float64) (within interval.Interval) {
	for i, x := range row {
		within = within.Plus(s.bounds[i].Scale(x))
	}
	if s.polytope == nil {
		return within
	}
	s.ToZ(z, row)
	return within.Meet(s.Span(z).Shift(floats.Dot(row, s.centre)))
}

// shrink encloses the set of the current slabs, and lowers the bounds that their margins come from.
func (s *Set) shrink(a *config.Assume, guide witness.SetGuide) error {
	if floats.Max(s.Mismatch) > 0 {
		return ErrMismatch
	}
	enclosure, err := enclose(s.constraints(a), guide)
	if err != nil {
		return err
	}
	s.polytope = enclosure
	if err := s.narrow(len(s.bounds) <= FewParameters); err != nil {
		return err
	}
	// The set can also be written with the base parameters alone. Either bound is valid; keep the smaller.
	other := s.Deviation(make(robot.Parameters, len(s.model.Nominal)))
	if s.weigh(other) < s.weigh(s.Norms) {
		s.Norms = other
	}
	return nil
}

// Finish checks that the set has a member, and spends linear programs on its enclosure, which is worth it before a proof.
func (s *Set) Finish(guide witness.SetGuide) error {
	if err := s.admit(guide.Member()); err != nil {
		return err
	}
	if len(s.bounds) <= FewParameters {
		return s.tighten()
	}
	return s.narrow(true)
}

// narrow lowers the bounds on the parameters: by linear programs for Coulomb friction or for all, else by the enclosure.
func (s *Set) narrow(all bool) (err error) {
	for i, column := range s.base.Columns {
		within := s.Span(s.shape.RawRowView(i))
		if all || column >= s.model.Rotor(0) && (column-s.model.Coulomb(0))%3 == 0 {
			within, err = s.Between(s.solver, s.solver, s.shape.RawRowView(i))
		}
		if err != nil {
			return err
		}
		s.bounds[i] = s.bounds[i].Meet(within.Shift(s.centre[i]).Widen(interval.Rounding(1) * math.Abs(s.centre[i])))
		if s.bounds[i].Radius() < 0 {
			return witness.ErrEmpty
		}
	}
	return nil
}

// weigh is a measure of how large the margins from those norms are.
func (s *Set) weigh(norms *robot.Norms) (sum float64) {
	n := len(s.model.Joints)
	spans := slices.Repeat([]robot.Span{{Size: 1}}, n)
	momentum := make([]robot.Jet, n)
	majorant := robot.NewMajorant(s.model)
	majorant.Region(spans, spans, nil)
	majorant.Lagrange(norms, momentum, make([]robot.Jet, n), spans)
	for _, jet := range momentum {
		sum += math.Log(jet.F + math.SmallestNonzeroFloat64)
	}
	return sum
}

// Contains reports whether a robot's parameters lie in the set's enclosure.
func (s *Set) Contains(theta robot.Parameters) bool {
	const rounding = 1e-9 // of the change of coordinates
	base := s.base.Of(theta)
	z := floats.SubTo(make([]float64, len(base)), base, s.centre)
	for i := range slices.Backward(z) {
		row := s.shape.RawRowView(i)
		z[i] = (z[i] - floats.Dot(row[i+1:], z[i+1:])) / row[i]
	}
	for i, x := range z {
		if !s.box[i].Widen(rounding).Has(x) || !s.bounds[i].Widen(rounding).Has(base[i]) {
			return false
		}
	}
	return floats.Norm(z, 2) <= 1+rounding
}
