package ros

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"pss_control/internal/testkit/fixture"
	"pss_control/msgs"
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
		publish := bus.Publish[*msgs.JointState](b, stateTopic)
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

// PSS_RIG with PSS_RESULT names another robot and what was learned on it, and PSS_GOALS another number of goals.
func TestLaunchAnActionClientIsServed(t *testing.T) {
	installed(t, "pss_control")
	installed(t, "control_msgs")
	command, learned := os.Getenv("PSS_RIG"), os.Getenv("PSS_RESULT")
	if learned == "" {
		rig := newPendulumRig(t)
		command, learned = rig.command, filepath.Join(t.TempDir(), "learned")
		shell(t, fmt.Sprintf("%s run --urdf %s --rig '%s' --trajectory %s -p exploration.reach:=0.3 --out %s",
			executable(t, "pss"), rig.urdf, command, rig.reference(t), learned))
	}
	summary, err := result.ReadSummary(learned)
	fixture.Check(t, err)
	certificate, err := result.ReadCertificate(learned)
	fixture.Check(t, err)
	period := time.Duration(certificate.Controller.Period * 1e9).Round(time.Microsecond)

	o := observe(t, nil)
	inLockstep(t, command+" --day 3", summary.Joints, period)
	out := cmp.Or(os.Getenv("PSS_KEEP"), t.TempDir())
	patient := parameters(t, "safety.state_timeout: 5.0")
	p := launch(t, "hardware", "deploy:="+learned, "config:="+patient, "use_sim_time:=true", "out:="+filepath.Join(out, "deployed"))
	arm(t, o, func() bool { return strings.Contains(p.output(), "passed its check") })
	ros2(t, []string{"action", "list", "-t"}, "/pss/follow_joint_trajectory [control_msgs/action/FollowJointTrajectory]")

	script := filepath.Join(fixture.Root(), "nodes/ros/testdata/goals.py")
	client := background(t, "python3", script, cmp.Or(os.Getenv("PSS_GOALS"), "8"), "0.25")
	for ended := false; !ended; {
		arm(t, o, func() bool { return o.status.State != "safe" })
		select {
		case <-client.ended:
			ended = true
		case <-time.After(time.Second):
		}
	}
	t.Log(client.output())
	fixture.Mentions(t, client.output(), "all is well")
}
