package table

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"pss_control/internal/textfile"
)

// lines yields the lines of a text, whichever way they end.
type lines struct {
	scanner *bufio.Scanner
	again   [][]byte // read while looking for the header, and still to be yielded
	number  int
	openEnd bool // the text's last line has been scanned, and has no line ending
}

func newLines(r io.Reader) *lines {
	l := &lines{scanner: bufio.NewScanner(textfile.Decode(r))}
	l.scanner.Buffer(make([]byte, 64<<10), MaxLineBytes)
	l.scanner.Split(l.cut)
	return l
}

func (l *lines) cut(data []byte, atEOF bool) (int, []byte, error) {
	end := bytes.IndexByte(data, '\n')
	if end < 0 {
		end = len(data)
	}
	if cr := bytes.IndexByte(data[:end], '\r'); cr >= 0 {
		end = cr
	}
	switch rest := data[end:]; {
	case bytes.HasPrefix(rest, []byte("\r\n")):
		return end + 2, data[:end], nil
	case len(rest) > 1, len(rest) == 1 && (atEOF || rest[0] == '\n'):
		return end + 1, data[:end], nil
	case atEOF && end > 0:
		l.openEnd = true
		return end, data, nil
	}
	return 0, nil, nil
}

func (l *lines) next() (line []byte, err error) {
	switch {
	case len(l.again) > 0:
		line, l.again = l.again[0], l.again[1:]
	case l.scanner.Scan():
		line = bytes.TrimPrefix(l.scanner.Bytes(), []byte("\ufeff")) // joined files keep their marks
	case errors.Is(l.scanner.Err(), bufio.ErrTooLong):
		return nil, fmt.Errorf("line %d is longer than the limit of %d MiB; is this a CSV file?", l.number+1,
			MaxLineBytes>>20)
	case l.scanner.Err() != nil:
		return nil, l.scanner.Err()
	default:
		return nil, io.EOF
	}
	l.number++
	return line, nil
}

// atOpenEnd reports whether the line just yielded was the last and had no ending.
func (l *lines) atOpenEnd() bool { return l.openEnd && len(l.again) == 0 }
