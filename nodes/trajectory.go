package nodes

import (
	"fmt"
	"math"
	"slices"

	"pss_control/control"
	"pss_control/experiment"
	"pss_control/internal/suggest"
	"pss_control/msgs"
	"pss_control/robot"
)

var derivatives = [3]string{"positions", "velocities", "accelerations"}

func fieldsOf(p *msgs.TrajectoryPoint) [3]*[]float64 {
	return [3]*[]float64{&p.Positions, &p.Velocities, &p.Accelerations}
}

// waypointsOf reads a trajectory message. Nothing in it is dropped: what would not be followed is an error.
func waypointsOf(m *robot.Model, trajectory *msgs.JointTrajectory) (*control.Waypoints, error) {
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

// messageOf is the inverse of waypointsOf, with the first row at time zero.
// Where only some joints have a derivative, the others get that of the interpolation.
func messageOf(m *robot.Model, w *control.Waypoints) (*msgs.JointTrajectory, error) {
	fitted, err := w.Reference(m.Continuous())
	if err != nil {
		return nil, err
	}
	trajectory := &msgs.JointTrajectory{JointNames: w.Names, Points: make([]msgs.TrajectoryPoint, len(w.Times))}
	for k, t := range w.Times {
		point, at := &trajectory.Points[k], fitted.Point(t-w.Times[0])
		point.TimeFromStart = int64(seconds(t - w.Times[0]))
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

// referenceOf interpolates a trajectory message, from its first point.
func referenceOf(m *robot.Model, trajectory *msgs.JointTrajectory) (*control.Reference, error) {
	w, err := waypointsOf(m, trajectory)
	if err != nil {
		return nil, err
	}
	return w.Reference(m.Continuous())
}

// passage is a deployed motion: from where the robot is held, along a trajectory, to rest at its last point.
type passage struct {
	reference *control.Reference
	// start and end are the times on it of the trajectory's time zero and of its last point.
	start, end float64
	notes      []string
}

func newPassage(x *experiment.Experiment, held control.Point, trajectory *msgs.JointTrajectory) (*passage, error) {
	w, err := waypointsOf(x.Model, trajectory)
	if err != nil {
		return nil, err
	}
	if len(w.Times) > 0 && w.Times[0] > 0 {
		startFrom(w, held)
	}
	notes := turnToward(x, w, held)
	r, lead, err := w.RestToRest(x.Model.Continuous())
	if err != nil {
		return nil, err
	}
	// The pause makes the hold's last commands, which look ahead, those of this motion too.
	whole := control.NewReference([]float64{0, control.LeadIn + x.Settings.Lead(x.Initial)}, []control.Point{held, held})
	if first := r.Point(0); !restsAt(first, held.Position) {
		whole = whole.Then(x.Settings.Move(held, first))
	}
	p := &passage{start: whole.Duration() + lead, notes: append(notes, r.Notes()...)}
	p.end = p.start + w.Times[len(w.Times)-1] - w.Times[0]
	whole = whole.Then(r)
	if last := r.Point(r.Duration()); !atRest(last) { // its rows say so; it has to overshoot, and comes back
		whole = whole.Then(x.Settings.Move(last, control.Rest(last.Position)))
	}
	if whole.Duration() > control.MaxDuration {
		return nil, fmt.Errorf("the motion would last longer than the limit of %g s", control.MaxDuration)
	}
	p.reference = whole
	return p, x.Settings.CheckFences(x.Model, whole)
}

// startFrom adds a first row at time zero.
func startFrom(w *control.Waypoints, from control.Point) {
	w.Times = slices.Insert(w.Times, 0, 0)
	for j := range w.Joints {
		for f, value := range [3]float64{from.Position[j], from.Velocity[j], from.Acceleration[j]} {
			if w.Joints[j][f] != nil {
				w.Joints[j][f] = slices.Insert(w.Joints[j][f], 0, value)
			}
		}
	}
}

// turnToward shifts continuous joints by whole turns, so that the way to the first row is the short one.
func turnToward(x *experiment.Experiment, w *control.Waypoints, held control.Point) (notes []string) {
	if len(w.Times) == 0 {
		return nil
	}
	first := make([]float64, len(w.Joints))
	for j := range first {
		first[j] = w.Joints[j][0][0]
	}
	nearestTurn(x.Model, x.Settings.Lower, first, held.Position)
	for j, q := range first {
		positions := w.Joints[j][0]
		shift := q - positions[0]
		if !(math.Abs(shift) > math.Pi) {
			continue
		}
		notes = append(notes, fmt.Sprintf("the continuous joint %q takes the short way from %.4g to its first row, %.4g",
			w.Names[j], held.Position[j], positions[0]))
		for k := range positions {
			positions[k] += shift
		}
	}
	return notes
}
