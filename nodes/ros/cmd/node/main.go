// Command node is every ROS executable of the package. It is installed under
// each node's name, and runs the node by whose name it was called.
package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"pss_control/config"
	"pss_control/nodes/bus"
	"pss_control/nodes/ros"
	"pss_control/nodes/system"
)

func main() {
	kind := filepath.Base(os.Args[0])
	if !slices.Contains(config.Nodes, kind) {
		fmt.Fprintf(os.Stderr, "%s: call this program by the name of a node: %s\n", kind, strings.Join(config.Nodes, ", "))
		os.Exit(2)
	}
	os.Exit(ros.Main(kind, os.Args[1:], func(kind string, b bus.Bus, c *config.Config) (ros.Node, error) {
		return system.Start(kind, b, c)
	}))
}
