package control

import (
	"fmt"
	"math"
)

// Quantity is one identified number beside the URDF's.
type Quantity struct {
	Name    string  `json:"name"`
	Unit    string  `json:"unit"`
	Stated  float64 `json:"stated"`
	Learned float64 `json:"learned"`
	// Deviation is the standard deviation of Learned. It is zero for a constant that was searched for.
	Deviation float64 `json:"deviation"`
	// Shown is false where Learned owes more to the URDF, or to other priors, than to the data.
	Shown bool `json:"shown"`
}

// Identified is what the best fit without a network found. It is for people: no controller reads it.
type Identified struct {
	// Joints holds, for each joint, its inertia in the middle of the data, the rotor's part
	// of that, its viscous and Coulomb friction, and then its further terms.
	Joints [][]Quantity `json:"joints"`
	// Base holds the combinations of inertial parameters that motion can show at all. They are
	// about each body's origin, in a frame whose z is the joint's axis.
	Base []Quantity `json:"base"`
}

// String gives the learned value to the digits that its uncertainty allows.
func (q Quantity) String() string {
	const mostDigits = 5
	if q.Deviation == 0 {
		return fmt.Sprintf("%.4g", q.Learned)
	}
	digits := 1 + math.Floor(math.Log10(math.Abs(q.Learned))) - math.Floor(math.Log10(q.Deviation))
	if digits < 1 {
		return fmt.Sprintf("0 ± %.1g", q.Deviation)
	}
	return fmt.Sprintf("%.*g ± %.1g", int(min(digits+1, mostDigits)), q.Learned, q.Deviation)
}
