// Package urdf reads robot descriptions, and ships the package's own.
package urdf

import (
	"embed"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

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
)

// Robot is a tree of links.
type Robot struct {
	Name, File string
	Text       string // the whole description
	Root       *Link
	Links      map[string]*Link
	Joints     map[string]*Joint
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
	Damping, Friction           float64
	Mimic                       string // position = Multiplier·(that joint's) + Offset
	Multiplier, Offset          float64
	Line                        int
	element                     *element
}

// Load reads a URDF file, or a shipped description by its name.
func Load(fileOrName string) (*Robot, error) {
	text, err := shipped.ReadFile(fileOrName + ".urdf")
	if err != nil {
		if text, err = textfile.Read(fileOrName, maxFileBytes); err != nil {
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
	r := &Robot{Name: root.text("name"), File: file, Text: text, Links: map[string]*Link{}, Joints: map[string]*Joint{}}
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
	if r.Links[link.Name] = link; len(r.Links) > maxLinks {
		p.fail(e, "more links than the limit of %d", maxLinks)
	}
	inertial := e.child("inertial")
	frame, tensor := p.origin(inertial), inertial.child("inertia")
	xy, xz, yz := p.number(tensor, "ixy", 0), p.number(tensor, "ixz", 0), p.number(tensor, "iyz", 0)
	xx, yy, zz := p.number(tensor, "ixx", 0), p.number(tensor, "iyy", 0), p.number(tensor, "izz", 0)
	link.Mass, link.Centre = p.number(inertial.child("mass"), "value", 0), frame.Origin
	link.Inertia = frame.Rotation.Conjugate(geom.Mat{X: geom.Vec{X: xx, Y: xy, Z: xz}, Y: geom.Vec{X: xy, Y: yy, Z: yz}, Z: geom.Vec{X: xz, Y: yz, Z: zz}})
	if min(link.Mass, xx, yy, zz) < 0 {
		p.fail(inertial, "link %q has a negative mass or moment of inertia; correct its <inertial>", link.Name)
	}
}

func (p *parser) end(r *Robot, joint *element, role string) *Link {
	name := joint.child(role).text("link")
	if r.Links[name] == nil && name == "world" && role == "parent" {
		r.Links[name] = &Link{Name: name, Line: joint.line}
	}
	if r.Links[name] == nil {
		p.fail(joint, "joint %q has the %s link %q, which is not declared; did you mean %q?", joint.text("name"), role, name, suggest.Nearest(name, Names(r.Links)))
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
		p.fail(e, "link %q is the child of both %q and %q; closed loops are not supported, so remove one", j.Child.Name, other, j.Name)
	}
	r.Joints[j.Name], parents[j.Child] = j, j.Name
	at, _ := slices.BinarySearchFunc(parent.Children, j.Name, func(a *Joint, name string) int { return strings.Compare(a.Name, name) })
	if parent.Children = slices.Insert(parent.Children, at, j); j.Type == "fixed" {
		return
	}
	axis := p.vector(e.child("axis"), "xyz", geom.Vec{X: 1})
	if axis.Norm() < 1e-9 {
		p.fail(e, "joint %q has a zero axis; give the direction in which it moves", j.Name)
	}
	j.Axis = axis.Scale(1 / axis.Norm())
	p.limits(j, e.child("limit"))
	j.Damping, j.Friction = p.number(e.child("dynamics"), "damping", 0), p.number(e.child("dynamics"), "friction", 0)
	if min(j.Damping, j.Friction) < 0 {
		p.fail(e, "joint %q has negative damping or friction; correct its <dynamics>", j.Name)
	}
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
