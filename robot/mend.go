package robot

import (
	"errors"
	"fmt"
	"slices"

	"pss_control/internal/geom"
	"pss_control/urdf"
)

// A stand-in for missing inertial data is a small ball: too light to matter, and solid.
const standInMass, standInRadius = 0.01, 0.02 // kg, m

// masslessError is a joint that can accelerate without moving any mass.
type masslessError struct {
	file  string
	joint *urdf.Joint
}

func (e *masslessError) Error() string {
	link := e.joint.Child
	return fmt.Sprintf("%s:%d: link %q has no inertia about its joint %q; give it an <inertial> with a mass and an inertia, "+
		"learn one from a log with pss learn, or lock the joint with robot.locked", e.file, link.Line, link.Name, e.joint.Name)
}

// Mend gives stand-ins to moving links without mass, so that New accepts the description.
// It is for work on recorded data, which can replace them; nothing should be simulated or commanded with them.
func Mend(description *urdf.Robot, locked []string) {
	weighs := func(name string) bool { return description.Links[name].Mass > 0 }
	if !slices.ContainsFunc(urdf.Names(description.Links), weighs) {
		description.Note("%s has no inertials, so the data must show all of them", description.File)
		for _, joint := range description.Joints {
			if joint.Type != "fixed" {
				standIn(joint.Child)
			}
		}
	}
	for {
		var massless *masslessError
		_, err := New(description, locked)
		if !errors.As(err, &massless) || massless.joint.Child.Guessed {
			return
		}
		link := massless.joint.Child
		description.Note("%s:%d: link %q has no mass, so the data must show it", description.File, link.Line, link.Name)
		standIn(link)
	}
}

func standIn(link *urdf.Link) {
	link.Mass, link.Guessed = max(link.Mass, standInMass), true
	link.Inertia = geom.Sum(link.Inertia, 1, ball(link.Mass))
}

func ball(mass float64) geom.Mat { return geom.Diagonal(0.4 * mass * standInRadius * standInRadius) }

// Guessed reports whether a body's inertial data are a stand-in.
func (b *Body) Guessed() bool { return b.Parts[0].Link.Guessed }

// Notes are things about the description that its user should know.
func (m *Model) Notes() []string { return slices.Concat(m.Description.Notes, m.notes) }

// checkInertia refuses a joint that moves no mass. A point mass on its joint's axis becomes a small ball.
func (m *Model) checkInertia() error {
	var thickened []int
	for {
		j := m.masslessJoint()
		if j < 0 {
			return nil
		}
		joint := m.Description.Joints[m.Joints[j].Name]
		b := slices.IndexFunc(m.Bodies, func(body Body) bool { return body.Name == joint.Name })
		mass := m.Nominal.Body(b).Mass()
		if mass <= 0 || slices.Contains(thickened, b) {
			return &masslessError{m.Description.File, joint}
		}
		m.Nominal.Body(b).Add(1, compose(ball(mass), geom.Vec{}, 0))
		thickened = append(thickened, b)
		m.notes = append(m.notes, fmt.Sprintf("%s:%d: link %q has no inertia about its joint %q, and counts as a ball of radius %g m",
			m.Description.File, joint.Child.Line, joint.Child.Name, joint.Name, standInRadius))
	}
}

// masslessJoint returns a joint that can accelerate without any torque, or −1.
func (m *Model) masslessJoint() int {
	const nothing = 1e-14 // kg·m², what rounding leaves of no inertia
	n := len(m.Joints)
	d, mass, q := NewDynamics(m), make([]float64, n*n), m.Home()
	for j := range q {
		q[j] += 0.1 + 0.01*float64(j) // off any singular pose
	}
	d.Pose(q)
	d.Mass(m.Nominal, mass)
	for j := n - 1; j >= 0; j-- {
		if !(mass[j*n+j] > nothing) {
			return j
		}
	}
	return Factor(mass, n)
}
