package control

import (
	"math"
	"slices"
	"sort"
)

// easeTime is how much of a motion is stretched to twice its time to start or stop it, s.
// That takes an acceleration of five times the speed per second.
const easeTime = 0.15

// RestToRest is Reference for a robot that stands at the first row and is to stand at the last. The motion
// starts and ends at rest, and never leaves the rows' path, unless the rows state a velocity at that end.
//
// Where positions alone are under way at an end, it slows down along their path. It then starts
// early by lead seconds, or ends late, and passes all other rows on time.
func (w *Waypoints) RestToRest(continuous []bool) (r *Reference, lead float64, err error) {
	fitted, err := w.interpolate(continuous, true)
	if err != nil {
		return nil, 0, err
	}
	underWay := func(p Point) (eased bool) {
		for j, v := range p.Velocity {
			if v != 0 && w.Joints[j][1] != nil {
				return false
			}
			eased = eased || v != 0
		}
		return eased
	}
	r, span := fitted, min(easeTime, fitted.Duration()/3)
	if underWay(r.knots[len(r.knots)-1]) {
		r = r.reversed().easedIn(span).reversed()
	}
	if underWay(r.knots[0]) {
		r, lead = r.easedIn(span), span
	}
	r.notes = fitted.notes
	return r, lead, nil
}

// reversed returns the motion backwards in time.
func (r *Reference) reversed() *Reference {
	var times []float64
	var knots []Point
	for k, forward := range slices.Backward(r.knots) {
		p := NewPoint(r.Joints())
		for j, v := range forward.Velocity {
			p.set(j, knot{forward.Position[j], 0 - v, forward.Acceleration[j]})
		}
		times, knots = append(times, r.Duration()-r.times[k]), append(knots, p)
	}
	return NewReference(times, knots)
}

// easedIn returns r with its first span seconds stretched to twice that, from rest.
func (r *Reference) easedIn(span float64) *Reference {
	const (
		pieces  = 16   // of the stretched part, besides those of r's own knots
		closest = 1e-6 // s between knots, as in a file
	)
	// At the share x of the stretched part, r's clock reads 2·span·(x³ − x⁴/2), and runs at 3x² − 2x³.
	clock := func(x float64) float64 { return span * x * x * x * (2 - x) }
	var shares []float64
	for i := range pieces + 1 {
		shares = append(shares, float64(i)/pieces)
	}
	later := sort.SearchFloat64s(r.times, span+2*closest)
	for _, t := range r.times[1:later] {
		const steps = 1 << 16 // a few µs each, which keeps knots apart
		x := float64(sort.Search(steps, func(i int) bool { return clock(float64(i)/steps) >= t })) / steps
		if math.Abs(x*pieces-math.Round(x*pieces)) > 0.01 {
			shares = append(shares, x)
		}
	}
	slices.Sort(shares)
	var times []float64
	var knots []Point
	for _, x := range slices.Compact(shares) {
		p, rate, growth := r.Point(clock(x)), x*x*(3-2*x), 3*x*(1-x)/span
		for j, v := range p.Velocity {
			p.Velocity[j], p.Acceleration[j] = v*rate, p.Acceleration[j]*rate*rate+v*growth
		}
		times, knots = append(times, 2*span*x), append(knots, p)
	}
	for _, t := range r.times[later:] {
		times = append(times, t+span)
	}
	return NewReference(times, append(knots, r.knots[later:]...))
}
