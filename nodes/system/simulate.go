package system

import (
	"context"
	"errors"
	"slices"
	"time"

	"pss_control/config"
	"pss_control/nodes"
	"pss_control/nodes/bus"
	"pss_control/nodes/controller"
	"pss_control/nodes/recorder"
)

// Simulate runs the whole loop on an in-process bus, and returns the result directory.
// Watch, unless nil, may add its own subscriptions to the bus.
func Simulate(ctx context.Context, c *config.Config, watch func(*bus.Local)) (directory string, err error) {
	c = c.Clone()
	c.Safety.AutoStart, c.Result.Exit = true, true
	if c.Safety.DryRun || c.Result.Deploy != "" || c.Reference.FromTopic {
		return "", errors.New("safety.dry_run, result.deploy and reference.from_topic need ROS; see the launch files")
	}
	local := bus.NewLocal()
	if watch != nil {
		watch(local)
	}
	var started []nodes.Node
	defer func() {
		for _, n := range slices.Backward(started) {
			err = errors.Join(err, n.Close())
		}
	}()
	placed := c.Plant.Engine == "builtin" && c.Safety.Simulated
	for _, kind := range []string{"recorder", "controller", "learner", "certifier", "simulator"} {
		n, err := start(ctx, kind, local.Node("", kind), c, nodes.Venue{Repeatable: true, Placed: placed})
		if err != nil {
			return "", err
		}
		started = append(started, n)
	}
	// Nobody is there to arm a controller that has stopped, and does not go on by itself within a few seconds.
	const patience = 3
	control, halted := started[1].(*controller.Controller), 0
	for done := false; !done && err == nil; {
		done, err = local.Run(ctx, time.Second)
		halted++
		if control.Halted() == nil {
			halted = 0
		}
		if halted > patience && err == nil {
			err = control.Halted()
		}
	}
	return started[0].(*recorder.Recorder).Directory, err
}
