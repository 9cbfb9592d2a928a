// Package control is the CLF-QP controller and what it needs: references, the
// Lyapunov function, the baseline, exploration and the estimators' inference.
package control

import (
	"crypto/sha256"
	"fmt"
	"math"
	"slices"
	"sort"
	"strconv"
	"strings"

	"pss_control/internal/table"
)

// Point is a position with its first two derivatives, per joint.
type Point struct{ Position, Velocity, Acceleration []float64 }

// NewPoint returns rest at zero.
func NewPoint(joints int) Point {
	return Point{make([]float64, joints), make([]float64, joints), make([]float64, joints)}
}

// Rest returns rest at a copy of q.
func Rest(q []float64) Point {
	p := NewPoint(len(q))
	copy(p.Position, q)
	return p
}

// Reference is an immutable trajectory from time zero: quintic between its
// knots, and twice continuously differentiable from the first to the last.
type Reference struct {
	times  []float64
	knots  []Point
	pieces []quintic // per interval and joint
	notes  []string
}

// quintic holds a polynomial's coefficients, in the time since its knot.
type quintic [6]float64

// knot is one joint's position, velocity and acceleration.
type knot struct{ q, v, a float64 }

func (p Point) knot(joint int) knot {
	return knot{p.Position[joint], p.Velocity[joint], p.Acceleration[joint]}
}

func (p Point) set(joint int, k knot) {
	p.Position[joint], p.Velocity[joint], p.Acceleration[joint] = k.q, k.v, k.a
}

// join returns the quintic from one knot to another, h seconds later.
func join(from, to knot, h float64) quintic {
	q, v, a := from.q, from.v, from.a
	dq := (to.q - q - h*(v+h*a/2)) / (h * h * h)
	dv := (to.v - v - h*a) / (h * h)
	da := (to.a - a) / h
	return quintic{q, v, a / 2, 10*dq - 4*dv + da/2, (-15*dq + 7*dv - da) / h, (6*dq - 3*dv + da/2) / (h * h)}
}

func (c *quintic) at(s float64) knot {
	return knot{
		q: c[0] + s*(c[1]+s*(c[2]+s*(c[3]+s*(c[4]+s*c[5])))),
		v: c[1] + s*(2*c[2]+s*(3*c[3]+s*(4*c[4]+s*5*c[5]))),
		a: 2*c[2] + s*(6*c[3]+s*(12*c[4]+s*20*c[5])),
	}
}

// NewReference interpolates two or more knots at increasing times that start at zero.
func NewReference(times []float64, knots []Point) *Reference {
	r := &Reference{times: times, knots: knots}
	for k, to := range knots[1:] {
		from, h := knots[k], times[k+1]-times[k]
		for j := range from.Position {
			r.pieces = append(r.pieces, join(from.knot(j), to.knot(j), h))
		}
	}
	return r
}

// knotSpacing keeps the interpolation error of motions up to 3 Hz below 1e-7 of their amplitude.
const knotSpacing = 0.02

// Sample builds a reference from a smooth function of time.
func Sample(joints int, duration float64, at func(t float64, p Point)) *Reference {
	const slack = 1e-9 // keeps rounding in the quotient from adding a knot
	count := int(math.Ceil(duration/knotSpacing - slack))
	times, knots := make([]float64, count+1), make([]Point, count+1)
	for k := range times {
		times[k], knots[k] = duration*float64(k)/float64(count), NewPoint(joints)
		at(times[k], knots[k])
	}
	return NewReference(times, knots)
}

// Notes say where the reference differs from its rows as they were written.
func (r *Reference) Notes() []string { return r.notes }

// Joints is the number of joints.
func (r *Reference) Joints() int { return len(r.knots[0].Position) }

// Duration is the time of the last knot.
func (r *Reference) Duration() float64 { return r.times[len(r.times)-1] }

// interval returns the index of the interval that holds t, or of the nearest one.
func (r *Reference) interval(t float64) int {
	last := len(r.times) - 2
	k := int(t / r.Duration() * float64(last+1))
	if k >= 0 && k <= last && r.times[k] <= t && t <= r.times[k+1] {
		return k // knots are usually evenly spaced
	}
	return min(max(sort.SearchFloat64s(r.times, t)-1, 0), last)
}

// At writes the point at time t. Before the first knot and after the last, that is rest at their positions.
func (r *Reference) At(t float64, p Point) {
	const rounding = 1e-8 // s; of stamps, and of sums that are meant to reach an end
	r.Continued(min(max(t, 0), r.Duration()), p)
	if t < -rounding || t > r.Duration()+rounding {
		clear(p.Velocity)
		clear(p.Acceleration)
	}
}

// Continued is At, but goes on with constant acceleration before the first knot and after the last. It serves
// a look just ahead, which must be smooth; it is no motion to follow.
func (r *Reference) Continued(t float64, p Point) {
	if t < 0 || t > r.Duration() {
		end, s := r.knots[0], t
		if t > 0 {
			end, s = r.knots[len(r.knots)-1], t-r.Duration()
		}
		for j, a := range end.Acceleration {
			p.Position[j], p.Velocity[j], p.Acceleration[j] = end.Position[j]+s*(end.Velocity[j]+s*a/2), end.Velocity[j]+s*a, a
		}
		return
	}
	k, n := r.interval(t), len(p.Position)
	s := t - r.times[k]
	for j := range n {
		p.set(j, r.pieces[k*n+j].at(s))
	}
}

// Point returns the point at time t.
func (r *Reference) Point(t float64) Point {
	p := NewPoint(r.Joints())
	r.At(t, p)
	return p
}

// Jerk writes a bound on each joint's jerk between two times, from the Bernstein form of each piece.
func (r *Reference) Jerk(from, to float64, bound []float64) {
	clear(bound)
	for k, last := r.interval(from), r.interval(to); k <= last; k++ {
		h := r.times[k+1] - r.times[k]
		for j := range bound {
			c := &r.pieces[k*len(bound)+j]
			bound[j] = max(bound[j], math.Abs(6*c[3]), math.Abs(6*c[3]+12*c[4]*h), math.Abs(6*c[3]+24*c[4]*h+60*c[5]*h*h))
		}
	}
}

// Then returns r followed by next, which starts where r ends.
func (r *Reference) Then(next *Reference) *Reference {
	times := slices.Clone(r.times)
	for _, t := range next.times[1:] {
		times = append(times, r.Duration()+t)
	}
	return NewReference(times, slices.Concat(r.knots, next.knots[1:]))
}

// CSV writes the knots as a trajectory file that reads back to the same reference.
func (r *Reference) CSV(names []string) string { return r.text(names, table.Quote) }

// Hash identifies the reference. It is that of CSV without the guards against a spreadsheet, which no name has.
func (r *Reference) Hash(names []string) string { return Hash(r.text(names, table.Enclose)) }

func (r *Reference) text(names []string, quote func(string) string) string {
	var out strings.Builder
	out.WriteString("time")
	for _, name := range names {
		for _, field := range fields {
			out.WriteString("," + quote(name+"."+field))
		}
	}
	for k, knot := range r.knots {
		out.WriteString("\n" + strconv.FormatFloat(r.times[k], 'g', -1, 64))
		for j := range names {
			for _, x := range []float64{knot.Position[j], knot.Velocity[j], knot.Acceleration[j]} {
				out.WriteString("," + strconv.FormatFloat(x, 'g', -1, 64))
			}
		}
	}
	return out.String() + "\n"
}

// Hash is the SHA-256 of a text, in hexadecimal.
func Hash(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }
