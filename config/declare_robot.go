package config

// Robot says which model is controlled.
type Robot struct {
	URDF    string    `name:"urdf" node:"controller,simulator" file:"true" doc:"The model: a URDF file, or pendulum, two_link or arm6. Empty: the topic robot_description under ROS, else pendulum."`
	Locked  []string  `name:"locked" node:"controller,simulator" doc:"Joints that are not ours, such as fingers. They count as fixed at zero, or at the nearest limit."`
	Passive []string  `name:"passive" doc:"Joints without a motor. Naming one is an error: underactuated robots are not supported."`
	Gravity []float64 `name:"gravity" node:"controller,simulator" unit:"m/s²" range:"-100,100" vector:"true" doc:"Gravity in the root link's frame, as x, y and z, for a wall or ceiling mount. Empty: 9.81 along −z."`
	Tip     string    `name:"tip" doc:"The link that carries the payload, and whose position error is bounded in metres. Empty: the outermost moving link."`
}

// Learning describes DaCLyF and its estimators.
type Learning struct {
	Episodes      int     `name:"episodes" default:"5" range:"0,1000" doc:"Number of training episodes."`
	Settle        int     `name:"settle" range:"0,1000" doc:"How many of the last episodes run at trust 1, while the exploration falls to zero."`
	Estimator     string  `name:"estimator" default:"structured" oneof:"structured,paper" doc:"structured: corrected parameters plus a network. paper: two networks fitted to the CLF's derivative."`
	Initial       string  `name:"initial" file:"true" doc:"An estimator.json to start from."`
	Hidden        int     `name:"hidden" range:"0,2000" doc:"Hidden units per network. 0: 64 for structured, 200 for paper."`
	Epochs        int     `name:"epochs" range:"0,1000000" doc:"Most passes over the data. 0: 100 for structured, 5000 for paper."`
	Lipschitz     float64 `name:"lipschitz" default:"200" range:"0.001,1e9" doc:"Cap on the product of the structured network's spectral norms, in standardised units."`
	RollbackRatio float64 `name:"rollback_ratio" default:"3" range:"0,1e6" doc:"Return to the last good estimator when an episode's error is this many times the previous one's, or it ends at a fence. 0: never."`
}
