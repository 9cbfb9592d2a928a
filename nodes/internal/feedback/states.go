// Package feedback turns joint state messages into a state that can be trusted.
package feedback

import (
	"math"
	"slices"
	"strings"
	"time"

	"pss_control/control"
	"pss_control/internal/suggest"
	"pss_control/msgs"
	"pss_control/nodes"
	"pss_control/nodes/bus"
	"pss_control/nodes/internal/fault"
	"pss_control/nodes/internal/passage"
	"pss_control/robot"
	"pss_control/trace"
)

const (
	// A move that the velocities miss by more than control.JumpSize, plus unseenSpeed for its duration, is a jump.
	unseenSpeed = 10.0
	// adoptAfter odd messages in a row, with rising stamps, are the robot: it was reset.
	adoptAfter = 5
	// otherClock is how far a stamp may lie from the node's clock.
	otherClock = 5 * time.Second
	// clockDrift is how fast the sender's clock may run away from ours.
	clockDrift = 1e-3
)

// States turns joint state messages into a state that can be trusted. It does not allocate while all is well.
type States struct {
	*nodes.Base
	Model   *robot.Model
	Timeout time.Duration

	// Q and V are the latest good state; continuous joints are unwrapped. It arrived at heard.
	Q, V    []float64
	Stamp   int64
	Heard   time.Duration
	Valid   bool
	Broken  bool // a message was set aside since the caller last cleared this
	Cadence Cadence
	Origin  trace.Origin // what the states' mark says
	Pinned  bool         // states with another mark are not the robot's
	// Elapsed is the time since the previous state, s, or 0 if this one does not continue it.
	Elapsed float64
	Age     int64 // of the latest state on arrival, ns

	position, velocity []float64
	anchored, measured bool // there is a previous position; its velocity came from the sensor
	offset             int64
	Sensors            []Sensor
	sensedAt           int64
	odd                int
	oddStamp           int64
	others             []string // the joints of the latest message that lacked ours
	said               map[string]bool
}

// New returns states that are stale after that timeout, in seconds.
func New(n *nodes.Base, m *robot.Model, timeout float64) *States {
	vector := func() []float64 { return make([]float64, len(m.Joints)) }
	return &States{
		Base: n, Model: m, Timeout: nodes.Seconds(timeout), Q: vector(), V: vector(), position: vector(), velocity: vector(),
		Sensors: make([]Sensor, len(m.Joints)), said: map[string]bool{},
	}
}

func (s *States) once(text string) {
	if !s.said[text] {
		s.said[text] = true
		s.Log(bus.Warn, text)
	}
}

// Fresh reports whether the latest state can be acted on.
func (s *States) Fresh() bool { return s.Valid && s.Steady()-s.Heard <= s.Timeout }

// Silence explains why there is no fresh state.
func (s *States) Silence() *fault.Fault {
	topic := s.Parameters.Rig.StateTopic
	if j := slices.IndexFunc(s.Sensors, func(sensor Sensor) bool { return sensor.suspect() }); j >= 0 && s.Valid {
		return fault.Newf(fault.Stale, "joint %q repeats its state on %s, and may be frozen", s.Model.Joints[j].Name, topic)
	}
	if s.Valid {
		return fault.Newf(fault.Stale, "no fresh joint state on %s for %v: it stopped or lags, its stamps froze, "+
			"or the simulator is paused", topic, s.Timeout)
	}
	for _, name := range s.Model.Names() {
		if s.others != nil && !slices.Contains(s.others, name) {
			return fault.Newf(fault.NoStates, "joint %q is not on %s, which has %s; is it called %q there?",
				name, topic, strings.Join(s.others, ", "), suggest.Nearest(name, s.others))
		}
	}
	return fault.Newf(fault.NoStates, "no usable joint state has arrived on %s; check rig.state_topic and the namespace", topic)
}

// pick copies our joints out of a message. Absent is not zero: it reports whether all positions, and all velocities, are there.
func (s *States) pick(m *msgs.JointState) (position, velocity bool) {
	position, velocity = len(m.Position) == len(m.Name), len(m.Velocity) == len(m.Name)
	for j := range s.Model.Joints {
		i := slices.Index(m.Name, s.Model.Joints[j].Name)
		if i < 0 {
			if !s.Valid && (j > 0 || s.others == nil) {
				s.others = slices.Clone(m.Name)
			}
			return false, false
		}
		if position {
			s.position[j], position = m.Position[i], math.Abs(m.Position[i]) < 1e9
		}
		if velocity {
			s.velocity[j], velocity = m.Velocity[i], math.Abs(m.Velocity[i]) < 1e9
		}
	}
	s.Broken = s.Broken || !position
	return position, velocity
}

// Accept takes a message, and reports whether Q and V are now a new state to act on. It may also report a fault.
func (s *States) Accept(m *msgs.JointState) (bool, *fault.Fault) {
	hasPosition, hasVelocity := s.pick(m)
	if !hasPosition {
		return false, nil
	}
	stamp, now := m.Stamp, s.Now()
	if stamp == 0 {
		stamp = now
		s.once("joint states have no stamp; using the time of arrival")
	}
	if now == 0 || time.Duration(now-stamp).Abs() > otherClock {
		s.Broken = true
		return false, fault.Newf(fault.Clock, "joint states are stamped on another clock than this node's; "+
			"set use_sim_time to true on a simulator that publishes /clock, and to false otherwise")
	}
	if originOf(m) != trace.Simulator && s.suspect(stamp, hasVelocity) {
		return false, nil
	}
	if s.Pinned && originOf(m) != s.Origin {
		s.Broken = true
		return false, s.secondSource()
	}
	h := float64(stamp-s.Stamp) / 1e9
	var trouble *fault.Fault
	if s.anchored {
		var ours bool
		ours, trouble = s.continues(stamp, h, hasVelocity)
		if !ours {
			return false, trouble
		}
	}
	usable := !s.late(now-stamp) && (hasVelocity || s.anchored && h <= s.Timeout.Seconds())
	s.keep(h, hasVelocity)
	s.Stamp, s.Origin, s.odd, s.anchored, s.measured = stamp, originOf(m), 0, true, hasVelocity
	if usable {
		s.Heard, s.Valid = s.Steady(), true
	} else {
		s.Broken = true
	}
	return usable, trouble
}

// suspect shows a message to the sensors. A reading that may be frozen counts as lost until that is
// clear, since feedback on it would wind up at once. After that the other joints need their states.
func (s *States) suspect(stamp int64, hasVelocity bool) (suspect bool) {
	if stamp <= s.sensedAt && s.anchored {
		s.sensedAt = stamp
		return false
	}
	elapsed, frozen := float64(stamp-s.sensedAt)/1e9, false
	s.sensedAt = stamp
	for j := range s.Sensors {
		sensor, v := &s.Sensors[j], 0.0
		if hasVelocity {
			v = s.velocity[j]
		}
		if !s.anchored {
			sensor.restart()
		}
		sensor.observe(elapsed, s.position[j], v)
		suspect, frozen = suspect || sensor.suspect(), frozen || sensor.Frozen()
	}
	return suspect && !frozen
}

// continues reports whether a message is the robot's next state. After a reset it is, and s.anchored is cleared.
func (s *States) continues(stamp int64, h float64, hasVelocity bool) (ours bool, trouble *fault.Fault) {
	zeros := !hasVelocity && s.measured && !slices.ContainsFunc(s.position, func(q float64) bool { return q != 0 })
	jumped := s.unwrap(h, hasVelocity)
	if !zeros && !jumped && h > 0 {
		return true, nil
	}
	s.odd++
	if stamp <= s.oddStamp || zeros {
		s.odd = 0
	}
	s.Broken, s.oddStamp = true, stamp
	switch {
	case s.odd >= adoptAfter:
		s.anchored = false
		return true, fault.Newf(fault.Reset, "the joint states' stamps or positions jumped, as after a reset")
	case zeros || jumped && h > -s.Timeout.Seconds():
		return false, s.secondSource()
	}
	return false, nil
}

func (s *States) secondSource() *fault.Fault {
	return fault.Newf(fault.SecondSource, "positions on %s jump: a second publisher, such as joint_state_publisher, "+
		"is mixed in, or the robot was reset. See ros2 topic info -v", s.Parameters.Rig.StateTopic)
}

// late takes a state's age. The least age seen is the offset between the clocks, and one older by the timeout is stale.
func (s *States) late(age int64) bool {
	s.Age = age
	if !s.anchored {
		s.offset = age
	}
	s.offset = min(age, s.offset+int64(clockDrift*float64(s.Steady()-s.Heard)))
	return time.Duration(age-s.offset) > s.Timeout
}

// Forget makes the next state the first, wherever the robot then is.
func (s *States) Forget() { s.anchored = false }

// Point is the latest state, as the start of a reference.
func (s *States) Point() control.Point {
	p := control.Rest(s.Q)
	copy(p.Velocity, s.V)
	return p
}

// originOf takes all but our own simulator for a real robot.
func originOf(m *msgs.JointState) trace.Origin {
	if m.FrameID == msgs.SimulatorFrame {
		return trace.Simulator
	}
	return trace.Rig
}

// unwrap moves each turning joint to the turn nearest its previous position, and reports whether any joint jumped.
func (s *States) unwrap(h float64, hasVelocity bool) (jumped bool) {
	for j, previous := range s.Q {
		step := s.position[j] - previous
		if !s.Model.Joints[j].Prismatic && math.Abs(step) > math.Pi {
			s.position[j] -= 2 * math.Pi * math.Round(step/(2*math.Pi))
		}
		speed := s.V[j]
		if hasVelocity {
			speed = (speed + s.velocity[j]) / 2
		}
		jumped = jumped || math.Abs(s.position[j]-previous-speed*h) > control.JumpSize+unseenSpeed*math.Abs(h)
	}
	return jumped
}

func (s *States) keep(h float64, hasVelocity bool) {
	regular := s.anchored && h <= s.Timeout.Seconds()
	s.Elapsed = 0
	if regular {
		s.Elapsed = h
	}
	if s.anchored {
		s.Cadence.add(h)
	}
	switch {
	case hasVelocity:
		copy(s.V, s.velocity)
	case regular:
		s.once("the joint states give no velocity; estimating it from the positions")
		for j, q := range s.position {
			s.V[j] = (q - s.Q[j]) / h
		}
	default:
		clear(s.V)
	}
	copy(s.Q, s.position)
}

// Rewind moves the latest state by whole turns, to lie nearest a target.
func (s *States) Rewind(target, lower []float64) { passage.NearestTurn(s.Model, lower, s.Q, target) }
