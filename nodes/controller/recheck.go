package controller

import (
	"errors"
	"fmt"

	"pss_control/commission"
	"pss_control/experiment"
	"pss_control/nodes/internal/fault"
)

// recheckStage is how far the check has come that this is still the result's robot.
type recheckStage uint8

const (
	toMove recheckStage = iota
	toJudge
	passed
)

func (d *deployment) arming() *fault.Fault {
	c := d.c
	if d.stage != toMove {
		return nil
	}
	x := c.Experiment
	sweep, err := commission.NewRecheck(x.Model, c.settings, x.Initial, x.Problem(nil).Load, x.Config.Safety.CheckEffort, c.States.Q)
	if err != nil {
		return fault.Newf(fault.Motor, "%v", err)
	}
	d.recheck = &job{kind: experiment.KindRecheck, outset: fromHere, pilot: sweep}
	return nil
}

// onRecheck is the service that checks the robot again, after which it takes motions again.
func (d *deployment) onRecheck() (string, error) {
	c := d.c
	switch {
	case c.Experiment.Config.Safety.CheckEffort == 0:
		return "", errors.New("safety.check_effort is 0, so the robot cannot be checked")
	case c.state != Holding:
		return "", fmt.Errorf("the controller is %s, and checks the robot only while it holds its position", c.state)
	case c.jobs() != source(d) || !d.idle():
		return "", errors.New("a motion or a check is under way; call again once the robot is at rest")
	}
	before := d.stage
	d.stage = toMove
	if refusal := d.arming(); refusal != nil {
		d.stage = before
		return "", refusal
	}
	d.revoked, d.made, c.fault = nil, nil, fault.Fault{}
	return "checking the robot, which moves a little for three seconds", nil
}
