package nodes

import (
	"cmp"
	"errors"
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

// newPassage begins at rest, and leaves out that many seconds of the trajectory.
func newPassage(x *experiment.Experiment, held control.Point, trajectory *msgs.JointTrajectory, past float64) (*passage, error) {
	w, err := waypointsOf(x.Model, trajectory)
	if err != nil {
		return nil, err
	}
	// The pause makes the hold's last commands, which look ahead, those of this motion too.
	pause := control.NewReference([]float64{0, control.LeadIn + x.Settings.Lead(x.Initial)}, []control.Point{held, held})
	return extend(x, pause, w, past)
}

// splicedPassage leaves a motion at a time on it. Origin is the stamp of that motion's time zero.
func splicedPassage(
	x *experiment.Experiment, base *control.Reference, origin int64, at float64, trajectory *msgs.JointTrajectory,
) (*passage, error) {
	w, err := waypointsOf(x.Model, trajectory)
	if err != nil {
		return nil, err
	}
	elapsed := 0.0
	if trajectory.Stamp != 0 {
		elapsed = at - float64(trajectory.Stamp-origin)/1e9
	}
	return extend(x, base.Until(at), w, elapsed)
}

// haltedPassage slows a motion to rest from a time on it. One that is nearly over stays as it is.
func haltedPassage(base *control.Reference, at float64) *passage {
	halted := cmp.Or(base.Halted(at), base)
	return &passage{reference: halted, start: at, end: halted.Duration()}
}

// extend continues a motion with waypoints, whose own clock reads elapsed at its end.
func extend(x *experiment.Experiment, before *control.Reference, w *control.Waypoints, elapsed float64) (*passage, error) {
	if len(w.Times) == 0 {
		return nil, errors.New("the trajectory has no points")
	}
	from, last := before.Point(before.Duration()), w.Times[len(w.Times)-1]
	elapsed = min(elapsed, max(last-control.LeadIn, 0)) // its end is made late, and not left out
	// A trajectory that begins just now is a path from its first row. Any other is met where it is.
	underWay := elapsed != 0 || w.Times[0] > 0 && !atRest(from)
	if nudges(w) {
		keepLast(w)
	}
	if w.Times[0] > elapsed {
		startFrom(w, elapsed, control.Rest(from.Position))
	} else if len(w.Times) == 1 {
		dwell(w)
	}
	notes := turnToward(x, w, from)
	r, lead, err := w.RestToRest(x.Model.Continuous())
	if err != nil {
		return nil, err
	}
	notes = append(notes, r.Notes()...)
	if end := r.Point(r.Duration()); !atRest(end) { // its rows say so; it has to overshoot, and comes back
		r = r.Then(x.Settings.Move(end, control.Rest(end.Position)))
	}
	zero := lead - w.Times[0] // on r
	if underWay {
		skipped := 0.0
		if elapsed > w.Times[0] {
			skipped = r.Cut(zero + elapsed)
		}
		r, zero = r.From(skipped).Joined(from), zero-skipped
	} else if first := r.Point(0); !atRest(from) || !restsAt(first, from.Position) {
		before = before.Then(x.Settings.Move(from, first))
	}
	p := &passage{reference: before.Then(r), start: before.Duration() + zero, notes: notes}
	p.end = min(p.start+last, p.reference.Duration())
	if p.reference.Duration() > control.MaxDuration {
		return nil, fmt.Errorf("the motion would last longer than the limit of %g s", control.MaxDuration)
	}
	return p, x.Settings.CheckFences(x.Model, p.reference)
}

// nudges reports whether waypoints go from rest to rest so briefly that a planner's rows, 0.1 s apart, miss the motion.
func nudges(w *control.Waypoints) bool {
	const mostRows, longest = 3, 0.15
	last := len(w.Times) - 1
	moves := func(columns [3][]float64) bool {
		return columns[1] == nil || !(math.Abs(columns[1][0])+math.Abs(columns[1][last]) < rounding)
	}
	return last < mostRows && w.Times[0] == 0 && w.Times[last] < longest && !slices.ContainsFunc(w.Joints, moves)
}

// keepLast leaves only the last row's positions, at time zero.
func keepLast(w *control.Waypoints) {
	for j, columns := range w.Joints {
		w.Joints[j] = [3][]float64{columns[0][len(w.Times)-1:]}
	}
	w.Times = []float64{0}
}

// dwell repeats a single row, which is then a place to go to.
func dwell(w *control.Waypoints) {
	w.Times = append(w.Times, w.Times[0]+control.LeadIn)
	for j, columns := range w.Joints {
		w.Joints[j] = [3][]float64{{columns[0][0], columns[0][0]}}
	}
}

// startFrom adds a first row at that time.
func startFrom(w *control.Waypoints, t float64, from control.Point) {
	w.Times = slices.Insert(w.Times, 0, t)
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
