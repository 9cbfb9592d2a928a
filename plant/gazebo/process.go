//go:build gazebo

package gazebo

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"strings"
	"syscall"
	"time"
)

// keptOutput is how many of its last bytes explain a process's failure.
const keptOutput = 1500

// clutter is the colours in Gazebo's output, and its remark on the HOME that we withhold.
var clutter = regexp.MustCompile("\x1b\\[[0-9;]*m|No HOME defined.*\n")

// process is one `gz sim`, which never outlives us.
type process struct {
	cmd    *exec.Cmd
	output []byte        // to be read once done is closed
	done   chan struct{} // closed when the process has been reaped
}

// launch runs `gz sim` with files as its descriptors from 3 up. The arguments must ask for the
// server alone or the GUI alone: for both, gz forks children that a signal to it would not reach.
func launch(environment []string, files []*os.File, arguments ...string) (*process, error) {
	cmd := exec.Command("gz", append([]string{"sim", "--force-version", "8"}, arguments...)...)
	if errors.Is(cmd.Err, exec.ErrNotFound) {
		return nil, errors.New(
			"the command gz is not on PATH; install Gazebo Harmonic " +
				"(conda-forge gz-sim8 and gz-tools2, or Ubuntu's gz-harmonic) and activate its environment",
		)
	}
	p := &process{cmd: cmd, done: make(chan struct{})}
	cmd.Env, cmd.Stdout, cmd.Stderr, cmd.ExtraFiles, cmd.WaitDelay = environment, p, p, files, time.Second
	// In a group of its own it misses the terminal's Ctrl-C, so we can finish our step first.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
	started := make(chan error)
	go func() {
		// Pdeathsig fires when the starting thread ends, so hold that thread to the last.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := cmd.Start()
		started <- err
		if err == nil {
			_ = cmd.Wait() // failure reports the status
			close(p.done)
		}
	}()
	if err := <-started; err != nil {
		return nil, fmt.Errorf("cannot start Gazebo: %w", err)
	}
	return p, nil
}

// Write keeps the end of the output.
func (p *process) Write(text []byte) (int, error) {
	p.output = append(p.output, text...)
	p.output = p.output[max(0, len(p.output)-keptOutput):]
	return len(text), nil
}

func (p *process) exited() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

// kill ends the process, even a stopped one, and waits for it. Gazebo has nothing to save.
func (p *process) kill() {
	if !p.exited() {
		_ = syscall.Kill(-p.cmd.Process.Pid, syscall.SIGKILL) // fails only if it has just exited
	}
	<-p.done
}

// failure ends the process, and returns the problem together with its last words.
func (p *process) failure(problem string) error {
	if p.exited() {
		problem += fmt.Sprintf(" (%v)", p.cmd.ProcessState)
	}
	p.kill()
	if output := strings.TrimSpace(clutter.ReplaceAllString(string(p.output), "")); output != "" {
		problem += "; it printed:\n" + output
	}
	return errors.New(problem)
}
