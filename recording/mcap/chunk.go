package mcap

import (
	"bytes"
	"fmt"
	"hash/crc32"
	"io"
	"slices"
	"sync"

	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"

	"pss_control/recording/storage"
)

// chunk locates a run of records: a chunk's, or messages that stand outside any.
type chunk struct {
	start        int64 // earliest log time
	offset, size int64 // of the records as stored
	expanded     int64
	crc          uint32 // 0 if not stated
	compression  string
}

// decoders is shared, so that a bag of many files does not keep a window for each.
var decoders sync.Pool

// load returns the chunk's checked records, in buffer if they fit.
func (c *chunk) load(file io.ReaderAt, buffer []byte) ([]byte, error) {
	var stream io.Reader = io.NewSectionReader(file, c.offset, c.size)
	switch c.compression {
	case "":
		buffer = slices.Grow(buffer[:0], int(c.size)+bytes.MinRead)
	case "lz4":
		stream = lz4.NewReader(stream)
	case "zstd":
		decoder, _ := decoders.Get().(*zstd.Decoder)
		var err error
		if decoder == nil {
			decoder, err = zstd.NewReader(stream, zstd.WithDecoderConcurrency(1),
				zstd.WithDecoderMaxWindow(storage.MaxWindowBytes))
		} else {
			err = decoder.Reset(stream)
		}
		if err != nil {
			return nil, err
		}
		defer decoders.Put(decoder)
		stream = decoder
	default:
		return nil, fmt.Errorf("the chunk at byte %d is compressed with %q; only zstd and lz4 are supported", c.offset,
			c.compression)
	}
	// The buffer grows with what arrives, since the stated size may be corrupt.
	records := bytes.NewBuffer(buffer[:0])
	switch n, err := records.ReadFrom(io.LimitReader(stream, c.expanded+1)); {
	case err != nil:
		return nil, storage.Damaged("the chunk at byte %d cannot be read: %v", c.offset, err)
	case n != c.expanded:
		return nil, storage.Damaged("the chunk at byte %d does not have its stated size", c.offset)
	case c.crc != 0 && c.crc != crc32.ChecksumIEEE(records.Bytes()):
		return nil, storage.Damaged("the chunk at byte %d fails its CRC", c.offset)
	}
	return records.Bytes(), nil
}
