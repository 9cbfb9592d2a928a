package controller

import (
	"math"
	"path"
	"slices"
	"strings"
	"time"

	"gonum.org/v1/gonum/floats"

	"pss_control/control"
	"pss_control/msgs"
	"pss_control/nodes"
	"pss_control/nodes/bus"
	"pss_control/nodes/internal/fault"
	"pss_control/trace"
)

const (
	// leash is the tracking error, in rad, at which a controller that has met its robot has lost it.
	leash = 0.3
	// slowestRate is the least at which gains can be found, in Hz.
	slowestRate = 80.0
	// mostDampingStep bounds kd·period, and mostPhaseStep √kp·period. With one sample
	// of delay, the loop is then a third short of instability.
	mostDampingStep, mostPhaseStep = 0.61, 0.4
	// rateTolerance is by how much the states' rate may differ from control.rate.
	rateTolerance = 0.2
	// recorderTimeout is how long the recorder's word that it can write stays good.
	recorderTimeout = time.Second
)

// guards are the checks that protect a robot. They are chosen once, with the experiment.
type guards struct {
	beforeArming, eachState []func() *fault.Fault
	// forgiving means that the controller arms again by itself after a fault that passes.
	forgiving bool

	stood []standstill // for each joint
}

func (c *Controller) chooseGuards() guards {
	if c.Experiment.Config.Safety.Simulated {
		return guards{
			beforeArming: []func() *fault.Fault{c.checkAlone}, eachState: []func() *fault.Fault{c.checkSimulated}, forgiving: true,
		}
	}
	g := guards{
		beforeArming: []func() *fault.Fault{c.checkRate, c.checkAlone, c.checkRecorder},
		eachState:    []func() *fault.Fault{c.checkFrozen, c.checkFences, c.checkRate, c.checkRival},
		stood:        make([]standstill, len(c.Torque)),
	}
	if c.Experiment.Commissions() || c.deployment != nil {
		g.eachState = append(g.eachState, c.checkLeash)
	}
	if c.deployment != nil {
		g.beforeArming = append(g.beforeArming, func() *fault.Fault { return c.deployment.refuseSimulated(c.States.Origin) })
	}
	return g
}

// checkSimulated gives the protections back to a robot that is not our simulator, whatever the parameter says.
func (c *Controller) checkSimulated() *fault.Fault {
	if c.States.Origin == trace.Simulator {
		return nil
	}
	c.Log(bus.Warn, "the joint states are not those of the package's simulator, so safety.simulated does not apply")
	parameters := c.Parameters.Clone()
	parameters.Reset("safety.simulated")
	if err := c.build(parameters); err != nil {
		c.Stop(err)
		c.Prepare(c.Experiment) // without a state, nothing arms
	}
	return nil
}

func (c *Controller) checkFences() *fault.Fault {
	s := c.States
	j := c.settings.Outside(s.Q, s.V)
	if j < 0 || !c.state.active() || c.keeper != nil { // a keeper has tighter limits of its own
		return nil
	}
	if c.track.outside && math.Abs(s.V[j]) <= c.settings.Speed[j] { // on its way back in
		return nil
	}
	return fault.Newf(fault.Fence, "joint %q crossed a fence, at position %.4g and speed %.3g", c.name(j), s.Q[j], s.V[j])
}

// tracker is the law whose error is that of the previous step.
func (c *Controller) tracker() *control.Controller {
	if c.state == Running {
		return c.current.law
	}
	return c.Mover
}

func (c *Controller) checkLeash() *fault.Fault {
	law, room := c.tracker(), 0.0
	switch {
	case c.state == Running:
		room = c.current.tether.length()
	case c.state != Holding && c.state != Approaching:
		return nil
	}
	for j, e := range law.Error {
		if math.Abs(e) > leash+room {
			clear(law.Error)
			return fault.Newf(fault.Runaway, "joint %q is %.2g from its reference: it is blocked or pushed, "+
				"its drive has failed, or its feedback is frozen", c.name(j), e)
		}
	}
	return nil
}

// checkRate holds the states' rate against the gains, and against a rate that was stated or certified.
func (c *Controller) checkRate() *fault.Fault {
	period, x := c.States.Cadence.Median, c.Experiment
	fixed := x.Config.Given("control.rate") || c.deployment != nil && !c.deployment.untried
	count, window := c.States.Cadence.Count, len(c.States.Cadence.Recent)
	switch {
	case period == 0 || count > window && c.commanding:
		return nil // a later loss of states is a matter of gaps, and of the certificate
	case x.FindsGains() && period > 1/slowestRate:
		return c.rateFault(period, "too low a rate to control with torque")
	case !x.FindsGains() && !bears(x.Settings, period):
		return c.rateFault(period, "too low a rate for the gains control.kp and control.kd")
	case fixed && math.Abs(x.Settings.Period/period-1) > rateTolerance && count >= window:
		return c.rateFault(period, "and the controller is made for control.rate, "+hertz(x.Settings.Period))
	}
	if !fixed { // until control.rate has been found
		c.States.Timeout = nodes.Seconds(x.TimeoutAt(period))
	}
	return nil
}

func bears(s *control.Settings, period float64) bool {
	return floats.Max(s.Kd)*period <= mostDampingStep && math.Sqrt(floats.Max(s.Kp))*period <= mostPhaseStep
}

func (c *Controller) rateFault(period float64, why string) *fault.Fault {
	topic, advice := c.Parameters.Rig.StateTopic, ""
	if graph, knows := c.Bus.(interface {
		Topics(typeName string) []string
	}); knows && !c.commanding {
		own := path.Join(path.Dir(c.NodeName()), topic)
		others := slices.DeleteFunc(graph.Topics((*msgs.JointState)(nil).Type()), func(name string) bool {
			return name == own || name == topic
		})
		if len(others) > 0 {
			advice = "; if they are a slow copy, set rig.state_topic to one of " + strings.Join(others, ", ")
		}
	}
	return fault.Newf(fault.Rate, "the joint states on %s come at %s, %s%s", topic, hertz(period), why, advice)
}

// checkAlone objects to any other commander, and to a second controller even if that is not armed.
func (c *Controller) checkAlone() *fault.Fault {
	switch now := c.Steady(); {
	case c.statusEchoes.Persistent(now):
		return fault.Newf(fault.SecondCommander, "a second controller publishes on %s; end the other launch", nodes.StatusTopic.Name)
	case c.Echoes.Any(now) && !c.commanding:
		return c.rivalFault()
	}
	return c.checkRival()
}

func (c *Controller) checkRival() *fault.Fault {
	if c.commanding && c.Echoes.Persistent(c.Steady()) {
		return c.rivalFault()
	}
	return nil
}

func (c *Controller) rivalFault() *fault.Fault {
	return fault.Newf(fault.SecondCommander, "something else commands the robot on %s, such as an earlier launch or its "+
		"watchdog; end it. See ros2 topic info -v", c.Parameters.Rig.CommandTopic)
}

func (c *Controller) checkRecorder() *fault.Fault {
	if c.commanding || c.Steady() < c.recordsUntil {
		return nil
	}
	return fault.Newf(fault.NoRecorder, "no recorder is ready to write, so the robot would move for nothing; "+
		"see the recorder's log, and give a new result.directory")
}
