package control

import (
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/gonum/interp"

	"pss_control/internal/suggest"
	"pss_control/internal/table"
)

var fields = [3]string{"position", "velocity", "acceleration"}

const (
	// MaxDuration is the longest reference, in seconds.
	MaxDuration  = 600.0
	maxWaypoints = 1_000_000
	// Waypoints further apart than this are poses to visit, so the motion starts and ends at rest.
	sparseSpacing = 0.25
	// Knots are first tried this far apart: closer ones turn a file's rounding into acceleration.
	coarseSpacing = 0.1
	// maxMisfit caps how far a waypoint may be missed for the sake of smoothness.
	maxMisfit = 2e-3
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
	var columns []int
	var targets []*[]float64
	use := func(target *[]float64, required bool, name string, alias string) error {
		column := rows.Column(name)
		if column < 0 && len(names) == 1 {
			column = rows.Column(alias)
		}
		if column >= 0 {
			columns, targets = append(columns, column), append(targets, target)
		} else if required {
			return fmt.Errorf("%s: the header, which is the last row before the numbers, has no column %q (the nearest is %q); it must be time,<joint>.position[,<joint>.velocity[,<joint>.acceleration]] for the joints %s, with no row of units",
				file, name, suggest.Nearest(name, rows.Header), strings.Join(names, ", "))
		}
		return nil
	}
	err = use(&w.Times, true, "time", "t")
	for j, name := range names {
		for f, field := range fields {
			if err == nil {
				err = use(&w.Joints[j][f], f == 0, name+"."+field, field)
			}
		}
	}
	for values := make([]float64, len(columns)); err == nil; {
		if err = rows.Next(columns, values); err != nil {
			break
		}
		for i, x := range values {
			if *targets[i] = append(*targets[i], x); math.IsNaN(x) || math.IsInf(x, 0) {
				return nil, fmt.Errorf("%s:%d: column %q has no finite number; fill it in, or remove the row", file, rows.Line(), rows.Header[columns[i]])
			}
		}
		if k := len(w.Times) - 1; k > 0 && w.Times[k] <= w.Times[k-1] {
			return nil, fmt.Errorf("%s:%d: time %g does not follow %g; times must increase", file, rows.Line(), w.Times[k], w.Times[k-1])
		} else if k >= maxWaypoints {
			return nil, fmt.Errorf("%s: more rows than the limit of %d; sample it more coarsely", file, maxWaypoints)
		}
	}
	if !errors.Is(err, io.EOF) {
		return nil, err
	}
	return w, nil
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
	all := make([]int, len(w.Times))
	for k := range all {
		all[k] = k
	}
	return w.through(all), nil
}

func (w *Waypoints) check() error {
	if len(w.Times) < 2 {
		return errors.New("a trajectory needs at least two rows")
	}
	for k, t := range w.Times[1:] {
		if !(t-w.Times[k] >= 1e-6) {
			return fmt.Errorf("time %g does not follow %g; times must increase", t, w.Times[k])
		}
	}
	if duration := w.Times[len(w.Times)-1] - w.Times[0]; !(duration >= 0.01 && duration <= MaxDuration) {
		return fmt.Errorf("the trajectory lasts %g s, but the limits are 0.01 and %g s; times are in seconds", duration, MaxDuration)
	}
	for j, columns := range w.Joints {
		for f, values := range columns {
			if (f == 0 || values != nil) && (len(values) != len(w.Times) || slices.ContainsFunc(values, func(x float64) bool { return !(math.Abs(x) < 1e9) })) {
				return fmt.Errorf("%s.%s needs a finite value at every time", w.Names[j], fields[f])
			}
		}
	}
	return nil
}

// Reference interpolates the waypoints. It keeps as few of them as reproduce the
// others to within their rounding, and unwraps the continuous joints.
func (w *Waypoints) Reference(continuous []bool) (*Reference, error) {
	if err := w.check(); err != nil {
		return nil, err
	}
	tolerance := make([]float64, len(w.Joints))
	for j, columns := range w.Joints {
		position := columns[0]
		tolerance[j] = min(max(2*resolution(position), 1e-9), maxMisfit)
		if err := w.prepare(j, continuous[j]); err != nil {
			return nil, err
		}
	}
	last, kept := len(w.Times)-1, []int{0}
	for k := 1; k < last; k++ {
		if spacing := min(coarseSpacing, (w.Times[last]-w.Times[0])/8); w.Times[k]-w.Times[kept[len(kept)-1]] > 0.99*spacing && w.Times[last]-w.Times[k] > spacing/2 {
			kept = append(kept, k)
		}
	}
	kept = append(kept, last)
	for p := NewPoint(len(w.Joints)); ; {
		r, finer := w.through(kept), []int{0}
		for i, to := range kept[1:] {
			misfit := false
			for k := kept[i] + 1; k < to && !misfit; k++ {
				r.At(w.Times[k]-w.Times[0], p)
				for j, q := range p.Position {
					misfit = misfit || math.Abs(q-w.Joints[j][0][k]) > tolerance[j]
				}
			}
			if misfit {
				finer = append(finer, (kept[i]+to)/2)
			}
			finer = append(finer, to)
		}
		if len(finer) == len(kept) {
			return r, nil
		}
		kept = finer
	}
}

// prepare unwraps a joint's positions, and holds its stated derivatives against them.
func (w *Waypoints) prepare(j int, continuous bool) error {
	columns := w.Joints[j]
	for k := 1; k < len(w.Times) && continuous; k++ {
		if w.Times[k]-w.Times[k-1] < sparseSpacing {
			columns[0][k] -= 2 * math.Pi * math.Round((columns[0][k]-columns[0][k-1])/(2*math.Pi))
		}
	}
	for f := 1; f < len(fields) && columns[f] != nil; f++ {
		var change, misfit, integral float64
		for from, k := 0, 1; k < len(w.Times) && w.Times[k]-w.Times[k-1] < coarseSpacing; k++ {
			if integral += (w.Times[k] - w.Times[k-1]) * (columns[f][k] + columns[f][k-1]) / 2; w.Times[k]-w.Times[from] >= coarseSpacing {
				step := columns[f-1][k] - columns[f-1][from]
				change, misfit = change+math.Abs(step)+maxMisfit, misfit+math.Abs(step-integral)
				from, integral = k, 0
			}
		}
		if misfit > change/2 {
			return fmt.Errorf("%s.%s is not the derivative of %[1]s.%[3]s; correct its units, or leave it out", w.Names[j], fields[f], fields[f-1])
		}
	}
	return nil
}

// resolution is the rounding of the largest value, judged by the most significant digits that any value has.
func resolution(values []float64) float64 {
	digits := 1
	for k := 0; k < len(values); k += 1 + len(values)/1000 {
		mantissa, _, _ := strings.Cut(strconv.FormatFloat(math.Abs(values[k]), 'e', -1, 64), "e")
		digits = max(digits, len(mantissa)-1)
	}
	largest := max(slices.Max(values), -slices.Min(values), 1e-9)
	return math.Pow10(int(math.Ceil(math.Log10(largest))) - digits)
}

// through interpolates some of the waypoints. Missing derivatives come from a cubic spline.
func (w *Waypoints) through(kept []int) *Reference {
	times, knots := make([]float64, len(kept)), make([]Point, len(kept))
	for i, k := range kept {
		times[i], knots[i] = w.Times[k]-w.Times[0], NewPoint(len(w.Joints))
	}
	sparse := times[len(kept)-1] > sparseSpacing*float64(len(w.Times)-1)
	for j, columns := range w.Joints {
		var series [3][]float64
		for f := range series {
			if columns[f] == nil {
				series[f] = slopes(times, series[f-1], sparse)
			}
			for _, k := range kept[len(series[f]):] {
				series[f] = append(series[f], columns[f][k])
			}
		}
		for i, knot := range knots {
			knot.Position[j], knot.Velocity[j], knot.Acceleration[j] = series[0][i], series[1][i], series[2][i]
		}
	}
	return NewReference(times, knots)
}

// slopes differentiates values at their times: with the polynomial through the
// nearest seven, or for sparse poses without overshoot and from rest to rest.
func slopes(times, values []float64, sparse bool) []float64 {
	out := make([]float64, len(times))
	if sparse {
		var monotone interp.FritschButland
		_ = monotone.Fit(times, values) // always nil; the times increase
		for i := 1; i < len(times)-1; i++ {
			out[i] = monotone.PredictDerivative(times[i])
		}
		return out
	}
	const stencil = 7
	for i := range out {
		from := max(min(i-stencil/2, len(times)-stencil), 0)
		to := min(from+stencil, len(times))
		for k := from; k < to; k++ {
			if k == i {
				continue
			}
			weight := 1 / (times[k] - times[i])
			for m := from; m < to; m++ {
				if m != i && m != k {
					weight *= (times[i] - times[m]) / (times[k] - times[m])
				}
			}
			out[i] += weight * (values[k] - values[i])
		}
	}
	return out
}
