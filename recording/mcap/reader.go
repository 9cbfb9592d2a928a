package mcap

import (
	"bufio"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math"

	"pss_control/recording/storage"
)

const (
	// headBytes of a record hold all that the index needs: a schema's text and a channel's metadata come last.
	headBytes = 4096
	// maxChunks bounds the index of a file made of tiny chunks.
	maxChunks = 1 << 22
)

type reader struct {
	file io.ReaderAt
	size int64

	topics  []storage.Topic
	schemas map[uint16]string
	untyped bool  // a channel was declared without its schema
	topicOf []int // by channel number: the topic's index plus one

	chunks []chunk
	loose  bool // the last of the chunks is a run of bare messages, which may still grow
	stated struct {
		present          bool
		channels, chunks uint32
	}
	trueChunks uint32
}

// Open indexes a file from its records, so that it needs neither the summary nor the end.
// Every CRC that the file states is checked before the bytes under it are used.
func Open(file io.ReaderAt, size int64) (*storage.File, error) {
	r := &reader{file: file, size: size, schemas: map[uint16]string{}}
	whole, err := r.scan()
	switch {
	case err != nil:
		return nil, err
	case !whole && r.hasFooter():
		return nil, storage.Damaged("its records do not lead to its footer")
	case whole && r.stated.present && r.stated.chunks != r.trueChunks:
		return nil, storage.Damaged("it has %d chunks, but its summary says %d", r.trueChunks, r.stated.chunks)
	}
	if !whole || !r.stated.present || int(r.stated.channels) > len(r.topics) || len(r.topics) == 0 || r.untyped {
		if err := r.findChannels(whole); err != nil {
			return nil, err
		}
	}
	index := &storage.File{Topics: r.topics, Cut: !whole}
	for i := range r.chunks {
		c := &r.chunks[i]
		index.Blocks = append(index.Blocks, storage.Block{
			Start: c.start, Read: func(into *storage.Batch, _ []bool) error { return r.read(c, into) },
		})
	}
	return index, nil
}

func (r *reader) hasFooter() bool {
	tail := make([]byte, prefixSize+footerSize+len(Magic))
	n, _ := r.file.ReadAt(tail, max(r.size-int64(len(tail)), 0))
	return n == len(tail) && tail[0] == opFooter && string(tail[prefixSize+footerSize:]) == Magic
}

// scan walks the top-level records, and reports whether it reached the footer.
func (r *reader) scan() (whole bool, err error) {
	window := bufio.NewReaderSize(io.NewSectionReader(r.file, 0, r.size), 4*headBytes)
	if magic, _ := window.Peek(len(Magic)); string(magic) != Magic[:len(magic)] {
		return false, errors.New("not an MCAP file")
	}
	for at, step := int64(0), int64(len(Magic)); ; {
		at += step
		if step <= int64(window.Buffered()) {
			_, _ = window.Discard(int(step)) // cannot fail within the buffer
		} else {
			window.Reset(io.NewSectionReader(r.file, at, max(r.size-at, 0)))
		}
		head, err := window.Peek(headBytes)
		if err != nil && err != io.EOF {
			return false, err
		}
		// A power loss leaves a short record, or zeros.
		if len(head) < prefixSize || head[0] == 0 || le.Uint64(head[1:]) > uint64(r.size-at-prefixSize) {
			return false, nil
		}
		step = prefixSize + int64(le.Uint64(head[1:]))
		if err := r.index(head[0], head[prefixSize:min(int64(len(head)), step)], at, at+step); err != nil ||
			head[0] == opFooter {
			return true, err
		}
	}
}

// index takes note of the record between those offsets, whose body starts with head.
func (r *reader) index(op byte, head []byte, at, end int64) error {
	f := fields{rest: head}
	if op != opMessage {
		r.loose = false
	}
	switch op {
	case opMessage:
		f.take(2 + 4)
		logTime := int64(f.u64())
		if !r.loose {
			r.chunks = append(r.chunks, chunk{start: math.MaxInt64, offset: at})
		}
		c := &r.chunks[len(r.chunks)-1]
		c.start, c.size, c.expanded = min(c.start, logTime), end-c.offset, end-c.offset
		r.loose = c.size < storage.BlockBytes
		return errors.Join(f.check("message"), r.checkLimits(c))
	case opChunk:
		c := chunk{start: int64(f.u64())}
		f.u64()
		c.expanded, c.crc, c.compression, c.size = int64(f.u64()), f.u32(), f.text(), int64(f.u64())
		c.offset = at + prefixSize + int64(len(head)-len(f.rest))
		if f.short || c.size < 0 || c.size > end-c.offset || c.expanded < 0 {
			return storage.Damaged("the chunk at byte %d has impossible sizes", at)
		}
		r.chunks, r.trueChunks = append(r.chunks, c), r.trueChunks+1
		return r.checkLimits(&c)
	case opStatistics:
		f.take(8 + 2)
		r.stated.channels = f.u32()
		f.take(4 + 4)
		r.stated.chunks, r.stated.present = f.u32(), !f.short
	case opDataEnd:
		return r.checkCRC("data", 0, at, f.u32())
	case opFooter:
		start := int64(f.u64())
		f.u64()
		if start <= 0 || start > at {
			start = at
		}
		return r.checkCRC("summary", start, end-4, f.u32())
	}
	return r.declare(op, head)
}

func (r *reader) checkLimits(c *chunk) error {
	if max(c.size, c.expanded) > storage.MaxBlockBytes || len(r.chunks) > maxChunks {
		return fmt.Errorf("the chunk at byte %d is beyond the limits of %d MiB a chunk and %d chunks a file",
			c.offset, storage.MaxBlockBytes>>20, maxChunks)
	}
	return nil
}

func (r *reader) checkCRC(section string, from, to int64, stated uint32) error {
	if stated == 0 {
		return nil
	}
	sum := crc32.NewIEEE()
	if _, err := io.Copy(sum, io.NewSectionReader(r.file, from, to-from)); err != nil {
		return err
	}
	if sum.Sum32() != stated {
		return storage.Damaged("its %s section fails its CRC", section)
	}
	return nil
}

// declare takes note of a schema or a channel.
func (r *reader) declare(op byte, body []byte) error {
	f := fields{rest: body}
	switch op {
	case opSchema:
		id := f.u16()
		r.schemas[id] = f.text()
		return f.check("schema")
	case opChannel:
		id := int(f.u16())
		schema := f.u16()
		topic := storage.Topic{Type: r.schemas[schema], Name: f.text(), Encoding: f.text()}
		r.untyped = r.untyped || schema != 0 && topic.Type == ""
		if id >= len(r.topicOf) {
			r.topicOf = append(r.topicOf, make([]int, id+1-len(r.topicOf))...)
		}
		if r.topicOf[id] == 0 {
			r.topics = append(r.topics, topic)
			r.topicOf[id] = len(r.topics)
		}
		known := &r.topics[r.topicOf[id]-1]
		if known.Name != topic.Name {
			return storage.Damaged("channel %d is both %q and %q", id, known.Name, topic.Name)
		} else if known.Type == "" {
			known.Type = topic.Type
		}
		return f.check("channel")
	}
	return nil
}

// findChannels reads every chunk, for a file whose summary does not list its channels with their schemas.
// The last chunk of an unfinished file may have been torn, and is then left out.
func (r *reader) findChannels(whole bool) (err error) {
	var records []byte
	for i := range r.chunks {
		records, err = r.chunks[i].load(r.file, records)
		if err == nil {
			err = eachRecord(records, r.declare)
		}
		if errors.Is(err, storage.ErrDamaged) && !whole && i == len(r.chunks)-1 {
			r.chunks = r.chunks[:i]
		} else if err != nil {
			return err
		}
	}
	return nil
}

func (r *reader) read(c *chunk, into *storage.Batch) (err error) {
	into.Bytes, err = c.load(r.file, into.Bytes)
	if err != nil {
		return err
	}
	into.Messages = into.Messages[:0]
	return eachRecord(into.Bytes, func(op byte, body []byte) error {
		if op != opMessage {
			return nil
		}
		if len(body) < messageSize {
			return storage.Damaged("a message record is too short")
		}
		id := int(le.Uint16(body))
		if id >= len(r.topicOf) || r.topicOf[id] == 0 {
			return storage.Damaged("a message is on the undeclared channel %d", id)
		}
		into.Messages = append(into.Messages, storage.Message{Topic: r.topicOf[id] - 1, Time: int64(le.Uint64(body[6:])),
			Data: body[messageSize:]})
		return nil
	})
}
