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
	// lowestOrder. What varies more slowly with position is left to the network first.
	fewestRipples, lowestOrder = 4, 8
	// couplingGain is the share of the squared misfit that a coupled gear must remove. Few robots have one.
	couplingGain = 0.4
	// These shares of the squared misfit must go before a slow ripple, or an exponential stiction, is believed.
	slowRippleGain, exponentialGain = 0.1, 0.15
	// highestSlowOrder ends the search for whole orders on a joint that moved little.
	highestSlowOrder = 16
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
		f.findPartner(j)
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
	s := &shapeSearch{fitter: f, joint: j, uses: uses, best: f.drives[j].Shape}
	s.least = s.misfit()
	return s
}

// misfit charges for the plain terms that have not earned a place yet, since they can make up for a wrong shape.
func (s *shapeSearch) misfit() float64 {
	const charge = 1.2
	t := s.tables[s.joint]
	var unproven []int
	for term, kept := range s.kept[s.joint] {
		if !kept && robot.Terms[term].Uses == 0 {
			unproven = append(unproven, t.termColumn(term))
		}
	}
	return min(t.unexplained(unproven...), charge*t.unexplained())
}

func (s *shapeSearch) set(shape robot.Shape) {
	s.drives[s.joint].Shape = shape
	s.setTerms(s.joint, func(term int) bool { return robot.Terms[term].Uses&s.uses != 0 })
}

func (s *shapeSearch) try(shape robot.Shape) {
	s.set(shape)
	misfit := s.misfit()
	if misfit < s.least {
		s.best, s.least = shape, misfit
	}
}

// findPartner tries gears that turn with the sum or the difference of this joint's speed and a neighbour's.
func (f *fitter) findPartner(j int) {
	s := f.search(j, robot.UsesPartner)
	s.best.Partner, s.best.Coupling = 0, 0
	s.set(s.best)
	s.least = (1 - couplingGain) * s.misfit()
	for _, partner := range []int{-1, 1} {
		if j+partner < 0 || j+partner >= len(f.joints) {
			continue
		}
		for _, coupling := range []float64{-1, 1} {
			shape := s.best
			shape.Partner, shape.Coupling = partner, coupling
			s.try(shape)
		}
	}
	s.set(s.best)
}

// findStribeck prefers the Gaussian, which is flat at rest, to the exponential, which goes on rising below any speed in the data.
func (f *fitter) findStribeck(j int) {
	s := f.search(j, robot.UsesStribeck)
	gaussian, gaussianMisfit := s.stribeckSpeed(2)
	exponential, exponentialMisfit := s.stribeckSpeed(1)
	if exponentialMisfit < (1-exponentialGain)*gaussianMisfit {
		s.set(exponential)
	} else {
		s.set(gaussian)
	}
}

// stribeckSpeed returns the best shape with that exponent, and its misfit.
func (s *shapeSearch) stribeckSpeed(exponent float64) (robot.Shape, float64) {
	const coarse, fine = 3.0, 1.1 // ratios of neighbouring speeds
	track := &s.joints[s.joint]
	oneCount := math.Sqrt(12) * track.noise / blockSeconds // an encoder does not resolve less than a count in a block
	slowest := max(slowestStribeck*track.slowestSpeed, oneCount)
	fastest := fastestStribeck * floats.Norm(track.speed, math.Inf(1))
	try := func(speed float64) {
		if speed >= slowest && speed <= fastest {
			shape := s.best
			shape.StribeckSpeed, shape.StribeckExponent = speed, exponent
			s.try(shape)
		}
	}
	s.least = math.Inf(1)
	for speed := slowest; speed <= fastest; speed *= coarse {
		try(speed)
	}
	for ratio := math.Sqrt(coarse); ratio > fine; ratio = math.Sqrt(ratio) {
		around := s.best.StribeckSpeed
		try(around * ratio)
		if s.best.StribeckSpeed == around {
			try(around / ratio)
		}
	}
	return s.best, s.least
}

// extent returns the lowest position of joint j in the windows, and the length of its range.
func (f *fitter) extent(j int) (low, span float64) {
	place := f.joints[j].place[f.first[0] : f.first[len(f.first)-1]+len(f.kernel)]
	return floats.Min(place), floats.Max(place) - floats.Min(place)
}

func lowestFastOrder(span float64) float64 { return max(lowestOrder, 2*math.Pi*fewestRipples/span) }

func (f *fitter) findRipple(j int, misses []float64) {
	const refinements = 4
	low, span := f.extent(j)
	lowest := lowestFastOrder(span)
	if lowest >= highestOrder {
		return
	}
	s := f.search(j, robot.UsesRipple)
	for _, order := range f.ripplePeaks(j, misses, low, span, lowest) {
		s.tryOrder(order)
	}
	for i := 0; i < refinements && s.best.RippleOrder > 0; i++ {
		around, step := s.best.RippleOrder, math.Ldexp(0.5/span, -i)
		s.tryOrder(around + step)
		if s.best.RippleOrder == around {
			s.tryOrder(around - step)
		}
	}
	s.set(s.best)
}

func (s *shapeSearch) tryOrder(order float64) {
	shape := s.best
	shape.RippleOrder = order
	s.try(shape)
}

// findSlowRipples tries the orders that repeat a few times in a turn, as the errors of a joint's
// torque sensor do, if the data show half a wave. It reports whether any joint has one.
func (f *fitter) findSlowRipples() (found bool) {
	for j := range f.tables {
		s := f.search(j, robot.UsesRipple)
		s.least *= 1 - slowRippleGain
		_, span := f.extent(j)
		before := s.best
		for order := math.Ceil(math.Pi / span); order < min(lowestFastOrder(span), highestSlowOrder); order++ {
			s.tryOrder(order)
		}
		s.set(s.best)
		found = found || s.best != before
	}
	return found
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
