package nodes

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"pss_control/experiment"
	"pss_control/msgs"
	"pss_control/nodes/bus"
	"pss_control/recording"
	"pss_control/trace"
)

// state is the controller's place in the safety state machine, as pss/status publishes it.
type state string

const (
	waiting     state = "waiting"  // for the model or the reference
	disarmed    state = "disarmed" // sends nothing
	holding     state = "holding"
	approaching state = "approaching" // the start of a job
	checking    state = "checking"    // a pilot has the robot: first contact, the gain ladder or the recheck
	running     state = "running"
	safe        state = "safe"    // after a fault
	stopped     state = "stopped" // by the emergency stop
)

// transitions holds all that can follow each state, besides the emergency stop.
var transitions = map[state][]state{
	waiting:     {disarmed},
	disarmed:    {holding},
	holding:     {approaching, checking, running, safe, disarmed},
	approaching: {checking, running, safe},
	checking:    {holding, safe},
	running:     {holding, safe},
	safe:        {holding, disarmed},
	stopped:     {waiting, disarmed, safe},
}

// active reports whether the controller may move the robot.
func (s state) active() bool {
	return s == holding || s == approaching || s == checking || s == running
}

const (
	// quietTime is how long a fault that lingers or passes must have been absent.
	quietTime = 1100 * time.Millisecond
	// mostGaps in the states are ridden through while no job ends, unless gapMemory lies between them.
	mostGaps, gapMemory = 10, time.Minute
)

// machine is the state of the safety state machine.
type machine struct {
	state      state
	fault      fault
	faultAt    time.Duration
	commanding bool // once armed, the rig holds our last torque, so we must go on
	gaps       int
	gapAt      time.Duration
	// releaseAt is when the commands end, from a call of pss/disarm until the next arming. Otherwise it is 0.
	releaseAt time.Duration
}

// enter makes a transition. One that the table lacks is a bug, and ends the node with the safe command.
func (c *controller) enter(next state) {
	if next == c.state {
		return
	}
	if next != stopped && !slices.Contains(transitions[c.state], next) {
		c.Stop(fmt.Errorf("the controller cannot go from %s to %s", c.state, next))
		return
	}
	c.state = next
	c.report()
}

// raise reports a fault, and responds as the registry says. Of the faults that trip
// the controller the first counts, unless it was a mere gap, or a later one is the user's stop or needs the brakes.
func (c *controller) raise(f *fault) {
	response := responses[f.code]
	tripped := c.state == safe || c.state == stopped
	if !tripped || f.code == codeStopped || response.brakes && !c.braked || response.trips && c.riding() {
		c.complain(f)
	}
	c.faultAt = c.Steady()
	if !response.trips || !c.commanding {
		return
	}
	if response.brakes {
		c.brake(true)
	}
	if tripped {
		return
	}
	if f.code == codeStale {
		c.countGap()
	}
	c.fallBack()
	outcome := experiment.Interrupted
	if f.code == codeFence {
		outcome = experiment.Fence
	}
	c.finish(outcome)
	c.jobs().disturbed()
	c.enter(safe)
}

func (c *controller) complain(f *fault) {
	if *f != c.fault {
		c.fault = *f
		c.Log(bus.Error, f.message)
		c.report()
	}
}

func (c *controller) countGap() {
	if c.Steady()-c.gapAt > gapMemory {
		c.gaps = 0
	}
	c.gaps, c.gapAt = c.gaps+1, c.Steady()
}

// riding reports whether the controller only waits for the end of a short gap in the states.
func (c *controller) riding() bool {
	return c.state == safe && c.fault.code == codeStale && !c.braked && c.gaps <= mostGaps
}

// wantsToArm says whether a fresh state arms the controller without the start service.
func (c *controller) wantsToArm() bool {
	switch {
	case c.releaseAt > 0:
		return false
	case c.state == disarmed:
		return c.x.Config.Safety.AutoStart && c.fault.code != codeStopped
	case c.state != safe:
		return false
	case c.riding():
		return true
	}
	return c.guards.forgiving && responses[c.fault.code].passes && c.Steady()-c.faultAt > quietTime
}

// onStart is the start service.
func (c *controller) onStart() (string, error) {
	switch {
	case c.config.Safety.DryRun:
		return "", errors.New("this is a dry run, which never commands")
	case c.state == stopped:
		return "", fmt.Errorf("the emergency stop is latched; publish false on %s first", StopTopic.Name)
	case c.state == waiting:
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
func (c *controller) arm() *fault {
	if refusal := c.objection(); refusal != nil {
		return refusal
	}
	c.states.rewind(c.x.Reference.Point(0).Position, c.settings.Lower)
	if refusal := c.jobs().arming(); refusal != nil {
		return refusal
	}
	c.commanding, c.fault, c.keeper, c.releaseAt = true, fault{}, nil, 0
	c.states.pinned = true
	c.samplesRun = recording.SamplesRun(c.run, trace.Provenance{Origin: c.states.origin})
	c.regain()
	c.hold(c.states.point())
	c.advance()
	return nil
}

// objection is what speaks against arming, if anything does.
func (c *controller) objection() *fault {
	if responses[c.fault.code].lingers && c.Steady()-c.faultAt < quietTime {
		return &c.fault
	}
	for _, check := range c.guards.beforeArming {
		if refusal := check(); refusal != nil {
			return refusal
		}
	}
	if !c.states.fresh() {
		return c.states.silence()
	}
	return nil
}

func (c *controller) onStop() (string, error) {
	c.raise(faultf(codeStopped, "stopped on request; call pss/start to go on"))
	if !c.commanding {
		return "not armed", nil
	}
	return "sending the safe command", nil
}

// onDisarm hands the robot to its brakes. As without feedback, it is held for safety.ride_through, and then gets the stale command.
func (c *controller) onDisarm() (string, error) {
	const ramp = time.Second // to the stale command, under a limit on the effort's rate
	if !c.commanding || c.releaseAt > 0 {
		return "not armed", nil
	}
	c.raise(faultf(codeStopped, "disarmed on request; call pss/start to go on"))
	for j := range c.doubted {
		c.doubt(j)
	}
	c.brake(true)
	wait := seconds(c.x.Config.Safety.RideThrough) + ramp
	c.releaseAt = c.Steady() + wait
	return fmt.Sprintf("asking for the brakes; the commands end in %v", wait), nil
}

// standDown ends the commands. An empty heartbeat tells the watchdog that this silence is meant.
func (c *controller) standDown() {
	c.commanding, c.pulseMessage.Data = false, c.pulseMessage.Data[:0]
	c.heartbeat(&c.pulseMessage)
	if c.state == safe {
		c.enter(disarmed)
	}
}

func (c *controller) wasArmed() bool { return c.commanding || c.releaseAt > 0 }

func (c *controller) onEmergency(m *msgs.Bool) {
	switch {
	case m.Data == (c.state == stopped):
	case m.Data:
		c.raise(faultf(codeStopped, "emergency stop; publish false on %s, then call pss/start", StopTopic.Name))
		c.enter(stopped)
	case c.commanding:
		c.enter(safe)
	case c.x == nil:
		c.enter(waiting)
	default:
		c.enter(disarmed)
	}
}
