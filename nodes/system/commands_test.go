package system_test

import (
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"pss_control/certifier"
	"pss_control/control"
	"pss_control/experiment"
	"pss_control/internal/testkit/fixture"
	"pss_control/msgs"
	"pss_control/nodes"
	"pss_control/nodes/bus"
	"pss_control/nodes/controller"
	"pss_control/nodes/internal/fault"
	"pss_control/nodes/system"
	"pss_control/result"
	"pss_control/robot"
)

// isSafe requires the pendulum's nominal gravity compensation with damping, written out by hand.
func (r *rig) isSafe() {
	r.Helper()
	if want := -0.25*9.81*0.5*math.Sin(
		r.truth.Position[0],
	) - 10*0.0625*r.truth.Velocity[0]; math.Abs(
		r.last()[0]-min(max(want, -5), 5),
	) > 1e-9 {
		r.Errorf("the command is %g, and the safe one %g", r.last()[0], want)
	}
}

func TestTheControllerStartsDisarmed(t *testing.T) {
	r := newRig(t, append(hardware, "pendulum")...).start()
	r.wait(5 * time.Second)
	r.expect(controller.Disarmed, "")
	if len(r.commands) > 0 {
		t.Fatal("it commanded")
	}
	fixture.Check(t, r.nodes["controller"].Set("control.kp", []float64{40}))
	r.wait(time.Second)
	r.call("pss/start")
	fixture.Fails(t, r.nodes["controller"].Set("control.kp", []float64{45}), "armed")
	r.learns(1e-4, certifier.Proved)
	if c, err := result.ReadCertificate(r.config.Result.Directory); err != nil || c.Controller.Kp[0] != 40 {
		t.Errorf("the certificate is not about the changed gain: %v", err)
	}
}

func TestARealRigNeedsAnEffortLimit(t *testing.T) {
	r := newRig(t, append(hardware, "robot.urdf:="+fixture.Write(t, "r.urdf", strings.ReplaceAll(fixture.Chain(1), `"200"`, `"0"`)))...)
	_, err := system.Start("controller", r.wire, r.config)
	fixture.Fails(t, err, `"j1"`, "effort limit")
}

func TestTheSafeCommandFollowsEveryEnd(t *testing.T) {
	for name, end := range map[string]func(*rig){
		"stop service": func(r *rig) { r.call("pss/stop") },
		"killed":       func(r *rig) { r.endpoints["controller"].Kill(); r.wait(50 * time.Millisecond) },
		"exit": func(r *rig) {
			fixture.Check(r, r.nodes["controller"].Close())
			r.endpoints["controller"].Kill()
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, "pendulum", "plant.free_running:=true").start()
			r.reach(controller.Running, 500*time.Millisecond)
			end(r)
			r.wait(0)
			r.isSafe()
			r.wait(3 * time.Second)
			r.isSafe()
			if name != "stop service" {
				fixture.Check(t, r.nodes["watchdog"].Close())
				r.wait(0)
				if r.last()[0] != 0 {
					t.Errorf("the torque %v stays in force for ever", r.last())
				}
			}
		})
	}
}

func TestAnArmIsNotDropped(t *testing.T) {
	r := newRig(
		t,
		"arm6",
		"plant.perturbation:=0",
		"plant.free_running:=true",
		"safety.stale_command:=gravity",
	).start("simulator", "controller", "watchdog")
	r.reach(controller.Holding, time.Second)
	held := r.truth.Position
	r.state = func(*msgs.JointState) bool { return false }
	r.wait(200 * time.Millisecond)
	r.state = nil
	r.endpoints["controller"].Kill()
	r.wait(2 * time.Second)
	if math.Abs(r.truth.Position[1]-held[1]) > 1e-3 || math.Abs(r.last()[1]) < 5 {
		t.Errorf("the arm went from %v to %v, under %v", held, r.truth.Position, r.last())
	}
}

func TestTheEmergencyStopLatches(t *testing.T) {
	r := newRig(t, "pendulum").start()
	stop := bus.Publish[*msgs.Bool](r.wire, nodes.StopTopic)
	r.reach(controller.Running, 500*time.Millisecond)
	stop(&msgs.Bool{Data: true})
	r.wait(3 * time.Second)
	r.expect(controller.Stopped, fault.Stopped)
	r.isSafe()
	_, err := r.Call("/pss/start")
	fixture.Fails(t, err, "latched")
	stop(&msgs.Bool{})
	r.wait(3 * time.Second)
	r.expect(controller.Safe, fault.Stopped)
	r.call("pss/start")
	r.learns(1e-4, certifier.Proved)
}

func TestDrivesThatCompensateGravityOrLimitTheRate(t *testing.T) {
	r := newRig(
		t,
		"two_link",
		"control.drive_gravity:=true",
		"control.effort_rate_limit:=1000",
		"rig.command_type:=joint_state",
		"assume.torque:=0.03",
	).start()
	// The proof's data hold the torque after limiting, or no robot would fit them.
	r.learns(1e-3, certifier.Proved)
	limited := 0
	for k, command := range r.commands[1:] {
		if step := math.Abs(command[0] - r.commands[k][0]); step > 1+1e-9 {
			t.Fatalf("a step of %g", step)
		} else if step > 1-1e-9 {
			limited++
		}
	}
	r.wait(2 * time.Second)
	if limited == 0 || math.Abs(r.last()[0]) > 2 {
		t.Errorf("the limit acted %d times, and holding takes %v", limited, r.last())
	}
}

func TestSaturationPublishesSlackAndTheStartIsReachedUnderControl(t *testing.T) {
	file := fixture.Write(t, "fast.csv", "time,hinge.position\n0,0.3\n0.3,-0.6\n0.6,0.3\n1,0.3\n")
	r, slack, speed := newRig(t, "pendulum", "control.effort_limit:=2", "reference.file:="+file, "learning.episodes:=0"), 0.0, 0.0
	bus.Receive(r.wire, nodes.StatusTopic, func(m *msgs.Status) { slack = max(slack, m.Slack) })
	r.state = func(m *msgs.JointState) bool {
		if r.now() == controller.Approaching {
			speed = max(speed, math.Abs(m.Velocity[0]))
		}
		return true
	}
	s := r.start().finish()
	if slack == 0 || speed == 0 || speed > 2 || s.Certificate.Code != certifier.CodeEffort ||
		slices.ContainsFunc(r.commands, func(u []float64) bool { return math.Abs(u[0]) > 2 }) {
		t.Errorf("slack %g, approach speed %g, %s", slack, speed, s.Certificate.Reason)
	}
}

func TestBadWeightsAreRefusedAndTheOldOnesStay(t *testing.T) {
	r := newRig(t, "pendulum").start()
	r.until("weights", func() bool { return r.status.Estimator != "" })
	good, publish := r.status.Estimator, bus.Publish[*msgs.Estimator](r.wire, nodes.EstimatorTopic)
	text, _ := r.nodes["controller"].(*controller.Controller).Experiment.Start().JSON()
	arm, err := robot.Load("two_link", nil)
	fixture.Check(t, err)
	other, _ := control.NewEstimator(arm).JSON()
	for words, bad := range map[string]string{
		"corrupt": text, "not a whole": strings.ReplaceAll(text, "0.0625", "NaN"),
		"not finite": strings.ReplaceAll(text, "0.0625", "1e308"), "another robot": other,
	} {
		m := &msgs.Estimator{Version: 9, SHA256: control.Hash(bad), JSON: bad}
		if words == "corrupt" {
			m.JSON = strings.ReplaceAll(text, "0.0625", "0.0626")
		}
		publish(m)
		r.wait(101 * time.Millisecond)
		fixture.Mentions(t, r.status.Message, words)
		if fault.Code(r.status.Code) != fault.Weights || r.status.Estimator != good {
			t.Errorf("%s: %+v", words, r.status)
		}
	}
	r.learns(1e-4, certifier.Proved)
}

func TestAFenceEndsTheEpisodeAndAWorseEstimatorIsDropped(t *testing.T) {
	r := newRig(t, append(hardware, "pendulum", "learning.episodes:=4", "safety.upper:=1.6", "safety.lower:=-1.6")...).start()
	var versions []string
	bus.Receive(r.wire, nodes.EstimatorTopic, func(m *msgs.Estimator) { versions = append(versions, m.SHA256) })
	r.wait(100 * time.Millisecond)
	r.call("pss/start")
	r.until("episode 3", func() bool { return r.now() == controller.Running && r.status.Number == 3 })
	r.command = func(u []float64) { u[0] += 4 }
	r.reach(controller.Safe, 0)
	r.command = func(u []float64) { u[0] = -1.4*math.Sin(r.truth.Position[0]) - r.truth.Velocity[0] } // a hand catches it
	r.wait(3 * time.Second)
	r.expect(controller.Safe, fault.Fence, `"hinge"`)
	if r.runs[2].Outcome != experiment.Fence || len(versions) != 3 || versions[2] != versions[0] {
		t.Fatalf("episode 3 was %s, and the weights went %.6s", r.runs[2].Outcome, versions)
	}
	r.command = nil
	r.call("pss/start")
	r.finish()
	if r.runs[3].Outcome != experiment.Finished {
		t.Errorf("episode 4 was %s", r.runs[3].Outcome)
	}
}
