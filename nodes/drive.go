package nodes

import (
	"math"
	"slices"
	"time"

	"pss_control/config"
	"pss_control/control"
	"pss_control/experiment"
	"pss_control/msgs"
	"pss_control/nodes/bus"
	"pss_control/robot"
)

// beat is the period of the heartbeat and of the checks for staleness.
const beat = 5 * time.Millisecond

func commandTopic(c *config.Config) bus.Topic {
	return bus.Topic{Name: c.Rig.CommandTopic, QoS: bus.QoS{Depth: 1}}
}

// drive sends commands to the rig, and knows the safe ones. The controller and the watchdog each have one.
type drive struct {
	*node
	publish         func([]byte)
	publishBrake    func(*msgs.Bool)
	publishFallback func(*msgs.Fallback)
	codec           msgs.Codec
	array           msgs.Float64MultiArray
	named           msgs.JointState
	pulseMessage    msgs.Float64MultiArray
	fallback        msgs.Fallback

	x      *experiment.Experiment
	states *states
	// mover tracks whatever is not a job, with the newest model.
	mover    *control.Controller
	dynamics *robot.Dynamics
	theta    robot.Parameters
	work     []float64

	torque    []float64
	command   []float64 // the latest
	sent      time.Duration
	unlimited bool // the next command need not continue the latest
	echoes    echoes

	// resting is the command that holds the robot where it was last seen, without feedback.
	resting []float64
	// trusted means that the model gives the safe command. Else resting comes from elsewhere, and is all there is.
	trusted bool
	// doubted joints have no feedback, since doubtedAt.
	doubted   []bool
	doubtedAt time.Duration
	braked    bool
}

func newDrive(n *node) *drive {
	d := &drive{node: n}
	if !n.config.Safety.DryRun {
		d.publish = n.Publisher(commandTopic(n.config), d.message().Type())
		d.publishBrake = bus.Publish[*msgs.Bool](n, BrakeTopic)
		d.publishFallback = bus.Publish[*msgs.Fallback](n, fallbackTopic)
	}
	return d
}

func (d *drive) message() msgs.Message {
	if d.config.Rig.CommandType == "joint_state" {
		return &d.named
	}
	return &d.array
}

// prepare readies the drive for a new experiment.
func (d *drive) prepare(x *experiment.Experiment) {
	n := len(x.Model.Joints)
	vector := func() []float64 { return make([]float64, n) }
	d.states, d.dynamics, d.mover = newStates(d.node, x.Model, x.Timeout()), robot.NewDynamics(x.Model), nil
	d.torque, d.command, d.resting, d.work = vector(), vector(), vector(), make([]float64, n*n)
	d.array.Data, d.named.Name, d.doubted, d.trusted = vector(), x.Model.Names(), make([]bool, n), true
	d.fallback = msgs.Fallback{Joints: d.named.Name, Resting: d.resting, Damping: vector(), Stale: vector()}
	d.retune(x, x.Settings, x.Start())
}

// retune takes other settings for the same robot, and goes on where it was.
func (d *drive) retune(x *experiment.Experiment, s *control.Settings, e *control.Estimator) {
	if s.MinNorm { // the paper's law cannot hold a robot still
		s = s.WithGains(s.Kp, s.Kd, s.Filter)
		s.MinNorm = false
	}
	mover := control.NewController(x.Model, s)
	if d.mover != nil {
		mover.Velocity = d.mover.Velocity
	}
	d.x, d.mover, d.states.timeout = x, mover, seconds(x.Timeout())
	d.fallback.EffortLimit, d.fallback.EffortRate = s.EffortLimit, s.EffortRate
	d.fallback.Timeout, d.fallback.RideThrough = x.Timeout(), x.Config.Safety.RideThrough
	d.use(e)
}

func (d *drive) use(e *control.Estimator) {
	if e.Kind != control.Structured {
		e = nil
	}
	d.mover.Use(e)
	d.theta = e.Theta(d.x.Model)
}

// inForce is the command that the next has to continue, or nil.
func (d *drive) inForce() []float64 {
	if d.unlimited {
		return nil
	}
	return d.command
}

// send publishes a controller's latest command.
func (d *drive) send(c *control.Controller) {
	copy(d.command, c.Command())
	for i, j := range d.x.Order {
		d.array.Data[i] = d.command[j]
	}
	d.named.Stamp, d.named.Effort = d.states.stamp, d.command
	d.publish(d.codec.Encode(d.message()))
	d.sent, d.unlimited = d.Steady(), false
	d.echoes.expect()
}

// relay sends d.torque as a command, inside the limits, and leaves the whole torque there.
func (d *drive) relay(elapsed float64) {
	d.mover.Follow(d.command)
	d.mover.Relay(d.states.q, elapsed, d.torque)
	d.send(d.mover)
}

// receiveCommands subscribes to a rig's commands, in the model's order. Like the
// rig's own controller, it drops those that are incomplete or not finite.
func receiveCommands(n *node, topic bus.Topic, joints func() (names []string, order []int), use func(command []float64)) {
	var command []float64
	deliver := func(index func(i int, name string) (entry, joint int), values []float64) {
		names, _ := joints()
		command = slices.Grow(command[:0], len(names))[:len(names)]
		for i, name := range names {
			entry, joint := index(i, name)
			if entry < 0 || entry >= len(values) || math.IsNaN(values[entry]) || math.IsInf(values[entry], 0) {
				return
			}
			command[joint] = values[entry]
		}
		if names != nil {
			use(command)
		}
	}
	if n.config.Rig.CommandType == "joint_state" {
		bus.Receive(n, topic, func(m *msgs.JointState) {
			deliver(func(j int, name string) (int, int) { return slices.Index(m.Name, name), j }, m.Effort)
		})
		return
	}
	bus.Receive(n, topic, func(m *msgs.Float64MultiArray) {
		_, order := joints()
		deliver(func(i int, _ string) (int, int) { return i, order[i] }, m.Data)
	})
}
