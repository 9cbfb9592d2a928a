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

// readHeader reads up to the first row of numbers, and takes as the header the
// line of names above it that fits best. What lies between is read again as rows.
func (r *Reader) readHeader(withUnits bool) error {
	var (
		seen   [][]byte
		names  []shape
		header shape
		row    shape // the first, under the separator that suits it best
		best   int
	)
	separators := []byte(",;\t| ")
	for size := 0; best == 0 && len(seen) < MaxPreamble && size < 4*MaxLineBytes; {
		line, err := r.lines.next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
		if bytes.IndexByte(line, 0) >= 0 {
			return errors.New("this is not a text file; save it as CSV in UTF-8")
		}
		seen, size = append(seen, slices.Clone(line)), size+len(line)
		if match := separatorLine.FindSubmatch(line); match != nil && len(seen) == 1 {
			separators = []byte{match[1][0]}
			continue
		}
		for _, separator := range separators {
			s := shapeOf(line, len(seen), separator)
			for _, candidate := range slices.Backward(names) {
				if rank := candidate.fit(s); rank > best {
					header, best = candidate, rank
				}
			}
			if s.isRow() && (row.line == 0 || row.line == s.line && s.numbers-s.words > row.numbers-row.words) {
				row = s
			}
			if s.isNames() {
				names = append(names, s)
			}
		}
	}
	titled := slices.ContainsFunc(names, func(s shape) bool { return !s.comment })
	if best == 0 && (row.width > 1 || row.width == 1 && !titled) {
		r.Headerless, r.separator = true, row.separator
		for i, cell := range cellsOf(seen[row.line-1], row.separator) {
			r.Header, r.First = append(r.Header, strconv.Itoa(i+1)), append(r.First, string(cell))
		}
		r.lines.again, r.lines.number = seen[row.line-1:], row.line-1
		return nil
	}
	if best == 0 { // one column, or no row that parses: Next will say which
		if len(names) == 0 {
			return errNoHeader
		}
		header = slices.MaxFunc(names, func(a, b shape) int { return a.alone() - b.alone() })
	}
	if header.width >= MaxColumns {
		return fmt.Errorf("line %d reaches the limit of %d columns", header.line, MaxColumns)
	}
	for _, cell := range cellsOf(seen[header.line-1], header.separator) {
		r.Header = append(r.Header, columnName(cell))
	}
	if withUnits && header.line > 1 {
		r.joinUnits(cellsOf(seen[header.line-2], header.separator))
	}
	r.separator, r.lines.again, r.lines.number = header.separator, seen[header.line:], header.line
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
