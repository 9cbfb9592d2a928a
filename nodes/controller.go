package nodes

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"pss_control/commission"
	"pss_control/config"
	"pss_control/control"
	"pss_control/experiment"
	"pss_control/msgs"
	"pss_control/nodes/bus"
	"pss_control/robot"
	"pss_control/urdf"
)

const statusPeriod = 100 * time.Millisecond

// controller answers each joint state with a torque. This file connects it. The safety state
// machine is in machine.go, the control loop in step.go, and what gives it work in job.go.
type controller struct {
	node
	*drive
	machine
	description *urdf.Robot
	trajectory  *msgs.JointTrajectory // the reference, if it came by topic
	// run names the experiment. samplesRun adds where the states come from.
	run, samplesRun string

	// settings are the experiment's, but for firstGains, which serve until others have been tried on the robot.
	settings   *control.Settings
	firstGains *commission.Gains
	weights    weights
	accepted   map[string]bool
	home       []float64 // where first contact found the robot

	guards       guards
	statusEchoes echoes
	recordsUntil time.Duration

	// sources ends with either training or deployment.
	sources    []source
	training   *training
	deployment *deployment

	current   *job
	origin    int64 // the stamp of the current job's time zero
	pilot     pilot
	keeper    keeper // or nil
	track     track
	restsFrom int64 // the stamp at which a hold has come to rest
	batch     batch

	publishSetup  func(*msgs.Setup)
	publishStatus func(*msgs.Status)
	publishLadder func(*msgs.Ladder)
	publishMotion func(*msgs.Motion)
	publishReport func(*msgs.MotionReport)
	showTool      func(*request)
	heartbeat     func(*msgs.Float64MultiArray)
	pulsed        time.Duration
	status        msgs.Status
}

func newController(n node) (*controller, error) {
	c := &controller{node: n, machine: machine{state: waiting}, run: fmt.Sprintf("%x", time.Now().UnixNano())}
	if n.venue.repeatable {
		c.run = fmt.Sprint(n.config.Seed)
	}
	c.drive = newDrive(&c.node)
	c.publishSetup, c.publishStatus = bus.Publish[*msgs.Setup](c, SetupTopic), bus.Publish[*msgs.Status](c, StatusTopic)
	if !n.config.Safety.DryRun {
		c.connect()
	}
	c.Serve("pss/start", c.onStart)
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
	c.heartbeat = bus.Publish[*msgs.Float64MultiArray](c, heartbeatTopic)
	c.batch.publish = bus.Publish[*msgs.Samples](c, SamplesTopic)
	c.publishLadder = bus.Publish[*msgs.Ladder](c, ladderTopic)
	c.publishMotion = bus.Publish[*msgs.Motion](c, MotionTopic)
	c.publishReport = bus.Publish[*msgs.MotionReport](c, ReportTopic)
	bus.Receive(c, stateTopic(c.config), c.onState)
	bus.Receive(c, EstimatorTopic, c.onWeights)
	bus.Receive(c, ReferenceTopic, c.onReference)
	if c.config.Result.Deploy != "" {
		bus.Receive(c, BoundTopic, func(m *msgs.Bound) { c.deployment.onBound(m) })
		c.showTool = toolDisplay(c)
		c.Serve("pss/recheck", func() (string, error) { return c.deployment.onRecheck() })
		serveAction(c)
	} else {
		bus.Receive(c, PlanTopic, c.onPlan)
	}
	// A latched subscription hears a stop from before our start; a best-effort one hears any publisher.
	bus.Receive(c, StopTopic, c.onEmergency)
	bus.Receive(c, bus.Topic{Name: StopTopic.Name, QoS: bus.QoS{BestEffort: true, Depth: 10}}, c.onEmergency)
	bus.Receive(c, takeoverTopic, func(*msgs.Bool) {
		c.raise(faultf(codeTakeover, "the controller stalled, and the watchdog sent the safe command"))
	})
	bus.Receive(c, recordingTopic, func(*msgs.Bool) { c.recordsUntil = c.Steady() + recorderTimeout })
	c.listenForRivals(c.config.Rig.CommandTopic, c.message(), &c.echoes)
	c.listenForRivals(StatusTopic.Name, &c.status, &c.statusEchoes)
	c.Serve("pss/stop", c.onStop)
	c.Serve("pss/disarm", c.onDisarm)
	c.Every(beat, c.onTick)
}

func (c *controller) listenForRivals(name string, kind msgs.Message, count *echoes) {
	topic := bus.Topic{Name: name, QoS: bus.QoS{BestEffort: true, Depth: 1}}
	c.Subscribe(topic, kind.Type(), func([]byte, int64) { count.hear(c.Steady()) })
}

// build makes the experiment, once its model and reference are known, and hands it to the other nodes.
func (c *controller) build(parameters *config.Config) (err error) {
	var x *experiment.Experiment
	var deployed *deployment
	switch {
	case parameters.Result.Deploy != "":
		x, deployed, err = newDeployment(c, parameters)
	case c.description == nil || parameters.Reference.FromTopic && c.trajectory == nil:
		c.config = parameters
		return nil
	case c.trajectory != nil:
		x, err = experiment.New(parameters, c.description, func(m *robot.Model) (*control.Reference, error) {
			return referenceOf(m, c.trajectory)
		})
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
	c.config, c.settings, c.deployment = parameters, x.Settings, deployed
	c.weights, c.accepted = weights{estimator: x.Start()}, map[string]bool{"": true}
	c.sources, c.guards = c.chooseSources(), c.chooseGuards()
	c.publishSetup(x.Setup(c.run))
	if c.state == waiting {
		c.enter(disarmed)
		if !parameters.Safety.AutoStart && !parameters.Safety.DryRun {
			c.Log(bus.Info, "disarmed; call the service pss/start to arm")
		}
	}
	return nil
}

func (c *controller) chooseSources() (sources []source) {
	if c.deployment != nil && !c.deployment.untried {
		return []source{c.deployment}
	}
	if c.x.MakesContact() {
		sources = append(sources, &firstContact{c: c})
	}
	if c.x.Fenced() && !c.x.Config.Given("control.rate") {
		sources = append(sources, &rateFinder{c: c})
	}
	if c.deployment != nil {
		return append(sources, newTrial(c), c.deployment)
	}
	c.training = &training{c: c, outset: byApproach}
	if c.venue.placed {
		c.training.outset = byPlacing
	}
	return append(sources, c.training)
}

// amend changes the experiment by what was found on the robot, away from the control loop, and tells the other
// nodes. The controller runs on first, if that is not nil, and else on the experiment's gains.
func (c *controller) amend(
	change func(*experiment.Experiment) (*experiment.Experiment, error), first *commission.Gains, then func(),
) {
	x, run := c.x, c.run
	var setup *msgs.Setup
	var err error
	c.Background(func() {
		x, err = change(x)
		if err == nil {
			setup = x.Setup(run)
		}
	}, func() {
		if err != nil {
			c.Stop(err)
			return
		}
		c.settings, c.firstGains = x.Settings, first
		if first != nil {
			c.settings = first.Apply(x.Settings)
		}
		if c.weights.hash == "" {
			c.weights.estimator = x.Start()
		}
		c.retune(x, c.settings, c.weights.estimator)
		c.publishSetup(setup)
		c.resume()
		then()
	})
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
	if strings.HasPrefix(name, "rig.") || slices.Contains([]string{"safety.dry_run", "robot.urdf", "result.deploy"}, name) {
		return c.node.Set(name, value)
	}
	if c.wasArmed() {
		return fmt.Errorf("%s is fixed once the controller has been armed, since data and certificate depend on it", name)
	}
	changed := c.config.Clone()
	if err := changed.Set(name, value); err != nil {
		return err
	}
	return c.build(changed)
}

func (c *controller) onPlan(m *msgs.EpisodePlan) {
	if c.training != nil {
		c.training.onPlan(m)
	}
}

func (c *controller) onReference(m *msgs.JointTrajectory) {
	trajectory := &msgs.JointTrajectory{}
	var codec msgs.Codec
	err := codec.Decode(slices.Clone(codec.Encode(m)), trajectory) // a deep copy
	switch {
	case err != nil:
	case c.deployment != nil:
		c.deployment.request(trajectory)
	case c.wasArmed():
		err = errors.New("the reference of an experiment is fixed once the controller has been armed; " +
			"deploy its result to follow others")
	default:
		previous := c.trajectory
		c.trajectory = trajectory
		err = c.build(c.config)
		if err != nil {
			c.trajectory = previous
		}
	}
	if err != nil {
		c.reject(err)
	}
}

// reject says why a reference is not followed. The fault that tripped a controller stays its status.
func (c *controller) reject(err error) {
	refusal := faultf(codeReference, "reference rejected: %v", err)
	c.Log(bus.Error, refusal.message)
	if c.state != safe && c.state != stopped {
		c.fault = *refusal
		c.report()
	}
}

// onWeights checks and hashes new weights away from the control loop, and swaps them in between two steps.
func (c *controller) onWeights(m *msgs.Estimator) {
	if c.x == nil {
		return
	}
	x, run, settings, message := c.x, c.run, c.settings, *m
	var w weights
	var hash string
	var err error
	c.Background(func() {
		w, err = parseWeights(x, &message)
		if err == nil {
			hash = settings.Hash(x.Model, w.estimator)
		}
	}, func() {
		if err != nil {
			c.raise(faultf(codeWeights, "new weights refused, and the old ones stay: %v", err))
		} else if run == c.run {
			c.takeWeights(w, hash)
		}
	})
}

func (c *controller) takeWeights(w weights, controllerHash string) {
	c.accepted[w.hash] = true
	if w.replaces(c.weights) {
		c.weights = w
		c.use(w.estimator)
		if j := c.current; j != nil && j.law != nil && j.learned {
			c.batch.flush()
			j.hash, c.batch.message.Controller = controllerHash, controllerHash
			j.law.Use(w.estimator)
		}
	}
	if c.current == nil {
		c.training.prepare()
	}
}

func (c *controller) name(joint int) string { return c.x.Model.Joints[joint].Name }

func (c *controller) report() {
	s := &c.status
	s.State, s.Code, s.Message = string(c.state), string(c.fault.code), c.fault.message
	s.Estimator, s.Number = c.weights.hash, c.batch.message.Number
	if c.current != nil && c.current.number > 0 {
		s.Number = c.current.number
	}
	if c.x != nil && c.states.cadence.median > 0 {
		s.Rate = 1 / c.states.cadence.median
	}
	c.publishStatus(s)
	c.statusEchoes.expect()
	s.Slack, s.Delay = 0, 0
}

func (c *controller) diagnose() (bus.Level, string, []msgs.KeyValue) {
	values := []msgs.KeyValue{
		pair("state", c.state), pair("rate", fmt.Sprintf("%.1f", c.status.Rate)), pair("estimator", c.weights.version),
	}
	switch {
	case c.fault.code == "":
		return bus.Info, string(c.state), values
	case c.state.active():
		return bus.Warn, c.fault.message, values
	}
	return bus.Error, c.fault.message, values
}

// Close ends the run, and leaves the safe command in force.
func (c *controller) Close() error {
	if c.commanding {
		c.finish(experiment.Interrupted)
		c.fallBack()
		if c.deployment != nil {
			c.deployment.disturbed()
		}
	}
	return c.node.Close()
}
