package table

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// separatorLine is how Excel is told the separator.
var separatorLine = regexp.MustCompile(`^"?(?i:sep)=([[:ascii:]])"?[,;\s]*$`)

// unitCell is a cell in a row of units.
var unitCell = regexp.MustCompile(`(?i)^[(\[]?\s*(-?|[muµn]?s|sec|(rad|deg|°|mm?|rev|turn|counts?)(/s)?|rpm|n|n[ .*·]?m|m?a)\s*[)\]]?$`)

// shape is how a line looks under one separator.
type shape struct {
	line           int
	separator      byte
	comment        bool
	width          int // up to the last cell that is filled
	words, numbers int
}

func cellsOf(line []byte, separator byte) [][]byte {
	if isComment(line) {
		line = bytes.TrimLeft(line, "# \t")
	}
	cells, err := split(nil, line, separator)
	if err != nil && len(cells) < MaxColumns {
		return nil
	}
	return trimEmpty(cells)
}

func shapeOf(line []byte, number int, separator byte) shape {
	cells := cellsOf(line, separator)
	s := shape{line: number, separator: separator, comment: isComment(line), width: len(cells)}
	for _, cell := range cells {
		if _, err := new(numberParser).parse(cell); err != nil {
			s.words++
		} else if len(cell) > 0 {
			s.numbers++
		}
	}
	return s
}

func (s shape) isNames() bool { return s.words > 0 && s.numbers == 0 }

// isRow tells data from titles such as "Rate,1000" and "Run 2 of 3".
func (s shape) isRow() bool {
	return !s.comment && (s.numbers > s.words || s.numbers >= 2 && s.separator != ' ')
}

// fit ranks s as the header of row, or is 0 if it cannot be.
func (s shape) fit(row shape) int {
	if s.separator != row.separator || s.width < 2 || !row.isRow() {
		return 0
	}
	rank := 4 * min(s.width, row.width)
	if s.width == row.width {
		rank += 2
	}
	if !s.comment {
		rank++
	}
	return rank
}

// preamble is the start of a file, up to the first row of numbers that fits a line of names above it.
type preamble struct {
	lines      [][]byte
	size       int // in bytes
	separators []byte
	names      []shape // the lines that could be a header, under each separator
	header     shape   // the one of those that fits a row best
	rank       int     // how well; 0 while none does
	row        shape   // the first, under the separator that suits it best
}

func readPreamble(from *lines) (*preamble, error) {
	p := &preamble{separators: []byte(",;\t| ")}
	for p.rank == 0 && len(p.lines) < MaxPreamble && p.size < maxPreambleBytes {
		line, err := from.next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		if bytes.IndexByte(line, 0) >= 0 {
			return nil, errors.New("this is not a text file; save it as CSV in UTF-8")
		}
		p.add(line)
	}
	return p, nil
}

func (p *preamble) add(line []byte) {
	p.lines = append(p.lines, slices.Clone(line))
	p.size += len(line)
	if match := separatorLine.FindSubmatch(line); match != nil && len(p.lines) == 1 {
		p.separators = []byte{match[1][0]}
		return
	}
	for _, separator := range p.separators {
		s := shapeOf(line, len(p.lines), separator)
		for _, candidate := range slices.Backward(p.names) {
			if rank := candidate.fit(s); rank > p.rank {
				p.header, p.rank = candidate, rank
			}
		}
		suitsBetter := p.row.line == s.line && s.numbers-s.words > p.row.numbers-p.row.words
		if s.isRow() && (p.row.line == 0 || suitsBetter) {
			p.row = s
		}
		if s.isNames() {
			p.names = append(p.names, s)
		}
	}
}

// headerless reports whether there are rows, and no names for them. A single column is named by any words above it.
func (p *preamble) headerless() bool {
	titled := slices.ContainsFunc(p.names, func(s shape) bool { return !s.comment })
	return p.rank == 0 && (p.row.width > 1 || p.row.width == 1 && !titled)
}

// readHeader reads up to the first row of numbers, and takes as the header the
// line of names above it that fits best. What lies between is read again as rows.
func (r *Reader) readHeader(withUnits bool) error {
	p, err := readPreamble(r.lines)
	if err != nil {
		return err
	}
	if p.headerless() {
		r.Headerless, r.separator = true, p.row.separator
		for i, cell := range cellsOf(p.lines[p.row.line-1], r.separator) {
			r.Header = append(r.Header, strconv.Itoa(i+1))
			r.First = append(r.First, string(cell))
		}
		r.lines.again, r.lines.number = p.lines[p.row.line-1:], p.row.line-1
		return nil
	}
	if len(p.names) == 0 {
		return errNoHeader
	}
	header := p.header
	if p.rank == 0 { // one column, or no row that parses: Next will say which
		header = slices.MaxFunc(p.names, func(a, b shape) int { return a.alone() - b.alone() })
	}
	if header.width >= MaxColumns {
		return fmt.Errorf("line %d reaches the limit of %d columns", header.line, MaxColumns)
	}
	r.separator = header.separator
	for _, cell := range cellsOf(p.lines[header.line-1], r.separator) {
		r.Header = append(r.Header, columnName(cell))
	}
	if withUnits && header.line > 1 {
		r.joinUnits(cellsOf(p.lines[header.line-2], r.separator))
	}
	r.lines.again, r.lines.number = p.lines[header.line:], header.line
	return nil
}

// joinUnits mends a header that is a row of units under a row of names, to "name (unit)".
func (r *Reader) joinUnits(names [][]byte) {
	if len(names) != len(r.Header) || slices.ContainsFunc(r.Header,
		func(cell string) bool { return !unitCell.MatchString(cell) }) {
		return
	}
	for i, name := range names {
		unit := strings.Trim(r.Header[i], "()[] -")
		r.Header[i] = columnName(name)
		if unit != "" {
			r.Header[i] += " (" + unit + ")"
		}
	}
}

// alone ranks s as a header without a row to compare with. Spaces also part the words of a title.
func (s shape) alone() int {
	if s.separator == ' ' {
		return min(s.width, 2)
	}
	return 2*s.width - 1
}
