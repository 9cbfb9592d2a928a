package robot

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"pss_control/internal/suggest"
	"pss_control/urdf"
)

// Values are all the numbers of a model that data can correct.
type Values struct {
	Theta  Parameters
	Drives []Drive // for each joint, or none
	// A command acts after Delay, and the torque follows it with the time constant Lag. Both are in seconds.
	Delay, Lag float64
}

// Stated returns the values that the URDF states.
func (m *Model) Stated() Values { return Values{m.Nominal, m.Drives, m.Delay, m.Lag} }

// couplingName is the one quantity that names another joint.
const couplingName = "coupling"

// field is a number under the name that it has in a <pss_drive>.
type field struct {
	name, unit string
	value      *float64
}

func (v *Values) robotFields() []field {
	return []field{{"delay", "s", &v.Delay}, {"lag", "s", &v.Lag}}
}

func (m *Model) jointFields(j int, theta Parameters, drive *Drive) []field {
	fields := []field{{"rotor_inertia", "kg·m²", &theta[m.Rotor(j)]}}
	for i, term := range Terms {
		fields = append(fields, field{term.Name, term.Unit, &drive.Weights[i]})
	}
	fields = append(fields,
		field{"stribeck_speed", "rad/s", &drive.StribeckSpeed},
		field{"stribeck_exponent", "1", &drive.StribeckExponent},
		field{"ripple_order", "1/rad", &drive.RippleOrder},
		field{couplingName, "1", &drive.Coupling})
	for i := range fields {
		fields[i].unit = m.Joints[j].Unit(fields[i].unit)
	}
	return fields
}

var linearUnit = strings.NewReplacer("kg·m²", "kg", "N·m", "N", "rad", "m")

// Unit converts the unit of a revolute joint's quantity to this joint's.
func (j *Joint) Unit(revolute string) string {
	if j.Prismatic {
		return linearUnit.Replace(revolute)
	}
	return revolute
}

// readDrives takes the rotor inertias, the joint terms and the latency from the description.
func (m *Model) readDrives() error {
	const longestLatency = 1 // s
	description, stated := m.Description, Values{Drives: make([]Drive, len(m.Joints))}
	err := m.read(description.Drive, stated.robotFields())
	if err != nil {
		return err
	}
	if min(stated.Delay, stated.Lag) < 0 || stated.Delay+stated.Lag > longestLatency {
		return fmt.Errorf("%s:%d: delay and lag must not be negative, nor add up to more than a second",
			description.File, description.Drive[0].Line)
	}
	for _, body := range m.Bodies {
		joint, drive := description.Joints[body.Name], &stated.Drives[body.Joint]
		if joint.Mimic != "" && len(joint.Drive) > 0 {
			return fmt.Errorf("%s:%d: joint %q only follows another; move its <pss_drive> there",
				description.File, joint.Line, joint.Name)
		}
		err = m.read(joint.Drive, m.jointFields(body.Joint, m.Nominal, drive))
		if err != nil {
			return err
		}
		err = errors.Join(drive.Check(), m.findPartner(body.Joint, joint.Drive, drive))
		if m.Nominal[m.Rotor(body.Joint)] < 0 {
			err = errors.New("rotor_inertia is negative")
		}
		if err != nil {
			return fmt.Errorf("%s:%d: joint %q: %w", description.File, joint.Line, joint.Name, err)
		}
	}
	m.Drives, m.Delay, m.Lag = Trim(stated.Drives), stated.Delay, stated.Lag
	return nil
}

// findPartner sets the joint with which joint j is coupled. One that is locked adds no speed.
func (m *Model) findPartner(j int, quantities []urdf.Quantity, drive *Drive) error {
	i := slices.IndexFunc(quantities, func(q urdf.Quantity) bool { return q.Name == couplingName })
	if i < 0 {
		return nil
	}
	name := quantities[i].Joint
	partner, joint := slices.Index(m.Names(), name), m.Description.Joints[name]
	switch {
	case joint == nil || joint.Mimic != "":
		return fmt.Errorf("its <coupling> must name a joint with a motor; did you mean %q?",
			suggest.Nearest(name, m.Names()))
	case partner < 0:
		drive.Coupling = 0
	default:
		drive.Partner = partner - j
	}
	return nil
}

func (m *Model) read(quantities []urdf.Quantity, fields []field) error {
	var names []string
	for _, f := range fields {
		names = append(names, f.name)
	}
	for _, q := range quantities {
		i := slices.Index(names, q.Name)
		if i < 0 {
			return fmt.Errorf("%s:%d: this <pss_drive> can have no <%s>; did you mean %q?",
				m.Description.File, q.Line, q.Name, suggest.Nearest(q.Name, names))
		}
		if q.Unit != "" && urdf.Plain(q.Unit) != urdf.Plain(fields[i].unit) {
			return fmt.Errorf("%s:%d: <%s> is in %q; convert it to %s",
				m.Description.File, q.Line, q.Name, q.Unit, urdf.Plain(fields[i].unit))
		}
		*fields[i].value = q.Value
	}
	return nil
}

func quantities(fields []field) (all []urdf.Quantity) {
	for _, f := range fields {
		if *f.value != 0 {
			all = append(all, urdf.Quantity{Name: f.name, Value: *f.value, Unit: f.unit})
		}
	}
	return all
}

// Quantities lists joint j's rotor inertia and terms, where they are not zero.
func (m *Model) Quantities(v Values, j int) []urdf.Quantity {
	var drive Drive
	if v.Drives != nil {
		drive = v.Drives[j]
	}
	all := quantities(m.jointFields(j, v.Theta, &drive))
	for i := range all {
		if all[i].Name == couplingName {
			all[i].Joint = m.Joints[j+drive.Partner].Name
		}
	}
	return all
}

// Describe returns the URDF with other values, which New reads back. Each body's mass
// goes to its moving link; only links behind a locked joint keep their own.
func (m *Model) Describe(v Values) string {
	changes := urdf.Changes{
		Links: map[string]urdf.Inertial{}, Joints: map[string]urdf.Dynamics{}, Drive: quantities(v.robotFields()),
	}
	for b, body := range m.Bodies {
		own := *v.Theta.Body(b)
		for _, part := range body.Parts[1:] {
			if part.Locked {
				own.Add(-1, NewInertia(part.Link.Inertial, part.Frame))
			} else {
				changes.Links[part.Link.Name] = urdf.Inertial{}
			}
		}
		changes.Links[body.Parts[0].Link.Name] = own.Inertial(body.Parts[0].Frame)
		changes.Joints[body.Name] = urdf.Dynamics{}
	}
	for j, joint := range m.Joints {
		changes.Joints[joint.Name] = urdf.Dynamics{
			Damping: v.Theta[m.Viscous(j)], Coulomb: v.Theta[m.Coulomb(j)], Drive: m.Quantities(v, j),
		}
	}
	return m.Description.Rewrite(changes)
}
