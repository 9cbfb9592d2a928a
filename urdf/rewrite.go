package urdf

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Dynamics is what a joint's <dynamics> and <pss_drive> hold.
type Dynamics struct {
	Damping, Coulomb float64
	Drive            []Quantity
}

// Changes are new values for links and joints, by name, and for the robot's own <pss_drive>.
type Changes struct {
	Links  map[string]Inertial
	Joints map[string]Dynamics
	Drive  []Quantity
}

type edit struct {
	start, end int
	text       string
}

// Rewrite returns the description with the changes. All other text stays as it is.
func (r *Robot) Rewrite(changes Changes) string {
	edits := r.remove(r.element, driveElement)
	if len(changes.Drive) > 0 {
		edits = []edit{r.replace(r.element, driveElement, driveText(changes.Drive))}
	}
	if r.Root.element == nil { // other tools refuse a world that is not declared
		edits = append(edits, edit{r.element.content, r.element.content, "\n  <link name=\"world\"/>"})
	}
	for name, body := range changes.Links {
		link := r.Links[name]
		if body.Mass > 0 || link.element.child("inertial") != nil {
			c, i := body.Centre, body.Inertia
			edits = append(edits, r.replace(link.element, "inertial", fmt.Sprintf(
				"<inertial>\n      <origin xyz=\"%.12g %.12g %.12g\" rpy=\"0 0 0\"/>\n      <mass value=\"%.12g\"/>\n"+
					"      <inertia ixx=\"%.12g\" ixy=\"%.12g\" ixz=\"%.12g\" iyy=\"%.12g\" iyz=\"%.12g\" izz=\"%.12g\"/>\n    </inertial>",
				c.X, c.Y, c.Z, body.Mass, i.X.X, i.X.Y, i.X.Z, i.Y.Y, i.Y.Z, i.Z.Z)))
		}
	}
	for name, d := range changes.Joints {
		joint := r.Joints[name].element
		text := fmt.Sprintf(`<dynamics damping="%.12g" friction="%.12g"/>`, d.Damping, d.Coulomb)
		if len(d.Drive) > 0 {
			text += "\n    " + driveText(d.Drive)
		}
		edits = append(append(edits, r.replace(joint, "dynamics", text)), r.remove(joint, driveElement)...)
	}
	slices.SortStableFunc(edits, func(a, b edit) int { return cmp.Or(a.start-b.start, a.end-b.end) })
	var out strings.Builder
	at := 0
	for _, e := range edits {
		out.WriteString(r.Text[at:e.start] + e.text)
		at = e.end
	}
	return out.String() + r.Text[at:]
}

func (r *Robot) remove(parent *element, name string) []edit {
	old := parent.child(name)
	if old == nil {
		return nil
	}
	return []edit{{len(strings.TrimRight(r.Text[:old.start], " \t\r\n")), old.end, ""}}
}

func (r *Robot) replace(parent *element, name, text string) edit {
	if old := parent.child(name); old != nil {
		return edit{old.start, old.end, text}
	}
	if parent.content == parent.end { // <link name="a"/>
		return edit{parent.end - len("/>"), parent.end, ">\n    " + text + "\n  </" + parent.name + ">"}
	}
	return edit{parent.content, parent.content, "\n    " + text}
}
