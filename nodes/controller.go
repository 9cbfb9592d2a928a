package nodes

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"pss_control/config"
	"pss_control/control"
	"pss_control/experiment"
	"pss_control/msgs"
	"pss_control/nodes/bus"
	"pss_control/result"
	"pss_control/robot"
	"pss_control/urdf"
)

const statusPeriod = 100 * time.Millisecond

// The controller's states.
const (
	waiting     = "waiting"  // for the model or the reference
	disarmed    = "disarmed" // sends nothing
	checking    = "checking"
	holding     = "holding"
	approaching = "approaching"
	running     = "running"
	safe        = "safe"
	stopped     = "stopped" // by the emergency stop
)

// The stable names of the controller's own faults and refusals.
const (
	codeStopped   = "stopped"
	codeFence     = "fence"
	codeMotor     = "motor_check"
	codeWeights   = "weights_refused"
	codeReference = "reference_refused"
	codeTakeover  = "watchdog_took_over"
	codeNotFinite = "not_finite"
	codeWithdrawn = "certificate_withdrawn"
)

// controller answers each joint state with a torque. This file connects it; step.go is the control loop.
type controller struct {
	node
	*drive
	description *urdf.Robot
	trajectory  *msgs.JointTrajectory // the reference, if it came by topic
	run         string

	state              string
	fault              fault
	faultAt            time.Duration
	commanding         bool // once armed, the rig holds our last torque, so we must go on
	checked, mistrusts bool // the motor check passed; it failed
	emergency          bool

	law      *control.Controller
	weights  weights
	accepted map[string]bool
	check    *control.MotorCheck
	track    track
	next     *job // what runs next, once ready
	current  *job
	batch    batch
	deployed deployment

	publishSetup  func(*msgs.Setup)
	publishStatus func(*msgs.Status)
	heartbeat     func(*msgs.Float64MultiArray)
	pulse         msgs.Float64MultiArray
	pulsed        time.Duration
	status        msgs.Status
}

func newController(n node) (*controller, error) {
	c := &controller{node: n, state: waiting, run: fmt.Sprint(n.config.Seed)}
	if !n.placed {
		c.run = fmt.Sprintf("%x", time.Now().UnixNano())
	}
	c.drive = newDrive(&c.node)
	c.publishSetup, c.publishStatus = bus.Publish[*msgs.Setup](c, SetupTopic), bus.Publish[*msgs.Status](c, StatusTopic)
	if !n.config.Safety.DryRun {
		c.connect()
	}
	c.Serve("pss/start", c.arm)
	c.Every(statusPeriod, c.report)
	c.diagnostics(c.diagnose)
	if n.config.Result.Deploy != "" {
		return c, c.build(n.config)
	}
	return c, c.describe(func(description *urdf.Robot) error {
		c.description = description
		return c.build(c.config)
	})
}

func (c *controller) connect() {
	c.heartbeat, c.batch.publish = bus.Publish[*msgs.Float64MultiArray](c, heartbeatTopic), bus.Publish[*msgs.Samples](c, SamplesTopic)
	c.deployed.publish = bus.Publish[*msgs.Motion](c, MotionTopic)
	bus.Receive(c, stateTopic(c.config), c.onState)
	bus.Receive(c, PlanTopic, c.onPlan)
	bus.Receive(c, EstimatorTopic, c.onWeights)
	bus.Receive(c, ReferenceTopic, c.onReference)
	if c.config.Result.Deploy != "" {
		bus.Receive(c, BoundTopic, c.onBound)
	}
	// A latched subscription hears a stop from before our start; a best-effort one hears any publisher.
	bus.Receive(c, StopTopic, c.onEmergency)
	bus.Receive(c, bus.Topic{Name: StopTopic.Name, QoS: bus.QoS{BestEffort: true, Depth: 10}}, c.onEmergency)
	bus.Receive(c, takeoverTopic, func(*msgs.Bool) {
		c.trip(faultf(codeTakeover, "the controller stalled, and the watchdog sent the safe command"))
	})
	c.Serve("pss/stop", func() (string, error) {
		if c.trip(faultf(codeStopped, "stopped on request; call pss/start to go on")); !c.commanding {
			return "not armed", nil
		}
		return "sending the safe command", nil
	})
	c.Every(beat, c.onTick)
}

// build makes the experiment, once its model and reference are known, and hands it to the other nodes.
func (c *controller) build(parameters *config.Config) (err error) {
	var x *experiment.Experiment
	switch {
	case parameters.Result.Deploy != "":
		x, err = result.Deploy(parameters)
	case c.description == nil || parameters.Reference.FromTopic && c.trajectory == nil:
		c.config = parameters
		return nil
	case c.trajectory != nil:
		x, err = experiment.New(parameters, c.description, func(m *robot.Model) (*control.Reference, error) { return interpolate(m, c.trajectory, nil) })
	default:
		x, err = experiment.New(parameters, c.description, nil)
	}
	if err != nil {
		return err
	}
	for _, note := range x.Notes() {
		c.Log(bus.Warn, note)
	}
	if c.x != nil {
		c.run += "+"
	}
	c.prepare(x)
	c.config, c.law, c.weights, c.accepted, c.next = parameters, control.NewController(x.Model, x.Settings), weights{estimator: x.Start()}, map[string]bool{"": true}, nil
	c.publishSetup(x.Setup(c.run))
	if c.state == waiting {
		if c.enter(disarmed); !parameters.Safety.AutoStart && !parameters.Safety.DryRun {
			c.Log(bus.Info, "disarmed; call the service pss/start to arm")
		}
	}
	return nil
}

// Config shows the derived values too.
func (c *controller) Config() *config.Config {
	if c.x != nil {
		return c.x.Config
	}
	return c.config
}

// Set changes the experiment, until the controller is first armed.
func (c *controller) Set(name string, value any) error {
	if strings.HasPrefix(name, "rig.") || name == "safety.dry_run" || name == "robot.urdf" || name == "result.deploy" {
		return c.node.Set(name, value)
	}
	if c.commanding {
		return fmt.Errorf("%s is fixed once the controller has been armed, since data and certificate depend on it", name)
	}
	changed := c.config.Clone()
	if err := changed.Set(name, value); err != nil {
		return err
	}
	return c.build(changed)
}

// arm is the start service.
func (c *controller) arm() (string, error) {
	switch {
	case c.config.Safety.DryRun:
		return "", errors.New("this is a dry run, which never commands")
	case c.emergency:
		return "", fmt.Errorf("the emergency stop is latched; publish false on %s first", StopTopic.Name)
	case c.x == nil:
		return "", errors.New("waiting for the model on robot_description, or for the reference on pss/reference")
	case c.state != disarmed && c.state != safe:
		return "already armed", nil
	case (c.fault.code == codeSecondSource || c.fault.code == codeClock) && c.Steady()-c.faultAt < time.Second:
		return "", &c.fault
	case !c.states.fresh():
		return "", c.states.silence()
	}
	if share := c.x.Config.Safety.CheckEffort; !c.checked && share > 0 && !c.x.Config.Safety.Simulated {
		check, err := control.NewMotorCheck(c.x.Model, c.x.Settings, c.weights.estimator.Theta(c.x.Model), share, c.states.q)
		if err != nil {
			return "", err
		}
		c.check, c.track.origin, c.commanding, c.fault = check, c.states.stamp, true, fault{}
		c.enter(checking)
		return "armed; checking the motors", nil
	}
	c.commanding, c.fault = true, fault{}
	c.hold(control.Rest(c.states.q))
	return "armed", nil
}

func (c *controller) onEmergency(m *msgs.Bool) {
	if m.Data && !c.emergency {
		c.trip(faultf(codeStopped, "emergency stop; publish false on %s, then call pss/start", StopTopic.Name))
		c.enter(stopped)
	} else if !m.Data && c.emergency {
		c.enter(map[bool]string{true: safe, false: disarmed}[c.commanding])
	}
	c.emergency = m.Data
}

// onWeights checks new weights away from the control loop, and swaps them in between two steps.
func (c *controller) onWeights(m *msgs.Estimator) {
	if c.x == nil {
		return
	}
	x, message := c.x, *m
	var w weights
	var hash string
	var err error
	c.Background(func() {
		if w, err = parseWeights(x, &message); err == nil {
			hash = x.Settings.Hash(x.Model, w.estimator)
		}
	}, func() {
		if err != nil {
			c.complain(faultf(codeWeights, "new weights refused, and the old ones stay: %v", err))
		} else if c.accepted[w.hash] = true; x == c.x && w.replaces(c.weights) {
			c.weights = w
			if c.use(w.estimator); c.current != nil && c.current.learned {
				c.batch.flush()
				c.batch.message.Controller = hash
				c.law.Use(w.estimator)
			}
		}
	})
}

// complain reports a fault, once.
func (c *controller) complain(f *fault) {
	if c.faultAt = c.Steady(); *f != c.fault {
		c.fault = *f
		c.Log(bus.Error, f.message)
	}
}

func (c *controller) enter(state string) {
	if c.state != state {
		c.state = state
		c.report()
	}
}

func (c *controller) report() {
	s := &c.status
	s.State, s.Code, s.Message, s.Estimator, s.Number = c.state, c.fault.code, c.fault.message, c.weights.hash, c.batch.message.Number
	if c.x != nil && c.states.period > 0 {
		s.Rate = 1 / c.states.period
	}
	c.publishStatus(s)
	s.Slack, s.Delay = 0, 0
}

func (c *controller) diagnose() (bus.Level, string, []msgs.KeyValue) {
	values := []msgs.KeyValue{pair("state", c.state), pair("rate", fmt.Sprintf("%.1f", c.status.Rate)), pair("estimator", c.weights.version)}
	switch {
	case c.fault.code != "" && (c.state == safe || c.state == stopped || c.state == disarmed):
		return bus.Error, c.fault.message, values
	case c.fault.code != "":
		return bus.Warn, c.fault.message, values
	}
	return bus.Info, c.state, values
}

// Close ends the run, and leaves the safe command in force.
func (c *controller) Close() error {
	if c.commanding && !c.placed {
		c.finish(experiment.Interrupted)
		c.safe(!c.mistrusts)
	}
	return c.node.Close()
}
