package ros

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"pss_control/config"
	"pss_control/msgs"
	"pss_control/nodes/bus"
)

// The test binary runs itself in the role that this variable names.
const roleVariable = "PSS_TEST_ROLE"

// buildsVariable names a directory for what the tests compile, once for all middlewares.
const buildsVariable = "PSS_TEST_BUILDS"

// patience bounds every wait. No test depends on how fast anything is.
const patience = 30 * time.Second

// TestMain runs the tests on each middleware, or on the one in RMW_IMPLEMENTATION,
// in a network that has only loopback, so that no robot can hear them.
func TestMain(m *testing.M) {
	switch os.Getenv(roleVariable) {
	case "node":
		os.Exit(Main("controller", os.Args[1:], startEcho))
	case "isolated":
		if err := prepareNamespace(); err != nil {
			fmt.Fprintln(os.Stderr, "cannot prepare the private network:", err)
			os.Exit(1)
		}
		os.Exit(m.Run())
	}
	middlewares := []string{"rmw_cyclonedds_cpp", "rmw_fastrtps_cpp"}
	if chosen := os.Getenv("RMW_IMPLEMENTATION"); chosen != "" {
		middlewares = []string{chosen}
	}
	os.Exit(runIsolated(middlewares))
}

func runIsolated(middlewares []string) (status int) {
	builds, err := os.MkdirTemp("", "pss_test_")
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	defer os.RemoveAll(builds)
	for _, middleware := range middlewares {
		fmt.Println("on", middleware)
		tests := exec.Command(os.Args[0], os.Args[1:]...)
		tests.Env = append(os.Environ(), roleVariable+"=isolated", "RMW_IMPLEMENTATION="+middleware, buildsVariable+"="+builds)
		tests.Stdout, tests.Stderr = os.Stdout, os.Stderr
		tests.SysProcAttr = &syscall.SysProcAttr{Unshareflags: unix.CLONE_NEWNET | unix.CLONE_NEWNS}
		if os.Geteuid() != 0 {
			tests.SysProcAttr.Cloneflags = unix.CLONE_NEWUSER
			tests.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}}
			tests.SysProcAttr.GidMappings = []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}}
		}
		if err := tests.Run(); err != nil {
			fmt.Fprintf(os.Stderr, "tests on %s: %v\n", middleware, err)
			status = 1
		}
	}
	return status
}

// prepareNamespace brings loopback up, and gives Fast DDS shared memory of its own.
func prepareNamespace() error {
	socket, socketErr := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM, 0)
	loopback, nameErr := unix.NewIfreq("lo")
	if err := errors.Join(socketErr, nameErr); err != nil {
		return err
	}
	loopback.SetUint16(unix.IFF_UP | unix.IFF_MULTICAST) // without it, Cyclone DDS finds only ten participants
	return errors.Join(
		unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, loopback),
		unix.Close(socket),
		unix.Mount("tmpfs", "/dev/shm", "tmpfs", 0, ""),
	)
}

var (
	stateTopic   = bus.Topic{Name: "joint_states", QoS: bus.QoS{BestEffort: true, Depth: 1}, Urgent: true}
	commandTopic = bus.Topic{Name: "commands", QoS: bus.QoS{Depth: 10}}
	latched      = bus.QoS{Latched: true, Depth: 1}
)

// safeCommand is what the echo node sends when it closes.
const safeCommand = -1.0

type testNode struct {
	config *config.Config
	close  func()
}

func (n testNode) Config() *config.Config { return n.config }

func (n testNode) Set(name string, value any) error {
	if name == "control.rate" {
		return errors.New("the rate is fixed")
	}
	return n.config.Set(name, value)
}

func (n testNode) Close() error {
	if n.close != nil {
		n.close()
	}
	return nil
}

// startEcho answers each state with its positions.
func startEcho(_ string, b bus.Bus, c *config.Config) (Node, error) {
	var command msgs.Float64MultiArray
	send := bus.Publish[*msgs.Float64MultiArray](b, commandTopic)
	bus.Receive(b, stateTopic, func(state *msgs.JointState) {
		if state.FrameID == "panic" {
			panic("asked to")
		}
		command.Data = state.Position
		send(&command)
	})
	bus.Publish[*msgs.String](b, bus.Topic{Name: "~/greeting", QoS: latched})(&msgs.String{Data: "hello"})
	bus.Publish[*msgs.String](b, bus.Topic{Name: "weights", QoS: latched})(&msgs.String{Data: strings.Repeat("w", 1001*c.Learning.Hidden)})
	b.Serve("~/start", func() (string, error) { return "started", nil })
	b.Serve("~/refuse", func() (string, error) { return "", errors.New("not now") })
	b.Log(bus.Warn, "100% ready")
	return testNode{c, func() { send(&msgs.Float64MultiArray{Data: []float64{safeCommand}}) }}, nil
}

// process is the echo node in a process of its own.
type process struct {
	*exec.Cmd
	output bytes.Buffer
}

func spawn(t *testing.T, args ...string) *process {
	t.Helper()
	return spawnUnder(t, nil, args...)
}

func spawnUnder(t *testing.T, wrapper []string, args ...string) *process {
	t.Helper()
	line := append(append(wrapper, os.Args[0], "--ros-args"), args...)
	ctx, cancel := context.WithTimeout(context.Background(), 10*patience)
	p := &process{Cmd: exec.CommandContext(ctx, line[0], line[1:]...)}
	p.Env, p.Stdout, p.Stderr = append(os.Environ(), roleVariable+"=node"), &p.output, &p.output
	if err := p.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		p.end(syscall.SIGCONT, syscall.SIGTERM)
		cancel()
		if t.Failed() {
			t.Log(p.output.String())
		}
	})
	return p
}

// end sends the signals, and returns the exit status.
func (p *process) end(signals ...os.Signal) int {
	for _, s := range signals {
		_ = p.Process.Signal(s) // it may have exited
	}
	_ = p.Wait() // the status says more
	return p.ProcessState.ExitCode()
}

// local runs a node in this process until the test ends.
func local(t *testing.T, declare func(bus.Bus), args ...string) *rosBus {
	t.Helper()
	started, result := make(chan *rosBus, 1), make(chan error, 1)
	go func() {
		line := append([]string{"--ros-args"}, args...)
		result <- run(t.Context(), "watchdog", line, func(_ string, b bus.Bus, c *config.Config) (Node, error) {
			declare(b)
			started <- b.(*rosBus)
			return testNode{config: c}, nil
		})
	}()
	t.Cleanup(func() {
		if err := next(t, result); err != nil {
			t.Error(err)
		}
	})
	return next(t, started)
}

func next[T any](t *testing.T, from <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-from:
	case <-time.After(patience):
		t.Fatalf("no %T came", value)
	}
	return value
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("never happened: " + what)
		}
	}
}

// tap collects the bytes of a topic's messages.
type tap struct {
	mutex sync.Mutex
	seen  []byte
}

func (p *tap) listen(b bus.Bus, topic bus.Topic, typeName string) {
	b.Subscribe(topic, typeName, func(data []byte, _ int64) {
		p.mutex.Lock()
		defer p.mutex.Unlock()
		p.seen = append(p.seen, data...)
	})
}

func (p *tap) await(t *testing.T, text string) {
	t.Helper()
	eventually(t, "a message with "+text, func() bool {
		p.mutex.Lock()
		defer p.mutex.Unlock()
		return bytes.Contains(p.seen, []byte(text))
	})
}

// ros2 runs the real command line tool, and checks that its output has each wanted text.
func ros2(t *testing.T, args []string, wanted ...string) string {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	output, _ := exec.CommandContext(ctx, "ros2", args...).CombinedOutput() // a refusal is an answer too
	mustContain(t, string(output), wanted...)
	return string(output)
}

func mustContain(t *testing.T, text string, wanted ...string) {
	t.Helper()
	for _, part := range wanted {
		if !strings.Contains(text, part) {
			t.Errorf("no %q in:\n%s", part, text)
		}
	}
}
