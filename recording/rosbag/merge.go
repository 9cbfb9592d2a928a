package rosbag

import (
	"bytes"
	"cmp"
	"container/heap"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/klauspost/compress/zstd"

	"pss_control/recording/storage"
)

const (
	// maxOpenBytes bounds the blocks that overlap in time, and so are in memory together.
	maxOpenBytes = 384 << 20
	// maxMessageBytes bounds a message that was compressed on its own.
	maxMessageBytes = 64 << 20
)

// ErrStop ends a Read early, without an error.
var ErrStop = errors.New("stop reading")

type block struct {
	storage.Block
	part  *part
	order int // in the files

	batch *storage.Batch
	left  []storage.Message
}

func (k *block) bytes() int {
	const perMessage = 40
	return cap(k.batch.Bytes) + perMessage*cap(k.batch.Messages)
}

// openBlocks is a heap by the next message.
type openBlocks []*block

func (h openBlocks) Len() int      { return len(h) }
func (h openBlocks) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h *openBlocks) Push(x any)   { *h = append(*h, x.(*block)) }

func (h openBlocks) Less(i, j int) bool {
	a, b := h[i].left[0].Time, h[j].left[0].Time
	return a < b || a == b && h[i].order < h[j].order
}

func (h *openBlocks) Pop() any {
	*h = (*h)[:len(*h)-1]
	return nil
}

// Read visits the messages of the wanted topics by log time, then in the order
// of the files. A message's data is valid only during its visit.
func (b *Bag) Read(wanted func(topic int) bool, visit func(storage.Message) error) error {
	decoder, err := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(maxMessageBytes))
	if err != nil {
		return err
	}
	defer decoder.Close()
	var (
		open      openBlocks
		openBytes int
		expanded  []byte
	)
	for waiting := b.rewind(wanted); len(waiting) > 0 || len(open) > 0; {
		if len(waiting) > 0 && (len(open) == 0 || waiting[0].Start <= open[0].left[0].Time) {
			k := waiting[0]
			waiting, k.batch = waiting[1:], b.spareBatch()
			if err := b.load(k); err != nil {
				return fmt.Errorf("%s: %w", k.part.path, err)
			}
			if len(k.left) == 0 {
				b.release(k)
				continue
			}
			openBytes += k.bytes()
			if openBytes > maxOpenBytes && len(open) > 0 {
				return fmt.Errorf("%s is too far out of time order to read in %d MiB; rewrite it with ros2 bag convert",
					k.part.path, maxOpenBytes>>20)
			}
			heap.Push(&open, k)
			continue
		}
		k := open[0]
		m := k.left[0]
		if bytes.HasPrefix(m.Data, []byte(zstdMagic)) { // no CDR message starts so
			expanded, err = decoder.DecodeAll(m.Data, expanded[:0])
			if err != nil {
				return fmt.Errorf("%s: %w", k.part.path, storage.Damaged("the message logged at %d ns: %v", m.Time, err))
			}
			m.Data = expanded
		}
		if err := visit(m); errors.Is(err, ErrStop) {
			return nil
		} else if err != nil {
			return err
		}
		k.left = k.left[1:]
		if len(k.left) == 0 {
			heap.Pop(&open)
			openBytes -= k.bytes()
			b.release(k)
		} else if len(open) > 1 {
			heap.Fix(&open, 0)
		}
	}
	if b.First > b.Last {
		b.First, b.Last = 0, 0
	}
	return nil
}

func (b *Bag) spareBatch() *storage.Batch {
	last := len(b.spare) - 1
	if last < 0 {
		return &storage.Batch{}
	}
	batch := b.spare[last]
	b.spare = b.spare[:last]
	return batch
}

// release keeps a block's buffers for another. Two serve blocks that follow one another.
func (b *Bag) release(k *block) {
	if len(b.spare) < 2 {
		b.spare = append(b.spare, k.batch)
	}
	k.batch, k.left = nil, nil
}

// rewind clears the counts and returns every block, by its start.
func (b *Bag) rewind(wanted func(topic int) bool) (blocks []*block) {
	b.Counts, b.First, b.Last = make([]int, len(b.Topics)), math.MaxInt64, math.MinInt64
	for _, p := range b.parts {
		p.messages, p.wanted = 0, p.wanted[:0]
		for _, topic := range p.topics {
			p.wanted = append(p.wanted, wanted(topic))
		}
		for _, k := range p.Blocks {
			blocks = append(blocks, &block{Block: k, part: p, order: len(blocks)})
		}
	}
	slices.SortStableFunc(blocks, func(a, b *block) int { return cmp.Compare(a.Start, b.Start) })
	return blocks
}

// load counts a block's messages, and leaves the wanted ones in order.
func (b *Bag) load(k *block) error {
	if err := k.Read(k.batch, k.part.wanted); err != nil {
		return err
	}
	k.left = k.batch.Messages[:0]
	k.part.messages += len(k.batch.Messages)
	for _, m := range k.batch.Messages {
		if m.Time < k.Start { // no CRC covers a chunk's start
			return storage.Damaged("a message logged at %d ns precedes the start of its chunk", m.Time)
		}
		keep := k.part.wanted[m.Topic]
		m.Topic = k.part.topics[m.Topic]
		b.Counts[m.Topic]++
		b.First, b.Last = min(b.First, m.Time), max(b.Last, m.Time)
		if keep {
			k.left = append(k.left, m)
		}
	}
	byTime := func(a, b storage.Message) int { return cmp.Compare(a.Time, b.Time) }
	if !slices.IsSortedFunc(k.left, byTime) {
		slices.SortStableFunc(k.left, byTime)
	}
	return nil
}
