// Package robot is the rigid-body dynamics of a fixed-base tree,
//
//	M(q)·q̈ + C(q, q̇)·q̇ + g(q) + viscous·q̇ + Coulomb·sign(q̇) = τ,
//
// which is linear in the parameters θ.
package robot

import (
	"crypto/sha256"
	"fmt"
	"iter"
	"math"
	"math/rand/v2"
	"slices"

	"pss_control/internal/geom"
	"pss_control/internal/suggest"
	"pss_control/urdf"
)

const (
	// Gravity is the usual size of gravity, in m/s².
	Gravity = 9.81
	// MaxJoints is the most moving joints that a model may have.
	MaxJoints = 32
)

// Joint is one controlled coordinate. Limits that the URDF does not state are infinite, and soft limits count.
type Joint struct {
	Name                        string
	Continuous, Prismatic       bool
	Lower, Upper, Effort, Speed float64
}

// Body is a moving link with all that is fixed to it. It moves along or about
// the z axis of its frame, by Ratio·q[Joint] + Offset.
type Body struct {
	Name          string // of the URDF joint that moves it
	Parent        int    // −1 for the base; always below the body's own index
	Joint         int
	Ratio, Offset float64
	Prismatic     bool
	Rest          geom.Frame // in the parent, at zero displacement
	Parts         []Part     // the first is the moving link itself
}

// Part is a URDF link inside a body.
type Part struct {
	Link   *urdf.Link
	Frame  geom.Frame
	Locked bool // behind a locked joint
}

// Model is a robot's kinematics and nominal parameters. Joints are in
// depth-first order, with siblings sorted by name.
type Model struct {
	Description *urdf.Robot
	Joints      []Joint
	Bodies      []Body
	Nominal     Parameters
	Gravity     geom.Vec // in the root link's frame
	// Drives, Delay and Lag are the further terms that the URDF states, as in Values.
	Drives     []Drive
	Delay, Lag float64
	notes      []string
}

// Parameters is θ: an Inertia for each body, then rotor inertia, viscous
// friction and Coulomb friction for each joint.
type Parameters []float64

// Body returns the parameters of body b.
func (p Parameters) Body(b int) *Inertia { return (*Inertia)(p[10*b:]) }

// Rotor is the index in θ of joint j's rotor inertia.
func (m *Model) Rotor(j int) int { return 10*len(m.Bodies) + 3*j }

// Viscous is the index in θ of joint j's viscous friction.
func (m *Model) Viscous(j int) int { return m.Rotor(j) + 1 }

// Coulomb is the index in θ of joint j's Coulomb friction.
func (m *Model) Coulomb(j int) int { return m.Rotor(j) + 2 }

// Load reads a URDF file or a shipped description, and builds its model.
func Load(fileOrName string, locked []string) (*Model, error) {
	description, err := urdf.Load(fileOrName)
	if err != nil {
		return nil, err
	}
	return New(description, locked)
}

// New builds a model. A locked joint is fixed at zero, or at its nearest limit.
func New(description *urdf.Robot, locked []string) (*Model, error) {
	for _, name := range locked {
		if description.Joints[name] == nil {
			return nil, fmt.Errorf("%s has no joint %q to lock; did you mean %q?",
				description.File, name, suggest.Nearest(name, urdf.Names(description.Joints)))
		}
	}
	m := &Model{Description: description, Gravity: geom.Vec{Z: -Gravity}}
	if err := m.grow(Part{Link: description.Root, Frame: geom.Identity()}, -1, locked); err != nil {
		return nil, err
	}
	if len(m.Joints) == 0 {
		return nil, fmt.Errorf("%s: no joint moves; a robot needs a revolute, continuous or prismatic joint that is not locked",
			description.File)
	}
	if len(m.Bodies) > MaxJoints {
		return nil, fmt.Errorf("%s: %d moving joints are more than the limit of %d; lock some with robot.locked",
			description.File, len(m.Bodies), MaxJoints)
	}
	m.Nominal = make(Parameters, m.Rotor(len(m.Joints)))
	for b := range m.Bodies {
		body := &m.Bodies[b]
		joint := description.Joints[body.Name]
		leader, _, _, _ := m.leader(joint)
		body.Joint = slices.Index(m.Names(), leader.Name)
		if body.Joint < 0 {
			return nil, fmt.Errorf("%s:%d: joint %q mimics %q, which does not move; lock both",
				description.File, joint.Line, joint.Name, leader.Name)
		}
		if body.Prismatic || body.Ratio != math.Round(body.Ratio) { // a whole turn of the leader then changes the robot
			m.Joints[body.Joint].Continuous = false
		}
		for _, part := range body.Parts {
			m.Nominal.Body(b).Add(1, NewInertia(part.Link.Inertial, part.Frame))
		}
		m.Nominal[m.Viscous(body.Joint)] += joint.Damping * body.Ratio * body.Ratio
		m.Nominal[m.Coulomb(body.Joint)] += joint.Friction * math.Abs(body.Ratio)
		m.Nominal[m.Rotor(body.Joint)] += joint.Armature * body.Ratio * body.Ratio
	}
	if err := m.readDrives(); err != nil {
		return nil, err
	}
	return m, m.checkInertia()
}

// Mount sets gravity from its x, y and z in the root link's frame. An empty list leaves it along −z.
func (m *Model) Mount(gravity []float64) {
	if len(gravity) == 3 {
		m.Gravity = geom.Vec{X: gravity[0], Y: gravity[1], Z: gravity[2]}
	}
}

// leader follows mimic tags to the joint that is really driven.
func (m *Model) leader(joint *urdf.Joint) (leader *urdf.Joint, ratio, offset float64, err error) {
	leader, ratio = joint, 1
	for depth := 0; leader.Mimic != ""; depth++ {
		next := m.Description.Joints[leader.Mimic]
		if next == nil || depth > MaxJoints {
			return nil, 0, 0, fmt.Errorf("%s:%d: joint %q mimics %q, which is missing or mimics it in turn; correct its <mimic>",
				m.Description.File, leader.Line, leader.Name, leader.Mimic)
		}
		leader, ratio, offset = next, ratio*leader.Multiplier, offset+ratio*leader.Offset
	}
	return leader, ratio, offset, nil
}

func (m *Model) grow(part Part, body int, locked []string) error {
	if body >= 0 {
		m.Bodies[body].Parts = append(m.Bodies[body].Parts, part)
	}
	for _, joint := range part.Link.Children {
		child, owner := Part{joint.Child, part.Frame.Then(joint.Origin), part.Locked}, body
		if joint.Type != "fixed" {
			leader, ratio, offset, err := m.leader(joint)
			if err != nil {
				return err
			}
			axis := geom.Frame{Rotation: geom.AlignZ(joint.Axis)}
			moving := Body{
				Name: joint.Name, Parent: body, Ratio: ratio, Offset: offset,
				Prismatic: joint.Type == "prismatic", Rest: child.Frame.Then(axis),
			}
			if slices.Contains(locked, leader.Name) || slices.Contains(locked, joint.Name) {
				var at geom.Frame
				moving.place(min(max(0, leader.Lower), leader.Upper), &at)
				child.Frame, child.Locked = at.Then(axis.Inverse()), true
			} else {
				child, owner = Part{Link: joint.Child, Frame: axis.Inverse()}, len(m.Bodies)
				m.Bodies = append(m.Bodies, moving)
				if leader == joint {
					m.Joints = append(m.Joints, Joint{
						Name: joint.Name, Continuous: joint.Type == "continuous", Prismatic: moving.Prismatic,
						Lower: joint.SoftLower, Upper: joint.SoftUpper, Effort: joint.Effort, Speed: joint.Speed,
					})
				}
			}
		}
		if err := m.grow(child, owner, locked); err != nil {
			return err
		}
	}
	return nil
}

// place writes the body's frame in its parent when its joint is at q.
func (b *Body) place(q float64, f *geom.Frame) {
	q = b.Ratio*q + b.Offset
	r := &b.Rest.Rotation
	if b.Prismatic {
		f.Rotation, f.Origin = *r, b.Rest.Origin.Add(geom.Vec{X: r.X.Z, Y: r.Y.Z, Z: r.Z.Z}.Scale(q))
		return
	}
	s, c := math.Sincos(q)
	turn := func(row geom.Vec) geom.Vec { return geom.Vec{X: c*row.X + s*row.Y, Y: c*row.Y - s*row.X, Z: row.Z} }
	f.Rotation.X, f.Rotation.Y, f.Rotation.Z, f.Origin = turn(r.X), turn(r.Y), turn(r.Z), b.Rest.Origin
}

// Names lists the controlled joints.
func (m *Model) Names() []string {
	names := make([]string, len(m.Joints))
	for j, joint := range m.Joints {
		names[j] = joint.Name
	}
	return names
}

// Continuous tells for each joint whether its position wraps.
func (m *Model) Continuous() []bool {
	wraps := make([]bool, len(m.Joints))
	for j, joint := range m.Joints {
		wraps[j] = joint.Continuous
	}
	return wraps
}

// Home is the middle of each joint's range, or zero where it has none.
func (m *Model) Home() []float64 {
	q := make([]float64, len(m.Joints))
	for j, joint := range m.Joints {
		if !math.IsInf(joint.Lower, 0) {
			q[j] = (joint.Lower + joint.Upper) / 2
		}
	}
	return q
}

// Poses yields a fixed spread of positions inside the limits, within 3 of Home. The slice is reused.
func (m *Model) Poses() iter.Seq[[]float64] {
	return func(yield func([]float64) bool) {
		random, home, q := rand.New(rand.NewPCG(1, 2)), m.Home(), m.Home()
		for range 64 {
			for j, joint := range m.Joints {
				q[j] = home[j] + (2*random.Float64()-1)*min(3, (joint.Upper-joint.Lower)/2)
			}
			if !yield(q) {
				return
			}
		}
	}
}

// Find returns the body that holds a link, and its part. The empty name means the outermost link.
func (m *Model) Find(link string) (int, Part, error) {
	depth, deepest := make([]int, len(m.Bodies)), 0
	var names []string
	for b, body := range m.Bodies {
		if body.Parent >= 0 {
			depth[b] = depth[body.Parent] + 1
		}
		if depth[b] > depth[deepest] {
			deepest = b
		}
		for _, part := range body.Parts {
			names = append(names, part.Link.Name)
			if part.Link.Name == link {
				return b, part, nil
			}
		}
	}
	if link != "" {
		return 0, Part{}, fmt.Errorf("%s has no moving link %q; did you mean %q?",
			m.Description.File, link, suggest.Nearest(link, names))
	}
	return deepest, slices.MaxFunc(m.Bodies[deepest].Parts, func(a, b Part) int {
		return int(math.Round(1e6 * (a.Frame.Origin.Norm() - b.Frame.Origin.Norm())))
	}), nil
}

// KinematicsHash identifies the robot for which parameters mean the same: its joints' names and geometry.
func (m *Model) KinematicsHash() string {
	digest := sha256.New()
	round := func(v geom.Vec) string { // machines differ in a sine's last bit
		return fmt.Sprint(int64(math.Round(v.X*1e7)), int64(math.Round(v.Y*1e7)), int64(math.Round(v.Z*1e7)))
	}
	for _, b := range m.Bodies {
		r := b.Rest.Rotation
		_, _ = fmt.Fprintln(digest, b.Name, b.Parent, b.Joint, b.Ratio, b.Offset, b.Prismatic,
			round(b.Rest.Origin), round(r.X), round(r.Y), round(r.Z))
	}
	return fmt.Sprintf("%x", digest.Sum(nil))
}
