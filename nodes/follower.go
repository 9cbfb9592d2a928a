package nodes

import (
	"slices"

	"pss_control/experiment"
	"pss_control/msgs"
	"pss_control/nodes/bus"
)

// Whole reports whether a batch has one value of each kind for each joint and stamp.
func Whole(m *msgs.Samples, joints int) bool {
	return min(len(m.Position), len(m.Velocity), len(m.Effort)) == joints*len(m.Stamp)
}

// Follower is a node that takes the experiment from the controller. Topics arrive
// in any order, so messages of a run whose setup is still to come wait for it.
type Follower struct {
	Base
	Experiment *experiment.Experiment // nil until the setup arrives
	Setup      msgs.Setup
	Recorded   *experiment.Log
	Weights    Weights
	Busy       bool // in the background
	early      []earlyMessage
	// Amended, if set, is called when something found on the robot has changed the experiment.
	Amended func()
}

type earlyMessage struct {
	run     string
	deliver func()
}

// Follow calls begin for each new experiment, and changed for each new estimator.
func (f *Follower) Follow(begin func(), changed func(*msgs.Estimator)) {
	bus.Receive(f, SetupTopic, func(m *msgs.Setup) {
		if *m == f.Setup {
			return
		}
		if f.Experiment != nil && m.Run == f.Setup.Run {
			f.amend(m)
			return
		}
		x, err := experiment.FromSetup(m)
		if err != nil {
			f.Stop(err)
			return
		}
		f.Experiment, f.Setup, f.Recorded, f.Weights = x, *m, experiment.NewLog(len(x.Model.Joints)), Weights{Estimator: x.Start()}
		begin()
		waiting := f.early
		f.early = nil
		for _, message := range waiting {
			if message.run == m.Run || message.run == "" {
				message.deliver()
			}
		}
	})
	if changed == nil {
		return
	}
	Receive(f, EstimatorTopic, func(*msgs.Estimator) string { return "" }, func(m *msgs.Estimator) {
		w, err := ParseWeights(f.Experiment, m)
		switch {
		case err != nil: // the controller reports refusals
		case w.Replaces(f.Weights):
			f.Weights = w
			changed(m)
		default:
			f.Weights.Version = max(f.Weights.Version, w.Version)
		}
	})
}

func (f *Follower) amend(m *msgs.Setup) {
	x, err := f.Experiment.Amended(m)
	if err != nil {
		f.Stop(err)
		return
	}
	f.Experiment, f.Setup = x, *m
	if f.Weights.Hash == "" {
		f.Weights.Estimator = x.Start()
	}
	if f.Amended != nil {
		f.Amended()
	}
}

// Aside runs work in the background, and then done, unless the experiment or the node has ended by then.
func (f *Follower) Aside(work, done func()) {
	run := f.Setup.Run
	f.Busy = true
	f.Background(work, func() {
		f.Busy = false
		if run == f.Setup.Run && f.Context.Err() == nil {
			done()
		}
	})
}

// Receive subscribes to the messages of the current run. An empty run name means any.
func Receive[T any, M interface {
	*T
	msgs.Message
}](f *Follower, topic bus.Topic, run func(M) string, use func(M)) {
	var codec msgs.Codec
	f.Subscribe(topic, M(nil).Type(), func(data []byte, _ int64) {
		m := M(new(T))
		if err := codec.Decode(data, m); err != nil {
			f.Logf(bus.Warn, "%s: %v", topic.Name, err)
		} else if name := run(m); f.Experiment != nil && (name == "" || name == f.Setup.Run) {
			use(m)
		} else {
			f.early = slices.Delete(f.early, 0, max(len(f.early)-2*SamplesTopic.QoS.Depth, 0))
			f.early = append(f.early, earlyMessage{name, func() { use(m) }})
		}
	})
}

// ReceiveSamples subscribes to the controller's samples.
func (f *Follower) ReceiveSamples(lossy bool, use func(*msgs.Samples)) {
	topic := SamplesTopic
	if lossy {
		topic.QoS.BestEffort, topic.QoS.Latched = true, false
	}
	Receive(f, topic, (*msgs.Samples).Experiment, use)
}

// Record adds a batch to the log, and reports whether it was new and whether it ended a run.
func (f *Follower) Record(m *msgs.Samples) (fresh, ended bool) {
	lost := f.Recorded.Lost
	fresh, ended, err := f.Recorded.Add(m)
	if err != nil {
		f.Logf(bus.Warn, "samples refused: %v", err)
	}
	if f.Recorded.Lost > lost {
		f.Logf(bus.Warn, "%d samples were lost so far; nothing is integrated across them", f.Recorded.Lost)
	}
	return fresh, ended
}
