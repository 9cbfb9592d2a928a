package recording

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"regexp"
	"strconv"
	"strings"

	"pss_control/config"
	"pss_control/internal/table"
	"pss_control/msgs"
	"pss_control/trace"
)

// latestTime fits in nanoseconds, and so does the difference of two such times, s.
const latestTime = 4e9

// A torque column's name may say what it is.
var (
	measuredHeader = regexp.MustCompile(`(?i)meas|actual|sensor|current|joint_states`)
	commandHeader  = regexp.MustCompile(`(?i)command|cmd|(^|[^a-z])(con|ctrl|des|desired)($|[^a-z])`)
)

// withLog opens a CSV log for the length of a call.
func withLog(path string, use func(*table.Reader) error) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }() // it was only read
	t, err := table.Open(file, path)
	if err != nil {
		return err
	}
	return use(t)
}

func loadLog(path string, o Options, into Sink) (notes []string, err error) {
	err = withLog(path, func(t *table.Reader) error {
		l, err := findLayout(t, o.Joints, o.Columns)
		if err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		pairer := l.pairer(t.Header, o, into)
		if _, err := l.read(t, path, pairer, nil); err != nil {
			return err
		}
		found, err := pairer.Close()
		if notes = append(l.notes, found...); err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		return nil
	})
	return notes, err
}

// pairer returns a pairer that knows what the log's torque is.
func (l *layout) pairer(header []string, o Options, into Sink) *Pairer {
	var source trace.Provenance
	for j := range o.Joints {
		name := ""
		if column := l.columns[1+j*len(quantities)+effort]; column >= 0 {
			name = strings.ReplaceAll(header[column], o.Joints[j], "")
		}
		switch {
		case o.Log.Effort == config.EffortCommand:
		case o.Log.Effort == config.EffortMeasured, measuredHeader.MatchString(name):
			source.MeasuredEffort = true
		case !commandHeader.MatchString(name):
			source.UnstatedEffort = true
		}
	}
	if source.MeasuredEffort {
		o.Adjust = nil
	}
	p := NewPairer(o, into)
	p.source.MeasuredEffort, p.source.UnstatedEffort = source.MeasuredEffort, source.UnstatedEffort
	return p
}

// read gives the pairer each row as a state and the command in answer to it, just as a bag would.
func (l *layout) read(t *table.Reader, path string, pairer *Pairer, observe func(*msgs.JointState)) (cut bool, err error) {
	joints := pairer.options.Joints
	n, values := len(joints), make([]float64, len(l.columns))
	state := msgs.JointState{Name: joints, Position: make([]float64, n), Velocity: make([]float64, n)}
	command := msgs.JointState{Name: joints, Effort: make([]float64, n)}
	for {
		switch err := t.Next(l.columns, values); {
		case errors.Is(err, io.EOF):
			return false, nil
		case errors.Is(err, table.ErrCutShort):
			l.notes.addIf(true, "the log was cut short in line %d; the lines before it were read", t.Line())
			return true, nil
		case err != nil:
			return false, err
		}
		for j := range n {
			row := values[1+j*len(quantities):]
			state.Position[j], state.Velocity[j], command.Effort[j] = row[position], row[velocity], row[effort]
		}
		switch time := values[0]; {
		case math.Abs(time) > latestTime:
			return false, fmt.Errorf("%s, line %d: the time %g is too large; give it in seconds", path, t.Line(), time)
		case !math.IsNaN(time):
			state.Stamp = nanoseconds(t.Cell(l.columns[0]), time)
		case l.columns[0] >= 0:
			forget(state.Position) // a row without a time is a break
		}
		if observe != nil {
			observe(&state)
		}
		pairer.State(&state, state.Stamp)
		pairer.NamedCommandAt(&command, state.Stamp)
	}
}

// nanoseconds rounds a time in seconds, of which text is the written form. A double holds
// an epoch time only to 240 ns, so a time that is written to the nanosecond is taken from its digits.
func nanoseconds(text []byte, time float64) int64 {
	if math.Abs(time) < 1e6 {
		return int64(math.Round(time * 1e9))
	}
	if ns, ok := decimalNanoseconds(text); ok {
		return ns
	}
	var buffer [32]byte // more digits than that are a double's, which stands for its shortest decimal
	if ns, ok := decimalNanoseconds(strconv.AppendFloat(buffer[:0], time, 'f', -1, 64)); ok {
		return ns
	}
	return int64(math.Round(time * 1e9))
}

func decimalNanoseconds(text []byte) (ns int64, ok bool) {
	text, negative := bytes.CutPrefix(text, []byte("-"))
	decimals := -1
	for _, c := range text {
		switch {
		case c == '.' || c == ',':
			decimals = 0
		case c < '0' || c > '9' || decimals == 9:
			return 0, false
		default:
			if ns = 10*ns + int64(c-'0'); decimals >= 0 {
				decimals++
			}
		}
	}
	for range 9 - max(decimals, 0) {
		ns *= 10
	}
	if negative {
		ns = -ns
	}
	return ns, true
}
