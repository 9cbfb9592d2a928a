package recording

import (
	"fmt"

	"pss_control/msgs"
)

// metadataVersion is Humble's, which later distributions also read.
const metadataVersion = 5

type topicMetadata struct {
	Name   string `yaml:"name"`
	Type   string `yaml:"type"`
	Format string `yaml:"serialization_format"`
	QoS    string `yaml:"offered_qos_profiles"`
}

type object = map[string]any

// describe returns the content of metadata.yaml for a bag of one file.
func describe(topics []topicMetadata, counts []uint64, first, last uint64) object {
	listed, total := []object{}, uint64(0)
	for i, topic := range topics {
		listed, total = append(listed, object{"topic_metadata": topic, "message_count": counts[i]}), total+counts[i]
	}
	start, duration := object{"nanoseconds_since_epoch": first}, object{"nanoseconds": last - first}
	return object{"rosbag2_bagfile_information": object{
		"version": metadataVersion, "storage_identifier": "mcap",
		"starting_time": start, "duration": duration, "message_count": total,
		"topics_with_message_count": listed,
		"compression_format":        "", "compression_mode": "",
		"relative_file_paths": []string{bagFile},
		"files": []object{{"path": bagFile, "starting_time": start, "duration": duration,
			"message_count": total}},
	}}
}

// offeredQoS is a reliable profile in rmw's numbers. What a late subscriber needs is transient local.
func offeredQoS(typeName string) string {
	const (
		transientLocal, volatile = 1, 2
		forever                  = "\n    sec: 9223372036\n    nsec: 854775807"
	)
	durability := volatile
	for _, m := range []msgs.Message{&msgs.Setup{}, &msgs.Estimator{}, &msgs.EpisodePlan{}, &msgs.Bound{}} {
		if m.Type() == typeName {
			durability = transientLocal
		}
	}
	return fmt.Sprintf(`- history: 1
  depth: 100
  reliability: 1
  durability: %d
  deadline:%[2]s
  lifespan:%[2]s
  liveliness: 1
  liveliness_lease_duration:%[2]s
  avoid_ros_namespace_conventions: false`, durability, forever)
}
