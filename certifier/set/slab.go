package set

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"pss_control/certifier/interval"
	"pss_control/config"
)

// Slab says that Row·θ + (the mean of r over a window) lies in Torque, for one joint (Lemma 1).
type Slab struct {
	Row    []float64 // over the base parameters
	Torque interval.Interval
	Joint  int
	Shape  int       // 0 for the shortest windows
	Sample int       // index in the data of the window's first sample
	Centre []float64 // a position
	Spread float64   // bound on the window's mean distance from Centre
}

// shape is a kind of window, in blocks. A rectangular one is the difference between two readings of the
// balance at points. A triangular one is that between its means over two neighbouring halves.
type shape struct {
	length, stride int
	triangular     bool
}

// shapes chooses the windows. Short ones see the largest accelerations, and long ones outlast the noise at
// their ends. A reading at a point errs by the velocity's error, and a mean by twice the position's over its length.
func shapes(a *config.Assume) (all []shape) {
	velocityError, positionError := floats.Max(a.VelocityError), floats.Max(a.PositionError)
	if velocityError == 0 {
		return []shape{{length: 1, stride: 1}} // a long one would be a mere sum of these
	}
	for _, length := range []int{2, 8, 32} {
		meanError := 2 * positionError / (blockSeconds * float64(length/2))
		all = append(all, shape{length: length, stride: max(length/2, 2)})
		if meanError < 2*velocityError {
			all = append(all, shape{length: 2 * length, stride: max(length/2, 1), triangular: true})
		}
	}
	return all
}

func usesMeans(a *config.Assume) bool {
	return slices.ContainsFunc(shapes(a), func(s shape) bool { return s.triangular })
}

// reading is one joint's balance at a point, or its mean over some blocks.
type reading struct {
	totals
	// edge bounds the error of its momentum and of its viscous term.
	edge float64
}

// totals are sums from the start of a stretch, for one joint.
type totals struct {
	time, impulse float64
	sliding       float64 // ∫σ dt, where the sign is certain
	margin        float64 // bound on the errors of the integrals
	// Bounds on the error from the commands' timing, up to and from this time.
	earlyTiming, lateTiming float64
}

func (t *totals) add(s float64, other totals) {
	t.time += s * other.time
	t.impulse += s * other.impulse
	t.sliding += s * other.sliding
	t.margin += s * other.margin
	t.earlyTiming += s * other.earlyTiming
	t.lateTiming += s * other.lateTiming
}

// mark is what one joint's windows need of a boundary between blocks.
type mark struct {
	at, area totals // here, and integrated by trapezoids up to here
	// pointEdge bounds the error of a reading here, and meanEdge the momentum of a position error here.
	pointEdge, meanEdge float64
	// blur sums the other errors of the integral of the momentum, up to here.
	blur float64
}

// place encloses a block's true positions in a ball.
type place struct {
	centre []float64
	radius float64
}

// cut returns the slabs of one stretch.
func (c *cutter) cut(s *stretch) (slabs []Slab) {
	// Before the first block, a command from outside the segment may act.
	first := (s.After(c.assume.Delay) + s.length - 1) / s.length
	if first+1 >= len(s.points) {
		return nil
	}
	marks, places := c.mark(s, first)
	for number, window := range shapes(c.assume) {
		for from := first; from+window.length < len(s.points); from += window.stride {
			to := from + window.length
			centre := slices.Clone(s.Position((from + to) * s.length / 2))
			spread := window.spread(s, places, from, centre)
			for j := range s.Joints {
				slab := c.slab(s, marks[j], j, from, window)
				slab.Shape, slab.Sample, slab.Centre, slab.Spread = number, s.Offset+from*s.length, centre, spread
				slabs = append(slabs, slab)
			}
		}
	}
	return slabs
}

// spread bounds the weighted mean distance from a centre, over a window.
func (w shape) spread(s *stretch, places []place, from int, centre []float64) float64 {
	var sum, furthest float64
	for b := from; b < from+w.length; b++ {
		distance := floats.Distance(places[b].centre, centre, 2) + places[b].radius
		sum += distance * (s.Time((b+1)*s.length) - s.Time(b*s.length))
		furthest = math.Max(furthest, distance)
	}
	if w.triangular {
		return furthest
	}
	return sum / (s.Time((from+w.length)*s.length) - s.Time(from*s.length))
}

// slab subtracts a window's two readings.
func (c *cutter) slab(s *stretch, marks []mark, j, from int, window shape) Slab {
	columns := len(c.set.base.Columns)
	row := make([]float64, columns)
	size := 0.0 // of the running sums that are subtracted
	add := func(share float64, sums []float64, totals *totals) {
		sums = sums[j*columns : (j+1)*columns]
		floats.AddScaled(row, share, sums)
		size += math.Abs(share) * c.magnitude(j, sums, totals)
	}
	read := func(sign float64, start, end int) (r reading) {
		if start == end {
			add(sign, s.points[start], &marks[start].at)
			return reading{marks[start].at, marks[start].pointEdge}
		}
		share := 1 / (marks[end].at.time - marks[start].at.time)
		add(sign*share, s.areas[end], &marks[end].area)
		add(-sign*share, s.areas[start], &marks[start].area)
		r.add(share, marks[end].area)
		r.add(-share, marks[start].area)
		r.edge = share * (marks[start].meanEdge + marks[end].meanEdge + marks[end].blur - marks[start].blur)
		return r
	}
	to, half := from+window.length, 0
	if window.triangular {
		half = window.length / 2
	}
	before, after := read(-1, from, from+half), read(1, to-half, to)
	duration := after.time - before.time
	row[c.coulombColumn[j]] = after.sliding - before.sliding
	floats.Scale(1/duration, row)
	margin := after.margin - before.margin + after.edge + before.edge + after.earlyTiming - before.lateTiming
	margin += interval.Rounding(stepDepth*window.length*s.length) * size
	torque := interval.Around((after.impulse-before.impulse)/duration, c.assume.Torque[j]+margin/duration)
	return Slab{Row: row, Torque: torque, Joint: j}
}

// stepDepth bounds the roundings of a running sum in one step.
const stepDepth = 8

// magnitude bounds the terms of a joint's running balance, for every robot of the set.
func (c *cutter) magnitude(j int, sums []float64, t *totals) float64 {
	size := math.Abs(t.impulse) + c.coulomb[j]*math.Abs(t.sliding) + t.margin + t.earlyTiming + t.lateTiming
	for k, largest := range c.largest {
		size += math.Abs(sums[k]) * largest
	}
	return size
}
