//go:build gazebo

package gazebo

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

const (
	startPatience = time.Minute // a cold start loads hundreds of libraries
	stepPatience  = 4 * time.Second
)

// Server is a paused Gazebo in a partition of its own. It is not safe for concurrent use.
type Server struct {
	// State is the joints' positions, then their velocities, after the last step.
	State []float64

	link           link
	server, window *process
	period, now    time.Duration
	next           []float64
	err            error // once set, the processes are gone
}

// Start runs an SDF world that steps by period and whose Model has the Systems of those joints.
// Their names must be valid in topics and in XML as they are.
func Start(world string, joints []string, period time.Duration, gui bool) (*Server, error) {
	partition := "pss_" + rand.Text()
	l, err := openLink(partition, joints)
	if err != nil {
		return nil, err
	}
	s := &Server{State: make([]float64, 2*len(joints)), next: make([]float64, 2*len(joints)), link: l, period: period}
	if err := s.start(world, partition, gui); err != nil {
		s.end(err)
		return nil, err
	}
	return s, nil
}

func (s *Server) start(world, partition string, gui bool) error {
	// A file in memory cannot be left behind, however we end.
	descriptor, err := unix.MemfdCreate("world.sdf", unix.MFD_CLOEXEC)
	if err != nil {
		return fmt.Errorf("cannot create Gazebo's world: %w", err)
	}
	file := os.NewFile(uintptr(descriptor), "world.sdf")
	defer func() { _ = file.Close() }()
	if _, err := file.WriteString(world); err != nil {
		return fmt.Errorf("cannot write Gazebo's world: %w", err)
	}
	environment := append(os.Environ(), "GZ_PARTITION="+partition)
	// Given a home, the server leaves a new log directory there on every run.
	homeless := slices.DeleteFunc(slices.Clone(environment), func(entry string) bool { return strings.HasPrefix(entry, "HOME=") })
	s.server, err = launch(homeless, []*os.File{file}, "-s", "/proc/self/fd/3")
	if err != nil {
		return err
	}
	if gui {
		s.window, err = launch(environment, nil, "-g")
		if err != nil {
			return err
		}
	}
	for _, ready := range []func() bool{s.link.greet, s.link.awaitStep} {
		if err := s.await(ready, startPatience, "check that multicast works on the loopback interface"); err != nil {
			return err
		}
	}
	return s.checkWindow()
}

// checkWindow reports a GUI that has failed. One that the user has closed is no loss.
func (s *Server) checkWindow() error {
	if s.window == nil || !s.window.exited() || s.window.cmd.ProcessState.Success() {
		return nil
	}
	return s.window.failure("the Gazebo GUI failed; it needs a display with OpenGL, so run headless where there is none")
}

// await counts polls and not the clock, so that time which we spend suspended is not held against the server.
func (s *Server) await(ready func() bool, patience time.Duration, advice string) error {
	for range patience / poll {
		if ready() {
			return nil
		}
		if s.server.exited() {
			return s.server.failure("the Gazebo server exited")
		}
	}
	return s.server.failure(fmt.Sprintf("the Gazebo server did not answer for %v; %s", patience, advice))
}

// Step holds one force for each joint for one period. An error is final, and ends the server.
func (s *Server) Step(forces []float64) error {
	if s.err == nil {
		if err := s.step(forces); err != nil {
			s.end(err)
		}
	}
	return s.err
}

func (s *Server) step(forces []float64) error {
	const advice = "it was stopped, or paused from outside in mid-step"
	if 2*len(forces) != len(s.State) || !s.link.sendForces(forces) {
		return fmt.Errorf("cannot send %d forces to Gazebo's %d joints", len(forces), len(s.State)/2)
	}
	if err := s.await(s.link.awaitForces, stepPatience, advice); err != nil {
		return err
	}
	if err := s.read(); err != nil {
		return err
	}
	if !s.link.requestStep() {
		return errors.New("cannot ask Gazebo for a step")
	}
	if err := s.await(s.link.awaitStep, stepPatience, advice); err != nil {
		return err
	}
	s.now += s.period
	if err := s.read(); err != nil {
		return err
	}
	copy(s.State, s.next)
	return s.checkWindow()
}

// read takes the world's latest state, which must be at the time to which we stepped it.
func (s *Server) read() error {
	if stamp := s.link.state(s.next); stamp != s.now {
		return fmt.Errorf("the Gazebo world is at %v and not at %v: it was played, stepped or reset from outside; "+
			"leave its controls alone during a run", stamp, s.now)
	}
	return nil
}

// Close ends the server and its GUI, and waits for them.
func (s *Server) Close() error {
	s.end(errors.New("the Gazebo server is closed"))
	return nil
}

func (s *Server) end(reason error) {
	if s.err != nil {
		return
	}
	s.err = reason
	for _, p := range []*process{s.window, s.server} {
		if p != nil {
			p.kill()
		}
	}
	s.link.close()
}
