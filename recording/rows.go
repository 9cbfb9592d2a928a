package recording

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"pss_control/internal/table"
)

// latestTime fits in nanoseconds, and so does the difference of two such times, s.
const latestTime = 4e9

// track is a file, and the slots of a row that its columns fill.
type track struct {
	*table.Reader
	path           string
	columns, slots []int
	flat           bool // it has one number a line, and so as many lines to a row as slots
	scales, values []float64
}

// take has a column fill a slot.
func (t *track) take(column, slot int) {
	t.columns, t.slots = append(t.columns, column), append(t.slots, slot)
	t.scales, t.values = append(t.scales, 1), append(t.values, 0)
}

// takeAll has a file of one quantity fill its slots: by the joints' names, or else in their order.
func (t *track) takeAll(joints []string, quantity int) error {
	var columns []int
	for _, joint := range joints {
		columns = append(columns, max(t.Column(joint), t.Column(joint+"."+quantities[quantity])))
	}
	t.flat = len(t.Header) == 1
	byName := !slices.Contains(columns, -1)
	if !byName && (slices.Max(columns) >= 0 || !t.flat && len(t.Header) != len(joints)) {
		return fmt.Errorf("%s needs a column for each of %s, by name or in that order, or else one number a line; "+
			"its header is: %s",
			t.path, strings.Join(joints, ", "), strings.Join(t.Header, ", "))
	}
	for j, column := range columns {
		if !byName {
			column = j % len(t.Header)
		}
		t.take(column, slot(j, quantity))
	}
	return nil
}

// readUnits applies the units in the header. It returns the time's, if the file has one.
func (t *track) readUnits(o *Options) (timeUnit string, err error) {
	for i, column := range t.columns {
		header := t.Header[column]
		_, unit := splitUnit(header)
		quantity := (t.slots[i] - 1) % len(quantities)
		size, known := unitSizes[strings.TrimSuffix(unit, "/s")]
		_, isTime := timeDecimals[unit]
		stated := len(o.Log.PositionUnit) > 0 || quantity == velocity && len(o.Log.VelocityUnit) > 0
		switch {
		case t.slots[i] == 0 && isTime:
			timeUnit = unit
		case t.slots[i] == 0, quantity == effort, !known, size == 1:
		case stated:
			return "", fmt.Errorf("%s: the column %q states its unit, so leave log.position_unit and log.velocity_unit empty",
				t.path, header)
		default:
			t.scales[i] = size
		}
	}
	return timeUnit, nil
}

func (t *track) next(row []float64) error {
	step := len(t.columns)
	if t.flat {
		step = 1
	}
	for i := 0; i < len(t.columns); i += step {
		err := t.Next(t.columns[i:i+step], t.values[i:i+step])
		if errors.Is(err, io.EOF) && i > 0 {
			return fmt.Errorf("%s: its count of numbers is no multiple of the %d joints", t.path, len(t.columns))
		} else if err != nil {
			return err
		}
	}
	for i, value := range t.values {
		row[t.slots[i]] = value * t.scales[i]
	}
	return nil
}

// nextRow fills the row from every file. They must end together.
func nextRow(tracks []*track, row []float64) error {
	var ended, going *track
	for _, t := range tracks {
		err := t.next(row)
		switch {
		case errors.Is(err, io.EOF):
			ended = t
		case err != nil:
			return err
		default:
			going = t
		}
	}
	switch {
	case going == nil:
		return io.EOF
	case ended != nil:
		return fmt.Errorf("%s ends while %s goes on at line %d; they must have the same rows", ended.path, going.path,
			going.Line())
	}
	return nil
}

// nanoseconds rounds a time, of which text is the written form, in a unit with that many decimals to a nanosecond.
// A double holds an epoch time only to 240 ns, so a time that is written to the nanosecond is taken from its digits.
func nanoseconds(text []byte, time float64, decimals int) int64 {
	const exact = 1e15 // ns
	rounded := math.Round(time * math.Pow10(decimals))
	if math.Abs(rounded) < exact {
		return int64(rounded)
	}
	if ns, ok := decimalNanoseconds(text, decimals); ok {
		return ns
	}
	var buffer [32]byte // more digits than that are a double's, which stands for its shortest decimal
	if ns, ok := decimalNanoseconds(strconv.AppendFloat(buffer[:0], time, 'f', -1, 64), decimals); ok {
		return ns
	}
	return int64(rounded)
}

func decimalNanoseconds(text []byte, decimals int) (ns int64, ok bool) {
	text, negative := bytes.CutPrefix(text, []byte("-"))
	read := -1 // decimals so far
	for _, c := range text {
		switch {
		case c == '.' || c == ',':
			read = 0
		case c < '0' || c > '9' || read == decimals:
			return 0, false
		default:
			ns = 10*ns + int64(c-'0')
			if read >= 0 {
				read++
			}
		}
	}
	for range decimals - max(read, 0) {
		ns *= 10
	}
	if negative {
		ns = -ns
	}
	return ns, true
}
