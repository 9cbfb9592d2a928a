package control_test

import (
	"fmt"
	"log"
	"math"
	"strings"

	"pss_control/config"
	"pss_control/control"
	"pss_control/robot"
)

// The law alone, in a loop of your own. The guards that a real robot needs are in package nodes/controller.
func ExampleController() {
	model, err := robot.Load("pendulum", nil)
	if err != nil {
		log.Fatal(err)
	}
	settings, err := control.NewSettings(model, config.Default())
	if err != nil {
		log.Fatal(err)
	}
	poses, err := control.ReadWaypoints(strings.NewReader("time,hinge.position\n0,0\n2,1\n"), "swing.csv", model.Names())
	if err != nil {
		log.Fatal(err)
	}
	reference, err := poses.Reference(model.Continuous())
	if err != nil {
		log.Fatal(err)
	}

	controller := control.NewController(model, settings) // with the URDF's model, until Use gives it a learned one
	const trust = 1
	position, velocity, torque := []float64{0}, []float64{0}, []float64{0}
	for t := 0.0; t < reference.Duration(); t += settings.Period {
		if !controller.Step(reference, t, position, velocity, trust, control.Dither{}, torque) {
			log.Fatal("the law has no finite answer")
		}
		// The robot: 0.25 kg at 0.5 m.
		velocity[0] += settings.Period * (torque[0] + 0.25*9.81*0.5*math.Sin(position[0])) / 0.0625
		position[0] += settings.Period * velocity[0]
	}
	fmt.Printf("it ends at %.2f rad\n", position[0])
	// Output: it ends at 1.00 rad
}
