package report

import (
	"slices"

	"pss_control/certifier"
	"pss_control/experiment"
	"pss_control/internal/units"
	"pss_control/robot"
)

// Bounded reports whether there is a bound to rely on.
func (v *view) Bounded() bool {
	return v.Certificate != nil && certifier.Bounded(v.Certificate.Status)
}

// LargestBound holds for every joint, whether it turns or slides.
func (v *view) LargestBound() string {
	turns := slices.ContainsFunc(v.Model.Joints, func(j robot.Joint) bool { return !j.Prismatic })
	slides := slices.ContainsFunc(v.Model.Joints, func(j robot.Joint) bool { return j.Prismatic })
	text := units.Bound(robot.Joint{Prismatic: !turns}, slices.Max(v.Certificate.MaxError))
	if turns && slides {
		return text + " or mm"
	}
	return text
}

// figure is one of the few numbers at the top of the page.
type figure struct{ Value, Meaning string }

// Figures are those numbers.
func (v *view) Figures() (all []figure) {
	joints := v.Model.Joints
	if v.Bounded() {
		all = append(all, figure{v.LargestBound(), "bound on any joint's error"})
	}
	if v.Bounded() && v.Certificate.Tip != nil {
		all = append(all, figure{units.Bound(units.Tool, v.Certificate.Tip.MaxError), "bound at the tool, link " + v.Certificate.Tip.Link})
	}
	meanings := map[experiment.Kind]string{
		experiment.KindLearned: "worst error seen on this motion", experiment.KindNominal: "the same before learning",
	}
	for _, run := range slices.Backward(v.Runs) {
		if v.Learned != nil && meanings[run.Kind] != "" {
			all = append(all, figure{units.Largest(units.Error, joints, run.MaxError), meanings[run.Kind]})
		}
	}
	if v.Certificate == nil && len(all) == 0 && v.Validation != nil {
		all = append(all,
			figure{units.Largest(units.Torque, joints, v.Validation.Learned), "RMS torque error of the learned model, worst joint"},
			figure{units.Largest(units.Torque, joints, v.Validation.Nominal), "RMS torque error of the URDF's model, worst joint"})
	}
	return all
}

// margin is one joint's bound, or the tool's, beside the errors that were seen.
type margin struct {
	Joint       robot.Joint
	Bound, Seen float64
	Check       string // the worst error of the check motions
	// BoundBar and SeenBar are shares of the table's scale.
	BoundBar, SeenBar float64
}

// Margins has a row for each joint, and then one for the tool.
func (v *view) Margins() (rows []margin) {
	c := v.Certificate
	scale := slices.Max(c.MaxError)
	for j, joint := range v.Model.Joints {
		row := margin{Joint: joint, Bound: c.MaxError[j], BoundBar: c.MaxError[j] / scale}
		if v.Learned != nil {
			row.Seen, row.SeenBar = v.Learned.MaxError[j], v.Learned.MaxError[j]/scale
		}
		if v.Checked() {
			row.Check = units.Error(joint, c.Measured.CheckError[j])
		}
		rows = append(rows, row)
	}
	if c.Tip == nil {
		return rows
	}
	tool := margin{Joint: units.Tool, Bound: c.Tip.MaxError, Check: "–"}
	tool.Joint.Name = "Tool"
	if v.Learned != nil {
		tool.Seen = v.Learned.toolError
	}
	return append(rows, tool)
}

// Checked reports whether the bound was held against check motions.
func (v *view) Checked() bool {
	return v.Certificate.Measured != nil && v.Certificate.Measured.CheckError != nil
}

// SeenAboveBound reports whether the table shows an error above its bound, which then needs a word.
func (v *view) SeenAboveBound() bool {
	return slices.ContainsFunc(v.Margins(), func(row margin) bool { return row.Seen > row.Bound })
}
