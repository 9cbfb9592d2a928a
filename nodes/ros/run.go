package ros

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/tiiuae/rclgo/pkg/rclgo"

	"pss_control/config"
	"pss_control/nodes/bus"
	"pss_control/nodes/ros/internal/rcl"
)

// Node is a node that has started. Its methods are called as callbacks are, one at a time.
// With a method Linger() time.Duration, it runs on for that long after a signal.
type Node interface {
	Config() *config.Config
	// Set gets a value that is in range, and has the type of the parameter's default.
	Set(name string, value any) error
	// Close may still publish.
	Close() error
}

// Start declares a node's topics, services and timers.
type Start func(kind string, b bus.Bus, c *config.Config) (Node, error)

// The exit statuses are those of pss.
const (
	exitDone = iota
	exitFailed
	exitUsage
)

const usage = `usage: %s [--ros-args [--params-file FILE] [-p name:=value] [-r from:=to] ...]
Files apply in order, and then each -p. "ros2 param list" shows the parameters of a running node.
`

// usageError is a mistake on the command line or in a parameter file.
type usageError struct{ error }

// Main runs one node until it stops or a signal arrives, and returns the process's exit status.
func Main(kind string, args []string, start Start) int {
	if slices.Contains(args, "-h") || slices.Contains(args, "--help") {
		fmt.Printf(usage, kind)
		return exitDone
	}
	// Further signals are absorbed: on Ctrl-C, both the terminal and ros2 launch send one.
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) {
		signal.Notify(signals, syscall.SIGHUP)
	}
	signal.Ignore(syscall.SIGPIPE) // a closed log must not leave the last torque in force
	life, stop := context.WithCancel(context.Background())
	defer stop()
	var linger atomic.Int64
	go func() {
		<-signals
		time.AfterFunc(time.Duration(linger.Load()), stop)
	}()

	switch err := run(life, kind, args, func(kind string, b bus.Bus, c *config.Config) (Node, error) {
		node, err := start(kind, b, c)
		if lingering, ok := node.(interface{ Linger() time.Duration }); ok && err == nil {
			linger.Store(int64(lingering.Linger()))
		}
		return node, err
	}); {
	case err == nil:
		return exitDone
	case errors.As(err, new(usageError)):
		return exitUsage
	}
	return exitFailed
}

// run logs the error that it returns.
func run(life context.Context, kind string, args []string, start Start) error {
	node, given, err := connect(kind, args)
	if err != nil {
		fmt.Fprintf(os.Stderr, "%s: %v\n", kind, err)
		return err
	}
	b := &rosBus{loop: newLoop(life), logger: newLogger(node.Logger()), node: node}
	err = b.host(kind, given, start)
	b.Stop(nil)
	b.finish(err)
	b.disconnect()
	if closing := errors.Join(rcl.CloseRosout(node), node.Context().Close()); closing != nil {
		fmt.Fprintf(os.Stderr, "%s: %v\n", kind, closing)
	}
	return err
}

func connect(kind string, args []string) (*rclgo.Node, arguments, error) {
	given, err := splitArguments(args)
	if err != nil {
		return nil, given, usageError{err}
	}
	parsed, _, err := rclgo.ParseArgs(given.forRCL)
	if err != nil {
		return nil, given, usageError{err}
	}
	session, err := rclgo.NewContextWithOpts(parsed, nil)
	if err != nil {
		return nil, given, fmt.Errorf("cannot start ROS: %w", err)
	}
	node, err := session.NewNode(kind, "")
	if err == nil {
		err = rcl.OpenRosout(node)
	}
	if err != nil {
		return nil, given, errors.Join(err, session.Close())
	}
	return node, given, nil
}

// host starts the node, runs it on the calling thread and closes it.
func (b *rosBus) host(kind string, given arguments, start Start) (err error) {
	var c *config.Config
	c, b.settings, err = given.configure(kind, b.node.FullyQualifiedName())
	if err != nil {
		return usageError{err}
	}
	if b.settings[simTime].value == true {
		b.followClock()
	}
	node, err := start(kind, b, c)
	if err != nil {
		return errors.Join(err, b.broken)
	}
	parameters := serveParameters(b, kind, node)
	err = b.settings.prune()
	if err != nil {
		err = usageError{err}
	}
	if b.broken != nil {
		err = b.broken
	}
	if err != nil {
		return errors.Join(err, node.Close())
	}
	parameters.declare()

	runtime.LockOSThread() // for good: the thread keeps its priority
	if err := sharpenTimers(); err != nil {
		b.Log(bus.Warn, "timers may be late: "+err.Error())
	}
	if b.realTime {
		if err := enterRealTime(); err != nil {
			b.Log(bus.Warn, "the control loop has "+err.Error()+" in /etc/security/limits.conf")
		}
	}
	defer b.answerRequests()()
	b.spin()
	err = context.Cause(b.life)
	if errors.Is(err, context.Canceled) { // a signal, or Stop(nil)
		err = nil
	}
	return errors.Join(err, node.Close())
}
