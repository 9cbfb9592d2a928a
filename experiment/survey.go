package experiment

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"pss_control/config"
	"pss_control/control"
	"pss_control/recording"
	"pss_control/robot"
	"pss_control/trace"
)

// Reading returns the options for reading recordings of any robot. Topics left at their defaults are searched for.
func Reading(c *config.Config) recording.Options {
	o, defaults := recording.Options{CommandOrder: c.Rig.CommandOrder, Log: c.Log}, config.Default().Rig
	if c.Rig.StateTopic != defaults.StateTopic {
		o.StateTopic = c.Rig.StateTopic
	}
	if c.Rig.CommandTopic != defaults.CommandTopic {
		o.CommandTopic = c.Rig.CommandTopic
	}
	return o
}

// Reading returns the options for reading recordings of this robot.
func (x *Experiment) Reading() recording.Options {
	o := Reading(x.Config)
	o.Joints, o.Continuous = x.Model.Names(), x.Model.Continuous()
	if x.Settings.DriveGravity {
		d, gravity := robot.NewDynamics(x.Model), make([]float64, len(o.Joints))
		o.Adjust = func(position, effort []float64) {
			d.Pose(position)
			d.Inverse(d.Nominal, nil, nil, gravity)
			floats.Add(effort, gravity)
		}
	}
	return o
}

// Survey is what listening to a rig shows.
type Survey struct {
	Findings, Problems []string
	// Proposal is a parameter file with the rate and the measurement assumptions.
	Proposal string
}

const (
	// noiseBound is in standard deviations. Normal noise passes it once in 10¹⁰ samples, or in four months at 1 kHz.
	noiseBound = 6.5
	// gapHeadroom allows for gaps longer than a dry run has met.
	gapHeadroom = 1.25
)

func (s *Survey) find(format string, args ...any) {
	s.Findings = append(s.Findings, fmt.Sprintf(format, args...))
}
func (s *Survey) fail(format string, args ...any) {
	s.Problems = append(s.Problems, fmt.Sprintf(format, args...))
}

// Survey examines a rig's states, their ages on arrival in seconds and, if not nil, the states paired with someone's commands.
func (x *Experiment) Survey(states, driven *trace.Data, ages []float64) (s Survey) {
	timing, c := states.Timing(), config.Default()
	if timing.Period == 0 {
		return Survey{Problems: []string{"too few joint states to measure anything"}}
	}
	c.Control.Rate, c.Assume.Period = control.Round(1/timing.Period, 2), control.RoundUp(gapHeadroom*timing.Longest, 2)
	s.find("all joints are present; states come at %.0f Hz, at most %.3g ms apart", 1/timing.Period, 1e3*timing.Longest)
	if x.Config.Given("control.rate") && math.Abs(timing.Period/x.Settings.Period-1) > 0.1 {
		s.fail("states come at %.0f Hz, but control.rate is %g", 1/timing.Period, x.Config.Control.Rate)
	}
	if timing.Longest > x.TimeoutAt(timing.Period) {
		s.fail("a gap of %.3g ms would interrupt a run; find its cause, or raise safety.state_timeout", 1e3*timing.Longest)
	}
	c.Assume.Delay = control.RoundUp(s.delay(driven, ages, timing.Period), 2)
	x.surveyJoints(&s, states, &c.Assume)
	for _, name := range x.Settings.Unstated {
		s.fail("joint %q has no effort limit; add it to the URDF or set control.effort_limit", name)
	}
	if err := x.Settings.CheckFences(x.Model, x.Reference); err != nil {
		s.fail("%v", err)
	}
	proposed := []string{"control.rate", "assume.period", "assume.delay", "assume.position_error", "assume.velocity_error"}
	s.Proposal = "# Measured in a dry run. Review each value before you use it.\n" +
		c.YAML(func(p *config.Parameter) bool { return slices.Contains(proposed, p.Name) })
	return s
}

// delay is how long after its state a command may act.
func (s *Survey) delay(driven *trace.Data, ages []float64, period float64) float64 {
	slices.Sort(ages)
	s.find("states arrive %.2g ms after their stamp, at worst %.2g ms", 1e3*ages[len(ages)/2], 1e3*ages[len(ages)-1])
	// A command takes about as long to get back, and then waits for the rig's next cycle.
	delay := 2*max(ages[len(ages)*99/100], 0) + period
	if driven == nil || driven.Samples == 0 {
		return delay
	}
	measured, known := driven.Delay(period)
	if !known {
		return delay
	}
	s.find("commands act about %.2g ms after their state", 1e3*measured)
	return max(delay, measured+period/2)
}

func (x *Experiment) surveyJoints(s *Survey, states *trace.Data, a *config.Assume) {
	position, velocity := states.Noise()
	ticks, outside := x.scan(states)
	for j, joint := range x.Model.Joints {
		if ticks[j] == 0 {
			position[j] = 0 // what was measured is rounding
			s.find("joint %q never moved, so its encoder's resolution is unknown; "+
				"move it by hand, or state assume.position_error", joint.Name)
		}
		velocity[j] = max(velocity[j], restingNoise(states, j))
		a.PositionError = append(a.PositionError, control.RoundUp(max(noiseBound*position[j], ticks[j]/2), 2))
		a.VelocityError = append(a.VelocityError, control.RoundUp(noiseBound*velocity[j], 2))
		s.find("joint %q: position noise %.2g, velocity noise %.2g (standard deviations)", joint.Name, position[j], velocity[j])
	}
	if outside >= 0 {
		s.fail("joint %q is outside its position or speed fence; check its zero, its sign and the URDF's limits",
			x.Model.Joints[outside].Name)
	}
}

// restingNoise is the RMS of a joint's velocity while it stands. Unlike differences, that shows filtered noise in full.
func restingNoise(states *trace.Data, j int) float64 {
	const settled = 0.1 // s after the last change of position, by which a velocity filter has forgotten it
	var squares, count float64
	for s := range states.All() {
		moved := 0.0
		for k := 1; k < s.Len(); k++ {
			if s.Position(k)[j] != s.Position(k - 1)[j] {
				moved = s.Time(k)
			} else if v := s.Velocity(k)[j]; s.Time(k)-moved > settled {
				squares, count = squares+v*v, count+1
			}
		}
	}
	return math.Sqrt(squares / max(count, 1))
}

// scan returns each joint's smallest change of position, which is its encoder's tick, and a joint that was outside a fence, or −1.
func (x *Experiment) scan(states *trace.Data) (ticks []float64, outside int) {
	ticks, outside = make([]float64, states.Joints), -1
	for s := range states.All() {
		for k := 1; k < s.Len(); k++ {
			outside = max(outside, x.Settings.Outside(s.Position(k), s.Velocity(k)))
			for j, q := range s.Position(k) {
				if step := math.Abs(q - s.Position(k - 1)[j]); step > 0 && (ticks[j] == 0 || step < ticks[j]) {
					ticks[j] = step
				}
			}
		}
	}
	return ticks, outside
}
