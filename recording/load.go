package recording

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"pss_control/msgs"
	"pss_control/recording/rosbag"
	"pss_control/recording/storage"
	"pss_control/trace"
)

// Load adds the samples of a bag, a run directory or a CSV log to the store, apart
// from any that it holds. The notes say what was assumed or left out. After an
// error the store may hold a part of the recording, and must not be used.
func Load(path string, o Options, into *trace.Store) (notes []string, err error) {
	if len(o.Joints) == 0 {
		return nil, errors.New("no joints were named to load")
	}
	bag, err := openBag(path)
	if err != nil {
		return nil, err
	}
	into.Break()
	defer into.Break()
	if bag == nil {
		return loadLog(path, o, into)
	}
	defer bag.Close()
	topics, err := survey(bag, &o, nil)
	if err != nil {
		return nil, err
	}
	l := loader{bag: bag, topics: topics, options: o}
	err = l.load(into)
	if err != nil {
		err = fmt.Errorf("%s: %w", path, err)
		if !bag.Cut() { // the counts are of a part only
			return slices.Concat(bag.Notes, l.notes), err
		}
	}
	return slices.Concat(bag.Notes, bag.Losses(), l.notes), err
}

// openBag returns nil for a file that is no bag, and so may be a log.
func openBag(path string) (*rosbag.Bag, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, err
	case info.IsDir():
		if inner, err := os.Stat(filepath.Join(path, "bag")); err == nil && inner.IsDir() {
			path = filepath.Join(path, "bag")
		}
	case strings.HasSuffix(path, ".bag"):
		return nil, fmt.Errorf("%s is a ROS 1 bag; convert it with rosbags-convert", path)
	case !rosbag.IsFile(path):
		return nil, nil
	}
	return rosbag.Open(path)
}

// statePool keeps a message for each size. Publishers that share a topic then each decode
// into their own, whose names need not be allocated again.
type statePool [61]msgs.JointState

func (p *statePool) like(data []byte) *msgs.JointState { return &p[len(data)%len(p)] }

// loader takes the samples from a surveyed bag.
type loader struct {
	bag     *rosbag.Bag
	topics  []*content
	options Options

	notes          notes
	state, command *content
	codec          msgs.Codec
	// observe, if set, sees each state. It has seen them all if whole is set.
	observe func(*msgs.JointState)
	whole   bool
}

func (l *loader) decode(m storage.Message, into msgs.Message) error {
	if err := l.codec.Decode(m.Data, into); err != nil {
		if isXCDR2(m.Data) {
			err = errXCDR2
		}
		return fmt.Errorf("%s, logged at %d ns: %w", l.topics[m.Topic].Name, m.Time, err)
	}
	return nil
}

func (l *loader) load(into Sink) (err error) {
	l.state, err = l.samplesTopic()
	if err != nil {
		return err
	}
	if l.state != nil {
		l.command = l.state
		return l.loadSamples(into)
	}
	l.state, err = chooseState(l.topics, &l.options)
	if err != nil {
		return err
	}
	l.command, err = chooseCommand(l.topics, l.state, &l.options, &l.notes)
	if err != nil {
		return err
	}
	var (
		pairer = NewPairer(l.options, into)
		states statePool
		named  msgs.JointState
		array  msgs.Float64MultiArray
		until  = int64(math.MaxInt64)
	)
	if l.command != nil && l.bag.Cut() {
		until = l.command.last // later commands may be lost, so the last one cannot be said to stay in force
	}
	err = l.bag.Read(func(i int) bool { return l.topics[i] == l.state || l.topics[i] == l.command },
		func(m storage.Message) (err error) {
			switch {
			case m.Topic == l.state.index:
				state := states.like(m.Data)
				err = l.decode(m, state)
				if l.observe != nil {
					l.observe(state)
				}
				if m.Time <= until {
					pairer.State(state, m.Time)
				}
			case m.Time > until:
			case l.command.Type == arrayType:
				err = l.decode(m, &array)
				pairer.CommandAt(&array, m.Time)
			default:
				err = l.decode(m, &named)
				pairer.NamedCommandAt(&named, m.Time)
			}
			return cmp.Or(err, pairer.Err())
		})
	if err != nil {
		return err
	}
	l.whole = true
	found, err := pairer.Close()
	l.notes = append(l.notes, found...)
	return err
}
