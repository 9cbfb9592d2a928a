package urdf

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"

	"pss_control/internal/geom"
	"pss_control/internal/testkit/fixture"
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
		if len(r.Joints) != 1 || j.Axis.Y != 1 || !math.IsInf(j.Effort, 1) || !math.IsInf(j.Lower, -1) || j.Child.Mass != 1 ||
			r.Notes != nil {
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
		{`<axis`, `<origin rpy="0 0 1" quat_xyzw="0 0 0 1"/><axis`, "r.urdf:3", "both"},
		{`<axis`, `<origin quat_xyzw="0 0 0 0"/><axis`, "r.urdf:3", "0 0 0 1"},
		{`<axis`, `<origin ryp="0 0 1"/><axis`, "r.urdf:3", `"rpy"?`},
		{`<axis`, `<dynamic damping="1"/><axis`, "r.urdf:3", `did you mean "dynamics"`},
		{`<axis`, `<safety_controller soft_lower_limit="1" soft_upper_limit="-1"/><axis`, "r.urdf:3", "soft limits"},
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

func TestAQuaternionIsTheRotationThatItsAnglesAre(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 50 {
		angles, length := fixture.Uniform(random, 3, 3), 0.1+random.Float64()
		half := func(i int) (sine, cosine float64) { return math.Sincos(angles[i] / 2) }
		sr, cr := half(0)
		sp, cp := half(1)
		sy, cy := half(2)
		quaternion := []float64{sr*cp*cy - cr*sp*sy, cr*sp*cy + sr*cp*sy, cr*cp*sy - sr*sp*cy, cr*cp*cy + sr*sp*sy}
		floats.Scale(length, quaternion)
		read := func(attribute string, values []float64) []float64 {
			origin := fmt.Sprintf(`<origin %s="%s"/>`, attribute, strings.Trim(fmt.Sprint(values), "[]"))
			r, err := Parse(
				strings.NewReplacer("<mass", origin+"<mass", "<axis", origin+"<axis", `ixx="1"`, `ixx="1.5"`).Replace(sample),
				"r.urdf",
			)
			fixture.Check(t, err)
			probe := geom.Vec{X: 1, Y: 2, Z: 3}
			turned, spun := r.Joints["j"].Origin.Point(probe).Array(), r.Links["arm"].Inertia.Apply(probe).Array()
			return append(turned[:], spun[:]...)
		}
		got, want := read("quat_xyzw", quaternion), read("rpy", angles)
		if !floats.EqualApprox(got, want, 1e-12) {
			t.Fatalf("angles %v: got %v, want %v", angles, got, want)
		}
	}
}

func TestWhatIsMendedOrNotReadIsNamed(t *testing.T) {
	for _, c := range [][]string{
		{`<axis`, `<dynamics friction="-0.1"/><axis`, `"j"`, `"arm"`, "negative friction"},
		{`<axis`, `<dynamics spring_stiffness="3"/><axis`, "<dynamics spring_stiffness> (line 3)"},
		{`<axis`, `<origin/><origin xyz="1 0 0"/><axis`, "a second <origin>"},
		{`<inertial>`, `<mass value="2"/><inertial>`, "<mass> in a <link>"},
		{`izz="1"`, `izz="3"`, `"arm"`, "no body can have"},
		{`izz="1"`, `izz="-1"`, `"arm"`, "negative moment"},
	} {
		r, err := Parse(strings.Replace(sample, c[0], c[1], 1), "r.urdf")
		fixture.Check(t, err)
		fixture.Mentions(t, strings.Join(r.Notes, "\n"), c[2:]...)
		if r.Joints["j"].Friction != 0 || principal(r.Links["arm"].Inertia)[0] < 0 {
			t.Errorf("%s: not mended", c[1])
		}
	}
}

func TestSoftLimitsNarrowTheRange(t *testing.T) {
	for soft, want := range map[string][2]float64{
		`soft_lower_limit="-1" soft_upper_limit="5"`: {-1, 3},
		`soft_upper_limit="1"`:                       {-2, 1},
		`soft_lower_limit="0" soft_upper_limit="0"`:  {-2, 3},
		`k_velocity="10"`:                            {-2, 3},
	} {
		text := strings.Replace(sample, `<limit lower="0" upper="0"`, `<safety_controller `+soft+`/><limit lower="-2" upper="3"`, 1)
		r, err := Parse(text, "r.urdf")
		fixture.Check(t, err)
		j := r.Joints["j"]
		if [2]float64{j.SoftLower, j.SoftUpper} != want {
			t.Errorf("%s: %g to %g", soft, j.SoftLower, j.SoftUpper)
		}
	}
}
