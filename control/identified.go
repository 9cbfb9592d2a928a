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

// String gives the deviation to one digit, and the learned value to the same place.
// A deviation below the value's sixth digit is raised to that.
func (q Quantity) String() string {
	const mostDigits, mostDecimals = 6, 7
	if q.Deviation == 0 {
		return fmt.Sprintf("%.4g", q.Learned)
	}
	magnitude := func(x float64) float64 { return math.Floor(math.Log10(math.Abs(x))) }
	place := int(max(magnitude(q.Deviation), magnitude(q.Learned)+1-mostDigits))
	deviation := max(math.Round(q.Deviation/math.Pow10(place)), 1)
	if deviation == 10 {
		place, deviation = place+1, 1
	}
	value := math.Round(q.Learned / math.Pow10(place))
	if value == 0 {
		value = 0 // and not −0
	}
	if -place > mostDecimals {
		return fmt.Sprintf("(%.0f ± %.0f)e%d", value, deviation, place)
	}
	return fmt.Sprintf("%.*f ± %.[1]*[3]f", max(-place, 0), value*math.Pow10(place), deviation*math.Pow10(place))
}
