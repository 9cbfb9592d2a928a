package ros

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"pss_control/internal/fixture"
	"pss_control/result"
)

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

	o, b := observe(t, nil), newBridge(t, command+" --day 3", summary.Joints, period)
	out := cmp.Or(os.Getenv("PSS_KEEP"), t.TempDir())
	patient := parameters(t, "safety.state_timeout: 0.1") // the client starts up on the same cores
	p := launch(t, "hardware", "deploy:="+learned, "config:="+patient, "out:="+filepath.Join(out, "deployed"))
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
	b.close(t)
}
