package commission

import (
	"fmt"
	"math"
	"slices"

	"pss_control/control"
	"pss_control/robot"
)

const (
	// Each trial is one glide: it speeds up for rampTime seconds, lets the loop settle, measures, and slows down.
	rampTime, settleTime = 0.18, 0.1
	glideTime            = 2*rampTime + settleTime + window
	// glideSize either way gives 0.15 rad/s: far above stiction, and so slow that ripple stays below the multisine.
	glideSize = 0.08
	// The multisine takes injectedShare of an effort limit and wobbleShare of the glide's speed, both as RMS.
	injectedShare, wobbleShare = 0.012, 0.2
	// A trial ends at once when the feedback's quick part passes alarmShare of an effort limit,
	// as an RMS over alarmTime seconds. Quick is above about 3 Hz.
	alarmShare, alarmTime, slowTime = 0.04, 0.05, 0.05
	// lostError is a tracking error that no gains explain.
	lostError = 0.15
)

// glide is a part of the ladder's motion.
type glide uint8

const (
	entering glide = iota
	trying
	leaving
	resting
)

// Ladder finds the gains that a robot bears. The joints glide to and fro, so that friction
// is constant, and each glide measures one set of gains under a small multisine.
type Ladder struct {
	model *robot.Model
	theta robot.Parameters
	law   *control.Controller
	climb climb
	meter *meter
	mass  []float64

	glides, exit [2]*control.Reference // from each side
	speed        []float64             // of the glides

	part                glide
	side                int
	reference           *control.Reference
	began, time         float64
	started, alarmed    bool
	from                []float64 // where this part began
	torque, d, feedback []float64
	slow, quick         []float64 // the feedback torque's mean, and the mean square of the rest
	alarm               []float64 // the RMS of that rest at which a trial ends
	fault               *Fault
}

// Ladder prepares to climb from the planner's gains, from rest at q. It ends there too.
func (p Planner) Ladder(e *control.Estimator, q []float64) *Ladder {
	return p.ladder(e, q, false)
}

// Trial prepares to climb from soft gains to the planner's, and stops with Shaking if the robot does not bear them.
func (p Planner) Trial(e *control.Estimator, q []float64) *Ladder {
	return p.ladder(e, q, true)
}

func (p Planner) ladder(e *control.Estimator, q []float64, toGoal bool) *Ladder {
	out, back := p.site(e, q)
	if out != nil {
		q = out.Point(out.Duration()).Position
	}
	n, mass := len(q), massAt(p.Model, e.Theta(p.Model), q)
	c := newClimb(p.Settings, mass, toGoal)
	vector := func() []float64 { return make([]float64, n) }
	l := &Ladder{
		model: p.Model, law: control.NewController(p.Model, c.soft.Apply(p.Settings)), climb: c,
		meter: newMeter(n, p.Seed), mass: mass, speed: vector(),
		from: vector(), torque: vector(), d: vector(), feedback: vector(), slow: vector(), quick: vector(),
		theta: e.Theta(p.Model), alarm: vector(),
	}
	l.law.Use(e)
	ends := p.glideEnds(e, q)
	for j := range q {
		l.speed[j] = (ends[1].Position[j] - ends[0].Position[j]) / (glideTime - rampTime)
	}
	for side, end := range ends {
		l.glides[side], l.exit[side] = steadily(end, ends[1-side]), p.Settings.Move(end, control.Rest(q))
		if back != nil {
			l.exit[side] = l.exit[side].Then(back)
		}
	}
	l.reference = p.Settings.Move(control.Rest(q), ends[0])
	if out != nil {
		l.reference = out.Then(l.reference)
	}
	return l
}

// Rungs returns all gains that passed, the softest first. Once Step is done, there is at least one.
func (l *Ladder) Rungs() []Rung { return slices.Clone(l.climb.rungs[:l.climb.passed]) }

// Step takes the state at t seconds since the first, and replaces the command in force by the one to send.
// The error is a *Fault. Once it has ended either way, it goes on holding the robot.
func (l *Ladder) Step(t float64, q, v, command []float64) (done bool, err error) {
	elapsed := t - l.time
	if !l.started {
		elapsed, l.began, l.started = 0, t, true
	}
	l.time = t
	if l.part != resting && t-l.began >= l.reference.Duration() {
		l.watchTravel(q)
		l.advance()
	}
	l.law.Velocity.Sense(elapsed, q)
	l.law.Follow(command)
	finite := l.law.Step(l.reference, t-l.began, q, v, 1, control.Dither{}, l.torque)
	if l.part == trying && !l.alarmed && finite {
		l.excite(elapsed)
		l.law.Follow(command)
		l.law.Limit(q, l.torque)
	}
	copy(command, l.law.Command())
	for j, e := range l.law.Error {
		if l.fault == nil && (math.Abs(e) > lostError || !finite) {
			l.lose(j)
		}
	}
	if l.fault != nil && (l.part == resting || !l.fault.CanHold()) {
		return false, l.fault
	}
	return l.part == resting, nil
}

// watchTravel stops at a joint that has hardly moved in a glide. Any gains would pass on it.
func (l *Ladder) watchTravel(q []float64) {
	const leastShare = 0.25
	for j, from := range l.from {
		if l.part == trying && l.fault == nil && math.Abs(q[j]-from) < leastShare*l.speed[j]*(glideTime-rampTime) {
			l.lose(j)
		}
	}
	copy(l.from, q)
}

func (l *Ladder) lose(j int) {
	l.fault = newFault(Jammed, j, len(l.d), fmt.Sprintf(
		"joint %q does not follow while its gains are tuned: it is blocked, or its state is frozen",
		l.model.Joints[j].Name))
	l.fault.Holdable[j] = false
	l.climb.retreat(l.law.Settings)
	l.alarmed = true
}

// advance starts the next part of the motion.
func (l *Ladder) advance() {
	if l.part == leaving {
		l.part = resting
		return
	}
	l.began += l.reference.Duration()
	more := l.fault == nil
	if l.part == trying {
		l.side = 1 - l.side
		more = more && l.conclude()
	}
	if !more {
		l.climb.retreat(l.law.Settings)
		l.part, l.reference = leaving, l.exit[l.side]
		return
	}
	l.part, l.reference, l.alarmed = trying, l.glides[l.side], false
	l.climb.trial.write(l.law.Settings)
	l.tuneMeter()
}

// conclude hands a glide's measurement to the climb, and reports whether another trial follows.
func (l *Ladder) conclude() (more bool) {
	for j, limit := range l.climb.noise.limit {
		sensitivity, chatter, _ := l.meter.read(j)
		if l.alarmed {
			sensitivity, chatter = 0, 0
			if l.shakes(j, 0.7) { // any joint that was close shares the blame
				sensitivity = math.Inf(1)
			}
		}
		l.climb.sensitivity[j], l.climb.chatter[j] = sensitivity, chatter/limit
	}
	if !l.alarmed {
		l.climb.noise.learn(l.climb.trial, l.meter)
	}
	more, failed := l.climb.next()
	if failed >= 0 {
		c, remedy := &l.climb, "Its commands act too late, or its encoder is too coarse"
		if c.goal != nil {
			remedy = "Lower control.kp and control.kd, or leave them out to have them found"
		}
		l.fault = newFault(Shaking, failed, len(l.d), fmt.Sprintf(
			"joint %q does not bear kp %g and kd %g: its sensitivity is %.2g (at most %g), and its torque chatters by "+
				"%.1f%% of the limit (at most %g%%). %s",
			l.model.Joints[failed].Name, c.trial.Kp[failed], c.trial.Kd[failed],
			c.sensitivity[failed], MaxSensitivity, 100*c.chatter[failed], 100*MaxChatter, remedy))
	}
	return more
}

// tuneMeter sizes the multisine for the gains on trial.
func (l *Ladder) tuneMeter() {
	m, n := l.meter, len(l.d)
	m.tune(math.Sqrt(slices.Min(l.law.Kp)), math.Sqrt(slices.Max(l.law.Kp)), l.law.Period)
	acceleration, velocity := m.spread()
	torque := func(j int) float64 { // the most that joint j may get, as an amplitude
		const rateShare = 0.15
		return min(injectedShare*l.law.EffortLimit[j], rateShare*l.law.EffortRate[j]/slices.Max(m.lines)) / acceleration
	}
	for j := range n {
		m.amplitude[j] = min(torque(j)/l.mass[j*n+j], wobbleShare*l.speed[j]/velocity)
	}
	excess := 1.0
	for j := range n {
		coupled := 0.0
		for k, amplitude := range m.amplitude {
			coupled = math.Hypot(coupled, l.mass[j*n+k]*amplitude)
		}
		excess = max(excess, coupled/torque(j))
	}
	for j := range n {
		m.amplitude[j] /= excess
	}
	clear(l.quick)
}

// excite adds the multisine to the torque, measures, and returns to gains that passed as soon as a joint shakes.
func (l *Ladder) excite(elapsed float64) {
	t, law, n := l.time-l.began, l.law, len(l.d)
	size, _, _ := smoothStep(min(t, glideTime-t) / rampTime)
	l.meter.inject(t, size, l.d)
	for j, e := range law.Error {
		l.feedback[j] = -law.Kp[j]*e - law.Kd[j]*law.ErrorRate[j]
	}
	if progress := (t - rampTime - settleTime) / window; progress >= 0 && progress <= 1 {
		l.meter.measure(progress, elapsed, l.d, l.feedback, l.torque)
	}
	robot.MulAdd(l.torque, 1, l.mass, l.d)
	for j := range n {
		torque := 0.0
		for k, w := range l.feedback {
			torque += l.mass[j*n+k] * w
		}
		l.slow[j] += control.FilterShare(elapsed, slowTime) * (torque - l.slow[j])
		l.quick[j] += control.FilterShare(elapsed, alarmTime) * (square(torque-l.slow[j]) - l.quick[j])
		l.alarm[j] = l.alarmAt(j, t)
		l.alarmed = l.alarmed || l.shakes(j, 1)
	}
	if l.alarmed {
		l.climb.retreat(law.Settings)
	}
}

// alarmAt allows for friction while a glide begins, since the feedback answers its reversal with a kick.
func (l *Ladder) alarmAt(j int, t float64) float64 {
	const kick = 1.2 // times Coulomb friction
	alarm := alarmShare * l.law.EffortLimit[j]
	if t < rampTime {
		return max(alarm, kick*l.theta[l.model.Coulomb(j)])
	}
	return alarm
}

// shakes is as of the trial's latest state, or of its alarm.
func (l *Ladder) shakes(j int, share float64) bool { return l.quick[j] > square(share*l.alarm[j]) }
