// Package urdf reads robot descriptions, and ships the package's own.
package urdf

import (
	"embed"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/mat"

	"pss_control/internal/geom"
	"pss_control/internal/suggest"
	"pss_control/internal/textfile"
)

//go:embed *.urdf
var shipped embed.FS

const (
	maxFileBytes = 16 << 20
	maxLinks     = 2000
	// unlimited is where exporters' stand-ins for infinity, such as 1e16, begin.
	unlimited = 1e9
	// roundedDigits is the share by which typed moments of a rod or a disc may miss their limit.
	roundedDigits = 0.01
)

// Robot is a tree of links.
type Robot struct {
	Name, File string
	Text       string // the whole description
	Root       *Link
	Links      map[string]*Link
	Joints     map[string]*Joint
	Drive      []Quantity // about all joints
	Notes      []string   // what was mended or left unread
	element    *element
}

// Note adds to the notes.
func (r *Robot) Note(format string, args ...any) {
	r.Notes = append(r.Notes, fmt.Sprintf(format, args...))
}

// Inertial is a rigid body's mass, in its link's frame.
type Inertial struct {
	Mass    float64
	Centre  geom.Vec
	Inertia geom.Mat // about Centre
}

// Link is a rigid body.
type Link struct {
	Name string
	Inertial
	Guessed  bool     // the file has no inertial data, and these stand in
	Children []*Joint // sorted by name
	Line     int
	element  *element
}

// Joint connects two links. Limits that the file does not state are infinite.
type Joint struct {
	Name, Type                  string // revolute, continuous, prismatic or fixed
	Child                       *Link
	Origin                      geom.Frame
	Axis                        geom.Vec // unit length
	Lower, Upper, Effort, Speed float64
	SoftLower, SoftUpper        float64 // the range, narrowed by any <safety_controller>
	Damping, Friction, Armature float64
	Drive                       []Quantity
	Mimic                       string // position = Multiplier·(that joint's) + Offset
	Multiplier, Offset          float64
	Line                        int
	element                     *element
}

// Load reads a URDF file, or a shipped description by its name.
func Load(fileOrName string) (*Robot, error) {
	text, err := shipped.ReadFile(fileOrName + ".urdf")
	if err != nil {
		text, err = textfile.Read(fileOrName, maxFileBytes)
		if err != nil {
			return nil, fmt.Errorf("cannot read the URDF: %w", err)
		}
	}
	return Parse(string(text), fileOrName)
}

// Parse reads a description. File names it in errors.
func Parse(text, file string) (*Robot, error) {
	p := &parser{file: file}
	text = strings.ToValidUTF8(text, "?")
	root := p.document(text).child("robot")
	if p.err != nil {
		return nil, p.err
	}
	if root == nil {
		return nil, fmt.Errorf("%s: no <robot> element; give a URDF file (SDF and MJCF are not read)", file)
	}
	r := &Robot{Name: root.text("name"), File: file, Text: text, element: root}
	r.Links, r.Joints = map[string]*Link{}, map[string]*Joint{}
	for _, e := range root.children {
		if e.name == "link" {
			p.link(r, e)
		}
	}
	parents := map[*Link]string{}
	for _, e := range root.children {
		if e.name == "joint" && p.err == nil {
			p.joint(r, e, parents)
		}
	}
	p.findRoot(r, root, parents)
	r.Drive = p.drive(root)
	for _, e := range root.children {
		p.audit(e)
		if e.name == "transmission" {
			p.transmission(r, e)
		}
	}
	if p.skipped != nil {
		r.Note("%s: not read, so no part of the model: %s", file, strings.Join(p.skipped, ", "))
	}
	return r, p.err
}

func (p *parser) name(e *element, taken bool) string {
	name := e.text("name")
	if name == "" {
		p.fail(e, "a <%s> has no name; give it one", e.name)
	} else if taken {
		p.fail(e, "two <%s> elements are named %q; rename one", e.name, name)
	}
	return name
}

func (p *parser) link(r *Robot, e *element) {
	link := &Link{Name: p.name(e, r.Links[e.text("name")] != nil), Line: e.line, element: e}
	r.Links[link.Name] = link
	if len(r.Links) > maxLinks {
		p.fail(e, "more links than the limit of %d", maxLinks)
	}
	inertial := e.child("inertial")
	frame, tensor := p.origin(inertial), inertial.child("inertia")
	xy, xz, yz := p.number(tensor, "ixy", 0), p.number(tensor, "ixz", 0), p.number(tensor, "iyz", 0)
	xx, yy, zz := p.number(tensor, "ixx", 0), p.number(tensor, "iyy", 0), p.number(tensor, "izz", 0)
	link.Mass, link.Centre = p.number(inertial.child("mass"), "value", 0), frame.Origin
	if link.Mass < 0 {
		p.fail(inertial, "link %q has a negative mass; correct its <inertial>", link.Name)
	}
	inertia := geom.Mat{X: geom.Vec{X: xx, Y: xy, Z: xz}, Y: geom.Vec{X: xy, Y: yy, Z: yz}, Z: geom.Vec{X: xz, Y: yz, Z: zz}}
	moments := principal(inertia)
	slack := roundedDigits * math.Abs(moments[2])
	if moments[0] < -slack {
		r.Note("%s:%d: link %q has a negative moment of inertia, which is raised to zero", r.File, e.line, link.Name)
		inertia = geom.Sum(inertia, -moments[0], geom.Diagonal(1))
	} else if moments[0]+moments[1] < moments[2]-slack {
		r.Note("%s:%d: link %q has an inertia that no body can have: one moment exceeds the sum of the others",
			r.File, e.line, link.Name)
	}
	link.Inertia = frame.Rotation.Conjugate(inertia)
}

// principal returns the principal moments in rising order.
func principal(inertia geom.Mat) []float64 {
	x, y, z := inertia.X.Array(), inertia.Y.Array(), inertia.Z.Array()
	tensor := mat.NewSymDense(3, slices.Concat(x[:], y[:], z[:]))
	var eigen mat.EigenSym
	if !(mat.Norm(tensor, 1) < unlimited*unlimited) || !eigen.Factorize(tensor, false) {
		return make([]float64, 3)
	}
	return eigen.Values(nil)
}

func (p *parser) end(r *Robot, joint *element, role string) *Link {
	name := joint.child(role).text("link")
	if r.Links[name] == nil && name == "world" && role == "parent" {
		r.Links[name] = &Link{Name: name, Line: joint.line}
	}
	if r.Links[name] == nil {
		p.fail(joint, "joint %q has the %s link %q, which is not declared; did you mean %q?",
			joint.text("name"), role, name, suggest.Nearest(name, Names(r.Links)))
		return &Link{}
	}
	return r.Links[name]
}

func (p *parser) joint(r *Robot, e *element, parents map[*Link]string) {
	j := &Joint{Name: p.name(e, r.Joints[e.text("name")] != nil), Type: e.text("type"), Origin: p.origin(e), Line: e.line, element: e}
	switch j.Type {
	case "revolute", "continuous", "prismatic", "fixed":
	case "floating", "planar":
		p.fail(e, "joint %q is %s, but only robots with a fixed base are supported; make it fixed", j.Name, j.Type)
	default:
		p.fail(e, "joint %q has the type %q; use revolute, continuous, prismatic or fixed", j.Name, j.Type)
	}
	parent := p.end(r, e, "parent")
	j.Child = p.end(r, e, "child")
	if other, taken := parents[j.Child]; taken {
		p.fail(e, "link %q is the child of both %q and %q; closed loops are not supported, so remove one",
			j.Child.Name, other, j.Name)
	}
	r.Joints[j.Name], parents[j.Child] = j, j.Name
	at, _ := slices.BinarySearchFunc(parent.Children, j.Name, func(a *Joint, name string) int { return strings.Compare(a.Name, name) })
	parent.Children = slices.Insert(parent.Children, at, j)
	if j.Type == "fixed" {
		return
	}
	axis := p.vector(e.child("axis"), "xyz", geom.Vec{X: 1})
	if axis.Norm() < shortest {
		p.fail(e, "joint %q has a zero axis; give the direction in which it moves", j.Name)
	}
	j.Axis = axis.Scale(1 / axis.Norm())
	p.limits(j, e.child("limit"))
	p.softLimits(r, j, e.child("safety_controller"))
	dynamics := func(attribute string) float64 {
		value := p.number(e.child("dynamics"), attribute, 0)
		if value < 0 {
			r.Note("%s:%d: joint %q, which moves link %q, has negative %s, which counts as none",
				r.File, e.line, j.Name, j.Child.Name, attribute)
		}
		return max(value, 0)
	}
	j.Damping, j.Friction, j.Armature, j.Drive = dynamics("damping"), dynamics("friction"), dynamics("armature"), p.drive(e)
	mimic := e.child("mimic")
	j.Mimic, j.Multiplier, j.Offset = mimic.text("joint"), p.number(mimic, "multiplier", 1), p.number(mimic, "offset", 0)
}

func (p *parser) limits(j *Joint, limit *element) {
	stated := func(attribute string) float64 {
		if x := p.number(limit, attribute, 0); x > 0 && x < unlimited {
			return x
		}
		return math.Inf(1)
	}
	j.Effort, j.Speed = stated("effort"), stated("velocity")
	j.Lower, j.Upper = p.number(limit, "lower", 0), p.number(limit, "upper", 0)
	if j.Type == "continuous" || j.Lower == j.Upper || j.Upper-j.Lower > unlimited {
		j.Lower, j.Upper = math.Inf(-1), math.Inf(1)
	} else if j.Lower > j.Upper {
		p.fail(limit, "joint %q has its lower limit above its upper limit; swap them", j.Name)
	}
}

func (p *parser) softLimits(r *Robot, j *Joint, safety *element) {
	j.SoftLower, j.SoftUpper = j.Lower, j.Upper
	lower, upper := p.number(safety, "soft_lower_limit", j.Lower), p.number(safety, "soft_upper_limit", j.Upper)
	if lower == upper || upper-lower > unlimited { // exporters' ways to state none
		return
	}
	lower, upper = max(lower, j.Lower), min(upper, j.Upper)
	switch {
	case j.Type == "continuous":
		r.Note("%s:%d: joint %q is continuous, so its soft limits do not count; make it revolute if they should",
			r.File, safety.line, j.Name)
	case lower >= upper:
		p.fail(safety, "joint %q has no range inside both its soft limits and its <limit>; correct one of them", j.Name)
	default:
		j.SoftLower, j.SoftUpper = lower, upper
	}
}

func (p *parser) findRoot(r *Robot, at *element, parents map[*Link]string) {
	if p.err != nil {
		return
	}
	for _, name := range Names(r.Links) {
		link := r.Links[name]
		if _, hasParent := parents[link]; hasParent {
			continue
		}
		if r.Root != nil {
			p.fail(at, "links %q and %q both have no parent; join them, or remove one", r.Root.Name, name)
		}
		r.Root = link
	}
	if r.Root == nil || r.Root.count() != len(r.Links) {
		p.fail(at, "the links do not form a tree; there must be one root link and no loop")
	}
}

func (l *Link) count() int {
	n := 1
	for _, j := range l.Children {
		n += j.Child.count()
	}
	return n
}

// Names returns the sorted names of links or joints.
func Names[T any](byName map[string]T) []string { return slices.Sorted(maps.Keys(byName)) }
