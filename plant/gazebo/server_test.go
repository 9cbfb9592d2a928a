//go:build gazebo

package gazebo

import (
	"fmt"
	"io"
	"math"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"pss_control/internal/testkit/fixture"
)

const period = time.Millisecond

// sliders returns a world of separate unit masses without gravity, in which each step adds period·force to a velocity.
func sliders(n int) (world string, joints []string) {
	var model string
	for j := range n {
		joints = append(joints, fmt.Sprint("j", j))
		model += fmt.Sprintf(
			`<link name="l%d"/><joint name="j%[1]d" type="prismatic"><parent>world</parent><child>l%[1]d</child>`+
				`<axis><xyz>1 0 0</xyz></axis></joint>`,
			j,
		)
	}
	return fmt.Sprintf(`<sdf version="1.10"><world name="%s"><gravity>0 0 0</gravity>
<physics name="fast" type="dart"><max_step_size>0.001</max_step_size><real_time_factor>5</real_time_factor></physics>
%s<model name="%s">%s%s</model></world></sdf>`, World, Plugin("physics", "Physics", ""), Model, model, Systems(joints)), joints
}

func start(t *testing.T, n int) *Server {
	t.Helper()
	world, joints := sliders(n)
	s, err := Start(world, joints, period, false)
	fixture.Check(t, err)
	t.Cleanup(func() { fixture.Check(t, s.Close()) })
	push(t, s, 1)
	return s
}

// push takes steps whose forces keep changing, and requires that each acts in its own step.
func push(t *testing.T, s *Server, steps int) {
	t.Helper()
	n := len(s.State) / 2
	forces, want := make([]float64, n), make([]float64, n)
	for k := range steps {
		for j := range forces {
			forces[j] = float64((k+j)%3 - 1)
			want[j] = s.State[n+j] + period.Seconds()*forces[j]
		}
		fixture.Check(t, s.Step(forces))
		for j, v := range s.State[n:] {
			if math.Abs(v-want[j]) > 1e-12 {
				t.Fatalf("step %d, joint %d: the velocity is %g and not %g", k, j, v, want[j])
			}
		}
	}
}

// fails requires that the next step, and every later one, fails with those words, and that the server is gone.
func fails(t *testing.T, s *Server, words ...string) {
	t.Helper()
	for range 2 {
		fixture.Fails(t, s.Step([]float64{0}), words...)
	}
	if running(s.server.cmd.Process.Pid) {
		t.Error("the server is still running")
	}
}

func running(pid int) bool {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	return err == nil && !strings.Contains(string(status), "zombie")
}

// control does what a user could from a terminal.
func control(t *testing.T, s *Server, request string) {
	t.Helper()
	cmd := exec.Command(
		"gz",
		"service",
		"-s",
		"/world/"+World+"/control",
		"--reqtype",
		"gz.msgs.WorldControl",
		"--reptype",
		"gz.msgs.Boolean",
		"--timeout",
		"20000",
		"--req",
		request,
	)
	cmd.Env = s.server.cmd.Env
	output, err := cmd.CombinedOutput()
	fixture.Check(t, err)
	fixture.Mentions(t, string(output), "data: true")
}

func TestNoForceIsLate(t *testing.T) {
	push(t, start(t, 32), 1500)
}

func TestServersDoNotHearEachOther(t *testing.T) {
	a, b := start(t, 1), start(t, 1)
	for range 3 {
		push(t, a, 10)
		push(t, b, 20)
	}
}

func TestPauseFromOutsideIsHarmless(t *testing.T) {
	s := start(t, 1)
	control(t, s, "pause: true")
	push(t, s, 10)
}

func TestMotionFromOutsideIsAnError(t *testing.T) {
	for _, request := range []string{"pause: false", "pause: true, multi_step: 1", "pause: true, reset: {all: true}"} {
		t.Run(request, func(t *testing.T) {
			s := start(t, 1)
			control(t, s, request)
			fixture.Check(t, s.await(s.link.awaitStep, stepPatience, "the request had no effect"))
			fails(t, s, "from outside")
		})
	}
}

func TestStoppedServer(t *testing.T) {
	s := start(t, 1)
	process := s.server.cmd.Process
	stop := func() {
		fixture.Check(t, process.Signal(syscall.SIGSTOP))
		_, err := syscall.Wait4(process.Pid, nil, syscall.WUNTRACED, nil)
		fixture.Check(t, err)
	}
	stop()
	time.AfterFunc(stepPatience/8, func() { _ = process.Signal(syscall.SIGCONT) })
	push(t, s, 10)
	stop()
	fails(t, s, "did not answer", "stopped")
}

func TestKilledServer(t *testing.T) {
	s := start(t, 1)
	fixture.Check(t, s.server.cmd.Process.Kill())
	fails(t, s, "exited", "killed")
}

func TestServerOutlivesTheThreadThatAskedForIt(t *testing.T) {
	world, joints := sliders(1)
	var s *Server
	started := make(chan error)
	go func() {
		runtime.LockOSThread() // never unlocked, so the thread ends with this goroutine
		var err error
		s, err = Start(world, joints, period, false)
		started <- err
	}()
	fixture.Check(t, <-started)
	push(t, s, 100)
	fixture.Check(t, s.Close())
	fails(t, s, "closed")
}

func TestNothingOutlivesTheOwner(t *testing.T) {
	const role = "PSS_TEST_GAZEBO_OWNER"
	if os.Getenv(role) != "" {
		fmt.Println(start(t, 1).server.cmd.Process.Pid)
		_, _ = io.Copy(io.Discard, os.Stdin)
		return
	}
	for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGINT} {
		temporary := t.TempDir()
		owner := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
		owner.Env = append(os.Environ(), role+"=1", "TMPDIR="+temporary, "HOME="+temporary)
		_, err := owner.StdinPipe()
		fixture.Check(t, err)
		output, err := owner.StdoutPipe()
		fixture.Check(t, err)
		fixture.Check(t, owner.Start())
		var pid int
		_, err = fmt.Fscan(output, &pid)
		fixture.Check(t, err)
		fixture.Check(t, owner.Process.Signal(signal))
		fixture.Fails(t, owner.Wait(), signal.String())
		for polls := startPatience / poll; running(pid); polls-- {
			time.Sleep(poll)
			if polls == 0 {
				t.Fatalf("after %q, the server %d lives on", signal, pid)
			}
		}
		if left, err := os.ReadDir(temporary); err != nil || len(left) > 0 {
			t.Errorf("after %q, these files remain: %v, %v", signal, left, err)
		}
	}
}

func TestFailureToStartIsExplained(t *testing.T) {
	world, joints := sliders(1)
	_, err := Start(strings.Replace(world, "<child>l0", "<child>absent", 1), joints, period, false)
	fixture.Fails(t, err, "exited", "absent")

	t.Setenv("QT_QPA_PLATFORM", "xcb")
	t.Setenv("DISPLAY", "")
	t.Setenv("HOME", t.TempDir()) // the GUI saves its settings there
	s, err := Start(world, joints, period, true)
	if err == nil { // the server was up before the GUI gave up
		<-s.window.done
		err = s.Step([]float64{0})
	}
	fixture.Fails(t, err, "GUI", "display")

	t.Setenv("PATH", t.TempDir())
	_, err = Start(world, joints, period, false)
	fixture.Fails(t, err, "install", "gz-sim8")
}
