//go:build !gazebo

package plant

import (
	"errors"

	"pss_control/robot"
)

// NewGazebo says how to get a binary that has Gazebo.
func NewGazebo(*robot.Model, []float64, float64, bool) (Engine, error) {
	return nil, errors.New(
		"this binary was built without Gazebo; install Gazebo Harmonic " +
			"(conda-forge gz-sim8, gz-tools2, pkg-config and cxx-compiler), activate it, " +
			"and build with: go build -tags gazebo ./cmd/pss",
	)
}
