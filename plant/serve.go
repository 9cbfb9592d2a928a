package plant

import (
	"bufio"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
)

// Serve speaks the rig protocol until the commands end. Truth, if it is not nil,
// gets a CSV log of the true state in every period, with the command in force.
func (g *Geared) Serve(commands io.Reader, states, truth io.Writer) (err error) {
	if truth == nil {
		truth = io.Discard
	}
	n := len(g.q)
	q, v, command := make([]float64, n), make([]float64, n), make([]float64, n)
	answers, reported, logged := bufio.NewScanner(commands), newRows(states), newRows(truth)
	defer func() { err = errors.Join(err, logged.flush()) }()
	reported.header(g.Model.Names(), "position", "velocity")
	logged.header(g.Model.Names(), "position", "velocity", "effort")
	for {
		if lost := g.Sense(q, v); !lost {
			reported.add(g.Time(), q, v)
			if err := reported.flush(); err != nil {
				return err
			}
			if !answers.Scan() {
				return answers.Err()
			}
			if err := parseCommand(answers.Text(), command); err != nil {
				return err
			}
		}
		logged.add(g.Time(), g.q, g.v, command)
		if err := g.Advance(command); err != nil {
			return err
		}
	}
}

func parseCommand(line string, command []float64) error {
	cells := strings.Split(line, ",")
	if len(cells) != len(command) {
		return fmt.Errorf("the command %q does not have %d torques", line, len(command))
	}
	for j, cell := range cells {
		torque, err := strconv.ParseFloat(strings.TrimSpace(cell), 64)
		if err != nil || math.IsNaN(torque) || math.IsInf(torque, 0) {
			return fmt.Errorf("the command %q has a torque that is no finite number", line)
		}
		command[j] = torque
	}
	return nil
}

// rows writes a table with the time in its first column. A write error stays until flush.
type rows struct {
	out   *csv.Writer
	cells []string
}

func newRows(out io.Writer) *rows { return &rows{out: csv.NewWriter(out)} }

func (r *rows) header(joints []string, fields ...string) {
	r.cells = append(r.cells[:0], "time")
	for _, field := range fields {
		for _, joint := range joints {
			r.cells = append(r.cells, joint+"."+field)
		}
	}
	_ = r.out.Write(r.cells)
}

func (r *rows) add(time float64, fields ...[]float64) {
	r.cells = append(r.cells[:0], strconv.FormatFloat(time, 'f', -1, 64))
	for _, values := range fields {
		for _, x := range values {
			r.cells = append(r.cells, strconv.FormatFloat(x, 'g', -1, 64))
		}
	}
	_ = r.out.Write(r.cells)
}

func (r *rows) flush() error {
	r.out.Flush()
	return r.out.Error()
}
