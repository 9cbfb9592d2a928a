package system_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"pss_control/certifier"
	"pss_control/internal/testkit/fixture"
	"pss_control/msgs"
	"pss_control/nodes"
	"pss_control/nodes/bus"
	"pss_control/nodes/controller"
)

// client is a user of the action.
type client struct {
	*machinery
	names    []string
	sent     uint32
	feedback msgs.GoalFeedback
	// step is the largest change of the reference's velocity between two of the controller's states.
	step, velocity float64
}

// order is a goal that was sent.
type order struct {
	id       msgs.GoalID
	accepted bool
	result   *msgs.GoalResult
}

func newClient(m *machinery) *client {
	c := &client{machinery: m, names: m.controller().Experiment.Model.Names()}
	bus.Receive(m.wire, nodes.FeedbackTopic, func(f *msgs.GoalFeedback) { c.feedback = *f })
	bus.Receive(m.wire, nodes.ControllerStateTopic, func(s *msgs.ControllerState) {
		c.step, c.velocity = max(c.step, math.Abs(s.Reference.Velocities[0]-c.velocity)), s.Reference.Velocities[0]
	})
	return c
}

func (r *rig) controller() *controller.Controller {
	return r.nodes["controller"].(*controller.Controller)
}

func (c *client) ask(service string, request, response msgs.Message, then func()) {
	fixture.Check(c, c.Ask("/"+nodes.ActionName+"/_action/"+service, new(msgs.Codec).Encode(request), func(data []byte) {
		fixture.Check(c, new(msgs.Codec).Decode(data, response))
		then()
	}))
}

// to is a goal shaped as MoveIt's, from where the robot is measured.
func (c *client) to(q ...float64) *msgs.Goal {
	return &msgs.Goal{Trajectory: fixture.TimeOptimal(c.names, c.controller().States.Q, q, 0.5, 2)}
}

func (c *client) order(g *msgs.Goal) *order {
	c.sent++
	g.ID = msgs.GoalID{1, byte(c.sent), byte(c.sent >> 8)}
	o, acceptance, result := &order{id: g.ID}, &msgs.Acceptance{}, &msgs.GoalResult{}
	c.ask("send_goal", g, acceptance, func() { o.accepted = acceptance.Accepted })
	c.wait(time.Millisecond)
	c.ask("get_result", &o.id, result, func() { o.result = result })
	return o
}

func (c *client) cancel(o *order) (answer msgs.Cancellation) {
	c.ask("cancel_goal", &msgs.GoalInfo{ID: o.id}, &answer, func() {})
	return answer
}

func (c *client) ends(o *order, state msgs.GoalState, code msgs.ResultCode, words ...string) {
	c.Helper()
	c.until("a result", func() bool { return o.result != nil })
	if o.result.State != state || o.result.Code != code {
		c.Fatalf("the result is %+v; want state %d with code %d", *o.result, state, code)
	}
	fixture.Mentions(c, o.result.Text, words...)
}

// reaches requires success, with the true robot within the bound of that place.
func (c *client) reaches(o *order, q ...float64) {
	c.Helper()
	c.ends(o, msgs.GoalSucceeded, msgs.Successful, "stay within")
	bound := c.reports[len(c.reports)-1].Bound
	for j := range q {
		if math.Abs(c.q[j]-q[j]) > bound[j] {
			c.Errorf("the robot ended at %v, beyond %v of %v", c.q, bound, q)
		}
	}
}

func (c *client) statuses() (all []certifier.Status) {
	c.wait(time.Millisecond)
	for _, report := range c.reports {
		all = append(all, report.Status)
	}
	return all
}

func (c *client) reported(statuses ...certifier.Status) {
	c.Helper()
	if !slices.Equal(c.statuses(), statuses) {
		c.Errorf("the reports are %+v; want %v", c.reports, statuses)
	}
}

// underWay returns a client whose goal has the robot at full speed.
func underWay(t *testing.T) (*client, *order) {
	c := newClient(deployed(t))
	return c, c.getUnderWay()
}

func (c *client) getUnderWay() *order {
	c.reaches(c.order(c.to(-0.6)), -0.6)
	c.reports = nil
	o := c.order(c.to(0.6))
	c.until("full speed", func() bool { return c.q[0] > -0.4 })
	return o
}

const validated = certifier.Validated

func TestAGoalSucceedsWithFeedback(t *testing.T) {
	c := newClient(deployed(t))
	o := c.order(c.to(0.5))
	c.until("motion", func() bool { return c.q[0] > 0.3 })
	f := c.feedback
	off := f.Reference.Positions[0] - f.Actual.Positions[0] - f.Error.Positions[0]
	if f.ID != o.id || math.Abs(f.Actual.Positions[0]-0.3) > 0.02 || math.Abs(off) > 1e-12 || f.Reference.TimeFromStart <= 0 {
		t.Errorf("the feedback is %+v", f)
	}
	c.reaches(o, 0.5)
	if code := c.cancel(o).Code; code != msgs.CancelGoalEnded || c.cancel(&order{id: msgs.GoalID{9}}).Code != msgs.CancelUnknownGoal {
		t.Errorf("an ended goal's cancel gives %d", code)
	}

	there := &msgs.Goal{Trajectory: msgs.JointTrajectory{JointNames: c.names, Points: []msgs.TrajectoryPoint{{Positions: []float64{0.4}}}}}
	c.reaches(c.order(there), 0.4)
}

func TestAToleranceThatTheBoundCannotMeetEndsTheGoalBeforeItMoves(t *testing.T) {
	c := newClient(deployed(t))
	tight := []msgs.JointTolerance{{Name: c.names[0], Position: 1e-5}}
	for code, change := range map[msgs.ResultCode]func(*msgs.Goal){
		msgs.PathToleranceViolated: func(g *msgs.Goal) { g.PathTolerance = tight },
		msgs.GoalToleranceViolated: func(g *msgs.Goal) { g.GoalTolerance = tight },
	} {
		g := c.to(0.5)
		change(g)
		c.ends(c.order(g), msgs.GoalAborted, code, "certified to stay within 0.0", "1e-05")
	}
	late := c.to(0.5)
	late.Trajectory.Stamp, late.GoalTimeTolerance = c.wire.Now(), 50e6
	c.ends(c.order(late), msgs.GoalAborted, msgs.GoalToleranceViolated, "50ms")
	c.ends(c.order(c.to(2.9)), msgs.GoalAborted, msgs.InvalidGoal, "range")
	if moved := c.strays(time.Second); moved > 1e-3 || len(c.runs) > 1 {
		t.Errorf("the robot moved by %g, in %d runs", moved, len(c.runs))
	}
	loose := c.to(0.5)
	loose.PathTolerance = []msgs.JointTolerance{{Name: c.names[0], Position: 0.05, Velocity: -1}}
	loose.GoalTolerance = []msgs.JointTolerance{{Name: c.names[0], Position: 0.05, Velocity: 0.05}}
	c.reaches(c.order(loose), 0.5)
}

func TestAVelocityToleranceIsWatched(t *testing.T) {
	c := newClient(deployed(t))
	g := c.to(0.6)
	g.PathTolerance = []msgs.JointTolerance{{Name: c.names[0], Velocity: 1e-7}}
	c.ends(c.order(g), msgs.GoalAborted, msgs.PathToleranceViolated, "velocity")
	c.wait(3 * time.Second)
	if c.q[0] > 0.3 {
		t.Errorf("the robot went on to %g", c.q[0])
	}
	g = c.to(0.6)
	g.GoalTolerance, g.GoalTimeTolerance = []msgs.JointTolerance{{Name: c.names[0], Velocity: 0.01}}, 300e6
	c.state = func(m *msgs.JointState) bool { m.Velocity[0] += 0.1; return true }
	c.ends(c.order(g), msgs.GoalAborted, msgs.GoalToleranceViolated, "still moves")
}

func TestAMalformedGoalIsRejectedAndDisturbsNothing(t *testing.T) {
	c, running := underWay(t)
	for reason, spoil := range map[string]func(*msgs.Goal){
		"did you mean":  func(g *msgs.Goal) { g.Trajectory.JointNames = []string{"hing"} },
		"must increase": func(g *msgs.Goal) { g.Trajectory.Points[2].TimeFromStart = 0 },
		"ago":           func(g *msgs.Goal) { g.Trajectory.Stamp = c.wire.Now() - 60e9 },
		"efforts":       func(g *msgs.Goal) { g.Trajectory.Points[0].Effort = []float64{1} },
		"finite":        func(g *msgs.Goal) { g.Trajectory.Points[1].Positions[0] = math.NaN() },
		"elbow":         func(g *msgs.Goal) { g.PathTolerance = []msgs.JointTolerance{{Name: "elbow"}} },
		"NaN":           func(g *msgs.Goal) { g.GoalTolerance = []msgs.JointTolerance{{Name: c.names[0], Position: math.NaN()}} },
	} {
		g := c.to(0.1)
		spoil(g)
		if o := c.order(g); o.accepted || o.result.State != msgs.GoalUnknown {
			t.Fatalf("a goal that is wrong by %q was accepted", reason)
		}
		fixture.Mentions(t, c.reports[len(c.reports)-1].Reason, reason)
	}
	c.reaches(running, 0.6)
	c.call("pss/stop")
	if c.order(c.to(0)).accepted {
		t.Error("a stopped controller accepted a goal")
	}
}

func TestAStampSetsTheTime(t *testing.T) {
	c := newClient(deployed(t))
	g := c.to(0.5)
	g.Trajectory.Stamp, g.GoalTimeTolerance = c.wire.Now()+2e9, 20e6
	c.reaches(c.order(g), 0.5)
	if late := time.Duration(c.reports[0].Start - g.Trajectory.Stamp); late.Abs() > 10*time.Millisecond {
		t.Errorf("it began %v late", late)
	}

	// The same stamp with another end replaces the trajectory in place.
	first, second := c.to(-0.3), c.to(-0.6)
	first.Trajectory.Stamp, second.Trajectory.Stamp = c.wire.Now()+1e9, c.wire.Now()+1e9
	c.order(first)
	c.until("full speed", func() bool { return c.q[0] < 0.3 })
	o := c.order(second)
	c.wait(time.Second)
	if math.Abs(c.q[0]+0.2) > 0.01 {
		t.Errorf("the robot is at %g, and did not keep its speed", c.q[0])
	}
	c.reaches(o, -0.6)
}

func TestACancelIsACertifiedStop(t *testing.T) {
	for _, empty := range []bool{false, true} {
		c, o := underWay(t)
		if empty {
			stop := c.order(&msgs.Goal{})
			c.ends(o, msgs.GoalAborted, msgs.InvalidGoal, "preempted")
			c.ends(stop, msgs.GoalSucceeded, msgs.Successful)
		} else if answer := c.cancel(o); answer.Code != msgs.CancelAccepted || len(answer.Goals) != 1 {
			t.Fatalf("the answer is %+v", answer)
		} else {
			c.ends(o, msgs.GoalCanceled, msgs.Successful)
		}
		c.reported(validated, validated)
		if c.q[0] > -0.25 || c.strays(time.Second) > 2e-3 || c.step > 0.1 {
			t.Errorf("it stopped at %g, with a step in velocity of %g", c.q[0], c.step)
		}
	}
}

func TestACancelBeforeTheMotionMovesNothing(t *testing.T) {
	c := newClient(deployed(t))
	o := c.order(c.to(0.5))
	c.cancel(o)
	c.ends(o, msgs.GoalCanceled, msgs.Successful)
	if moved := c.strays(2 * time.Second); moved > 1e-3 {
		t.Errorf("it moved by %g", moved)
	}
}

func TestAStopDoesNotWaitForASilentCertifier(t *testing.T) {
	c, o := underWay(t)
	c.endpoints["certifier"].Kill()
	c.cancel(o)
	c.ends(o, msgs.GoalCanceled, msgs.Successful, "not certified")
	c.reported(validated, controller.Uncertified)
	if c.q[0] > -0.25 || c.strays(time.Second) > 5e-3 {
		t.Errorf("it stopped at %g", c.q[0])
	}
}

func TestAGoalPreemptsWithoutAStop(t *testing.T) {
	c, first := underWay(t)
	point := msgs.TrajectoryPoint{Positions: []float64{0.3}, TimeFromStart: 1.5e9}
	second := c.order(&msgs.Goal{Trajectory: msgs.JointTrajectory{JointNames: c.names, Points: []msgs.TrajectoryPoint{point}}})
	c.ends(first, msgs.GoalAborted, msgs.InvalidGoal, "preempted")
	c.until("the way", func() bool {
		if c.now() != controller.Running {
			t.Fatalf("the controller is %s", c.now())
		}
		return c.q[0] > 0.25
	})
	c.reaches(second, 0.3)
	c.reported(validated, validated)
	if c.step > 0.1 {
		t.Errorf("the reference's velocity stepped by %g", c.step)
	}
}

func TestALateVerdictIsNotSwitchedTo(t *testing.T) {
	c, _ := underWay(t)
	var held []byte
	late := c.Node("", "late")
	late.Subscribe(bus.Topic{Name: nodes.BoundTopic.Name}, new(msgs.Bound).Type(), func(data []byte, _ int64) {
		if held == nil {
			held = slices.Clone(data)
		}
	})
	c.endpoints["controller"].Drop = func(topic string) bool { return topic == "/"+nodes.BoundTopic.Name }
	o := c.order(c.to(0.2))
	c.wait(100 * time.Millisecond)
	c.endpoints["controller"].Drop = nil
	late.Publisher(nodes.BoundTopic, new(msgs.Bound).Type())(held)
	c.reaches(o, 0.2)
	if c.step > 0.5 || !slices.Contains(c.statuses(), validated) {
		t.Errorf("the reference's velocity stepped by %g", c.step)
	}
	fixture.Mentions(t, c.logged, "the robot stops first", "in time")
}

func TestTheCertifierWatchesAMotionWhileItJudgesAnother(t *testing.T) {
	c := newClient(deployed(t))
	c.tap.lenient = true
	o := c.getUnderWay()
	c.endpoints["controller"].Drop = func(topic string) bool { return topic == "/"+nodes.BoundTopic.Name }
	other := &msgs.MotionRequest{Run: c.controller().Run(), Number: 3, Reference: "nothing"}
	bus.Publish[*msgs.MotionRequest](c.wire, nodes.MotionTopic)(other)
	c.wait(10 * time.Millisecond)
	c.endpoints["controller"].Drop = nil
	c.command = func(u []float64) { u[0] += 3 }
	c.ends(o, msgs.GoalAborted, msgs.PathToleranceViolated, "withdrawn")
}

func TestARecheckGoesOnAfterAWithdrawal(t *testing.T) {
	c, o := underWay(t)
	if _, err := c.Call("/pss/recheck"); err == nil {
		t.Error("a recheck began in mid-motion")
	}
	c.command = func(u []float64) { u[0] += 3 }
	c.ends(o, msgs.GoalAborted, msgs.PathToleranceViolated, "withdrawn")
	recheck := func() {
		c.wait(time.Second)
		c.call("pss/recheck")
		c.reach(controller.Checking, 0)
		c.until("its end", func() bool { return c.now() != controller.Checking })
		c.wait(300 * time.Millisecond)
	}
	recheck()
	if c.order(c.to(0)).accepted {
		t.Fatal("a goal was accepted while the push lasts")
	}
	c.command = nil
	if c.now() == controller.Safe {
		c.call("pss/start")
		c.reach(controller.Holding, 0)
	}
	recheck()
	c.reaches(c.order(c.to(0.2)), 0.2)
}

func TestAnInterruptedRecheckIsNotJudged(t *testing.T) {
	c := newClient(deployed(t))
	c.call("pss/recheck")
	c.reach(controller.Checking, 500*time.Millisecond)
	verdicts := len(c.bounds)
	c.call("pss/stop")
	c.wait(time.Second)
	if len(c.bounds) > verdicts {
		t.Errorf("half a check is %s", c.bounds[verdicts].Status)
	}
	c.call("pss/start")
	c.until("its end", c.controller().Idle)
	c.reaches(c.order(c.to(0.5)), 0.5)
}

func TestDisarmingEndsTheCommandsUntilTheNextStart(t *testing.T) {
	c, o := underWay(t)
	c.call("pss/disarm")
	c.ends(o, msgs.GoalAborted, msgs.PathToleranceViolated, "disarmed")
	c.reach(controller.Disarmed, 0)
	count := len(c.commands)
	c.wait(8 * time.Second)
	if len(c.commands) != count || c.last()[0] != 0 || !c.braked {
		t.Fatalf("%d more commands came, the last %v", len(c.commands)-count, c.last())
	}
	c.call("pss/start")
	c.wait(time.Second)
	c.endpoints["controller"].Kill()
	c.wait(time.Second)
	if c.braked || c.wire.Steady()-c.sentAt > 10*time.Millisecond {
		t.Error("the watchdog does not watch again")
	}
}

// wander sends goals within reach of a place. It cancels a quarter of them under way, and preempts another.
func (c *client) wander(random *rand.Rand, home []float64, reach float64, goals int) {
	for range goals {
		place := slices.Clone(home)
		for j := range place {
			place[j] += reach * (2*random.Float64() - 1)
		}
		o := c.order(c.to(place...))
		fate := random.IntN(4)
		if fate < 2 {
			c.wait(nodes.Seconds(2 * random.Float64()))
		}
		if fate > 1 || o.result != nil {
			c.reaches(o, place...)
		} else if fate == 0 {
			c.cancel(o)
			c.ends(o, msgs.GoalCanceled, msgs.Successful)
		}
	}
}

func TestGoalsCancelsAndPreemptionsAtRandom(t *testing.T) {
	c := newClient(deployed(t))
	c.wander(rand.New(rand.NewPCG(1, 4)), []float64{0}, 0.6, 40)
	statuses := c.statuses()
	if slices.Contains(statuses, controller.Uncertified) || slices.Contains(statuses, certifier.Withdrawn) || c.step > 0.2 {
		t.Errorf("the reports are %v, and the reference's velocity stepped by %g", statuses, c.step)
	}
}
