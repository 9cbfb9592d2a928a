package recording

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"pss_control/config"
	"pss_control/internal/table"
	"pss_control/msgs"
	"pss_control/trace"
)

// A torque column's name may say what it is.
var (
	measuredHeader = regexp.MustCompile(`(?i)meas|actual|sensor|current|/effort$`)
	commandHeader  = regexp.MustCompile(`(?i)command|cmd|(^|[^a-z])(con|ctrl|des|desired)($|[^a-z])`)
)

// csvLog is a log in one CSV file, or in a few side by side.
type csvLog struct {
	*table.Reader // the file that was named
	path          string
	files         []*os.File

	options      Options
	tracks       []*track // none for rows that ros2 topic echo printed
	timeDecimals int
	stampSlot    bool // the row ends with the states' own stamp
	source       trace.Provenance
	notes        notes
	cut          bool
}

func openLog(path string) (*csvLog, error) {
	l := &csvLog{path: path}
	main, err := l.open(path)
	if err != nil {
		l.close()
		return nil, err
	}
	l.Reader = main.Reader
	return l, nil
}

func (l *csvLog) open(path string) (*track, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	l.files = append(l.files, file)
	reader, err := table.OpenAny(file, path)
	return &track{Reader: reader, path: path}, err
}

func (l *csvLog) close() {
	for _, file := range l.files {
		_ = file.Close() // it was only read
	}
}

func loadLog(path string, o Options, into Sink) (notes []string, err error) {
	l, err := openLog(path)
	if err != nil {
		return nil, err
	}
	defer l.close()
	if err := l.arrange(o); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	pairer := l.pairer(into)
	if err := l.read(pairer, nil); err != nil {
		return nil, err
	}
	found, err := pairer.Close()
	if err != nil {
		err = fmt.Errorf("%s: %w", path, err)
	}
	return append(l.notes, found...), err
}

// arrange finds where each quantity is. If some are missing, the rest can still be read.
func (l *csvLog) arrange(o Options) error {
	l.options = o
	if isEcho(l.Reader) {
		return nil
	}
	log := &l.options.Log
	main := &track{Reader: l.Reader, path: l.path}
	l.tracks = []*track{main}
	besides := [...]string{velocity: log.VelocityFile, effort: log.EffortFile}
	found, lack := findLayout(l.Reader, &o, func(slot int) bool {
		if slot == 0 {
			return log.Rate > 0 || log.TimeFile != ""
		}
		return besides[(slot-1)%len(quantities)] != ""
	})
	if found == nil {
		return lack
	}
	l.notes = found.notes
	for slot, column := range found.columns {
		if column >= 0 {
			main.take(column, slot)
		}
	}
	timed := found.columns[0] >= 0 || log.Rate > 0 || log.TimeFile != ""
	if log.EffortFile != "" && timed && slices.Max(found.columns[1:]) < 0 { // a file for each quantity
		lack = main.takeAll(o.Joints, position)
	}
	err := cmp.Or(lack, l.openBesides(besides[:]), l.readUnits())
	l.findStamp(main)
	l.findSource()
	return err
}

// openBesides adds the files that the parameters name, which lie beside the log.
func (l *csvLog) openBesides(byQuantity []string) error {
	log := &l.options.Log
	if log.Rate > 0 && log.TimeFile != "" {
		return errors.New("log.rate and log.time_file both give the time; remove one")
	}
	for i, name := range append([]string{log.TimeFile}, byQuantity...) {
		if name == "" {
			continue
		}
		if !filepath.IsAbs(name) {
			name = filepath.Join(filepath.Dir(l.path), name)
		}
		t, err := l.open(name)
		switch {
		case err != nil:
		case i > 0:
			err = t.takeAll(l.options.Joints, i-1)
		case len(t.Header) > 1:
			err = fmt.Errorf("%s must hold one time a line", name)
		default:
			t.take(0, 0)
		}
		if err != nil {
			return err
		}
		l.tracks = append(l.tracks, t)
	}
	return nil
}

func (l *csvLog) readUnits() error {
	stated := timeDecimals[l.options.Log.TimeUnit]
	l.timeDecimals = stated
	for _, t := range l.tracks {
		unit, err := t.readUnits(&l.options)
		if err != nil {
			return err
		}
		if unit != "" {
			l.timeDecimals = timeDecimals[unit]
		}
	}
	if stated != l.timeDecimals && stated != timeDecimals["s"] {
		return errors.New("the column of times states another unit than log.time_unit; correct one")
	}
	return nil
}

// findStamp adds the stamps of an exported topic, which are free of the jitter of its arrival times.
func (l *csvLog) findStamp(main *track) {
	at := slices.Index(main.slots, slot(0, position))
	if at < 0 || !l.exported() {
		return
	}
	topic := strings.TrimSuffix(main.Header[main.columns[at]], l.options.Joints[0]+"/position")
	if column := main.Column(topic + "header/stamp"); column >= 0 {
		main.take(column, slot(len(l.options.Joints), 0))
		l.stampSlot = true
	}
}

// exported reports whether the rows are messages of several topics, each of which fills only its own columns.
func (l *csvLog) exported() bool { return slices.Contains(l.Header, exportTime) }

// findSource says what the torque is.
func (l *csvLog) findSource() {
	for _, t := range l.tracks {
		for i, slot := range t.slots {
			if slot == 0 || (slot-1)%len(quantities) != effort {
				continue
			}
			name := strings.ReplaceAll(t.Header[t.columns[i]], l.options.Joints[(slot-1)/len(quantities)], "")
			switch stated := l.options.Log.Effort; {
			case stated == config.EffortCommand:
			case stated == config.EffortMeasured:
				l.source.MeasuredEffort = true
			case commandHeader.MatchString(name):
			case measuredHeader.MatchString(name):
				l.source.MeasuredEffort = true
			default:
				l.source.UnstatedEffort = true
			}
		}
	}
}

// pairer returns a pairer that knows what the log's torque is.
func (l *csvLog) pairer(into Sink) *Pairer {
	o := l.options
	if l.source.MeasuredEffort {
		o.Adjust = nil
	}
	p := NewPairer(o, into)
	p.source.MeasuredEffort, p.source.UnstatedEffort = l.source.MeasuredEffort, l.source.UnstatedEffort
	return p
}

// read gives the pairer each row as a state and the command in answer to it, just as a bag would.
func (l *csvLog) read(pairer *Pairer, observe func(*msgs.JointState)) error {
	give := func(state *msgs.JointState, logTime int64) {
		if observe != nil {
			observe(state)
		}
		pairer.State(state, logTime)
	}
	var err error
	if l.tracks == nil {
		rows := echo{Reader: l.Reader}
		var state msgs.JointState
		for err = rows.next(&state); err == nil; err = rows.next(&state) {
			give(&state, state.Stamp)
		}
	} else {
		err = l.readRows(pairer, give)
	}
	l.cut = errors.Is(err, table.ErrCutShort)
	l.notes.addIf(l.cut, "the log was cut short in line %d; the lines before it were read", l.Line())
	if l.cut || errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// readRows returns the error that ends the rows.
func (l *csvLog) readRows(pairer *Pairer, give func(*msgs.JointState, int64)) error {
	joints := l.options.Joints
	n := len(joints)
	row := make([]float64, slot(n, 0)+1)
	forget(row)
	state := msgs.JointState{Name: joints, Position: make([]float64, n), Velocity: make([]float64, n)}
	command := msgs.JointState{Name: joints, Effort: make([]float64, n)}
	tracks := slices.DeleteFunc(slices.Clone(l.tracks), func(t *track) bool { return len(t.slots) == 0 })
	exported, logTime := l.exported(), int64(0)
	for count := 0; ; count++ {
		if err := nextRow(tracks, row); err != nil {
			return err
		}
		for j := range n {
			state.Position[j], state.Velocity[j] = row[slot(j, position)], row[slot(j, velocity)]
			command.Effort[j] = row[slot(j, effort)]
		}
		time, timed, err := l.timeOf(row, 0, count)
		if err != nil {
			return err
		}
		if timed {
			logTime = time
		} else if l.holder(0) != nil {
			forget(state.Position) // a row without a time is a break
		}
		state.Stamp = logTime
		if l.stampSlot {
			state.Stamp, _, err = l.timeOf(row, slot(n, 0), count)
			if err != nil {
				return err
			}
		}
		hasState, hasCommand := slices.ContainsFunc(state.Position, isFinite), slices.ContainsFunc(command.Effort, isFinite)
		if hasState || !timed || hasCommand && !exported {
			give(&state, logTime)
		}
		if hasCommand || hasState && !exported {
			pairer.NamedCommandAt(&command, logTime)
		}
	}
}

// holder returns the file that fills a slot, or nil.
func (l *csvLog) holder(slot int) *track {
	for _, t := range l.tracks {
		if slices.Contains(t.slots, slot) {
			return t
		}
	}
	return nil
}

// timeOf returns the time in a slot of the row that follows count others.
func (l *csvLog) timeOf(row []float64, slot, count int) (ns int64, known bool, err error) {
	if rate := l.options.Log.Rate; rate > 0 {
		return int64(math.Round(float64(count) * 1e9 / rate)), true, nil
	}
	time := row[slot]
	if math.IsNaN(time) {
		return 0, false, nil
	}
	t := l.holder(slot)
	if math.Abs(time)*math.Pow10(l.timeDecimals-9) > latestTime {
		return 0, false, t.Errorf("the time %g is too large for seconds; state its unit with log.time_unit", time)
	}
	return nanoseconds(t.Cell(t.columns[slices.Index(t.slots, slot)]), time, l.timeDecimals), true, nil
}
