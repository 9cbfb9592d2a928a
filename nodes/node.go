// Package nodes holds the controller, learner, certifier, recorder, watchdog,
// listener and simulator. Each is written once, against bus.Bus.
package nodes

import (
	"context"
	"fmt"
	"time"

	"pss_control/config"
	"pss_control/control"
	"pss_control/experiment"
	"pss_control/msgs"
	"pss_control/nodes/bus"
	"pss_control/urdf"
)

// The package's own topics, relative to the namespace.
var (
	latched = bus.QoS{Latched: true, Depth: 1}

	SetupTopic     = bus.Topic{Name: "pss/setup", QoS: latched}
	PlanTopic      = bus.Topic{Name: "pss/plan", QoS: latched}
	EstimatorTopic = bus.Topic{Name: "pss/estimator", QoS: latched}
	MotionTopic    = bus.Topic{Name: "pss/motion", QoS: latched}
	StatusTopic    = bus.Topic{Name: "pss/status", QoS: latched}
	BoundTopic     = bus.Topic{Name: "pss/bound", QoS: bus.QoS{Latched: true, Depth: 4}}
	// SamplesTopic keeps the last 200 s, from which a restarted node catches up.
	SamplesTopic     = bus.Topic{Name: "pss/samples", QoS: bus.QoS{Latched: true, Depth: 4000}}
	FunnelTopic      = bus.Topic{Name: "pss/funnel", QoS: bus.QoS{Depth: 10}}
	StopTopic        = bus.Topic{Name: "pss/emergency_stop", QoS: latched}
	ReferenceTopic   = bus.Topic{Name: "pss/reference", QoS: bus.QoS{Depth: 1}}
	ReportTopic      = bus.Topic{Name: "pss/motion_report", QoS: bus.QoS{Latched: true, Depth: 100}}
	BrakeTopic       = bus.Topic{Name: "pss/brake", QoS: latched}
	ladderTopic      = bus.Topic{Name: "pss/ladder", QoS: latched}
	recordingTopic   = bus.Topic{Name: "pss/recording", QoS: bus.QoS{Depth: 1}}
	fallbackTopic    = bus.Topic{Name: "pss/fallback", QoS: bus.QoS{BestEffort: true, Depth: 1}}
	heartbeatTopic   = bus.Topic{Name: "pss/heartbeat", QoS: bus.QoS{BestEffort: true, Depth: 1}}
	takeoverTopic    = bus.Topic{Name: "pss/takeover", QoS: bus.QoS{Depth: 1}}
	diagnosticsTopic = bus.Topic{Name: "/diagnostics", QoS: bus.QoS{Depth: 10}}
	descriptionTopic = bus.Topic{Name: "robot_description", QoS: latched}
)

// Node is a running node. Its methods are called as the bus's callbacks are: one at a time.
type Node interface {
	Config() *config.Config
	Set(name string, value any) error
	// Close ends the node in order. It may still publish.
	Close() error
}

// Start declares a node of that kind, one of config.Nodes, on a bus.
func Start(kind string, b bus.Bus, c *config.Config) (Node, error) {
	return start(context.Background(), kind, b, c, venue{})
}

// venue is how the nodes of one process are wired. Under ROS it is the zero value.
type venue struct {
	repeatable bool // the same inputs are to give the same bag
	placed     bool // the simulator puts the robot on the start of each run
}

func start(ctx context.Context, kind string, b bus.Bus, c *config.Config, v venue) (Node, error) {
	n := node{Bus: b, config: c, venue: v}
	n.ctx, n.cancel = context.WithCancel(ctx)
	switch kind {
	case "controller":
		return newController(n)
	case "learner":
		return newLearner(n), nil
	case "certifier":
		return newCertifier(n), nil
	case "recorder":
		return newRecorder(n)
	case "watchdog":
		return newWatchdog(n)
	case "listener":
		return newListener(n), nil
	case "simulator":
		return newSimulator(n)
	}
	return nil, fmt.Errorf("no node is called %q", kind)
}

// node is what all nodes share.
type node struct {
	bus.Bus
	config *config.Config
	venue  venue
	ctx    context.Context // ends background work on Close
	cancel context.CancelFunc
}

func (n *node) Config() *config.Config { return n.config }

func (n *node) Set(name string, _ any) error {
	return fmt.Errorf("%s is read at start; launch again to change it", name)
}

func (n *node) Close() error {
	n.cancel()
	return nil
}

func (n *node) logf(level bus.Level, format string, args ...any) {
	n.Log(level, fmt.Sprintf(format, args...))
}

// describe hands over the model: now from a file, or once from the topic robot_description.
func (n *node) describe(use func(*urdf.Robot) error) error {
	if n.config.Robot.URDF != "" {
		description, err := urdf.Load(n.config.Robot.URDF)
		if err != nil {
			return err
		}
		return use(description)
	}
	n.Log(bus.Info, "waiting for the model on robot_description")
	received := false
	bus.Receive(n, descriptionTopic, func(m *msgs.String) {
		if received {
			return
		}
		description, err := urdf.Parse(m.Data, descriptionTopic.Name)
		received = true
		if err == nil {
			err = use(description)
		}
		if err != nil {
			n.Stop(err)
		}
	})
	return nil
}

// diagnostics reports on /diagnostics once a second. All robots share that topic, so the name carries the namespace.
func (n *node) diagnostics(report func() (bus.Level, string, []msgs.KeyValue)) {
	publish, name := bus.Publish[*msgs.DiagnosticArray](n, diagnosticsTopic), n.NodeName()
	n.Every(time.Second, func() {
		level, message, values := report()
		publish(&msgs.DiagnosticArray{
			Header: msgs.Header{Stamp: n.Now()},
			Status: []msgs.DiagnosticStatus{{Level: uint8(level), Name: "pss_control: " + name, Message: message, Values: values}},
		})
	})
}

func pair(key string, value any) msgs.KeyValue {
	return msgs.KeyValue{Key: key, Value: fmt.Sprint(value)}
}

func seconds(s float64) time.Duration { return time.Duration(s*1e9 + 0.5) }

// weights is the estimator in use.
type weights struct {
	estimator *control.Estimator
	hash      string // of its JSON; empty before any was published
	version   uint32
}

// parseWeights accepts only weights that are whole, finite and made for the robot.
func parseWeights(x *experiment.Experiment, m *msgs.Estimator) (weights, error) {
	if x.Config.Result.Deploy != "" {
		return weights{}, fmt.Errorf("a deployed controller keeps the weights of %s", x.Config.Result.Deploy)
	}
	if control.Hash(m.JSON) != m.SHA256 {
		return weights{}, fmt.Errorf("version %d is corrupt: its hash does not match", m.Version)
	}
	e, err := control.ParseEstimator(m.JSON, x.Model)
	return weights{e, m.SHA256, m.Version}, err
}

// replaces reports whether w follows the weights in use. A restarted learner repeats old versions.
func (w weights) replaces(old weights) bool { return w.version >= old.version && w.hash != old.hash }
