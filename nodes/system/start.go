// Package system wires the nodes: each alone for ROS, or all in one process, around the simulator or a rig program.
package system

import (
	"context"
	"fmt"

	"pss_control/config"
	"pss_control/nodes"
	"pss_control/nodes/bus"
	"pss_control/nodes/certifier"
	"pss_control/nodes/controller"
	"pss_control/nodes/learner"
	"pss_control/nodes/listener"
	"pss_control/nodes/recorder"
	"pss_control/nodes/simulator"
	"pss_control/nodes/watchdog"
)

// Start declares a node of that kind, one of config.Nodes, on a bus.
func Start(kind string, b bus.Bus, c *config.Config) (nodes.Node, error) {
	return start(context.Background(), kind, b, c, nodes.Venue{})
}

func start(ctx context.Context, kind string, b bus.Bus, c *config.Config, v nodes.Venue) (nodes.Node, error) {
	n := nodes.NewBase(ctx, b, c, v)
	switch kind {
	case "controller":
		return controller.New(n)
	case "learner":
		return learner.New(n), nil
	case "certifier":
		return certifier.New(n), nil
	case "recorder":
		return recorder.New(n)
	case "watchdog":
		return watchdog.New(n)
	case "listener":
		return listener.New(n), nil
	case "simulator":
		return simulator.New(n)
	}
	return nil, fmt.Errorf("no node is called %q", kind)
}
