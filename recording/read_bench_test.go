package recording

import (
	"os"
	"testing"

	"pss_control/msgs"
	"pss_control/recording/rosbag"
	"pss_control/recording/storage"
)

// BenchmarkRead reads and decodes every state and command of the bag in PSS_BENCH_BAG, which is what rosbags is timed on.
func BenchmarkRead(b *testing.B) {
	path := os.Getenv("PSS_BENCH_BAG")
	if path == "" {
		b.Skip("SKIPPED: PSS_BENCH_BAG names no bag")
	}
	var codec msgs.Codec
	for b.Loop() {
		bag := must(rosbag.Open(path))
		kinds := make([]msgs.Message, len(bag.Topics))
		for i, topic := range bag.Topics {
			kinds[i] = new(msgs.JointState)
			if topic.Type != kinds[i].Type() {
				kinds[i] = new(msgs.Float64MultiArray)
			}
		}
		check(bag.Read(func(int) bool { return true }, func(m storage.Message) error { return codec.Decode(m.Data, kinds[m.Topic]) }))
		bag.Close()
	}
}
