package system_test

import (
	"fmt"
	"math"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"pss_control/certifier"
	"pss_control/internal/testkit/fixture"
	"pss_control/msgs"
	"pss_control/nodes"
	"pss_control/nodes/bus"
	"pss_control/nodes/controller"
	"pss_control/nodes/internal/fault"
)

// load, in kg, is two fifths of the geared pendulum's own mass.
const load = 0.1

var learnedWithToolOnce sync.Once

// carrying returns a deployed pendulum that may hold a load at its tool, and truly picks up a mass at a time.
func carrying(t *testing.T, allowed, mass, from float64) *machinery {
	directory, changes := filepath.Join(scratch, "tool"), []string{fmt.Sprintf("urdf=%q", toolURDF(t))}
	learnedWithToolOnce.Do(func() {
		newMachinery(t, "pendulum", 0, changes, "result.directory:="+directory).launch().finish()
	})
	changes = append(changes, fmt.Sprint("payload=", mass), fmt.Sprint("payload_from=", from))
	return deployedWith(t, changes, "result.deploy:="+directory, fmt.Sprint("deploy.payload:=", allowed))
}

func (r *rig) tell(mass float64) {
	bus.Publish[*msgs.Float64](r.wire, nodes.PayloadTopic)(&msgs.Float64{Data: mass})
	r.wait(time.Millisecond)
}

// keeps makes a motion, and requires the true robot to stay within its bound.
func (m *machinery) keeps(pose float64) (bound float64) {
	m.Helper()
	report := m.move(pose, pose)
	if report.Status != validated || report.MaxError[0] > report.Bound[0] || math.Abs(m.q[0]-pose) > report.Bound[0] {
		m.Fatalf("%+v, and the robot is at %v", report, m.q)
	}
	return report.Bound[0]
}

// The times lie before the check of the robot, in it, in a hold, and in a motion.
func TestAnAllowedLoadMayBePickedUpAtAnyTime(t *testing.T) {
	for _, from := range []float64{0, 1.5, 3.3, 4.5} {
		m := carrying(t, load, load, from)
		m.wait(time.Second)
		m.keeps(0.6)
		m.wait(time.Second)
		m.keeps(0.4)
	}
}

func TestTellingTheLoadTightensTheBound(t *testing.T) {
	m := carrying(t, load, load, 0)
	m.keeps(0.6)
	unknown := m.keeps(0.5)
	sag := math.Abs(m.q[0] - 0.5)
	m.tell(load)
	told := m.keeps(0.6)
	if left := math.Abs(m.q[0] - 0.6); left > sag/2 {
		t.Errorf("the load pulled the robot down by %g, and when told by %g", sag, left)
	}
	m.tell(-1)
	if again := m.keeps(0.5); told > 0.8*unknown || math.Abs(again/unknown-1) > 0.1 {
		t.Errorf("the bounds are %g, %g when told, and then %g", unknown, told, again)
	}
	m.tell(0)
	fixture.Mentions(t, m.move(0.6, 0.6).Reason, "start set")
}

func TestALoadBeyondTheAllowedOneIsNotMoved(t *testing.T) {
	m := carrying(t, load, 0, 0)
	for _, mass := range []float64{2 * load, math.NaN()} {
		m.tell(mass)
		fixture.Mentions(t, m.move(0.5).Reason, "deploy.payload")
	}
	m.tell(0)
	m.keeps(0.5)
}

func TestAGoalThatWaitsIsCertifiedForTheLoadThatIsToldMeanwhile(t *testing.T) {
	c := newClient(carrying(t, load, load, 0))
	c.tell(0)
	g := c.to(0.6)
	g.Trajectory.Stamp = c.wire.Now() + 1e9
	o := c.order(g)
	c.wait(300 * time.Millisecond)
	c.tell(load)
	c.reaches(o, 0.6)
}

func TestAGoalWithAnotherLoadStartsFromRest(t *testing.T) {
	c := newClient(carrying(t, load, load, 0))
	c.getUnderWay()
	c.tell(load)
	c.reaches(c.order(c.to(0.2)), 0.2)
	c.reported(validated, validated, validated) // the first, its stop, and the second
	certificate, err := certifier.Parse(c.bounds[len(c.bounds)-1].Certificate)
	if err != nil || certificate.Load.Least == 0 {
		t.Errorf("the second was certified for %+v: %v", certificate.Load, err)
	}
}

func TestAnUnannouncedLoadIsNoticedWithinASecond(t *testing.T) {
	const from = 8
	for _, moving := range []bool{false, true} {
		m := carrying(t, 0, load, from)
		m.keeps(0.6)
		if moving {
			m.send(0.6, 0.5, 0.6, 0.5, 0.6, 0.5)
		}
		m.until("the load", func() bool { return len(m.commands) > from*500 })
		m.expect(map[bool]controller.State{false: controller.Holding, true: controller.Running}[moving], "")
		m.wait(time.Second)
		m.expect(controller.Holding, fault.Withdrawn)
		if m.reports[0].Status != validated || m.move(0.3).Status != certifier.Refused {
			t.Errorf("moving: %t; %+v", moving, m.reports)
		}
	}
}

func TestARecheckGoesOnAfterAWithdrawalAtRest(t *testing.T) {
	m := deployed(t)
	m.command = func(u []float64) { u[0] += 0.5 }
	m.wait(time.Second)
	m.expect(controller.Holding, fault.Withdrawn, "held")
	m.command = nil
	m.wait(time.Second)
	m.call("pss/recheck")
	m.reach(controller.Checking, 0)
	m.until("its end", m.controller().Idle)
	m.keeps(0.5)
}

func TestTheSafeCommandBearsTheLoad(t *testing.T) {
	m := carrying(t, load, load, 0)
	m.keeps(0.7)
	m.wait(time.Second)
	m.call("pss/stop")
	moved := m.strays(time.Second)
	m.endpoints["controller"].Kill()
	moved = max(moved, m.strays(time.Second))
	if moved > 0.005 {
		t.Errorf("it sank by %g", moved)
	}
}

func TestARobotThatSticksWhereALoadLeftItGoesOn(t *testing.T) {
	m := carrying(t, load, 0, 0)
	m.keeps(0.6)
	for _, share := range []float64{1, 0.8, 0.6, 0.4, 0.2, 0} { // the weight is put down gently
		m.command = func(u []float64) { u[0] += share * load * 9.81 * toolAt * math.Sin(0.6) }
		m.wait(300 * time.Millisecond)
	}
	m.tell(0)
	m.keeps(0.5)
}

func TestARepeatedMotionIsCertifiedOnceForEachLoad(t *testing.T) {
	m := carrying(t, load, 0, 0)
	m.keeps(0.6)
	cycle := func() (bound float64, recalled bool) {
		m.keeps(0.5)
		return m.keeps(0.6), m.bounds[len(m.bounds)-1].Reason == nodes.Recalled
	}
	first, early := cycle()
	second, again := cycle()
	m.tell(0)
	told, stale := cycle()
	if early || !again || stale || second != first || told >= first {
		t.Errorf("the bounds are %g, %g and %g, and were recalled: %t, %t and %t", first, second, told, early, again, stale)
	}
}
