package system_test

import (
	"path/filepath"
	"testing"
	"time"

	"pss_control/certifier"
	"pss_control/config"
	"pss_control/experiment"
	"pss_control/internal/testkit/fixture"
	"pss_control/msgs"
	"pss_control/nodes/controller"
	"pss_control/result"
)

// A simulation is held to exact timing, so what a busy host does to it must not reach the data.
func TestASimulationThatFallsOutOfLockstepRepeatsItsRun(t *testing.T) {
	r := newRig(t, "pendulum", "learning.episodes:=1").start()
	r.reach(controller.Running, 700*time.Millisecond)
	missed := false
	r.state = func(*msgs.JointState) bool {
		passes := missed
		missed = true
		return passes
	}
	r.learns(1e-3, certifier.Proved)
	if r.runs[0].Outcome != experiment.Interrupted {
		t.Errorf("the first run was %s", r.runs[0].Outcome)
	}
}

func TestADryRunWaitsForARigThatStartsSlowly(t *testing.T) {
	dry := []string{"pendulum", "safety.simulated:=false", "safety.dry_run:=true", "listen.duration:=1"}
	r := newRig(t, dry...)
	r.state = func(*msgs.JointState) bool { return r.wire.Steady() > 5*time.Second }
	r.start("simulator", "controller", "listener").wait(7 * time.Second)
	fixture.Check(t, config.Default().Load(filepath.Join(r.config.Result.Directory, result.ProposalName), ""))

	_, err := newRig(t, dry...).start("controller", "listener").Local.Run(t.Context(), time.Minute)
	fixture.Fails(t, err, "no usable joint state")
}
