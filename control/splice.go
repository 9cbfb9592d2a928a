package control

import (
	"math"
	"slices"
	"sort"
)

// shortestPiece, in s, is the least that a cut leaves of a piece. In a shorter one, rounding would show as jerk.
const shortestPiece = 1e-3

// Cut returns the first time from t on at which the reference can be cut: at a knot, or well between two.
func (r *Reference) Cut(t float64) float64 {
	k := sort.SearchFloat64s(r.times, t)
	if k == 0 || k == len(r.times) {
		return max(t, 0)
	}
	t = max(t, r.times[k-1]+shortestPiece)
	if t > r.times[k]-shortestPiece {
		return r.times[k]
	}
	return t
}

// Until returns the motion up to a time inside it, which should come from Cut.
func (r *Reference) Until(t float64) *Reference {
	k := sort.SearchFloat64s(r.times, t)
	return NewReference(append(slices.Clone(r.times[:k]), t), append(slices.Clone(r.knots[:k]), r.Point(t)))
}

// From returns the motion from a time inside it, which should come from Cut.
func (r *Reference) From(t float64) *Reference {
	times, knots := []float64{0}, []Point{r.Point(t)}
	for k, at := range r.times {
		if at > t {
			times, knots = append(times, at-t), append(knots, r.knots[k])
		}
	}
	return NewReference(times, knots)
}

// Halted returns the motion as it is until t, from Cut, and then slowing to rest along its own path.
// It returns nil if the motion ends about as soon by itself.
func (r *Reference) Halted(t float64) *Reference {
	const (
		deceleration = 4.0  // rad/s², which is usual for an arm
		peak         = 0.75 // of easedIn's deceleration, times its span over the speed
		longest      = 0.4  // s of the path
	)
	span := easeTime
	for _, v := range r.Point(t).Velocity {
		span = max(span, min(peak*math.Abs(v)/deceleration, longest))
	}
	if t+2*span >= r.Duration() {
		return nil
	}
	rest := r.From(t)
	span = rest.Cut(span)
	return r.Until(t).Then(rest.Until(span).reversed().easedIn(span).reversed())
}

// Joined returns the motion as it is begun from another point. The difference fades out gently, and the rest is unchanged.
func (r *Reference) Joined(from Point) *Reference {
	const (
		acceleration = 3.0 // rad/s² that each of the differences in position and speed may add
		// The peak accelerations of a quintic that removes a unit of position, or of speed, in one second.
		ofPosition, ofSpeed = 5.8, 4.0
	)
	n, span := r.Joints(), 2*easeTime
	offset := NewPoint(n)
	for j := range n {
		a, b := from.knot(j), r.knots[0].knot(j)
		offset.set(j, knot{a.q - b.q, a.v - b.v, a.a - b.a})
		span = max(span, math.Sqrt(ofPosition*math.Abs(a.q-b.q)/acceleration), ofSpeed*math.Abs(a.v-b.v)/acceleration)
	}
	if span > r.Duration()-shortestPiece {
		end := r.knots[len(r.knots)-1]
		span = max(span, r.Duration()+easeTime)
		r = r.Then(NewReference([]float64{0, span - r.Duration()}, []Point{end, Rest(end.Position)}))
	}
	span = min(r.Cut(span), r.Duration())
	fading, head := NewReference([]float64{0, span}, []Point{offset, NewPoint(n)}), r.Until(span)
	knots := make([]Point, len(head.times))
	for k, t := range head.times {
		knots[k] = fading.Point(t)
		for j := range n {
			a, b := head.knots[k].knot(j), knots[k].knot(j)
			knots[k].set(j, knot{a.q + b.q, a.v + b.v, a.a + b.a})
		}
	}
	joined := NewReference(head.times, knots)
	if span == r.Duration() {
		return joined
	}
	return joined.Then(r.From(span))
}
