package nodes

import (
	"math"
	"slices"

	"pss_control/config"
	"pss_control/msgs"
	"pss_control/nodes/bus"
)

// ReceiveCommands subscribes to a rig's commands, in the model's order. Like the
// rig's own controller, it drops those that are incomplete or not finite.
func ReceiveCommands(
	n *Base,
	topic bus.Topic,
	joints func() (names []string, order []int),
	use func(command []float64, sent int64),
) {
	var command []float64
	deliver := func(index func(i int, name string) (entry, joint int), values []float64, sent int64) {
		names, _ := joints()
		command = slices.Grow(command[:0], len(names))[:len(names)]
		for i, name := range names {
			entry, joint := index(i, name)
			if entry < 0 || entry >= len(values) || math.IsNaN(values[entry]) || math.IsInf(values[entry], 0) {
				return
			}
			command[joint] = values[entry]
		}
		if names != nil {
			use(command, sent)
		}
	}
	if n.Parameters.Rig.CommandType == "joint_state" {
		bus.ReceiveSent(n, topic, func(m *msgs.JointState, sent int64) {
			deliver(func(j int, name string) (int, int) { return slices.Index(m.Name, name), j }, m.Effort, sent)
		})
		return
	}
	bus.ReceiveSent(n, topic, func(m *msgs.Float64MultiArray, sent int64) {
		_, order := joints()
		deliver(func(i int, _ string) (int, int) { return i, order[i] }, m.Data, sent)
	})
}

// CommandType is the name of the message type that the rig takes its commands in.
func CommandType(c *config.Config) string {
	if c.Rig.CommandType == "joint_state" {
		return new(msgs.JointState).Type()
	}
	return new(msgs.Float64MultiArray).Type()
}
