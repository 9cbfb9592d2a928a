// Package sqlite reads the two tables of a rosbag2 database straight from its
// pages. That reads a file that was cut short, and follows a write-ahead log without
// writing beside it. It serves whole databases too: the SQLite library takes 2.5 times
// as long (BenchmarkSQLiteLibrary), and inspect would no longer be ten times as fast as rosbags.
package sqlite

import (
	"errors"
	"io"
	"math"
	"regexp"
	"slices"

	"pss_control/recording/storage"
)

// Columns are read by position, so the tables must start as every rosbag2 has made them.
const keyColumn = `(?is)^[^(]*\(\W*id\W+integer\b[^,]*primary\s+key[^,]*,\W*`

var layouts = map[string]*regexp.Regexp{
	"topics":   regexp.MustCompile(keyColumn + `name\b[^,]*,\W*type\b[^,]*,\W*serialization_format\b`),
	"messages": regexp.MustCompile(keyColumn + `topic_id\b[^,]*,\W*timestamp\b[^,]*,\W*data\b`),
}

type reader struct {
	*database
	storage.File
	topicOf map[int64]int
	leaf    []byte
}

// Open indexes a database. The write-ahead log may be nil.
func Open(file, log *io.SectionReader) (*storage.File, error) {
	r := &reader{topicOf: map[int64]int{}}
	var err error
	r.database, err = openDatabase(file, log)
	if err == nil {
		err = r.index()
		r.Cut = r.short && len(r.logged) == 0 || r.logCut
	}
	if errors.Is(err, errCut) {
		r.Cut, err = true, nil
	}
	return &r.File, err
}

// table visits the whole records of a small table.
func (r *reader) table(root uint32, visit func(id int64, c *columns)) error {
	return r.walk(root, func(_ uint32, row row) error {
		record, err := r.appendRecord(nil, row)
		if err != nil {
			return err
		}
		c := columnsOf(record)
		visit(row.id, &c)
		if c.bad {
			return storage.Damaged("row %d of the table at page %d is malformed", row.id, root)
		}
		return nil
	})
}

func (r *reader) index() error {
	roots := map[string]uint32{}
	err := r.table(1, func(_ int64, c *columns) {
		kind, name, _, root := string(c.bytes()), string(c.bytes()), c.bytes(), c.integer()
		if layout := layouts[name]; kind == "table" && layout != nil && layout.Match(c.bytes()) {
			roots[name] = uint32(root)
		}
	})
	if err != nil {
		return err
	} else if len(roots) < len(layouts) {
		return errors.New("not a rosbag2 database: it lacks the usual topics and messages tables")
	}
	err = r.table(roots["topics"], func(id int64, c *columns) {
		c.next()
		r.topicOf[id] = len(r.Topics)
		r.Topics = append(r.Topics, storage.Topic{Name: string(c.bytes()), Type: string(c.bytes()),
			Encoding: string(c.bytes())})
	})
	if err != nil {
		return err
	}
	return r.indexMessages(roots["messages"])
}

// run is consecutive leaves of the messages table, up to a last row.
type run struct {
	leaves []uint32
	last   int64
	bytes  int
	rows   int
}

func (r *reader) indexMessages(root uint32) error {
	r.leaf = make([]byte, r.usable)
	var open *run
	var scratch []byte
	return r.walk(root, func(leaf uint32, row row) error {
		_, logTime, _, err := r.message(row.id, row.local, false)
		if err == nil && r.short && row.overflow != 0 { // the rest of the row may be past the end
			scratch, err = r.appendRecord(scratch[:0], row)
		}
		if err != nil {
			return err
		}
		if open == nil || open.leaves[len(open.leaves)-1] != leaf {
			if open == nil || open.bytes >= storage.BlockBytes {
				next := &run{}
				open, r.Blocks = next, append(r.Blocks, storage.Block{
					Start: math.MaxInt64, Read: func(into *storage.Batch, wanted []bool) error { return r.read(next, into, wanted) },
				})
			}
			open.leaves = append(open.leaves, leaf)
		}
		block := &r.Blocks[len(r.Blocks)-1]
		block.Start, open.last, open.bytes = min(block.Start, logTime), row.id, open.bytes+row.size
		open.rows++
		return nil
	})
}

// usualMessage parses a record as recorders write nearly all: a topic of one byte, a time of eight, and then the data.
// It is a short cut for columns, which reads any other.
func usualMessage(record []byte) (topicID, logTime int64, data []byte, ok bool) {
	const (
		null, oneByte, eightBytes, constantOne, emptyBlob = 0, 1, 6, 9, 12 // serial types
		shortest                                          = 16
	)
	if len(record) < shortest || record[1] != null || record[3] != eightBytes {
		return 0, 0, nil, false
	}
	kind, at := int(record[4]), 5
	if kind >= 0x80 {
		kind, at = kind&0x7f<<7|int(record[5]), 6
	}
	if int(record[0]) != at || record[at-1] >= 0x80 || kind < emptyBlob {
		return 0, 0, nil, false
	}
	switch record[2] {
	case constantOne:
		topicID = 1
	case oneByte:
		topicID, at = int64(int8(record[at])), at+1
	default:
		return 0, 0, nil, false
	}
	rest, size := record[at+8:], (kind-emptyBlob)/2
	return topicID, int64(be.Uint64(record[at:])), rest[:min(size, len(rest))], size <= len(rest)
}

// message parses a row of the messages table, from its whole record or from the start of it.
func (r *reader) message(id int64, record []byte, whole bool) (topicID, logTime int64, data []byte, err error) {
	topicID, logTime, data, usual := usualMessage(record)
	if usual {
		return topicID, logTime, data, nil
	}
	c := columnsOf(record)
	c.next()
	topicID, logTime = c.integer(), c.integer()
	data = nil
	if whole {
		data = c.bytes()
	}
	if c.bad {
		err = storage.Damaged("message %d is malformed", id)
	}
	return topicID, logTime, data, err
}

func (r *reader) read(run *run, into *storage.Batch, wanted []bool) error {
	into.Messages = slices.Grow(into.Messages[:0], run.rows)
	into.Bytes = slices.Grow(into.Bytes[:0], min(run.bytes, storage.BlockBytes)) // more may be one unwanted image
	add := func(row row) error {
		if row.id > run.last {
			return nil
		}
		id, logTime, data, err := r.message(row.id, row.local, row.overflow == 0)
		topic, known := r.topicOf[id]
		switch at := len(into.Bytes); {
		case err != nil:
		case !known:
			err = storage.Damaged("message %d is on the undeclared topic %d", row.id, id)
		case !wanted[topic]:
			data = nil
		case row.overflow == 0:
			into.Bytes = append(into.Bytes, data...)
			data = into.Bytes[at:]
		default:
			into.Bytes, err = r.appendRecord(into.Bytes, row)
			if err == nil {
				_, _, data, err = r.message(row.id, into.Bytes[at:], true)
			}
		}
		into.Messages = append(into.Messages, storage.Message{Topic: topic, Time: logTime, Data: data})
		return err
	}
	for _, number := range run.leaves {
		if err := r.page(number, r.leaf); err != nil {
			return err
		}
		if err := leafRows(number, r.leaf, add); err != nil {
			return err
		}
	}
	return nil
}
