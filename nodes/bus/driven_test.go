package bus

import (
	"context"
	"slices"
	"testing"
	"time"

	"pss_control/msgs"
)

func TestSlowWorkAndSlowNodesNeverHoldUpTheLoop(t *testing.T) {
	d, topic := NewDriven(), Topic{Name: "tick"}
	loop, slow := d.Loop.Node("", "loop"), d.Rest.Node("", "slow")
	release, publish := make(chan struct{}), Publish[*msgs.Clock](loop, topic)
	var sent, heard []int64
	finished := false
	loop.Every(time.Millisecond, func() {
		sent = append(sent, loop.Now())
		publish(&msgs.Clock{Clock: loop.Now()})
	})
	Receive(slow, topic, func(m *msgs.Clock) {
		<-release
		heard = append(heard, m.Clock)
	})
	d.SetTime(7e9)
	loop.Background(func() { <-release }, func() { finished = true })
	for range 100 {
		d.Advance(time.Millisecond)
		d.Dispatch(true)
	}
	if len(sent) != 100 || sent[99] != 7.1e9 || finished {
		t.Fatalf("%d ticks, and the work has finished: %t", len(sent), finished)
	}
	close(release)
	d.Settle(t.Context())
	if !slices.Equal(heard, sent) || !finished {
		t.Errorf("heard %d of %d ticks, and the work has finished: %t", len(heard), len(sent), finished)
	}
}

func TestSettlingAbandonsBackgroundWorkButNoMessage(t *testing.T) {
	d, heard := NewDriven(), false
	topic, rest := Topic{Name: "last words"}, d.Rest.Node("", "rest")
	rest.Subscribe(topic, "", func([]byte, int64) { heard = true })
	ctx, interrupt := context.WithCancel(t.Context())
	loop := d.Loop.Node("", "loop")
	loop.Background(func() {
		interrupt()
		<-t.Context().Done()
	}, func() {})
	d.Advance(0)
	d.Settle(ctx)
	loop.Publisher(topic, "")(nil)
	d.Advance(0)
	d.Settle(ctx)
	if !heard {
		t.Error("the message was lost")
	}
}
