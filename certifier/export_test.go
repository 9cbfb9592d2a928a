package certifier

import "pss_control/config"

// Assuming returns the same robots under other assumptions, which lets a test hide a disturbance from the proof.
func (s *Set) Assuming(a config.Assume) *Set {
	changed := *s
	changed.assume = a
	changed.assume.Period = s.assume.Period
	return &changed
}

// Allowed returns what a set's bound allows an adversary, and the levels of its start set.
func (p *Problem) Allowed(s *Set) (config.Assume, []float64) {
	a, t := s.assume, p.timing(s)
	a.Period, a.Delay, a.DelayMin, a.Loss, a.Gap = t.Period, t.Delay, t.DelayMin, t.Late.Rate, t.Gap
	return a, p.startLevels(s)
}
