package passage

import (
	"fmt"
	"slices"

	"pss_control/control"
	"pss_control/internal/suggest"
	"pss_control/msgs"
	"pss_control/nodes"
	"pss_control/robot"
)

var derivatives = [3]string{"positions", "velocities", "accelerations"}

func fieldsOf(p *msgs.TrajectoryPoint) [3]*[]float64 {
	return [3]*[]float64{&p.Positions, &p.Velocities, &p.Accelerations}
}

// Waypoints reads a trajectory message. Nothing in it is dropped: what would not be followed is an error.
func Waypoints(m *robot.Model, trajectory *msgs.JointTrajectory) (*control.Waypoints, error) {
	names := trajectory.JointNames
	w := &control.Waypoints{Names: m.Names(), Joints: make([][3][]float64, len(m.Joints))}
	for i, name := range names {
		if !slices.Contains(w.Names, name) {
			return nil, fmt.Errorf("the trajectory moves joint %q, which this controller does not; did you mean %q?",
				name, suggest.Nearest(name, w.Names))
		}
		if slices.Index(names, name) != i {
			return nil, fmt.Errorf("the trajectory names joint %q twice", name)
		}
	}
	for _, name := range w.Names {
		if !slices.Contains(names, name) {
			return nil, fmt.Errorf("the trajectory lacks joint %q", name)
		}
	}
	for k := range trajectory.Points {
		point := &trajectory.Points[k]
		if slices.ContainsFunc(point.Effort, func(u float64) bool { return u != 0 }) {
			return nil, fmt.Errorf("point %d of the trajectory has efforts, which would not be followed", k+1)
		}
		w.Times = append(w.Times, float64(point.TimeFromStart)/1e9)
		for f, field := range fieldsOf(point) {
			values, wanted := *field, len(names)
			if f > 0 && len(*fieldsOf(&trajectory.Points[0])[f]) == 0 {
				wanted = 0
			}
			if len(values) != wanted {
				return nil, fmt.Errorf("point %d of the trajectory has %d %s, and needs %d: give one for each joint, "+
					"at every point or at none", k+1, len(values), derivatives[f], wanted)
			}
			for i, x := range values {
				column := &w.Joints[slices.Index(w.Names, names[i])][f]
				*column = append(*column, x)
			}
		}
	}
	return w, nil
}

// Message is the inverse of waypointsOf, with the first row at time zero.
// Where only some joints have a derivative, the others get that of the interpolation.
func Message(m *robot.Model, w *control.Waypoints) (*msgs.JointTrajectory, error) {
	fitted, err := w.Reference(m.Continuous())
	if err != nil {
		return nil, err
	}
	trajectory := &msgs.JointTrajectory{JointNames: w.Names, Points: make([]msgs.TrajectoryPoint, len(w.Times))}
	for k, t := range w.Times {
		point, at := &trajectory.Points[k], fitted.Point(t-w.Times[0])
		point.TimeFromStart = int64(nodes.Seconds(t - w.Times[0]))
		for f, values := range [3][]float64{at.Position, at.Velocity, at.Acceleration} {
			for j, columns := range w.Joints {
				if columns[f] != nil {
					values[j] = columns[f][k]
					*fieldsOf(point)[f] = values
				}
			}
		}
	}
	return trajectory, nil
}

// Reference interpolates a trajectory message, from its first point.
func Reference(m *robot.Model, trajectory *msgs.JointTrajectory) (*control.Reference, error) {
	w, err := Waypoints(m, trajectory)
	if err != nil {
		return nil, err
	}
	return w.Reference(m.Continuous())
}
