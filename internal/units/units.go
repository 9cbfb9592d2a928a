// Package units writes errors and bounds for people: in mrad or mm, and without exponents.
package units

import (
	"math"
	"strconv"

	"gonum.org/v1/gonum/floats"

	"pss_control/control"
	"pss_control/robot"
)

const (
	// digits is how many significant digits a reader is shown.
	digits = 3
	// exactDigits drops the rounding error of a change of unit, which would otherwise raise a bound's last digit.
	exactDigits = 12
	// Outside these sizes, an exponent is easier to read than a row of zeros.
	smallestPlain, largestPlain = 1e-5, 1e7
)

// Tool stands for a point of the robot where a joint is asked for. Its errors are lengths.
var Tool = robot.Joint{Name: "tool", Prismatic: true}

// Number writes three significant digits.
func Number(x float64) string {
	if size := math.Abs(x); x != 0 && (size < smallestPlain || size >= largestPlain) {
		return strconv.FormatFloat(x, 'g', digits, 64)
	}
	return strconv.FormatFloat(control.Round(x, digits), 'f', -1, 64)
}

// Error writes a joint's position error, given in rad or m, as "0.15 mrad" or "0.15 mm".
func Error(joint robot.Joint, x float64) string { return Number(1e3*x) + " " + joint.Unit("mrad") }

// Bound is Error for a bound, which is rounded up.
func Bound(joint robot.Joint, x float64) string {
	return Number(control.RoundUp(control.Round(1e3*x, exactDigits), digits)) + " " + joint.Unit("mrad")
}

// Torque writes a joint's torque or force.
func Torque(joint robot.Joint, x float64) string { return Number(x) + " " + joint.Unit("N·m") }

// Largest writes the largest of the joints' values with Error, Bound or Torque. Without values it writes a dash.
func Largest(write func(robot.Joint, float64) string, joints []robot.Joint, values []float64) string {
	if len(values) == 0 || len(values) != len(joints) {
		return "–"
	}
	j := floats.MaxIdx(values)
	return write(joints[j], values[j])
}
