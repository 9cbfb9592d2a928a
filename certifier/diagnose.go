package certifier

import (
	"context"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"

	"pss_control/config"
	"pss_control/control"
	"pss_control/trace"
)

const (
	// headroom is added to the smallest assumptions that fit, since the next recording will differ.
	headroom = 1.1
	// Bounded noise lies between these multiples of its standard deviation: uniform, and normal over some thousand samples.
	leastNoise, mostNoise = 1.7, 3.5
	// An assumption on the model is first relaxed by the factor wideOpen, or only by ajar with noise,
	// whose margins grow with the inertia allowed until any data would fit.
	wideOpen, ajar = 20.0, 3.0
)

// tolerated widens a period by what stamps are rounded to.
func tolerated(period float64) float64 { return period*(1+1e-3) + 1e-6 }

// checkTiming holds the data's period and delay against the assumptions. It returns assumptions that fit them.
func (p *Problem) checkTiming(data *trace.Data) (config.Assume, *Refusal) {
	a, timing := cloneAssume(p.Assume), data.Timing()
	var faults []string
	if timing.Longest > tolerated(a.Period) {
		faults = append(faults, fmt.Sprintf("joint states came up to %.3g ms apart, and assume.period allows %.3g ms", 1e3*timing.Longest, 1e3*a.Period))
		a.Period = control.RoundUp(timing.Longest, 2)
	}
	if data.Samples > 0 {
		// The estimate is good to half a period.
		if delay, known := data.Delay(timing.Period); known && delay > a.Delay+timing.Period/2 {
			faults = append(faults, fmt.Sprintf("commands act about %.2g ms late, and assume.delay allows %.2g ms", 1e3*delay, 1e3*a.Delay))
			a.Delay = control.RoundUp(control.Round(delay+timing.Period/4, 6), 2)
		}
	}
	if faults == nil {
		return a, nil
	}
	return a, refuse(CodeTiming, "%s", strings.Join(faults, "; "))
}

// search looks for the smallest assumptions that the data fit.
type search struct {
	*Problem
	ctx  context.Context
	data *trace.Data
	a    config.Assume
}

func (s *search) fitsPart(keep func(*slab) bool) bool {
	_, err := study(s.ctx, s.Problem, &s.a, s.data, keep)
	return err == nil || s.ctx.Err() != nil
}

func (s *search) fits() bool { return s.fitsPart(nil) }

// least sets a factor in [low, high] to the smallest at which the data fit, with headroom, or to high.
func (s *search) least(low, high float64, set func(factor float64)) (widened bool) {
	if set(low); s.fits() {
		return false
	}
	limit := high
	for high > 1.1*low {
		middle := math.Sqrt(low * high)
		if set(middle); s.fits() {
			high = middle
		} else {
			low = middle
		}
	}
	set(min(high*headroom, limit))
	return true
}

// scaled returns a setter of a list to multiples of its present values, where a zero counts as floor.
func scaled(list *[]float64, floor func(j int) float64) func(float64) {
	given := slices.Clone(*list)
	return func(factor float64) {
		for j, x := range given {
			if (*list)[j] = x; factor > 1 {
				(*list)[j] = control.RoundUp(factor*max(x, floor(j)), 2)
			}
		}
	}
}

// diagnose names the assumptions that the data contradict, and proposes wider ones.
// With the inertia's assumptions relaxed, it finds the measurement errors and the
// arbitrary torque or friction. Then it tightens the inertia's again.
func (p *Problem) diagnose(ctx context.Context, data *trace.Data, timed config.Assume, late *Refusal, c *Certificate) *Refusal {
	const contradict = "the data contradict the assumptions"
	if !p.Diagnose {
		if late != nil {
			return refuse(late.Code, "%s: %s", contradict, late.Reason)
		}
		return refuse(CodeModel, "%s; no robot within them moves as this one did", contradict)
	}
	s, code, story := &search{p, ctx, data, timed}, "", ""
	blame := func(guilty bool, name, text string) {
		if guilty && code == "" {
			code = name
		}
		if guilty {
			story += text + "; "
		}
	}
	if late != nil {
		blame(true, late.Code, late.Reason)
	}
	limit := func(share float64) func(int) float64 {
		return func(j int) float64 { return share * p.Settings.EffortLimit[j] }
	}
	tolerance := func(factor float64) {
		if s.a.Tolerance = timed.Tolerance; factor > 1 {
			s.a.Tolerance = min(control.RoundUp(factor*max(timed.Tolerance, 0.1), 2), 100)
		}
	}
	torque, rotor := scaled(&s.a.Torque, limit(1e-6)), scaled(&s.a.Rotor, func(j int) float64 { return 0.1 * p.Settings.Inertia[j] })
	viscous, coulomb := scaled(&s.a.Viscous, limit(0.01)), scaled(&s.a.Coulomb, limit(0.01))
	if !s.fits() {
		open := ajar
		tolerance(open)
		rotor(open)
		if blame(s.noise(), CodeNoise, "the measurements are noisier than assumed"); floats.Max(s.a.VelocityError) == 0 {
			open = wideOpen
			tolerance(open)
			rotor(open)
		}
		if when, changed := s.change(); changed {
			return refuse(CodeChanged, "%s: the robot changed about %.1f s into the data (%.0f%% of the way), as when a payload is added. No one robot fits both parts; learn and certify from the data after the change alone",
				contradict, when*c.Data.Period, 100*when/float64(data.Samples))
		}
		// More friction is blamed where it explains the data with about as little torque as an arbitrary one would.
		if s.least(1, 1e6, torque) {
			arbitrary := cloneAssume(s.a)
			torque(1)
			coulomb(wideOpen)
			s.least(1, wideOpen, viscous)
			s.least(1, wideOpen, coulomb)
			extra := func(a, given []float64) float64 { return floats.Sum(a) - floats.Sum(given) }
			rubs := s.fits() && extra(s.a.Coulomb, timed.Coulomb)+extra(s.a.Viscous, timed.Viscous) < 2*extra(arbitrary.Torque, timed.Torque)
			if blame(rubs, CodeModel, "the friction is above its range"); !rubs {
				s.a = arbitrary
				blame(true, CodeTorque, "a torque acts that no rigid-body model explains (if it depends on position alone, state assume.residual)")
			}
		}
		blame(s.least(1, open, rotor), CodeModel, "the rotor inertia is above its range")
		blame(s.least(1, open, tolerance), CodeModel, "the masses or lengths are outside the tolerance")
		// Narrower assumptions on the model also narrow the margins, which may call for more torque.
		blame(s.least(1, 1e6, scaled(&s.a.Torque, limit(1e-6))) && code == "", CodeTorque, "a torque acts that no rigid-body model explains")
	}
	before, after := config.Config{Assume: p.Assume}, config.Config{Assume: s.a}
	var changes []string
	c.Proposal = "# The smallest assumptions found that fit these data. Fitting is not being true: review each before you use it.\n" +
		after.YAML(func(parameter *config.Parameter) bool {
			old, now := before.Get(parameter), after.Get(parameter)
			if !reflect.DeepEqual(old, now) {
				changes = append(changes, fmt.Sprintf("%s from %s to %s", parameter.Name, config.Format(old), config.Format(now)))
			}
			return strings.HasPrefix(parameter.Name, "assume.")
		})
	if code == "" {
		return refuse(CodeTorque, "%s, by a hair; widen assume.torque", contradict)
	}
	return refuse(code, "%s: %s. They would have to widen: %s", contradict, strings.TrimSuffix(story, "; "), strings.Join(changes, ", "))
}

// noise widens the measurement errors, if the data show more than is assumed, and reports whether it did.
func (s *search) noise() (widened bool) {
	position, velocity := s.data.Noise()
	_, err := study(s.ctx, s.Problem, &s.a, s.data, nil)
	given, period := cloneAssume(s.a), s.data.Timing().Period
	for j, deviation := range velocity {
		// Smooth motion itself leaves third differences of this size.
		widened = widened || 0.9*leastNoise*deviation > given.VelocityError[j]+0.01*s.a.Jerk*period*period
	}
	if err == nil || !widened && !errors.Is(err, errMismatch) {
		s.a = given
		return s.hiddenNoise(widened, velocity)
	}
	s.least(leastNoise, mostNoise, func(factor float64) {
		for j := range velocity {
			s.a.VelocityError[j] = max(given.VelocityError[j], control.RoundUp(factor*velocity[j], 2))
			s.a.PositionError[j] = given.PositionError[j]
		}
		// What is left between positions and velocities is the positions' error.
		for range maxPasses {
			known, err := study(s.ctx, s.Problem, &s.a, s.data, nil)
			if !errors.Is(err, errMismatch) {
				break
			}
			for j, excess := range known.mismatch {
				if excess > 0 {
					s.a.PositionError[j] = control.RoundUp(max(headroom*(s.a.PositionError[j]+excess/2), leastNoise*position[j]), 2)
				}
			}
		}
	})
	return true
}

// hiddenNoise states noise that the relaxed model's wide margins would absorb.
func (s *search) hiddenNoise(seen bool, velocity []float64) bool {
	for j := 0; j < len(velocity) && seen; j++ {
		s.a.VelocityError[j] = max(s.a.VelocityError[j], control.RoundUp(headroom*leastNoise*velocity[j], 2))
	}
	return seen
}

// change looks for a sample such that one robot fits the data before it and another the data after it.
func (s *search) change() (sample float64, found bool) {
	if s.fits() {
		return 0, false
	}
	total := float64(s.data.Samples)
	low, high := 0.05*total, 0.95*total
	before := func(end float64) bool {
		return s.fitsPart(func(slab *slab) bool { return slab.shape == 0 && float64(slab.sample) < end })
	}
	if !before(low) {
		return 0, false
	}
	for high-low > 0.004*total {
		if middle := (low + high) / 2; before(middle) {
			low = middle
		} else {
			high = middle
		}
	}
	return high, high < 0.95*total && s.fitsPart(func(slab *slab) bool { return float64(slab.sample) > high+0.01*total })
}
