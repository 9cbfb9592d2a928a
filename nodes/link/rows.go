package link

import (
	"encoding/csv"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"pss_control/internal/suggest"
)

// latestTime keeps a stamp inside the 32 bits of a ROS time's seconds.
const latestTime = math.MaxInt32

// Row is one state of the robot, in the order of our joints.
type Row struct {
	Stamp              int64     // the rig's time, ns
	Position, Velocity []float64 // Velocity is nil unless the rig prints it for every joint
	Arrived            time.Time
}

// layout is what the header says.
type layout struct {
	header             []string
	time               int
	position, velocity []int // the column of each joint
	// answer holds the joint of each torque in an answer, or −1 for a locked one, which gets zero.
	answer []int
}

func parseHeader(line string, joints, locked []string) (*layout, error) {
	reader := csv.NewReader(strings.NewReader(strings.TrimPrefix(line, "\ufeff")))
	reader.TrimLeadingSpace, reader.LazyQuotes = true, true
	header, err := reader.Read()
	for i, name := range header {
		header[i] = strings.TrimSpace(name)
	}
	l := &layout{header: header, time: slices.Index(header, "time")}
	if err != nil || l.time < 0 {
		return nil, fmt.Errorf("the rig's first line is %.60q, and must be the header time,<joint>.position,…; "+
			"anything else belongs on its standard error", line)
	}
	for _, joint := range joints {
		name := joint + ".position"
		if !slices.Contains(header, name) {
			return nil, fmt.Errorf("the rig's header has no column %q; the nearest is %q", name, suggest.Nearest(name, header))
		}
		l.position = append(l.position, slices.Index(header, name))
		l.velocity = append(l.velocity, slices.Index(header, joint+".velocity"))
	}
	if slices.Contains(l.velocity, -1) {
		l.velocity = nil
	}
	for i, name := range header {
		joint, isPosition := strings.CutSuffix(name, ".position")
		switch {
		case slices.Index(header, name) != i:
			return nil, fmt.Errorf("the rig's header has the column %q twice", name)
		case !isPosition:
		case slices.Contains(joints, joint) || slices.Contains(locked, joint):
			l.answer = append(l.answer, slices.Index(joints, joint))
		default:
			return nil, fmt.Errorf("the rig wants a torque for joint %q, which the URDF does not move; "+
				"leave it out of the header", joint)
		}
	}
	return l, nil
}

func (l *layout) parseRow(line string) (Row, error) {
	cells := strings.Split(line, ",")
	if len(cells) != len(l.header) {
		return Row{}, fmt.Errorf("%.60q has %d values, and the header has %d columns", line, len(cells), len(l.header))
	}
	seconds, err := l.numbers(cells, []int{l.time}, true)
	if err != nil {
		return Row{}, err
	}
	if seconds[0] < 0 || seconds[0] > latestTime {
		return Row{}, fmt.Errorf("the time %g is not a number of seconds from 0 to %d", seconds[0], latestTime)
	}
	whole, fraction := math.Modf(seconds[0])
	row := Row{Stamp: int64(whole)*1e9 + int64(math.Round(1e9*fraction)), Arrived: time.Now()}
	row.Position, err = l.numbers(cells, l.position, true)
	if err != nil {
		return Row{}, err
	}
	row.Velocity, err = l.numbers(cells, l.velocity, false) // NaN means that it is absent
	return row, err
}

func (l *layout) numbers(cells []string, columns []int, finite bool) (values []float64, err error) {
	values = slices.Grow(values, len(columns))
	for _, column := range columns {
		x, err := strconv.ParseFloat(strings.TrimSpace(cells[column]), 64)
		if err != nil || finite && (math.IsNaN(x) || math.IsInf(x, 0)) {
			return nil, fmt.Errorf("%s is %.30q, which is not a finite number", l.header[column], cells[column])
		}
		values = append(values, x)
	}
	return values, nil
}

// appendAnswer writes torques that are in the order of our joints.
func (l *layout) appendAnswer(line []byte, torque []float64) []byte {
	for _, joint := range l.answer {
		value := 0.0
		if joint >= 0 {
			value = torque[joint]
		}
		line = append(strconv.AppendFloat(line, value, 'g', -1, 64), ',')
	}
	line[len(line)-1] = '\n'
	return line
}
