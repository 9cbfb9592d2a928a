package ros

import (
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"pss_control/internal/testkit/fixture"
)

// plain leaves out the commissioning, so that the first episode begins at once.
var plain = []string{"control.rate: 500.0", "safety.check_effort: 0.0"}

// launchOnTerminal gives the launch a terminal. It then takes a SIGINT for a Ctrl-C that its nodes have had too.
func launchOnTerminal(t *testing.T, file string, args ...string) *program {
	installed(t, "pss_control")
	terminal, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	fixture.Check(t, err)
	t.Cleanup(func() { terminal.Close() })
	return backgroundOn(t, terminal, append([]string{"ros2", "launch", "pss_control", file + ".launch.py"}, args...)...)
}

// swinging launches on the drive, arms, and returns while the pendulum moves fast under a torque that is not safe.
func swinging(t *testing.T, args ...string) (drive, *observer, *program) {
	d, o := newDrive(t), observe(t, nil)
	p := launchOnTerminal(t, "hardware", append(d.arguments("config:="+parameters(t, plain...)), args...)...)
	activated := regexp.MustCompile(`activated (\x1b\[1m)?effort_controller`) // in bold on Humble
	eventually(t, "an active effort_controller", func() bool { return activated.MatchString(p.output()) })
	arm(t, o, func() bool {
		now := d.latest()
		return o.status.State == "running" && math.Abs(now.velocity) > 1 && math.Abs(now.torque) > 0.3 && !damped(now)(now)
	})
	return d, o, p
}

// damped tells whether a write is safe: zero, or the URDF's gravity torque, here or where the fault was, with the
// default damping.
func damped(fault write) func(write) bool {
	const (
		weight, damping = 0.25 * 9.81 * 0.5, 10 * 0.25 * 0.5 * 0.5
		tolerance       = 0.2 // N·m, for the noise and lag of the velocity
	)
	return func(w write) bool {
		gravity := w.torque + damping*w.velocity
		here, there := -weight*math.Sin(w.position), -weight*math.Sin(fault.position)
		return w.torque == 0 || gravity > min(here, there)-tolerance && gravity < max(here, there)+tolerance
	}
}

func TestLaunchNoStaleTorqueHoweverItEnds(t *testing.T) {
	group := func(signal syscall.Signal) func(*program) {
		return func(p *program) { p.signalGroup(signal) }
	}
	alone := func(signal syscall.Signal) func(*program) {
		return func(p *program) { _ = p.Process.Signal(signal) }
	}
	for name, end := range map[string]func(*program){
		"Ctrl-C":                group(syscall.SIGINT),
		"a closed terminal":     group(syscall.SIGHUP),
		"SIGKILL to the group":  group(syscall.SIGKILL),
		"SIGINT to the launch":  alone(syscall.SIGINT),
		"SIGTERM to the launch": alone(syscall.SIGTERM),
		"SIGKILL to the launch": alone(syscall.SIGKILL),
	} {
		t.Run(name, func(t *testing.T) {
			d, _, p := swinging(t)
			children := p.children()
			t.Cleanup(func() { killAll(children) })
			before, fault := d.latest(), time.Now()
			end(p)
			eventually(t, "the end of all nodes", func() bool { return !slices.ContainsFunc(children, alive) })
			d.settlesOn(t, 0)
			d.safeSince(t, fault, damped(before))
		})
	}
}

// killAll ends what a failed test has left of its own launch.
func killAll(ids []int) {
	for _, id := range ids {
		if alive(id) {
			_ = syscall.Kill(id, syscall.SIGKILL)
		}
	}
}

func TestLaunchNoStaleTorqueWhileSuspended(t *testing.T) {
	// A file for the stock controller, which keeps its last torque, gets the package's own.
	text, err := os.ReadFile(filepath.Join(fixture.Root(), "config/ros2_control/pendulum.yaml"))
	fixture.Check(t, err)
	stock := strings.Replace(string(text), "pss_control/EffortController",
		"effort_controllers/JointGroupEffortController", 1)
	for _, signal := range []syscall.Signal{syscall.SIGTSTP, syscall.SIGSTOP} {
		t.Run(signal.String(), func(t *testing.T) {
			d, o, p := swinging(t, "controllers:="+fixture.Write(t, "stock.yaml", stock))
			before, fault := d.latest(), time.Now()
			p.signalGroup(signal)
			d.settlesOn(t, 0)
			d.safeSince(t, fault, damped(before))
			p.signalGroup(syscall.SIGCONT)
			o.until(t, "the end of the run", func() bool { return o.status.State != "running" })
			time.Sleep(time.Second)
			o.until(t, "a controller that waits for the user", func() bool { return o.status.State == "safe" })
		})
	}
}

func TestLaunchNoStaleTorqueWithoutControllerAndWatchdog(t *testing.T) {
	for _, order := range [][2]string{{"controller", "watchdog"}, {"watchdog", "controller"}} {
		t.Run(order[0]+" first", func(t *testing.T) {
			d, _, p := swinging(t)
			first, second := p.child(t, order[0]), p.child(t, order[1])
			eventually(t, "a torque that is not safe", func() bool { return !damped(d.latest())(d.latest()) })
			before, fault := d.latest(), time.Now()
			fixture.Check(t, syscall.Kill(first, syscall.SIGKILL))
			if order[0] == "controller" {
				p.says(t, "sending the safe command")
			}
			fixture.Check(t, syscall.Kill(second, syscall.SIGKILL))
			time.Sleep(2 * time.Second) // the watchdog is respawned
			d.safeSince(t, fault, damped(before))
		})
	}
}
