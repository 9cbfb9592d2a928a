package config

// Deploy holds what may change while a controller is in use.
type Deploy struct {
	Payload      float64 `name:"payload" unit:"kg" range:"0,1e5" doc:"A load that robot.tip may pick up and put down at any time. Bounds hold with it and without it."`
	PayloadReach float64 `name:"payload_reach" default:"0.15" unit:"m" range:"0,100" doc:"Its mass lies this close to the origin of robot.tip, as a root mean square."`
}
