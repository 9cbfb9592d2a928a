package set

import (
	"math"

	"pss_control/certifier/interval"
	"pss_control/config"
	"pss_control/internal/geom"
	"pss_control/robot"
)

// prior encloses θ for every robot that fits the assumptions.
func prior(m *robot.Model, a *config.Assume, tip string) []interval.Interval {
	box := make([]interval.Interval, len(m.Nominal))
	for b, body := range m.Bodies {
		for _, part := range body.Parts {
			if link := part.Link; link.Mass > 0 || link.Inertia.Trace() > 0 {
				addLink(box[10*b:], part, a.Tolerance)
			}
		}
	}
	if body, part, err := m.Find(tip); err == nil {
		addMass(box[10*body:], interval.New(0, a.Payload), part.Frame.Origin, a.PayloadReach, [3][3]interval.Interval{})
	}
	for j := range m.Joints {
		box[m.Rotor(j)] = interval.New(0, a.Rotor[j])
		box[m.Viscous(j)] = interval.New(0, a.Viscous[j])
		box[m.Coulomb(j)] = interval.New(0, a.Coulomb[j])
	}
	return box
}

// addLink adds a link whose mass is off by the tolerance, and whose centre of mass
// and radii of gyration are off by the tolerance times its size. The size is the
// largest of its centre's distance, its gyration radius, and the distance to its children.
func addLink(box []interval.Interval, part robot.Part, tolerance float64) {
	link := part.Link
	mass := max(link.Mass, 1e-9) // a tensor without mass keeps its tensor
	tensor := part.Frame.Rotation.Conjugate(link.Inertia)
	spread := geom.Sum(geom.Diagonal(tensor.Trace()/2/mass), -1/mass, tensor)
	size := max(link.Centre.Norm(), math.Sqrt(spread.Trace()))
	for _, joint := range link.Children {
		size = max(size, joint.Origin.Origin.Norm())
	}
	shift, rows := tolerance*size, [3][3]float64{spread.X.Array(), spread.Y.Array(), spread.Z.Array()}
	var gyration [3][3]interval.Interval
	for i := range 3 {
		for k := range 3 {
			gyration[i][k] = interval.Around(rows[i][k], shift*(math.Sqrt(math.Abs(rows[i][i]))+math.Sqrt(math.Abs(rows[k][k]))+shift))
		}
		gyration[i][i].Low = max(gyration[i][i].Low, 2*min(rows[i][i], 0))
	}
	addMass(box, interval.New(mass*max(1-tolerance, 0), mass*(1+tolerance)), part.Frame.Point(link.Centre), shift, gyration)
}

// addMass adds a mass within shift of a centre, with that second moment per unit mass about itself.
func addMass(box []interval.Interval, mass interval.Interval, centre geom.Vec, shift float64, gyration [3][3]interval.Interval) {
	var c [3]interval.Interval
	for i, x := range centre.Array() {
		c[i] = interval.Around(x, shift)
	}
	square := func(i int) interval.Interval { return c[i].Square().Plus(gyration[i][i]) }
	product := func(i, k int) interval.Interval {
		return c[i].Times(c[k]).Plus(gyration[i][k]).Times(interval.Point(-1))
	}
	for k, perMass := range []interval.Interval{
		square(1).Plus(square(2)), product(0, 1), product(0, 2), square(0).Plus(square(2)), product(1, 2), square(0).Plus(square(1)),
		c[0], c[1], c[2], interval.Point(1),
	} {
		box[k] = box[k].Plus(mass.Times(perMass))
	}
}

// InertiaFloor is the least share of the URDF's mass matrix that the robot is assumed to have.
// For one joint and a point mass, the tolerance implies it.
func InertiaFloor(a *config.Assume) float64 {
	least := 1 - a.Tolerance
	return max(least*least*least, 0.02)
}
