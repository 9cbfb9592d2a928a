package recording

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"pss_control/config"
	"pss_control/internal/suggest"
)

// unitSizes holds each unit of position or velocity in rad, m, rad/s or m/s.
var unitSizes = map[string]float64{
	"": 1, "rad": 1, "m": 1, "mm": 1e-3, "deg": math.Pi / 180, "°": math.Pi / 180,
	"turn": 2 * math.Pi, "rev": 2 * math.Pi, "rpm": 2 * math.Pi / 60,
}

// linear is a sparse linear map, so that an absent value spoils only the joints that depend on it.
type linear []struct {
	to, from int
	weight   float64
}

// linearOf returns the map of a matrix whose columns are multiplied by the scales.
func linearOf(m mat.Matrix, scales []float64) (l linear) {
	for to := range scales {
		for from, scale := range scales {
			if weight := m.At(to, from) * scale; weight != 0 {
				l = append(l, linear{{to, from, weight}}...)
			}
		}
	}
	return l
}

// conversion turns recorded values into those of the URDF's joints, as the parameters of the section log say.
// With the motors at T·q, the joints are at T⁻¹ times the motors' positions, and bear Tᵀ times their torques.
type conversion struct {
	position, velocity, effort linear
	offset, scratch            []float64
}

// newConversion returns nil if nothing is to be converted.
func newConversion(log *config.Log, joints []string) (*conversion, error) {
	n, stated := len(joints), len(log.Coupling)
	for _, list := range []struct {
		name   string
		length int
	}{
		{"position_unit", len(log.PositionUnit)}, {"velocity_unit", len(log.VelocityUnit)},
		{"counts_per_turn", len(log.CountsPerTurn)}, {"position_sign", len(log.PositionSign)},
		{"effort_sign", len(log.EffortSign)}, {"torque_constant", len(log.TorqueConstant)},
		{"gear_ratio", len(log.GearRatio)}, {"zero_offset", len(log.ZeroOffset)},
	} {
		if list.length > 1 && list.length != n {
			return nil, fmt.Errorf("log.%s has %d values; give one, or one for each of %s", list.name, list.length,
				strings.Join(joints, ", "))
		}
		stated += list.length
	}
	if stated == 0 {
		return nil, nil
	}
	signs := slices.Concat(log.PositionSign, log.EffortSign)
	if slices.ContainsFunc(signs, func(s float64) bool { return math.Abs(s) != 1 }) {
		return nil, fmt.Errorf("log.position_sign and log.effort_sign take 1 or -1")
	}
	velocityUnits := log.VelocityUnit
	if len(velocityUnits) == 0 {
		velocityUnits = log.PositionUnit
	}
	positions, err1 := motionScales(log, log.PositionUnit, n)
	velocities, err2 := motionScales(log, velocityUnits, n)
	gears, err3 := transmission(log, joints)
	if err := cmp.Or(err1, err2, err3); err != nil {
		return nil, err
	}
	var inverse mat.Dense
	if inverse.Inverse(gears) != nil {
		return nil, fmt.Errorf("with this log.gear_ratio and log.coupling, the motors do not determine the joints; " +
			"no ratio may be zero")
	}
	efforts := orOnes(log.TorqueConstant, n)
	floats.Mul(efforts, orOnes(log.EffortSign, n))
	return &conversion{
		position: linearOf(&inverse, positions),
		velocity: linearOf(&inverse, velocities),
		effort:   linearOf(gears.T(), efforts),
		offset:   config.PerJoint(log.ZeroOffset, n, nil),
		scratch:  make([]float64, n),
	}, nil
}

func orOnes(list []float64, n int) []float64 {
	return config.PerJoint(list, n, func(int) float64 { return 1 })
}

// motionScales returns each joint's sign times the size of its unit.
func motionScales(log *config.Log, units []string, n int) ([]float64, error) {
	scales := orOnes(log.PositionSign, n)
	for j := 0; j < n && len(units) > 0; j++ {
		unit := strings.TrimSuffix(units[j%len(units)], "/s")
		switch {
		case unit != "count":
			scales[j] *= unitSizes[unit]
		case len(log.CountsPerTurn) == 0:
			return nil, fmt.Errorf("the unit count needs log.counts_per_turn")
		default:
			scales[j] *= 2 * math.Pi / log.CountsPerTurn[j%len(log.CountsPerTurn)]
		}
	}
	return scales, nil
}

// transmission returns T.
func transmission(log *config.Log, joints []string) (*mat.Dense, error) {
	ratios := orOnes(log.GearRatio, len(joints))
	gears := mat.DenseCopyOf(mat.NewDiagDense(len(joints), ratios))
	for _, entry := range log.Coupling {
		words := strings.Fields(entry)
		malformed := fmt.Errorf("log.coupling: %q must name two different joints and a factor, as 'wrist_3 wrist_2 1' does",
			entry)
		if len(words) != 3 || words[0] == words[1] {
			return nil, malformed
		}
		factor, err := strconv.ParseFloat(words[2], 64)
		if err != nil || !isFinite(factor) {
			return nil, malformed
		}
		for _, name := range words[:2] {
			if !slices.Contains(joints, name) {
				return nil, fmt.Errorf("log.coupling names %q, which is not a controlled joint; did you mean %q?", name,
					suggest.Nearest(name, joints))
			}
		}
		motor, joint := slices.Index(joints, words[0]), slices.Index(joints, words[1])
		gears.Set(motor, joint, gears.At(motor, joint)+ratios[motor]*factor)
	}
	return gears, nil
}

func (c *conversion) apply(l linear, values []float64) {
	copy(c.scratch, values)
	clear(values)
	for _, term := range l {
		values[term.to] += term.weight * c.scratch[term.from]
	}
}

func (c *conversion) convertState(s *state) {
	if c != nil {
		c.apply(c.position, s.position)
		floats.Add(s.position, c.offset)
		c.apply(c.velocity, s.velocity)
		c.apply(c.effort, s.measured)
	}
}

func (c *conversion) convertCommand(effort []float64) {
	if c != nil {
		c.apply(c.effort, effort)
	}
}
