package recording

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"

	"pss_control/internal/table"
	"pss_control/msgs"
)

// A row of `ros2 topic echo --csv` holds a JointState's fields in order, under no header: seconds,
// nanoseconds, the frame, the names, and each array, of which an empty one leaves an empty cell.
const echoFirstName = 3

func isEcho(t *table.Reader) bool {
	if !t.Headerless || len(echoNames(t.First)) == 0 {
		return false
	}
	_, err1 := strconv.ParseInt(t.First[0], 10, 32)
	_, err2 := strconv.ParseUint(t.First[1], 10, 32)
	return err1 == nil && err2 == nil
}

func echoNames(cells []string) []string {
	names := cells[min(echoFirstName, len(cells)):]
	end := slices.IndexFunc(names, func(cell string) bool {
		_, err := strconv.ParseFloat(cell, 64)
		return err == nil || cell == ""
	})
	return names[:max(end, 0)]
}

// echo reads such rows.
type echo struct {
	*table.Reader
	cells []string
}

func (e *echo) next(state *msgs.JointState) error {
	for {
		cells, err := e.Cells()
		if err != nil {
			return err
		}
		if len(cells) == 1 { // the program's own remarks, such as on a lost message
			continue
		}
		e.cells = e.cells[:0]
		for _, cell := range cells {
			e.cells = append(e.cells, string(cell))
		}
		err = parseEcho(e.cells, state)
		if e.CutShort() { // the program ends each row, so the last number may lack digits
			return table.ErrCutShort
		}
		if err != nil {
			return e.Errorf("this is no JointState as ros2 topic echo --csv prints it: %w", err)
		}
		return nil
	}
}

func parseEcho(cells []string, state *msgs.JointState) error {
	if len(cells) <= echoFirstName {
		return io.ErrUnexpectedEOF
	}
	whole, err1 := strconv.ParseInt(cells[0], 10, 32)
	part, err2 := strconv.ParseUint(cells[1], 10, 32)
	if err := errors.Join(err1, err2); err != nil {
		return err
	}
	state.Stamp, state.FrameID, state.Name = whole*1e9+int64(part), cells[2], echoNames(cells)
	rest := cells[echoFirstName+max(len(state.Name), 1):]
	for _, array := range []*[]float64{&state.Position, &state.Velocity, &state.Effort} {
		*array = (*array)[:0]
		if len(rest) == 0 || rest[0] == "" {
			rest = rest[min(1, len(rest)):]
			continue
		}
		if len(rest) < len(state.Name) {
			return errors.New("an array is shorter than the names")
		}
		for _, cell := range rest[:len(state.Name)] {
			value, err := strconv.ParseFloat(cell, 64)
			if err != nil {
				return err
			}
			*array = append(*array, value)
		}
		rest = rest[len(state.Name):]
	}
	if slices.ContainsFunc(rest, func(cell string) bool { return cell != "" }) {
		return fmt.Errorf("%d cells are left over", len(rest))
	}
	return nil
}
