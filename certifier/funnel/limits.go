package funnel

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"pss_control/certifier/interval"
	"pss_control/robot"
)

// checkLimits notes where the QP's limits or a fence might act, which the disturbance does not cover.
func (t *tube) checkLimits(c *cell) {
	s := t.Settings
	breach := func(kind Kind, j int, need, limit float64) {
		if !(need < limit) && (t.breach == nil || need/limit > t.breach.Need/t.breach.Limit) {
			t.breach = t.failure(kind, c, j)
			t.breach.Need, t.breach.Limit, t.breach.Feedforward = need, limit, math.Abs(t.feedforward(c, j))
		}
	}
	for j := range t.joint {
		breach(EffortLimit, j, t.command[j], s.EffortLimit[j])
		place := interval.Around(c.at[j], t.wide[j])
		speed := t.trueSpeeds(c, j).Size() + t.Assume.VelocityError[j]
		if t.Fenced && (!place.Inside(interval.New(s.Lower[j], s.Upper[j])) || speed >= s.Speed[j]) {
			breach(Fence, j, 1, 1)
		}
	}
	if !t.rateLimited {
		return
	}
	for j, step := range t.commandSteps(c) {
		breach(EffortRateLimit, j, step/s.Period, s.EffortRate[j])
	}
}

// commandSteps bounds the change between two commands in the tube last evaluated. It spoils that evaluation.
func (t *tube) commandSteps(c *cell) []float64 {
	n, a, step := t.joints, t.Assume, t.narrow
	longest := t.Timing.Period + t.Timing.Gap
	for j := range n {
		e, rate := t.errorChange(c, j, longest)
		step[j] = longest*t.speed[j] + e + 2*a.PositionError[j]
		step[n+j] = longest * t.rate[j]
		if t.loops[j].filter == 0 {
			step[n+j] += rate + 2*a.VelocityError[j]
		}
		feedback := longest*t.joint[j].slope + 2*t.feedbackError(c, j)
		if t.starting(c, longest) {
			feedback += 2 * t.start[j][outFeedback]
		}
		step[2*n+j] = longest*c.jerk[j] + feedback
	}
	t.boundRemainders(c, t.wide, step)
	t.measureRounding(c)
	bound := make([]float64, n)
	if t.network != nil {
		t.network.Variation(bound, c.at[:n], t.wide[:n], step[:n])
	}
	for j := range n {
		rigid := floats.Dot(c.row(c.slope, j), step) + t.own[j].XY + t.modelRounding(t.own, j)
		motion := robot.JointMotion{Position: step[j], Speed: longest * t.rate[j], Load: rigid}
		motion.PartnerSpeed = longest * t.rate[t.partner(j)]
		low, high := t.commandedMotions(c, j)
		drive := t.Estimator.Drive(j)
		slide := min(2*t.compensatedSign(c, j).Radius(), motion.Speed/t.Settings.FrictionSpeed)
		bound[j] += rigid + drive.Change(robot.Steady, low, high, motion) + drive.Change(robot.Friction, low, high, motion)
		bound[j] += math.Abs(t.viscous(j))*motion.Speed + slide*t.compensatedLevel(c, j).Size() + 2*t.joint[j].payload.stale
	}
	if t.Settings.DriveGravity { // the rate limit is on the command, which leaves out the gravity torque at the measured position
		change := t.gravityChange(c, step[:n])
		floats.Add(bound, change[:n])
	}
	return bound
}

// room is the reference's least distance from a joint's fences on the cell.
func (t *tube) room(c *cell, j int) float64 {
	return min(c.at[j]-t.Settings.Lower[j], t.Settings.Upper[j]-c.at[j]) - t.cell/2*t.speed[j]
}

// levers bound the tip's distance from its place on the reference, per unit of each joint's
// error, by moving one joint after another from the base outward.
func (t *tube) levers(c *cell) (levers [robot.MaxJoints]float64) {
	slack := 0.0 // how much the reference itself changes the lever within the cell
	for b := t.tipBody; b >= 0; b = t.Model.Bodies[b].Parent {
		body, lever := &t.Model.Bodies[b], c.reach[b]+slack
		if body.Prismatic {
			lever = 1
		}
		levers[body.Joint] += lever * math.Abs(body.Ratio)
		slack += lever * math.Abs(body.Ratio) * t.cell / 2 * t.speed[body.Joint]
	}
	return levers
}
