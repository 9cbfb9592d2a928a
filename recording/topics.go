package recording

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"pss_control/msgs"
	"pss_control/recording/rosbag"
	"pss_control/recording/storage"
)

var (
	stateType   = (*msgs.JointState).Type(nil)
	arrayType   = (*msgs.Float64MultiArray).Type(nil)
	samplesType = (*msgs.Samples).Type(nil)

	// A topic's type does not say what it means, but its name often does.
	torqueName  = regexp.MustCompile(`(?i)effort|torque|(^|[/_])tau`)
	commandName = regexp.MustCompile(`(?i)command|cmd`)
	motionName  = regexp.MustCompile(`(?i)position|velocit|(^|[/_])(pos|vel)($|[/_])`)
	wishName    = regexp.MustCompile(`(?i)desired|target|goal|reference|setpoint`)
)

// content is what a survey has seen on a topic.
type content struct {
	storage.Topic
	index              int
	messages           int
	last               int64    // log time
	joints             []string // of the widest message seen
	ours               []string // our joints in the order of a message that has them all
	positions, efforts bool     // of our joints
	undecided          bool     // which joints are ours
	xcdr2              bool
	fits               bool // an array has the length of the command order
}

// isXCDR2 reports whether a message starts with one of the encapsulations of XCDR version 2.
func isXCDR2(data []byte) bool {
	return len(data) >= 2 && data[0] == 0 && (data[1] >= 6 && data[1] <= 0x0b || data[1] >= 0x10 && data[1] <= 0x15)
}

var errXCDR2 = errors.New("the messages are encoded in XCDR version 2, and only version 1, the default of ROS 2, " +
	"is read; record again with the middleware's data representation set to XCDR1")

func (c *content) readable() bool {
	return c.Encoding == "cdr" && (c.Type == stateType || c.Type == arrayType || c.Type == samplesType)
}

// settled reports whether more messages could not change the topic's role.
func (c *content) settled() bool {
	return !c.readable() || c.fits || c.Type == samplesType && c.messages > 0 || c.ours != nil && !c.undecided &&
		(c.positions || c.efforts)
}

func (c *content) noteState(m *msgs.JointState, joints []string) {
	if c.settled() {
		return
	}
	if len(m.Name) > len(c.joints) {
		c.joints = slices.Clone(m.Name)
	}
	if len(joints) == 0 {
		// The robot is taken to be the publisher with the most joints, and not a gripper beside it.
		const sampled = 100
		joints, c.undecided = c.joints, c.messages < sampled
	}
	ours := slices.DeleteFunc(slices.Clone(m.Name), func(name string) bool { return !slices.Contains(joints, name) })
	if len(ours) > 0 {
		c.positions, c.efforts = c.positions || len(m.Position) > 0, c.efforts || len(m.Effort) > 0
		if len(ours) >= len(joints) {
			c.ours = ours
		}
	}
}

// survey reads until every topic's role is clear. With an observer, or if the bag was cut, it reads all.
// A malformed message is passed over here, and is an error only on a topic that is used.
func survey(bag *rosbag.Bag, o *Options, observe func(*content, *msgs.JointState)) ([]*content, error) {
	var (
		topics []*content
		codec  msgs.Codec
		states statePool
		array  msgs.Float64MultiArray
	)
	open, toEnd := 0, observe != nil || bag.Cut()
	for i, t := range bag.Topics {
		topics = append(topics, &content{Topic: t, index: i})
		if !topics[i].settled() {
			open++
		}
	}
	return topics, bag.Read(func(i int) bool { return topics[i].readable() }, func(m storage.Message) error {
		c := topics[m.Topic]
		was, state := c.settled(), states.like(m.Data)
		c.messages, c.last = c.messages+1, m.Time
		switch {
		case isXCDR2(m.Data):
			c.xcdr2 = true
		case was && observe == nil:
		case c.Type == stateType && codec.Decode(m.Data, state) == nil:
			c.noteState(state, o.Joints)
			if observe != nil {
				observe(c, state)
			}
		case c.Type == arrayType && !was && codec.Decode(m.Data, &array) == nil:
			c.fits = len(array.Data) == len(o.commandOrder()) || len(o.commandOrder()) == 0
		}
		if !was && c.settled() {
			open--
		}
		if open == 0 && !toEnd {
			return rosbag.ErrStop
		}
		return nil
	})
}

func where(topics []*content, keep func(*content) bool) []*content {
	return slices.DeleteFunc(slices.Clone(topics), func(c *content) bool { return !keep(c) })
}

// prefer narrows the topics, unless none would be left.
func prefer(topics []*content, keep func(*content) bool) []*content {
	if kept := where(topics, keep); len(kept) > 0 {
		return kept
	}
	return topics
}

func listTopics(topics []*content) string {
	var names []string
	for _, c := range topics {
		names = append(names, c.Name)
	}
	slices.Sort(names)
	if len(names) == 0 {
		return "none"
	}
	return strings.Join(names, ", ")
}

// only returns the one candidate, or nil of none.
func only(role string, candidates []*content) (*content, error) {
	switch len(candidates) {
	case 0:
		return nil, nil
	case 1:
		return candidates[0], nil
	}
	return nil, fmt.Errorf("several topics could be the %s topic: %s; name one with rig.%[1]s_topic", role,
		listTopics(candidates))
}

// isTopic reports whether a name means a topic. A relative name means it in any namespace.
func isTopic(topic, name string) bool {
	return topic == name || name != "" && name[0] != '/' && strings.HasSuffix(topic, "/"+name)
}

// named returns the topic that the user asked for.
func named(role, name string, usable []*content) (*content, error) {
	matching := where(usable, func(c *content) bool { return isTopic(c.Name, name) })
	c, err := only(role, prefer(matching, func(c *content) bool { return c.Name == rosbag.Absolute(name) }))
	if c == nil && err == nil {
		err = fmt.Errorf("the %s topic %s has no messages of a type that fits; set rig.%[1]s_topic to one that does: %[3]s",
			role, name, listTopics(usable))
	}
	return c, err
}

func chooseState(topics []*content, o *Options) (*content, error) {
	usable := where(topics, func(c *content) bool { return c.Type == stateType && c.messages > 0 })
	if o.StateTopic != "" {
		return named("state", o.StateTopic, usable)
	}
	states := where(usable, func(c *content) bool {
		return !commandName.MatchString(c.Name) && !wishName.MatchString(c.Name) && !isTopic(c.Name, o.CommandTopic)
	})
	c, err := only("state", prefer(states, func(c *content) bool { return c.ours != nil && c.positions }))
	if c == nil && err == nil {
		err = fmt.Errorf("the joint states are missing: no topic holds measured %s messages in CDR; record /joint_states, "+
			"or set rig.state_topic", stateType)
	}
	return c, err
}

// chooseCommand returns nil if the bag has no effort commands.
func chooseCommand(topics []*content, state *content, o *Options, n *notes) (*content, error) {
	usable := where(topics, func(c *content) bool { return c != state && c.Type != samplesType && c.messages > 0 })
	if o.CommandTopic != "" {
		return named("command", o.CommandTopic, usable)
	}
	says := func(c *content) bool { return torqueName.MatchString(c.Name) || commandName.MatchString(c.Name) }
	candidates := where(usable, func(c *content) bool {
		switch {
		case c.Type == stateType:
			return c.efforts && (commandName.MatchString(c.Name) || !c.positions)
		case torqueName.MatchString(c.Name):
			return true // with the wrong length too, which is then an error and not a reason to use measured effort
		}
		return (c.fits || c.xcdr2) && !motionName.MatchString(c.Name) && !wishName.MatchString(c.Name)
	})
	c, err := only("command", prefer(prefer(candidates, says), func(c *content) bool { return c.fits || c.efforts }))
	if c != nil {
		n.addIf(c.Type == arrayType && !torqueName.MatchString(c.Name),
			"took %s for torque commands, although its name does not say so", c.Name)
	} else if err == nil {
		n.addIf(len(usable) > 0, "did not take %s for torque commands; set rig.command_topic if that is wrong",
			listTopics(usable))
	}
	return c, err
}
