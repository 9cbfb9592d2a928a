//go:build gazebo

package plant

import (
	"fmt"
	"math"
	"regexp"
	"strings"
	"time"

	"gonum.org/v1/gonum/mat"

	"pss_control/internal/geom"
	"pss_control/plant/gazebo"
	"pss_control/robot"
)

const (
	// Gazebo refuses a link whose mass or principal moments are zero.
	leastMass    = 1e-9  // kg
	leastInertia = 1e-12 // kg·m²
	shortestRod  = 1e-3  // m; a shorter one would not be seen, and has no direction to speak of
	// loopPeriod paces the server, which loops even while paused, and twice for each of our steps.
	// Without a pause it would fill a core and drown each new state in copies of the last.
	loopPeriod = 150 * time.Microsecond
)

// sdfWindow shows the robot. It has no play button, since only we may step the world.
const sdfWindow = `<gui>
<plugin filename="MinimalScene" name="3D View">
<gz-gui><property type="bool" key="showTitleBar">false</property><property type="string" key="state">docked</property></gz-gui>
<engine>ogre2</engine><scene>scene</scene><ambient_light>0.6 0.6 0.6</ambient_light>
<background_color>0.9 0.9 0.9</background_color><camera_pose>1.2 -1.8 0.8 0 0.3 2.16</camera_pose></plugin>
<plugin filename="GzSceneManager" name="Scene">` + sdfHidden + `</plugin>
<plugin filename="InteractiveViewControl" name="View control">` + sdfHidden + `</plugin>
</gui>
<light type="directional" name="sun"><direction>-0.5 0.5 -1</direction></light>
`

const sdfHidden = `<gz-gui><property type="string" key="state">floating</property>` +
	`<property type="bool" key="showTitleBar">false</property>` +
	`<property type="double" key="width">1</property><property type="double" key="height">1</property></gz-gui>`

// unsafeInName matches all that might mean something to XML, to SDF's scopes or to a topic.
var unsafeInName = regexp.MustCompile(`[^A-Za-z0-9]+`)

// sdfWorld describes the model with its joints' zeros moved to q, and lists the joints' names in that world.
func sdfWorld(m *robot.Model, q []float64, period time.Duration, gui bool) (world string, joints []string, err error) {
	d := robot.NewDynamics(m)
	d.Pose(q)
	var model strings.Builder
	for b, body := range m.Bodies {
		if leader := m.Joints[body.Joint].Name; leader != body.Name {
			return "", nil, fmt.Errorf("%s: joint %q mimics %q, which Gazebo's physics (DART) cannot simulate; "+
				"lock it with robot.locked, or use the built-in simulator", m.Description.File, body.Name, leader)
		}
		inertia := *m.Nominal.Body(b)
		if rotor := m.Nominal[m.Rotor(body.Joint)]; rotor != 0 {
			if body.Parent >= 0 || body.Prismatic {
				return "", nil, fmt.Errorf("joint %q has rotor inertia, which Gazebo can simulate only in a revolute joint "+
					"on the base; set it to zero, or use the built-in simulator", body.Name)
			}
			inertia.Add(rotor, robot.Inertia{0: 0.5, 3: 0.5, 5: 1}) // a disc on the fixed axis
		}
		// The index keeps apart names that differ only in unsafe characters.
		name := fmt.Sprintf("j%d_%.40s", b, unsafeInName.ReplaceAllString(body.Name, "_"))
		joints = append(joints, name)
		parent, kind := "base", "revolute"
		if body.Parent >= 0 {
			parent = joints[body.Parent] + "_link"
		}
		if body.Prismatic {
			kind = "prismatic"
		}
		inertial, centre := sdfInertial(inertia)
		damping, friction := m.Nominal[m.Viscous(body.Joint)], m.Nominal[m.Coulomb(body.Joint)]
		fmt.Fprintf(&model, `<link name="%[1]s_link">%s
%s
%s</link>
<joint name="%[1]s" type="%[5]s"><parent>%s</parent><child>%[1]s_link</child>
<axis><xyz>0 0 1</xyz><dynamics><damping>%[7]g</damping><friction>%g</friction></dynamics></axis></joint>
`, name, sdfPose(d.Frame(b)), inertial, sdfVisuals(m, b, centre), kind, parent, damping, friction)
	}
	systems := gazebo.Plugin("physics", "Physics", "")
	if gui {
		systems += gazebo.Plugin("scene-broadcaster", "SceneBroadcaster", "") + sdfWindow
	}
	step := (float64(period) + 0.5) / 1e9 // Gazebo truncates to nanoseconds
	return fmt.Sprintf(`<?xml version="1.0"?>
<sdf version="1.10"><world name="%s">
<gravity>0 0 %g</gravity>
<physics name="lockstep" type="dart"><max_step_size>%g</max_step_size><real_time_factor>%g</real_time_factor></physics>
%s<model name="%s">
<link name="base"/><joint name="anchor" type="fixed"><parent>world</parent><child>base</child></joint>
%s%s</model>
</world></sdf>
`, gazebo.World, -robot.Gravity, step, step/loopPeriod.Seconds(), systems, gazebo.Model, &model, gazebo.Systems(joints)), joints, nil
}

// sdfInertial describes a body's inertia, and returns its centre of mass.
func sdfInertial(inertia robot.Inertia) (string, geom.Vec) {
	inertia.Add(max(0, leastMass-inertia.Mass()), robot.Inertia{9: 1})
	link := inertia.Inertial(geom.Identity())
	i := link.Inertia
	var moments mat.EigenSym
	moments.Factorize(mat.NewSymDense(3, []float64{i.X.X, i.X.Y, i.X.Z, i.X.Y, i.Y.Y, i.Y.Z, i.X.Z, i.Y.Z, i.Z.Z}), false)
	// Gazebo insists on the triangle inequality, which adding the excess to every moment restores. It does
	// not check the added mass of a surrounding fluid, which can therefore take the excess away again.
	excess, fluid := max(0, 2*moments.Values(nil)[2]-i.Trace()), ""
	if excess > leastInertia {
		fluid = fmt.Sprintf("<fluid_added_mass><pp>%g</pp><qq>%[1]g</qq><rr>%[1]g</rr></fluid_added_mass>", -excess)
	}
	i = geom.Sum(i, excess+leastInertia, geom.Diagonal(1))
	pose := sdfPose(geom.Frame{Rotation: geom.Diagonal(1), Origin: link.Centre})
	tensor := fmt.Sprintf("<ixx>%g</ixx><ixy>%g</ixy><ixz>%g</ixz><iyy>%g</iyy><iyz>%g</iyz><izz>%g</izz>",
		i.X.X, i.X.Y, i.X.Z, i.Y.Y, i.Y.Z, i.Z.Z)
	return fmt.Sprintf("<inertial>%s<mass>%g</mass><inertia>%s</inertia>%s</inertial>", pose, link.Mass, tensor, fluid), link.Centre
}

// sdfVisuals draws a body as a ball at its centre of mass, with rods from its joint to that and to the next joints.
func sdfVisuals(m *robot.Model, b int, centre geom.Vec) string {
	var text strings.Builder
	draw := func(at geom.Frame, shape, colour string) {
		material := fmt.Sprintf("<material><ambient>%s</ambient><diffuse>%[1]s</diffuse></material>", colour)
		fmt.Fprintf(&text, "<visual name=\"v%d\">%s<geometry>%s</geometry>%s</visual>\n", text.Len(), sdfPose(at), shape, material)
	}
	draw(geom.Frame{Rotation: geom.Diagonal(1), Origin: centre}, "<sphere><radius>0.035</radius></sphere>", "0.85 0.45 0.15 1")
	ends := []geom.Vec{centre}
	for _, child := range m.Bodies {
		if child.Parent == b {
			ends = append(ends, child.Rest.Origin)
		}
	}
	for _, end := range ends {
		if length := end.Norm(); length > shortestRod {
			draw(geom.Frame{Rotation: geom.AlignZ(end.Scale(1 / length)), Origin: end.Scale(0.5)},
				fmt.Sprintf("<cylinder><radius>0.012</radius><length>%g</length></cylinder>", length), "0.35 0.5 0.7 1")
		}
	}
	return text.String()
}

// sdfPose uses a quaternion, since roll, pitch and yaw lose half their digits near a pitch of 90°.
func sdfPose(f geom.Frame) string {
	r, trace := f.Rotation, f.Rotation.Trace()
	xy, xz, yz := r.X.Y+r.Y.X, r.X.Z+r.Z.X, r.Y.Z+r.Z.Y
	xw, yw, zw := r.Z.Y-r.Y.Z, r.X.Z-r.Z.X, r.Y.X-r.X.Y
	// Every row of 4·q·qᵀ is a multiple of q, and that with the largest diagonal entry is the most accurate.
	rows := [4][4]float64{
		{1 + 2*r.X.X - trace, xy, xz, xw},
		{xy, 1 + 2*r.Y.Y - trace, yz, yw},
		{xz, yz, 1 + 2*r.Z.Z - trace, zw},
		{xw, yw, zw, 1 + trace},
	}
	best := 0
	for k := range rows {
		if rows[k][k] > rows[best][best] {
			best = k
		}
	}
	q, size := rows[best], 2*math.Sqrt(rows[best][best])
	return fmt.Sprintf(`<pose rotation_format="quat_xyzw">%g %g %g %g %g %g %g</pose>`,
		f.Origin.X, f.Origin.Y, f.Origin.Z, q[0]/size, q[1]/size, q[2]/size, q[3]/size)
}
