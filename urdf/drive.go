package urdf

import (
	"fmt"
	"html"
	"strings"
)

// driveElement holds what URDF has no field for, in a joint or, for all joints, in the robot. Other tools skip it.
const driveElement = "pss_drive"

// Quantity is one named number of a <pss_drive>.
type Quantity struct {
	Name  string
	Value float64
	Unit  string // may be empty
	Joint string // another joint that it refers to, if any
	Line  int
}

func (p *parser) drive(parent *element) (quantities []Quantity) {
	drive := parent.child(driveElement)
	if drive == nil {
		return nil
	}
	for _, e := range drive.children {
		if e.text("value") == "" || e != drive.child(e.name) {
			p.fail(e, "<%s> must stand once in a <%s>, and have a value", e.name, driveElement)
		}
		quantities = append(quantities, Quantity{e.name, p.number(e, "value", 0), e.text("unit"), e.text("joint"), e.line})
	}
	return quantities
}

// transmission reads a motor's inertia in Drake's form, as it is reflected through the gear.
func (p *parser) transmission(r *Robot, e *element) {
	actuator, joint := e.child("actuator"), r.Joints[e.child("joint").text("name")]
	rotor := p.number(actuator.child("rotor_inertia"), "value", 0)
	if joint != nil && rotor > 0 {
		ratio := p.number(actuator.child("gear_ratio"), "value", 1)
		joint.Armature = ratio * ratio * rotor
	}
}

func driveText(quantities []Quantity) string {
	var text strings.Builder
	text.WriteString("<" + driveElement + ">")
	for _, q := range quantities {
		fmt.Fprintf(&text, "\n      <%s value=\"%.12g\" unit=\"%s\"", q.Name, q.Value, Plain(q.Unit))
		if q.Joint != "" {
			text.WriteString(` joint="` + html.EscapeString(q.Joint) + `"`)
		}
		text.WriteString("/>")
	}
	return text.String() + "\n    </" + driveElement + ">"
}

// Plain spells a unit in ASCII, since a URDF may declare any encoding.
func Plain(unit string) string { return strings.NewReplacer("·", "*", "²", "^2").Replace(unit) }
