package urdf_test

import (
	"fmt"
	"log"

	"pss_control/urdf"
)

func ExampleLoad() {
	arm, err := urdf.Load("two_link") // a file's path, or a shipped robot's name
	if err != nil {
		log.Fatal(err)
	}
	for _, name := range urdf.Names(arm.Joints) {
		joint := arm.Joints[name]
		fmt.Printf("%s: %s, at most %g N·m\n", name, joint.Type, joint.Effort)
	}
	// Output:
	// elbow: revolute, at most 10 N·m
	// shoulder: revolute, at most 30 N·m
}
