package funnel

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"pss_control/certifier/interval"
	"pss_control/robot"
)

// Learned takes the robot to be the controller's own model, up to the assumed torque and these allowances.
type Learned struct {
	// FrictionShare is how far viscous and dry friction may be off the model's.
	FrictionShare float64
	// Inertial is each joint's largest |M·q̈| in the data. Beyond it, the arbitrary torque grows in proportion.
	Inertial []float64
	// Chatter bounds each joint's feedback torque beyond its answer to disturbing torques.
	Chatter []float64
	// Reserve, if not nil, bounds what a command takes for dry friction and feedback, beyond the arbitrary torque.
	Reserve []float64
	// Tremor, if not nil, bounds the acceleration with which each joint shakes a load.
	Tremor []float64
}

type learned struct {
	*proof
	effort                *effort
	answer, networkChange []float64
}

func newLearned(p *proof) *learned {
	return &learned{proof: p, effort: newEffort(p), answer: make([]float64, p.joints), networkChange: make([]float64, p.joints)}
}

func (*learned) describer(*expander) func(*cell) { return func(*cell) {} }
func (*learned) sharpen([]*cell) error           { return nil }

func (l *learned) begin(c *cell)        { l.effort.lookBack(c) }
func (l *learned) end(t *tube, c *cell) { l.effort.record(t, c, l.answer) }

func (l *learned) boundFeedbackTorque(t *tube, c *cell) {
	l.effort.bound(t, c, l.answer)
	for j, answer := range l.answer {
		torque := max(answer, l.effort.recent[j]) + l.startTorque(c, j) + l.sagTorque(c, j) + l.Learned.Chatter[j]
		t.feedbackTorque[j] = min(torque, t.feedbackBox(c, j))
	}
}

// startTorque bounds the feedback's answer to the start set, on the cells from which a command may still act.
func (l *learned) startTorque(c *cell, j int) (torque float64) {
	for i, mass := range c.row(c.mass, j) {
		k := &l.history[i].kernels[outFeedback]
		torque += math.Abs(mass) * l.recentFeedback(l.start[i][outFeedback], k.free, k.freeTail)
	}
	return torque
}

// sagTorque is the same for the sag.
func (l *learned) sagTorque(c *cell, j int) (torque float64) {
	for i := range l.Sag {
		k := &l.history[i].kernels[outFeedback]
		torque += math.Abs(c.row(c.mass, j)[i]) * l.recentFeedback(l.resting(i)[outFeedback], k.sagged, k.saggedTail)
	}
	return torque
}

// recentFeedback is the largest of a free response on those cells, given its bounds before time zero, by cell, and after those.
func (l *learned) recentFeedback(before float64, byCell []float64, tail float64) (feedback float64) {
	closed := l.history[0].closed
	if closed < l.memory {
		feedback = before
	}
	for m := max(closed-l.memory, 0); m <= closed; m++ {
		feedback = max(feedback, entry(byCell, m, tail))
	}
	return feedback
}

func (l *learned) disturb(t *tube, c *cell) {
	n := l.joints
	if l.network != nil {
		l.network.Variation(l.networkChange, c.at[:n], t.wide[:n], t.narrow[:n])
	}
	for j := range n {
		viscous := math.Abs(l.viscous(j)) * l.Learned.FrictionShare * t.trueSpeeds(c, j).Size()
		t.addTorque(ArbitraryTorque, j, l.arbitraryTorque(c, j))
		t.addTorque(DriveGain, j, t.driveGain(j))
		t.addTorque(Friction, j, l.friction(t, c, j).Widen(viscous))
		t.addTorque(MeasurementError, j, l.jointTerms(t, c, j))
		if l.Learned.Reserve != nil {
			t.command[j] = min(t.command[j], l.reservedCommand(t, c, j))
		}
	}
}

func (l *learned) arbitraryTorque(c *cell, j int) interval.Interval {
	inertial := floats.Dot(c.row(c.mass, j), c.at[2*l.joints:])
	return interval.Around(0, l.Assume.Torque[j]*max(1, math.Abs(inertial)/l.Learned.Inertial[j]))
}

// jointTerms is the change of those, and of the network, between the commanded state and the true one.
func (l *learned) jointTerms(t *tube, c *cell, j int) interval.Interval {
	low, high, step := t.bothMotions(c, j)
	return interval.Around(0, l.Estimator.Drive(j).Change(robot.Steady, low, high, step)+l.networkChange[j])
}

// reservedCommand bounds a command by the allowances A9 and A11.
func (l *learned) reservedCommand(t *tube, c *cell, j int) float64 {
	needed := l.smoothCommand(t, c, j) + l.loadsFriction(t, c, j)
	needed += l.arbitraryTorque(c, j).Size() + l.startTorque(c, j) + l.Learned.Reserve[j]
	return needed / (1 - l.Assume.DriveGain) // of the weakest drive
}

// smoothCommand is the model's torque on the reference, with any load and without dry friction.
// Its terms are linear in the rigid-body torque, so it is largest at an end of that torque's range.
func (l *learned) smoothCommand(t *tube, c *cell, j int) (largest float64) {
	low, high := t.commandedMotions(c, j)
	for _, side := range [...]float64{-1, 1} {
		load := side * t.joint[j].payload.answered
		low.Load, high.Load = c.torque[j]+load, c.torque[j]+load
		terms := driveRange(l.Estimator.Drive(j), robot.Steady, low, high)
		largest = max(largest, terms.Shift(l.feedforward(c, j)+load).Size())
	}
	return largest
}

// loadsFriction is the dry friction that a load adds, which the law leaves to the feedback.
func (l *learned) loadsFriction(t *tube, c *cell, j int) float64 {
	low, high := t.commandedMotions(c, j)
	step := robot.JointMotion{Load: t.joint[j].payload.answered}
	low.Load, high.Load = low.Load-step.Load, high.Load+step.Load
	return (1 + l.Learned.FrictionShare) * l.Estimator.Drive(j).Change(robot.Friction, low, high, step)
}

// friction is the compensation less the true friction. Each of two forms encloses it: one is tight while the joint slides.
func (l *learned) friction(t *tube, c *cell, j int) interval.Interval {
	low, high, step := t.bothMotions(c, j)
	drive, share := l.Estimator.Drive(j), l.Learned.FrictionShare
	compensated, slide, sign := t.compensatedLevel(c, j), t.compensatedSign(c, j), t.joint[j].sign
	level := driveRange(drive, robot.Friction, low, high).Shift(l.theta[l.Model.Coulomb(j)])
	drift := share * level.Size()
	apart := compensated.Times(slide).Minus(level.Widen(drift).Times(sign))
	together := compensated.Times(slide.Minus(sign)).Widen(drive.Change(robot.Friction, low, high, step) + drift)
	return apart.Meet(together)
}
