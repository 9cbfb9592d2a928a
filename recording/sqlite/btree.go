package sqlite

import (
	"math"
	"slices"

	"pss_control/recording/storage"
)

const (
	interiorPage, leafPage = 5, 13
	maxDepth               = 20 // SQLite's own limit
)

// row is a table's row: its key and the part of its record that is in the leaf.
type row struct {
	id       int64
	local    []byte
	size     int // of the whole record
	overflow uint32
}

// varint returns SQLite's big-endian variable-length integer and what follows it, which is nil if b is too short.
func varint(b []byte) (value uint64, rest []byte) {
	for i, c := range b {
		if i == 8 {
			return value<<8 | uint64(c), b[9:]
		}
		value = value<<7 | uint64(c&0x7f)
		if c < 0x80 {
			return value, b[i+1:]
		}
	}
	return 0, nil
}

func pageHeader(number uint32, page []byte) []byte {
	if number == 1 {
		return page[headerSize:]
	}
	return page
}

// cells visits a page's cells in key order. Their offsets follow a header of that size.
func cells(number uint32, page []byte, size int, visit func(cell []byte) error) error {
	header := pageHeader(number, page)
	count := int(be.Uint16(header[3:]))
	if size+2*count > len(header) {
		return storage.Damaged("page %d has too many cells", number)
	}
	for i := range count {
		at := int(be.Uint16(header[size+2*i:]))
		if at < size+2*count || at+4 > len(page) {
			return storage.Damaged("page %d has a misplaced cell", number)
		}
		if err := visit(page[at:]); err != nil {
			return err
		}
	}
	return nil
}

// leafRows visits the rows of a leaf.
func leafRows(number uint32, page []byte, visit func(row) error) error {
	return cells(number, page, 8, func(cell []byte) error {
		size, cell := varint(cell)
		id, cell := varint(cell)
		if size > storage.MaxBlockBytes {
			return storage.Damaged("page %d has a row above the limit of %d MiB", number, storage.MaxBlockBytes>>20)
		}
		r := row{id: int64(id), size: int(size)}
		local, link := r.size, 0
		if most, least := len(page)-35, (len(page)-12)*32/255-23; local > most { // the format's rule for spilling
			local, link = least+(r.size-least)%(len(page)-4), 4
			if local > most {
				local = least
			}
		}
		if local+link > len(cell) {
			return storage.Damaged("a row runs off page %d", number)
		}
		r.local = cell[:local]
		if link > 0 {
			r.overflow = be.Uint32(cell[local:])
		}
		return visit(r)
	})
}

// walk visits a table's rows in key order. It reads no page twice, and no more
// bytes of rows than the file has, so a corrupt tree cannot make it loop.
func (d *database) walk(root uint32, visit func(leaf uint32, r row) error) error {
	var pages [maxDepth][]byte
	var descend func(number uint32, depth int) error
	seen, last, budget := map[uint32]uint64{}, int64(math.MinInt64), d.bytes
	descend = func(number uint32, depth int) error {
		if depth == maxDepth || seen[number/64]>>(number%64)&1 == 1 {
			return storage.Damaged("page %d is reached twice or too deeply", number)
		}
		seen[number/64] |= 1 << (number % 64)
		if pages[depth] == nil {
			pages[depth] = make([]byte, d.usable)
		}
		page := pages[depth]
		if err := d.page(number, page); err != nil {
			return err
		}
		switch header := pageHeader(number, page); {
		case header[0] == leafPage:
			return leafRows(number, page, func(r row) error {
				budget -= int64(r.size)
				if budget < 0 && d.short {
					return errCut
				} else if budget < 0 || r.id <= last {
					return storage.Damaged("page %d has rows out of order or larger than the file", number)
				}
				last = r.id
				return visit(number, r)
			})
		case header[0] == interiorPage:
			if err := cells(number, page, 12, func(cell []byte) error { return descend(be.Uint32(cell), depth+1) }); err != nil {
				return err
			}
			return descend(be.Uint32(header[8:]), depth+1)
		case slices.Max(page) == 0:
			return errCut
		}
		return storage.Damaged("page %d is not part of a table", number)
	}
	return descend(root, 0)
}

// appendRecord appends the row's whole record.
func (d *database) appendRecord(to []byte, r row) ([]byte, error) {
	to = append(to, r.local...)
	for left, next := r.size-len(r.local), r.overflow; left > 0; {
		to = slices.Grow(to, d.usable)
		page := to[len(to) : len(to)+d.usable]
		if err := d.page(next, page); err != nil {
			return to, err
		}
		n := min(left, d.usable-4)
		next, left = be.Uint32(page), left-n
		if (next == 0) != (left == 0) {
			return to, storage.Damaged("row %d has a broken chain of pages", r.id)
		}
		to = append(to, page[4:4+n]...)
	}
	return to, nil
}

// columns reads a record's values in order. After one of the wrong type, or past the end, bad is set.
type columns struct {
	types, values []byte
	bad           bool
}

func columnsOf(record []byte) columns {
	size, rest := varint(record)
	start := len(record) - len(rest)
	if size < uint64(start) || size > uint64(len(record)) {
		return columns{bad: true}
	}
	return columns{types: record[start:size], values: record[size:]}
}

// next returns a value's serial type and bytes.
func (c *columns) next() (kind uint64, value []byte) {
	kind, c.types = varint(c.types)
	size := (kind - 12) / 2
	if kind < 12 {
		size = uint64("\x00\x01\x02\x03\x04\x06\x08\x08\x00\x00\x00\x00"[kind])
	}
	if c.types == nil || size > uint64(len(c.values)) {
		c.bad = true
		return 0, nil
	}
	value, c.values = c.values[:size], c.values[size:]
	return kind, value
}

func (c *columns) integer() int64 {
	switch kind, value := c.next(); {
	case kind == 8 || kind == 9:
		return int64(kind - 8)
	case kind >= 1 && kind <= 6:
		var wide [8]byte
		copy(wide[:], value)
		return int64(be.Uint64(wide[:])) >> (64 - 8*len(value))
	}
	c.bad = true
	return 0
}

func (c *columns) bytes() []byte {
	kind, value := c.next()
	c.bad = c.bad || kind < 12
	return value
}
