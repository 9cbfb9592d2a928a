// Package simulator is the node that stands in for a robot. It alone knows the true one.
package simulator

import (
	"errors"
	"time"

	"pss_control/experiment"
	"pss_control/msgs"
	"pss_control/nodes"
	"pss_control/nodes/bus"
	"pss_control/plant"
	"pss_control/robot"
	"pss_control/urdf"
)

const (
	// patienceShare times the controller's timeout is how long the simulator waits for the command that answers a
	// state. One timeout may pass before the controller has the state, and another before it misses the next. So a
	// busy host either leaves the robot in lockstep, or ends the run, and never leaves a wrong sample in the data.
	patienceShare = 2.2
	// leastTimeout is the controller's shortest timeout on a simulator, in periods.
	leastTimeout = 2.5
	// pause separates placed runs on the clock, so that no reader joins them.
	pause = 500 * time.Millisecond
	// A simulator on its own clock gives up time that it lags by more than mostLag.
	mostLag = 50 * time.Millisecond
)

// Simulator is the rig. It keeps to the steady clock and, unless free-running, also waits for the answer
// to each state. Like a real arm it is braked until the first command, and then holds the latest one for ever.
type Simulator struct {
	nodes.Follower
	rig     *plant.Rig
	order   []int
	publish func(*msgs.JointState)
	clock   func(*msgs.Clock)
	state   msgs.JointState
	command []float64

	due       time.Duration // when the next state is
	shown     time.Duration // when the latest one was published
	postmark  int64         // the same, by the clock that stamps messages
	released  bool
	answered  bool // there has been a command since the simulator last gave up waiting
	expecting bool // an answer
	// Placed runs: the robot rests between them, and the next state is the start of one.
	resting, starting bool
	placedRun         uint32
}

// New declares the simulator on its bus.
func New(n nodes.Base) (*Simulator, error) {
	s := &Simulator{Follower: nodes.Follower{Base: n}, resting: n.Venue.Placed}
	s.publish = bus.Publish[*msgs.JointState](s, bus.Topic{Name: n.Parameters.Rig.StateTopic, QoS: bus.QoS{Depth: 1}})
	if n.Parameters.Plant.Clock {
		s.clock = bus.Publish[*msgs.Clock](s, bus.Topic{Name: "/clock", QoS: bus.QoS{Depth: 1}})
	}
	commands := nodes.CommandTopic(n.Parameters)
	commands.Urgent = true
	nodes.ReceiveCommands(&s.Base, commands, func() ([]string, []int) { return s.state.Name, s.order }, s.onCommand)
	if n.Venue.Placed {
		s.Follow(func() {}, nil)
		nodes.Receive(&s.Follower, nodes.PlanTopic, func(m *msgs.EpisodePlan) string { return m.Run }, s.place)
		bus.Receive(s, nodes.SamplesTopic, func(m *msgs.Samples) { s.resting = s.resting || m.Outcome != "" && m.Number == s.placedRun })
	}
	s.Every(nodes.Seconds(1/n.Parameters.Control.Rate), s.work)
	return s, s.Describe(func(description *urdf.Robot) error {
		nominal, err := robot.New(description, n.Parameters.Robot.Locked)
		if err != nil {
			return err
		}
		nominal.Mount(n.Parameters.Robot.Gravity)
		s.order, err = experiment.CommandOrder(nominal, n.Parameters)
		if err != nil {
			return err
		}
		s.rig, err = plant.NewRig(nominal, n.Parameters)
		if err != nil {
			s.rig = nil
			return err
		}
		joints := len(nominal.Joints)
		s.state = msgs.JointState{Name: nominal.Names(), Position: make([]float64, joints), Velocity: make([]float64, joints)}
		s.state.FrameID = msgs.SimulatorFrame
		s.command = make([]float64, joints)
		return nil
	})
}

func (s *Simulator) onCommand(command []float64, sent int64) {
	copy(s.command, command)
	s.released, s.answered = true, true
	// A timeout sends a command that answers no state. An engine that lags real time steps on each command at once,
	// and would stay one behind from then on.
	if s.clock != nil && sent < s.postmark {
		return
	}
	s.expecting = false
	s.work()
}

// place puts the robot exactly on the reference's start.
func (s *Simulator) place(m *msgs.EpisodePlan) {
	if m.Kind != experiment.KindDone {
		start := s.Experiment.Reference.Point(0)
		s.rig.Place(start.Position, start.Velocity)
		s.resting, s.starting, s.due, s.placedRun = false, true, s.Steady()+pause, m.Number
	}
}

func (s *Simulator) work() {
	if s.rig == nil || s.resting {
		return
	}
	if s.state.Stamp == 0 {
		s.starting, s.due = true, max(s.due, s.Steady())
	}
	for now := s.Steady(); s.due <= now; {
		since := s.due // stamps on the wall clock must not fall behind it
		if s.clock != nil {
			since = s.shown
		}
		if s.expecting && now-since < s.patience() {
			return
		}
		s.answered = s.answered && !s.expecting
		if err := s.step(now); err != nil {
			s.resting = true
			s.Stop(err)
			return
		}
	}
}

func (s *Simulator) patience() time.Duration {
	return nodes.Seconds(patienceShare * max(s.Parameters.Safety.StateTimeout, leastTimeout*s.rig.Period))
}

func (s *Simulator) step(now time.Duration) (err error) {
	passed, first := int64(nodes.Seconds(s.rig.Period)), s.starting
	switch {
	case s.starting && s.clock != nil:
		s.state.Stamp, s.due = int64(time.Second), now
	case s.starting:
		s.state.Stamp, s.due = s.Now(), now
	default:
		if s.released {
			passed, err = s.rig.Advance(s.command)
		}
		s.state.Stamp += passed
	}
	s.starting, s.due = false, s.due+time.Duration(passed)
	if s.clock != nil {
		s.due = max(s.due, now-mostLag)
		s.clock(&msgs.Clock{Clock: s.state.Stamp})
	}
	lost := s.rig.Measure(s.state.Position, s.state.Velocity) && !first
	s.shown, s.expecting = now, !lost && (s.answered || s.Venue.Placed) && !s.Parameters.Plant.FreeRunning
	if !lost && err == nil {
		s.postmark = s.Postmark()
		s.publish(&s.state)
	}
	return err
}

// Close stops the engine.
func (s *Simulator) Close() error {
	if s.rig == nil {
		return s.Base.Close()
	}
	return errors.Join(s.Base.Close(), s.rig.Close())
}
