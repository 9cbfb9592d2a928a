package system_test

import (
	"math"
	"slices"
	"testing"
	"time"

	"pss_control/certifier"
	"pss_control/experiment"
	"pss_control/internal/testkit/fixture"
	"pss_control/msgs"
	"pss_control/nodes"
	"pss_control/nodes/bus"
	"pss_control/nodes/controller"
	"pss_control/nodes/internal/fault"
)

func TestJointsAreMatchedByNameInEveryMessage(t *testing.T) {
	r, count := newRig(t, "two_link", "rig.command_order:=[elbow, shoulder]"), 0
	r.state = func(m *msgs.JointState) bool {
		m.Name, m.Position, m.Velocity = append(m.Name[:2:2], "finger"), append(m.Position, 7), append(m.Velocity, math.NaN())
		count++
		if count%2 == 0 {
			slices.Reverse(m.Name)
			slices.Reverse(m.Position)
			slices.Reverse(m.Velocity)
		}
		m.Effort = []float64{math.NaN(), 1e9} // never looked at
		return true
	}
	r.start().learns(1e-4, certifier.Proved)
}

func TestOtherJointsDoNotFeedTheWatchdog(t *testing.T) {
	r := newRig(t, "pendulum").start()
	r.reach(controller.Running, 300*time.Millisecond)
	r.state = func(m *msgs.JointState) bool { m.Name[0] = "gripper"; return true }
	r.wait(50 * time.Millisecond)
	r.expect(controller.Safe, fault.Stale, "joint_states")
	r.wait(500 * time.Millisecond)
	if r.last()[0] != 0 {
		t.Errorf("the command %v stays in force", r.last())
	}
}

func TestAbsentIsNotZero(t *testing.T) {
	r, count := newRig(t, "pendulum", "plant.free_running:=true"), 0
	r.state = func(m *msgs.JointState) bool {
		m.Velocity = [][]float64{nil, {math.NaN()}, {0, 0}}[count%3]
		if count%701 == 700 {
			m.Position = [][]float64{nil, {math.NaN()}}[count%2]
		}
		count++
		return true
	}
	// The estimated velocity is not the exact one that is assumed.
	r.start().learns(2e-3, certifier.Refused)
	fixture.Mentions(t, r.logged, "estimating it from the positions")
}

func TestAStrayPublisherIsNoticed(t *testing.T) {
	r := newRig(t, "pendulum").start()
	r.reach(controller.Running, 100*time.Millisecond)
	r.wire.Every(100*time.Millisecond, func() {
		r.publish(&msgs.JointState{Header: msgs.Header{Stamp: r.wire.Now()}, Name: []string{"hinge"}, Position: []float64{0}})
	})
	r.wait(3 * time.Second)
	r.expect(controller.Safe, fault.SecondSource, "joint_state_publisher")
	_, err := r.Call("/pss/start")
	fixture.Fails(t, err, "second publisher")
}

func TestBadStampsEndTheSegmentAndTheRunResumes(t *testing.T) {
	for name, c := range map[string]struct {
		interrupts bool
		spoil      func(m *msgs.JointState, since time.Duration, frozen int64) bool
	}{
		"repeated": {false, func(m *msgs.JointState, since time.Duration, frozen int64) bool {
			if since <= time.Millisecond {
				m.Stamp = frozen
			}
			return true
		}},
		"frozen": {true, func(m *msgs.JointState, since time.Duration, frozen int64) bool {
			if since < 200*time.Millisecond {
				m.Stamp = frozen
			}
			return true
		}},
		"backwards": {true, func(m *msgs.JointState, _ time.Duration, _ int64) bool { m.Stamp -= 2e9; return true }},
		"silent":    {true, func(_ *msgs.JointState, since time.Duration, _ int64) bool { return since > 300*time.Millisecond }},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, "pendulum", "plant.free_running:=true").start()
			r.reach(controller.Running, 700*time.Millisecond)
			began, frozen := r.wire.Steady(), r.truth.Stamp
			r.state = func(m *msgs.JointState) bool { return c.spoil(m, r.wire.Steady()-began, frozen) }
			// A proof needs every window to fit one robot, so nothing was integrated across the fault.
			r.learns(1e-4, certifier.Proved)
			if interrupted := r.runs[0].Outcome == experiment.Interrupted; interrupted != c.interrupts || r.breaks != 6 {
				t.Errorf("the first run was %s, and there were %d segments", r.runs[0].Outcome, r.breaks)
			}
		})
	}
}

func TestZeroStampsFallBackToArrival(t *testing.T) {
	r := newRig(t, "pendulum")
	r.state = func(m *msgs.JointState) bool { m.Stamp = 0; return true }
	r.start().learns(1e-4, certifier.Proved)
	fixture.Mentions(t, r.logged, "no stamp")
}

func TestLateStatesAreStale(t *testing.T) {
	r := newRig(t, "pendulum").start()
	r.reach(controller.Running, 100*time.Millisecond)
	lag := int64(0)
	r.state = func(m *msgs.JointState) bool { lag += 500_000; m.Stamp -= lag; return true }
	r.wait(100 * time.Millisecond)
	r.expect(controller.Safe, fault.Stale, "lags")
}

func TestSimulatedStampsOnAWallClock(t *testing.T) {
	r := newRig(t, "pendulum", "plant.publish_clock:=true").start()
	r.wait(5 * time.Second)
	r.expect(controller.Disarmed, fault.Clock, "use_sim_time")
	if len(r.commands) > 0 || len(r.logged) > 300 {
		t.Errorf("%d commands, and the log %q", len(r.commands), r.logged)
	}
}

func TestSilenceNamesTheTopicOrTheJoint(t *testing.T) {
	r := newRig(t, "pendulum", "rig.state_topic:=arm/states").start("controller")
	r.wait(4 * time.Second)
	r.expect(controller.Disarmed, fault.NoStates, "arm/states")
	if !nodes.StateTopic(r.config).QoS.BestEffort {
		t.Error("a best-effort publisher would not be heard")
	}
	r = newRig(t, "pendulum")
	r.state = func(m *msgs.JointState) bool { m.Name[0] = "hinge_joint"; return true }
	r.start().wait(4 * time.Second)
	r.expect(controller.Disarmed, fault.NoStates, `"hinge"`, `"hinge_joint"`)
}

func TestContinuousJointsWrapAndWindUp(t *testing.T) {
	hanging := fixture.Write(t, "hanging.csv", "time,hinge.position\n0,2.5\n1,3.8\n2,2.5\n")
	for _, report := range []func(float64) float64{
		func(q float64) float64 { return math.Remainder(q, 2*math.Pi) },
		func(q float64) float64 { return q - 10*math.Pi },
	} {
		r, furthest := newRig(t, "pendulum", "reference.file:="+hanging), 0.0
		r.state = func(m *msgs.JointState) bool {
			furthest, m.Position[0] = max(furthest, math.Abs(m.Position[0])), report(m.Position[0])
			return true
		}
		r.start().learns(1e-4, certifier.Proved)
		if furthest > 6 {
			t.Errorf("the joint went the long way round, to %g", furthest)
		}
	}
}

func TestARoughRigIsMeasuredAndHeldAgainstTheAssumptions(t *testing.T) {
	r := newRig(
		t,
		"pendulum",
		"control.rate:=200",
		"plant.delay:=2",
		"plant.velocity_noise:=0.06",
		"reference.duration:=5",
		"safety.state_timeout:=0.05",
		"plant.free_running:=true",
	)
	r.state = func(*msgs.JointState) bool { return r.wire.Steady()%(3*time.Second) >= 15*time.Millisecond }
	s := r.start().learns(0.01, certifier.Refused)
	fixture.Mentions(t, s.Certificate.Reason, "20 ms apart", "about 10 ms late", "assume.velocity_error")
	if math.Abs(r.status.Rate-200) > 30 {
		t.Errorf("measured %g Hz", r.status.Rate)
	}
}

func TestTheModelAndTheReferenceCanComeByTopic(t *testing.T) {
	text := newRig(t, "pendulum").start("controller").nodes["controller"].(*controller.Controller).Experiment.Model.Description.Text
	r := newRig(t, "reference.from_topic:=true")
	bus.Publish[*msgs.String](r.wire, nodes.DescriptionTopic)(&msgs.String{Data: text})
	r.start().wait(time.Second)
	r.expect(controller.Waiting, "")
	r.send(0, 0.5, -0.5, 0)
	r.learns(1e-4, certifier.Proved)
}

// send publishes a trajectory through poses of the pendulum, a second apart.
func (r *rig) send(poses ...float64) {
	m := &msgs.JointTrajectory{JointNames: []string{"hinge"}}
	for k, q := range poses {
		m.Points = append(m.Points, msgs.TrajectoryPoint{Positions: []float64{q}, TimeFromStart: int64(k+1) * 1e9})
	}
	bus.Publish[*msgs.JointTrajectory](r.wire, nodes.ReferenceTopic)(m)
}
