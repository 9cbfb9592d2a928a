package controller

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"pss_control/commission"
	"pss_control/config"
	"pss_control/control"
	"pss_control/experiment"
	"pss_control/msgs"
	"pss_control/nodes"
	"pss_control/nodes/bus"
	"pss_control/nodes/internal/fault"
	"pss_control/nodes/internal/passage"
	"pss_control/robot"
)

// build makes the experiment, once its model and reference are known, and hands it to the other nodes.
func (c *Controller) build(parameters *config.Config) (err error) {
	var x *experiment.Experiment
	var deployed *deployment
	switch {
	case parameters.Result.Deploy != "":
		x, deployed, err = newDeployment(c, parameters)
	case c.description == nil || parameters.Reference.FromTopic && c.trajectory == nil:
		c.Parameters = parameters
		return nil
	case c.trajectory != nil:
		x, err = experiment.New(parameters, c.description, func(m *robot.Model) (*control.Reference, error) {
			return passage.Reference(m, c.trajectory)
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
	if c.Experiment != nil {
		c.run += "+"
	}
	c.Prepare(x)
	c.Parameters, c.settings, c.deployment = parameters, x.Settings, deployed
	c.weights, c.accepted = nodes.Weights{Estimator: x.Start()}, map[string]bool{"": true}
	c.sources, c.guards = c.chooseSources(), c.chooseGuards()
	c.publishSetup(x.Setup(c.run))
	if c.state == Waiting {
		c.enter(Disarmed)
		if !parameters.Safety.AutoStart && !parameters.Safety.DryRun {
			c.Log(bus.Info, "disarmed; call the service pss/start to arm")
		}
	}
	return nil
}

func (c *Controller) chooseSources() (sources []source) {
	if c.deployment != nil && !c.deployment.untried {
		return []source{c.deployment}
	}
	if c.Experiment.MakesContact() {
		sources = append(sources, &firstContact{c: c})
	}
	if c.Experiment.Fenced() && !c.Experiment.Config.Given("control.rate") {
		sources = append(sources, &rateFinder{c: c})
	}
	if c.deployment != nil {
		return append(sources, newTrial(c), c.deployment)
	}
	c.training = &training{c: c, outset: byApproach}
	if c.Venue.Placed {
		c.training.outset = byPlacing
	}
	return append(sources, c.training)
}

// amend changes the experiment by what was found on the robot, away from the control loop, and tells the other
// nodes. The controller runs on first, if that is not nil, and else on the experiment's gains.
func (c *Controller) amend(
	change func(*experiment.Experiment) (*experiment.Experiment, error), first *commission.Gains, then func(),
) {
	x, run := c.Experiment, c.run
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
		if c.weights.Hash == "" {
			c.weights.Estimator = x.Start()
		}
		c.Retune(x, c.settings, c.weights.Estimator)
		c.publishSetup(setup)
		c.resume()
		then()
	})
}

// Config shows the derived values too.
func (c *Controller) Config() *config.Config {
	if c.Experiment != nil {
		return c.Experiment.Config
	}
	return c.Parameters
}

// Set changes the experiment, until the controller is first armed.
func (c *Controller) Set(name string, value any) error {
	if strings.HasPrefix(name, "rig.") || slices.Contains([]string{"safety.dry_run", "robot.urdf", "result.deploy"}, name) {
		return c.Base.Set(name, value)
	}
	if c.wasArmed() {
		return fmt.Errorf("%s is fixed once the controller has been armed, since data and certificate depend on it", name)
	}
	changed := c.Parameters.Clone()
	if err := changed.Set(name, value); err != nil {
		return err
	}
	return c.build(changed)
}

func (c *Controller) onReference(m *msgs.JointTrajectory) {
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
		err = c.build(c.Parameters)
		if err != nil {
			c.trajectory = previous
		}
	}
	if err != nil {
		c.reject(err)
	}
}

// reject says why a reference is not followed. The fault that tripped a controller stays its status.
func (c *Controller) reject(err error) {
	refusal := fault.Newf(fault.Reference, "reference rejected: %v", err)
	c.Log(bus.Error, refusal.Message)
	if c.state != Safe && c.state != Stopped {
		c.fault = *refusal
		c.report()
	}
}
