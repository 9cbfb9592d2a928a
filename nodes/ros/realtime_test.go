package ros

import (
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"sync/atomic"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"pss_control/internal/testkit/fixture"
	"pss_control/msgs"
	"pss_control/nodes/bus"
)

func TestOnlyTheControlLoopIsRealTime(t *testing.T) {
	if exec.Command("chrt", "--fifo", "1", "true").Run() != nil {
		t.Skip("SKIPPED: real-time priority is not allowed")
	}
	node := spawn(t)
	newRobot(t).await(t, 7)
	threads, err := os.ReadDir(fmt.Sprintf("/proc/%d/task", node.Process.Pid))
	fixture.Check(t, err)
	realTime := 0
	for _, entry := range threads {
		thread, _ := strconv.Atoi(entry.Name())
		scheduling, err := unix.SchedGetAttr(thread, 0)
		if err == nil && scheduling.Policy == unix.SCHED_FIFO {
			realTime++
		}
	}
	if realTime != 1 {
		t.Errorf("%d of %d threads are real-time", realTime, len(threads))
	}
}

// It starts the nodes that have a real-time thread, for two robots at once, with the collector at work all the time.
// PSS_PAIRS says how often. Every fifth pair is two whole launches.
func TestPairedStartsDoNotHang(t *testing.T) {
	pairs, err := strconv.Atoi(os.Getenv("PSS_PAIRS"))
	if err != nil {
		pairs = 5
	}
	t.Setenv("GOGC", "5")
	config := parameters(t, "robot.urdf: pendulum", "safety.simulated: true",
		"safety.auto_start: true", "control.rate: 250.0")
	byHand := func(t *testing.T, namespace string) (all []*program) {
		for _, name := range []string{"simulator", "watchdog", "controller"} {
			all = append(all, runNode(t, name, config, "-r", "__ns:="+namespace))
		}
		return all
	}
	launched := func(t *testing.T, namespace string) []*program {
		return []*program{launch(t, "simulation", "config:="+config, "namespace:="+namespace)}
	}
	for pair := range pairs {
		start := byHand
		if pair%5 == 4 {
			start = launched
		}
		if !t.Run(fmt.Sprint(pair), func(t *testing.T) { startAndEndTwo(t, fmt.Sprint("/pair", pair), start) }) {
			return
		}
	}
}

func startAndEndTwo(t *testing.T, prefix string, start func(t *testing.T, namespace string) []*program) {
	var all []*program
	var commands [2]atomic.Int64
	for side := range commands {
		namespace := fmt.Sprint(prefix, "/side", side)
		all = append(all, start(t, namespace)...)
		local(t, func(b bus.Bus) {
			bus.Receive(b, effortTopic, func(*msgs.Float64MultiArray) { commands[side].Add(1) })
		}, "-r", "__ns:="+namespace)
	}
	eventually(t, "commands of both", func() bool { return min(commands[0].Load(), commands[1].Load()) > 50 })
	for _, p := range all {
		p.signalGroup(syscall.SIGINT)
	}
	for _, p := range all {
		p.wait(t)
		for _, name := range []string{"simulator", "controller", "recorder", "watchdog", "learner", "certifier"} {
			if regexp.MustCompile(`process\[` + name + `-\d+\] failed to terminate`).MatchString(p.output()) {
				t.Errorf("the launch had to kill the %s", name)
			}
		}
	}
}
