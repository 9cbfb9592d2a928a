package urdf

import (
	"fmt"
	"slices"
	"strings"
)

// Friction is what a joint's <dynamics> holds. URDF has no field for Rotor, which becomes a comment.
type Friction struct{ Damping, Coulomb, Rotor float64 }

type edit struct {
	start, end int
	text       string
}

// Rewrite returns the description with those links' <inertial> and those joints'
// <dynamics> replaced. All other text stays as it is.
func (r *Robot) Rewrite(links map[string]Inertial, joints map[string]Friction) string {
	var edits []edit
	for name, body := range links {
		if link := r.Links[name]; body.Mass > 0 || link.element.child("inertial") != nil {
			c, i := body.Centre, body.Inertia
			edits = append(edits, r.replace(link.element, "inertial", fmt.Sprintf(
				"<inertial>\n      <origin xyz=\"%.12g %.12g %.12g\" rpy=\"0 0 0\"/>\n      <mass value=\"%.12g\"/>\n"+
					"      <inertia ixx=\"%.12g\" ixy=\"%.12g\" ixz=\"%.12g\" iyy=\"%.12g\" iyz=\"%.12g\" izz=\"%.12g\"/>\n    </inertial>",
				c.X, c.Y, c.Z, body.Mass, i.X.X, i.X.Y, i.X.Z, i.Y.Y, i.Y.Z, i.Z.Z)))
		}
	}
	for name, f := range joints {
		edits = append(edits, r.replace(r.Joints[name].element, "dynamics", fmt.Sprintf(
			"<dynamics damping=\"%.12g\" friction=\"%.12g\"/> <!-- rotor inertia %.6g -->", f.Damping, f.Coulomb, f.Rotor)))
	}
	slices.SortFunc(edits, func(a, b edit) int { return a.start - b.start })
	var out strings.Builder
	at := 0
	for _, e := range edits {
		out.WriteString(r.Text[at:e.start] + e.text)
		at = e.end
	}
	return out.String() + r.Text[at:]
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
