package system_test

import (
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"gonum.org/v1/gonum/floats"

	"pss_control/certifier"
	"pss_control/msgs"
	"pss_control/nodes"
	"pss_control/nodes/controller"
	"pss_control/nodes/internal/fault"
)

// freeze makes the states of some joints repeat, as spoil then leaves them.
func (r *rig) freeze(joints []int, spoil func(*msgs.JointState)) {
	var q, v []float64
	r.state = func(m *msgs.JointState) bool {
		if q == nil {
			q, v = slices.Clone(m.Position), slices.Clone(m.Velocity)
		}
		for _, j := range joints {
			m.Position[j], m.Velocity[j] = q[j], v[j]
		}
		spoil(m)
		return true
	}
}

func TestFrozenFeedbackEndsWithin100ms(t *testing.T) {
	asItIs, noVelocity := func(*msgs.JointState) {}, func(m *msgs.JointState) { m.Velocity = nil }
	for name, c := range map[string]struct {
		moving bool
		spoil  func(*msgs.JointState)
	}{"at rest": {false, asItIs}, "moving": {true, asItIs}, "moving, with no velocity": {true, noVelocity}} {
		t.Run(name, func(t *testing.T) {
			m := deployed(t)
			if c.moving {
				m.send(0.7)
				m.reach(controller.Running, 600*time.Millisecond)
			}
			speed := math.Abs(m.v[0])
			m.fastest = 0
			m.freeze([]int{0}, c.spoil)
			m.wait(60 * time.Millisecond)
			m.expect(controller.Safe, fault.Frozen, `"hinge"`)
			resting, fastest := m.last()[0], m.fastest
			m.wait(300 * time.Millisecond)
			if !m.braked || m.last()[0] != resting || resting == 0 || fastest > speed+0.1 {
				t.Errorf("braked: %t; %g, then %v; the speed rose from %g to %g", m.braked, resting, m.last(), speed, fastest)
			}
			m.wait(300 * time.Millisecond)
			if _, err := m.Call("/pss/start"); err == nil || m.last()[0] != 0 {
				t.Errorf("it ends on %v, and arms with %v", m.last(), err)
			}
		})
	}
}

func TestAQuietSensorThatFreezesAtRestShowsUnderTorque(t *testing.T) {
	m := heldArm(t)
	m.freeze([]int{0, 1}, func(m *msgs.JointState) { clear(m.Velocity) })
	m.wait(time.Second)
	m.expect(controller.Holding, "")
	m.fastest = 0
	m.start("learner").reach(controller.Safe, 0)
	m.expect(controller.Safe, fault.Frozen)
	if m.fastest > 2 {
		t.Errorf("the speed reached %g", m.fastest)
	}
}

func TestAWithdrawalLeavesNoPushOnAFrozenPosition(t *testing.T) {
	for _, distance := range []float64{0.002, 0.5} {
		m := deployed(t)
		m.freeze([]int{0}, func(state *msgs.JointState) { state.Velocity[0] = 1e-3 * float64(state.Stamp/2e6%2) })
		m.wait(500 * time.Millisecond)
		resting := m.nodes["controller"].(*controller.Controller).Resting[0]
		report := m.move(m.q[0] + distance)
		m.wait(500 * time.Millisecond)
		if report.Status != certifier.Withdrawn || math.Abs(m.last()[0]-resting) > 0.05 {
			t.Errorf("%+v, and the command is %v, where %g would hold it", report, m.last(), resting)
		}
	}
}

func TestDrivesThatAreReadInTurnAreNotFrozen(t *testing.T) {
	m := heldArm(t)
	var q, v [2]float64
	count := 0
	m.state = func(state *msgs.JointState) bool {
		count++
		for j := range q {
			if count%2 == j || count == 1 {
				q[j], v[j] = state.Position[j], state.Velocity[j]
			}
		}
		copy(state.Position, q[:])
		copy(state.Velocity, v[:])
		return true
	}
	m.start("learner").wait(10 * time.Second)
	m.expect(controller.Running, "")
}

func TestHealthyJointsKeepHolding(t *testing.T) {
	m := heldArm(t)
	m.freeze([]int{1}, func(*msgs.JointState) {})
	shoulder := m.q[0]
	m.wait(2 * time.Second)
	m.expect(controller.Safe, fault.Frozen, `"elbow"`)
	if !m.braked || m.last()[1] != 0 || math.Abs(m.last()[0]) < 1 {
		t.Errorf("frozen: braked %t, under %v, the shoulder went from %g to %g", m.braked, m.last(), shoulder, m.q[0])
	}

	m = heldArm(t, "torque_scale=[1,-1]")
	shoulder = m.q[0]
	m.wait(2 * time.Second)
	m.expect(controller.Safe, fault.Motor, `"elbow"`, "reversed")
	if !m.braked || m.last()[1] != 0 || math.Abs(m.q[0]-shoulder) > 0.1 {
		t.Errorf("reversed: braked %t, under %v, the shoulder went from %g to %g", m.braked, m.last(), shoulder, m.q[0])
	}
}

// quiet makes a rig's readings repeat exactly whenever it stands.
var quiet = []string{"velocity_noise=0", "velocity_filter=1e-9"}

// The times lie before the first motion, in a probe, in the sweep, in a hold and in a pause of the training.
func TestAQuietSensorThatFreezesAtAnyTimeLetsNothingRunAway(t *testing.T) {
	for name, times := range map[string][]float64{"pendulum": {0.001, 0.3, 0.8, 1.8, 2, 5, 12}, "two_link": {0.001, 0.5, 1.6, 6}} {
		for _, when := range times {
			m := newMachinery(t, name, 0, append(quiet, fmt.Sprint("freeze_at=", when))).launch()
			m.reach(controller.Checking, nodes.Seconds(when))
			from := slices.Clone(m.q)
			m.fastest = 0
			m.until("the brakes", func() bool { return m.braked })
			m.expect(controller.Safe, fault.Frozen)
			if moved := floats.Distance(from, m.q, math.Inf(1)); moved > 0.3 || m.fastest > 2.5 {
				t.Errorf("%s, frozen at %g s, moved by %g rad at up to %g rad/s", name, when, moved, m.fastest)
			}
		}
	}
}

func TestAQuietSensorThatFreezesUnderABoundAsksForTheBrakes(t *testing.T) {
	m := deployed(t)
	m.freeze([]int{0}, func(m *msgs.JointState) { m.Velocity[0] = 0 })
	m.wait(time.Second)
	from := m.q[0]
	m.send(from + 0.5)
	m.until("motion", func() bool { return m.q[0] > from+0.002 })
	m.wait(50 * time.Millisecond)
	m.expect(controller.Safe, fault.Frozen)
	if !m.braked || m.reports[0].Status != certifier.Withdrawn {
		t.Errorf("braked: %t; %+v", m.braked, m.reports)
	}
}

func TestAQuietHealthyRobotIsNotFrozen(t *testing.T) {
	for _, change := range []string{"encoder=0.0015", "delay=4", "stiction=0.8", "drive_gravity=true"} {
		m := newMachinery(t, "pendulum", 0, append(quiet, change)).launch()
		m.until("the end of a training run", func() bool { return len(m.runs) > 0 || m.now() == controller.Safe })
		if m.status.Code != "" {
			t.Errorf("%s: %s", change, m.status.Message)
		}
	}
}
