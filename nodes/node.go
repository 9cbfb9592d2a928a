// Package nodes holds what all nodes share: their topics, and the Base and Follower that they are built on.
// Each node has a package below this one, and is written once, against bus.Bus. Package system wires them.
package nodes

import (
	"context"
	"fmt"
	"time"

	"pss_control/config"
	"pss_control/msgs"
	"pss_control/nodes/bus"
	"pss_control/urdf"
)

// Node is a running node. Its methods are called as the bus's callbacks are: one at a time.
type Node interface {
	Config() *config.Config
	Set(name string, value any) error
	// Close ends the node in order. It may still publish.
	Close() error
}

// Venue is how the nodes of one process are wired. Under ROS it is the zero value.
type Venue struct {
	Repeatable bool // the same inputs are to give the same bag
	Placed     bool // the simulator puts the robot on the start of each run
}

// Base is what all nodes share.
type Base struct {
	bus.Bus
	Parameters *config.Config
	Venue      Venue
	Context    context.Context // ends background work on Close
	cancel     context.CancelFunc
}

// NewBase returns the base of a node whose background work also ends with that context.
func NewBase(ctx context.Context, b bus.Bus, c *config.Config, v Venue) Base {
	ctx, cancel := context.WithCancel(ctx)
	return Base{Bus: b, Parameters: c, Venue: v, Context: ctx, cancel: cancel}
}

// Config implements Node.
func (n *Base) Config() *config.Config { return n.Parameters }

// Set implements Node, and refuses every change.
func (n *Base) Set(name string, _ any) error {
	return fmt.Errorf("%s is read at start; launch again to change it", name)
}

// Close implements Node.
func (n *Base) Close() error {
	n.cancel()
	return nil
}

// Logf writes one formatted line.
func (n *Base) Logf(level bus.Level, format string, args ...any) {
	n.Log(level, fmt.Sprintf(format, args...))
}

// Describe hands over the model: now from a file, or once from the topic robot_description.
func (n *Base) Describe(use func(*urdf.Robot) error) error {
	if n.Parameters.Robot.URDF != "" {
		description, err := urdf.Load(n.Parameters.Robot.URDF)
		if err != nil {
			return err
		}
		return use(description)
	}
	n.Log(bus.Info, "waiting for the model on robot_description")
	received := false
	bus.Receive(n, DescriptionTopic, func(m *msgs.String) {
		if received {
			return
		}
		description, err := urdf.Parse(m.Data, DescriptionTopic.Name)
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

// Diagnose reports on /diagnostics once a second. All robots share that topic, so the name carries the namespace.
func (n *Base) Diagnose(report func() (bus.Level, string, []msgs.KeyValue)) {
	publish, name := bus.Publish[*msgs.DiagnosticArray](n, diagnosticsTopic), n.NodeName()
	n.Every(time.Second, func() {
		level, message, values := report()
		publish(&msgs.DiagnosticArray{
			Header: msgs.Header{Stamp: n.Now()},
			Status: []msgs.DiagnosticStatus{{Level: uint8(level), Name: "pss_control: " + name, Message: message, Values: values}},
		})
	})
}

// Pair is one value of a diagnostic status.
func Pair(key string, value any) msgs.KeyValue {
	return msgs.KeyValue{Key: key, Value: fmt.Sprint(value)}
}

// Seconds rounds a time to the nanosecond.
func Seconds(s float64) time.Duration { return time.Duration(s*1e9 + 0.5) }
