package mcap

import (
	"errors"
	"hash/crc32"
	"io"
	"maps"
	"math"
	"slices"
)

// chunkBytes is the size at which a chunk is written out.
const chunkBytes = 768 << 10

// record builds the fields of a record.
type record []byte

func (r record) u16(v uint16) record  { return le.AppendUint16(r, v) }
func (r record) u32(v uint32) record  { return le.AppendUint32(r, v) }
func (r record) u64(v uint64) record  { return le.AppendUint64(r, v) }
func (r record) text(v string) record { return append(r.u32(uint32(len(v))), v...) }
func (r record) list(v record) record { return append(r.u32(uint32(len(v))), v...) }

func (r record) open(op byte, size int) record { return append(r, op).u64(uint64(size)) }

func (r record) add(op byte, body record) record { return append(r.open(op, len(body)), body...) }

// span is the range of some log times.
type span struct {
	count       uint64
	first, last uint64
}

func (s *span) add(time uint64) {
	s.count++
	if s.count == 1 {
		s.first = time
	}
	s.first, s.last = min(s.first, time), max(s.last, time)
}

// Writer writes a chunked and indexed file, with every CRC. Its first error sticks.
type Writer struct {
	out    io.Writer
	offset uint64
	crc    uint32
	err    error

	schemaIDs                       map[[3]string]uint16
	schemas, channels, chunkIndexes record // for the summary
	counts                          []uint64
	chunks                          uint32
	all                             span

	chunk     record
	inChunk   span
	positions []record // of each channel's messages in the chunk
}

// NewWriter starts a file.
func NewWriter(out io.Writer, profile, library string) *Writer {
	w := &Writer{out: out, schemaIDs: map[[3]string]uint16{}}
	w.emit(record(Magic).add(opHeader, record{}.text(profile).text(library)))
	return w
}

func (w *Writer) emit(data []byte) {
	if w.err == nil {
		_, w.err = w.out.Write(data)
	}
	w.offset, w.crc = w.offset+uint64(len(data)), crc32.Update(w.crc, crc32.IEEETable, data)
}

// AddChannel declares a channel and returns its number, which counts from 1.
func (w *Writer) AddChannel(c Channel) (uint16, error) {
	if len(w.counts) == math.MaxUint16 {
		return 0, errors.New("an MCAP file holds at most 65535 channels")
	}
	key := [3]string{c.SchemaName, c.SchemaEncoding, c.Schema}
	if w.schemaIDs[key] == 0 {
		w.schemaIDs[key] = uint16(len(w.schemaIDs) + 1)
		body := record{}.u16(w.schemaIDs[key]).text(c.SchemaName).text(c.SchemaEncoding).text(c.Schema)
		w.schemas, w.chunk = w.schemas.add(opSchema, body), w.chunk.add(opSchema, body)
	}
	var metadata record
	for _, name := range slices.Sorted(maps.Keys(c.Metadata)) {
		metadata = metadata.text(name).text(c.Metadata[name])
	}
	w.counts, w.positions = append(w.counts, 0), append(w.positions, nil)
	id := uint16(len(w.counts))
	body := record{}.u16(id).u16(w.schemaIDs[key]).text(c.Topic).text(c.Encoding).list(metadata)
	w.channels, w.chunk = w.channels.add(opChannel, body), w.chunk.add(opChannel, body)
	return id, w.err
}

// Write appends a message to a channel from AddChannel. It keeps no reference to data.
func (w *Writer) Write(channel uint16, logTime uint64, data []byte) error {
	i := channel - 1
	w.positions[i] = w.positions[i].u64(logTime).u64(uint64(len(w.chunk)))
	w.chunk = w.chunk.open(opMessage, messageSize+len(data)).u16(channel).u32(uint32(w.counts[i])).u64(logTime).u64(logTime)
	w.chunk = append(w.chunk, data...)
	w.counts[i]++
	w.all.add(logTime)
	w.inChunk.add(logTime)
	if len(w.chunk) >= chunkBytes {
		return w.Flush()
	}
	return w.err
}

// Flush writes the open chunk and its indexes.
func (w *Writer) Flush() error {
	if len(w.chunk) == 0 {
		return w.err
	}
	const compression = "" // measured doubles hardly compress
	start, size := w.offset, uint64(len(w.chunk))
	head := record{}.u64(w.inChunk.first).u64(w.inChunk.last).u64(size).u32(crc32.ChecksumIEEE(w.chunk)).text(compression).u64(size)
	w.emit(append(record{}.open(opChunk, len(head)+len(w.chunk)), head...))
	w.emit(w.chunk)

	end := w.offset
	var indexes, offsets record
	for i, positions := range w.positions {
		if len(positions) > 0 {
			offsets = offsets.u16(uint16(i + 1)).u64(end + uint64(len(indexes)))
			indexes = indexes.open(opMessageIndex, 2+4+len(positions)).u16(uint16(i + 1)).list(positions)
			w.positions[i] = positions[:0]
		}
	}
	w.emit(indexes)
	w.chunkIndexes = w.chunkIndexes.add(opChunkIndex, record{}.u64(w.inChunk.first).u64(w.inChunk.last).
		u64(start).u64(end-start).list(offsets).u64(w.offset-end).text(compression).u64(size).u64(size))
	w.chunks++
	w.chunk, w.inChunk = w.chunk[:0], span{}
	return w.err
}

// Close writes the summary and the footer. It does not close the underlying writer.
func (w *Writer) Close() error {
	if err := w.Flush(); err != nil {
		return err
	}
	w.emit(record{}.add(opDataEnd, record{}.u32(w.crc)))

	var counts, offsets record
	for i, count := range w.counts {
		counts = counts.u16(uint16(i + 1)).u64(count)
	}
	const attachments, metadata = 0, 0
	statistics := record{}.add(opStatistics, record{}.u64(w.all.count).u16(uint16(len(w.schemaIDs))).u32(uint32(len(w.counts))).
		u32(attachments).u32(metadata).u32(w.chunks).u64(w.all.first).u64(w.all.last).list(counts))
	summaryStart := w.offset
	w.crc = 0
	for _, group := range []record{w.schemas, w.channels, statistics, w.chunkIndexes} {
		if len(group) > 0 {
			offsets = offsets.add(opSummaryOffset, record{group[0]}.u64(w.offset).u64(uint64(len(group))))
			w.emit(group)
		}
	}
	w.emit(offsets.open(opFooter, footerSize).u64(summaryStart).u64(w.offset))
	w.emit(append(record{}.u32(w.crc), Magic...))
	return w.err
}

// Statistics returns the messages so far on each channel, and the range of their log times.
func (w *Writer) Statistics() (counts []uint64, first, last uint64) {
	return slices.Clone(w.counts), w.all.first, w.all.last
}
