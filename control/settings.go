package control

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"

	"pss_control/config"
	"pss_control/robot"
)

// Friction is compensated in full from these reference speeds, in rad/s. A joint that moves by
// a few mrad sticks unless that is nearly at once, which a limit on the effort's rate does not allow.
const sharpFriction, gentleFriction = 1e-4, 0.01

// Law is all that decides the torque at trust 1, besides model, estimator and reference.
type Law struct {
	Period        float64
	MinNorm       bool
	Kp, Kd        []float64
	Filter        []float64 // time constant of the velocity from positions; 0 takes the measured velocity
	FrictionSpeed float64
	SlackWeight   float64
	EffortLimit   []float64
	EffortRate    []float64 // infinite where there is none
	DriveGravity  bool
}

// Settings is the controller's parameters, with a value for each joint.
type Settings struct {
	Law
	CLF                    []CLF
	BaselineKp, BaselineKd []float64
	BaselineGravity        bool
	Lower, Upper, Speed    []float64 // fences
	Damping                float64
	Exploration            config.Exploration
	// Tip names the link that carries a load.
	Tip string
	// Unstated lists the joints whose effort limit had to be derived.
	Unstated []string
	// Inertia is the largest value of each joint's own entry in the nominal mass matrix.
	Inertia []float64
}

// NewSettings derives what the parameters leave open.
func NewSettings(m *robot.Model, c *config.Config) (*Settings, error) {
	n := len(m.Joints)
	each := func(list []float64, derive func(int) float64) []float64 { return config.PerJoint(list, n, derive) }
	bySize := func(one float64, several func(int) float64) func(int) float64 {
		if n > 1 {
			return several
		}
		return func(int) float64 { return one }
	}
	s := &Settings{Damping: c.Safety.Damping, Exploration: c.Exploration, Tip: c.Robot.Tip}
	var weight []float64
	s.Inertia, weight = extremes(m)
	s.Law = Law{
		Period:       1 / c.Control.Rate,
		MinNorm:      c.Control.Law == "min_norm",
		SlackWeight:  c.Control.SlackWeight,
		DriveGravity: c.Control.DriveGravity,
		Kp:           each(c.Control.Kp, bySize(45, func(int) float64 { return 900 })),
		Kd:           each(c.Control.Kd, bySize(14, func(int) float64 { return 60 })),
		EffortRate:   each(c.Control.EffortRate, func(int) float64 { return math.Inf(1) }),
		EffortLimit: each(c.Control.EffortLimit, func(j int) float64 {
			if effort := m.Joints[j].Effort; !math.IsInf(effort, 1) {
				return effort
			}
			s.Unstated = append(s.Unstated, m.Joints[j].Name)
			// Three times what holds the joint, accelerates it at 10 rad/s² and turns it at 3 rad/s.
			return Round(3*(weight[j]+10*s.Inertia[j]+3*m.Nominal[m.Viscous(j)]+m.Nominal[m.Coulomb(j)]), 2)
		}),
	}
	s.Filter = each(c.Control.Filter, func(int) float64 { return 0 })
	s.FrictionSpeed = c.Control.FrictionSpeed
	if s.FrictionSpeed == 0 {
		s.FrictionSpeed = sharpFriction
		if len(c.Control.EffortRate) > 0 {
			s.FrictionSpeed = gentleFriction
		}
	}
	s.BaselineKp = each(c.Baseline.Kp, bySize(40, func(j int) float64 { return s.Kp[j] / 4 }))
	s.BaselineKd = each(c.Baseline.Kd, bySize(6, func(j int) float64 { return s.Kd[j] / 2 }))
	s.Lower = each(c.Safety.Lower, func(j int) float64 { return m.Joints[j].Lower })
	s.Upper = each(c.Safety.Upper, func(j int) float64 { return m.Joints[j].Upper })
	s.Speed = each(c.Safety.Speed, func(j int) float64 { return m.Joints[j].Speed })
	s.Exploration.Reach = each(c.Exploration.Reach, func(int) float64 {
		if c.Safety.Simulated {
			return 0.8
		}
		return 0.1
	})
	s.BaselineGravity = c.Baseline.Gravity == "always" || c.Baseline.Gravity == "auto" && (n > 1 || !c.Safety.Simulated)
	for j, joint := range m.Joints {
		if s.Lower[j] >= s.Upper[j] {
			return nil, fmt.Errorf("safety.lower is not below safety.upper for joint %q", joint.Name)
		}
		s.CLF = append(s.CLF, FeedbackCLF(s.Kp[j], s.Kd[j]))
		if s.MinNorm {
			s.CLF[j] = RiccatiCLF()
		}
	}
	return s, nil
}

// filterShare over the feedback's natural frequency is the filter's time constant, which costs about 9° of phase.
const filterShare = 0.15

// WithGains returns the settings with another feedback.
func (s *Settings) WithGains(kp, kd, filter []float64) *Settings {
	changed := *s
	changed.Kp, changed.Kd, changed.Filter, changed.CLF = kp, kd, filter, nil
	for j := range kp {
		changed.CLF = append(changed.CLF, FeedbackCLF(kp[j], kd[j]))
	}
	return &changed
}

// dampingFactor is kd over the natural frequency. It overshoots by 2%, and bears more delay than critical damping.
const dampingFactor = 1.6

// AtFrequency returns the settings with that natural frequency at every joint, in rad/s.
func (s *Settings) AtFrequency(frequency float64) *Settings {
	each := func(gain float64) []float64 { return slices.Repeat([]float64{Round(gain, 3)}, len(s.Kp)) }
	return s.WithGains(each(frequency*frequency), each(dampingFactor*frequency), s.Filter)
}

// Filtering returns the settings with velocity from the positions, at each joint that had the measured one.
func (s *Settings) Filtering() *Settings {
	filter := slices.Clone(s.Filter)
	for j, kp := range s.Kp {
		filter[j] = cmp.Or(filter[j], Round(filterShare/math.Sqrt(kp), 3))
	}
	return s.WithGains(s.Kp, s.Kd, filter)
}

// extremes returns each joint's largest own inertia and gravity torque.
func extremes(m *robot.Model) (inertia, weight []float64) {
	n := len(m.Joints)
	d, mass, torque := robot.NewDynamics(m), make([]float64, n*n), make([]float64, n)
	inertia, weight = make([]float64, n), make([]float64, n)
	for q := range m.Poses() {
		d.Pose(q)
		d.Mass(m.Nominal, mass)
		d.Inverse(m.Nominal, nil, nil, torque)
		for j := range n {
			inertia[j], weight[j] = max(inertia[j], mass[j*n+j]), max(weight[j], math.Abs(torque[j]))
		}
	}
	return inertia, weight
}

// Round rounds to significant digits. Derived values are then readable, and equal on every machine.
func Round(x float64, digits int) float64 {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(x, 'e', digits-1, 64), 64)
	return rounded
}

// RoundUp is Round for a positive bound, which must not shrink.
func RoundUp(x float64, digits int) float64 {
	if rounded := Round(x, digits); rounded >= x {
		return rounded
	}
	return Round(x+0.5*math.Pow10(int(math.Floor(math.Log10(x)))+1-digits), digits)
}
