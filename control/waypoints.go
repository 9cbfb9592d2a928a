package control

import (
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"pss_control/internal/suggest"
	"pss_control/internal/table"
)

var fields = [3]string{"position", "velocity", "acceleration"}

const (
	// MaxDuration is the longest reference, in seconds.
	MaxDuration  = 600.0
	maxWaypoints = 1_000_000
)

// Waypoints is a sampled trajectory: for each joint its positions and, or nil, its velocities and accelerations.
type Waypoints struct {
	Names  []string
	Times  []float64
	Joints [][3][]float64
}

// ReadWaypoints reads a trajectory CSV file for those joints. File names it in errors.
func ReadWaypoints(r io.Reader, file string, names []string) (*Waypoints, error) {
	rows, err := table.Open(r, file)
	if err != nil {
		return nil, err
	}
	w := &Waypoints{Names: names, Joints: make([][3][]float64, len(names))}
	columns, targets, err := w.columns(rows)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	values := make([]float64, len(columns))
	for {
		err := rows.Next(columns, values)
		if errors.Is(err, io.EOF) {
			return w, nil
		} else if err != nil {
			return nil, err
		}
		for i, x := range values {
			if math.IsNaN(x) || math.IsInf(x, 0) {
				return nil, fmt.Errorf("%s:%d: column %q has no finite number; fill it in, or remove the row",
					file, rows.Line(), rows.Header[columns[i]])
			}
			*targets[i] = append(*targets[i], x)
		}
		k := len(w.Times) - 1
		if k > 0 && w.Times[k] <= w.Times[k-1] {
			return nil, fmt.Errorf("%s:%d: time %g does not follow %g; times must increase",
				file, rows.Line(), w.Times[k], w.Times[k-1])
		}
		if k >= maxWaypoints {
			return nil, fmt.Errorf("%s: more rows than the limit of %d; sample it more coarsely", file, maxWaypoints)
		}
	}
}

// columns finds the columns to read, and where each goes. Every named column of the header must be among them.
func (w *Waypoints) columns(rows *table.Reader) (columns []int, targets []*[]float64, err error) {
	const form = "time,<joint>.position[,<joint>.velocity[,<joint>.acceleration]]"
	var known, used []string
	use := func(target *[]float64, required bool, name, alias string) {
		known = append(known, name)
		column := rows.Column(name)
		if column < 0 && len(w.Names) == 1 {
			column = rows.Column(alias)
		}
		if column >= 0 {
			columns, targets, used = append(columns, column), append(targets, target), append(used, rows.Header[column])
		} else if required && err == nil {
			err = fmt.Errorf("the header, which is the last row before the numbers, has no column %q (the nearest is %q); "+
				"it must be %s for the joints %s, with no row of units",
				name, suggest.Nearest(name, rows.Header), form, strings.Join(w.Names, ", "))
		}
	}
	use(&w.Times, true, "time", "t")
	for j, name := range w.Names {
		for f, field := range fields {
			use(&w.Joints[j][f], f == 0, name+"."+field, field)
		}
	}
	for _, name := range rows.Header {
		if err == nil && name != "" && !slices.Contains(used, name) {
			err = fmt.Errorf("the column %q would not be followed; did you mean %q? A trajectory has only %s, for the joints %s",
				name, suggest.Nearest(name, known), form, strings.Join(w.Names, ", "))
		}
	}
	return columns, targets, err
}

// ParseReference reads back what Reference.CSV wrote.
func ParseReference(text, file string, names []string) (*Reference, error) {
	w, err := ReadWaypoints(strings.NewReader(text), file, names)
	if err != nil {
		return nil, err
	}
	if err := w.check(); err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	if slices.ContainsFunc(w.Joints, func(columns [3][]float64) bool { return columns[2] == nil }) {
		return w.Reference(make([]bool, len(names))) // not as it was written
	}
	all := make([]int, len(w.Times))
	for k := range all {
		all[k] = k
	}
	return w.through(all, func(row, j int) knot {
		return knot{w.Joints[j][0][row], w.Joints[j][1][row], w.Joints[j][2][row]}
	}), nil
}

func (w *Waypoints) check() error {
	if len(w.Times) < 2 {
		return errors.New("a trajectory needs at least two rows")
	}
	const shortestStep = 1e-6 // s; closer rows are one row written twice
	for k, t := range w.Times[1:] {
		if !(t-w.Times[k] >= shortestStep) {
			return fmt.Errorf("time %g does not follow %g; times must increase", t, w.Times[k])
		}
	}
	duration := w.Times[len(w.Times)-1] - w.Times[0]
	if !(duration >= 0.01 && duration <= MaxDuration) {
		return fmt.Errorf("the trajectory lasts %g s, but the limits are 0.01 and %g s; times are in seconds", duration,
			MaxDuration)
	}
	for j, columns := range w.Joints {
		for f, values := range columns {
			wild := slices.ContainsFunc(values, func(x float64) bool { return !(math.Abs(x) < 1e9) })
			if (f == 0 || values != nil) && (len(values) != len(w.Times) || wild) {
				return fmt.Errorf("%s.%s needs a finite value at every time", w.Names[j], fields[f])
			}
		}
		if columns[1] == nil && columns[2] != nil {
			return fmt.Errorf("%s has accelerations but no velocities; give both, or positions alone", w.Names[j])
		}
	}
	return nil
}

// Reference interpolates the waypoints, from their first row to their last. Velocities that agree with the
// positions are followed as given. Without any, the motion stays between neighbouring rows, except that it
// rounds a smooth peak. A continuous joint goes the short way, which the reference's notes say.
func (w *Waypoints) Reference(continuous []bool) (*Reference, error) {
	return w.interpolate(continuous, false)
}

// interpolate fits each joint on knots of its own. With settle, a joint that ends at zero speed ends at rest.
func (w *Waypoints) interpolate(continuous []bool, settle bool) (*Reference, error) {
	if err := w.check(); err != nil {
		return nil, err
	}
	var (
		curves []*curve
		rows   []int
		notes  []string
	)
	for j, name := range w.Names {
		c := newCurve(w.Times, w.Joints[j], settle)
		if continuous[j] {
			notes = append(notes, c.unwrap(name)...)
		}
		c.findRests()
		if err := c.checkDerivatives(name); err != nil {
			return nil, err
		}
		c.fit()
		curves, rows = append(curves, c), append(rows, c.rows...)
	}
	slices.Sort(rows)
	r := w.through(slices.Compact(rows), func(row, joint int) knot { return curves[joint].at(row) })
	r.notes = notes
	return r, nil
}

// through returns the reference with a knot at each of those rows.
func (w *Waypoints) through(rows []int, at func(row, joint int) knot) *Reference {
	times, knots := make([]float64, len(rows)), make([]Point, len(rows))
	for i, row := range rows {
		times[i], knots[i] = w.Times[row]-w.Times[0], NewPoint(len(w.Joints))
		for j := range w.Joints {
			knots[i].set(j, at(row, j))
		}
	}
	return NewReference(times, knots)
}
