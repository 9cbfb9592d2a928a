package certifier

import (
	"pss_control/config"
	"pss_control/internal/testkit/extreme"
	"pss_control/robot"
)

// Extreme returns the robot of the set that makes row·θ largest.
func (p *Problem) Extreme(s *Set, row []float64) (robot.Parameters, error) {
	return extreme.Robot(s.Robots(), s.search, p.Base, row)
}

// Allowed returns what a set's bound allows an adversary, and the levels of its start set.
func (p *Problem) Allowed(s *Set) (config.Assume, []float64) {
	a, t := s.Assumed(), p.Timing(s.Set)
	a.Period, a.Delay, a.DelayMin, a.Loss, a.Gap = t.Period, t.Delay, t.DelayMin, t.Late.Rate, t.Gap
	return a, p.StartLevels(s.Set)
}
