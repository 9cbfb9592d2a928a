package diagnosis

import (
	"errors"

	"pss_control/certifier/check"
	"pss_control/certifier/set"
	"pss_control/control"
)

const (
	// Bounded noise lies between these multiples of its standard deviation: uniform, and normal over some thousand samples.
	leastNoise, mostNoise = check.LeastNoise, 3.5
	// positionRounds of raising the position error are enough, since each covers the largest excess.
	positionRounds = 6
)

// noise widens the measurement errors, if the data show more than is assumed, and reports whether it did.
func (s *inquiry) noise() bool {
	position, velocity := s.data.Noise()
	noisier, _ := check.Noisier(s.data, &s.a)
	_, err := s.find(nil)
	if err == nil && noisier { // the relaxed model's wide margins absorb it
		for j, deviation := range velocity {
			s.a.VelocityError[j] = max(s.a.VelocityError[j], control.RoundUp(headroom*leastNoise*deviation, 2))
		}
	}
	if err == nil || !noisier && !errors.Is(err, set.ErrMismatch) {
		return noisier
	}
	s.least(leastNoise, mostNoise, func(factor float64) {
		for j, deviation := range velocity {
			s.a.VelocityError[j] = max(s.given.VelocityError[j], control.RoundUp(factor*deviation, 2))
		}
		copy(s.a.PositionError, s.given.PositionError)
		s.blamePositions(position)
	})
	return true
}

// blamePositions takes what is left between positions and velocities as the positions' error.
func (s *inquiry) blamePositions(deviation []float64) {
	for range positionRounds {
		found, err := s.find(nil)
		if !errors.Is(err, set.ErrMismatch) {
			return
		}
		for j, excess := range found.Mismatch {
			if excess > 0 {
				s.a.PositionError[j] = control.RoundUp(max(headroom*(s.a.PositionError[j]+excess/2), leastNoise*deviation[j]), 2)
			}
		}
	}
}
