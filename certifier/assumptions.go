// Package certifier bounds how far a controller can let a robot stray from its
// reference, given stated assumptions and data. docs/certificate.md has the
// theorem and its proof; the lemma numbers in comments are that page's.
package certifier

import (
	"errors"
	"math"
	"slices"

	"pss_control/config"
	"pss_control/control"
	"pss_control/internal/geom"
	"pss_control/robot"
)

// Resolve returns the assumptions with a value for each joint, deriving those left open.
func Resolve(m *robot.Model, s *control.Settings, a config.Assume) (config.Assume, error) {
	n := len(m.Joints)
	each := func(list *[]float64, derive func(j int) float64) {
		*list = config.PerJoint(*list, n, func(j int) float64 { return control.RoundUp(control.Round(derive(j), 9), 3) })
	}
	none := func(int) float64 { return 0 }
	each(&a.Viscous, func(j int) float64 { return max(0.02*s.EffortLimit[j], 2*m.Nominal[m.Viscous(j)]) })
	each(&a.Coulomb, func(j int) float64 { return max(0.02*s.EffortLimit[j], 2*m.Nominal[m.Coulomb(j)]) })
	each(&a.Rotor, func(j int) float64 { return 0.3 * s.Inertia[j] })
	each(&a.Torque, func(j int) float64 {
		if n == 1 {
			return 0.032 * s.Inertia[j]
		}
		return min(0.0002*s.EffortLimit[j], 0.1*s.Inertia[j])
	})
	each(&a.StartError, func(int) float64 {
		if n == 1 {
			return 0.001
		}
		return 0.0001
	})
	for _, list := range []*[]float64{&a.Residual, &a.Lipschitz, &a.PositionError, &a.VelocityError} {
		each(list, none)
	}
	if a.DelayMin > a.Delay {
		return a, errors.New("assume.delay_min is above assume.delay")
	}
	for j, slope := range a.Lipschitz {
		if slope > 0 && a.Residual[j] == 0 {
			return a, errors.New("assume.residual_slope needs assume.residual, the bound on that torque")
		}
	}
	return a, nil
}

// interval is a closed range of numbers.
type interval struct{ low, high float64 }

func around(centre, radius float64) interval { return interval{centre - radius, centre + radius} }

func (a interval) centre() float64 { return (a.low + a.high) / 2 }
func (a interval) radius() float64 { return (a.high - a.low) / 2 }
func (a interval) size() float64   { return max(-a.low, a.high) }

func (a interval) plus(b interval) interval { return interval{a.low + b.low, a.high + b.high} }
func (a interval) meet(b interval) interval {
	return interval{max(a.low, b.low), min(a.high, b.high)}
}

func (a interval) times(b interval) interval {
	p, q, r, s := a.low*b.low, a.low*b.high, a.high*b.low, a.high*b.high
	return interval{min(p, q, r, s), max(p, q, r, s)}
}

func (a interval) square() interval {
	least := max(a.low, -a.high, 0)
	return interval{least * least, a.size() * a.size()}
}

// prior encloses θ for every robot that fits the assumptions.
func prior(m *robot.Model, a *config.Assume, tip string) []interval {
	box := make([]interval, len(m.Nominal))
	for b, body := range m.Bodies {
		for _, part := range body.Parts {
			if link := part.Link; link.Mass > 0 || link.Inertia.Trace() > 0 {
				addLink(box[10*b:], part, a.Tolerance)
			}
		}
	}
	if body, part, err := m.Find(tip); err == nil {
		addMass(box[10*body:], interval{0, a.Payload}, part.Frame.Origin, a.PayloadReach, [3][3]interval{})
	}
	for j := range m.Joints {
		box[m.Rotor(j)], box[m.Viscous(j)], box[m.Coulomb(j)] = interval{0, a.Rotor[j]}, interval{0, a.Viscous[j]}, interval{0, a.Coulomb[j]}
	}
	return box
}

// addLink adds a link whose mass is off by the tolerance, and whose centre of mass
// and radii of gyration are off by the tolerance times its size. The size is the
// largest of its centre's distance, its gyration radius, and the distance to its children.
func addLink(box []interval, part robot.Part, tolerance float64) {
	link := part.Link
	mass := max(link.Mass, 1e-9) // a tensor without mass keeps its tensor
	tensor := part.Frame.Rotation.Conjugate(link.Inertia)
	spread := geom.Sum(geom.Diagonal(tensor.Trace()/2/mass), -1/mass, tensor)
	size := max(link.Centre.Norm(), math.Sqrt(spread.Trace()))
	for _, joint := range link.Children {
		size = max(size, joint.Origin.Origin.Norm())
	}
	shift, rows := tolerance*size, [3][3]float64{spread.X.Array(), spread.Y.Array(), spread.Z.Array()}
	var gyration [3][3]interval
	for i := range 3 {
		for k := range 3 {
			gyration[i][k] = around(rows[i][k], shift*(math.Sqrt(math.Abs(rows[i][i]))+math.Sqrt(math.Abs(rows[k][k]))+shift))
		}
		gyration[i][i].low = max(gyration[i][i].low, 2*min(rows[i][i], 0))
	}
	addMass(box, interval{mass * max(1-tolerance, 0), mass * (1 + tolerance)}, part.Frame.Point(link.Centre), shift, gyration)
}

// addMass adds a mass within shift of a centre, with that second moment per unit mass about itself.
func addMass(box []interval, mass interval, centre geom.Vec, shift float64, gyration [3][3]interval) {
	var c [3]interval
	for i, x := range centre.Array() {
		c[i] = around(x, shift)
	}
	square := func(i int) interval { return c[i].square().plus(gyration[i][i]) }
	product := func(i, k int) interval { return c[i].times(c[k]).plus(gyration[i][k]).times(interval{-1, -1}) }
	for k, perMass := range []interval{
		square(1).plus(square(2)), product(0, 1), product(0, 2), square(0).plus(square(2)), product(1, 2), square(0).plus(square(1)),
		c[0], c[1], c[2], {1, 1},
	} {
		box[k] = box[k].plus(mass.times(perMass))
	}
}

// inertiaFloor is the least share of the URDF's mass matrix that the robot is assumed to have.
// For one joint and a point mass, the tolerance implies it.
func inertiaFloor(a *config.Assume) float64 {
	least := 1 - a.Tolerance
	return max(least*least*least, 0.02)
}

func cloneAssume(a config.Assume) config.Assume {
	for _, list := range []*[]float64{&a.Viscous, &a.Coulomb, &a.Rotor, &a.Torque, &a.PositionError, &a.VelocityError} {
		*list = slices.Clone(*list)
	}
	return a
}
