// Package passage turns a trajectory message into a reference that begins where the robot is, and ends at rest.
package passage

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"pss_control/control"
	"pss_control/experiment"
	"pss_control/msgs"
)

// Passage is a deployed motion: from where the robot is held, along a trajectory, to rest at its last point.
type Passage struct {
	Reference *control.Reference
	// Start and End are the times on it of the trajectory's time zero and of its last point.
	Start, End float64
	Notes      []string
}

// New begins at rest, and leaves out that many seconds of the trajectory.
func New(x *experiment.Experiment, held control.Point, trajectory *msgs.JointTrajectory, past float64) (*Passage, error) {
	w, err := Waypoints(x.Model, trajectory)
	if err != nil {
		return nil, err
	}
	// The pause makes the hold's last commands, which look ahead, those of this motion too.
	pause := control.NewReference([]float64{0, control.LeadIn + x.Settings.Lead(x.Initial)}, []control.Point{held, held})
	return extend(x, pause, w, past)
}

// Spliced leaves a motion at a time on it. Origin is the stamp of that motion's time zero.
func Spliced(
	x *experiment.Experiment, base *control.Reference, origin int64, at float64, trajectory *msgs.JointTrajectory,
) (*Passage, error) {
	w, err := Waypoints(x.Model, trajectory)
	if err != nil {
		return nil, err
	}
	elapsed := 0.0
	if trajectory.Stamp != 0 {
		elapsed = at - float64(trajectory.Stamp-origin)/1e9
	}
	return extend(x, base.Until(at), w, elapsed)
}

// Halted slows a motion to rest from a time on it. One that is nearly over stays as it is.
func Halted(base *control.Reference, at float64) *Passage {
	halted := cmp.Or(base.Halted(at), base)
	return &Passage{Reference: halted, Start: at, End: halted.Duration()}
}

// extend continues a motion with waypoints, whose own clock reads elapsed at its end.
func extend(x *experiment.Experiment, before *control.Reference, w *control.Waypoints, elapsed float64) (*Passage, error) {
	if len(w.Times) == 0 {
		return nil, errors.New("the trajectory has no points")
	}
	from, last := before.Point(before.Duration()), w.Times[len(w.Times)-1]
	elapsed = min(elapsed, max(last-control.LeadIn, 0)) // its end is made late, and not left out
	// A trajectory that begins just now is a path from its first row. Any other is met where it is.
	underWay := elapsed != 0 || w.Times[0] > 0 && !AtRest(from)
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
	if end := r.Point(r.Duration()); !AtRest(end) { // its rows say so; it has to overshoot, and comes back
		r = r.Then(x.Settings.Move(end, control.Rest(end.Position)))
	}
	zero := lead - w.Times[0] // on r
	if underWay {
		skipped := 0.0
		if elapsed > w.Times[0] {
			skipped = r.Cut(zero + elapsed)
		}
		r, zero = r.From(skipped).Joined(from), zero-skipped
	} else if first := r.Point(0); !AtRest(from) || !RestsAt(first, from.Position) {
		before = before.Then(x.Settings.Move(from, first))
	}
	p := &Passage{Reference: before.Then(r), Start: before.Duration() + zero, Notes: notes}
	p.End = min(p.Start+last, p.Reference.Duration())
	if p.Reference.Duration() > control.MaxDuration {
		return nil, fmt.Errorf("the motion would last longer than the limit of %g s", control.MaxDuration)
	}
	return p, x.Settings.CheckFences(x.Model, p.Reference)
}

// nudges reports whether waypoints go from rest to rest so briefly that a planner's rows, 0.1 s apart, miss the motion.
func nudges(w *control.Waypoints) bool {
	const mostRows, longest = 3, 0.15
	last := len(w.Times) - 1
	moves := func(columns [3][]float64) bool {
		return columns[1] == nil || !(math.Abs(columns[1][0])+math.Abs(columns[1][last]) < Rounding)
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
	NearestTurn(x.Model, x.Settings.Lower, first, held.Position)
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
