// Package table streams numbers from CSV files as people and spreadsheets save them.
package table

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

// The limits keep memory bounded on a file that is not a table.
const (
	MaxLineBytes = 1 << 20
	MaxColumns   = 4096
	// MaxPreamble is how many lines are searched for the header and the first row.
	MaxPreamble      = 200
	maxPreambleBytes = 4 * MaxLineBytes
)

var errNoHeader = fmt.Errorf("no header in the first %d lines; put a row of column names, such as time,position, "+
	"above the numbers", MaxPreamble)

// ErrCutShort means that the file ends in the middle of its last row.
var ErrCutShort = errors.New("the file ends in the middle of this row")

// Reader reads the rows below a header.
type Reader struct {
	Header []string
	// A headerless file's columns are called 1, 2 and so on, and First is its first row.
	Headerless bool
	First      []string

	name      string
	lines     *lines
	separator byte
	cells     [][]byte
	twin      []int // the next column of the same name, or 0
	numbers   numberParser
}

// Open finds the separator and the header. The name is for error messages.
func Open(r io.Reader, name string) (*Reader, error) {
	t, err := open(r, name, false)
	if err == nil && t.Headerless {
		return nil, fmt.Errorf("%s: %w", name, errNoHeader)
	}
	return t, err
}

// OpenAny is Open for a file that may have no header, or a row of units below it.
func OpenAny(r io.Reader, name string) (*Reader, error) { return open(r, name, true) }

func open(r io.Reader, name string, withUnits bool) (*Reader, error) {
	t := &Reader{name: name, lines: newLines(r)}
	if err := t.readHeader(withUnits); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	t.twin = make([]int, len(t.Header))
	later := map[string]int{}
	for i, column := range slices.Backward(t.Header) {
		if column != "" {
			t.twin[i], later[column] = later[column], i
		}
	}
	return t, nil
}

// Column returns the index of the named column, or -1. It ignores case unless
// that leaves a choice. Columns that share a name must agree in every row.
func (r *Reader) Column(name string) int {
	if i := slices.Index(r.Header, name); i >= 0 {
		return i
	}
	found := -1
	for i, column := range r.Header {
		switch {
		case !strings.EqualFold(column, name):
		case found < 0:
			found = i
		case r.Header[found] != column:
			return -1
		}
	}
	return found
}

// Line is the line of the file that holds the last row read, counted from 1.
func (r *Reader) Line() int { return r.lines.number }

// Cell is the text of a column in the last row read. It is valid until the next row.
func (r *Reader) Cell(column int) []byte { return r.cells[column] }

// Next parses those columns of the next row into values, and returns io.EOF at
// the end. An empty cell, "nan" or a column of -1 gives NaN; "inf" is infinite.
func (r *Reader) Next(columns []int, values []float64) error {
	if err := r.nextRow(); err != nil {
		return err
	}
	for i, column := range columns {
		var cell []byte
		if column >= 0 {
			cell = r.cells[column]
			for other := r.twin[column]; other > 0; other = r.twin[other] {
				if !bytes.Equal(cell, r.cells[other]) {
					return r.Errorf("columns %d and %d are both named %q but hold %.40q and %.40q; rename one",
						column+1, other+1, r.Header[column], cell, r.cells[other])
				}
			}
		}
		var err error
		values[i], err = r.numbers.parse(cell)
		if err != nil {
			return r.Errorf("column %q: %.40q %w", r.Header[column], cell, err)
		}
	}
	return nil
}

// Cells returns the next row that is not empty, however many cells it has. They are valid until the next row.
func (r *Reader) Cells() ([][]byte, error) {
	for {
		line, err := r.lines.next()
		if errors.Is(err, io.EOF) {
			return nil, err
		} else if err != nil {
			return nil, fmt.Errorf("%s: %w", r.name, err)
		}
		if isComment(line) {
			continue
		}
		r.cells, err = split(r.cells[:0], line, r.separator)
		if err != nil {
			return nil, r.Errorf("%w", err)
		}
		filled := trimEmpty(r.cells)
		repeatsHeader := !r.Headerless && slices.EqualFunc(filled, r.Header,
			func(a []byte, b string) bool { return string(a) == b })
		if len(filled) > 0 && !repeatsHeader {
			return r.cells, nil
		}
	}
}

// CutShort reports whether the last row read ends the file without a line ending.
func (r *Reader) CutShort() bool { return r.lines.atOpenEnd() }

func (r *Reader) nextRow() error {
	cells, err := r.Cells()
	filled := len(trimEmpty(cells))
	switch {
	case err != nil:
		return err
	case filled > len(r.Header):
		return r.Errorf("%d cells under a header of %d; name every column, "+
			"and write numbers without the separator %q in them",
			filled, len(r.Header), r.separator)
	case len(cells) >= len(r.Header):
		return nil
	case r.CutShort():
		return r.Errorf("%w; remove it", ErrCutShort)
	}
	return r.Errorf("%d cells under a header of %d in %.40q; complete the row, or start it with # if it is a comment",
		len(cells), len(r.Header), bytes.Join(cells, []byte{r.separator}))
}

// Errorf returns an error that names the file, and the line of the last row read.
func (r *Reader) Errorf(format string, args ...any) error {
	return fmt.Errorf("%s, line %d: %w", r.name, r.Line(), fmt.Errorf(format, args...))
}
