package bus

import (
	"context"
	"fmt"
	"path"
	"slices"
	"time"
)

// Local is the in-process bus. It runs on one goroutine and on simulated time:
// messages arrive in the order sent and before time moves on, and background
// work takes no time. The same nodes and inputs always give the same run.
type Local struct {
	// Epoch is the ROS time at the start, ns.
	Epoch int64
	// Logged, if set, sees every log line.
	Logged func(node string, level Level, text string)

	now      time.Duration
	sent     int64
	topics   map[string]*localTopic
	services map[string]func() (string, error)
	answers  map[string]func([]byte, func([]byte))
	timers   []*timer
	queue    []delivery
	stopped  bool
	err      error

	// A half of a Driven bus leaves its background work, and messages for the other half, to be collected.
	handsOver bool
	outbox    []delivery
	jobs      []job
}

type job struct {
	node       *Endpoint
	work, done func()
}

type localTopic struct {
	subscribers []subscriber
	kept        []keptMessage
}

type subscriber struct {
	node    *Endpoint
	receive func([]byte, int64)
}

type keptMessage struct {
	node *Endpoint
	data []byte
}

type delivery struct {
	subscriber
	topic string
	data  []byte
}

type timer struct {
	node        *Endpoint
	period, due time.Duration
	tick        func()
}

// Endpoint is one node's Bus.
type Endpoint struct {
	// Drop, if set, loses the messages for which it returns true.
	Drop func(topic string) bool

	local           *Local
	name, namespace string
	dead            bool
}

// NewLocal returns a bus without nodes.
func NewLocal() *Local {
	return &Local{
		topics: map[string]*localTopic{}, services: map[string]func() (string, error){},
		answers: map[string]func([]byte, func([]byte)){},
	}
}

// Node adds a node in a namespace.
func (l *Local) Node(namespace, name string) *Endpoint {
	return &Endpoint{local: l, name: name, namespace: namespace}
}

// Call calls a service by its full name.
func (l *Local) Call(name string) (string, error) {
	handle := l.services[name]
	if handle == nil {
		return "", fmt.Errorf("no service %s", name)
	}
	return handle()
}

// Ask sends a request to a service from Answer, by its full name. The response is valid during the call.
func (l *Local) Ask(name string, request []byte, receive func(response []byte)) error {
	handle := l.answers[name]
	if handle == nil {
		return fmt.Errorf("no service %s", name)
	}
	handle(slices.Clone(request), receive)
	return nil
}

// Run runs for that much simulated time, or until a node stops the bus. It reports whether one did, and its error.
func (l *Local) Run(ctx context.Context, duration time.Duration) (stopped bool, err error) {
	end := l.now + duration
	l.drain()
	for !l.stopped && ctx.Err() == nil {
		next := l.nextTimer()
		if next == nil || next.due > end {
			break
		}
		l.now = next.due
		next.due += next.period
		if !next.node.dead {
			next.tick()
		}
		l.drain()
	}
	if l.stopped {
		return true, l.err
	}
	l.now = end
	return false, ctx.Err()
}

// nextTimer returns the first of the timers that are due soonest, or nil.
func (l *Local) nextTimer() (next *timer) {
	for _, t := range l.timers {
		if next == nil || t.due < next.due {
			next = t
		}
	}
	return next
}

func (l *Local) drain() {
	for i := 0; i < len(l.queue) && !l.stopped; i++ {
		if d := l.queue[i]; !d.node.dead && (d.node.Drop == nil || d.topic == "" || !d.node.Drop(d.topic)) {
			l.sent++
			d.receive(d.data, l.sent)
		}
	}
	clear(l.queue)
	l.queue = l.queue[:0]
}

// Kill ends the node without a word, as kill -9 would.
func (e *Endpoint) Kill() { e.dead = true }

func (e *Endpoint) resolve(name string) string {
	if path.IsAbs(name) {
		return name
	}
	return path.Join("/", e.namespace, name)
}

func (e *Endpoint) topic(t Topic, typeName string) (string, *localTopic) {
	name := e.resolve(t.Name)
	if e.local.topics[name+" "+typeName] == nil {
		e.local.topics[name+" "+typeName] = &localTopic{}
	}
	return name, e.local.topics[name+" "+typeName]
}

// Publisher implements Bus.
func (e *Endpoint) Publisher(t Topic, typeName string) func([]byte) {
	name, topic := e.topic(t, typeName)
	return func(data []byte) {
		if e.dead || len(topic.subscribers) == 0 && !t.QoS.Latched {
			return
		}
		data = slices.Clone(data)
		if t.QoS.Latched {
			topic.kept = append(topic.kept[max(len(topic.kept)+1-t.QoS.Depth, 0):], keptMessage{e, data})
		}
		for _, s := range topic.subscribers {
			if s.node.local == e.local {
				e.local.queue = append(e.local.queue, delivery{s, name, data})
			} else {
				e.local.outbox = append(e.local.outbox, delivery{s, name, data})
			}
		}
	}
}

// Subscribe implements Bus.
func (e *Endpoint) Subscribe(t Topic, typeName string, receive func([]byte, int64)) {
	name, topic := e.topic(t, typeName)
	topic.subscribers = append(topic.subscribers, subscriber{e, receive})
	for _, kept := range topic.kept {
		if t.QoS.Latched && !kept.node.dead {
			e.local.queue = append(e.local.queue, delivery{subscriber{e, receive}, name, kept.data})
		}
	}
}

// Serve implements Bus.
func (e *Endpoint) Serve(name string, handle func() (string, error)) {
	e.local.services[e.resolve(name)] = handle
}

// Answer implements Bus.
func (e *Endpoint) Answer(name, _ string, handle func([]byte, func([]byte))) {
	e.local.answers[e.resolve(name)] = handle
}

// Knows implements Bus.
func (*Endpoint) Knows(string) bool { return true }

// Every implements Bus.
func (e *Endpoint) Every(period time.Duration, tick func()) {
	e.local.timers = append(e.local.timers, &timer{e, period, e.local.now + period, tick})
}

// Background implements Bus.
func (e *Endpoint) Background(work, done func()) {
	if e.local.handsOver {
		e.local.jobs = append(e.local.jobs, job{e, work, done})
		return
	}
	e.local.queue = append(e.local.queue, e.call(func() {
		work()
		done()
	}))
}

// call makes a function one of the node's callbacks.
func (e *Endpoint) call(f func()) delivery {
	return delivery{subscriber: subscriber{e, func([]byte, int64) { f() }}}
}

// NodeName implements Bus.
func (e *Endpoint) NodeName() string { return path.Join("/", e.namespace, e.name) }

// Now implements Bus.
func (e *Endpoint) Now() int64 { return e.local.Epoch + int64(e.local.now) }

// Postmark implements Bus.
func (e *Endpoint) Postmark() int64 { return e.local.sent }

// Steady implements Bus.
func (e *Endpoint) Steady() time.Duration { return e.local.now }

// Log implements Bus.
func (e *Endpoint) Log(level Level, text string) {
	if e.local.Logged != nil {
		e.local.Logged(e.name, level, text)
	}
}

// Stop implements Bus. It stops the whole bus.
func (e *Endpoint) Stop(err error) {
	if !e.local.stopped {
		e.local.stopped, e.local.err = true, err
	}
}
