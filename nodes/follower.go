package nodes

import (
	"slices"

	"pss_control/experiment"
	"pss_control/msgs"
	"pss_control/nodes/bus"
)

// follower is a node that takes the experiment from the controller. Topics arrive
// in any order, so messages of a run whose setup is still to come wait for it.
type follower struct {
	node
	x       *experiment.Experiment // nil until the setup arrives
	setup   msgs.Setup
	log     *experiment.Log
	weights weights
	busy    bool // in the background
	early   []earlyMessage
	// amended, if set, is called when something found on the robot has changed the experiment.
	amended func()
}

type earlyMessage struct {
	run     string
	deliver func()
}

// follow calls begin for each new experiment, and changed for each new estimator.
func (f *follower) follow(begin func(), changed func(*msgs.Estimator)) {
	bus.Receive(f, SetupTopic, func(m *msgs.Setup) {
		if *m == f.setup {
			return
		}
		if f.x != nil && m.Run == f.setup.Run {
			f.amend(m)
			return
		}
		x, err := experiment.FromSetup(m)
		if err != nil {
			f.Stop(err)
			return
		}
		f.x, f.setup, f.log, f.weights = x, *m, experiment.NewLog(len(x.Model.Joints)), weights{estimator: x.Start()}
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
	receive(f, EstimatorTopic, func(*msgs.Estimator) string { return "" }, func(m *msgs.Estimator) {
		w, err := parseWeights(f.x, m)
		switch {
		case err != nil: // the controller reports refusals
		case w.replaces(f.weights):
			f.weights = w
			changed(m)
		default:
			f.weights.version = max(f.weights.version, w.version)
		}
	})
}

func (f *follower) amend(m *msgs.Setup) {
	x, err := f.x.Amended(m)
	if err != nil {
		f.Stop(err)
		return
	}
	f.x, f.setup = x, *m
	if f.weights.hash == "" {
		f.weights.estimator = x.Start()
	}
	if f.amended != nil {
		f.amended()
	}
}

// aside runs work in the background, and then done, unless the experiment or the node has ended by then.
func (f *follower) aside(work, done func()) {
	run := f.setup.Run
	f.busy = true
	f.Background(work, func() {
		f.busy = false
		if run == f.setup.Run && f.ctx.Err() == nil {
			done()
		}
	})
}

// receive subscribes to the messages of the current run. An empty run name means any.
func receive[T any, M interface {
	*T
	msgs.Message
}](f *follower, topic bus.Topic, run func(M) string, use func(M)) {
	var codec msgs.Codec
	f.Subscribe(topic, M(nil).Type(), func(data []byte, _ int64) {
		m := M(new(T))
		if err := codec.Decode(data, m); err != nil {
			f.logf(bus.Warn, "%s: %v", topic.Name, err)
		} else if name := run(m); f.x != nil && (name == "" || name == f.setup.Run) {
			use(m)
		} else {
			f.early = slices.Delete(f.early, 0, max(len(f.early)-2*SamplesTopic.QoS.Depth, 0))
			f.early = append(f.early, earlyMessage{name, func() { use(m) }})
		}
	})
}

// samples subscribes to the controller's samples.
func (f *follower) samples(lossy bool, use func(*msgs.Samples)) {
	topic := SamplesTopic
	if lossy {
		topic.QoS.BestEffort, topic.QoS.Latched = true, false
	}
	receive(f, topic, (*msgs.Samples).Experiment, use)
}

// record adds a batch to the log, and reports whether it was new and whether it ended a run.
func (f *follower) record(m *msgs.Samples) (fresh, ended bool) {
	lost := f.log.Lost
	fresh, ended, err := f.log.Add(m)
	if err != nil {
		f.logf(bus.Warn, "samples refused: %v", err)
	}
	if f.log.Lost > lost {
		f.logf(bus.Warn, "%d samples were lost so far; nothing is integrated across them", f.log.Lost)
	}
	return fresh, ended
}
