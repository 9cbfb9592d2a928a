package controller

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"pss_control/experiment"
	"pss_control/msgs"
	"pss_control/nodes"
	"pss_control/nodes/bus"
	"pss_control/nodes/internal/fault"
	"pss_control/recording"
	"pss_control/trace"
)

// State is the controller's place in the safety state machine, as pss/status publishes it.
type State string

const (
	Waiting     State = "waiting"  // for the model or the reference
	Disarmed    State = "disarmed" // sends nothing
	Holding     State = "holding"
	Approaching State = "approaching" // the start of a job
	Checking    State = "checking"    // a pilot has the robot: first contact, the gain ladder or the recheck
	Running     State = "running"
	Safe        State = "safe"    // after a fault
	Stopped     State = "stopped" // by the emergency stop
)

// transitions holds all that can follow each state, besides the emergency stop.
var transitions = map[State][]State{
	Waiting:     {Disarmed},
	Disarmed:    {Holding},
	Holding:     {Approaching, Checking, Running, Safe, Disarmed},
	Approaching: {Checking, Running, Safe},
	Checking:    {Holding, Safe},
	Running:     {Holding, Safe},
	Safe:        {Holding, Disarmed},
	Stopped:     {Waiting, Disarmed, Safe},
}

// active reports whether the controller may move the robot.
func (s State) active() bool {
	return s == Holding || s == Approaching || s == Checking || s == Running
}

const (
	// quietTime is how long a fault that lingers or passes must have been absent.
	quietTime = 1100 * time.Millisecond
	// mostGaps in the states are ridden through while no job ends, unless gapMemory lies between them.
	mostGaps, gapMemory = 10, time.Minute
)

// machine is the state of the safety state machine.
type machine struct {
	state      State
	fault      fault.Fault
	faultAt    time.Duration
	commanding bool // once armed, the rig holds our last torque, so we must go on
	gaps       int
	gapAt      time.Duration
	// releaseAt is when the commands end, from a call of pss/disarm until the next arming. Otherwise it is 0.
	releaseAt time.Duration
}

// enter makes a transition. One that the table lacks is a bug, and ends the node with the safe command.
func (c *Controller) enter(next State) {
	if next == c.state {
		return
	}
	if next != Stopped && !slices.Contains(transitions[c.state], next) {
		c.Stop(fmt.Errorf("the controller cannot go from %s to %s", c.state, next))
		return
	}
	c.state = next
	c.report()
}

// raise reports a fault, and responds as the registry says. Of the faults that trip
// the controller the first counts, unless it was a mere gap, or a later one is the user's stop or needs the brakes.
func (c *Controller) raise(f *fault.Fault) {
	response := fault.Responses[f.Code]
	tripped := c.state == Safe || c.state == Stopped
	if !tripped || f.Code == fault.Stopped || response.Brakes && !c.Braked || response.Trips && c.riding() {
		c.complain(f)
	}
	c.faultAt = c.Steady()
	if !response.Trips || !c.commanding {
		return
	}
	if response.Brakes {
		c.Brake(true)
	}
	if tripped {
		return
	}
	if f.Code == fault.Stale {
		c.countGap()
	}
	if f.Code == fault.Takeover { // the watchdog's torque has acted in place of the latest of ours
		c.batch.drop()
	}
	c.fallBack()
	outcome := experiment.Interrupted
	if f.Code == fault.Fence {
		outcome = experiment.Fence
	}
	c.finish(outcome)
	c.jobs().disturbed()
	c.enter(Safe)
}

func (c *Controller) complain(f *fault.Fault) {
	if *f != c.fault {
		c.fault = *f
		c.Log(bus.Error, f.Message)
		c.report()
	}
}

func (c *Controller) countGap() {
	if c.Steady()-c.gapAt > gapMemory {
		c.gaps = 0
	}
	c.gaps, c.gapAt = c.gaps+1, c.Steady()
}

// riding reports whether the controller only waits for the end of a short gap in the states.
func (c *Controller) riding() bool {
	return c.state == Safe && c.fault.Code == fault.Stale && !c.Braked && c.gaps <= mostGaps
}

// wantsToArm says whether a fresh state arms the controller without the start service.
func (c *Controller) wantsToArm() bool {
	switch {
	case c.releaseAt > 0:
		return false
	case c.state == Disarmed:
		return c.Experiment.Config.Safety.AutoStart && c.fault.Code != fault.Stopped
	case c.state != Safe:
		return false
	case c.riding():
		return true
	}
	return c.guards.forgiving && fault.Responses[c.fault.Code].Passes && c.Steady()-c.faultAt > quietTime
}

// onStart is the start service.
func (c *Controller) onStart() (string, error) {
	switch {
	case c.Parameters.Safety.DryRun:
		return "", errors.New("this is a dry run, which never commands")
	case c.state == Stopped:
		return "", fmt.Errorf("the emergency stop is latched; publish false on %s first", nodes.StopTopic.Name)
	case c.state == Waiting:
		return "", errors.New("waiting for the model on robot_description, or for the reference on pss/reference")
	case c.state.active():
		return "already armed", nil
	}
	if refusal := c.arm(); refusal != nil {
		return "", refusal
	}
	c.gaps = 0
	return "armed", nil
}

// arm takes hold of the robot where it is, or says why not.
func (c *Controller) arm() *fault.Fault {
	if refusal := c.objection(); refusal != nil {
		return refusal
	}
	c.States.Rewind(c.Experiment.Reference.Point(0).Position, c.settings.Lower)
	if refusal := c.jobs().arming(); refusal != nil {
		return refusal
	}
	c.commanding, c.fault, c.keeper, c.releaseAt = true, fault.Fault{}, nil, 0
	c.States.Pinned = true
	c.samplesRun = recording.SamplesRun(c.run, trace.Provenance{Origin: c.States.Origin})
	c.Regain()
	c.hold(c.States.Point())
	c.advance()
	return nil
}

// objection is what speaks against arming, if anything does.
func (c *Controller) objection() *fault.Fault {
	if fault.Responses[c.fault.Code].Lingers && c.Steady()-c.faultAt < quietTime {
		return &c.fault
	}
	for _, check := range c.guards.beforeArming {
		if refusal := check(); refusal != nil {
			return refusal
		}
	}
	if !c.States.Fresh() {
		return c.States.Silence()
	}
	return nil
}

func (c *Controller) onStop() (string, error) {
	c.raise(fault.Newf(fault.Stopped, "stopped on request; call pss/start to go on"))
	if !c.commanding {
		return "not armed", nil
	}
	return "sending the safe command", nil
}

// onDisarm hands the robot to its brakes. As without feedback, it is held for safety.ride_through, and then gets the stale command.
func (c *Controller) onDisarm() (string, error) {
	const ramp = time.Second // to the stale command, under a limit on the effort's rate
	if !c.commanding || c.releaseAt > 0 {
		return "not armed", nil
	}
	c.raise(fault.Newf(fault.Stopped, "disarmed on request; call pss/start to go on"))
	for j := range c.Doubted {
		c.Doubt(j)
	}
	c.Brake(true)
	wait := nodes.Seconds(c.Experiment.Config.Safety.RideThrough) + ramp
	c.releaseAt = c.Steady() + wait
	return fmt.Sprintf("asking for the brakes; the commands end in %v", wait), nil
}

// standDown ends the commands. An empty heartbeat tells the watchdog that this silence is meant.
func (c *Controller) standDown() {
	c.commanding, c.PulseMessage.Data = false, c.PulseMessage.Data[:0]
	c.heartbeat(&c.PulseMessage)
	if c.state == Safe {
		c.enter(Disarmed)
	}
}

func (c *Controller) wasArmed() bool { return c.commanding || c.releaseAt > 0 }

func (c *Controller) onEmergency(m *msgs.Bool) {
	switch {
	case m.Data == (c.state == Stopped):
	case m.Data:
		c.raise(fault.Newf(fault.Stopped, "emergency stop; publish false on %s, then call pss/start", nodes.StopTopic.Name))
		c.enter(Stopped)
	case c.commanding:
		c.enter(Safe)
	case c.Experiment == nil:
		c.enter(Waiting)
	default:
		c.enter(Disarmed)
	}
}
