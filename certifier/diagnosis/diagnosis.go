// Package diagnosis names the stated assumptions that data contradict, and searches for the smallest that fit.
package diagnosis

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"pss_control/certifier/search"
	"pss_control/certifier/set"
	"pss_control/config"
	"pss_control/control"
	"pss_control/trace"
)

const (
	// headroom is added to the smallest assumptions that fit, since the next recording will differ.
	headroom = 1.1
	// An assumption on the model is first relaxed by the factor wideOpen, or only by ajar with noise,
	// whose margins grow with the inertia allowed until any data would fit.
	wideOpen, ajar = 20.0, 3.0
	// anyTorque is the largest factor on the arbitrary torque.
	anyTorque = 1e6
	// An assumption of zero is scaled from these shares: of the effort limit, the joint's inertia and the URDF's masses.
	leastTorque, leastFriction, leastRotor, leastTolerance = 1e-6, 0.01, 0.1, 0.1
	largestTolerance                                       = 100
)

// Subject is a group of assumptions.
type Subject int

// The subjects.
const (
	Timing Subject = iota
	Measurement
	Model
	Torque
)

// Fault is one contradiction.
type Fault struct {
	Subject Subject
	Text    string
}

// Finding is what the data contradict.
type Finding struct {
	Faults []Fault
	// Fitting is the smallest assumptions found that fit.
	Fitting config.Assume
	// ChangedAt, if not zero, is a sample such that one robot fits the data before it and another those after it.
	ChangedAt float64
}

// inquiry varies assumptions until the data fit.
type inquiry struct {
	ctx      context.Context
	survey   *set.Survey
	data     *trace.Data
	settings *control.Settings
	given, a config.Assume
	finding  Finding
}

// Explain searches from assumptions whose timing fits. With the inertia's assumptions relaxed, it finds the
// measurement errors and the arbitrary torque or friction. Then it tightens the inertia's again.
func Explain(ctx context.Context, survey *set.Survey, data *trace.Data, settings *control.Settings, timed config.Assume) Finding {
	s := &inquiry{ctx: ctx, survey: survey, data: data, settings: settings, given: timed, a: clone(timed)}
	if !s.fits() {
		s.explain()
	}
	s.finding.Fitting = s.a
	return s.finding
}

func (s *inquiry) explain() {
	const unexplained = "a torque acts that no rigid-body model explains"
	rotor := scaled(&s.a.Rotor, func(j int) float64 { return leastRotor * s.settings.Inertia[j] })
	open := ajar
	s.tolerance(open)
	rotor(open)
	s.blame(s.noise(), Measurement, "the measurements are noisier than assumed")
	if floats.Max(s.a.VelocityError) == 0 {
		open = wideOpen
		s.tolerance(open)
		rotor(open)
	}
	s.finding.ChangedAt = s.change()
	if s.finding.ChangedAt > 0 {
		return
	}
	torque := scaled(&s.a.Torque, s.ofLimit(leastTorque))
	if s.least(1, anyTorque, torque) {
		rubs := s.frictionInstead(torque)
		s.blame(rubs, Model, "the friction is above its range")
		s.blame(!rubs, Torque, unexplained+" (if it depends on position alone, state assume.residual)")
	}
	s.blame(s.least(1, open, rotor), Model, "the rotor inertia is above its range")
	s.blame(s.least(1, open, s.tolerance), Model, "the masses or lengths are outside the tolerance")
	// Narrower assumptions on the model also narrow the margins, which may call for more torque.
	more := s.least(1, anyTorque, scaled(&s.a.Torque, s.ofLimit(leastTorque)))
	s.blame(more && len(s.finding.Faults) == 0, Torque, unexplained)
}

// frictionInstead blames more friction where that explains the data with about as little torque as an arbitrary one does.
func (s *inquiry) frictionInstead(torque func(float64)) bool {
	arbitrary := clone(s.a)
	viscous, coulomb := scaled(&s.a.Viscous, s.ofLimit(leastFriction)), scaled(&s.a.Coulomb, s.ofLimit(leastFriction))
	torque(1)
	coulomb(wideOpen)
	s.least(1, wideOpen, viscous)
	s.least(1, wideOpen, coulomb)
	extra := func(now, given []float64) float64 { return floats.Sum(now) - floats.Sum(given) }
	friction := extra(s.a.Coulomb, s.given.Coulomb) + extra(s.a.Viscous, s.given.Viscous)
	if s.fits() && friction < 2*extra(arbitrary.Torque, s.given.Torque) {
		return true
	}
	s.a = arbitrary
	return false
}

func (s *inquiry) blame(guilty bool, subject Subject, text string) {
	if guilty {
		s.finding.Faults = append(s.finding.Faults, Fault{subject, text})
	}
}

func (s *inquiry) ofLimit(share float64) func(int) float64 {
	return func(j int) float64 { return share * s.settings.EffortLimit[j] }
}

func (s *inquiry) tolerance(factor float64) {
	s.a.Tolerance = s.given.Tolerance
	if factor > 1 {
		s.a.Tolerance = min(control.RoundUp(factor*max(s.given.Tolerance, leastTolerance), 2), largestTolerance)
	}
}

func (s *inquiry) find(keep func(*set.Slab) bool) (*set.Set, error) {
	return s.survey.Find(s.ctx, &s.a, search.NewSet(), keep)
}

func (s *inquiry) fitsPart(keep func(*set.Slab) bool) bool {
	_, err := s.find(keep)
	return err == nil || s.ctx.Err() != nil
}

func (s *inquiry) fits() bool { return s.fitsPart(nil) }

// least sets a factor in [low, high] to the smallest at which the data fit, with headroom, or to high.
func (s *inquiry) least(low, high float64, apply func(factor float64)) (widened bool) {
	apply(low)
	if s.fits() {
		return false
	}
	limit := high
	for high > headroom*low {
		middle := math.Sqrt(low * high)
		apply(middle)
		if s.fits() {
			high = middle
		} else {
			low = middle
		}
	}
	apply(min(high*headroom, limit))
	return true
}

// scaled returns a setter of a list to multiples of its present values, where a zero counts as floor.
func scaled(list *[]float64, floor func(j int) float64) func(float64) {
	given := slices.Clone(*list)
	return func(factor float64) {
		copy(*list, given)
		for j := 0; j < len(given) && factor > 1; j++ {
			(*list)[j] = control.RoundUp(factor*max(given[j], floor(j)), 2)
		}
	}
}

// change looks for a sample such that one robot fits the data before it and another the data after it, or returns zero.
func (s *inquiry) change() float64 {
	// As shares of the data: how near an end a change is looked for, how finely, and how long it may take.
	const edge, resolution, transition = 0.05, 0.004, 0.01
	total := float64(s.data.Samples)
	low, high := edge*total, (1-edge)*total
	fitsBefore := func(end float64) bool {
		return s.fitsPart(func(slab *set.Slab) bool { return slab.Shape == 0 && float64(slab.Sample) < end })
	}
	if s.fits() || !fitsBefore(low) {
		return 0
	}
	for high-low > resolution*total {
		middle := (low + high) / 2
		if fitsBefore(middle) {
			low = middle
		} else {
			high = middle
		}
	}
	if high < (1-edge)*total && s.fitsPart(func(slab *set.Slab) bool { return float64(slab.Sample) > high+transition*total }) {
		return high
	}
	return 0
}

func clone(a config.Assume) config.Assume {
	for _, list := range []*[]float64{&a.Viscous, &a.Coulomb, &a.Rotor, &a.Torque, &a.PositionError, &a.VelocityError} {
		*list = slices.Clone(*list)
	}
	return a
}
