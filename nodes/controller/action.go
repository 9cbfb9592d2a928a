package controller

import (
	"slices"
	"time"

	"pss_control/control"
	"pss_control/msgs"
	"pss_control/nodes"
	"pss_control/nodes/bus"
)

const (
	// feedbackPeriod is that of joint_trajectory_controller's state.
	feedbackPeriod = 20 * time.Millisecond
	// keptGoals is how many goals can still be asked for their result.
	keptGoals = 32
)

// action serves control_msgs/FollowJointTrajectory. A ROS action is three services and two topics, which are all here.
type action struct {
	c     *Controller
	goals []*goal // the oldest first

	codec           msgs.Codec
	point           control.Point
	state           msgs.ControllerState
	feedback        msgs.GoalFeedback
	statuses        msgs.GoalStatusArray
	publishState    func(*msgs.ControllerState)
	publishFeedback func(*msgs.GoalFeedback)
	publishStatuses func(*msgs.GoalStatusArray)
}

func serveAction(c *Controller) {
	a := &action{c: c}
	if !c.Knows(a.feedback.Type()) {
		c.Log(bus.Warn, "control_msgs is not installed, so there is no action "+nodes.ActionName)
		return
	}
	a.publishState = bus.Publish[*msgs.ControllerState](c, nodes.ControllerStateTopic)
	a.publishFeedback = bus.Publish[*msgs.GoalFeedback](c, nodes.FeedbackTopic)
	a.publishStatuses = bus.Publish[*msgs.GoalStatusArray](c, nodes.GoalStatusTopic)
	c.Answer(nodes.ActionName+"/_action/send_goal", msgs.FollowJointTrajectory+"_SendGoal", a.onGoal)
	c.Answer(nodes.ActionName+"/_action/get_result", msgs.FollowJointTrajectory+"_GetResult", a.onResultRequest)
	c.Answer(nodes.ActionName+"/_action/cancel_goal", "action_msgs/srv/CancelGoal", a.onCancel)
	c.Every(feedbackPeriod, a.onTick)
}

func (a *action) find(id msgs.GoalID) *goal {
	for _, g := range a.goals {
		if g.ID == id {
			return g
		}
	}
	return nil
}

// onGoal reads a goal away from the control loop, and accepts it if it is well formed and the controller takes motions.
func (a *action) onGoal(data []byte, respond func([]byte)) {
	c := a.c
	model, now := c.Experiment.Model, c.Now()
	var g *goal
	var err error
	c.Background(func() { g, err = readGoal(model, data, now) }, func() {
		d := c.deployment
		if err == nil {
			err = d.objection()
		}
		accepted := err == nil && a.find(g.ID) == nil
		respond(a.codec.Encode(&msgs.Acceptance{Accepted: accepted, Stamp: now}))
		if err != nil {
			d.refuse(d.newRequest(nil, nil), err)
		}
		if !accepted {
			return
		}
		if len(a.goals) >= keptGoals {
			oldest := slices.IndexFunc(a.goals, (*goal).ended) // only a few are ever unfinished
			a.goals = slices.Delete(a.goals, oldest, oldest+1)
		}
		for _, earlier := range a.goals {
			earlier.preempt()
		}
		g.action, a.goals = a, append(a.goals, g)
		a.announce()
		d.replace(d.newRequest(g.trajectory, g))
	})
}

func (a *action) onResultRequest(data []byte, respond func([]byte)) {
	var id msgs.GoalID
	err := a.codec.Decode(data, &id)
	switch g := a.find(id); {
	case err != nil || g == nil:
		respond(a.codec.Encode(&msgs.GoalResult{State: msgs.GoalUnknown}))
	case g.ended():
		respond(a.codec.Encode(&g.result))
	default:
		g.waiting = append(g.waiting, respond)
	}
}

// onCancel follows action_msgs/CancelGoal: it means the goal of that id, all up to that stamp, or with neither, all.
func (a *action) onCancel(data []byte, respond func([]byte)) {
	var asked msgs.GoalInfo
	err := a.codec.Decode(data, &asked)
	answer := msgs.Cancellation{Code: msgs.CancelRejected}
	if asked.ID != (msgs.GoalID{}) {
		answer.Code = msgs.CancelUnknownGoal
	}
	for _, g := range a.goals {
		meant := err == nil && (asked == msgs.GoalInfo{} || g.ID == asked.ID || asked.Stamp != 0 && g.Stamp <= asked.Stamp)
		if meant && !g.ended() {
			answer.Goals = append(answer.Goals, g.GoalInfo)
			g.cancel()
		} else if g.ID == asked.ID {
			answer.Code = msgs.CancelGoalEnded
		}
	}
	if len(answer.Goals) > 0 {
		answer.Code = msgs.CancelAccepted
	}
	respond(a.codec.Encode(&answer))
}

// announce publishes the state of every goal.
func (a *action) announce() {
	a.statuses.Goals = a.statuses.Goals[:0]
	for _, g := range a.goals {
		a.statuses.Goals = append(a.statuses.Goals, msgs.GoalStatus{GoalInfo: g.GoalInfo, State: g.result.State})
	}
	a.publishStatuses(&a.statuses)
}

func (a *action) onTick() {
	c := a.c
	tracks := c.state == Holding || c.state == Running
	if tracks {
		a.measure()
		a.publishState(&a.state)
	}
	if len(a.goals) == 0 || a.goals[len(a.goals)-1].ended() {
		return
	}
	g := a.goals[len(a.goals)-1] // it has preempted all others
	if tracks {
		a.feedback.ID, a.feedback.Tracking = g.ID, a.state.Tracking
		if g.zero != 0 {
			elapsed := c.States.Stamp - g.zero
			a.feedback.Reference.TimeFromStart, a.feedback.Actual.TimeFromStart = elapsed, elapsed
		}
		a.publishFeedback(&a.feedback)
	}
	if g.arrived {
		g.settle()
	}
}

// measure brings the controller's state up to date. Its error is the reference less the measurement.
func (a *action) measure() {
	c, m := a.c, &a.state
	s, n := c.States, len(c.Torque)
	if len(m.JointNames) != n {
		m.JointNames, a.point = c.Experiment.Model.Names(), control.NewPoint(n)
		m.Reference.Positions, m.Reference.Velocities = a.point.Position, a.point.Velocity
		m.Reference.Accelerations = a.point.Acceleration
		m.Error.Positions, m.Error.Velocities = make([]float64, n), make([]float64, n)
	}
	c.track.reference.At(c.track.time(s.Stamp), a.point)
	control.TrackingError(c.Experiment.Model, a.point, s.Q, s.V, m.Error.Positions, m.Error.Velocities)
	for j := range n {
		m.Error.Positions[j], m.Error.Velocities[j] = -m.Error.Positions[j], -m.Error.Velocities[j]
	}
	m.Stamp, m.Actual.Positions, m.Actual.Velocities, m.Output.Effort = s.Stamp, s.Q, s.V, c.Command
}
