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
	early   []earlyMessage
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
		if w, err := parseWeights(f.x, m); err == nil && w.replaces(f.weights) { // the controller reports refusals
			f.weights = w
			changed(m)
		} else if err == nil {
			f.weights.version = max(f.weights.version, w.version)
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
			f.early = append(slices.Delete(f.early, 0, max(len(f.early)-2*SamplesTopic.QoS.Depth, 0)), earlyMessage{name, func() { use(m) }})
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
