package nodes

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"pss_control/experiment"
	"pss_control/msgs"
	"pss_control/nodes/bus"
	"pss_control/recording"
	"pss_control/result"
	"pss_control/trace"
)

const (
	listenDepth = 20_000
	// maxHeardBytes holds about half an hour of a seven-joint arm at 1 kHz.
	maxHeardBytes = 1 << 30
	// replayBatch samples go into one message.
	replayBatch = 1024
)

// listener hears a rig's states and commands, and never commands. It reports
// on the rig after a dry run, or hands a played bag to the learner and certifier.
type listener struct {
	follower
	publish func(*msgs.Samples)
	heard   []heard
	bytes   int
	began   time.Duration
	latest  time.Duration
	done    bool

	// A dry run also reads the states as the controller would.
	states *states
	seen   *trace.Store
	faults []string
	ages   []float64
}

type heard struct {
	data    []byte
	sent    int64
	command bool
}

func newListener(n node) *listener {
	l := &listener{follower: follower{node: n}}
	dry := n.config.Listen.Duration > 0
	l.follow(func() {
		l.began = l.Steady()
		if dry {
			l.states, l.seen = newStates(&l.node, l.x.Model, l.x.Timeout()), trace.NewStore(len(l.x.Model.Joints))
		}
	}, nil)
	qos, state := bus.QoS{BestEffort: dry, Depth: listenDepth}, &msgs.JointState{}
	var codec msgs.Codec
	l.Subscribe(bus.Topic{Name: n.config.Rig.StateTopic, QoS: qos}, state.Type(), func(data []byte, sent int64) {
		l.keep(data, sent, false)
		if l.states != nil && codec.Decode(data, state) == nil {
			l.survey(state)
		}
	})
	commands := bus.Topic{Name: n.config.Rig.CommandTopic, QoS: qos}
	l.Subscribe(commands, (&drive{node: &l.node}).message().Type(), func(data []byte, sent int64) { l.keep(data, sent, true) })
	if !dry {
		l.publish = bus.Publish[*msgs.Samples](l, SamplesTopic)
	}
	l.Every(50*time.Millisecond, func() {
		switch {
		case l.x == nil || l.done:
		case dry && l.Steady()-l.began > seconds(n.config.Listen.Duration):
			l.done = true
			l.Stop(l.report())
		case !dry && len(l.heard) > 0 && l.Steady()-l.latest > seconds(n.config.Listen.Silence):
			l.done = true
			if err := l.replay(); err != nil {
				l.Stop(err)
			}
		}
	})
	return l
}

func (l *listener) keep(data []byte, sent int64, command bool) {
	l.bytes += len(data)
	if l.bytes > maxHeardBytes {
		l.Stop(fmt.Errorf("heard more than the limit of %d MiB; pss certify reads a bag of any length", maxHeardBytes>>20))
	} else if !l.done {
		l.heard, l.latest = append(l.heard, heard{slices.Clone(data), sent, command}), l.Steady()
	}
}

func (l *listener) survey(m *msgs.JointState) {
	s := l.states
	usable, trouble := s.accept(m)
	if trouble != nil && !slices.Contains(l.faults, trouble.message) {
		l.faults = append(l.faults, trouble.message)
	}
	if s.broken {
		s.broken = false
		l.seen.Break()
	}
	if usable {
		l.seen.Add(s.stamp, s.q, s.v, make([]float64, len(s.q)))
		l.ages = append(l.ages, float64(s.age)/1e9)
	}
}

// pair puts what was heard back in the order in which it was sent, and pairs it as a bag would be.
func (l *listener) pair() (*trace.Data, []string, error) {
	slices.SortStableFunc(l.heard, func(a, b heard) int { return cmp.Compare(a.sent, b.sent) })
	store := trace.NewStore(len(l.x.Model.Joints))
	pairer := recording.NewPairer(l.x.Reading(), store)
	var codec msgs.Codec
	var named msgs.JointState
	var array msgs.Float64MultiArray
	for _, h := range l.heard {
		var message msgs.Message = &named
		if h.command && l.config.Rig.CommandType == "array" {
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

func (l *listener) replay() error {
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
	m := &msgs.Samples{Run: recording.SamplesRun(l.setup.Run, data.Provenance), Number: 1, Kind: experiment.KindRecording}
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
			m.Stamp = append(m.Stamp, s.Start+int64(seconds(s.Time(k))))
			m.Position, m.Velocity = append(m.Position, s.Position(k)...), append(m.Velocity, s.Velocity(k)...)
			m.Effort = append(m.Effort, s.Effort(k)...)
			if len(m.Stamp) == replayBatch || k == s.Len()-1 {
				flush()
			}
		}
	}
	m.Outcome = experiment.Finished
	flush()
	l.logf(bus.Info, "handed %d samples to the learner and the certifier", data.Samples)
	return nil
}

// report logs the dry run's findings, and fails if the rig is not ready.
func (l *listener) report() error {
	if !l.states.valid {
		if len(l.faults) > 0 {
			return errors.New(l.faults[0])
		}
		return l.states.silence()
	}
	states, err := l.seen.Snapshot()
	if err != nil {
		return err
	}
	driven, _, _ := l.pair() // usually nobody commands during a dry run
	survey := l.x.Survey(states, driven, l.ages)
	for _, line := range survey.Findings {
		l.Log(bus.Info, line)
	}
	file, err := result.Propose(l.config.Result.Directory, l.x, survey.Proposal)
	if err != nil {
		return err
	}
	l.logf(bus.Info, "proposed parameters, also in %s:\n%s", file, survey.Proposal)
	for _, problem := range append(l.faults, survey.Problems...) {
		err = errors.Join(err, errors.New(problem))
	}
	return err
}
