package nodes

import (
	"math"
	"slices"
	"strings"
	"time"

	"pss_control/config"
	"pss_control/control"
	"pss_control/internal/suggest"
	"pss_control/msgs"
	"pss_control/nodes/bus"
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

func stateTopic(c *config.Config) bus.Topic {
	// Best effort hears every publisher, and a depth of one never queues an old state.
	return bus.Topic{Name: c.Rig.StateTopic, QoS: bus.QoS{BestEffort: true, Depth: 1}, Urgent: true}
}

// states turns joint state messages into a state that can be trusted. It does not allocate while all is well.
type states struct {
	*node
	model   *robot.Model
	timeout time.Duration

	// q and v are the latest good state; continuous joints are unwrapped. It arrived at heard.
	q, v    []float64
	stamp   int64
	heard   time.Duration
	valid   bool
	broken  bool // a message was set aside since the caller last cleared this
	cadence cadence
	origin  trace.Origin // what the states' mark says
	pinned  bool         // states with another mark are not the robot's
	// elapsed is the time since the previous state, s, or 0 if this one does not continue it.
	elapsed float64
	age     int64 // of the latest state on arrival, ns

	position, velocity []float64
	anchored, measured bool // there is a previous position; its velocity came from the sensor
	offset             int64
	sensors            []sensor
	sensedAt           int64
	odd                int
	oddStamp           int64
	others             []string // the joints of the latest message that lacked ours
	said               map[string]bool
}

func newStates(n *node, m *robot.Model, timeout float64) *states {
	vector := func() []float64 { return make([]float64, len(m.Joints)) }
	return &states{
		node: n, model: m, timeout: seconds(timeout), q: vector(), v: vector(), position: vector(), velocity: vector(),
		sensors: make([]sensor, len(m.Joints)), said: map[string]bool{},
	}
}

func (s *states) once(text string) {
	if !s.said[text] {
		s.said[text] = true
		s.Log(bus.Warn, text)
	}
}

func (s *states) fresh() bool { return s.valid && s.Steady()-s.heard <= s.timeout }

// silence explains why there is no fresh state.
func (s *states) silence() *fault {
	topic := s.config.Rig.StateTopic
	if j := slices.IndexFunc(s.sensors, func(sensor sensor) bool { return sensor.suspect() }); j >= 0 && s.valid {
		return faultf(codeStale, "joint %q repeats its state on %s, and may be frozen", s.model.Joints[j].Name, topic)
	}
	if s.valid {
		return faultf(codeStale, "no fresh joint state on %s for %v: it stopped or lags, its stamps froze, "+
			"or the simulator is paused", topic, s.timeout)
	}
	for _, name := range s.model.Names() {
		if s.others != nil && !slices.Contains(s.others, name) {
			return faultf(codeNoStates, "joint %q is not on %s, which has %s; is it called %q there?",
				name, topic, strings.Join(s.others, ", "), suggest.Nearest(name, s.others))
		}
	}
	return faultf(codeNoStates, "no usable joint state has arrived on %s; check rig.state_topic and the namespace", topic)
}

// pick copies our joints out of a message. Absent is not zero: it reports whether all positions, and all velocities, are there.
func (s *states) pick(m *msgs.JointState) (position, velocity bool) {
	position, velocity = len(m.Position) == len(m.Name), len(m.Velocity) == len(m.Name)
	for j := range s.model.Joints {
		i := slices.Index(m.Name, s.model.Joints[j].Name)
		if i < 0 {
			if !s.valid && (j > 0 || s.others == nil) {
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
	s.broken = s.broken || !position
	return position, velocity
}

// accept takes a message, and reports whether q and v are now a new state to act on. It may also report a fault.
func (s *states) accept(m *msgs.JointState) (bool, *fault) {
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
		s.broken = true
		return false, faultf(codeClock, "joint states are stamped on another clock than this node's; "+
			"set use_sim_time to true on a simulator that publishes /clock, and to false otherwise")
	}
	if originOf(m) != trace.Simulator && s.suspect(stamp, hasVelocity) {
		return false, nil
	}
	if s.pinned && originOf(m) != s.origin {
		s.broken = true
		return false, s.secondSource()
	}
	h := float64(stamp-s.stamp) / 1e9
	var trouble *fault
	if s.anchored {
		var ours bool
		ours, trouble = s.continues(stamp, h, hasVelocity)
		if !ours {
			return false, trouble
		}
	}
	usable := !s.late(now-stamp) && (hasVelocity || s.anchored && h <= s.timeout.Seconds())
	s.keep(h, hasVelocity)
	s.stamp, s.origin, s.odd, s.anchored, s.measured = stamp, originOf(m), 0, true, hasVelocity
	if usable {
		s.heard, s.valid = s.Steady(), true
	} else {
		s.broken = true
	}
	return usable, trouble
}

// suspect shows a message to the sensors. A reading that may be frozen counts as lost until that is
// clear, since feedback on it would wind up at once. After that the other joints need their states.
func (s *states) suspect(stamp int64, hasVelocity bool) (suspect bool) {
	if stamp <= s.sensedAt && s.anchored {
		s.sensedAt = stamp
		return false
	}
	elapsed, frozen := float64(stamp-s.sensedAt)/1e9, false
	s.sensedAt = stamp
	for j := range s.sensors {
		sensor, v := &s.sensors[j], 0.0
		if hasVelocity {
			v = s.velocity[j]
		}
		if !s.anchored {
			sensor.restart()
		}
		sensor.observe(elapsed, s.position[j], v)
		suspect, frozen = suspect || sensor.suspect(), frozen || sensor.frozen()
	}
	return suspect && !frozen
}

// continues reports whether a message is the robot's next state. After a reset it is, and s.anchored is cleared.
func (s *states) continues(stamp int64, h float64, hasVelocity bool) (ours bool, trouble *fault) {
	zeros := !hasVelocity && s.measured && !slices.ContainsFunc(s.position, func(q float64) bool { return q != 0 })
	jumped := s.unwrap(h, hasVelocity)
	if !zeros && !jumped && h > 0 {
		return true, nil
	}
	s.odd++
	if stamp <= s.oddStamp || zeros {
		s.odd = 0
	}
	s.broken, s.oddStamp = true, stamp
	switch {
	case s.odd >= adoptAfter:
		s.anchored = false
		return true, faultf(codeReset, "the joint states' stamps or positions jumped, as after a reset")
	case zeros || jumped && h > -s.timeout.Seconds():
		return false, s.secondSource()
	}
	return false, nil
}

func (s *states) secondSource() *fault {
	return faultf(codeSecondSource, "positions on %s jump: a second publisher, such as joint_state_publisher, "+
		"is mixed in, or the robot was reset. See ros2 topic info -v", s.config.Rig.StateTopic)
}

// late takes a state's age. The least age seen is the offset between the clocks, and one older by the timeout is stale.
func (s *states) late(age int64) bool {
	s.age = age
	if !s.anchored {
		s.offset = age
	}
	s.offset = min(age, s.offset+int64(clockDrift*float64(s.Steady()-s.heard)))
	return time.Duration(age-s.offset) > s.timeout
}

// forget makes the next state the first, wherever the robot then is.
func (s *states) forget() { s.anchored = false }

// point is the latest state, as the start of a reference.
func (s *states) point() control.Point {
	p := control.Rest(s.q)
	copy(p.Velocity, s.v)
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
func (s *states) unwrap(h float64, hasVelocity bool) (jumped bool) {
	for j, previous := range s.q {
		step := s.position[j] - previous
		if !s.model.Joints[j].Prismatic && math.Abs(step) > math.Pi {
			s.position[j] -= 2 * math.Pi * math.Round(step/(2*math.Pi))
		}
		speed := s.v[j]
		if hasVelocity {
			speed = (speed + s.velocity[j]) / 2
		}
		jumped = jumped || math.Abs(s.position[j]-previous-speed*h) > control.JumpSize+unseenSpeed*math.Abs(h)
	}
	return jumped
}

func (s *states) keep(h float64, hasVelocity bool) {
	regular := s.anchored && h <= s.timeout.Seconds()
	s.elapsed = 0
	if regular {
		s.elapsed = h
	}
	if s.anchored {
		s.cadence.add(h)
	}
	switch {
	case hasVelocity:
		copy(s.v, s.velocity)
	case regular:
		s.once("joint states lack a finite velocity; estimating it from the positions")
		for j, q := range s.position {
			s.v[j] = (q - s.q[j]) / h
		}
	default:
		clear(s.v)
	}
	copy(s.q, s.position)
}

// rewind moves the latest state by whole turns, to lie nearest a target.
func (s *states) rewind(target, lower []float64) { nearestTurn(s.model, lower, s.q, target) }

// nearestTurn moves each continuous joint of q that has no fence by whole turns, to lie nearest a target.
func nearestTurn(m *robot.Model, lower, q, target []float64) {
	for j, joint := range m.Joints {
		if joint.Continuous && math.IsInf(lower[j], -1) {
			q[j] -= 2 * math.Pi * math.Round((q[j]-target[j])/(2*math.Pi))
		}
	}
}
