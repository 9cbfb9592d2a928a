package recording

import (
	"database/sql"
	"os"
	"path/filepath"
	"testing"

	"pss_control/msgs"
	"pss_control/recording/rosbag"
	"pss_control/recording/storage"
)

func benchmarkBag(b *testing.B) string {
	path := os.Getenv("PSS_BENCH_BAG")
	if path == "" {
		b.Skip("SKIPPED: PSS_BENCH_BAG names no bag")
	}
	return path
}

func stateOrCommand(typeName string) msgs.Message {
	if state := new(msgs.JointState); typeName == state.Type() {
		return state
	}
	return new(msgs.Float64MultiArray)
}

// BenchmarkRead reads and decodes every state and command of the bag in PSS_BENCH_BAG, which is what rosbags is timed on.
func BenchmarkRead(b *testing.B) {
	path := benchmarkBag(b)
	var codec msgs.Codec
	for b.Loop() {
		bag := must(rosbag.Open(path))
		var kinds []msgs.Message
		for _, topic := range bag.Topics {
			kinds = append(kinds, stateOrCommand(topic.Type))
		}
		check(bag.Read(func(int) bool { return true }, func(m storage.Message) error { return codec.Decode(m.Data, kinds[m.Topic]) }))
		bag.Close()
	}
}

// BenchmarkSQLiteLibrary does the same through SQLite itself, and is spared the sorting by time.
func BenchmarkSQLiteLibrary(b *testing.B) {
	files := must(filepath.Glob(filepath.Join(benchmarkBag(b), "*.db3")))
	if len(files) != 1 {
		b.Skip("SKIPPED: the bag is not one sqlite3 file")
	}
	var (
		codec       msgs.Codec
		topic, time int64
		typeName    string
		data        sql.RawBytes
	)
	for b.Loop() {
		db, kinds := must(sql.Open("sqlite", "file:"+files[0]+"?immutable=1")), map[int64]msgs.Message{}
		for rows := must(db.Query("SELECT id, type FROM topics")); rows.Next(); {
			check(rows.Scan(&topic, &typeName))
			kinds[topic] = stateOrCommand(typeName)
		}
		for rows := must(db.Query("SELECT topic_id, timestamp, data FROM messages")); rows.Next(); {
			check(rows.Scan(&topic, &time, &data))
			check(codec.Decode(data, kinds[topic]))
		}
		check(db.Close())
	}
}
