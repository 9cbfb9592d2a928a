// Package recording reads rosbag2 bags and CSV logs into samples, and writes bags.
package recording

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"go.yaml.in/yaml/v3"

	"pss_control/internal/atomicfile"
	"pss_control/msgs"
	"pss_control/recording/mcap"
	"pss_control/recording/rosbag"
)

// bagFile does not repeat the directory's name, so that equal runs give equal bytes.
const bagFile = "bag_0.mcap"

// Writer writes a rosbag2 directory in MCAP storage. It is not safe for concurrent use.
type Writer struct {
	dir    string
	file   *os.File
	mcap   *mcap.Writer
	codec  msgs.Codec
	ids    map[string]uint16
	topics []topicMetadata // by channel number, less one
}

// Create starts a bag in dir, which must be absent or empty.
func Create(dir string) (*Writer, error) {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, err
	}
	if entries, err := os.ReadDir(dir); err != nil {
		return nil, err
	} else if len(entries) > 0 {
		return nil, fmt.Errorf("%s is not empty, and a bag is never overwritten; choose another directory", dir)
	}
	file, err := os.OpenFile(filepath.Join(dir, bagFile), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return nil, err
	}
	syncDirectory(dir)
	syncDirectory(filepath.Join(dir, ".."))
	return &Writer{dir: dir, file: file, mcap: mcap.NewWriter(file, "ros2", "pss_control"), ids: map[string]uint16{}}, nil
}

// syncDirectory makes new names survive a power loss, on the file systems that can.
func syncDirectory(path string) {
	if dir, err := os.Open(path); err == nil {
		_, _ = dir.Sync(), dir.Close()
	}
}

// Write appends a message. The file's order is the order of the calls.
func (w *Writer) Write(topic string, logTime int64, m msgs.Message) (err error) {
	switch {
	case w.file == nil:
		return os.ErrClosed
	case logTime < 0:
		return fmt.Errorf("cannot record %s at the negative time %d ns", topic, logTime)
	}
	id := w.ids[topic]
	if id == 0 {
		id, err = w.declare(topic, m.Type())
		if err != nil {
			return err
		}
	}
	if declared := w.topics[id-1].Type; declared != m.Type() {
		return fmt.Errorf("cannot record a %s on %s, which holds %s", m.Type(), topic, declared)
	}
	return w.mcap.Write(id, uint64(logTime), w.codec.Encode(m))
}

func (w *Writer) declare(topic, typeName string) (uint16, error) {
	schema := msgs.Definition(typeName)
	if schema == "" {
		return 0, fmt.Errorf("cannot record %s: there is no definition of %s", topic, typeName)
	}
	t := topicMetadata{Name: topic, Type: typeName, Format: "cdr", QoS: offeredQoS(typeName)}
	id, err := w.mcap.AddChannel(mcap.Channel{
		Topic: topic, Encoding: t.Format, SchemaName: typeName, SchemaEncoding: "ros2msg", Schema: schema,
		Metadata: map[string]string{"offered_qos_profiles": t.QoS},
	})
	if err == nil {
		w.ids[topic], w.topics = id, append(w.topics, t)
	}
	return id, err
}

// Flush makes everything written so far survive a crash or a power loss.
func (w *Writer) Flush() error {
	if w.file == nil {
		return os.ErrClosed
	}
	return errors.Join(w.mcap.Flush(), w.file.Sync())
}

// Close writes the indexes and metadata.yaml. Closing again does nothing.
func (w *Writer) Close() error {
	if w.file == nil {
		return nil
	}
	err := errors.Join(w.mcap.Close(), w.file.Sync(), w.file.Close())
	w.file = nil
	if err != nil {
		return err
	}
	counts, first, last := w.mcap.Statistics()
	text, err := yaml.Marshal(describe(w.topics, counts, first, last))
	if err != nil {
		return err
	}
	return atomicfile.Write(filepath.Join(w.dir, rosbag.MetadataFile), text)
}
