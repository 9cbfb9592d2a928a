package system_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"pss_control/certifier"
	"pss_control/config"
	"pss_control/experiment"
	"pss_control/internal/testkit/fixture"
	"pss_control/msgs"
	"pss_control/nodes"
	"pss_control/nodes/bus"
	"pss_control/nodes/controller"
	"pss_control/nodes/internal/fault"
	"pss_control/nodes/system"
	"pss_control/result"
)

// heldArm returns the geared two-link arm after first contact, held with nothing to do.
func heldArm(t *testing.T, changes ...string) *machinery {
	m := newMachinery(t, "two_link", 0, changes)
	m.start("controller", "watchdog", "recorder")
	m.reach(controller.Checking, 0)
	m.until("the end of first contact", func() bool { return m.now() != controller.Checking })
	m.wait(500 * time.Millisecond)
	return m
}

func TestAStopDuringFirstContactHoldsAnArmWhoseDriveAddsGravity(t *testing.T) {
	m := newMachinery(t, "two_link", 0, []string{"drive_gravity=true"}).launch()
	m.reach(controller.Checking, 500*time.Millisecond)
	m.call("pss/stop")
	moved := m.strays(time.Second)
	m.endpoints["controller"].Kill()
	moved = max(moved, m.strays(400*time.Millisecond))
	if moved > 0.05 || !m.braked {
		t.Errorf("it moved by %g; braked: %t", moved, m.braked)
	}
}

func TestASwingingPendulumIsArmed(t *testing.T) {
	m := newMachinery(t, "pendulum", 0, []string{"home=2.6", "start_speed=2"}).launch()
	m.reach(controller.Checking, 0)
	m.until("the end of first contact", func() bool { return m.now() != controller.Checking })
	m.expect(controller.Holding, "")
}

func TestAGapIsRiddenThroughForABoundedTime(t *testing.T) {
	m := heldArm(t)
	m.state = func(*msgs.JointState) bool { return false }
	moved := m.strays(300 * time.Millisecond)
	m.expect(controller.Safe, fault.Stale)
	m.state = nil
	m.wait(10 * time.Millisecond)
	m.expect(controller.Holding, "")
	if moved > 0.01 || m.braked {
		t.Fatalf("it moved by %g; braked: %t", moved, m.braked)
	}
	m.state = func(*msgs.JointState) bool { return false }
	m.wait(520 * time.Millisecond)
	if !m.braked || slices.Max(m.last()) != 0 || slices.Min(m.last()) != 0 {
		t.Errorf("braked: %t, under %v", m.braked, m.last())
	}
	m.state = nil
	m.wait(2 * time.Second)
	m.expect(controller.Safe, fault.Stale)
}

func TestTrainingGoesOnAfterAGapFromWhereItLastRested(t *testing.T) {
	m := newMachinery(t, "pendulum", 0, nil).launch()
	m.until("the second training run", func() bool { return m.now() == controller.Running && m.status.Number == 3 })
	began := m.wire.Now()
	m.wait(15 * time.Second)
	m.state = func(*msgs.JointState) bool { return false }
	m.wait(60 * time.Millisecond)
	m.state = nil
	m.until("its end", func() bool { return len(m.runs) == 4 })
	if run := m.runs[3]; run.Number != 3 || run.Outcome != experiment.Finished || run.Origin-began > 8e9 || run.MaxError[0] > 0.002 {
		t.Errorf("the gap cost %v: %+v", time.Duration(run.Origin-began), run)
	}
}

func TestGapsThatKeepComingEndTheRun(t *testing.T) {
	m := newMachinery(t, "pendulum", 0, nil).launch()
	m.reach(controller.Running, 0)
	m.state = func(*msgs.JointState) bool { return m.wire.Steady()%(3*time.Second) > 50*time.Millisecond }
	m.wait(40 * time.Second)
	m.expect(controller.Safe, fault.Stale)
	if len(m.runs) < 2 || m.runs[1].Number != 1 || m.runs[0].Outcome != experiment.Interrupted {
		t.Errorf("the interrupted run was not repeated: %+v", m.runs)
	}
}

func TestAJointThatRunsAwayAsksForTheBrakes(t *testing.T) {
	m := heldArm(t)
	m.command = func(u []float64) { u[1] = 0 } // its drive has failed
	m.reach(controller.Safe, 0)
	m.expect(controller.Safe, fault.Runaway, `"elbow"`)
	if !m.braked {
		t.Error("no brakes")
	}
}

func TestASecondCommanderIsNoticed(t *testing.T) {
	rival := func(r *rig) {
		publish := bus.Publish[*msgs.Float64MultiArray](r.wire, nodes.CommandTopic(r.config))
		r.wire.Every(10*time.Millisecond, func() { publish(&msgs.Float64MultiArray{Data: []float64{0}}) })
	}
	refuses := func(r *rig, words string) {
		r.wait(time.Second)
		_, err := r.Call("/pss/start")
		fixture.Fails(t, err, words)
	}
	r := newRig(t, append(hardware, "pendulum")...).start()
	rival(r)
	refuses(r, "something else commands")

	r = newRig(t, append(hardware, "pendulum")...).start("simulator", "controller", "recorder")
	_, err := system.Start("controller", r.Node("", "second"), r.config)
	fixture.Check(t, err)
	refuses(r, "second controller")

	m := deployed(t)
	rival(m.rig)
	m.wait(time.Second)
	m.expect(controller.Safe, fault.SecondCommander)
}

func TestNothingArmsUnlessTheRecorderCanWrite(t *testing.T) {
	used := fixture.Write(t, "old", "")
	for _, directory := range []string{filepath.Dir(used), filepath.Join(used, "inside"), "/proc/result"} {
		m := newMachinery(t, "pendulum", 0, nil, "result.directory:="+directory)
		if _, err := system.Start("recorder", m.Node("", "recorder"), m.config); err == nil {
			t.Errorf("the recorder took %s", directory)
		}
		m.start("controller").wait(4 * time.Second)
		m.expect(controller.Disarmed, fault.NoRecorder)
		if len(m.commands) > 0 {
			t.Error("it commanded")
		}
	}
}

func TestARespawnedWatchdogTakesChargeWithNoController(t *testing.T) {
	file := "rig.watchdog_file:=" + filepath.Join(t.TempDir(), "armed")
	r := newRig(t, "pendulum", "plant.free_running:=true", file).start("simulator", "watchdog")
	r.wait(3 * time.Second)
	if len(r.commands) > 0 {
		t.Fatal("it commanded a robot that nobody armed")
	}
	r.start("controller", "learner").reach(controller.Running, 500*time.Millisecond)
	r.endpoints["watchdog"].Kill()
	r.start("watchdog").wait(1200 * time.Millisecond)
	r.expect(controller.Running, "")
	r.endpoints["controller"].Kill()
	r.endpoints["watchdog"].Kill()
	r.start("watchdog").wait(1100 * time.Millisecond)
	r.isSafe()
}

// graph is a bus that knows the other topics.
type graph struct{ bus.Bus }

func (graph) Topics(string) []string { return []string{"/joint_states", "/franka/joint_states"} }

func TestARateTooLowDoesNotArm(t *testing.T) {
	for _, c := range []struct {
		rate     int
		settings []string
		words    string
	}{
		{30, nil, "/franka/joint_states"},
		{100, []string{"control.kp:=2500"}, "control.kp"},
		{250, []string{"result.deploy:=" + learnedPendulum(t)}, "500 Hz"},
	} {
		m := newMachinery(t, "pendulum", 0, []string{fmt.Sprint("rate=", c.rate)}, append(c.settings, "safety.auto_start:=false")...)
		_, err := system.Start("controller", graph{m.Node("", "controller")}, m.config)
		fixture.Check(t, err)
		m.start("recorder").wait(time.Second)
		_, err = m.Call("/pss/start")
		fixture.Fails(t, err, fmt.Sprint(c.rate, " Hz"), c.words)
		if strings.Count(m.logged, "\n") > 4 {
			t.Errorf("the log repeats itself: %s", m.logged)
		}
	}
}

func TestTheProposedNoiseBoundCoversFilteredNormalNoise(t *testing.T) {
	const deviation, memory = 0.03, 0.9
	r, random := newRig(t, "pendulum", "safety.dry_run:=true", "listen.duration:=5"), rand.New(rand.NewPCG(1, 0))
	noise := 0.0
	draw := func() float64 {
		noise = memory*noise + math.Sqrt(1-memory*memory)*deviation*random.NormFloat64()
		return noise
	}
	r.state = func(m *msgs.JointState) bool { m.Velocity[0] = draw(); return true }
	r.start("simulator", "controller", "listener").wait(6 * time.Second)
	proposed := config.Default()
	fixture.Check(t, proposed.Load(filepath.Join(r.config.Result.Directory, result.ProposalName), ""))
	for range 200 * 5000 { // 200 runs
		if math.Abs(draw()) > proposed.Assume.VelocityError[0] {
			t.Fatalf("noise of %g passes the proposed %v", noise, proposed.Assume.VelocityError)
		}
	}
}

func TestAHealthyRobotHasNothingWithdrawn(t *testing.T) {
	days := uint64(2)
	if os.Getenv("PSS_SLOW") != "" {
		days = 50
	}
	for day := range days {
		random := rand.New(rand.NewPCG(day, 0))
		m := newMachinery(t, "pendulum", 10+day, []string{"loss=0.05"}, "result.deploy:="+learnedPendulum(t)).launch()
		m.reach(controller.Holding, 0)
		m.wait(4 * time.Second)
		for range 4 {
			goal := 0.8*random.Float64() - 0.2
			if report := m.move(goal, goal+0.005*random.NormFloat64()); report.Status != certifier.Validated {
				t.Errorf("day %d: %+v", day, report)
			}
		}
	}
}
