package urdf

import (
	"math"
	"strings"
	"testing"

	"pss_control/internal/fixture"
)

const sample = `<robot name="r">
<link name="arm"><inertial><mass value="1"/><inertia ixx="1" iyy="1" izz="1"/></inertial></link>
<joint name="j" type="revolute"><parent link="world"/><child link="arm"/><axis xyz="0 2 0"/><limit lower="0" upper="0" effort="0"/></joint>
</robot>`

func TestFilesAsPeopleWriteThem(t *testing.T) {
	for name, text := range map[string]string{
		"plain":        sample,
		"declaration":  "\n<?xml version=\"0.0\" encoding=\"latin1\"?><!-- caf\xe9 -- -->" + sample,
		"namespace":    strings.Replace(sample, `name="r"`, `xmlns="urn:x" xmlns:xacro="urn:xacro"`, 1),
		"ros2_control": strings.Replace(sample, "</robot>", `<ros2_control><joint name="j"/></ros2_control><acme:x/></robot>`, 1),
		"windows":      "\ufeff" + strings.ReplaceAll(sample, "\n", "\r\n"),
	} {
		r, err := Load(fixture.Write(t, "r.urdf", text))
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		j := r.Joints["j"]
		if len(r.Joints) != 1 || j.Axis.Y != 1 || !math.IsInf(j.Effort, 1) || !math.IsInf(j.Lower, -1) || j.Child.Mass != 1 {
			t.Errorf("%s: read %+v", name, j)
		}
	}
}

func TestErrorsNameThePlaceAndTheFix(t *testing.T) {
	for _, c := range [][]string{
		{`value="1"`, `value="1,5"`, "r.urdf:2", "decimal points"},
		{`value="1"`, `value="${m}"`, "r.urdf:2", "xacro"},
		{`value="1"`, `value="nan"`, "r.urdf:2", "finite"},
		{`value="1"`, `value="-1"`, `"arm"`, "negative"},
		{`revolute`, `floating`, "r.urdf:3", "fixed base"},
		{`child link="arm"`, `child link="amr"`, "r.urdf:3", `did you mean "arm"`},
		{`0 2 0`, `0 0 0`, "zero axis"},
		{`parent link="world"`, `parent link="arm"`, "tree"},
		{`</robot>`, `<link name="spare"/></robot>`, `"spare"`, "no parent"},
		{`</robot>`, `<xacro:arm/></robot>`, "r.urdf:4", "xacro r.urdf"},
		{`</robot>`, ``, "r.urdf", "well-formed"},
		{`</robot>`, strings.Repeat("<a>", 200), "limit of 100"},
	} {
		_, err := Parse(strings.Replace(sample, c[0], c[1], 1), "r.urdf")
		fixture.Fails(t, err, c[2:]...)
	}
}

func FuzzParse(f *testing.F) {
	f.Add(sample)
	f.Fuzz(func(t *testing.T, text string) {
		r, err := Parse(text, "r.urdf")
		if err != nil {
			return
		}
		if len(r.Joints) != len(r.Links)-1 {
			t.Fatalf("%d joints join %d links", len(r.Joints), len(r.Links))
		}
	})
}
