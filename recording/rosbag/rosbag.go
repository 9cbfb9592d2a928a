// Package rosbag streams the messages of a rosbag2 bag in log order. It never writes to the bag.
package rosbag

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/klauspost/compress/zstd"

	"pss_control/recording/mcap"
	"pss_control/recording/sqlite"
	"pss_control/recording/storage"
)

const (
	zstdMagic = "\x28\xb5\x2f\xfd"
	// A compressed file may expand this many times, beyond a first 64 MiB. More is no recording.
	maxExpansion = 1000
)

// Bag is an open bag. Topic names start with a slash.
type Bag struct {
	Storage string // mcap or sqlite3
	Topics  []storage.Topic
	Notes   []string
	// Set by a Read that reaches the end:
	Counts      []int // of messages, by topic
	First, Last int64 // log times

	parts          []*part
	index          map[storage.Topic]int
	statedMessages int
	spare          []*storage.Batch
	handles        []*os.File
}

// part is one storage file.
type part struct {
	*storage.File
	path     string
	topics   []int // the bag's index of each of the file's topics
	wanted   []bool
	messages int
}

// Open opens a bag directory or one storage file.
func Open(path string) (*Bag, error) {
	if filepath.Base(path) == MetadataFile {
		path = filepath.Dir(path)
	}
	b, paths := &Bag{index: map[storage.Topic]int{}}, []string{path}
	info, err := os.Stat(path)
	if err == nil && info.IsDir() {
		paths, err = b.list(path)
	}
	if err != nil {
		return nil, err
	}
	for _, path := range paths {
		if err := b.add(path); err != nil {
			b.Close()
			return nil, fmt.Errorf("%s: %w", path, err)
		}
	}
	return b, nil
}

// Close releases the files.
func (b *Bag) Close() {
	for _, file := range b.handles {
		_ = file.Close() // nothing was written that is still needed
	}
}

// Cut reports whether a file of the bag ends early.
func (b *Bag) Cut() bool {
	for _, p := range b.parts {
		if p.Cut {
			return true
		}
	}
	return false
}

// Losses says what a Read to the end found to be lost.
func (b *Bag) Losses() (notes []string) {
	total := 0
	for _, p := range b.parts {
		total += p.messages
		if p.Cut {
			notes = append(notes, fmt.Sprintf("%s was cut short; %d whole messages were read from it, and the bag spans %.3f s",
				filepath.Base(p.path), p.messages, float64(b.Last-b.First)/1e9))
		}
	}
	if total < b.statedMessages {
		notes = append(notes, fmt.Sprintf("the bag holds %d of the %d messages that %s lists", total, b.statedMessages,
			MetadataFile))
	}
	return notes
}

func (b *Bag) notef(format string, args ...any) {
	b.Notes = append(b.Notes, fmt.Sprintf(format, args...))
}

// Absolute gives a topic name its leading slash.
func Absolute(topic string) string { return "/" + strings.TrimPrefix(topic, "/") }

func (b *Bag) topic(t storage.Topic) int {
	t.Name = Absolute(t.Name)
	if pkg, name, _ := strings.Cut(t.Type, "/"); name != "" && !strings.Contains(name, "/") {
		t.Type = pkg + "/msg/" + name
	}
	if _, ok := b.index[t]; !ok {
		b.index[t], b.Topics = len(b.Topics), append(b.Topics, t)
	}
	return b.index[t]
}

func (b *Bag) open(path string) (*io.SectionReader, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	} else if !info.Mode().IsRegular() {
		return nil, errors.New("not a regular file")
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	b.handles = append(b.handles, file)
	return io.NewSectionReader(file, 0, info.Size()), nil
}

func (b *Bag) add(path string) error {
	content, err := b.open(path)
	name, compressed := strings.CutSuffix(strings.ToLower(path), ".zstd")
	cut := false
	if err == nil && compressed {
		content, cut, err = b.expand(content)
	}
	if err != nil {
		return err
	}
	p := &part{path: path}
	if strings.HasSuffix(name, ".db3") {
		log, logErr := b.open(path + "-wal")
		if logErr != nil && !errors.Is(logErr, os.ErrNotExist) {
			return logErr
		}
		b.Storage = "sqlite3"
		p.File, err = sqlite.Open(content, log)
	} else {
		b.Storage = "mcap"
		p.File, err = mcap.Open(content, content.Size())
	}
	if err != nil {
		return err
	}
	for _, t := range p.Topics {
		p.topics = append(p.topics, b.topic(t))
	}
	p.Cut, b.parts = p.Cut || cut, append(b.parts, p)
	return nil
}

// expand decompresses a file into an unlinked temporary one, since both formats need to seek.
func (b *Bag) expand(compressed *io.SectionReader) (content *io.SectionReader, cut bool, err error) {
	file, err := os.CreateTemp("", "pss-bag")
	if err != nil {
		return nil, false, err
	}
	b.handles = append(b.handles, file)
	if err := os.Remove(file.Name()); err != nil {
		return nil, false, err
	}
	decoder, err := zstd.NewReader(compressed, zstd.WithDecoderConcurrency(1),
		zstd.WithDecoderMaxWindow(storage.MaxWindowBytes))
	if err != nil {
		return nil, false, err
	}
	defer decoder.Close()
	limit := 64<<20 + maxExpansion*compressed.Size()
	size, err := io.Copy(file, io.LimitReader(decoder, limit))
	cut = errors.Is(err, io.ErrUnexpectedEOF)
	if err != nil && !cut {
		return nil, false, fmt.Errorf("decompressing into the temporary directory: %w", err)
	} else if size == limit {
		return nil, false, fmt.Errorf("it expands more than %d times; decompress it with zstd -d if that is right",
			maxExpansion)
	}
	return io.NewSectionReader(file, 0, size), cut, nil
}
