package ros

import (
	"fmt"
	"math"
	"strings"

	"github.com/tiiuae/rclgo/pkg/rclgo"

	"pss_control/nodes/bus"
	"pss_control/nodes/ros/internal/rcl"
)

const qosPrefix = "qos_overrides."

// profile returns the topic's QoS after the user's overrides. As in rclcpp,
// those name the topic in full, and the side: publisher or subscription.
func (b *rosBus) profile(topic bus.Topic, side string) (rclgo.QosProfile, error) {
	full, err := rcl.Resolve(b.node, topic.Name)
	if err != nil {
		return rclgo.QosProfile{}, err
	}
	chosen := topic.QoS
	for name, given := range b.settings {
		if policy, ours := strings.CutPrefix(name, qosPrefix+full+"."+side+"."); ours {
			given.used = true
			if err := override(&chosen, policy, given.value); err != nil {
				return rclgo.QosProfile{}, fmt.Errorf("%s: %w", name, err)
			}
		}
	}
	profile := rclgo.NewDefaultQosProfile()
	profile.Depth = max(chosen.Depth, 1)
	if chosen.BestEffort {
		profile.Reliability = rclgo.ReliabilityBestEffort
	}
	if chosen.Latched {
		profile.Durability = rclgo.DurabilityTransientLocal
	}
	return profile, nil
}

func override(qos *bus.QoS, policy string, value any) error {
	choose := func(field *bool, off, on string) error {
		if value != off && value != on {
			return fmt.Errorf("%v is neither %s nor %s", value, off, on)
		}
		*field = value == on
		return nil
	}
	switch policy {
	case "reliability":
		return choose(&qos.BestEffort, "reliable", "best_effort")
	case "durability":
		return choose(&qos.Latched, "volatile", "transient_local")
	case "depth":
		qos.Depth, _ = value.(int)
		if qos.Depth < 1 || qos.Depth > math.MaxInt32 {
			return fmt.Errorf("%v is not a whole number from 1 to %d", value, math.MaxInt32)
		}
	case "history":
		if value != "keep_last" {
			return fmt.Errorf("only keep_last is supported, since %v lets a slow subscriber block the node", value)
		}
	default:
		return fmt.Errorf("only reliability, durability and depth can be overridden, not %s", policy)
	}
	return nil
}
