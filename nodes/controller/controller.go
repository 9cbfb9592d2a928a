// Package controller is the node that answers each joint state with a torque.
package controller

import (
	"fmt"
	"time"

	"pss_control/commission"
	"pss_control/control"
	"pss_control/experiment"
	"pss_control/msgs"
	"pss_control/nodes"
	"pss_control/nodes/bus"
	"pss_control/nodes/internal/drive"
	"pss_control/nodes/internal/fault"
	"pss_control/urdf"
)

// Controller answers each joint state with a torque. This file connects it. The safety state
// machine is in machine.go, the control loop in step.go, and what gives it work in job.go and course.go.
type Controller struct {
	nodes.Base
	*drive.Drive
	machine
	description *urdf.Robot
	trajectory  *msgs.JointTrajectory // the reference, if it came by topic
	// run names the experiment. samplesRun adds where the states come from.
	run, samplesRun string

	// settings are the experiment's, but for firstGains, which serve until others have been tried on the robot.
	settings   *control.Settings
	firstGains *commission.Gains
	weights    nodes.Weights
	accepted   map[string]bool
	home       []float64 // where first contact found the robot

	guards       guards
	statusEchoes drive.Echoes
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
	publishMotion func(*msgs.MotionRequest)
	publishReport func(*msgs.MotionReport)
	publishHeld   func(*msgs.Samples)
	showTool      func(*request)
	heartbeat     func(*msgs.Float64MultiArray)
	pulsed        time.Duration
	status        msgs.Status
}

// New declares the controller on its bus.
func New(n nodes.Base) (*Controller, error) {
	c := &Controller{Base: n, machine: machine{state: Waiting}, run: fmt.Sprintf("%x", time.Now().UnixNano())}
	if n.Venue.Repeatable {
		c.run = fmt.Sprint(n.Parameters.Seed)
	}
	c.Drive = drive.New(&c.Base)
	c.publishSetup, c.publishStatus = bus.Publish[*msgs.Setup](c, nodes.SetupTopic), bus.Publish[*msgs.Status](c, nodes.StatusTopic)
	if !n.Parameters.Safety.DryRun {
		c.connect()
	}
	c.Serve("pss/start", c.onStart)
	c.Every(nodes.StatusPeriod, c.report)
	c.Diagnose(c.diagnose)
	if n.Parameters.Result.Deploy != "" {
		return c, c.build(n.Parameters)
	}
	return c, c.Describe(func(description *urdf.Robot) error {
		c.description = description
		return c.build(c.Parameters)
	})
}

func (c *Controller) connect() {
	c.heartbeat = bus.Publish[*msgs.Float64MultiArray](c, nodes.HeartbeatTopic)
	c.batch.publish = bus.Publish[*msgs.Samples](c, nodes.SamplesTopic)
	c.publishLadder = bus.Publish[*msgs.Ladder](c, nodes.LadderTopic)
	c.publishMotion = bus.Publish[*msgs.MotionRequest](c, nodes.MotionTopic)
	c.publishReport = bus.Publish[*msgs.MotionReport](c, nodes.ReportTopic)
	bus.Receive(c, nodes.StateTopic(c.Parameters), c.onState)
	bus.Receive(c, nodes.EstimatorTopic, c.onWeights)
	bus.Receive(c, nodes.ReferenceTopic, c.onReference)
	if c.Parameters.Result.Deploy != "" {
		bus.Receive(c, nodes.BoundTopic, func(m *msgs.Bound) { c.deployment.onBound(m) })
		bus.Receive(c, nodes.PayloadTopic, func(m *msgs.Float64) { c.deployment.onPayload(m) })
		c.publishHeld = bus.Publish[*msgs.Samples](c, nodes.HeldTopic)
		c.showTool = toolDisplay(c)
		c.Serve("pss/recheck", func() (string, error) { return c.deployment.onRecheck() })
		serveAction(c)
	} else {
		bus.Receive(c, nodes.PlanTopic, c.onPlan)
	}
	// A latched subscription hears a stop from before our start; a best-effort one hears any publisher.
	bus.Receive(c, nodes.StopTopic, c.onEmergency)
	bus.Receive(c, bus.Topic{Name: nodes.StopTopic.Name, QoS: bus.QoS{BestEffort: true, Depth: 10}}, c.onEmergency)
	bus.Receive(c, nodes.TakeoverTopic, func(*msgs.Bool) {
		c.raise(fault.Newf(fault.Takeover, "the controller stalled, and the watchdog sent the safe command"))
	})
	bus.Receive(c, nodes.RecordingTopic, func(*msgs.Bool) { c.recordsUntil = c.Steady() + recorderTimeout })
	c.listenForRivals(c.Parameters.Rig.CommandTopic, nodes.CommandType(c.Parameters), &c.Echoes)
	c.listenForRivals(nodes.StatusTopic.Name, c.status.Type(), &c.statusEchoes)
	c.Serve("pss/stop", c.onStop)
	c.Serve("pss/disarm", c.onDisarm)
	c.Every(drive.Beat, c.onTick)
}

func (c *Controller) listenForRivals(name, typeName string, count *drive.Echoes) {
	topic := bus.Topic{Name: name, QoS: bus.QoS{BestEffort: true, Depth: 1}}
	c.Subscribe(topic, typeName, func([]byte, int64) { count.Hear(c.Steady()) })
}

func (c *Controller) onPlan(m *msgs.EpisodePlan) {
	if c.training != nil {
		c.training.onPlan(m)
	}
}

func (c *Controller) name(joint int) string { return c.Experiment.Model.Joints[joint].Name }

// Close ends the run, and leaves the safe command in force.
func (c *Controller) Close() error {
	if c.commanding {
		c.finish(experiment.Interrupted)
		c.fallBack()
		if c.deployment != nil {
			c.deployment.disturbed()
		}
	}
	return c.Base.Close()
}
