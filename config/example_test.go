package config_test

import (
	"fmt"
	"log"

	"pss_control/config"
)

func ExampleConfig() {
	c := config.Default()
	if err := c.Parse("/**:\n  ros__parameters:\n    control.rate: 500\n", "rig.yaml"); err != nil {
		log.Fatal(err)
	}
	if err := c.Override("control.kp:=[400, 900]"); err != nil { // as after -p
		log.Fatal(err)
	}
	fmt.Println(c.Control.Rate, c.Control.Kp, c.Given("control.kp"), c.Given("control.kd"))
	// Output: 500 [400 900] true false
}
