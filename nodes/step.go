package nodes

import (
	"math"
	"slices"
	"time"

	"pss_control/control"
	"pss_control/experiment"
	"pss_control/msgs"
	"pss_control/nodes/bus"
	"pss_control/recording"
	"pss_control/trace"
)

const (
	// resumeAfter is how long a simulator's states must be good again before an interrupted run is repeated.
	resumeAfter = 1100 * time.Millisecond
	// patience is how long the controller waits for the first joint state before it says so.
	patience = 3 * time.Second
)

// track is the reference being followed, with the stamp of its time zero.
type track struct {
	reference *control.Reference
	origin    int64
	// outside means that the robot was past a position fence when this motion began.
	outside bool
}

func (t *track) time(stamp int64) float64 { return float64(stamp-t.origin) / 1e9 }

// job is one run that the controller was asked for.
type job struct {
	number          uint32
	kind, estimator string
	reference       *control.Reference
	trust           float64
	dither          control.Dither
	learned         bool   // it uses the estimator
	hash            string // of the controller
}

func (c *controller) onPlan(m *msgs.EpisodePlan) {
	if c.x == nil || m.Run != c.run || m.Kind == experiment.KindDone || m.Number <= c.batch.done || c.config.Result.Deploy != "" {
		return
	}
	x, waves := c.x, make([]control.Wave, len(m.Frequency))
	valid := len(m.Amplitude) == len(waves) && len(m.Phase) == len(waves) && len(waves)%len(x.Model.Joints) == 0 && m.Trust >= 0 && m.Trust <= 1 && m.Exploration >= 0 && m.Exploration <= 1
	for i := 0; i < len(waves) && valid; i++ {
		waves[i] = control.Wave{Frequency: m.Frequency[i], Amplitude: m.Amplitude[i], Phase: m.Phase[i]}
		valid = math.Abs(m.Amplitude[i]) <= x.Settings.Exploration.Reach[i*len(x.Model.Joints)/len(waves)] && math.Abs(m.Frequency[i])+math.Abs(m.Phase[i]) < 100
	}
	if !valid {
		c.complain(faultf(codeReference, "plan %d refused: its trust, exploration or waves are out of range", m.Number))
		return
	}
	j := &job{
		number: m.Number, kind: m.Kind, estimator: m.Estimator, trust: m.Trust, dither: control.Dither{Share: m.Exploration, Seed: m.Seed},
		learned: m.Kind == experiment.KindEpisode || m.Kind == experiment.KindLearned,
	}
	c.Background(func() { j.reference = x.Reference.Detour(waves) }, func() {
		if x == c.x && j.number > c.batch.done && (c.next == nil || j.number > c.next.number) {
			c.next = j
		}
	})
}

// onState is the control loop.
func (c *controller) onState(m *msgs.JointState) {
	if c.x == nil {
		return
	}
	s := c.states
	if c.placed && c.current == nil { // the simulator has just put the robot on the start
		s.anchored = false
	}
	stale := c.commanding && !c.placed && !s.fresh()
	usable, trouble := s.accept(m)
	if trouble != nil {
		c.trip(trouble)
	} else if stale { // the timer was held up too
		c.trip(s.silence())
	}
	if !usable {
		return
	}
	c.status.Delay = max(c.status.Delay, float64(s.age)/1e9)
	if c.fault.code == codeNoStates {
		c.fault = fault{}
	}
	if c.wantsToArm() {
		if _, err := c.arm(); err != nil && c.fault.code == "" {
			c.complain(faultf(codeMotor, "%v", err))
		}
	}
	if c.commanding {
		c.step()
		c.beat()
	}
}

func (c *controller) wantsToArm() bool {
	safety := &c.x.Config.Safety
	if c.state == safe && safety.Simulated && slices.Contains([]string{codeStale, codeReset, codeSecondSource, codeClock, codeTakeover}, c.fault.code) {
		return c.Steady()-c.faultAt > resumeAfter
	}
	return c.state == disarmed && safety.AutoStart && c.fault.code != codeStopped
}

func (c *controller) step() {
	s := c.states
	if c.state == holding {
		c.advance()
	}
	t := c.track.time(s.stamp)
	if c.state == approaching && t >= c.track.reference.Duration() {
		c.begin(c.track.origin + int64(seconds(c.track.reference.Duration()+control.LeadIn)))
		t = c.track.time(s.stamp)
	}
	switch c.state {
	case safe, stopped:
		c.safe(!c.mistrusts)
	case checking:
		c.checkMotors(t)
	case running:
		c.follow(c.law, t, c.current.trust, c.current.dither)
	default:
		c.follow(c.mover, t, 1, control.Dither{})
	}
}

// advance leaves the hold for the next job, if that is ready and the robot has stopped.
func (c *controller) advance() {
	s, j := c.states, c.next
	if j == nil || !c.accepted[j.estimator] || !c.placed && c.track.time(s.stamp) < c.track.reference.Duration() {
		return
	}
	if j.kind == experiment.KindMotion {
		c.startMotion()
		return
	}
	start := j.reference.Point(-control.LeadIn)
	if s.rewind(start.Position, c.x.Settings.Lower); c.placed {
		c.begin(s.stamp)
		return
	}
	from := control.Rest(s.q)
	copy(from.Velocity, s.v)
	c.follows(c.x.Settings.Move(from, start))
	c.enter(approaching)
}

func (c *controller) estimatorOf(j *job) *control.Estimator {
	if j.learned {
		return c.weights.estimator
	}
	return nil
}

// follows makes a reference the one to track, from now.
func (c *controller) follows(r *control.Reference) {
	c.track = track{r, c.states.stamp, c.x.Settings.Outside(c.states.q, c.states.v) >= 0}
}

// hold brings the robot to rest from a point, and keeps it there.
func (c *controller) hold(from control.Point) {
	c.follows(control.Stop(from))
	c.enter(holding)
}

// begin starts the next job, with reference time zero at that stamp.
func (c *controller) begin(origin int64) {
	j := c.next
	if j.kind != experiment.KindMotion { // a motion has the hash that was certified
		j.hash = c.x.Settings.Hash(c.x.Model, c.estimatorOf(j))
	}
	c.current, c.track = j, track{reference: j.reference, origin: origin}
	c.law.Use(c.estimatorOf(j))
	c.batch.begin(recording.SamplesRun(c.run, trace.Provenance{Origin: c.states.origin}), j, origin, len(c.torque))
	c.enter(running)
}

// follow sends one command along the track, and records it during a run.
func (c *controller) follow(law *control.Controller, t, trust float64, dither control.Dither) {
	s := c.states
	if j := c.x.Settings.Outside(s.q, s.v); j >= 0 && c.x.Fenced() && (!c.track.outside || math.Abs(s.v[j]) > c.x.Settings.Speed[j]) {
		c.finish(experiment.Fence)
		c.trip(faultf(codeFence, "joint %q crossed a fence, at position %.4g and speed %.3g; call pss/start to go on", c.x.Model.Joints[j].Name, s.q[j], s.v[j]))
		return
	}
	if t < 0 { // the lead-in is the best controller's, so that every run starts alike
		law, trust, dither = c.mover, 1, control.Dither{}
	}
	if law.Follow(c.command); c.placed && t == 0 {
		law.Follow(nil)
	}
	finite := law.Step(c.track.reference, t, s.q, s.v, trust, dither, c.torque)
	if c.send(law); !finite {
		c.trip(faultf(codeNotFinite, "the control law has no finite answer at position %.4g", s.q))
		return
	}
	c.status.Slack = max(c.status.Slack, law.Slack)
	if c.state != running || t < 0 {
		return
	}
	c.batch.add(s, c.torque, law.Error)
	if t >= c.track.reference.Duration()-1e-9 {
		end := c.track.reference.Point(t)
		c.finish(experiment.Finished)
		c.hold(end)
	}
}

func (c *controller) checkMotors(t float64) {
	s := c.states
	passed, err := c.check.Step(t, s.q, s.v, c.torque)
	if c.checked, c.mistrusts = passed, !passed; err != nil {
		c.trip(faultf(codeMotor, "%v", err))
		return
	}
	c.mover.Follow(c.command)
	c.mover.Limit(s.q, c.torque)
	if c.send(c.mover); passed {
		c.hold(control.Rest(s.q))
	}
}

// finish ends the current run, if there is one. An interrupted run of a plan is repeated.
func (c *controller) finish(outcome string) {
	if c.current == nil {
		return
	}
	c.batch.end(outcome, c.Steady())
	c.logf(bus.Info, "run %d, %s: %s, with an RMS error of %.3g", c.current.number, c.current.kind, outcome, c.batch.message.RMSError)
	if c.next == c.current && (outcome != experiment.Interrupted || c.current.kind == experiment.KindMotion) {
		c.next = nil
	}
	c.current = nil
}

// trip reports a fault and, if the controller is armed, sends the safe command at once.
// The first fault is the one that counts, unless the user stops the robot.
func (c *controller) trip(f *fault) {
	tripped := c.state == safe || c.state == stopped
	if !tripped || f.code == codeStopped {
		c.complain(f)
	}
	if c.faultAt = c.Steady(); c.commanding && !tripped {
		c.safe(!c.mistrusts)
		c.finish(experiment.Interrupted)
		c.dropMotion()
		c.enter(safe)
	}
}

func (c *controller) onTick() {
	c.batch.repeat(c.Steady())
	switch {
	case c.x == nil || c.placed || c.states.fresh():
	case c.commanding:
		c.trip(c.states.silence())
		c.safe(!c.mistrusts)
		c.beat()
	case c.Steady() > patience && c.fault.code == "":
		c.complain(c.states.silence())
	}
}

// beat tells the watchdog that the controller lives, and what it last sent.
func (c *controller) beat() {
	if now := c.Steady(); now-c.pulsed >= beat/2 {
		if c.pulsed, c.pulse.Data = now, c.command; c.mistrusts && c.state != checking && !slices.ContainsFunc(c.command, func(u float64) bool { return u != 0 }) {
			c.pulse.Data = nil
		}
		c.heartbeat(&c.pulse)
	}
}
