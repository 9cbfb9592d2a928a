package learner

import (
	"cmp"
	"math"
	"math/cmplx"
	"slices"

	"gonum.org/v1/gonum/dsp/fourier"
	"gonum.org/v1/gonum/floats"

	"pss_control/robot"
)

const (
	// A ripple must repeat fewestRipples times within the data, and have an order of at least
	// lowestOrder. What varies more slowly with position is the network's.
	fewestRipples, lowestOrder = 4, 8
	// highestOrder covers the second harmonic of a 300:1 gear.
	highestOrder = 650
	// Stiction fades at no less than slowestStribeck times the least speed that is seen to slide, so that its
	// size at rest is measured and not extrapolated, and at no more than fastestStribeck of the top speed.
	slowestStribeck, fastestStribeck = 2, 0.25
)

// findShapes searches, joint by joint, for the constants in which the terms are not linear.
func (f *fitter) findShapes() {
	misses := f.misses()
	for j := range f.tables {
		f.findRipple(j, misses[j])
		f.findStribeck(j)
	}
}

// shapeSearch keeps the best of the shapes that were tried on a joint.
type shapeSearch struct {
	*fitter
	joint int
	uses  robot.Uses
	best  robot.Shape
	least float64
}

func (f *fitter) search(j int, uses robot.Uses) *shapeSearch {
	return &shapeSearch{fitter: f, joint: j, uses: uses, best: f.drives[j].Shape, least: f.tables[j].unexplained()}
}

func (s *shapeSearch) set(shape robot.Shape) {
	s.drives[s.joint].Shape = shape
	s.setTerms(s.joint, func(term int) bool { return robot.Terms[term].Uses&s.uses != 0 })
}

func (s *shapeSearch) try(shape robot.Shape) {
	s.set(shape)
	misfit := s.tables[s.joint].unexplained()
	if misfit < s.least {
		s.best, s.least = shape, misfit
	}
}

func (f *fitter) findStribeck(j int) {
	const coarse = 2.5 // the ratio of neighbouring speeds in the first pass
	track, s := &f.joints[j], f.search(j, robot.UsesStribeck)
	slowest := slowestStribeck * track.slowestSpeed
	fastest := fastestStribeck * floats.Norm(track.speed, math.Inf(1))
	try := func(speed, exponent float64) {
		if speed >= slowest && speed <= fastest {
			shape := s.best
			shape.StribeckSpeed, shape.StribeckExponent = speed, exponent
			s.try(shape)
		}
	}
	if s.best.StribeckSpeed == 0 {
		for speed := slowest; speed <= fastest; speed *= coarse {
			try(speed, 2)
		}
	}
	for ratio := math.Sqrt(coarse); ratio > 1.1; ratio = math.Sqrt(ratio) {
		around := s.best
		try(around.StribeckSpeed*ratio, around.StribeckExponent)
		try(around.StribeckSpeed/ratio, around.StribeckExponent)
		try(s.best.StribeckSpeed, 3-around.StribeckExponent) // the other of 1 and 2
	}
	s.set(s.best)
}

func (f *fitter) findRipple(j int, misses []float64) {
	const refinements = 4
	place := f.joints[j].place[f.first[0] : f.first[len(f.first)-1]+len(f.kernel)]
	low, span := floats.Min(place), floats.Max(place)-floats.Min(place)
	lowest := max(lowestOrder, 2*math.Pi*fewestRipples/span)
	if lowest >= highestOrder {
		return
	}
	s := f.search(j, robot.UsesRipple)
	try := func(order float64) {
		shape := s.best
		shape.RippleOrder = order
		s.try(shape)
	}
	for _, order := range f.ripplePeaks(j, misses, low, span, lowest) {
		try(order)
	}
	for i := 0; i < refinements && s.best.RippleOrder > 0; i++ {
		around, step := s.best.RippleOrder, math.Ldexp(0.5/span, -i)
		try(around + step)
		if s.best.RippleOrder == around {
			try(around - step)
		}
	}
	s.set(s.best)
}

// ripplePeaks returns the orders at which the misses, laid out along the joint's position, have most power.
func (f *fitter) ripplePeaks(j int, misses []float64, low, span, lowest float64) []float64 {
	const (
		peaks    = 3
		padding  = 8       // finds a peak to a sixteenth of its width
		mostBins = 1 << 18 // a joint that turns on and on is searched to a lower order
	)
	bin := max(math.Pi/2/highestOrder, padding*span/mostBins)
	bins := make([]float64, 1<<int(math.Ceil(math.Log2(padding*span/bin))))
	for i, first := range f.first {
		weight := f.tables[j].weight[i]
		for k, share := range f.kernel {
			bins[int((f.joints[j].place[first+k]-low)/bin)] += weight * weight * misses[i] * share
		}
	}
	spectrum := fourier.NewFFT(len(bins)).Coefficients(nil, bins)
	step := 2 * math.Pi / bin / float64(len(bins))
	power := func(k int) float64 { return cmplx.Abs(spectrum[k]) }
	var tops []int
	for k := int(lowest/step) + 1; k+1 < len(spectrum) && float64(k)*step < highestOrder; k++ {
		if power(k) > power(k-1) && power(k) >= power(k+1) {
			tops = append(tops, k)
		}
	}
	slices.SortFunc(tops, func(a, b int) int { return cmp.Compare(power(b), power(a)) })
	var orders []float64
	for _, k := range tops[:min(peaks, len(tops))] {
		orders = append(orders, float64(k)*step)
	}
	return orders
}
