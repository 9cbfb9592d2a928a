package commission

import (
	"math"
	"slices"

	"pss_control/control"
)

// Gains pass if on every joint the sensitivity is at most MaxSensitivity, which leaves a gain margin of 2,
// and the RMS of the torque's noise is at most MaxChatter of the effort limit.
const MaxSensitivity, MaxChatter = 2.0, 0.02

const (
	// mostTrials take 20 s.
	mostTrials = 16
	// A joint's ω rises by longStride, by shortStride once its sensitivity passes nearLimit,
	// and by less after each failure.
	longStride, shortStride, lastStride, nearLimit = 1.25, 1.09, 1.04, 1.65
	// goalStride leads to gains that the user gave.
	goalStride = 1.4
	// Where the first gains fail, ω falls by descent, but not below lowestFrequency.
	descent, lowestFrequency = 0.7, 3.0
	// highestFrequency is far past the point where more stiffness shows at the tool.
	highestFrequency = 150.0
	// ω times the filter's time constant is from shortestFilter to longestFilter. A short
	// filter chatters more and lags less, so it shortens by filterStride once the sensitivity passes lagging.
	shortestFilter, longestFilter, filterStride, lagging = 0.07, 0.3, 1.3, 1.4
	// A joint that chatters by less than quiet of what it may takes the shortest filter at once.
	quiet = 0.1
)

// Rung is gains that passed, with each joint's sensitivity, and its chatter as a share of the effort limit.
type Rung struct {
	Gains
	Sensitivity, Chatter []float64
}

// climb decides which gains to try next. Each joint goes as far as it can.
type climb struct {
	noise                noiseModel
	trial, soft          Gains
	sensitivity, chatter []float64 // of the trial
	first                []float64 // both, of a trial that is being repeated
	stride               []float64 // 1 once a joint has stopped
	step                 []float64 // as much of the stride as the trial has room for
	rungs                []Rung
	passed, trials       int

	goal  *Gains  // the gains to reach, if they are given
	scale float64 // the trial's ω over the goal's
}

func newClimb(s *control.Settings, mass []float64, toGoal bool) climb {
	n := len(s.Kp)
	c := climb{
		noise: newNoiseModel(s, mass), trial: GainsOf(s), soft: GainsOf(s),
		sensitivity: make([]float64, n), chatter: make([]float64, n),
		stride: slices.Repeat([]float64{longStride}, n), step: make([]float64, n),
		first: make([]float64, 0, 2*n),
	}
	for range mostTrials {
		c.rungs = append(c.rungs, Rung{newGains(n), make([]float64, n), make([]float64, n)})
	}
	if toGoal {
		goal := GainsOf(s)
		c.goal = &goal
		fastest := max(math.Sqrt(slices.Max(s.Kp)), slices.Max(s.Kd)/dampingFactor)
		c.approach(min(firstFrequency, holdPhase/s.Period) / fastest)
	}
	c.soften()
	return c
}

// scale sets the gains to others at that many times their ω.
func (g Gains) scale(from Gains, factor float64) {
	for j := range g.Kp {
		g.Kp[j], g.Kd[j], g.Filter[j] = from.Kp[j]*factor*factor, from.Kd[j]*factor, from.Filter[j]/factor
	}
}

// soften sets the gains that hold the robot if the trial shakes it before any rung has passed.
func (c *climb) soften() {
	c.soft.scale(c.trial, descent*min(firstFrequency/math.Sqrt(slices.Max(c.trial.Kp)), 1))
}

func (c *climb) approach(scale float64) {
	c.scale = min(scale, 1)
	c.trial.scale(*c.goal, c.scale)
}

// retreat puts the last gains that passed into the settings, or softer ones than any that were tried.
func (c *climb) retreat(s *control.Settings) {
	if c.passed > 0 {
		c.rungs[c.passed-1].write(s)
	} else {
		c.soft.write(s)
	}
}

func (c *climb) fails(j int) bool {
	return !(c.sensitivity[j] <= MaxSensitivity && c.chatter[j] <= MaxChatter)
}

// next takes the trial's measurement, and sets the next trial if there is more to try.
// Failed is a joint that bears no gains at all, or not the goal, and else −1.
func (c *climb) next() (more bool, failed int) {
	c.trials++
	if c.secondOpinion() {
		return true, -1
	}
	failed = -1
	for j := range c.stride {
		if c.fails(j) {
			failed = j
		}
	}
	if failed < 0 {
		rung := &c.rungs[c.passed]
		rung.take(c.trial)
		copy(rung.Sensitivity, c.sensitivity)
		copy(rung.Chatter, c.chatter)
		c.passed++
	}
	switch {
	case c.goal != nil && (failed >= 0 || c.scale == 1):
		return false, failed
	case c.goal != nil:
		c.approach(c.scale * goalStride)
		if c.trials == mostTrials-1 {
			c.approach(1)
		}
		return true, -1
	case c.passed == 0:
		return c.descend(failed)
	case failed >= 0:
		c.blame()
	}
	return c.raise() && c.trials < mostTrials, -1
}

// secondOpinion reports whether a narrow failure is to be measured once more. It then takes the mean of the two.
func (c *climb) secondOpinion() (wanted bool) {
	const scatter = 1.12 // a coarse encoder's measurements differ by this much
	if len(c.first) > 0 {
		for j := range c.stride {
			c.sensitivity[j] = (c.sensitivity[j] + c.first[j]) / 2
			c.chatter[j] = (c.chatter[j] + c.first[len(c.stride)+j]) / 2
		}
		c.first = c.first[:0]
		return false
	}
	worst := max(slices.Max(c.sensitivity)/MaxSensitivity, slices.Max(c.chatter)/MaxChatter)
	if worst > 1 && worst < scatter && c.trials < mostTrials-1 {
		c.first = append(append(c.first, c.sensitivity...), c.chatter...)
	}
	return len(c.first) > 0
}

func (c *climb) descend(failed int) (more bool, hopeless int) {
	if descent*c.trial.Frequency(failed) < lowestFrequency || c.trials == mostTrials {
		return false, failed
	}
	for j := range c.stride {
		frequency := descent * c.trial.Frequency(j)
		c.trial.set(j, frequency, filterFactor/frequency)
	}
	c.soften()
	return true, -1
}

// blame shortens the stride of the raised joints that were too sensitive or, if none of them was, of all raised
// joints. Chatter alone only makes the plan more careful.
func (c *climb) blame() {
	const caution = 0.96
	if slices.Max(c.sensitivity) <= MaxSensitivity {
		c.noise.budget *= caution
		return
	}
	last := c.rungs[c.passed-1]
	raised := func(j int) bool { return c.trial.Kp[j] > last.Kp[j] }
	sensitive := func(j int) bool { return !(c.sensitivity[j] <= MaxSensitivity) }
	found := false
	for j := range c.stride {
		found = found || raised(j) && sensitive(j)
	}
	for j, stride := range c.stride {
		if raised(j) && (sensitive(j) || !found) {
			c.stride[j] = shorter(stride)
		}
	}
}

func shorter(stride float64) float64 {
	for _, next := range [...]float64{shortStride, lastStride} {
		if next < stride {
			return next
		}
	}
	return 1
}

// raise sets the trial a stride above the last rung, and reports whether any joint could rise. While the trial
// would chatter, the joint that adds most gets a longer filter or, at the longest, a shorter step.
func (c *climb) raise() (rose bool) {
	const rounded = 0.98 // gains keep only gainDigits
	last := c.rungs[c.passed-1]
	for j := range c.stride {
		if last.Sensitivity[j] > nearLimit {
			c.stride[j] = min(c.stride[j], shortStride)
		}
		if c.stride[j]*last.Frequency(j) > highestFrequency {
			c.stride[j] = 1
		}
		c.step[j] = c.stride[j]
		factor := last.filterFactor(j)
		if last.Chatter[j] < quiet*MaxChatter {
			factor = shortestFilter
		} else if last.Sensitivity[j] > lagging {
			factor /= filterStride
		}
		c.plan(j, last, max(factor, shortestFilter))
	}
	for {
		j := c.noise.loudest(c.trial, c.step)
		if j < 0 {
			return slices.Max(c.step) > 1
		}
		if c.trial.filterFactor(j) < rounded*longestFilter {
			c.plan(j, last, min(c.trial.filterFactor(j)*math.Sqrt(filterStride), longestFilter))
		} else {
			c.step[j] = shorter(c.step[j])
			c.plan(j, last, last.filterFactor(j))
		}
	}
}

func (c *climb) plan(j int, last Rung, factor float64) {
	if c.step[j] == 1 {
		c.trial.Kp[j], c.trial.Kd[j], c.trial.Filter[j] = last.Kp[j], last.Kd[j], last.Filter[j]
		return
	}
	frequency := c.step[j] * last.Frequency(j)
	c.trial.set(j, frequency, factor/frequency)
}
