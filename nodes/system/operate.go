package system

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"pss_control/config"
	"pss_control/experiment"
	"pss_control/msgs"
	"pss_control/nodes"
	"pss_control/nodes/bus"
	"pss_control/nodes/controller"
	"pss_control/nodes/link"
	"pss_control/nodes/recorder"
)

const (
	// warmUp is how long the nodes run before the rig is started, so that they have found each other.
	warmUp = time.Second
	// closingHold is how long the robot is held after its last motion.
	closingHold = 500 * time.Millisecond
	// How long a rig has to exit: after a job, when it may have a log to write, and after a failure.
	exitPatience, abortPatience = time.Minute, 10 * time.Second
)

// Rig is a program that is the robot.
type Rig struct {
	Command string
	// Messages gets the program's standard error.
	Messages io.Writer
	// Watch, unless nil, may add its own subscriptions to the bus.
	Watch func(*bus.Local)
}

// operation is the nodes of hardware.launch.py around a rig program. The bridge stands in
// for the watchdog: whatever ends this process closes the program's input, which applies the brakes.
type operation struct {
	bridge
	rig        Rig
	wire       *bus.Endpoint // the bridge's own node
	loop       *bus.Endpoint // the controller's
	started    []nodes.Node
	controller *controller.Controller
	recorder   *recorder.Recorder
	ctx        context.Context // the nodes'
	cancel     context.CancelFunc
	closeAt    time.Duration // when the job is done; 0 while that is not known
}

// Train runs the whole job on a rig, from first contact to the certificate, and returns the result directory.
func (r Rig) Train(ctx context.Context, c *config.Config) (directory string, err error) {
	if c.Result.Deploy != "" {
		return "", errors.New("result.deploy is for the launch files; use pss deploy")
	}
	o, err := r.start(ctx, c, "learner", "certifier")
	defer func() { err = errors.Join(err, o.close()) }()
	if err != nil {
		return "", err
	}
	bus.Receive(o.wire, nodes.PlanTopic, func(m *msgs.EpisodePlan) {
		if m.Kind == experiment.KindDone {
			o.closeAt = o.wire.Steady() + closingHold
		}
	})
	if err := o.operate(ctx); err != nil {
		return "", err
	}
	for stopped := false; !stopped && ctx.Err() == nil; { // the certificate needs no robot
		o.Advance(time.Second)
		o.Settle(ctx)
		stopped, err = o.Stopped()
	}
	return o.recorder.Directory, errors.Join(err, ctx.Err())
}

// start starts the recorder, those helpers and the controller. Close the operation even after an error.
func (r Rig) start(ctx context.Context, c *config.Config, helpers ...string) (*operation, error) {
	o := &operation{bridge: bridge{Driven: bus.NewDriven()}, rig: r}
	ctx, o.cancel = context.WithCancel(ctx)
	o.ctx = ctx
	c = c.Clone()
	c.Safety.Simulated, c.Safety.AutoStart, c.Result.Exit = false, true, true
	if c.Safety.DryRun || c.Reference.FromTopic {
		return o, errors.New("safety.dry_run and reference.from_topic need ROS; see the launch files")
	}
	if r.Watch != nil {
		r.Watch(o.Rest)
	}
	for _, kind := range append([]string{"recorder"}, helpers...) {
		n, err := start(ctx, kind, o.Rest.Node("", kind), c, nodes.Venue{Repeatable: true})
		if err != nil {
			return o, err
		}
		o.started = append(o.started, n)
	}
	o.wire, o.loop = o.Loop.Node("", "bridge"), o.Loop.Node("", "controller")
	n, err := start(ctx, "controller", o.loop, c, nodes.Venue{Repeatable: true})
	if err != nil {
		return o, err
	}
	o.started = append(o.started, n)
	o.controller, o.recorder = n.(*controller.Controller), o.started[0].(*recorder.Recorder)

	names, order := o.controller.Experiment.Model.Names(), o.controller.Experiment.Order
	o.state.Name, o.command, o.verdict = names, make([]float64, len(names)), o.judge
	o.publish = bus.Publish[*msgs.JointState](o.wire, nodes.StateTopic(c))
	nodes.ReceiveCommands(&nodes.Base{Bus: o.wire, Parameters: c}, nodes.CommandTopic(c),
		func() ([]string, []int) { return names, order },
		func(command []float64, _ int64) { copy(o.command, command) })
	return o, nil
}

// operate runs the rig from its start to its exit.
func (o *operation) operate(ctx context.Context) (err error) {
	for range warmUp / nodes.StatusPeriod {
		o.Advance(nodes.StatusPeriod)
		o.Settle(ctx)
	}
	if _, err := o.Stopped(); err != nil || ctx.Err() != nil {
		return errors.Join(err, ctx.Err())
	}
	o.program, err = link.Start(o.rig.Command, o.state.Name, o.controller.Experiment.Config.Robot.Locked, o.rig.Messages)
	if err != nil {
		return err
	}
	err = o.serve(ctx)
	patience := exitPatience
	if err != nil {
		patience = abortPatience
	}
	exit := o.program.Close(patience)
	if errors.Is(err, link.ErrEnded) && exit != nil {
		err, exit = fmt.Errorf("%w: %w", err, exit), nil
	}
	if exit != nil {
		o.wire.Log(bus.Warn, exit.Error())
	}
	if err != nil && !errors.Is(err, ErrHalted) {
		o.controller.Abort(err)
	}
	o.Advance(0)
	o.loop.Kill()
	return err
}

// judge ends the job at any fault, since nobody is there to arm the controller again.
func (o *operation) judge() (done bool, err error) {
	stopped, err := o.Stopped()
	if err != nil {
		return true, err
	}
	if stopped && o.closeAt == 0 { // the result is written
		o.closeAt = o.wire.Steady() + closingHold
	}
	if cause := o.controller.Stuck(); cause != nil {
		return true, fmt.Errorf("%w: %w", ErrHalted, cause)
	}
	return o.closeAt > 0 && o.wire.Steady() >= o.closeAt, nil
}

// close lets the recorder have all that was sent, and ends the nodes.
func (o *operation) close() (err error) {
	o.cancel()
	o.Advance(0)
	o.Settle(o.ctx)
	for _, n := range slices.Backward(o.started) {
		err = errors.Join(err, n.Close())
	}
	return err
}
