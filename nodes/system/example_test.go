package system_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"pss_control/config"
	"pss_control/nodes/bus"
	"pss_control/nodes/system"
	"pss_control/result"
)

// What pss run does: all nodes in one process, on the built-in simulator. Package result reads what they wrote.
func ExampleSimulate() {
	directory, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(directory)
	c := config.Default()
	if err := c.Load("pendulum", ""); err != nil { // a parameter file, or a shipped scenario
		log.Fatal(err)
	}
	c.Learning.Episodes, c.Result.Directory = 1, directory
	if _, err := system.Simulate(context.Background(), c, func(*bus.Local) {}); err != nil {
		log.Fatal(err)
	}

	summary, err := result.ReadSummary(directory)
	if err != nil {
		log.Fatal(err)
	}
	seen, bound := summary.Runs["learned"].MaxError[0], summary.Certificate.MaxError[0]
	fmt.Printf("%s; the learned run kept its bound: %v\n", summary.Certificate.Status, seen <= bound)
	// Output: proved; the learned run kept its bound: true
}
