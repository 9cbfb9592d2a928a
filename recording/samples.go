package recording

import (
	"cmp"
	"fmt"
	"path"
	"slices"

	"pss_control/msgs"
	"pss_control/recording/storage"
	"pss_control/trace"
)

// ReadSamples visits the batches that our own controller recorded in a bag or a run
// directory, in log order. The message is reused from one visit to the next.
func ReadSamples(path string, visit func(*msgs.Samples) error) error {
	bag, err := openBag(path)
	if err != nil {
		return err
	} else if bag == nil {
		return fmt.Errorf("%s is not a bag", path)
	}
	defer bag.Close()
	l := loader{bag: bag}
	l.topics, err = survey(bag, &l.options, nil)
	if err != nil {
		return err
	}
	l.state, err = l.samplesTopic()
	if err != nil || l.state == nil {
		return err
	}
	return l.eachBatch(visit)
}

// samplesTopic returns nil if the bag holds no samples. The state topic's namespace decides between robots.
func (l *loader) samplesTopic() (*content, error) {
	own := where(l.topics, func(c *content) bool { return c.Type == samplesType && c.messages > 0 })
	return only("state", prefer(own, func(c *content) bool {
		return l.options.StateTopic != "" && isTopic(path.Join(path.Dir(path.Dir(c.Name)), path.Base(l.options.StateTopic)),
			l.options.StateTopic)
	}))
}

func (l *loader) eachBatch(visit func(*msgs.Samples) error) error {
	var batch msgs.Samples
	return l.bag.Read(func(i int) bool { return i == l.state.index }, func(m storage.Message) error {
		if err := l.decode(m, &batch); err != nil {
			return err
		}
		return visit(&batch)
	})
}

// loadSamples reads what our own controller recorded, which is already paired.
func (l *loader) loadSamples(into Sink) error {
	joints := l.options.Joints
	// Samples carry no names, so only the states can show that they are of another robot.
	states := prefer(where(l.topics, func(c *content) bool { return c.joints != nil }),
		func(c *content) bool { return c.ours != nil })
	if len(states) > 0 {
		if states[0].ours == nil {
			return fmt.Errorf("the run moved the joints %q, but the model has %q", states[0].joints, joints)
		}
		l.notes.addIf(!slices.Equal(states[0].ours, joints),
			"the samples are taken to be in the model's order %q, although %s lists %q", joints, states[0].Name, states[0].ours)
	}
	feed, count := NewFeed(len(joints), into), 0
	err := l.eachBatch(func(batch *msgs.Samples) error {
		count += len(batch.Stamp)
		if _, known := ProvenanceOf(batch); !known {
			into.From(trace.Provenance{Origin: cmp.Or(l.options.Origin, trace.Log)})
		}
		_, err := feed.Add(batch)
		return err
	})
	l.notes.addIf(feed.Lost > 0, "%d samples on %s were lost, and the data are broken there", feed.Lost, l.state.Name)
	if err == nil && count < 2 {
		err = fmt.Errorf("%s holds no samples", l.state.Name)
	}
	return err
}
