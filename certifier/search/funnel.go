package search

import (
	"math"

	"gonum.org/v1/gonum/mat"

	"pss_control/certifier/interval"
	"pss_control/certifier/timing"
	"pss_control/certifier/witness"
)

const (
	// A guess is inflated by that share and by a hair, so that the iteration ends strictly inside one.
	inflation, hair = 0.015, 1e-12
	maxInflations   = 200
)

// Funnel guides the checker along one reference, and keeps its answers.
type Funnel struct {
	Witness witness.Funnel

	set *Set // nil under measured allowances
	// implied is what the latest guesses led to.
	guesses, implied []witness.Guess
	packed           []byte
}

// NewFunnel returns a guide for a robot with that many joints, whose set, if it has one, that search found.
func NewFunnel(joints int, set *Set) *Funnel {
	return &Funnel{
		Witness: witness.Funnel{DecayRates: make([]float64, joints)},
		set:     set, guesses: make([]witness.Guess, joints), implied: make([]witness.Guess, joints),
	}
}

// Solvers returns linear programs over the set, each with a basis of its own.
func (f *Funnel) Solvers(count int) (solvers []witness.Solver) {
	f.Witness.Multipliers = make([][]witness.Combination, count)
	program, kept := f.set.forAnchors()
	for i := range count {
		solvers = append(solvers, &solver{program: program.Fork(), kept: kept, answers: &f.Witness.Multipliers[i]})
	}
	return solvers
}

// DecayRate is half that of the slowest mode, which leaves the Lyapunov equation well conditioned.
func (f *Funnel) DecayRate(joint int, system *mat.Dense) float64 {
	var eigen mat.Eigen
	if !eigen.Factorize(system, mat.EigenNone) {
		return 0
	}
	rate := math.Inf(1)
	for _, value := range eigen.Values(nil) {
		rate = min(rate, -real(value)/2)
	}
	f.Witness.DecayRates[joint] = rate
	return rate
}

// Close starts from what the previous cell implied, and inflates that until it implies something smaller.
func (f *Funnel) Close(try witness.Try) {
	copy(f.guesses, f.implied)
	for range maxInflations {
		f.packed = f.packed[:0]
		for j, guess := range f.guesses { // as the witness will hold it
			f.packed = Inflate(guess, f.implied[j]).Pack(f.packed)
			f.guesses[j] = witness.Unpack(f.packed[j*witness.GuessBytes:])
		}
		implied, holds := try(f.guesses)
		copy(f.implied, implied)
		if holds || implied == nil {
			break
		}
	}
	f.Witness.Guesses = append(f.Witness.Guesses, f.packed...)
}

// Inflate returns a guess that holds both, with room to spare around the second.
func Inflate(g, next witness.Guess) witness.Guess {
	grow := func(old, new float64) float64 { return max(old, new*(1+inflation)+hair) }
	widen := func(old, new interval.Interval) interval.Interval {
		return old.Hull(new.Widen(inflation*new.Size() + hair))
	}
	rare := timing.Bucket{Rate: grow(g.Rare.Rate, next.Rare.Rate), Burst: grow(g.Rare.Burst, next.Rare.Burst)}
	return witness.Guess{
		Input:        witness.Input{Push: widen(g.Push, next.Push), Kick: grow(g.Kick, next.Kick), Rare: rare},
		Acceleration: grow(g.Acceleration, next.Acceleration), Gap: grow(g.Gap, next.Gap), Load: widen(g.Load, next.Load),
	}
}
