package report

import (
	"fmt"
	"strings"

	"pss_control/certifier"
	"pss_control/config"
	"pss_control/trace"
)

// assumption is one line of what a bound rests on.
type assumption struct{ Name, Value, Unit, Description string }

// Source says in a sentence where the data came from.
func (v *view) Source() string {
	source := v.Certificate.Data.Provenance
	switch {
	case source.Origin == trace.Simulator:
		return "The data came from this package's simulator, so the verdict is about the simulated robot and no real one."
	case source.Origin == trace.Rig:
		return "The data came from a robot under this package's controller, with its commands as the torques."
	case source.MeasuredEffort:
		return "The data came from a log, whose torques were measured and are not the commands."
	case source.UnstatedEffort:
		return "The data came from a log, which does not say whether its torques are commands or measurements."
	}
	return "The data came from a log, with commands as its torques."
}

// Assumptions lists the certificate's assumptions in the order of the parameters, and then those that follow from the data.
func (v *view) Assumptions() (lines []assumption) {
	c := v.Certificate
	for _, parameter := range config.Parameters {
		name, isAssumption := strings.CutPrefix(parameter.Name, "assume.")
		value, used := c.Assumptions[name]
		if !isAssumption || !used {
			continue
		}
		meaning, _, _ := strings.Cut(strings.TrimSuffix(parameter.Description, "."), ". ")
		if c.Measured == nil {
			name = parameter.Name
		} else {
			name = strings.ReplaceAll(name, "_", " ")
		}
		lines = append(lines, assumption{name, values(value), parameter.Unit, meaning})
	}
	if floor, used := c.Assumptions["inertia_floor"]; used {
		const meaning = "In the data, the mass matrix was at least this share of the URDF's"
		lines = append(lines, assumption{"inertia floor", values(floor), "", meaning})
	}
	if c.Measured != nil {
		lines = append(lines, allowances(c.Measured)...)
	}
	return lines
}

func allowances(m *certifier.Measured) []assumption {
	lines := []assumption{
		{"friction share", values(m.FrictionShare), "", "Share by which friction may be off the model's"},
		{"inertial torque", values(m.InertialTorque), "N·m", "Largest in the data; beyond it, the arbitrary torque grows in proportion"},
		{"chatter", values(m.Chatter), "N·m", "Torque with which the feedback may answer quick motion that the model lacks"},
	}
	if m.CheckError != nil {
		lines = append(lines,
			assumption{"reserve", values(m.Reserve), "N·m", "Torque that dry friction and feedback may take beyond the reference's"},
			assumption{"check error", values(m.CheckError), "rad", "Worst in the check motions; the bound is at least twice this"})
	}
	return lines
}

// values writes a number, or one for each joint.
func values(value any) string {
	return strings.ReplaceAll(strings.Trim(fmt.Sprintf("%.4g", value), "[]"), " ", ", ")
}
