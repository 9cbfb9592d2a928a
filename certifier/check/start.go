package check

import (
	"math"

	"pss_control/config"
	"pss_control/control"
)

// sag is how far from the reference's start a loaded robot may rest, with room to stick where the load's swing left it.
func (p *Problem) sag(found *Set) (all []float64) {
	if p.Load.Most == 0 {
		return nil
	}
	const room = 2
	for j, sag := range p.controlled().LoadSag() {
		all = append(all, control.RoundUp(room*(found.assume.StartError[j]+sag), 3))
	}
	return all
}

// StartLevels returns each joint's c₀: the start error, widened by what the measurement may hide.
func (p *Problem) StartLevels(found *Set) (levels []float64) {
	if found.learned == nil {
		return StatedLevels(p.Settings, &found.assume)
	}
	for j, clf := range p.Settings.CLF { // for a robot at the reference's speed
		levels = append(levels, clf.Value(found.assume.StartError[j]+found.assume.PositionError[j], 0))
	}
	return levels
}

// StatedLevels returns each joint's c₀ under stated assumptions.
func StatedLevels(s *control.Settings, a *config.Assume) (levels []float64) {
	for j := range s.CLF {
		root := a.StartError[j]/s.CLF[j].Extent(1, 0) + Blur(&s.CLF[j], a.PositionError[j], a.VelocityError[j])
		levels = append(levels, root*root)
	}
	return levels
}

// Blur bounds the difference between a joint's true and measured √V.
func Blur(clf *control.CLF, positionError, velocityError float64) float64 {
	return math.Sqrt(clf.Value(positionError, velocityError))
}

// Started reports whether a measured error, with the rate from the measured velocity, puts the true one in the start set.
func (c *Verdict) Started(e, rate []float64) bool {
	for j, allowed := range c.Start.Error {
		distance := math.Abs(e[j])
		if !c.Start.AtRest {
			p := c.Stability[j].P
			clf := control.CLF{P11: p[0][0], P12: p[0][1], P22: p[1][1]}
			distance = math.Sqrt(clf.Value(e[j], rate[j])) * clf.Extent(1, 0)
		}
		if !(distance <= allowed) {
			return false
		}
	}
	return true
}

// Unsag takes from an error the one at which the robot came to rest, as far as a load may explain that.
// The result is for Started, which must then hold for control.LeadIn with the same rest.
func (s *Start) Unsag(e, rest []float64) {
	for j, sag := range s.Sag {
		e[j] -= min(max(rest[j], -sag), sag)
	}
}
