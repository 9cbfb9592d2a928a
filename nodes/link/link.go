// Package link speaks the rig protocol with a program that is the robot: the program
// prints a header and then one row per state, and gets one line of torques for each row.
package link

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"
)

const (
	// backlog rows can wait for their answers, which is some seconds of a rig that runs in real time.
	backlog = 4096
	// writePatience is how long a full pipe may block an answer.
	writePatience = time.Second
	// killPatience is how long a program has between SIGTERM and SIGKILL.
	killPatience = 2 * time.Second
)

// ErrEnded means that the program stopped talking before its input was closed.
var ErrEnded = errors.New("the rig ended before the job was done")

// Program is a running rig.
type Program struct {
	// Rows is closed when the program ends or prints nonsense. Err then says which.
	Rows chan Row

	process *exec.Cmd
	input   *os.File
	output  *os.File
	closed  chan struct{}
	layout  *layout // set before the first row
	err     error   // set before Rows is closed
	line    []byte
}

// Start runs a shell command. Its standard error goes to messages.
func Start(command string, joints, locked []string, messages io.Writer) (*Program, error) {
	theirInput, input, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer theirInput.Close()
	output, theirOutput, err := os.Pipe()
	if err != nil {
		return nil, errors.Join(err, input.Close())
	}
	defer theirOutput.Close()

	process := exec.Command("/bin/sh", "-c", command)
	process.Stdin, process.Stdout, process.Stderr, process.WaitDelay = theirInput, theirOutput, messages, killPatience
	// In a group of its own, the program outlives a Ctrl-C, and so can apply the brakes when its input closes.
	process.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := process.Start(); err != nil {
		return nil, errors.Join(fmt.Errorf("cannot start the rig: %w", err), input.Close(), output.Close())
	}
	p := &Program{Rows: make(chan Row, backlog), process: process, input: input, output: output, closed: make(chan struct{})}
	go func() {
		p.err = p.read(joints, locked)
		close(p.Rows)
		_, _ = io.Copy(io.Discard, output) // a program that goes on printing must not block
	}()
	return p, nil
}

func (p *Program) read(joints, locked []string) error {
	lines := bufio.NewScanner(p.output)
	for number := 1; lines.Scan(); number++ {
		line := strings.TrimSpace(lines.Text())
		if line == "" {
			continue
		}
		if p.layout == nil {
			header, err := parseHeader(line, joints, locked)
			if err != nil {
				return err
			}
			p.layout = header
			continue
		}
		row, err := p.layout.parseRow(line)
		if err != nil {
			return fmt.Errorf("line %d of the rig's output is no state: %w", number, err)
		}
		select {
		case p.Rows <- row:
		case <-p.closed:
			return nil
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return fmt.Errorf("the rig printed a line of more than %d bytes, which is no state", bufio.MaxScanTokenSize)
	}
	return cmp.Or(lines.Err(), ErrEnded)
}

// Err is why Rows was closed.
func (p *Program) Err() error { return p.err }

// Answer sends the torques for one row, given in the order of our joints.
func (p *Program) Answer(torque []float64) error {
	p.line = p.layout.appendAnswer(p.line[:0], torque)
	_ = p.input.SetWriteDeadline(time.Now().Add(writePatience)) // a pipe takes a deadline
	_, err := p.input.Write(p.line)
	switch {
	case errors.Is(err, os.ErrDeadlineExceeded):
		return errors.New("the rig does not read its torques")
	case errors.Is(err, syscall.EPIPE):
		return ErrEnded
	}
	return err
}

// Close closes the program's input, which applies the brakes, and waits for it to exit.
// A program that takes longer than that is ended.
func (p *Program) Close(patience time.Duration) error {
	_ = p.input.Close() // nothing is buffered
	close(p.closed)
	defer p.output.Close()
	group := -p.process.Process.Pid
	terminate := time.AfterFunc(patience, func() { _ = syscall.Kill(group, syscall.SIGTERM) })
	kill := time.AfterFunc(patience+killPatience, func() { _ = syscall.Kill(group, syscall.SIGKILL) })
	defer kill.Stop()
	err := p.process.Wait()
	if !terminate.Stop() {
		return fmt.Errorf("the rig did not exit within %v of its input's closing, and was ended", patience)
	}
	if err != nil && !errors.Is(err, exec.ErrWaitDelay) {
		return fmt.Errorf("the rig's program ended with %w", err)
	}
	return nil
}
