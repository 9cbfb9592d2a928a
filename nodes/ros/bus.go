// Package ros runs a node as a ROS 2 process: it is the bus on rclgo, with the
// parameters, simulated time and signal handling that rclgo lacks.
package ros

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tiiuae/rclgo/pkg/rclgo"

	"pss_control/msgs"
	"pss_control/nodes/bus"
	"pss_control/nodes/ros/internal/rcl"
)

// flushTimeout is how long a node that stops waits for acknowledgements. A dead subscriber sends none.
const flushTimeout = 500 * time.Millisecond

// spareDepth is the history behind a subscription of depth one, whose inbox then skips to the newest message.
// Fast DDS 2.9 drops a message that is older than all of a full history, as a second publisher's may be,
// but counts it as unread, and aborts on that if its assertions are on.
const spareDepth = 64

// rosBus implements bus.Bus.
type rosBus struct {
	*loop
	*logger
	node     *rclgo.Node
	settings settings

	inboxes   []rcl.Inbox
	outboxes  []rcl.Outbox
	services  []*rclgo.Service
	responses sync.WaitGroup // that are on their way
	realTime  bool           // there is an urgent subscription
	broken    error          // why declarations failed

	simulated bool
	clock     atomic.Int64
}

func (b *rosBus) refuse(what string, err error) {
	b.broken = errors.Join(b.broken, fmt.Errorf("%s: %w", what, err))
}

// complain logs only the first of a run of failures, which may come a thousand times a second.
func (b *rosBus) complain(failing *bool, topic string, err error) {
	if err != nil && !*failing {
		b.Log(bus.Error, topic+": "+err.Error())
	}
	*failing = err != nil
}

// Publisher implements bus.Bus. Every history is keep-last, so a slow
// subscriber loses the oldest messages and never blocks the sender.
func (b *rosBus) Publisher(topic bus.Topic, typeName string) func([]byte) {
	out, err := b.openOutbox(topic, typeName)
	if err != nil {
		b.refuse("cannot publish "+topic.Name, err)
		return func([]byte) {}
	}
	b.outboxes = append(b.outboxes, out)
	var failing bool
	return func(data []byte) { b.complain(&failing, topic.Name, out.Send(data)) }
}

func (b *rosBus) openOutbox(topic bus.Topic, typeName string) (rcl.Outbox, error) {
	kind, typeErr := rcl.MessageType(typeName)
	qos, qosErr := b.profile(topic, "publisher")
	if err := errors.Join(typeErr, qosErr); err != nil {
		return rcl.Outbox{}, err
	}
	publisher, err := b.node.NewPublisher(topic.Name, kind, &rclgo.PublisherOptions{Qos: qos})
	if err != nil {
		return rcl.Outbox{}, err
	}
	return rcl.NewOutbox(publisher), nil
}

// Subscribe implements bus.Bus.
func (b *rosBus) Subscribe(topic bus.Topic, typeName string, receive func([]byte, int64)) {
	in, err := b.openInbox(topic, typeName)
	if err != nil {
		b.refuse("cannot subscribe to "+topic.Name, err)
		return
	}
	b.inboxes = append(b.inboxes, in)
	var failing bool
	deliver := func() bool {
		data, sent, err := in.Take()
		if err != nil || len(data) > 0 {
			b.complain(&failing, topic.Name, err)
		}
		if len(data) > 0 {
			receive(data, sent)
		}
		return len(data) > 0
	}
	if topic.Urgent {
		b.urgent, b.realTime = append(b.urgent, deliver), true
	} else {
		b.ordinary = append(b.ordinary, deliver)
	}
}

func (b *rosBus) openInbox(topic bus.Topic, typeName string) (rcl.Inbox, error) {
	kind, typeErr := rcl.MessageType(typeName)
	qos, qosErr := b.profile(topic, "subscription")
	if err := errors.Join(typeErr, qosErr); err != nil {
		return rcl.Inbox{}, err
	}
	newestOnly := qos.Depth == 1
	if newestOnly {
		qos.Depth = spareDepth
	}
	subscription, err := b.node.NewSubscription(topic.Name, kind, &rclgo.SubscriptionOptions{Qos: qos}, nil)
	if err != nil {
		return rcl.Inbox{}, err
	}
	return rcl.NewInbox(subscription, b.bell, newestOnly)
}

// Every implements bus.Bus.
func (b *rosBus) Every(period time.Duration, tick func()) {
	if period <= 0 {
		b.refuse("cannot make a timer", fmt.Errorf("its period is %v", period))
		return
	}
	b.timers = append(b.timers, &timer{period: period, tick: tick})
}

// followClock makes Now follow /clock. It precedes the node's own subscriptions,
// so that a state is never delivered ahead of a time that has already arrived.
func (b *rosBus) followClock() {
	topic := bus.Topic{Name: "/clock", QoS: bus.QoS{BestEffort: true, Depth: 1}, Urgent: true}
	bus.Receive(b, topic, func(m *msgs.Clock) { b.clock.Store(m.Clock) })
	b.simulated, b.realTime = true, false // a clock alone makes no control loop
}

// NodeName implements bus.Bus.
func (b *rosBus) NodeName() string { return b.node.FullyQualifiedName() }

// Topics returns the names of the graph's topics of that type.
func (b *rosBus) Topics(typeName string) (names []string) {
	graph, _ := b.node.GetTopicNamesAndTypes(true) // the names only adorn an error
	for name, types := range graph {
		if slices.Contains(types, typeName) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// Postmark implements bus.Bus. DDS stamps a message by the wall clock, even under use_sim_time.
func (b *rosBus) Postmark() int64 { return time.Now().UnixNano() }

// Now implements bus.Bus.
func (b *rosBus) Now() int64 {
	if b.simulated {
		return b.clock.Load()
	}
	return time.Now().UnixNano()
}

// Stop implements bus.Bus.
func (b *rosBus) Stop(err error) { b.end(err) }

// disconnect stops receiving, and waits until what was published has arrived.
func (b *rosBus) disconnect() {
	b.responses.Wait()
	for _, in := range b.inboxes {
		in.Close()
	}
	deadline := b.Steady() + flushTimeout
	for _, out := range b.outboxes {
		out.Flush(deadline - b.Steady())
	}
}
