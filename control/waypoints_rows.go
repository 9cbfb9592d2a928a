package control

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// This file says what one joint's rows mean: their rounding, their turns, their rests, and whether they agree.

const (
	// maxMisfit caps how far a row may be missed for the sake of smoothness, rad or m.
	maxMisfit = 2e-3
	// minMisfit is below any encoder's step, and above the rounding of the arithmetic.
	minMisfit = 1e-9
	// shortestRest is how long a position must repeat to be a rest, and not the rounding of a slow motion, s.
	shortestRest = 0.05
)

// resolution is the rounding of the largest value, judged by the most significant digits that any value has.
func resolution(values []float64) float64 {
	digits := 1
	for k := 0; k < len(values); k += 1 + len(values)/1000 {
		mantissa, _, _ := strings.Cut(strconv.FormatFloat(math.Abs(values[k]), 'e', -1, 64), "e")
		digits = max(digits, len(mantissa)-1)
	}
	largest := max(slices.Max(values), -slices.Min(values), minMisfit)
	const below = 1e-12 // an exact power of ten counts with the values just under it
	return math.Pow10(int(math.Floor(math.Log10(largest)-below)) + 1 - digits)
}

// unwrap takes a continuous joint the short way between rows, or the way that its velocities go.
func (c *curve) unwrap(name string) (notes []string) {
	written := c.q
	c.q = slices.Clone(written)
	turns := 0.0
	for k := 1; k < len(written); k++ {
		step, expected := written[k]-written[k-1], 0.0
		if c.v != nil {
			expected = c.span(k-1) * (c.v[k-1] + c.v[k]) / 2
		}
		// Velocities only choose between the step as written and the short way. Half a turn goes as written.
		short := math.Remainder(step, 2*math.Pi)
		if math.Abs(short-expected) < math.Abs(step-expected)-maxMisfit {
			if notes == nil {
				notes = append(notes, fmt.Sprintf("the continuous joint %q takes the short way from %.4g to %.4g at %.4g s, "+
					"and turns by %.4g rad; for the long way, add a row between", name, written[k-1], written[k], c.t[k]-c.t[0], short))
			}
			turns += math.Round((short - step) / (2 * math.Pi))
		}
		c.q[k] += 2 * math.Pi * turns
	}
	return notes
}

// findRests marks the steps in which the joint stands still.
func (c *curve) findRests() {
	type run struct{ from, to int }       // rows of one position
	const samePosition = 1e-3 * minMisfit // leaves room for the rounding of a value that was computed
	var runs []run
	still := func(k int) bool { return c.v == nil || math.Abs(c.v[k]) < minMisfit }
	for from, k := 0, 1; k <= len(c.q); k++ {
		if k == len(c.q) || math.Abs(c.q[k]-c.q[from]) > samePosition || !still(k) || !still(from) {
			runs, from = append(runs, run{from, k - 1}), k
		}
	}
	lasts := func(r run) float64 { return c.t[r.to] - c.t[r.from] }
	for i, r := range runs {
		// The stairs that rounding makes of a slow motion are one digit high, and about as long as their neighbours.
		stair, steep := true, false
		for _, other := range runs[max(i-1, 0):min(i+2, len(runs))] {
			height := math.Abs(c.q[other.from] - c.q[r.from])
			stair = stair && height < 1.5*c.resolution && lasts(other) > lasts(r)/6
			steep = steep || height > 4*c.resolution
		}
		var rests bool
		switch {
		case r.to == r.from:
		case c.v != nil, len(runs) == 1:
			rests = true
		case r.to == r.from+1:
			rests = (lasts(r) >= shortestRest || steep) && peakRise(c.t, c.q, r.from, true) == 0
		default:
			rests = steep || lasts(r) >= shortestRest && !stair
		}
		for k := r.from; k < r.to && rests; k++ {
			c.resting[k] = true
		}
	}
}

// checkDerivatives holds the stated velocities and accelerations against the positions.
func (c *curve) checkDerivatives(name string) error {
	const (
		// Shares of the motion that a derivative may leave unexplained. Planners' accelerations are rough.
		velocityShare     = 0.1
		accelerationShare = 0.5
	)
	disagree := func(field int, where string) error {
		return fmt.Errorf("%s.%s is not the derivative of %[1]s.%[3]s%s, so the two disagree; "+
			"correct its units or sign, or leave it out", name, fields[field], fields[field-1], where)
	}
	if c.v == nil {
		return nil
	}
	for k := range len(c.t) - 1 {
		if field := c.swings(k); field > 0 {
			return disagree(field, fmt.Sprintf(" from %g to %g s", c.t[k], c.t[k+1]))
		}
	}
	if c.unexplained(c.q, c.v, c.tolerance) > velocityShare {
		return disagree(1, "")
	}
	if c.a != nil && c.unexplained(c.v, c.a, maxMisfit) > accelerationShare {
		return disagree(2, "")
	}
	return nil
}

// swings returns the field, if any, that would throw the joint far from the rows of step k. Otherwise it is 0.
func (c *curve) swings(k int) (field int) {
	const (
		fastest = 3    // times the mean speed, at both ends, is the most that a cubic bears without turning back
		slack   = 1e-3 // rad or m of noise in a recorded motion
	)
	h, step := c.span(k), c.q[k+1]-c.q[k]
	nearby := 0.0 // the largest motion in this step or, over at most its time, in a neighbour
	for i := max(k-1, 0); i <= min(k+1, len(c.t)-2); i++ {
		nearby = max(nearby, math.Abs(c.q[i+1]-c.q[i])*min(h/c.span(i), 1))
	}
	carriesOn := k > 0 && c.v[k]*step < 0 && c.v[k]*(c.q[k]-c.q[k-1]) > 0
	windsUp := k+2 < len(c.t) && c.v[k+1]*step < 0 && c.v[k+1]*(c.q[k+2]-c.q[k+1]) > 0
	turns := c.v[k]*c.v[k+1] < 0 || carriesOn || windsUp // between the rows
	possible := func(travel float64) bool {
		margin := slack + nearby/4
		if turns {
			margin += fastest * nearby
		}
		return travel >= min(0, fastest*step)-margin && travel <= max(0, fastest*step)+margin
	}
	travel := h * (c.v[k] + c.v[k+1]) / 2
	if !possible(travel) && (c.a == nil || !possible(travel+h*h*(c.a[k]-c.a[k+1])/12)) {
		return 1
	}
	const bulge = 0.0173 // of a quintic, per a·h² at one end
	reach := slack + nearby + h*max(math.Abs(c.v[k]), math.Abs(c.v[k+1]))
	if c.a != nil && !c.resting[k] && h > sparseSpacing && bulge*h*h*max(math.Abs(c.a[k]), math.Abs(c.a[k+1])) > reach {
		return 2
	}
	return 0
}

// unexplained is the share of the change in values, over the dense rows, that their rates do not account for.
// Within a step the rate may be anywhere between its ends, or beyond by half of what it changes nearby.
func (c *curve) unexplained(values, rates []float64, rounding float64) float64 {
	var total, excess, low, high, slack float64
	for from, k := 0, 0; k+1 < len(c.t); k++ {
		h := c.span(k)
		if h > 1.01*coarseSpacing || c.resting[k] {
			from, low, high, slack = k+1, 0, 0, 0
			continue
		}
		near := rates[max(k-1, 0):min(k+3, len(rates))]
		slack += h * (slices.Max(near) - slices.Min(near)) / 4
		low, high = low+h*min(rates[k], rates[k+1]), high+h*max(rates[k], rates[k+1])
		if c.t[k+1]-c.t[from] < 0.99*coarseSpacing && k+2 < len(c.t) && !c.resting[k+1] {
			continue // a longer window rises above rounding and noise
		}
		change := values[k+1] - values[from]
		total += math.Abs(change) + rounding
		excess += max(0, low-change-slack-rounding, change-high-slack-rounding)
		from, low, high, slack = k+1, 0, 0, 0
	}
	return excess / max(total, rounding)
}

// peakRise is how far a smooth peak may rise between points k and k+1. It is zero unless the motion turns
// there, and bends the same way at the four points around. Strictly, they must also be evenly spaced and bent.
func peakRise(times, values []float64, k int, strictly bool) float64 {
	const (
		margin = 1.25 // over the parabola of the least bend
		uneven = 2.5  // the largest ratio of intervals, or of bends, that still counts as even
	)
	if k < 1 || k+2 >= len(times) || (values[k]-values[k-1])*(values[k+2]-values[k+1]) >= 0 {
		return 0
	}
	slope := func(i int) float64 { return (values[i+1] - values[i]) / (times[i+1] - times[i]) }
	h, side := times[k+1]-times[k], math.Copysign(1, -slope(k-1))
	least, most, count := math.Inf(1), 0.0, 0
	for i := max(k-1, 1); i <= min(k+2, len(times)-2); i++ {
		before, after := times[i]-times[i-1], times[i+1]-times[i]
		if max(before, after) > sparseSpacing || strictly && max(before, after, h) > uneven*min(before, after, h) {
			return 0
		}
		bend := side * 2 * (slope(i) - slope(i-1)) / (before + after)
		least, most, count = min(least, bend), max(most, bend), count+1
	}
	if count < 3 || least <= 0 || strictly && most > uneven*least {
		return 0
	}
	return margin * least * h * h / 8
}
