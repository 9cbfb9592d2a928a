package funnel

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"pss_control/certifier/interval"
	"pss_control/certifier/timing"
	"pss_control/certifier/witness"
	"pss_control/robot"
)

// jointTube is one joint's part of a tube.
type jointTube struct {
	guess witness.Guess
	// now bounds the outputs on the cell, and recent also on those from which a command may still act.
	now, recent        [outputs]interval.Interval
	recentAcceleration float64
	// slope bounds ẏ. The worst are the largest since time zero.
	slope, worstSlope, worstAcceleration float64
	feedback                             interval.Interval // in force, with its measurement error
	sign                                 interval.Interval // σ

	// The terms of the disturbance by cause: torques, their sum with the model's errors after W, and the loop's own d₀ and d₁.
	torque, model [causes]interval.Interval
	push, kick    [causes]float64
	// unfiltered bounds what ë has beyond the model's terms and the feedback.
	unfiltered float64
	// lateSlope is how fast the feedforward's error grows while a command is overdue.
	lateSlope float64
	payload   payloadTorques
	next      witness.Guess
}

// tube is a guess of the error's size on one cell, and what follows from it (Lemma 3).
type tube struct {
	*proof
	joint   []jointTube
	before  []earlier
	implied []witness.Guess

	// Each of these bounds, by position, velocity and acceleration, a distance between the cell's centre c, the true
	// state x and the commanded x̂: wide that of both from c, and midway that of their mean; offCentre that of x
	// from c with the reference's acceleration; commanded that of x̂ from c; narrow that of x from x̂.
	wide, midway, offCentre, commanded, narrow []float64
	// between is wide, but in velocity the root mean square on the way from x̂ to x, or commanded if that is more.
	between []float64
	// Narrow in position and velocity is sensed, plus held, plus the lateness times late.
	sensed, held, late []float64
	speed, rate        []float64 // bounds on the reference's velocity and acceleration

	majorant  *robot.Majorant
	tightener *robot.Tightener
	spans     []robot.Span
	own       []robot.Jet
	// roundingShare of a torque's majorant covers the rounding of its finite differences.
	roundingShare float64
	// Over the commands: the change of the network and of the rigid-body torque from c, and the largest magnitude.
	networkChange, loadChange, command []float64
	// feedbackTorque bounds M times the feedback of the commands.
	feedbackTorque []float64
	bent           []float64
	gravity        *robot.GravityChange
}

func (p *proof) newTube() *tube {
	n := p.joints
	vector := func(length int) []float64 { return make([]float64, length) }
	return &tube{
		proof: p, joint: make([]jointTube, n), before: make([]earlier, n), implied: make([]witness.Guess, n),
		wide: vector(3 * n), midway: vector(3 * n), offCentre: vector(3 * n), commanded: vector(3 * n), narrow: vector(3 * n),
		tightener: p.Harmonics.Tightener(),
		between:   vector(3 * n), sensed: vector(2 * n), held: vector(2 * n), late: vector(2 * n), speed: vector(n), rate: vector(n),
		majorant: robot.NewMajorant(p.Model), spans: make([]robot.Span, 3*n), own: make([]robot.Jet, n),
		networkChange: vector(n), loadChange: vector(n), command: vector(n), bent: vector(3 * n),
		feedbackTorque: vector(n), gravity: robot.NewGravityChange(p.Model),
	}
}

func (t *tube) addTorque(cause Cause, j int, torque interval.Interval) {
	t.joint[j].torque[cause] = t.joint[j].torque[cause].Plus(torque)
}

func (t *tube) addModel(cause Cause, j int, acceleration interval.Interval) {
	t.joint[j].model[cause] = t.joint[j].model[cause].Plus(acceleration)
}

func (t *tube) addPush(cause Cause, j int, size float64) { t.joint[j].push[cause] += size }
func (t *tube) addKick(cause Cause, j int, size float64) { t.joint[j].kick[cause] += size }

// evaluate finds the guess that follows from each joint's guess and outputs.
func (t *tube) evaluate(c *cell) {
	for j := range t.joint {
		t.joint[j].sign = t.boundSign(c, j)
	}
	t.evaluateWithSigns(c)
}

func (t *tube) evaluateWithSigns(c *cell) {
	for j := range t.joint {
		joint := &t.joint[j]
		clear(joint.torque[:])
		clear(joint.model[:])
		clear(joint.push[:])
		clear(joint.kick[:])
		joint.unfiltered = 0
		t.boundFeedback(c, j)
		t.boundDistances(c, j)
	}
	if t.Load.Most > 0 {
		t.payload(c)
	}
	t.boundCommands(c)
	t.robots.disturb(t, c)
	if t.Settings.DriveGravity {
		t.driveGravity(c)
	}
	for j := range t.joint {
		t.addTorque(Nonlinearity, j, interval.Around(0, t.own[j].XXY))
		t.rounding(c, j)
	}
	for j := range t.joint {
		t.staleModel(c, j)
		t.curvature(c, j)
		t.holdAndDelay(c, j)
		t.sensors(c, j)
		t.applyInverseMass(c, j)
		t.conclude(c, j)
	}
}

// starting reports whether a state from before time zero may be at most that old on the cell.
func (t *tube) starting(c *cell, seconds float64) bool { return c.time-t.cell/2 < seconds }

// boundFeedback bounds the feedback in force, and how fast the feedback of the true error changes.
func (t *tube) boundFeedback(c *cell, j int) {
	joint, l := &t.joint[j], &t.loops[j]
	joint.worstAcceleration = max(t.history[j].worstAcceleration, joint.guess.Acceleration)
	change := joint.recentAcceleration
	if l.filter > 0 { // v̇ is also ë through the filter, plus what is left of its start
		since := max(c.time-t.cell/2-float64(t.memory)*t.cell, 0)
		start := 2 * t.start[j][outRate] / l.filter * math.Exp(-since/l.filter)
		change = min(joint.recent[outBend].Size(), joint.worstAcceleration+start)
	}
	joint.slope = l.kp*joint.recent[outRate].Size() + l.kd*change
	joint.worstSlope = max(t.history[j].worstSlope, joint.slope)
	joint.feedback = joint.recent[outFeedback].Widen(t.feedbackError(c, j))
}

// feedbackError bounds the difference between a computed feedback and that of the true error.
func (t *tube) feedbackError(c *cell, j int) float64 {
	s := &t.sensing[j]
	acceleration := t.joint[j].worstAcceleration
	chord := s.longestChord*acceleration + t.filterStart(c, j, t.Timing.Gap)
	if t.Overdue != nil {
		chord = min(chord, s.chord*acceleration+t.filterStart(c, j, 0)+t.Overdue[j].Peak)
	}
	return s.instant + chord
}

// errorChange bounds how much a joint's e and ė change within that many seconds. Before time zero, they lie in the start set.
func (t *tube) errorChange(c *cell, j int, seconds float64) (e, rate float64) {
	joint := &t.joint[j]
	e, rate = seconds*joint.recent[outRate].Size(), seconds*joint.recentAcceleration
	if t.starting(c, seconds+t.Timing.Gap) {
		e += 2 * t.start[j][outError]
		rate += 2 * t.start[j][outRate]
	}
	return e, rate
}

func (t *tube) boundDistances(c *cell, j int) {
	n, a, joint := t.joints, t.Assume, &t.joint[j]
	q, v, acceleration := j, n+j, 2*n+j
	horizon := max(t.back, t.ahead)
	t.rate[j] = math.Abs(c.at[acceleration]) + horizon*c.jerk[j]
	t.speed[j] = c.speeds(j, t.back, t.ahead).Size()

	errorChange, rateChange := t.errorChange(c, j, t.Timing.Age())
	t.sensed[q], t.held[q] = a.PositionError[j], errorChange+t.skew*t.speed[j]
	t.late[q] = joint.recent[outRate].Size() + t.speed[j]
	t.commanded[q] = horizon*t.speed[j] + joint.recent[outError].Size() + a.PositionError[j]
	t.commanded[v] = horizon * t.rate[j]
	t.commanded[acceleration] = horizon*c.jerk[j] + joint.feedback.Size()
	t.sensed[v], t.held[v], t.late[v] = 0, t.skew*t.rate[j], t.rate[j]
	unseen := joint.now[outRate].Size() // a law that filters takes the model at the reference's velocity
	if t.loops[j].filter == 0 {
		unseen = 0
		t.sensed[v] = a.VelocityError[j]
		t.held[v] += rateChange
		t.late[v] += joint.recentAcceleration
		t.commanded[v] += joint.recent[outRate].Size() + a.VelocityError[j]
	}
	t.narrow[q] = t.sensed[q] + t.held[q] + t.unmeasuredGap()*t.late[q]
	t.narrow[v] = t.sensed[v] + t.held[v] + t.unmeasuredGap()*t.late[v] + unseen
	t.narrow[acceleration] = joint.guess.Gap

	t.offCentre[q] = t.cell/2*t.speed[j] + joint.now[outError].Size()
	t.offCentre[v] = t.cell/2*t.rate[j] + joint.now[outRate].Size()
	t.offCentre[acceleration] = t.cell / 2 * c.jerk[j]
	for axis, extra := range [...]float64{0, 0, joint.guess.Acceleration} {
		i := axis*n + j
		t.wide[i] = max(t.offCentre[i]+extra, t.commanded[i])
		t.midway[i] = (t.offCentre[i] + extra + t.commanded[i]) / 2
		t.between[i] = t.wide[i]
	}
	from, to := t.commanded[v], t.offCentre[v]
	t.between[v] = max(math.Sqrt((from*from+from*to+to*to)/3), from)
}

// region tells the majorant where the true and the commanded states lie, and its two displacements.
func (t *tube) region(c *cell, wide, narrow []float64) {
	n := t.joints
	for i, x := range c.at {
		t.spans[i] = robot.Span{Size: math.Abs(x) + t.wide[i] + 2*t.nudge(i), Wide: wide[i] + 2*t.truncation(i), Narrow: narrow[i]}
	}
	t.majorant.Region(t.spans[:n], t.spans[n:2*n], t.spans[2*n:])
}

// boundRemainders majorises the controller's model for two displacements.
func (t *tube) boundRemainders(c *cell, wide, narrow []float64) {
	n := t.joints
	t.region(c, wide, narrow)
	t.majorant.Inverse(t.norms, t.own)
	if t.tightener != nil {
		t.tightener.Tighten(t.spans[:n], t.spans[n:2*n], t.spans[2*n:], t.own)
	}
}

// boundCommands bounds every command that may act on the cell, or be computed on it.
func (t *tube) boundCommands(c *cell) {
	n := t.joints
	t.boundRemainders(c, t.between, t.narrow)
	t.measureRounding(c)
	if t.network != nil {
		t.network.Variation(t.networkChange, c.at[:n], t.wide[:n], t.wide[:n])
	}
	t.robots.boundFeedbackTorque(t, c)
	for j := range n {
		change := floats.Dot(c.row(c.slope, j)[:2*n], t.commanded[:2*n]) + t.feedbackTorque[j]
		change += max(t.back, t.ahead) * absDot(c.row(c.mass, j), c.jerk)
		change += t.own[j].XX + t.modelRounding(t.own, j)
		t.loadChange[j] = change
		command := interval.Around(c.torque[j]+c.network[j], change+t.networkChange[j])
		command = command.Plus(t.commandedDrive(c, j, robot.Steady)).Plus(c.speeds(j, t.back, t.ahead).Scale(t.viscous(j)))
		t.command[j] = command.Plus(t.compensatedLevel(c, j).Times(t.compensatedSign(c, j))).Size() + t.joint[j].payload.compensated
	}
}

// feedbackBox bounds M times the feedback of the commands, by each joint's own bound.
func (t *tube) feedbackBox(c *cell, j int) (torque float64) {
	for i, entry := range c.row(c.mass, j) {
		torque += math.Abs(entry) * t.joint[i].feedback.Size()
	}
	return torque
}

// driveGain is by how much a command may act more or less than the model has it.
func (t *tube) driveGain(j int) interval.Interval {
	return interval.Around(0, t.Assume.DriveGain*t.command[j])
}

// driveGravity is the gravity torque that the drive adds, less the one that the law took off at the command's state.
func (t *tube) driveGravity(c *cell) {
	var step [robot.MaxJoints]float64
	age := t.Timing.Age() + t.Timing.Gap
	for j := range t.joint {
		e, _ := t.errorChange(c, j, age)
		step[j] = t.Assume.PositionError[j] + e + age*t.speed[j]
	}
	change := t.gravityChange(c, step[:t.joints])
	for j := range t.joint {
		t.addTorque(HoldAndDelay, j, interval.Around(0, change[j]))
	}
}

// gravityChange bounds that of the URDF over a step from a state in the tube.
func (t *tube) gravityChange(c *cell, step []float64) (change [robot.MaxJoints]float64) {
	var size [robot.MaxJoints]float64
	for j := range step {
		size[j] = math.Abs(c.at[j]) + t.wide[j] + step[j]
	}
	t.gravity.Bound(change[:t.joints], size[:t.joints], step)
	return change
}

func (t *tube) applyInverseMass(c *cell, j int) {
	for i, w := range c.row(c.inverse, j) {
		for cause, torque := range t.joint[i].torque {
			t.addModel(Cause(cause), j, torque.Scale(w))
		}
	}
}

// staleModel is what the model misses, to first order, by being taken at the commanded state and not at the true one.
func (t *tube) staleModel(c *cell, j int) {
	n, joint, first := t.joints, &t.joint[j], c.row(c.first, j)
	t.addModel(MeasurementError, j, interval.Around(0, absDot(first, t.sensed)))
	t.addModel(HoldAndDelay, j, interval.Around(0, absDot(first, t.held)))
	joint.lateSlope = absDot(first, t.late)
	for i, w := range c.row(c.inverse, j) {
		viscous := w * t.viscous(i)
		t.addModel(HoldAndDelay, j, interval.Around(0, math.Abs(viscous)*t.skew*t.rate[i]))
		joint.lateSlope += math.Abs(viscous) * t.rate[i]
		unseen := viscous // what ė does that the law leaves to the feedback
		if t.loops[i].filter > 0 {
			unseen += first[n+i]
		}
		if i == j { // the nominal loop has this much of it
			unseen -= t.loops[j].damping
		}
		t.addModel(Nonlinearity, j, t.joint[i].now[outRate].Scale(-unseen))
	}
	joint.unfiltered += math.Abs(t.loops[j].damping)*joint.now[outRate].Size() + t.Timing.Gap*joint.lateSlope
}

// curvature is the second order of the same.
func (t *tube) curvature(c *cell, j int) {
	size, second := len(t.midway), c.row(c.second, j)
	clear(t.bent)
	for i, distance := range t.midway {
		floats.AddScaled(t.bent, distance+t.truncation(i), second[i*size:(i+1)*size])
	}
	t.addModel(Nonlinearity, j, interval.Around(0, floats.Dot(t.bent, t.narrow)))
}

// holdAndDelay is what the commands' true ages add to the nominal loop's chain of lags.
func (t *tube) holdAndDelay(c *cell, j int) {
	joint := &t.joint[j]
	t.addPush(HoldAndDelay, j, t.hold.mean*joint.slope+t.skew*c.jerk[j])
	t.addKick(HoldAndDelay, j, t.hold.burst*joint.slope+t.loops[j].chainError()*joint.worstSlope)
	joint.lateSlope += c.jerk[j]
	if t.starting(c, t.Timing.Age()+t.unmeasuredGap()) {
		t.addPush(StartSet, j, 2*t.start[j][outFeedback])
	}
}

// sensors is what measurement errors and the filter's chords add.
func (t *tube) sensors(c *cell, j int) {
	s := &t.sensing[j]
	t.addPush(MeasurementError, j, s.push)
	t.addKick(MeasurementError, j, s.kick)
	t.addPush(HoldAndDelay, j, s.chord*t.joint[j].worstAcceleration)
	t.addPush(StartSet, j, t.filterStart(c, j, t.unmeasuredGap()))
}

// filterStart bounds the chord's error on the step that holds time zero, before which ë has no bound.
func (t *tube) filterStart(c *cell, j int, gap float64) float64 {
	l := &t.loops[j]
	if l.filter == 0 {
		return 0
	}
	longest := t.Timing.Period + gap
	since := max(c.time-t.cell/2-longest-t.Timing.Age()-gap, 0)
	return 2 * l.kd * t.start[j][outRate] * chordShare(longest, l.filter) * math.Exp(-since/l.filter)
}

// lostStates bounds the integral of the disturbance that lateness adds, up to this cell.
func (t *tube) lostStates(j int) timing.Bucket {
	joint, s, late, squared := &t.joint[j], &t.sensing[j], t.Timing.Late, t.Timing.LateSquared
	linear := s.perLateness + s.chordPerLateness*joint.worstAcceleration + t.hold.perLateness*joint.worstSlope
	quadratic := joint.worstSlope/2 + s.chordPerSquare*joint.worstAcceleration
	lost := late.Scale(linear).Plus(squared.Scale(quadratic))
	if t.Overdue != nil {
		lost = t.Overdue[j].Bucket
	}
	lost = lost.Plus(squared.Scale(max(joint.lateSlope, t.history[j].worstLateSlope) / 2)) // the feedforward's share
	// A lateness is counted at the end of its step, and may act from the step's start.
	lost.Burst += lost.Rate * (t.Timing.Period + t.Timing.Gap)
	return lost
}

func sum(terms *[causes]interval.Interval) (total interval.Interval) {
	for _, term := range terms {
		total = total.Plus(term)
	}
	return total
}

// conclude adds up a joint's terms.
func (t *tube) conclude(c *cell, j int) {
	joint := &t.joint[j]
	model, torque := sum(&joint.model), sum(&joint.torque).Plus(joint.payload.disturbing)
	push, kick := model.Widen(floats.Sum(joint.push[:])), floats.Sum(joint.kick[:])
	joint.next = roundedOutward(witness.Guess{
		Input:        witness.Input{Push: push, Kick: kick, Rare: t.lostStates(j)},
		Gap:          model.Size() + joint.unfiltered,
		Acceleration: model.Plus(joint.feedback).Size() + joint.unfiltered + (t.skew+t.Timing.Gap)*c.jerk[j],
		Load:         torque.Widen(math.Abs(t.viscous(j)) * (joint.now[outRate].Size() + (t.skew+t.Timing.Gap)*t.rate[j])),
	})
}

// disturbance bounds ë + kp·e + kd·ė at every instant of the cell, which drives the CLF.
func (t *tube) disturbance(c *cell, j int) float64 {
	joint, l := &t.joint[j], &t.loops[j]
	age := t.Timing.Age() + t.Timing.Gap
	feedback := age*joint.slope + t.feedbackError(c, j) + l.kd*l.filter*joint.now[outBend].Size()
	if t.starting(c, age) {
		feedback += 2 * t.start[j][outFeedback]
	}
	return joint.next.Gap + (t.skew+t.Timing.Gap)*c.jerk[j] + feedback
}
