// Package drive sends commands to a rig, and knows the safe ones.
package drive

import (
	"time"

	"pss_control/control"
	"pss_control/experiment"
	"pss_control/msgs"
	"pss_control/nodes"
	"pss_control/nodes/bus"
	"pss_control/nodes/internal/feedback"
	"pss_control/robot"
)

// Beat is the period of the heartbeat and of the checks for staleness.
const Beat = 5 * time.Millisecond

// Drive sends commands to the rig, and knows the safe ones. The controller and the watchdog each have one.
type Drive struct {
	*nodes.Base
	publish         func([]byte)
	publishBrake    func(*msgs.Bool)
	publishFallback func(*msgs.Fallback)
	codec           msgs.Codec
	array           msgs.Float64MultiArray
	named           msgs.JointState
	PulseMessage    msgs.Float64MultiArray
	fallback        msgs.Fallback

	Experiment *experiment.Experiment
	States     *feedback.States
	// Mover tracks whatever is not a job, with the newest model.
	Mover    *control.Controller
	dynamics *robot.Dynamics
	Theta    robot.Parameters
	work     []float64

	// weighed is the mass at the tip that the safe command bears, kg.
	weighed float64
	tip     *robot.Tip
	perMass []float64
	still   []float64 // zeros

	Torque    []float64
	Command   []float64 // the latest
	sent      time.Duration
	Unlimited bool // the next command need not continue the latest
	Echoes    Echoes

	// Resting is the command that holds the robot where it was last seen, without feedback.
	Resting []float64
	// Trusted means that the model gives the safe command. Else Resting comes from elsewhere, and is all there is.
	Trusted bool
	// Doubted joints have no feedback, since doubtedAt.
	Doubted   []bool
	doubtedAt time.Duration
	Braked    bool
}

// New declares the topics of a drive. Prepare makes it ready.
func New(n *nodes.Base) *Drive {
	d := &Drive{Base: n}
	if !n.Parameters.Safety.DryRun {
		d.publish = n.Publisher(nodes.CommandTopic(n.Parameters), nodes.CommandType(n.Parameters))
		d.publishBrake = bus.Publish[*msgs.Bool](n, nodes.BrakeTopic)
		d.publishFallback = bus.Publish[*msgs.Fallback](n, nodes.FallbackTopic)
	}
	return d
}

// message is the command, of the type that the rig takes.
func (d *Drive) message() msgs.Message {
	if d.Parameters.Rig.CommandType == "joint_state" {
		return &d.named
	}
	return &d.array
}

// Prepare readies the drive for a new experiment.
func (d *Drive) Prepare(x *experiment.Experiment) {
	n := len(x.Model.Joints)
	vector := func() []float64 { return make([]float64, n) }
	d.States, d.dynamics, d.Mover = feedback.New(d.Base, x.Model, x.Timeout()), robot.NewDynamics(x.Model), nil
	d.Torque, d.Command, d.Resting, d.work = vector(), vector(), vector(), make([]float64, n*n)
	d.array.Data, d.named.Name, d.Doubted, d.Trusted = vector(), x.Model.Names(), make([]bool, n), true
	d.fallback = msgs.Fallback{Joints: d.named.Name, Resting: d.Resting, Damping: vector(), Stale: vector()}
	d.tip, d.perMass, d.still = robot.NewTip(x.Model, x.Settings.Tip), vector(), vector()
	d.Retune(x, x.Settings, x.Start())
}

// Retune takes other settings for the same robot, and goes on where it was.
func (d *Drive) Retune(x *experiment.Experiment, s *control.Settings, e *control.Estimator) {
	if s.MinNorm { // the paper's law cannot hold a robot still
		s = s.WithGains(s.Kp, s.Kd, s.Filter)
		s.MinNorm = false
	}
	mover := control.NewController(x.Model, s)
	if d.Mover != nil {
		mover.Velocity = d.Mover.Velocity
	}
	d.Experiment, d.Mover, d.States.Timeout = x, mover, nodes.Seconds(x.Timeout())
	d.fallback.EffortLimit, d.fallback.EffortRate = s.EffortLimit, s.EffortRate
	d.fallback.Timeout, d.fallback.RideThrough = x.Timeout(), x.Config.Safety.RideThrough
	d.Use(e)
}

// Use takes the model for holds and for the safe command.
func (d *Drive) Use(e *control.Estimator) {
	if e.Kind != control.Structured {
		e = nil
	}
	d.Mover.Use(e)
	d.Theta = e.Theta(d.Experiment.Model)
}

// InForce is the command that the next has to continue, or nil.
func (d *Drive) InForce() []float64 {
	if d.Unlimited {
		return nil
	}
	return d.Command
}

// Send publishes a controller's latest command.
func (d *Drive) Send(c *control.Controller) {
	copy(d.Command, c.Command())
	for i, j := range d.Experiment.Order {
		d.array.Data[i] = d.Command[j]
	}
	d.named.Stamp, d.named.Effort = d.States.Stamp, d.Command
	d.publish(d.codec.Encode(d.message()))
	d.sent, d.Unlimited = d.Steady(), false
	d.Echoes.Expect()
}

// Relay sends Torque as a command, inside the limits, and leaves the whole torque there.
func (d *Drive) Relay(elapsed float64) {
	d.Mover.Follow(d.Command)
	d.Mover.Relay(d.States.Q, elapsed, d.Torque)
	d.Send(d.Mover)
}
