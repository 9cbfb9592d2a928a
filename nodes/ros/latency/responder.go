package main

import (
	"embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"pss_control/config"
	"pss_control/msgs"
	"pss_control/nodes/bus"
	"pss_control/nodes/ros"
)

//go:embed peers/CMakeLists.txt peers/responder.cpp peers/responder.py
var peers embed.FS

// exitTimeout is how long a responder gets to stop before it is killed.
const exitTimeout = 5 * time.Second

var (
	states   = bus.Topic{Name: "joint_states", QoS: bus.QoS{BestEffort: true, Depth: 1}, Urgent: true}
	commands = bus.Topic{Name: "effort_controller/commands", QoS: bus.QoS{Depth: 1}, Urgent: true}
)

// responder is a program that answers states, and what was measured of it.
type responder struct {
	name    string
	command []string
	trips   []time.Duration
	lost    int
}

// responders lists the peers, the empty Go responder and those given as name=command.
func responders(given []string, realTimePeers bool) ([]*responder, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	all := []*responder{{name: "rclcpp"}, {name: "rclpy"}, {name: "empty Go", command: []string{self, "-respond"}}}
	for _, entry := range given {
		name, command, found := strings.Cut(entry, "=")
		if !found {
			return nil, fmt.Errorf("%q is not of the form name=command", entry)
		}
		all = append(all, &responder{name: name, command: []string{"sh", "-c", "exec " + command}})
	}
	dir, err := buildPeers()
	var prefix []string
	if realTimePeers {
		prefix = []string{"chrt", "--fifo", "45"}
	}
	all[0].command = append(prefix, filepath.Join(dir, "build", "responder"))
	all[1].command = append(prefix, "python3", filepath.Join(dir, "peers", "responder.py"))
	return all, err
}

// buildPeers compiles the rclcpp responder in the user's cache, and returns that directory.
func buildPeers() (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	dir := filepath.Join(cache, "pss_control", "latency")
	source, build := filepath.Join(dir, "peers"), filepath.Join(dir, "build")
	if err := errors.Join(os.RemoveAll(dir), os.CopyFS(dir, peers)); err != nil {
		return "", err
	}
	for _, step := range [][]string{{"-S", source, "-B", build, "-DCMAKE_BUILD_TYPE=Release"}, {"--build", build}} {
		if output, err := exec.Command("cmake", step...).CombinedOutput(); err != nil {
			return "", fmt.Errorf("cannot build the rclcpp responder: %w\n%s", err, output)
		}
	}
	return dir, nil
}

// launch starts the responder in a process group of its own. stop ends that group and waits.
func (r *responder) launch() (stop func(), err error) {
	process := exec.Command(r.command[0], r.command[1:]...)
	process.Stderr, process.SysProcAttr = os.Stderr, &syscall.SysProcAttr{Setpgid: true}
	if err := process.Start(); err != nil {
		return nil, fmt.Errorf("cannot start %s: %w", r.name, err)
	}
	// A responder may have ended by itself, and how it ends is not what is measured.
	signal := func(s syscall.Signal) { _ = syscall.Kill(-process.Process.Pid, s) }
	return func() {
		signal(syscall.SIGINT)
		defer time.AfterFunc(exitTimeout, func() { signal(syscall.SIGKILL) }).Stop()
		_ = process.Wait()
	}, nil
}

// plain is a node with nothing to set or close.
type plain struct{ config *config.Config }

func (n plain) Config() *config.Config           { return n.config }
func (n plain) Set(name string, value any) error { return n.config.Set(name, value) }
func (n plain) Close() error                     { return nil }

func startResponder(_ string, b bus.Bus, c *config.Config) (ros.Node, error) {
	var command msgs.Float64MultiArray
	send := bus.Publish[*msgs.Float64MultiArray](b, commands)
	bus.Receive(b, states, func(state *msgs.JointState) {
		command.Data = state.Position
		send(&command)
	})
	return plain{c}, nil
}
