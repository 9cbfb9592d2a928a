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

// The three torques differ, so that each write shows where it came from.
const commanded, resting, stale = 0.5, 0.25, -0.125

// commander stands in for the package's nodes, before a controller manager that a user has started.
type commander struct {
	drive
	manager  *program
	bus      *rosBus
	command  []float64 // nil: silence
	fallback msgs.Fallback
	braked   atomic.Bool
}

func newCommander(t *testing.T) *commander {
	c := &commander{drive: newDrive(t), command: []float64{commanded}, fallback: msgs.Fallback{
		Joints:  []string{"another", "hinge"},
		Resting: []float64{9, resting}, Damping: []float64{9, 0}, Stale: []float64{9, stale},
		EffortLimit: []float64{9, 5}, EffortRate: []float64{0, 0}, Timeout: 0.025, RideThrough: 0.3,
	}}
	text, err := os.ReadFile(c.urdf)
	fixture.Check(t, err)
	manager := filepath.Join(installed(t, "controller_manager"), "lib/controller_manager/ros2_control_node")
	c.manager = background(t, manager,
		"--ros-args", "--params-file", parameters(t, fmt.Sprintf("robot_description: %q", text)),
		"--params-file", filepath.Join(fixture.Root(), "config/ros2_control/pendulum.yaml"))
	c.bus = local(t, func(b bus.Bus) {
		bus.Publish[*msgs.String](b, bus.Topic{Name: "robot_description", QoS: latched})(&msgs.String{Data: string(text)})
		send := bus.Publish[*msgs.Float64MultiArray](b, effortTopic)
		foresee := bus.Publish[*msgs.Fallback](b, bus.Topic{Name: "pss/fallback", QoS: effortTopic.QoS})
		b.Every(time.Second/driveRate, func() {
			foresee(&c.fallback)
			if c.command != nil {
				send(&msgs.Float64MultiArray{Data: c.command})
			}
		})
		bus.Receive(b, bus.Topic{Name: "pss/brake", QoS: latched}, func(m *msgs.Bool) { c.braked.Store(m.Data) })
	})
	ros2(t, []string{"run", "controller_manager", "spawner", "effort_controller"}, "activated")
	c.settlesOn(t, commanded)
	return c
}

// send changes the command, and returns when.
func (c *commander) send(command []float64) (when time.Time) {
	c.bus.call(func() { c.command, when = command, time.Now() })
	return when
}

// fallsBack requires the resting torque in time, then the stale one, and a request for the brakes.
func (c *commander) fallsBack(t *testing.T, fault time.Time) {
	t.Helper()
	c.settlesOn(t, stale)
	c.safeSince(t, fault, func(w write) bool { return w.torque == resting || w.torque == stale })
	eventually(t, "the brakes", func() bool { return c.braked.Swap(false) })
}

func TestEffortControllerTimesOutAndResumes(t *testing.T) {
	c := newCommander(t)
	for _, useless := range [][]float64{nil, {math.NaN()}, {1, 2}} {
		fault := c.send(useless)
		c.fallsBack(t, fault)
		if halfway := c.since(fault.Add(150 * time.Millisecond))[0]; halfway.torque != resting {
			t.Errorf("it did not ride through: %+v", halfway)
		}
		c.send([]float64{commanded})
		c.settlesOn(t, commanded)
	}
	c.send([]float64{stale})
	c.settlesOn(t, stale)
	released := c.send(nil)
	eventually(t, "the brakes", func() bool { return c.braked.Swap(false) })
	c.safeSince(t, released, func(w write) bool { return w.torque == stale })

	c.send([]float64{commanded})
	c.settlesOn(t, commanded)
	ros2(t, []string{"run", "controller_manager", "unspawner", "effort_controller"}, "Unloaded")
	c.settlesOn(t, stale)
}

func TestEffortControllerDampsWithinTheLimits(t *testing.T) {
	const limit, rate = 0.6, 20.0
	c := newCommander(t)
	c.bus.call(func() {
		c.fallback.Damping[1], c.fallback.EffortLimit[1], c.fallback.EffortRate[1], c.fallback.RideThrough = 2, limit, rate, 3
	})
	eventually(t, "a swing", func() bool { return math.Abs(c.latest().velocity) > 0.5 })
	fault := c.send(nil)
	c.settlesOn(t, stale)
	if late := c.since(fault.Add(2800 * time.Millisecond))[0]; math.Abs(late.velocity) > 0.1 {
		t.Errorf("it still swings: %+v", late)
	}
	const stride, slack = 10, 0.1 // the log's times are not quite the manager's
	writes := c.since(fault)
	for i, w := range writes[stride:] {
		if math.Abs(w.torque) > limit || math.Abs(w.torque-writes[i].torque) > rate*(w.time-writes[i].time)+slack {
			t.Fatalf("beyond a limit, from %+v to %+v", writes[i], w)
		}
	}
}

func TestEffortControllerHasTheLastWordWhenItsManagerIsSignalled(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGTSTP} {
		t.Run(signal.String(), func(t *testing.T) {
			c := newCommander(t)
			fault := time.Now()
			c.manager.signalGroup(signal)
			c.fallsBack(t, fault)
			if signal != syscall.SIGTSTP {
				c.manager.wait(t)
				return
			}
			status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", c.manager.Process.Pid))
			if err != nil || !strings.Contains(string(status), "(stopped)") {
				t.Error("the manager was not suspended", err)
			}
			c.manager.signalGroup(syscall.SIGCONT)
			c.settlesOn(t, commanded)
		})
	}
}

// From Jazzy on, the manager destroys a controller while another thread may be in one of its callbacks.
func TestEffortControllerIsUnloadedAndLoadedWhileCommandsCome(t *testing.T) {
	c := newCommander(t)
	for range 4 {
		ros2(t, []string{"run", "controller_manager", "unspawner", "effort_controller"}, "Unloaded")
		c.settlesOn(t, stale)
		ros2(t, []string{"run", "controller_manager", "spawner", "effort_controller"}, "activated")
		c.settlesOn(t, commanded)
	}
}
