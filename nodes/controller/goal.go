package controller

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"gonum.org/v1/gonum/floats"

	"pss_control/msgs"
	"pss_control/nodes/internal/passage"
	"pss_control/robot"
)

// goal is an accepted goal of the action. Its methods do nothing on nil, which is the goal of a motion from a topic.
type goal struct {
	msgs.GoalInfo
	action     *action
	trajectory *msgs.JointTrajectory // until the deployment has it

	path, final tolerance
	patience    time.Duration // the goal time tolerance, or 0
	// start and due are when its stamp puts the trajectory's time zero and its last point. Without a stamp, they are 0.
	start, due int64

	zero    int64 // the stamp of the trajectory's time zero, once it is under way
	arrived bool  // its motion has ended, and only its final speed is left to check
	result  msgs.GoalResult
	waiting []func([]byte) // for the result
}

// tolerance holds the largest errors allowed, in the model's order. They are infinite where there is no limit.
type tolerance struct{ position, velocity []float64 }

// violation is a reason to end a goal that has a result code of its own.
type violation struct {
	code msgs.ResultCode
	error
}

func violationf(code msgs.ResultCode, format string, args ...any) error {
	return violation{code, fmt.Errorf(format, args...)}
}

// readGoal decodes a goal, and refuses one that is malformed or over.
func readGoal(model *robot.Model, data []byte, now int64) (*goal, error) {
	var m msgs.Goal
	if err := new(msgs.Codec).Decode(data, &m); err != nil {
		return nil, err
	}
	if m.MultiDOF {
		return nil, errors.New("the goal has a multi-DOF trajectory or component tolerances, which would not be followed")
	}
	g := &goal{
		GoalInfo: msgs.GoalInfo{ID: m.ID, Stamp: now}, result: msgs.GoalResult{State: msgs.GoalExecuting},
		patience: time.Duration(max(m.GoalTimeTolerance, 0)),
	}
	var pathErr, finalErr error
	g.path, pathErr = readTolerance(model, m.PathTolerance, "path_tolerance")
	g.final, finalErr = readTolerance(model, m.GoalTolerance, "goal_tolerance")
	err, points := errors.Join(pathErr, finalErr), m.Trajectory.Points
	if err != nil || len(points) == 0 {
		return g, err
	}
	if _, err := passage.Waypoints(model, &m.Trajectory); err != nil {
		return nil, err
	}
	for k, point := range points {
		if point.TimeFromStart < 0 || k > 0 && point.TimeFromStart <= points[k-1].TimeFromStart {
			return nil, fmt.Errorf("point %d of the trajectory is at %v; times must increase, from zero or later",
				k+1, time.Duration(point.TimeFromStart))
		}
		if sum := floats.Sum(slices.Concat(point.Positions, point.Velocities, point.Accelerations)); math.IsNaN(sum) || math.IsInf(sum, 0) {
			return nil, fmt.Errorf("point %d of the trajectory has a value that is not finite", k+1)
		}
	}
	g.trajectory = &m.Trajectory
	if m.Trajectory.Stamp == 0 {
		return g, nil
	}
	g.start = m.Trajectory.Stamp
	g.due = g.start + points[len(points)-1].TimeFromStart
	if g.due < now {
		return nil, fmt.Errorf("by its header's stamp, the trajectory ended %v ago", time.Duration(now-g.due))
	}
	return g, nil
}

// readTolerance takes 0, the default, and -1, which erases the default, both as no limit.
func readTolerance(model *robot.Model, given []msgs.JointTolerance, field string) (tolerance, error) {
	names := model.Names()
	none := slices.Repeat([]float64{math.Inf(1)}, len(names))
	t := tolerance{none, slices.Clone(none)}
	for _, entry := range given {
		j := slices.Index(names, entry.Name)
		if j < 0 {
			return t, fmt.Errorf("%s names joint %q, which this controller does not move", field, entry.Name)
		}
		for _, limit := range []float64{entry.Position, entry.Velocity, entry.Acceleration} {
			if !(limit >= 0 || limit == -1) {
				return t, fmt.Errorf("%s of joint %q is %g; give a positive limit, or 0 or -1 for none", field, entry.Name, limit)
			}
		}
		if entry.Position > 0 {
			t.position[j] = min(t.position[j], entry.Position)
		}
		if entry.Velocity > 0 {
			t.velocity[j] = min(t.velocity[j], entry.Velocity)
		}
	}
	return t, nil
}

// beyond returns the first joint whose value is beyond its limit, or -1.
func beyond(values, limits []float64) int {
	for j, value := range values {
		if math.Abs(value) > limits[j] {
			return j
		}
	}
	return -1
}

// past is how much of the trajectory, in s, was over by its stamp when the goal came.
func (g *goal) past() float64 {
	const grace = 250 * time.Millisecond // a stamp this recent means "now", and the path is kept whole
	if g == nil || g.start == 0 || time.Duration(g.Stamp-g.start) < grace {
		return 0
	}
	return time.Duration(g.Stamp - g.start).Seconds()
}

// admits says which tolerance a bound cannot meet.
func (g *goal) admits(bound []float64) error {
	if g == nil {
		return nil
	}
	const text = "joint %q is certified to stay within %g, which does not meet its %s tolerance of %g; the motion was not begun"
	if j := beyond(bound, g.path.position); j >= 0 {
		return violationf(msgs.PathToleranceViolated, text, g.action.c.name(j), bound[j], "path", g.path.position[j])
	}
	if j := beyond(bound, g.final.position); j >= 0 {
		return violationf(msgs.GoalToleranceViolated, text, g.action.c.name(j), bound[j], "goal", g.final.position[j])
	}
	return nil
}

// schedule gives the goal the stamps of its time zero and its last point, or says that they are too late.
func (g *goal) schedule(zero, end int64) error {
	if g == nil {
		return nil
	}
	if late := time.Duration(end - g.due); g.due != 0 && g.patience > 0 && late > g.patience {
		return violationf(msgs.GoalToleranceViolated, "the motion would end %v after the time that its stamp asks for, "+
			"which does not meet the goal time tolerance of %v; it was not begun", late.Round(time.Millisecond), g.patience)
	}
	g.zero = zero
	if g.due == 0 {
		g.due = end
	}
	return nil
}

// strays says which path tolerance an error in velocity passes. No bound covers that, so it is only watched.
func (g *goal) strays(errorRate []float64) error {
	if g == nil || g.result.State != msgs.GoalExecuting {
		return nil
	}
	j := beyond(errorRate, g.path.velocity)
	if j < 0 {
		return nil
	}
	return violationf(msgs.PathToleranceViolated, "the velocity of joint %q was %.3g off, beyond its path tolerance of %g",
		g.action.c.name(j), math.Abs(errorRate[j]), g.path.velocity[j])
}

// arrive says that the robot has come to rest for this goal, at the end of its trajectory or of a stop.
func (g *goal) arrive(remark string) {
	if g == nil || g.ended() {
		return
	}
	g.arrived, g.result.Text = true, remark
	g.settle()
}

// settle ends a goal that has arrived, once it is slow enough or out of time.
func (g *goal) settle() {
	c := g.action.c
	j := beyond(c.States.V, g.final.velocity)
	switch {
	case g.result.State == msgs.GoalCanceling:
		g.end(msgs.GoalCanceled, msgs.Successful, g.result.Text)
	case c.state != Holding && c.state != Running || c.deployment.revoked != nil:
		g.fail(errors.New(c.deployment.cause()), msgs.GoalToleranceViolated)
	case j < 0:
		g.end(msgs.GoalSucceeded, msgs.Successful, g.result.Text)
	case g.patience > 0 && time.Duration(c.States.Stamp-g.due) > g.patience:
		g.fail(fmt.Errorf("joint %q still moves at %.3g after the goal time tolerance of %v, beyond its goal tolerance of %g",
			c.name(j), math.Abs(c.States.V[j]), g.patience, g.final.velocity[j]), msgs.GoalToleranceViolated)
	}
}

// cancel stops the robot. The goal ends once that is at rest.
func (g *goal) cancel() {
	if g.result.State == msgs.GoalCanceling {
		return
	}
	d := g.action.c.deployment
	g.result.State = msgs.GoalCanceling
	g.action.announce()
	d.replace(d.newRequest(nil, g))
}

func (g *goal) preempt() {
	if g != nil && g.result.State == msgs.GoalCanceling {
		g.end(msgs.GoalCanceled, msgs.Successful, "")
	}
	g.fail(errPreempted, msgs.InvalidGoal)
}

// fail aborts the goal, with that code unless the error has its own.
func (g *goal) fail(why error, code msgs.ResultCode) {
	if known, has := errors.AsType[violation](why); has {
		code = known.code
	}
	g.end(msgs.GoalAborted, code, why.Error())
}

func (g *goal) ended() bool { return g.result.State >= msgs.GoalSucceeded }

func (g *goal) end(state msgs.GoalState, code msgs.ResultCode, text string) {
	if g == nil || g.ended() {
		return
	}
	g.result = msgs.GoalResult{State: state, Code: code, Text: text}
	for _, respond := range g.waiting {
		respond(g.action.codec.Encode(&g.result))
	}
	g.waiting, g.trajectory = nil, nil
	g.action.announce()
}
