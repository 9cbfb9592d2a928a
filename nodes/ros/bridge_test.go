package ros

import (
	"os"
	"sync/atomic"
	"testing"
	"time"

	"pss_control/internal/testkit/fixture"
	"pss_control/msgs"
	"pss_control/nodes"
	"pss_control/nodes/bus"
	"pss_control/nodes/link"
)

// bridge runs a rig program in real time, as a ROS robot: it waits for no command, and holds the latest.
// The rig's own time starts with the first command, which opens its brakes.
type bridge struct {
	bus     *rosBus
	program *link.Program
	publish func(*msgs.JointState)
	state   msgs.JointState
	period  time.Duration
	command []float64 // nil before the first
	opened  int64     // the stamp of the rig's time zero
	closed  bool
	braked  atomic.Bool
}

func newBridge(t *testing.T, command string, joints []string, period time.Duration) *bridge {
	// The rig computes in the loop, so it must not wait behind the learner. nice goes on if it is refused.
	program, err := link.Start("nice -n -20 "+command, joints, nil, os.Stderr)
	fixture.Check(t, err)
	first := next(t, program.Rows)
	r := &bridge{program: program, period: period}
	r.state = msgs.JointState{Name: joints, Position: first.Position, Velocity: first.Velocity}
	r.bus = local(t, func(b bus.Bus) {
		r.publish = bus.Publish[*msgs.JointState](b, stateTopic)
		commands := effortTopic
		commands.Urgent = true
		bus.Receive(b, commands, func(m *msgs.Float64MultiArray) { r.command = append(r.command[:0], m.Data...) })
		bus.Receive(b, nodes.BrakeTopic, func(m *msgs.Bool) { r.braked.Store(r.braked.Load() || m.Data) })
		b.Every(period, func() { r.tick(b) })
	}, "-r", "__node:=bridge")
	return r
}

// tick publishes every state that is due. The stamps are the rig's, which keeps time when this process is late.
func (r *bridge) tick(b bus.Bus) {
	if r.state.Stamp == 0 {
		r.state.Stamp = b.Now() - int64(r.period)*3/2 // so that each tick falls between two states
	}
	for !r.closed && r.state.Stamp+int64(r.period) <= b.Now() {
		if r.command == nil {
			r.state.Stamp += int64(r.period)
			r.opened = r.state.Stamp
		} else if err := r.step(); err != nil {
			b.Stop(err)
			return
		}
		r.publish(&r.state)
	}
}

func (r *bridge) step() error {
	if err := r.program.Answer(r.command); err != nil {
		return err
	}
	row, open := <-r.program.Rows
	if !open {
		return r.program.Err()
	}
	r.state.Stamp, r.state.Position, r.state.Velocity = r.opened+row.Stamp, row.Position, row.Velocity
	return nil
}

// close ends the rig, which then writes its truth.
func (r *bridge) close(t *testing.T) {
	if r.braked.Load() {
		t.Error("the brakes were asked for")
	}
	r.bus.call(func() { r.closed = true })
	r.bus.Stop(nil)
	fixture.Check(t, r.program.Close(patience))
}
