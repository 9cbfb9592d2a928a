package controller

import (
	"pss_control/nodes/internal/fault"
	"pss_control/trace"
)

// These methods serve a program that runs the controller in its own process, with nobody there to arm it again.

// Run names the experiment.
func (c *Controller) Run() string { return c.run }

// Halted returns the fault that keeps the controller from moving the robot, or nil.
func (c *Controller) Halted() error {
	if c.state.active() || c.fault.Code == "" {
		return nil
	}
	cause := c.fault
	return &cause
}

// Stuck returns the fault after which a real robot's job cannot go on, or nil.
// It does go on after a short gap in the states, and a deployment after a refusal.
func (c *Controller) Stuck() error {
	goesOn := c.fault.Code == "" || c.riding() || c.deployment != nil && c.state.active()
	if goesOn && !c.Braked {
		return nil
	}
	cause := c.fault
	return &cause
}

// Abort stops the robot, for a reason that the controller cannot see.
func (c *Controller) Abort(why error) { c.raise(fault.Newf(fault.Stopped, "%v", why)) }

// Idle reports whether a deployed controller would take up a trajectory at once.
func (c *Controller) Idle() bool { return c.deployment.idle() }

// FitsRig says why a deployed result is not for a real robot, if that is so.
func (c *Controller) FitsRig() error {
	if refusal := c.deployment.refuseSimulated(trace.Rig); refusal != nil {
		return refusal
	}
	return nil
}
