// Package witness holds the choices of a proof that take a search to find. The checker asks a guide for each
// and verifies it, so a wrong one can spoil a proof but never falsify it. A search is one guide, and a stored witness another.
package witness

import (
	"encoding/binary"
	"errors"
	"iter"
	"math"

	"gonum.org/v1/gonum/mat"

	"pss_control/certifier/interval"
	"pss_control/certifier/timing"
)

var (
	// ErrEmpty means that no robot within the assumptions gives the data.
	ErrEmpty = errors.New("the constraints contradict each other")
	// ErrWrong means that a guide's advice does not hold, or is missing.
	ErrWrong = errors.New("the witness does not hold")
)

// SetGuide leads through the passes that shrink the set of robots (Lemma 2).
type SetGuide interface {
	// Enclose proposes an ellipsoid around a pass's constraints.
	Enclose(constraints []Constraint) (*Ellipsoid, error)
	// Solver serves the latest constraints, in the ellipsoid's coordinates divided by its verified radius.
	Solver(radius float64) (Solver, error)
	// Again says whether another pass is worth it, given the mean logarithm of the slabs' radii.
	Again(width float64) bool
	// Member proposes parameters that meet the latest constraints.
	Member() []float64
}

// FunnelGuide leads along one reference (Lemmas 3 and 4).
type FunnelGuide interface {
	// Solvers returns that many solvers over the final set, each for one goroutine.
	Solvers(count int) []Solver
	// DecayRate proposes a rate at which a joint's linear loop decays. It is called for all joints at once.
	DecayRate(joint int, system *mat.Dense) float64
	// Close tries guesses for the next cell. The cell is closed if the last one tried holds.
	Close(try Try)
}

// Try returns the guesses that follow from one for each joint, which are nil if the tube is past any use,
// and whether they lie inside those.
type Try func(guesses []Guess) (next []Guess, holds bool)

// Solver proposes multipliers of the constraints that make the bound on direction·z small.
type Solver interface {
	Multipliers(direction []float64) (Combination, error)
}

// Constraint is |Row·θ − Centre| ≤ Radius.
type Constraint struct {
	Row            []float64
	Centre, Radius float64
}

// Ellipsoid claims that, with θ = Centre + Shape·z, the weighted constraints keep z within about the unit ball.
type Ellipsoid struct {
	Centre []float64 `json:"centre"`
	// Shape is a square matrix by rows, of which only the upper triangle counts.
	Shape   []float64   `json:"shape"`
	Weights Combination `json:"weights"`
}

// Combination weighs constraints that are scaled to radius 1. Each entry is an index and a float32, little-endian.
type Combination []byte

const entryBytes = 8

// With adds an entry.
func (c Combination) With(index int, weight float64) Combination {
	c = binary.LittleEndian.AppendUint32(c, uint32(index))
	return binary.LittleEndian.AppendUint32(c, math.Float32bits(float32(weight)))
}

// Len is the number of entries.
func (c Combination) Len() int { return len(c) / entryBytes }

// All yields each index with its weight.
func (c Combination) All() iter.Seq2[int, float64] {
	return func(yield func(int, float64) bool) {
		for ; len(c) >= entryBytes; c = c[entryBytes:] {
			weight := math.Float32frombits(binary.LittleEndian.Uint32(c[entryBytes/2:]))
			if !yield(int(binary.LittleEndian.Uint32(c)), float64(weight)) {
				return
			}
		}
	}
}

// Input bounds what drives a joint's loop on one cell.
type Input struct {
	Push interval.Interval // d₀
	Kick float64           // |d₁|
	// Rare bounds the integral of the magnitude of a further d₀, over any time up to now.
	Rare timing.Bucket
}

// Guess bounds all of a joint that may jump on a cell.
type Guess struct {
	Input
	Acceleration float64           // |ë|
	Gap          float64           // between the true and the commanded acceleration
	Load         interval.Interval // the true rigid-body torque less the commanded one
}
