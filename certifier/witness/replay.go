package witness

import (
	"fmt"

	"gonum.org/v1/gonum/mat"
)

// Guide returns one that gives the stored answers.
func (s *Set) Guide() SetGuide { return &setReplay{stored: s, left: s.Passes} }

type setReplay struct {
	stored *Set
	left   []*Pass
	pass   *Pass
}

func (r *setReplay) Enclose([]Constraint) (*Ellipsoid, error) {
	if len(r.left) == 0 || r.left[0] == nil {
		return nil, fmt.Errorf("%w: a pass is missing", ErrWrong)
	}
	r.pass, r.left = r.left[0], r.left[1:]
	return &r.pass.Ellipsoid, nil
}

func (r *setReplay) Solver(float64) (Solver, error) { return &solverReplay{r.pass.Multipliers}, nil }
func (r *setReplay) Again(float64) bool             { return r.pass.Again }
func (r *setReplay) Member() []float64              { return r.stored.Member }

type solverReplay struct{ left []Combination }

func (r *solverReplay) Multipliers([]float64) (Combination, error) {
	if len(r.left) == 0 {
		return nil, fmt.Errorf("%w: multipliers are missing", ErrWrong)
	}
	next := r.left[0]
	r.left = r.left[1:]
	return next, nil
}

// Guide returns one that gives the stored answers.
func (f *Funnel) Guide() FunnelGuide {
	return &funnelReplay{stored: f, left: f.Guesses, guesses: make([]Guess, len(f.DecayRates))}
}

type funnelReplay struct {
	stored  *Funnel
	left    []byte
	guesses []Guess
}

func (r *funnelReplay) Solvers(count int) (solvers []Solver) {
	stored := make([][]Combination, count)
	copy(stored, r.stored.Multipliers)
	for _, multipliers := range stored {
		solvers = append(solvers, &solverReplay{multipliers})
	}
	return solvers
}

func (r *funnelReplay) DecayRate(joint int, _ *mat.Dense) float64 {
	if joint >= len(r.stored.DecayRates) {
		return 0
	}
	return r.stored.DecayRates[joint]
}

func (r *funnelReplay) Close(try Try) {
	if len(r.left) < len(r.guesses)*GuessBytes {
		return
	}
	for j := range r.guesses {
		r.guesses[j], r.left = Unpack(r.left), r.left[GuessBytes:]
	}
	try(r.guesses)
}
