package recording

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"pss_control/msgs"
	"pss_control/recording/rosbag"
	"pss_control/trace"
)

// Inspection says what a recording holds, and what it lacks for learning.
type Inspection struct {
	Storage      string                   `json:"storage"`  // mcap, sqlite3 or csv
	Duration     float64                  `json:"duration"` // s
	Truncated    bool                     `json:"truncated"`
	Topics       map[string]int           `json:"topics"`
	Types        map[string]string        `json:"types"`
	Columns      []string                 `json:"columns,omitempty"`
	Joints       map[string]*JointSummary `json:"joints"`
	StateTopic   string                   `json:"state_topic"`
	CommandTopic string                   `json:"command_topic"`
	StateRate    float64                  `json:"state_rate"` // Hz, from the usual interval; 0 if unknown
	Notes        []string                 `json:"notes"`
	Missing      []string                 `json:"missing"`

	// Data is nil unless states and torques could be paired. JointNames is its order of joints.
	Data       *trace.Data `json:"-"`
	JointNames []string    `json:"-"`
}

// JointSummary counts a joint's finite positions, as they were recorded. Without any, the range is zero.
type JointSummary struct {
	Samples       int        `json:"samples"`
	PositionRange [2]float64 `json:"position_range"`
}

// maxJoints bounds the names that are summarised on one topic.
const maxJoints = 1024

// motion summarises a stream of joint states.
type motion struct {
	joints      map[string]*JointSummary
	publishers  []publisher
	intervals   median
	states      int
	first, last int64
}

// publisher is a list of names that has been met, with each one's summary.
type publisher struct {
	names  []string
	joints []*JointSummary // nil beyond maxJoints
}

func (m *motion) summaries(names []string) []*JointSummary {
	const remembered = 8
	for _, p := range m.publishers {
		if slices.Equal(p.names, names) {
			return p.joints
		}
	}
	if m.joints == nil {
		m.joints = map[string]*JointSummary{}
	}
	p := publisher{names: slices.Clone(names)}
	for _, name := range names {
		if m.joints[name] == nil && len(m.joints) < maxJoints {
			m.joints[name] = &JointSummary{}
		}
		p.joints = append(p.joints, m.joints[name])
	}
	m.publishers = append(m.publishers[:min(len(m.publishers), remembered-1)], p)
	return p.joints
}

func (m *motion) add(state *msgs.JointState, timed []string) {
	for i, joint := range m.summaries(state.Name) {
		if joint == nil || len(state.Position) != len(state.Name) || !isFinite(state.Position[i]) {
			continue
		}
		q := state.Position[i]
		if joint.Samples == 0 || q < joint.PositionRange[0] {
			joint.PositionRange[0] = q
		}
		if joint.Samples == 0 || q > joint.PositionRange[1] {
			joint.PositionRange[1] = q
		}
		joint.Samples++
	}
	if len(timed) > 0 && slices.Contains(state.Name, timed[0]) { // a gripper's messages are not ours to time
		if m.states == 0 {
			m.first = state.Stamp
		} else {
			m.intervals.add(state.Stamp - m.last)
		}
		m.states, m.last = m.states+1, state.Stamp
	}
}

// Inspect describes any readable recording. Empty o.Joints means those that the recording has.
func Inspect(path string, o Options) (*Inspection, error) {
	bag, err := openBag(path)
	if err != nil {
		return nil, err
	}
	in := &Inspection{
		Topics: map[string]int{}, Types: map[string]string{}, Joints: map[string]*JointSummary{}, Notes: []string{}, Missing: []string{},
	}
	if bag == nil {
		err = in.readLog(path, o)
	} else {
		defer bag.Close()
		err = in.readBag(bag, o)
	}
	if err != nil {
		return nil, err
	}
	return in, nil
}

// readBag reads the bag once if that pairs its states, and otherwise again to describe it.
func (in *Inspection) readBag(bag *rosbag.Bag, o Options) error {
	topics, err := survey(bag, &o, nil)
	if err != nil {
		return err
	}
	state, lack := chooseState(topics, &o)
	orderKnown := len(o.commandOrder()) > 0
	if len(o.Joints) == 0 && state != nil {
		o.Joints, o.Continuous = o.CommandOrder, nil
		if len(o.Joints) == 0 {
			o.Joints = state.joints
		}
		lack = errors.New("the joint states name no joints")
		if state.xcdr2 {
			lack = fmt.Errorf("%s: %w", state.Name, errXCDR2)
		}
		topics, err = survey(bag, &o, nil) // which commands fit depends on the joints
		if err != nil {
			return err
		}
	}
	seen, store := &motion{}, trace.NewStore(len(o.Joints))
	l := loader{bag: bag, topics: topics, options: o, observe: func(m *msgs.JointState) { seen.add(m, o.Joints) }}
	if len(o.Joints) > 0 {
		lack = l.load(store)
	}
	if l.whole {
		in.take(seen)
	} else if err := in.readStates(bag, &o, state); err != nil {
		return err
	}
	in.Storage, in.Duration, in.Truncated = bag.Storage, seconds(bag.Last-bag.First), bag.Cut()
	for i, t := range bag.Topics {
		in.Topics[t.Name] += bag.Counts[i]
		in.Types[t.Name] = cmp.Or(in.Types[t.Name], t.Type)
	}
	l.notes.addIf(!orderKnown && len(o.Joints) > 1 && l.command != nil && l.command.Type == arrayType,
		"without a model, the commands are taken to be in the order %q", o.Joints)
	in.Notes = append(in.Notes, slices.Concat(bag.Notes, bag.Losses(), l.notes)...)
	if l.state != nil {
		in.StateTopic = l.state.Name
	}
	if l.command != nil {
		in.CommandTopic = l.command.Name
	}
	return in.conclude(store, o.Joints, lack)
}

// readStates summarises the joints on the state topic, or on all topics if there is none.
func (in *Inspection) readStates(bag *rosbag.Bag, o *Options, state *content) error {
	motions := make([]*motion, len(bag.Topics))
	_, err := survey(bag, o, func(c *content, m *msgs.JointState) {
		if state != nil && c.index != state.index {
			return
		}
		if motions[c.index] == nil {
			motions[c.index] = &motion{}
		}
		motions[c.index].add(m, c.ours)
	})
	for _, m := range motions {
		if m != nil {
			in.take(m)
		}
	}
	return err
}

func (in *Inspection) readLog(path string, o Options) error {
	l, err := openLog(path)
	if err != nil {
		return err
	}
	defer l.close()
	in.Storage, in.Columns = "csv", l.Header
	if len(o.Joints) == 0 {
		o.Joints, o.Continuous = jointsOf(l.Reader, &o), nil
	}
	lack := l.arrange(o)
	store, m := trace.NewStore(len(o.Joints)), &motion{}
	pairer := l.pairer(store)
	if err := l.read(pairer, func(state *msgs.JointState) { m.add(state, o.Joints) }); err != nil {
		return err
	}
	for j, joint := range o.Joints {
		if l.tracks != nil && l.holder(slot(j, position)) == nil {
			delete(m.joints, joint)
		}
	}
	in.take(m)
	in.Truncated, in.Duration, in.Notes = l.cut, math.Abs(seconds(m.last-m.first)), append(in.Notes, l.notes...)
	if lack == nil {
		var found []string
		found, lack = pairer.Close()
		in.Notes = append(in.Notes, found...)
	}
	return in.conclude(store, o.Joints, lack)
}

func (in *Inspection) take(m *motion) {
	for name, joint := range m.joints {
		if in.Joints[name] == nil {
			in.Joints[name] = joint
		}
	}
	if usual := m.intervals.value(); usual > 0 {
		in.StateRate = 1 / seconds(usual)
	}
}

// conclude keeps the paired data, or says what stood in the way.
func (in *Inspection) conclude(store *trace.Store, joints []string, lack error) (err error) {
	if lack != nil {
		in.Missing = append(in.Missing, lack.Error())
		return nil
	}
	in.Data, err = store.Snapshot()
	if err != nil {
		return err
	}
	in.JointNames = joints
	for segment := range in.Data.All() {
		for k := range segment.Len() {
			if slices.ContainsFunc(segment.Effort(k), func(effort float64) bool { return effort != 0 }) {
				return nil
			}
		}
	}
	in.Missing = append(in.Missing, "the torque is zero throughout, so nothing shows how the robot answers one")
	return nil
}
