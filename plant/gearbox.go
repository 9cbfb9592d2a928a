package plant

import (
	"bytes"
	"embed"
	"encoding/json"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"pss_control/internal/textfile"
)

//go:embed rigs/*.json
var shippedRigs embed.FS

const maxGearboxBytes = 1 << 20

// Gearbox describes a geared robot, and all that its URDF leaves out. docs/rigs.md explains the keys.
type Gearbox struct {
	URDF   string    `json:"urdf"`
	Home   PerJoint  `json:"home"`
	Speed  PerJoint  `json:"start_speed"`
	Serial uint64    `json:"serial"`
	Mount  []float64 `json:"gravity"`

	MassError float64 `json:"mass_error"`
	GainError float64 `json:"gain_error"`
	DayToDay  float64 `json:"day_to_day"`

	Rate         float64 `json:"rate"`
	Delay        int     `json:"delay"`
	Lag          float64 `json:"lag"`
	DriveGravity bool    `json:"drive_gravity"`

	Rotor         PerJoint `json:"rotor_inertia"`
	Viscous       PerJoint `json:"viscous"`
	Coulomb       PerJoint `json:"coulomb"`
	Stiction      float64  `json:"stiction"`
	StictionSpeed float64  `json:"stiction_speed"`
	LoadFriction  float64  `json:"load_friction"`
	Ripple        PerJoint `json:"ripple"`
	RippleOrder   float64  `json:"ripple_order"`
	Offset        PerJoint `json:"offset"`
	Stiffness     PerJoint `json:"stiffness"`

	Encoder        PerJoint `json:"encoder"`
	VelocityFilter float64  `json:"velocity_filter"`
	VelocityNoise  PerJoint `json:"velocity_noise"`

	Payload     float64 `json:"payload"`
	PayloadFrom float64 `json:"payload_from"`

	TorqueScale PerJoint `json:"torque_scale"`
	Wiring      []int    `json:"wiring"`
	FreezeAt    float64  `json:"freeze_at"`
	Loss        float64  `json:"loss"`
	Wrap        bool     `json:"wrap"`
}

// PerJoint is a number for each joint, or one for all. None means zero.
type PerJoint []float64

// UnmarshalJSON takes a list, or a bare number.
func (p *PerJoint) UnmarshalJSON(text []byte) error {
	if !bytes.HasPrefix(text, []byte("[")) {
		text = slices.Concat([]byte("["), text, []byte("]"))
	}
	return json.Unmarshal(text, (*[]float64)(p))
}

func (p PerJoint) of(joint int) float64 {
	if len(p) == 0 {
		return 0
	}
	return p[joint%len(p)]
}

// ShippedGearbox returns one of the package's rigs by name, or reads a JSON file.
func ShippedGearbox(name string) (*Gearbox, error) {
	text, err := shippedRigs.ReadFile("rigs/" + name + ".json")
	if strings.EqualFold(filepath.Ext(name), ".json") {
		text, err = textfile.Read(name, maxGearboxBytes)
	} else if err != nil {
		err = fmt.Errorf("there is no rig %q; give pendulum, two_link, arm6 or a .json file", name)
	}
	if err != nil {
		return nil, err
	}
	g := &Gearbox{Rate: 1000, TorqueScale: PerJoint{1}, FreezeAt: math.Inf(1)}
	if err := g.decode(string(text)); err != nil {
		return nil, fmt.Errorf("%s is not a rig in JSON: %w", name, err)
	}
	if g.URDF == "" {
		return nil, fmt.Errorf(`%s has no "urdf": give a file, or the name of a shipped robot`, name)
	}
	return g, nil
}

// Set changes one key, given as key=JSON.
func (g *Gearbox) Set(assignment string) error {
	key, value, _ := strings.Cut(assignment, "=")
	if err := g.decode(fmt.Sprintf("{%q:%s}", key, value)); err != nil {
		return fmt.Errorf("cannot set %s, which must be key=JSON: %w", assignment, err)
	}
	return nil
}

func (g *Gearbox) decode(text string) error {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.DisallowUnknownFields()
	return decoder.Decode(g)
}

// check refuses what no robot with that many joints can be.
func (g *Gearbox) check(joints int) error {
	const fastest, longestDelay = 1e5, 1000 // Hz, and samples
	signed := map[string]PerJoint{
		"home": g.Home, "start_speed": g.Speed, "ripple": g.Ripple, "offset": g.Offset, "torque_scale": g.TorqueScale,
	}
	unsigned := map[string]PerJoint{
		"rotor_inertia": g.Rotor, "viscous": g.Viscous, "coulomb": g.Coulomb, "stiffness": g.Stiffness,
		"encoder": g.Encoder, "velocity_noise": g.VelocityNoise, "velocity_filter": {g.VelocityFilter}, "lag": {g.Lag},
		"stiction": {g.Stiction}, "stiction_speed": {g.StictionSpeed}, "load_friction": {g.LoadFriction},
		"payload": {g.Payload},
	}
	for key, values := range unsigned {
		if len(values) > 0 && slices.Min(values) < 0 {
			return fmt.Errorf("%s must not be negative", key)
		}
		signed[key] = values
	}
	for key, values := range signed {
		if len(values) > 1 && len(values) != joints {
			return fmt.Errorf("%s has %d values, but the robot has %d joints", key, len(values), joints)
		}
	}
	shares := []float64{g.MassError, g.GainError, g.DayToDay, g.Loss}
	sorted := slices.Sorted(slices.Values(g.Wiring))
	switch {
	case g.Rate < 1 || g.Rate > fastest || g.Delay < 0 || g.Delay > longestDelay:
		return fmt.Errorf("rate must be from 1 to %g Hz, and delay from 0 to %d samples", fastest, longestDelay)
	case slices.Min(shares) < 0 || slices.Max(shares) >= 1:
		return fmt.Errorf("mass_error, gain_error, day_to_day and loss must be from 0 to below 1, and are %v", shares)
	case len(g.Mount) != 0 && len(g.Mount) != 3:
		return fmt.Errorf("gravity needs x, y and z, and is %v", g.Mount)
	case len(sorted) != 0 && (len(slices.Compact(sorted)) != joints || sorted[0] != 0 || sorted[joints-1] != joints-1):
		return fmt.Errorf("wiring must hold each number from 0 to %d once", joints-1)
	case len(g.Stiffness) > 0 && (len(g.Rotor) == 0 || min(slices.Min(g.Stiffness), slices.Min(g.Rotor)) == 0):
		return fmt.Errorf("a stiffness of %v needs a spring and a rotor_inertia on every joint", g.Stiffness)
	}
	return nil
}
