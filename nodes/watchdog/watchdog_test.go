package watchdog_test

import (
	"testing"
	"time"

	"pss_control/config"
	"pss_control/experiment"
	"pss_control/internal/testkit/fixture"
	"pss_control/msgs"
	"pss_control/nodes"
	"pss_control/nodes/bus"
	"pss_control/nodes/watchdog"
	"pss_control/urdf"
)

// host is a bus whose clock can leap, as it does for a process that was not scheduled.
type host struct {
	bus.Bus
	stalled time.Duration
}

func (h *host) Steady() time.Duration { return h.Bus.Steady() + h.stalled }

// bench is a watchdog that has heard a controller's heartbeat.
type bench struct {
	*testing.T
	host     host
	local    *bus.Local
	beat     func()
	tookOver bool
}

func newBench(t *testing.T) *bench {
	c := config.Default()
	fixture.Check(t, c.Load("pendulum", ""))
	description, err := urdf.Load(c.Robot.URDF)
	fixture.Check(t, err)
	x, err := experiment.New(c, description, nil)
	fixture.Check(t, err)

	b := &bench{T: t, local: bus.NewLocal()}
	b.host.Bus = b.local.Node("", "watchdog")
	_, err = watchdog.New(nodes.NewBase(t.Context(), &b.host, c, nodes.Venue{}))
	fixture.Check(t, err)
	controller := b.local.Node("", "controller")
	bus.Publish[*msgs.Setup](controller, nodes.SetupTopic)(x.Setup("run"))
	bus.Receive(controller, nodes.TakeoverTopic, func(*msgs.Bool) { b.tookOver = true })
	heartbeat := bus.Publish[*msgs.Float64MultiArray](controller, nodes.HeartbeatTopic)
	b.beat = func() { heartbeat(&msgs.Float64MultiArray{Data: []float64{0, 0, 1, 0}}) }
	b.beat()
	b.wait(5 * time.Millisecond)
	return b
}

func (b *bench) wait(d time.Duration) {
	_, err := b.local.Run(b.Context(), d)
	fixture.Check(b, err)
}

// stall stops the host for a while, and lets it run for three of the watchdog's ticks.
func (b *bench) stall() {
	b.host.stalled += 200 * time.Millisecond
	b.wait(15 * time.Millisecond)
}

func TestAStallOfTheWholeHostIsExcusedAfterEachHeartbeat(t *testing.T) {
	b := newBench(t)
	for k := range 3 {
		b.stall()
		b.beat()
		b.wait(0)
		if b.tookOver {
			t.Fatalf("it took over after stall %d", k+1)
		}
	}
}

func TestAStallDoesNotExcuseAControllerThatStaysSilent(t *testing.T) {
	b := newBench(t)
	b.stall()
	b.wait(20 * time.Millisecond)
	if !b.tookOver {
		t.Error("it still waits, 35 ms after the stall")
	}
}

func TestASecondStallWithoutAHeartbeatIsNotExcused(t *testing.T) {
	b := newBench(t)
	b.host.stalled += 200 * time.Millisecond
	b.wait(5 * time.Millisecond)
	b.host.stalled += 200 * time.Millisecond
	b.wait(10 * time.Millisecond)
	if !b.tookOver {
		t.Error("a host that keeps stalling keeps the last torque on")
	}
}
