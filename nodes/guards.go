package nodes

import (
	"math"
	"path"
	"slices"
	"strings"
	"time"

	"gonum.org/v1/gonum/floats"

	"pss_control/control"
	"pss_control/msgs"
	"pss_control/nodes/bus"
	"pss_control/trace"
)

const (
	// leash is the tracking error, in rad, at which a controller that has met its robot has lost it.
	leash = 0.3
	// yieldTime is how long, in seconds, a joint may take to move by a tick once its torque has broken it away.
	yieldTime = 0.03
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
	beforeArming, eachState []func() *fault
	// forgiving means that the controller arms again by itself after a fault that passes.
	forgiving bool

	// For each joint: the command and the error with which it came to stand, and for how long it has been pushed since.
	stoodUnder, stoodOff, pushedFor []float64
}

func (c *controller) chooseGuards() guards {
	if c.x.Config.Safety.Simulated {
		return guards{
			beforeArming: []func() *fault{c.checkAlone}, eachState: []func() *fault{c.checkSimulated}, forgiving: true,
		}
	}
	g := guards{
		beforeArming: []func() *fault{c.checkRate, c.checkAlone, c.checkRecorder},
		eachState:    []func() *fault{c.checkFrozen, c.checkFences, c.checkRate, c.checkRival},
		pushedFor:    make([]float64, len(c.torque)),
		stoodUnder:   make([]float64, len(c.torque)),
		stoodOff:     make([]float64, len(c.torque)),
	}
	if c.x.Commissions() || c.deployment != nil {
		g.eachState = append(g.eachState, c.checkLeash)
	}
	if c.deployment != nil {
		g.beforeArming = append(g.beforeArming, func() *fault { return c.deployment.refuseSimulated(c.states.origin) })
	}
	return g
}

// checkSimulated gives the protections back to a robot that is not our simulator, whatever the parameter says.
func (c *controller) checkSimulated() *fault {
	if c.states.origin == trace.Simulator {
		return nil
	}
	c.Log(bus.Warn, "the joint states are not those of the package's simulator, so safety.simulated does not apply")
	parameters := c.config.Clone()
	parameters.Reset("safety.simulated")
	if err := c.build(parameters); err != nil {
		c.Stop(err)
		c.prepare(c.x) // without a state, nothing arms
	}
	return nil
}

func (c *controller) checkFences() *fault {
	s := c.states
	j := c.settings.Outside(s.q, s.v)
	if j < 0 || !c.state.active() || c.keeper != nil { // a keeper has tighter limits of its own
		return nil
	}
	if c.track.outside && math.Abs(s.v[j]) <= c.settings.Speed[j] { // on its way back in
		return nil
	}
	return faultf(codeFence, "joint %q crossed a fence, at position %.4g and speed %.3g", c.name(j), s.q[j], s.v[j])
}

// tracker is the law whose error is that of the previous step.
func (c *controller) tracker() *control.Controller {
	if c.state == running {
		return c.current.law
	}
	return c.mover
}

func (c *controller) checkLeash() *fault {
	law, room := c.tracker(), 0.0
	switch {
	case c.state == running:
		room = c.current.tether.length()
	case c.state != holding && c.state != approaching:
		return nil
	}
	for j, e := range law.Error {
		if math.Abs(e) > leash+room {
			clear(law.Error)
			return faultf(codeRunaway, "joint %q is %.2g from its reference: it is blocked or pushed, "+
				"its drive has failed, or its feedback is frozen", c.name(j), e)
		}
	}
	return nil
}

// checkFrozen also takes a joint for frozen that stands under a torque that no friction would hold.
func (c *controller) checkFrozen() *fault {
	sensors, first := c.states.sensors, -1
	othersMove := slices.ContainsFunc(sensors, func(s sensor) bool { return !s.stands() })
	for j := range slices.Backward(sensors) {
		// The command at the last tick still holds the torque that stopped the joint.
		if sensors[j].position.time < yieldTime || !c.state.active() || c.state == checking {
			c.guards.stoodUnder[j], c.guards.stoodOff[j] = c.command[j], c.tracker().Error[j]
		}
		c.guards.pushedFor[j] += c.states.elapsed
		if math.Abs(c.command[j]-c.guards.stoodUnder[j]) <= c.breakaway(j, othersMove) || !c.fallsBehind(j) {
			c.guards.pushedFor[j] = 0
		}
		if sensors[j].frozen() || c.guards.pushedFor[j] >= yieldTime+c.weights.estimator.Latency() {
			first = j
		}
	}
	if first < 0 {
		return nil
	}
	for j := range sensors { // a bus fails for all of its drives, and not each shows it as clearly
		if c.commanding && (j == first || sensors[j].frozen() || sensors[j].both.time >= frozenTime) {
			c.doubt(j)
		}
	}
	return faultf(codeFrozen, "the feedback of joint %q is frozen: its position repeats exactly under fresh stamps, "+
		"although it should move. Check the connection to its drive, and that nothing blocks it", c.name(first))
}

// fallsBehind reports whether a standing joint's own error has grown enough to overcome its friction.
// Otherwise a change of its command only answers the other joints' motion.
func (c *controller) fallsBehind(j int) bool {
	inertia := c.settings.Inertia[j] + c.theta[c.x.Model.Rotor(j)]
	pull := inertia * c.settings.Kp[j] * math.Abs(c.tracker().Error[j]-c.guards.stoodOff[j])
	return pull > 2*c.theta[c.x.Model.Coulomb(j)]
}

// breakaway is a change of a joint's command under which it cannot have stood still.
func (c *controller) breakaway(j int, othersMove bool) float64 {
	const (
		frictions = 4.0 // from stiction one way to stiction the other, and more on another day
		// Shares of the effort limit: for friction that grows with the load, and for the load of other joints.
		alone, loaded = 0.08, 0.5
	)
	if !c.knowsFriction() {
		return math.Inf(1)
	}
	share := alone
	if othersMove {
		share = loaded
	}
	return frictions*c.theta[c.x.Model.Coulomb(j)] + share*c.settings.EffortLimit[j]
}

func (c *controller) knowsFriction() bool { return c.x.Initial != nil || c.weights.hash != "" }

// checkRate holds the states' rate against the gains, and against a rate that was stated or certified.
func (c *controller) checkRate() *fault {
	period, x := c.states.cadence.median, c.x
	fixed := x.Config.Given("control.rate") || c.deployment != nil && !c.deployment.untried
	count, window := c.states.cadence.count, len(c.states.cadence.recent)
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
		c.states.timeout = seconds(x.TimeoutAt(period))
	}
	return nil
}

func bears(s *control.Settings, period float64) bool {
	return floats.Max(s.Kd)*period <= mostDampingStep && math.Sqrt(floats.Max(s.Kp))*period <= mostPhaseStep
}

func (c *controller) rateFault(period float64, why string) *fault {
	topic, advice := c.config.Rig.StateTopic, ""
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
	return faultf(codeRate, "the joint states on %s come at %s, %s%s", topic, hertz(period), why, advice)
}

// checkAlone objects to any other commander, and to a second controller even if that is not armed.
func (c *controller) checkAlone() *fault {
	switch now := c.Steady(); {
	case c.statusEchoes.persistent(now):
		return faultf(codeSecondCommander, "a second controller publishes on %s; end the other launch", StatusTopic.Name)
	case c.echoes.any(now) && !c.commanding:
		return c.rivalFault()
	}
	return c.checkRival()
}

func (c *controller) checkRival() *fault {
	if c.commanding && c.echoes.persistent(c.Steady()) {
		return c.rivalFault()
	}
	return nil
}

func (c *controller) rivalFault() *fault {
	return faultf(codeSecondCommander, "something else commands the robot on %s, such as an earlier launch or its "+
		"watchdog; end it. See ros2 topic info -v", c.config.Rig.CommandTopic)
}

func (c *controller) checkRecorder() *fault {
	if c.commanding || c.Steady() < c.recordsUntil {
		return nil
	}
	return faultf(codeNoRecorder, "no recorder is ready to write, so the robot would move for nothing; "+
		"see the recorder's log, and give a new result.directory")
}
