// Package config declares every parameter once. The YAML reader, -p, the ROS
// parameter services and the reference page all come from this declaration.
package config

// Config is every parameter. A parameter's name is its section's and its own
// tag, joined by a dot. A list of doubles holds one value for all joints or one
// for each; left empty, it is derived as its description says. The node tag
// lists the nodes that own a parameter; by default that is the controller,
// which hands it to the others with the experiment.
type Config struct {
	Seed        int         `name:"seed" default:"1" range:"0,9007199254740992" node:"controller,simulator" doc:"Seeds the exploration, the training and the simulated robot."`
	Robot       Robot       `name:"robot"`
	Reference   Reference   `name:"reference"`
	Control     Control     `name:"control"`
	Baseline    Baseline    `name:"baseline"`
	Exploration Exploration `name:"exploration"`
	Learning    Learning    `name:"learning"`
	Assume      Assume      `name:"assume"`
	Certificate Certificate `name:"certificate"`
	Deploy      Deploy      `name:"deploy"`
	Safety      Safety      `name:"safety"`
	Rig         Rig         `name:"rig"`
	Log         Log         `name:"log"`
	Listen      Listen      `name:"listen" node:"listener"`
	Plant       Plant       `name:"plant" node:"simulator"`
	Result      Result      `name:"result"`

	given map[string]origin
}
