package controller

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"pss_control/control"
	"pss_control/nodes/internal/passage"
	"pss_control/robot"
)

// tether keeps a run of the baseline or of the nominal model near its reference. Those laws go by the URDF, which
// may give a geared wrist a thousandth of the torque that it needs. Inside a corridor the tether adds nothing.
type tether struct {
	settings *control.Settings
	dynamics *robot.Dynamics
	theta    robot.Parameters
	corridor []float64

	mass, acceleration []float64
}

func newTether(m *robot.Model, s *control.Settings, e *control.Estimator, corridor []float64) *tether {
	n := len(m.Joints)
	return &tether{s, robot.NewDynamics(m), e.Theta(m), corridor, make([]float64, n*n), make([]float64, n)}
}

// length is the widest corridor. A nil tether has none.
func (t *tether) length() float64 {
	if t == nil {
		return 0
	}
	return slices.Max(t.corridor)
}

// pull adds a spring and a damper, through the learned mass matrix, on what of the error lies outside the corridor.
// The spring would take the whole effort limit at twice the corridor, but has at most half of the learned law's gains.
func (t *tether) pull(q, trackingError, rate, torque []float64) (pulled bool) {
	const (
		dampingFactor = 1.6 // kd/ω
		onset         = 0.5 // share of the corridor over which the damping sets in, so that the torque has no step
	)
	s, n := t.settings, len(q)
	t.dynamics.Pose(q)
	t.dynamics.Mass(t.theta, t.mass)
	for j, e := range trackingError {
		toFence := s.Upper[j] - (q[j] - e)
		if e < 0 {
			toFence = q[j] - e - s.Lower[j]
		}
		corridor := max(min(t.corridor[j], toFence/2), passage.Rounding)
		excess := max(math.Abs(e)-corridor, 0)
		kp := min(s.Kp[j]/2, s.EffortLimit[j]/(t.mass[j*n+j]*corridor))
		kd := min(s.Kd[j]/2, dampingFactor*math.Sqrt(kp)) * min(excess/(onset*corridor), 1)
		t.acceleration[j] = -kp*math.Copysign(excess, e) - kd*rate[j]
		pulled = pulled || excess > 0
	}
	robot.MulAdd(torque, 1, t.mass, t.acceleration)
	return pulled
}

// overweight is the most that the URDF's inertia exceeds the learned one along a reference, in any direction.
// A law that goes by the URDF has that many times its gains.
func overweight(m *robot.Model, e *control.Estimator, r *control.Reference) (ratio float64) {
	const poses, iterations = 20, 30
	n, d := len(m.Joints), robot.NewDynamics(m)
	nominal, inverse := make([]float64, n*n), make([]float64, n*n)
	for k := range poses {
		d.Pose(r.Point(r.Duration() * float64(k) / poses).Position)
		d.Mass(m.Nominal, nominal)
		if !d.InverseMass(e.Theta(m), inverse) {
			continue
		}
		direction, torque, growth := slices.Repeat([]float64{1}, n), make([]float64, n), 0.0
		for range iterations { // the power method on M̂⁻¹M, whose eigenvalues are real and positive
			clear(torque)
			robot.MulAdd(torque, 1/floats.Norm(direction, 2), nominal, direction)
			clear(direction)
			robot.MulAdd(direction, 1, inverse, torque)
			growth = floats.Norm(direction, 2)
		}
		ratio = max(ratio, growth)
	}
	return ratio
}

// softened returns the settings with all feedback gains multiplied by a factor.
func softened(s *control.Settings, factor float64) *control.Settings {
	scale := func(gains []float64) []float64 { return floats.ScaleTo(make([]float64, len(gains)), factor, gains) }
	soft := s.WithGains(scale(s.Kp), scale(s.Kd), s.Filter)
	soft.BaselineKp, soft.BaselineKd = scale(s.BaselineKp), scale(s.BaselineKd)
	return soft
}
