package sqlite

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"math/bits"
	"slices"

	"pss_control/recording/storage"
)

// Magic opens every SQLite database.
const Magic = "SQLite format 3\x00"

const headerSize = 100

var be = binary.BigEndian

// errCut means that a page was never written.
var errCut = errors.New("the file ends early")

// database gives the pages of a database as of its last commit.
type database struct {
	file, log        io.ReaderAt
	logged           map[uint32]int64 // where the write-ahead log holds a newer page
	pageSize, usable int
	bytes            int64 // of the file and the log together
	short, logCut    bool
}

// readAhead reads many pages at a time, since a recorder writes them in the order in which they are read.
type readAhead struct {
	file   io.ReaderAt
	window []byte
	start  int64
}

func (r *readAhead) ReadAt(into []byte, at int64) (int, error) {
	const windowBytes = 64 << 10 // the largest page
	if at < r.start || at+int64(len(into)) > r.start+int64(len(r.window)) {
		r.window, r.start = slices.Grow(r.window[:0], windowBytes)[:windowBytes], at
		n, err := r.file.ReadAt(r.window, at)
		r.window = r.window[:n]
		if n < len(into) {
			return 0, err
		}
	}
	return copy(into, r.window[at-r.start:]), nil
}

func openDatabase(file, log *io.SectionReader) (*database, error) {
	header := make([]byte, headerSize)
	n, err := file.ReadAt(header, 0)
	n = min(n, len(Magic))
	if string(header[:n]) != Magic[:n] {
		return nil, errors.New("not an SQLite file")
	} else if errors.Is(err, io.EOF) {
		return nil, errCut
	} else if err != nil {
		return nil, err
	}
	d := &database{file: &readAhead{file: file}, bytes: file.Size(), pageSize: int(header[16])<<8 | int(header[17])<<16}
	d.usable = d.pageSize - int(header[20])
	if bits.OnesCount(uint(d.pageSize)) != 1 || d.usable < 480 {
		return nil, storage.Damaged("its page size is %d", d.pageSize)
	}
	d.short = int64(be.Uint32(header[28:]))*int64(d.pageSize) > file.Size()
	if log != nil {
		d.log, d.bytes = log, d.bytes+log.Size()
		err = d.replay(bufio.NewReader(log))
	}
	return d, err
}

// replay finds the committed pages in the write-ahead log.
func (d *database) replay(log io.Reader) error {
	const frameHeader = 24
	header, frame := make([]byte, 32), make([]byte, frameHeader+d.pageSize)
	if _, err := io.ReadFull(log, header); err != nil {
		return unlessEnd(err)
	}
	var order binary.ByteOrder = binary.LittleEndian
	if header[3]&1 == 1 {
		order = be
	}
	var s0, s1 uint32
	sum := func(data []byte) uint64 {
		for ; len(data) >= 8; data = data[8:] {
			s0 += order.Uint32(data) + s1
			s1 += order.Uint32(data[4:]) + s0
		}
		return uint64(s0)<<32 | uint64(s1)
	}
	if be.Uint32(header)&^1 != 0x377f0682 || int(be.Uint32(header[8:])) != d.pageSize ||
		sum(header[:24]) != be.Uint64(header[24:]) {
		return storage.Damaged("its write-ahead log has a bad header")
	}
	d.logged = map[uint32]int64{}
	pending := map[uint32]int64{}
	for at := int64(len(header)); ; at += int64(len(frame)) {
		n, err := io.ReadFull(log, frame)
		current := n >= frameHeader && string(frame[8:16]) == string(header[16:24]) // other salts are an older log's
		sum(frame[:8])
		if err != nil || !current || sum(frame[frameHeader:]) != be.Uint64(frame[16:]) {
			d.logCut = current || len(pending) > 0
			return unlessEnd(err)
		}
		pending[be.Uint32(frame)] = at + frameHeader
		if be.Uint32(frame[4:]) != 0 { // a commit
			for page, offset := range pending {
				d.logged[page] = offset
			}
			clear(pending)
		}
	}
}

func unlessEnd(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return nil
	}
	return err
}

// page fills into, which is as long as a page's usable part.
func (d *database) page(number uint32, into []byte) error {
	if number == 0 {
		return storage.Damaged("a reference to page 0")
	}
	source, at := d.file, int64(number-1)*int64(d.pageSize)
	if offset, ok := d.logged[number]; ok {
		source, at = d.log, offset
	}
	n, err := source.ReadAt(into, at)
	if n == len(into) {
		return nil
	} else if err == io.EOF {
		return errCut
	}
	return err
}
