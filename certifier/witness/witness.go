package witness

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math"

	"pss_control/certifier/interval"
	"pss_control/certifier/timing"
)

// Version is the version of witness.json. It rises whenever the checker asks other questions.
const Version = 1

// Witness is the content of witness.json: a guide's answers, in the order in which they were asked for.
type Witness struct {
	Version int `json:"version"`
	// Set is absent under measured allowances.
	Set    *Set   `json:"set,omitempty"`
	Funnel Funnel `json:"funnel"`
}

// Set holds a SetGuide's answers.
type Set struct {
	Passes []*Pass   `json:"passes"`
	Member []float64 `json:"member"`
}

// Pass holds those for one list of constraints.
type Pass struct {
	Ellipsoid   Ellipsoid     `json:"ellipsoid"`
	Multipliers []Combination `json:"multipliers"`
	Again       bool          `json:"again"`
}

// Funnel holds a FunnelGuide's answers.
type Funnel struct {
	DecayRates  []float64       `json:"decay_rates"`
	Multipliers [][]Combination `json:"multipliers,omitempty"` // by solver
	// Guesses holds one for each cell and joint, as Guess.Pack writes it.
	Guesses []byte `json:"guesses"`
}

// JSON is the content of witness.json.
func (w *Witness) JSON() (string, error) {
	text, err := json.Marshal(w)
	return string(text) + "\n", err
}

// Parse reads a witness.json.
func Parse(text string) (*Witness, error) {
	var w Witness
	if err := json.Unmarshal([]byte(text), &w); err != nil {
		return nil, fmt.Errorf("not a whole witness.json: %w", err)
	}
	if w.Version != Version {
		return nil, fmt.Errorf("the witness has version %d, and this release checks version %d", w.Version, Version)
	}
	return &w, nil
}

// GuessBytes is the size of a packed guess: nine upper bounds, each the upper half of a float32, little-endian.
const GuessBytes = 18

// Pack appends the guess, rounded outward.
func (g Guess) Pack(to []byte) []byte {
	bounds := [...]float64{-g.Push.Low, g.Push.High, g.Kick, g.Rare.Rate, g.Rare.Burst, g.Acceleration, g.Gap, -g.Load.Low, g.Load.High}
	for _, bound := range bounds {
		half := uint16(math.Float32bits(float32(bound)) >> 16) // which rounds toward zero
		if bound > 0 {
			half++
		}
		to = binary.LittleEndian.AppendUint16(to, half)
	}
	return to
}

// Unpack reads what Pack wrote.
func Unpack(from []byte) Guess {
	var b [GuessBytes / 2]float64
	for i := range b {
		b[i] = float64(math.Float32frombits(uint32(binary.LittleEndian.Uint16(from[2*i:])) << 16))
	}
	input := Input{Push: interval.New(-b[0], b[1]), Kick: b[2], Rare: timing.Bucket{Rate: b[3], Burst: b[4]}}
	return Guess{Input: input, Acceleration: b[5], Gap: b[6], Load: interval.New(-b[7], b[8])}
}
