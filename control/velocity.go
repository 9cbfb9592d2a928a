package control

import "math"

// VelocityFilter estimates ė from positions alone, as the slope of the error through a first-order filter.
// Filtering the error, and not the position, leaves no lag on the reference.
type VelocityFilter struct {
	rate, position, move []float64
	before               Point
	elapsed              float64 // from the previous state to the latest; 0 if there was none
	pending              bool    // the latest state has not entered rate yet
}

// NewVelocityFilter returns a filter that has seen no state.
func NewVelocityFilter(joints int) *VelocityFilter {
	vector := func() []float64 { return make([]float64, joints) }
	return &VelocityFilter{rate: vector(), position: vector(), move: vector(), before: NewPoint(joints)}
}

// Sense takes each state once, before a controller steps on it. Elapsed is the time since the
// previous one, in seconds. Zero starts afresh from the measured velocity, as after a jump.
func (f *VelocityFilter) Sense(elapsed float64, position []float64) {
	if f.pending { // no law followed a reference at the previous state, so the estimate is out of date
		elapsed = 0
	}
	for j, q := range position {
		f.move[j] = math.Remainder(q-f.position[j], 2*math.Pi) // a continuous joint may have been rewound
	}
	copy(f.position, position)
	f.elapsed, f.pending = elapsed, true
}

// FilterShare is how far the estimate moves toward the latest slope, after that many seconds.
func FilterShare(elapsed, timeConstant float64) float64 { return -math.Expm1(-elapsed / timeConstant) }

// estimate replaces the measured ė of each joint that has a time constant. Now is the reference at time t.
func (f *VelocityFilter) estimate(timeConstants []float64, r *Reference, t float64, now Point, rate []float64) {
	if f.pending && f.elapsed == 0 {
		copy(f.rate, rate)
	} else if f.pending {
		r.Continued(t-f.elapsed, f.before)
		for j, timeConstant := range timeConstants {
			slope := (f.move[j] - now.Position[j] + f.before.Position[j]) / f.elapsed
			f.rate[j] += FilterShare(f.elapsed, timeConstant) * (slope - f.rate[j])
		}
	}
	f.pending = false
	for j, timeConstant := range timeConstants {
		if timeConstant > 0 {
			rate[j] = f.rate[j]
		}
	}
}
