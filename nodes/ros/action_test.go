package ros

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"pss_control/certifier"
	"pss_control/internal/testkit/fixture"
	"pss_control/msgs"
	"pss_control/nodes"
	"pss_control/nodes/bus"
	"pss_control/nodes/link"
	"pss_control/result"
)

// inLockstep runs a rig program on /clock. It waits for each command, so a busy machine slows the robot and does not disturb it.
func inLockstep(t *testing.T, command string, joints []string, period time.Duration) {
	const lostAfter = 300 * time.Millisecond
	program, err := link.Start(command, joints, nil, os.Stderr)
	fixture.Check(t, err)
	t.Cleanup(func() { fixture.Check(t, program.Close(patience)) })
	row := next(t, program.Rows)
	state := msgs.JointState{Header: msgs.Header{Stamp: 1e9}, Name: joints}
	var torque []float64
	var answered bool
	var asked time.Duration
	rig := local(t, func(b bus.Bus) {
		tell := bus.Publish[*msgs.Clock](b, bus.Topic{Name: "/clock", QoS: bus.QoS{Depth: 1}})
		// Reliable, as joint_state_broadcaster is. On Cyclone DDS, move_group hears nothing else.
		publish := bus.Publish[*msgs.JointState](b, bus.Topic{Name: stateTopic.Name, QoS: bus.QoS{Depth: 1}})
		bus.Receive(b, effortTopic, func(m *msgs.Float64MultiArray) { torque, answered = append(torque[:0], m.Data...), true })
		b.Every(period, func() {
			if torque != nil && !answered && b.Steady()-asked < lostAfter {
				return
			}
			if torque != nil && program.Answer(torque) == nil {
				row = <-program.Rows
			}
			state.Stamp, state.Position, state.Velocity = state.Stamp+int64(period), row.Position, row.Velocity
			answered, asked = false, b.Steady()
			tell(&msgs.Clock{Clock: state.Stamp})
			publish(&state)
		})
	}, "-r", "__node:=bridge")
	t.Cleanup(func() { rig.Stop(nil) })
}

// deployed is a robot in lockstep whose deployment has passed its check.
type deployed struct {
	launch *program
	result string // the directory that is deployed
}

// deployInLockstep takes the robot of PSS_RIG and the result in PSS_RESULT, or else learns on the project's own pendulum.
func deployInLockstep(t *testing.T) deployed {
	installed(t, "pss_control")
	installed(t, "control_msgs")
	command, learned := os.Getenv("PSS_RIG"), os.Getenv("PSS_RESULT")
	if learned == "" {
		rig := newPendulumRig(t)
		command, learned = rig.command, filepath.Join(os.Getenv(buildsVariable), "learned")
		shell(t, fmt.Sprintf("test -d %[5]s || %[1]s run --urdf %s --rig '%s' --trajectory %s -p exploration.reach:=0.3 --out %s",
			executable(t, "pss"), rig.urdf, command, rig.reference(t), learned))
	}
	summary, err := result.ReadSummary(learned)
	fixture.Check(t, err)
	certificate, err := result.ReadCertificate(learned)
	fixture.Check(t, err)
	period := time.Duration(certificate.Controller.Period * 1e9).Round(time.Microsecond)

	o := observe(t, nil)
	inLockstep(t, command+" --day 3", summary.Joints, period)
	out := filepath.Join(cmp.Or(os.Getenv("PSS_KEEP"), t.TempDir()), "deployed")
	patient := parameters(t, "safety.state_timeout: 5.0")
	p := launch(t, "hardware", "deploy:="+learned, "config:="+patient, "use_sim_time:=true", "out:="+out)
	armWithin(t, o, runPatience, func() bool { return strings.Contains(p.output(), "passed its check") })
	return deployed{p, learned}
}

// runClient runs a script of testdata, which has its own time limits, to its happy end.
func runClient(t *testing.T, script string, args ...string) {
	client := background(t, append([]string{"python3", filepath.Join(fixture.Root(), "nodes/ros/testdata", script)}, args...)...)
	<-client.ended
	if !strings.Contains(client.output(), "all is well") {
		t.Fatal(script, "failed")
	}
	t.Log(client.output())
}

// PSS_GOALS is another number of goals.
func TestLaunchAnActionClientIsServed(t *testing.T) {
	deployInLockstep(t)
	t.Cleanup(func() { shell(t, "ros2 daemon stop") }) // the list starts one, and is empty until that has found the nodes
	eventually(t, "the action in the tool's list", func() bool {
		const entry = "/pss/follow_joint_trajectory [control_msgs/action/FollowJointTrajectory]"
		return strings.Contains(ros2(t, []string{"action", "list", "-t"}), entry)
	})
	runClient(t, "goals.py", cmp.Or(os.Getenv("PSS_GOALS"), "8"), "0.25")
}

func TestLaunchTheControllerIsToldWhatItHolds(t *testing.T) {
	robot := deployInLockstep(t)
	summary, err := result.ReadSummary(robot.result)
	fixture.Check(t, err)
	var send func(*msgs.JointTrajectory)
	var here atomic.Pointer[[]float64]
	reports := make(chan msgs.MotionReport, 10)
	user := local(t, func(b bus.Bus) {
		send = bus.Publish[*msgs.JointTrajectory](b, nodes.ReferenceTopic)
		bus.Receive(b, stateTopic, func(m *msgs.JointState) { here.Store(new(slices.Clone(m.Position))) })
		bus.Receive(b, nodes.ReportTopic, func(m *msgs.MotionReport) { reports <- *m })
	}, "-r", "__node:=user")
	tell := func(kilograms string) {
		ros2(t, []string{"topic", "pub", "--once", "/pss/payload", "std_msgs/msg/Float64", "{data: " + kilograms + "}"})
	}
	move := func() msgs.MotionReport {
		place := slices.Clone(*here.Load())
		place[0] += 0.05
		end := msgs.TrajectoryPoint{Positions: place, TimeFromStart: int64(time.Second)}
		user.call(func() { send(&msgs.JointTrajectory{JointNames: summary.Joints, Points: []msgs.TrajectoryPoint{end}}) })
		return next(t, reports)
	}

	tell("40.0")
	robot.launch.says(t, "said to hold 40 kg")
	mustContain(t, move().Reason, "deploy.payload allows")
	tell("0.0")
	report := move()
	if report.Status != certifier.Validated {
		t.Errorf("with no load, the motion is %s: %s", report.Status, report.Reason)
	}
}
