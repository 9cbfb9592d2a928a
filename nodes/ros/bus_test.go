package ros

import (
	"errors"
	"fmt"
	"math"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"pss_control/config"
	"pss_control/msgs"
	"pss_control/nodes/bus"
)

// robot publishes a state at position 7, and keeps the last command.
type robot struct {
	state   msgs.JointState
	command atomic.Uint64
	bus     *rosBus
}

func newRobot(t *testing.T, args ...string) *robot {
	r := &robot{state: msgs.JointState{Name: []string{"hinge"}, Position: []float64{7}}}
	r.bus = local(t, func(b bus.Bus) {
		send := bus.Publish[*msgs.JointState](b, stateTopic)
		b.Every(time.Millisecond, func() { send(&r.state) })
		bus.Receive(b, commandTopic, func(m *msgs.Float64MultiArray) { r.command.Store(math.Float64bits(m.Data[0])) })
	}, args...)
	return r
}

func (r *robot) await(t *testing.T, command float64) {
	t.Helper()
	eventually(t, "the command", func() bool { return math.Float64frombits(r.command.Load()) == command })
}

func TestSignalsSendTheSafeCommand(t *testing.T) {
	r := newRobot(t)
	for _, signal := range []os.Signal{syscall.SIGINT, syscall.SIGTERM} {
		node := spawn(t)
		r.await(t, 7)
		if status := node.end(signal, signal); status != 0 {
			t.Errorf("exit status %d after %v", status, signal)
		}
		r.await(t, safeCommand)
	}
}

func TestPanicSendsTheSafeCommand(t *testing.T) {
	r, node := newRobot(t), spawn(t)
	r.await(t, 7)
	r.bus.call(func() { r.state.FrameID = "panic" })
	r.await(t, safeCommand)
	if status := node.end(); status != 1 {
		t.Errorf("exit status %d", status)
	}
	mustContain(t, node.output.String(), "panic: asked to")
}

func TestNamesLatchingAndRosout(t *testing.T) {
	spawn(t, "-r", "__ns:=/left", "-r", "__node:=arm", "-r", "commands:=/torque")
	newRobot(t, "-r", "__ns:=/left", "-r", "commands:=/torque").await(t, 7)
	var greeting, log tap
	local(t, func(b bus.Bus) {
		greeting.listen(b, bus.Topic{Name: "/left/arm/greeting", QoS: latched}, "std_msgs/msg/String")
		log.listen(b, bus.Topic{Name: "/rosout", QoS: bus.QoS{Latched: true, Depth: 100}}, "rcl_interfaces/msg/Log")
	})
	greeting.await(t, "hello")
	log.await(t, "100% ready")
}

func TestLargeLatchedMessageReachesALateSubscriber(t *testing.T) {
	spawn(t, "-p", "learning.hidden:=2000")
	sizes := make(chan int, 1)
	local(t, func(b bus.Bus) {
		bus.Receive(b, bus.Topic{Name: "weights", QoS: latched}, func(m *msgs.String) { sizes <- len(m.Data) })
	})
	if size := next(t, sizes); size != 2000*1001 {
		t.Errorf("%d bytes arrived", size)
	}
}

func TestControlRunsWithoutPrivileges(t *testing.T) {
	node := spawnUnder(t, []string{"prlimit", "--rtprio=0", "--memlock=65536", "setpriv", "--bounding-set=-sys_nice,-ipc_lock"})
	newRobot(t).await(t, 7)
	if status := node.end(syscall.SIGTERM); status != 0 {
		t.Errorf("exit status %d", status)
	}
	mustContain(t, node.output.String(), "no real-time priority", "no locked memory (the limit is 64 kB)")
}

func TestQoSOverride(t *testing.T) {
	// A latched subscription matches only a latched publisher, and commands are volatile by default.
	spawn(t, "-r", "commands:=/torque", "-p", "qos_overrides./torque.publisher.durability:=transient_local")
	newRobot(t, "-r", "commands:=/torque", "-p", "qos_overrides./torque.subscription.durability:=transient_local").await(t, 7)
}

func TestBadStarts(t *testing.T) {
	for assignment, want := range map[string]string{
		"plant.delay:=1": "set it on the simulator",
		"qos_overrides./nothing.publisher.depth:=3":           "matches no topic",
		"qos_overrides./commands.publisher.reliability:=sure": "neither reliable nor best_effort",
	} {
		node := spawn(t, "-p", assignment)
		if node.end() == 0 {
			t.Errorf("%s was accepted", assignment)
		}
		mustContain(t, node.output.String(), want)
	}
}

func TestDeclarationErrorsAreReportedAtStart(t *testing.T) {
	closed := false
	err := run(t.Context(), "watchdog", nil, func(_ string, b bus.Bus, c *config.Config) (Node, error) {
		b.Publisher(bus.Topic{Name: "a"}, "std_msgs/msg/Missing")(nil)
		b.Subscribe(bus.Topic{Name: "two words"}, "std_msgs/msg/Bool", nil)
		b.Every(0, nil)
		return testNode{c, func() { closed = true }}, nil
	})
	if err == nil || !closed {
		t.Fatalf("error %v, closed %v", err, closed)
	}
	mustContain(t, err.Error(), "std_msgs/msg/Missing", "two words", "timer")
}

func TestBackgroundJobsRunInOrder(t *testing.T) {
	var order []int
	finished := errors.New("finished")
	err := run(t.Context(), "watchdog", nil, func(_ string, b bus.Bus, c *config.Config) (Node, error) {
		ticked := make(chan struct{})
		b.Every(time.Millisecond, func() {
			select {
			case ticked <- struct{}{}:
			default:
			}
		})
		for i := range 3 {
			// Work ends only once a callback has run beside it.
			b.Background(func() { <-ticked; order = append(order, 2*i) }, func() { order = append(order, 2*i+1) })
		}
		b.Background(func() {}, func() { b.Stop(finished) })
		return testNode{config: c}, nil
	})
	if !errors.Is(err, finished) || !slices.Equal(order, []int{0, 1, 2, 3, 4, 5}) {
		t.Errorf("error %v, order %v", err, order)
	}
}

func TestTimerKeepsItsGridAndDropsMissedTicks(t *testing.T) {
	clock := timer{period: 10, due: 10}
	for _, step := range [][2]time.Duration{{10, 20}, {23, 30}, {67, 70}, {80, 90}} {
		clock.advance(step[0])
		if clock.due != step[1] {
			t.Errorf("after a tick at %d, the next is at %d, want %d", step[0], clock.due, step[1])
		}
	}
}

func TestSimulatedTime(t *testing.T) {
	follower := local(t, func(bus.Bus) {}, "-p", "use_sim_time:=true")
	if now := follower.Now(); now != 0 {
		t.Errorf("the time is %d before any /clock", now)
	}
	local(t, func(b bus.Bus) {
		send := bus.Publish[*msgs.Clock](b, bus.Topic{Name: "/clock"})
		b.Every(time.Millisecond, func() { send(&msgs.Clock{Clock: 42e9 + 1}) })
	}, "-r", "__node:=clock")
	eventually(t, "the simulated time", func() bool { return follower.Now() == 42e9+1 })
}

func TestQueuedMessagesArriveInOrderWithTheirSendTimes(t *testing.T) {
	const count = 4000 // as deep as the samples topic
	topic := bus.Topic{Name: "numbers", QoS: bus.QoS{Latched: true, Depth: count}}
	var times [count + 1]int64
	local(t, func(b bus.Bus) {
		send := bus.Publish[*msgs.Clock](b, topic)
		for i := range count {
			times[i] = b.Now()
			send(&msgs.Clock{Clock: int64(i)})
		}
		times[count] = b.Now()
	}, "-r", "__node:=sender")
	sendTimes := make(chan int64, count)
	local(t, func(b bus.Bus) {
		b.Subscribe(topic, "rosgraph_msgs/msg/Clock", func(_ []byte, sent int64) { sendTimes <- sent })
	})
	const rounding = 2 // DDS counts in 2⁻³² s
	for i := range count {
		if sent := next(t, sendTimes); sent < times[i]-rounding || sent > times[i+1]+rounding {
			t.Fatalf("message %d was sent at %d, outside %v", i, sent, times[i:i+2])
		}
	}
}

func TestFrozenSubscriberDoesNotBlockThePublisher(t *testing.T) {
	node := spawn(t, "-p", "qos_overrides./joint_states.subscription.reliability:=reliable")
	state := &msgs.JointState{Position: []float64{7}}
	var answered atomic.Bool
	var sent atomic.Int64
	publisher := local(t, func(b bus.Bus) {
		send := bus.Publish[*msgs.JointState](b, bus.Topic{Name: stateTopic.Name, QoS: bus.QoS{Depth: 100}})
		b.Every(time.Millisecond, func() { send(state); sent.Add(1) })
		bus.Receive(b, commandTopic, func(*msgs.Float64MultiArray) { answered.Store(true) })
	})
	eventually(t, "an answer", answered.Load)
	if err := node.Process.Signal(syscall.SIGSTOP); err != nil {
		t.Fatal(err)
	}
	// 16 MB are far more than any history, socket or shared segment holds.
	publisher.call(func() { state.FrameID = strings.Repeat("x", 16<<10); sent.Store(0) })
	eventually(t, "1000 more messages", func() bool { return sent.Load() > 1000 })
}

func TestControlLoopKeepsItsThreadAndAllocatesNothing(t *testing.T) {
	const warmUp, steps = 100, 1000
	spawn(t)
	var before, after runtime.MemStats
	var thread, moves, count int
	finished := make(chan struct{})
	local(t, func(b bus.Bus) {
		state := &msgs.JointState{Name: []string{"hinge"}, Position: []float64{7}}
		send := bus.Publish[*msgs.JointState](b, stateTopic)
		b.Every(time.Millisecond, func() { send(state) })
		bus.Receive(b, bus.Topic{Name: commandTopic.Name, QoS: commandTopic.QoS, Urgent: true}, func(*msgs.Float64MultiArray) {
			if now := unix.Gettid(); now != thread {
				thread, moves = now, moves+1
			}
			count++
			switch count {
			case warmUp:
				runtime.ReadMemStats(&before)
			case warmUp + steps:
				runtime.ReadMemStats(&after)
				close(finished)
			}
		})
	})
	next(t, finished)
	// The count is the whole process's, and the runtime makes a few of its own.
	if made := after.Mallocs - before.Mallocs; made > steps/20 || moves != 1 {
		t.Errorf("%d allocations and %d threads in %d steps", made, moves, steps)
	}
}

// Messages of several publishers can arrive in another order than they were stamped. Fast DDS aborts on that if
// the history is full, so the subscriber here leaves it full most of the time.
func TestADepthOfOneSurvivesSeveralPublishers(t *testing.T) {
	const publishers, wanted = 4, 300
	var heard atomic.Int64
	local(t, func(b bus.Bus) {
		bus.Receive(b, stateTopic, func(*msgs.JointState) {
			heard.Add(1)
			time.Sleep(2 * time.Millisecond)
		})
	})
	for i := range publishers {
		local(t, func(b bus.Bus) {
			send := bus.Publish[*msgs.JointState](b, bus.Topic{Name: stateTopic.Name, QoS: stateTopic.QoS})
			state := &msgs.JointState{Position: make([]float64, 1000*i)}
			b.Every(200*time.Microsecond, func() { send(state) })
		}, "-r", fmt.Sprint("__node:=sender", i))
	}
	eventually(t, "enough messages", func() bool { return heard.Load() > wanted })
}

func TestADepthOfOneSkipsToTheNewestMessage(t *testing.T) {
	const count = 3 * spareDepth
	topic := bus.Topic{Name: "numbers", QoS: bus.QoS{Depth: 1}}
	heard := make(chan int64, count)
	local(t, func(b bus.Bus) {
		send := bus.Publish[*msgs.Clock](b, topic)
		bus.Receive(b, topic, func(m *msgs.Clock) { heard <- m.Clock })
		for i := range int64(count) {
			send(&msgs.Clock{Clock: i + 1})
		}
	})
	if first := next(t, heard); first != count {
		t.Errorf("message %d of %d came first", first, count)
	}
}
