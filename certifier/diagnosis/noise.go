package diagnosis

import (
	"errors"

	"pss_control/certifier/set"
	"pss_control/config"
	"pss_control/control"
	"pss_control/trace"
)

const (
	// Bounded noise lies between these multiples of its standard deviation: uniform, and normal over some thousand samples.
	leastNoise, mostNoise = 1.7, 3.5
	// A deviation is known to within deviationDoubt, and smooth motion leaves third differences of smoothShare·J·h² in velocity.
	deviationDoubt, smoothShare = 0.9, 0.01
	// positionRounds of raising the position error are enough, since each covers the largest excess.
	positionRounds = 6
)

// Noisier reports whether the data's velocities or positions plainly show more noise than is assumed.
func Noisier(data *trace.Data, a *config.Assume) (velocities, positions bool) {
	position, velocity := data.Noise()
	period := data.Timing().Period
	smooth := smoothShare * a.Jerk * period * period
	for j := range velocity {
		velocities = velocities || deviationDoubt*leastNoise*velocity[j] > a.VelocityError[j]+smooth
		positions = positions || deviationDoubt*leastNoise*position[j] > a.PositionError[j]+smooth*period
	}
	return velocities, positions
}

// noise widens the measurement errors, if the data show more than is assumed, and reports whether it did.
func (s *search) noise() bool {
	position, velocity := s.data.Noise()
	noisier, _ := Noisier(s.data, &s.a)
	_, err := s.survey.Find(s.ctx, &s.a, nil)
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
func (s *search) blamePositions(deviation []float64) {
	for range positionRounds {
		found, err := s.survey.Find(s.ctx, &s.a, nil)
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
