package certifier

import "pss_control/config"

// Assuming returns the same robots under other assumptions, which lets a test hide a disturbance from the proof.
func (s *Set) Assuming(a config.Assume) *Set {
	changed := *s
	changed.assume = a
	changed.assume.Period = s.assume.Period
	return &changed
}
