package table

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"unsafe"
)

// spreadsheetError is a cell such as #N/A or #DIV/0!, which must not hide its row as a comment.
var spreadsheetError = regexp.MustCompile(`^#(N/A|[A-Z/0]+[!?])`)

func isComment(line []byte) bool {
	line = bytes.TrimSpace(line)
	return len(line) > 0 && line[0] == '#' && !spreadsheetError.Match(line)
}

// split appends the line's trimmed, unquoted cells. The separator ' ' stands for any run of blanks.
func split(cells [][]byte, line []byte, separator byte) ([][]byte, error) {
	if separator == ' ' {
		line = bytes.TrimSpace(line)
	}
	for len(cells) < MaxColumns {
		for len(line) > 0 && (line[0] == ' ' || line[0] == '\t' && separator != '\t') {
			line = line[1:]
		}
		quoted := 0
		for quoted < len(line) && line[quoted] == '"' { // a doubled quote opens another run
			closing := bytes.IndexByte(line[quoted+1:], '"')
			if closing < 0 {
				return cells, errors.New("a quote is not closed; keep each row on one line")
			}
			quoted += closing + 2
		}
		var end int
		if separator == ' ' {
			end = bytes.IndexAny(line[quoted:], " \t")
		} else {
			end = bytes.IndexByte(line[quoted:], separator)
		}
		cell := line
		if end >= 0 {
			cell, line = line[:quoted+end], line[quoted+end+1:]
		}
		cell = bytes.TrimSpace(cell)
		if quoted > 0 && quoted == len(cell) {
			cell = bytes.ReplaceAll(bytes.TrimSpace(cell[1:quoted-1]), []byte(`""`), []byte(`"`))
		}
		cells = append(cells, cell)
		if end < 0 {
			return cells, nil
		}
	}
	return cells, fmt.Errorf("more than the limit of %d columns", MaxColumns)
}

// formula matches text that a spreadsheet would evaluate, after any apostrophes that guard it.
var formula = regexp.MustCompile(`^'*[=+@-]`)

// Quote writes a column's name so that a Reader reads it back, and a spreadsheet shows it as text.
func Quote(name string) string {
	if formula.MatchString(name) {
		name = "'" + name
	}
	return Enclose(name)
}

// Enclose puts a name in double quotes if it holds one, or a separator.
func Enclose(name string) string {
	if strings.ContainsAny(name, ",\" ;\t") {
		return `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
	}
	return name
}

// columnName removes the apostrophe that Quote puts before a formula.
func columnName(cell []byte) string {
	if formula.Match(cell) {
		cell = bytes.TrimPrefix(cell, []byte("'"))
	}
	return string(cell)
}

func trimEmpty(cells [][]byte) [][]byte {
	for len(cells) > 0 && len(cells[len(cells)-1]) == 0 {
		cells = cells[:len(cells)-1]
	}
	return cells
}

var (
	errNotNumber = errors.New("is not a number; write one such as -1.5 or 2e-3, without a unit or thousands separators")
	errMixed     = errors.New("is ambiguous, since the file has both points and commas in its numbers; " +
		"use one decimal mark and no thousands separators")
)

// absent is how R, Python and databases write a value that is not there.
var absent = regexp.MustCompile(`^(?i:NA|N/A|None|null)$`)

// numberParser holds a file to one decimal mark, since the other would then group thousands.
type numberParser struct {
	point, comma bool
	scratch      []byte
}

func (p *numberParser) parse(cell []byte) (float64, error) {
	if len(cell) == 0 || bytes.EqualFold(cell, []byte("-nan")) { // as C prints it
		return math.NaN(), nil
	}
	point, comma := p.point || bytes.IndexByte(cell, '.') >= 0, bytes.IndexByte(cell, ',')
	if comma >= 0 {
		p.scratch = append(p.scratch[:0], cell...)
		cell, p.scratch[comma] = p.scratch, '.'
	}
	if rest, ok := bytes.CutPrefix(cell, []byte("\u2212")); ok {
		p.scratch = append(append(p.scratch[:0], '-'), rest...)
		cell = p.scratch
	}
	value, err := strconv.ParseFloat(unsafe.String(&cell[0], len(cell)), 64)
	if err != nil && absent.Match(cell) {
		return math.NaN(), nil
	} else if err != nil {
		return 0, errNotNumber
	}
	p.point, p.comma = point, p.comma || comma >= 0
	if p.point && p.comma {
		return 0, errMixed
	}
	return value, nil
}
