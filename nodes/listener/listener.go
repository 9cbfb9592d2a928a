// Package listener is the node that hears a rig without commanding it, for a dry run or a played bag.
package listener

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"pss_control/experiment"
	"pss_control/msgs"
	"pss_control/nodes"
	"pss_control/nodes/bus"
	"pss_control/nodes/internal/feedback"
	"pss_control/recording"
	"pss_control/trace"
)

const (
	listenDepth = 20_000
	// maxHeardBytes holds about half an hour of a seven-joint arm at 1 kHz.
	maxHeardBytes = 1 << 30
	// replayBatch samples go into one message.
	replayBatch = 1024
	// startUp is how long a dry run waits for the first state. ros2_control and discovery can take several seconds.
	startUp = 20 * time.Second
)

// Listener hears a rig's states and commands, and never commands. It reports
// on the rig after a dry run, or hands a played bag to the learner and certifier.
type Listener struct {
	nodes.Follower
	publish func(*msgs.Samples)
	heard   []heard
	bytes   int
	ends    time.Duration // of a dry run
	hearing bool          // a state has come since the setup
	latest  time.Duration
	done    bool

	// A dry run also reads the states as the controller would.
	states *feedback.States
	seen   *trace.Store
	faults []string
	ages   []float64
}

type heard struct {
	data    []byte
	sent    int64
	command bool
}

// New declares the listener on its bus.
func New(n nodes.Base) *Listener {
	l := &Listener{Follower: nodes.Follower{Base: n}}
	dry := n.Parameters.Listen.Duration > 0
	l.Follow(func() {
		l.ends, l.hearing = l.Steady()+startUp, false
		if dry {
			x := l.Experiment
			l.states, l.seen = feedback.New(&l.Base, x.Model, x.Timeout()), trace.NewStore(len(x.Model.Joints))
		}
	}, nil)
	qos, state := bus.QoS{BestEffort: dry, Depth: listenDepth}, &msgs.JointState{}
	var codec msgs.Codec
	l.Subscribe(bus.Topic{Name: n.Parameters.Rig.StateTopic, QoS: qos}, state.Type(), func(data []byte, sent int64) {
		l.keep(data, sent, false)
		if l.states != nil && codec.Decode(data, state) == nil {
			l.begin()
			l.survey(state)
		}
	})
	commands := bus.Topic{Name: n.Parameters.Rig.CommandTopic, QoS: qos}
	l.Subscribe(commands, nodes.CommandType(n.Parameters), func(data []byte, sent int64) { l.keep(data, sent, true) })
	if !dry {
		l.publish = bus.Publish[*msgs.Samples](l, nodes.SamplesTopic)
	}
	l.Every(50*time.Millisecond, func() {
		switch {
		case l.Experiment == nil || l.done:
		case dry && l.Steady() > l.ends:
			l.done = true
			l.Stop(l.report())
		case !dry && len(l.heard) > 0 && l.Steady()-l.latest > nodes.Seconds(n.Parameters.Listen.Silence):
			l.done = true
			if err := l.replay(); err != nil {
				l.Stop(err)
			}
		}
	})
	return l
}

// begin starts a dry run's time at its first state.
func (l *Listener) begin() {
	if !l.hearing {
		l.ends, l.hearing = l.Steady()+nodes.Seconds(l.Parameters.Listen.Duration), true
	}
}

func (l *Listener) keep(data []byte, sent int64, command bool) {
	l.bytes += len(data)
	if l.bytes > maxHeardBytes {
		l.Stop(fmt.Errorf("heard more than the limit of %d MiB; pss certify reads a bag of any length", maxHeardBytes>>20))
	} else if !l.done {
		l.heard, l.latest = append(l.heard, heard{slices.Clone(data), sent, command}), l.Steady()
	}
}

// pair puts what was heard back in the order in which it was sent, and pairs it as a bag would be.
func (l *Listener) pair() (*trace.Data, []string, error) {
	slices.SortStableFunc(l.heard, func(a, b heard) int { return cmp.Compare(a.sent, b.sent) })
	store := trace.NewStore(len(l.Experiment.Model.Joints))
	pairer := recording.NewPairer(l.Experiment.Reading(), store)
	var codec msgs.Codec
	var named msgs.JointState
	var array msgs.Float64MultiArray
	for _, h := range l.heard {
		var message msgs.Message = &named
		if h.command && l.Parameters.Rig.CommandType == "array" {
			message = &array
		}
		if err := codec.Decode(h.data, message); err != nil {
			return nil, nil, err
		}
		switch {
		case message == &array:
			pairer.CommandAt(&array, h.sent)
		case h.command:
			pairer.NamedCommandAt(&named, h.sent)
		default:
			pairer.State(&named, h.sent)
		}
	}
	l.heard = nil
	notes, err := pairer.Close()
	data, unkept := store.Snapshot()
	return data, notes, errors.Join(err, unkept)
}

func (l *Listener) replay() error {
	data, notes, err := l.pair()
	if err != nil {
		return err
	}
	data, err = data.Certain() // a batch cannot mark a torque as guessed
	if err != nil {
		return err
	}
	for _, note := range notes {
		l.Log(bus.Warn, note)
	}
	m := &msgs.Samples{Run: recording.SamplesRun(l.Setup.Run, data.Provenance), Number: 1, Kind: experiment.KindRecording}
	flush := func() {
		l.publish(m)
		*m = msgs.Samples{Run: m.Run, Number: 1, Kind: m.Kind, Sequence: m.Sequence + uint64(len(m.Stamp))}
	}
	for s := range data.All() {
		m.First = true
		if s.Offset == 0 {
			m.Gap = data.Gaps.Longest
		}
		for k := range s.Len() {
			m.Stamp = append(m.Stamp, s.Start+int64(nodes.Seconds(s.Time(k))))
			m.Position, m.Velocity = append(m.Position, s.Position(k)...), append(m.Velocity, s.Velocity(k)...)
			m.Effort = append(m.Effort, s.Effort(k)...)
			if len(m.Stamp) == replayBatch || k == s.Len()-1 {
				flush()
			}
		}
	}
	m.Outcome = experiment.Finished
	flush()
	l.Logf(bus.Info, "handed %d samples to the learner and the certifier", data.Samples)
	return nil
}
