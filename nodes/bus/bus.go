// Package bus is all that a node knows of the outside: topics, services, timers and a clock.
package bus

import (
	"time"

	"pss_control/msgs"
)

// QoS is the part of a DDS quality of service that the nodes choose.
type QoS struct {
	BestEffort bool
	Latched    bool // transient local: a late subscriber gets the last Depth messages
	Depth      int
}

// Topic names a topic. A name without a leading slash is relative to the node's namespace.
type Topic struct {
	Name string
	QoS  QoS
	// Urgent marks the subscription of a control loop, which gets a real-time thread.
	Urgent bool
}

// Level is the severity of a log line.
type Level uint8

// The levels equal those of diagnostic_msgs.
const (
	Info Level = iota
	Warn
	Error
)

// Bus connects one node. All of that node's callbacks run one at a time, so a
// node needs no locks. Publishers, subscriptions, services and timers are
// declared before the bus starts; a failure to make one is reported when it starts.
type Bus interface {
	// Publisher returns a function that sends CDR bytes and keeps no reference to them.
	Publisher(topic Topic, typeName string) func(data []byte)
	// Subscribe delivers CDR bytes, valid during the call, with the time at which
	// they were sent (ns), which orders one publisher's messages across topics.
	Subscribe(topic Topic, typeName string, receive func(data []byte, sent int64))
	// Postmark is a time of that kind, before which nothing is sent on this host from now on.
	Postmark() int64
	// Serve offers a std_srvs/Trigger service.
	Serve(name string, handle func() (message string, err error))
	// Answer offers a service of any type, in CDR bytes. The request is the handler's to keep.
	// It responds once, then or from a later callback. That never blocks, and keeps no reference to the bytes.
	Answer(name, typeName string, handle func(request []byte, respond func([]byte)))
	// Knows reports whether a type of message is installed.
	Knows(typeName string) bool
	// Every calls tick on the steady clock without drift. Missed ticks are dropped.
	Every(period time.Duration, tick func())
	// Background runs work away from the callbacks, then done as a callback.
	// Work must not touch what callbacks change. Jobs run in order, one at a time.
	Background(work, done func())
	// NodeName is the node's name with its namespace, such as /left/controller.
	NodeName() string
	// Now is the ROS time in ns: the wall clock, or /clock under use_sim_time (0 until it arrives).
	Now() int64
	// Steady is a clock that runs on when simulated time pauses.
	Steady() time.Duration
	// Log writes one line.
	Log(level Level, text string)
	// Stop ends the node: the process exits with an error if err is not nil.
	Stop(err error)
}

// Publish declares a typed publisher.
func Publish[M msgs.Message](b Bus, topic Topic) func(M) {
	var codec msgs.Codec
	var kind M
	send := b.Publisher(topic, kind.Type())
	return func(m M) { send(codec.Encode(m)) }
}

// Receive declares a typed subscription. The message is reused after the call.
func Receive[T any, M interface {
	*T
	msgs.Message
}](b Bus, topic Topic, receive func(M)) {
	ReceiveSent(b, topic, func(m M, _ int64) { receive(m) })
}

// ReceiveSent is Receive, with the time at which each message was sent.
func ReceiveSent[T any, M interface {
	*T
	msgs.Message
}](b Bus, topic Topic, receive func(m M, sent int64)) {
	var codec msgs.Codec
	m := M(new(T))
	b.Subscribe(topic, m.Type(), func(data []byte, sent int64) {
		if err := codec.Decode(data, m); err != nil {
			b.Log(Warn, topic.Name+": "+err.Error())
			return
		}
		receive(m, sent)
	})
}
