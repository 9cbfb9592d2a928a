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
)

// beat is the period of the heartbeat and of the checks for staleness.
const beat = 5 * time.Millisecond

func commandTopic(c *config.Config) bus.Topic {
	return bus.Topic{Name: c.Rig.CommandTopic, QoS: bus.QoS{Depth: 1}}
}

// drive sends commands to the rig. The controller and the watchdog each have one.
type drive struct {
	*node
	publish func([]byte)
	codec   msgs.Codec
	array   msgs.Float64MultiArray
	named   msgs.JointState

	x      *experiment.Experiment
	states *states
	// mover tracks whatever is not an experiment's run, and knows the safe commands.
	mover   *control.Controller
	torque  []float64
	command []float64 // the latest
	sent    time.Duration
}

func newDrive(n *node) *drive {
	d := &drive{node: n}
	if !n.config.Safety.DryRun {
		d.publish = n.Publisher(commandTopic(n.config), d.message().Type())
	}
	return d
}

func (d *drive) message() msgs.Message {
	if d.config.Rig.CommandType == "joint_state" {
		return &d.named
	}
	return &d.array
}

// prepare readies the drive for an experiment.
func (d *drive) prepare(x *experiment.Experiment) {
	n, tracking := len(x.Model.Joints), *x.Settings
	if tracking.MinNorm { // the paper's law cannot hold a robot still
		tracking.MinNorm, tracking.CLF = false, nil
		for j, kp := range tracking.Kp {
			tracking.CLF = append(tracking.CLF, control.FeedbackCLF(kp, tracking.Kd[j]))
		}
	}
	d.x, d.states, d.mover = x, newStates(d.node, x.Model, x.Timeout()), control.NewController(x.Model, &tracking)
	d.torque, d.command, d.array.Data, d.named.Name = make([]float64, n), make([]float64, n), make([]float64, n), x.Model.Names()
	d.use(x.Start())
}

func (d *drive) use(e *control.Estimator) {
	if e.Kind != control.Structured {
		e = nil
	}
	d.mover.Use(e)
}

// send publishes a controller's latest command.
func (d *drive) send(c *control.Controller) {
	copy(d.command, c.Command())
	for i, j := range d.x.Order {
		d.array.Data[i] = d.command[j]
	}
	d.named.Stamp, d.named.Effort = d.states.stamp, d.command
	d.publish(d.codec.Encode(d.message()))
	d.sent = d.Steady()
}

// safe sends gravity compensation with damping, or the stale command if there is no fresh state or the motors are in doubt.
func (d *drive) safe(trusted bool) {
	if d.mover.Follow(d.command); trusted && d.states.fresh() {
		d.mover.Safe(d.states.q, d.states.v, d.torque)
	} else {
		gravity := trusted && d.states.valid && d.x.Config.Safety.StaleCommand == "gravity"
		d.mover.Stale(d.states.q, gravity, max(min(d.Steady()-d.sent, beat).Seconds(), d.x.Settings.Period), d.torque)
	}
	d.send(d.mover)
}

// release sends the stale command for good. Under a rate limit that takes a ramp, which blocks.
func (d *drive) release() {
	d.states.heard = -time.Hour
	previous := slices.Clone(d.command)
	for range time.Second / beat {
		if d.safe(true); slices.Equal(previous, d.command) {
			return
		}
		copy(previous, d.command)
		time.Sleep(beat)
	}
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
