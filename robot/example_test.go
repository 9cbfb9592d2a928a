package robot_test

import (
	"fmt"
	"log"
	"math"

	"pss_control/robot"
)

// The pendulum has 0.25 kg at 0.5 m, and its zero is upright.
func ExampleDynamics() {
	model, err := robot.Load("pendulum", nil)
	if err != nil {
		log.Fatal(err)
	}
	dynamics := robot.NewDynamics(model)
	mass, torque := make([]float64, 1), make([]float64, 1)
	dynamics.Pose([]float64{math.Pi / 2})
	dynamics.Mass(model.Nominal, mass)
	dynamics.Inverse(model.Nominal, nil, nil, torque)
	fmt.Printf("its inertia is %.4f kg·m², and %.2f N·m hold it level\n", mass[0], torque[0])
	// Output: its inertia is 0.0625 kg·m², and -1.23 N·m hold it level
}
