package robot

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
)

// JointMotion is all that a joint's terms depend on. Load is the rigid-body torque that Inverse predicts.
// PartnerSpeed is the speed of joint j + Shape.Partner.
type JointMotion struct{ Position, Speed, Load, PartnerSpeed float64 }

// TermKind says how a term enters the joint's torque.
type TermKind uint8

const (
	// Steady terms are added as they are.
	Steady TermKind = iota
	// Friction terms add to the size of Coulomb friction, which acts against the motion, or holds the joint.
	Friction
)

// Shape holds the constants in which a joint's terms are not linear.
type Shape struct {
	// Stiction fades as exp(−|speed/StribeckSpeed|^StribeckExponent). The exponent is 1 or 2, and zero means 2.
	StribeckSpeed    float64 `json:"stribeck_speed,omitempty"` // rad/s
	StribeckExponent float64 `json:"stribeck_exponent,omitempty"`
	RippleOrder      float64 `json:"ripple_order,omitempty"` // 1/rad
	// In a coupled wrist, a gear turns at joint j's speed plus Coupling times that of joint j + Partner.
	Partner  int     `json:"partner,omitempty"`
	Coupling float64 `json:"coupling,omitempty"`
}

// Lacks reports whether a constant that the term needs is not set.
func (s *Shape) Lacks(term *Term) bool {
	return term.Uses&UsesStribeck != 0 && s.StribeckSpeed == 0 ||
		term.Uses&UsesRipple != 0 && s.RippleOrder == 0 ||
		term.Uses&UsesPartner != 0 && s.Coupling == 0
}

// Uses is a set of the fitted quantities that a term's value depends on.
type Uses uint8

// The quantities.
const (
	UsesLoad Uses = 1 << iota
	UsesStribeck
	UsesRipple
	UsesPartner
	// UsesTurn marks a term that repeats with each turn of the joint, and so means nothing on one that slides.
	UsesTurn
)

// Term is one function in the basis of friction and drive torques. The learner, the
// controller and the certifier all take the basis from Terms, so a new term is one entry.
type Term struct {
	Name, Unit string // the unit is the weight's
	Kind       TermKind
	Uses       Uses
	Value      func(s Shape, at JointMotion) float64
	// Change bounds |Value(a) − Value(b)| for any a and b between low and high that are at most step apart.
	Change func(s Shape, low, high, step JointMotion) float64
}

// Terms is the basis, beyond the rotor inertia and the viscous and Coulomb friction of θ.
var Terms = [...]Term{
	{
		// While the joint slides, this is also Coulomb friction that differs by direction.
		Name: "offset", Unit: "N·m", Kind: Steady,
		Value:  func(Shape, JointMotion) float64 { return 1 },
		Change: func(Shape, JointMotion, JointMotion, JointMotion) float64 { return 0 },
	},
	{
		Name: "one_sided_viscous", Unit: "N·m·s/rad", Kind: Steady,
		Value:  func(_ Shape, at JointMotion) float64 { return math.Abs(at.Speed) },
		Change: func(_ Shape, _, _, step JointMotion) float64 { return step.Speed },
	},
	{
		// A torque constant that is off asks for more or less of the whole load.
		Name: "torque_gain", Unit: "1", Kind: Steady, Uses: UsesLoad,
		Value:  func(_ Shape, at JointMotion) float64 { return at.Load },
		Change: loadChange,
	},
	{
		Name: "ripple_sine", Unit: "N·m", Kind: Steady, Uses: UsesRipple,
		Value: func(s Shape, at JointMotion) float64 { return math.Sin(s.RippleOrder * at.Position) },
		Change: func(s Shape, low, high, step JointMotion) float64 {
			return waveChange(s.RippleOrder, math.Cos, low, high, step)
		},
	},
	{
		Name: "ripple_cosine", Unit: "N·m", Kind: Steady, Uses: UsesRipple,
		Value: func(s Shape, at JointMotion) float64 { return math.Cos(s.RippleOrder * at.Position) },
		Change: func(s Shape, low, high, step JointMotion) float64 {
			return waveChange(s.RippleOrder, math.Sin, low, high, step)
		},
	},
	{
		Name: "stiction", Unit: "N·m", Kind: Friction, Uses: UsesStribeck,
		Value: func(s Shape, at JointMotion) float64 { return stribeck(s, at.Speed) },
		Change: func(s Shape, low, high, _ JointMotion) float64 {
			slowest, fastest := speedRange(low, high)
			return stribeck(s, slowest) - stribeck(s, fastest)
		},
	},
	{
		Name: "load_friction", Unit: "1", Kind: Friction, Uses: UsesLoad,
		Value:  func(_ Shape, at JointMotion) float64 { return math.Abs(at.Load) },
		Change: loadChange,
	},
	{
		// Grease thins as it is sheared, so friction rises ever more slowly with speed.
		Name: "root_friction", Unit: "N·m/(rad/s)^0.5", Kind: Friction,
		Value: func(_ Shape, at JointMotion) float64 { return math.Sqrt(math.Abs(at.Speed)) },
		Change: func(_ Shape, low, high, step JointMotion) float64 {
			slowest, fastest := speedRange(low, high)
			return math.Sqrt(min(slowest+step.Speed, fastest)) - math.Sqrt(slowest)
		},
	},
	{
		Name: "coupled_viscous", Unit: "N·m·s/rad", Kind: Steady, Uses: UsesPartner,
		Value:  gearSpeed,
		Change: func(s Shape, _, _, step JointMotion) float64 { return gearSpeedChange(s, step) },
	},
	{
		// It does not act against this joint's own motion, so it is not of the kind Friction.
		Name: "coupled_friction", Unit: "N·m", Kind: Steady, Uses: UsesPartner,
		Value: func(s Shape, at JointMotion) float64 { return gearSlide(gearSpeed(s, at)) },
		Change: func(s Shape, low, high, step JointMotion) float64 {
			if s.Coupling < 0 {
				low.PartnerSpeed, high.PartnerSpeed = high.PartnerSpeed, low.PartnerSpeed
			}
			return min(gearSlide(gearSpeed(s, high))-gearSlide(gearSpeed(s, low)), gearSpeedChange(s, step)/gearSlideSpeed)
		},
	},
	// Cables and an eccentric gear repeat once in a turn. A strain-wave gear, and a torque sensor on it, repeat twice.
	harmonic("harmonic_1_sine", 1, math.Sin, math.Cos), harmonic("harmonic_1_cosine", 1, math.Cos, math.Sin),
	harmonic("harmonic_2_sine", 2, math.Sin, math.Cos), harmonic("harmonic_2_cosine", 2, math.Cos, math.Sin),
}

func harmonic(name string, order float64, wave, slope func(float64) float64) Term {
	return Term{
		Name: name, Unit: "N·m", Kind: Steady, Uses: UsesTurn,
		Value:  func(_ Shape, at JointMotion) float64 { return wave(order * at.Position) },
		Change: func(_ Shape, low, high, step JointMotion) float64 { return waveChange(order, slope, low, high, step) },
	}
}

// gearSlideSpeed is the speed of a coupled gear from which its friction is whole, in rad/s.
const gearSlideSpeed = 0.05

func gearSpeed(s Shape, at JointMotion) float64 { return at.Speed + s.Coupling*at.PartnerSpeed }

func gearSpeedChange(s Shape, step JointMotion) float64 {
	return step.Speed + math.Abs(s.Coupling)*step.PartnerSpeed
}

func gearSlide(speed float64) float64 { return min(max(speed/gearSlideSpeed, -1), 1) }

// speedRange returns the least and the greatest size of a speed between two motions.
func speedRange(low, high JointMotion) (slowest, fastest float64) {
	return max(low.Speed, -high.Speed, 0), max(-low.Speed, high.Speed)
}

func loadChange(_ Shape, _, _, step JointMotion) float64 { return step.Load }

// waveChange is the Change of a sine or cosine of order·q, whose slope is the other of the two, up to its sign.
func waveChange(order float64, slope func(float64) float64, low, high, step JointMotion) float64 {
	middle, reach := order*(low.Position+high.Position)/2, order*(high.Position-low.Position)/2
	steepest := min(math.Abs(slope(middle))+reach, 1)
	return min(steepest*order*step.Position, 2)
}

func stribeck(s Shape, speed float64) float64 {
	if s.StribeckSpeed == 0 {
		return 0
	}
	const faded = 40 // exp(−40) is lost in rounding
	power := math.Abs(speed) / s.StribeckSpeed
	if s.StribeckExponent != 1 {
		power *= power
	}
	if power > faded {
		return 0
	}
	return math.Exp(-power)
}

// Drive is one joint's weight for each of Terms.
type Drive struct {
	Shape
	Weights Weights `json:"weights"`
}

// Weights are stored by the terms' names.
type Weights [len(Terms)]float64

// Sum is the torque of the terms of one kind.
func (d *Drive) Sum(kind TermKind, at JointMotion) (torque float64) {
	for i, weight := range d.Weights {
		if weight != 0 && Terms[i].Kind == kind {
			torque += weight * Terms[i].Value(d.Shape, at)
		}
	}
	return torque
}

// Change bounds the difference of Sum between any two motions from low to high that are at most step apart.
func (d *Drive) Change(kind TermKind, low, high, step JointMotion) (torque float64) {
	for i, weight := range d.Weights {
		if weight != 0 && Terms[i].Kind == kind {
			torque += math.Abs(weight) * Terms[i].Change(d.Shape, low, high, step)
		}
	}
	return torque
}

// Trim returns the drives without the constants that none of their terms use, or nil if they have no term.
func Trim(drives []Drive) (trimmed []Drive) {
	if slices.ContainsFunc(drives, func(d Drive) bool { return d.Weights != Weights{} }) {
		for _, drive := range drives {
			trimmed = append(trimmed, drive.trimmed())
		}
	}
	return trimmed
}

func (d *Drive) trimmed() Drive {
	var uses Uses
	for i, weight := range d.Weights {
		if weight != 0 {
			uses |= Terms[i].Uses
		}
	}
	trimmed := *d
	if uses&UsesStribeck == 0 {
		trimmed.StribeckSpeed, trimmed.StribeckExponent = 0, 0
	}
	if uses&UsesRipple == 0 {
		trimmed.RippleOrder = 0
	}
	if uses&UsesPartner == 0 {
		trimmed.Partner, trimmed.Coupling = 0, 0
	}
	return trimmed
}

// Check refuses numbers that no joint has.
func (d *Drive) Check() error {
	const largest = 1e12 // no product of such numbers overflows
	if d.StribeckExponent != 0 && d.StribeckExponent != 1 && d.StribeckExponent != 2 {
		return fmt.Errorf("stribeck_exponent is %g, and must be 1 or 2", d.StribeckExponent)
	}
	for _, x := range append([]float64{d.StribeckSpeed, d.RippleOrder, d.Coupling}, d.Weights[:]...) {
		if !(math.Abs(x) < largest) || min(d.StribeckSpeed, d.RippleOrder) < 0 {
			return fmt.Errorf("a friction or drive term is out of range: %v", *d)
		}
	}
	return nil
}

// MarshalJSON writes the weights that are not zero.
func (w Weights) MarshalJSON() ([]byte, error) {
	named := map[string]float64{}
	for i, weight := range w {
		if weight != 0 {
			named[Terms[i].Name] = weight
		}
	}
	return json.Marshal(named)
}

// UnmarshalJSON refuses a term that this release does not know.
func (w *Weights) UnmarshalJSON(text []byte) error {
	var named map[string]float64
	if err := json.Unmarshal(text, &named); err != nil {
		return err
	}
	for i := range Terms {
		w[i] = named[Terms[i].Name]
		delete(named, Terms[i].Name)
	}
	for name := range named {
		return fmt.Errorf("the joint term %q is unknown to this release", name)
	}
	return nil
}
