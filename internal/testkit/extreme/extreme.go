// Package extreme finds the robots at the edge of a certified set, for tests to attack a proof with.
package extreme

import (
	"pss_control/certifier/search"
	"pss_control/certifier/set"
	"pss_control/robot"
)

// Robot returns the one that makes row·θ largest, for a row of the regressor.
// It is written with the base parameters alone, which gives the same dynamics.
func Robot(robots *set.Set, found *search.Set, base *robot.Base, row []float64) (robot.Parameters, error) {
	picked, direction := make([]float64, len(base.Columns)), make([]float64, len(base.Columns))
	base.Pick(picked, row)
	robots.ToZ(direction, picked)
	values, err := found.Furthest(direction)
	theta := make(robot.Parameters, len(row))
	for i, column := range base.Columns {
		bounds := robots.Parameter(column)
		theta[column] = min(max(values[i], bounds.Low), bounds.High)
	}
	return theta, err
}
