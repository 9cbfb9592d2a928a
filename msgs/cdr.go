// Package msgs holds the ROS 2 messages that the nodes exchange, and their CDR
// encoding. The same bytes go on the wire and into bags.
package msgs

import (
	"encoding/binary"
	"errors"
	"math"
	"math/bits"
	"slices"
)

// Message is a ROS 2 message. Fields visits each field in the order of its
// definition, which serves encoding and decoding alike.
type Message interface {
	Type() string
	Fields(*Codec)
}

// ErrMalformed means that the bytes are not a whole CDR message of the expected type.
var ErrMalformed = errors.New("malformed CDR message")

const headerSize = 4

// Codec encodes and decodes messages. Reusing it and the message avoids all allocation.
type Codec struct {
	data                       []byte
	at                         int
	reading, bigEndian, failed bool
	out                        []byte
}

// Encode returns the message's bytes, which stay valid until the next Encode.
func (c *Codec) Encode(m Message) []byte {
	c.reading, c.out = false, append(c.out[:0], 0, 1, 0, 0)
	m.Fields(c)
	return c.out
}

// Decode fills m, reusing its slices. It keeps no reference to data.
func (c *Codec) Decode(data []byte, m Message) error {
	if len(data) < headerSize || data[0] != 0 || data[1] > 1 {
		return ErrMalformed
	}
	c.data, c.at, c.reading, c.bigEndian, c.failed = data[headerSize:], 0, true, data[1] == 0, false
	m.Fields(c)
	c.data = nil
	if c.failed {
		return ErrMalformed
	}
	return nil
}

// take returns the next size bytes at that alignment, or nil past the end.
func (c *Codec) take(size, align int) []byte {
	start := (c.at + align - 1) &^ (align - 1)
	if c.failed || size > len(c.data)-start {
		c.failed = true
		return nil
	}
	c.at = start + size
	return c.data[start:c.at]
}

func (c *Codec) pad(align int) {
	for (len(c.out)-headerSize)&(align-1) != 0 {
		c.out = append(c.out, 0)
	}
}

// Uint8 visits a byte.
func (c *Codec) Uint8(v *uint8) {
	if !c.reading {
		c.out = append(c.out, *v)
	} else if b := c.take(1, 1); b != nil {
		*v = b[0]
	}
}

// Uint32 visits an unsigned 32-bit field.
func (c *Codec) Uint32(v *uint32) {
	if !c.reading {
		c.pad(4)
		c.out = binary.LittleEndian.AppendUint32(c.out, *v)
	} else if b := c.take(4, 4); b != nil {
		*v = binary.LittleEndian.Uint32(b)
		if c.bigEndian {
			*v = bits.ReverseBytes32(*v)
		}
	}
}

// Uint64 visits an unsigned 64-bit field.
func (c *Codec) Uint64(v *uint64) {
	if !c.reading {
		c.pad(8)
		c.out = binary.LittleEndian.AppendUint64(c.out, *v)
	} else if b := c.take(8, 8); b != nil {
		*v = binary.LittleEndian.Uint64(b)
		if c.bigEndian {
			*v = bits.ReverseBytes64(*v)
		}
	}
}

// Bool visits a boolean.
func (c *Codec) Bool(v *bool) {
	var b uint8
	if *v {
		b = 1
	}
	c.Uint8(&b)
	if c.reading {
		*v = b != 0
	}
}

// Int64 visits a signed 64-bit field.
func (c *Codec) Int64(v *int64) {
	u := uint64(*v)
	c.Uint64(&u)
	if c.reading {
		*v = int64(u)
	}
}

// Float64 visits a double.
func (c *Codec) Float64(v *float64) {
	u := math.Float64bits(*v)
	c.Uint64(&u)
	if c.reading {
		*v = math.Float64frombits(u)
	}
}

// Time visits a builtin_interfaces Time or Duration, held as nanoseconds.
func (c *Codec) Time(ns *int64) {
	if c.reading {
		var sec, nano uint32
		c.Uint32(&sec)
		c.Uint32(&nano)
		*ns = int64(int32(sec))*1e9 + int64(nano)
		return
	}
	whole := *ns / 1e9
	if *ns%1e9 < 0 {
		whole--
	}
	sec, nano := uint32(whole), uint32(*ns-whole*1e9)
	c.Uint32(&sec)
	c.Uint32(&nano)
}

// String visits a string.
func (c *Codec) String(v *string) {
	size := uint32(len(*v) + 1)
	c.Uint32(&size)
	if !c.reading {
		c.out = append(append(c.out, *v...), 0)
		return
	}
	b := c.take(int(size), 1)
	b = b[:max(len(b)-1, 0)]
	if string(b) != *v { // names repeat, so most are not copied
		*v = string(b)
	}
}

// length visits a sequence's length. Elements take at least minSize bytes each,
// which keeps a corrupt length from causing a huge allocation.
func length[T any](c *Codec, v *[]T, minSize int) {
	n := uint32(len(*v))
	c.Uint32(&n)
	if !c.reading {
		return
	}
	if c.failed || int(n) > (len(c.data)-c.at)/minSize {
		c.failed, n = true, 0
	}
	if int(n) != len(*v) {
		*v = slices.Grow((*v)[:0], int(n))[:n]
	}
}

// Sequence visits an unbounded sequence whose elements take at least minSize bytes.
func Sequence[T any](c *Codec, v *[]T, minSize int, visit func(*Codec, *T)) {
	length(c, v, minSize)
	for i := range *v {
		visit(c, &(*v)[i])
	}
}

// Float64s visits a sequence of doubles.
func (c *Codec) Float64s(v *[]float64) {
	length(c, v, 8)
	if c.reading && !c.bigEndian && len(*v) > 0 { // the usual case, in one bounds check
		values, b := *v, c.take(8*len(*v), 8)
		for i := range min(len(values), len(b)/8) {
			values[i] = math.Float64frombits(binary.LittleEndian.Uint64(b[8*i:]))
		}
		return
	}
	for i := range *v {
		c.Float64(&(*v)[i])
	}
}

// Strings visits a sequence of strings.
func (c *Codec) Strings(v *[]string) {
	if c.reading && !c.bigEndian {
		if end, same := c.repeats(*v); same {
			c.at = end
			return
		}
	}
	Sequence(c, v, 4, (*Codec).String)
}

// repeats reports whether the next sequence holds these texts, as the names in a stream of states nearly always do,
// and where it ends.
func (c *Codec) repeats(texts []string) (end int, same bool) {
	data, at := c.data, (c.at+3)&^3
	if at+4 > len(data) || int(binary.LittleEndian.Uint32(data[at:])) != len(texts) {
		return 0, false
	}
	at += 4
	for _, text := range texts {
		start := (at+3)&^3 + 4
		at = start + len(text) + 1
		if at > len(data) || int(binary.LittleEndian.Uint32(data[start-4:])) != len(text)+1 || string(data[start:at-1]) != text {
			return 0, false
		}
	}
	return at, true
}
