// Package storage is what the file formats of a bag have in common: topics, and
// blocks of messages that can be read in any order.
package storage

import (
	"errors"
	"fmt"
)

const (
	// BlockBytes is the size of the blocks that readers form where a format has none.
	BlockBytes = 256 << 10
	// MaxBlockBytes bounds one chunk or message, after decompression.
	MaxBlockBytes = 256 << 20
	// MaxWindowBytes is the largest window that zstd uses at any of its levels.
	MaxWindowBytes = 128 << 20
)

// ErrDamaged means that a file contradicts its format or a checksum.
var ErrDamaged = errors.New("the file is damaged")

// Damaged returns ErrDamaged with a detail.
func Damaged(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrDamaged, fmt.Sprintf(format, args...))
}

// Topic describes a stream of messages.
type Topic struct{ Name, Type, Encoding string }

// Message is one recorded message. Topic is an index into the file's topics.
type Message struct {
	Topic int
	Time  int64 // of logging, ns
	Data  []byte
}

// Batch holds the messages of a block, in the file's order, and the bytes that they point into.
type Batch struct {
	Messages []Message
	Bytes    []byte
}

// Block is a part of a file in which no message is logged before Start.
type Block struct {
	Start int64
	// Read refills the batch. Messages on topics that are not wanted may come without their data.
	Read func(into *Batch, wanted []bool) error
}

// File is the index of a storage file. Its blocks are read by one goroutine at a time.
type File struct {
	Topics []Topic
	Blocks []Block // in the file's order
	Cut    bool    // the file ends early, and the blocks hold what is whole
}
