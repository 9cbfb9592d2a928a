package ros

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"pss_control/internal/testkit/fixture"
	"pss_control/msgs"
	"pss_control/nodes/bus"
)

// freeRig starts the simulator as a rig that keeps its last torque for ever, and returns the parameters for it.
func freeRig(t *testing.T) (config string) {
	config = parameters(t, append(plain,
		"robot.urdf: pendulum", "plant.urdf: pendulum_true", "plant.free_running: true")...)
	runNode(t, "simulator", config)
	return config
}

// refusesToArm requires a refusal of a namespace's start service, for that cause.
func refusesToArm(t *testing.T, namespace, cause string) {
	t.Helper()
	ros2(t, []string{"service", "call", namespace + "/pss/start", "std_srvs/srv/Trigger"}, "success=False", cause)
}

func TestLaunchWithAUsedDirectoryNothingArms(t *testing.T) {
	var commanded atomic.Bool
	o := observe(t, func(b bus.Bus) {
		bus.Receive(b, effortTopic, func(*msgs.Float64MultiArray) { commanded.Store(true) })
	})
	used := filepath.Dir(fixture.Write(t, "summary.json", "{}"))
	launch(t, "hardware", "config:="+freeRig(t), "out:="+used).says(t, "process has died")
	o.reach(t, "disarmed", 0)
	refusesToArm(t, "", "no recorder")
	if commanded.Load() {
		t.Error("the robot was commanded")
	}
}

func TestLaunchARespawnedWatchdogTakesChargeWithNoController(t *testing.T) {
	var latest atomic.Int64
	var torque atomic.Uint64
	o := observe(t, func(b bus.Bus) {
		bus.Receive(b, effortTopic, func(m *msgs.Float64MultiArray) {
			latest.Store(b.Now())
			torque.Store(math.Float64bits(m.Data[0]))
		})
	})
	p := launch(t, "hardware", "config:="+freeRig(t))
	arm(t, o, func() bool { return o.status.State == "running" })
	for _, name := range []string{"watchdog", "controller"} {
		fixture.Check(t, syscall.Kill(p.child(t, name), syscall.SIGKILL))
	}
	killed := time.Now().Add(100 * time.Millisecond).UnixNano() // the last command has arrived by then
	eventually(t, "the safe command", func() bool { return latest.Load() > killed })
	p.interrupt()
	eventually(t, "the stale command", func() bool { return math.Float64frombits(torque.Load()) == 0 })
}

func TestLaunchASecondOneIsRefused(t *testing.T) {
	d, o, _ := swinging(t)
	second := launch(t, "hardware", d.arguments()...)
	second.wait(t)
	mustContain(t, second.output(), "another launch commands /effort_controller/commands")
	if strings.Contains(second.output(), "process started") {
		t.Error("it started a node")
	}

	// Started by hand, or on another host, the controller has to notice the first one by itself.
	config := parameters(t, append(plain, "robot.urdf: "+d.urdf,
		"rig.state_topic: /joint_states", "rig.command_topic: /effort_controller/commands")...)
	runNode(t, "recorder", config, "-r", "__ns:=/other")
	runNode(t, "controller", config, "-r", "__ns:=/other").says(t, "disarmed")
	time.Sleep(time.Second) // for discovery
	refusesToArm(t, "/other", "something else commands")
	arm(t, o, func() bool { return o.status.State == "running" })
}

// The rig has the middleware's own settings. The network has a way out, which leads nowhere and must stay unused.
func TestLaunchOnLocalhostAKilledNodeDoesNotStallTheRig(t *testing.T) {
	const stall = time.Second // shared memory stalls for two
	t.Setenv("ROS_LOCALHOST_ONLY", "1")
	shell(t, `ip link add out type veth peer name nowhere; ip link set out addrgenmode none; ip link set nowhere up
ip address add 10.77.1.1/24 dev out; ip link set out up; ip route add default dev out`)
	t.Cleanup(func() { shell(t, "ip link delete out") })
	o := observe(t, nil)
	var longest atomic.Int64
	local(t, func(b bus.Bus) {
		watch := func(topic bus.Topic, typeName string) {
			var last int64
			b.Subscribe(topic, typeName, func([]byte, int64) {
				if last != 0 {
					longest.Store(max(longest.Load(), b.Now()-last))
				}
				last = b.Now()
			})
		}
		watch(stateTopic, "sensor_msgs/msg/JointState")
		watch(effortTopic, "std_msgs/msg/Float64MultiArray")
	})
	p := launch(t, "hardware", "config:="+freeRig(t))
	arm(t, o, func() bool { return o.status.State == "running" })
	for _, name := range []string{"learner", "certifier", "watchdog"} {
		id := p.child(t, name)
		mapped, err := os.ReadFile(fmt.Sprintf("/proc/%d/maps", id))
		if err != nil || strings.Contains(string(mapped), "/dev/shm/fastrtps") {
			t.Errorf("the %s shares memory with the rig: %v", name, err)
		}
		fixture.Check(t, syscall.Kill(id, syscall.SIGKILL))
	}
	time.Sleep(5 * stall)
	t.Logf("the longest gap between states or commands was %v", time.Duration(longest.Load()))
	if time.Duration(longest.Load()) > stall {
		t.Error("the rig stalled")
	}
	shell(t, `awk '$1 == "out:" && $11 > 0 { print "packets left the host: " $11; exit 1 }' /proc/net/dev`)
}
